//! The classifier of least expected cost (Elkan, 2001).

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::{Calibrated, CostMatrix, Probabilities};

/// Makes any classifier predict the class of least expected cost, among those that had training rows.
///
/// ```
/// use ml_eval::{CostMatrix, DummyClassifier, MinimumCost, prelude::*};
///
/// let (x, y) = (DMatrix::<f64>::zeros(40, 1), ["bad", "good", "good", "good"].repeat(10));
/// // Accepting a bad customer costs 5, and refusing a good one 1.
/// let costs = CostMatrix::new(dmatrix![0.0, 5.0; 1.0, 0.0])?;
/// assert_eq!(MinimumCost::new(DummyClassifier::new(), costs).fit(&x, &y)?.predict(&x)?[0], "bad");
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MinimumCost<L> {
    /// The classifier that gives the probabilities.
    pub learner: L,
    /// The costs.
    pub costs: CostMatrix,
}

impl<L> MinimumCost<Calibrated<L>> {
    /// Calibrates `learner` first, because expected costs are only as right as the probabilities.
    pub fn new(learner: L, costs: CostMatrix) -> Self {
        Self { learner: Calibrated::new(learner), costs }
    }
}

impl<L> MinimumCost<L> {
    /// Takes the probabilities of `learner` as they are, which suits one that was fitted by log loss.
    pub fn trusting(learner: L, costs: CostMatrix) -> Self {
        Self { learner, costs }
    }
}

impl<L: Learner<Target = Classes, Model: ProbabilisticClassifier>> Learner for MinimumCost<L> {
    type Target = Classes;
    type Model = MinimumCostModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        check::count(
            "rows of costs, one for each class",
            data.target().n_classes(),
            self.costs.costs().nrows(),
        )?;
        let present = data.class_totals().iter().map(|&total| total > 0.0).collect();
        Ok(MinimumCostModel {
            model: self.learner.learn(data, context)?,
            costs: self.costs.clone(),
            present,
        })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().decides(true)
    }
}

/// A classifier whose scores are the negated expected costs. The probabilities are those of its
/// [`model`](Self::model), and the most probable class need not be the prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMinimumCost<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct MinimumCostModel<M> {
    model: M,
    costs: CostMatrix,
    present: Vec<bool>,
}

#[derive(Deserialize)]
struct SavedMinimumCost<M> {
    model: M,
    costs: CostMatrix,
    present: Vec<bool>,
}

impl<M: Classifier> TryFrom<SavedMinimumCost<M>> for MinimumCostModel<M> {
    type Error = Error;
    fn try_from(SavedMinimumCost { model, costs, present }: SavedMinimumCost<M>) -> Result<Self> {
        check::saved(
            [costs.costs().nrows(), present.len()] == [model.n_classes(); 2],
            "the costs do not fit the classes",
        )?;
        Ok(Self { model, costs, present })
    }
}

impl<M> MinimumCostModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> MinimumCostModel<N> {
        MinimumCostModel { model: change(self.model), costs: self.costs, present: self.present }
    }

    /// The classifier that gives the probabilities.
    pub fn model(&self) -> &M {
        &self.model
    }
}

impl<M: Model> Model for MinimumCostModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: ProbabilisticClassifier> Classifier for MinimumCostModel<M> {
    fn n_classes(&self) -> usize {
        self.present.len()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let costs = self.costs.expected(&Probabilities(self.model.probabilities(x)?))?;
        Ok(costs.map_with_location(
            |_, class, cost| if self.present[class] { -cost } else { f64::NEG_INFINITY },
        ))
    }
}

impl<M: Export> Export for MinimumCostModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let floors =
            self.present.iter().map(|&is_present| if is_present { 0.0 } else { f64::NEG_INFINITY });
        Ok((-self.model.export(x)?.outputs.times(self.costs.costs()) + Vec::from_iter(floors))
            .into())
    }
}
