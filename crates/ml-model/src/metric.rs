//! Measuring a model's outputs by a named metric.

use std::collections::HashMap;

use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax_rows;
use ml_core::statistics::Moments;
use ml_core::{ClassSets, Classes, Error, Result, Samples, Target, Vectors};
use ml_eval::*;

use ml_catalog::{Algorithm, Form, Grades, Outcome, Task};

use crate::metric_name::MetricName;
use crate::target::TargetColumn;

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
    /// What a unit too few and a unit too many cost together, if numbers have costs. The quantile is the first's share.
    pub unit_cost: Option<f64>,
    /// If not, a classifier's outputs only name a class.
    pub has_probabilities: bool,
}

/// What was predicted for some rows, beside their truth.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Predicted {
    pub truth: Outcome,
    pub outputs: VectorValues,
    pub weights: Vec<f64>,
}

impl Predicted {
    /// The `outputs` are for these `rows` of `data`.
    pub fn new(data: &Samples<'_, Outcome>, rows: &[usize], outputs: VectorValues) -> Self {
        let weights = rows.iter().map(|&row| data.weight(row)).collect();
        Self { truth: data.target().select(rows), outputs, weights }
    }

    /// Those of some `rows`.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let weights = rows.iter().map(|&row| self.weights[row]).collect();
        let outputs = VectorValues(self.outputs.0.select_rows(rows));
        Self { truth: self.truth.select(rows), outputs, weights }
    }

    /// How good they are.
    pub fn by(&self, measure: Measure<'_>) -> Result<f64> {
        measure.measure(&self.truth, &self.outputs, Some(&self.weights))
    }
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
    /// The same by the first of cost, log loss, accuracy, NDCG and RMSE that applies.
    #[must_use]
    pub fn usual(self, truth: &Outcome) -> Self {
        let of = |name| Self { name, ..self };
        [MetricName::Cost, MetricName::LogLoss, MetricName::Accuracy, MetricName::Ndcg(10)]
            .map(of)
            .into_iter()
            .find(|measure| measure.applies_to(truth))
            .unwrap_or(of(MetricName::Rmse))
    }

    /// A metric to which neither costs nor the positive class matter.
    pub fn plain(name: MetricName) -> Self {
        Self {
            name,
            costs: None,
            targets: &[],
            quantile: 0.5,
            unit_cost: None,
            has_probabilities: true,
        }
    }

    /// The loss to aim at: its own, but the cost of numbers is a multiple of a quantile's.
    pub fn loss(&self) -> MetricName {
        if self.name == MetricName::Cost && self.unit_cost.is_some() {
            MetricName::Pinball
        } else {
            self.name
        }
    }

    /// The same where a unit too few and a unit too many have these `costs`, if any.
    #[must_use]
    pub fn with_unit_costs(self, costs: Option<[f64; 2]>) -> Self {
        costs.map_or(self, |[shortage, surplus]| Self {
            quantile: shortage / (shortage + surplus),
            unit_cost: Some(shortage + surplus),
            ..self
        })
    }

    /// The value for each group that has one, and that group's mean weight.
    pub fn of_groups(
        &self,
        truth: &Grades,
        scores: &VectorValues,
        weights: Option<&[f64]>,
    ) -> Result<Vec<(f64, f64)>> {
        let metric = match self.name {
            MetricName::Ndcg(k) => RankingMetric::Ndcg(k.into()),
            MetricName::MeanAveragePrecision => RankingMetric::AveragePrecision,
            MetricName::ReciprocalRank => RankingMetric::ReciprocalRank,
            _ => return Err(self.inapplicable()),
        };
        let weight = |row: usize| weights.map_or(1.0, |own| own[row]);
        let rows: Vec<_> = (0..truth.groups.len()).filter(|&row| weight(row) > 0.0).collect();
        let groups = Vec::from_iter(rows.iter().map(|&row| truth.groups[row]));
        let means = group_means(&groups, rows.iter().map(|&row| weight(row)));
        let [grades, scores] = [truth.grades.values(), scores.0.as_slice()]
            .map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
        let values = metric.by_group(&grades, &scores, &groups)?;
        if values.is_empty() {
            return Err(Error::Degenerate("no group has a row with a grade above 0".to_owned()));
        }
        Ok(values.into_iter().map(|(group, value)| (value, means[&group])).collect())
    }

    /// Whether it is defined for this kind of target.
    pub fn applies_to(&self, truth: &Outcome) -> bool {
        let n_classes = match truth {
            Outcome::Classes(y) => y.n_classes(),
            Outcome::PartialClasses(y) => y.n_classes(),
            Outcome::ClassSets(_) => 2,
            Outcome::Grades(_) => return self.name.task() == Task::Rank,
            _ => return self.loss().task() == Task::Regress,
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
        match (self.loss(), self.common_positive()) {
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
        use MetricName::{Cost, Mae, Mape, MedianError, Mse, Pinball, Rmse};
        let pinball = || MeanOverOutputs(PinballLoss(self.quantile)).measure(y, outputs, weights);
        match self.name {
            Rmse => MeanOverOutputs(RootMeanSquaredError).measure(y, outputs, weights),
            Mse => MeanOverOutputs(MeanSquaredError).measure(y, outputs, weights),
            Mae => MeanOverOutputs(MeanAbsoluteError).measure(y, outputs, weights),
            MedianError => MeanOverOutputs(MedianAbsoluteError).measure(y, outputs, weights),
            Mape => MeanOverOutputs(MeanAbsolutePercentageError).measure(y, outputs, weights),
            Pinball => pinball(),
            Cost if let Some(cost) = self.unit_cost => Ok(cost * pinball()?),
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
            Outcome::Grades(y) => {
                Ok(Moments::of(self.of_groups(y, outputs, weights)?.into_iter()).mean)
            }
            Outcome::None(_) => Err(self.inapplicable()),
        }
    }

    fn ranks_rows(&self) -> bool {
        matches!(self.name, MetricName::RocAuc | MetricName::AveragePrecision)
    }
}

/// The standard error of the mean of some weighted `values`, and how many equal ones they are worth, if that is over 1.
pub fn std_error(values: &[(f64, f64)]) -> Option<(f64, f64)> {
    let Moments { weight, deviation, .. } = Moments::of(values.iter().copied());
    let worth = values.iter().map(|own| (own.1 / weight).powi(2)).sum::<f64>().recip();
    (worth > 1.0).then(|| (deviation / (worth - 1.0).sqrt(), worth))
}

/// The mean of the `values` of each of their `groups`.
pub fn group_means(groups: &[usize], values: impl Iterator<Item = f64>) -> HashMap<usize, f64> {
    let mut sums = HashMap::<usize, (f64, f64)>::new();
    for (&group, value) in groups.iter().zip(values) {
        let own = sums.entry(group).or_default();
        *own = (own.0 + value, own.1 + 1.0);
    }
    sums.into_iter().map(|(group, (sum, count))| (group, sum / count)).collect()
}
