//! The loss on the training targets: where scores start, how they are judged, and what a leaf adds.

use ml_core::exponential::exp;
use ml_core::loss::{self, Loss};
use ml_core::statistics;
use ml_tree::engine::{Leaf, vectorised};
use serde::{Deserialize, Serialize};

use super::part::Part;

/// The most rows whose derivatives or losses are worked out together.
pub(super) const BLOCK: usize = 256;
/// The longest step of a score that is a logarithm. Newton's method overshoots on exponentials.
const LONGEST_LOG_STEP: f64 = 5.0;
/// Exponents stop here, so that sums of gradients stay finite.
const GREATEST_EXPONENT: f64 = 200.0;
/// Poisson targets that add up to less than this are amounts in a large unit, and not counts of events.
const FEWEST_EVENTS: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    Squared,
    Quantile(f64),
    /// With the share of residuals that are squared, and where that ended before the first round.
    Huber {
        alpha: f64,
        first_delta: f64,
    },
    Poisson,
    /// With its power, which is 2 for the gamma loss.
    Tweedie(f64),
    Logistic,
    Exponential,
    Softmax,
    /// A [`WholeLoss`](super::custom::WholeLoss), whose scores may be logarithms.
    Given {
        is_log: bool,
    },
}

impl Kind {
    /// If the score is the logarithm of the mean, the power of that mean that the variance grows with.
    pub(super) fn power(self) -> Option<f64> {
        match self {
            Self::Poisson => Some(1.0),
            Self::Tweedie(power) => Some(power),
            _ => None,
        }
    }
}

/// What brings targets to a size of about 1, so that no setting depends on their units.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Transform {
    None,
    /// The target of each class: for two ±1, and for more the index among those present.
    Classes(Vec<f64>),
    Numbers {
        unit: f64,
        center: f64,
        divisor: f64,
    },
}

impl Transform {
    pub(super) fn apply(&self, target: f64, has_weight: bool) -> f64 {
        match *self {
            Self::None => target,
            Self::Classes(ref targets) => targets[target as usize],
            Self::Numbers { unit, center, divisor } if has_weight => {
                (target / unit - center) / divisor
            }
            Self::Numbers { .. } => 0.0,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Objective {
    pub kind: Kind,
    /// The most that a row weighs in the scale of a robust loss.
    pub most_weight: f64,
    /// The number of rows that the training rows stand for.
    pub total_count: f64,
    /// The best constant scores.
    pub start: Vec<f64>,
    /// The model's score is `offset + unit × score`.
    pub offset: f64,
    pub unit: f64,
}

impl Objective {
    /// The penalty on leaves that is `given` for the targets as they were given.
    pub(super) fn penalty(&self, given: f64) -> f64 {
        match self.kind {
            Kind::Poisson => {
                given / self.offset.exp().max((FEWEST_EVENTS / self.total_count).min(1.0))
            }
            _ => given,
        }
    }

    /// The start in the units of the model.
    pub(super) fn baseline(&self) -> Vec<f64> {
        self.start.iter().map(|start| self.offset + self.unit * start).collect()
    }

    /// Whether it needs quantiles of the residuals, and so all rows at hand.
    pub(super) fn is_robust(&self) -> bool {
        matches!(self.kind, Kind::Quantile(_) | Kind::Huber { .. })
    }

    /// For the robust losses, the size of this round's residuals: Huber's delta, or the factor that
    /// gives the gradient of a quantile the units of the target.
    pub(super) fn scale(&self, part: &Part<'_>, rows: &[u32], scores: &[f64]) -> f64 {
        let (share, factor) = match self.kind {
            Kind::Quantile(_) => (0.5, 2.0),
            Kind::Huber { alpha, .. } => (alpha, 1.0),
            _ => return 1.0,
        };
        let mut sizes = residuals(part, rows, scores);
        // A heavy row is soon fitted, and would take the scale to 0.
        sizes.iter_mut().for_each(|pair| *pair = (pair.0.abs(), pair.1.min(self.most_weight)));
        let size = statistics::quantile(&mut sizes, share).unwrap_or(0.0);
        factor * if size > 0.0 { size } else { mean(&sizes, f64::abs) }
    }

    /// Sets `out` to the weighted gradients and Hessians for one `class`, given the targets, scores and weights of
    /// some `rows`, and if there are several classes each one's ln Σ exp(score). For a given loss, the first two are
    /// its derivatives.
    pub(super) fn derivatives(
        &self,
        rows: [&[f64]; 4],
        class: usize,
        scale: f64,
        out: &mut [(f64, f64)],
    ) {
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
            Kind::Poisson => weighted(
                rows,
                out,
                #[inline(always)]
                |[target, score, ..]| {
                    let mean = exp::<f64>(score.min(GREATEST_EXPONENT));
                    (mean - target, mean)
                },
            ),
            Kind::Tweedie(power) => weighted(
                rows,
                out,
                #[inline(always)]
                |[target, score, ..]| {
                    let [rising, falling] = tweedie_terms(power, target, score);
                    (rising - falling, (2.0 - power) * rising + (power - 1.0) * falling)
                },
            ),
            Kind::Exponential => weighted(rows, out, |[target, score, ..]| {
                both(&loss::Exponential, target, bounded(score))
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
            Kind::Given { .. } => {
                weighted(rows, out, |[gradient, hessian, ..]| (gradient, hessian))
            }
        }
    }

    /// The full step for a leaf with these `rows`. The robust losses have no useful curvature, so they look at the
    /// residuals themselves (Friedman, 2001, section 4).
    pub(super) fn step(
        &self,
        leaf: &Leaf,
        (part, rows): (&Part<'_>, &[u32]),
        scores: &[f64],
        scale: f64,
    ) -> f64 {
        let step = match self.kind {
            Kind::Squared | Kind::Given { is_log: false } => leaf.step,
            Kind::Quantile(quantile) => {
                statistics::quantile(&mut residuals(part, rows, scores), quantile).unwrap_or(0.0)
            }
            Kind::Huber { .. } => {
                let mut residuals = residuals(part, rows, scores);
                let median = statistics::quantile(&mut residuals, 0.5).unwrap_or(0.0);
                median + mean(&residuals, |residual| (residual - median).clamp(-scale, scale))
            }
            _ => return leaf.step.clamp(-LONGEST_LOG_STEP, LONGEST_LOG_STEP),
        };
        step.max(leaf.bounds[0]).min(leaf.bounds[1])
    }

    /// What `loss` would be on the targets as they were given, or the greatest `f64`.
    pub(super) fn in_given_units(&self, loss: f64) -> f64 {
        let given = match (self.kind, self.kind.power()) {
            (Kind::Squared | Kind::Huber { .. }, _) => loss * self.unit * self.unit,
            (Kind::Quantile(_), _) => loss * self.unit,
            (_, Some(power)) => loss * ((2.0 - power) * self.offset).exp(),
            _ => loss,
        };
        given.min(f64::MAX)
    }

    /// Replaces `scores` by their unweighted losses. For several classes and for a given loss, they are those already.
    pub(super) fn losses(&self, targets: &[f64], scores: &mut [f64]) {
        #[inline(always)]
        fn each(targets: &[f64], scores: &mut [f64], loss: impl Fn(f64, f64) -> f64) {
            vectorised(
                #[inline(always)]
                move || {
                    for (score, &target) in scores.iter_mut().zip(targets) {
                        *score = loss(target, *score);
                    }
                },
            );
        }
        match self.kind {
            Kind::Squared => each(targets, scores, |y, s| loss::Squared.value(y, s)),
            Kind::Quantile(quantile) => {
                each(targets, scores, |y, s| loss::Quantile { quantile }.value(y, s))
            }
            // Rounds can be compared only at one delta.
            Kind::Huber { first_delta: delta, .. } => {
                each(targets, scores, |y, s| loss::Huber { delta }.value(y, s))
            }
            Kind::Poisson => {
                each(targets, scores, |y, s| loss::Poisson.value(y, s.min(GREATEST_EXPONENT)))
            }
            Kind::Tweedie(power) => {
                each(targets, scores, |y, s| half_tweedie_deviance(power, y, s))
            }
            Kind::Logistic => each(
                targets,
                scores,
                #[inline(always)]
                |y, s| softplus(-y * s),
            ),
            Kind::Exponential => {
                each(targets, scores, |y, s| loss::Exponential.value(y, bounded(s)))
            }
            Kind::Softmax | Kind::Given { .. } => {}
        }
    }
}

#[inline(always)]
fn bounded(exponent: f64) -> f64 {
    exponent.clamp(-GREATEST_EXPONENT, GREATEST_EXPONENT)
}

/// μ^(2 − p) and y μ^(1 − p), where μ is the exponential of the score.
#[inline(always)]
fn tweedie_terms(power: f64, target: f64, score: f64) -> [f64; 2] {
    [
        exp::<f64>((2.0 - power) * bounded(score)),
        target * exp::<f64>((1.0 - power) * bounded(score)),
    ]
}

fn half_tweedie_deviance(power: f64, target: f64, score: f64) -> f64 {
    let [rising, falling] = tweedie_terms(power, target, score);
    if power == 2.0 {
        return falling - 1.0 + bounded(score) - target.max(f64::MIN_POSITIVE).ln();
    }
    rising / (2.0 - power) + (falling - target.powf(2.0 - power) / (2.0 - power)) / (power - 1.0)
}

/// ln(1 + exp(x)) in a form that vectorises: ln(1 + d) is twice the inverse hyperbolic tangent of d / (2 + d).
#[inline(always)]
fn softplus(x: f64) -> f64 {
    let decay = exp::<f64>(-x.abs());
    let (ratio, mut series) = (decay / (2.0 + decay), 0.0);
    let mut term = 16;
    while term > 0 {
        series = series * (ratio * ratio) + 2.0 / f64::from(2 * term - 1);
        term -= 1;
    }
    x.max(0.0) + ratio * series
}

fn residuals(part: &Part<'_>, rows: &[u32], scores: &[f64]) -> Vec<(f64, f64)> {
    let residual = |row: usize| (part.targets[row] - scores[row], part.weights.weight(row));
    rows.iter().map(|&row| residual(row as usize)).collect()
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
    if total > 0.0 { sum / total } else { 0.0 }
}
