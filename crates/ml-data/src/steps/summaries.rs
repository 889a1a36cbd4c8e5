//! Summaries of all columns in one pass over the rows, without a copy of them.

use std::ops::Range;

use ml_core::parallel::reduce_chunks;
use ml_core::statistics::map_columns;
use ml_core::{Samples, Target};

/// `groups` totals for each column of dense rows. `add` gets all the totals, and the index and cells of
/// a row that has weight. `merge` adds a total of later rows to one of earlier rows.
pub(crate) fn fold_rows<T: Target, A: Copy + Default + Send>(
    data: &Samples<'_, T>,
    groups: usize,
    add: impl Fn(&mut [A], usize, &[f64]) + Sync,
    merge: impl Fn(&mut A, A) + Sync,
) -> Vec<A> {
    const CELLS_PER_TASK: usize = 1 << 16;
    const STRIP: usize = 16;
    let (x, weights, width) = (data.x(), data.weights(), data.ncols());
    let part = |rows: Range<usize>| {
        let mut totals = vec![A::default(); groups * width];
        let mut cells = vec![0.0; rows.len().min(STRIP) * width];
        for start in rows.clone().step_by(STRIP) {
            let strip = start..rows.end.min(start + STRIP);
            x.copy_rows(strip.clone(), &mut cells[..strip.len() * width]);
            for row in strip.filter(|&row| weights.is_none_or(|weights| weights[row] > 0.0)) {
                add(&mut totals, row, &cells[(row - start) * width..][..width]);
            }
        }
        totals
    };
    let chunk = (CELLS_PER_TASK / width.max(1)).max(256 * groups);
    reduce_chunks(x.nrows(), chunk, part, |mut totals, later| {
        totals.iter_mut().zip(later).for_each(|(total, later)| merge(total, later));
        totals
    })
}

/// The least and the greatest value of a column, and whether it has a missing cell.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    least: f64,
    most: f64,
    pub(crate) has_missing: bool,
}

impl Default for Extent {
    fn default() -> Self {
        Self { least: f64::INFINITY, most: f64::NEG_INFINITY, has_missing: false }
    }
}

impl Extent {
    /// The extent of each column, over the rows that have weight.
    pub(crate) fn of_columns<T: Target>(data: &Samples<'_, T>) -> Vec<Self> {
        if data.x().is_sparse() {
            return map_columns(data.x(), data.weights(), |_, pairs| {
                let mut extent = Self::default();
                pairs.iter().for_each(|pair| extent.add(pair.0));
                extent
            });
        }
        let add = |extents: &mut [Self], _, cells: &[f64]| {
            extents.iter_mut().zip(cells).for_each(|(extent, &cell)| extent.add(cell));
        };
        fold_rows(data, 1, add, Self::merge)
    }

    /// The least and the greatest value, or zeros if there is none.
    pub(crate) fn ends(self) -> (f64, f64) {
        if self.least <= self.most { (self.least, self.most) } else { (0.0, 0.0) }
    }

    #[inline]
    fn add(&mut self, cell: f64) {
        self.merge(Self { least: cell, most: cell, has_missing: cell.is_nan() });
    }

    #[inline]
    fn merge(&mut self, other: Self) {
        self.least = if other.least < self.least { other.least } else { self.least };
        self.most = if other.most > self.most { other.most } else { self.most };
        self.has_missing |= other.has_missing;
    }
}
