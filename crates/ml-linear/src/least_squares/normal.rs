//! The normal equations: one pass over the rows, for problems that are well conditioned.

use ml_core::check;
use ml_core::nalgebra::DMatrix;
use ml_linalg::{Cholesky, dot, multiply, self_product};

use super::{Problem, SharedGram, Solution, Spread, transposed_product};
use crate::units::scale_rows;

/// Declines if a cell is not finite, or if too few digits would be right.
pub(super) fn solve(problem: &Problem<'_>, alpha: f64, gram: &SharedGram) -> Option<Solution> {
    // Below this share of the total, the residual sum of squares is lost to cancellation.
    const LEAST_RESIDUAL: f64 = 1e-5;
    let (ones, width, outputs) = (problem.ones(), problem.x.ncols(), problem.y.ncols());
    let gram = gram.get_or_init(|| problem.with_targets().gram(problem.weights));
    check::no_overflow(gram.as_slice()).ok()?;
    let means = problem.means_from(|j| gram[(0, j)]);
    let centered = |i: usize, j: usize| gram[(i + ones, j + ones)] - means[i] * gram[(0, j + ones)];

    if alpha == 0.0 && !(0..width).all(|j| problem.varies(j, centered(j, j).sqrt(), means[j])) {
        return None;
    }
    let inverse_root = inverse_root(DMatrix::from_fn(width, width, centered), alpha)?;
    let whitened =
        multiply(&inverse_root, &DMatrix::from_fn(width, outputs, |j, k| centered(j, width + k)));
    let slopes = transposed_product(&inverse_root, &whitened);

    let residual_norm = |output: usize| {
        let total = centered(width + output, width + output);
        let residual = total - whitened.column(output).norm_squared();
        (residual > LEAST_RESIDUAL * total).then(|| residual.sqrt())
    };
    let spread = match alpha > 0.0 {
        true => None,
        false => {
            let residual_norms = (0..outputs).map(residual_norm).collect::<Option<_>>()?;
            Some(Spread { inverse_root, residual_norms })
        }
    };
    Some(Solution { slopes, means, rank: Some(width), convergence: None, spread })
}

/// An F for which FᵀF is the inverse of `gram` + `alpha` I, if that is well conditioned once its
/// diagonal is scaled to 1.
pub(super) fn inverse_root(mut gram: DMatrix<f64>, alpha: f64) -> Option<DMatrix<f64>> {
    // Unpenalised coefficients are read as estimates, and keep eleven digits; penalised ones keep eight.
    let most_condition = if alpha > 0.0 { 1e8 } else { 1e5 };
    gram.set_diagonal(&gram.diagonal().add_scalar(alpha));
    if gram.diagonal().min() < f64::MIN_POSITIVE / f64::EPSILON {
        return None;
    }
    let scales = gram.diagonal().map(|square| square.sqrt().recip());
    let size = scales.len();
    let times_scales = |matrix: &mut DMatrix<f64>| {
        let columns = matrix.as_mut_slice().chunks_exact_mut(size).zip(&scales);
        columns.for_each(|(column, scale)| column.iter_mut().for_each(|cell| *cell *= scale));
    };
    times_scales(&mut gram);
    let scaled = scale_rows(gram, |i| scales[i]);
    let one_norm = |a: &DMatrix<f64>| {
        let sums =
            a.as_slice().chunks_exact(size).map(|own| own.iter().map(|cell| cell.abs()).sum());
        sums.fold(0.0, f64::max)
    };
    let norm = one_norm(&scaled);
    let mut root = Cholesky::new(scaled)?.inverse_lower();
    // The first is a bound on the second that takes no product.
    let is_fine = norm * (size as f64).sqrt() * dot(root.as_slice(), root.as_slice())
        <= most_condition
        || norm * one_norm(&self_product((&root).into())) <= most_condition;
    times_scales(&mut root);
    is_fine.then_some(root)
}
