//! A sieve for the terms that occur more than once. Most pairs of words do not, and listing them would take many
//! times the memory of the texts.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::{TEXTS_PER_TASK, Terms};

/// Two bits for each hash: whether it has been seen, and whether again.
pub(super) struct Repeated(Vec<AtomicU64>);

impl Repeated {
    pub(super) fn among(texts: &[impl AsRef<str> + Sync], terms: &Terms) -> Self {
        const BYTES_PER_WORD: usize = 16;
        let bytes: usize = texts.iter().map(|text| text.as_ref().len()).sum();
        let sieve = Self((0..=bytes / BYTES_PER_WORD).map(|_| AtomicU64::new(0)).collect());
        texts.par_iter().with_min_len(TEXTS_PER_TASK).for_each(|text| {
            terms.for_each(text.as_ref(), |term| {
                let (word, once) = sieve.place(term);
                if word.load(Relaxed) & (once << 1) == 0 && word.fetch_or(once, Relaxed) & once != 0
                {
                    word.fetch_or(once << 1, Relaxed);
                }
            });
        });
        sieve
    }

    /// True for every term that was repeated, and for a few others.
    pub(super) fn may_have(&self, term: &str) -> bool {
        let (word, once) = self.place(term);
        word.load(Relaxed) & (once << 1) != 0
    }

    fn place(&self, term: &str) -> (&AtomicU64, u64) {
        let hash = FixedState::default().hash_one(term);
        (&self.0[(hash / 32) as usize % self.0.len()], 1 << (2 * (hash % 32)))
    }
}
