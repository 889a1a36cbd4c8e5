//! Metrics of predicted sets of classes.

use ml_core::{ClassSets, Result, check};

use super::probability::surprise;
use super::{Indicators, LabelProbabilities, metric};

/// The share of all yes-or-no decisions that are wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct HammingLoss;

/// The share of rows whose whole set is right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct SubsetAccuracy;

/// The mean log loss of all yes-or-no decisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct LabelLogLoss;

/// The function from a row to the mean of `loss(row, class, has the class)` over the classes.
fn mean_over_classes(
    truth: &ClassSets,
    columns: usize,
    loss: impl Fn(usize, usize, bool) -> f64,
) -> Result<impl Fn(usize) -> f64> {
    let has = truth.indicators();
    check::count("predicted classes", has.ncols(), columns)?;
    Ok(move |row| (0..columns).map(|j| loss(row, j, has[(row, j)])).sum::<f64>() / columns as f64)
}

fn share_wrong(truth: &ClassSets, predicted: &Indicators) -> Result<impl Fn(usize) -> f64> {
    mean_over_classes(truth, predicted.0.ncols(), |i, j, has| f64::from(predicted.0[(i, j)] != has))
}

metric!(HammingLoss: ClassSets, Indicators, Loss; |_, y, p, rows| rows.mean(share_wrong(y, p)?));
metric!(SubsetAccuracy: ClassSets, Indicators, Score; |_, y, p, rows| {
    let wrong = share_wrong(y, p)?;
    rows.mean(|row| f64::from(wrong(row) == 0.0))
});
metric!(LabelLogLoss: ClassSets, LabelProbabilities, Loss; |_, y, p, rows| {
    let loss = |i, j, has| surprise(if has { p.0[(i, j)] } else { 1.0 - p.0[(i, j)] });
    rows.mean(mean_over_classes(y, p.0.ncols(), loss)?)
});
