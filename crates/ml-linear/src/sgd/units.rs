//! The units in which descent measures features and scores, learned from the batches so far.

use std::ops::Range;

use ml_core::loss::Loss;
use ml_core::parallel::reduce_chunks;
use ml_core::statistics::{UsualWeight, map_columns, quantile};
use ml_core::{Result, Samples, Target, WeightKind, check, random};
use ml_linalg::{Design, Rows, add_scaled};
use rand::seq::index;
use serde::{Deserialize, Serialize};

/// `data` with no row weighing over ten times as much as all usual rows together. Such a row has its way
/// already, and a heavier one would take every step. A cross-tabulation keeps its counts.
pub(super) fn with_capped_weights<'a, T: Target>(data: &Samples<'a, T>) -> Result<Samples<'a, T>> {
    const MOST_TOTALS: f64 = 10.0;
    let Some(weights) = data.weights() else { return Ok(data.clone()) };
    let usual = UsualWeight::of(weights.iter().copied()).most;
    let most = MOST_TOTALS * weights.iter().map(|weight| weight.min(usual)).sum::<f64>();
    if weights.iter().all(|&weight| weight <= most) || WeightKind::is_cross_tabulation(data) {
        return Ok(data.clone());
    }
    data.reweighted(weights.iter().map(|weight| weight.min(most)).collect())
}

/// Enough of so many rows to tell where a descent should start.
pub(super) fn sample(rows: usize) -> Vec<usize> {
    index::sample(&mut random::stream(0, 0), rows, rows.min(2000)).into_vec()
}

/// Each column is measured from its median in the first batch, in units of the root mean square of the
/// cells that differ from it. That standardises a full column, and leaves a mostly zero one sparse.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Columns {
    pub(super) origin: Vec<f64>,
    /// For each column, the weight of the cells off the origin and their weighted sum of squares.
    sums: Vec<[f64; 2]>,
    pub(super) weight: f64,
    rows: f64,
}

impl Columns {
    pub(super) fn new<T: Target>(data: &Samples<'_, T>, center: bool) -> Result<Self> {
        let mut origin = vec![0.0; data.ncols()];
        if center {
            let sample = data.select(&sample(data.nrows()))?;
            origin = map_columns(sample.x(), sample.weights(), |_, cells| {
                quantile(cells, 0.5).unwrap_or(0.0)
            });
        }
        Ok(Self { sums: vec![[0.0; 2]; origin.len()], origin, weight: 0.0, rows: 0.0 })
    }

    /// The number of columns, unless a loaded one disagrees with itself.
    pub(super) fn width(&self) -> Option<usize> {
        (self.sums.len() == self.origin.len()).then_some(self.sums.len())
    }

    /// Takes account of `data`, and returns its rows in the new units.
    pub(super) fn absorb<T: Target>(&mut self, data: &Samples<'_, T>) -> Result<Rows> {
        data.x().check_width(self.origin.len())?;
        let design = Design::shifted(data.x(), self.origin.clone());
        let mut rows = Rows::new(&design);
        let part = |range: Range<usize>| {
            let mut sums = vec![[0.0; 2]; self.sums.len()];
            for row in range {
                let weight = data.weight(row);
                rows.for_each_stored(row, |j, x| {
                    sums[j][0] += if x == 0.0 { 0.0 } else { weight };
                    sums[j][1] += weight * x * x;
                });
            }
            sums.into_flattened()
        };
        let sums = reduce_chunks(rows.nrows(), design.rows_per_task(), part, |mut a, b| {
            add_scaled(&mut a, 1.0, &b);
            a
        });
        add_scaled(self.sums.as_flattened_mut(), 1.0, &sums);
        check::no_overflow(self.sums.as_flattened())?;
        self.weight += data.total_weight();
        self.rows += data.nrows() as f64;
        rows.scale_columns(&self.factors());
        Ok(rows)
    }

    /// What each column is multiplied by; 0 if it has not varied.
    pub(super) fn factors(&self) -> Vec<f64> {
        let factor = |&[weight, squares]: &[f64; 2]| {
            if squares > 0.0 { weight.sqrt() / squares.sqrt() } else { 0.0 }
        };
        self.sums.iter().map(factor).collect()
    }

    /// The mean squared length of a row, which is also its mean number of cells off the origin.
    pub(super) fn mean_norm(&self) -> f64 {
        self.sums.iter().map(|sums| sums[0]).sum::<f64>() / self.weight
    }

    /// A factor on each column's penalty. Mostly zero columns are penalised as if their part of a row had a
    /// length of at most 2. The many words of a text would otherwise be nearly free to fit noise.
    pub(super) fn strengths(&self) -> Vec<f64> {
        let empty = self.sums.iter().map(|sums| 1.0 - sums[0] / self.weight);
        let cells: f64 = empty.clone().map(|share| share * (1.0 - share)).sum();
        empty.map(|share| (share * cells / 4.0).max(1.0)).collect()
    }

    pub(super) fn mean_weight(&self) -> f64 {
        self.weight / self.rows
    }
}

/// How far scores have to move, and how steep the loss is on the way.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    pub(super) score: f64,
    pub(super) slope: f64,
    /// A factor on the steps.
    pub(super) pace: f64,
    /// Whether steps shrink as the descent goes on.
    pub(super) anneals: bool,
}

impl Scale {
    /// Margins have no units, and those of well separated classes lie several apart.
    pub(super) fn of_margins(loss: &dyn Loss) -> Self {
        // A loss that asks for no margin, as the perceptron's, would shrink the scores with the steps.
        Self { score: 1.0, slope: 1.0, pace: 4.0, anneals: loss.value(1.0, 0.0) != 0.0 }
    }
}

/// How a constant score fares under the loss. That gives units for a loss of any form: for the squared
/// one, both are the target's standard deviation.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) score: f64,
    /// Weighted sums of 1, the loss and the squared slope.
    sums: [f64; 3],
}

impl Baseline {
    pub(super) fn at(score: f64) -> Self {
        Self { score, sums: [0.0; 3] }
    }

    /// The constant with the least loss on (target, weight) pairs, by bisection of the slope.
    pub(super) fn best(loss: &dyn Loss, rows: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        const HALVINGS: usize = 100;
        let slope =
            |score: f64| rows.clone().map(|(y, w)| w * loss.gradient(y, score)).sum::<f64>();
        let largest = rows.clone().map(|row| row.0.abs()).fold(0.0, f64::max);
        let end = |sign: f64| {
            let widening = std::iter::successors(Some(sign * largest), |end| Some(2.0 * end));
            widening.take(HALVINGS).find(|&end| sign * slope(end) >= 0.0).unwrap_or(0.0)
        };
        let (mut low, mut high) = (end(-1.0), end(1.0));
        for _ in 0..HALVINGS {
            match low.midpoint(high) {
                middle if middle == low || middle == high => break,
                middle if slope(middle) < 0.0 => low = middle,
                middle => high = middle,
            }
        }
        Self::at(high)
    }

    pub(super) fn absorb(
        &mut self,
        loss: &dyn Loss,
        rows: impl Iterator<Item = (f64, f64)>,
    ) -> Result<()> {
        for (y, weight) in rows {
            let (value, slope) = loss.value_and_gradient(y, self.score);
            add_scaled(&mut self.sums, weight, &[1.0, value.abs(), slope * slope]);
        }
        check::no_overflow(&self.sums)
    }

    pub(super) fn scale(&self) -> Scale {
        let [weight, loss, squares] = self.sums;
        let slope = (squares / weight).sqrt();
        match 2.0 * loss / weight / slope {
            score if score.is_normal() => Scale { score, slope, pace: 1.0, anneals: true },
            // The constant fits every row so far.
            _ => Scale { score: 1.0, slope: 1.0, pace: 0.0, anneals: true },
        }
    }
}
