//! Leave-one-out errors of ridge regression for many penalties, from one decomposition.
//!
//! Leaving out a row turns its residual r into r / (1 − h), where h is its leverage. With the centred
//! features U S Vᵀ, both r and 1 − h are their values without a penalty plus a sum over the share
//! α / (s² + α) that the penalty takes from each direction. In that form nothing cancels as α nears 0.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::{Context, Error, Result, Samples, Vectors, check};
use ml_linalg::{Svd, multiply};

use super::{Centered, Problem, transposed_product};
use crate::units::{GradedQr, column_norms, scale_rows};

/// Sparse features may not be turned into a dense factor of more cells than this.
const MOST_SPARSE_FACTOR_CELLS: usize = 1 << 24;

/// The weighted mean squared error for each of `alphas`, over all outputs. Cells must be finite.
pub(crate) fn leave_one_out_errors(
    data: &Samples<'_, Vectors>,
    fit_intercept: bool,
    alphas: &[f64],
    context: &Context<'_>,
) -> Result<Vec<f64>> {
    let data = data.without_weightless_rows()?;
    let (rows, columns) = (data.nrows(), data.ncols());
    if data.x().is_sparse() {
        let what =
            "the cells of the dense factor that leave-one-out needs (search over Ridge instead)";
        check::limit(what, rows.min(columns) * columns, MOST_SPARSE_FACTOR_CELLS)?;
    }
    if rows == 1 && data.total_weight() <= 1.0 {
        return Err(Error::Degenerate("leave-one-out needs at least two rows".to_owned()));
    }
    context.check()?;
    let problem = Problem::new(&data, fit_intercept);
    let path = Path::new(&problem, alphas)?;
    context.check()?;
    let sums = reduce_chunks(rows, 512, |rows| path.squared_errors(&problem, rows), |a, b| a + b);
    let errors = sums / (problem.total_weight * problem.y.ncols() as f64);
    check::no_overflow(&errors)?;
    Ok(errors.data.into())
}

struct Path {
    /// Takes a row of the design to its coordinates in U, before weighting.
    to_coordinates: DMatrix<f64>,
    /// Uᵀy, directions × outputs.
    targets: DMatrix<f64>,
    /// α / (s² + α), directions × penalties.
    shrinkage: DMatrix<f64>,
    y_means: Vec<f64>,
}

impl Path {
    fn new(problem: &Problem<'_>, alphas: &[f64]) -> Result<Self> {
        let factor = problem.with_targets().quick_triangular_factor(problem.weights)?;
        let Centered { x, y, mut means } = Centered::triangular(problem, factor);
        let y_means = means.split_off(x.ncols());
        // No penalty reaches a column of this length. Shortening longer ones to it changes no error, and
        // keeps the small singular values within reach of the decomposition.
        let longest = 1e8 * alphas.iter().copied().fold(0.0, f64::max).sqrt();
        let factors: Vec<f64> =
            column_norms(&x).iter().map(|norm| (longest / norm).min(1.0)).collect();
        let x = x.map_with_location(|_, j, cell| cell * factors[j]);
        let GradedQr { order, qr } = GradedQr::new(&x)?;
        let Svd { u, values, v, .. } = Svd::new(&qr.r())?;
        let rank = values.iter().filter(|&&s| s > 16.0 * f64::EPSILON * values[0]).count();

        let ones = problem.ones();
        let mut to_coordinates = DMatrix::zeros(problem.design.ncols(), rank);
        for (k, mut column) in to_coordinates.column_iter_mut().enumerate() {
            for (&j, cell) in order.iter().zip(v.column(k)) {
                let entry = cell * factors[j] / values[k];
                column[j + ones] = entry;
                column[0] -= means[j] * entry;
            }
        }
        let share = |k: usize, a: usize| alphas[a] / (values[k] * values[k] + alphas[a]);
        Ok(Self {
            to_coordinates,
            targets: transposed_product(
                &u.columns(0, rank).into(),
                &transposed_product(&qr.q(), &y),
            ),
            shrinkage: DMatrix::from_fn(rank, alphas.len(), share),
            y_means,
        })
    }

    fn squared_errors(&self, problem: &Problem<'_>, rows: Range<usize>) -> DMatrix<f64> {
        // A row whose leverage is this near 1 is one that the unpenalised fit passes through.
        const INTERPOLATED: f64 = 1e-9;
        let coordinates = multiply(
            problem.design.block(rows.clone(), None, &mut Vec::new()),
            &self.to_coordinates,
        );
        let squares = coordinates.component_mul(&coordinates);
        let leverage =
            squares.column_sum().add_scalar(problem.ones() as f64 / problem.total_weight);
        let (leverage_lost, fitted) =
            (multiply(&squares, &self.shrinkage), multiply(&coordinates, &self.targets));

        let mut sums = DMatrix::zeros(self.shrinkage.ncols(), 1);
        for (output, mean) in self.y_means.iter().enumerate() {
            let taken = scale_rows(self.shrinkage.clone(), |k| self.targets[(k, output)]);
            let fit_lost = multiply(&coordinates, &taken);
            for (i, row) in rows.clone().enumerate() {
                let (weight, left_out) = (problem.weight(row), problem.weight(row).min(1.0));
                let (slack, residual) = match 1.0 - left_out * leverage[i] {
                    ..INTERPOLATED => (0.0, 0.0),
                    slack => (slack, problem.y[(row, output)] - mean - fitted[(i, output)]),
                };
                for (a, sum) in sums.iter_mut().enumerate() {
                    let error =
                        (residual + fit_lost[(i, a)]) / (slack + left_out * leverage_lost[(i, a)]);
                    *sum += weight * error * error;
                }
            }
        }
        sums
    }
}
