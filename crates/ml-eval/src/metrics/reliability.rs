//! Whether things that are said to happen 70% of the time do so.

use ml_core::scores::argmax;
use ml_core::{Classes, Result, check};

use super::{Probabilities, Rows, metric};

/// The weighted mean gap between stated and observed frequencies over a [`reliability_curve`] of ten bins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct CalibrationError;

/// The rows whose probability fell into one interval.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub struct ReliabilityBin {
    /// Their mean probability.
    pub stated: f64,
    /// The share of them in which the event happened.
    pub observed: f64,
    /// Their total weight.
    pub weight: f64,
}

/// Those of `bins` equal intervals of probability that have rows. The event is the second of two classes,
/// or with more classes that the most probable one is right.
pub fn reliability_curve(
    truth: &Classes,
    probabilities: &Probabilities,
    weights: Option<&[f64]>,
    bins: usize,
) -> Result<Vec<ReliabilityBin>> {
    check::between("the number of bins", bins, 1, 1000)?;
    binned(truth, probabilities, Rows::new(truth, probabilities, weights)?, bins)
}

fn binned(
    truth: &Classes,
    Probabilities(p): &Probabilities,
    rows: Rows<'_>,
    count: usize,
) -> Result<Vec<ReliabilityBin>> {
    check::count("probability columns", truth.n_classes(), p.ncols())?;
    check::no_overflow(p)?;
    let mut bins = vec![ReliabilityBin::default(); count];
    for (row, weight) in rows.iter() {
        let class = if p.ncols() == 2 { 1 } else { argmax(p.row(row).iter().copied()) };
        // An edge belongs to the bin below it.
        let bin = &mut bins[((p[(row, class)] * count as f64).ceil() as usize).clamp(1, count) - 1];
        bin.stated += weight * p[(row, class)];
        bin.observed += weight * f64::from(truth.indices()[row] == class);
        bin.weight += weight;
    }
    bins.retain(|bin| bin.weight > 0.0);
    bins.iter_mut().for_each(|bin| {
        (bin.stated, bin.observed) = (bin.stated / bin.weight, bin.observed / bin.weight)
    });
    Ok(bins)
}

metric!(CalibrationError: Classes, Probabilities, Loss; |_, y, p, rows| {
    let bins = binned(y, p, rows, 10)?;
    let gaps: f64 = bins.iter().map(|bin| bin.weight * (bin.stated - bin.observed).abs()).sum();
    Ok(gaps / bins.iter().map(|bin| bin.weight).sum::<f64>())
});
