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
        default().l1_ratio(1.0),
        default().l1_ratio(0.5).fit_intercept(false),
        default().class_weight(ClassWeight::Balanced),
    ] {
        Conformance::probabilistic_classifier(&learner).assert();
    }
}

#[test]
fn lasso_and_elastic_net() {
    Conformance::regressor(&Lasso::new()).assert();
    Conformance::regressor(&Lasso::new().alpha(0.02).fit_intercept(false)).assert();
    Conformance::regressor(&ElasticNet::new()).assert();
    Conformance::regressor(&ElasticNet::new().alpha(0.05)).assert();
    Conformance::regressor(&LassoCv::new()).assert();
    Conformance::regressor(&ElasticNetCv::new()).assert();
}

#[test]
fn without_negative_coefficients() {
    Conformance::vector_regressor(&Ridge::new().positive(true).multi_output()).assert();
    Conformance::regressor(&ElasticNet::new().alpha(0.05).positive(true)).assert();
    Conformance::regressor(&Lasso::new().alpha(0.02).positive(true)).assert();
}

#[test]
fn huber_regressor() {
    Conformance::regressor(&HuberRegressor::new()).assert();
    Conformance::regressor(&HuberRegressor::new().fit_intercept(false)).assert();
}

#[test]
fn quantile_regressor() {
    Conformance::regressor(&QuantileRegressor::new()).assert();
    Conformance::regressor(&QuantileRegressor::new().quantile(0.9).alpha(0.01)).assert();
    Conformance::regressor(&QuantileRegressor::new().fit_intercept(false)).assert();
}

#[test]
fn poisson_regressor() {
    Conformance::regressor(&PoissonRegressor::new()).assert();
    Conformance::regressor(&PoissonRegressor::new().alpha(0.0).fit_intercept(false)).assert();
}

#[test]
fn sgd_regressor() {
    for &loss in SgdRegressorLoss::ALL {
        Conformance::regressor(&SgdRegressor::new().loss(loss)).assert();
    }
    Conformance::regressor(&SgdRegressor::new().l1_ratio(0.5).alpha(0.01)).assert();
    Conformance::regressor(&SgdRegressor::new().with_loss(ml_linear::loss::Poisson)).assert();
}

#[test]
fn sgd_classifier() {
    for &loss in SgdClassifierLoss::ALL {
        Conformance::classifier(&SgdClassifier::new().loss(loss)).assert();
    }
    Conformance::classifier(&SgdClassifier::new().fit_intercept(false)).assert();
}
