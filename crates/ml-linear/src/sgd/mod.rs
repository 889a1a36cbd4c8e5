//! Linear models for any loss, by averaged stochastic gradient descent.

mod classifier;
mod descent;
mod regressor;
mod units;

use std::fmt;
use std::sync::Arc;

use ml_core::loss::Loss;
use serde::{Deserialize, Serialize};

pub use classifier::{SgdClassifier, SgdClassifierLoss, SgdClassifierModel, SgdClassifierStream};
pub use regressor::{SgdRegressor, SgdRegressorLoss, SgdRegressorStream};

ml_core::choice! {
    /// How the steps of a descent shrink.
    pub enum SgdSchedule {
        /// With the root of their number at first, and by half after each epoch without progress.
        Adaptive = "adaptive",
        /// Not at all.
        Constant = "constant",
        /// With their number to the power `power_t`.
        InverseScaling = "invscaling",
        /// With their number times the penalty, which suits the curvature that the penalty gives.
        Optimal = "optimal",
    }
}

/// All that a stream has learned, without its settings. It can be saved, and a stream can resume from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SgdCheckpoint {
    descent: descent::Progress,
    /// For classes, whether each has had weight.
    seen: Vec<bool>,
    /// For numbers, the units of the scores, and the loss's epsilon.
    baseline: Option<(units::Baseline, f64)>,
}

/// [`SgdClassifier`] or [`SgdRegressor`] with a [`Loss`] of your own.
#[derive(Clone)]
#[non_exhaustive]
pub struct WithLoss<L> {
    /// The other settings. Those that choose a loss play no part.
    pub learner: L,
    loss: Arc<dyn Loss>,
}

impl<L: fmt::Debug> fmt::Debug for WithLoss<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithLoss").field("learner", &self.learner).finish_non_exhaustive()
    }
}

/// Declares a learner's own settings followed by those of the descent. Its method `learn_with` takes the
/// user's loss, if there is one.
macro_rules! sgd_learner {
    ($(#[$meta:meta])* $name:ident($target:ty) -> $model:ty { $($own:tt)* }) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// The strength of the penalty. Unlike scikit-learn's, it acts on standardised
                /// coefficients, so it means the same in any units. The squared penalty is stronger on
                /// mostly zero columns, as if their part of a row had a length of at most 2.
                alpha: f64 = 1e-4,
                /// The share of the penalty that is on absolute rather than squared coefficients.
                l1_ratio: f64 = 0.0,
                /// Whether to fit an intercept.
                fit_intercept: bool = true,
                /// About the share of a typical row's error that the first steps remove.
                eta0: f64 = 0.5,
                /// How the steps shrink: adaptive, constant, invscaling or optimal.
                learning_rate: super::SgdSchedule = super::SgdSchedule::Adaptive,
                /// The power of the number of steps by which they shrink.
                #[needs("learning_rate=invscaling", |s| s.learning_rate == super::SgdSchedule::InverseScaling)]
                power_t: f64 = 0.5,
                /// Whether the model is an average of the late steps, or else where the last one ends.
                average: bool = true,
                /// Whether each pass takes the rows in a new random order.
                shuffle: bool = true,
                /// An epoch makes progress if it lowers the standardised objective by more than this.
                tol: f64 = 1e-4,
                /// This many epochs in a row without progress end the fit.
                n_iter_no_change: usize = 5,
                /// The most epochs. An epoch passes over small data several times.
                max_iter: usize = 1000,
                /// The seed of the shuffles.
                seed: u64 = ml_core::random::DEFAULT_SEED,
            }
        }

        impl $name {
            /// The same learner with a loss of your own, which should be convex, and 0 at its best.
            pub fn with_loss(self, loss: impl Loss + 'static) -> WithLoss<Self> {
                WithLoss { learner: self, loss: Arc::new(loss) }
            }

            /// A loss of the user's own would leave a named one without an effect.
            fn check_no_named_loss(&self) -> Result<()> {
                if self.loss == Self::new().loss {
                    return Ok(());
                }
                let expected = "left as it is beside a loss of your own";
                Err(ml_core::Error::parameter("loss", self.loss.name(), expected))
            }

            fn plan(&self) -> Plan {
                let Self { alpha, l1_ratio, fit_intercept, eta0, tol, max_iter, seed, .. } = *self;
                let patience = self.n_iter_no_change;
                let Self { learning_rate: schedule, power_t, average, shuffle, .. } = *self;
                Plan {
                    alpha, l1_ratio, fit_intercept, eta0, schedule, power_t, average, shuffle, tol, patience,
                    max_iter, seed,
                }
            }
        }

        impl Learner for $name {
            type Target = $target;
            type Model = $model;

            fn learn(&self, data: &Samples<'_, $target>, context: &Context<'_>) -> Result<$model> {
                self.learn_with(None, data, context)
            }

            fn abilities(&self) -> Abilities {
                let abilities = Abilities::new().sparse(true).samples_rows(true);
                abilities.shift_invariant(self.fit_intercept).scale_invariance(ScaleInvariance::PerColumn)
            }
        }

        impl Learner for WithLoss<$name> {
            type Target = $target;
            type Model = $model;

            fn learn(&self, data: &Samples<'_, $target>, context: &Context<'_>) -> Result<$model> {
                self.learner.learn_with(Some(self.loss.clone()), data, context)
            }

            fn abilities(&self) -> Abilities {
                self.learner.abilities()
            }
        }
    };
}
use sgd_learner;
