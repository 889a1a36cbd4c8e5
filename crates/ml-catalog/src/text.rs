//! The fitted step that turns a table's texts into TF-IDF, which stays sparse or is summarised.

use std::ops::Range;
use std::sync::OnceLock;

use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::rowwise::side_by_side;
use ml_core::sparse::sparse_by_blocks;
use ml_core::{
    ColumnKind, ColumnKinds, Error, Features, Model, OwnedFeatures, Result, Source, Transformer,
    VectorRegressor, check,
};
use serde::{Deserialize, Serialize};

use crate::node::Node;

/// It takes some leading columns, and then counts of terms.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Text")]
pub struct TextModel(Text);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Text {
    pub leading: Vec<ColumnKind>,
    pub tfidf: Node,
    /// The Euclidean norm that each text is scaled to.
    pub norm: f64,
    pub output: Output,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Output {
    /// The leading columns, made dense and put through the step if there is one, and then the terms.
    Terms(Option<Node>),
    /// The leading columns, the length of the text, and what these models make of the terms.
    Summary { topics: Option<Node>, scores: Option<Node> },
}

impl TryFrom<Text> for TextModel {
    type Error = Error;
    fn try_from(text: Text) -> Result<Self> {
        let terms = text.tfidf.output_kinds().len();
        let fits = match &text.output {
            Output::Terms(step) => step.iter().all(|step| step.n_features() == text.leading.len()),
            Output::Summary { topics, scores } => {
                topics.iter().chain(scores).all(|own| own.n_features() == terms)
            }
        };
        let is_sound = text.leading.len().checked_add(text.tfidf.n_features()).is_some()
            && (1e-100..1e100).contains(&text.norm);
        check::saved(fits && is_sound, "the texts do not fit the steps").map(|()| Self(text))
    }
}

/// The first `leading` columns, as a dense matrix.
pub fn leading_columns(x: Features<'_>, leading: usize) -> DMatrix<f64> {
    let mut table = DMatrix::zeros(x.nrows(), leading);
    for row in (0..x.nrows()).filter(|_| leading > 0) {
        x.for_each_stored(row, |column, cell| {
            if column < leading {
                table[(row, column)] = cell;
            }
        });
    }
    table
}

/// The other columns of these `rows`.
pub fn counts(x: Features<'_>, leading: usize, rows: Range<usize>) -> CsrMatrix<f64> {
    let stored = x.n_stored().div_ceil(x.nrows().max(1)) * rows.len();
    sparse_by_blocks((rows.len(), x.ncols() - leading), stored, &|own, out| {
        for row in own {
            x.for_each_stored(rows.start + row, |column, cell| {
                column.checked_sub(leading).into_iter().for_each(|term| out.push(term, cell));
            });
            out.end_row();
        }
    })
}

/// The logarithm of the length of each text, whose counts follow the `leading` columns.
pub fn lengths(x: Features<'_>, leading: usize) -> DMatrix<f64> {
    matrix_by_blocks(x.nrows(), 1, 1024, |rows, out| {
        for (row, out) in rows.zip(out) {
            x.for_each_stored(row, |column, cell| {
                *out += if column < leading { 0.0 } else { cell }
            });
            *out = out.ln_1p();
        }
    })
}

/// The `table`, the [`lengths`], and `more` columns.
pub fn summarised(
    table: &DMatrix<f64>,
    lengths: &DMatrix<f64>,
    more: &[DMatrix<f64>],
) -> Result<OwnedFeatures> {
    side_by_side(&[table, lengths].into_iter().chain(more).map(Features::from).collect::<Vec<_>>())
}

impl Text {
    /// The TF-IDF of the counts in `x`, after the columns of a `table` if there is one. It takes a block of rows at
    /// a time, because each whole copy of the terms is twice as large as their texts.
    pub fn weigh(&self, x: Features<'_>, table: Option<Features<'_>>) -> Result<OwnedFeatures> {
        let of_rows = |rows| self.tfidf.apply((&counts(x, self.leading.len(), rows)).into());
        let (start, fault) = (table.map_or(0, |own| own.ncols()), OnceLock::new());
        let shape = (x.nrows(), start + of_rows(0..0)?.view().ncols());
        let stored = x.n_stored() + table.map_or(0, |own| own.n_stored());
        x.check_finite_or_missing()?;
        let all = sparse_by_blocks::<f64>(shape, stored, &|rows, out| {
            let terms = of_rows(rows.clone()).map_err(|error| fault.set(error));
            for (at, row) in rows.enumerate() {
                if let Some(table) = table {
                    table.for_each_stored(row, |column, cell| out.push(column, cell));
                }
                if let Ok(terms) = &terms {
                    terms
                        .view()
                        .for_each_stored(at, |term, cell| out.push(start + term, cell * self.norm));
                }
                out.end_row();
            }
        });
        fault.into_inner().map_or(Ok(all.into()), Err)
    }

    fn step(&self) -> Option<&Node> {
        if let Output::Terms(step) = &self.output { step.as_ref() } else { None }
    }

    /// The names of the columns that stand for all terms, if those are summarised.
    fn summary_names(&self) -> Option<Vec<String>> {
        let Output::Summary { topics, scores } = &self.output else { return None };
        let numbered = |what, model: &Option<Node>| {
            let count = model.as_ref().map_or(0, Node::n_outputs);
            (1..=count).map(|number| format!("text {what} {number}")).collect()
        };
        Some(
            [vec!["text length".to_owned()], numbered("topic", topics), numbered("score", scores)]
                .concat(),
        )
    }
}

impl Model for TextModel {
    fn n_features(&self) -> usize {
        self.0.leading.len() + self.0.tfidf.n_features()
    }
}

impl Transformer for TextModel {
    fn output_kinds(&self) -> ColumnKinds {
        let table = self
            .0
            .step()
            .map_or_else(|| self.0.leading.iter().copied().collect(), Node::output_kinds);
        let summary = self.0.summary_names().map(|names| ColumnKinds::numbers(names.len()));
        table.iter().chain(summary.unwrap_or_else(|| self.0.tfidf.output_kinds()).iter()).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let (table, terms) = input.split_at(self.0.leading.len());
        let table = self.0.step().map_or_else(|| table.to_vec(), |step| step.output_names(table));
        [table, self.0.summary_names().unwrap_or_else(|| self.0.tfidf.output_names(terms))].concat()
    }

    fn sources(&self) -> Vec<Source> {
        let terms = self.0.leading.len()..self.n_features();
        let table = self
            .0
            .step()
            .map_or_else(|| (0..terms.start).map(Source::same).collect(), Node::sources);
        let text = match self.0.summary_names() {
            Some(names) => {
                vec![
                    Source::mixed(terms, "TF-IDF of its terms, summarised in a few columns");
                    names.len()
                ]
            }
            None => {
                let terms: Vec<_> = terms.map(Source::same).collect();
                let sources = self.0.tfidf.sources().into_iter();
                sources.map(|own| own.through(&terms).scaled(0.0, self.0.norm.recip())).collect()
            }
        };
        [table, text].concat()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(self.n_features())?;
        let (text, leading) = (&self.0, self.0.leading.len());
        let table = leading_columns(x, leading);
        match &text.output {
            Output::Terms(None) => text.weigh(x, Some((&table).into())),
            Output::Terms(Some(step)) => text.weigh(x, Some(step.apply((&table).into())?.view())),
            Output::Summary { topics, scores } => {
                let terms = text.weigh(x, None)?;
                let more = topics.iter().chain(scores).map(|model| model.outputs(terms.view()));
                summarised(&table, &lengths(x, leading), &more.collect::<Result<Vec<_>>>()?)
            }
        }
    }
}
