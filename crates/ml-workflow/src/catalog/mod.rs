//! The one list of learners. It yields the names on the command line, the saved form, and the list that
//! the conformance suite walks.

mod adapters;
#[cfg(test)]
mod conformance;
mod dispatch;
mod linear_form;

use ml_bayes::*;
use ml_core::settings::{Setting, Value};
use ml_core::{Error, Result};
use ml_ensemble::*;
use ml_eval::{DummyClassifier, DummyRegressor};
use ml_linear::*;
use ml_neighbors::*;
use ml_semi::{LabelPropagation, LabelSpreading, SelfTraining};

use crate::Task;
use crate::outcome::Form;
use adapters::*;
use dispatch::catalog;
pub(crate) use linear_form::LinearForm;

// Each entry is `Variant: adapter<learner>`. Model files name the variant, so never rename one.
catalog! {
    "baseline": "The mean, or each class's share. Any real model has to beat it." {
        BaselineClassifier: Classify<DummyClassifier>,
        BaselineRegressor: Regress<DummyRegressor>,
    }
    "linear": "Least squares, with standard errors." {
        Linear: Regress<LinearRegression>,
        LinearVectors: RegressVectors<LinearRegression>,
    }
    "ridge": "Least squares with a penalty on large coefficients." {
        Ridge: Regress<Ridge>,
        RidgeVectors: RegressVectors<Ridge>,
    }
    "logistic": "Logistic regression. With C=inf it has no penalty, and has standard errors." {
        Logistic: Classify<LogisticRegression>,
    }
    "tree": "One decision tree." {
        TreeClassifier: Classify<DecisionTreeClassifier>,
        TreeLabels: Label<DecisionTreeClassifier>,
        TreeRegressor: Regress<DecisionTreeRegressor>,
        TreeVectors: RegressVectors<DecisionTreeRegressor>,
    }
    "forest": "A random forest." {
        ForestClassifier: Classify<RandomForestClassifier>,
        ForestLabels: Label<RandomForestClassifier>,
        ForestRegressor: Regress<RandomForestRegressor>,
        ForestVectors: RegressVectors<RandomForestRegressor>,
    }
    "extra-trees": "A forest of trees with random thresholds." {
        ExtraTreesClassifier: Classify<ExtraTreesClassifier>,
        ExtraTreesLabels: Label<ExtraTreesClassifier>,
        ExtraTreesRegressor: Regress<ExtraTreesRegressor>,
        ExtraTreesVectors: RegressVectors<ExtraTreesRegressor>,
    }
    "adaboost": "AdaBoost of shallow trees; for classes, calibrated." {
        AdaBoostClassifier: Calibrate<AdaBoostClassifier>,
        AdaBoostRegressor: Regress<AdaBoostRegressor>,
    }
    "boosting": "Histogram gradient boosting." {
        BoostingClassifier: Classify<HistGradientBoostingClassifier>,
        BoostingRegressor: Regress<HistGradientBoostingRegressor>,
    }
    "knn": "The k nearest neighbours. The model file holds the training rows." {
        KnnClassifier: Classify<KNeighborsClassifier>,
        KnnLabels: Label<KNeighborsClassifier>,
        KnnRegressor: Regress<KNeighborsRegressor>,
        KnnVectors: RegressVectors<KNeighborsRegressor>,
    }
    "centroid": "The class with the nearest mean, calibrated." {
        Centroid: Calibrate<NearestCentroid>,
    }
    "naive-bayes": "Naive Bayes, normal for numbers and counted for categories." {
        NaiveBayes: Classify<MixedNb>,
    }
    "lda": "Linear discriminant analysis." {
        Lda: Classify<LinearDiscriminantAnalysis>,
    }
    "qda": "Quadratic discriminant analysis." {
        Qda: Classify<QuadraticDiscriminantAnalysis>,
    }
    "self-training": "Logistic regression that also learns from rows whose target is empty." {
        SelfTraining: Classify<SelfTraining<LogisticRegression>>,
    }
    "label-spreading": "Spreads labels through rows whose target is empty. The model file holds the training rows." {
        LabelSpreading: Classify<LabelSpreading>,
    }
    "label-propagation": "Like label-spreading, but given labels are never outvoted." {
        LabelPropagation: Classify<LabelPropagation>,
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
            let expected =
                format!("one that fits this target; {name} can only {}", forms[0].task().name());
            Error::parameter("the model", name, expected)
        })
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
