//! The list of terms that gives each its column.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::{Error, Result, check};
use serde::{Deserialize, Serialize};

use super::repeated::Repeated;
use super::{Terms, count_terms};
use crate::hidden;

/// Up to this many bytes, a column's runs of characters cost little, and they catch misspellings,
/// prices and codes that words miss.
const MOST_BYTES_FOR_CHARACTERS: usize = 3_000_000;
/// Up to this many, pairs of words are counted.
const MOST_BYTES_FOR_PAIRS: usize = 30_000_000;
const MOST_TERMS_OF_A_COLUMN: usize = 60_000;

/// Lists the terms of some texts, so that they can be counted.
///
/// The list only numbers the terms, as a category's levels do. Follow it by a
/// `TfidfTransformer` in the pipeline: that learns inside each fold which
/// terms are kept and what they weigh.
///
/// ```
/// use ml_table::{CountVectorizer, prelude::*};
///
/// let vocabulary = CountVectorizer::new().fit(&["to be or not to be", "be quick"])?;
/// assert_eq!(vocabulary.terms(), ["be", "not", "or", "quick", "to"]);
/// let counts = vocabulary.transform(&["Quick, quick, slow"])?;
/// assert_eq!(DMatrix::from(&counts), dmatrix![0.0, 0.0, 0.0, 2.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct CountVectorizer {
    /// What counts as a term. Single words by default.
    pub terms: Terms,
    /// The fewest texts that a term must occur in.
    pub min_df: usize,
    /// The most terms. Those in most texts are kept, and of equals the first in sorted order.
    pub max_features: Option<usize>,
}

impl CountVectorizer {
    /// Every single word.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`terms`](#structfield.terms).
    #[must_use]
    pub fn terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// Sets [`min_df`](#structfield.min_df).
    #[must_use]
    pub fn min_df(self, min_df: usize) -> Self {
        Self { min_df, ..self }
    }

    /// Sets [`max_features`](#structfield.max_features).
    #[must_use]
    pub fn max_features(self, max_features: usize) -> Self {
        Self { max_features: Some(max_features), ..self }
    }

    /// The vocabulary of `texts`, which is empty if no term qualifies.
    pub fn fit(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vocabulary> {
        self.terms.check()?;
        let tally = self.texts_by_term(texts).into_iter();
        let mut ranked: Vec<_> = tally.filter(|(_, seen)| seen.texts >= self.min_df).collect();
        if let Some(most) = self.max_features.filter(|&most| most < ranked.len()) {
            ranked.sort_unstable_by(|a, b| b.1.texts.cmp(&a.1.texts).then_with(|| a.0.cmp(&b.0)));
            ranked.truncate(most);
        }
        ranked.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (list, n_texts) = ranked.into_iter().map(|(term, seen)| (term, seen.texts)).unzip();
        Ok(Vocabulary::indexed(SavedVocabulary { terms: self.terms, list }, n_texts))
    }

    fn texts_by_term(&self, texts: &[impl AsRef<str> + Sync]) -> HashMap<String, Seen> {
        let repeated = (self.min_df > 1).then(|| Repeated::among(texts, &self.terms));
        let tally = |rows: std::ops::Range<usize>| {
            let mut tally: HashMap<String, Seen> = HashMap::new();
            for row in rows {
                self.terms.for_each(texts[row].as_ref(), |term| match tally.get_mut(term) {
                    Some(seen) if seen.last == row => {}
                    Some(seen) => *seen = Seen { texts: seen.texts + 1, last: row },
                    None if repeated.as_ref().is_some_and(|own| !own.may_have(term)) => {}
                    None => _ = tally.insert(term.to_owned(), Seen { texts: 1, last: row }),
                });
            }
            tally
        };
        // Counts add up alike in any order, so the chunks may depend on the pool.
        let chunk = texts.len().div_ceil(rayon::current_num_threads()).max(super::TEXTS_PER_TASK);
        reduce_chunks(texts.len(), chunk, tally, |mut all, more| {
            for (term, seen) in more {
                all.entry(term).and_modify(|sum| sum.texts += seen.texts).or_insert(seen);
            }
            all
        })
    }
}

#[derive(Clone, Copy)]
struct Seen {
    texts: usize,
    last: usize,
}

/// A sorted list of terms, each of which has a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedVocabulary", into = "SavedVocabulary")]
pub struct Vocabulary(Arc<Indexed>);

#[derive(Debug)]
struct Indexed {
    saved: SavedVocabulary,
    columns: HashMap<String, usize>,
    hashes: HashMap<u64, usize>,
    /// The number of texts that had each term, which is not saved.
    n_texts: Vec<usize>,
}

impl PartialEq for Indexed {
    fn eq(&self, other: &Self) -> bool {
        self.saved == other.saved
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedVocabulary {
    terms: Terms,
    list: Vec<String>,
}

impl Vocabulary {
    /// The vocabulary that suits a table's column of free text: the 60,000 commonest terms that occur
    /// in at least two rows. They are words, pairs of words up to 30 MB of text, and runs of two to four
    /// characters up to 3 MB.
    pub(crate) fn for_column(texts: &[impl AsRef<str> + Sync]) -> Result<Self> {
        let bytes: usize = texts.iter().map(|text| text.as_ref().len()).sum();
        let words = Terms::words(1, if bytes <= MOST_BYTES_FOR_PAIRS { 2 } else { 1 });
        let terms =
            if bytes <= MOST_BYTES_FOR_CHARACTERS { words.and_characters(2, 4) } else { words };
        CountVectorizer::new()
            .terms(terms)
            .min_df(2)
            .max_features(MOST_TERMS_OF_A_COLUMN)
            .fit(texts)
    }

    /// The same with hashes for the terms that were in few texts.
    pub(crate) fn concealed(&self) -> Self {
        let stored = |(column, term): (usize, &String)| match self.0.n_texts.get(column) {
            Some(..hidden::FEWEST_ROWS) => hidden::name([hidden::hash(0, term)]),
            _ => term.clone(),
        };
        let mut list: Vec<_> = self.terms().iter().enumerate().map(stored).collect();
        list.sort_unstable();
        list.dedup();
        Self::indexed(SavedVocabulary { terms: self.0.saved.terms, list }, Vec::new())
    }

    /// As many columns, which count nothing.
    pub(crate) fn emptied(&self) -> Self {
        let saved = SavedVocabulary {
            terms: self.0.saved.terms,
            list: (0..self.len() as u64).map(|place| hidden::name([place])).collect(),
        };
        Self::indexed(saved, Vec::new())
    }

    fn indexed(saved: SavedVocabulary, n_texts: Vec<usize>) -> Self {
        let (mut columns, mut hashes) = (HashMap::new(), HashMap::new());
        for (column, term) in saved.list.iter().enumerate() {
            match hidden::hashes_in(term).next() {
                Some(hash) => hashes.insert(hash, column),
                None => columns.insert(term.clone(), column),
            };
        }
        Self(Arc::new(Indexed { saved, columns, hashes, n_texts }))
    }

    /// The term of each column. That of a trained model has [hashes](crate::is_hidden) for its rare terms.
    pub fn terms(&self) -> &[String] {
        &self.0.saved.list
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.0.saved.list.len()
    }

    /// Whether there are no terms.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How often each text has each term. Other terms are not counted.
    pub fn transform(&self, texts: &[impl AsRef<str> + Sync]) -> Result<CsrMatrix<f64>> {
        let Indexed { saved, columns, hashes, .. } = &*self.0;
        Ok(count_terms(texts, &saved.terms, self.len(), |term| {
            columns
                .get(term)
                .or_else(|| (!hashes.is_empty()).then(|| hashes.get(&hidden::hash(0, term)))?)
                .copied()
        }))
    }
}

impl TryFrom<SavedVocabulary> for Vocabulary {
    type Error = Error;
    fn try_from(saved: SavedVocabulary) -> Result<Self> {
        check::saved(saved.terms.check().is_ok(), "the lengths of terms are out of range")?;
        check::saved(saved.list.is_sorted_by(|a, b| a < b), "terms are out of order")?;
        Ok(Self::indexed(saved, Vec::new()))
    }
}

impl From<Vocabulary> for SavedVocabulary {
    fn from(vocabulary: Vocabulary) -> Self {
        vocabulary.0.saved.clone()
    }
}
