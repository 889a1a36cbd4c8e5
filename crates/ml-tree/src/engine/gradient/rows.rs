//! The rows of a growing tree in one part of a table: their gradients in fixed point, and which leaf each is in.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use rayon::prelude::*;

use super::exchange::{Histograms, Sizes, Split, Start, Totals};
use super::histogram::{Binned, Group, Pair, Sums};
use super::size::Size;
use super::{CHUNK, ROWS_PER_PIECE};
use crate::engine::column::{Column, Cut};
use crate::engine::{Buffer, ExactSum};

/// The rows whose derivatives are asked for together.
const BLOCK: usize = 256;

/// How much each row matters, and how many it stands for. An empty list means 1 for all.
#[derive(Debug, Default)]
pub struct Weights {
    /// The weights.
    pub weights: Vec<f64>,
    /// The counts.
    pub counts: Vec<u32>,
}

impl Weights {
    /// The weight of a row.
    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// The count of a row.
    #[inline(always)]
    pub fn count(&self, row: usize) -> u32 {
        self.counts.get(row).copied().unwrap_or(1)
    }
}

/// Row indices, of which each leaf has a range. Within a range they are in order.
#[derive(Debug, Default)]
struct Partition {
    rows: Vec<u32>,
    spare: Vec<u32>,
}

impl Partition {
    fn reset(&mut self, rows: &[u32]) -> Range<usize> {
        self.rows.clear();
        self.rows.extend_from_slice(rows);
        0..rows.len()
    }

    fn split(&mut self, range: Range<usize>, column: &Column, cut: &Cut) -> [Range<usize>; 2] {
        self.spare.resize(self.spare.len().max(range.len()), 0);
        let (rows, spare) = (&mut self.rows[range.clone()], &mut self.spare[..range.len()]);
        let separate =
            |(rows, spare): (&mut [u32], &mut [u32])| column.separate(cut, rows, spare, |&row| row);
        if rows.len() <= CHUNK {
            let left = separate((rows, spare));
            rows[left..].copy_from_slice(&spare[..range.len() - left]);
            return [range.start..range.start + left, range.start + left..range.end];
        }
        // Each chunk ends up in `spare`, its right side first, and is then copied to its two places.
        let stow = |(rows, spare): (&mut [u32], &mut [u32])| {
            let left = separate((rows, spare));
            spare[rows.len() - left..].copy_from_slice(&rows[..left]);
            left
        };
        let chunks = rows.par_chunks_mut(CHUNK).zip(spare.par_chunks_mut(CHUNK));
        let lefts: Vec<usize> = chunks.map(stow).collect();
        let (mut low, mut high) = rows.split_at_mut(lefts.iter().sum());
        let (middle, mut copies) = (range.start + low.len(), Vec::new());
        for (chunk, left) in spare.chunks(CHUNK).zip(lefts) {
            let (right, left) = chunk.split_at(chunk.len() - left);
            copies.extend(low.split_off_mut(..left.len()).zip(Some(left)));
            copies.extend(high.split_off_mut(..right.len()).zip(Some(right)));
        }
        copies.into_par_iter().with_min_len(4).for_each(|(to, from)| to.copy_from_slice(from));
        [range.start..middle, middle..range.end]
    }
}

/// What one part of a table keeps while a tree grows. It is used again for the next tree.
#[derive(Debug, Default)]
pub struct TreeRows {
    /// The gradient, Hessian and count of each training row, by row index.
    pub(super) gradients: Vec<Pair>,
    /// The training rows, and the others, which only follow the splits.
    partitions: [Partition; 2],
    /// Where each branch is in those two.
    ranges: Vec<[Range<usize>; 2]>,
    /// The groups of this tree's features, unless it uses all.
    drawn: Option<Vec<Group>>,
}

impl TreeRows {
    /// Begins a tree on the `training` rows, among `nrows`. Their weighted gradients and Hessians, all finite, come
    /// from `derivatives`, for a run of rows from a given one on. Both lists are in order. A row counts as at most
    /// `most_count`, which no limit can tell from more, and which leaves more bits for the Hessian.
    pub fn derive(
        &mut self,
        (nrows, [training, others]): (usize, [&[u32]; 2]),
        (weights, most_count): (&Weights, u32),
        derivatives: impl Fn(usize, &mut [(f64, f64)]) + Sync,
    ) -> Sizes {
        self.ranges = vec![[self.partitions[0].reset(training), self.partitions[1].reset(others)]];
        if self.gradients.len() != nrows {
            self.gradients = on_huge_pages(vec![[0; 2]; nrows]);
        }
        // Until the scale is known, each place holds the bits of the two floats.
        let evaluate = |(chunk, places): (usize, &mut [Pair])| {
            let (mut pairs, mut sizes) = ([(0.0, 0.0); BLOCK], Sizes::default());
            for (start, places) in (chunk * CHUNK..).step_by(BLOCK).zip(places.chunks_mut(BLOCK)) {
                derivatives(start, &mut pairs[..places.len()]);
                for (place, (gradient, hessian)) in places.iter_mut().zip(&pairs) {
                    *place = [gradient.to_bits() as i64, hessian.to_bits() as i64];
                }
            }
            let (mut gradients, mut hessians) = ([0; BLOCK], [0; BLOCK]);
            for rows in in_chunk(training, chunk).chunks(BLOCK) {
                for ((gradient, hessian), &row) in gradients.iter_mut().zip(&mut hessians).zip(rows)
                {
                    [*gradient, *hessian] = places[row as usize % CHUNK].map(|bits| bits as u64);
                }
                let count = |&row: &u32| u64::from(weights.count(row as usize).min(most_count));
                sizes = sizes.plus(Sizes {
                    gradients: Size::of(&gradients[..rows.len()]),
                    hessians: Size::of(&hessians[..rows.len()]),
                    count: if weights.counts.is_empty() {
                        rows.len() as u64
                    } else {
                        rows.iter().map(count).sum()
                    },
                });
            }
            sizes
        };
        self.gradients
            .par_chunks_mut(CHUNK)
            .enumerate()
            .map(evaluate)
            .reduce(Sizes::default, Sizes::plus)
    }

    /// Brings the derivatives to fixed point, and lays out the tree's features.
    pub fn start(&mut self, start: &Start, features: &Binned<'_>, weights: &Weights) -> Totals {
        self.drawn = None;
        self.drawn = start.features.as_ref().map(|own| features.groups(own.iter().copied()));
        let (judge, training) = (start.judge, &self.partitions[0].rows);
        let scales = (judge.gradient_unit.recip(), judge.hessian_unit.recip());
        let fix = |(chunk, places): (usize, &mut [Pair])| {
            let mut sums = Sums::default();
            for &row in in_chunk(training, chunk) {
                let place = &mut places[row as usize % CHUNK];
                let [gradient, hessian] = place.map(|bits| f64::from_bits(bits as u64));
                // At least 1, because rows with a gradient and no curvature would take wild steps.
                let hessian = ((hessian * scales.1 + 0.5) as i64).max(1);
                let count = i64::from(weights.count(row as usize).min(start.most_count));
                *place = [(gradient * scales.0) as i64, hessian << judge.count_bits | count];
                sums += Sums::from(*place);
            }
            let square = |&row: &u32| {
                judge.gradient(places[row as usize % CHUNK].into()).powi(2)
                    / weights.weight(row as usize)
            };
            let noisy = if start.has_noise { in_chunk(training, chunk) } else { &[] };
            Totals { sums, squares: noisy.iter().map(square).sum() }
        };
        self.gradients
            .par_chunks_mut(CHUNK)
            .enumerate()
            .map(fix)
            .reduce(Totals::default, Totals::plus)
    }

    /// Sends the rows of a branch to two new ones.
    pub fn split(&mut self, Split { parent, feature, cut }: &Split, features: &Binned<'_>) {
        let (column, ranges) = (&features.encoded.columns[*feature], &self.ranges[*parent]);
        let [training, others] =
            [0, 1].map(|kind| self.partitions[kind].split(ranges[kind].clone(), column, cut));
        self.ranges.extend(training.into_iter().zip(others).map(<[_; 2]>::from));
    }

    /// The training rows of a branch.
    pub fn training_rows(&self, branch: usize) -> &[u32] {
        &self.partitions[0].rows[self.ranges[branch][0].clone()]
    }

    pub(super) fn groups<'s>(&'s self, features: &'s Binned<'_>) -> &'s [Group] {
        self.drawn.as_ref().unwrap_or(&features.all)
    }

    /// Adds the rows of each of the `branches` to its histogram in `sums`, which may be empty.
    pub fn add_histograms(&self, branches: &[usize], features: &Binned<'_>, sums: &mut Histograms) {
        let groups = self.groups(features);
        sums.0.resize(branches.len(), vec![Vec::new(); groups.len()]);
        for (histogram, &branch) in sums.0.iter_mut().zip(branches) {
            let rows = self.training_rows(branch);
            let pieces = (rows.len() / (16 * ROWS_PER_PIECE)).min(rayon::current_num_threads());
            for (group, own) in groups.iter().zip(histogram) {
                group.add_rows(own, rows, &self.gradients, pieces);
            }
        }
    }

    /// Adds a value to the `scores` of all rows of each branch that was not split.
    pub fn add_to(&self, values: &[(usize, f64)], scores: &mut [f64]) {
        const SPAN: usize = 4 * CHUNK;
        let is_whole = scores.len() <= SPAN;
        scores.par_chunks_mut(SPAN).enumerate().for_each(|(span, scores)| {
            for &(branch, value) in values {
                for (partition, range) in self.partitions.iter().zip(&self.ranges[branch]) {
                    let mut rows = &partition.rows[range.clone()];
                    if !is_whole {
                        rows = &rows[within(rows, span * SPAN..(span + 1) * SPAN)];
                    }
                    rows.iter().for_each(|&row| scores[row as usize % SPAN] += value);
                }
            }
        });
    }

    /// The weight of the training rows of a branch.
    pub fn weight_of(&self, branch: usize, weights: &Weights) -> ExactSum {
        self.training_rows(branch).iter().map(|&row| weights.weight(row as usize)).sum()
    }

    /// The gradients, which histograms read.
    pub fn gradient_buffers(&mut self) -> Vec<&mut dyn Buffer> {
        vec![&mut self.gradients]
    }

    /// The rows of each branch. The room for splitting them is freed.
    pub fn branch_buffers(&mut self) -> Vec<&mut dyn Buffer> {
        let mut buffers: Vec<&mut dyn Buffer> = Vec::new();
        for Partition { rows, spare } in &mut self.partitions {
            spare.release();
            buffers.push(rows);
        }
        buffers
    }

    /// The codes of this tree's features by rows, if it does not use all.
    pub fn group_buffers(&mut self) -> Vec<&mut dyn Buffer> {
        self.drawn.iter_mut().flatten().flat_map(Group::buffers).collect()
    }
}

fn in_chunk(rows: &[u32], chunk: usize) -> &[u32] {
    &rows[within(rows, chunk * CHUNK..(chunk + 1) * CHUNK)]
}

/// Where the `rows`, which are in order, lie within `wanted`.
pub(super) fn within(rows: &[u32], wanted: Range<usize>) -> Range<usize> {
    let first_from = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
    first_from(wanted.start)..first_from(wanted.end)
}
