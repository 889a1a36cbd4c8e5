//! Iteratively reweighted least squares, which inherits the ridge solvers for every shape of data.
//!
//! Where a criterion is a straight line in a row's score, the row's weight only keeps steps short, and alone
//! it would make the fit crawl. So once the fit has about settled, such weights are lowered as far as steps
//! keep succeeding, least for rows near a bend. The steps then become Newton's.

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Context, Convergence, Features, Numbers, Result, Samples, StopReason, Vectors, check,
};
use ml_linalg::LinearPredictor;

use crate::least_squares::LeastSquares;
use crate::passes;

/// A convex function of the scores of all rows.
pub(crate) trait Criterion {
    fn value(&self, scores: &[f64]) -> f64;
    fn approximate(&self, scores: &[f64]) -> Approximation;
    /// Comes nearer to the true criterion, after an approximation that was smoothed.
    fn sharpen(&mut self) {}
}

/// ½ Σ weight (target − score)², which has the criterion's gradient at the given scores.
pub(crate) struct Approximation {
    pub(crate) weights: Vec<f64>,
    pub(crate) targets: Vec<f64>,
    /// What the tolerance is a share of.
    pub(crate) size: f64,
    /// The rows in which the criterion is straight, each with the share of the way to its target for
    /// which it stays so.
    pub(crate) straight: Vec<(usize, f64)>,
    /// Whether the criterion is still a smoother stand-in for the true one here.
    pub(crate) is_smoothed: bool,
}

/// The share of its weight that a row keeps in the end, if it is far from any bend.
const LEAST_CAUTION: f64 = 1e-6;
/// The fit has about settled when its steps meet this tolerance.
const SETTLED: f64 = 1e-2;
/// A stand-in is solved to this tolerance before it is sharpened.
const SOLVED: f64 = 1e-4;
/// Each least squares fit that does not converge has used all its iterations.
const MOST_INEXACT: usize = 10;

impl Approximation {
    /// How far the rounding of the scores can move the criterion.
    fn blur(&self, scores: &[f64]) -> f64 {
        let rows = self.weights.iter().zip(&self.targets).zip(scores);
        let moves = rows.map(|((weight, target), score)| (weight * (target - score) * score).abs());
        4.0 * f64::EPSILON * moves.sum::<f64>()
    }

    /// Weights and targets with the same gradient, but with less curvature in the straight rows.
    fn flattened(&self, scores: &[f64], caution: f64) -> (Vec<f64>, Vec<f64>) {
        let (mut weights, mut targets) = (self.weights.clone(), self.targets.clone());
        for &(row, reach) in self.straight.iter().filter(|(_, reach)| *reach > caution) {
            weights[row] *= caution / reach;
            targets[row] = scores[row] + (targets[row] - scores[row]) * (reach / caution);
        }
        (weights, targets)
    }
}

/// Minimises a criterion plus ½ `penalty` ‖β‖².
pub(crate) struct Reweighted {
    pub(crate) penalty: f64,
    pub(crate) fit_intercept: bool,
    pub(crate) tol: f64,
    pub(crate) max_iter: usize,
}

/// A linear function with its scores on the training rows.
struct Iterate {
    coefficients: DMatrix<f64>,
    level: f64,
    scores: DMatrix<f64>,
}

impl Iterate {
    /// The function of `predictor`, less `offset`, with its level at `origin`.
    fn of(
        predictor: &LinearPredictor,
        x: Features<'_>,
        origin: &[f64],
        offset: f64,
    ) -> Result<Self> {
        let mut scores = predictor.apply(x)?;
        scores.as_mut_slice().iter_mut().for_each(|score| *score -= offset);
        let level = predictor.apply(Features::row_major(origin, origin.len())?)?[0] - offset;
        Ok(Self { coefficients: predictor.coefficients().clone(), level, scores })
    }

    fn towards(&self, other: &Self, length: f64) -> Self {
        let mix = |a: f64, b: f64| a + length * (b - a);
        let pairs = self.scores.as_slice().iter().zip(other.scores.as_slice());
        Self {
            coefficients: self.coefficients.zip_map(&other.coefficients, mix),
            level: mix(self.level, other.level),
            scores: DMatrix::from_vec(
                self.scores.len(),
                1,
                pairs.map(|(&a, &b)| mix(a, b)).collect(),
            ),
        }
    }
}

impl Reweighted {
    /// Starts from scores of 0, or from the predictor `start` if that is better. A predictor adds `offset`
    /// to the scores.
    pub(crate) fn fit(
        &self,
        data: &Samples<'_, Numbers>,
        mut criterion: impl Criterion,
        (offset, start): (f64, Option<&LinearPredictor>),
        context: &Context<'_>,
    ) -> Result<(LinearPredictor, Convergence)> {
        check::positive("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        let origin = passes::design(data.x(), data.weights(), self.fit_intercept).origin().to_vec();
        let (coefficients, scores) =
            (DMatrix::zeros(1, data.ncols()), DMatrix::zeros(data.nrows(), 1));
        let (mut current, mut iterations) = (Iterate { coefficients, level: 0.0, scores }, 0);
        if let Some(start) =
            start.and_then(|start| Iterate::of(start, data.x(), &origin, offset).ok())
            && self.value(&criterion, &start) < self.value(&criterion, &current)
        {
            current = start;
        }
        let (mut caution, mut inexact, mut is_near) = (1.0_f64, 0, false);
        let reason = loop {
            context.report("iterations", iterations, self.max_iter)?;
            if iterations == self.max_iter {
                break StopReason::IterationLimit;
            }
            iterations += 1;
            let approximation = criterion.approximate(current.scores.as_slice());
            let (weights, targets) = approximation.flattened(current.scores.as_slice(), caution);
            let size = approximation.size;
            check::no_overflow(weights.iter().chain(&targets).chain([&size]))?;
            let (goal, end) = self.least_squares(
                data,
                (weights, targets),
                (&current, &origin),
                is_near,
                context,
            )?;
            let (is_direct, is_exact) = (end.is_none(), end.is_none_or(|end| end.converged()));
            let moves = goal.scores.iter().zip(&current.scores).zip(&approximation.weights);
            let decrement =
                moves.map(|((to, from), weight)| weight * (to - from).powi(2)).sum::<f64>()
                    + self.penalty * (&goal.coefficients - &current.coefficients).norm_squared();
            // A short step shows that the minimum is near only if nothing held it back.
            let is_newton = caution == LEAST_CAUTION || approximation.straight.is_empty();
            let is_within = |tol: f64| decrement <= tol.max(self.tol) * size;
            if (is_near || is_direct)
                && is_exact
                && is_newton
                && is_within(0.0)
                && !approximation.is_smoothed
            {
                current = goal;
                break StopReason::Converged;
            }
            is_near = is_newton && is_within(SOLVED * SOLVED) && !approximation.is_smoothed;
            let blur = approximation.blur(current.scores.as_slice());
            let Some(length) = self.line_search(&criterion, &current, &goal, blur) else {
                break StopReason::Stalled;
            };
            current = current.towards(&goal, length);
            inexact += usize::from(!is_exact);
            if inexact == MOST_INEXACT {
                break StopReason::Stalled;
            } else if approximation.is_smoothed && is_within(SOLVED) {
                criterion.sharpen();
                caution = 1.0;
            } else if length < 1.0 && !is_within(0.0) {
                caution = (caution / length).min(1.0);
            } else if caution < 1.0 || is_within(SETTLED) {
                caution = (caution / 16.0).max(LEAST_CAUTION);
            }
        };
        let predictor =
            LinearPredictor::new(current.coefficients, &origin, vec![offset + current.level])?;
        Ok((predictor, Convergence { reason, iterations }))
    }

    fn value(&self, criterion: &impl Criterion, at: &Iterate) -> f64 {
        criterion.value(at.scores.as_slice()) + 0.5 * self.penalty * at.coefficients.norm_squared()
    }

    /// The minimum of an approximation, and how its solver ended if that iterates. A rough minimum does
    /// until the fit `is_near` its end.
    fn least_squares(
        &self,
        data: &Samples<'_, Numbers>,
        (weights, targets): (Vec<f64>, Vec<f64>),
        (start, origin): (&Iterate, &[f64]),
        is_near: bool,
        context: &Context<'_>,
    ) -> Result<(Iterate, Option<Convergence>)> {
        let targets = Vectors::new(DMatrix::from_vec(targets.len(), 1, targets))?;
        let data = data.with_target(targets)?.with_weights(weights)?;
        let ridge = LeastSquares {
            alpha: self.penalty,
            fit_intercept: self.fit_intercept,
            tol: if is_near { 1e-8 } else { 1e-3 },
            max_iter: 10_000,
        };
        let fit = ridge.fit_near(&data, &start.coefficients, &context.quiet())?;
        Ok((Iterate::of(&fit.predictor, data.x(), origin, 0.0)?, fit.convergence))
    }

    /// The step's length: halved until it is no worse, or doubled while that is clearly better.
    fn line_search(
        &self,
        criterion: &impl Criterion,
        from: &Iterate,
        to: &Iterate,
        blur: f64,
    ) -> Option<f64> {
        const MOST_TRIALS: usize = 60;
        let value = |length: f64| self.value(criterion, &from.towards(to, length));
        let start = self.value(criterion, from);
        let rounding = 1e-13 * start.abs() + blur;
        let lengths = |factor: f64| {
            std::iter::successors(Some(1.0), move |l| Some(l * factor)).take(MOST_TRIALS)
        };
        let mut best =
            lengths(0.5).map(|l| (l, value(l))).find(|trial| trial.1 <= start + rounding)?;
        if best.0 == 1.0 {
            for length in lengths(2.0).skip(1) {
                match value(length) {
                    lower if lower < best.1 - rounding => best = (length, lower),
                    _ => break,
                }
            }
        }
        Some(best.0)
    }
}
