//! The linear learners against the conformance suite, their own mathematics and reference values.

mod conformance;
mod elastic_net;
mod least_squares;
mod logistic;
mod other_losses;
mod published;
mod reference;
mod sgd;

use ml_core::Samples;
use ml_linear::prelude::*;
use ml_linear::{
    ElasticNet, ElasticNetCv, HuberRegressor, Lasso, LassoCv, LinearRegression, LogisticRegression,
    PoissonRegressor, QuantileRegressor, Ridge, RidgeCv, SgdClassifier, SgdClassifierLoss,
    SgdRegressor, SgdRegressorLoss,
};
use ml_testkit::{assert_close, to_sparse};

const TIMESTAMP: f64 = 1.7e9;

/// Cells that are spread evenly over (−1, 1).
fn noise(nrows: usize, ncols: usize, seed: u64) -> DMatrix<f64> {
    let bits = |i, j| ml_core::random::task_seed(seed, (i * ncols + j) as u64);
    DMatrix::from_fn(nrows, ncols, |i, j| bits(i, j) as f64 / 2_f64.powi(63) - 1.0)
}

/// About `per_row` cells of each row are not zero. The first column is full, and far from zero.
fn mostly_zero(nrows: usize, ncols: usize, per_row: usize) -> DMatrix<f64> {
    let (mask, share) = (noise(nrows, ncols, 7), per_row as f64 / ncols as f64);
    noise(nrows, ncols, 8).map_with_location(|i, j, cell| match j {
        0 => cell + 100.0,
        _ => f64::from(mask[(i, j)].abs() < share) * cell,
    })
}

/// Mostly zero, but for its first three columns. Two of those differ by `gap` times their size.
fn with_twins(nrows: usize, ncols: usize, gap: f64) -> DMatrix<f64> {
    let full = noise(nrows, 2, 5);
    mostly_zero(nrows, ncols, 20).map_with_location(|i, j, cell| match j {
        1 | 2 => 1e6 * (3.0 + full[(i, 0)] + (j - 1) as f64 * gap * full[(i, 1)]),
        _ => cell,
    })
}

/// `x` with its third column in other units, as a time in nanoseconds would be.
fn with_unit(x: DMatrix<f64>, unit: f64) -> DMatrix<f64> {
    x.map_with_location(|_, j, cell| if j == 2 { cell * unit } else { cell })
}

/// Weights from ½ to 2½.
fn uneven_weights(rows: usize) -> Vec<f64> {
    noise(rows, 1, 9).add_scalar(1.5).data.into()
}

/// Panics unless the gradient of Σ loss + ½ `penalty` ‖coefficients‖² vanishes, relative to the size
/// of its terms. `slopes` holds the weighted derivative of the loss, rows × outputs.
#[track_caller]
fn assert_stationary(
    x: &DMatrix<f64>,
    slopes: &DMatrix<f64>,
    coefficients: &DMatrix<f64>,
    penalty: f64,
    tolerance: f64,
) {
    for (output, slopes) in slopes.column_iter().enumerate() {
        assert!(slopes.sum().abs() <= tolerance * slopes.lp_norm(1), "the intercept of {output}");
        for (j, column) in x.column_iter().enumerate() {
            let column = column.add_scalar(-column.mean());
            let gradient = column.dot(&slopes) + penalty * coefficients[(output, j)];
            let share = gradient.abs() / (column.norm() * slopes.norm());
            assert!(
                gradient == 0.0 || share <= tolerance,
                "{share:e} in column {j} of {:?}",
                x.shape()
            );
        }
    }
}

#[test]
fn a_setting_without_an_effect_is_refused() {
    let ml_testkit::Problem { x, numbers, .. } = ml_testkit::Problem::new(0, 40, 2, 2);
    let huber = SgdRegressor::new().loss(SgdRegressorLoss::Huber);
    for (name, error) in [
        ("epsilon", SgdRegressor::new().epsilon(0.5).fit(&x, &numbers).err()),
        ("loss", huber.with_loss(ml_linear::loss::Absolute).fit(&x, &numbers).err()),
        ("n_alphas", LassoCv::new().alphas(vec![1.0]).n_alphas(5).fit(&x, &numbers).err()),
        ("cv", LassoCv::new().cv(3).splitter(KFold::new(4)).fit(&x, &numbers).err()),
    ] {
        assert!(error.unwrap().to_string().contains(name));
    }
}
