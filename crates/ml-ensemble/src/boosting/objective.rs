//! The loss on the training targets: where scores start, how they are judged, and what a leaf adds.

use ml_core::exponential::exp;
use ml_core::loss::{self, Loss};
use ml_core::statistics::UsualWeight;
use ml_core::{Classes, Error, PresentClasses, Result, Samples, check, statistics};
use ml_tree::engine::{Leaf, RowWeights, unit_of, vectorised};

use super::{BoostingClassifierLoss, BoostingRegressorLoss, HistGradientBoostingRegressor};

/// The longest step of a score that is a logarithm. Newton's method overshoots on exponentials.
const LONGEST_LOG_STEP: f64 = 5.0;
/// Exponents stop here, so that sums of gradients stay finite.
const GREATEST_EXPONENT: f64 = 200.0;
/// Poisson targets that add up to less than this are amounts in a large unit, and not counts of events.
const FEWEST_EVENTS: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Squared,
    Quantile(f64),
    /// With the share of residuals that are squared, and where that ended before the first round.
    Huber {
        alpha: f64,
        first_delta: f64,
    },
    Poisson,
    Logistic,
    Exponential,
    Softmax,
}

/// Targets are brought to a size of about 1, so that no setting depends on their units.
pub(super) struct Objective<'a> {
    pub kind: Kind,
    /// For two classes ±1, and for more the index among the present classes.
    pub targets: Vec<f64>,
    pub weights: &'a [f64],
    /// The most that a row weighs in the scale of a robust loss.
    most_weight: f64,
    /// The number of rows that the training rows stand for.
    pub total_count: f64,
    /// The best constant scores.
    pub start: Vec<f64>,
    /// The model's score is `offset + unit × score`.
    pub offset: f64,
    pub unit: f64,
}

impl<'a> Objective<'a> {
    pub(super) fn of_classes(
        data: &Samples<'_, Classes>,
        weights: &'a RowWeights,
        loss: BoostingClassifierLoss,
    ) -> Result<(Self, PresentClasses)> {
        let classes = data.target().indices();
        let mut totals = vec![0.0; data.target().n_classes()];
        weights.sample().for_each(|(row, _, weight)| totals[classes[row as usize]] += weight);
        let flags: Vec<bool> = totals.iter().map(|&total| total > 0.0).collect();
        let present = PresentClasses::try_from(flags).map_err(|_| Error::SingleClass)?;
        let logs: Vec<f64> = present.indices().iter().map(|&class| totals[class].ln()).collect();
        let (kind, start, unit) = match (loss, &logs[..]) {
            (BoostingClassifierLoss::LogLoss, [no, yes]) => (Kind::Logistic, vec![yes - no], 1.0),
            (BoostingClassifierLoss::LogLoss, _) => {
                let all = totals.iter().sum::<f64>().ln();
                (Kind::Softmax, logs.iter().map(|log| log - all).collect(), 1.0)
            }
            (_, [no, yes]) => (Kind::Exponential, vec![0.5 * (yes - no)], 2.0),
            _ => {
                return Err(Error::parameter("loss", loss.name(), "log_loss for over two classes"));
            }
        };
        let target = |class: &usize| {
            let index = present.indices().binary_search(class).unwrap_or(0) as f64;
            if kind == Kind::Softmax { index } else { 2.0 * index - 1.0 }
        };
        let total_count = weights.total_count() as f64;
        let (targets, weights) = (classes.iter().map(target).collect(), weights.weights());
        let most_weight = f64::INFINITY;
        Ok((
            Self { kind, targets, weights, most_weight, total_count, start, offset: 0.0, unit },
            present,
        ))
    }

    pub(super) fn of_numbers(
        y: &[f64],
        row_weights: &'a RowWeights,
        settings: &HistGradientBoostingRegressor,
    ) -> Result<Self> {
        check::proper_fraction("quantile", settings.quantile)?;
        check::proper_fraction("alpha", settings.alpha)?;
        let (weights, rows) = (row_weights.weights(), row_weights.present_rows());
        let unit = unit_of(rows.iter().map(|&row| y[row as usize]));
        let scaled = |(y, &weight): (&f64, &f64)| if weight > 0.0 { y / unit } else { 0.0 };
        let targets = y.iter().zip(weights).map(scaled).collect();
        let kind = match settings.loss {
            BoostingRegressorLoss::SquaredError => Kind::Squared,
            BoostingRegressorLoss::AbsoluteError => Kind::Quantile(0.5),
            BoostingRegressorLoss::Quantile => Kind::Quantile(settings.quantile),
            BoostingRegressorLoss::Huber => Kind::Huber { alpha: settings.alpha, first_delta: 0.0 },
            BoostingRegressorLoss::Poisson => Kind::Poisson,
        };
        let (total_count, start) = (row_weights.total_count() as f64, vec![0.0]);
        let most_weight = UsualWeight::of(weights.iter().copied()).most;
        let mut objective =
            Self { kind, targets, weights, most_weight, total_count, start, offset: 0.0, unit };
        let zeros = vec![0.0; y.len()];
        let mut pairs = objective.residuals(&rows, &zeros);
        let center = match kind {
            Kind::Quantile(quantile) => statistics::quantile(&mut pairs, quantile).unwrap_or(0.0),
            Kind::Huber { .. } => statistics::quantile(&mut pairs, 0.5).unwrap_or(0.0),
            _ => pairs[0].0 + mean(&pairs, |y| y - pairs[0].0),
        };
        if kind == Kind::Poisson {
            return objective.relative_to(center, y);
        }
        objective.targets.iter_mut().for_each(|target| *target -= center);
        objective.offset = center * unit;
        if let Kind::Huber { alpha, .. } = kind {
            objective.kind = Kind::Huber { alpha, first_delta: objective.scale(&rows, &zeros) };
        }
        Ok(objective)
    }

    /// Divides counts by their mean, whose logarithm becomes the offset.
    fn relative_to(mut self, mean: f64, y: &[f64]) -> Result<Self> {
        if let Some(row) = self.targets.iter().position(|&target| target < 0.0) {
            let expected = "at least 0 for the Poisson loss";
            return Err(Error::Row { what: "target", row, value: y[row], expected });
        }
        if mean <= 0.0 {
            return Err(Error::Degenerate("the Poisson loss needs a target above 0".to_owned()));
        }
        self.targets.iter_mut().for_each(|target| *target /= mean);
        Ok(Self { offset: mean.ln() + self.unit.ln(), unit: 1.0, ..self })
    }

    /// The penalty on leaves that is `given` for the targets as they were given.
    pub(super) fn penalty(&self, given: f64) -> f64 {
        match self.kind {
            Kind::Poisson => {
                given / self.offset.exp().max((FEWEST_EVENTS / self.total_count).min(1.0))
            }
            _ => given,
        }
    }

    fn residuals(&self, rows: &[u32], scores: &[f64]) -> Vec<(f64, f64)> {
        let residual = |row: usize| (self.targets[row] - scores[row], self.weights[row]);
        rows.iter().map(|&row| residual(row as usize)).collect()
    }

    /// For the robust losses, the size of this round's residuals: Huber's delta, or the factor that
    /// gives the gradient of a quantile the units of the target.
    pub(super) fn scale(&self, rows: &[u32], scores: &[f64]) -> f64 {
        let (share, factor) = match self.kind {
            Kind::Quantile(_) => (0.5, 2.0),
            Kind::Huber { alpha, .. } => (alpha, 1.0),
            _ => return 1.0,
        };
        let mut sizes = self.residuals(rows, scores);
        // A heavy row is soon fitted, and would take the scale to 0.
        sizes.iter_mut().for_each(|pair| *pair = (pair.0.abs(), pair.1.min(self.most_weight)));
        let size = statistics::quantile(&mut sizes, share).unwrap_or(0.0);
        factor * if size > 0.0 { size } else { mean(&sizes, f64::abs) }
    }

    /// Sets `out` to the weighted gradients and Hessians of the rows from `first` on, by their `scores` for `class`.
    /// If there are several classes, `log_totals` has each row's ln Σ exp(score).
    pub(super) fn derivatives(
        &self,
        first: usize,
        class: usize,
        [scores, log_totals]: [&[f64]; 2],
        scale: f64,
        out: &mut [(f64, f64)],
    ) {
        let rows = first..first + out.len();
        let (targets, scores) = (&self.targets[rows.clone()], &scores[rows.clone()]);
        let (weights, log_totals) =
            (&self.weights[rows.clone()], log_totals.get(rows).unwrap_or(scores));
        let rows = [targets, scores, weights, log_totals];
        let both = |loss: &dyn Loss, target, score| {
            (loss.gradient(target, score), loss.hessian(target, score))
        };
        match self.kind {
            Kind::Squared => weighted(rows, out, |[target, score, ..]| {
                (loss::Squared.gradient(target, score), 1.0)
            }),
            Kind::Quantile(quantile) => weighted(rows, out, |[target, score, weight, _]| {
                // A heavy row sets its leaf's step. Once it is nearly fitted it must pull less than the
                // rows beside it, or no split would free them from it.
                let is_heavy = weight > self.most_weight;
                let size = if is_heavy { scale.min((target - score).abs()) } else { scale };
                (size * loss::Quantile { quantile }.gradient(target, score), 1.0)
            }),
            Kind::Huber { .. } => weighted(rows, out, |[target, score, ..]| {
                (loss::Huber { delta: scale }.gradient(target, score), 1.0)
            }),
            Kind::Poisson => weighted(rows, out, |[target, score, ..]| {
                both(&loss::Poisson, target, score.min(GREATEST_EXPONENT))
            }),
            Kind::Exponential => weighted(rows, out, |[target, score, ..]| {
                both(&loss::Exponential, target, score.clamp(-GREATEST_EXPONENT, GREATEST_EXPONENT))
            }),
            Kind::Logistic => weighted(
                rows,
                out,
                #[inline(always)]
                |[target, score, ..]| loss::Logistic.gradient_and_hessian(target, score),
            ),
            Kind::Softmax => weighted(
                rows,
                out,
                #[inline(always)]
                |[target, score, _, log_total]| {
                    let share = exp::<f64>(score - log_total).min(1.0);
                    (share - f64::from(target == class as f64), share * (1.0 - share))
                },
            ),
        }
    }

    /// The full step for a leaf. The robust losses have no useful curvature, so they look at the
    /// residuals themselves (Friedman, 2001, section 4).
    pub(super) fn step(&self, leaf: Leaf<'_>, scores: &[f64], scale: f64) -> f64 {
        let step = match self.kind {
            Kind::Squared => leaf.step,
            Kind::Quantile(quantile) => {
                statistics::quantile(&mut self.residuals(leaf.rows, scores), quantile)
                    .unwrap_or(0.0)
            }
            Kind::Huber { .. } => {
                let mut residuals = self.residuals(leaf.rows, scores);
                let median = statistics::quantile(&mut residuals, 0.5).unwrap_or(0.0);
                median + mean(&residuals, |residual| (residual - median).clamp(-scale, scale))
            }
            _ => return leaf.step.clamp(-LONGEST_LOG_STEP, LONGEST_LOG_STEP),
        };
        step.max(leaf.bounds[0]).min(leaf.bounds[1])
    }

    /// What `loss` would be on the targets as they were given, or the greatest `f64`.
    pub(super) fn in_given_units(&self, loss: f64) -> f64 {
        let given = match self.kind {
            Kind::Squared | Kind::Huber { .. } => loss * self.unit * self.unit,
            Kind::Quantile(_) => loss * self.unit,
            Kind::Poisson => loss * self.offset.exp(),
            Kind::Logistic | Kind::Exponential | Kind::Softmax => loss,
        };
        given.min(f64::MAX)
    }

    /// The unweighted loss of `row`, whose `scores` are overwritten.
    pub(super) fn loss(&self, row: usize, scores: &mut [f64]) -> f64 {
        let (target, score) = (self.targets[row], scores[0]);
        match self.kind {
            Kind::Squared => loss::Squared.value(target, score),
            Kind::Quantile(quantile) => loss::Quantile { quantile }.value(target, score),
            // Rounds can be compared only at one delta.
            Kind::Huber { first_delta, .. } => {
                loss::Huber { delta: first_delta }.value(target, score)
            }
            Kind::Poisson => loss::Poisson.value(target, score.min(GREATEST_EXPONENT)),
            Kind::Logistic => loss::Logistic.value(target, score),
            Kind::Exponential => {
                loss::Exponential.value(target, score.clamp(-GREATEST_EXPONENT, GREATEST_EXPONENT))
            }
            Kind::Softmax => loss::Softmax.value_and_gradient(target as usize, scores),
        }
    }
}

/// Sets each of `out` to the `derivatives` of its row's four numbers, times the third, which is the weight.
#[inline(always)]
fn weighted(
    [a, b, c, d]: [&[f64]; 4],
    out: &mut [(f64, f64)],
    derivatives: impl Fn([f64; 4]) -> (f64, f64),
) {
    vectorised(
        #[inline(always)]
        move || {
            for ((((out, &a), &b), &weight), &d) in out.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                let (gradient, hessian) = derivatives([a, b, weight, d]);
                *out = (weight * gradient, weight * hessian);
            }
        },
    );
}

/// The weighted mean of a function of the values in `(value, weight)` pairs.
fn mean(pairs: &[(f64, f64)], of: impl Fn(f64) -> f64) -> f64 {
    let (sum, total) = (pairs.iter()).fold((0.0, 0.0), |(sum, total), &(value, weight)| {
        (sum + weight * of(value), total + weight)
    });
    sum / total
}
