//! The codes of features by rows, and the loop that adds rows to their histograms.
//!
//! A block of rows is first gathered into lists. The passes over those then take few instructions besides the additions.

use std::cell::Cell;
use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::memory::on_huge_pages;
use rayon::prelude::*;

use super::histogram::{MOST_CACHED_ROWS, Member, Pair, Sums};
use super::rows::within;
use crate::engine::column::{Codes, Column};

/// The bytes of codes that one pass adds up, whose sums then fit in the first-level cache.
pub(super) const PASS_WIDTH: usize = 8;
/// The most passes over a panel. A row's codes for all of them arrive in one fetch from memory.
pub(super) const PASSES: usize = 4;
pub(super) const BYTE_CODES: usize = 256;
/// The rows that are gathered together, and stay in the cache for all passes.
const BLOCK: usize = 512;

type PassCodes = [u8; PASS_WIDTH];

#[derive(Debug)]
pub(super) struct Panel {
    /// The codes of each row and pass.
    pub cells: Vec<PassCodes>,
    /// A pass has a run of the members, whose codes all take one byte or all two.
    passes: Vec<(Range<usize>, Kernel)>,
}

impl Panel {
    /// Each of the `passes` lists its features.
    pub(super) fn new(passes: &[&[usize]], columns: &[Column], nrows: usize) -> Self {
        let stride = passes.len();
        let mut cells = on_huge_pages(vec![[0; PASS_WIDTH]; nrows * stride]);
        let blocks = cells.par_chunks_mut(BLOCK * stride).enumerate().with_min_len(16);
        blocks.for_each(|(block, cells)| {
            for (pass, features) in passes.iter().enumerate() {
                for (at, &feature) in features.iter().enumerate() {
                    let rows = cells.chunks_exact_mut(stride).map(|row| &mut row[pass]);
                    match &columns[feature].codes {
                        Codes::Bytes(codes) => rows
                            .zip(&codes[block * BLOCK..])
                            .for_each(|(row, &code)| row[at] = code),
                        Codes::Halves(codes) => rows
                            .zip(&codes[block * BLOCK..])
                            .for_each(|(row, code)| row.as_chunks_mut().0[at] = code.to_le_bytes()),
                        Codes::Sparse { rows: stored, codes, implied } => {
                            rows.for_each(|row| row[at] = *implied as u8);
                            let span = within(stored, block * BLOCK..(block + 1) * BLOCK);
                            for (&row, &code) in stored[span.clone()].iter().zip(&codes[span]) {
                                cells[row as usize % BLOCK * stride + pass][at] = code as u8;
                            }
                        }
                        Codes::Words(_) => unreachable!("a panel's codes take at most two bytes"),
                    }
                }
            }
        });
        let pass = |end: &mut usize, features: &&[usize]| {
            let is_wide = matches!(columns[features[0]].codes, Codes::Halves(_));
            let kernels = if is_wide { &WIDE_KERNELS[..] } else { &KERNELS };
            *end += features.len();
            Some((*end - features.len()..*end, kernels[features.len() - 1]))
        };
        Self { cells, passes: passes.iter().scan(0, pass).collect() }
    }

    /// Adds the `sums` of these `rows`, which are in order, to the slots of their codes.
    pub(super) fn add(
        &self,
        members: &[Member],
        histogram: &mut [Sums],
        rows: &[u32],
        sums: &[Pair],
    ) {
        let (histogram, stride) =
            (Cell::from_mut(histogram).as_slice_of_cells(), self.passes.len());
        let height = BLOCK.min(rows.len());
        let (mut all_codes, mut all_sums) =
            (vec![[0; PASS_WIDTH]; height * stride], vec![Sums::default(); height]);
        for start in (0..rows.len()).step_by(BLOCK) {
            let (block, later) = rows[start..].split_at(BLOCK.min(rows.len() - start));
            // Rows that are close together, or few, come quickly enough by themselves.
            let is_scattered = (block[block.len() - 1] - block[0]) as usize > 2 * BLOCK;
            let later = if is_scattered && self.cells.len() / stride > MOST_CACHED_ROWS {
                later
            } else {
                &[]
            };
            let own = &mut all_sums[..block.len()];
            GATHERS[stride - 1](block, (&self.cells, sums), (&mut all_codes, own));
            let passes = self.passes.iter().zip(all_codes.chunks_exact(block.len()));
            for (pass, ((run, kernel), codes)) in passes.enumerate() {
                // Each pass fetches its share of the next block.
                let rows = later.get(pass * BLOCK / stride..).unwrap_or_default();
                let ahead = Ahead { rows, cells: &self.cells, stride, sums };
                kernel((codes, own), &members[run.clone()], histogram, ahead);
            }
        }
    }
}

type Gather = fn(&[u32], (&[PassCodes], &[Pair]), (&mut [PassCodes], &mut [Sums]));

const GATHERS: [Gather; PASSES] = [gather::<1>, gather::<2>, gather::<3>, gather::<4>];

/// Lists the sums of a `block` of rows, and their codes for one pass after the other.
fn gather<const STRIDE: usize>(
    block: &[u32],
    (cells, sums): (&[PassCodes], &[Pair]),
    (mut all_codes, own): (&mut [PassCodes], &mut [Sums]),
) {
    let cells = cells.as_chunks::<STRIDE>().0;
    let (sums, own) = (&sums[..cells.len()], &mut own[..block.len()]);
    let mut lists: [_; STRIDE] = std::array::from_fn(|_| {
        let (list, rest) = std::mem::take(&mut all_codes).split_at_mut(block.len());
        all_codes = rest;
        list
    });
    for (at, &row) in block.iter().enumerate() {
        lists.iter_mut().zip(cells[row as usize]).for_each(|(list, codes)| list[at] = codes);
        own[at] = sums[row as usize].into();
    }
}

/// The `rows` that are fetched during a pass.
struct Ahead<'a> {
    rows: &'a [u32],
    cells: &'a [PassCodes],
    stride: usize,
    sums: &'a [Pair],
}

type Kernel = fn((&[PassCodes], &[Sums]), &[Member], &[Cell<Sums>], Ahead<'_>);

const KERNELS: [Kernel; PASS_WIDTH] = [
    add::<1, 1>,
    add::<2, 1>,
    add::<3, 1>,
    add::<4, 1>,
    add::<5, 1>,
    add::<6, 1>,
    add::<7, 1>,
    add::<8, 1>,
];
const WIDE_KERNELS: [Kernel; PASS_WIDTH / 2] = [add::<1, 2>, add::<2, 2>, add::<3, 2>, add::<4, 2>];

/// For `WIDTH` codes of so many `BYTES`. A byte cannot be out of the bounds of a window of 256 slots, so there the
/// inner loop has no checks. The windows overlap where members have fewer codes, which is why they are cells.
fn add<const WIDTH: usize, const BYTES: usize>(
    (codes, sums): (&[PassCodes], &[Sums]),
    members: &[Member],
    histogram: &[Cell<Sums>],
    ahead: Ahead<'_>,
) {
    let windows: [_; WIDTH] = std::array::from_fn(|at| {
        let slots = &members[at].slots;
        &histogram[slots.start..][..if BYTES == 1 { BYTE_CODES } else { slots.len() }]
    });
    // Fetches are spread evenly, since a burst would fill the processor's queue and stall it.
    let ((runs, rest), (of_runs, of_rest)) =
        (codes.as_chunks::<PASSES>(), sums.as_chunks::<PASSES>());
    let mut later = ahead.rows.chunks(PASSES.div_ceil(ahead.stride));
    for (codes, sums) in runs.iter().zip(of_runs) {
        for &row in later.next().unwrap_or_default() {
            // A row may lie across two cache lines.
            prefetch(ahead.cells, row as usize * ahead.stride);
            prefetch(ahead.cells, (row as usize + 1) * ahead.stride - 1);
            prefetch(ahead.sums, row as usize);
        }
        add_rows::<WIDTH, BYTES>(&windows, codes, sums);
    }
    add_rows::<WIDTH, BYTES>(&windows, rest, of_rest);
}

#[inline(always)]
fn add_rows<const WIDTH: usize, const BYTES: usize>(
    windows: &[&[Cell<Sums>]; WIDTH],
    codes: &[PassCodes],
    sums: &[Sums],
) {
    for (codes, &sums) in codes.iter().zip(sums) {
        for (window, code) in windows.iter().zip(codes.as_chunks::<BYTES>().0) {
            let slot = &window[code.iter().rfold(0, |all, &byte| all << 8 | usize::from(byte))];
            slot.set(slot.get() + sums);
        }
    }
}
