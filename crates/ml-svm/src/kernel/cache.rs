//! The kernel matrix of the training rows, of which only a bounded number of rows is ever stored.

use ml_core::Features;
use ml_linalg::{PackedRows, add_scaled};
use rayon::prelude::*;

use super::function::{Function, gather};

/// A tile of this many points and queries stays in the second-level cache.
const POINTS: usize = 512;
const QUERIES: usize = 32;
/// With fewer columns, computing a value again is as quick as fetching it from memory.
const LEAST_CACHED_WIDTH: usize = 40;

pub(super) struct KernelMatrix<'a> {
    function: &'a Function,
    /// The shifted rows.
    cells: Vec<f64>,
    strips: Vec<Strip>,
    slots: Slots,
    cache_bytes: usize,
}

/// Some columns of the matrix, which one thread works on.
struct Strip {
    points: PackedRows<f64>,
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
    pub(super) fn new(function: &'a Function, cells: Vec<f64>, cache_bytes: usize) -> Self {
        let width = function.origin.len();
        let strip = |cells| Strip { points: PackedRows::new(cells, width), cached: Vec::new() };
        let strips = cells.chunks(POINTS * width).map(strip).collect();
        let cache_bytes = if width < LEAST_CACHED_WIDTH { 0 } else { cache_bytes };
        let slots = Slots::new(cells.len() / width, cache_bytes);
        Self { function, cells, strips, slots, cache_bytes }
    }

    /// The matrix of some of the rows. It takes over the cache's memory, so drop it before using this one.
    pub(super) fn part(&mut self, rows: &[usize]) -> Self {
        self.slots = Slots::new(self.slots.slot_of.len(), self.cache_bytes);
        self.strips.iter_mut().for_each(|strip| strip.cached.clear());
        Self::new(self.function, self.rows(rows), self.cache_bytes)
    }

    fn rows(&self, rows: &[usize]) -> Vec<f64> {
        let all = Features::row_major(&self.cells, self.function.origin.len());
        gather(all.expect("the cells fill whole rows"), rows)
    }

    /// Makes `out` the square block of the given rows and the same columns.
    pub(super) fn block(&self, rows: &[usize], out: &mut Vec<f64>) {
        let (cells, width) = (self.rows(rows), self.function.origin.len());
        let packed = PackedRows::new(&cells, width);
        out.resize(rows.len() * rows.len(), 0.0);
        let tiles = cells.par_chunks(QUERIES * width).zip(out.par_chunks_mut(QUERIES * rows.len()));
        tiles
            .with_min_len(4)
            .for_each(|(queries, out)| self.function.tile(queries, &cells, &packed, out));
    }

    /// Adds each of the distinct `rows`, times its factor, to `sums`. The bits do not depend on what is
    /// cached.
    pub(super) fn add_rows(&mut self, rows: &[usize], factors: &[f64], sums: &mut [f64]) {
        let sources = self.slots.assign(rows);
        let missing = |(rows, sources): (&[usize], &[Source])| {
            let computed =
                rows.iter().zip(sources).filter(|(_, from)| !matches!(from, Source::Slot(_)));
            self.rows(&computed.map(|(&row, _)| row).collect::<Vec<_>>())
        };
        let queries: Vec<_> =
            rows.chunks(QUERIES).zip(sources.chunks(QUERIES)).map(missing).collect();
        let (function, width) = (self.function, self.function.origin.len());
        let strips = self.strips.par_iter_mut().zip(self.cells.par_chunks(POINTS * width));
        strips.zip(sums.par_chunks_mut(POINTS)).for_each(|((strip, points), sums)| {
            let mut tile = vec![0.0; QUERIES * sums.len()];
            strip.cached.resize(self.slots.row_in.len(), Box::default());
            let groups = sources.chunks(QUERIES).zip(factors.chunks(QUERIES));
            for (queries, (sources, factors)) in queries.iter().zip(groups) {
                let tile = &mut tile[..queries.len() / width * sums.len()];
                function.tile(queries, points, &strip.points, tile);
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
