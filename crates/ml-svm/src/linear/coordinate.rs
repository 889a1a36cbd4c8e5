//! Dual coordinate descent with shrinking (Hsieh and others, 2008).
//!
//! The intercept is the multiplier of the constraint Σ βᵢ = 0, found by the method of multipliers, so
//! that it is not penalised.

use ml_core::cache::prefetch;
use ml_core::{Context, Convergence, Result, StopReason, check, random};
use rand::seq::SliceRandom;

use super::problem::{Point, Problem};

/// Cells that may be visited for the sake of digits beyond the tolerance.
const CHEAP_WORK: usize = 1 << 21;
/// Descent has stalled if the gap does not halve within the work of this many full passes.
const PATIENCE: usize = 15;

/// Ends as stalled where Newton's method would do better.
pub(super) fn descend(
    problem: &Problem<'_>,
    point: &mut Point,
    context: &Context<'_>,
) -> Result<Convergence> {
    let (solver, n) = (problem.solver, problem.rows.nrows());
    let mean_norm = problem.norms.iter().sum::<f64>() / n as f64;
    let coupling = if solver.fit_intercept { 0.05 * mean_norm } else { 0.0 };
    if mean_norm == 0.0 {
        return Ok(Convergence { reason: StopReason::Stalled, iterations: 0 });
    }
    let mut descent =
        Descent { problem, coupling, active: Vec::new(), sum: 0.0, reach: 0.0, work: 0 };
    descent.restore();
    let mut value = problem.value_and_gap(point, &problem.dual.targets).0;
    let (mut record, mut idle, mut iterations, mut verified) = (f64::INFINITY, 0, 0, f64::INFINITY);
    // Half of the iterations are left to Newton's method.
    let reason = loop {
        context.report("iterations", iterations, solver.max_iter)?;
        descent.active.shuffle(&mut random::stream(solver.seed, iterations as u64));
        iterations += 1;
        idle += descent.active.len();
        let estimate = descent.pass(point);
        let tol = if descent.work < CHEAP_WORK { solver.tol * solver.tol } else { solver.tol };
        if estimate < 0.5 * record {
            (record, idle) = (estimate, 0);
        }
        let stuck = idle > PATIENCE * n || 2 * iterations >= solver.max_iter;
        // The estimate lags a pass behind, and knows nothing of the rows that were set aside.
        if estimate > (2.0 * tol * value).max(1e-3 * verified.min(value)) && !stuck {
            continue;
        }
        let (exact, gap) = problem.value_and_gap(point, &problem.residuals(point));
        let imbalance =
            if solver.fit_intercept { descent.sum.abs() * problem.dual.unit } else { 0.0 };
        (value, verified) = (exact, gap + imbalance * (gap / exact).abs().sqrt().max(tol).min(1.0));
        check::no_overflow([&value, &verified])?;
        if verified <= if stuck { solver.tol } else { tol } * value + problem.rounding(point) {
            break StopReason::Converged;
        } else if stuck {
            break StopReason::Stalled;
        } else if verified > 2.0 * estimate {
            descent.restore();
            record = verified;
        }
    };
    Ok(Convergence { reason, iterations })
}

struct Descent<'a> {
    problem: &'a Problem<'a>,
    /// The weight of ½ (Σ βᵢ)² in the augmented Lagrangian.
    coupling: f64,
    active: Vec<u32>,
    /// Σ βᵢ.
    sum: f64,
    /// The most that a step changed its own residual in the last pass.
    reach: f64,
    work: usize,
}

impl Descent<'_> {
    fn restore(&mut self) {
        (self.active, self.reach) =
            ((0..self.problem.rows.nrows() as u32).collect(), f64::INFINITY);
    }

    /// Optimises each active variable once, sets aside those that look settled at a bound, and returns
    /// the sum of the gaps that it met.
    fn pass(&mut self, point: &mut Point) -> f64 {
        let Problem { rows, norms, dual, .. } = self.problem;
        let (mut gap, mut reach, mut kept) = (0.0, 0.0_f64, Vec::with_capacity(self.active.len()));
        for (at, &row) in self.active.iter().enumerate() {
            let later = rows.prefetch(&self.active, at);
            [&point.duals[..], &dual.targets, norms].iter().for_each(|own| prefetch(own, later));
            prefetch(&dual.bounds, later);
            let (i, old) = (row as usize, point.duals[row as usize]);
            let residual = dual.targets[i] - point.intercept - rows.dot(i, &point.weights);
            let stiffness = norms[i] + self.coupling;
            let respond = |residual| self.problem.respond(i, residual, old, stiffness).0;
            let new = respond(residual);
            gap += self.problem.loss_and_gap(i, residual, old).1;
            self.work += rows.stored(i).len() + 1;
            if new != old {
                rows.add_to(i, new - old, &mut point.weights);
                point.duals[i] = new;
                point.intercept += self.coupling * (new - old);
                self.sum += new - old;
                reach = reach.max((new - old).abs() * stiffness);
            } else if respond(residual + self.reach) == old && respond(residual - self.reach) == old
            {
                continue;
            }
            kept.push(row);
        }
        point.intercept += self.coupling * self.sum;
        (self.active, self.reach) = (kept, reach);
        gap
    }
}
