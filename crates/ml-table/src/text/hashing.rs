//! Term counts without a vocabulary.

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::{Result, check};

use super::{Terms, count_terms};

/// Counts terms in columns that their hashes choose, so it learns nothing and needs no memory.
///
/// A word goes to the same column as in scikit-learn (MurmurHash3). The counts get no sign and no norm,
/// so that a `TfidfTransformer` or naive Bayes can follow.
///
/// ```
/// use ml_table::HashingVectorizer;
///
/// let counts = HashingVectorizer::new().n_features(1 << 10).transform(&["red fish, blue fish"])?;
/// assert_eq!((counts.ncols(), counts.nnz()), (1024, 3));
/// # Ok::<(), ml_table::prelude::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HashingVectorizer {
    /// What counts as a term. Single words by default.
    pub terms: Terms,
    /// The number of columns, 2²⁰ by default.
    pub n_features: usize,
}

impl Default for HashingVectorizer {
    fn default() -> Self {
        Self { terms: Terms::default(), n_features: 1 << 20 }
    }
}

impl HashingVectorizer {
    /// Single words in 2²⁰ columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`terms`](#structfield.terms).
    #[must_use]
    pub fn terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// Sets [`n_features`](#structfield.n_features).
    #[must_use]
    pub fn n_features(self, n_features: usize) -> Self {
        Self { n_features, ..self }
    }

    /// How often each text has the terms of each column.
    pub fn transform(&self, texts: &[impl AsRef<str> + Sync]) -> Result<CsrMatrix<f64>> {
        self.terms.check()?;
        check::between("n_features", self.n_features, 1, i32::MAX as usize)?;
        Ok(count_terms(texts, &self.terms, self.n_features, |term| {
            let hash = ml_core::fingerprint::murmur3(term.as_bytes(), 0).cast_signed();
            Some(hash.unsigned_abs() as usize % self.n_features)
        }))
    }
}
