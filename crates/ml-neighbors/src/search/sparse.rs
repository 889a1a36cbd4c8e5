//! Comparing each query with every sparse point.

use std::ops::Range;

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::sparse_row;
use ml_linalg::aligned;
use rayon::prelude::*;

use super::{Deliver, Found, Search};

/// The stored cells by column, which give a query's product with every point at the cost of the
/// columns that they share.
#[derive(Debug, Clone)]
pub(crate) struct Postings {
    /// Column, row and value, in that order. Nothing is kept for an empty column.
    cells: Vec<(usize, u32, f64)>,
    squared_norms: Vec<f64>,
    longest_row: usize,
}

impl Postings {
    pub(super) fn new(points: &CsrMatrix<f64>) -> Self {
        let mut cells: Vec<_> =
            points.triplet_iter().map(|(i, j, &value)| (j, i as u32, value)).collect();
        cells.par_sort_unstable_by_key(|&(column, row, _)| (column, row));
        let squared_norms = points.row_iter().map(|row| squared_norm(row.values())).collect();
        let longest_row = points.row_iter().map(|row| row.nnz()).max().unwrap_or(0);
        Self { cells, squared_norms, longest_row }
    }

    /// Fills `bounds` with at most the squared distance to each point, or NaN after an overflow.
    fn lower_bounds(&self, columns: &[usize], values: &[f64], bounds: &mut Vec<f64>) {
        let shrink = 1.0 - 4.0 * (self.longest_row + columns.len() + 4) as f64 * f64::EPSILON;
        let own = squared_norm(values);
        // The last term turns an infinite sum into NaN, which rules nothing out.
        let start = |norm: &f64| shrink * (own + norm) - f64::MIN_POSITIVE + 0.0 * (own + norm);
        bounds.clear();
        bounds.extend(self.squared_norms.iter().map(start));
        for (&column, value) in columns.iter().zip(values) {
            let from = self.cells.partition_point(|cell| cell.0 < column);
            for &(_, row, other) in self.cells[from..].iter().take_while(|cell| cell.0 == column) {
                bounds[row as usize] -= 2.0 * value * other;
            }
        }
    }
}

fn squared_norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

pub(super) fn search(
    search: &Search<'_>,
    points: &CsrMatrix<f64>,
    postings: Option<&Postings>,
    queries: Range<usize>,
    deliver: Deliver<'_>,
) {
    let (mut columns, mut values) = (Vec::new(), Vec::new());
    let (mut found, mut bounds) = (Found::new(search.wanted), vec![0.0; points.nrows()]);
    let squares_per_key = search.distance.squares_per_key().unwrap_or(1.0);
    for query in queries {
        columns.clear();
        values.clear();
        search.queries.for_each_stored(query, |column, value| {
            if value != 0.0 {
                columns.push(column);
                values.push(value);
            }
        });
        if let Some(postings) = postings {
            postings.lower_bounds(&columns, &values, &mut bounds);
        }
        found.clear();
        for (row, &bound) in bounds.iter().enumerate() {
            if bound > found.limit_in_order() * squares_per_key {
                continue;
            }
            found.offer(
                search.distance.key(aligned((&columns, &values), sparse_row(points, row))),
                row,
            );
        }
        deliver(query, &mut found);
    }
}
