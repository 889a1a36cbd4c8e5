//! Ways to divide rows into training and validation sets. A split is two lists of row indices.
//!
//! Random splitters shuffle by default, unlike scikit-learn's, and keep each group of a grouped dataset
//! on one side whether or not they were asked to, so that no inner fold leaks.
//!
//! ```
//! use ml_core::prelude::*;
//!
//! let x = DMatrix::from_fn(12, 1, |row, _| row as f64);
//! let data = Dataset::classification(&x, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1])?;
//! for split in KFold::stratified(3).split(&data)? {
//!     assert_eq!(data.select(&split.test)?.class_totals(), [3.0, 1.0]);
//! }
//! # Ok::<(), Error>(())
//! ```

mod deal;
mod forward;
mod hold_out;
mod k_fold;

pub use forward::ForwardSplit;
pub use hold_out::HoldOut;
pub use k_fold::{KFold, LeaveOneOut};

use crate::{Result, Samples, Target, check};

/// The rows to train on and the rows to validate on, each in increasing order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The rows to train on.
    pub train: Vec<usize>,
    /// The rows to validate on.
    pub test: Vec<usize>,
}

impl Split {
    /// Validates on the rows that were dealt to `part`, and trains on the others.
    fn testing(part: usize, parts: &[usize]) -> Self {
        let (test, train) = (0..parts.len()).partition(|&row| parts[row] == part);
        Self { train, test }
    }
}

/// The folds for a learner's own cross-validation: forward in time if the rows have times that allow it,
/// and else stratified. There are fewer than `folds` if there are too few rows, groups or times.
pub fn inner_splits<T: Target>(
    data: &Samples<'_, T>,
    folds: usize,
    seed: u64,
) -> Result<Vec<Split>> {
    check::at_least("cv", folds, 2)?;
    let most_forward = data.times().map_or(0, |times| folds.min(times.len() - 1));
    check_size(most_forward, data.nrows())?;
    match (1..=most_forward).rev().find_map(|folds| ForwardSplit::new(folds).split(data).ok()) {
        Some(splits) => Ok(splits),
        None => KFold::stratified(folds.min(data.independent_rows().max(2))).seed(seed).split(data),
    }
}

/// Every split lists the rows, so one split for each row would take rows × rows indices.
fn check_size(splits: usize, rows: usize) -> Result<()> {
    check::limit("the number of splits times rows", splits.saturating_mul(rows), 1 << 30)
}

/// A rule for dividing any dataset.
pub trait Splitter: Send + Sync {
    /// The splits of `data`.
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>>;
}

impl<S: Splitter> Splitter for &S {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        S::split(self, data)
    }
}

/// Splits that were made beforehand, for one particular dataset.
impl Splitter for Vec<Split> {
    fn split<T: Target>(&self, _data: &Samples<'_, T>) -> Result<Vec<Split>> {
        Ok(self.clone())
    }
}
