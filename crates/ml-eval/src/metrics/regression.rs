//! Metrics of predicted numbers.

use ml_core::loss::{Absolute, Loss, Quantile, Squared};
use ml_core::statistics::{Moments, quantile};
use ml_core::{Error, Numbers, Result};

use super::{Rows, Values, metric};

/// The mean of (predicted − true)².
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MeanSquaredError;

/// The square root of the [`MeanSquaredError`], in the target's units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct RootMeanSquaredError;

/// The mean of |predicted − true|.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MeanAbsoluteError;

/// The share of the target's variance that the predictions explain. Undefined for a constant target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct R2;

/// The weighted median of |predicted − true|.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MedianAbsoluteError;

/// The mean of |predicted − true| / |true|, as a share. It is undefined if a true value is 0, where
/// scikit-learn gives a huge number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MeanAbsolutePercentageError;

/// The loss of a prediction of this quantile.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PinballLoss(pub f64);

fn risk(loss: impl Loss, truth: &Numbers, predicted: &Values, rows: Rows<'_>) -> Result<f64> {
    loss.check()?;
    rows.mean(|row| loss.value(truth.values()[row], predicted.0[row]))
}

metric!(MeanSquaredError: Numbers, Values, Loss; |_, y, p, rows| Ok(2.0 * risk(Squared, y, p, rows)?));
metric!(MeanAbsoluteError: Numbers, Values, Loss; |_, y, p, rows| risk(Absolute, y, p, rows));
metric!(RootMeanSquaredError: Numbers, Values, Loss; |_, y, p, rows| {
    Ok((2.0 * risk(Squared, y, p, rows)?).sqrt())
});
metric!(R2: Numbers, Values, Score; |_, y, p, rows| {
    let deviation = Moments::of(rows.iter().map(|(row, weight)| (y.values()[row], weight))).deviation;
    if deviation == 0.0 {
        return Err(Error::Degenerate("R² is undefined for a constant target".to_owned()));
    }
    Ok(1.0 - rows.mean(|row| ((p.0[row] - y.values()[row]) / deviation).powi(2))?)
});
metric!(PinballLoss: Numbers, Values, Loss; |&PinballLoss(quantile), y, p, rows| {
    risk(Quantile { quantile }, y, p, rows)
});
metric!(MedianAbsoluteError: Numbers, Values, Loss; |_, y, p, rows| {
    let finite = risk(Absolute, y, p, rows)?;
    let errors = rows.iter().map(|(row, weight)| ((p.0[row] - y.values()[row]).abs(), weight));
    Ok(quantile(&mut errors.collect::<Vec<_>>(), 0.5).unwrap_or(finite))
});
metric!(MeanAbsolutePercentageError: Numbers, Values, Loss; |_, y, p, rows| {
    if rows.iter().any(|(row, _)| y.values()[row] == 0.0) {
        return Err(Error::Degenerate("a percentage error is undefined where the target is 0".to_owned()));
    }
    rows.mean(|row| ((p.0[row] - y.values()[row]) / y.values()[row]).abs())
});
