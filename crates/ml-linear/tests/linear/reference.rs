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
    let errors: Vec<f64> = model.unwrap().errors().iter().map(|trial| trial.1).collect();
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
