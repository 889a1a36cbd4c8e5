//! Parallel loops whose results have the same bits on any number of threads.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::Result;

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

/// Runs `task` for each of `0..count`. The error, if any, is that of the lowest failing index.
pub fn try_map<T: Send>(count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let results: Vec<_> = (0..count).into_par_iter().with_max_len(1).map(&task).collect();
    results.into_iter().collect()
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
    let mut values = vec![0.0; rows * columns];
    let block = block.max(1);
    if rows <= block {
        fill(0..rows, &mut values);
    } else if columns > 0 {
        values.par_chunks_mut(block * columns).enumerate().for_each(|(index, out)| {
            fill(index * block..index * block + out.len() / columns, out);
        });
    }
    if rows == 1 || columns == 1 {
        DMatrix::from_vec(rows, columns, values)
    } else {
        DMatrix::from_row_slice(rows, columns, &values)
    }
}
