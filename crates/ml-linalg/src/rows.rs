//! A matrix laid out for solvers that take one row at a time.

use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use rayon::prelude::*;

use crate::{Design, add_scaled, dot, self_product, vectorised};

const CELLS_PER_TASK: usize = 1 << 17;

/// A copy of a [`Design`] or its transpose, in which each row is adjacent in memory. A sparse or mostly
/// zero matrix is stored without its zeros, with 32-bit indices.
///
/// ```
/// use ml_linalg::{Design, Rows, prelude::*};
///
/// let x = dmatrix![1.0, 2.0; 3.0, 4.0];
/// let design = Design::shifted((&x).into(), vec![1.0, 0.0]);
/// assert_eq!(Rows::new(&design).products(&[1.0, 1.0]), [2.0, 6.0]);
/// assert_eq!(Rows::transposed(&design).products(&[1.0, 1.0]), [2.0, 6.0]);
/// ```
#[derive(Debug, Clone)]
pub struct Rows {
    values: Vec<f64>,
    /// Where each row starts in `values`, and where the last ends.
    starts: Vec<usize>,
    /// The column of each value, unless those of a row are its first cells.
    columns: Option<Vec<u32>>,
    ncols: usize,
}

impl Rows {
    /// The rows of `design`.
    pub fn new(design: &Design<'_>) -> Self {
        let (nrows, ncols) = (design.nrows(), design.ncols());
        if !design.is_sparse() && !mostly_zero(design) {
            let mut values = on_huge_pages(vec![0.0; nrows * ncols]);
            let rows = values.par_chunks_mut(ncols).with_min_len(CELLS_PER_TASK / ncols + 1);
            rows.enumerate().for_each(|(i, out)| design.for_each_stored(i, |j, x| out[j] = x));
            return Self::dense(values, ncols);
        }
        let chunk = CELLS_PER_TASK / design.cells_per_row() + 1;
        let mut starts = vec![0; nrows + 1];
        starts[1..].par_iter_mut().with_min_len(chunk).enumerate().for_each(|(row, out)| {
            let mut count = 0;
            design.for_each_stored(row, |_, value| count += usize::from(value != 0.0));
            *out = count;
        });
        (0..nrows).for_each(|row| starts[row + 1] += starts[row]);
        let mut values = on_huge_pages(vec![0.0; starts[nrows]]);
        let mut columns = on_huge_pages(vec![0; starts[nrows]]);
        let mut rest = (&mut values[..], &mut columns[..]);
        let part = |first: usize| {
            let rows = first..nrows.min(first + chunk);
            let stored = ..starts[rows.end] - starts[first];
            Some((rows, rest.0.split_off_mut(stored)?, rest.1.split_off_mut(stored)?))
        };
        let parts: Vec<_> = (0..nrows).step_by(chunk).filter_map(part).collect();
        parts.into_par_iter().for_each(|(rows, values, columns)| {
            let mut at = 0;
            for row in rows {
                for_each_nonzero(design, row, |column, value| {
                    (values[at], columns[at]) = (value, column as u32);
                    at += 1;
                });
            }
        });
        Self { values, starts, columns: Some(columns), ncols }
    }

    /// The columns of `design`, as rows.
    pub fn transposed(design: &Design<'_>) -> Self {
        let rows: Vec<usize> = (0..design.nrows()).collect();
        Self::transposed_part(design, &rows, &vec![1.0; rows.len()])
    }

    /// The columns of `design` over `rows` alone, each of which is multiplied by its factor. There is at
    /// least one, and they are in increasing order.
    pub fn transposed_part(design: &Design<'_>, rows: &[usize], factors: &[f64]) -> Self {
        let (nrows, ncols) = (design.ncols(), rows.len());
        if !design.is_sparse() && !mostly_zero(design) {
            return Self::dense(design.columns_over(rows, factors), ncols);
        }
        let mut starts = vec![0; nrows + 1];
        rows.iter().for_each(|&i| for_each_nonzero(design, i, |j, _| starts[j + 1] += 1));
        (0..nrows).for_each(|j| starts[j + 1] += starts[j]);
        let mut values = on_huge_pages(vec![0.0; starts[nrows]]);
        let mut columns = on_huge_pages(vec![0; starts[nrows]]);
        let mut next = starts.clone();
        for (i, &row) in rows.iter().enumerate() {
            for_each_nonzero(design, row, |j, value| {
                (values[next[j]], columns[next[j]]) = (value * factors[i], i as u32);
                next[j] += 1;
            });
        }
        Self { values, starts, columns: Some(columns), ncols }
    }

    /// Takes cells that are stored row after row. `ncols` is at least 1.
    pub fn dense(values: Vec<f64>, ncols: usize) -> Self {
        Self { starts: (0..=values.len()).step_by(ncols).collect(), values, columns: None, ncols }
    }

    /// The transpose of the upper triangle of `r`. Each row ends at the diagonal, which halves the work on it.
    pub fn transposed_triangle(r: &DMatrix<f64>) -> Self {
        let (mut values, mut starts) = (Vec::with_capacity(r.len() / 2 + r.nrows()), vec![0]);
        for (j, column) in r.as_slice().chunks_exact(r.nrows()).enumerate() {
            values.extend(&column[..=j]);
            starts.push(values.len());
        }
        Self { values, starts, columns: None, ncols: r.nrows() }
    }

    /// Whether zeros are left out, and the other cells have indices.
    pub fn is_sparse(&self) -> bool {
        self.columns.is_some()
    }

    /// The dot products of these `rows` with each other, by way of a dense copy.
    pub fn products_among(&self, rows: &[usize]) -> DMatrix<f64> {
        let mut cells = on_huge_pages(vec![0.0; rows.len() * self.ncols]);
        for (&row, out) in rows.iter().zip(cells.chunks_exact_mut(self.ncols)) {
            self.add_to(row, 1.0, out);
        }
        self_product(&DMatrix::from_vec(self.ncols, rows.len(), cells))
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    #[inline(always)]
    fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The stored values of one row.
    #[inline]
    pub fn stored(&self, row: usize) -> &[f64] {
        &self.values[self.span(row)]
    }

    /// Calls `visit` with the column and value of each stored cell of `row`, from left to right.
    #[inline(always)]
    pub fn for_each_stored(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let values = self.stored(row).iter();
        if let Some(columns) = &self.columns {
            for (&value, &j) in values.zip(&columns[self.span(row)]) {
                visit(j as usize, value);
            }
        } else {
            for (j, &value) in values.enumerate() {
                visit(j, value);
            }
        }
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: &[f64]) {
        let Some(columns) = &self.columns else {
            let rows = self.values.par_chunks_mut(self.ncols);
            return rows.with_min_len(CELLS_PER_TASK / self.ncols + 1).for_each(|row| {
                row.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
            });
        };
        let cells = self.values.par_iter_mut().zip(columns).with_min_len(CELLS_PER_TASK);
        cells.for_each(|(x, &j)| *x *= factors[j as usize]);
    }

    /// The dot product of one row with `vector`.
    #[inline]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        let values = self.stored(row);
        let Some(columns) = &self.columns else { return dot(values, &vector[..values.len()]) };
        let values = values.as_chunks::<4>();
        let columns = columns[self.span(row)].as_chunks::<4>();
        let mut sums = [0.0; 4];
        for (values, columns) in values.0.iter().zip(columns.0) {
            (0..4).for_each(|k| sums[k] += values[k] * vector[columns[k] as usize]);
        }
        values.1.iter().zip(columns.1).map(|(x, &j)| x * vector[j as usize]).chain(sums).sum()
    }

    /// Adds `factor` times one row to `sums`.
    #[inline]
    pub fn add_to(&self, row: usize, factor: f64, sums: &mut [f64]) {
        match self.columns {
            None => add_scaled(sums, factor, self.stored(row)),
            Some(_) => self.for_each_stored(row, |j, value| sums[j] += factor * value),
        }
    }

    /// [`dot`](Self::dot) with each cell multiplied by the weight of its column.
    #[inline]
    pub fn weighted_dot(&self, row: usize, weights: &[f64], vector: &[f64]) -> f64 {
        if self.columns.is_some() {
            let mut sum = 0.0;
            self.for_each_stored(row, |j, value| sum += value * weights[j] * vector[j]);
            return sum;
        }
        const BLOCK: usize = 256;
        let mut products = [0.0; BLOCK];
        let blocks =
            self.stored(row).chunks(BLOCK).zip(weights.chunks(BLOCK)).zip(vector.chunks(BLOCK));
        let of_block = |((values, weights), vector): ((&[f64], &[f64]), &[f64])| {
            products.fill(0.0);
            add_products(&mut products, 1.0, values, weights);
            dot(&products[..vector.len()], vector)
        };
        blocks.map(of_block).sum()
    }

    /// [`add_to`](Self::add_to) with each cell multiplied by the weight of its column.
    #[inline]
    pub fn add_weighted_to(&self, row: usize, factor: f64, weights: &[f64], sums: &mut [f64]) {
        match self.columns {
            None => add_products(sums, factor, self.stored(row), weights),
            Some(_) => self.for_each_stored(row, |j, value| sums[j] += factor * value * weights[j]),
        }
    }

    /// Starts to fetch the rows that follow the place `at` in a random `order`, and returns one that
    /// lies further ahead, so that the caller can fetch its own facts about it.
    #[inline(always)]
    pub fn prefetch(&self, order: &[u32], at: usize) -> usize {
        // Once under way, the processor fetches the rest of a long row by itself.
        const MOST_CELLS: usize = 128;
        let [soon, later] = [6, 16].map(|ahead| order[(at + ahead).min(order.len() - 1)] as usize);
        prefetch(&self.starts, later);
        // The same length for every row spares the processor wrong guesses at where the loops end.
        let start = self.starts[soon];
        let end = start + (self.values.len() / self.nrows()).min(MOST_CELLS) + 8;
        (start..end).step_by(8).for_each(|at| prefetch(&self.values, at));
        if let Some(columns) = &self.columns {
            (start..end + 8).step_by(16).for_each(|at| prefetch(columns, at));
        }
        later
    }

    fn rows_per_task(&self, cells: usize) -> usize {
        cells / (self.values.len() / self.nrows().max(1)).max(1) + 1
    }

    /// `measure` of each row's index, in parallel if the matrix is large.
    pub fn map<T: Send>(&self, measure: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
        let rows = (0..self.nrows()).into_par_iter();
        rows.with_min_len(self.rows_per_task(CELLS_PER_TASK)).map(measure).collect()
    }

    /// The dot product of each row with `vector`.
    pub fn products(&self, vector: &[f64]) -> Vec<f64> {
        self.map(|row| self.dot(row, vector))
    }

    /// The squared length of each row.
    pub fn squared_norms(&self) -> Vec<f64> {
        self.map(|row| dot(self.stored(row), self.stored(row)))
    }

    /// The sum of the rows, each times its factor.
    pub fn combination(&self, factors: &[f64]) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut sums = vec![0.0; self.ncols];
            let rows = rows.filter(|&row| factors[row] != 0.0);
            rows.for_each(|row| self.add_to(row, factors[row], &mut sums));
            sums
        };
        let merge = |mut a: Vec<f64>, b: Vec<f64>| {
            add_scaled(&mut a, 1.0, &b);
            a
        };
        let chunk = self.rows_per_task(CELLS_PER_TASK.max(32 * self.ncols));
        reduce_chunks(self.nrows(), chunk, part, merge)
    }
}

#[inline]
fn add_products(sums: &mut [f64], factor: f64, a: &[f64], b: &[f64]) {
    vectorised(
        #[inline(always)]
        move || {
            for (sum, (a, b)) in sums.iter_mut().zip(a.iter().zip(b)) {
                *sum += factor * a * b;
            }
        },
    );
}

#[inline(always)]
fn for_each_nonzero(design: &Design<'_>, row: usize, mut visit: impl FnMut(usize, f64)) {
    design.for_each_stored(row, |column, value| {
        if value != 0.0 {
            visit(column, value);
        }
    });
}

/// Whether a sample of rows has so many zeros that skipping them beats vector instructions.
fn mostly_zero(design: &Design<'_>) -> bool {
    let (sample, mut nonzero) = ((0..design.nrows()).step_by(design.nrows() / 32 + 1), 0);
    sample.clone().for_each(|row| for_each_nonzero(design, row, |_, _| nonzero += 1));
    4 * nonzero < sample.len() * design.ncols()
}
