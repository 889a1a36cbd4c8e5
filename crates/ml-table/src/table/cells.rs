//! Written cells in two to eight bytes each, with nothing lost.
//!
//! A cell is one [`Word`], and repeated texts are shared. So numbers are scanned once, and whatever is asked
//! of a category is asked once for each level.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::word::Word;

/// Beyond this many texts, new ones are no longer remembered for sharing: they are likely all different.
const MOST_SHARED: usize = 1 << 16;

/// The text without surrounding spaces, and with its accents composed.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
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

    /// Whether one of the [`decimals`](Self::decimals) passes the `test`. Mostly an early one does, or none.
    #[inline]
    pub(crate) fn any_decimal(&self, test: impl Fn(Word) -> bool) -> bool {
        const EARLY: usize = 256;
        let mut found = self.words().take(EARLY).any(|word| word.text().is_none() && test(word));
        if !found && self.len() > EARLY {
            self.for_each_decimal(|word| found |= test(word));
        }
        found
    }

    /// Visits each different one of the [`decimals`](Self::decimals) at least once, in a tight loop.
    #[inline(always)]
    pub(crate) fn for_each_decimal(&self, mut visit: impl FnMut(Word)) {
        const SHORT_WORDS: usize = 1 << 16;
        let mut visit = |word: u64| {
            if Word(word).text().is_none() {
                visit(Word(word));
            }
        };
        match &self.words {
            Words::Short(words) if words.len() > SHORT_WORDS / 4 => {
                let mut seen = vec![false; SHORT_WORDS];
                words.iter().for_each(|&word| seen[usize::from(word)] = true);
                (0..).zip(seen).filter(|pair| pair.1).for_each(|pair| visit(pair.0));
            }
            Words::Short(words) => words.iter().for_each(|&word| visit(word.into())),
            Words::Medium(words) => words.iter().for_each(|&word| visit(word.into())),
            Words::Long(words) => words.iter().copied().for_each(visit),
        }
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

    /// A copy in which the cells that `is_named` are blank. Only the decimals among `numbers` can be.
    pub(crate) fn blanked(&self, is_named: impl Fn(&str) -> bool, numbers: &[f64]) -> Self {
        let mut builder = Builder::default();
        let mut of_texts = vec![None; self.ends.len()];
        for word in self.words() {
            let word = match word.text() {
                Some(index) => *of_texts[index].get_or_insert_with(|| {
                    builder
                        .share(Some(self.text(index)).filter(|text| !is_named(text)).unwrap_or(""))
                }),
                None if numbers.contains(&word.number()) && is_named(&word.written()) => {
                    builder.share("")
                }
                None => word,
            };
            builder.cells.words.push(word);
        }
        builder.finish()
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
        self.push_from(cell, cell.as_bytes());
    }

    /// The same as [`push`](Self::push), for a cell that recurs. `word` remembers it.
    #[inline]
    pub(crate) fn push_again(&mut self, cell: &str, word: &mut Option<Word>) {
        let word = *word.get_or_insert_with(|| self.tidy_word(cell));
        self.cells.words.push(word);
    }

    /// The same as [`push`](Self::push) of its digits, or of a blank.
    #[inline]
    pub(crate) fn push_integer(&mut self, cell: Option<i128>) {
        match cell.and_then(Word::of_integer) {
            Some(word) => self.cells.words.push(word),
            None => self.push_spelled(cell),
        }
    }

    #[inline(never)]
    fn push_spelled(&mut self, cell: Option<i128>) {
        self.push(&cell.map(|whole| whole.to_string()).unwrap_or_default());
    }

    /// `ending` is any text that ends with the `cell`.
    #[inline(always)]
    pub(crate) fn push_from(&mut self, cell: &str, ending: &[u8]) {
        // A text that is known is tidy already.
        let word = match Word::of_decimal(cell, ending) {
            Some(word) => word,
            None if let Some(word) = self.known(cell) => word,
            None => self.tidy_word(cell),
        };
        self.cells.words.push(word);
    }

    #[inline(never)]
    fn tidy_word(&mut self, cell: &str) -> Word {
        let tidied = tidy(cell);
        Word::of_decimal(&tidied, tidied.as_bytes()).unwrap_or_else(|| self.share(&tidied))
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

    /// Adds all the `cells`.
    pub(crate) fn append(&mut self, cells: &Written) {
        let shared = Vec::from_iter(cells.texts().map(|text| self.share(text)));
        cells.words().for_each(|word| {
            self.cells.words.push(word.text().map_or(word, |index| shared[index]))
        });
    }

    pub(crate) fn finish(self) -> Written {
        self.cells
    }
}
