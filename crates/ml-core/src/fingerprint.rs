//! Finding equal rows by 128-bit fingerprints, which do not collide by chance.
//!
//! A row's fingerprint is the wrapping sum of its cells', so cells may come in any order, and zeros,
//! which add nothing, need no visit.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::Features;
use crate::memory::on_huge_pages;

/// The fingerprint of a cell of any kind.
#[inline]
pub fn of_cell(column: usize, cell: impl Hash) -> u128 {
    let half = |seed| u128::from(FixedState::with_seed(seed).hash_one((column, &cell)));
    half(1) << 64 | half(2)
}

/// The fingerprint of a number. Missing ones are equal to each other.
#[inline]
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
    let mut marks = on_huge_pages(vec![[0_u64; 2]; bits / 64]);
    for (word, bit) in rows.iter().copied().map(place) {
        let [once, again] = &mut marks[word];
        *again |= *once & bit;
        *once |= bit;
    }
    let is_shared = |&row: &usize| {
        let (word, bit) = place(rows[row]);
        marks[word][1] & bit != 0
    };
    let shared: Vec<_> =
        (0..rows.len()).into_par_iter().with_min_len(1 << 14).filter(is_shared).collect();
    let mut firsts = on_huge_pages(Vec::with_capacity(rows.len()));
    firsts.extend(0..rows.len());
    let mut seen = HashMap::with_capacity(shared.len().min(rows.len() / 8));
    shared.into_iter().for_each(|row| firsts[row] = *seen.entry(rows[row]).or_insert(row));
    firsts
}

/// The hash that a model file holds in place of a value that could name someone: 32 bits of MurmurHash3 with the seed
/// 2 × `domain`, and 32 with the next. Unlike a fingerprint it never changes, and ONNX Runtime can compute it.
pub fn saved(domain: u32, bytes: &[u8]) -> u64 {
    let half = |seed| u64::from(murmur3(bytes, 2 * domain + seed));
    half(0) << 32 | half(1)
}

/// Appleby's hash of 32 bits. It is part of the model file's format.
pub fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let scrambled = |bytes: &[u8]| {
        let word = bytes.iter().rfold(0_u32, |word, &byte| word << 8 | u32::from(byte));
        word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
    };
    let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
    let hash = words.chunks(4).fold(seed, |hash, word| {
        (hash ^ scrambled(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let hash = hash ^ scrambled(rest) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

#[test]
fn saved_hashes_are_those_of_scikit_learns_murmurhash3_32() {
    let found = ["", "a", "Oslo", "Tromsø!"].map(|text| saved(0, text.as_bytes()));
    assert_eq!(
        found,
        [0x00000000514e28b7, 0x3c2569b2588adce8, 0xc8123f6d79652fae, 0x2ca2e6dfed4ebc25]
    );
}
