//! K-fold cross-validation.

use super::deal::{Deck, Strata};
use super::{Split, Splitter};
use crate::random::{self, DEFAULT_SEED};
use crate::{Error, Result, Samples, Target, check};

/// Deals the rows into k folds and validates on each in turn, so every row is validated once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KFold {
    folds: usize,
    strata: Strata,
    needs_groups: bool,
    repeats: usize,
    seed: u64,
}

impl KFold {
    /// Shuffled folds of equal size.
    pub fn new(folds: usize) -> Self {
        Self { folds, strata: Strata::None, needs_groups: false, repeats: 1, seed: DEFAULT_SEED }
    }

    /// Shuffled folds that each have their share of every class, or of every tenth of a numeric
    /// target. Other targets are only shuffled.
    pub fn stratified(folds: usize) -> Self {
        Self { strata: Strata::Target, ..Self::new(folds) }
    }

    /// Folds of whole groups, as stratified as the groups allow. Data without groups is an error.
    pub fn grouped(folds: usize) -> Self {
        Self { needs_groups: true, ..Self::stratified(folds) }
    }

    /// Shuffled folds that each have their share of every level of a feature column, or of every tenth
    /// if it holds numbers.
    pub fn stratified_by_column(folds: usize, column: usize) -> Self {
        Self { strata: Strata::Column(column), ..Self::new(folds) }
    }

    /// Deals the folds this many times, up to 1,000, each with another shuffle.
    #[must_use]
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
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
        check::between("the number of repeats", self.repeats, 1, 1000)?;
        super::check_size(self.folds.saturating_mul(self.repeats), data.nrows())?;
        let (deck, mut splits) = (Deck::new(data, self.strata)?, Vec::new());
        for repeat in 0..self.repeats {
            let folds =
                deck.deal(&vec![1.0; self.folds], random::stream(self.seed, repeat as u64))?;
            splits.extend((0..self.folds).map(|fold| Split::testing(fold, &folds)));
        }
        Ok(splits)
    }
}

/// Validates on each row in turn, or on each group if the rows are grouped. It takes up to 10,000 of them,
/// because the splits hold rows × rows indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct LeaveOneOut;

impl Splitter for LeaveOneOut {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        check::limit("the number of rows or groups to leave out", data.independent_rows(), 10_000)?;
        let mut splits = KFold::new(data.independent_rows().max(2)).split(data)?;
        splits.sort_by_key(|split| split.test[0]);
        Ok(splits)
    }
}
