//! Measuring learners on rows that they were not fitted on.

use ml_core::split::{Split, Splitter, inner_splits};
use ml_core::{Context, Error, Learner, Result, Samples, Target, Warning, check};

use crate::{Metric, Prediction, Predicts, Race, Runner};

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
        summarise(&Vec::from_iter(&predictions), data, splits, &metric)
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
    Ok(Race::new(learners, data, &splits, context).finished()?.results(metric))
}

impl<L: Learner<Model: Predicts<P>>, P: Prediction> Race<'_, L, P> {
    /// How each runner did on the folds that it ran, or its first error.
    pub fn results<M>(&self, metric: M) -> Vec<Result<CrossValidation<P>>>
    where
        M: Metric<Target = L::Target, Prediction = P>,
    {
        let result = |runner: &Runner<L, P>| {
            let folds = runner.predictions()?;
            let summary = summarise(&folds, self.data, self.last_splits(folds.len()), &metric)?;
            Ok(CrossValidation { warnings: runner.warnings(), ..summary })
        };
        self.runners().iter().map(result).collect()
    }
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
    folds: &[&M::Prediction],
    data: &Samples<'_, M::Target>,
    splits: &[Split],
    metric: &M,
) -> Result<CrossValidation<M::Prediction>> {
    let measure = |rows: &[usize], prediction| {
        let weights: Vec<_> = rows.iter().map(|&row| data.weight(row)).collect();
        metric.measure(&data.target().select(rows), prediction, Some(&weights))
    };
    let fold_rows: Vec<_> = splits.iter().map(|split| split.test.clone()).collect();
    let fold_scores =
        fold_rows.iter().zip(folds).map(|(rows, fold)| if_defined(measure(rows, *fold)));
    let fold_scores = fold_scores.collect::<Result<Vec<_>>>()?;
    let predictions = Prediction::concat(folds);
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
        warnings: Vec::new(),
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
    let race = Race::new([learner], data, &splits, context).finished()?;
    let rows: Vec<_> = splits.iter().flat_map(|split| &split.test).copied().collect();
    Ok((data.select(&rows)?, P::concat(&race.runners()[0].predictions()?)))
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
