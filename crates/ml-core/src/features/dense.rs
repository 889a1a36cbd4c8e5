//! A dense view of any strides, with slice access where its memory allows.

use std::ops::Range;

use nalgebra::{DMatrixView, Dyn};
use rayon::prelude::*;

use super::Float;
use super::matrix::CELLS_PER_TASK;
use crate::cache::prefetch;
use crate::simd::all;

/// A borrowed dense matrix of any strides. Rows are samples.
#[derive(Debug, Clone, Copy)]
pub struct Dense<'a, F: Float> {
    view: DMatrixView<'a, F, Dyn, Dyn>,
}

impl<'a, F: Float> Dense<'a, F> {
    /// Wraps a nalgebra view.
    pub fn new(view: DMatrixView<'a, F, Dyn, Dyn>) -> Self {
        Self { view }
    }

    /// The nalgebra view.
    pub fn view(&self) -> DMatrixView<'a, F, Dyn, Dyn> {
        self.view
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.view.nrows()
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.view.ncols()
    }

    /// One cell. Panics outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> F {
        self.view[(row, column)]
    }

    /// One row, if its cells are adjacent in memory.
    #[inline]
    pub fn row_slice(&self, row: usize) -> Option<&'a [F]> {
        let (row_stride, column_stride) = self.view.strides();
        let adjacent = row < self.nrows() && (column_stride == 1 || self.ncols() <= 1);
        adjacent.then(|| self.adjacent_cells(row * row_stride, self.ncols()))
    }

    /// Starts to fetch a row, if there is such a one and its cells are adjacent.
    #[doc(hidden)]
    #[inline(always)]
    pub fn prefetch_row(&self, row: usize) {
        // Once under way, the processor fetches the rest by itself.
        const MOST_LINES: usize = 32;
        let cells = self.row_slice(row).unwrap_or_default();
        let lines = (0..cells.len()).step_by(64 / size_of::<F>());
        lines.take(MOST_LINES).for_each(|at| prefetch(cells, at));
    }

    /// One column, if its cells are adjacent in memory.
    #[inline]
    pub fn column_slice(&self, column: usize) -> Option<&'a [F]> {
        let (row_stride, column_stride) = self.view.strides();
        let adjacent = column < self.ncols() && (row_stride == 1 || self.nrows() <= 1);
        adjacent.then(|| self.adjacent_cells(column * column_stride, self.nrows()))
    }

    /// All cells, if they are stored row after row without gaps.
    pub fn as_row_major(&self) -> Option<&'a [F]> {
        let packed = self.nrows() <= 1 || self.view.strides().0 == self.ncols();
        self.row_slice(0).filter(|_| packed).map(|_| self.adjacent_cells(0, self.view.len()))
    }

    /// All cells, if they are stored column after column without gaps.
    pub fn as_column_major(&self) -> Option<&'a [F]> {
        let packed = self.ncols() <= 1 || self.view.strides().1 == self.nrows();
        self.column_slice(0).filter(|_| packed).map(|_| self.adjacent_cells(0, self.view.len()))
    }

    /// Kernels vectorise only over slices, and nalgebra gives none of a view whose strides are known
    /// at run time. The tests compare every caller with [`get`](Self::get).
    #[allow(unsafe_code)]
    #[inline]
    fn adjacent_cells(&self, offset: usize, len: usize) -> &'a [F] {
        if len == 0 {
            return &[];
        }
        // SAFETY: each caller has checked from the shape and strides that these `len` places are all
        // cells of the view, which borrows them immutably for 'a.
        unsafe { std::slice::from_raw_parts(self.view.as_ptr().add(offset), len) }
    }

    /// Copies `rows` into the row-major `out`, which has room for exactly those.
    pub fn copy_rows<G: Float>(&self, rows: Range<usize>, out: &mut [G]) {
        // So few rows at a time that the transposed writes stay in the first-level cache.
        const STRIP: usize = 32;
        let width = self.ncols();
        if width == 0 {
            return;
        }
        if let Some(cells) = self.as_row_major() {
            return convert(cells[rows.start * width..rows.end * width].iter().copied(), out);
        } else if self.row_slice(0).is_some() || self.column_slice(0).is_none() {
            rows.zip(out.chunks_exact_mut(width)).for_each(|(row, out)| self.copy_row(row, out));
            return;
        }
        for (start, strip) in rows.step_by(STRIP).zip(out.chunks_mut(STRIP * width)) {
            for column in 0..width {
                let cells = self.column_slice(column).unwrap_or_default();
                for (out, cell) in strip.chunks_exact_mut(width).zip(&cells[start..]) {
                    out[column] = G::from_f64(cell.to_f64());
                }
            }
        }
    }

    /// Fills the column-major `out` with the given `rows`, in parallel. `map` gets the place of a row among
    /// those, a column and their cell.
    #[doc(hidden)]
    pub fn gather<G: Float>(
        &self,
        rows: &[usize],
        out: &mut [G],
        map: impl Fn(usize, usize, F) -> G + Sync,
    ) {
        // A tile of so many rows and of a strip of columns fills whole cache lines on both sides.
        const TILE: usize = 8;
        let (height, strip) = (rows.len().max(1), (self.ncols() / 8).clamp(8, 64) / 8 * 8);
        let strips = out.par_chunks_mut(strip * height);
        strips.with_min_len(CELLS_PER_TASK.div_ceil(strip * height)).enumerate().for_each(
            |(index, out)| {
                let (first, width, mut done) = (index * strip, out.len() / height, 0);
                if self.row_slice(0).is_some() && self.column_slice(0).is_none() {
                    for tile in rows.as_chunks::<TILE>().0 {
                        for &row in rows.iter().skip(done + 2 * TILE).take(TILE) {
                            let cells = self.row_slice(row).unwrap_or_default();
                            (first..first + width).step_by(8).for_each(|at| prefetch(cells, at));
                        }
                        let tile = tile
                            .map(|row| &self.row_slice(row).unwrap_or_default()[first..][..width]);
                        for j in 0..width {
                            let out = &mut out[j * height + done..][..TILE];
                            (0..TILE).for_each(|i| out[i] = map(done + i, first + j, tile[i][j]));
                        }
                        done += TILE;
                    }
                }
                for (column, out) in (first..).zip(out.chunks_exact_mut(height)) {
                    let places = out.iter_mut().zip(rows).enumerate().skip(done);
                    match self.column_slice(column) {
                        Some(cells) => {
                            places.for_each(|(i, (out, &row))| *out = map(i, column, cells[row]))
                        }
                        None => places.for_each(|(i, (out, &row))| {
                            *out = map(i, column, self.get(row, column))
                        }),
                    }
                }
            },
        );
    }

    /// Copies one row into `out`.
    #[inline]
    pub fn copy_row<G: Float>(&self, row: usize, out: &mut [G]) {
        match self.row_slice(row) {
            Some(cells) => convert(cells.iter().copied(), out),
            None => convert((0..self.ncols()).map(|column| self.get(row, column)), out),
        }
    }

    /// Copies the part `rows` of one column into `out`.
    #[inline]
    pub fn copy_column<G: Float>(&self, column: usize, rows: Range<usize>, out: &mut [G]) {
        match self.column_slice(column) {
            Some(cells) => convert(cells[rows].iter().copied(), out),
            None => convert(rows.map(|row| self.get(row, column)), out),
        }
    }

    /// Whether `test` holds for every cell of `rows`.
    pub(super) fn all_in(&self, rows: Range<usize>, test: impl Fn(F) -> bool) -> bool {
        let all = |cells: &[F]| all(cells, &test);
        if let Some(cells) = self.as_row_major() {
            return all(&cells[rows.start * self.ncols()..rows.end * self.ncols()]);
        }
        (0..self.ncols()).all(|column| match self.column_slice(column) {
            Some(cells) => all(&cells[rows.clone()]),
            None => rows.clone().all(|row| test(self.get(row, column))),
        })
    }
}

#[inline]
fn convert<F: Float, G: Float>(cells: impl Iterator<Item = F>, out: &mut [G]) {
    out.iter_mut().zip(cells).for_each(|(out, cell)| *out = G::from_f64(cell.to_f64()));
}
