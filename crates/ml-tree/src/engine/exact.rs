//! Sums of floats that do not depend on the order or grouping of their terms.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A sum without rounding: one integer for each run of 32 exponents. It holds 2⁴² terms.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ExactSum([[i128; 32]; 2]);

impl ExactSum {
    /// Adds a term. One that is not finite counts as too large for a float.
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let bits = term.to_bits();
        let exponent = (bits >> 52) as usize & 0x7ff;
        let digits = (bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52) as i64;
        let digits = if term.is_sign_negative() { -digits } else { digits };
        let factor = 1_i64 << (exponent.max(1) % 32);
        self.0.as_flattened_mut()[exponent / 32] += i128::from(digits) * i128::from(factor);
    }

    /// The sum as a float.
    pub fn value(&self) -> f64 {
        let power_of_two = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        let runs = (0..).zip(self.0.as_flattened()).filter(|(_, sum)| **sum != 0);
        // The unit of the lowest run is below the least float, so it takes two factors.
        runs.fold(0.0, |total, (run, &sum)| {
            total + sum as f64 * power_of_two(16 * run - 537) * power_of_two(16 * run - 538)
        })
    }
}

impl AddAssign<&Self> for ExactSum {
    fn add_assign(&mut self, other: &Self) {
        let pairs = self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened());
        pairs.for_each(|(sum, other)| *sum += other);
    }
}

impl Sum<f64> for ExactSum {
    #[inline]
    fn sum<I: Iterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.for_each(|term| sum.add(term));
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::ExactSum;

    #[test]
    fn nothing_is_lost_in_any_order() {
        let mut terms = [1e300, 0.1, -1e300, 5e-324, 1e17, 0.2, -1e17, -0.1];
        for _ in 0..terms.len() {
            terms.rotate_left(1);
            let mut sum: ExactSum = terms[..3].iter().copied().sum();
            sum += &terms[3..].iter().copied().sum();
            assert_eq!(sum.value(), 0.2);
        }
        for term in [5e-324, f64::MIN_POSITIVE, f64::MIN, f64::INFINITY] {
            assert_eq!([term].into_iter().sum::<ExactSum>().value(), term);
        }
    }
}
