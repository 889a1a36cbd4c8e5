//! Summaries of all columns in one pass over the rows, without a copy of them.

use std::ops::Range;

use ml_core::parallel::reduce_chunks;
use ml_core::simd::vectorised;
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
            vectorised(
                #[inline(always)]
                || {
                    for row in strip.filter(|&row| weights.is_none_or(|own| own[row] > 0.0)) {
                        add(&mut totals, row, &cells[(row - start) * width..][..width]);
                    }
                },
            );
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

/// The greatest of some numbers, NaN aside.
#[derive(Clone, Copy)]
struct Greatest(f64);

impl Default for Greatest {
    fn default() -> Self {
        Self(f64::NEG_INFINITY)
    }
}

impl Greatest {
    #[inline(always)]
    fn add(&mut self, value: f64) {
        self.0 = if value > self.0 { value } else { self.0 };
    }
}

impl Extent {
    /// The extent of each column, over the rows that have weight.
    pub(crate) fn of_columns<T: Target>(data: &Samples<'_, T>) -> Vec<Self> {
        // Each of the three is the greatest of something.
        let terms = |cell: f64| [-cell, cell, if cell.is_nan() { 1.0 } else { 0.0 }];
        let extent = |[least, most, missing]: [Greatest; 3]| Self {
            least: -least.0,
            most: most.0,
            has_missing: missing.0 > 0.0,
        };
        if data.x().is_sparse() {
            return map_columns(data.x(), data.weights(), |_, pairs| {
                let mut totals = [Greatest::default(); 3];
                pairs
                    .iter()
                    .for_each(|pair| (0..3).for_each(|part| totals[part].add(terms(pair.0)[part])));
                extent(totals)
            });
        }
        let width = data.ncols();
        let totals = fold_rows(
            data,
            3,
            #[inline(always)]
            |totals: &mut [Greatest], _, cells| {
                for part in 0..3 {
                    let totals = &mut totals[part * cells.len()..][..cells.len()];
                    for at in 0..cells.len() {
                        totals[at].add(terms(cells[at])[part]);
                    }
                }
            },
            |own, later| own.add(later.0),
        );
        (0..width).map(|j| extent([0, 1, 2].map(|part| totals[part * width + j]))).collect()
    }

    /// The least and the greatest value, or zeros if there is none.
    pub(crate) fn ends(self) -> (f64, f64) {
        if self.least <= self.most { (self.least, self.most) } else { (0.0, 0.0) }
    }
}
