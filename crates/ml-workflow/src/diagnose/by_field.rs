//! Sparse rows seen as one dense column for each field, so that a text is shuffled or held as a whole.

use std::collections::BTreeMap;

use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::{CooMatrix, CsrMatrix};
use ml_core::{ColumnKind, Features, Result, Samples};
use ml_eval::{Predicts, VectorValues};
use ml_table::Schema;

use ml_catalog::guard::column_of;
use ml_catalog::{Node, Outcome};

/// A model that takes one column for each field, and one for its words if it has any. That of a text holds the number of a row of `source`.
pub(super) struct ByField<'a> {
    model: &'a Node,
    source: &'a Samples<'a, Outcome>,
    /// The number of features that are no terms. They come first.
    singles: usize,
    texts: Vec<Text>,
}

struct Text {
    /// The terms of each row of the source, with their counts.
    rows: Vec<Vec<(usize, f64)>>,
    /// If it is the spelling of a category, which it has to follow: that feature, and a row for each code.
    levels: Option<(usize, BTreeMap<u64, usize>)>,
}

impl<'a> ByField<'a> {
    pub(super) fn new(model: &'a Node, schema: &Schema, source: &'a Samples<'a, Outcome>) -> Self {
        let singles = schema.n_singles() + schema.word_fields().len();
        let text = |(field, _)| {
            let coded =
                || column_of(source.x(), field).into_iter().zip(0..).filter(|own| !own.0.is_nan());
            let levels = || (field, coded().map(|(code, row)| (code.to_bits(), row)).collect());
            Text {
                rows: vec![Vec::new(); source.nrows()],
                levels: (field < schema.n_singles()).then(levels),
            }
        };
        let mut texts: Vec<_> = schema.vocabularies().map(text).collect();
        for row in (0..source.nrows()).filter(|_| source.ncols() > singles) {
            source.x().for_each_stored(row, |column, count| {
                if let ColumnKind::Term { text } = source.kinds().get(column) {
                    texts[text as usize].rows[row].push((column, count));
                }
            });
        }
        Self { model, source, singles, texts }
    }

    /// The rows of the source, as this model takes them.
    pub(super) fn rows(&self) -> Result<Samples<'a, Outcome>> {
        let (source, width) = (self.source, self.singles + self.texts.len());
        let singles = (0..self.singles).flat_map(|column| column_of(source.x(), column));
        let numbers = self.texts.iter().flat_map(|_| (0..source.nrows()).map(|row| row as f64));
        let x = DMatrix::from_iterator(source.nrows(), width, singles.chain(numbers));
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
        let mut own = vec![0.0_f64; x.ncols()];
        for row in 0..x.nrows() {
            x.copy_rows(row..row + 1, &mut own);
            let singles =
                own[..self.singles].iter().copied().enumerate().filter(|cell| cell.1 != 0.0);
            let texts = self.texts.iter().zip(&own[self.singles..]).flat_map(|(text, &number)| {
                let by_code =
                    text.levels.as_ref().and_then(|(field, rows)| rows.get(&own[*field].to_bits()));
                text.rows[by_code.copied().unwrap_or(number as usize)].iter().copied()
            });
            singles.chain(texts).for_each(|(column, cell)| cells.push(row, column, cell));
        }
        self.model.prediction((&CsrMatrix::from(&cells)).into())
    }
}
