//! Regression on a transformed target.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, Numbers, Regressor, Result, Samples,
    Warning, check,
};
use serde::{Deserialize, Serialize};

ml_core::choice! {
    /// A function of the target that has an inverse.
    #[derive(Serialize, Deserialize)]
    pub enum TargetTransform {
        /// ln y, for targets above 0.
        Log = "log",
        /// ln(1 + y), for targets above −1.
        Log1p = "log1p",
        /// √y, for targets of at least 0.
        Sqrt = "sqrt",
        /// asinh y, which is like a logarithm and takes any target.
        Asinh = "asinh",
    }
}

impl TargetTransform {
    fn forward(self, row: usize, value: f64) -> Result<f64> {
        let (output, expected) = match self {
            Self::Log => (value.ln(), "above 0, for its logarithm"),
            Self::Log1p => (value.ln_1p(), "above -1, for log1p"),
            Self::Sqrt => (value.sqrt(), "at least 0, for its square root"),
            Self::Asinh => (value.asinh(), "smaller"),
        };
        if output.is_finite() {
            Ok(output)
        } else {
            Err(Error::Row { what: "target", row, value, expected })
        }
    }

    fn inverse(self, value: f64) -> f64 {
        match self {
            Self::Log => value.exp(),
            Self::Log1p => value.exp_m1(),
            Self::Sqrt => value.max(0.0).powi(2),
            Self::Asinh => value.sinh(),
        }
    }
}

/// Fits a regressor to a function of the target, and turns its predictions back.
///
/// The result estimates a typical value, near the median, which for a skewed target is below the mean. For the
/// mean, make it [`unbiased`](Self::unbiased).
///
/// ```
/// use ml_data::{TargetTransform, TransformedTargetRegressor, prelude::*};
///
/// let learner = TransformedTargetRegressor::new(ml_eval::DummyRegressor::new(), TargetTransform::Log);
/// let model = learner.fit(&dmatrix![0.0; 0.0], &[1.0, 100.0])?;
/// assert!((model.predict(&dmatrix![0.0])?[0] - 10.0).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TransformedTargetRegressor<L> {
    /// The regressor's settings.
    pub learner: L,
    /// The function of the target that it is fitted to. Use the logarithm for a skewed, positive
    /// target.
    pub transform: TargetTransform,
    /// Whether predictions stop at twice the largest training target. Off by default. Turn it on if
    /// a far row could make the inverse function explode.
    pub capped: bool,
    /// Whether predictions are scaled so that those of the training rows add up to their targets,
    /// which must add up to more than 0. Off by default. Turn it on if you will add predictions up.
    pub unbiased: bool,
}

impl<L> TransformedTargetRegressor<L> {
    /// `learner` on the `transform` of the target.
    pub fn new(learner: L, transform: TargetTransform) -> Self {
        Self { learner, transform, capped: false, unbiased: false }
    }

    /// Sets [`capped`](#structfield.capped). An extrapolated logarithm otherwise grows into a huge error.
    #[must_use]
    pub fn capped(self, capped: bool) -> Self {
        Self { capped, ..self }
    }

    /// Sets [`unbiased`](#structfield.unbiased).
    #[must_use]
    pub fn unbiased(self, unbiased: bool) -> Self {
        Self { unbiased, ..self }
    }
}

impl<L: Learner<Target = Numbers, Model: Regressor>> Learner for TransformedTargetRegressor<L> {
    type Target = Numbers;
    type Model = TransformedTargetModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        let forward = |(row, &y): (usize, &f64)| {
            if data.weight(row) > 0.0 { self.transform.forward(row, y) } else { Ok(0.0) }
        };
        let y = data.target().values().iter().enumerate().map(forward).collect::<Result<_>>()?;
        let model = self.learner.learn(&data.with_target(Numbers::new(y)?)?, context)?;
        let (y, rows) =
            (data.target().values(), (0..data.nrows()).filter(|&row| data.weight(row) > 0.0));
        let largest = rows.clone().map(|row| y[row]).fold(f64::MIN_POSITIVE, f64::max);
        let ceiling = match self.capped {
            true => self.transform.forward(0, (2.0 * largest).min(f64::MAX))?,
            false => f64::INFINITY,
        };
        let mut model =
            TransformedTargetModel { model, transform: self.transform, ceiling, factor: 1.0 };
        if self.unbiased {
            let total = |of: &[f64]| {
                rows.clone().map(|row| data.weight(row) * (of[row] / largest)).sum::<f64>()
            };
            model.factor = total(y) / total(&model.values(data.x())?);
            check::positive("the ratio of the targets' sum to the predictions'", model.factor)?;
        }
        Ok(model)
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

/// A fitted [`TransformedTargetRegressor`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TransformedTargetModel<M> {
    model: M,
    transform: TargetTransform,
    /// The largest prediction of the model within to believe.
    ceiling: f64,
    factor: f64,
}

impl<M> TransformedTargetModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> TransformedTargetModel<N> {
        let Self { model, transform, ceiling, factor } = self;
        TransformedTargetModel { model: change(model), transform, ceiling, factor }
    }

    /// The function of the target that the model within predicts.
    pub fn transform(&self) -> TargetTransform {
        self.transform
    }

    /// The prediction that an `answer` of the model within stands for.
    pub fn restored(&self, answer: f64) -> f64 {
        self.factor * self.transform.inverse(answer.min(self.ceiling))
    }

    /// The model of the transformed target.
    pub fn model(&self) -> &M {
        &self.model
    }
}

impl<M: Model> Model for TransformedTargetModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: Regressor> Regressor for TransformedTargetModel<M> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let values: Vec<_> = self.model.values(x)?.into_iter().map(|y| self.restored(y)).collect();
        check::no_overflow(&values)?;
        Ok(values)
    }
}

impl<M: Export> Export for TransformedTargetModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let value = self.model.export(x)?.outputs.min(self.ceiling);
        let restored = match self.transform {
            TargetTransform::Log => value.exp(),
            TargetTransform::Log1p => value.exp() - 1.0,
            TargetTransform::Sqrt => value.max(0.0).square(),
            TargetTransform::Asinh => (value.exp() - (-value).exp()) / 2.0,
        };
        Ok((restored * self.factor).into())
    }
}
