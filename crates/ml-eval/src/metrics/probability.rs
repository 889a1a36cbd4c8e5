//! Metrics of predicted probabilities.

use ml_core::{Classes, check};

use super::{Probabilities, metric};

/// The mean of −ln(probability of the true class). A probability of 0 counts as 2⁻⁵².
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct LogLoss;

/// The mean squared distance of the probabilities from the truth, halved for two classes so that it is
/// the usual (p − y)².
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct BrierScore;

pub(super) fn surprise(probability: f64) -> f64 {
    -probability.clamp(f64::EPSILON, 1.0).ln()
}

metric!(LogLoss: Classes, Probabilities, Loss; |_, y, p, rows| {
    check::count("probability columns", y.n_classes(), p.0.ncols())?;
    rows.mean(|row| surprise(p.0[(row, y.indices()[row])]))
});
metric!(BrierScore: Classes, Probabilities, Loss; |_, y, p, rows| {
    check::count("probability columns", y.n_classes(), p.0.ncols())?;
    let miss = |row: usize, class| (p.0[(row, class)] - f64::from(class == y.indices()[row])).powi(2);
    let distance = rows.mean(|row| (0..y.n_classes()).map(|class| miss(row, class)).sum())?;
    Ok(if y.n_classes() == 2 { distance / 2.0 } else { distance })
});
