use ml_testkit::Conformance;

use super::*;

#[test]
fn linear_regression() {
    Conformance::regressor(&LinearRegression::new()).assert();
    Conformance::regressor(&LinearRegression::new().fit_intercept(false)).assert();
    Conformance::vector_regressor(&LinearRegression::new().multi_output()).assert();
}

#[test]
fn ridge() {
    Conformance::regressor(&Ridge::new()).assert();
    Conformance::regressor(&Ridge::new().fit_intercept(false)).assert();
    Conformance::vector_regressor(&Ridge::new().multi_output()).assert();
}

#[test]
fn ridge_cv() {
    Conformance::regressor(&RidgeCv::new()).assert();
    Conformance::regressor(&RidgeCv::new().fit_intercept(false)).assert();
    Conformance::vector_regressor(&RidgeCv::new().multi_output()).assert();
}

#[test]
fn logistic_regression() {
    let default = LogisticRegression::new;
    for learner in [
        default(),
        default().c(f64::INFINITY),
        default().fit_intercept(false),
        default().class_weight(ClassWeight::Balanced),
    ] {
        Conformance::probabilistic_classifier(&learner).assert();
    }
}
