//! Sparse rows seen as one dense column for each field, so that a text is shuffled or held as a whole.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::{CooMatrix, CsrMatrix};
use ml_core::{ColumnKind, Features, Result, Samples};
use ml_eval::{Predicts, VectorValues};
use ml_table::Schema;

use ml_catalog::{Node, Outcome};

/// A model that takes one column for each field, and one for its words if it has any. That of a text holds the number of a row of `source`.
pub(super) struct ByField<'a> {
    model: &'a Node,
    source: &'a Samples<'a, Outcome>,
    /// The number of features that are no terms. They come first.
    singles: usize,
    /// The features of each text.
    texts: Vec<Range<usize>>,
}

impl<'a> ByField<'a> {
    pub(super) fn new(model: &'a Node, schema: &Schema, source: &'a Samples<'a, Outcome>) -> Self {
        let singles = schema.n_singles() + schema.word_fields().len();
        Self { model, source, singles, texts: schema.ranges().split_off(schema.n_singles()) }
    }

    /// The rows of the source, as this model takes them.
    pub(super) fn rows(&self) -> Result<Samples<'a, Outcome>> {
        let (source, width) = (self.source, self.singles + self.texts.len());
        let number = |row: usize, column| if column < self.singles { 0.0 } else { row as f64 };
        let mut x = DMatrix::from_fn(source.nrows(), width, number);
        for row in 0..source.nrows() {
            source.x().for_each_stored(row, |column, value| {
                if column < self.singles {
                    x[(row, column)] = value;
                }
            });
        }
        let kinds = source
            .kinds()
            .iter()
            .take(self.singles)
            .chain(self.texts.iter().map(|_| ColumnKind::Number));
        source.with_features(x.into(), kinds.collect())
    }
}

impl Predicts<VectorValues> for ByField<'_> {
    fn prediction(&self, x: Features<'_>) -> Result<VectorValues> {
        if !self.source.x().is_sparse() {
            return self.model.prediction(x);
        }
        let mut cells = CooMatrix::new(x.nrows(), self.source.ncols());
        for row in 0..x.nrows() {
            x.for_each_stored(row, |field, value| match field.checked_sub(self.singles) {
                None if value == 0.0 => {}
                None => cells.push(row, field, value),
                Some(text) => self.source.x().for_each_stored(value as usize, |term, count| {
                    if self.texts[text].contains(&term) {
                        cells.push(row, term, count);
                    }
                }),
            });
        }
        self.model.prediction((&CsrMatrix::from(&cells)).into())
    }
}
