//! Cutting a text into terms.

use ml_core::{Error, Result, check};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

const LONGEST_RUN: usize = 8;

/// What counts as a term of a text.
///
/// Words follow Unicode's rules (annex 29), so "don't" and "3.5" are one word each and every Chinese
/// character is one. Composed and decomposed accents are alike. A run of characters stays within one
/// stretch between spaces, takes in those spaces, and is written in square brackets.
///
/// ```
/// use ml_table::Terms;
///
/// assert_eq!(Terms::words(1, 2).of("Call me, Al"), ["call", "me", "al", "call me", "me al"]);
/// assert_eq!(Terms::characters(3, 3).of("£5"), ["[ £5]", "[£5 ]"]);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    words: Option<(usize, usize)>,
    characters: Option<(usize, usize)>,
    lowercase: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self::words(1, 1)
    }
}

impl Terms {
    /// Runs of `shortest` to `longest` words, at most 8.
    pub fn words(shortest: usize, longest: usize) -> Self {
        Self { words: Some((shortest, longest)), characters: None, lowercase: true }
    }

    /// Runs of `shortest` to `longest` characters, at most 8.
    pub fn characters(shortest: usize, longest: usize) -> Self {
        Self { words: None, ..Self::default().and_characters(shortest, longest) }
    }

    /// Runs of characters besides the words.
    #[must_use]
    pub fn and_characters(self, shortest: usize, longest: usize) -> Self {
        Self { characters: Some((shortest, longest)), ..self }
    }

    /// Whether letter case is ignored, as it is by default.
    #[must_use]
    pub fn lowercase(self, lowercase: bool) -> Self {
        Self { lowercase, ..self }
    }

    /// The terms of `text`, with repeats.
    pub fn of(&self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.for_each(text, |term| terms.push(term.to_owned()));
        terms
    }

    pub(super) fn check(&self) -> Result<()> {
        self.words.iter().chain(&self.characters).try_for_each(|&(shortest, longest)| {
            check::between("the longest run", longest, 1, LONGEST_RUN)?;
            check::between("the shortest run", shortest, 1, longest)
        })?;
        let any = self.words.or(self.characters);
        any.map(|_| ()).ok_or(Error::Empty("kind of term"))
    }

    pub(super) fn for_each(&self, text: &str, mut visit: impl FnMut(&str)) {
        let text = match (text.is_ascii(), self.lowercase) {
            (true, true) => text.to_ascii_lowercase(),
            (true, false) => text.to_owned(),
            (false, true) => text.nfc().collect::<String>().to_lowercase(),
            (false, false) => text.nfc().collect(),
        };
        let lengths = |range: Option<(usize, usize)>| {
            range
                .into_iter()
                .flat_map(|(shortest, longest)| shortest.max(1)..=longest.min(LONGEST_RUN))
        };
        let mut term = String::new();
        let words: Vec<_> = if self.words.is_some() { words_of(&text) } else { Vec::new() };
        for run in lengths(self.words).flat_map(|length| words.windows(length)) {
            if let [word] = run {
                visit(word);
                continue;
            }
            term.clear();
            run.iter().for_each(|word| term.extend([word, " "]));
            visit(&term[..term.len() - 1]);
        }
        let mut padded = Vec::new();
        for stretch in self.characters.iter().flat_map(|_| text.split_whitespace()) {
            padded.clear();
            padded.extend([' '].into_iter().chain(stretch.chars()).chain([' ']));
            for run in lengths(self.characters).flat_map(|length| padded.windows(length)) {
                term.clear();
                term.extend(['['].iter().chain(run).chain(&[']']));
                visit(&term);
            }
        }
    }
}

/// In ASCII, letters and digits between two spaces are a word by any rule, which spares most of the search.
fn words_of(text: &str) -> Vec<&str> {
    if !text.is_ascii() {
        return text.unicode_words().collect();
    }
    let (mut words, mut start, mut is_plain) = (Vec::with_capacity(text.len() / 4), 0, true);
    for (at, byte) in text.bytes().chain([b' ']).enumerate() {
        if byte != b' ' {
            is_plain &= byte.is_ascii_alphanumeric();
            continue;
        }
        match &text[start..at] {
            word if is_plain && !word.is_empty() => words.push(word),
            stretch => words.extend(stretch.unicode_words()),
        }
        (start, is_plain) = (at + 1, true);
    }
    words
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use unicode_segmentation::UnicodeSegmentation;

    #[test]
    fn words_are_those_of_unicode() {
        let (signs, random) =
            (Vec::from_iter("ab1   _.,:;'\"-\n\r\t".chars()), &mut ml_core::random::stream(0, 0));
        for len in (0..20_000).map(|at| at % 14) {
            let text: String = (0..len).map(|_| signs.choose(random).unwrap()).collect();
            assert_eq!(super::words_of(&text), Vec::from_iter(text.unicode_words()), "{text:?}");
        }
    }
}
