//! Written cells in two to eight bytes each, with nothing lost.
//!
//! A cell is one word. A plain decimal such as `-12.50` is packed into it: its digits, its sign, and the
//! number of digits after the point. Any other cell is an index into a list of texts, in which repeats are
//! shared. So numbers are scanned once, and whatever is asked of a category is asked once for each level.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Beyond this many texts, new ones are no longer remembered for sharing: they are likely all different.
const MOST_SHARED: usize = 1 << 16;
/// The powers of ten that `f64` holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The text without surrounding spaces, and with its accents composed.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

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
pub(crate) struct Word(u64);

impl Word {
    const TEXT: u64 = 31;
    const NEGATIVE: u64 = 32;
    const SHIFT: u32 = 6;

    fn of_text(index: usize) -> Self {
        Self((index as u64) << Self::SHIFT | Self::TEXT)
    }

    /// The word of a decimal that [`written`](Self::written) would spell the same.
    #[inline(always)]
    fn of_decimal(cell: &str) -> Option<Self> {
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

/// Words in the narrowest integers that hold them all.
#[derive(Debug, Clone)]
enum Words {
    Short(Vec<u16>),
    Medium(Vec<u32>),
    Long(Vec<u64>),
}

impl Default for Words {
    fn default() -> Self {
        Self::Short(Vec::new())
    }
}

impl Words {
    #[inline]
    fn push(&mut self, word: Word) {
        match self {
            Self::Short(words) if let Ok(word) = word.0.try_into() => words.push(word),
            Self::Medium(words) if let Ok(word) = word.0.try_into() => words.push(word),
            Self::Long(words) => words.push(word.0),
            _ => self.widen_for(word),
        }
    }

    #[cold]
    fn widen_for(&mut self, word: Word) {
        match self {
            Self::Short(words) => *self = Self::Medium(words.iter().map(|&w| w.into()).collect()),
            Self::Medium(words) => *self = Self::Long(words.iter().map(|&w| w.into()).collect()),
            Self::Long(_) => {}
        }
        self.push(word);
    }
}

/// The cells of one column. Each text belongs to at least one row, and texts are in order of first use.
#[derive(Debug, Clone, Default)]
pub(crate) struct Written {
    words: Words,
    joined: String,
    ends: Vec<usize>,
}

impl Written {
    pub(crate) fn len(&self) -> usize {
        match &self.words {
            Words::Short(words) => words.len(),
            Words::Medium(words) => words.len(),
            Words::Long(words) => words.len(),
        }
    }

    #[inline]
    pub(crate) fn word(&self, row: usize) -> Word {
        Word(match &self.words {
            Words::Short(words) => words[row].into(),
            Words::Medium(words) => words[row].into(),
            Words::Long(words) => words[row],
        })
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        (0..self.len()).map(|row| self.word(row))
    }

    /// Sets each of `out` to `convert` of that row's word.
    #[inline]
    pub(crate) fn fill<T>(&self, out: &mut [T], mut convert: impl FnMut(Word) -> T) {
        let out = out.iter_mut();
        match &self.words {
            Words::Short(words) => out.zip(words).for_each(|(o, &w)| *o = convert(Word(w.into()))),
            Words::Medium(words) => out.zip(words).for_each(|(o, &w)| *o = convert(Word(w.into()))),
            Words::Long(words) => out.zip(words).for_each(|(o, &w)| *o = convert(Word(w))),
        }
    }

    pub(crate) fn decimals(&self) -> impl Iterator<Item = Word> {
        self.words().filter(|word| word.text().is_none())
    }

    #[inline]
    pub(crate) fn text(&self, index: usize) -> &str {
        &self.joined[index.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[index]]
    }

    pub(crate) fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|index| self.text(index))
    }

    pub(crate) fn contains(&self, character: char) -> bool {
        self.joined.contains(character)
    }

    pub(crate) fn cell(&self, row: usize) -> Cow<'_, str> {
        let word = self.word(row);
        word.text().map_or_else(|| word.written().into(), |index| self.text(index).into())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut builder = Builder::default();
        for word in rows.iter().map(|&row| self.word(row)) {
            let word = word.text().map_or(word, |index| builder.share(self.text(index)));
            builder.cells.words.push(word);
        }
        builder.finish()
    }
}

/// A text's length and its first and last bytes, which for a short text are all of it. Comparing these
/// needs no visit to the text.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    ends: [u64; 2],
    len: usize,
}

impl Key {
    const MOST_BYTES: usize = 16;

    #[inline(always)]
    fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            [*first, *last].map(|half| u32::from_le_bytes(half).into())
        } else {
            [bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]
        };
        Self { ends, len: bytes.len() }
    }

    #[inline(always)]
    fn hash(self, text: &str, hasher: &RandomState) -> u64 {
        let [first, last] = self.ends.map(u128::from);
        if self.len <= Self::MOST_BYTES {
            hasher.hash_one(first << 64 | last)
        } else {
            hasher.hash_one(text)
        }
    }
}

/// Gathers the cells of one column.
#[derive(Default)]
pub(crate) struct Builder {
    cells: Written,
    shared: HashTable<(Key, u32)>,
    hasher: RandomState,
}

impl Builder {
    #[inline(always)]
    pub(crate) fn push(&mut self, cell: &str) {
        // A text that is known is tidy already.
        let word = match Word::of_decimal(cell) {
            Some(word) => word,
            None if let Some(word) = self.known(cell) => word,
            None => self.tidy_word(cell),
        };
        self.cells.words.push(word);
    }

    #[inline(never)]
    fn tidy_word(&mut self, cell: &str) -> Word {
        let tidied = tidy(cell);
        Word::of_decimal(&tidied).unwrap_or_else(|| self.share(&tidied))
    }

    #[inline(always)]
    fn known(&self, text: &str) -> Option<Word> {
        let key = Key::of(text);
        let is_it = |&(other, index): &(Key, u32)| {
            other == key && (key.len <= Key::MOST_BYTES || self.cells.text(index as usize) == text)
        };
        let found = self.shared.find(key.hash(text, &self.hasher), is_it);
        found.map(|entry| Word::of_text(entry.1 as usize))
    }

    fn share(&mut self, text: &str) -> Word {
        if let Some(word) = self.known(text) {
            return word;
        }
        let Self { cells, shared, hasher } = self;
        let index = cells.ends.len();
        cells.joined.push_str(text);
        cells.ends.push(cells.joined.len());
        if index < MOST_SHARED {
            let hash = |&(key, index): &(Key, u32)| key.hash(cells.text(index as usize), hasher);
            let entry = (Key::of(text), index as u32);
            shared.insert_unique(hash(&entry), entry, hash);
        }
        Word::of_text(index)
    }

    /// Moves the cells of `part` to the end. It keeps its texts while they are few, because its next cells
    /// will mostly repeat them, and `shared` remembers their words here.
    #[cfg(feature = "csv")]
    pub(crate) fn take_from(&mut self, part: &mut Self, shared: &mut Vec<Word>) {
        const MOST_KEPT: usize = 1 << 13;
        let new = shared.len()..part.cells.ends.len();
        shared.extend(new.map(|index| self.share(part.cells.text(index))));
        let words = &mut self.cells.words;
        let mut push = |word: Word| words.push(word.text().map_or(word, |index| shared[index]));
        match &mut part.cells.words {
            Words::Short(own) => own.drain(..).for_each(|word| push(Word(word.into()))),
            Words::Medium(own) => own.drain(..).for_each(|word| push(Word(word.into()))),
            Words::Long(own) => own.drain(..).for_each(|word| push(Word(word))),
        }
        if shared.len() > MOST_KEPT {
            shared.clear();
            part.shared.clear();
            part.cells.joined.clear();
            part.cells.ends.clear();
        }
    }

    pub(crate) fn finish(self) -> Written {
        self.cells
    }
}
