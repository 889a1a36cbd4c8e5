use ml_testkit::Conformance;
use ml_tree::prelude::*;
use ml_tree::{
    ClassifierCriterion, DecisionTreeClassifier, DecisionTreeRegressor, MaxFeatures,
    RegressorCriterion,
};

#[test]
fn classifiers() {
    let tree = DecisionTreeClassifier::new;
    for learner in [
        tree(),
        tree().criterion(ClassifierCriterion::Entropy).min_samples_leaf(4).max_leaf_nodes(9),
        tree().max_features(MaxFeatures::Sqrt).ccp_alpha(0.011).class_weight(ClassWeight::Balanced),
    ] {
        Conformance::probabilistic_classifier(&learner).assert();
    }
}

#[test]
fn regressors() {
    let tree = DecisionTreeRegressor::new;
    for learner in [tree(), tree().criterion(RegressorCriterion::AbsoluteError).max_depth(4)] {
        Conformance::regressor(&learner).assert();
        Conformance::vector_regressor(&learner.multi_output()).assert();
    }
}

#[test]
fn multi_label() {
    for &criterion in ClassifierCriterion::ALL {
        let learner = DecisionTreeClassifier::new().criterion(criterion).multi_label();
        Conformance::multi_label(&learner).assert();
    }
}
