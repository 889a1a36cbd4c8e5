//! Recognising plain decimals, eight bytes at a time and many cells at once.
//!
//! Nothing here branches on a sign or a point, which could not be predicted, and so it vectorises across cells.

#[cfg(any(feature = "csv", test))]
use ml_core::simd::vectorised;

use super::word::{MOST_SCALE, Word};

/// The most cells that are read at once.
#[cfg(any(feature = "csv", test))]
pub(crate) const BLOCK: usize = 64;
const ONES: u64 = u64::from_le_bytes([1; 8]);

/// A cell at the end of some text. A longer text is quicker to read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placed<'a> {
    pub(super) cell: &'a str,
    ending: &'a [u8],
}

impl<'a> Placed<'a> {
    #[inline(always)]
    pub(crate) fn alone(cell: &'a str) -> Self {
        Self { cell, ending: cell.as_bytes() }
    }

    /// A `cell` that is a part of `text`.
    #[cfg(any(feature = "csv", test))]
    #[inline(always)]
    pub(crate) fn within(text: &'a str, cell: &'a str) -> Self {
        let end = cell.as_ptr().addr() - text.as_ptr().addr() + cell.len();
        Self { cell, ending: &text.as_bytes()[..end] }
    }

    /// The eight bytes that so many `later` ones follow, the last one highest. Those before the cell are any.
    #[inline(always)]
    pub(super) fn eight_before(self, later: usize) -> u64 {
        let bytes = &self.ending[..self.ending.len().saturating_sub(later)];
        match bytes.last_chunk() {
            Some(eight) => u64::from_le_bytes(*eight),
            None => bytes.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
        }
    }

    /// Its length without a minus sign, above a bit for that sign and a byte for the first character after it.
    #[inline(always)]
    fn outline(self) -> u64 {
        let bytes = self.cell.as_bytes();
        let sign = usize::from(bytes.first() == Some(&b'-'));
        let first = bytes.get(sign).copied().unwrap_or(0);
        ((bytes.len() - sign) << 9 | sign << 8 | usize::from(first)) as u64
    }
}

/// Which of the eight bytes that so many `later` ones follow are among the last `len`.
#[inline(always)]
pub(super) fn mask(len: u64, later: u64) -> u64 {
    let half = 4 * len.saturating_sub(later).min(8);
    !(u64::MAX >> half >> half)
}

/// The number whose eight `digits` are the bytes, joined in pairs, fours and an eight (Lemire, 2021).
#[inline(always)]
fn joined(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The word of a decimal that fits in `PARTS` of eight bytes, and that [`Word::written`] would spell the same. Any
/// other cell gets the word of a text. `part` counts from the end.
#[inline(always)]
fn read<const PARTS: usize>(outline: u64, part: impl Fn(usize) -> u64) -> Word {
    const POINT: u64 = (b'.' ^ b'0') as u64;
    let (len, is_negative, first) = (outline >> 9, outline >> 8 & 1 == 1, outline & 0xff);
    let (mut digits, mut scale, mut points, mut faults) = (0_u64, 0, 0, 0);
    for at in (0..PARTS).rev() {
        let bytes = (part(at) ^ (ONES * 0x30)) & mask(len, 8 * at as u64);
        let strays = ((bytes.wrapping_add(ONES * 0x76) | bytes) >> 7) & ONES;
        let (before, whole) = (strays.saturating_sub(1), strays.wrapping_mul(0xff));
        faults |= (bytes ^ (ONES * POINT)) & whole | strays & before;
        points += u64::from(strays != 0);
        // The digits before the point move up into its place.
        let own = joined(bytes & !(before | whole) | (bytes & before) << 8);
        // From that bound on, the digits will be too many anyway.
        digits = digits.min(1 << 36) * if strays == 0 { 100_000_000 } else { 10_000_000 } + own;
        let after = 8 * at as u64 + u64::from((strays | 1).leading_zeros() / 8);
        scale = if strays == 0 { scale } else { after };
    }
    let is_plain = (faults == 0)
        & (first.wrapping_sub(b'0'.into()) < 10)
        & (len <= 8 * PARTS as u64)
        & (points == u64::from(scale > 0))
        & ((first != u64::from(b'0')) | (len == 1 + points + scale))
        & (scale <= MOST_SCALE as u64)
        & (digits >> 58 == 0);
    if is_plain { Word::of_digits(digits, scale, is_negative) } else { Word::of_text(0) }
}

/// The word of a `cell`, if it is a plain decimal.
#[inline]
pub(super) fn word_of(cell: &str) -> Option<Word> {
    let cell = Placed::alone(cell);
    let (outline, part) = (cell.outline(), |at: usize| cell.eight_before(8 * at));
    let word = match (outline as u8, outline >> 9) {
        (b'0'..=b'9', ..=8) => read::<1>(outline, part),
        (b'0'..=b'9', _) => read::<3>(outline, part),
        _ => return None,
    };
    word.text().is_none().then_some(word)
}

/// Sets each of the `words` to that of its cell if that is a plain decimal, and else to that of some text. There
/// are at most [`BLOCK`].
#[cfg(any(feature = "csv", test))]
#[inline]
pub(super) fn words_of(cells: &[Placed<'_>], words: &mut [Word]) {
    #[inline(always)]
    fn each<const PARTS: usize>(cells: &[Placed<'_>], outlines: &[u64; BLOCK], words: &mut [Word]) {
        let mut parts = [[0; BLOCK]; PARTS];
        for (i, cell) in (0..BLOCK).zip(cells) {
            (0..PARTS).for_each(|at| parts[at][i] = cell.eight_before(8 * at));
        }
        vectorised(
            #[inline(always)]
            || {
                for i in 0..words.len().min(BLOCK) {
                    words[i] = read::<PARTS>(outlines[i], |at| parts[at][i]);
                }
            },
        );
    }
    let (mut outlines, mut greatest) = ([0; BLOCK], 0);
    for (outline, cell) in outlines.iter_mut().zip(cells) {
        *outline = cell.outline();
        greatest = greatest.max(*outline);
    }
    match greatest >> 9 {
        ..=8 => each::<1>(cells, &outlines, words),
        9..=16 => each::<2>(cells, &outlines, words),
        _ => each::<3>(cells, &outlines, words),
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_word_is_exactly_a_cell_that_it_spells_the_same() {
        let mut generator = ml_core::random::stream(0, 0);
        let mut words = 0;
        for _ in 0..200_000 {
            let signs =
                ["0", "0", "1", "5", "9", "7", "3", "2", "8", "4", "6", "0", "9", ".", "-", "é"];
            let (len, kinds) = (generator.random_range(0..26), generator.random_range(13..=16));
            let cell: String = (0..len).map(|_| signs[generator.random_range(0..kinds)]).collect();
            let word = word_of(&cell);
            let (line, mut block) = (format!("1.2,-3456{cell}"), [Word(0); 2]);
            let within = Placed::within(&line, &line[9..]);
            words_of(&[within, Placed::alone(&"1".repeat(words % 25))], &mut block);
            assert_eq!(word, Some(block[0]).filter(|own| own.text().is_none()));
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
