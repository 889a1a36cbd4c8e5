//! Rows as 16-bit keys, of which a vector holds four times as many as of floats.
//!
//! A cell's rank is the number of its feature's marks that lie below it. The marks are the thresholds, and for a
//! category the two that enclose its code. Each slot has a table from ranks to keys.

use std::ops::Range;

use ml_core::{Float, Matrix};

use super::scatter::Scattered;
use crate::engine::marks::Marks;

/// The rows of a block.
pub(super) const HEIGHT: usize = 256;

/// One slot's keys for a block of rows. No vector of them straddles two cache lines.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Strip(pub [u16; HEIGHT]);

/// A feature that some split asks about.
#[derive(Debug, Clone)]
pub(super) struct Ranked {
    pub feature: usize,
    marks: Marks,
    /// The rank of a missing cell, which is the last.
    pub missing: u32,
    /// The rank of a cell that is not stored.
    zero: usize,
    /// Its slots, each with the key of every rank.
    pub tables: Vec<(usize, Vec<u16>)>,
}

impl Ranked {
    pub(super) fn new(feature: usize, mut marks: Vec<f64>) -> Self {
        marks.sort_unstable_by(f64::total_cmp);
        marks.dedup();
        let missing = marks.len() as u32 + 1;
        let marks = Marks::new(marks);
        let zero = marks.rank_of(0.0, missing) as usize;
        Self { feature, marks, missing, zero, tables: Vec::new() }
    }

    pub(super) fn rank(&self, value: f64) -> usize {
        self.marks.rank_of(value, self.missing) as usize
    }
}

/// The keys of a block of rows.
pub(super) struct RankedBlock<'a, F: Float> {
    x: Matrix<'a, F>,
    features: &'a [Ranked],
    pub keys: Vec<Strip>,
    scattered: Scattered,
}

impl<'a, F: Float> RankedBlock<'a, F> {
    pub(super) fn new(x: Matrix<'a, F>, features: &'a [Ranked], n_slots: usize) -> Self {
        let mut keys = vec![Strip([0; HEIGHT]); n_slots];
        for own in features.iter().filter(|_| matches!(x, Matrix::Sparse(_))) {
            own.tables.iter().for_each(|(slot, table)| keys[*slot].0.fill(table[own.zero]));
        }
        Self { x, features, keys, scattered: Scattered::default() }
    }

    pub(super) fn load(&mut self, rows: Range<usize>) {
        match self.x {
            Matrix::Dense(x) => {
                let values = &mut [0.0; HEIGHT][..rows.len()];
                let ranks = &mut [0; HEIGHT][..rows.len()];
                for own in self.features {
                    x.copy_column(own.feature, rows.clone(), values);
                    own.marks.rank(values, own.missing, ranks);
                    for (slot, table) in &own.tables {
                        let keys = self.keys[*slot].0.iter_mut().zip(&*ranks);
                        keys.for_each(|(key, &rank)| *key = table[rank as usize]);
                    }
                }
            }
            Matrix::Sparse(x) => self.scattered.replace(x, rows, |at, feature, value| {
                if let Ok(index) = self.features.binary_search_by_key(&feature, |own| own.feature) {
                    let own = &self.features[index];
                    let rank = value.map_or(own.zero, |value| own.rank(value.to_f64()));
                    for (slot, table) in &own.tables {
                        self.keys[*slot].0[at] = table[rank];
                    }
                }
            }),
        }
    }
}
