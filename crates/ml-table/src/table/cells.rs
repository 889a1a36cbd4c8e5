//! Written cells in two to eight bytes each, with nothing lost.
//!
//! A cell is one [`Word`], and repeated texts are shared. So numbers are scanned once, and whatever is asked
//! of a category is asked once for each level.

use std::borrow::Cow;

use ml_core::simd::vectorised;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::builder::Builder;
use super::word::Word;
use super::words::{Words, with_words};

/// The text without surrounding spaces, and with its accents composed.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// The cells of one column. Each text belongs to at least one row, and texts are in order of first use.
#[derive(Debug, Clone, Default)]
pub(crate) struct Written {
    pub(super) words: Words,
    pub(super) joined: String,
    pub(super) ends: Vec<usize>,
}

impl Written {
    pub(crate) fn len(&self) -> usize {
        with_words!(&self.words, words => words.len())
    }

    #[inline]
    pub(crate) fn word(&self, row: usize) -> Word {
        with_words!(&self.words, words => words[row].into())
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        (0..self.len()).map(|row| self.word(row))
    }

    /// Visits each row and its word, in a tight loop.
    #[inline(always)]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, Word)) {
        with_words!(&self.words, words => for (row, &word) in words.iter().enumerate() {
            visit(row, word.into());
        });
    }

    /// Sets each of `out` to `convert` of that row's word.
    #[inline]
    pub(crate) fn fill<T>(&self, out: &mut [T], mut convert: impl FnMut(Word) -> T) {
        with_words!(&self.words, words => for (out, &word) in out.iter_mut().zip(words) {
            *out = convert(word.into());
        });
    }

    /// Sets `out` to the numbers of the rows from `start` on. Those of the texts are given.
    pub(crate) fn numbers(&self, start: usize, of_texts: &[f64], out: &mut [f64]) {
        const BLOCK: usize = 256;
        with_words!(&self.words, words => {
            for (out, words) in out.chunks_mut(BLOCK).zip(words[start..].chunks(BLOCK)) {
                let n_others = vectorised(
                    #[inline(always)]
                    || {
                        let mut n_others = 0_usize;
                        for (out, &word) in out.iter_mut().zip(words) {
                            *out = Word::from(word).short_number();
                            n_others += usize::from(!Word::from(word).is_short());
                        }
                        n_others
                    },
                );
                let pairs = out.iter_mut().zip(words.iter().map(|&word| Word::from(word)));
                for (out, word) in pairs.filter(|pair| !pair.1.is_short()).take(n_others) {
                    *out = word.text().map_or_else(|| word.number(), |index| of_texts[index]);
                }
            }
        });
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
            builder.push_word(word);
        }
        builder.finish()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut builder = Builder::default();
        for word in rows.iter().map(|&row| self.word(row)) {
            let word = word.text().map_or(word, |index| builder.share(self.text(index)));
            builder.push_word(word);
        }
        builder.finish()
    }
}
