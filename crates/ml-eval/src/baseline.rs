//! Learners that ignore the features: what any real model has to beat.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Settings;
use ml_core::statistics::{Moments, quantile};
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, Numbers,
    ProbabilisticClassifier, Regressor, Result, Samples, ScaleInvariance, check,
};
use serde::{Deserialize, Serialize};

ml_core::choice! {
    /// Which constant a [`DummyRegressor`] predicts. Each is the best one for some metric.
    pub enum DummyStrategy {
        /// The mean, for squared errors.
        Mean = "mean",
        /// The median, for absolute errors.
        Median = "median",
        /// A quantile, for the pinball loss.
        Quantile = "quantile",
        /// The median with each row weighed by 1 / |target|, for percentage errors.
        RelativeMedian = "relative_median",
        /// The middle of the shortest interval that holds half the rows, for the median error.
        ShortestHalf = "shortest_half",
    }
}

ml_core::settings! {
    /// Predicts one number for every row, by default the weighted mean of the target.
    pub struct DummyRegressor {
        /// Which number is predicted: mean, median, quantile, relative_median or shortest_half.
        /// Match it to the metric, such as the median for absolute errors.
        strategy: DummyStrategy = DummyStrategy::Mean,
        /// The share of targets that should lie below the prediction. Use 0.9 for a value that nine
        /// in ten stay under, or 0.5 for the median.
        #[needs("strategy=quantile", |s| s.strategy == DummyStrategy::Quantile)]
        quantile: f64 = 0.5,
    }
}

ml_core::settings! {
    /// Predicts the commonest class, with each class's share of the weight as its probability.
    pub struct DummyClassifier {
        /// The index of a class that is always predicted, with probability 1. Set it to the
        /// positive class for a baseline of recall or F1.
        constant: Option<usize> = None,
    }
}

/// The middle of the shortest interval that holds over half the weight of the (value, weight) `pairs`.
fn shortest_half(pairs: &mut [(f64, f64)]) -> Option<f64> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let half = pairs.iter().map(|pair| pair.1).sum::<f64>() / 2.0;
    let (mut end, mut held) = (0, 0.0);
    let intervals = pairs.iter().map_while(|&(low, weight)| {
        while held <= half {
            held += pairs.get(end)?.1;
            end += 1;
        }
        held -= weight;
        Some((low, pairs[end - 1].0))
    });
    let (low, high) = intervals.min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)))?;
    Some(low.midpoint(high))
}

fn abilities() -> Abilities {
    let any_input = Abilities::new().missing_values(true).categories(true).sparse(true);
    any_input.scale_invariance(ScaleInvariance::PerColumn)
}

/// The same numbers for every row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Constants {
    n_features: usize,
    values: Vec<f64>,
}

impl Constants {
    fn for_rows(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features)?;
        x.check_finite_or_missing()?;
        Ok(DMatrix::from_fn(x.nrows(), self.values.len(), |_, column| self.values[column]))
    }
}

/// The model of a [`DummyRegressor`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Constants")]
pub struct ConstantModel(Constants);

/// The model of a [`DummyClassifier`]. Its scores are the logarithms of the class shares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Constants")]
pub struct PriorModel(Constants);

impl Learner for DummyRegressor {
    type Target = Numbers;
    type Model = ConstantModel;

    fn learn(&self, data: &Samples<'_, Numbers>, _: &Context<'_>) -> Result<ConstantModel> {
        data.check("DummyRegressor", &abilities())?;
        self.check_used()?;
        check::unit_interval("quantile", self.quantile)?;
        let rows = data.target().values().iter().enumerate().map(|(row, &y)| (y, data.weight(row)));
        let mut pairs: Vec<_> = rows.filter(|pair| pair.1 > 0.0).collect();
        let value = match self.strategy {
            DummyStrategy::Mean => Some(Moments::of(pairs.into_iter()).mean),
            DummyStrategy::Median | DummyStrategy::Quantile => quantile(&mut pairs, self.quantile),
            DummyStrategy::ShortestHalf => shortest_half(&mut pairs),
            DummyStrategy::RelativeMedian => {
                // Relative to the smallest, so that no weight overflows and a target of 0 takes it all.
                let least = pairs.iter().map(|pair| pair.0.abs()).fold(f64::MAX, f64::min);
                let others = pairs.iter_mut().filter(|pair| pair.0.abs() > least);
                others.for_each(|(y, weight)| *weight *= least / y.abs());
                quantile(&mut pairs, 0.5)
            }
        };
        let values = vec![value.ok_or(Error::Empty("rows with a weight above 0"))?];
        check::no_overflow(&values)?;
        Ok(ConstantModel(Constants { n_features: data.ncols(), values }))
    }

    fn abilities(&self) -> Abilities {
        let is_quantile = matches!(self.strategy, DummyStrategy::Median | DummyStrategy::Quantile);
        abilities().quantile(is_quantile.then_some(self.quantile))
    }
}

impl Learner for DummyClassifier {
    type Target = Classes;
    type Model = PriorModel;

    fn learn(&self, data: &Samples<'_, Classes>, _: &Context<'_>) -> Result<PriorModel> {
        data.check("DummyClassifier", &abilities())?;
        let total = data.total_weight();
        let mut values: Vec<_> = data.class_totals().iter().map(|own| (own / total).ln()).collect();
        if let Some(class) = self.constant {
            check::between("constant", class, 0, values.len() - 1)?;
            values.fill(f64::NEG_INFINITY);
            values[class] = 0.0;
        }
        Ok(PriorModel(Constants { n_features: data.ncols(), values }))
    }

    fn abilities(&self) -> Abilities {
        abilities()
    }
}

impl Model for ConstantModel {
    fn n_features(&self) -> usize {
        self.0.n_features
    }
}

impl Regressor for ConstantModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.0.for_rows(x)?.data.into())
    }
}

impl Model for PriorModel {
    fn n_features(&self) -> usize {
        self.0.n_features
    }
}

impl Classifier for PriorModel {
    fn n_classes(&self) -> usize {
        self.0.values.len()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.0.for_rows(x)
    }
}

impl ProbabilisticClassifier for PriorModel {}

impl TryFrom<Constants> for ConstantModel {
    type Error = Error;
    fn try_from(saved: Constants) -> Result<Self> {
        check::saved(matches!(saved.values[..], [mean] if mean.is_finite()), "no finite mean")?;
        Ok(Self(saved))
    }
}

impl TryFrom<Constants> for PriorModel {
    type Error = Error;
    fn try_from(saved: Constants) -> Result<Self> {
        let total: f64 = saved.values.iter().map(|log_share| log_share.exp()).sum();
        check::saved((total - 1.0).abs() < 1e-6, "the class shares do not sum to 1")?;
        Ok(Self(saved))
    }
}

impl Export for ConstantModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(x.each_row(self.0.values.clone()).into())
    }
}

impl Export for PriorModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Answers::of_logits(x.each_row(self.0.values.clone())))
    }
}
