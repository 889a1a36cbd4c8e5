//! The exponential of the RBF kernel, on which a fit spends most of its time.

use std::f64::consts::{LN_2, LOG2_E};

/// Below this, values are lost beside the diagonal's 1, and subnormal ones would slow every later sum.
const LOWEST: f64 = -230.0;

/// exp(`x`) to 13 digits for an `x` of at most about 0, and no less than exp(`LOWEST`).
///
/// That range needs half the instructions of a general exponential, and no branch.
#[inline(always)]
pub(super) fn decay(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves its exponent field in the low bits.
    const ROUNDER: f64 = ((3_u64 << 51) + 1023) as f64;
    let x = if x < LOWEST { LOWEST } else { x };
    let halvings = x.mul_add(LOG2_E, ROUNDER);
    let rest = (ROUNDER - halvings).mul_add(LN_2, x);
    let (mut sum, mut coefficient) = (0.0_f64, 1.0 / 39_916_800.0);
    // An inclusive range would be unrolled too late for the loop around it to vectorise.
    for power in (0..12).rev() {
        sum = sum.mul_add(rest, coefficient);
        coefficient *= f64::from(power);
    }
    sum * f64::from_bits(halvings.to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_exponential() {
        for x in (-10..100_000).map(|step| f64::from(step) * LOWEST / 1e5) {
            assert!((decay(x) / x.exp() - 1.0).abs() < 1e-13, "{x}");
        }
        assert_eq!(decay(f64::NEG_INFINITY), decay(LOWEST));
        assert!(decay(f64::NAN).is_nan());
    }
}
