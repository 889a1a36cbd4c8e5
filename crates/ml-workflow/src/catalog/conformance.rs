//! Every learner of the catalog, behind the preprocessing that the workflow gives it, keeps the rules.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, ClassSets, Classes, Classifier, Context, Features, Learner, Model, NoTarget,
    Numbers, PartialClasses, ProbabilisticClassifier, Result, Samples, VectorRegressor, Vectors,
};
use ml_testkit::{Conformance, Rule};

use super::Algorithm;
use crate::candidate::Candidate;
use crate::outcome::{Form, OutcomeKind};
use crate::predictor::Predictor;

/// A candidate as a learner of one kind of target.
struct For<T>(Candidate, PhantomData<T>);

impl<T: OutcomeKind> Learner for For<T> {
    type Target = T;
    type Model = Predictor;

    fn learn(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Predictor> {
        self.0.learn(&data.with_target(data.target().clone().into_outcome())?, context)
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities()
    }
}

impl Classifier for Predictor {
    fn n_classes(&self) -> usize {
        self.n_outputs()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.vectors(x)
    }
}

impl ProbabilisticClassifier for Predictor {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.vectors(x)
    }
}

fn violations(algorithm: Algorithm, form: Form) -> Vec<String> {
    fn typed<T>(algorithm: Algorithm) -> For<T> {
        For(Candidate::new(algorithm), PhantomData)
    }
    let name = algorithm.name();
    let violations = match form {
        Form::Numbers => Conformance::vector_regressor(&typed::<Numbers>(algorithm)).violations(),
        Form::Vectors => Conformance::vector_regressor(&typed::<Vectors>(algorithm)).violations(),
        Form::ClassSets => {
            Conformance::vector_regressor(&typed::<ClassSets>(algorithm)).violations()
        }
        Form::Classes => {
            Conformance::probabilistic_classifier(&typed::<Classes>(algorithm)).violations()
        }
        Form::PartialClasses => {
            Conformance::probabilistic_classifier(&typed::<PartialClasses>(algorithm)).violations()
        }
        Form::None if !algorithm.places_new_rows() => {
            let output = |model: &Predictor| {
                model.vectors((&DMatrix::<f64>::zeros(0, model.n_features())).into()).unwrap()
            };
            // These are never saved, and the workflow has no f32 features, whose rounding t-SNE magnifies.
            let rules = [
                Rule::NoPanic,
                Rule::Deterministic,
                Rule::Weights,
                Rule::Units,
                Rule::Degenerate,
                Rule::Convergence,
                Rule::Memory,
            ];
            Conformance::transductive(&typed::<NoTarget>(algorithm), output)
                .only(&rules)
                .violations()
        }
        Form::None => Conformance::unsupervised(&typed::<NoTarget>(algorithm), Predictor::vectors)
            .violations(),
    };
    violations.iter().map(|violation| format!("{name} for {form:?}: {violation}")).collect()
}

#[test]
fn every_learner_in_the_catalog_conforms() {
    let mut cases: Vec<_> = Algorithm::all().into_iter().map(|a| (a.form(), a)).collect();
    for (name, form) in [
        ("baseline", Form::Vectors),
        ("logistic", Form::ClassSets),
        ("logistic", Form::PartialClasses),
    ] {
        cases.push((form, Algorithm::for_form(name, form).unwrap()));
    }
    if let Ok(names) = std::env::var("ML_RS_LEARNERS") {
        cases.retain(|(_, algorithm)| names.split(',').any(|name| name == algorithm.name()));
        assert!(!cases.is_empty(), "ML_RS_LEARNERS names no learner");
    }
    let found = ml_core::parallel::try_map(cases.len(), |index| {
        let (form, mut algorithm) = cases[index].clone();
        // Fewer trees take the same paths in a fraction of the time.
        if algorithm.has("n_estimators") {
            algorithm.set("n_estimators", &crate::Value::Integer(16))?;
        }
        if algorithm.name() == "boosting" {
            algorithm.set("max_iter", &crate::Value::Integer(16))?;
        }
        if algorithm.name() == "tsne" {
            algorithm.set("max_iter", &crate::Value::Integer(30))?;
        }
        // The suite compares sizes at which only a small cache is full.
        if algorithm.has("cache_size") {
            algorithm.set("cache_size", &crate::Value::Integer(4))?;
        }
        Ok(violations(algorithm, form))
    });
    let found = found.unwrap().concat();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn every_choice_of_preprocessing_conforms() {
    let choices = [
        ("numbers", "ranks"),
        ("numbers", "normal"),
        ("numbers", "splines"),
        ("categories", "target"),
        ("components", "2"),
        ("fourier", "8"),
        ("log_target", "true"),
    ];
    for (name, value) in choices {
        let mut candidate = Candidate::new(Algorithm::for_form("ridge", Form::Numbers).unwrap());
        candidate.set(name, &crate::Value::parse(value)).unwrap();
        let found =
            Conformance::vector_regressor(&For::<Numbers>(candidate, PhantomData)).violations();
        assert!(found.is_empty(), "{name}={value}: {found:?}");
    }
}
