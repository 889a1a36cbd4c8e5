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
fn boosted_regressors() {
    let boosting = HistGradientBoostingRegressor::new().max_iter(12).learning_rate(0.3);
    Conformance::regressor(&boosting.clone().subsample(0.7)).assert();
    for &loss in BoostingRegressionLoss::ALL {
        let exact = boosting.clone().early_stopping(false).loss(loss).quantile(0.8);
        Conformance::regressor(&exact).assert();
    }
}
