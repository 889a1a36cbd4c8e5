//! Preconditioned conjugate gradients on the normal equations, for large sparse data.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};

use super::{LeastSquares, Problem, Solution};
use crate::passes::ColumnMoments;
use crate::precondition::{FullColumns, Preconditioner};

pub(super) fn solve(
    problem: &Problem<'_>,
    settings: &LeastSquares,
    start: Option<&DMatrix<f64>>,
    context: &Context<'_>,
) -> Result<Solution> {
    let moments = ColumnMoments::new(&problem.design, problem.weights);
    check::no_overflow(moments.squares.iter().chain(&moments.means))?;
    let full = FullColumns::of(&problem.design, 1);
    let scaled =
        Preconditioner::new(moments.clone(), problem.weights, full.as_ref(), settings.alpha)?;
    let unscaled =
        Preconditioner::new(moments.clone().without_scaling(), None, None, settings.alpha)?;
    let solver = Solver { problem, settings, scaled, unscaled, context };
    let mut slopes = DMatrix::zeros(problem.x.ncols(), problem.y.ncols());
    let mut means = moments.means[problem.ones()..].to_vec();
    let mut worst = Convergence { reason: StopReason::Converged, iterations: 0 };
    for (output, y) in problem.y.as_slice().chunks_exact(problem.x.nrows()).enumerate() {
        let sum: f64 = y.iter().enumerate().map(|(row, y)| problem.weight(row) * y).sum();
        let mean = problem.ones() as f64 * sum / problem.total_weight;
        let mut parameters = DMatrix::zeros(1, problem.design.ncols());
        if let Some(start) = start {
            let explained: f64 =
                start.row(output).iter().zip(&means).map(|(slope, mean)| slope * mean).sum();
            parameters.columns_mut(0, problem.ones()).fill(mean - explained);
            parameters.columns_mut(problem.ones(), start.ncols()).copy_from(&start.row(output));
        }
        let (parameters, end) = solver.solve(y, parameters)?;
        slopes.column_mut(output).copy_from_slice(&parameters.as_slice()[problem.ones()..]);
        means.push(mean);
        if (!end.converged(), end.iterations) > (!worst.converged(), worst.iterations) {
            worst = end;
        }
    }
    Ok(Solution { slopes, means, rank: None, convergence: Some(worst), spread: None })
}

struct Solver<'a> {
    problem: &'a Problem<'a>,
    settings: &'a LeastSquares,
    scaled: Preconditioner,
    unscaled: Preconditioner,
    context: &'a Context<'a>,
}

impl Solver<'_> {
    /// Without a penalty, only unscaled steps lead to the shortest solution. They get half of the
    /// iterations, and scaled steps finish the fit if units differ too much for them.
    fn solve(
        &self,
        y: &[f64],
        mut parameters: DMatrix<f64>,
    ) -> Result<(DMatrix<f64>, Convergence)> {
        let LeastSquares { alpha, tol, max_iter, .. } = *self.settings;
        let precondition = |by: &Preconditioner, residual: &DMatrix<f64>| {
            let mut step = residual.clone();
            by.solve(step.as_mut_slice());
            step
        };
        let size = |residual: &DMatrix<f64>| residual.dot(&precondition(&self.scaled, residual));
        let switch = if alpha > 0.0 { 0 } else { max_iter / 2 };

        let mut residual = -self.gradient(&parameters, |row| y[row]);
        let mut goal = tol * tol * size(&residual);
        if parameters.iter().any(|&parameter| parameter != 0.0) {
            // From a good start, that may ask for less than rounding leaves.
            goal = goal.max(1e-28 * size(&self.gradient(&(&parameters * 0.0), |row| y[row])));
        }
        check::no_overflow([&goal])?;
        let (mut direction, mut last_product) = (&parameters * 0.0, f64::INFINITY);
        let mut iterations = 0;
        let reason = loop {
            if size(&residual) <= goal {
                break StopReason::Converged;
            } else if iterations == max_iter {
                break StopReason::IterationLimit;
            }
            self.context.report("iterations", iterations, max_iter)?;
            let step = precondition(
                if iterations < switch { &self.unscaled } else { &self.scaled },
                &residual,
            );
            let product = residual.dot(&step);
            direction =
                step + direction * if iterations == switch { 0.0 } else { product / last_product };
            let image = self.gradient(&direction, |_| 0.0);
            let length = product / direction.dot(&image);
            if !(length > 0.0 && length.is_finite()) {
                break StopReason::Stalled;
            }
            parameters += &direction * length;
            residual -= image * length;
            (last_product, iterations) = (product, iterations + 1);
        };
        Ok((parameters, Convergence { reason, iterations }))
    }

    /// Half the gradient of the objective for these targets.
    fn gradient(&self, parameters: &DMatrix<f64>, y: impl Fn(usize) -> f64 + Sync) -> DMatrix<f64> {
        let problem = self.problem;
        let (_, mut gradient) = problem.design.loss_and_gradient(parameters, |rows, scores| {
            rows.zip(scores)
                .for_each(|(row, score)| *score = problem.weight(row) * (*score - y(row)));
            0.0
        });
        problem.design.features().for_each(|j| gradient[j] += self.settings.alpha * parameters[j]);
        gradient
    }
}
