//! The rows of a growing tree: their gradients in fixed point, and which leaf each is in.

use std::ops::Range;

use rayon::prelude::*;

use super::histogram::Sums;
use super::split::Judge;
use crate::engine::column::{Column, Cut};
use crate::engine::unit_of;

/// The rows that a thread takes at a time.
pub(super) const CHUNK: usize = 1 << 13;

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
        let lefts: Vec<usize> = if rows.len() <= CHUNK {
            vec![separate((rows, spare))]
        } else {
            rows.par_chunks_mut(CHUNK).zip(spare.par_chunks_mut(CHUNK)).map(separate).collect()
        };
        let mut end = 0;
        for (start, &left) in (0..).step_by(CHUNK).zip(&lefts) {
            rows.copy_within(start..start + left, end);
            end += left;
        }
        let middle = range.start + end;
        for (spare, &left) in spare.chunks(CHUNK).zip(&lefts) {
            let right = &spare[..spare.len() - left];
            rows[end..end + right.len()].copy_from_slice(right);
            end += right.len();
        }
        [range.start..middle, middle..range.end]
    }
}

/// The gradient, Hessian and count of each training row.
#[derive(Debug, Default)]
pub(super) struct Gradients {
    /// In the order of the training rows.
    pub ordered: Vec<Sums>,
    /// By row index. Empty if that is the same.
    by_row: Vec<Sums>,
}

impl Gradients {
    /// Asks `derivatives` about `rows`, scales the answers to fill the integers, notes the scale in
    /// `judge`, and returns the total.
    pub(super) fn load(
        &mut self,
        rows: &[u32],
        counts: &[u32],
        judge: &mut Judge,
        derivatives: impl Fn(usize) -> (f64, f64) + Sync,
    ) -> Sums {
        // No limit can tell a greater count from this one, and it leaves more bits for the Hessian.
        let most = judge.min_count;
        let count = |row: u32| i64::from(counts[row as usize]).min(most);
        self.ordered.resize(rows.len(), Sums::default());
        // Until the scale is known, each place holds the bits of the two floats.
        let evaluate = |(rows, places): (&[u32], &mut [Sums])| {
            let mut sizes = (0.0, 0.0, 0);
            for (&row, place) in rows.iter().zip(places) {
                let (gradient, hessian) = derivatives(row as usize);
                sizes = (sizes.0 + gradient.abs(), sizes.1 + hessian, sizes.2 + count(row));
                place.gradient = gradient.to_bits() as i64;
                place.hessian_and_count = hessian.to_bits() as i64;
            }
            sizes
        };
        let chunks = rows.par_chunks(CHUNK).zip(self.ordered.par_chunks_mut(CHUNK));
        let sizes: Vec<(f64, f64, i64)> = chunks.map(evaluate).collect();
        let sizes = sizes.iter().fold((0.0, 0.0, 1), |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2));
        let count_bits = sizes.2.ilog2() + 1;
        let unit = |size: f64, bits: i32| unit_of([size, 1e-100]) * 0.5_f64.powi(bits);
        judge.count_bits = count_bits;
        judge.gradient_unit = unit(sizes.0, 61);
        judge.hessian_unit = unit(sizes.1, 61 - count_bits as i32);
        let scales = (judge.gradient_unit.recip(), judge.hessian_unit.recip());
        let fix = |(rows, places): (&[u32], &mut [Sums])| {
            let mut total = Sums::default();
            for (&row, place) in rows.iter().zip(places) {
                let hessian = f64::from_bits(place.hessian_and_count as u64) * scales.1 + 0.5;
                place.gradient = (f64::from_bits(place.gradient as u64) * scales.0) as i64;
                place.hessian_and_count = (hessian as i64) << count_bits | count(row);
                total += *place;
            }
            total
        };
        let chunks = rows.par_chunks(CHUNK).zip(self.ordered.par_chunks_mut(CHUNK));
        let total = chunks.map(fix).reduce(Sums::default, |a, b| a + b);
        self.by_row.resize(if rows.len() < counts.len() { counts.len() } else { 0 }, total);
        self.by_row.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, places)| {
            let span = within(rows, chunk * CHUNK..(chunk + 1) * CHUNK);
            for (&row, &sums) in rows[span.clone()].iter().zip(&self.ordered[span]) {
                places[row as usize % CHUNK] = sums;
            }
        });
        total
    }

    /// Copies the sums of `rows` side by side, so that each group of features reads them in a stream.
    pub(super) fn gather<'a>(&self, rows: &[u32], room: &'a mut Vec<Sums>) -> &'a [Sums] {
        let source = if self.by_row.is_empty() { &self.ordered[..] } else { &self.by_row[..] };
        if room.len() < rows.len() {
            room.resize(rows.len(), Sums::default());
        }
        let gathered = &mut room[..rows.len()];
        let copy = |(rows, places): (&[u32], &mut [Sums])| {
            rows.iter().zip(places).for_each(|(&row, place)| *place = source[row as usize]);
        };
        if rows.len() <= CHUNK / 2 {
            copy((rows, gathered));
        } else {
            rows.par_chunks(CHUNK / 4).zip(gathered.par_chunks_mut(CHUNK / 4)).for_each(copy);
        }
        gathered
    }
}

/// Where the `rows`, which are in order, lie within `wanted`.
pub(super) fn within(rows: &[u32], wanted: Range<usize>) -> Range<usize> {
    let first_from = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
    first_from(wanted.start)..first_from(wanted.end)
}
