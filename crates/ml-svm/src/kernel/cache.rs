//! The kernel matrix of the training rows, of which only a bounded number of rows is ever stored.

use ml_linalg::add_scaled;
use rayon::prelude::*;

use super::function::Function;
use super::points::{Packed, Points};

/// A tile of this many points and queries stays in the second-level cache.
const POINTS: usize = 512;
const QUERIES: usize = 32;
/// The side of a tile of a symmetric block.
const BAND: usize = 96;
/// With fewer dense columns, computing a value again is as quick as fetching it from memory.
const LEAST_CACHED_WIDTH: usize = 40;

pub(super) struct KernelMatrix<'a> {
    function: &'a Function,
    /// The shifted rows.
    points: Points,
    /// Made when first needed, since a small problem is solved on one block.
    strips: Vec<Strip>,
    slots: Slots,
    cache_bytes: usize,
}

/// Some columns of the matrix, which one thread works on.
struct Strip {
    packed: Packed,
    /// This strip's part of the row in each slot.
    cached: Vec<Box<[f64]>>,
}

/// Where the values of a requested row come from.
#[derive(Clone, Copy)]
enum Source {
    Slot(usize),
    Computed { keep_in: Option<usize> },
}

/// Which rows are cached. A row is admitted at its second request, since most are asked for once, and
/// the least recently used makes room.
struct Slots {
    capacity: usize,
    row_in: Vec<usize>,
    slot_of: Vec<Option<usize>>,
    /// The latest round, counted from 1, in which each row was requested.
    requested: Vec<usize>,
    round: usize,
}

impl Slots {
    fn new(rows: usize, bytes: usize) -> Self {
        let (slot_of, requested) = (vec![None; rows], vec![0; rows]);
        Self { capacity: bytes / (8 * rows), row_in: Vec::new(), slot_of, requested, round: 0 }
    }

    fn assign(&mut self, rows: &[usize]) -> Vec<Source> {
        self.round += 1;
        let known: Vec<bool> = rows
            .iter()
            .map(|&row| std::mem::replace(&mut self.requested[row], self.round) > 0)
            .collect();
        let age = |slot: &usize| self.round - self.requested[self.row_in[*slot]];
        let mut idle: Vec<usize> = (0..self.row_in.len()).filter(|slot| age(slot) > 0).collect();
        idle.sort_by_key(age);
        let source = |(&row, known): (&usize, bool)| {
            if let Some(slot) = self.slot_of[row] {
                return Source::Slot(slot);
            }
            if known && self.row_in.len() < self.capacity {
                self.slot_of[row] = Some(self.row_in.len());
                self.row_in.push(row);
            } else if known && let Some(slot) = idle.pop() {
                self.slot_of[std::mem::replace(&mut self.row_in[slot], row)] = None;
                self.slot_of[row] = Some(slot);
            }
            Source::Computed { keep_in: self.slot_of[row] }
        };
        rows.iter().zip(known).map(source).collect()
    }
}

impl<'a> KernelMatrix<'a> {
    /// The matrix of rows that have been shifted to the function's origin.
    pub(super) fn new(function: &'a Function, points: Points, cache_bytes: usize) -> Self {
        let is_quick = matches!(points, Points::Dense { width, .. } if width < LEAST_CACHED_WIDTH);
        let cache_bytes = if is_quick { 0 } else { cache_bytes };
        let slots = Slots::new(points.len(), cache_bytes);
        Self { function, points, strips: Vec::new(), slots, cache_bytes }
    }

    /// The matrix of some of the rows. It takes over the cache's memory, so drop it before using this one.
    pub(super) fn part(&mut self, rows: &[usize]) -> Self {
        self.slots = Slots::new(self.slots.slot_of.len(), self.cache_bytes);
        self.strips.iter_mut().for_each(|strip| strip.cached.clear());
        Self::new(self.function, self.rows(rows), self.cache_bytes)
    }

    fn rows(&self, rows: &[usize]) -> Points {
        Points::gather(self.points.view(), rows)
    }

    /// Makes `out` the square block of the given rows and the same columns.
    pub(super) fn block(&self, rows: &[usize], out: &mut Vec<f64>) {
        let points = self.rows(rows);
        let size = rows.len();
        out.resize(size * size, 0.0);
        // Each band of rows is computed from the diagonal on, and the rest is mirrored.
        let band = |(index, out): (usize, &mut [f64])| {
            let (first, height) = (index * BAND, out.len() / size);
            let (packed, mut tile) = (Packed::new(&points, first..first + height), Vec::new());
            for start in (first..size).step_by(BAND) {
                let queries = start..size.min(start + BAND);
                tile.resize(queries.len() * height, 0.0);
                self.function.tile((&points, queries.clone()), (&points, &packed), &mut tile);
                for (i, out) in out.chunks_exact_mut(size).enumerate() {
                    let cells = out[queries.clone()].iter_mut().zip(tile.chunks_exact(height));
                    cells.for_each(|(cell, values)| *cell = values[i]);
                }
            }
        };
        out.par_chunks_mut(BAND * size).enumerate().for_each(band);
        for first in (0..size).step_by(8) {
            for row in first + 1..size {
                (first..row.min(first + 8)).for_each(|j| out[row * size + j] = out[j * size + row]);
            }
        }
    }

    /// Adds each of the distinct `rows`, times its factor, to `sums`. The bits do not depend on what is
    /// cached.
    pub(super) fn add_rows(&mut self, rows: &[usize], factors: &[f64], sums: &mut [f64]) {
        if self.strips.is_empty() {
            let strip = |first: usize| Strip {
                packed: Packed::new(&self.points, first..self.points.len().min(first + POINTS)),
                cached: Vec::new(),
            };
            self.strips =
                (0..self.points.len()).into_par_iter().step_by(POINTS).map(strip).collect();
        }
        let sources = self.slots.assign(rows);
        let missing = |(rows, sources): (&[usize], &[Source])| {
            let computed =
                rows.iter().zip(sources).filter(|(_, from)| !matches!(from, Source::Slot(_)));
            self.rows(&computed.map(|(&row, _)| row).collect::<Vec<_>>())
        };
        let queries: Vec<_> =
            rows.chunks(QUERIES).zip(sources.chunks(QUERIES)).map(missing).collect();
        self.strips.par_iter_mut().zip(sums.par_chunks_mut(POINTS)).for_each(|(strip, sums)| {
            let mut tile = vec![0.0; QUERIES * sums.len()];
            strip.cached.resize(self.slots.row_in.len(), Box::default());
            let groups = sources.chunks(QUERIES).zip(factors.chunks(QUERIES));
            for (queries, (sources, factors)) in queries.iter().zip(groups) {
                let tile = &mut tile[..queries.len() * sums.len()];
                self.function.tile(
                    (queries, 0..queries.len()),
                    (&self.points, &strip.packed),
                    tile,
                );
                let mut computed = tile.chunks_exact(sums.len());
                for (&source, &factor) in sources.iter().zip(factors) {
                    let values = match source {
                        Source::Slot(slot) => &strip.cached[slot],
                        Source::Computed { .. } => computed.next().unwrap_or_default(),
                    };
                    add_scaled(sums, factor, values);
                    if let Source::Computed { keep_in: Some(slot) } = source {
                        strip.cached[slot] = values.into();
                    }
                }
            }
        });
    }
}
