//! Looking into trees, forests and boosters.

use std::collections::BTreeMap;

use ml_catalog::{Form, IntoNode, Node, OutcomeKind};
use ml_core::{Classes, IndicatorModel, Numbers, Result, Vectors};
use ml_ensemble::ClassifierCriterion::{Entropy, Gini};
use ml_ensemble::{
    DecisionTreeClassifier, DecisionTreeModel, DecisionTreeRegressor, ExportOptions, ForestModel,
    TreeModel,
};
use ml_tree::engine::Trees;
use pyo3::prelude::*;

use crate::answer::{Answer, Facts};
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
        let node = unwrapped(&self.0);
        let criterion = Some(if by_entropy { Entropy } else { Gini });
        run(py, Threads::MIN, |_| {
            let sum = trees_of(node)?.tree_sum().0;
            let member = |tree| {
                let width = sum.n_features();
                Ok(if node.downcast_ref::<ForestModel<Classes>>().is_some() {
                    DecisionTreeModel::<Classes>::of_member(tree, width, weight, criterion)?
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
                })
            };
            sum.trees().iter().map(member).collect::<Result<Vec<_>>>().map(Answer::list)
        })
    }

    /// The nodes of a single tree, as scikit-learn's arrays.
    fn nodes(&self, py: Python<'_>) -> PyResult<Facts> {
        let node = unwrapped(&self.0);
        run(py, Threads::MIN, |_| {
            let nodes = (node.downcast_ref().map(DecisionTreeModel::<Classes>::nodes))
                .or_else(|| node.downcast_ref().map(DecisionTreeModel::<Numbers>::nodes))
                .or_else(|| node.downcast_ref().map(DecisionTreeModel::<Vectors>::nodes))
                .ok_or_else(|| lacks("single tree"))?;
            let splits = || nodes.iter().map(|node| node.split.as_ref());
            let child = |side: usize| {
                splits().map(move |own| own.map_or(-1, |own| own.children[side] as i64))
            };
            let features = splits().map(|own| own.map_or(-2, |own| own.feature as i64));
            let thresholds = splits().map(|own| own.map_or(-2.0, |own| own.threshold));
            let go_left = splits().map(|own| f64::from(own.is_some_and(|own| own.missing_left)));
            let listed = splits().enumerate().filter_map(|(at, own)| {
                let codes = own?.categories.iter().map(|&code| code as usize);
                own?.threshold.is_nan().then(|| (at, Vec::from_iter(codes)))
            });
            Ok(Facts::from([
                ("children_left", Answer::array(child(0))),
                ("children_right", Answer::array(child(1))),
                ("feature", Answer::array(features)),
                ("threshold", Answer::array(thresholds)),
                ("missing_go_to_left", Answer::array(go_left)),
                ("categories", Answer::list(listed)),
                ("impurity", Answer::array(nodes.iter().map(|node| node.impurity))),
                ("weighted_n_node_samples", Answer::array(nodes.iter().map(|node| node.weight))),
                ("value", Answer::array(nodes.iter().flat_map(|node| node.value.clone()))),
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
    let learner = learner.algorithm();
    data.run(py, n, |data, context| {
        let path = match data.target().form() {
            Form::Classes if let Some(own) = learner.downcast_ref::<DecisionTreeClassifier>() => {
                own.cost_complexity_pruning_path_with(&Classes::narrow(data)?, context)?
            }
            Form::Numbers if let Some(own) = learner.downcast_ref::<DecisionTreeRegressor>() => {
                own.cost_complexity_pruning_path_with(&Numbers::narrow(data)?, context)?
            }
            _ => return Err(lacks("pruning path for several targets")),
        };
        Ok((path.ccp_alphas, path.impurities).into())
    })
}
