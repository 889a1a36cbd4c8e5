//! Ensembles against the conformance suite, their own mathematics and reference values.

mod boosting;
mod boosting_options;
mod boosting_parts;
mod composed;
mod conformance;
mod forests;
mod isolation;
mod ranking;
mod real_data;
mod reference;
mod uneven;

use ml_ensemble::prelude::*;

/// Cells that are spread evenly over (0, 1).
fn noise(nrows: usize, ncols: usize, seed: u64) -> DMatrix<f64> {
    let bits = |row, column| ml_core::random::task_seed(seed, (row * ncols + column) as u64);
    DMatrix::from_fn(nrows, ncols, |row, column| bits(row, column) as f64 / 2_f64.powi(64))
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    (values.len() as f64).recip() * values.sum::<f64>()
}

fn root_mean_square(a: &[f64], b: &[f64]) -> f64 {
    mean(a.iter().zip(b).map(|(a, b)| (a - b).powi(2))).sqrt()
}

fn log_loss(probabilities: &DMatrix<f64>, classes: &[usize]) -> f64 {
    mean(classes.iter().enumerate().map(|(row, &class)| -probabilities[(row, class)].ln()))
}
