//! Absolute error as sums over rows.
//!
//! For each output the sums are a Fenwick tree (Fenwick, 1994) of weights and weighted residuals, by
//! the rank of the target within the node. Such trees add and subtract cell by cell, and give either
//! side's median and error in logarithmic time.

use ml_core::simd::each;
use ml_core::statistics;
use pulp::Simd;

use super::criterion::{Criterion, Outputs, Row, Summary, WEIGHT};

/// The mean over the outputs of the absolute error around the median.
///
/// [`Row::target`] is the row's position in the node. For each output, [`Summary::notes`] holds the
/// rank of each position and then the residuals in order.
pub(super) struct Absolute(pub Outputs);

impl Absolute {
    fn ranks_and_residuals<'a>(
        &self,
        node: &'a Summary,
    ) -> impl Iterator<Item = (&'a [f64], &'a [f64])> {
        let notes = node.notes.chunks_exact(node.notes.len() / self.0.n_outputs);
        notes.map(|notes| notes.split_at(notes.len() / 2))
    }
}

/// The error of rows of total `weight`. `cell(0)` has their sums, and the other cells their tree.
fn error(residuals: &[f64], weight: f64, cell: impl Fn(usize) -> [f64; 2]) -> f64 {
    let (mut rank, mut weight_below, mut sum_below) = (0, 0.0, 0.0);
    for stride in (0..=residuals.len().ilog2()).rev().map(|level| 1 << level) {
        if rank + stride < residuals.len() {
            let [more_weight, more_sum] = cell(rank + stride);
            if 2.0 * (weight_below + more_weight) < weight {
                rank += stride;
                weight_below += more_weight;
                sum_below += more_sum;
            }
        }
    }
    cell(0)[1] - 2.0 * sum_below + residuals[rank] * (2.0 * weight_below - weight)
}

impl Criterion for Absolute {
    fn summarise(&self, rows: &mut [Row], node: &mut Summary) {
        let (len, n_outputs) = (rows.len(), self.0.n_outputs);
        rows.iter_mut().enumerate().for_each(|(at, row)| row.target = at as f64);
        node.value.clear();
        node.notes.resize(2 * len * n_outputs, 0.0);
        let mut risks = Vec::with_capacity(n_outputs);
        let mut order: Vec<usize> = (0..len).collect();
        for (output, notes) in node.notes.chunks_exact_mut(2 * len).enumerate() {
            let target = |row: &Row| self.0.of(row)[output];
            let mut pairs: Vec<_> = rows.iter().map(|row| (target(row), row.weight)).collect();
            order.sort_unstable_by(|&a, &b| pairs[a].0.total_cmp(&pairs[b].0));
            let median = statistics::quantile(&mut pairs, 0.5).unwrap_or(0.0);
            for (rank, &at) in order.iter().enumerate() {
                notes[at] = rank as f64;
                notes[len + rank] = target(&rows[at]) - median;
            }
            node.value.push(median);
            risks.push(pairs.iter().map(|(y, weight)| weight * (y - median).abs()).sum());
        }
        node.risk = risks.iter().sum::<f64>() / n_outputs as f64;
        Summary::direct(&mut node.directions, &risks);
        node.add_up(self, rows, 2 + 2 * len * n_outputs);
    }

    fn target_terms(&self, node: &Summary, row: &Row, mut add: impl FnMut(usize, f64)) {
        for (output, (ranks, residuals)) in self.ranks_and_residuals(node).enumerate() {
            let (start, rank) = (2 * ranks.len() * output, ranks[row.target as usize] as usize);
            let weighted = row.weight * residuals[rank];
            add(start + 1, weighted);
            let mut cell = rank + 1;
            while cell < ranks.len() {
                add(start + 2 * cell, row.weight);
                add(start + 2 * cell + 1, weighted);
                cell += 1 << cell.trailing_zeros();
            }
        }
    }

    fn gains<S: Simd, const N: usize>(&self, _: S, node: &Summary, left: &[[f64; N]]) -> [f64; N] {
        each(|i| {
            let (mut risk, weight) = (0.0, left[WEIGHT][i]);
            for (output, (_, residuals)) in self.ranks_and_residuals(node).enumerate() {
                let start = 2 + 2 * residuals.len() * output;
                let (part, all) = (&left[start..], &node.total[start..]);
                risk += error(residuals, weight, |at| [part[2 * at][i], part[2 * at + 1][i]]);
                risk += error(residuals, node.total[WEIGHT] - weight, |at| {
                    [all[2 * at] - part[2 * at][i], all[2 * at + 1] - part[2 * at + 1][i]]
                });
            }
            node.risk - risk / self.0.n_outputs as f64
        })
    }

    fn vectorises(&self) -> bool {
        false
    }

    /// The side of the median, so that outliers do not decide the order.
    fn along(&self, node: &Summary, output: usize, row: &Row) -> f64 {
        let (target, median) = (self.0.of(row)[output], node.value[output]);
        f64::from(target > median) - f64::from(target < median)
    }
}
