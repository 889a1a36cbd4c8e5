//! Values from `tests/reference/generate.py`.

use ml_core::{Classes, Numbers};
use ml_linear::Inference;
use serde_json::Value;

use super::*;

pub(crate) fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

struct Reference {
    all: Value,
    x: DMatrix<f64>,
}

impl Reference {
    fn new() -> Self {
        let all: Value = serde_json::from_str(include_str!("../reference/linear.json")).unwrap();
        Self { x: DMatrix::from_row_slice(40, 3, &numbers(&all["x"])), all }
    }

    fn regression(&self) -> Samples<'_, Numbers> {
        Samples::new(&self.x, Numbers::new(numbers(&self.all["y"])).unwrap()).unwrap()
    }

    fn classification(&self, n_classes: usize) -> Samples<'_, Classes> {
        let classes =
            numbers(&self.all["classes"]).into_iter().map(|y| (y as usize).min(n_classes - 1));
        Samples::new(&self.x, Classes::new(classes.collect(), n_classes).unwrap()).unwrap()
    }

    fn weighted<'a, T: ml_core::Target>(&self, data: Samples<'a, T>) -> Samples<'a, T> {
        data.with_weights(numbers(&self.all["weights"])).unwrap()
    }

    #[track_caller]
    fn check(&self, name: &str, coefficients: &DMatrix<f64>, intercepts: &[f64]) {
        assert_close(
            coefficients.transpose().as_slice(),
            &numbers(&self.all[name]["coefficients"]),
            1e-7,
        );
        assert_close(intercepts, &numbers(&self.all[name]["intercepts"]), 1e-7);
    }

    #[track_caller]
    fn check_inference(&self, name: &str, inference: Inference) {
        let summary =
            inference.intercepts.iter().chain(&inference.coefficients).flat_map(|estimate| {
                let (low, high) = estimate.interval(0.9).unwrap();
                [estimate.value, estimate.std_error, estimate.p_value(), low, high]
            });
        assert_close(&summary.collect::<Vec<_>>(), &numbers(&self.all[name]), 1e-8);
    }
}

#[test]
fn regressors_match_scikit_learn() {
    let (reference, context) = (Reference::new(), Context::new());
    let data = reference.weighted(reference.regression());
    for (name, model) in [
        ("least_squares", LinearRegression::new().learn(&data, &context)),
        ("ridge", Ridge::new().alpha(3.0).learn(&data, &context)),
        (
            "ridge_through_origin",
            Ridge::new().alpha(3.0).fit_intercept(false).learn(&data, &context),
        ),
    ] {
        let model = model.unwrap();
        reference.check(name, model.coefficients(), model.intercepts());
    }
    let model =
        RidgeCv::new().alphas(vec![0.01, 1.0, 100.0]).learn(&reference.regression(), &context);
    let errors = model.unwrap().mean_errors();
    assert_close(&errors, &numbers(&reference.all["leave_one_out"]), 1e-10);
}

#[test]
fn logistic_regression_matches_scikit_learn() {
    let (reference, default) = (Reference::new(), LogisticRegression::new);
    for (name, learner, data) in [
        ("binary", default().c(0.5), reference.weighted(reference.classification(2))),
        ("multinomial", default().c(0.5), reference.weighted(reference.classification(3))),
        ("balanced", default().class_weight(ClassWeight::Balanced), reference.classification(3)),
    ] {
        let model = learner.learn(&data, &Context::new()).unwrap();
        reference.check(name, model.coefficients(), model.intercepts());
    }
}

#[test]
fn inference_matches_statsmodels() {
    let (reference, context) = (Reference::new(), Context::new());
    let model = LinearRegression::new().learn(&reference.regression(), &context).unwrap();
    reference.check_inference("least_squares_inference", model.inference().unwrap());
    let model =
        LogisticRegression::new().c(f64::INFINITY).learn(&reference.classification(2), &context);
    reference.check_inference("logistic_inference", model.unwrap().inference().unwrap());
}

#[test]
fn students_t_matches_scipy_at_any_sample_size() {
    let reference = Reference::new();
    let model = LinearRegression::new().learn(&reference.regression(), &Context::new()).unwrap();
    let mut estimate = model.inference().unwrap().coefficients[0];
    for case in reference.all["student"].as_array().unwrap().iter().map(numbers) {
        (estimate.value, estimate.std_error, estimate.degrees_of_freedom) =
            (2.5, 1.0, Some(case[0]));
        assert_close(
            &[estimate.p_value(), estimate.interval(0.95).unwrap().1 - 2.5],
            &case[1..],
            1e-7,
        );
    }
    estimate.std_error = 0.0;
    for freedom in [Some(3.0), None] {
        estimate.degrees_of_freedom = freedom;
        assert_eq!((estimate.p_value(), estimate.interval(0.95)), (0.0, Ok((2.5, 2.5))));
    }
}

#[test]
fn lasso_and_elastic_net_match_scikit_learn() {
    let (reference, context) = (Reference::new(), Context::new());
    let data = reference.weighted(reference.regression());
    let model = Lasso::new().alpha(0.45).tol(1e-11).learn(&data, &context).unwrap();
    reference.check("lasso", model.coefficients(), model.intercepts());
    let model =
        ElasticNet::new().alpha(0.2).l1_ratio(0.3).tol(1e-11).learn(&data, &context).unwrap();
    reference.check("elastic_net", model.coefficients(), model.intercepts());

    let split = |fold| {
        let (test, train) = (0..40).partition(|row| row % 4 == fold);
        ml_core::split::Split { train, test }
    };
    let search = LassoCv::new().n_alphas(5).eps(0.01).tol(1e-11);
    let search = search.splitter((0..4).map(split).collect::<Vec<_>>());
    let model = search.learn(&reference.regression(), &context).unwrap();
    reference.check("lasso_cv", model.coefficients(), model.intercepts());
    assert_close(&model.alphas(), &numbers(&reference.all["lasso_alphas"]), 1e-10);
    assert_close(
        model.mse_path().transpose().as_slice(),
        &numbers(&reference.all["mse_path"]),
        1e-7,
    );
}

#[test]
fn l1_logistic_regression_matches_scikit_learn() {
    let reference = Reference::new();
    for (name, n_classes, l1_ratio) in [("l1_binary", 2, 1.0), ("l1_multinomial", 3, 0.6)] {
        let data = reference.weighted(reference.classification(n_classes));
        let learner = LogisticRegression::new().c(0.3).l1_ratio(l1_ratio).tol(1e-13);
        let model = learner.learn(&data, &Context::new()).unwrap();
        // One constant on the intercepts of all classes changes nothing. scikit-learn's sum to 0.
        let common = if n_classes > 2 { model.intercepts().iter().sum::<f64>() / 3.0 } else { 0.0 };
        let intercepts: Vec<f64> = model.intercepts().iter().map(|b| b - common).collect();
        reference.check(name, model.coefficients(), &intercepts);
    }
}

#[test]
fn other_losses_match_scikit_learn() {
    let (reference, context) = (Reference::new(), Context::new());
    let data = reference.weighted(reference.regression());
    for (name, quantile, alpha) in [("quantile", 0.7, 0.0), ("quantile_l1", 0.3, 0.15)] {
        let model = QuantileRegressor::new()
            .quantile(quantile)
            .alpha(alpha)
            .learn(&data, &context)
            .unwrap();
        reference.check(name, model.coefficients(), model.intercepts());
    }
    let sizes = Numbers::new(data.target().values().iter().map(|y| y.abs()).collect()).unwrap();
    let model = PoissonRegressor::new()
        .alpha(0.1)
        .learn(&data.with_target(sizes).unwrap(), &context)
        .unwrap();
    reference.check("poisson", model.coefficients(), model.intercepts());
    // scikit-learn's optimizer stops at about five digits here, whatever its tolerance.
    let model = HuberRegressor::new().alpha(0.5).learn(&data, &context).unwrap();
    assert_close(
        model.coefficients().as_slice(),
        &numbers(&reference.all["huber"]["coefficients"]),
        1e-4,
    );
    assert_close(model.intercepts(), &numbers(&reference.all["huber"]["intercepts"]), 1e-4);
}

#[test]
fn sgd_nears_the_limit_of_scikit_learns() {
    let (reference, context) = (Reference::new(), Context::new());
    let rows = reference.x.rows(0, 8);
    let learner = SgdRegressor::new().alpha(0.05).tol(1e-7);
    let model = learner.learn(&reference.regression(), &context).unwrap();
    assert_close(&model.predict(&rows).unwrap(), &numbers(&reference.all["sgd_squared"]), 0.02);
    let learner = SgdClassifier::new().alpha(0.05).tol(1e-7);
    let model = learner.learn(&reference.classification(2), &context).unwrap();
    let margins = model.decision_function(&rows).unwrap().column(1) * 2.0;
    assert_close(margins.as_slice(), &numbers(&reference.all["sgd_hinge"]), 0.05);
}
