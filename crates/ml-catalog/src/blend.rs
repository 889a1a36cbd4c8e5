//! Several models that answer as one.

use std::sync::Mutex;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::scores::softmax_rows;
use ml_core::{
    Abilities, Batch, Classifier, Context, Error, Features, Learner, Model, MultiLabelClassifier,
    ProbabilisticClassifier, ProbabilisticMultiLabel, Regressor, Result, Samples, Target,
    TargetView, VectorRegressor, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::node::{IntoNode, Node, Parts};

/// How the [outputs](Node::outputs) of a blend's members are combined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pooling {
    /// Each member's share.
    weights: Vec<f64>,
    logarithms: Option<Logarithms>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Logarithms {
    sharpness: Vec<f64>,
    /// What is spread over the classes before the logarithm is taken.
    floor: f64,
    /// The classes that had no training rows, and so have probability 0.
    absent: Vec<usize>,
}

impl Pooling {
    /// A count of 0 is no proof that a class is impossible, so this much is spread over the classes.
    const FLOOR: f64 = 2e-4;

    /// The mean by these `weights`, which add up to 1.
    pub fn arithmetic(weights: Vec<f64>) -> Self {
        Self { weights, logarithms: None }
    }

    /// For classes, the softmax of the weighted sum of the members' [log probabilities](Self::log_probability).
    /// Each is first multiplied by its `sharpness`, which calibrates it.
    pub fn geometric(weights: Vec<f64>, sharpness: Vec<f64>) -> Self {
        Self {
            weights,
            logarithms: Some(Logarithms { sharpness, floor: Self::FLOOR, absent: Vec::new() }),
        }
    }

    /// The logarithm that a new geometric pooling takes of the `probability` of one of so many `classes`.
    pub fn log_probability(probability: f64, classes: usize) -> f64 {
        (probability + Self::FLOOR / classes as f64).ln()
    }

    /// The same for members that were fitted to `data`, whose classes without rows get probability 0.
    #[must_use]
    pub fn fitted_to(mut self, data: &Samples<'_, impl Target>) -> Self {
        if let (Some(logarithms), TargetView::Classes(y)) =
            (&mut self.logarithms, data.target().view())
        {
            let mut has_rows = vec![false; y.n_classes()];
            y.indices()
                .iter()
                .enumerate()
                .for_each(|(row, &class)| has_rows[class] |= data.weight(row) > 0.0);
            logarithms.absent = (0..y.n_classes()).filter(|&class| !has_rows[class]).collect();
        }
        self
    }

    /// Each member's share.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// For a geometric pooling, each member's sharpness, and what is added to a probability of one of so many
    /// `classes` before its logarithm is taken.
    pub fn logarithms(&self, classes: usize) -> Option<(&[f64], f64)> {
        self.logarithms.as_ref().map(|own| (&own.sharpness[..], own.floor / classes as f64))
    }

    /// The classes whose probability is 0 whatever the members say.
    pub fn absent_classes(&self) -> &[usize] {
        self.logarithms.as_ref().map_or(&[], |own| &own.absent)
    }

    /// The combination of the members' `outputs`.
    pub fn pool<'a>(&self, outputs: impl IntoIterator<Item = &'a DMatrix<f64>>) -> DMatrix<f64> {
        let sum = self.sum(outputs);
        if self.logarithms.is_some() { softmax_rows(sum) } else { sum }
    }

    fn sum<'a>(&self, outputs: impl IntoIterator<Item = &'a DMatrix<f64>>) -> DMatrix<f64> {
        let parts = outputs.into_iter().zip(&self.weights);
        let Some(Logarithms { sharpness, floor, absent }) = &self.logarithms else {
            return parts.map(|(outputs, &weight)| outputs * weight).sum();
        };
        let logs = |((p, weight), sharpness): ((&DMatrix<f64>, &f64), &f64)| {
            p.map(|own| weight * sharpness * (own + floor / p.ncols() as f64).ln())
        };
        let mut scores: DMatrix<f64> = parts.zip(sharpness).map(logs).sum();
        absent.iter().for_each(|&class| scores.column_mut(class).fill(f64::NEG_INFINITY));
        scores
    }
}

/// Fits several learners to the same rows, with what work they can share, and pools their answers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Blend<L> {
    /// The members, the heaviest first.
    pub learners: Vec<L>,
    /// How they are combined.
    pub pooling: Pooling,
}

impl<L> Blend<L> {
    /// The blend of these `learners`.
    pub fn new(learners: Vec<L>, pooling: Pooling) -> Self {
        Self { learners, pooling }
    }
}

impl<L: Learner<Model: IntoNode>> Learner for Blend<L> {
    type Target = L::Target;
    type Model = BlendModel;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<BlendModel> {
        let (fits, count) = (Mutex::new(Vec::new()), self.learners.len());
        let receive = |index, model: Result<L::Model>| {
            if let Ok(mut fits) = fits.lock() {
                let counted = context.report("final fits", fits.len() + 1, count);
                fits.push((index, counted.and(model.map(IntoNode::into_node))));
            }
        };
        let inner = if count > 1 { context.quiet() } else { *context };
        L::learn_batch(Batch::new(&self.learners, data, &inner, &receive));
        let mut fits = fits.into_inner().unwrap_or_default();
        fits.sort_by_key(|fit| fit.0);
        let members = fits.into_iter().map(|fit| fit.1).collect::<Result<_>>()?;
        BlendModel::new(members, self.pooling.clone().fitted_to(data))
    }

    fn abilities(&self) -> Abilities {
        self.learners.iter().map(L::abilities).reduce(Abilities::and).unwrap_or_default()
    }
}

/// A fitted [`Blend`]. It predicts numbers, classes or sets of classes, as its members do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "(Vec<Node>, Pooling)")]
pub struct BlendModel {
    members: Vec<Node>,
    pooling: Pooling,
}

impl TryFrom<(Vec<Node>, Pooling)> for BlendModel {
    type Error = Error;
    fn try_from((members, pooling): (Vec<Node>, Pooling)) -> Result<Self> {
        Self::new(members, pooling)
    }
}

impl BlendModel {
    /// The blend of fitted `members`. Fails if they or the `pooling` do not fit together.
    pub fn new(members: Vec<Node>, pooling: Pooling) -> Result<Self> {
        let are_alike = !members.is_empty() && members.is_sorted_by(|a, b| a.shape() == b.shape());
        check::saved(are_alike, "a member of the blend does not fit the others")?;
        let are_below = |values: &[f64], most| {
            values.len() == members.len() && values.iter().all(|value| (0.0..=most).contains(value))
        };
        let is_whole = (pooling.weights.iter().sum::<f64>() - 1.0).abs() < 1e-6;
        check::saved(
            are_below(&pooling.weights, 1.0) && is_whole,
            "the blend's weights are not shares",
        )?;
        if let Some(Logarithms { sharpness, floor, absent }) = &pooling.logarithms {
            let classes = members[0].as_probabilistic().map_or(0, |model| model.n_classes());
            let are_known = absent.len() < classes && absent.iter().all(|&class| class < classes);
            let is_sound = are_below(sharpness, 1e3) && (1e-100..1.0).contains(floor);
            check::saved(are_known && is_sound, "the calibration does not fit the members")?;
        }
        Ok(Self { members, pooling })
    }

    /// The members' models, the heaviest first.
    pub fn members(&self) -> &[Node] {
        &self.members
    }

    /// How they are combined.
    pub fn pooling(&self) -> &Pooling {
        &self.pooling
    }

    pub(crate) fn made_of(&self) -> Parts<'_> {
        match &self.members[..] {
            [only] if self.pooling.logarithms.iter().all(|own| own.sharpness == [1.0]) => {
                Parts::Inner(only)
            }
            members => Parts::Pooled(members),
        }
    }

    fn member_outputs(&self, x: Features<'_>) -> Result<Vec<DMatrix<f64>>> {
        // A few rows are not worth a trip through the thread pool.
        match x.nrows() {
            0..=16 => self.members.iter().map(|member| member.outputs(x)).collect(),
            _ => try_map(self.members.len(), |member| self.members[member].outputs(x)),
        }
    }
}

impl IntoNode for BlendModel {
    fn into_node(self) -> Node {
        Node::new(self)
    }
}

impl Model for BlendModel {
    fn n_features(&self) -> usize {
        self.members[0].n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        Warning::distinct(self.members.iter().flat_map(Node::warnings))
    }
}

impl VectorRegressor for BlendModel {
    fn n_outputs(&self) -> usize {
        self.members[0].n_outputs()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.pooling.pool(&self.member_outputs(x)?))
    }
}

impl Regressor for BlendModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        check::count("outputs", 1, self.n_outputs())?;
        Ok(self.vectors(x)?.data.into())
    }
}

impl Classifier for BlendModel {
    fn n_classes(&self) -> usize {
        self.n_outputs()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.pooling.sum(&self.member_outputs(x)?))
    }
}

impl ProbabilisticClassifier for BlendModel {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.vectors(x)
    }
}

impl MultiLabelClassifier for BlendModel {
    fn n_classes(&self) -> usize {
        self.n_outputs()
    }

    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.label_probabilities(x)?.add_scalar(-0.5))
    }
}

impl ProbabilisticMultiLabel for BlendModel {
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.vectors(x)?.map(|mean| mean.min(1.0)))
    }
}

impl Export for BlendModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let (Pooling { weights, logarithms }, width) = (&self.pooling, self.n_outputs());
        let floor = |class| {
            if self.pooling.absent_classes().contains(&class) { f64::NEG_INFINITY } else { 0.0 }
        };
        let mut sum = x.each_row((0..width).map(floor).collect());
        for (index, member) in self.members.iter().enumerate() {
            let outputs = member.export(x)?.outputs;
            sum = sum
                + match self.pooling.logarithms(width) {
                    Some((sharpness, floor)) => {
                        (outputs + floor).ln() * (weights[index] * sharpness[index])
                    }
                    None => outputs * weights[index],
                };
        }
        Ok(if logarithms.is_some() { Answers::of_logits(sum) } else { sum.into() })
    }
}
