//! An exponential that vectorises, and has the same bits on every processor.

use std::f64::consts::LOG2_E;

use crate::Float;

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut table, mut factorial, mut n) = ([1.0; 14], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// Exact to two units in the last place of an `F`.
///
/// Writes x as n ln 2 + r with |r| ≤ ½ ln 2, and sums the Taylor series of r, without a branch.
#[inline(always)]
pub fn exp<F: Float>(x: f64) -> f64 {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    // The first part of ln 2 is so short that its product with n is exact.
    const LN_2_HEAD: f64 = 0.693_359_375;
    const LN_2_TAIL: f64 = -2.121_944_400_546_905_8e-4;
    let x = x.clamp(-750.0, 710.0);
    let n = (x * LOG2_E + ROUNDER) - ROUNDER;
    let r = (x - n * LN_2_HEAD) - n * LN_2_TAIL;
    let degree = if F::EPSILON > f64::EPSILON { 7 } else { 13 };
    let mut series = INVERSE_FACTORIALS[degree];
    for term in (0..degree).rev() {
        series = series * r + INVERSE_FACTORIALS[term];
    }
    // Two factors reach the subnormal numbers and infinity, which one exponent field cannot.
    let power_of_two = |n: f64| f64::from_bits((n + (ROUNDER + 1023.0)).to_bits() << 52);
    let half = (0.5 * n + ROUNDER) - ROUNDER;
    series * power_of_two(half) * power_of_two(n - half)
}
