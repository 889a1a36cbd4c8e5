//! One cell in a machine word, with nothing lost.
//!
//! A plain decimal such as `-12.50` is packed into it: its digits, its sign, and the number of digits after
//! the point. Any other cell is an index into its column's list of texts.

use std::hint::select_unpredictable;

/// The powers of ten that `f64` holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The last eight `bytes`, the last one highest, with zeros before them if they are fewer.
#[inline(always)]
fn last_eight(bytes: &[u8]) -> u64 {
    match bytes.last_chunk() {
        Some(eight) => u64::from_le_bytes(*eight),
        None => bytes.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    }
}

/// The number whose eight `digits` are the bytes, joined in pairs, fours and an eight (Lemire, 2021).
#[inline(always)]
fn joined(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// From the lowest bit: five bits of scale, the sign, and the digits or the index of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Word(pub(super) u64);

impl Word {
    const TEXT: u64 = 31;
    const NEGATIVE: u64 = 32;
    const SHIFT: u32 = 6;

    pub(super) fn of_text(index: usize) -> Self {
        Self((index as u64) << Self::SHIFT | Self::TEXT)
    }

    /// The word of a whole number, unless it has too many digits.
    #[inline]
    pub(super) fn of_integer(whole: i128) -> Option<Self> {
        let (digits, sign) = (whole.unsigned_abs(), Self::NEGATIVE * u64::from(whole < 0));
        (digits >> 58 == 0).then_some(Self((digits as u64) << Self::SHIFT | sign))
    }

    /// The word of a decimal that [`written`](Self::written) would spell the same. `ending` is any text that ends
    /// with the `cell`; a longer one is quicker to read.
    ///
    /// It takes eight bytes at a time and has no branch on a sign or a point, which could not be predicted.
    #[inline(always)]
    pub(super) fn of_decimal(cell: &str, ending: &[u8]) -> Option<Self> {
        const POINT: u64 = (b'.' ^ b'0') as u64;
        let is_negative = *cell.as_bytes().first()? == b'-';
        let len = cell.len() - usize::from(is_negative);
        let first = *cell.as_bytes().get(usize::from(is_negative))?;
        if !first.is_ascii_digit() || len > POWERS.len() + 1 {
            return None;
        }
        let (mut digits, mut scale, mut points, mut faults) = (0_u64, 0, 0, 0);
        let mut later = (len - 1) / 8 * 8;
        let mut kept = u64::MAX << (64 - 8 * (len - later));
        loop {
            let bytes = (last_eight(&ending[..ending.len() - later]) ^ (ONES * 0x30)) & kept;
            let strays = ((bytes.wrapping_add(ONES * 0x76) | bytes) >> 7) & ONES;
            faults |= (bytes & (strays * 0xff)) ^ (strays * POINT);
            points += (strays.wrapping_mul(ONES) >> 56) as usize;
            // The digits before the point move up into its place.
            let before = strays.saturating_sub(1);
            let own = joined(bytes & !(before | (strays * 0xff)) | (bytes & before) << 8);
            let shift = select_unpredictable(strays == 0, 100_000_000, 10_000_000);
            digits = digits.saturating_mul(shift).saturating_add(own);
            let after = later + (strays | 1).leading_zeros() as usize / 8;
            scale = select_unpredictable(strays == 0, scale, after);
            if later == 0 {
                break;
            }
            (later, kept) = (later - 8, u64::MAX);
        }
        let is_plain = (faults == 0)
            & (points == usize::from(scale > 0))
            & ((first != b'0') | (len == 1 + points + scale));
        let sign = Self::NEGATIVE * u64::from(is_negative);
        (is_plain & (digits >> 58 == 0))
            .then_some(Self(digits << Self::SHIFT | sign | scale as u64))
    }

    /// The index of its text, unless it is a decimal.
    #[inline]
    pub(crate) fn text(self) -> Option<usize> {
        (self.0 & Self::TEXT == Self::TEXT).then_some(self.digits() as usize)
    }

    pub(crate) fn digits(self) -> u64 {
        self.0 >> Self::SHIFT
    }

    /// The number of digits after the point.
    pub(crate) fn scale(self) -> usize {
        (self.0 & Self::TEXT) as usize
    }

    /// The nearest `f64` to a decimal.
    #[inline]
    pub(crate) fn number(self) -> f64 {
        // One division of two exact numbers is rounded correctly (Clinger, 1990).
        let size = if self.digits() >> 53 == 0 {
            self.digits() as i64 as f64 / POWERS[self.scale()]
        } else {
            self.long_size()
        };
        f64::from_bits(size.to_bits() | (self.0 & Self::NEGATIVE) << 58)
    }

    /// Divides in integers to more bits than `f64` has, with a last bit that says whether any were lost.
    fn long_size(self) -> f64 {
        let (widened, divisor) = (u128::from(self.digits()) << 64, 5_u128.pow(self.scale() as u32));
        let quotient = (widened / divisor) | u128::from(widened % divisor != 0);
        quotient as f64 * (0.5_f64.powi(64) / f64::from(1_u32 << self.scale()))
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::Word;

    #[test]
    fn a_word_is_exactly_a_cell_that_it_spells_the_same() {
        let mut generator = ml_core::random::stream(0, 0);
        let mut words = 0;
        for _ in 0..200_000 {
            let signs =
                ["0", "0", "1", "5", "9", "7", "3", "2", "8", "4", "6", "0", "9", ".", "-", "é"];
            let (len, kinds) = (generator.random_range(0..26), generator.random_range(13..=16));
            let cell: String = (0..len).map(|_| signs[generator.random_range(0..kinds)]).collect();
            let word = Word::of_decimal(&cell, cell.as_bytes());
            assert_eq!(word, Word::of_decimal(&cell, format!("1.2,-3456{cell}").as_bytes()));
            let body = cell.strip_prefix('-').unwrap_or(&cell);
            let (whole, fraction) = body.split_once('.').unwrap_or((body, "0"));
            let are_digits =
                |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
            let is_plain = are_digits(whole)
                && are_digits(fraction)
                && (whole == "0" || !whole.starts_with('0'))
                && fraction.len() <= 22
                && body.replace('.', "").parse().is_ok_and(|digits: u64| digits < 1 << 58);
            assert_eq!(word.is_some(), is_plain, "{cell}");
            let Some(word) = word else { continue };
            assert_eq!((word.written(), Ok(word.number())), (cell.clone(), cell.parse()));
            if let Some(whole) = cell.parse().ok().filter(|_| cell != "-0") {
                assert_eq!(Word::of_integer(whole), Some(word));
            }
            words += 1;
        }
        assert!(words > 10_000);
    }
}
