//! Building sparse matrices.

use std::ops::Range;

use nalgebra_sparse::CsrMatrix;
use nalgebra_sparse::pattern::SparsityPattern;
use rayon::prelude::*;

use super::Float;
use super::matrix::CELLS_PER_TASK;
use crate::memory::on_huge_pages;
use crate::parallel::reduce_chunks;
use crate::simd::{all, vectorised};

pub(super) const ROWS_PER_TASK: usize = 256;

/// The matrix whose rows begin at these `starts` among the `columns` and `values`, if those describe one.
///
/// nalgebra's own check goes cell by cell on one thread, and takes as long as a pass of a learner.
#[allow(unsafe_code)]
pub fn csr_matrix<F>(
    (nrows, ncols): (usize, usize),
    starts: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<F>,
) -> Option<CsrMatrix<F>> {
    (starts.len().checked_sub(1)? == nrows && is_pattern(&starts, &columns, ncols)).then_some(())?;
    // SAFETY: that was all that the checked constructor asks.
    let pattern = unsafe {
        SparsityPattern::from_offset_and_indices_unchecked(nrows, ncols, starts, columns)
    };
    CsrMatrix::try_from_pattern_and_values(pattern, values).ok()
}

/// Whether the `starts` cut all `columns` into rows, each of which ascends and stays below `ncols`.
fn is_pattern(starts: &[usize], columns: &[usize], ncols: usize) -> bool {
    let ascend = |rows: Range<usize>| {
        let starts = &starts[rows.start..=rows.end];
        let (first, end) = (starts[0], starts[rows.len()]);
        let Some(cells) = columns.get(first..end).filter(|_| starts.is_sorted()) else {
            return false;
        };
        // Columns may fall only where a row starts. Counting the falls vectorises, however short the rows.
        let pairs = cells.iter().zip(cells.get(1..).unwrap_or_default());
        let falls = vectorised(
            #[inline(always)]
            || pairs.map(|(left, right)| usize::from(left >= right)).sum::<usize>(),
        );
        let falls_into = |row: &&[usize]| {
            first < row[0] && row[0] < row[1] && columns[row[0] - 1] >= columns[row[0]]
        };
        falls == starts.windows(2).filter(falls_into).count() && all(cells, |own| own < ncols)
    };
    let chunk = (CELLS_PER_TASK / (columns.len() / starts.len()).max(1)).max(1);
    (starts[0], starts[starts.len() - 1]) == (0, columns.len())
        && reduce_chunks(starts.len() - 1, chunk, ascend, |a, b| a && b)
}

/// Rows of a sparse matrix while they are written. Threads write one each, so each has its own cache lines.
#[derive(Clone, Default)]
#[repr(align(128))]
pub struct SparseRows<F> {
    ends: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<F>,
}

impl<F: Float> SparseRows<F> {
    fn with_capacity(rows: usize, stored: usize) -> Self {
        Self {
            ends: on_huge_pages(Vec::with_capacity(rows)),
            columns: on_huge_pages(Vec::with_capacity(stored)),
            values: on_huge_pages(Vec::with_capacity(stored)),
        }
    }

    /// Adds a cell to the right of the row's others, unless it is zero.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: f64) {
        if value != 0.0 {
            self.columns.push(column);
            self.values.push(F::from_f64(value));
        }
    }

    /// [`push`](Self::push) of each of these `cells`.
    #[inline(always)]
    pub fn extend(&mut self, cells: impl Iterator<Item = (usize, f64)> + Clone) {
        if cells.clone().fold(true, |all, cell| all & (cell.1 != 0.0)) {
            self.columns.extend(cells.clone().map(|cell| cell.0));
            self.values.extend(cells.map(|cell| F::from_f64(cell.1)));
        } else {
            cells.for_each(|(column, value)| self.push(column, value));
        }
    }

    /// Turns to the next row.
    #[inline(always)]
    pub fn end_row(&mut self) {
        self.ends.push(self.columns.len());
    }
}

/// The matrix of this shape whose rows `append` writes, about `stored` cells in all.
///
/// Threads write a few blocks each, which are appended while they are in the cache, and then used again.
pub fn sparse_by_blocks<F: Float>(
    (nrows, ncols): (usize, usize),
    stored: usize,
    append: &(dyn Fn(Range<usize>, &mut SparseRows<F>) + Sync),
) -> CsrMatrix<F> {
    const BLOCKS_PER_THREAD: usize = 16;
    let mut all = SparseRows::with_capacity(nrows + 1, stored);
    all.end_row();
    if nrows <= ROWS_PER_TASK {
        append(0..nrows, &mut all);
    } else {
        let count = BLOCKS_PER_THREAD * rayon::current_num_threads();
        let mut blocks = vec![SparseRows::default(); count];
        // Another core has read the block last, and would stall single writes to it.
        let room =
            || SparseRows::with_capacity(ROWS_PER_TASK, (stored / nrows + 1) * ROWS_PER_TASK);
        let write = |rows, own: &mut SparseRows<F>, block: &mut SparseRows<F>| {
            append(rows, own);
            block.ends.append(&mut own.ends);
            block.columns.append(&mut own.columns);
            block.values.append(&mut own.values);
        };
        // One entry into the pool serves all rounds.
        rayon::scope(|_| {
            for first in (0..nrows).step_by(count * ROWS_PER_TASK) {
                let start = |index: usize| nrows.min(first + index * ROWS_PER_TASK);
                blocks.par_iter_mut().enumerate().for_each_init(room, |own, (index, block)| {
                    write(start(index)..start(index + 1), own, block)
                });
                let (patterns, cells): (Vec<_>, Vec<_>) = blocks
                    .iter_mut()
                    .map(|own| ((&mut own.ends, &mut own.columns), &mut own.values))
                    .unzip();
                let append_patterns = || {
                    for (ends, own) in patterns {
                        all.ends.extend(ends.drain(..).map(|end| end + all.columns.len()));
                        all.columns.append(own);
                    }
                };
                rayon::join(append_patterns, || {
                    cells.into_iter().for_each(|own| all.values.append(own))
                });
            }
        });
    }
    all.columns.shrink_to_fit();
    all.values.shrink_to_fit();
    csr_matrix((nrows, ncols), all.ends, all.columns, all.values)
        .expect("each row's columns are distinct and sorted")
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn patterns_are_those_that_nalgebra_accepts() {
        let (random, mut n_valid) = (&mut crate::random::stream(0, 0), 0);
        for case in 0..20_000 {
            // The long ones are checked in several chunks.
            let nrows = if case % 2000 < 3 { 70_000 } else { random.random_range(0..5) };
            let (mut starts, mut columns) = (vec![0], Vec::new());
            for _ in 0..nrows {
                columns.extend((0..4).filter(|_| random.random_bool(0.5)));
                starts.push(columns.len());
            }
            let spoilt = if case % 2 == 0 { &mut starts } else { &mut columns };
            if case % 3 > 0 && !spoilt.is_empty() {
                let at = random.random_range(0..spoilt.len());
                spoilt[at] = spoilt[at].wrapping_add_signed(random.random_range(-2..=2_i8).into());
            }
            // nalgebra panics at a start beyond the cells.
            let is_valid = starts.iter().all(|&start| start <= columns.len())
                && SparsityPattern::try_from_offsets_and_indices(
                    nrows,
                    4,
                    starts.clone(),
                    columns.clone(),
                )
                .is_ok();
            assert_eq!(is_pattern(&starts, &columns, 4), is_valid, "case {case}");
            n_valid += usize::from(is_valid);
        }
        assert!((5000..15_000).contains(&n_valid), "{n_valid}");
    }
}
