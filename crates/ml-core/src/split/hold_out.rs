//! One split into training and validation rows.

use super::deal::{Deck, Strata};
use super::{Split, Splitter};
use crate::random::{self, DEFAULT_SEED};
use crate::{Result, Samples, Target, check};

/// Sets a random share of the rows aside. Each side gets at least one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HoldOut {
    test_size: f64,
    strata: Strata,
    seed: u64,
}

impl HoldOut {
    /// Validates on the share `test_size` of the rows, rounded up.
    pub fn new(test_size: f64) -> Self {
        Self { test_size, strata: Strata::None, seed: DEFAULT_SEED }
    }

    /// The same, with that share of every class, or of every tenth of a numeric target.
    pub fn stratified(test_size: f64) -> Self {
        Self { strata: Strata::Target, ..Self::new(test_size) }
    }

    /// Sets the seed of the shuffle.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The one split.
    pub fn split_once<T: Target>(&self, data: &Samples<'_, T>) -> Result<Split> {
        check::proper_fraction("test_size", self.test_size)?;
        let shares = [self.test_size, 1.0 - self.test_size];
        Ok(Split::testing(
            0,
            &Deck::new(data, self.strata)?.deal(&shares, random::stream(self.seed, 0))?,
        ))
    }
}

impl Splitter for HoldOut {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        Ok(vec![self.split_once(data)?])
    }
}
