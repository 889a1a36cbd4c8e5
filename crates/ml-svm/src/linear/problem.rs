//! A linear machine's primal and dual objectives, row by row.

use ml_core::Features;
use ml_linalg::{Rows, dot};

use super::Solver;
use crate::dual::Dual;

/// ½ ‖w‖² + Σ lossᵢ(targetᵢ − b − xᵢ·w).
///
/// Squaring the loss lifts the bounds of the dual that are not 0, and adds βᵢ² / (4 costᵢ) to it.
pub(super) struct Problem<'a> {
    pub(super) x: Features<'a>,
    pub(super) origin: &'a [f64],
    /// `x` less the origin, and the squared length of each row.
    pub(super) rows: &'a Rows,
    pub(super) norms: &'a [f64],
    pub(super) dual: Dual,
    pub(super) solver: &'a Solver,
}

/// Primal and dual variables.
pub(super) struct Point {
    pub(super) weights: Vec<f64>,
    pub(super) intercept: f64,
    pub(super) duals: Vec<f64>,
}

impl Problem<'_> {
    pub(super) fn start(&self) -> Point {
        let (weights, duals) = (vec![0.0; self.rows.ncols()], vec![0.0; self.rows.nrows()]);
        Point { weights, intercept: 0.0, duals }
    }

    pub(super) fn residuals(&self, point: &Point) -> Vec<f64> {
        self.rows.map(|i| self.dual.targets[i] - point.intercept - self.rows.dot(i, &point.weights))
    }

    /// The curvature that the loss of `row` adds to the dual.
    #[inline]
    fn ridge(&self, row: usize) -> f64 {
        if self.solver.squared { 0.5 / self.dual.cost(row) } else { 0.0 }
    }

    /// The best dual variable of `row` for `residual` when a move from `anchor` costs ½ `stiffness` times
    /// its square, and its derivative by the residual.
    #[inline]
    pub(super) fn respond(
        &self,
        row: usize,
        residual: f64,
        anchor: f64,
        stiffness: f64,
    ) -> (f64, f64) {
        let (low, high) = self.dual.bounds[row];
        let pull = residual + stiffness * anchor;
        let (excess, bound) = (pull.abs() - self.dual.epsilon, if pull > 0.0 { high } else { low });
        if excess <= 0.0 || bound == 0.0 {
            return (0.0, 0.0);
        }
        let rate = (stiffness + self.ridge(row)).recip();
        match excess * rate {
            size if size >= bound.abs() && !self.solver.squared => (bound, 0.0),
            size => (size.copysign(pull), rate),
        }
    }

    /// The loss of `row`, and its part of the duality gap.
    #[inline]
    pub(super) fn loss_and_gap(&self, row: usize, residual: f64, dual: f64) -> (f64, f64) {
        let ((low, high), epsilon) = (self.dual.bounds[row], self.dual.epsilon);
        let excess = (residual.abs() - epsilon).max(0.0);
        let loss = excess * if residual > 0.0 { high } else { -low };
        let loss = if self.solver.squared { loss * excess } else { loss };
        (loss, loss + epsilon * dual.abs() + dual * (0.5 * self.ridge(row) * dual - residual))
    }

    /// The primal objective, and the rows' part of the duality gap.
    pub(super) fn value_and_gap(&self, point: &Point, residuals: &[f64]) -> (f64, f64) {
        let rows = (0..residuals.len()).map(|i| self.loss_and_gap(i, residuals[i], point.duals[i]));
        let penalty = 0.5 * dot(&point.weights, &point.weights);
        rows.fold((penalty, 0.0), |sums, row| (sums.0 + row.0, sums.1 + row.1))
    }

    /// The gap that rounding in the residuals can cause.
    pub(super) fn rounding(&self, point: &Point) -> f64 {
        let size = |i: usize| match self.solver.squared {
            true => point.duals[i].abs(),
            false => self.dual.cost(i) * f64::from(point.duals[i] != 0.0),
        };
        64.0 * f64::EPSILON * self.dual.unit * (0..point.duals.len()).map(size).sum::<f64>()
    }
}
