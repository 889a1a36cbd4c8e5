//! Features as a fit should see them: in `f64`, near zero, and a block of rows at a time.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::{Features, Float, Matrix, sparse_row, with_matrix};
use pulp::bytemuck::cast_slice;
use rayon::prelude::*;

use crate::{View, vectorised};

/// The matrix `[1, x − origin, extra]`, which is never formed whole.
///
/// The origin is a typical value of each column rather than its mean. It costs no pass over the data,
/// turns a constant column into exact zeros, and is 0 where many cells are, so sparse rows stay sparse.
/// The column of ones accounts for what is left of the mean.
#[derive(Debug, Clone)]
pub struct Design<'a> {
    x: Features<'a>,
    ones: bool,
    origin: Vec<f64>,
    /// The columns whose origin is not 0.
    shifted: Vec<usize>,
    extra: Option<&'a DMatrix<f64>>,
}

impl<'a> Design<'a> {
    /// `[1, x − origin]`, where the origin is the weighted median of a sample of rows.
    pub fn centered(x: Features<'a>, weights: Option<&[f64]>) -> Self {
        Self { ones: true, ..Self::shifted(x, sample_medians(x, weights)) }
    }

    /// `x − origin`, without a column of ones.
    pub fn shifted(x: Features<'a>, origin: Vec<f64>) -> Self {
        assert_eq!(origin.len(), x.ncols(), "one origin for each column");
        let shifted = (0..origin.len()).filter(|&column| origin[column] != 0.0).collect();
        Self { x, ones: false, origin, shifted, extra: None }
    }

    /// The same columns of other rows.
    #[must_use]
    pub fn of_rows<'b>(&self, x: Features<'b>) -> Design<'b> {
        Design { ones: self.ones, ..Design::shifted(x, self.origin.clone()) }
    }

    /// Appends columns, such as targets, as they are.
    #[must_use]
    pub fn with_extra(self, extra: &'a DMatrix<f64>) -> Self {
        assert_eq!(extra.nrows(), self.nrows(), "extra columns of the same height");
        Self { extra: Some(extra), ..self }
    }

    /// What is subtracted from each feature column.
    pub fn origin(&self) -> &[f64] {
        &self.origin
    }

    /// The features, unless there are extra columns.
    pub(crate) fn only_features(&self) -> Option<Features<'a>> {
        self.extra.is_none().then_some(self.x)
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.x.nrows()
    }

    /// The number of columns of all three parts.
    pub fn ncols(&self) -> usize {
        self.features().end + self.extra.map_or(0, DMatrix::ncols)
    }

    /// The columns that hold the features. They start at 1 if there is a column of ones.
    pub fn features(&self) -> Range<usize> {
        usize::from(self.ones)..usize::from(self.ones) + self.origin.len()
    }

    /// Whether [`for_each_stored`](Self::for_each_stored) skips zeros.
    pub fn is_sparse(&self) -> bool {
        self.x.is_sparse()
    }

    /// About how many cells a row stores, at least 1.
    pub fn cells_per_row(&self) -> usize {
        let features = with_matrix!(self.x, x => match x {
            Matrix::Dense(x) => x.ncols(),
            // Nearly every row stores the columns that are shifted.
            Matrix::Sparse(x) => (x.nnz() / x.nrows().max(1)).max(self.shifted.len()),
        });
        (self.ncols() - self.origin.len() + features).clamp(1, self.ncols().max(1))
    }

    /// The columns that [`for_each_stored`](Self::for_each_stored) visits in every sparse row, in order.
    pub(crate) fn full_columns(&self) -> Vec<usize> {
        let Range { start, end } = self.features();
        (0..start).chain(self.shifted.iter().map(|j| start + j)).chain(end..self.ncols()).collect()
    }

    /// Calls `visit` with the column and value of each cell of `row` that may not be zero, from left
    /// to right.
    #[inline(always)]
    pub fn for_each_stored(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let Range { start, end } = self.features();
        if self.ones {
            visit(0, 1.0);
        }
        with_matrix!(self.x, x => match x {
            Matrix::Sparse(x) => self.merge_shifts(sparse_row(x, row), &mut visit),
            dense => dense.for_each_stored(row, |j, cell| visit(start + j, cell.to_f64() - self.origin[j])),
        });
        if let Some(extra) = self.extra {
            (0..extra.ncols()).for_each(|j| visit(end + j, extra[(row, j)]));
        }
    }

    /// [`for_each_stored`](Self::for_each_stored) for sparse features without extra columns. Being
    /// shorter, it is inlined whole.
    #[inline(always)]
    pub(crate) fn for_each_sparse(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        assert!(self.is_sparse() && self.extra.is_none(), "sparse features alone");
        if self.ones {
            visit(0, 1.0);
        }
        with_matrix!(self.x, x => if let Matrix::Sparse(x) = x {
            self.merge_shifts(sparse_row(x, row), &mut visit);
        });
    }

    /// Visits the stored cells of a sparse row and, in their places, those that the shift fills.
    #[inline(always)]
    fn merge_shifts<F: Float>(
        &self,
        (columns, cells): (&[usize], &[F]),
        visit: &mut impl FnMut(usize, f64),
    ) {
        let (start, cells, mut at) = (self.features().start, &cells[..columns.len()], 0);
        for &shifted in &self.shifted {
            while at < columns.len() && columns[at] < shifted {
                visit(start + columns[at], cells[at].to_f64());
                at += 1;
            }
            let stored = columns.get(at) == Some(&shifted);
            let cell = cells.get(at).map_or(0.0, |cell| cell.to_f64());
            visit(
                start + shifted,
                std::hint::select_unpredictable(stored, cell, 0.0) - self.origin[shifted],
            );
            at += usize::from(stored);
        }
        for (&column, cell) in columns[at..].iter().zip(&cells[at..]) {
            visit(start + column, cell.to_f64());
        }
    }

    /// The memory of the features of `rows` if it is all adjacent, and otherwise nothing.
    pub fn bytes_of_rows(&self, rows: Range<usize>) -> &'a [u8] {
        let cells = rows.start * self.x.ncols()..rows.end * self.x.ncols();
        let bytes = match self.x {
            Features::F32(Matrix::Dense(x)) => x.as_row_major().map(|x| cast_slice(&x[cells])),
            Features::F64(Matrix::Dense(x)) => x.as_row_major().map(|x| cast_slice(&x[cells])),
            _ => None,
        };
        bytes.unwrap_or_default()
    }

    /// A dense copy of `rows` in `buffer`, each times the square root of its weight.
    ///
    /// The copy keeps the order of the features' memory, so that it is a plain streaming pass.
    pub fn block<'b>(
        &self,
        rows: Range<usize>,
        weights: Option<&[f64]>,
        buffer: &'b mut Vec<f64>,
    ) -> View<'b, f64> {
        let (height, width) = (rows.len(), self.ncols());
        buffer.resize(height * width, 0.0);
        let by_columns = buffer.is_empty()
            || with_matrix!(self.x, x => vectorised(
                #[inline(always)]
                || self.fill(x, rows, weights, buffer)
            ));
        if by_columns {
            View::column_major(buffer, height, width)
        } else {
            View::row_major(buffer, height, width)
        }
    }

    /// A dense copy of all rows, each times the square root of its weight.
    pub fn to_matrix(&self, weights: Option<&[f64]>) -> DMatrix<f64> {
        let rows: Vec<usize> = (0..self.nrows()).collect();
        let roots: Vec<f64> =
            rows.iter().map(|&row| weights.map_or(1.0, |own| own[row].sqrt())).collect();
        DMatrix::from_vec(rows.len(), self.ncols(), self.columns_over(&rows, &roots))
    }

    /// A dense, column-major copy of `rows`, each times its factor.
    pub(crate) fn columns_over(&self, rows: &[usize], factors: &[f64]) -> Vec<f64> {
        let (height, Range { start, end }) = (rows.len(), self.features());
        let mut cells = on_huge_pages(vec![0.0; height * self.ncols()]);
        with_matrix!(self.x, x => match x {
            Matrix::Dense(x) => {
                cells[..start * height].copy_from_slice(&factors[..start * height]);
                let shifted = &mut cells[start * height..end * height];
                x.gather(rows, shifted, |i, j, cell| (cell.to_f64() - self.origin[j]) * factors[i]);
                let extra = self.extra.iter().flat_map(|extra| extra.column_iter());
                for (out, extra) in cells[end * height..].chunks_mut(height.max(1)).zip(extra) {
                    (0..height).for_each(|i| out[i] = extra[rows[i]] * factors[i]);
                }
            }
            Matrix::Sparse(_) => for (i, &row) in rows.iter().enumerate() {
                self.for_each_stored(row, |j, cell| cells[j * height + i] = cell * factors[i]);
            },
        });
        cells
    }

    /// Fills `out`, and says whether it did so column after column.
    #[inline(always)]
    fn fill<F: Float>(
        &self,
        x: Matrix<'_, F>,
        rows: Range<usize>,
        weights: Option<&[f64]>,
        out: &mut [f64],
    ) -> bool {
        let Range { start, end } = self.features();
        let root = |row: usize| weights.map_or(1.0, |weights| weights[row].sqrt());
        if let Matrix::Dense(x) = x
            && x.column_slice(0).is_some()
        {
            let roots: Vec<f64> = rows.clone().map(root).collect();
            for (j, out) in out.chunks_exact_mut(rows.len()).enumerate() {
                if j < start {
                    out.copy_from_slice(&roots);
                } else if j < end {
                    let cells = &x.column_slice(j - start).unwrap_or_default()[rows.clone()];
                    shift_column(out, cells, self.origin[j - start], &roots);
                } else if let Some(extra) = self.extra {
                    let cells = &extra.as_slice()[(j - end) * extra.nrows() + rows.start..];
                    shift_column(out, cells, 0.0, &roots);
                }
            }
            return true;
        }
        for (row, out) in rows.zip(out.chunks_exact_mut(self.ncols())) {
            let root = root(row);
            if let Matrix::Dense(x) = x
                && let Some(cells) = x.row_slice(row)
            {
                out[..start].fill(root);
                for ((out, cell), origin) in out[start..].iter_mut().zip(cells).zip(&self.origin) {
                    *out = (cell.to_f64() - origin) * root;
                }
                if let Some(extra) = self.extra {
                    (0..extra.ncols()).for_each(|j| out[end + j] = extra[(row, j)] * root);
                }
            } else {
                out.fill(0.0);
                self.for_each_stored(row, |j, value| out[j] = value * root);
            }
        }
        false
    }
}

#[inline(always)]
fn shift_column<F: Float>(out: &mut [f64], cells: &[F], origin: f64, roots: &[f64]) {
    for ((out, cell), root) in out.iter_mut().zip(cells).zip(roots) {
        *out = (cell.to_f64() - origin) * root;
    }
}

/// The median of each column over rows that are evenly spaced in cumulative weight.
fn sample_medians(x: Features<'_>, weights: Option<&[f64]>) -> Vec<f64> {
    const SAMPLE: usize = 31;
    let marks = (0..SAMPLE).map(|i| (i as f64 + 0.5) / SAMPLE as f64);
    let rows: Vec<usize> = match weights {
        _ if x.nrows() == 0 => Vec::new(),
        None => marks.map(|mark| (mark * x.nrows() as f64) as usize).collect(),
        Some(weights) => {
            let total: f64 = weights.iter().sum();
            let (mut row, mut passed) = (0, weights[0]);
            let row_at = |mark: f64| {
                while passed <= mark * total && row + 1 < weights.len() {
                    row += 1;
                    passed += weights[row];
                }
                row
            };
            marks.map(row_at).collect()
        }
    };
    let room = if x.is_sparse() { 0 } else { SAMPLE };
    let mut samples: Vec<_> = (0..x.ncols()).map(|_| Vec::with_capacity(room)).collect();
    for row in rows {
        x.for_each_stored(row, |column, value| samples[column].push(value));
    }
    // A column with several zeros in the sample is not far from zero for its spread, and sparse rows are
    // quicker to read unshifted.
    let least_stored = if x.is_sparse() { SAMPLE - 3 } else { 1 };
    let median = |mut sample: Vec<f64>| {
        if sample.len() < least_stored {
            return 0.0;
        }
        sample.resize(SAMPLE, 0.0);
        *sample.select_nth_unstable_by(SAMPLE / 2, f64::total_cmp).1
    };
    samples.into_par_iter().with_min_len(1024).map(median).collect()
}
