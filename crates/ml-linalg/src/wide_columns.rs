//! A dense matrix laid out for products with sparse rows.

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;

use rayon::prelude::*;

use crate::{Design, Rows, vectorised};

const LANES: usize = 8;

/// Rows that can be multiplied with [`WideColumns`].
pub trait SparseRows {
    /// Calls `visit` with the column and value of each stored cell of `row`, from left to right.
    fn for_each_cell(&self, row: usize, visit: impl FnMut(usize, f64));
}

impl SparseRows for Design<'_> {
    #[inline(always)]
    fn for_each_cell(&self, row: usize, visit: impl FnMut(usize, f64)) {
        self.for_each_sparse(row, visit);
    }
}

impl SparseRows for Rows {
    #[inline(always)]
    fn for_each_cell(&self, row: usize, visit: impl FnMut(usize, f64)) {
        self.for_each_stored(row, visit);
    }
}

/// A cache line.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(align(64))]
struct Line([f64; LANES]);

/// A matrix whose columns are padded to whole cache lines, so that each cell of a sparse row meets one
/// with a few vector instructions. Call its products within [`vectorised`](crate::vectorised).
#[derive(Debug, Clone, PartialEq)]
pub struct WideColumns {
    lines: Vec<Line>,
    nrows: usize,
    lines_per_column: usize,
}

impl WideColumns {
    /// A matrix of zeros, with at least one row.
    pub fn zeros(nrows: usize, ncols: usize) -> Self {
        let lines_per_column = nrows.div_ceil(LANES);
        let mut lines = on_huge_pages(Vec::with_capacity(lines_per_column * ncols));
        lines.resize(lines_per_column * ncols, Line([0.0; LANES]));
        Self { lines, nrows, lines_per_column }
    }

    /// A copy of `matrix`, which has at least one row.
    pub fn new(matrix: &DMatrix<f64>) -> Self {
        let mut wide = Self::zeros(matrix.nrows(), matrix.ncols());
        let columns = wide.lines.chunks_exact_mut(wide.lines_per_column);
        for (lines, cells) in columns.zip(matrix.as_slice().chunks_exact(wide.nrows)) {
            for (line, cells) in lines.iter_mut().zip(cells.chunks(LANES)) {
                line.0[..cells.len()].copy_from_slice(cells);
            }
        }
        wide
    }

    pub(crate) fn to_matrix(&self) -> DMatrix<f64> {
        let ncols = self.lines.len() / self.lines_per_column;
        let mut cells = on_huge_pages(Vec::with_capacity(self.nrows * ncols + LANES));
        for (column, lines) in self.lines.chunks_exact(self.lines_per_column).enumerate() {
            lines.iter().for_each(|line| cells.extend_from_slice(&line.0));
            cells.truncate((column + 1) * self.nrows);
        }
        DMatrix::from_vec(self.nrows, ncols, cells)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (sums, terms) in self.lines.iter_mut().zip(&other.lines) {
            add_line(&mut sums.0, 1.0, &terms.0);
        }
    }

    /// Replaces each column, in parallel, by what `fill` makes of its index and a padded column of zeros.
    /// Mark `fill` `#[inline(always)]`.
    pub fn fill(&mut self, fill: impl Fn(usize, &mut [f64]) + Sync) {
        const COLUMNS_PER_TASK: usize = 256;
        let step = self.lines_per_column;
        self.lines.par_chunks_mut(COLUMNS_PER_TASK * step).enumerate().for_each(|(task, lines)| {
            let mut own = vec![[0.0; LANES]; step];
            vectorised(
                #[inline(always)]
                || {
                    for (column, lines) in
                        (task * COLUMNS_PER_TASK..).zip(lines.chunks_exact_mut(step))
                    {
                        fill(column, own.as_flattened_mut());
                        lines
                            .iter_mut()
                            .zip(&mut own)
                            .for_each(|(line, own)| line.0 = std::mem::take(own));
                    }
                },
            );
        });
    }

    /// A padded column, as the products take it.
    pub fn column_of_zeros(&self) -> Vec<f64> {
        vec![0.0; self.lines_per_column * LANES]
    }

    /// Adds each column, times the cell that a row of `design` has there, to the padded `sums`. Each sum
    /// runs from the first column to the last.
    #[inline(always)]
    pub fn combine(&self, design: &impl SparseRows, row: usize, sums: &mut [f64]) {
        for (at, sums) in (0..).step_by(4).zip(sums.as_chunks_mut::<LANES>().0.chunks_mut(4)) {
            match sums.len() {
                1 => self.combine_lines::<1>(design, row, at, sums),
                2 => self.combine_lines::<2>(design, row, at, sums),
                3 => self.combine_lines::<3>(design, row, at, sums),
                _ => self.combine_lines::<4>(design, row, at, sums),
            }
        }
    }

    #[inline(always)]
    fn combine_lines<const N: usize>(
        &self,
        design: &impl SparseRows,
        row: usize,
        at: usize,
        out: &mut [[f64; LANES]],
    ) {
        let (lines, step) = (&self.lines[at..], self.lines_per_column);
        let mut sums = [[0.0; LANES]; N];
        sums.copy_from_slice(out);
        design.for_each_cell(
            row,
            #[inline(always)]
            |column, value| {
                let lines = &lines[column * step..][..N];
                for k in 0..N {
                    add_line(&mut sums[k], value, &lines[k].0);
                }
            },
        );
        out.copy_from_slice(&sums);
    }

    /// Adds the padded `terms` to each column, times the cell that a row of `design` has there.
    #[inline(always)]
    pub(crate) fn add_outer_product(&mut self, design: &Design<'_>, row: usize, terms: &[f64]) {
        let (lines, terms) = (&mut self.lines[..], terms.as_chunks::<LANES>().0);
        design.for_each_sparse(
            row,
            #[inline(always)]
            |column, value| {
                for (line, terms) in lines[column * terms.len()..].iter_mut().zip(terms) {
                    // Keeps the compiler from vectorising across lines instead of within them.
                    std::hint::black_box(());
                    add_line(&mut line.0, value, terms);
                }
            },
        );
    }
}

#[inline(always)]
fn add_line(sums: &mut [f64; LANES], factor: f64, terms: &[f64; LANES]) {
    let (mut own, terms) = (*sums, *terms);
    for lane in 0..LANES {
        own[lane] += factor * terms[lane];
    }
    *sums = own;
}
