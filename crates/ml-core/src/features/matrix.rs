//! A borrowed matrix of one float type, dense or sparse.

use std::ops::Range;

use nalgebra::DMatrix;
use nalgebra_sparse::CsrMatrix;

use super::sparse::csr_matrix;
use super::{Dense, Float, OwnedMatrix};
use crate::memory::on_huge_pages;
use crate::parallel::reduce_chunks;
use crate::simd::all;

/// Cells that one thread takes at a time in a plain pass over a matrix.
pub(super) const CELLS_PER_TASK: usize = 1 << 16;

/// A borrowed matrix of one float type. Rows are samples.
#[derive(Debug, Clone, Copy)]
pub enum Matrix<'a, F: Float> {
    /// Every cell is stored.
    Dense(Dense<'a, F>),
    /// Cells that are not stored are zero, never missing.
    Sparse(&'a CsrMatrix<F>),
}

impl<F: Float> Matrix<'_, F> {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        match self {
            Self::Dense(x) => x.nrows(),
            Self::Sparse(x) => x.nrows(),
        }
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        match self {
            Self::Dense(x) => x.ncols(),
            Self::Sparse(x) => x.ncols(),
        }
    }

    /// Copies `rows` into the row-major `out`, which has room for exactly those.
    pub fn copy_rows<G: Float>(&self, rows: Range<usize>, out: &mut [G]) {
        match self {
            Self::Dense(x) => x.copy_rows(rows, out),
            Self::Sparse(x) => {
                out.fill(G::ZERO);
                for (row, out) in rows.zip(out.chunks_exact_mut(x.ncols().max(1))) {
                    self.for_each_stored(row, |column, value| {
                        out[column] = G::from_f64(value.to_f64());
                    });
                }
            }
        }
    }

    /// Calls `visit` with the column and value of each stored cell of `row`, from left to right.
    #[inline]
    pub fn for_each_stored(&self, row: usize, mut visit: impl FnMut(usize, F)) {
        match self {
            Self::Dense(x) => match x.row_slice(row) {
                Some(cells) => cells.iter().enumerate().for_each(|(j, &cell)| visit(j, cell)),
                None => (0..x.ncols()).for_each(|j| visit(j, x.get(row, j))),
            },
            Self::Sparse(x) => {
                let (columns, values) = sparse_row(x, row);
                columns.iter().zip(values).for_each(|(&j, &value)| visit(j, value));
            }
        }
    }

    /// The row, column and value of the first stored cell, by rows, that fails `test`.
    pub fn first_failing(&self, test: impl Fn(F) -> bool + Sync) -> Option<(usize, usize, F)> {
        let search = |mut rows: Range<usize>| {
            let all_pass = match self {
                Self::Dense(x) => x.all_in(rows.clone(), &test),
                Self::Sparse(x) => {
                    let stored = x.row_offsets()[rows.start]..x.row_offsets()[rows.end];
                    all(&x.values()[stored], &test)
                }
            };
            if all_pass {
                return None;
            }
            rows.find_map(|row| {
                let mut first = None;
                self.for_each_stored(row, |column, value| {
                    if !test(value) {
                        first.get_or_insert((row, column, value));
                    }
                });
                first
            })
        };
        let chunk = (CELLS_PER_TASK / self.ncols().max(1)).max(256);
        reduce_chunks(self.nrows(), chunk, search, Option::or)
    }

    /// A copy of the given rows, in that order. Rows may repeat.
    pub fn select_rows(&self, rows: &[usize]) -> OwnedMatrix<F> {
        match self {
            Self::Dense(x) => OwnedMatrix::Dense(select_dense_rows(x, rows)),
            Self::Sparse(x) => OwnedMatrix::Sparse(select_sparse_rows(x, rows)),
        }
    }
}

/// The columns and values stored for one row of a sparse matrix.
#[inline]
pub fn sparse_row<F>(x: &CsrMatrix<F>, row: usize) -> (&[usize], &[F]) {
    let stored = x.row_offsets()[row]..x.row_offsets()[row + 1];
    (&x.col_indices()[stored.clone()], &x.values()[stored])
}

fn select_dense_rows<F: Float>(x: &Dense<'_, F>, rows: &[usize]) -> DMatrix<F> {
    let mut cells = on_huge_pages(vec![F::ZERO; rows.len() * x.ncols()]);
    x.gather(rows, &mut cells, |_, _, cell| cell);
    DMatrix::from_vec(rows.len(), x.ncols(), cells)
}

fn select_sparse_rows<F: Float>(x: &CsrMatrix<F>, rows: &[usize]) -> CsrMatrix<F> {
    let stored = rows.iter().map(|&row| sparse_row(x, row).0.len()).sum();
    let (mut offsets, mut columns) = (vec![0], on_huge_pages(Vec::with_capacity(stored)));
    let mut values = on_huge_pages(Vec::with_capacity(stored));
    for &row in rows {
        let (row_columns, row_values) = sparse_row(x, row);
        columns.extend_from_slice(row_columns);
        values.extend_from_slice(row_values);
        offsets.push(columns.len());
    }
    csr_matrix((rows.len(), x.ncols()), offsets, columns, values)
        .expect("rows of a valid matrix form a valid matrix")
}
