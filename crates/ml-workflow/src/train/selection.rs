//! Comparing the candidates and choosing one.

use ml_core::{Context, Error, Result, Samples, Warning};
use ml_eval::{
    CrossValidation, Estimate, VectorValues, best_of, compare, estimate_after_selection,
    within_one_standard_error,
};

use super::{CandidateReport, Trainer};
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
}

impl Trainer {
    pub(super) fn select(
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
            return Ok(Selection { chosen: 0, estimate: None, reports, results: Vec::new() });
        }
        let (results, direction) = (
            compare(candidates, data, folds.of(data)?, measure, context)?,
            measure.name.direction(),
        );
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
        let mut estimate = estimate_after_selection(&results, data, measure, folds.seed)?;
        // A simpler candidate than the best is not to be credited with the best one's score.
        if let Some(own) =
            reports[chosen].score.filter(|&own| direction.prefers(estimate.value, own))
        {
            estimate.value = own;
        }
        Ok(Selection { chosen, estimate: Some(estimate), reports, results })
    }
}

impl Selection {
    /// The winner's cross-validation, if there was one.
    pub(super) fn own(&self) -> Option<&Validation> {
        self.results.get(self.chosen)?.as_ref().ok()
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
                None => Vec::new(),
            };
            let of_final_fit = final_fit.iter().filter(|_| index == self.chosen).cloned();
            let all = Warning::distinct(of_final_fit.chain(of_folds));
            all.iter().map(|warning| format!("{report}: {warning}")).collect::<Vec<_>>()
        };
        self.reports.iter().enumerate().flat_map(of_candidate).collect()
    }
}
