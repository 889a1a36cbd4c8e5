//! More columns than rows: the dual problem, which has an unknown for each row.

use ml_core::Result;
use ml_core::nalgebra::DMatrix;
use ml_linalg::{Svd, add_scaled, dot, multiply, row_products};
use rayon::prelude::*;

use super::{Centered, Problem, SharedGram, Solution, normal, orthogonal, transposed_product};
use crate::units::{GradedQr, scale_rows};

/// The centred data, and the products of its rows.
pub(super) struct Dual {
    pub(super) centered: Centered,
    pub(super) products: DMatrix<f64>,
}

impl Dual {
    pub(super) fn of<'a>(problem: &Problem<'_>, shared: &'a SharedGram) -> &'a Self {
        shared.of_rows.get_or_init(|| {
            let centered = center(problem);
            Self { products: row_products(&centered.x), centered }
        })
    }
}

pub(super) fn solve(problem: &Problem<'_>, alpha: f64, shared: &SharedGram) -> Result<Solution> {
    let Dual { centered, products } = Dual::of(problem, shared);
    let slopes = match dual((&centered.x, &centered.y), products.clone(), alpha) {
        Some(slopes) => slopes,
        None if alpha == 0.0 => return orthogonal::solve(problem, centered, alpha),
        None => stable_ridge(centered, alpha)?,
    };
    let rank = Some(problem.x.nrows() - problem.ones());
    Ok(Solution { slopes, means: centered.means.clone(), rank, convergence: None, spread: None })
}

/// Xᵀ (X Xᵀ + α I)⁻¹ y, given the `products` X Xᵀ, unless that is ill conditioned.
fn dual(
    (x, y): (&DMatrix<f64>, &DMatrix<f64>),
    products: DMatrix<f64>,
    alpha: f64,
) -> Option<DMatrix<f64>> {
    let products = normal::Penalised::new(products, alpha, if alpha > 0.0 { 1e8 } else { 1e9 })?;
    let solve = products.solver()?;
    let slopes = transposed_product(x, &solve(y.clone()));
    if alpha > 0.0 {
        return Some(slopes);
    }
    // Unpenalised coefficients are read as estimates. The residuals give the digits that the products lost.
    let rest = y - multiply(x, &slopes);
    Some(slopes + transposed_product(x, &solve(rest)))
}

/// Rotates the rows so that long columns and dependent rows show on the diagonal of the dual matrix,
/// where scaling removes them.
fn stable_ridge(centered: &Centered, alpha: f64) -> Result<DMatrix<f64>> {
    let graded = GradedQr::new(&centered.x)?;
    let (x, y) = (graded.rotated(), transposed_product(&graded.qr.q(), &centered.y));
    if let Some(slopes) = dual((&x, &y), row_products(&x), alpha) {
        return Ok(slopes);
    }
    let Svd { u, values, v, .. } = Svd::new(&x)?;
    let noise = 16.0 * f64::EPSILON * values[0];
    let filter = |s: f64| if s > noise { (s + alpha / s).recip() } else { 0.0 };
    Ok(multiply(&v, &scale_rows(transposed_product(&u, &y), |k| filter(values[k]))))
}

/// The reflection that takes the weighted column of ones to the first row. It is its own inverse.
pub(super) fn reflection(problem: &Problem<'_>) -> impl Fn(&mut [f64]) + Sync + use<> {
    let mut mirror = Vec::from_iter((0..problem.x.nrows()).map(|row| problem.weight(row).sqrt()));
    let length = problem.total_weight.sqrt();
    mirror[0] += length;
    move |column| add_scaled(column, -dot(&mirror, column) / (length * mirror[0]), &mirror)
}

/// Centres by reflecting the column of ones onto the first row and dropping that row. Subtracting
/// means would keep a dependent row, and make the dual matrix singular.
fn center(problem: &Problem<'_>) -> Centered {
    let (rows, ones, features) = (problem.x.nrows(), problem.ones(), problem.design.features());
    let (mut all, mut sums) = (problem.with_targets().to_matrix(problem.weights), Vec::new());
    if ones > 0 {
        let reflect = reflection(problem);
        let reflect = |column: &mut [f64]| {
            reflect(column);
            column[0]
        };
        sums =
            all.as_mut_slice().par_chunks_exact_mut(rows).with_min_len(64).map(reflect).collect();
    }
    let all = if rows > ones { all } else { all.resize_vertically(ones + 1, 0.0) };
    let y = all.view_range(ones.., features.end..).into_owned();
    // The features move to the front of the same memory.
    let (step, mut cells) = (all.nrows(), Vec::from(all.data));
    for (place, j) in features.clone().enumerate() {
        cells.copy_within(j * step + ones..(j + 1) * step, place * y.nrows());
    }
    cells.truncate(y.nrows() * features.len());
    let x = DMatrix::from_vec(y.nrows(), features.len(), cells);
    Centered { x, y, means: problem.means_from(|j| sums[j]) }
}
