//! Measuring learners on rows that they were not fitted on.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::parallel::try_map;
use ml_core::split::{Split, Splitter, inner_splits};
use ml_core::{Batch, Context, Error, Learner, Model, Result, Samples, Target, Warning, check};

use crate::{Metric, Prediction, Predicts};

/// How a learner did on held-out rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossValidation<P> {
    /// The metric over all out-of-fold predictions together. For a metric that
    /// [ranks rows](Metric::ranks_rows), the mean of the folds, weighted by their rows.
    pub score: f64,
    /// Its standard error, allowing for the overlap of the training sets (Nadeau and Bengio, 2003).
    /// `None` without two fold scores.
    pub std_error: Option<f64>,
    /// The metric on each fold, or `None` where it is undefined.
    pub fold_scores: Vec<Option<f64>>,
    /// The rows that each fold validated.
    pub fold_rows: Vec<Vec<usize>>,
    /// The out-of-fold predictions, in the order of `fold_rows`.
    pub predictions: P,
    /// The distinct warnings of the fold models.
    pub warnings: Vec<Warning>,
    /// The validation rows for each training row.
    pub(crate) overlap: f64,
}

impl<P: Prediction> CrossValidation<P> {
    /// The result for `predictions` of the validation rows of each of the `splits`, such as a blend of
    /// several learners' predictions, or those made on other machines.
    pub fn of_folds<M: Metric<Prediction = P>>(
        predictions: Vec<P>,
        data: &Samples<'_, M::Target>,
        splits: &[Split],
        metric: M,
    ) -> Result<Self> {
        check::at_least("the number of splits", splits.len(), 1)?;
        check::count("predictions, one for each split", splits.len(), predictions.len())?;
        let last = splits.iter().flat_map(|split| &split.test).max();
        check::between("a row index", last.copied().unwrap_or(0), 0, data.nrows() - 1)?;
        let fold = |prediction| FoldAnswer { prediction, warnings: Vec::new() };
        summarise(predictions.into_iter().map(fold).collect(), data, splits, &metric)
    }
}

/// Fits `learner` afresh on each training set, in parallel, and measures it on the rows left out.
///
/// A search is a learner, so cross-validating one is nested cross-validation.
pub fn cross_validate<L, M>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
) -> Result<CrossValidation<M::Prediction>>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    cross_validate_with(learner, data, splitter, metric, &Context::new())
}

/// [`cross_validate`] with progress reports and cancellation.
pub fn cross_validate_with<L, M>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
    context: &Context<'_>,
) -> Result<CrossValidation<M::Prediction>>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    compare_with(std::slice::from_ref(learner), data, splitter, metric, context)?.remove(0)
}

/// Cross-validates each of `learners` on the same folds. One that fails on any fold has its first error
/// in place of a result, and does not stop the others. On each fold they [share what work they
/// can](Learner::learn_batch).
pub fn compare<L, M>(
    learners: &[L],
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
) -> Result<Vec<Result<CrossValidation<M::Prediction>>>>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    compare_with(learners, data, splitter, metric, &Context::new())
}

/// [`compare`] with progress reports and cancellation.
pub fn compare_with<L, M>(
    learners: &[L],
    data: &Samples<'_, L::Target>,
    splitter: impl Splitter,
    metric: M,
    context: &Context<'_>,
) -> Result<Vec<Result<CrossValidation<M::Prediction>>>>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    let splits = splitter.split(data)?;
    let answers = out_of_fold(learners, data, &splits, context)?;
    Ok(answers.into_iter().map(|folds| summarise(folds?, data, &splits, &metric)).collect())
}

pub(crate) struct FoldAnswer<P> {
    pub(crate) prediction: P,
    pub(crate) warnings: Vec<Warning>,
}

/// Each learner's answers on each fold, or its first error.
pub(crate) fn out_of_fold<L: Learner<Model: Predicts<P>>, P: Prediction>(
    learners: &[L],
    data: &Samples<'_, L::Target>,
    splits: &[Split],
    context: &Context<'_>,
) -> Result<Vec<Result<Vec<FoldAnswer<P>>>>> {
    if splits.is_empty() {
        return Err(Error::Empty("splits"));
    }
    let (done, total) = (AtomicUsize::new(0), learners.len() * splits.len());
    context.report("fits", 0, total)?;
    let by_fold = try_map(splits.len(), |fold| {
        let (train, test) = (data.select(&splits[fold].train)?, data.select(&splits[fold].test)?);
        let answers: Vec<_> = learners.iter().map(|_| Mutex::new(None)).collect();
        let receive = |index: usize, model: Result<L::Model>| {
            let answer = model.map_err(|e| renumber(e, &splits[fold].train)).and_then(|model| {
                let prediction =
                    model.prediction(test.x()).map_err(|e| renumber(e, &splits[fold].test))?;
                Ok(FoldAnswer { prediction, warnings: model.warnings() })
            });
            let counted = context.report("fits", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            if let Ok(mut place) = answers[index].lock() {
                *place = Some(counted.map(|()| answer));
            }
        };
        let quiet = context.quiet();
        L::learn_batch(Batch::new(learners, &train, &quiet, &receive).with_queries(Some(test.x())));
        let skipped = || Ok(Err(Error::Empty("models from the learner's batch")));
        let answers = answers.into_iter().map(|place| place.into_inner().ok().flatten());
        answers.map(|answer| answer.unwrap_or_else(skipped)).collect::<Result<Vec<_>>>()
    })?;
    let mut by_fold: Vec<_> = by_fold.into_iter().map(Vec::into_iter).collect();
    // Every fold must be advanced before an error ends a learner's list.
    let mut next_learner = || by_fold.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>();
    Ok(learners.iter().map(|_| next_learner().into_iter().collect()).collect())
}

/// Makes an error about a row of a fold name that row of the whole dataset.
fn renumber(mut error: Error, rows: &[usize]) -> Error {
    if let Error::MissingValue { row, .. } | Error::Feature { row, .. } | Error::Row { row, .. } =
        &mut error
    {
        *row = rows.get(*row).copied().unwrap_or(*row);
    }
    error
}

/// `None` where the metric is undefined.
pub(crate) fn if_defined(value: Result<f64>) -> Result<Option<f64>> {
    match value {
        Err(Error::Degenerate(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// The mean of the scores that are defined, by their weights.
pub(crate) fn mean_of_folds(folds: impl Iterator<Item = (Option<f64>, f64)>) -> Result<f64> {
    let defined = folds.filter_map(|(score, weight)| Some((score? * weight, weight)));
    let (sum, total) = defined.fold((0.0, 0.0), |sums, fold| (sums.0 + fold.0, sums.1 + fold.1));
    if total > 0.0 {
        return Ok(sum / total);
    }
    Err(Error::Degenerate("the metric is undefined on every fold; use fewer folds".to_owned()))
}

fn summarise<M: Metric>(
    folds: Vec<FoldAnswer<M::Prediction>>,
    data: &Samples<'_, M::Target>,
    splits: &[Split],
    metric: &M,
) -> Result<CrossValidation<M::Prediction>> {
    let measure = |rows: &[usize], prediction| {
        let weights: Vec<_> = rows.iter().map(|&row| data.weight(row)).collect();
        metric.measure(&data.target().select(rows), prediction, Some(&weights))
    };
    let fold_rows: Vec<_> = splits.iter().map(|split| split.test.clone()).collect();
    let fold_scores = fold_rows
        .iter()
        .zip(&folds)
        .map(|(rows, fold)| if_defined(measure(rows, &fold.prediction)));
    let fold_scores = fold_scores.collect::<Result<Vec<_>>>()?;
    let predictions =
        Prediction::concat(&folds.iter().map(|fold| &fold.prediction).collect::<Vec<_>>());
    let score = if metric.ranks_rows() {
        let weights = fold_rows.iter().map(|rows| rows.iter().map(|&row| data.weight(row)).sum());
        mean_of_folds(fold_scores.iter().copied().zip(weights))?
    } else {
        measure(&fold_rows.concat(), &predictions)?
    };
    let rows = |side: fn(&Split) -> usize| splits.iter().map(side).sum::<usize>() as f64;
    let overlap = rows(|split| split.test.len()) / rows(|split| split.train.len());
    Ok(CrossValidation {
        score,
        overlap,
        std_error: corrected_std_error(&fold_scores, overlap),
        fold_scores,
        fold_rows,
        predictions,
        warnings: Warning::distinct(folds.into_iter().flat_map(|fold| fold.warnings)),
    })
}

pub(crate) fn corrected_std_error(fold_scores: &[Option<f64>], overlap: f64) -> Option<f64> {
    let scores: Vec<f64> = fold_scores.iter().flatten().copied().collect();
    let count = scores.len() as f64;
    let mean = scores.iter().sum::<f64>() / count;
    let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (scores.len() >= 2).then(|| (variance * (1.0 / count + overlap)).sqrt())
}

/// The rows that a wrapper's own cross-validation holds out, and what `learner` says of each.
pub(crate) fn inner_predictions<L: Learner<Model: Predicts<P>>, P: Prediction>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    cv: usize,
    seed: u64,
    context: &Context<'_>,
) -> Result<(Samples<'static, L::Target>, P)> {
    let splits = inner_splits(data, cv, seed)?;
    let answers = out_of_fold(std::slice::from_ref(learner), data, &splits, context)?.remove(0)?;
    let rows: Vec<_> = splits.into_iter().flat_map(|split| split.test).collect();
    Ok((
        data.select(&rows)?,
        P::concat(&answers.iter().map(|fold| &fold.prediction).collect::<Vec<_>>()),
    ))
}

impl<P> CrossValidation<P> {
    /// Only the scores and warnings, for a search that keeps many results.
    pub(crate) fn without_predictions(self) -> CrossValidation<()> {
        let Self { score, std_error, fold_scores, warnings, overlap, .. } = self;
        CrossValidation {
            score,
            std_error,
            fold_scores,
            warnings,
            overlap,
            fold_rows: Vec::new(),
            predictions: (),
        }
    }
}
