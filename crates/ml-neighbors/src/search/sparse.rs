//! Comparing each query with every sparse point.

use std::ops::Range;

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::sparse_row;
use ml_linalg::{aligned, vectorised};
use rayon::prelude::*;

use super::{Deliver, Found, Search};
use crate::metric::{Distance, larger};

/// The points that are ruled out together.
const RUN: usize = 32;

/// The stored cells by column, which bound a query's distance from every point at the cost of the
/// columns that they share.
#[derive(Debug, Clone)]
pub(crate) struct Postings {
    /// Those that have cells, in order.
    columns: Vec<usize>,
    /// Where the cells of each start, and where the last one's end.
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
    /// Whether it bounds sums of absolute differences, and not of squared ones.
    is_absolute: bool,
    /// That sum between each row and an empty one.
    sizes: Vec<f64>,
    longest_row: usize,
}

impl Postings {
    /// Gives `None` unless shared columns bound the `distance`.
    pub(super) fn new(points: &CsrMatrix<f64>, distance: Distance) -> Option<Self> {
        let is_absolute = distance == Distance::Manhattan;
        (is_absolute || distance.squares_per_key().is_some()).then_some(())?;
        let mut cells: Vec<_> =
            points.triplet_iter().map(|(i, j, &value)| (j, i as u32, value)).collect();
        cells.par_sort_unstable_by_key(|&(column, row, _)| (column, row));
        let sizes = points.row_iter().map(|row| size(row.values(), is_absolute)).collect();
        let longest_row = points.row_iter().map(|row| row.nnz()).max().unwrap_or(0);
        let (mut columns, mut starts) = (Vec::new(), vec![0]);
        for run in cells.chunk_by(|a, b| a.0 == b.0) {
            starts.push(starts[columns.len()] + run.len());
            columns.push(run[0].0);
        }
        let (rows, values) = cells.iter().map(|cell| (cell.1, cell.2)).unzip();
        Some(Self { columns, starts, rows, values, is_absolute, sizes, longest_row })
    }

    /// Fills `bounds` with at most that sum for each point, or NaN after an overflow.
    fn lower_bounds(&self, columns: &[usize], values: &[f64], bounds: &mut [f64]) {
        let shrink = 1.0 - 4.0 * (self.longest_row + columns.len() + 4) as f64 * f64::EPSILON;
        let own = size(values, self.is_absolute);
        // The last term turns an infinite sum into NaN, which rules nothing out.
        let start = |norm: &f64| shrink * (own + norm) - f64::MIN_POSITIVE + 0.0 * (own + norm);
        vectorised(
            #[inline(always)]
            || bounds.iter_mut().zip(&self.sizes).for_each(|(out, norm)| *out = start(norm)),
        );
        for (column, value) in columns.iter().zip(values) {
            let Ok(at) = self.columns.binary_search(column) else { continue };
            let cells = self.starts[at]..self.starts[at + 1];
            for (&row, other) in self.rows[cells.clone()].iter().zip(&self.values[cells]) {
                bounds[row as usize] -= match self.is_absolute {
                    true => value.abs() + other.abs() - (value - other).abs(),
                    false => 2.0 * value * other,
                };
            }
        }
    }
}

fn size(values: &[f64], is_absolute: bool) -> f64 {
    values.iter().map(|value| if is_absolute { value.abs() } else { value * value }).sum()
}

/// A bound that is not negative, so that its bits are in its order. NaN becomes 0.
#[inline(always)]
fn bits(bound: f64) -> u64 {
    larger(bound, 0.0).to_bits()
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
    let (mut leasts, mut promising) = (vec![0; points.nrows().div_ceil(RUN)], Vec::new());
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
            vectorised(
                #[inline(always)]
                || {
                    for (least, run) in leasts.iter_mut().zip(bounds.chunks(RUN)) {
                        *least = run.iter().fold(u64::MAX, |least, &own| least.min(bits(own)));
                    }
                },
            );
        }
        let key = |row| search.distance.key(aligned((&columns, &values), sparse_row(points, row)));
        let rows = |run: usize| run * RUN..bounds.len().min((run + 1) * RUN);
        // No wanted point is farther than all of as many promising ones, which spares most keys.
        let (count, mut ceiling) = (search.wanted.count, f64::INFINITY);
        if postings.is_some() && count < leasts.len() {
            promising.clear();
            promising.extend(leasts.iter().copied().zip(0..));
            promising.select_nth_unstable(count);
            let best = |&(least, run): &_| rows(run).find(|&row| bits(bounds[row]) == least);
            ceiling = promising[..count].iter().filter_map(best).map(key).fold(0.0, f64::max);
        }
        found.clear();
        for (run, &least) in leasts.iter().enumerate() {
            let is_out = |bound: f64, found: &Found| {
                bound > found.limit_in_order().min(ceiling) * squares_per_key
            };
            if is_out(f64::from_bits(least), &found) {
                continue;
            }
            for row in rows(run) {
                if !is_out(bounds[row], &found) {
                    found.offer(key(row), row);
                }
            }
        }
        deliver(query, &mut found);
    }
}
