//! The normal equations: one pass over the rows, for problems that are well conditioned.

use ml_core::check;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_linalg::{Cholesky, add_scaled, dot, multiply, self_product};

use super::{Problem, SharedGram, Solution, Spread, transposed_product};
use crate::units::scale_rows;

/// Declines if a cell is not finite, or if too few digits would be right.
pub(super) fn solve(problem: &Problem<'_>, alpha: f64, gram: &SharedGram) -> Option<Solution> {
    // Below this share of the total, the residual sum of squares is lost to cancellation.
    const LEAST_RESIDUAL: f64 = 1e-5;
    let (ones, width, outputs) = (problem.ones(), problem.x.ncols(), problem.y.ncols());
    let gram = gram.of_columns.get_or_init(|| problem.with_targets().gram(problem.weights));
    check::no_overflow(gram.as_slice()).ok()?;
    let means = problem.means_from(|j| gram[(0, j)]);
    let centered = |i: usize, j: usize| gram[(i + ones, j + ones)] - means[i] * gram[(0, j + ones)];

    if alpha == 0.0 && !(0..width).all(|j| problem.varies(j, centered(j, j).sqrt(), means[j])) {
        return None;
    }
    let mut squares = gram.view((ones, ones), (width, width)).into_owned();
    for (j, column) in squares.as_mut_slice().chunks_exact_mut(width).enumerate() {
        add_scaled(column, -gram[(0, j + ones)], &means);
    }
    let products = DMatrix::from_fn(width, outputs, |j, k| centered(j, width + k));
    let (rank, convergence) = (Some(width), None);
    // Unpenalised coefficients are read as estimates, and keep eleven digits; penalised ones keep eight.
    let squares = Penalised::new(squares, alpha, if alpha > 0.0 { 1e8 } else { 1e5 })?;
    if alpha > 0.0 {
        let slopes = squares.solver()?(products);
        return Some(Solution { slopes, means, rank, convergence, spread: None });
    }
    let inverse_root = squares.inverse_root()?;
    let whitened = multiply(&inverse_root, &products);
    let slopes = transposed_product(&inverse_root, &whitened);

    let residual_norm = |output: usize| {
        let total = centered(width + output, width + output);
        let residual = total - whitened.column(output).norm_squared();
        (residual > LEAST_RESIDUAL * total).then(|| residual.sqrt())
    };
    let residual_norms = (0..outputs).map(residual_norm).collect::<Option<_>>()?;
    let spread = Some(Spread { inverse_root, residual_norms });
    Some(Solution { slopes, means, rank, convergence, spread })
}

/// A Gram matrix plus `alpha` I, with its diagonal scaled to 1. It gives nothing unless it is then well conditioned.
pub(super) struct Penalised {
    cholesky: Cholesky,
    scales: DVector<f64>,
    one_norm: f64,
    alpha: f64,
    /// The condition number beyond which it declines.
    most_condition: f64,
}

fn one_norm(a: &DMatrix<f64>) -> f64 {
    let columns = a.as_slice().chunks_exact(a.nrows());
    columns.map(|own| own.iter().map(|cell| cell.abs()).sum()).fold(0.0, f64::max)
}

fn scale_columns(matrix: &mut DMatrix<f64>, scales: &DVector<f64>) {
    let columns = matrix.as_mut_slice().chunks_exact_mut(scales.len()).zip(scales);
    columns.for_each(|(column, scale)| column.iter_mut().for_each(|cell| *cell *= scale));
}

impl Penalised {
    pub(super) fn new(mut gram: DMatrix<f64>, alpha: f64, most_condition: f64) -> Option<Self> {
        gram.set_diagonal(&gram.diagonal().add_scalar(alpha));
        if gram.diagonal().min() < f64::MIN_POSITIVE / f64::EPSILON {
            return None;
        }
        let scales = gram.diagonal().map(|square| square.sqrt().recip());
        scale_columns(&mut gram, &scales);
        let scaled = scale_rows(gram, |i| scales[i]);
        Some(Self {
            one_norm: one_norm(&scaled),
            cholesky: Cholesky::new(scaled)?,
            scales,
            alpha,
            most_condition,
        })
    }

    fn allows(&self, norm_of_inverse: f64) -> bool {
        self.one_norm * norm_of_inverse <= self.most_condition
    }

    /// What multiplies by the inverse.
    pub(super) fn solver(&self) -> Option<impl Fn(DMatrix<f64>) -> DMatrix<f64>> {
        // The penalty bounds the least eigenvalue, which mostly spares the inverse.
        if !self.allows(self.scales.min().powi(-2) / self.alpha) {
            self.inverse_root()?;
        }
        let scaled = |matrix| scale_rows(matrix, |i| self.scales[i]);
        Some(move |b| scaled(self.cholesky.solve(scaled(b))))
    }

    /// An F for which FᵀF is the inverse.
    fn inverse_root(&self) -> Option<DMatrix<f64>> {
        let mut root = self.cholesky.inverse_lower();
        // The first is a bound on the second that takes no product.
        let is_fine = self
            .allows((root.nrows() as f64).sqrt() * dot(root.as_slice(), root.as_slice()))
            || self.allows(one_norm(&self_product(&root)));
        scale_columns(&mut root, &self.scales);
        is_fine.then_some(root)
    }
}
