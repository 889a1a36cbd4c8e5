//! Regression by stochastic gradient descent.

use std::fmt;
use std::sync::Arc;

use ml_core::loss::{self, Loss};
use ml_core::settings::Settings;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Context, Convergence, Dataset, Error, Features, Float, IntoTarget, Learner, Numbers,
    Result, Samples, ScaleInvariance,
};

use super::descent::{Effort, Plan, State};
use super::units::{Baseline, sample, with_capped_weights};
use super::{SgdCheckpoint, WithLoss, sgd_learner};
use crate::LinearModel;
use crate::inference::Uncertainty;
use crate::model::LinearFit;

ml_core::choice! {
    /// The cost of a residual r.
    pub enum SgdRegressorLoss {
        /// ½ r², which fits the mean.
        SquaredError = "squared_error",
        /// |r|, which fits the median.
        AbsoluteError = "absolute_error",
        /// Squared up to epsilon, and linear beyond.
        Huber = "huber",
        /// max(0, |r| − epsilon).
        EpsilonInsensitive = "epsilon_insensitive",
    }
}

sgd_learner! {
    /// Linear regression for any loss: minimises its mean plus an elastic-net penalty by averaged
    /// stochastic gradient descent (Polyak and Juditsky, 1992).
    ///
    /// Features and scores are standardised internally, so the defaults suit any units. For data larger
    /// than memory, use a [`stream`](Self::stream). With a loss of your own the model predicts the
    /// loss's score, such as the log mean for [`Poisson`](ml_core::loss::Poisson).
    ///
    /// ```
    /// use ml_linear::{SgdRegressor, loss::Quantile, prelude::*};
    ///
    /// let area = DMatrix::from_fn(100, 1, |row, _| 40.0 + row as f64);
    /// let price: Vec<f64> = (0..100).map(|row| 3000.0 * area[row] + 1e4 * (row % 2) as f64).collect();
    /// let mean = SgdRegressor::new().fit(&area, &price)?;
    /// assert!((mean.predict(&dmatrix![100.0])?[0] - 305_000.0).abs() < 500.0);
    ///
    /// let upper = SgdRegressor::new().with_loss(Quantile { quantile: 0.8 }).fit(&area, &price)?;
    /// assert!((upper.predict(&dmatrix![100.0])?[0] - 310_000.0).abs() < 500.0);
    /// # Ok::<(), Error>(())
    /// ```
    SgdRegressor(Numbers) -> LinearModel {
        /// What is minimised: squared_error, absolute_error, huber or epsilon_insensitive. Use
        /// huber or absolute_error if the target has outliers.
        loss: SgdRegressorLoss = SgdRegressorLoss::SquaredError,
        /// The residual at which the Huber and epsilon-insensitive losses turn linear. Set it to
        /// the size of an ordinary error.
        ///
        /// By default it is a tenth of the target's standard deviation, which a stream takes from
        /// its first batch.
        #[needs("loss=huber or epsilon_insensitive", |s| matches!(s.loss, SgdRegressorLoss::Huber | SgdRegressorLoss::EpsilonInsensitive))]
        epsilon: Option<f64> = None,
    }
}

impl SgdRegressor {
    /// Starts to learn batch by batch.
    pub fn stream(&self) -> SgdRegressorStream {
        SgdRegressorStream {
            learner: self.clone(),
            own_loss: None,
            progress: None,
            convergence: None,
        }
    }

    /// Fits `data` as [`learn`](Learner::learn) does, after any `earlier` progress, and gives a stream that goes on
    /// from there.
    pub fn settled_stream(
        &self,
        earlier: Option<SgdCheckpoint>,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<SgdRegressorStream> {
        let mut stream = earlier.into_iter().try_fold(self.stream(), SgdRegressorStream::resume)?;
        stream.learn(data, Effort::UntilSettled, context).map(|()| stream)
    }

    fn named_loss(&self, usual_epsilon: f64) -> Arc<dyn Loss> {
        let epsilon = self.epsilon.unwrap_or(usual_epsilon);
        match self.loss {
            SgdRegressorLoss::SquaredError => Arc::new(loss::Squared),
            SgdRegressorLoss::AbsoluteError => Arc::new(loss::Absolute),
            SgdRegressorLoss::Huber => Arc::new(loss::Huber { delta: epsilon }),
            SgdRegressorLoss::EpsilonInsensitive => Arc::new(loss::EpsilonInsensitive { epsilon }),
        }
    }

    fn learn_with(
        &self,
        own_loss: Option<Arc<dyn Loss>>,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<LinearModel> {
        let mut stream = SgdRegressorStream { own_loss, ..self.stream() };
        stream.learn(data, Effort::UntilSettled, context)?;
        stream.model()
    }
}

impl WithLoss<SgdRegressor> {
    /// Starts to learn batch by batch.
    pub fn stream(&self) -> SgdRegressorStream {
        SgdRegressorStream { own_loss: Some(self.loss.clone()), ..self.learner.stream() }
    }
}

/// A regression in progress, which takes one pass over each batch and keeps none of its rows.
///
/// Batches should come in no particular order, and may come again. One that is refused changes nothing.
///
/// ```
/// use ml_linear::{SgdRegressor, prelude::*};
///
/// let mut stream = SgdRegressor::new().stream();
/// for batch in 0..50 {
///     let x = DMatrix::from_fn(100, 1, |row, _| ((100 * batch + row) as f64).sin());
///     stream.update(&x, (&x * 2.0).as_slice())?;
/// }
/// assert!((stream.model()?.coefficients()[0] - 2.0).abs() < 0.01);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct SgdRegressorStream {
    learner: SgdRegressor,
    own_loss: Option<Arc<dyn Loss>>,
    /// With the default epsilon, which the first batch sets.
    progress: Option<(State, Baseline, f64)>,
    convergence: Option<Convergence>,
}

impl fmt::Debug for SgdRegressorStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SgdRegressorStream").field("learner", &self.learner).finish_non_exhaustive()
    }
}

impl SgdRegressorStream {
    /// Learns from the rows of `x` and their targets `y`.
    pub fn update<'a>(
        &mut self,
        x: impl Into<Features<'a>>,
        y: impl IntoTarget<Numbers>,
    ) -> Result<()> {
        self.update_with(Dataset::regression(x, y)?.samples(), &Context::new())
    }

    /// Learns from a batch with one weight for each row.
    pub fn update_weighted<'a, F: Float>(
        &mut self,
        x: impl Into<Features<'a>>,
        y: impl IntoTarget<Numbers>,
        weights: &[F],
    ) -> Result<()> {
        let batch = Dataset::regression(x, y)?.weights(weights)?;
        self.update_with(&batch, &Context::new())
    }

    /// Learns from a batch, with cancellation.
    pub fn update_with(
        &mut self,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<()> {
        self.learn(data, Effort::OnePass, context)
    }

    /// What it has learned, unless it has had no batch.
    pub fn checkpoint(&self) -> Option<SgdCheckpoint> {
        let (state, baseline, epsilon) = self.progress.as_ref()?;
        let baseline = Some((*baseline, *epsilon));
        Some(SgdCheckpoint { descent: state.progress.clone(), seen: Vec::new(), baseline })
    }

    /// The same stream, as if it had had the batches of `checkpoint` and no others.
    pub fn resume(self, checkpoint: SgdCheckpoint) -> Result<Self> {
        let of_classes = || Error::Input("the checkpoint is that of a classifier".to_owned());
        let (baseline, epsilon) = checkpoint.baseline.ok_or_else(of_classes)?;
        let state = State::resume(self.learner.plan(), self.loss(epsilon), checkpoint.descent, 1)?;
        Ok(Self { progress: Some((state, baseline, epsilon)), convergence: None, ..self })
    }

    fn loss(&self, usual_epsilon: f64) -> Arc<dyn Loss> {
        self.own_loss.clone().unwrap_or_else(|| self.learner.named_loss(usual_epsilon))
    }

    /// The model of the batches so far. Fails if there has been none.
    pub fn model(&self) -> Result<LinearModel> {
        let (state, ..) = self.progress.as_ref().ok_or(Error::Empty("rows"))?;
        let (predictor, uncertainty) = (state.predictor(&[0])?, Uncertainty::NotDerived);
        Ok(LinearModel(LinearFit {
            predictor,
            rank: None,
            convergence: self.convergence,
            uncertainty,
        }))
    }

    fn learn(
        &mut self,
        data: &Samples<'_, Numbers>,
        effort: Effort,
        context: &Context<'_>,
    ) -> Result<()> {
        self.learner.check_used()?;
        if self.own_loss.is_some() {
            self.learner.check_no_named_loss()?;
        }
        data.check("SgdRegressor", &self.learner.abilities())?;
        let data = with_capped_weights(data)?.without_weightless_rows()?;
        let y = data.target().values();
        let pairs = y.iter().enumerate().map(|(row, &y)| (y, data.weight(row)));
        let first;
        let (state, baseline, epsilon) = match &self.progress {
            Some(progress) => progress,
            None => {
                let deviation = Moments::of_slice(y, data.weights()).deviation;
                let epsilon = 0.1 * if deviation > 0.0 { deviation } else { 1.0 };
                let loss = self.loss(epsilon);
                loss.check()?;
                let baseline = match self.learner.fit_intercept {
                    true => Baseline::best(
                        &*loss,
                        sample(data.nrows()).into_iter().map(|row| (y[row], data.weight(row))),
                    ),
                    false => Baseline::at(0.0),
                };
                let state = State::new(self.learner.plan(), loss, &data, 1, baseline.score)?;
                first = (state, baseline, epsilon);
                &first
            }
        };
        let mut baseline = *baseline;
        baseline.absorb(&*state.loss, pairs)?;
        let (state, end) =
            state.after(&data, |_, row| y[row], baseline.scale(), effort, context)?;
        (self.progress, self.convergence) = (Some((state, baseline, *epsilon)), end);
        Ok(())
    }
}
