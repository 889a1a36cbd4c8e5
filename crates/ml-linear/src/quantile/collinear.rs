//! One answer for collinear columns.
//!
//! The loss does not change along a combination of columns that is constant, so the solver's rounding would
//! decide that part of the coefficients, and with it the prediction for a row that breaks the relation.

use ml_core::Result;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_linalg::{Cholesky, Design, SymmetricEigen};

/// A combination of standardised columns with less variance than this is constant.
const LEAST_VARIANCE: f64 = 1e-12;
/// The most that a score may move, for targets of unit size.
const HARMLESS: f64 = 1e-8;

/// Makes the coefficients of the standardised columns the shortest that give the same scores. The rows'
/// `shares` sum to 1.
pub(super) fn shorten(design: &Design<'_>, shares: &[f64], parameters: &mut [f64]) -> Result<()> {
    let (gram, first, width) =
        (design.gram(Some(shares)), design.features().start, design.features().len());
    let means = DVector::from_fn(width, |j, _| if first > 0 { gram[(0, first + j)] } else { 0.0 });
    let covariance = |i: usize, j: usize| gram[(first + i, first + j)] - means[i] * means[j];
    let spread = |j: usize| if covariance(j, j) > 0.0 { covariance(j, j).sqrt() } else { 1.0 };
    let spreads = DVector::from_fn(width, |j, _| spread(j));
    let correlation =
        DMatrix::from_fn(width, width, |i, j| covariance(i, j) / spreads[i] / spreads[j]);
    if Cholesky::new(&correlation - DMatrix::identity(width, width) * LEAST_VARIANCE).is_some() {
        return Ok(());
    }
    let axes = SymmetricEigen::new(&correlation)?;
    let rank = axes.values.iter().filter(|&&variance| variance > LEAST_VARIANCE).count();
    let constant = axes.vectors.columns_range(rank..);
    let standardised = spreads.component_mul(&DVector::from_column_slice(&parameters[first..]));
    let excess = (constant * constant.tr_mul(&standardised)).component_div(&spreads);
    let level = (first > 0).then(|| -means.dot(&excess));
    let excess: Vec<f64> = level.into_iter().chain(excess.iter().copied()).collect();

    // Columns that are only nearly collinear may need their large coefficients.
    let is_harmless = |row: usize| {
        let mut score = 0.0;
        design.for_each_stored(row, |j, cell| score += cell * excess[j]);
        score.abs() <= HARMLESS
    };
    if (0..design.nrows()).all(is_harmless) {
        ml_linalg::add_scaled(parameters, -1.0, &excess);
    }
    Ok(())
}
