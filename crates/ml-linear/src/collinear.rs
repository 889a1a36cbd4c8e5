//! One answer for collinear columns in a fit without a penalty.
//!
//! The loss does not change along a combination of columns that is constant, so the solver's rounding would
//! decide that part of the coefficients, and with it the prediction for a row that breaks the relation.

use ml_core::Result;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_linalg::{Cholesky, Design, SymmetricEigen, add_scaled, multiply, row_products};

/// A combination of standardised columns with less variance than this is measured again on the rows, because
/// sums of products cannot tell a constant one from one that is nearly so.
const DOUBTFUL: f64 = 1e-8;
/// With less variance than this on the rows, it is constant.
const CONSTANT: f64 = 1e-20;

/// Makes the coefficients of the standardised columns the shortest that give the same scores. `parameters`
/// has a row for each output.
pub(crate) fn shorten(
    design: &Design<'_>,
    weights: Option<&[f64]>,
    parameters: &mut DMatrix<f64>,
) -> Result<()> {
    let (first, width) = (design.features().start, design.features().len());
    let total = weights.map_or(design.nrows() as f64, |weights| weights.iter().sum());
    let gram = design.gram(weights) / total;
    let means = DVector::from_fn(width, |j, _| if first > 0 { gram[(0, first + j)] } else { 0.0 });
    let covariance = |i: usize, j: usize| gram[(first + i, first + j)] - means[i] * means[j];
    let spread = |j: usize| if covariance(j, j) > 0.0 { covariance(j, j).sqrt() } else { 1.0 };
    let spreads = DVector::from_fn(width, |j, _| spread(j));
    let correlation =
        DMatrix::from_fn(width, width, |i, j| covariance(i, j) / spreads[i] / spreads[j]);
    if Cholesky::new(&correlation - DMatrix::identity(width, width) * DOUBTFUL).is_some() {
        return Ok(());
    }
    // Combinations of standardised columns, one a row, as parameters whose scores have the mean 0.
    let as_parameters = |combinations: &DMatrix<f64>| {
        let slopes = combinations.map_with_location(|_, j, cell| cell / spreads[j]);
        let levels = -(&slopes * &means);
        let cell = |k: usize, j: usize| if j < first { levels[k] } else { slopes[(k, j - first)] };
        DMatrix::from_fn(slopes.nrows(), design.ncols(), cell)
    };
    let Some(doubtful) = axes_below(&correlation, DOUBTFUL)? else { return Ok(()) };
    let measured = products_of_scores(design, weights, &as_parameters(&doubtful)) / total;
    let Some(mixtures) = axes_below(&measured, CONSTANT)? else { return Ok(()) };
    let constant = multiply(&mixtures, &doubtful);
    let standardised =
        parameters.columns(first, width).map_with_location(|_, j, cell| cell * spreads[j]);
    *parameters -= as_parameters(&(standardised * constant.transpose() * constant));
    Ok(())
}

/// The axes with less than this variance, one a row, if there are any.
fn axes_below(covariance: &DMatrix<f64>, variance: f64) -> Result<Option<DMatrix<f64>>> {
    let axes = SymmetricEigen::new(covariance)?;
    let first = axes.values.iter().position(|&own| own < variance);
    Ok(first.map(|first| axes.vectors.columns_range(first..).transpose()))
}

/// The weighted sums of products of the scores that the rows of `parameters` give.
fn products_of_scores(
    design: &Design<'_>,
    weights: Option<&[f64]>,
    parameters: &DMatrix<f64>,
) -> DMatrix<f64> {
    const BLOCK: usize = 1024;
    let count = parameters.nrows();
    let of_block = |first: usize| {
        let mut scores = DMatrix::zeros(count, BLOCK.min(design.nrows() - first));
        for (row, scores) in (first..).zip(scores.as_mut_slice().chunks_exact_mut(count)) {
            let root = weights.map_or(1.0, |weights| weights[row].sqrt());
            design.for_each_stored(row, |j, cell| {
                add_scaled(scores, root * cell, &parameters.as_slice()[j * count..][..count]);
            });
        }
        row_products(&scores)
    };
    (0..design.nrows()).step_by(BLOCK).map(of_block).sum()
}
