//! A column's words in the narrowest integers that hold them all.

use super::word::Word;

#[derive(Debug, Clone)]
pub(super) enum Words {
    Short(Vec<u16>),
    Medium(Vec<u32>),
    Long(Vec<u64>),
}

/// Evaluates one expression for the list of any width.
macro_rules! with_words {
    ($all:expr, $words:ident => $body:expr) => {
        match $all {
            Words::Short($words) => $body,
            Words::Medium($words) => $body,
            Words::Long($words) => $body,
        }
    };
}
pub(super) use with_words;

impl<T: Into<u64>> From<T> for Word {
    #[inline(always)]
    fn from(bits: T) -> Self {
        Self(bits.into())
    }
}

impl Default for Words {
    fn default() -> Self {
        Self::Short(Vec::new())
    }
}

impl Words {
    #[inline]
    pub(super) fn push(&mut self, word: Word) {
        match self {
            Self::Short(words) if let Ok(word) = word.0.try_into() => words.push(word),
            Self::Medium(words) if let Ok(word) = word.0.try_into() => words.push(word),
            Self::Long(words) => words.push(word.0),
            _ => self.extend([word].into_iter()),
        }
    }

    /// Goes through `more` twice, in loops that vectorise.
    #[inline(never)]
    pub(super) fn extend(&mut self, more: impl Iterator<Item = Word> + Clone) {
        let bits = more.clone().fold(0, |bits, word| bits | word.0);
        loop {
            match self {
                Self::Short(words) if bits >> 16 == 0 => {
                    return words.extend(more.map(|own| own.0 as u16));
                }
                Self::Medium(words) if bits >> 32 == 0 => {
                    return words.extend(more.map(|own| own.0 as u32));
                }
                Self::Long(words) => return words.extend(more.map(|own| own.0)),
                Self::Short(words) => {
                    *self = Self::Medium(words.iter().map(|&w| w.into()).collect())
                }
                Self::Medium(words) => {
                    *self = Self::Long(words.iter().map(|&w| w.into()).collect())
                }
            }
        }
    }
}
