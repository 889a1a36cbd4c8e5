//! The metrics that can be asked for by name.

use std::sync::LazyLock;

use ml_catalog::Task;
use ml_core::settings::{Parameter, Value};
use ml_core::{Error, Result};
use ml_eval::Direction;

/// A metric that can be asked for by name. Of two classes, one is the [positive](crate::TargetColumn::positive)
/// one; over more classes or several targets, a metric is the plain mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MetricName {
    /// The mean of −ln(probability of the truth).
    LogLoss,
    /// The share of rows that are wholly right.
    Accuracy,
    /// The mean recall of the classes.
    BalancedAccuracy,
    /// The share of positive predictions that are right.
    Precision,
    /// The share of positive rows that are found.
    Recall,
    /// The harmonic mean of precision and recall.
    F1,
    /// The correlation of true and predicted classes.
    Matthews,
    /// Cohen's kappa.
    Kappa,
    /// The area under the ROC curve.
    RocAuc,
    /// The area under the precision-recall curve, for two classes.
    AveragePrecision,
    /// The mean squared error of the probabilities.
    Brier,
    /// The mean gap between stated and observed frequencies.
    CalibrationError,
    /// The mean cost, by the cost matrix or by the costs of a shortage and a surplus.
    Cost,
    /// The share of wrong decisions, for several yes-or-no targets.
    HammingLoss,
    /// The root of the mean squared error.
    Rmse,
    /// The mean squared error.
    Mse,
    /// The mean absolute error.
    Mae,
    /// The median absolute error.
    MedianError,
    /// The mean absolute error as a share of the true value.
    Mape,
    /// The loss of the quantile that the parameter `quantile` is set to, or else of the median.
    Pinball,
    /// The share of the variance that is explained.
    R2,
    /// `ndcg@K`: the gain of each group's top K rows, as a share of the greatest possible. K is from 1 to 1,000.
    Ndcg(u16),
    /// The mean over the groups of the average precision.
    MeanAveragePrecision,
    /// The mean over the groups of 1 over the place of the first relevant row.
    ReciprocalRank,
}

const MOST_TOP_ROWS: u16 = 1000;

const NAMES: &[(MetricName, &str)] = &[
    (MetricName::LogLoss, "log_loss"),
    (MetricName::Accuracy, "accuracy"),
    (MetricName::BalancedAccuracy, "balanced_accuracy"),
    (MetricName::Precision, "precision"),
    (MetricName::Recall, "recall"),
    (MetricName::F1, "f1"),
    (MetricName::Matthews, "matthews"),
    (MetricName::Kappa, "kappa"),
    (MetricName::RocAuc, "roc_auc"),
    (MetricName::AveragePrecision, "average_precision"),
    (MetricName::Brier, "brier"),
    (MetricName::CalibrationError, "calibration_error"),
    (MetricName::Cost, "cost"),
    (MetricName::HammingLoss, "hamming_loss"),
    (MetricName::Rmse, "rmse"),
    (MetricName::Mse, "mse"),
    (MetricName::Mae, "mae"),
    (MetricName::MedianError, "median_error"),
    (MetricName::Mape, "mape"),
    (MetricName::Pinball, "pinball"),
    (MetricName::R2, "r2"),
    (MetricName::Ndcg(1), "ndcg@1"),
    (MetricName::Ndcg(5), "ndcg@5"),
    (MetricName::Ndcg(10), "ndcg@10"),
    (MetricName::MeanAveragePrecision, "map"),
    (MetricName::ReciprocalRank, "mrr"),
];

impl Parameter for MetricName {
    fn expected() -> String {
        format!("one of {}", NAMES.iter().map(|own| own.1).collect::<Vec<_>>().join(", "))
    }

    fn to_value(&self) -> Value {
        Value::parse(self.name())
    }

    fn from_value(value: &Value) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .chain((1..=MOST_TOP_ROWS).map(Self::Ndcg))
            .find(|own| value.is_word(own.name()))
    }
}

impl MetricName {
    /// Every metric, with the usual values of K.
    pub const ALL: &'static [Self] = &{
        let (mut all, mut index) = ([Self::LogLoss; NAMES.len()], 0);
        while index < all.len() {
            all[index] = NAMES[index].0;
            index += 1;
        }
        all
    };

    /// The word for it on a command line.
    pub fn name(self) -> &'static str {
        static OF_TOPS: LazyLock<Vec<String>> =
            LazyLock::new(|| (0..=MOST_TOP_ROWS).map(|k| format!("ndcg@{k}")).collect());
        match self {
            Self::Ndcg(k) => OF_TOPS.get(usize::from(k)).map_or("ndcg", String::as_str),
            _ => NAMES.iter().find(|own| own.0 == self).map_or("", |own| own.1),
        }
    }

    /// The metric called `name`.
    pub fn parse(name: &str) -> Result<Self> {
        let names: Vec<_> = NAMES.iter().map(|own| own.1).collect();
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
    pub(crate) fn needs_probabilities(self) -> bool {
        use MetricName::*;
        matches!(self, LogLoss | RocAuc | AveragePrecision | Brier | CalibrationError)
    }

    /// The task that it measures.
    pub fn task(self) -> Task {
        use MetricName::*;
        match self {
            Rmse | Mse | Mae | MedianError | Mape | Pinball | R2 => Task::Regress,
            Ndcg(_) | MeanAveragePrecision | ReciprocalRank => Task::Rank,
            _ => Task::Classify,
        }
    }
}
