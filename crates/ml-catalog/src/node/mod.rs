//! A fitted model or step of any kind.

mod kind;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classifier, Clusterer, ColumnKinds, Error, Features, Model, MultiLabelClassifier,
    OutlierDetector, OwnedFeatures, ProbabilisticClassifier, ProbabilisticMultiLabel, Regressor,
    Result, Source, Transformer, VectorRegressor, Warning,
};
use ml_data::TargetTransform;

pub(crate) use kind::Loader;
pub use kind::{Fitted, Kind, Lacks, Probe, Views};

/// A fitted model or step of any [`Kind`]. Clones share it.
///
/// It has every prediction trait, so that the library's pipelines and wrappers take it. A call that the model
/// within cannot answer is an error; [`as_regressor`](Self::as_regressor) and the like tell beforehand.
#[derive(Clone)]
pub struct Node(pub(crate) Arc<dyn Fitted>);

/// A model that can become a [`Node`]: every built-in one, any pipeline or wrapper of them, and those that
/// [`node!`](crate::node!) was used on.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot enter a model file",
    note = "declare a model or step of your own with `ml_catalog::node!`"
)]
pub trait IntoNode {
    /// The same model as a tree of nodes.
    fn into_node(self) -> Node;

    /// The labels of its classes, if it knows them.
    fn class_names(&self) -> Option<Vec<String>> {
        None
    }
}

impl IntoNode for Node {
    fn into_node(self) -> Node {
        self
    }
}

/// How a node is made of others.
#[derive(Debug)]
#[non_exhaustive]
pub enum Parts<'a> {
    /// It is best taken as a whole.
    None,
    /// A step, and what takes its output.
    Pipeline(&'a Node, &'a Node),
    /// It passes on the answers of this one, at most recalibrated or kept within limits.
    Inner(&'a Node),
    /// The node predicts this function of the target.
    Transformed(TargetTransform, &'a Node),
    /// Their answers are pooled. The heaviest comes first.
    Pooled(&'a [Node]),
    /// The first answers for rows like those of training, and the second for others.
    Either(&'a Node, &'a Node),
    /// One for each target that is not constant.
    PerTarget(Vec<Option<&'a Node>>),
}

macro_rules! accessors {
    (() $($view:ident: $trait:ident,)+) => {
        impl Node {
            $(
                #[doc = concat!("The model as a `", stringify!($trait), "`, if it is one.")]
                pub fn $view(&self) -> Option<&dyn crate::abilities::$trait> {
                    self.views().$view
                }
            )+
        }
    };
}
crate::with_abilities!([accessors]);

impl Node {
    /// The node that holds `model`.
    pub fn new(model: impl Kind) -> Self {
        Self(Arc::new(model))
    }

    /// The [name](Kind::NAME) of its kind.
    pub fn kind(&self) -> &'static str {
        self.0.kind().0
    }

    /// The model, if it has this type.
    pub fn downcast_ref<K: Kind>(&self) -> Option<&K> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// The nodes within it.
    pub fn parts(&self) -> Parts<'_> {
        self.0.inner_parts()
    }

    pub(crate) fn views(&self) -> Views<'_> {
        self.0.working_views()
    }

    /// Every model at the end of a branch of the tree, the heaviest first, each with the steps before it.
    pub fn leaves(&self) -> Vec<(Vec<&Node>, &Node)> {
        match self.parts() {
            Parts::None => vec![(Vec::new(), self)],
            Parts::Pipeline(step, model) => {
                let mut leaves = model.leaves();
                leaves.iter_mut().for_each(|(steps, _)| steps.insert(0, step));
                leaves
            }
            Parts::Inner(inner) | Parts::Transformed(_, inner) => inner.leaves(),
            Parts::Pooled(members) => members.iter().flat_map(Self::leaves).collect(),
            Parts::Either(familiar, novel) => [familiar.leaves(), novel.leaves()].concat(),
            Parts::PerTarget(members) => {
                members.into_iter().flatten().flat_map(Self::leaves).collect()
            }
        }
    }

    /// Whether its [`outputs`](Self::outputs) are probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.as_probabilistic().is_some() || self.as_probabilistic_multi_label().is_some()
    }

    /// What nodes must share to stand in for each other.
    pub(crate) fn shape(&self) -> (usize, usize, bool) {
        (self.n_features(), self.n_outputs(), self.has_probabilities())
    }

    /// The answers for `x` in the one shape that every model has: a row of numbers for each row.
    ///
    /// | The model has | Its columns are |
    /// |---|---|
    /// | Classes, or several yes-or-no targets | The probability of each; without probabilities, 1 for those that it names |
    /// | Numbers to predict | The predictions |
    /// | Clusters | The cluster |
    /// | Outliers | The score, and 1 for an outlier |
    /// | Components | The components |
    pub fn outputs(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let (views, rows) = (self.views(), x.nrows());
        if let Some(model) = views.as_probabilistic {
            model.probabilities(x)
        } else if let Some(model) = views.as_classifier {
            let named = model.class_indices(x)?;
            Ok(DMatrix::from_fn(rows, model.n_classes(), |row, class| {
                f64::from(named[row] == class)
            }))
        } else if let Some(model) = views.as_probabilistic_multi_label {
            model.label_probabilities(x)
        } else if let Some(model) = views.as_multi_label {
            Ok(model.indicators(x)?.map(f64::from))
        } else if let Some(model) = views.as_regressor {
            Ok(DMatrix::from_vec(rows, 1, model.values(x)?))
        } else if let Some(model) = views.as_vector_regressor {
            model.vectors(x)
        } else if let Some(model) = views.as_clusterer {
            Ok(DMatrix::from_iterator(
                rows,
                1,
                model.clusters(x)?.into_iter().map(|own| own as f64),
            ))
        } else if let Some(model) = views.as_detector {
            let (scores, threshold) = (model.unusualness(x)?, model.threshold());
            Ok(DMatrix::from_fn(rows, 2, |row, j| {
                [scores[row], f64::from(scores[row] > threshold)][j]
            }))
        } else {
            Ok(self.needed(views.as_transformer, "answer for new rows")?.apply(x)?.to_dense())
        }
    }

    fn needed<T>(&self, view: Option<T>, what: &str) -> Result<T> {
        view.ok_or_else(|| {
            Error::Unsupported(format!("a model of the kind {} has no {what}", self.kind()))
        })
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.kind()).field(&self.parts()).finish()
    }
}

impl Model for Node {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.0.warnings()
    }

    fn summary(&self) -> Option<String> {
        self.0.summary()
    }
}

/// Any node's [`outputs`](Node::outputs). One that cannot answer for new rows has none.
impl VectorRegressor for Node {
    fn n_outputs(&self) -> usize {
        let views = self.views();
        (views.as_classifier.map(Classifier::n_classes))
            .or_else(|| views.as_multi_label.map(MultiLabelClassifier::n_classes))
            .or_else(|| views.as_regressor.map(|_| 1))
            .or_else(|| views.as_vector_regressor.map(VectorRegressor::n_outputs))
            .or_else(|| views.as_clusterer.map(|_| 1))
            .or_else(|| views.as_detector.map(|_| 2))
            .unwrap_or_else(|| self.output_kinds().len())
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.outputs(x)
    }
}

impl Regressor for Node {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        self.needed(self.as_regressor(), "number to predict")?.values(x)
    }
}

impl Classifier for Node {
    fn n_classes(&self) -> usize {
        self.as_classifier().map_or(0, Classifier::n_classes)
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.needed(self.as_classifier(), "classes")?.scores(x)
    }

    fn class_indices(&self, x: Features<'_>) -> Result<Vec<usize>> {
        self.needed(self.as_classifier(), "classes")?.class_indices(x)
    }
}

impl ProbabilisticClassifier for Node {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.needed(self.as_probabilistic(), "probabilities")?.probabilities(x)
    }
}

impl MultiLabelClassifier for Node {
    fn n_classes(&self) -> usize {
        self.as_multi_label().map_or(0, MultiLabelClassifier::n_classes)
    }

    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.needed(self.as_multi_label(), "sets of classes")?.label_scores(x)
    }
}

impl ProbabilisticMultiLabel for Node {
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.needed(self.as_probabilistic_multi_label(), "probabilities")?.label_probabilities(x)
    }
}

impl Clusterer for Node {
    fn n_clusters(&self) -> usize {
        self.as_clusterer().map_or(0, Clusterer::n_clusters)
    }

    fn clusters(&self, x: Features<'_>) -> Result<Vec<usize>> {
        self.needed(self.as_clusterer(), "clusters")?.clusters(x)
    }
}

impl OutlierDetector for Node {
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>> {
        self.needed(self.as_detector(), "outlier scores")?.unusualness(x)
    }

    fn threshold(&self) -> f64 {
        self.as_detector().map_or(f64::INFINITY, OutlierDetector::threshold)
    }
}

impl Transformer for Node {
    fn output_kinds(&self) -> ColumnKinds {
        self.as_transformer().map_or(ColumnKinds::numbers(0), Transformer::output_kinds)
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        self.as_transformer().map_or_else(Vec::new, |step| step.output_names(input))
    }

    fn sources(&self) -> Vec<Source> {
        self.as_transformer().map_or_else(Vec::new, Transformer::sources)
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        self.needed(self.as_transformer(), "columns to give")?.apply(x)
    }
}

impl Export for Node {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let views = self.views();
        let mut answers = match (views.as_exportable, views.as_trees) {
            (None, Some(trees)) => ml_tree::engine::export(trees, x),
            (own, _) => self.needed(own, "form in ONNX")?.export(x)?,
        };
        if let Some(model) = views.as_classifier.filter(|_| views.as_probabilistic.is_none()) {
            answers.outputs = answers.scores.is_argmax(model.n_classes()).number();
        }
        Ok(answers)
    }
}
