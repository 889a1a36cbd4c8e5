//! The rows of a growing tree: their gradients in fixed point, and which leaf each is in.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use ml_core::parallel::reduce_chunks;
use rayon::prelude::*;

use super::histogram::Sums;
use super::split::Judge;
use crate::engine::column::{Column, Cut};
use crate::engine::{RowWeights, unit_of};

/// The rows that a thread takes at a time.
pub(super) const CHUNK: usize = 1 << 13;
/// The rows whose derivatives are asked for together.
const BLOCK: usize = 256;

/// Row indices, of which each leaf has a range. Within a range they are in order.
#[derive(Debug, Default)]
pub(super) struct Partition {
    pub rows: Vec<u32>,
    spare: Vec<u32>,
}

impl Partition {
    pub(super) fn reset(&mut self, rows: &[u32]) -> Range<usize> {
        self.rows.clear();
        self.rows.extend_from_slice(rows);
        self.spare.resize(rows.len(), 0);
        0..rows.len()
    }

    pub(super) fn split(
        &mut self,
        range: Range<usize>,
        column: &Column,
        cut: &Cut,
    ) -> [Range<usize>; 2] {
        let (rows, spare) = (&mut self.rows[range.clone()], &mut self.spare[range.clone()]);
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

/// The gradient, Hessian and count of each training row, by row index.
#[derive(Debug, Default)]
pub(super) struct Gradients(pub Vec<Sums>);

impl Gradients {
    /// Asks `derivatives` about `rows`, scales the answers to fill the integers, notes the scale in
    /// `judge`, and returns the total.
    pub(super) fn load(
        &mut self,
        rows: &[u32],
        weights: &RowWeights,
        judge: &mut Judge,
        derivatives: impl Fn(usize, &mut [(f64, f64)]) + Sync,
    ) -> Sums {
        // No limit can tell a greater count from this one, and it leaves more bits for the Hessian.
        let (most, counts, once) = (judge.min_count, weights.counts(), weights.all_count_once());
        let count = |row: u32| if once { 1 } else { i64::from(counts[row as usize]).min(most) };
        let rows_of = |chunk: usize| &rows[within(rows, chunk * CHUNK..(chunk + 1) * CHUNK)];
        if self.0.is_empty() {
            self.0 = on_huge_pages(Vec::with_capacity(counts.len()));
        }
        self.0.resize(counts.len(), Sums::default());
        // Until the scale is known, each place holds the bits of the two floats.
        let evaluate = |(chunk, places): (usize, &mut [Sums])| {
            let (mut pairs, mut sizes) = ([(0.0, 0.0); BLOCK], (0.0, 0.0, 0));
            let mut rows = rows_of(chunk).iter().peekable();
            for (start, places) in (chunk * CHUNK..).step_by(BLOCK).zip(places.chunks_mut(BLOCK)) {
                derivatives(start, &mut pairs[..places.len()]);
                for (place, (gradient, hessian)) in places.iter_mut().zip(&pairs) {
                    (place.gradient, place.hessian_and_count) =
                        (gradient.to_bits() as i64, hessian.to_bits() as i64);
                }
                while let Some(&row) = rows.next_if(|&&row| (row as usize) < start + BLOCK) {
                    let (gradient, hessian) = pairs[row as usize % BLOCK];
                    sizes = (sizes.0 + gradient.abs(), sizes.1 + hessian, sizes.2 + count(row));
                }
            }
            sizes
        };
        let sizes: Vec<_> = self.0.par_chunks_mut(CHUNK).enumerate().map(evaluate).collect();
        let sizes = sizes.iter().fold((0.0, 0.0, 1), |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2));
        // There is room for twice the total, which a search for splits may pass through.
        let count_bits = sizes.2.ilog2() + 2;
        let unit = |size: f64, bits: i32| unit_of([size, 1e-100]) * 0.5_f64.powi(bits);
        judge.count_bits = count_bits;
        judge.gradient_unit = unit(sizes.0, 60);
        judge.hessian_unit = unit(sizes.1, 60 - count_bits as i32);
        let scales = (judge.gradient_unit.recip(), judge.hessian_unit.recip());
        let fix = |(chunk, places): (usize, &mut [Sums])| {
            let mut total = Sums::default();
            for &row in rows_of(chunk) {
                let place = &mut places[row as usize % CHUNK];
                let hessian = f64::from_bits(place.hessian_and_count as u64) * scales.1 + 0.5;
                place.gradient = (f64::from_bits(place.gradient as u64) * scales.0) as i64;
                // At least 1, because rows with a gradient and no curvature would take wild steps.
                place.hessian_and_count = (hessian as i64).max(1) << count_bits | count(row);
                total += *place;
            }
            total
        };
        self.0.par_chunks_mut(CHUNK).enumerate().map(fix).reduce(Sums::default, |a, b| a + b)
    }

    /// The sum of the squared gradients of `rows`, each counted by its weight.
    pub(super) fn squares(&self, rows: &[u32], weights: &RowWeights, judge: &Judge) -> f64 {
        let square = |&row: &u32| {
            judge.gradient(self.0[row as usize]).powi(2) / weights.weights()[row as usize]
        };
        let sum = |range: Range<usize>| rows[range].iter().map(square).sum::<f64>();
        reduce_chunks(rows.len(), 4 * CHUNK, sum, |a, b| a + b)
    }
}

/// Where the `rows`, which are in order, lie within `wanted`.
pub(super) fn within(rows: &[u32], wanted: Range<usize>) -> Range<usize> {
    let first_from = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
    first_from(wanted.start)..first_from(wanted.end)
}
