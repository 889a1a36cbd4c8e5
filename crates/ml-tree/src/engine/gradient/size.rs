//! The rough sum of the sizes of some numbers, which does not depend on their order or grouping.

use serde::{Deserialize, Serialize};

use crate::engine::vectorised;

/// The bits that are kept of each term, after its first.
const DIGITS: u64 = 8;
/// Exponents are taken in runs of 32, by the bits from here on.
const RUN_SHIFT: u64 = 57;

/// It leaves out the last digits of each term, and terms below 2⁻³² of the largest may not count at all. So with up to
/// 2³¹ terms, the true sum is less than 1.51 times as much.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Size {
    /// The run of the largest term.
    run: u64,
    /// Of the terms in that run and in the one below, each in units of its own.
    sums: [u128; 2],
}

impl Size {
    /// For at most 2²² `terms`, given by their bits.
    pub(super) fn of(terms: &[u64]) -> Self {
        vectorised(
            #[inline(always)]
            || {
                let run_of = |bits: u64| bits << 1 >> (RUN_SHIFT + 1);
                let (run, mut sums) =
                    (terms.iter().fold(0, |most, &bits| run_of(bits).max(most)), [0; 2]);
                for &bits in terms {
                    let digits = (bits >> (52 - DIGITS) & ((1 << DIGITS) - 1) | 1 << DIGITS)
                        << (bits >> 52 & 31);
                    sums[0] += if run_of(bits) == run { digits } else { 0 };
                    sums[1] += if run_of(bits) + 1 == run { digits } else { 0 };
                }
                Self { run, sums: sums.map(u128::from) }
            },
        )
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let (mut high, low) = if self.run >= other.run { (self, other) } else { (other, self) };
        let sums = high.sums.iter_mut().skip((high.run - low.run) as usize);
        sums.zip(low.sums).for_each(|(sum, more)| *sum += more);
        high
    }

    pub(super) fn value(self) -> f64 {
        // The first exponent of a run; that of the lowest is no normal number's, and counts as nothing.
        let first = f64::from_bits(self.run << RUN_SHIFT);
        let [own, lower] = self.sums.map(|sum| sum as f64);
        (own + lower / 2_f64.powi(32)) / f64::from(1 << DIGITS) * first
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::Size;

    #[test]
    fn it_is_near_the_sum_and_the_same_in_any_grouping() {
        let random = &mut ml_core::random::stream(0, 0);
        for _ in 0..2000 {
            let (centre, reach) = (random.random_range(-400..400), random.random_range(1..150));
            let term = |_| {
                random.random_range(-1.0..1.0) * 2_f64.powi(centre + random.random_range(0..reach))
            };
            let terms: Vec<f64> = (0..50).map(term).chain([0.0, -0.0]).collect();
            let bits = Vec::from_iter(terms.iter().map(|term| term.to_bits()));
            let (whole, sum) = (Size::of(&bits), terms.iter().map(|term| term.abs()).sum::<f64>());
            assert!((0.996 * sum..=sum).contains(&whole.value()), "{terms:?}");
            let parts = bits.chunks(random.random_range(1..20)).rev().map(Size::of);
            assert_eq!(parts.fold(Size::default(), Size::plus), whole);
        }
    }
}
