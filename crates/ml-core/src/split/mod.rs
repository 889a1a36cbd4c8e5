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

use crate::{Result, Samples, Target};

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
