//! Any model behind one type, which answers by scikit-learn's names.

mod ensembles;
mod linear;
mod neighbors;
mod unsupervised;

use std::sync::Arc;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classes, Classifier, Error, Features, IndicatorModel, Model, Numbers, ProbabilisticClassifier,
    Regressor, Result, Vectors, Warning,
};
use ml_ensemble::panel::{ByProbabilities, ByScores, ByValues, ByVotes};
use ml_ensemble::{BaggingModel, ForestModel, StackingModel, VotingModel};
use ml_neighbors::NeighborIndex;
use ml_tree::DecisionTreeModel;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::answer::Answer;
pub(crate) use neighbors::{nearest, within};

/// What Python can ask of one type of model. [`expose!`] implements it.
pub(crate) trait Exposed: Model {
    /// The result of `method` for the rows `x`.
    fn ask(&self, method: &str, x: Features<'_>) -> Result<Answer>;

    /// The fitted attributes.
    fn attributes(&self) -> Vec<(&'static str, Answer)>;

    fn n_classes(&self) -> usize {
        0
    }

    fn index(&self) -> Option<&NeighborIndex> {
        None
    }

    /// Draws rows, with the component that made each.
    fn sample(&self, _rows: usize, _seed: u64) -> Result<Answer> {
        Err(lacks("sample"))
    }
}

pub(crate) fn lacks(method: &str) -> Error {
    Error::Unsupported(format!("this model has no {method}"))
}

/// The result of `method` if it belongs to this role.
macro_rules! role {
    (regressor, $m:ident, $method:ident, $x:ident) => {
        role!($method: "predict" => ml_core::Regressor::values($m, $x)?)
    };
    (vectors, $m:ident, $method:ident, $x:ident) => {
        role!($method: "predict" => ml_core::VectorRegressor::vectors($m, $x)?)
    };
    (classifier, $m:ident, $method:ident, $x:ident) => {
        role!($method:
            "predict" => ml_core::Classifier::class_indices($m, $x)?,
            "scores" => ml_core::Classifier::scores($m, $x)?)
    };
    (proba, $m:ident, $method:ident, $x:ident) => {
        role!($method: "predict_proba" => ml_core::ProbabilisticClassifier::probabilities($m, $x)?)
    };
    (class_sets, $m:ident, $method:ident, $x:ident) => {
        role!($method:
            "scores" => ml_core::MultiLabelClassifier::label_scores($m, $x)?,
            "predict_proba" => ml_core::ProbabilisticMultiLabel::label_probabilities($m, $x)?)
    };
    (clusterer, $m:ident, $method:ident, $x:ident) => {
        role!($method: "predict" => ml_core::Clusterer::clusters($m, $x)?)
    };
    (detector, $m:ident, $method:ident, $x:ident) => {
        role!($method: "unusualness" => ml_core::OutlierDetector::unusualness($m, $x)?)
    };
    (transformer, $m:ident, $method:ident, $x:ident) => {
        role!($method: "transform" => match ml_core::Transformer::apply($m, $x)? {
            ml_core::OwnedFeatures::F64(ml_core::OwnedMatrix::Dense(rows)) => rows,
            other => other.to_dense(),
        })
    };
    ($method:ident: $($name:literal => $answer:expr),*) => {
        $(if $method == $name {
            return Ok($answer.into());
        })*
    };
}
use role;

/// Implements [`Exposed`] from a model's roles, its attributes, and any further methods and items.
macro_rules! expose {
    (@ classifier) => {
        fn n_classes(&self) -> usize {
            ml_core::Classifier::n_classes(self)
        }
    };
    (@ $other:ident) => {};
    ($(
        $type:ty [$($role:ident)*] |$model:ident| { $($attribute:ident: $value:expr),* $(,)? }
        $(methods |$x:ident| { $($name:literal => $answer:expr),+ $(,)? })?
        $(and { $($item:item)+ })?;
    )+) => {$(
        impl $crate::models::Exposed for $type {
            #[allow(unused_variables)]
            fn ask(
                &self,
                method: &str,
                x: ml_core::Features<'_>,
            ) -> ml_core::Result<$crate::answer::Answer> {
                let $model = self;
                $(role!($role, $model, method, x);)*
                $(let $x = x;
                role!(method: $($name => $answer),+);)?
                Err($crate::models::lacks(method))
            }

            #[allow(unused_variables)]
            fn attributes(&self) -> Vec<(&'static str, $crate::answer::Answer)> {
                let $model = self;
                vec![$((stringify!($attribute), $value.into())),*]
            }

            $(expose!(@ $role);)*
            $($($item)+)?
        }
    )+};
}
use expose;

macro_rules! models {
    ($($variant:ident($type:ty),)+) => {
        #[derive(Serialize, Deserialize)]
        enum Inner {
            $($variant(Box<$type>),)+
        }

        impl AnyModel {
            pub(crate) fn exposed(&self) -> &dyn Exposed {
                match &*self.0 { $(Inner::$variant(model) => &**model,)+ }
            }
        }

        $(impl From<$type> for AnyModel {
            fn from(model: $type) -> Self {
                Self(Inner::$variant(model.into()).into())
            }
        })+
    };
}

models! {
    AdaBoostClasses(ml_ensemble::AdaBoostClassifierModel<AnyModel>),
    AdaBoostNumbers(ml_ensemble::AdaBoostRegressorModel<AnyModel>),
    Agglomerative(ml_cluster::AgglomerativeModel),
    BaggedProbabilities(BaggingModel<AnyModel, ByProbabilities>),
    BaggedValues(BaggingModel<AnyModel, ByValues>),
    BaggedVotes(BaggingModel<AnyModel, ByVotes>),
    BoostingClasses(ml_ensemble::BoostingClassifierModel),
    BoostingNumbers(ml_ensemble::BoostingRegressorModel),
    Centroid(ml_neighbors::NearestCentroidModel),
    Counts(ml_bayes::CountModel),
    Dbscan(ml_cluster::DbscanModel),
    Discriminant(ml_bayes::DiscriminantModel),
    ElasticNetCv(ml_linear::ElasticNetCvModel),
    ForestClasses(ForestModel<Classes>),
    ForestClassSets(IndicatorModel<ForestModel<Vectors>>),
    ForestNumbers(ForestModel<Numbers>),
    ForestVectors(ForestModel<Vectors>),
    Hdbscan(ml_cluster::HdbscanModel),
    Index(NeighborIndex),
    Isolation(ml_ensemble::IsolationForestModel),
    KernelPca(ml_reduce::KernelPcaModel),
    KMeans(ml_cluster::KMeansModel),
    LdaProjection(ml_bayes::LdaProjectionModel),
    Linear(ml_linear::LinearModel),
    LinearSvc(ml_svm::LinearSvcModel),
    LinearSvr(ml_svm::LinearSvrModel),
    LinearVectors(ml_linear::VectorLinearModel),
    LocalOutlier(ml_neighbors::LocalOutlierModel),
    Logistic(ml_linear::LogisticModel),
    Mixture(ml_cluster::MixtureModel),
    NaiveBayes(ml_bayes::NaiveBayesModel),
    NeighborClasses(ml_neighbors::NeighborsClassifierModel),
    NeighborClassSets(IndicatorModel<ml_neighbors::NeighborsVectorModel>),
    NeighborNumbers(ml_neighbors::NeighborsRegressorModel),
    NeighborVectors(ml_neighbors::NeighborsVectorModel),
    OneClassSvm(ml_svm::OneClassSvmModel),
    Poisson(ml_linear::PoissonModel),
    Projection(ml_reduce::ProjectionModel),
    RidgeCv(ml_linear::RidgeCvModel),
    RidgeCvVectors(ml_linear::RidgeCvModel<ml_linear::VectorLinearModel>),
    Sgd(ml_linear::SgdClassifierModel),
    StackedProbabilities(StackingModel<Vec<AnyModel>, AnyModel, ByProbabilities>),
    StackedScores(StackingModel<Vec<AnyModel>, AnyModel, ByScores>),
    StackedValues(StackingModel<Vec<AnyModel>, AnyModel, ByValues>),
    Svc(ml_svm::SvcModel),
    Svr(ml_svm::SvrModel),
    TreeClasses(DecisionTreeModel<Classes>),
    TreeClassSets(IndicatorModel<DecisionTreeModel<Vectors>>),
    TreeNumbers(DecisionTreeModel<Numbers>),
    TreeVectors(DecisionTreeModel<Vectors>),
    Tsne(ml_reduce::TsneModel),
    VotedProbabilities(VotingModel<Vec<AnyModel>, ByProbabilities>),
    VotedValues(VotingModel<Vec<AnyModel>, ByValues>),
    VotedVotes(VotingModel<Vec<AnyModel>, ByVotes>),
}

/// Any model. It has every trait that an ensemble asks of its members, and fails where the model
/// within has not. Clones share that.
#[derive(Clone)]
pub(crate) struct AnyModel(Arc<Inner>);

impl AnyModel {
    fn matrix(&self, method: &str, x: Features<'_>) -> Result<DMatrix<f64>> {
        match self.exposed().ask(method, x)? {
            Answer::Matrix(matrix) => Ok(matrix),
            _ => Err(lacks(method)),
        }
    }
}

impl Serialize for AnyModel {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        Inner::serialize(&self.0, writer)
    }
}

impl<'de> Deserialize<'de> for AnyModel {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Inner::deserialize(reader).map(|inner| Self(inner.into()))
    }
}

impl Model for AnyModel {
    fn n_features(&self) -> usize {
        self.exposed().n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.exposed().warnings()
    }
}

impl Regressor for AnyModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        match self.exposed().ask("predict", x)? {
            Answer::Numbers(values) => Ok(values),
            _ => Err(lacks("numbers to predict")),
        }
    }
}

impl Classifier for AnyModel {
    fn n_classes(&self) -> usize {
        self.exposed().n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.matrix("scores", x)
    }
}

impl ProbabilisticClassifier for AnyModel {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.matrix("predict_proba", x)
    }
}
