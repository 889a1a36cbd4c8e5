//! What one fit of a booster can be given beside its rows, and what it gives back.

use std::fmt;

use ml_core::loss::Loss;
use ml_core::{Numbers, Result, Samples};

use super::custom::{Derivatives, LossFunction};

/// What [`learn_with`](crate::HistGradientBoostingRegressor::learn_with) takes for the target `T` and the model `M`.
///
/// ```
/// use ml_ensemble::{BoostingOptions, HistGradientBoostingRegressor, prelude::*};
///
/// let x = DMatrix::from_fn(100, 1, |row, _| row as f64);
/// let later = x.add_scalar(0.25);
/// let (data, validation) = (Dataset::regression(&x, x.as_slice())?, Dataset::regression(&later, later.as_slice())?);
/// let options = BoostingOptions::new().validation(&validation);
/// let fit = HistGradientBoostingRegressor::new().learn_with(&data, &options, &Context::new())?;
/// assert_eq!(fit.training_losses.len(), 1 + fit.model.n_iter());
/// assert!(fit.validation_losses[20] < fit.validation_losses[0]);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct BoostingOptions<'a, T, M> {
    pub(super) validation: Option<&'a Samples<'a, T>>,
    /// Those of the training rows and of the validation rows.
    pub(super) offsets: [Option<Offsets<'a>>; 2],
    pub(super) is_warm: bool,
    pub(super) earlier: Option<&'a M>,
    pub(super) loss: Option<Box<LossFunction<'a>>>,
    pub(super) measures_training: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Offsets<'a> {
    Scores(&'a [f64]),
    Exposures(&'a [f64]),
}

impl<T, M> Default for BoostingOptions<'_, T, M> {
    fn default() -> Self {
        Self {
            validation: None,
            offsets: [None; 2],
            is_warm: false,
            earlier: None,
            loss: None,
            measures_training: true,
        }
    }
}

impl<T, M> fmt::Debug for BoostingOptions<'_, T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoostingOptions").finish_non_exhaustive()
    }
}

impl<'a, T, M> BoostingOptions<'a, T, M> {
    /// None of the options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the number of rounds by these rows, and trains on all others. With `early_stopping` off, their loss
    /// is only recorded. Classes must have the indices that they have in the training rows.
    pub fn validation(self, rows: &'a Samples<'a, T>) -> Self {
        Self { validation: Some(rows), ..self }
    }

    /// Adds rounds to an `earlier` model until it has `max_iter`. On the same rows, that gives the trees of one
    /// longer fit. Pass `None` for the first of such fits.
    ///
    /// A later fit must not validate on rows that an earlier one trained on. So it stops early only on
    /// [given rows](Self::validation) or with `early_stopping` on, and then never trains on what it holds out.
    pub fn warm_start(self, earlier: Option<&'a M>) -> Self {
        Self { is_warm: true, earlier, ..self }
    }

    /// Minimises this loss. For two classes the targets are −1 and 1, and the score is the log odds of the second.
    pub fn loss(self, loss: &'a impl Loss) -> Self {
        self.loss_function(|targets, scores| {
            loss.check()?;
            let each = |of: &dyn Fn(f64, f64) -> f64| {
                targets.iter().zip(scores).map(|(&y, &s)| of(y, s)).collect()
            };
            let derivatives = Derivatives::new(
                each(&|y, s| loss.gradient(y, s)),
                each(&|y, s| loss.hessian(y, s)),
            );
            Ok(derivatives.values(each(&|y, s| loss.value(y, s))))
        })
    }

    /// The same for a function of the targets and scores of all training rows, or of all validation rows.
    pub fn loss_function(
        self,
        function: impl Fn(&[f64], &[f64]) -> Result<Derivatives> + Sync + 'a,
    ) -> Self {
        Self { loss: Some(Box::new(function)), ..self }
    }
}

impl<'a, M> BoostingOptions<'a, Numbers, M> {
    /// A known part of each row's score, which the trees add to. Where the logarithm of the mean is boosted, it is
    /// a part of that. The model predicts for an offset of 0. Validation rows need their own.
    pub fn offset(self, training: &'a [f64], validation: Option<&'a [f64]>) -> Self {
        Self { offsets: [Some(training), validation].map(|own| own.map(Offsets::Scores)), ..self }
    }

    /// For the Poisson, gamma and Tweedie losses, a factor on each row's mean, such as the years that a policy ran.
    /// The model predicts for an exposure of 1. It is an [offset](Self::offset) of its logarithm.
    pub fn exposure(self, training: &'a [f64], validation: Option<&'a [f64]>) -> Self {
        Self {
            offsets: [Some(training), validation].map(|own| own.map(Offsets::Exposures)),
            ..self
        }
    }
}

/// A boosted model, with the mean loss before its first new round and after each that it kept.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct BoostingFit<M> {
    /// The model.
    pub model: M,
    /// The loss on the rows that it was trained on.
    pub training_losses: Vec<f64>,
    /// The loss on the validation rows, if there were any.
    pub validation_losses: Vec<f64>,
}

impl<M> BoostingFit<M> {
    /// The same losses with another form of the model.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> BoostingFit<N> {
        let Self { model, training_losses, validation_losses } = self;
        BoostingFit { model: convert(model), training_losses, validation_losses }
    }
}
