//! Proximal Newton steps for an L1 penalty, each found by coordinate descent in a working set (Yuan, Ho
//! and Lin, 2012).
//!
//! Coordinates are numbered as the parameters are stored: all outputs of one column, then of the next.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::Rows;
use rayon::prelude::*;

use super::objective::{Objective, center_outputs};
use crate::coordinate::{Descent, Penalty, Quadratic};

/// `objective` has no penalty of its own. Returns the parameters.
pub(super) fn minimise(
    objective: &Objective<'_>,
    penalty: Penalty,
    start: Option<DMatrix<f64>>,
    tol: f64,
    max_iter: usize,
    context: &Context<'_>,
) -> Result<(DMatrix<f64>, Convergence)> {
    const MOST_ROUNDS: usize = 200;
    const MOST_HALVINGS: i32 = 40;
    const LEAST_DAMPING: f64 = 1e-13;
    let (outputs, ones) = (objective.outputs, objective.design.features().start);
    let penalty = Penalty { free: ones * outputs, ..penalty };
    let columns = Rows::transposed(&objective.design);
    let squares = columns.squared_norms();
    let (mut point, mut iterations) = (objective.at(start.unwrap_or_else(|| objective.start())), 0);
    let charges = point.parameters.iter().enumerate().map(|(j, &to)| penalty.change(j, 0.0, to));
    let mut charged: f64 = charges.sum();
    check::no_overflow(point.gradient.iter().chain(&squares).chain([&point.value]))?;
    // Rows whose probabilities are saturated have no curvature to keep a step short.
    let mut damping = LEAST_DAMPING;
    let reason = loop {
        context.report("iterations", iterations, max_iter)?;
        if iterations == max_iter {
            break StopReason::IterationLimit;
        }
        iterations += 1;
        let (from, gradient) = (point.parameters.as_slice(), point.gradient.as_slice());
        let enough = tol * (point.value + charged);
        let (set, complete) = penalty.working_set(from, gradient, |j| squares[j / outputs]);
        let curvature = Curvature::new(objective, &columns, &point.parameters, &set, damping)?;
        // What the coordinates would gain if each moved alone.
        let unrest = |values: &[f64], slopes: &[f64]| -> f64 {
            let gain = |(&j, &slope): (&usize, &f64)| {
                let own = curvature.diagonal[j];
                own * (penalty.minimiser(j, values[j], slope, own) - values[j]).powi(2)
            };
            set.iter().zip(slopes).map(gain).sum()
        };
        let first = unrest(from, &set.iter().map(|&j| gradient[j]).collect::<Vec<_>>());
        let goal = (if complete { 1e-2 } else { 0.25 } * first).max(1e-8 * enough);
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
                (gained >= 1e-4 * length * promised - rounding).then_some((trial, extra, length))
            });
        let Some((next, extra, length)) = accepted else { break StopReason::Stalled };
        (point, charged) = (next, charged + extra);
        if promised <= enough && complete && (damping == LEAST_DAMPING || length < 1.0) {
            break StopReason::Converged;
        }
        damping = match length {
            1.0 => (0.1 * damping).max(LEAST_DAMPING),
            _ => (damping / (length * length))
                .max(1e-4 * point.value / objective.data.total_weight())
                .min(1.0),
        };
    };
    let intercepts = center_outputs(point.parameters.columns(0, ones).into_owned());
    point.parameters.columns_mut(0, ones).copy_from(&intercepts);
    Ok((point.parameters, Convergence { reason, iterations }))
}

/// The Hessian, as Σ wᵢ xᵢxᵢᵀ ⊗ (diag pᵢ − pᵢpᵢᵀ + damping). With one output, that is a weight for each row.
struct Curvature<'a> {
    columns: &'a Rows,
    /// For each output and row, the factor of xᵢxᵢᵀ, without the part that the `couplings` give.
    weights: Vec<Vec<f64>>,
    /// If there are several outputs, √wᵢ pᵢ for each.
    couplings: Vec<Vec<f64>>,
    /// Filled in for the working set.
    diagonal: Vec<f64>,
}

impl<'a> Curvature<'a> {
    fn new(
        objective: &Objective<'_>,
        columns: &'a Rows,
        parameters: &DMatrix<f64>,
        set: &[usize],
        damping: f64,
    ) -> Result<Self> {
        let (all, outputs) = (objective.probabilities(parameters)?, objective.outputs);
        let by_output = |of: &dyn Fn(f64, f64) -> f64| {
            let term = |row: usize, class| {
                of(objective.data.weight(row), all[(row.min(all.nrows() - 1), class)])
            };
            let of_class = |class| Vec::from_iter((0..columns.ncols()).map(|row| term(row, class)));
            Vec::from_iter((all.ncols() - outputs..all.ncols()).map(of_class))
        };
        let variances = by_output(&|weight, p| weight * (p * (1.0 - p) + damping));
        let square = |&j: &usize| {
            let (own, mut sum) = (&variances[j % outputs], 0.0);
            columns.for_each_stored(j / outputs, |i, x| sum += x * x * own[i]);
            sum
        };
        let squares: Vec<f64> = set.par_iter().with_min_len(32).map(square).collect();
        let mut diagonal = vec![0.0; parameters.len()];
        set.iter().zip(squares).for_each(|(&j, square)| diagonal[j] = square);
        let (weights, couplings) = match outputs {
            1 => (variances, Vec::new()),
            _ => (
                by_output(&|weight, p| weight * (p + damping)),
                by_output(&|weight, p| weight.sqrt() * p),
            ),
        };
        Ok(Self { columns, weights, couplings, diagonal })
    }
}

/// The second-order expansion of the loss, at some distance from where it was made.
struct Expansion<'a> {
    curvature: &'a Curvature<'a>,
    gradient: Option<&'a [f64]>,
    /// For each output, how far each row's score has moved, times its weight.
    pulls: Vec<Vec<f64>>,
    /// Each row's moves, times their couplings.
    shared: Vec<f64>,
}

impl<'a> Expansion<'a> {
    fn new(curvature: &'a Curvature<'a>, gradient: Option<&'a [f64]>) -> Self {
        let shared = vec![0.0; curvature.columns.ncols()];
        Self { curvature, gradient, pulls: vec![shared.clone(); curvature.weights.len()], shared }
    }
}

impl Quadratic for Expansion<'_> {
    fn slope(&self, j: usize) -> f64 {
        let (column, output) = (j / self.pulls.len(), j % self.pulls.len());
        let Curvature { columns, couplings, .. } = self.curvature;
        let coupled =
            couplings.get(output).map(|own| columns.weighted_dot(column, own, &self.shared));
        columns.dot(column, &self.pulls[output]) - coupled.unwrap_or(0.0)
            + self.gradient.map_or(0.0, |gradient| gradient[j])
    }

    fn curvature(&self, j: usize) -> f64 {
        self.curvature.diagonal[j]
    }

    fn shift(&mut self, j: usize, change: f64) {
        let (column, output) = (j / self.pulls.len(), j % self.pulls.len());
        let Curvature { columns, weights, couplings, .. } = self.curvature;
        columns.add_weighted_to(column, change, &weights[output], &mut self.pulls[output]);
        if let Some(own) = couplings.get(output) {
            columns.add_weighted_to(column, change, own, &mut self.shared);
        }
    }

    fn levelled(&self) -> Self {
        Self::new(self.curvature, None)
    }
}
