//! Multi-label classification as regression on zeros and ones.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{Model, MultiLabelClassifier, ProbabilisticMultiLabel, VectorRegressor, Warning};
use crate::graph::{Answers, Export, Tensor};
use crate::{Features, Result};

/// A multi-label classifier made of a model that averages
/// [class indicators](crate::ClassSets::to_vectors), as trees and nearest neighbours do.
///
/// The average is the probability, and a row has the classes whose probability is above one half.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IndicatorModel<M>(M);

impl<M> IndicatorModel<M> {
    /// Wraps a model that was fitted to class indicators.
    pub fn new(regressor: M) -> Self
    where
        M: VectorRegressor,
    {
        Self(regressor)
    }

    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> IndicatorModel<N> {
        IndicatorModel(change(self.0))
    }

    /// The model of the indicators.
    pub fn model(&self) -> &M {
        &self.0
    }
}

impl<M: Model> Model for IndicatorModel<M> {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.0.warnings()
    }
}

impl<M: VectorRegressor> MultiLabelClassifier for IndicatorModel<M> {
    fn n_classes(&self) -> usize {
        self.0.n_outputs()
    }

    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.label_probabilities(x)?.add_scalar(-0.5))
    }
}

impl<M: VectorRegressor> ProbabilisticMultiLabel for IndicatorModel<M> {
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        // Rounding can take an average of zeros and ones just outside their range.
        Ok(self.0.vectors(x)?.map(|mean| mean.clamp(0.0, 1.0)))
    }
}

impl<M: Export> Export for IndicatorModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.export(x)?.outputs.clamp(0.0, 1.0).into())
    }
}
