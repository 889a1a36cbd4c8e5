//! Property tests for ml-rs learners, yours included.
//!
//! [`Conformance`] checks the eleven [rules](ml_core::Rule) that every learner and step keeps, within
//! the [abilities](ml_core::Abilities) that it declares. [`strategies`] and [`Problem`] generate data for
//! properties of your own, and [`config`] makes them seeded and quick.
//!
//! ```
//! use ml_testkit::{Problem, config, proptest::prelude::*};
//!
//! proptest!(config(16), |(problem in Problem::strategy())| {
//!     let data = problem.classification();
//!     prop_assert_eq!(data.class_totals().iter().sum::<f64>(), problem.x.nrows() as f64);
//! });
//! ```
//!
//! The suite saves and loads models, so derive serde's `Serialize` and `Deserialize` for yours, or else
//! wrap the learner in [`Unsaved`].
//!
//! To measure memory, the default feature `memory` installs a counting global allocator. A test binary
//! that has its own then fails to compile, with an error about `#[global_allocator]`. Depend on this crate
//! with `default-features = false`, which leaves out [`Rule::Memory`] and `peak_memory`.

mod compare;
mod conformance;
mod heavy_row;
mod problem;
mod rules;
pub mod strategies;
mod subject;
mod unsaved;

pub use compare::{assert_close, largest_difference, same_bits};
pub use conformance::{Conformance, Testable, Violation};
pub use heavy_row::r2_beside_heavy_row;
pub use ml_core::{self, Rule, nalgebra, prelude};
pub use problem::{Problem, ProblemTarget};
pub use proptest;
pub use unsaved::{Unsaved, UnsavedModel};

use ml_core::Float;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use proptest::test_runner::{Config, RngSeed};

/// A proptest configuration of `cases` cases from a fixed seed.
///
/// The environment variable `ML_RS_CASES` multiplies the number of cases, for a longer run.
pub fn config(cases: u32) -> Config {
    let factor = std::env::var("ML_RS_CASES")
        .map_or(1, |factor| factor.parse().expect("ML_RS_CASES must be a whole number"));
    Config {
        cases: cases * factor,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    }
}

/// Runs `work` on a rayon pool of its own with `threads` threads.
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("the test needs to start threads").install(work)
}

/// Runs `work` on one thread, and gives the most bytes that it held at once.
#[cfg(feature = "memory")]
pub fn peak_memory(work: impl FnOnce() + Send) -> u64 {
    with_threads(1, || allocation_counter::measure(work).bytes_max)
}

/// The sparse form of `x`, without its zeros.
pub fn to_sparse<F: Float>(x: &DMatrix<F>) -> CsrMatrix<F> {
    sparse_where(x, |value| value != F::ZERO)
}

fn sparse_where<F: Float>(x: &DMatrix<F>, store: impl Fn(F) -> bool) -> CsrMatrix<F> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in x.row_iter() {
        for (column, &value) in row.iter().enumerate().filter(|(_, value)| store(**value)) {
            columns.push(column);
            values.push(value);
        }
        offsets.push(columns.len());
    }
    CsrMatrix::try_from_csr_data(x.nrows(), x.ncols(), offsets, columns, values)
        .expect("columns were visited in order")
}

/// The model that comes back from saving `model` with bincode and loading it.
pub fn saved_and_loaded<M: serde::Serialize + serde::de::DeserializeOwned>(model: &M) -> M {
    subject::decode(&subject::encode(model)).expect("a saved model must load")
}
