//! What the size of a row's weight means.

use std::collections::BTreeSet;

use super::{Samples, Target, TargetView};
use crate::Result;

/// Whole weights up to this mean do little harm as counts, even where they are none.
const MOST_SMALL_MEAN: f64 = 10.0;
/// A table of counts lists at least one in this many of the combinations of its values.
const MOST_COMBINATIONS_PER_ROW: usize = 10;

crate::choice! {
    /// What the size of a row's weight means.
    ///
    /// Learners take every weight as a count. Survey weights in the thousands would then switch off
    /// penalties, leaf sizes and early stopping, and make every p-value 0.
    pub enum WeightKind {
        /// Weight k says that the row occurred k times.
        Counts = "counts",
        /// Only the ratios matter, as with survey weights, exposures and importances. They are divided
        /// by their mean.
        Relative = "relative",
    }
}

impl WeightKind {
    /// What the weights of `data` appear to be.
    ///
    /// They are counts if they are whole numbers, and either their mean is at most 10 or the rows are a
    /// cross-tabulation: all different, at least a tenth of the combinations of their values, and with no
    /// column of more values than half the rows.
    /// Taking counts as relative understates the evidence, which is the safer mistake.
    pub fn of<T: Target>(data: &Samples<'_, T>) -> Self {
        let Some(weights) = data.weights() else { return Self::Counts };
        let are_whole = weights.iter().all(|weight| weight.fract() == 0.0);
        if are_whole
            && (mean_above_zero(weights) <= MOST_SMALL_MEAN || Self::is_cross_tabulation(data))
        {
            Self::Counts
        } else {
            Self::Relative
        }
    }

    #[doc(hidden)]
    pub fn is_cross_tabulation<T: Target>(data: &Samples<'_, T>) -> bool {
        let (x, most) = (data.x(), MOST_COMBINATIONS_PER_ROW * data.nrows());
        let mut values = vec![BTreeSet::new(); data.ncols()];
        let (mut rows, mut combinations) = (BTreeSet::new(), 1.0);
        let mut cells = vec![0.0_f64; data.ncols()];
        for row in 0..data.nrows() {
            x.copy_rows(row..row + 1, &mut cells);
            let bits: Vec<u64> =
                (cells.iter().copied().chain(target_of(data, row))).map(f64::to_bits).collect();
            values.resize(bits.len(), BTreeSet::new());
            for (seen, &value) in values.iter_mut().zip(&bits) {
                if seen.insert(value) && seen.len() > 1 {
                    combinations *= seen.len() as f64 / (seen.len() - 1) as f64;
                }
            }
            let is_fine = values.iter().any(|seen| seen.len() > data.nrows().div_ceil(2).max(2));
            if is_fine || combinations.round() > most as f64 || !rows.insert(bits) {
                return false;
            }
        }
        true
    }

    /// The same rows with weights that a learner can take as counts.
    pub fn apply<'a, T: Target>(self, data: Samples<'a, T>) -> Result<Samples<'a, T>> {
        let Some(weights) = data.weights().filter(|_| self == Self::Relative) else {
            return Ok(data);
        };
        // Equal weights must give exactly 1, whatever the rounding of their sum.
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let shares: Vec<f64> = weights.iter().map(|weight| weight / largest).collect();
        let mean = mean_above_zero(&shares);
        data.with_weights(shares.iter().map(|share| share / mean).collect())
    }
}

fn mean_above_zero(weights: &[f64]) -> f64 {
    weights.iter().sum::<f64>() / weights.iter().filter(|&&weight| weight > 0.0).count() as f64
}

fn target_of<T: Target>(data: &Samples<'_, T>, row: usize) -> Vec<f64> {
    match data.target().view() {
        TargetView::Numbers(y) => vec![y.values()[row]],
        TargetView::Vectors(y) => y.values().row(row).iter().copied().collect(),
        TargetView::Classes(y) => vec![y.indices()[row] as f64],
        TargetView::ClassSets(y) => y.indicators().row(row).iter().map(|&has| has.into()).collect(),
        TargetView::PartialClasses(y) => vec![y.indices()[row].map_or(-1.0, |class| class as f64)],
        TargetView::None => Vec::new(),
    }
}
