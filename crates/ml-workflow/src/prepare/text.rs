//! Free text inside a fold: TF-IDF, which stays sparse for linear models and is summarised for others.

use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::parallel::try_map;
use ml_core::random::task_seed;
use ml_core::split::inner_splits;
use ml_core::{
    ColumnKind, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, OwnedMatrix, Result,
    Samples, Step, Target, Transformer, VectorLearner, VectorRegressor, Vectors, check,
};
use ml_data::internal::side_by_side;
use ml_data::{TfidfModel, TfidfTransformer};
use ml_linear::{Ridge, VectorLinearModel};
use ml_reduce::{ProjectionModel, TruncatedSvd};
use serde::{Deserialize, Serialize};

/// A text of length 1 would feel a penalty far more than standardised columns do.
pub(super) const TEXT_LENGTH: f64 = 4.0;
const TOPICS: usize = 16;
const SCORE_FOLDS: usize = 4;

#[derive(Debug, PartialEq)]
pub(super) struct TextRecipe {
    pub(super) summarises: bool,
    /// Whether the target that it sees is a logarithm.
    pub(super) log_target: bool,
    pub(super) seed: u64,
}

/// Rows as dense columns and sparse terms. At least one is there.
#[derive(Clone)]
pub(super) struct Parts<'a, T> {
    pub(super) table: Option<Samples<'a, T>>,
    pub(super) terms: Option<Samples<'a, T>>,
}

impl<'a, T: Target> Parts<'a, T> {
    pub(super) fn joined(self) -> Result<Samples<'a, T>> {
        match (self.table, self.terms) {
            (Some(table), Some(terms)) => {
                let kinds = table.kinds().iter().chain(terms.kinds().iter()).collect();
                table.with_features(side_by_side(&[table.x(), terms.x()])?, kinds)
            }
            (table, terms) => table.or(terms).ok_or(Error::Empty("feature columns")),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct TextModel {
    /// The columns before the terms.
    pub(super) leading: usize,
    pub(super) tfidf: TfidfModel,
    pub(super) summary: Option<Summary>,
}

/// The columns that stand for all terms: the length of the text, and its scores or else its topics.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    /// The main singular vectors, if there is no target.
    pub(super) topics: Option<ProjectionModel>,
    /// A ridge regression of the target on the terms. Training rows get it from other folds.
    pub(super) scores: Option<VectorLinearModel>,
}

/// The first `leading` columns as a dense matrix, and the others as a sparse one.
fn split(x: Features<'_>, leading: usize) -> (DMatrix<f64>, CsrMatrix<f64>) {
    let mut table = DMatrix::zeros(x.nrows(), leading);
    let (mut offsets, mut columns, mut counts) = (vec![0], Vec::new(), Vec::new());
    for row in 0..x.nrows() {
        x.for_each_stored(row, |column, cell| match column.checked_sub(leading) {
            None => table[(row, column)] = cell,
            Some(term) => {
                columns.push(term);
                counts.push(cell);
            }
        });
        offsets.push(columns.len());
    }
    let terms =
        CsrMatrix::try_from_csr_data(x.nrows(), x.ncols() - leading, offsets, columns, counts);
    (table, terms.expect("a part of each row keeps its order"))
}

fn lengthened(mut terms: OwnedFeatures) -> OwnedFeatures {
    if let OwnedFeatures::F64(OwnedMatrix::Sparse(terms)) = &mut terms {
        *terms *= TEXT_LENGTH;
    }
    terms
}

fn summarised(
    table: &DMatrix<f64>,
    counts: &CsrMatrix<f64>,
    more: &[DMatrix<f64>],
) -> Result<OwnedFeatures> {
    let lengths = counts.row_iter().map(|row| row.values().iter().sum::<f64>().ln_1p());
    let lengths = DMatrix::from_iterator(counts.nrows(), 1, lengths);
    side_by_side(&[table, &lengths].into_iter().chain(more).map(Features::from).collect::<Vec<_>>())
}

impl TextRecipe {
    /// `None` if there is no text.
    pub(super) fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Option<(TextModel, Parts<'static, T>)>> {
        let Some(leading) = data.kinds().iter().position(ColumnKind::is_term) else {
            return Ok(None);
        };
        let (table, counts) = split(data.x(), leading);
        let table_kinds = || data.kinds().iter().take(leading);
        let counted =
            data.with_features(counts.clone().into(), data.kinds().iter().skip(leading).collect())?;
        let mean_weight = data.total_weight() / data.nrows() as f64;
        let tfidf = TfidfTransformer::new().sublinear_tf(true).min_df(1.5 * mean_weight.min(1.0));
        let tfidf = tfidf.learn(&counted, context)?;
        let terms =
            data.with_features(lengthened(tfidf.apply(counted.x())?), tfidf.output_kinds())?;
        if !self.summarises {
            let table =
                (leading > 0).then(|| data.with_features(table.into(), table_kinds().collect()));
            let parts = Parts { table: table.transpose()?, terms: Some(terms) };
            return Ok(Some((TextModel { leading, tfidf, summary: None }, parts)));
        }
        let (scores, held_out) = self.scores(&terms, context)?.unzip();
        let count = TOPICS.min(terms.ncols() / 4).min(terms.independent_rows() / 4);
        let topics = TruncatedSvd::new().n_components(count);
        let topics =
            (scores.is_none() && count > 0).then(|| topics.learn(&terms, context)).transpose()?;
        let projected = topics.as_ref().map(|topics| topics.apply(terms.x())).transpose()?;
        let more: Vec<_> = projected.map(|x| x.to_dense()).into_iter().chain(held_out).collect();
        let x = summarised(&table, &counts, &more)?;
        let added = ColumnKinds::numbers(x.view().ncols() - leading);
        let table = data.with_features(x, table_kinds().chain(added.iter()).collect())?;
        let model = TextModel { leading, tfidf, summary: Some(Summary { topics, scores }) };
        Ok(Some((model, Parts { table: Some(table), terms: None })))
    }

    /// The regression on all rows and each row's score from other folds, if there is a target.
    fn scores<T: Target>(
        &self,
        terms: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Option<(VectorLinearModel, DMatrix<f64>)>> {
        let Some(y) = terms.target().view().to_columns().filter(|_| terms.independent_rows() > 1)
        else {
            return Ok(None);
        };
        let splits = inner_splits(terms, SCORE_FOLDS, task_seed(self.seed, u64::MAX))?;
        let data = terms.with_target(Vectors::new(y)?)?;
        let ridge = Ridge::new().alpha(TEXT_LENGTH * TEXT_LENGTH).tol(1e-3);
        let model = ridge.learn_vectors(&data, &context.quiet())?;
        let by_fold = try_map(splits.len(), |fold| {
            let model =
                ridge.learn_vectors(&data.select(&splits[fold].train)?, &context.quiet())?;
            model.vectors(data.x().select_rows(&splits[fold].test).view())
        })?;
        // The earliest rows in time are in no fold, and have no score.
        let mut scores = DMatrix::from_element(data.nrows(), model.n_outputs(), f64::NAN);
        for (split, fold) in splits.iter().zip(by_fold) {
            split
                .test
                .iter()
                .zip(fold.row_iter())
                .for_each(|(&row, own)| scores.set_row(row, &own));
        }
        Ok(Some((model, scores)))
    }
}

impl Summary {
    pub(super) fn n_topics(&self) -> usize {
        self.topics.as_ref().map_or(0, |topics| topics.output_kinds().len())
    }

    pub(super) fn n_scores(&self) -> usize {
        self.scores.as_ref().map_or(0, VectorRegressor::n_outputs)
    }
}

impl TextModel {
    /// The number of terms that bypass the steps.
    pub(super) fn sparse_width(&self) -> usize {
        if self.summary.is_some() { 0 } else { self.tfidf.output_kinds().len() }
    }

    /// The width of the input, given that of the dense output.
    pub(super) fn input_width(&self, dense_width: usize) -> Result<usize> {
        let added =
            self.summary.as_ref().map_or(0, |summary| 1 + summary.n_topics() + summary.n_scores());
        let width = self.leading.checked_add(self.tfidf.n_features());
        check::saved(
            dense_width.checked_sub(added) == Some(self.leading) && width.is_some(),
            "the texts do not fit the steps",
        )?;
        Ok(width.unwrap_or_default())
    }

    /// The dense columns and the sparse terms.
    pub(super) fn apply(
        &self,
        x: Features<'_>,
    ) -> Result<(Option<OwnedFeatures>, Option<OwnedFeatures>)> {
        x.check_width(self.leading + self.tfidf.n_features())?;
        let (table, counts) = split(x, self.leading);
        let terms = lengthened(self.tfidf.apply((&counts).into())?);
        let Some(Summary { topics, scores }) = &self.summary else {
            return Ok(((self.leading > 0).then(|| table.into()), Some(terms)));
        };
        let topics = topics.iter().map(|topics| Ok(topics.apply(terms.view())?.to_dense()));
        let more = topics.chain(scores.iter().map(|scores| scores.vectors(terms.view())));
        Ok((Some(summarised(&table, &counts, &more.collect::<Result<Vec<_>>>()?)?), None))
    }
}
