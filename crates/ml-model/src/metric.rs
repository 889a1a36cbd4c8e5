//! Metrics by name.

use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax_rows;
use ml_core::settings::{Parameter, Value};
use ml_core::{ClassSets, Classes, Error, Result, Vectors};
use ml_eval::*;

use ml_catalog::{Algorithm, Task};
use ml_catalog::{Form, Outcome};

use crate::target::TargetColumn;

ml_core::choice! {
    /// A metric that can be asked for by name. Of two classes, one is the [positive](crate::TargetColumn::positive)
    /// one; over more classes or several targets, a metric is the plain mean.
    pub enum MetricName {
        /// The mean of −ln(probability of the truth).
        LogLoss = "log_loss",
        /// The share of rows that are wholly right.
        Accuracy = "accuracy",
        /// The mean recall of the classes.
        BalancedAccuracy = "balanced_accuracy",
        /// The share of positive predictions that are right.
        Precision = "precision",
        /// The share of positive rows that are found.
        Recall = "recall",
        /// The harmonic mean of precision and recall.
        F1 = "f1",
        /// The correlation of true and predicted classes.
        Matthews = "matthews",
        /// Cohen's kappa.
        Kappa = "kappa",
        /// The area under the ROC curve.
        RocAuc = "roc_auc",
        /// The area under the precision-recall curve, for two classes.
        AveragePrecision = "average_precision",
        /// The mean squared error of the probabilities.
        Brier = "brier",
        /// The mean gap between stated and observed frequencies.
        CalibrationError = "calibration_error",
        /// The mean cost, by the cost matrix.
        Cost = "cost",
        /// The share of wrong decisions, for several yes-or-no targets.
        HammingLoss = "hamming_loss",
        /// The root of the mean squared error.
        Rmse = "rmse",
        /// The mean squared error.
        Mse = "mse",
        /// The mean absolute error.
        Mae = "mae",
        /// The median absolute error.
        MedianError = "median_error",
        /// The mean absolute error as a share of the true value.
        Mape = "mape",
        /// The loss of the quantile that the parameter `quantile` is set to, or else of the median.
        Pinball = "pinball",
        /// The share of the variance that is explained.
        R2 = "r2",
    }
}

impl MetricName {
    /// The metric called `name`.
    pub fn parse(name: &str) -> Result<Self> {
        let names: Vec<_> = Self::ALL.iter().map(|metric| metric.name()).collect();
        Self::from_value(&Value::parse(name))
            .ok_or_else(|| Error::unknown_name("metric", name, &names))
    }

    /// Which way the metric improves.
    pub fn direction(self) -> Direction {
        use MetricName::*;
        match self {
            LogLoss | Brier | Cost | HammingLoss | Rmse | Mse | Mae | MedianError | Mape
            | Pinball | CalibrationError => Direction::Loss,
            _ => Direction::Score,
        }
    }

    /// Whether it reads probabilities, and not just decisions.
    fn needs_probabilities(self) -> bool {
        use MetricName::*;
        matches!(self, LogLoss | RocAuc | AveragePrecision | Brier | CalibrationError)
    }

    /// The task that it measures.
    pub fn task(self) -> Task {
        if matches!(
            self,
            Self::Rmse
                | Self::Mse
                | Self::Mae
                | Self::MedianError
                | Self::Mape
                | Self::Pinball
                | Self::R2
        ) {
            Task::Regress
        } else {
            Task::Classify
        }
    }
}

/// A named metric of a predictor's outputs.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    /// Which metric it is.
    pub name: MetricName,
    /// If there are costs, decisions minimise them.
    pub costs: Option<&'a CostMatrix>,
    /// They say which classes are positive.
    pub targets: &'a [TargetColumn],
    /// That of the pinball loss.
    pub quantile: f64,
    /// If not, a classifier's outputs only name a class.
    pub has_probabilities: bool,
}

/// The class to predict from each row of probabilities.
pub(crate) fn decide(
    probabilities: &DMatrix<f64>,
    costs: Option<&CostMatrix>,
) -> Result<Decisions> {
    match costs {
        Some(costs) => costs.decide(&Probabilities(probabilities.clone())),
        None => Ok(Decisions(argmax_rows(probabilities))),
    }
}

/// The probabilities of no and yes for one of several yes-or-no targets.
pub fn no_and_yes(outputs: &DMatrix<f64>, target: usize) -> DMatrix<f64> {
    DMatrix::from_fn(outputs.nrows(), 2, |row, yes| {
        if yes == 1 { outputs[(row, target)] } else { 1.0 - outputs[(row, target)] }
    })
}

impl<'a> Measure<'a> {
    /// The same by the first of cost, log loss, accuracy and RMSE that applies.
    #[must_use]
    pub fn usual(self, truth: &Outcome) -> Self {
        let of = |name| Self { name, ..self };
        let for_classes = [MetricName::Cost, MetricName::LogLoss, MetricName::Accuracy].map(of);
        for_classes
            .into_iter()
            .find(|measure| measure.applies_to(truth))
            .unwrap_or(of(MetricName::Rmse))
    }

    /// A metric to which neither costs nor the positive class matter.
    pub fn plain(name: MetricName) -> Self {
        Self { name, costs: None, targets: &[], quantile: 0.5, has_probabilities: true }
    }

    /// Whether it is defined for this kind of target.
    pub fn applies_to(&self, truth: &Outcome) -> bool {
        let n_classes = match truth {
            Outcome::Classes(y) => y.n_classes(),
            Outcome::PartialClasses(y) => y.n_classes(),
            Outcome::ClassSets(_) => 2,
            _ => return self.name.task() == Task::Regress,
        };
        match self.name {
            name if name.needs_probabilities() && !self.has_probabilities => false,
            MetricName::AveragePrecision => n_classes == 2,
            MetricName::Cost => self.costs.is_some(),
            MetricName::HammingLoss => truth.form() == Form::ClassSets,
            other => other.task() == Task::Classify,
        }
    }

    /// The learner of the best constant for one target of this `form`.
    pub fn baseline(&self, form: Form) -> Algorithm {
        use MetricName::*;
        let of = |strategy| Algorithm::of(DummyRegressor::new().strategy(strategy));
        match (self.name, self.common_positive()) {
            (Precision | Recall | F1, Some(class)) => {
                Algorithm::of(DummyClassifier::new().constant(class))
            }
            _ if form.simpler() == Form::Classes => Algorithm::of(DummyClassifier::new()),
            (Mae, _) => of(DummyStrategy::Median),
            (Mape, _) => of(DummyStrategy::RelativeMedian),
            (MedianError, _) => of(DummyStrategy::ShortestHalf),
            (Pinball, _) => Algorithm::of(
                DummyRegressor::new().strategy(DummyStrategy::Quantile).quantile(self.quantile),
            ),
            _ => of(DummyStrategy::Mean),
        }
    }

    /// The index of the positive class, if all targets have two classes and the same one is positive.
    pub fn common_positive(&self) -> Option<usize> {
        let positive =
            |own: &TargetColumn| own.positive().map(|_| usize::from(!own.first_is_positive));
        positive(self.targets.first()?)
            .filter(|&class| self.targets.iter().all(|own| positive(own) == Some(class)))
    }

    fn inapplicable(&self) -> Error {
        Error::parameter("the metric", self.name.name(), "one that fits this target")
    }

    fn of_numbers(
        &self,
        y: &Vectors,
        outputs: &VectorValues,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        match self.name {
            MetricName::Rmse => MeanOverOutputs(RootMeanSquaredError).measure(y, outputs, weights),
            MetricName::Mse => MeanOverOutputs(MeanSquaredError).measure(y, outputs, weights),
            MetricName::Mae => MeanOverOutputs(MeanAbsoluteError).measure(y, outputs, weights),
            MetricName::MedianError => {
                MeanOverOutputs(MedianAbsoluteError).measure(y, outputs, weights)
            }
            MetricName::Mape => {
                MeanOverOutputs(MeanAbsolutePercentageError).measure(y, outputs, weights)
            }
            MetricName::Pinball => {
                MeanOverOutputs(PinballLoss(self.quantile)).measure(y, outputs, weights)
            }
            MetricName::R2 => MeanOverOutputs(R2).measure(y, outputs, weights),
            _ => Err(self.inapplicable()),
        }
    }

    fn of_class_sets(
        &self,
        y: &ClassSets,
        outputs: &DMatrix<f64>,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let sets = || Indicators(outputs.map(|yes| yes > 0.5));
        let of_target = |j| {
            OfClasses(Measure { targets: self.targets.get(j..).unwrap_or_default(), ..*self })
                .measure(&y.binary(j), &Probabilities(no_and_yes(outputs, j)), weights)
        };
        match self.name {
            MetricName::Accuracy => SubsetAccuracy.measure(y, &sets(), weights),
            MetricName::HammingLoss => HammingLoss.measure(y, &sets(), weights),
            _ => {
                Ok((0..outputs.ncols()).map(of_target).sum::<Result<f64>>()?
                    / outputs.ncols() as f64)
            }
        }
    }
}

struct OfClasses<'a>(Measure<'a>);

impl Metric for OfClasses<'_> {
    type Target = Classes;
    type Prediction = Probabilities;

    fn direction(&self) -> Direction {
        self.0.name.direction()
    }

    fn measure(&self, y: &Classes, p: &Probabilities, weights: Option<&[f64]>) -> Result<f64> {
        let decisions = || decide(&p.0, self.0.costs);
        let flipped = self.0.targets.first().is_some_and(|target| target.first_is_positive);
        let average = if flipped { Average::Class(0) } else { Average::Auto };
        // Log odds keep rows apart whose probabilities both round to 1.
        let scores = || Scores(p.0.map(f64::ln));
        match (self.0.name, self.0.costs) {
            (MetricName::LogLoss, _) => LogLoss.measure(y, p, weights),
            (MetricName::Brier, _) => BrierScore.measure(y, p, weights),
            (MetricName::Accuracy, _) => Accuracy.measure(y, &decisions()?, weights),
            (MetricName::BalancedAccuracy, _) => {
                BalancedAccuracy.measure(y, &decisions()?, weights)
            }
            (MetricName::Precision, _) => Precision(average).measure(y, &decisions()?, weights),
            (MetricName::Recall, _) => Recall(average).measure(y, &decisions()?, weights),
            (MetricName::Matthews, _) => MatthewsCorrelation.measure(y, &decisions()?, weights),
            (MetricName::Kappa, _) => CohenKappa.measure(y, &decisions()?, weights),
            (MetricName::CalibrationError, _) => CalibrationError.measure(y, p, weights),
            (MetricName::F1, _) => F1(average).measure(y, &decisions()?, weights),
            (MetricName::RocAuc, _) if y.n_classes() == 2 => RocAuc.measure(y, &scores(), weights),
            (MetricName::RocAuc, _) => RocAucOneVsRest.measure(y, p, weights),
            (MetricName::AveragePrecision, _) if flipped => {
                Ok(ThresholdCurve::of_class(y, 0, p.0.column(0).as_slice(), weights)?
                    .average_precision())
            }
            (MetricName::AveragePrecision, _) => AveragePrecision.measure(y, &scores(), weights),
            (MetricName::Cost, Some(costs)) => {
                ExpectedCost(costs.clone()).measure(y, &decisions()?, weights)
            }
            _ => Err(self.0.inapplicable()),
        }
    }
}

impl Metric for Measure<'_> {
    type Target = Outcome;
    type Prediction = VectorValues;

    fn direction(&self) -> Direction {
        self.name.direction()
    }

    fn measure(
        &self,
        truth: &Outcome,
        outputs: &VectorValues,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let probabilities = || Probabilities(outputs.0.clone());
        match truth {
            Outcome::Numbers(y) => self.of_numbers(&y.into(), outputs, weights),
            Outcome::Vectors(y) => self.of_numbers(y, outputs, weights),
            Outcome::Classes(y) => OfClasses(*self).measure(y, &probabilities(), weights),
            Outcome::PartialClasses(y) => {
                OnLabelled(OfClasses(*self)).measure(y, &probabilities(), weights)
            }
            Outcome::ClassSets(y) => self.of_class_sets(y, &outputs.0, weights),
            Outcome::None(_) => Err(self.inapplicable()),
        }
    }

    fn ranks_rows(&self) -> bool {
        matches!(self.name, MetricName::RocAuc | MetricName::AveragePrecision)
    }
}
