//! Minimises ‖w‖₁ + Σ costᵢ max(0, 1 − yᵢ (b + xᵢ·w))² by Newton steps along one coordinate at a time (Yuan, Chang,
//! Hsieh and Lin, 2010), until the duality gap is small. Where columns are so alike that this is slow, steps in all
//! nonzero weights at once finish the job.

use std::hint::select_unpredictable;

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::{Cholesky, Design, Rows, add_scaled, dot};

use super::problem::{Point, Problem};

/// The sweeps of the nonzero weights that follow each sweep of all.
const INNER_SWEEPS: usize = 10;
const MOST_HALVINGS: usize = 40;
/// The most cells in the columns of a joint step.
const MOST_CELLS: usize = 1 << 24;

struct Descent<'a> {
    problem: &'a Problem<'a>,
    /// 1 less each row's margin.
    slacks: Vec<f64>,
}

impl Descent<'_> {
    /// Moves one coordinate from `value`, and gives its new value. `column` has its (row, cell) pairs.
    fn step(&mut self, column: &[(usize, f64)], value: f64, penalty: f64) -> f64 {
        let dual = &self.problem.dual;
        let (mut slope, mut curvature, mut most) = (0.0, 0.0, 0.0);
        for &(row, cell) in column {
            let weighted = 2.0 * dual.cost(row) * cell;
            most += weighted * cell;
            let active = select_unpredictable(self.slacks[row] > 0.0, weighted.to_bits(), 0);
            slope -= f64::from_bits(active) * dual.targets[row] * self.slacks[row];
            curvature += f64::from_bits(active) * cell;
        }
        if most == 0.0 {
            return value;
        }
        let curvature = curvature.max(1e-6 * most);
        let pull = curvature * value - slope;
        let mut change = (pull.abs() - penalty).max(0.0).copysign(pull) / curvature - value;
        for _ in 0..MOST_HALVINGS {
            if change == 0.0 {
                break;
            }
            let rise = |&(row, cell): &(usize, f64)| {
                let slack = self.slacks[row];
                let (old, new) =
                    (slack.max(0.0), (slack - change * dual.targets[row] * cell).max(0.0));
                dual.cost(row) * (new - old) * (new + old)
            };
            let charge = penalty * ((value + change).abs() - value.abs());
            if column.iter().map(rise).sum::<f64>() + charge <= 0.01 * (slope * change + charge) {
                for &(row, cell) in column {
                    self.slacks[row] -= change * dual.targets[row] * cell;
                }
                return value + change;
            }
            change *= 0.5;
        }
        value
    }

    /// A Newton step in the intercept and the nonzero weights, which ends where the first of those reaches 0. Says
    /// whether one did.
    fn step_jointly(&mut self, columns: &Rows, point: &mut Point) -> Option<bool> {
        let (Problem { dual, solver, .. }, rows) = (self.problem, self.slacks.len());
        let support = Vec::from_iter((0..point.weights.len()).filter(|&j| point.weights[j] != 0.0));
        let size = support.len() + usize::from(solver.fit_intercept);
        (size > 1 && size * size.max(rows) <= MOST_CELLS).then_some(())?;
        // How each row's margin moves with each variable.
        let mut moves = DMatrix::zeros(rows, size);
        for (k, mut column) in moves.column_iter_mut().enumerate() {
            match support.get(k) {
                Some(&j) => {
                    columns.for_each_stored(j, |row, cell| column[row] = cell * dual.targets[row])
                }
                None => column.copy_from_slice(&dual.targets),
            }
        }
        let weighted = moves.map_with_location(|row, _, cell| {
            if self.slacks[row] > 0.0 { 2.0 * dual.cost(row) * cell } else { 0.0 }
        });
        let sign = |k: usize| support.get(k).map_or(0.0, |&j| point.weights[j].signum());
        let pulls = DMatrix::from_fn(size, 1, |k, _| {
            dot(weighted.column(k).as_slice(), &self.slacks) - sign(k)
        });
        let mut curvature = ml_linalg::multiply(&weighted.transpose(), &moves);
        curvature.set_diagonal(
            &curvature.diagonal().map(|own| if own > 0.0 { own * (1.0 + 1e-10) } else { 1.0 }),
        );
        let step = Cholesky::new(curvature)?.solve(pulls);
        let room = |k: usize| Some(-point.weights[support[k]] / step[k]).filter(|room| *room > 0.0);
        let longest = (0..support.len()).filter_map(room).fold(1.0, f64::min);
        let (gains, charge) = (&moves * &step, (0..size).map(|k| sign(k) * step[k]).sum::<f64>());
        let rise = |length: f64| {
            let of_row = |row: usize| {
                let (old, new) =
                    (self.slacks[row].max(0.0), (self.slacks[row] - length * gains[row]).max(0.0));
                dual.cost(row) * (new - old) * (new + old)
            };
            (0..rows).map(of_row).sum::<f64>() + length * charge
        };
        let halving = std::iter::successors(Some(longest), |length| Some(0.5 * length));
        let length = halving.take(MOST_HALVINGS).find(|&length| rise(length) < 0.0)?;
        let ends = Vec::from_iter((0..support.len()).map(|k| room(k) == Some(length)));
        for (k, &j) in support.iter().enumerate() {
            point.weights[j] = if ends[k] { 0.0 } else { point.weights[j] + length * step[k] };
        }
        point.intercept += step.get(support.len()).map_or(0.0, |own| length * own);
        add_scaled(&mut self.slacks, -length, gains.as_slice());
        Some(ends.contains(&true))
    }

    /// The objective, and its gap to the dual at the slopes of the loss, shrunk until they are feasible.
    fn value_and_gap(&self, columns: &Rows, weights: &[f64]) -> (f64, f64) {
        let Problem { dual, solver, .. } = self.problem;
        let rows = 0..self.slacks.len();
        let slope =
            |row: usize| 2.0 * dual.cost(row) * self.slacks[row].max(0.0) * dual.targets[row];
        let mut duals: Vec<f64> = rows.clone().map(slope).collect();
        let loss: f64 = rows.clone().map(|row| 0.5 * duals[row].abs() * self.slacks[row]).sum();
        if solver.fit_intercept {
            // An intercept asks that both classes pull equally.
            let [up, down] =
                [1.0, -1.0].map(|side| duals.iter().map(|own| (side * own).max(0.0)).sum::<f64>());
            for own in duals.iter_mut().filter(|own| **own != 0.0) {
                *own *= up.min(down) / if *own > 0.0 { up } else { down };
            }
        }
        // A pull is known only to rounding, which matters in columns of large units.
        let noise = 1e-12 * dot(&duals, &duals).sqrt();
        let pulls = columns.products(&duals).into_iter().zip(columns.squared_norms());
        let strongest =
            pulls.fold(1.0, |most, (pull, square)| (pull.abs() - noise * square.sqrt()).max(most));
        let term = |row: usize| {
            let size = duals[row].abs() / strongest;
            size - size * size / (4.0 * dual.cost(row))
        };
        let value = loss + weights.iter().map(|weight| weight.abs()).sum::<f64>();
        (value, value - rows.map(term).sum::<f64>())
    }
}

pub(super) fn minimise(
    problem: &Problem<'_>,
    context: &Context<'_>,
) -> Result<(Point, Convergence)> {
    let (solver, mut point) = (problem.solver, problem.start());
    let columns = Rows::transposed(&Design::shifted(problem.x, problem.origin.to_vec()));
    let ones =
        Vec::from_iter((0..columns.ncols()).map(|row| (row, f64::from(solver.fit_intercept))));
    let (mut descent, mut column) =
        (Descent { problem, slacks: vec![1.0; ones.len()] }, Vec::new());
    for iterations in 1..=solver.max_iter {
        for sweep in 0..=INNER_SWEEPS {
            context.report("passes", iterations - 1, solver.max_iter)?;
            let weights = point.weights.iter_mut().enumerate();
            for (j, weight) in weights.filter(|(_, weight)| sweep == 0 || **weight != 0.0) {
                column.clear();
                columns.for_each_stored(j, |row, cell| column.push((row, cell)));
                *weight = descent.step(&column, *weight, 1.0);
            }
            point.intercept = descent.step(&ones, point.intercept, 0.0);
        }
        // Each step that ends early drops a weight, and the next goes on without it.
        if iterations.is_multiple_of(3) {
            while descent.step_jointly(&columns, &mut point) == Some(true) {
                context.check()?;
            }
        }
        let (value, gap) = descent.value_and_gap(&columns, &point.weights);
        check::no_overflow([&gap])?;
        if gap <= solver.tol * value {
            return Ok((point, Convergence { reason: StopReason::Converged, iterations }));
        }
    }
    Ok((point, Convergence { reason: StopReason::IterationLimit, iterations: solver.max_iter }))
}
