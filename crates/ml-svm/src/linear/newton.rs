//! Newton's method on the primal (Keerthi and DeCoste, 2005), which the units of columns cannot slow.
//!
//! A loss with a kink is rounded off around the current dual variables, ever more tightly: the augmented
//! Lagrangian method, whose solution is that of the sharp loss (Yan and Li, 2020).

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::{Cholesky, Design, add_scaled, dot};

use super::problem::{Point, Problem};

/// Up to this many columns the Hessian is factorised; beyond, conjugate gradients apply it.
const DIRECT: usize = 1000;
/// The narrowest rounding of a kink, as a share of a typical residual.
const SHARPEST: f64 = 1e-7;

/// Continues from `point`, after `iterations` of another solver.
pub(super) fn minimise(
    problem: &Problem<'_>,
    point: &mut Point,
    mut iterations: usize,
    context: &Context<'_>,
) -> Result<Convergence> {
    let (solver, unit) = (problem.solver, problem.dual.unit);
    // Newton's method doubles its digits with each step, so they are cheap unless the steps are inexact.
    let tol =
        if problem.rows.ncols() <= DIRECT { solver.tol.powi(3).max(1e-14) } else { solver.tol };
    let width = if solver.squared { 0.0 } else { unit };
    let mut smooth = Smoothed { problem, anchors: point.duals.clone(), width };
    let mut residuals = problem.residuals(point);
    let reason = loop {
        context.report("iterations", iterations, solver.max_iter)?;
        if iterations >= solver.max_iter {
            break StopReason::IterationLimit;
        }
        iterations += 1;
        let rates;
        (point.duals, rates) =
            (0..residuals.len()).map(|i| smooth.respond(i, residuals[i])).unzip();
        let (value, gap) = problem.value_and_gap(point, &residuals);
        let mut descent = problem.rows.combination(&point.duals);
        add_scaled(&mut descent, -1.0, &point.weights);
        descent.push(if solver.fit_intercept { point.duals.iter().sum() } else { 0.0 });
        let step = Hessian::new(problem, rates).solve(&descent, context)?;
        let decrement = dot(&step, &descent);
        check::no_overflow([&value, &decrement])?;
        let (along, lift) = (&step[..step.len() - 1], step[step.len() - 1]);
        let changes = problem.rows.map(|i| lift + problem.rows.dot(i, along));
        let length = smooth.line_search(point, along, &residuals, &changes, decrement);
        add_scaled(&mut point.weights, length, along);
        point.intercept += length * lift;
        add_scaled(&mut residuals, -length, &changes);

        let enough = tol * value + problem.rounding(point);
        if decrement <= enough && gap <= enough {
            break StopReason::Converged;
        } else if !solver.squared && (decrement <= enough.max(1e-3 * gap) || length == 0.0) {
            smooth.anchors =
                (0..residuals.len()).map(|i| smooth.respond(i, residuals[i]).0).collect();
            smooth.width = (0.25 * smooth.width).max(SHARPEST * unit);
        } else if length == 0.0 {
            break StopReason::Stalled;
        }
        // At the narrowest rounding, what is left of the gap is mostly noise.
        if smooth.width == SHARPEST * unit && decrement + gap <= solver.tol * solver.tol * value {
            break StopReason::Converged;
        }
    };
    Ok(Convergence { reason, iterations })
}

/// The problem with each kink rounded over `width` of the residual.
struct Smoothed<'a> {
    problem: &'a Problem<'a>,
    anchors: Vec<f64>,
    width: f64,
}

impl Smoothed<'_> {
    /// The first and second derivative of the loss of `row` by its residual.
    #[inline]
    fn respond(&self, row: usize, residual: f64) -> (f64, f64) {
        let stiffness = self.width / self.problem.dual.cost(row);
        self.problem.respond(row, residual, self.anchors[row], stiffness)
    }

    /// The length at which the slope along the step nearly vanishes. It is piecewise linear and starts
    /// at −`decrement`.
    fn line_search(
        &self,
        point: &Point,
        along: &[f64],
        residuals: &[f64],
        changes: &[f64],
        decrement: f64,
    ) -> f64 {
        const MOST_TRIALS: usize = 60;
        let (start, square) = (dot(&point.weights, along), dot(along, along));
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..MOST_TRIALS {
            let (mut slope, mut curvature) = (start + length * square, square);
            for (row, (residual, change)) in residuals.iter().zip(changes).enumerate() {
                let (dual, rate) = self.respond(row, residual - length * change);
                slope -= dual * change;
                curvature += rate * change * change;
            }
            if slope.abs() <= 1e-3 * decrement {
                return length;
            }
            *(if slope < 0.0 { &mut short } else { &mut long }) = length;
            length = match length - slope / curvature {
                newton if short < newton && newton < long => newton,
                _ if long == f64::INFINITY => 2.0 * short,
                _ if short == 0.0 => 0.1 * long,
                _ => short.midpoint(long),
            };
        }
        short
    }
}

/// The second derivatives by the weights and, last, the intercept.
struct Hessian<'a> {
    problem: &'a Problem<'a>,
    /// The curvature of each row's loss.
    rates: Vec<f64>,
    /// Keeps the intercept's curvature above 0 when no row has any.
    damping: f64,
}

impl<'a> Hessian<'a> {
    fn new(problem: &'a Problem<'a>, rates: Vec<f64>) -> Self {
        let cheapest = (0..rates.len()).map(|i| problem.dual.cost(i)).fold(f64::MAX, f64::min);
        let flat = rates.iter().all(|&rate| rate == 0.0);
        let damping = if problem.solver.squared { cheapest } else { cheapest / problem.dual.unit };
        Self { problem, rates, damping: if flat { damping } else { 0.0 } }
    }

    fn solve(&self, descent: &[f64], context: &Context<'_>) -> Result<Vec<f64>> {
        let direct = (self.problem.rows.ncols() <= DIRECT).then(|| self.factorised(descent));
        direct.flatten().map_or_else(|| self.conjugate_gradients(descent, context), Ok)
    }

    fn factorised(&self, descent: &[f64]) -> Option<Vec<f64>> {
        let Problem { x, origin, solver, .. } = self.problem;
        let curved: Vec<usize> = (0..self.rates.len()).filter(|&i| self.rates[i] > 0.0).collect();
        let rates: Vec<f64> = curved.iter().map(|&i| self.rates[i]).collect();
        // A copy pays only if it leaves out most rows.
        let selected = (4 * curved.len() < x.nrows()).then(|| x.select_rows(&curved));
        let (x, rates) = selected.as_ref().map_or((*x, &self.rates), |x| (x.view(), &rates));
        let ones = DMatrix::from_element(x.nrows(), 1, f64::from(solver.fit_intercept));
        let mut matrix = Design::shifted(x, origin.to_vec()).with_extra(&ones).gram(Some(rates));
        let last = origin.len();
        (0..last).for_each(|j| matrix[(j, j)] += 1.0);
        matrix[(last, last)] += if solver.fit_intercept { self.damping } else { 1.0 };
        let damped = |share: f64| {
            let mut matrix = matrix.clone();
            (0..=last).for_each(|j| matrix[(j, j)] *= 1.0 + share);
            Cholesky::new(matrix)
        };
        let factor = [1e-15, 1e-12, 1e-9].into_iter().find_map(damped)?;
        Some(factor.solve(DMatrix::from_column_slice(last + 1, 1, descent)).data.into())
    }

    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let (rows, last) = (self.problem.rows, vector.len() - 1);
        let pulls = rows.map(|i| match self.rates[i] {
            0.0 => 0.0,
            rate => rate * (rows.dot(i, &vector[..last]) + vector[last]),
        });
        let mut product = rows.combination(&pulls);
        add_scaled(&mut product, 1.0, vector);
        let total = pulls.iter().sum::<f64>() + self.damping * vector[last];
        product.push(if self.problem.solver.fit_intercept { total } else { 0.0 });
        product
    }

    fn conjugate_gradients(&self, descent: &[f64], context: &Context<'_>) -> Result<Vec<f64>> {
        const MOST_STEPS: usize = 500;
        // With fewer rows than columns most of the matrix is the identity, which the whole diagonal
        // would spoil (Hsia, Chiang and Lin, 2018).
        const SHARE: f64 = 0.01;
        let mut diagonal = vec![1.0; descent.len() - 1];
        for (i, &rate) in self.rates.iter().enumerate().filter(|(_, rate)| **rate > 0.0) {
            self.problem.rows.for_each_stored(i, |j, x| diagonal[j] += SHARE * rate * x * x);
        }
        diagonal.push(SHARE * self.rates.iter().sum::<f64>() + self.damping);
        let scaled =
            |rest: &[f64]| -> Vec<f64> { rest.iter().zip(&diagonal).map(|(r, d)| r / d).collect() };
        let (mut step, mut rest, mut direction) =
            (vec![0.0; descent.len()], descent.to_vec(), scaled(descent));
        let first = dot(&rest, &direction);
        let mut size = first;
        for _ in 0..MOST_STEPS {
            context.check()?;
            if size <= 1e-4 * first || !size.is_finite() {
                break;
            }
            let product = self.times(&direction);
            let length = size / dot(&direction, &product);
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut rest, -length, &product);
            let (mut next, before) = (scaled(&rest), size);
            size = dot(&rest, &next);
            add_scaled(&mut next, size / before, &direction);
            direction = next;
        }
        Ok(step)
    }
}
