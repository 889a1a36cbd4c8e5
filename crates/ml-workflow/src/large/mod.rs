//! Tables that are too large for memory. A sample settles the types and the search, and boosters then learn from all
//! rows, in bins on disk or on other machines.

mod coder;
pub(crate) mod sampler;

use ml_core::{Context, Result};
use ml_ensemble::parts::BoostingModel;

pub use coder::Coder;
pub(crate) use coder::StoppingRows;
pub(crate) use sampler::Draw;
pub use sampler::{Sample, Sampler};

/// All rows of a table, wherever they are.
pub trait AllRows: Sync {
    /// Fits the booster of the `coder`, and counts the rows that have their target.
    fn boost(&self, coder: &Coder, context: &Context<'_>) -> Result<(BoostingModel, usize)>;
}
