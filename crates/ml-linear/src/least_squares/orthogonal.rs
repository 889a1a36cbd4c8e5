//! Columns of equal length, solved for any condition and rank by their triangle or their singular values.

use ml_core::nalgebra::DMatrix;
use ml_core::{Features, Result};
use ml_linalg::{Qr, Svd, View, invert_lower, multiply, solve_lower};

use super::{Centered, Problem, Solution, Spread, transposed_product};
use crate::units::{column_norms, scale_rows};

/// Cells may also be exact, as whole numbers are, so a singular value above this is never put down to their rounding.
const MOST_ROUNDING: f64 = 1e-4;

pub(super) fn solve(problem: &Problem<'_>, centered: &Centered, alpha: f64) -> Result<Solution> {
    let (x, y, means) = (&centered.x, centered.y.clone(), centered.means.clone());
    let mut slopes = DMatrix::zeros(x.ncols(), y.ncols());
    let norms = column_norms(x);
    let varying: Vec<usize> =
        (0..x.ncols()).filter(|&j| problem.varies(j, norms[j], means[j])).collect();
    if varying.is_empty() {
        return Ok(Solution { slopes, means, rank: Some(0), convergence: None, spread: None });
    }
    let (x, y) = with_penalty_rows(x.select_columns(&varying), y, alpha);
    let norms = column_norms(&x);

    // A penalty determines every direction, however little the cells say about it.
    let precision = if alpha > 0.0 { 0.0 } else { cell_precision(problem.x) };
    let rounding = |(&j, norm): (&usize, &f64)| {
        let mean = means[j] + problem.design.origin()[j];
        precision * (1.0 + mean.abs() * problem.total_weight.sqrt() / norm)
    };
    let rounding: Vec<f64> = varying.iter().zip(&norms).map(rounding).collect();
    let scaled = x.map_with_location(|_, j, cell| cell / norms[j]);
    let (inverse_root, rotated, spectrum) = match clear_inverse(&scaled, &rounding) {
        Some(inverse) => {
            let root = inverse.map_with_location(|_, j, cell| cell / norms[j]);
            (root, y.rows(0, x.ncols()).into_owned(), None)
        }
        None => {
            let spectrum = Spectrum::new(&scaled, norms, &rounding, problem.x.nrows())?;
            let rotated = transposed_product(&spectrum.svd.u.select_columns(&spectrum.kept), &y);
            (spectrum.inverse_root(), rotated, Some(spectrum))
        }
    };
    let (rank, mut found) = (inverse_root.nrows(), transposed_product(&inverse_root, &rotated));
    if let Some(spectrum) = spectrum.filter(|_| rank < varying.len()) {
        let shortest = spectrum.shortest(&found).ok().filter(|shortest| {
            let harm = column_norms(&multiply(&x, &(shortest - &found)));
            let tolerance = 1e-8 + spectrum.blur();
            harm.iter().zip(column_norms(&y)).all(|(&harm, size)| harm <= tolerance * size)
        });
        found = shortest.unwrap_or(found);
    }
    varying.iter().zip(found.row_iter()).for_each(|(&j, row)| slopes.set_row(j, &row));
    let spread = (rank == slopes.nrows()).then(|| Spread {
        inverse_root,
        residual_norms: column_norms(&(y - multiply(&x, &found))),
    });
    Ok(Solution { slopes, means, rank: Some(rank), convergence: None, spread })
}

fn cell_precision(x: Features<'_>) -> f64 {
    if matches!(x, Features::F32(_)) { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Ridge regression is least squares with the further rows √α I, whose targets are 0.
fn with_penalty_rows(x: DMatrix<f64>, y: DMatrix<f64>, alpha: f64) -> (DMatrix<f64>, DMatrix<f64>) {
    if alpha == 0.0 {
        return (x, y);
    }
    let (height, width) = x.shape();
    let mut x = x.resize_vertically(height + width, 0.0);
    x.rows_mut(height, width).fill_diagonal(alpha.sqrt());
    (x, y.resize_vertically(height + width, 0.0))
}

/// The decomposition of a matrix whose columns were divided by their `norms`.
struct Spectrum {
    svd: Svd,
    norms: Vec<f64>,
    /// The singular values that stand clear of rounding, and the others.
    kept: Vec<usize>,
    dropped: Vec<usize>,
}

impl Spectrum {
    /// `rounding` is how far each column may be from its true values, as a share of its length.
    fn new(x: &DMatrix<f64>, norms: Vec<f64>, rounding: &[f64], rows: usize) -> Result<Self> {
        let svd = Svd::new(x)?;
        let arithmetic =
            4.0 * f64::EPSILON * (x.ncols() as f64 + (rows as f64).sqrt()) * svd.values[0];
        let is_clear = |&k: &usize| {
            let direction = svd.v.column(k);
            let square: f64 = direction.iter().zip(rounding).map(|(v, r)| (v * r).powi(2)).sum();
            svd.values[k] > square.sqrt().min(MOST_ROUNDING).max(arithmetic)
        };
        let (kept, dropped) = (0..svd.values.len()).partition(is_clear);
        Ok(Self { svd, norms, kept, dropped })
    }

    /// S⁻¹ Vᵀ, in the columns' own units.
    fn inverse_root(&self) -> DMatrix<f64> {
        let Self { svd, norms, kept, .. } = self;
        let cell = |k: usize, j: usize| svd.v[(j, kept[k])] / svd.values[kept[k]] / norms[j];
        DMatrix::from_fn(kept.len(), norms.len(), cell)
    }

    /// How inexact the dependencies between columns are.
    fn blur(&self) -> f64 {
        self.dropped.first().map_or(0.0, |&k| 10.0 * self.svd.values[k])
    }

    /// The shortest slopes, in the columns' own units, that predict as `slopes` do. It works in the
    /// null space or in the row space, whichever is smaller.
    fn shortest(&self, slopes: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let Self { svd, norms, kept, dropped } = self;
        if svd.v.is_square() && dropped.len() <= kept.len() {
            // Dividing by a tiny norm would magnify the rounding in a column that takes no part.
            let null = svd.v.select_columns(dropped);
            let takes_part = |j: usize| f64::from(null.row(j).norm() > 1e-11 + self.blur());
            let basis = Qr::new(scale_rows(null.clone(), |j| takes_part(j) / norms[j]))?.q();
            let basis = scale_rows(basis, takes_part);
            return Ok(slopes - multiply(&basis, &transposed_product(&basis, slopes)));
        }
        let row_space = scale_rows(svd.v.select_columns(kept), |j| norms[j]);
        let mut coordinates = transposed_product(&row_space, slopes);
        let qr = Qr::new(row_space)?;
        solve_lower((&qr.r().transpose()).into(), &mut coordinates);
        Ok(multiply(&qr.q(), &coordinates))
    }
}

/// The transposed inverse of `x`, whose columns have length 1, if that is a triangle of which a [`Spectrum`] would
/// keep every direction. It takes a small part of the time.
fn clear_inverse(x: &DMatrix<f64>, rounding: &[f64]) -> Option<DMatrix<f64>> {
    // Far above the rounding of a decomposition of any size.
    const LEAST_VALUE: f64 = 1e-7;
    let mut columns = x.as_slice().chunks_exact(x.nrows()).enumerate();
    let is_triangle = x.nrows() >= x.ncols()
        && columns.all(|(j, own)| own[j + 1..].iter().all(|&cell| cell == 0.0));
    let lower = is_triangle.then(|| x.rows(0, x.ncols()).transpose())?;
    let inverse = invert_lower(View::from(&lower));
    let least = rounding.iter().copied().fold(LEAST_VALUE, f64::max).min(MOST_ROUNDING);
    // No singular value is below the reciprocal of that norm.
    (inverse.norm() * least < 1.0).then_some(inverse)
}
