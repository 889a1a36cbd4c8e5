//! Scoring candidates, thinning them out, and fitting the winner.

use std::collections::BTreeSet;

use ml_core::split::Splitter;
use ml_core::{Context, Error, Learner, Result, Samples, Warning, check};

use super::{SearchModel, Trial};
use crate::subsample::subsample;
use crate::{CrossValidation, Metric, Predicts, best_of, compare_with, within_one_standard_error};

/// Successive halving never judges on fewer rows.
const FEWEST_ROWS: usize = 60;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rules {
    pub(super) halving: Option<usize>,
    pub(super) one_standard_error: bool,
}

/// The builder methods of a search that has `rules`.
macro_rules! rule_setters {
    () => {
        /// Successive halving (Jamieson and Talwalkar, 2016): judges all candidates on few rows, and then
        /// again and again the best one in `factor` on `factor` times the rows. The last round has all rows,
        /// and none has fewer than 60. One with too few groups or times for the folds is left out.
        #[must_use]
        pub fn halving(mut self, factor: usize) -> Self {
            self.rules.halving = Some(factor);
            self
        }

        /// Takes the earliest candidate that is [within one standard error](crate::within_one_standard_error)
        /// of the best, so list the simplest values first.
        #[must_use]
        pub fn one_standard_error(mut self) -> Self {
            self.rules.one_standard_error = true;
            self
        }
    };
}
pub(super) use rule_setters;

pub(super) struct Tournament<'a, L: Learner, S, M> {
    data: &'a Samples<'a, L::Target>,
    splitter: &'a S,
    metric: &'a M,
    rules: Rules,
    context: &'a Context<'a>,
    learners: Vec<L>,
    trials: Vec<Trial>,
    /// Each candidate's result on all rows, or an error if it failed or was dropped.
    results: Vec<Result<CrossValidation<()>>>,
}

impl<'a, L, S, M> Tournament<'a, L, S, M>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    S: Splitter,
    M: Metric<Target = L::Target>,
{
    pub(super) fn new(
        data: &'a Samples<'a, L::Target>,
        splitter: &'a S,
        metric: &'a M,
        rules: Rules,
        context: &'a Context<'a>,
    ) -> Self {
        Self {
            data,
            splitter,
            metric,
            rules,
            context,
            learners: Vec::new(),
            trials: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Adds candidates, each with its value on every axis, and judges them.
    pub(super) fn enter(&mut self, candidates: Vec<(L, Vec<String>)>) -> Result<()> {
        let first = self.learners.len();
        let mut running: Vec<usize> = (first..).take(candidates.len()).collect();
        for (learner, values) in candidates {
            self.learners.push(learner);
            self.trials.push(Trial { values, score: Err(String::new()), nrows: 0 });
            self.results.push(Err(Error::Empty("candidates")));
        }
        if let Some(factor) = self.rules.halving {
            check::at_least("the factor of halving", factor, 2)?;
            let most_rounds = (self.data.nrows() / FEWEST_ROWS).max(1).ilog(factor);
            for left in (1..=(running.len() - 1).max(1).ilog(factor).min(most_rounds)).rev() {
                let rows = subsample(self.data, 1.0 / factor.pow(left) as f64, 0)?;
                if self.splitter.split(&rows).is_ok() {
                    self.judge(&running, &rows)?;
                    running = self.survivors(running, factor);
                }
            }
        }
        let results = self.judge(&running, self.data)?;
        // If every finalist fails, the search reports the first candidate's error, and that may have been dropped.
        if let Some(failure) = results.first().filter(|_| results.iter().all(Result::is_err)) {
            self.results[first..].fill(failure.clone());
        }
        running.into_iter().zip(results).for_each(|(index, result)| self.results[index] = result);
        Ok(())
    }

    fn judge(
        &mut self,
        running: &[usize],
        data: &Samples<'_, L::Target>,
    ) -> Result<Vec<Result<CrossValidation<()>>>> {
        let learners: Vec<&L> = running.iter().map(|&index| &self.learners[index]).collect();
        let results = compare_with(&learners, data, self.splitter, self.metric, self.context)?;
        for (&index, result) in running.iter().zip(&results) {
            self.trials[index].score = result.as_ref().map(|r| r.score).map_err(Error::to_string);
            self.trials[index].nrows = data.nrows();
        }
        Ok(results
            .into_iter()
            .map(|result| result.map(CrossValidation::without_predictions))
            .collect())
    }

    /// The best one in `factor`, and those that failed, since they may only lack rows.
    fn survivors(&self, running: Vec<usize>, factor: usize) -> Vec<usize> {
        let scored = self.ranking().into_iter().filter(|index| {
            running.binary_search(index).is_ok() && self.trials[*index].score.is_ok()
        });
        let best: BTreeSet<_> = scored.take(running.len().div_ceil(factor)).collect();
        running
            .into_iter()
            .filter(|index| best.contains(index) || self.trials[*index].score.is_err())
            .collect()
    }

    /// All candidates by their latest scores, best first.
    pub(super) fn ranking(&self) -> Vec<usize> {
        let sign = if self.metric.direction().prefers(0.0, 1.0) { 1.0 } else { -1.0 };
        let key = |&index: &usize| {
            self.trials[index].score.as_ref().map_or(f64::INFINITY, |score| sign * score)
        };
        let mut order: Vec<_> = (0..self.trials.len()).collect();
        order.sort_by(|a, b| key(a).total_cmp(&key(b)));
        order
    }

    /// Fits the winner on all rows.
    pub(super) fn finish(self) -> Result<SearchModel<L::Model>> {
        let choose =
            if self.rules.one_standard_error { within_one_standard_error } else { best_of };
        let best = choose(&self.results, self.metric.direction())?;
        let fold_warnings =
            Warning::distinct(self.results.into_iter().flatten().flat_map(|r| r.warnings));
        Ok(SearchModel {
            model: self.learners[best].learn(self.data, self.context)?,
            trials: self.trials,
            best,
            fold_warnings,
        })
    }
}
