//! Finding equal rows by 128-bit fingerprints, which do not collide by chance.
//!
//! A row's fingerprint is the wrapping sum of its cells', so cells may come in any order, and zeros,
//! which add nothing, need no visit.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};

/// The fingerprint of a cell of any kind.
pub(crate) fn of_cell(column: usize, cell: impl Hash) -> u128 {
    let half = |seed| u128::from(FixedState::with_seed(seed).hash_one((column, &cell)));
    half(1) << 64 | half(2)
}

/// The fingerprint of a number. Missing ones are equal to each other.
pub(crate) fn of_number(column: usize, number: f64) -> u128 {
    match number {
        0.0 => 0,
        _ => of_cell(column, if number.is_nan() { 0 } else { number.to_bits() }),
    }
}

/// For each row, the first that has its fingerprint.
pub(crate) fn firsts(rows: &[u128]) -> Vec<usize> {
    let mut seen = HashMap::with_capacity(rows.len());
    rows.iter().enumerate().map(|(row, sum)| *seen.entry(sum).or_insert(row)).collect()
}
