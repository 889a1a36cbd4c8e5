//! Cross-validating many learners a few folds at a time, so that losers can be stopped in between.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::parallel::try_map;
use ml_core::split::Split;
use ml_core::{Batch, Context, Error, Learner, Model, Result, Samples, Warning};

use crate::{Prediction, Predicts};

/// Learners that are cross-validated on the same folds, on each of which they
/// [share what work they can](Learner::learn_batch). Every comparison and search runs one.
///
/// Folds are run from the last, which forward in time has the most training rows.
///
/// ```
/// use ml_eval::{DummyRegressor, DummyStrategy, MeanAbsoluteError, Race, prelude::*};
///
/// let x = DMatrix::<f64>::zeros(12, 1);
/// let data = Dataset::regression(&x, &[1.0, 1.0, 1.0, 9.0].repeat(3))?;
/// let learners = [DummyStrategy::Mean, DummyStrategy::Median].map(|s| DummyRegressor::new().strategy(s));
/// let (splits, context) = (KFold::new(3).split(&data)?, Context::new());
/// let mut race = Race::new(learners, &data, &splits, &context);
/// race.run_until(2)?;
/// race.runners_mut()[0].stop();
/// race.run_until(3)?;
/// let folds: Vec<_> = race.results(MeanAbsoluteError).into_iter().flatten().map(|r| r.fold_rows.len()).collect();
/// assert_eq!(folds, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct Race<'a, L: Learner, P> {
    pub(crate) data: &'a Samples<'a, L::Target>,
    splits: &'a [Split],
    context: &'a Context<'a>,
    runners: Vec<Runner<L, P>>,
    n_run: usize,
    n_kept: usize,
    fits: AtomicUsize,
}

/// One learner in a [`Race`], and what it has done so far.
pub struct Runner<L: Learner, P> {
    /// Its settings. A change applies to the folds that are still to come.
    pub learner: L,
    is_stopped: bool,
    /// In the order of the splits, or the first error.
    folds: Result<Vec<Fold<L::Model, P>>>,
}

struct Fold<M, P> {
    prediction: P,
    warnings: Vec<Warning>,
    model: Option<M>,
}

/// How each learner fared on one split.
type Folds<M, P> = Vec<Result<Fold<M, P>>>;

impl<L: Learner, P> Runner<L, P> {
    /// Leaves it out of the folds that are still to come.
    pub fn stop(&mut self) {
        self.is_stopped = true;
    }

    /// Whether it was [stopped](Self::stop).
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Its predictions for each of the last folds, as many as it has run, or its first error.
    pub fn predictions(&self) -> Result<Vec<&P>> {
        Ok(self.folds.as_ref().map_err(Error::clone)?.iter().map(|fold| &fold.prediction).collect())
    }

    /// The models that were [kept](Race::keep_models), from the last fold backwards.
    pub fn models(&self) -> impl Iterator<Item = &L::Model> {
        self.folds.iter().flatten().rev().filter_map(|fold| fold.model.as_ref())
    }

    /// The distinct warnings of its models.
    pub fn warnings(&self) -> Vec<Warning> {
        Warning::distinct(self.folds.iter().flatten().flat_map(|fold| fold.warnings.clone()))
    }
}

impl<'a, L: Learner<Model: Predicts<P>>, P: Prediction> Race<'a, L, P> {
    /// A race in which no fold has been run.
    pub fn new(
        learners: impl IntoIterator<Item = L>,
        data: &'a Samples<'a, L::Target>,
        splits: &'a [Split],
        context: &'a Context<'a>,
    ) -> Self {
        let runner = |learner| Runner { learner, is_stopped: false, folds: Ok(Vec::new()) };
        let runners = learners.into_iter().map(runner).collect();
        Self { data, splits, context, runners, n_run: 0, n_kept: 0, fits: 0.into() }
    }

    /// The race after all its folds.
    pub fn finished(mut self) -> Result<Self> {
        self.run_until(self.splits.len()).map(|()| self)
    }

    /// Keeps the models of so many of the last folds. Others are dropped once they have predicted.
    #[must_use]
    pub fn keep_models(self, n_folds: usize) -> Self {
        Self { n_kept: n_folds, ..self }
    }

    /// The learners, in the order in which they were given.
    pub fn runners(&self) -> &[Runner<L, P>] {
        &self.runners
    }

    /// The learners, to stop or change some.
    pub fn runners_mut(&mut self) -> &mut [Runner<L, P>] {
        &mut self.runners
    }

    /// The last `n_folds` splits, or all if there are fewer.
    pub fn last_splits(&self, n_folds: usize) -> &'a [Split] {
        &self.splits[self.splits.len().saturating_sub(n_folds)..]
    }

    /// Fits every runner that has neither failed nor been stopped, until it has done `n_folds` folds.
    pub fn run_until(&mut self, n_folds: usize) -> Result<()> {
        if self.splits.is_empty() {
            return Err(Error::Empty("splits"));
        }
        let n_folds = n_folds.clamp(self.n_run, self.splits.len());
        let is_running = |runner: &Runner<L, P>| runner.folds.is_ok() && !runner.is_stopped;
        let running = self.runners.iter().filter(|runner| is_running(runner));
        let learners: Vec<&L> = running.map(|runner| &runner.learner).collect();
        let done = self.fits.load(Ordering::Relaxed);
        let total = done + learners.len() * (self.splits.len() - self.n_run);
        self.context.report("fits", done, total)?;
        let by_fold = try_map(n_folds - self.n_run, |fold| {
            let is_kept = n_folds - fold <= self.n_kept;
            self.run_fold(&learners, &self.last_splits(n_folds)[fold], is_kept, total)
        })?;
        let mut by_fold: Vec<_> = by_fold.into_iter().map(Vec::into_iter).collect();
        for runner in self.runners.iter_mut().filter(|runner| is_running(runner)) {
            // Every fold must be advanced before an error ends a runner's list.
            let new: Vec<_> = by_fold.iter_mut().filter_map(Iterator::next).collect();
            let earlier = std::mem::replace(&mut runner.folds, Ok(Vec::new()))?;
            runner.folds = new.into_iter().chain(earlier.into_iter().map(Ok)).collect();
        }
        self.n_run = n_folds;
        Ok(())
    }

    fn run_fold(
        &self,
        learners: &[&L],
        split: &Split,
        keeps_models: bool,
        total: usize,
    ) -> Result<Folds<L::Model, P>> {
        let (train, test) = (self.data.select(&split.train)?, self.data.select(&split.test)?);
        let answers: Vec<_> = learners.iter().map(|_| Mutex::new(None)).collect();
        let receive = |index: usize, model: Result<L::Model>| {
            let answer = model.map_err(|error| renumber(error, &split.train)).and_then(|model| {
                let prediction =
                    model.prediction(test.x()).map_err(|e| renumber(e, &split.test))?;
                let warnings = model.warnings();
                Ok(Fold { prediction, warnings, model: keeps_models.then_some(model) })
            });
            let counted =
                self.context.report("fits", self.fits.fetch_add(1, Ordering::Relaxed) + 1, total);
            if let Ok(mut place) = answers[index].lock() {
                *place = Some(counted.map(|()| answer));
            }
        };
        let quiet = self.context.quiet();
        let batch = Batch::new(learners.iter().copied(), &train, &quiet, &receive);
        L::learn_batch(batch.with_queries(Some(test.x())));
        let skipped = || Ok(Err(Error::Empty("models from the learner's batch")));
        let answers = answers.into_iter().map(|place| place.into_inner().ok().flatten());
        answers.map(|answer| answer.unwrap_or_else(skipped)).collect()
    }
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
