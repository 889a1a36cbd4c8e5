//! Loading sparse rows into a block of keys that otherwise holds those of zero.

use std::ops::Range;

use ml_core::prelude::CsrMatrix;
use ml_core::{Float, sparse_row};

/// The rows whose keys have replaced those of zero.
#[derive(Default)]
pub(super) struct Scattered(Range<usize>);

impl Scattered {
    /// Calls `write` with a place in the block and a feature: with `None` for each stored cell of the rows before,
    /// and then with the value of each of these `rows`.
    #[inline]
    pub(super) fn replace<F: Float>(
        &mut self,
        x: &CsrMatrix<F>,
        rows: Range<usize>,
        mut write: impl FnMut(usize, usize, Option<F>),
    ) {
        for (rows, is_new) in [(std::mem::replace(&mut self.0, rows.clone()), false), (rows, true)]
        {
            for (at, row) in rows.enumerate() {
                let (features, values) = sparse_row(x, row);
                for (&feature, &value) in features.iter().zip(values) {
                    write(at, feature, is_new.then_some(value));
                }
            }
        }
    }
}
