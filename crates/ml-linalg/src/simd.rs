//! Plain loops compiled for the widest vector instructions that the processor has.

use std::f64::consts::LOG2_E;

use ml_core::Float;

/// Runs `work` with AVX-512, AVX2 or NEON enabled, chosen at run time.
///
/// Only inlined code gains, so mark the closure and what it calls `#[inline(always)]`. Rust never
/// reorders or fuses arithmetic, so the bits are the same on every processor.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Whether this processor's tiles round a product and its sum only once.
pub fn fuses_products() -> bool {
    !matches!(pulp::Arch::new(), pulp::Arch::Scalar)
}

/// Replaces each value by its exponential, to within two units in the last place.
///
/// ```
/// let mut values = [0.0, f64::NEG_INFINITY, 1000.0];
/// ml_linalg::exp_in_place(&mut values);
/// assert_eq!(values, [1.0, 0.0, f64::INFINITY]);
/// ```
pub fn exp_in_place<F: Float>(values: &mut [F]) {
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                *value = F::from_f64(exp::<F>(value.to_f64()));
            }
        },
    );
}

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut table, mut factorial, mut n) = ([1.0; 14], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// Writes x as n ln 2 + r with |r| ≤ ½ ln 2, and sums the Taylor series of r, without a branch.
#[inline(always)]
fn exp<F: Float>(x: f64) -> f64 {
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
