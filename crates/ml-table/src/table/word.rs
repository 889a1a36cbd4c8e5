//! One cell in a machine word, with nothing lost.
//!
//! A plain decimal such as `-12.50` is packed into it: its digits, its sign, and the number of digits after
//! the point. Any other cell is an index into its column's list of texts.

/// The powers of ten that `f64` holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// `value` with the digits at the start of `bytes` appended, and the bytes after those.
#[inline]
fn leading_digits(mut value: u64, mut bytes: &[u8]) -> (u64, &[u8]) {
    // Eight digits at a time, joined in pairs, fours and an eight (Lemire, 2021).
    while let Some((eight, rest)) = bytes.split_first_chunk() {
        let word = u64::from_le_bytes(*eight);
        let digits = word.wrapping_sub(0x3030_3030_3030_3030);
        if (word.wrapping_add(0x4646_4646_4646_4646) | digits) & 0x8080_8080_8080_8080 != 0 {
            break;
        }
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let all = (fours & 0xffff) * 10_000 + (fours >> 32);
        (value, bytes) = (value.wrapping_mul(100_000_000).wrapping_add(all), rest);
    }
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        (value, bytes) = (value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), rest);
    }
    (value, bytes)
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

    /// The word of a decimal that [`written`](Self::written) would spell the same.
    #[inline(always)]
    pub(super) fn of_decimal(cell: &str) -> Option<Self> {
        let (sign, body) = match cell.as_bytes() {
            [b'-', body @ ..] => (Self::NEGATIVE, body),
            body => (0, body),
        };
        if matches!(body, [] | [b'.', ..] | [.., b'.'] | [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        let (whole, rest) = leading_digits(0, body);
        let (digits, scale) = match rest {
            [] => (whole, 0),
            [b'.', fraction @ ..] if let (digits, []) = leading_digits(whole, fraction) => {
                (digits, fraction.len())
            }
            _ => return None,
        };
        // Up to 19 digits cannot have wrapped round.
        let is_whole =
            body.len() <= 19 || body.iter().skip_while(|b| b"0.".contains(b)).count() <= 19;
        (is_whole && digits >> 58 == 0 && scale < POWERS.len())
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
            self.digits() as f64 / POWERS[self.scale()]
        } else {
            self.long_size()
        };
        if self.0 & Self::NEGATIVE == 0 { size } else { -size }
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
