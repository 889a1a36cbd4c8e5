//! Comparing the candidates and choosing one.

use ml_core::{Context, Error, Result, Samples, Warning};
use ml_eval::{
    CrossValidation, Estimate, VectorValues, best_of, compare, estimate_after_selection,
    within_one_standard_error,
};

use super::adaptive::Adaptive;
use super::threshold::{at_each_threshold, thresholds};
use super::{CandidateReport, Search, Trainer};
use crate::candidate::Candidate;
use crate::folds::Folds;
use crate::metric::Measure;
use crate::outcome::Outcome;

type Validation = CrossValidation<VectorValues>;

pub(super) struct Selection {
    pub(super) chosen: usize,
    pub(super) estimate: Option<Estimate>,
    pub(super) reports: Vec<CandidateReport>,
    /// One for each candidate, or none without cross-validation.
    results: Vec<Result<Validation>>,
    /// The cross-validation of a whole search, in place of `results`.
    nested: Option<Validation>,
    /// The probability of the second class above which it is predicted, if that was tuned.
    pub(super) threshold: Option<f64>,
}

impl Trainer {
    pub(super) fn select(
        &self,
        candidates: &[Candidate],
        data: &Samples<'_, Outcome>,
        folds: Folds,
        measure: Measure<'_>,
        context: &Context<'_>,
    ) -> Result<(Candidate, Selection)> {
        let adaptive = Adaptive { trainer: self, data, folds, measure, context };
        match self.search {
            Search::Exhaustive => self
                .compare_all(candidates, data, folds, measure, context)
                .map(|s| (candidates[s.chosen].clone(), s)),
            other if self.one_standard_error || self.tunes_threshold || !self.cross_validate => {
                let expected = "exhaustive with the one-standard-error rule, a tuned threshold or no cross-validation";
                Err(Error::parameter("the search", other.name(), expected))
            }
            Search::Halving => adaptive.halving(candidates),
            Search::TreeParzen => adaptive.tree_parzen(candidates),
        }
    }

    fn compare_all(
        &self,
        candidates: &[Candidate],
        data: &Samples<'_, Outcome>,
        folds: Folds,
        measure: Measure<'_>,
        context: &Context<'_>,
    ) -> Result<Selection> {
        let mut reports: Vec<_> = candidates.iter().map(CandidateReport::new).collect();
        if !self.cross_validate {
            if candidates.len() > 1 {
                let expected = "1 without cross-validation; name one model and no grid";
                return Err(Error::parameter(
                    "the number of candidates",
                    candidates.len(),
                    expected,
                ));
            }
            return Ok(Selection {
                chosen: 0,
                estimate: None,
                reports,
                results: Vec::new(),
                nested: None,
                threshold: None,
            });
        }
        let (mut results, direction) =
            (compare(candidates, data, folds, measure, context)?, measure.name.direction());
        let choose = if self.one_standard_error { within_one_standard_error } else { best_of };
        let chosen = choose(&results, direction)?;
        for (report, result) in reports.iter_mut().zip(&results) {
            match result {
                Ok(result) => {
                    (report.score, report.std_error) = (Some(result.score), result.std_error)
                }
                Err(error) => report.failure = Some(error.to_string()),
            }
        }
        let mut threshold = None;
        if let (true, Ok(own)) = (self.tunes_threshold, &results[chosen]) {
            let moved = at_each_threshold(own, data, measure)?;
            threshold = Some(thresholds()[best_of(&moved, direction)?]);
            results.extend(moved);
        }
        let mut estimate = estimate_after_selection(&results, data, measure, folds.seed)?;
        // A simpler candidate than the best is not to be credited with the best one's score.
        if let Some(own) = reports[chosen]
            .score
            .filter(|&own| threshold.is_none() && direction.prefers(estimate.value, own))
        {
            estimate.value = own;
        }
        results.truncate(candidates.len());
        Ok(Selection {
            chosen,
            estimate: Some(estimate),
            reports,
            results,
            nested: None,
            threshold,
        })
    }
}

impl Selection {
    pub(super) fn nested(reports: Vec<CandidateReport>, chosen: usize, nested: Validation) -> Self {
        Self {
            chosen,
            estimate: Some(nested.estimate()),
            reports,
            results: Vec::new(),
            nested: Some(nested),
            threshold: None,
        }
    }

    /// The winner's cross-validation, if there was one.
    pub(super) fn own(&self) -> Option<&Validation> {
        self.nested.as_ref().or_else(|| self.results.get(self.chosen)?.as_ref().ok())
    }

    /// The best candidate of another model than the winner's and the baseline.
    pub(super) fn runner_up(&self, measure: Measure<'_>) -> Option<(usize, &Validation)> {
        let excluded = [self.reports[self.chosen].model, "baseline"];
        let others =
            (0..self.results.len()).filter(|&index| !excluded.contains(&self.reports[index].model));
        let scored = others.filter_map(|index| Some((index, self.results[index].as_ref().ok()?)));
        scored.reduce(|best, next| {
            if measure.name.direction().prefers(next.1.score, best.1.score) { next } else { best }
        })
    }

    /// Every candidate's failure or warnings, and those of the winner's `final_fit`.
    pub(super) fn warnings(&self, final_fit: &[Warning]) -> Vec<String> {
        let of_candidate = |(index, report): (usize, &CandidateReport)| {
            let of_folds = match self.results.get(index) {
                Some(Ok(result)) => result.warnings.clone(),
                Some(Err(error)) => vec![Warning::Note(format!("failed: {error}"))],
                None => self
                    .nested
                    .iter()
                    .filter(|_| index == self.chosen)
                    .flat_map(|nested| nested.warnings.clone())
                    .collect(),
            };
            let of_final_fit = final_fit.iter().filter(|_| index == self.chosen).cloned();
            let all = Warning::distinct(of_final_fit.chain(of_folds));
            all.iter().map(|warning| format!("{report}: {warning}")).collect::<Vec<_>>()
        };
        self.reports.iter().enumerate().flat_map(of_candidate).collect()
    }
}
