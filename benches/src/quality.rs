//! Measures of quality that several workloads share. Lower is better.

use crate::arrays::Arrays;

fn mean_over_test_rows(arrays: &Arrays, output: &[f64], loss: impl Fn(i32, f64) -> f64) -> f64 {
    let truth = arrays.cells::<i32>("test_y");
    assert_eq!(truth.len(), output.len(), "one output for each test row");
    truth.iter().zip(output).map(|(&y, &out)| loss(y, out)).sum::<f64>() / truth.len() as f64
}

/// The share of `test_y` that differs from the predicted classes.
pub fn test_error(arrays: &Arrays, classes: &[f64]) -> f64 {
    mean_over_test_rows(arrays, classes, |y, class| f64::from(f64::from(y) != class))
}

/// The log loss on `test_y` of the probabilities of class 1.
pub fn test_log_loss(arrays: &Arrays, probabilities: &[f64]) -> f64 {
    mean_over_test_rows(arrays, probabilities, |y, p| -(if y == 1 { p } else { 1.0 - p }).ln())
}
