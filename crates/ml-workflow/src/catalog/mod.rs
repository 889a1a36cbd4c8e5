//! The one list of learners. It yields the names on the command line, the saved form, the table in the
//! manual, and the list that the conformance suite walks.

mod adapters;
#[cfg(test)]
mod conformance;
mod dispatch;
mod linear_form;
#[cfg(test)]
mod manual;
mod unsupervised;

use ml_bayes::*;
use ml_cluster::{AgglomerativeClustering, Dbscan, GaussianMixture, Hdbscan, KMeans};
use ml_core::random::DEFAULT_SEED;
use ml_core::settings::{Parameter, Setting, Value};
use ml_core::{Error, Learner, Result};
use ml_ensemble::*;
use ml_eval::{DummyClassifier, DummyRegressor};
use ml_linear::*;
use ml_neighbors::*;
use ml_reduce::{KernelPca, Pca, TruncatedSvd, Tsne};
use ml_semi::{LabelPropagation, LabelSpreading, SelfTraining};
use ml_svm::{LinearSvc, LinearSvr, OneClassSvm, Svc, Svr};

use crate::Task;
use crate::outcome::Form;
use adapters::*;
use dispatch::catalog;
pub(crate) use linear_form::LinearForm;

// Each entry is `Variant: adapter<learner> as "scikit-learn's name"`. Model files name the variant, so
// never rename one.
catalog! {
    "baseline": "The mean, or each class's share. Any real model has to beat it." {
        BaselineClassifier: Classify<DummyClassifier> as "DummyClassifier",
        BaselineRegressor: Regress<DummyRegressor> as "DummyRegressor",
    }
    "linear": "Least squares, with standard errors." {
        Linear: Regress<LinearRegression> as "LinearRegression",
        LinearVectors: RegressVectors<LinearRegression>,
    }
    "ridge": "Least squares with a penalty on large coefficients." {
        Ridge: Regress<Ridge> as "Ridge",
        RidgeVectors: RegressVectors<Ridge>,
    }
    "lasso": "Least squares with a penalty that sets coefficients to zero." {
        Lasso: Regress<Lasso> as "Lasso",
    }
    "elastic-net": "Least squares with a mix of the lasso and ridge penalties." {
        ElasticNet: Regress<ElasticNet> as "ElasticNet",
    }
    "huber": "A linear model that outliers in the target pull little." {
        Huber: Regress<HuberRegressor> as "HuberRegressor",
    }
    "quantile": "A linear model of the median or another quantile." {
        Quantile: Regress<QuantileRegressor> as "QuantileRegressor",
    }
    "poisson": "A linear model of the logarithm of a mean count." {
        Poisson: Regress<PoissonRegressor> as "PoissonRegressor",
    }
    "sgd": "A linear model for a choice of losses, by stochastic gradient descent; for classes, calibrated." {
        SgdClassifier: Calibrate<SgdClassifier> as "SGDClassifier",
        SgdRegressor: Regress<SgdRegressor> as "SGDRegressor",
    }
    "logistic": "Logistic regression. With C=inf it has no penalty, and has standard errors." {
        Logistic: Classify<LogisticRegression> as "LogisticRegression",
    }
    "tree": "One decision tree." {
        TreeClassifier: Classify<DecisionTreeClassifier> as "DecisionTreeClassifier",
        TreeLabels: Label<DecisionTreeClassifier>,
        TreeRegressor: Regress<DecisionTreeRegressor> as "DecisionTreeRegressor",
        TreeVectors: RegressVectors<DecisionTreeRegressor>,
    }
    "forest": "A random forest." {
        ForestClassifier: Classify<RandomForestClassifier> as "RandomForestClassifier",
        ForestLabels: Label<RandomForestClassifier>,
        ForestRegressor: Regress<RandomForestRegressor> as "RandomForestRegressor",
        ForestVectors: RegressVectors<RandomForestRegressor>,
    }
    "extra-trees": "A forest of trees with random thresholds." {
        ExtraTreesClassifier: Classify<ExtraTreesClassifier> as "ExtraTreesClassifier",
        ExtraTreesLabels: Label<ExtraTreesClassifier>,
        ExtraTreesRegressor: Regress<ExtraTreesRegressor> as "ExtraTreesRegressor",
        ExtraTreesVectors: RegressVectors<ExtraTreesRegressor>,
    }
    "adaboost": "AdaBoost of shallow trees; for classes, calibrated." {
        AdaBoostClassifier: Calibrate<AdaBoostClassifier> as "AdaBoostClassifier",
        AdaBoostRegressor: Regress<AdaBoostRegressor> as "AdaBoostRegressor",
    }
    "boosting": "Histogram gradient boosting." {
        BoostingClassifier: Classify<HistGradientBoostingClassifier> as "HistGradientBoostingClassifier",
        BoostingRegressor: Regress<HistGradientBoostingRegressor> as "HistGradientBoostingRegressor",
    }
    "svm": "A kernel support vector machine; for classes, calibrated. The model file holds training rows." {
        SvmClassifier: Calibrate<Svc> as "SVC",
        SvmRegressor: Regress<Svr> as "SVR",
    }
    "linear-svm": "A linear support vector machine; for classes, calibrated." {
        LinearSvmClassifier: Calibrate<LinearSvc> as "LinearSVC",
        LinearSvmRegressor: Regress<LinearSvr> as "LinearSVR",
    }
    "knn": "The k nearest neighbours. The model file holds the training rows." {
        KnnClassifier: Classify<KNeighborsClassifier> as "KNeighborsClassifier",
        KnnLabels: Label<KNeighborsClassifier>,
        KnnRegressor: Regress<KNeighborsRegressor> as "KNeighborsRegressor",
        KnnVectors: RegressVectors<KNeighborsRegressor>,
    }
    "centroid": "The class with the nearest mean, calibrated." {
        Centroid: Calibrate<NearestCentroid> as "NearestCentroid",
    }
    "naive-bayes": "Naive Bayes, normal for numbers and counted for categories." {
        NaiveBayes: Classify<MixedNb>,
    }
    "lda": "Linear discriminant analysis." {
        Lda: Classify<LinearDiscriminantAnalysis> as "LinearDiscriminantAnalysis",
    }
    "qda": "Quadratic discriminant analysis." {
        Qda: Classify<QuadraticDiscriminantAnalysis> as "QuadraticDiscriminantAnalysis",
    }
    "self-training": "Logistic regression that also learns from rows whose target is empty." {
        SelfTraining: Classify<SelfTraining<LogisticRegression>> as "SelfTrainingClassifier",
    }
    "label-spreading": "Spreads labels through rows whose target is empty. The model file holds the training rows." {
        LabelSpreading: Classify<LabelSpreading> as "LabelSpreading",
    }
    "label-propagation": "Like label-spreading, but given labels are never outvoted. The model file holds the training rows." {
        LabelPropagation: Classify<LabelPropagation> as "LabelPropagation",
    }
    "kmeans": "Clusters around their means." {
        KMeans: Assign<KMeans> as "KMeans",
    }
    "mixture": "A mixture of normal distributions." {
        Mixture: Assign<GaussianMixture> as "GaussianMixture",
    }
    "dbscan": "Dense regions of any shape, and noise." {
        Dbscan: Describe<Dbscan> as "DBSCAN",
    }
    "hdbscan": "Regions of any shape and of different densities, and noise." {
        Hdbscan: Describe<Hdbscan> as "HDBSCAN",
    }
    "agglomerative": "Merges the nearest clusters, again and again." {
        Agglomerative: Describe<AgglomerativeClustering> as "AgglomerativeClustering",
    }
    "pca": "The directions of most variance." {
        Pca: Project<Pca> as "PCA",
    }
    "truncated-svd": "Like pca, but without centring." {
        TruncatedSvd: Project<TruncatedSvd> as "TruncatedSVD",
    }
    "kernel-pca": "Like pca, through a kernel. The model file holds the training rows." {
        KernelPca: Project<KernelPca> as "KernelPCA",
    }
    "tsne": "A picture that keeps neighbours together." {
        Tsne: Describe<Tsne> as "TSNE",
    }
    "isolation-forest": "The rows that random splits isolate soonest." {
        IsolationForest: Detect<IsolationForest> as "IsolationForest",
    }
    "lof": "The rows whose neighbourhood is sparser than their neighbours'. The model file holds the training rows." {
        Lof: Detect<LocalOutlierFactor> as "LocalOutlierFactor",
    }
    "one-class-svm": "The rows outside a kernel boundary around most of them. The model file holds training rows." {
        OneClassSvm: Detect<OneClassSvm> as "OneClassSVM",
    }
}

/// A model that can be asked for by name.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its name.
    pub name: &'static str,
    /// What it is, in a line.
    pub summary: &'static str,
    /// The tasks that it does, each with its parameters at their defaults.
    pub tasks: Vec<(Task, Vec<Setting>)>,
}

/// Every model that can be asked for by name.
pub fn models() -> Vec<ModelInfo> {
    let info = |&(name, summary): &(&'static str, &'static str)| {
        let own = Algorithm::all().into_iter().filter(|algorithm| algorithm.name() == name);
        let mut tasks: Vec<_> =
            own.map(|algorithm| (algorithm.task(), algorithm.parameters())).collect();
        tasks.dedup_by_key(|task| task.0);
        ModelInfo { name, summary, tasks }
    };
    SUMMARIES.iter().map(info).collect()
}

/// scikit-learn's names for the settings that Rust spells otherwise.
const ALIASES: [(&str, &str); 2] = [("C", "c"), ("random_state", "seed")];

fn field_name(name: &str) -> &str {
    ALIASES.iter().find(|alias| alias.0.eq_ignore_ascii_case(name)).map_or(name, |alias| alias.1)
}

impl Algorithm {
    /// Every form of the model called `name`, at its defaults.
    pub(crate) fn named(name: &str) -> Result<Vec<Self>> {
        let mut forms = Self::all();
        forms.retain(|algorithm| Value::parse(name).is_word(algorithm.name()));
        if forms.is_empty() {
            let names: Vec<_> = SUMMARIES.iter().map(|summary| summary.0).collect();
            return Err(Error::unknown_name("model", name, &names));
        }
        Ok(forms)
    }

    /// The model called `name` for a target of this form, or for its parts.
    pub(crate) fn for_form(name: &str, form: Form) -> Result<Self> {
        let forms = Self::named(name)?;
        let with = |form| forms.iter().find(|algorithm| algorithm.form() == form);
        with(form).or(with(form.simpler())).cloned().ok_or_else(|| {
            let expected = format!(
                "one that fits this target; the task of {name} is {}",
                forms[0].task().name()
            );
            Error::parameter("the model", name, expected)
        })
    }

    /// Whether its probabilities are counts or rest on strong assumptions, and so mislead a decision by costs.
    pub(crate) fn needs_calibration(&self) -> bool {
        ["tree", "forest", "extra-trees", "knn", "naive-bayes", "qda"].contains(&self.name())
    }

    /// Whether it is a linear function of its columns, and so learns well from many sparse terms.
    pub(crate) fn suits_terms(&self) -> bool {
        let linear = [
            "ridge",
            "lasso",
            "elastic-net",
            "logistic",
            "sgd",
            "linear-svm",
            "self-training",
            "truncated-svd",
            "baseline",
        ];
        linear.contains(&self.name()) && self.abilities().sparse && !self.is_unpenalised()
    }

    pub(crate) fn seed(&self) -> u64 {
        self.get("seed").as_ref().and_then(u64::from_value).unwrap_or(DEFAULT_SEED)
    }

    pub(crate) fn parameters(&self) -> Vec<Setting> {
        let mut settings = self.settings().settings();
        settings
            .iter_mut()
            .filter(|setting| setting.name == "c")
            .for_each(|setting| setting.name = "C");
        settings
    }

    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.settings().get(field_name(name))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.settings_mut().set(field_name(name), value)
    }
}

impl Fitted {
    /// The number of rounds, if it is a boosted model.
    pub(crate) fn rounds(&self) -> Option<usize> {
        match self {
            Self::BoostingClassifier(model) => Some(model.n_iter()),
            Self::BoostingRegressor(model) => Some(model.n_iter()),
            _ => None,
        }
    }
}
