//! K-fold cross-validation.

use super::deal::Deck;
use super::{Split, Splitter};
use crate::random::DEFAULT_SEED;
use crate::{Error, Result, Samples, Target, check};

/// Deals the rows into k folds and validates on each in turn, so every row is validated exactly once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KFold {
    folds: usize,
    stratify: bool,
    needs_groups: bool,
    seed: u64,
}

impl KFold {
    /// Shuffled folds of equal size.
    pub fn new(folds: usize) -> Self {
        Self { folds, stratify: false, needs_groups: false, seed: DEFAULT_SEED }
    }

    /// Shuffled folds that each have their share of every class, or of every tenth of a numeric
    /// target. Other targets are only shuffled.
    pub fn stratified(folds: usize) -> Self {
        Self { stratify: true, ..Self::new(folds) }
    }

    /// Folds of whole groups, as stratified as the groups allow. Data without groups is an error.
    pub fn grouped(folds: usize) -> Self {
        Self { needs_groups: true, ..Self::stratified(folds) }
    }

    /// Sets the seed of the shuffle.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Splitter for KFold {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        check::at_least("the number of folds", self.folds, 2)?;
        if self.folds > data.nrows() {
            let expected = format!("at most the number of rows, {}", data.nrows());
            return Err(Error::parameter("the number of folds", self.folds, expected));
        }
        if self.needs_groups && data.groups().is_none() {
            let message = "grouped folds need groups; give them with Dataset::groups";
            return Err(Error::Unsupported(message.to_owned()));
        }
        let folds = Deck::new(data, self.stratify).deal(&vec![1.0; self.folds], self.seed)?;
        Ok((0..self.folds).map(|fold| Split::testing(fold, &folds)).collect())
    }
}
