//! The elastic net by working sets, stopped by the duality gap (Massias, Gramfort and Salmon, 2018).

use ml_core::cache::prefetch;
use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::{add_scaled, dot};

use super::problem::Problem;
use crate::coordinate::{Descent, Penalty, Quadratic, SWEEPS_IN_A_ROUND, probed_hessian};

/// target − columns · β, and its part along the intercept's column.
struct Residual<'a> {
    problem: &'a Problem<'a>,
    values: Vec<f64>,
    overlap: f64,
}

impl Quadratic for Residual<'_> {
    fn slope(&self, j: usize) -> f64 {
        self.problem.overlaps[j] * self.overlap - self.problem.columns.dot(j, &self.values)
    }

    fn curvature(&self, j: usize) -> f64 {
        self.problem.squares[j]
    }

    fn shift(&mut self, j: usize, change: f64) {
        self.problem.columns.add_to(j, -change, &mut self.values);
        self.overlap -= change * self.problem.overlaps[j];
    }

    fn levelled(&self) -> Self {
        Self { problem: self.problem, values: vec![0.0; self.values.len()], overlap: 0.0 }
    }

    fn hessian(&self, set: &[usize]) -> DMatrix<f64> {
        let Problem { columns, overlaps, .. } = self.problem;
        if columns.is_sparse() {
            return probed_hessian(self, set);
        }
        let products = columns.products_among(set);
        products.map_with_location(|a, b, own| own - overlaps[set[a]] * overlaps[set[b]])
    }

    fn expect(&self, j: usize) {
        // Once under way, the processor fetches the rest by itself.
        let cells = self.problem.columns.stored(j);
        (0..cells.len().min(256)).step_by(8).for_each(|at| prefetch(cells, at));
    }

    /// Reads each column once, since the residual's own change tells the rise.
    fn shift_within(&mut self, changes: &[(usize, f64)], allowance: f64) -> bool {
        let mut step = self.levelled();
        changes.iter().for_each(|&(j, change)| step.shift(j, change));
        let product = |with: &Self| dot(&step.values, &with.values) - step.overlap * with.overlap;
        let is_within = product(self) + 0.5 * product(&step) <= allowance;
        if is_within {
            add_scaled(&mut self.values, 1.0, &step.values);
            self.overlap += step.overlap;
        }
        is_within
    }
}

impl Residual<'_> {
    /// The duality gap over some coordinates, each given as its index, value and slope. The dual point is
    /// the residual, shrunk if need be.
    fn gap(&self, penalty: Penalty, terms: impl Iterator<Item = (usize, f64, f64)> + Clone) -> f64 {
        let Penalty { l1, l2, .. } = penalty;
        let whole = dot(&self.values, &self.values);
        // A slope is known only to rounding, which matters where the penalty is as small.
        let noise = 1e-12 * whole.max(dot(&self.problem.target, &self.problem.target)).sqrt();
        let pull = |j: usize, value: f64, slope: f64| {
            penalty.followed(-slope - l2 * value) - noise * self.problem.squares[j].sqrt()
        };
        let strongest =
            terms.clone().map(|(j, value, slope)| pull(j, value, slope)).fold(0.0, f64::max);
        let shrink = if strongest > l1 { l1 / strongest } else { 1.0 };
        // The squared penalty counts either as further rows of a lasso, or through its conjugate.
        let (mut as_rows, mut conjugate) =
            (0.5 * (1.0 - shrink).powi(2) * (whole - self.overlap.powi(2)), 0.0);
        for (_, value, slope) in terms {
            let ridge = l2 * value * value;
            as_rows += l1 * value.abs()
                + shrink * (slope * value + ridge)
                + 0.5 * (1.0 - shrink).powi(2) * ridge;
            let excess = (penalty.followed(-slope) - l1).max(0.0);
            conjugate += l1 * value.abs() + slope * value + 0.5 * (ridge + excess * excess / l2);
        }
        // The second shrinks as the square of the error, so it is held to a tighter standard.
        if l2 > 0.0 { as_rows.min(1e4 * conjugate.abs()) } else { as_rows }
    }
}

/// Solves for one penalty after another, each from the solution before.
pub(super) struct Path<'a> {
    residual: Residual<'a>,
    pub(super) coefficients: Vec<f64>,
    /// Exact wherever a coefficient is not 0 or might leave it, and elsewhere estimates.
    slopes: Vec<f64>,
    /// Bounds on the errors of the slopes, each as a multiple of its column's length.
    doubts: Vec<f64>,
    /// The residual that the slopes belong to.
    reference: Vec<f64>,
    l1: f64,
    /// The L1 penalty before that, and its coefficients.
    earlier: (f64, Vec<f64>),
    /// The visits to a column after which they will have cost as much as the problem's triangle.
    budget: Option<usize>,
    tol: f64,
    max_iter: usize,
}

impl<'a> Path<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, tol: f64, max_iter: usize) -> Self {
        let residual = Residual { problem, values: problem.target.clone(), overlap: 0.0 };
        let slopes = problem.columns.map(|j| residual.slope(j));
        let l1 = slopes.iter().fold(0.0, |most: f64, slope| most.max(slope.abs()));
        let (coefficients, reference) = (vec![0.0; slopes.len()], problem.target.clone());
        let doubts = coefficients.clone();
        let earlier = (l1, coefficients.clone());
        let budget = problem.price_of_triangle();
        Self {
            residual,
            coefficients,
            slopes,
            doubts,
            reference,
            l1,
            earlier,
            budget,
            tol,
            max_iter,
        }
    }

    /// Goes on from the same coefficients, with the problem's triangle in place of its rows.
    fn reduce(&mut self) -> Result<()> {
        let problem = self.residual.problem.triangle()?;
        let mut residual = Residual { problem, values: problem.target.clone(), overlap: 0.0 };
        self.coefficients.iter().enumerate().for_each(|(j, &value)| residual.shift(j, value));
        self.slopes = problem.columns.map(|j| residual.slope(j));
        self.doubts.fill(0.0);
        (self.reference, self.budget) = (residual.values.clone(), None);
        self.residual = residual;
        Ok(())
    }

    /// The L1 penalty that the path has come down to.
    pub(super) fn l1(&self) -> f64 {
        self.l1
    }

    /// The lasso's path is piecewise linear, so the last two solutions point towards the next.
    fn follow_trend(&mut self, penalty: Penalty) {
        let (l1, earlier) =
            std::mem::replace(&mut self.earlier, (self.l1, self.coefficients.clone()));
        let (share, now) = ((self.l1 - penalty.l1) / (l1 - self.l1), &self.coefficients);
        self.l1 = self.l1.min(penalty.l1);
        let support: Vec<usize> = (0..now.len()).filter(|&j| now[j] != 0.0).collect();
        let onward = |&j: &usize| {
            let next = now[j] + share * (now[j] - earlier[j]);
            if (next > 0.0) == (now[j] > 0.0) { next } else { 0.0 }
        };
        let proposal: Vec<f64> = support.iter().map(onward).collect();
        Descent { quadratic: &mut self.residual, values: &mut self.coefficients, penalty }
            .attempt(&support, &proposal);
    }

    /// Brings the slopes up to date, reading only the columns whose slope may reach `l1`.
    ///
    /// The residual is a multiple of the last one plus a rest. Each slope is that multiple of its last
    /// value, give or take the length of its column times that of the rest.
    fn update_slopes(&mut self, l1: f64) {
        let (problem, now) = (self.residual.problem, &self.residual.values);
        let mut rest = std::mem::replace(&mut self.reference, now.clone());
        let factor = dot(now, &rest) / dot(&rest, &rest);
        let factor = if factor.is_finite() { factor } else { 0.0 };
        rest.iter_mut().zip(now).for_each(|(cell, now)| *cell = now - factor * *cell);
        let drift = dot(&rest, &rest).sqrt();
        let updated = problem.columns.map(|j| {
            let (slope, doubt) = (factor * self.slopes[j], factor.abs() * self.doubts[j] + drift);
            let stays_zero =
                self.coefficients[j] == 0.0 && slope.abs() + doubt * problem.squares[j].sqrt() < l1;
            if stays_zero || doubt == 0.0 { (slope, doubt) } else { (self.residual.slope(j), 0.0) }
        });
        (self.slopes, self.doubts) = updated.into_iter().unzip();
    }

    /// The largest gap that is accepted. A far group can be nearly all of the objective without features,
    /// so the gap must also be small beside the present one, as far as rounding allows.
    fn enough(&self, penalty: Penalty) -> f64 {
        let Residual { problem, values, overlap } = &self.residual;
        let null = 0.5 * dot(&problem.target, &problem.target);
        let charges =
            self.coefficients.iter().enumerate().map(|(j, &to)| penalty.change(j, 0.0, to));
        let objective = 0.5 * (dot(values, values) - overlap * overlap) + charges.sum::<f64>();
        (self.tol * null).min((1e3 * self.tol * objective).max(1e-15 * null))
    }

    pub(super) fn solve(&mut self, penalty: Penalty, context: &Context<'_>) -> Result<Convergence> {
        let mut iterations = 0;
        self.follow_trend(penalty);
        loop {
            context.report("rounds", iterations, self.max_iter)?;
            self.update_slopes(penalty.l1);
            let all = (0..self.slopes.len()).map(|j| (j, self.coefficients[j], self.slopes[j]));
            let gap = self.residual.gap(penalty, all);
            check::no_overflow([&gap])?;
            let enough = self.enough(penalty);
            if gap <= enough {
                return Ok(Convergence { reason: StopReason::Converged, iterations });
            } else if iterations >= self.max_iter {
                return Ok(Convergence { reason: StopReason::IterationLimit, iterations });
            }
            if self.budget == Some(0) {
                self.reduce()?;
            }
            let problem = self.residual.problem;
            let (set, complete) =
                penalty.working_set(&self.coefficients, &self.slopes, |j| problem.squares[j]);
            let goal = if complete { 0.5 * enough } else { 0.1 * gap };
            let mut descent =
                Descent { quadratic: &mut self.residual, values: &mut self.coefficients, penalty };
            let visits = SWEEPS_IN_A_ROUND * set.len().max(1);
            let affordable = self.budget.map_or(usize::MAX, |left| left.div_ceil(visits));
            let most = affordable.min(self.max_iter - iterations);
            let rounds = descent.run(&set, most, context, |at, slopes| {
                let terms = set.iter().zip(slopes).map(|(&j, &slope)| (j, at.values[j], slope));
                at.quadratic.gap(penalty, terms) <= goal
            })?;
            iterations += rounds;
            self.budget = self.budget.map(|left| left.saturating_sub(rounds * visits));
        }
    }
}
