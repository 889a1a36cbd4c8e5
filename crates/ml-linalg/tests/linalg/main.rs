//! Each function against its residual or a plain version.

mod decompositions;
mod kernels;
mod products;

use ml_linalg::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    ProptestConfig { cases: 64, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Cells that are spread evenly over (−1, 1).
fn noise(nrows: usize, ncols: usize, seed: u64) -> DMatrix<f64> {
    let bits = |i, j| ml_core::random::task_seed(seed, (i * ncols + j) as u64);
    DMatrix::from_fn(nrows, ncols, |i, j| bits(i, j) as f64 / 2_f64.powi(63) - 1.0)
}

/// Matrices of any shape and rank, in any units, some with repeated or empty columns.
fn matrices() -> impl Strategy<Value = DMatrix<f64>> {
    (1..150_usize, 1..150_usize, 1..200_usize, -60..60, 0..3, any::<u64>()).prop_map(
        |(nrows, ncols, rank, exponent, kind, seed)| {
            let a = noise(nrows, rank, seed) * noise(rank, ncols, !seed) * 10_f64.powi(exponent);
            DMatrix::from_fn(nrows, ncols, |i, j| match kind {
                0 => a[(i, j / 2)],
                1 if j % 3 == 0 => 0.0,
                _ => a[(i, j)],
            })
        },
    )
}

#[track_caller]
fn assert_close(found: &DMatrix<f64>, expected: &DMatrix<f64>, tolerance: f64) {
    let (error, size) = ((found - expected).norm(), expected.norm());
    assert!(error <= tolerance * size, "error {error:e} in {size:e}, shape {:?}", found.shape());
}
