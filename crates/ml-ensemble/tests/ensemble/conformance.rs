use ml_ensemble::prelude::*;
use ml_ensemble::*;
use ml_testkit::Conformance;

#[test]
fn random_forests() {
    let classifier = RandomForestClassifier::new().n_estimators(12);
    Conformance::probabilistic_classifier(&classifier).assert();
    Conformance::multi_label(&classifier.bootstrap(false).max_bins(16).multi_label()).assert();
    let regressor = RandomForestRegressor::new().n_estimators(12);
    Conformance::regressor(&regressor).assert();
    Conformance::vector_regressor(&regressor.max_bins(None).max_samples(0.5).multi_output())
        .assert();
}

#[test]
fn extra_trees() {
    Conformance::probabilistic_classifier(&ExtraTreesClassifier::new().n_estimators(5)).assert();
    Conformance::regressor(&ExtraTreesRegressor::new().n_estimators(5)).assert();
}

#[test]
fn boosted_classifiers() {
    let boosting = HistGradientBoostingClassifier::new().max_iter(20).learning_rate(0.3);
    Conformance::probabilistic_classifier(&boosting).assert();
    let exact = boosting.early_stopping(false).max_bins(16).max_features(0.7);
    Conformance::probabilistic_classifier(&exact).assert();
}

#[test]
fn boosting_with_noise_and_symmetric_trees() {
    for &policy in GrowPolicy::ALL {
        let classifier = HistGradientBoostingClassifier::new().max_iter(12).early_stopping(false);
        let classifier = classifier.learning_rate(0.4).grow_policy(policy).random_strength(0.5);
        Conformance::probabilistic_classifier(&classifier.max_features_per_tree(0.8)).assert();
    }
    let regressor = HistGradientBoostingRegressor::new().max_iter(12).early_stopping(false);
    Conformance::regressor(&regressor.learning_rate(0.3).grow_policy(GrowPolicy::Symmetric))
        .assert();
}

#[test]
fn boosting_with_random_thresholds() {
    let regressor = HistGradientBoostingRegressor::new().max_iter(12).early_stopping(false);
    Conformance::regressor(&regressor.learning_rate(0.3).random_thresholds(true)).assert();
}

#[test]
fn boosted_regressors() {
    let boosting = HistGradientBoostingRegressor::new().max_iter(12).learning_rate(0.3);
    Conformance::regressor(&boosting.clone().subsample(0.7)).assert();
    for &loss in BoostingRegressorLoss::ALL {
        let exact = boosting.clone().early_stopping(false).loss(loss);
        let exact = exact.quantile(if loss == BoostingRegressorLoss::Quantile { 0.8 } else { 0.5 });
        Conformance::regressor(&exact).assert();
    }
}

fn tree() -> DecisionTreeClassifier {
    DecisionTreeClassifier::new().max_depth(3)
}

fn regression_tree() -> DecisionTreeRegressor {
    DecisionTreeRegressor::new().max_depth(3)
}

#[test]
fn ada_boost() {
    Conformance::probabilistic_classifier(&AdaBoostClassifier::new().n_estimators(10)).assert();
    Conformance::regressor(&AdaBoostRegressor::new().n_estimators(6)).assert();
}

#[test]
fn reductions() {
    Conformance::probabilistic_classifier(&OneVsRestClassifier::new(tree())).assert();
    Conformance::classifier(&OneVsOneClassifier::new(tree())).assert();
    Conformance::vector_regressor(&MultiOutputRegressor::new(regression_tree())).assert();
    Conformance::multi_label(&MultiOutputClassifier::new(tree())).assert();
    Conformance::multi_label(&ClassifierChain::new(tree()).order(vec![2, 0, 1])).assert();
}

#[test]
fn bagging() {
    Conformance::probabilistic_classifier(&BaggingClassifier::new(tree())).assert();
    Conformance::classifier(&Bagging::hard(tree())).assert();
    Conformance::regressor(&BaggingRegressor::new(regression_tree())).assert();
}

#[test]
fn voting() {
    let members = (tree(), ExtraTreesClassifier::new().n_estimators(2));
    Conformance::probabilistic_classifier(&VotingClassifier::soft(members.clone())).assert();
    Conformance::classifier(&VotingClassifier::hard(members).weights([2.0, 3.0])).assert();
    let members = vec![regression_tree(), regression_tree().max_depth(1)];
    Conformance::regressor(&VotingRegressor::new(members)).assert();
}

#[test]
fn stacking() {
    let stacking = StackingClassifier::new((tree(), tree().max_depth(1)), tree()).cv(3);
    Conformance::probabilistic_classifier(&stacking).assert();
    Conformance::classifier(&Stacking::on_scores(vec![tree()], tree()).cv(3)).assert();
    let stacking = StackingRegressor::new(vec![regression_tree()], regression_tree()).cv(3);
    Conformance::regressor(&stacking).assert();
}
