//! Texts as sparse rows of term counts.

#[cfg(feature = "hashing")]
mod hashing;
mod repeated;
mod terms;
mod vocabulary;

use ml_core::nalgebra_sparse::CsrMatrix;
use rayon::prelude::*;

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
    let row = |text: &str| {
        let mut columns = Vec::new();
        terms.for_each(text, |term| columns.extend(column_of(term)));
        columns.sort_unstable();
        columns.chunk_by(|a, b| a == b).map(|run| (run[0] as u32, run.len() as u32)).collect()
    };
    let rows: Vec<Vec<(u32, u32)>> =
        texts.par_iter().with_min_len(TEXTS_PER_TASK).map(|text| row(text.as_ref())).collect();
    let mut offsets = vec![0];
    rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len()));
    let length = offsets[texts.len()];
    let mut cells = (Vec::with_capacity(length), Vec::with_capacity(length));
    cells.extend(rows.into_iter().flatten().map(|(j, count)| (j as usize, f64::from(count))));
    let (columns, counts) = cells;
    CsrMatrix::try_from_csr_data(texts.len(), width, offsets, columns, counts)
        .expect("each row's columns are distinct and sorted")
}
