//! Tests of `ml-eval`.

mod ab;
mod calibration;
mod decisions;
mod folds;
mod learners;
mod metrics;
mod ranking;
mod sharing;
mod unsupervised;
mod validation;

fn reference(name: &str) -> Vec<f64> {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../reference/metrics.json")).unwrap();
    serde_json::from_value(all[name].clone()).unwrap()
}
