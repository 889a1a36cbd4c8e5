//! Proximal Newton steps for an L1 penalty, each found by coordinate descent in a working set (Yuan, Ho
//! and Lin, 2012).
//!
//! Coordinates are numbered as the parameters are stored: all outputs of one column, then of the next.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::Rows;

use super::objective::{Objective, centre_outputs};
use crate::coordinate::{Descent, Penalty, Quadratic};

/// `objective` has no penalty of its own. Returns the parameters.
pub(super) fn minimise(
    objective: &Objective<'_>,
    penalty: Penalty,
    tol: f64,
    max_iter: usize,
    context: &Context<'_>,
) -> Result<(DMatrix<f64>, Convergence)> {
    const MOST_ROUNDS: usize = 200;
    const MOST_HALVINGS: i32 = 40;
    let (outputs, ones) = (objective.outputs, objective.design.features().start);
    let penalty = Penalty { free: ones * outputs, ..penalty };
    let columns = Rows::transposed(&objective.design);
    let squares = columns.squared_norms();
    let (mut point, mut charged, mut iterations) = (objective.at(objective.start()), 0.0, 0);
    check::no_overflow(point.gradient.iter().chain(&squares).chain([&point.value]))?;
    let reason = loop {
        context.report("iterations", iterations, max_iter)?;
        if iterations == max_iter {
            break StopReason::IterationLimit;
        }
        iterations += 1;
        let (from, gradient) = (point.parameters.as_slice(), point.gradient.as_slice());
        let enough = tol * (point.value + charged);
        let (set, complete) = penalty.working_set(from, gradient, |j| squares[j / outputs]);
        let curvature = Curvature::new(objective, &columns, &point.parameters, &set)?;
        // What the coordinates would gain if each moved alone.
        let unrest = |values: &[f64], slopes: &[f64]| -> f64 {
            let gain = |(&j, &slope): (&usize, &f64)| {
                let own = curvature.diagonal[j];
                own * (penalty.minimiser(j, values[j], slope, own) - values[j]).powi(2)
            };
            set.iter().zip(slopes).map(gain).sum()
        };
        let first = unrest(from, &set.iter().map(|&j| gradient[j]).collect::<Vec<_>>());
        let goal = (1e-3 * first).max(1e-8 * enough);
        let (mut quadratic, mut to) =
            (Expansion::new(&curvature, Some(gradient)), point.parameters.clone());
        Descent { quadratic: &mut quadratic, values: to.as_mut_slice(), penalty }.run(
            &set,
            MOST_ROUNDS,
            context,
            |at, slopes| unrest(at.values, slopes) <= goal,
        )?;

        let charge =
            |to: &DMatrix<f64>| set.iter().map(|&j| penalty.change(j, from[j], to[j])).sum::<f64>();
        let step = &to - &point.parameters;
        let promised = -(step.dot(&point.gradient) + charge(&to));
        let rounding = 64.0 * f64::EPSILON * (point.value + charged);
        let accepted =
            (0..MOST_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
                let trial = objective.at(&point.parameters + &step * length);
                let extra = charge(&trial.parameters);
                let gained = point.value - trial.value - extra;
                (gained >= 1e-4 * length * promised - rounding).then_some((trial, extra))
            });
        let Some((next, extra)) = accepted else { break StopReason::Stalled };
        (point, charged) = (next, charged + extra);
        if promised <= enough && complete {
            break StopReason::Converged;
        }
    };
    let intercepts = centre_outputs(point.parameters.columns(0, ones).into_owned());
    point.parameters.columns_mut(0, ones).copy_from(&intercepts);
    Ok((point.parameters, Convergence { reason, iterations }))
}

/// The Hessian, as Σ wᵢ xᵢxᵢᵀ ⊗ (diag pᵢ − pᵢpᵢᵀ).
struct Curvature<'a> {
    columns: &'a Rows,
    /// For each output, each row's probability, and that times the row's weight.
    probabilities: Vec<Vec<[f64; 2]>>,
    /// Filled in for the working set.
    diagonal: Vec<f64>,
}

impl<'a> Curvature<'a> {
    fn new(
        objective: &Objective<'_>,
        columns: &'a Rows,
        parameters: &DMatrix<f64>,
        set: &[usize],
    ) -> Result<Self> {
        let (all, outputs) = (objective.probabilities(parameters)?, objective.outputs);
        let of_class = |class: usize| {
            // Kept from 0 and 1, so that no coordinate is without curvature.
            let p = |row: usize| all[(row.min(all.nrows() - 1), class)].clamp(1e-13, 1.0 - 1e-13);
            (0..columns.ncols()).map(|row| [p(row), p(row) * objective.data.weight(row)]).collect()
        };
        let probabilities: Vec<Vec<_>> =
            (all.ncols() - outputs..all.ncols()).map(of_class).collect();
        let mut diagonal = vec![0.0; parameters.len()];
        for &j in set {
            let rows = &probabilities[j % outputs];
            columns.for_each_stored(j / outputs, |i, x| {
                diagonal[j] += x * x * rows[i][1] * (1.0 - rows[i][0])
            });
        }
        Ok(Self { columns, probabilities, diagonal })
    }
}

/// The second-order expansion of the loss, at some distance from where it was made.
struct Expansion<'a> {
    curvature: &'a Curvature<'a>,
    gradient: Option<&'a [f64]>,
    /// For each output, how far each row's score has moved.
    moves: Vec<Vec<f64>>,
    /// Each row's moves, weighted by its probabilities.
    mean_moves: Vec<f64>,
}

impl<'a> Expansion<'a> {
    fn new(curvature: &'a Curvature<'a>, gradient: Option<&'a [f64]>) -> Self {
        let mean_moves = vec![0.0; curvature.columns.ncols()];
        Self {
            curvature,
            gradient,
            moves: vec![mean_moves.clone(); curvature.probabilities.len()],
            mean_moves,
        }
    }
}

impl Quadratic for Expansion<'_> {
    fn slope(&self, j: usize) -> f64 {
        let (column, output) = (j / self.moves.len(), j % self.moves.len());
        let (rows, moves) = (&self.curvature.probabilities[output], &self.moves[output]);
        let mut sum = 0.0;
        self.curvature.columns.for_each_stored(column, |i, x| {
            sum += x * rows[i][1] * (moves[i] - self.mean_moves[i]);
        });
        sum + self.gradient.map_or(0.0, |gradient| gradient[j])
    }

    fn curvature(&self, j: usize) -> f64 {
        self.curvature.diagonal[j]
    }

    fn shift(&mut self, j: usize, change: f64) {
        let (column, output) = (j / self.moves.len(), j % self.moves.len());
        let (rows, moves) = (&self.curvature.probabilities[output], &mut self.moves[output]);
        self.curvature.columns.for_each_stored(column, |i, x| {
            moves[i] += change * x;
            self.mean_moves[i] += rows[i][0] * change * x;
        });
    }

    fn levelled(&self) -> Self {
        Self::new(self.curvature, None)
    }
}
