//! Gathering the cells of a column, and sharing those that are repeated.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cells::{Written, tidy};
use super::decimals::{self, Placed, mask};
use super::word::Word;
use super::words::{Words, with_words};

/// Beyond this many texts, new ones are no longer remembered for sharing: they are likely all different.
const MOST_SHARED: usize = 1 << 16;

/// A text's length and its last bytes, which for a short text are all of it. Comparing these
/// needs no visit to the text.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    ends: [u64; 2],
    len: usize,
}

impl Key {
    const MOST_BYTES: usize = 16;

    #[inline(always)]
    fn of(text: Placed<'_>) -> Self {
        let len = text.cell.len();
        let part = |later: usize| text.eight_before(later) & mask(len as u64, later as u64);
        Self { ends: [part(0), part(8)], len }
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
    /// Whether the last block had only texts, so that the next is not worth a search for decimals.
    #[cfg(feature = "csv")]
    is_wordy: bool,
}

impl Builder {
    #[inline(always)]
    pub(crate) fn push(&mut self, cell: &str) {
        let word =
            decimals::word_of(cell).unwrap_or_else(|| self.word_of_text(Placed::alone(cell)));
        self.push_word(word);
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

    /// The same as [`push`](Self::push) of each of at most [`decimals::BLOCK`] cells.
    #[cfg(feature = "csv")]
    #[inline]
    pub(crate) fn push_block(&mut self, cells: &[Placed<'_>]) {
        let mut words = [Word::of_text(0); decimals::BLOCK];
        let words = &mut words[..cells.len()];
        if !self.is_wordy {
            decimals::words_of(cells, words);
        }
        let mut n_texts = 0;
        for (word, &cell) in words.iter_mut().zip(cells).filter(|own| own.0.text().is_some()) {
            *word = self.word_of_text(cell);
            n_texts += usize::from(word.text().is_some());
        }
        self.is_wordy = n_texts == cells.len();
        self.cells.words.extend(words.iter().copied());
    }

    #[inline(always)]
    pub(super) fn push_word(&mut self, word: Word) {
        self.cells.words.push(word);
    }

    /// The word of a cell that is most likely a text. One that is known is tidy already.
    #[inline(always)]
    fn word_of_text(&mut self, text: Placed<'_>) -> Word {
        self.known(text).unwrap_or_else(|| self.tidy_word(text.cell))
    }

    #[inline(never)]
    fn tidy_word(&mut self, cell: &str) -> Word {
        let tidied = tidy(cell);
        decimals::word_of(&tidied).unwrap_or_else(|| self.share(&tidied))
    }

    #[inline(always)]
    fn known(&self, text: Placed<'_>) -> Option<Word> {
        let (key, text) = (Key::of(text), text.cell);
        let hash = key.hash(text, &self.hasher);
        let found = if key.len <= Key::MOST_BYTES {
            self.shared.find(hash, |entry| entry.0 == key)
        } else {
            self.shared.find(hash, |entry| self.cells.text(entry.1 as usize) == text)
        };
        found.map(|entry| Word::of_text(entry.1 as usize))
    }

    pub(super) fn share(&mut self, text: &str) -> Word {
        if let Some(word) = self.known(Placed::alone(text)) {
            return word;
        }
        let Self { cells, shared, hasher, .. } = self;
        let index = cells.ends.len();
        cells.joined.push_str(text);
        cells.ends.push(cells.joined.len());
        if index < MOST_SHARED {
            let hash = |&(key, index): &(Key, u32)| key.hash(cells.text(index as usize), hasher);
            let entry = (Key::of(Placed::alone(text)), index as u32);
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
        self.extend(&part.cells.words, shared);
        with_words!(&mut part.cells.words, words => words.clear());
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
        self.extend(&cells.words, &shared);
    }

    /// Adds the words of another column, whose texts have the `shared` words here.
    fn extend(&mut self, words: &Words, shared: &[Word]) {
        let all = &mut self.cells.words;
        with_words!(words, words => {
            let words = words.iter().map(|&word| Word::from(word));
            match shared {
                [] => all.extend(words),
                _ => all.extend(words.map(|word| word.text().map_or(word, |index| shared[index]))),
            }
        });
    }

    pub(crate) fn finish(self) -> Written {
        self.cells
    }
}
