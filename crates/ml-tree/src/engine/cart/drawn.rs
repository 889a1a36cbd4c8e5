//! Cuts at random thresholds (Geurts, Ernst and Wehenkel, 2006), for several features at once.

use ml_core::cache::prefetch;
use ml_core::memory::on_huge_pages;
use ml_core::random::task_seed;
use ml_core::simd::each;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::criterion::{COUNT, Criterion, Row, WEIGHT};
use super::problem::Problem;
use super::vector::{LANES, Lanes, Vector};
use crate::engine::column::{Column, deal};

/// The number columns, row after row. A threshold is a value, and finding its code would cost more than the cut.
///
/// Those that are mostly zero are left out, so that this takes memory in proportion to a sparse input.
pub(super) struct Values {
    /// The place of each feature in a row, if it has one.
    places: Vec<Option<u32>>,
    width: usize,
    cells: Vec<f64>,
    has_missing: bool,
}

impl Values {
    pub(super) fn new(columns: &[Column], nrows: usize) -> Self {
        let is_full = |column: &Column| {
            let mut stored = (0..nrows).filter(|&row| column.low_of_row(row) != 0.0);
            !column.is_category && column.sparse_rows().is_none() && stored.nth(nrows / 4).is_some()
        };
        let are_full: Vec<_> = columns.par_iter().map(is_full).collect();
        let mut held = Vec::new();
        let place = |(column, is_full): (_, bool)| {
            is_full.then(|| {
                held.push(column);
                held.len() as u32 - 1
            })
        };
        let places = columns.iter().zip(are_full).map(place).collect();
        let width = held.len();
        let (mut cells, height) = (on_huge_pages(vec![0.0; nrows * width]), 64);
        let fill = |(block, cells): (usize, &mut [f64])| {
            for (place, column) in held.iter().enumerate() {
                for (row, cells) in (block * height..).zip(cells.chunks_exact_mut(width)) {
                    cells[place] = column.low_of_row(row);
                }
            }
            cells.iter().any(|cell| cell.is_nan())
        };
        let blocks = cells.par_chunks_mut(height * width.max(1)).enumerate().with_min_len(16);
        let has_missing = blocks.map(fill).reduce(|| false, |a, b| a | b);
        Self { places, width, cells, has_missing }
    }

    pub(super) fn place(&self, feature: u32) -> Option<usize> {
        self.places[feature as usize].map(|place| place as usize)
    }

    #[inline(always)]
    fn start(&self, row: &Row) -> usize {
        row.index as usize * self.width
    }

    /// As [`Column::separate`], for a `cut` of one of these features.
    pub(super) fn separate(
        &self,
        feature: u32,
        cut: Drawn,
        rows: &mut [Row],
        spare: &mut [Row],
    ) -> usize {
        let cells = &self.cells[self.place(feature).unwrap_or(0)..];
        deal(rows, spare, |row| {
            let value = cells[self.start(row)];
            (value <= cut.threshold) | value.is_nan() & cut.missing_left
        })
    }
}

/// The rows up to a threshold go left.
#[derive(Debug, Clone, Copy)]
pub(super) struct Drawn {
    pub gain: f64,
    pub threshold: f64,
    pub missing_left: bool,
}

/// Room for cuts.
#[derive(Default)]
pub(super) struct Drawer {
    block: Vec<Lanes>,
    sums: Vec<Lanes>,
}

impl Drawer {
    /// Adds the cut of each of the `features` to those `found`. They have `values`, and the `seed` is the node's.
    pub(super) fn search<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        (values, seed): (&Values, u64),
        features: &[u32],
        found: &mut Vec<Option<Drawn>>,
    ) {
        struct Search<'a, C>(
            &'a mut Drawer,
            &'a Problem<'a, C>,
            (&'a Values, u64),
            &'a [u32],
            &'a mut Vec<Option<Drawn>>,
        );

        impl<C: Criterion> WithSimd for Search<'_, C> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                for group in self.3.chunks(LANES) {
                    self.0.search_group(simd, self.1, self.2, group, self.4);
                }
            }
        }

        if self.block.len() < problem.rows.len() {
            self.block.resize(problem.rows.len(), [0.0; LANES]);
        }
        Arch::new().dispatch(Search(self, problem, (values, seed), features, found));
    }

    #[inline(always)]
    fn search_group<S: Simd, C: Criterion>(
        &mut self,
        simd: S,
        problem: &Problem<'_, C>,
        (values, seed): (&Values, u64),
        features: &[u32],
        found: &mut Vec<Option<Drawn>>,
    ) {
        let all: [u32; LANES] = each(|i| features[i.min(features.len() - 1)]);
        let (low, high) =
            self.gather(simd, problem, values, each(|i| values.place(all[i]).unwrap_or(0)));
        let drawn: Lanes = each(|i| threshold(low[i], high[i], seed_of(seed, all[i])));
        let (mut gain, count, weight) = self.cut(problem, Vector(simd, drawn), false);
        let (mut threshold, mut missing_left) =
            (drawn, each::<_, LANES>(|i| problem.is_heavier(weight[i])));
        if values.has_missing {
            let (apart, present, _) = self.cut(problem, Vector::all(simd, f64::MAX), false);
            let (together, ..) = self.cut(problem, Vector(simd, drawn), true);
            for i in (0..LANES).filter(|&i| present[i] < problem.node.total[COUNT]) {
                missing_left[i] = false;
                if apart[i] > gain[i] + problem.tolerance() {
                    (gain[i], threshold[i]) = (apart[i], f64::MAX);
                }
                if count[i] > 0.0 && together[i] > gain[i] + problem.tolerance() {
                    (gain[i], threshold[i], missing_left[i]) = (together[i], drawn[i], true);
                }
            }
        }
        found.extend((0..features.len().min(LANES)).map(|i| {
            let cut =
                Drawn { gain: gain[i], threshold: threshold[i], missing_left: missing_left[i] };
            (cut.gain > f64::NEG_INFINITY).then_some(cut)
        }));
    }

    /// Lists the values of the rows at these `places`, and returns the least and the greatest.
    #[inline(always)]
    fn gather<C>(
        &mut self,
        simd: impl Simd,
        problem: &Problem<'_, C>,
        values: &Values,
        places: [usize; LANES],
    ) -> (Lanes, Lanes) {
        const AHEAD: usize = 16;
        let (mut low, mut high) =
            (Vector::all(simd, f64::INFINITY), Vector::all(simd, f64::NEG_INFINITY));
        for (at, (own, row)) in self.block.iter_mut().zip(problem.rows).enumerate() {
            if let Some(later) = problem.rows.get(at + AHEAD) {
                places
                    .iter()
                    .for_each(|place| prefetch(&values.cells, values.start(later) + place));
            }
            let cells = &values.cells[values.start(row)..][..values.width];
            let cells = Vector(simd, each(|i| cells[places[i]]));
            (low, high, *own) =
                (cells.if_below(low, cells, low), cells.if_above(high, cells, high), cells.1);
        }
        (low.1, high.1)
    }

    /// The gain, count and weight of the rows up to the `threshold`.
    #[inline(always)]
    fn cut<S: Simd, C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        threshold: Vector<S, LANES>,
        missing_left: bool,
    ) -> (Lanes, Lanes, Lanes) {
        let (simd, mut narrow) = (threshold.0, Default::default());
        let sums = problem.zeros(&mut narrow, &mut self.sums);
        for (&own, row) in self.block.iter().zip(problem.rows) {
            problem.criterion.terms(
                problem.node,
                row,
                #[inline(always)]
                |at, term| {
                    let (cells, old) = (Vector(simd, own), Vector(simd, sums[at]));
                    sums[at] = match missing_left {
                        true => cells.if_above(threshold, old, old + term).1,
                        false => cells.if_at_most(threshold, old + term, old).1,
                    };
                },
            );
        }
        (problem.gains(simd, sums).1, sums[COUNT], sums[WEIGHT])
    }
}

/// What the random cut of a `feature` follows from, in the node of this `seed`.
#[inline(always)]
pub(super) fn seed_of(seed: u64, feature: u32) -> u64 {
    task_seed(seed, 3 + u64::from(feature))
}

/// A threshold drawn uniformly from `low` to below `high`. If nothing lies there, all values are below it.
#[inline(always)]
pub(super) fn threshold(low: f64, high: f64, seed: u64) -> f64 {
    let point = part_way(low, high, (seed >> 11) as f64 / (1_u64 << 53) as f64);
    let point = if (low <= point) & (point < high) { point } else { low };
    if low < high { point } else { f64::MAX }
}

/// The point a `share` of the way from `low` to `high`, rounded down. Far from 0, rounding to the nearest
/// could lift it onto a row's value, and so send that row the other way.
#[inline(always)]
fn part_way(low: f64, high: f64, share: f64) -> f64 {
    let way = share * (high - low);
    let point = low + way;
    // `next_down` has branches. A sum that was rounded is not 0, so its neighbour is one step away in bits.
    let step = if point > 0.0 { -1 } else { 1 };
    let below = f64::from_bits(point.to_bits().wrapping_add_signed(step));
    let point = if point - low > way { below } else { point };
    if way.is_finite() { point } else { low * (1.0 - share) + high * share }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_random_threshold_stays_below_a_row_at_any_offset() {
        for offset in [0.0, 1.7e9, -1.7e9] {
            assert!(super::part_way(offset, offset + 1.0, 0.5 - 1e-9) < offset + 0.5);
        }
        assert_eq!(super::part_way(f64::MIN, f64::MAX, 0.5), 0.0);
    }
}
