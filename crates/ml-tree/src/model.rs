//! A fitted decision tree.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classes, Classifier, Error, Features, Model, Numbers, ProbabilisticClassifier, Regressor,
    Result, VectorRegressor, Vectors, check,
};
use serde::{Deserialize, Serialize};

use crate::engine::{self, Grown, LeafTarget, Link, NodeFacts, Tree, TreeSum, Trees};
use crate::{ClassifierCriterion, ExportOptions};

/// A fitted decision tree for the target `T`: [`Classes`], [`Numbers`] or [`Vectors`].
///
/// A classifier's scores are its probabilities.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedDecisionTree", bound(serialize = "", deserialize = "T: LeafTarget"))]
pub struct DecisionTreeModel<T> {
    tree: TreeSum,
    pub(crate) nodes: Vec<NodeFacts>,
    importances: Vec<f64>,
    #[serde(skip)]
    target: PhantomData<fn() -> T>,
}

#[derive(Deserialize)]
struct SavedDecisionTree {
    tree: TreeSum,
    nodes: Vec<NodeFacts>,
    importances: Vec<f64>,
}

impl<T: LeafTarget> TryFrom<SavedDecisionTree> for DecisionTreeModel<T> {
    type Error = Error;
    fn try_from(SavedDecisionTree { tree, nodes, importances }: SavedDecisionTree) -> Result<Self> {
        engine::check_importances(&importances, tree.n_features())?;
        let fits = matches!(tree.trees(), [only] if only.nodes.len() == nodes.len());
        check::saved(fits, "a decision tree does not match the description of its nodes")?;
        tree.check_predictions::<T>()?;
        let is_valid = |NodeFacts { weight, impurity, value }: &NodeFacts| {
            value.len() == tree.n_outputs()
                && value.iter().chain([weight, impurity]).all(|number| number.is_finite())
        };
        check::saved(nodes.iter().all(is_valid), "a node of a decision tree has invalid values")?;
        Ok(Self { tree, nodes, importances, target: PhantomData })
    }
}

impl<T> DecisionTreeModel<T> {
    pub(crate) fn new(n_features: usize, grown: Grown, nodes: Vec<NodeFacts>) -> Result<Self> {
        nodes.iter().try_for_each(|node| check::no_overflow([&node.weight, &node.impurity]))?;
        let tree = TreeSum::new(n_features, vec![0.0; grown.tree.width()], vec![grown.tree])?;
        let importances = engine::importances(n_features, grown.gains);
        Ok(Self { tree, nodes, importances, target: PhantomData })
    }

    /// One tree of an ensemble, whose training rows had this `weight`. Leaves of classes have a `criterion`.
    #[doc(hidden)]
    pub fn of_member(
        tree: &Tree,
        n_features: usize,
        weight: f64,
        criterion: Option<ClassifierCriterion>,
    ) -> Result<Self> {
        let (grown, nodes) = tree.with_facts(weight, criterion);
        Self::new(n_features, grown, nodes)
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree.trees()[0]
    }

    /// Each feature's share of the fall in impurity over all splits.
    ///
    /// It is measured on the training rows, and so flatters features with many distinct values.
    pub fn feature_importances(&self) -> &[f64] {
        &self.importances
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.tree().n_leaves()
    }

    /// The most splits from the root to a leaf.
    pub fn depth(&self) -> usize {
        let (mut level, mut depth) = (0..1, 0);
        loop {
            let splits = self.tree().nodes[level.clone()].iter().filter(|node| !node.is_leaf());
            level = level.end..level.end + 2 * splits.count();
            if level.is_empty() {
                return depth;
            }
            depth += 1;
        }
    }

    fn leaf_values(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.tree.to_matrix(&self.tree.sums(x)?))
    }
}

impl<T> Model for DecisionTreeModel<T> {
    fn n_features(&self) -> usize {
        self.tree.n_features()
    }
}

impl<T> ml_core::Importances for DecisionTreeModel<T> {
    fn importances(&self, _: &[f64]) -> Vec<f64> {
        self.feature_importances().to_vec()
    }
}

impl<T: LeafTarget> Trees for DecisionTreeModel<T> {
    fn tree_sum(&self) -> (&TreeSum, Link<'_>) {
        (&self.tree, Link::Sum)
    }

    fn rules(&self, options: &ExportOptions) -> Option<String> {
        self.export_text(options).ok()
    }
}

impl Regressor for DecisionTreeModel<Numbers> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        self.tree.sums(x)
    }
}

impl VectorRegressor for DecisionTreeModel<Vectors> {
    fn n_outputs(&self) -> usize {
        self.tree.n_outputs()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.leaf_values(x)
    }
}

impl Classifier for DecisionTreeModel<Classes> {
    fn n_classes(&self) -> usize {
        self.tree.n_outputs()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.leaf_values(x)
    }
}

impl ProbabilisticClassifier for DecisionTreeModel<Classes> {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.leaf_values(x)
    }
}
