//! Measures of how good predictions are. Each honours row weights and knows which way is better.

mod adapters;
mod classification;
mod confusion;
mod custom;
mod grouped;
mod multi_label;
mod prediction;
mod probability;
mod ranking;
mod regression;
mod reliability;

use ml_core::{
    ClassList, Classes, Dataset, Error, Labelled, Model, Result, Samples, Target, check,
};

pub use adapters::{MeanOverOutputs, OnLabelled};
pub use classification::{
    Accuracy, Average, BalancedAccuracy, CohenKappa, F1, FBeta, MatthewsCorrelation, Precision,
    Recall,
};
pub use confusion::ConfusionMatrix;
pub use custom::CustomMetric;
pub use grouped::{RankingMetric, mean_average_precision, mean_reciprocal_rank, ndcg};
pub use multi_label::{HammingLoss, LabelLogLoss, SubsetAccuracy};
pub use prediction::*;
pub use probability::{BrierScore, LogLoss};
pub use ranking::{AveragePrecision, RocAuc, RocAucOneVsRest, ThresholdCurve};
pub use regression::{
    MeanAbsoluteError, MeanAbsolutePercentageError, MeanSquaredError, MedianAbsoluteError,
    PinballLoss, R2, RootMeanSquaredError,
};
pub use reliability::{CalibrationError, ReliabilityBin, reliability_curve};

/// Which way a metric improves. Nothing is ever negated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Higher is better.
    Score,
    /// Lower is better.
    Loss,
}

impl Direction {
    /// Whether `a` is strictly better than `b`.
    pub fn prefers(self, a: f64, b: f64) -> bool {
        if self == Self::Score { a > b } else { a < b }
    }
}

/// A measure of predictions against the truth. The two have different types, so they cannot be swapped.
///
/// ```
/// use ml_eval::{Decisions, Metric, Precision, Recall, prelude::*};
///
/// let truth = Classes::new(vec![1, 1, 1, 1, 0], 2)?;
/// let predicted = Decisions(vec![1, 0, 0, 0, 0]);
/// assert_eq!(Precision::default().measure(&truth, &predicted, None)?, 1.0);
/// assert_eq!(Recall::default().measure(&truth, &predicted, None)?, 0.25);
/// # Ok::<(), Error>(())
/// ```
pub trait Metric: Send + Sync {
    /// The kind of truth.
    type Target: Target;
    /// What it needs from a model.
    type Prediction: Prediction;

    /// Which way it improves.
    fn direction(&self) -> Direction;

    /// The value over these rows. Where it is undefined, as R² is for a constant target, the error is
    /// [`Error::Degenerate`].
    fn measure(
        &self,
        truth: &Self::Target,
        predicted: &Self::Prediction,
        weights: Option<&[f64]>,
    ) -> Result<f64>;

    /// Whether it compares rows with each other, so that predictions of different models cannot be
    /// pooled and cross-validation must average the folds instead.
    fn ranks_rows(&self) -> bool {
        false
    }

    /// The value of a model on `data`. Classes are compared by their indices; a classifier that knows its
    /// labels goes to [`of_classifier`](Self::of_classifier).
    fn of_model(
        &self,
        model: &impl Predicts<Self::Prediction>,
        data: &Samples<'_, Self::Target>,
    ) -> Result<f64> {
        self.measure(data.target(), &model.prediction(data.x())?, data.weights())
    }

    /// The value of a classifier on `data`, whose classes are matched with the model's by label, so it may
    /// lack some. A class that the model does not know is an error.
    ///
    /// ```
    /// use ml_eval::{Accuracy, DummyClassifier, Metric, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.0; 0.0; 0.0];
    /// let model = DummyClassifier::new().fit(&x, &["ant", "bee", "bee", "cat"])?;
    /// let without_ants = Dataset::classification(&x, &["bee", "bee", "bee", "cat"])?;
    /// assert_eq!(Accuracy.of_classifier(&model, &without_ants)?, 0.75);
    /// # Ok::<(), Error>(())
    /// ```
    fn of_classifier<M: Model + Predicts<Self::Prediction>, L: Ord>(
        &self,
        model: &Labelled<M, L>,
        data: &Dataset<'_, Classes, ClassList<L>>,
    ) -> Result<f64>
    where
        Self: Metric<Target = Classes>,
    {
        self.of_model(&**model, &model.align(data)?)
    }
}

impl<M: Metric> Metric for &M {
    type Target = M::Target;
    type Prediction = M::Prediction;

    fn direction(&self) -> Direction {
        M::direction(self)
    }

    fn measure(
        &self,
        truth: &M::Target,
        predicted: &M::Prediction,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        M::measure(self, truth, predicted, weights)
    }

    fn ranks_rows(&self) -> bool {
        M::ranks_rows(self)
    }
}

/// Declares a metric from its kinds of truth and prediction, its direction and its formula.
macro_rules! metric {
    (
        $metric:ty: $target:ty, $prediction:ty, $direction:ident $(, ranks_rows = $ranks:literal)?;
        |$this:pat_param, $truth:ident, $predicted:ident, $rows:ident| $formula:expr
    ) => {
        impl $crate::Metric for $metric {
            type Target = $target;
            type Prediction = $prediction;

            fn direction(&self) -> $crate::Direction {
                $crate::Direction::$direction
            }

            fn measure(
                &self,
                $truth: &$target,
                $predicted: &$prediction,
                weights: Option<&[f64]>,
            ) -> ml_core::Result<f64> {
                let ($this, $rows) = (self, $crate::metrics::Rows::new($truth, $predicted, weights)?);
                $formula
            }

            $(fn ranks_rows(&self) -> bool {
                $ranks
            })?
        }
    };
}
pub(crate) use metric;

/// The rows under measurement, once their counts and weights are known to be sound.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    len: usize,
    weights: Option<&'a [f64]>,
    total: f64,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        truth: &impl Target,
        predicted: &impl Prediction,
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        let len = predicted.nrows();
        check::count("predictions, one for each row", truth.nrows().unwrap_or(len), len)?;
        check::count("weights, one for each row", len, weights.map_or(len, <[f64]>::len))?;
        weights
            .into_iter()
            .flatten()
            .try_for_each(|&weight| check::non_negative("a weight", weight))?;
        let total = weights.map_or(len as f64, |weights| weights.iter().sum());
        if total == 0.0 {
            return Err(Error::Degenerate(
                "there are no rows with weight to measure on".to_owned(),
            ));
        }
        Ok(Self { len, weights, total })
    }

    /// Each row that has weight, with its weight.
    pub(crate) fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let weighted = (0..self.len).map(move |row| (row, self.weights.map_or(1.0, |w| w[row])));
        weighted.filter(|&(_, weight)| weight > 0.0)
    }

    /// The weighted mean of each row's `value`.
    pub(crate) fn mean(self, value: impl Fn(usize) -> f64) -> Result<f64> {
        let mean = self.iter().map(|(row, weight)| weight * value(row)).sum::<f64>() / self.total;
        if mean.is_finite() {
            return Ok(mean);
        }
        Err(Error::Degenerate("a prediction is not finite, or too large to measure".to_owned()))
    }
}
