//! Looking into trees, forests and boosters.

use std::collections::BTreeMap;

use ml_catalog::{IntoNode, Node, Outcome};
use ml_core::{Classes, IndicatorModel, Numbers, Result, Vectors};
use ml_ensemble::{
    ClassifierCriterion, DecisionTreeClassifier, DecisionTreeModel, DecisionTreeRegressor,
    ExportOptions, ForestModel, TreeModel, TreeNode,
};
use ml_tree::engine::Trees;
use pyo3::prelude::*;

use crate::answer::Answer;
use crate::arrays::{Arrays, Rows};
use crate::attributes::unwrapped;
use crate::learner::PyLearner;
use crate::model::{PyModel, lacks};
use crate::run::{Threads, run};

pub(crate) fn trees_of(node: &Node) -> Result<&dyn Trees> {
    unwrapped(node).as_trees().ok_or_else(|| lacks("trees"))
}

/// The trees of a model.
#[pyclass(frozen, name = "Trees", module = "ml_rs._native")]
pub(crate) struct PyTrees(Node);

#[pymethods]
impl PyTrees {
    #[new]
    fn new(model: &PyModel) -> Self {
        Self(model.0.clone())
    }

    /// The leaf of each row, tree after tree.
    fn leaves(&self, py: Python<'_>, x: Rows<'_>, threads: Threads) -> PyResult<Answer> {
        let x = x.features()?;
        run(py, threads, |_| Ok(trees_of(&self.0)?.leaf_indices(x)?.as_slice().into()))
    }

    /// The base of each output, and its Shapley values.
    fn shap(&self, py: Python<'_>, x: Rows<'_>, threads: Threads) -> PyResult<Answer> {
        let x = x.features()?;
        run(py, threads, |_| {
            trees_of(&self.0)?.shap_values(x).map(|own| (own.base, Answer::list(own.values)).into())
        })
    }

    /// Each tree of an ensemble as a model, for training rows of this `weight`.
    fn members(&self, py: Python<'_>, weight: f64, by_entropy: bool) -> PyResult<Answer> {
        let (node, gini) = (unwrapped(&self.0), ClassifierCriterion::Gini);
        run(py, Threads::MIN, |_| {
            let (sum, criterion) = (
                trees_of(node)?.tree_sum().0,
                if by_entropy { ClassifierCriterion::Entropy } else { gini },
            );
            let member = |tree| {
                let width = sum.n_features();
                Ok(Answer::Model(if node.downcast_ref::<ForestModel<Classes>>().is_some() {
                    DecisionTreeModel::<Classes>::of_member(tree, width, weight, Some(criterion))?
                        .into_node()
                } else if node.downcast_ref::<ForestModel<Vectors>>().is_some() {
                    let own = DecisionTreeModel::<Vectors>::of_member(tree, width, weight, None)?;
                    if self.0.as_multi_label().is_some() {
                        IndicatorModel::new(own).into_node()
                    } else {
                        own.into_node()
                    }
                } else {
                    DecisionTreeModel::<Numbers>::of_member(tree, width, weight, None)?.into_node()
                }))
            };
            sum.trees().iter().map(member).collect::<Result<_>>().map(Answer::List)
        })
    }

    /// The nodes of a single tree, as scikit-learn's arrays.
    fn nodes(&self, py: Python<'_>) -> PyResult<BTreeMap<&str, Answer>> {
        let node = unwrapped(&self.0);
        run(py, Threads::MIN, |_| {
            let nodes = (node.downcast_ref().map(DecisionTreeModel::<Classes>::nodes))
                .or_else(|| node.downcast_ref().map(DecisionTreeModel::<Numbers>::nodes))
                .or_else(|| node.downcast_ref().map(DecisionTreeModel::<Vectors>::nodes))
                .ok_or_else(|| lacks("single tree"))?;
            let numbers =
                |of: fn(&TreeNode) -> f64| Answer::Numbers(nodes.iter().map(of).collect());
            let splits = || nodes.iter().map(|node| node.split.as_ref());
            let child = |side: usize| {
                Answer::Indices(
                    splits().map(|own| own.map_or(-1, |own| own.children[side] as i64)).collect(),
                )
            };
            let listed = splits().enumerate().filter_map(|(at, own)| {
                let codes = own?.categories.iter().map(|&code| code as usize);
                own?.threshold.is_nan().then(|| (at, Vec::from_iter(codes)))
            });
            Ok(BTreeMap::from([
                ("children_left", child(0)),
                ("children_right", child(1)),
                (
                    "feature",
                    Answer::Indices(
                        splits().map(|own| own.map_or(-2, |own| own.feature as i64)).collect(),
                    ),
                ),
                (
                    "threshold",
                    numbers(|node| node.split.as_ref().map_or(-2.0, |own| own.threshold)),
                ),
                (
                    "missing_go_to_left",
                    numbers(|node| node.split.as_ref().is_some_and(|own| own.missing_left).into()),
                ),
                ("categories", Answer::list(listed)),
                ("impurity", numbers(|node| node.impurity)),
                ("weighted_n_node_samples", numbers(|node| node.weight)),
                (
                    "value",
                    Answer::Numbers(nodes.iter().flat_map(|node| node.value.clone()).collect()),
                ),
            ]))
        })
    }

    /// The partial dependence of a single tree for one number.
    fn dependence(&self, py: Python<'_>, features: Vec<usize>, grid: Rows<'_>) -> PyResult<Answer> {
        let (grid, tree) =
            (grid.features()?.to_dense(), self.0.downcast_ref::<DecisionTreeModel<Numbers>>());
        run(py, Threads::MIN, |_| {
            Ok(tree
                .ok_or_else(|| lacks("single tree"))?
                .partial_dependence(&features, &grid)?
                .into())
        })
    }

    /// A single tree as text.
    fn rules(
        &self,
        features: Vec<String>,
        classes: Option<Vec<String>>,
        categories: BTreeMap<usize, Vec<String>>,
        depth: Option<usize>,
    ) -> Option<String> {
        let options = classes
            .into_iter()
            .fold(ExportOptions::new().feature_names(features), ExportOptions::class_names);
        let options = categories
            .into_iter()
            .fold(options, |own, (column, names)| own.category_names(column, names));
        trees_of(&self.0).ok()?.rules(&depth.into_iter().fold(options, ExportOptions::max_depth))
    }
}

/// The prices at which a tree loses a branch, and its impurity at each.
#[pyfunction]
pub(crate) fn pruning_path(
    py: Python<'_>,
    learner: &PyLearner,
    data: Arrays<'_>,
    n: Threads,
) -> PyResult<Answer> {
    let (rows, y, learner) = (data.rows()?, data.target(false)?, learner.algorithm());
    run(py, n, |context| {
        let path = match y {
            Outcome::Classes(y)
                if let Some(own) = learner.downcast_ref::<DecisionTreeClassifier>() =>
            {
                own.cost_complexity_pruning_path_with(&rows()?.with_target(y)?, context)?
            }
            Outcome::Numbers(y)
                if let Some(own) = learner.downcast_ref::<DecisionTreeRegressor>() =>
            {
                own.cost_complexity_pruning_path_with(&rows()?.with_target(y)?, context)?
            }
            _ => return Err(lacks("pruning path for several targets")),
        };
        Ok((path.ccp_alphas, path.impurities).into())
    })
}
