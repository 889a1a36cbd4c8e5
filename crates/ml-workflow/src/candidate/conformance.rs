//! Every learner of the catalog, behind the preprocessing that the workflow gives it, keeps the rules.

use ml_catalog::{Algorithm, AnyLearner, Blend, Form, Node, Pooling};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::{Settings, Value};
use ml_core::{ClassSets, Classes, NoTarget, Numbers, PartialClasses, Structure, Vectors};
use ml_testkit::{Conformance, Rule};

use super::{Candidate, Trend};

fn training_rows(node: &Node) -> DMatrix<f64> {
    match node.leaves()[0].1.as_transductive().unwrap().training_structure() {
        Structure::Clusters(own) => {
            DMatrix::from_fn(own.len(), 1, |row, _| own[row].map_or(-1.0, |own| own as f64))
        }
        Structure::Components(own) => own,
        other => panic!("{other:?} is of a model that places new rows"),
    }
}

fn violations(learner: AnyLearner, form: Form, places_new_rows: bool) -> Vec<String> {
    let violations = match form {
        Form::Numbers => Conformance::regressor(&learner.typed::<Numbers>()).violations(),
        Form::Vectors => Conformance::vector_regressor(&learner.typed::<Vectors>()).violations(),
        Form::ClassSets => Conformance::multi_label(&learner.typed::<ClassSets>()).violations(),
        Form::Classes => {
            Conformance::probabilistic_classifier(&learner.typed::<Classes>()).violations()
        }
        Form::PartialClasses => {
            Conformance::probabilistic_classifier(&learner.typed::<PartialClasses>()).violations()
        }
        Form::None if places_new_rows => {
            Conformance::unsupervised(&learner.typed::<NoTarget>(), Node::outputs).violations()
        }
        Form::None => {
            // These are never saved, and the workflow has no f32 features, whose rounding t-SNE magnifies.
            use Rule::*;
            let rules = [NoPanic, Deterministic, Weights, Units, Degenerate, Convergence, Memory];
            Conformance::transductive(&learner.typed::<NoTarget>(), training_rows)
                .only(&rules)
                .violations()
        }
    };
    violations.iter().map(|violation| format!("for {form:?}: {violation}")).collect()
}

/// Small settings take the same paths in a fraction of the time.
fn small(mut algorithm: Algorithm) -> Candidate {
    let rounds = if algorithm.has("perplexity") { 30 } else { 16 };
    let has_rounds = algorithm.has("perplexity")
        || algorithm.has("max_leaf_nodes")
        || algorithm.has("layer_size");
    // The suite compares sizes at which only a small cache is full.
    let counts = [("n_estimators", 16), ("cache_size", 4), ("layer_size", 16)]
        .into_iter()
        .chain(has_rounds.then_some(("max_iter", rounds)));
    counts.for_each(|(name, count)| drop(algorithm.set(name, &Value::Integer(count))));
    Candidate::new(algorithm)
}

fn named(name: &str, form: Form) -> Candidate {
    small(Algorithm::for_form(name, form).unwrap())
}

#[test]
fn every_learner_in_the_catalog_conforms() {
    let with_forms = |own: Algorithm| {
        own.learners().into_iter().map(move |learner| (learner.form(), small(own.clone())))
    };
    let mut cases: Vec<_> =
        Algorithm::all().filter(|own| own.entry().name.is_some()).flat_map(with_forms).collect();
    for (name, form) in [
        ("baseline", Form::Vectors),
        ("logistic", Form::ClassSets),
        ("logistic", Form::PartialClasses),
    ] {
        cases.push((form, named(name, form)));
    }
    if let Ok(names) = std::env::var("ML_RS_LEARNERS") {
        cases.retain(|(_, own)| names.split(',').any(|name| name == own.algorithm.name()));
        assert!(!cases.is_empty(), "ML_RS_LEARNERS names no learner");
    }
    let found = ml_core::parallel::try_map(cases.len(), |index| {
        let (form, candidate) = cases[index].clone();
        let (name, places_new_rows) =
            (candidate.algorithm.name(), candidate.algorithm.entry().places_new_rows);
        let found = violations(AnyLearner::new(candidate), form, places_new_rows);
        Ok(found.iter().map(|violation| format!("{name} {violation}\n")).collect::<String>())
    });
    let found = found.unwrap().concat();
    assert!(found.is_empty(), "{found}");
}

#[test]
fn every_choice_of_preprocessing_conforms() {
    let choices = [
        ("numbers", "ranks"),
        ("numbers", "normal"),
        ("numbers", "splines"),
        ("categories", "target"),
        ("pairs", "2"),
        ("crosses", "2"),
        ("components", "2"),
        ("fourier", "8"),
        ("log_target", "true"),
    ];
    for (name, value) in choices {
        let mut candidate = named("ridge", Form::Numbers);
        candidate.set(name, &Value::parse(value)).unwrap();
        let found = violations(AnyLearner::new(candidate), Form::Numbers, true);
        assert!(found.is_empty(), "{name}={value}: {found:?}");
    }
    let bound = Candidate { trends: vec![(0, Trend::Up)], ..named("ridge", Form::Numbers) };
    assert_eq!(violations(AnyLearner::new(bound), Form::Numbers, true), [""; 0]);
}

#[test]
fn blends_conform() {
    let (mean, pooled) =
        (Pooling::arithmetic(vec![0.7, 0.3]), Pooling::geometric(vec![0.7, 0.3], vec![1.2, 0.8]));
    for (form, linear, pooling) in [
        (Form::Numbers, "ridge", &mean),
        (Form::Vectors, "ridge", &mean),
        (Form::ClassSets, "logistic", &mean),
        (Form::Classes, "logistic", &mean),
        (Form::Classes, "logistic", &pooled),
    ] {
        let blend = Blend::new(vec![named(linear, form), named("baseline", form)], pooling.clone());
        assert_eq!(violations(AnyLearner::new(blend), form, true), [""; 0]);
    }
}
