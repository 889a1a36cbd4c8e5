//! Loss functions, written once for solvers, boosting and metrics.
//!
//! Regression losses take the true value as `target`. Margin losses take −1 or +1.

use crate::exponential::exp;
use crate::scores::{sigmoid, softmax, softplus};
use crate::{Result, check};

/// The cost of predicting a score for a row, with its derivatives by the score.
///
/// ```
/// use ml_core::loss::Loss;
///
/// struct LogCosh;
///
/// impl Loss for LogCosh {
///     fn value(&self, target: f64, score: f64) -> f64 { (score - target).cosh().ln() }
///     fn gradient(&self, target: f64, score: f64) -> f64 { (score - target).tanh() }
/// }
///
/// assert_eq!(LogCosh.value_and_gradient(2.0, 2.0), (0.0, 0.0));
/// ```
pub trait Loss: Send + Sync {
    /// The loss.
    fn value(&self, target: f64, score: f64) -> f64;

    /// The first derivative, or a subgradient at a kink.
    fn gradient(&self, target: f64, score: f64) -> f64;

    /// The second derivative. The default, 0, is that of a piecewise linear loss.
    fn hessian(&self, _target: f64, _score: f64) -> f64 {
        0.0
    }

    /// The loss and its first derivative.
    #[inline]
    fn value_and_gradient(&self, target: f64, score: f64) -> (f64, f64) {
        (self.value(target, score), self.gradient(target, score))
    }

    /// Fails if the loss's own parameters are out of range.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// ½ (score − target)². Its minimiser is the mean.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Squared;

impl Loss for Squared {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        0.5 * (score - target) * (score - target)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        score - target
    }
    #[inline]
    fn hessian(&self, _target: f64, _score: f64) -> f64 {
        1.0
    }
}

/// |score − target|. Its minimiser is the median.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Absolute;

impl Loss for Absolute {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        (score - target).abs()
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        f64::from(score > target) - f64::from(score < target)
    }
}

/// Squared for residuals up to `delta`, and linear beyond (Huber, 1964).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Huber {
    /// Where the loss turns linear, in the target's units.
    pub delta: f64,
}

impl Loss for Huber {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        let size = (score - target).abs();
        let inner = size.min(self.delta);
        inner * (size - 0.5 * inner)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        (score - target).max(-self.delta).min(self.delta)
    }
    #[inline]
    fn hessian(&self, target: f64, score: f64) -> f64 {
        f64::from((score - target).abs() <= self.delta)
    }
    fn check(&self) -> Result<()> {
        check::positive("delta", self.delta)
    }
}

/// The pinball loss. Its minimiser is the given quantile.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantile {
    /// The share of targets that should lie below the prediction.
    pub quantile: f64,
}

impl Loss for Quantile {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        (score - target) * self.gradient(target, score)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        f64::from(score > target) * (1.0 - self.quantile)
            - f64::from(score < target) * self.quantile
    }
    fn check(&self) -> Result<()> {
        check::proper_fraction("quantile", self.quantile)
    }
}

/// max(0, |score − target| − `epsilon`), the loss of support vector regression.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct EpsilonInsensitive {
    /// The largest residual that costs nothing, in the target's units.
    pub epsilon: f64,
}

impl Loss for EpsilonInsensitive {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        ((score - target).abs() - self.epsilon).max(0.0)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        f64::from(score - target > self.epsilon) - f64::from(target - score > self.epsilon)
    }
    fn check(&self) -> Result<()> {
        check::non_negative("epsilon", self.epsilon)
    }
}

/// Half the Poisson deviance of a count whose mean is exp(score).
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Poisson;

impl Loss for Poisson {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        let log_ratio = if target > 0.0 { target.ln() - score } else { 0.0 };
        target * log_ratio + (score.exp() - target)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        score.exp() - target
    }
    #[inline]
    fn hessian(&self, _target: f64, score: f64) -> f64 {
        score.exp()
    }
}

/// ln(1 + exp(−target · score)). Its minimiser is the log odds of +1.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Logistic;

impl Logistic {
    /// The first and second derivative, for the price of one exponential. A loop over it vectorises.
    #[inline(always)]
    pub fn gradient_and_hessian(&self, target: f64, score: f64) -> (f64, f64) {
        let margin = target * score;
        let decay = exp::<f64>(-margin.abs());
        let likelier = 1.0 / (1.0 + decay);
        let wrong = if margin >= 0.0 { decay * likelier } else { likelier };
        (-target * wrong, decay * likelier * likelier)
    }
}

impl Loss for Logistic {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        softplus(-target * score)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        -target * sigmoid(-target * score)
    }
    #[inline]
    fn hessian(&self, target: f64, score: f64) -> f64 {
        let decay = (-(target * score).abs()).exp();
        decay / ((1.0 + decay) * (1.0 + decay))
    }
}

/// max(0, `margin` − target · score).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hinge {
    /// 1 for a support vector machine, which is the default, and 0 for the perceptron.
    pub margin: f64,
}

impl Default for Hinge {
    fn default() -> Self {
        Self { margin: 1.0 }
    }
}

impl Loss for Hinge {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        (self.margin - target * score).max(0.0)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        // At the kink the slope is taken from the left, or a perceptron would never leave zero.
        if target * score <= self.margin { -target } else { 0.0 }
    }
    fn check(&self) -> Result<()> {
        check::non_negative("margin", self.margin)
    }
}

/// max(0, 1 − target · score)².
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct SquaredHinge;

impl Loss for SquaredHinge {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        (1.0 - target * score).max(0.0).powi(2)
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        -2.0 * target * (1.0 - target * score).max(0.0)
    }
    #[inline]
    fn hessian(&self, target: f64, score: f64) -> f64 {
        2.0 * f64::from(target * score < 1.0)
    }
}

/// exp(−target · score), the loss of AdaBoost. Its minimiser is half the log odds of +1.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Exponential;

impl Loss for Exponential {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        (-target * score).exp()
    }
    #[inline]
    fn gradient(&self, target: f64, score: f64) -> f64 {
        -target * self.value(target, score)
    }
    #[inline]
    fn hessian(&self, target: f64, score: f64) -> f64 {
        self.value(target, score)
    }
}

/// 1 for a wrong sign and 0 for the right one. A score of 0 predicts −1, the first class.
///
/// Its gradient is zero everywhere, so it measures risk but cannot be descended.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct ZeroOne;

impl Loss for ZeroOne {
    #[inline]
    fn value(&self, target: f64, score: f64) -> f64 {
        f64::from((score > 0.0) != (target > 0.0))
    }
    #[inline]
    fn gradient(&self, _target: f64, _score: f64) -> f64 {
        0.0
    }
}

/// The cross-entropy ln Σ exp(scoreₖ) − score of the true class, for one score a class.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Softmax;

impl Softmax {
    /// Returns the loss and replaces `scores` by its gradient: the probabilities, less 1 at `class`.
    #[inline]
    pub fn value_and_gradient(&self, class: usize, scores: &mut [f64]) -> f64 {
        let own = scores[class];
        let value = softmax(scores) - own;
        scores[class] -= 1.0;
        value
    }
}
