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
                /// The strength of the penalty. Raise it if the model overfits, and lower it for
                /// text with little noise.
                ///
                /// Unlike scikit-learn's, it acts on standardised coefficients, so it means the
                /// same in any units. The squared penalty is stronger on mostly zero columns, as if
                /// their part of a row had a length of at most 2.
                alpha: f64 = 1e-4,
                /// The share of the penalty that is on absolute rather than squared coefficients.
                /// Raise it if most columns are useless.
                l1_ratio: f64 = 0.0,
                /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0,
                /// or the columns already include a constant.
                fit_intercept: bool = true,
                /// The size of the first steps, as about the share of a typical row's error that
                /// one removes. Lower it if the loss jumps about.
                eta0: f64 = 0.5,
                /// How the steps shrink: adaptive, constant, invscaling or optimal. Use constant
                /// for a stream whose pattern changes over time.
                learning_rate: super::SgdSchedule = super::SgdSchedule::Adaptive,
                /// The steps shrink with their number to this power. Lower it to keep them large
                /// for longer.
                #[needs("learning_rate=invscaling", |s| s.learning_rate == super::SgdSchedule::InverseScaling)]
                power_t: f64 = 0.5,
                /// Whether the model is an average of the late steps, which has less noise than the
                /// last one. Turn it off to follow the newest rows of a stream.
                average: bool = true,
                /// Whether each pass takes the rows in a new random order. Turn it off only if
                /// their order is meant to matter.
                shuffle: bool = true,
                /// An epoch makes progress if it lowers the standardised objective by more than
                /// this. Lower it for a longer, closer fit.
                tol: f64 = 1e-4,
                /// The fit ends after this many epochs in a row without progress. Raise it if the
                /// fit stops too soon.
                n_iter_no_change: usize = 5,
                /// The most epochs, each of which passes over small data several times. Raise it if
                /// the fit warns that it did not converge.
                max_iter: usize = 1000,
                /// The seed of the shuffles. Change it to see how much the result depends on
                /// chance.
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
