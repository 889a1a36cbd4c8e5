//! The workloads. Each has peers of the same name under `peers/`.

mod linear;
mod neighbors;
mod reading;
mod search;
mod svm;
mod trees;
mod unsupervised;

use ml_core::Result;
pub use trees::SINGLE_ROWS;

use crate::arrays::Arrays;
use crate::data::Source;
use crate::stopwatch::Stopwatch;

/// One job, given to every contender.
#[derive(Clone, Copy)]
pub struct Workload {
    /// Its name on the command line and in the peers' lists.
    pub name: &'static str,
    /// What is timed, on what data.
    pub title: &'static str,
    /// Makes the arrays.
    pub data: fn(&mut Source) -> Arrays,
    /// Runs ml-rs, timing all that a user would wait for, and returns the output to be judged.
    pub run: fn(&Arrays, &mut Stopwatch) -> Result<Vec<f64>>,
    /// The name of the measure of quality.
    pub quality: &'static str,
    /// The quality of any contender's output. Lower is better.
    pub judge: fn(&Arrays, &[f64]) -> f64,
    /// A time counts if its quality is within this share of the best contender's.
    pub slack: f64,
}

/// Every workload.
pub fn all() -> Vec<Workload> {
    [
        trees::WORKLOADS,
        linear::WORKLOADS,
        svm::WORKLOADS,
        neighbors::WORKLOADS,
        unsupervised::WORKLOADS,
        search::WORKLOADS,
        reading::WORKLOADS,
    ]
    .concat()
}
