//! Finding equal rows by 128-bit fingerprints, which do not collide by chance.
//!
//! A row's fingerprint is the wrapping sum of its cells', so cells may come in any order, and zeros,
//! which add nothing, need no visit.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::Features;

/// The fingerprint of a cell of any kind.
pub fn of_cell(column: usize, cell: impl Hash) -> u128 {
    let half = |seed| u128::from(FixedState::with_seed(seed).hash_one((column, &cell)));
    half(1) << 64 | half(2)
}

/// The fingerprint of a number. Missing ones are equal to each other.
pub fn of_number(column: usize, number: f64) -> u128 {
    match number {
        0.0 => 0,
        _ => of_cell(column, if number.is_nan() { 0 } else { number.to_bits() }),
    }
}

/// The fingerprint of each row.
pub fn of_rows(x: Features<'_>) -> Vec<u128> {
    let of_row = |row| {
        let mut sum = 0_u128;
        x.for_each_stored(row, |j, cell| sum = sum.wrapping_add(of_number(j, cell)));
        sum
    };
    (0..x.nrows()).into_par_iter().with_min_len(1024).map(of_row).collect()
}

/// For each row, the first that has its fingerprint.
pub fn firsts(rows: &[u128]) -> Vec<usize> {
    // A row that is alone at its bit has no equal, which keeps most rows out of the map.
    let bits = (16 * rows.len()).next_power_of_two().max(64);
    let place = |sum: u128| ((sum as usize & (bits - 1)) / 64, 1_u64 << (sum % 64));
    let mut marks = vec![[0_u64; 2]; bits / 64];
    for (word, bit) in rows.iter().copied().map(place) {
        let [once, again] = &mut marks[word];
        *again |= *once & bit;
        *once |= bit;
    }
    let mut seen = HashMap::new();
    let first = |(row, sum): (usize, &u128)| match place(*sum) {
        (word, bit) if marks[word][1] & bit == 0 => row,
        _ => *seen.entry(*sum).or_insert(row),
    };
    rows.iter().enumerate().map(first).collect()
}

/// The hash that a model file holds in place of a value that could name someone: 32 bits of MurmurHash3 with the seed
/// 2 × `domain`, and 32 with the next. Unlike a fingerprint it never changes, and ONNX Runtime can compute it.
pub fn saved(domain: u32, bytes: &[u8]) -> u64 {
    let half = |seed| u64::from(mur3::murmurhash3_x86_32(bytes, 2 * domain + seed));
    half(0) << 32 | half(1)
}
