//! Learners that ignore the features: what any real model has to beat.

use ml_core::nalgebra::DMatrix;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, Numbers,
    ProbabilisticClassifier, Regressor, Result, Samples, ScaleInvariance, check,
};
use serde::{Deserialize, Serialize};

ml_core::settings! {
    /// Predicts the weighted mean of the target.
    pub struct DummyRegressor {}
}

ml_core::settings! {
    /// Predicts the commonest class, with each class's share of the weight as its probability.
    pub struct DummyClassifier {}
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
        let values = vec![Moments::of_slice(data.target().values(), data.weights()).mean];
        check::no_overflow(&values)?;
        Ok(ConstantModel(Constants { n_features: data.ncols(), values }))
    }

    fn abilities(&self) -> Abilities {
        abilities()
    }
}

impl Learner for DummyClassifier {
    type Target = Classes;
    type Model = PriorModel;

    fn learn(&self, data: &Samples<'_, Classes>, _: &Context<'_>) -> Result<PriorModel> {
        data.check("DummyClassifier", &abilities())?;
        let total = data.total_weight();
        let values = data.class_totals().iter().map(|weight| (weight / total).ln()).collect();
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
