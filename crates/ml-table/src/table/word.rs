//! One cell in a machine word, with nothing lost.
//!
//! A plain decimal such as `-12.50` is packed into it: its digits, its sign, and the number of digits after
//! the point. Any other cell is an index into its column's list of texts.

/// The most digits after the point, whose power of ten is the last that `f64` holds exactly.
pub(super) const MOST_SCALE: usize = 22;
const FIVES: [u64; MOST_SCALE + 1] = {
    let (mut powers, mut at) = ([1; MOST_SCALE + 1], 0);
    while at < MOST_SCALE {
        powers[at + 1] = 5 * powers[at];
        at += 1;
    }
    powers
};

/// From the lowest bit: five bits of scale, the sign, and the digits or the index of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Word(pub(super) u64);

impl Word {
    const TEXT: u64 = 31;
    const NEGATIVE: u64 = 32;
    const SHIFT: u32 = 6;

    #[inline(always)]
    pub(super) fn of_text(index: usize) -> Self {
        Self((index as u64) << Self::SHIFT | Self::TEXT)
    }

    /// The word of a whole number, unless it has too many digits.
    #[inline]
    pub(super) fn of_integer(whole: i128) -> Option<Self> {
        let (digits, sign) = (whole.unsigned_abs(), Self::NEGATIVE * u64::from(whole < 0));
        (digits >> 58 == 0).then_some(Self((digits as u64) << Self::SHIFT | sign))
    }

    /// The word of these `digits`, with so many of them after the point.
    #[inline(always)]
    pub(super) fn of_digits(digits: u64, scale: u64, is_negative: bool) -> Self {
        Self((digits << Self::SHIFT) | (u64::from(is_negative) * Self::NEGATIVE) | scale)
    }

    /// The index of its text, unless it is a decimal.
    #[inline]
    pub(crate) fn text(self) -> Option<usize> {
        (self.0 & Self::TEXT == Self::TEXT).then_some(self.digits() as usize)
    }

    #[inline(always)]
    pub(crate) fn digits(self) -> u64 {
        self.0 >> Self::SHIFT
    }

    /// The number of digits after the point.
    #[inline(always)]
    pub(crate) fn scale(self) -> usize {
        (self.0 & Self::TEXT) as usize
    }

    /// The nearest `f64` to a decimal.
    #[inline]
    pub(crate) fn number(self) -> f64 {
        if self.is_short() { self.short_number() } else { self.signed(self.long_size()) }
    }

    /// Whether it is a decimal whose digits `f64` holds exactly.
    #[inline(always)]
    pub(super) fn is_short(self) -> bool {
        (self.digits() >> 53 == 0) & (self.0 & Self::TEXT != Self::TEXT)
    }

    /// One division of two exact numbers is rounded correctly (Clinger, 1990).
    #[inline(always)]
    pub(super) fn short_number(self) -> f64 {
        // Unlike a table of the powers, this vectorises. Each product is exact.
        let factor = |bit: u64, power: f64| if self.0 & bit == 0 { 1.0 } else { power };
        let power =
            factor(1, 1e1) * factor(2, 1e2) * (factor(4, 1e4) * factor(8, 1e8)) * factor(16, 1e16);
        self.signed(self.digits() as i64 as f64 / power)
    }

    #[inline(always)]
    fn signed(self, size: f64) -> f64 {
        f64::from_bits(size.to_bits() | (self.0 & Self::NEGATIVE) << 58)
    }

    /// Divides in integers to 62 bits or 63, with a last bit that says whether any were lost.
    fn long_size(self) -> f64 {
        let divisor = FIVES[self.scale()];
        let shift = 62 + divisor.ilog2() - self.digits().ilog2();
        let widened = u128::from(self.digits()) << shift;
        let quotient = (widened / u128::from(divisor)) as u64;
        let is_inexact = u128::from(quotient) * u128::from(divisor) != widened;
        let unit = f64::from_bits((1023 - u64::from(shift) - self.scale() as u64) << 52);
        (quotient | u64::from(is_inexact)) as i64 as f64 * unit
    }

    pub(crate) fn written(self) -> String {
        let mut text = format!("{:01$}", self.digits(), self.scale() + 1);
        if self.scale() > 0 {
            text.insert(text.len() - self.scale(), '.');
        }
        if self.0 & Self::NEGATIVE != 0 {
            text.insert(0, '-');
        }
        text
    }
}
