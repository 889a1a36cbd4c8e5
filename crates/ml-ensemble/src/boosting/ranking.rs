//! The LambdaRank objective (Burges, 2010).
//!
//! Each pair of rows in a group whose grades differ has the logistic loss of the gap between their scores, weighed by
//! how much the group's NDCG would change if they swapped places.

use ml_core::Result;
use rayon::prelude::*;

use super::custom::{Derivatives, Evaluation, WholeLoss};
use super::part::Part;

/// A pair's weight is divided by its gap in scores plus this, so that pairs that are still close get the most work.
const LEAST_GAP: f64 = 0.01;
/// Keeps the ratio of two exponentials defined.
const LEAST_ODDS: f64 = 1e-150;
const GROUPS_PER_TASK: usize = 16;

pub(super) struct Lists {
    groups: Vec<List>,
    /// The weight of each place in a list.
    discounts: Vec<f64>,
    truncation: usize,
    ndcg_at: usize,
    shares: Vec<f64>,
}

/// A group in which the order matters.
struct List {
    rows: Vec<usize>,
    /// The gain of each, over the best sum for the top `truncation`.
    gains: Vec<f64>,
    /// The best sum of those gains for the top `ndcg_at`.
    ideal: f64,
}

#[derive(Clone, Copy)]
struct Entry {
    row: usize,
    gain: f64,
    score: f64,
    odds: f64,
    gradient: f64,
    hessian: f64,
}

impl Lists {
    /// Each row has the number of its set, training or validation, and its group there.
    pub(super) fn new(
        part: &Part<'_>,
        groups: &[(usize, usize)],
        truncation: usize,
        ndcg_at: usize,
    ) -> Self {
        let mut rows = Vec::from_iter((0..groups.len()).filter(|&row| part.weights.count(row) > 0));
        rows.sort_by_key(|&row| groups[row]);
        let members: Vec<_> = rows.chunk_by(|&a, &b| groups[a] == groups[b]).collect();
        let longest = members.iter().map(|rows| rows.len()).max().unwrap_or(0);
        let discounts =
            Vec::from_iter((0..longest).map(|place| (place as f64 + 2.0).log2().recip()));
        let mut shares = vec![0.0; groups.len()];
        let list = |rows: &[usize]| {
            let top = rows.iter().map(|&row| part.targets[row]).fold(0.0, f64::max);
            // In units of the greatest, so that no grade overflows.
            let gain = |&row: &usize| (part.targets[row] - top).exp2() - (-top).exp2();
            let mut best: Vec<_> = rows.iter().map(gain).collect();
            best.sort_unstable_by(|a, b| b.total_cmp(a));
            let sum = |k: usize| {
                best.iter()
                    .zip(&discounts)
                    .take(k)
                    .map(|(gain, discount)| gain * discount)
                    .sum::<f64>()
            };
            let (whole, ideal) = (sum(truncation), sum(ndcg_at));
            (whole > 0.0).then(|| {
                rows.iter().for_each(|&row| shares[row] = (rows.len() as f64).recip());
                List {
                    rows: rows.to_vec(),
                    gains: rows.iter().map(|row| gain(row) / whole).collect(),
                    ideal: ideal / whole,
                }
            })
        };
        let groups = members.into_iter().filter_map(list).collect();
        Self { groups, discounts, truncation, ndcg_at, shares }
    }

    /// The rows of a list from the top, with their derivatives, and its NDCG.
    fn evaluate(&self, list: &List, scores: &[f64]) -> (Vec<Entry>, f64) {
        let top = list.rows.iter().map(|&row| scores[row]).fold(f64::MIN, f64::max);
        let entry = |(&row, &gain): (&usize, &f64)| {
            let odds = (scores[row] - top).exp().max(LEAST_ODDS);
            Entry { row, gain, score: scores[row], odds, gradient: 0.0, hessian: 0.0 }
        };
        let mut entries: Vec<_> = list.rows.iter().zip(&list.gains).map(entry).collect();
        entries.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (is_flat, mut total) = (entries[entries.len() - 1].score == top, 0.0);
        for place in 0..entries.len().min(self.truncation) {
            let (above, below) = entries.split_at_mut(place + 1);
            let own = &mut above[place];
            for (other, discount) in below.iter_mut().zip(&self.discounts[place + 1..]) {
                let gap = if is_flat { 1.0 } else { own.score - other.score + LEAST_GAP };
                // It is positive if the upper row is the better one.
                let change = (own.gain - other.gain) * (self.discounts[place] - discount) / gap;
                let upset = other.odds / (own.odds + other.odds);
                let pull = change * if change > 0.0 { upset } else { 1.0 - upset };
                let curvature = change.abs() * upset * (1.0 - upset);
                (own.gradient, other.gradient) = (own.gradient - pull, other.gradient + pull);
                (own.hessian, other.hessian) = (own.hessian + curvature, other.hessian + curvature);
                total += 2.0 * pull.abs();
            }
        }
        // A group with many wrong pairs counts for more, but not in proportion.
        let factor = if total > 0.0 { total.ln_1p() / total / std::f64::consts::LN_2 } else { 0.0 };
        entries.iter_mut().for_each(|own| {
            (own.gradient, own.hessian) = (factor * own.gradient, factor * own.hessian)
        });
        let (mut discounts, mut sum) = (self.discounts.iter().take(self.ndcg_at), 0.0);
        for tied in entries.chunk_by(|a, b| a.score == b.score) {
            let mean = tied.iter().map(|own| own.gain).sum::<f64>() / tied.len() as f64;
            sum += mean * discounts.by_ref().take(tied.len()).sum::<f64>();
        }
        (entries, sum / list.ideal)
    }
}

impl WholeLoss for Lists {
    fn update(&self, _: &Part<'_>, scores: &[f64], state: &mut Evaluation) -> Result<()> {
        let lists = self.groups.par_iter().with_min_len(GROUPS_PER_TASK);
        let found: Vec<_> = lists.map(|list| self.evaluate(list, scores)).collect();
        let Derivatives { gradients, hessians, values } = &mut state.by_row;
        [&mut *gradients, hessians, values]
            .into_iter()
            .for_each(|list| list.resize(scores.len(), 0.0));
        for (entries, ndcg) in found {
            for Entry { row, gradient, hessian, .. } in entries {
                (gradients[row], hessians[row], values[row]) = (gradient, hessian, 1.0 - ndcg);
            }
        }
        Ok(())
    }

    fn share(&self, row: usize) -> f64 {
        self.shares[row]
    }
}
