//! The best cuts of several binned features at once, one in each lane of a vector.
//!
//! Most nodes are small, and a scan of one feature spends its time there on branches that cannot be predicted. This
//! search has none, and gives the same cuts.

use std::hint::select_unpredictable;

use ml_core::simd::each;
use pulp::{Arch, Simd, WithSimd};

use super::criterion::{COUNT, Criterion, WEIGHT};
use super::problem::Problem;
use super::scan::Boundary;
use super::vector::{LANES, Lanes, Vector};
use crate::engine::column::{Codes, Column};

/// Stands for the missing code of every feature.
const MISSING: u8 = u8::MAX;
/// With more rows a scan is as quick, since its table is smaller.
const MOST_ROWS: usize = 1 << 11;
/// With more sums for each code, the table leaves the cache.
const MOST_SUMS: usize = 34;

/// Room for searches. `table` is zero between them.
#[derive(Default)]
pub(super) struct Counter {
    /// The codes of each row, and then its places in the table.
    places: Vec<[u8; LANES]>,
    spare: Vec<[u8; LANES]>,
    /// The code at each place, where places are ranks.
    codes: Vec<[u8; LANES]>,
    table: Vec<f64>,
    left: Vec<Lanes>,
}

/// The best cut so far in each lane.
struct Leaders {
    gain: Lanes,
    weight: Lanes,
    last: Lanes,
    next: Lanes,
}

impl Counter {
    pub(super) fn suits<C: Criterion>(problem: &Problem<'_, C>) -> bool {
        problem.criterion.vectorises()
            && problem.width() <= MOST_SUMS
            && problem.rows.len() <= MOST_ROWS
    }

    pub(super) fn takes(column: &Column) -> bool {
        matches!(column.codes, Codes::Bytes(_)) && !column.is_category
    }

    /// Adds the best cut of each of the `features` to those `found`. They are features that it takes.
    pub(super) fn search<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        columns: &[Column],
        features: &[u32],
        found: &mut Vec<Option<Boundary>>,
    ) {
        struct Search<'a, C>(
            &'a mut Counter,
            &'a Problem<'a, C>,
            &'a [Column],
            &'a [u32],
            &'a mut Vec<Option<Boundary>>,
        );

        impl<C: Criterion> WithSimd for Search<'_, C> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                for group in self.3.chunks(LANES) {
                    let columns = group.iter().map(|&feature| &self.2[feature as usize]);
                    self.0.search_group(simd, self.1, columns, self.4);
                }
            }
        }

        self.table.resize(self.table.len().max((256 * problem.width() + 1) * LANES), 0.0);
        Arch::new().dispatch(Search(self, problem, columns, features, found));
    }

    #[inline(always)]
    fn search_group<'c, C: Criterion>(
        &mut self,
        simd: impl Simd,
        problem: &Problem<'_, C>,
        columns: impl ExactSizeIterator<Item = &'c Column> + Clone,
        found: &mut Vec<Option<Boundary>>,
    ) {
        let (width, n_rows, n_lanes) = (problem.width(), problem.rows.len(), columns.len());
        let n_codes = self.gather(problem, columns.clone());
        let is_ranked = 2 * n_rows <= n_codes;
        if is_ranked {
            self.rank(n_lanes);
        }
        // A vector that straddles two cache lines takes twice as long.
        let skipped = self.table.as_ptr().align_offset(size_of::<Lanes>()).min(LANES);
        let table = &mut self.table[skipped..].as_chunks_mut().0[..256 * width];
        count(problem, &self.places, n_lanes, table);
        let (table, missing) = table.split_at_mut(usize::from(MISSING) * width);
        let table = &mut table[..width * if is_ranked { n_rows } else { n_codes }];
        let (right, mut left) = (sweep(simd, problem, table, None, &mut self.left), None);
        let n_missing = missing[COUNT];
        if n_missing.iter().fold(false, |any, &count| any | (count > 0.0)) {
            left = Some(sweep(simd, problem, table, Some((missing, right.gain)), &mut self.left));
        }
        table.fill([0.0; LANES]);
        missing.fill([0.0; LANES]);
        for (lane, column) in (0..LANES).zip(columns) {
            let left = left.as_ref().filter(|left| left.gain[lane] > right.gain[lane]);
            let best = left.unwrap_or(&right);
            let code = |place: f64| match place as u8 {
                MISSING => column.missing(),
                place if is_ranked => self.codes[usize::from(place)][lane].into(),
                place => place.into(),
            };
            found.push((best.gain[lane] > f64::NEG_INFINITY).then(|| Boundary {
                gain: best.gain[lane],
                last: code(best.last[lane]),
                next: code(best.next[lane]),
                missing_left: left.is_some()
                    | (n_missing[lane] == 0.0) & problem.is_heavier(best.weight[lane]),
            }));
        }
    }

    /// Lists the codes of the rows, and returns the most that a column has.
    #[inline(always)]
    fn gather<'c, C>(
        &mut self,
        problem: &Problem<'_, C>,
        columns: impl Iterator<Item = &'c Column>,
    ) -> usize {
        self.places.clear();
        self.places.resize(problem.rows.len(), [0; LANES]);
        let mut n_codes = 0;
        for (lane, column) in (0..LANES).zip(columns) {
            let Codes::Bytes(codes) = &column.codes else { continue };
            let (codes, missing) = (codes.as_slice(), column.missing() as u8);
            for (places, row) in self.places.iter_mut().zip(problem.rows) {
                let code = codes[row.index as usize];
                places[lane] = select_unpredictable(code == missing, MISSING, code);
            }
            n_codes = n_codes.max(missing.into());
        }
        n_codes
    }

    /// Replaces each code by the number of rows below it, so that a few rows take a few places.
    #[inline(always)]
    fn rank(&mut self, n_lanes: usize) {
        const TOGETHER: usize = 8;
        let n_rows = self.places.len();
        std::mem::swap(&mut self.places, &mut self.spare);
        self.spare.resize(n_rows.next_multiple_of(TOGETHER), [0; LANES]);
        self.places.clear();
        for own in self.spare.as_flattened().as_chunks::<{ TOGETHER * LANES }>().0 {
            let mut ranks = [0_u8; TOGETHER * LANES];
            for &other in &self.spare[..n_rows] {
                let others: [u8; TOGETHER * LANES] =
                    bytemuck::cast([u64::from_ne_bytes(other); TOGETHER]);
                ranks = each(|at| ranks[at].wrapping_add((others[at] < own[at]).into()));
            }
            ranks = each(|at| if own[at] == MISSING { MISSING } else { ranks[at] });
            self.places.extend_from_slice(ranks.as_chunks().0);
        }
        self.codes.resize(256, [0; LANES]);
        let codes = &mut self.codes[..256];
        for (places, own) in self.places.iter().zip(&self.spare[..n_rows]) {
            (0..n_lanes.min(LANES)).for_each(|i| codes[usize::from(places[i])][i] = own[i]);
        }
    }
}

/// Adds each row to the sums at its `places` in the `table`.
#[inline(always)]
fn count<C: Criterion>(
    problem: &Problem<'_, C>,
    places: &[[u8; LANES]],
    n_lanes: usize,
    table: &mut [Lanes],
) {
    let width = problem.width();
    for (places, row) in places.iter().zip(problem.rows) {
        problem.criterion.terms(
            problem.node,
            row,
            #[inline(always)]
            |at, term| {
                for i in 0..n_lanes.min(LANES) {
                    table[usize::from(places[i]) * width + at][i] += term;
                }
            },
        );
    }
}

/// Tries a cut after each place in the `table`. Given the sums of the `missing` rows and the gains to beat, it has
/// those rows on the left.
#[inline(always)]
fn sweep<C: Criterion>(
    simd: impl Simd,
    problem: &Problem<'_, C>,
    table: &[Lanes],
    missing: Option<(&[Lanes], Lanes)>,
    room: &mut Vec<Lanes>,
) -> Leaders {
    let (tolerance, none, mut narrow) =
        (problem.tolerance(), f64::from(MISSING), Default::default());
    let left = problem.zeros(&mut narrow, room);
    let (mut gain, zeros) = (Vector::all(simd, f64::NEG_INFINITY), Vector::all(simd, 0.0));
    if let Some((sums, to_beat)) = missing {
        left.copy_from_slice(&sums[..left.len()]);
        gain.1 = to_beat;
    }
    let (mut weight, mut last, mut next, mut place) = (zeros, zeros, zeros + none, zeros);
    for sums in table.chunks_exact(problem.width()) {
        for (left, &sums) in left.iter_mut().zip(sums) {
            *left = (Vector(simd, *left) + Vector(simd, sums)).1;
        }
        let counts = Vector(simd, sums[COUNT]);
        let gains = counts.if_above(0.0, problem.gains(simd, left), f64::NEG_INFINITY);
        let (bar, filled) = (gain + tolerance, counts.if_above(0.0, place, none));
        next = gains.if_above(bar, none, filled.if_below(next, filled, next));
        last = gains.if_above(bar, place, last);
        weight = gains.if_above(bar, Vector(simd, left[WEIGHT]), weight);
        gain = gains.if_above(bar, gains, gain);
        place = place + 1.0;
    }
    Leaders { gain: gain.1, weight: weight.1, last: last.1, next: next.1 }
}
