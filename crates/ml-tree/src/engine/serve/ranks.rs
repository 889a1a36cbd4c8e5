//! Rows as 16-bit keys, of which a vector holds four times as many as of floats.
//!
//! A cell's rank is the number of its feature's marks that lie below it. The marks are the thresholds, and for a
//! category the two that enclose its code. Each slot has a table from ranks to keys.

use std::hint::select_unpredictable;
use std::ops::Range;

use ml_core::{Float, Matrix, sparse_row};

/// The searches that run side by side.
const ABREAST: usize = 8;

/// A feature that some split asks about.
#[derive(Debug, Clone)]
pub(super) struct Ranked {
    pub feature: usize,
    /// In order, and filled up with infinities to a power of two, of which the last rank is that of a missing cell.
    marks: Vec<f64>,
    /// Its slots, each with the key of every rank.
    pub tables: Vec<(usize, Vec<u16>)>,
}

impl Ranked {
    pub(super) fn new(feature: usize, mut marks: Vec<f64>) -> Self {
        marks.sort_unstable_by(f64::total_cmp);
        marks.dedup();
        marks.resize((marks.len() + 2).next_power_of_two(), f64::INFINITY);
        Self { feature, marks, tables: Vec::new() }
    }

    pub(super) fn n_ranks(&self) -> usize {
        self.marks.len()
    }

    pub(super) fn rank(&self, value: f64) -> usize {
        self.ranks([value])[0]
    }

    #[inline(always)]
    fn ranks<const N: usize>(&self, values: [f64; N]) -> [usize; N] {
        let last = self.marks.len() - 1;
        let (marks, mut ranks, mut step) = (&self.marks[..=last], [0; N], self.marks.len() / 2);
        while step > 0 {
            for (rank, value) in ranks.iter_mut().zip(values) {
                // A missing cell is at most no mark, and so passes them all.
                let stays = value <= marks[(*rank + step - 1) & last];
                *rank = select_unpredictable(stays, *rank, *rank + step);
            }
            step /= 2;
        }
        ranks
    }
}

/// The keys of a block of rows, slot after slot.
pub(super) struct Block<'a, F: Float> {
    x: Matrix<'a, F>,
    features: &'a [Ranked],
    height: usize,
    keys: Vec<u16>,
    values: Vec<f64>,
    /// The sparse rows whose keys have replaced those of zero.
    loaded: Range<usize>,
}

impl<'a, F: Float> Block<'a, F> {
    /// `height` is a multiple of [`ABREAST`].
    pub(super) fn new(
        x: Matrix<'a, F>,
        features: &'a [Ranked],
        n_slots: usize,
        height: usize,
    ) -> Self {
        let mut keys = vec![0; n_slots * height];
        for own in features.iter().filter(|_| matches!(x, Matrix::Sparse(_))) {
            let zero = own.rank(0.0);
            own.tables
                .iter()
                .for_each(|(slot, table)| keys[slot * height..][..height].fill(table[zero]));
        }
        Self { x, features, height, keys, values: vec![0.0; height], loaded: 0..0 }
    }

    pub(super) fn load(&mut self, rows: Range<usize>) -> &[u16] {
        let Matrix::Dense(x) = self.x else {
            let previous = std::mem::replace(&mut self.loaded, rows.clone());
            self.scatter(previous, |_| 0.0);
            self.scatter(rows, |value| value);
            return &self.keys;
        };
        let values = &mut self.values[..rows.len().next_multiple_of(ABREAST)];
        for own in self.features {
            x.copy_column(own.feature, rows.clone(), &mut values[..rows.len()]);
            for (part, &values) in values.as_chunks::<ABREAST>().0.iter().enumerate() {
                let ranks = own.ranks(values);
                for (slot, table) in &own.tables {
                    let keys = &mut self.keys[slot * self.height + part * ABREAST..][..ABREAST];
                    keys.iter_mut().zip(ranks).for_each(|(key, rank)| *key = table[rank]);
                }
            }
        }
        &self.keys
    }

    fn scatter(&mut self, rows: Range<usize>, written: impl Fn(f64) -> f64) {
        let Matrix::Sparse(x) = self.x else { return };
        for (at, row) in rows.enumerate() {
            let (features, values) = sparse_row(x, row);
            for (feature, value) in features.iter().zip(values) {
                let Ok(index) = self.features.binary_search_by_key(feature, |own| own.feature)
                else {
                    continue;
                };
                let rank = self.features[index].rank(written(value.to_f64()));
                for (slot, table) in &self.features[index].tables {
                    self.keys[slot * self.height + at] = table[rank];
                }
            }
        }
    }
}
