//! A fitted forest.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classes, Classifier, Error, Features, Model, Numbers, ProbabilisticClassifier, Regressor,
    Result, VectorRegressor, Vectors,
};
use ml_tree::engine::{self, LeafTarget, Link, Tree, TreeSum, Trees};
use ml_tree::{ClassifierCriterion, DecisionTreeModel};
use serde::{Deserialize, Serialize};

use crate::OutOfBag;

/// The average of some trees for the target `T`: [`Classes`], [`Numbers`] or [`Vectors`].
///
/// A classifier's scores are its probabilities.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedForest", bound(serialize = "", deserialize = "T: LeafTarget"))]
pub struct ForestModel<T> {
    trees: TreeSum,
    importances: Vec<f64>,
    out_of_bag: Option<OutOfBag>,
    #[serde(skip)]
    target: PhantomData<fn() -> T>,
}

#[derive(Deserialize)]
struct SavedForest {
    trees: TreeSum,
    importances: Vec<f64>,
    out_of_bag: Option<OutOfBag>,
}

impl<T: LeafTarget> TryFrom<SavedForest> for ForestModel<T> {
    type Error = Error;
    fn try_from(SavedForest { trees, importances, out_of_bag }: SavedForest) -> Result<Self> {
        engine::check_importances(&importances, trees.n_features())?;
        trees.check_predictions::<T>()?;
        Ok(Self::new(trees, importances, out_of_bag))
    }
}

impl<T> ForestModel<T> {
    pub(super) fn new(trees: TreeSum, importances: Vec<f64>, out_of_bag: Option<OutOfBag>) -> Self {
        Self { trees, importances, out_of_bag, target: PhantomData }
    }

    /// The number of trees.
    pub fn n_estimators(&self) -> usize {
        self.trees.trees().len()
    }

    /// The number of leaves in all trees.
    pub fn n_leaves(&self) -> usize {
        self.trees.trees().iter().map(Tree::n_leaves).sum()
    }

    /// Each feature's share of the fall in impurity over all splits of all trees.
    ///
    /// It is measured on the training rows, and so flatters features with many distinct values.
    pub fn feature_importances(&self) -> &[f64] {
        &self.importances
    }

    /// The out-of-bag predictions and score, if `oob_score` was set.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.out_of_bag.as_ref()
    }

    /// Each tree as a model of its own. A forest keeps only its leaves, so a node's weight is its share of the
    /// root's, and its impurity is Gini's for classes, and otherwise leaves out the spread within the leaves.
    pub fn members(&self) -> Result<Vec<DecisionTreeModel<T>>>
    where
        T: LeafTarget,
    {
        let criterion = T::IS_CLASS.then_some(ClassifierCriterion::Gini);
        let member = |tree| DecisionTreeModel::of_member(tree, self.n_features(), 1.0, criterion);
        self.trees.trees().iter().map(member).collect()
    }

    fn means(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let mut sums = self.trees.sums(x)?;
        sums.iter_mut().for_each(|sum| *sum /= self.n_estimators() as f64);
        Ok(sums)
    }
}

impl<T> Model for ForestModel<T> {
    fn n_features(&self) -> usize {
        self.trees.n_features()
    }
}

impl<T> ml_core::Importances for ForestModel<T> {
    fn importances(&self, _: &[f64]) -> Vec<f64> {
        self.feature_importances().to_vec()
    }
}

impl<T> Trees for ForestModel<T> {
    fn tree_sum(&self) -> (&TreeSum, Link<'_>) {
        (&self.trees, Link::Mean)
    }
}

impl Regressor for ForestModel<Numbers> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        self.means(x)
    }
}

impl VectorRegressor for ForestModel<Vectors> {
    fn n_outputs(&self) -> usize {
        self.trees.n_outputs()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.trees.to_matrix(&self.means(x)?))
    }
}

impl Classifier for ForestModel<Classes> {
    fn n_classes(&self) -> usize {
        self.trees.n_outputs()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.probabilities(x)
    }
}

impl ProbabilisticClassifier for ForestModel<Classes> {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.trees.to_matrix(&self.means(x)?))
    }
}
