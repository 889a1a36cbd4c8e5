//! Parallel loops whose results have the same bits on any number of threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::memory::on_huge_pages;
use crate::{Float, Result};

/// Cuts `0..len` into chunks of `chunk` items, maps each, and merges the results pairwise.
///
/// The order of merging depends only on `len` and `chunk`, unlike that of rayon's `reduce`.
/// With `len` 0, `map` gets the empty range.
pub fn reduce_chunks<T: Send>(
    len: usize,
    chunk: usize,
    map: impl Fn(Range<usize>) -> T + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> T {
    fn halve<T: Send>(
        range: Range<usize>,
        chunk: usize,
        map: &(dyn Fn(Range<usize>) -> T + Sync),
        merge: &(dyn Fn(T, T) -> T + Sync),
    ) -> T {
        let chunks = range.len().div_ceil(chunk);
        if chunks <= 1 {
            return map(range);
        }
        let middle = range.start + chunks / 2 * chunk;
        let (left, right) = rayon::join(
            || halve(range.start..middle, chunk, map, merge),
            || halve(middle..range.end, chunk, map, merge),
        );
        merge(left, right)
    }
    halve(0..len, chunk.max(1), &map, &merge)
}

/// Runs `task` for each of `0..count`. The error, if any, is that of the lowest failing index, and no higher
/// one is begun once that has failed.
pub fn try_map<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let failed = AtomicUsize::new(count);
    let run = |index: usize| {
        let note = |_: &_| _ = failed.fetch_min(index, Ordering::Relaxed);
        (index < failed.load(Ordering::Relaxed)).then(|| task(index).inspect_err(note))
    };
    let results: Vec<_> = (0..count).into_par_iter().with_max_len(1).map(run).collect();
    results.into_iter().flatten().collect()
}

/// Cuts the column-major `cells` of so many `rows` into blocks of `block` rows, each a slice for each column.
#[doc(hidden)]
pub fn row_blocks<F: Send>(
    cells: &mut [F],
    rows: usize,
    block: usize,
) -> impl IndexedParallelIterator<Item = Vec<&mut [F]>> {
    let room = |_| Vec::with_capacity(cells.len() / rows);
    let mut blocks = Vec::from_iter((0..rows.div_ceil(block)).map(room));
    for column in cells.chunks_exact_mut(rows.max(1)) {
        blocks.iter_mut().zip(column.chunks_mut(block)).for_each(|(own, part)| own.push(part));
    }
    blocks.into_par_iter()
}

/// Builds a `rows × columns` matrix from blocks of `block` rows.
///
/// `fill` gets a range of rows and a zeroed, row-major buffer for them.
pub fn matrix_by_blocks(
    rows: usize,
    columns: usize,
    block: usize,
    fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
) -> DMatrix<f64> {
    any_matrix_by_blocks(rows, columns, block, &fill)
}

/// [`matrix_by_blocks`] for either type of float. Each block is turned into columns while it is in the cache.
pub(crate) fn any_matrix_by_blocks<F: Float>(
    rows: usize,
    columns: usize,
    block: usize,
    fill: &(dyn Fn(Range<usize>, &mut [F]) + Sync),
) -> DMatrix<F> {
    let (mut values, block) = (on_huge_pages(vec![F::ZERO; rows * columns]), block.max(1));
    let range = |index: usize| index * block..rows.min((index + 1) * block);
    if rows <= block {
        fill(0..rows, &mut values);
        if rows > 1 && columns > 1 {
            return DMatrix::from_row_slice(rows, columns, &values);
        }
    } else if columns == 1 {
        values.par_chunks_mut(block).enumerate().for_each(|(index, out)| fill(range(index), out));
    } else if columns > 1 {
        row_blocks(&mut values, rows, block).enumerate().for_each_init(
            Vec::new,
            |cells, (index, parts)| {
                cells.clear();
                cells.resize(range(index).len() * columns, F::ZERO);
                fill(range(index), cells);
                for (column, part) in parts.into_iter().enumerate() {
                    let rows = part.iter_mut().zip(cells.chunks_exact(columns));
                    rows.for_each(|(out, row)| *out = row[column]);
                }
            },
        );
    }
    DMatrix::from_vec(rows, columns, values)
}
