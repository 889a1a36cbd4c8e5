//! Centres, and exact squared distances to them.

use std::sync::OnceLock;

use ml_core::Features;
use ml_core::nalgebra::DMatrixView;
use ml_linalg::vectorised;

#[derive(Debug, Clone)]
pub(super) struct Centers {
    /// Centre after centre.
    cells: Vec<f64>,
    /// Column after column, so that a cell of a row meets all centres at once.
    columns: OnceLock<Vec<f64>>,
    len: usize,
    /// Squared lengths in twice the usual precision, which only sparse rows need.
    norms: OnceLock<[Vec<f64>; 2]>,
}

impl Centers {
    pub(super) fn new(cells: Vec<f64>, width: usize) -> Self {
        Self { len: cells.len() / width, cells, columns: OnceLock::new(), norms: OnceLock::new() }
    }

    fn columns(&self) -> &[f64] {
        self.columns.get_or_init(|| {
            let mut columns = vec![0.0; self.cells.len()];
            let view = DMatrixView::from_slice(&self.cells, self.width(), self.len);
            Features::from(&view).copy_rows(0..self.width(), &mut columns);
            columns
        })
    }

    pub(super) fn at_rows(x: Features<'_>, rows: &[usize]) -> Self {
        let mut cells = vec![0.0; rows.len() * x.ncols()];
        for (&row, out) in rows.iter().zip(cells.chunks_exact_mut(x.ncols())) {
            x.copy_rows(row..row + 1, out);
        }
        Self::new(cells, x.ncols())
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn width(&self) -> usize {
        self.cells.len() / self.len
    }

    pub(super) fn cells(&self) -> &[f64] {
        &self.cells
    }

    pub(super) fn get(&self, center: usize) -> &[f64] {
        &self.cells[center * self.width()..][..self.width()]
    }

    /// The squared distance from one row to each centre, in `buffer`.
    pub(super) fn squared_distances<'b>(
        &self,
        x: Features<'_>,
        row: usize,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        let (sparse, columns) = (x.is_sparse(), self.columns());
        buffer.clear();
        buffer.resize(3 * self.len, 0.0);
        let (sums, rest) = buffer.split_at_mut(self.len);
        let (high, low) = rest.split_at_mut(self.len);
        vectorised(
            #[inline(always)]
            || {
                x.for_each_stored(
                    row,
                    #[inline(always)]
                    |j, cell| {
                        let column = &columns[j * self.len..][..self.len];
                        for (sum, center) in sums.iter_mut().zip(column) {
                            *sum += (cell - center) * (cell - center);
                        }
                        if sparse {
                            add_squares(column, high, low);
                        }
                    },
                );
            },
        );
        if sparse {
            // The columns that the row omits add the rest of the centre's squared length. The extra
            // precision keeps that difference right beside a stored timestamp.
            let [all_high, all_low] = self.norms.get_or_init(|| self.squared_lengths());
            for (c, sum) in sums.iter_mut().enumerate() {
                let omitted = (all_high[c] - high[c]) + (all_low[c] - low[c]);
                *sum += if omitted.is_nan() { f64::INFINITY } else { omitted.max(0.0) };
            }
        }
        sums
    }

    /// The first of the centres nearest to one row, and its squared distance.
    pub(super) fn nearest(
        &self,
        x: Features<'_>,
        row: usize,
        buffer: &mut Vec<f64>,
    ) -> (usize, f64) {
        let distances = self.squared_distances(x, row, buffer);
        let center = ml_core::scores::argmax(distances.iter().map(|distance| -distance));
        (center, distances[center])
    }

    fn squared_lengths(&self) -> [Vec<f64>; 2] {
        let (mut high, mut low) = (vec![0.0; self.len], vec![0.0; self.len]);
        vectorised(
            #[inline(always)]
            || {
                for cells in self.columns().chunks_exact(self.len) {
                    add_squares(cells, &mut high, &mut low);
                }
            },
        );
        [high, low]
    }
}

/// Adds squares to `high`, and what that rounds away to `low` (Knuth's two-sum).
#[inline(always)]
fn add_squares(cells: &[f64], high: &mut [f64], low: &mut [f64]) {
    for ((cell, high), low) in cells.iter().zip(high).zip(low) {
        let square = cell * cell;
        let sum = *high + square;
        let added = sum - *high;
        *low += (*high - (sum - added)) + (square - added);
        *high = sum;
    }
}
