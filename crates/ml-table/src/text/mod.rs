//! Texts as sparse rows of term counts.

#[cfg(feature = "hashing")]
mod hashing;
mod repeated;
mod terms;
mod vocabulary;

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::sparse::sparse_by_blocks;

#[cfg(feature = "hashing")]
pub use hashing::HashingVectorizer;
pub use terms::Terms;
pub use vocabulary::{CountVectorizer, Vocabulary};

const TEXTS_PER_TASK: usize = 256;

/// One row for each text, which counts the columns that `column_of` gives its terms.
fn count_terms(
    texts: &[impl AsRef<str> + Sync],
    terms: &Terms,
    width: usize,
    column_of: impl Fn(&str) -> Option<usize> + Sync,
) -> CsrMatrix<f64> {
    // About a term for each word, so that the matrix seldom has to grow.
    const BYTES_PER_TERM: usize = 6;
    let bytes: usize = texts.iter().map(|text| text.as_ref().len()).sum();
    sparse_by_blocks((texts.len(), width), bytes / BYTES_PER_TERM, &|rows, out| {
        let mut columns = Vec::new();
        for text in &texts[rows] {
            columns.clear();
            terms.for_each(text.as_ref(), |term| columns.extend(column_of(term)));
            columns.sort_unstable();
            columns.chunk_by(|a, b| a == b).for_each(|run| out.push(run[0], run.len() as f64));
            out.end_row();
        }
    })
}
