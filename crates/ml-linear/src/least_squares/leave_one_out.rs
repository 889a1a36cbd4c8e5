//! Leave-one-out errors of ridge regression for many penalties, from one decomposition.
//!
//! Leaving out a row turns its residual r into r / (1 − h), where h is its leverage. With the centred
//! features U S Vᵀ, both r and 1 − h are their values without a penalty plus a sum over the share
//! α / (s² + α) that the penalty takes from each direction. In that form nothing cancels as α nears 0.

use std::ops::Range;

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::reduce_chunks;
use ml_core::{Context, Error, Result, Samples, Vectors, check};
use ml_linalg::{Svd, SymmetricEigen, View, add_scaled, dot, multiply, row_products};

use super::{Centered, Problem, SharedGram, transposed_product, wide};
use crate::units::{GradedQr, column_norms, scale_rows};

/// Sparse features may not be turned into a dense factor of more cells than this.
const MOST_SPARSE_FACTOR_CELLS: usize = 1 << 24;

/// The weighted mean squared error for each of `alphas`, over all outputs. Cells must be finite.
pub(crate) fn leave_one_out_errors(
    data: &Samples<'_, Vectors>,
    fit_intercept: bool,
    (alphas, shared): (&[f64], &SharedGram),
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
    let path = Path::of_rows(&problem, alphas, shared)
        .map_or_else(|| Path::of_columns(&problem, alphas), Ok)?;
    context.check()?;
    let sums = reduce_chunks(rows, 512, |rows| path.squared_errors(&problem, rows), |a, b| a + b);
    let errors = sums / (problem.total_weight * problem.y.ncols() as f64);
    check::no_overflow(&errors)?;
    Ok(errors.data.into())
}

/// The coordinates of the rows in U, before weighting.
enum Coordinates {
    /// Rows × directions, which with the mean span all rows.
    Listed(DMatrix<f64>),
    /// Directions × the columns of the design.
    Mapped(DMatrix<f64>),
}

struct Path {
    coordinates: Coordinates,
    /// Uᵀy, directions × outputs.
    targets: DMatrix<f64>,
    /// α / (s² + α), directions × penalties.
    shrinkage: DMatrix<f64>,
    y_means: Vec<f64>,
}

fn shrinkage(squares: &[f64], alphas: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(squares.len(), alphas.len(), |k, a| alphas[a] / (squares[k] + alphas[a]))
}

/// The eigenvectors of some `products`, unless the least value, raised by `lift`, is below this `share` of the greatest.
fn eigen(products: &DMatrix<f64>, lift: f64, share: f64) -> Option<SymmetricEigen> {
    let is_clear =
        |values: &DVector<f64>| values.min() + lift >= (share * values.max()).max(1e-200);
    // The diagonal lies within the range of the values, and may spare the decomposition.
    is_clear(&products.diagonal()).then_some(())?;
    SymmetricEigen::new(products).ok().filter(|own| is_clear(&own.values))
}

/// The singular values of `x` that stand clear of rounding, their right vectors, and Uᵀ`y`.
fn directions(
    x: &DMatrix<f64>,
    y: &DMatrix<f64>,
) -> Result<(Vec<f64>, DMatrix<f64>, DMatrix<f64>)> {
    // A factor has a row of zeros for each column that others give exactly.
    let rows = Vec::from_iter((0..x.nrows()).filter(|&i| x.row(i).iter().any(|&cell| cell != 0.0)));
    let live = x.select_rows(&rows);
    // Leverages then keep eleven digits.
    if !rows.is_empty()
        && let Some(SymmetricEigen { values, vectors: u, .. }) =
            eigen(&row_products(&live), 0.0, 1e-5)
    {
        let values = Vec::from_iter(values.iter().map(|square| square.sqrt()));
        let vectors = transposed_product(&live, &u).map_with_location(|_, k, own| own / values[k]);
        return Ok((values, vectors, transposed_product(&u, &y.select_rows(&rows))));
    }
    let GradedQr { order, qr } = GradedQr::new(x)?;
    let Svd { u, values, v, .. } = Svd::new(&qr.r())?;
    let rank = values.iter().filter(|&&s| s > 16.0 * f64::EPSILON * values[0]).count();
    let mut vectors = DMatrix::zeros(x.ncols(), rank);
    for (mut vector, own) in vectors.column_iter_mut().zip(v.column_iter()) {
        order.iter().zip(own).for_each(|(&j, &cell)| vector[j] = cell);
    }
    let targets = transposed_product(&u.columns(0, rank).into(), &transposed_product(&qr.q(), y));
    Ok((values.as_slice()[..rank].to_vec(), vectors, targets))
}

impl Path {
    /// For wide data, from the products of the rows. U then spans all that the mean leaves, so only the shrinkage
    /// depends on the small values, and it keeps eight digits.
    fn of_rows(problem: &Problem<'_>, alphas: &[f64], shared: &SharedGram) -> Option<Self> {
        let (rows, ones) = (problem.x.nrows(), problem.ones());
        (problem.x.ncols() >= rows && rows > ones).then_some(())?;
        let wide::Dual { centered: Centered { x, y, means }, products } =
            wide::Dual::of(problem, shared);
        let least = alphas.iter().copied().fold(f64::MAX, f64::min);
        let SymmetricEigen { values, vectors, .. } = eigen(products, least, 1e-7)?;
        let targets = transposed_product(&vectors, y);
        let mut u = vectors.insert_rows(0, ones, 0.0);
        if ones > 0 {
            u.as_mut_slice().chunks_exact_mut(rows).for_each(wide::reflection(problem));
        }
        Some(Self {
            coordinates: Coordinates::Listed(scale_rows(u, |row| {
                problem.weight(row).sqrt().recip()
            })),
            targets,
            shrinkage: shrinkage(values.map(|own| own.max(0.0)).as_slice(), alphas),
            y_means: means[x.ncols()..].to_vec(),
        })
    }

    fn of_columns(problem: &Problem<'_>, alphas: &[f64]) -> Result<Self> {
        let factor = problem.with_targets().quick_triangular_factor(problem.weights)?;
        let Centered { x, y, mut means } = Centered::triangular(problem, factor);
        let y_means = means.split_off(x.ncols());
        // No penalty reaches a column of this length. Shortening longer ones to it changes no error, and
        // keeps the small singular values within reach of the decomposition.
        let longest = 1e8 * alphas.iter().copied().fold(0.0, f64::max).sqrt();
        let factors: Vec<f64> =
            column_norms(&x).iter().map(|norm| (longest / norm).min(1.0)).collect();
        let x = x.map_with_location(|_, j, cell| cell * factors[j]);
        let (values, vectors, targets) = directions(&x, &y)?;

        let ones = problem.ones();
        let mut map = DMatrix::zeros(problem.design.ncols(), values.len());
        for (k, mut column) in map.column_iter_mut().enumerate() {
            for (j, cell) in vectors.column(k).iter().enumerate() {
                let entry = cell * factors[j] / values[k];
                column[j + ones] = entry;
                column[0] -= means[j] * entry;
            }
        }
        let shrinkage = shrinkage(&Vec::from_iter(values.iter().map(|own| own * own)), alphas);
        Ok(Self { coordinates: Coordinates::Mapped(map.transpose()), targets, shrinkage, y_means })
    }

    fn squared_errors(&self, problem: &Problem<'_>, rows: Range<usize>) -> DMatrix<f64> {
        // A row whose leverage is this near 1 is one that the unpenalised fit passes through.
        const INTERPOLATED: f64 = 1e-9;
        let coordinates = match &self.coordinates {
            Coordinates::Listed(all) => all.rows_range(rows.clone()).into_owned(),
            Coordinates::Mapped(map) if problem.design.is_sparse() => {
                let (count, mut cells) = (map.nrows(), vec![0.0; rows.len() * map.nrows()]);
                for (row, out) in rows.clone().zip(cells.chunks_exact_mut(count.max(1))) {
                    let add = |j: usize, cell| add_scaled(out, cell, &map.as_slice()[j * count..]);
                    problem.design.for_each_stored(row, add);
                }
                DMatrix::from_row_slice(rows.len(), count, &cells)
            }
            Coordinates::Mapped(map) => {
                let map = View::from(map).transpose();
                multiply(problem.design.block(rows.clone(), None, &mut Vec::new()), map)
            }
        };
        let squares = coordinates.component_mul(&coordinates);
        let leverage =
            squares.column_sum().add_scalar(problem.ones() as f64 / problem.total_weight);
        let (leverage_lost, fitted) =
            (multiply(&squares, &self.shrinkage), multiply(&coordinates, &self.targets));

        let spans_all = matches!(self.coordinates, Coordinates::Listed(_));
        let weights = Vec::from_iter(rows.clone().map(|row| problem.weight(row)));
        let slack = |(&weight, leverage): (&f64, &f64)| match 1.0 - weight.min(1.0) * leverage {
            _ if spans_all => (1.0 - weight.min(1.0) / weight, false),
            ..INTERPOLATED => (0.0, false),
            slack => (slack, true),
        };
        let (slacks, have_residuals): (Vec<f64>, Vec<bool>) =
            weights.iter().zip(&leverage).map(slack).unzip();
        // What turns a residual into a weighted error, rows × penalties.
        let factors = leverage_lost.map_with_location(|i, _, lost| {
            weights[i].sqrt() / (slacks[i] + weights[i].min(1.0) * lost)
        });
        let mut sums = DMatrix::zeros(self.shrinkage.ncols(), 1);
        for (output, mean) in self.y_means.iter().enumerate() {
            let residual = |(i, row): (usize, usize)| match have_residuals[i] {
                true => problem.y[(row, output)] - mean - fitted[(i, output)],
                false => 0.0,
            };
            let residuals = Vec::from_iter(rows.clone().enumerate().map(residual));
            let taken = scale_rows(self.shrinkage.clone(), |k| self.targets[(k, output)]);
            let mut fit_lost = multiply(&coordinates, &taken);
            let columns = fit_lost.as_mut_slice().chunks_exact_mut(rows.len());
            for ((sum, errors), factors) in
                sums.iter_mut().zip(columns).zip(factors.as_slice().chunks_exact(rows.len()))
            {
                for ((error, residual), factor) in errors.iter_mut().zip(&residuals).zip(factors) {
                    *error = (*error + residual) * factor;
                }
                *sum += dot(errors, errors);
            }
        }
        sums
    }
}
