//! Comparing the candidates and choosing among them.

use ml_core::settings::Value;
use ml_core::{Context, Error, Result, Samples, Warning};
use ml_eval::{
    CrossValidation, Estimate, VectorValues, best_of, compare_with, estimate_after_selection,
    within_one_standard_error,
};

use super::adaptive::Adaptive;
use super::threshold::{at_each_threshold, thresholds};
use super::{CandidateReport, Search, Trainer};
use crate::blend::{BLEND, Blend, Mixture};
use crate::candidate::Candidate;
use crate::folds::Folds;
use crate::metric::Measure;
use crate::outcome::Outcome;

pub(super) type Validation = CrossValidation<VectorValues>;

/// The rows and rules by which candidates are compared.
#[derive(Clone, Copy)]
pub(crate) struct Contest<'a> {
    pub(crate) data: &'a Samples<'a, Outcome>,
    pub(crate) folds: Folds,
    pub(crate) measure: Measure<'a>,
    pub(crate) context: &'a Context<'a>,
}

pub(super) struct Selection {
    pub(super) candidates: Vec<Candidate>,
    /// One for each candidate, and then one for the blend if it was chosen.
    pub(super) reports: Vec<CandidateReport>,
    /// Indices into `reports`.
    pub(super) chosen: usize,
    pub(super) best_single: usize,
    /// What is to be fitted.
    pub(super) mixture: Mixture,
    pub(super) estimate: Option<Estimate>,
    /// The probability of the second class above which it is predicted, if that was tuned.
    pub(super) threshold: Option<f64>,
    /// The chosen one's cross-validation, or that of a whole search.
    pub(super) own: Option<Validation>,
    /// One for each candidate, or none without a comparison.
    results: Vec<Result<Validation>>,
    /// The warnings of each candidate's fold models.
    pub(super) fold_warnings: Vec<Vec<Warning>>,
    /// Models of the last folds, if they were kept, each with the rows that it did not see.
    pub(super) fold_models: Vec<(Vec<usize>, Blend)>,
}

impl Trainer {
    pub(super) fn select(
        &self,
        candidates: Vec<Candidate>,
        contest: Contest<'_>,
    ) -> Result<Selection> {
        let (adaptive, Contest { data, folds, measure, context }) =
            (Adaptive { trainer: self, contest }, contest);
        match self.search {
            Search::Exhaustive if !self.cross_validate && candidates.len() > 1 => {
                let expected = "1 without cross-validation; name one model and no grid";
                Err(Error::parameter("the number of candidates", candidates.len(), expected))
            }
            Search::Exhaustive if !self.cross_validate => {
                let reports = candidates.iter().map(CandidateReport::new).collect();
                Ok(Selection::of_one(candidates, reports, 0, None))
            }
            Search::Exhaustive if self.models.is_empty() => {
                self.race_and_blend(&candidates, contest)
            }
            Search::Exhaustive => {
                let results = compare_with(&candidates, data, folds, measure, context)?;
                let reports = candidates
                    .iter()
                    .zip(&results)
                    .map(|(c, result)| CandidateReport::of(c, result))
                    .collect();
                self.choose(candidates, reports, results, contest, true)
            }
            other if self.one_standard_error || self.tunes_threshold || !self.cross_validate => {
                let expected = "exhaustive with the one-standard-error rule, a tuned threshold or no cross-validation";
                Err(Error::parameter("the search", other.name(), expected))
            }
            Search::Halving => adaptive.halving(&candidates),
            Search::TreeParzen => adaptive.tree_parzen(&candidates),
        }
    }

    /// Chooses one candidate. If it is `the_last_word`, also tunes its threshold and estimates its error.
    pub(super) fn choose(
        &self,
        candidates: Vec<Candidate>,
        reports: Vec<CandidateReport>,
        mut results: Vec<Result<Validation>>,
        Contest { data, folds, measure, .. }: Contest<'_>,
        the_last_word: bool,
    ) -> Result<Selection> {
        let direction = measure.name.direction();
        let choose = if self.one_standard_error { within_one_standard_error } else { best_of };
        let chosen = choose(&results, direction)?;
        let mut selection =
            Selection::of_one(candidates, reports, chosen, results[chosen].clone().ok());
        selection.fold_warnings = results
            .iter()
            .map(|result| result.iter().flat_map(|r| r.warnings.clone()).collect())
            .collect();
        if the_last_word {
            if self.tunes_threshold {
                results.extend(selection.tune_threshold(data, measure)?);
            }
            selection.set_estimate(
                estimate_after_selection(&results, data, measure, folds.seed)?,
                measure,
            );
            results.truncate(selection.candidates.len());
        }
        Ok(Selection { results, ..selection })
    }

    /// Tunes the threshold and estimates the error, from predictions that no choice has flattered.
    pub(super) fn estimate_from(
        &self,
        selection: &mut Selection,
        unflattered: Validation,
        Contest { data, folds, measure, .. }: Contest<'_>,
    ) -> Result<()> {
        let estimate = if self.tunes_threshold {
            selection.tune_threshold(data, measure)?;
            estimate_after_selection(
                &at_each_threshold(&unflattered, data, measure)?,
                data,
                measure,
                folds.seed,
            )?
        } else {
            unflattered.estimate()
        };
        selection.set_estimate(estimate, measure);
        Ok(())
    }
}

impl Selection {
    pub(super) fn of_one(
        candidates: Vec<Candidate>,
        reports: Vec<CandidateReport>,
        chosen: usize,
        own: Option<Validation>,
    ) -> Self {
        let mut fold_warnings = vec![Vec::new(); candidates.len()];
        fold_warnings[chosen].extend(own.iter().flat_map(|own| own.warnings.clone()));
        Self {
            candidates,
            reports,
            chosen,
            best_single: chosen,
            mixture: Mixture::single(chosen),
            estimate: own.as_ref().map(Validation::estimate),
            threshold: None,
            own,
            results: Vec::new(),
            fold_warnings,
            fold_models: Vec::new(),
        }
    }

    /// Makes the blend the chosen one, if there is one. A blend of one is that candidate, calibrated.
    pub(super) fn adopt(&mut self, blend: Option<(Mixture, Validation)>) {
        let Some((mixture, own)) = blend else { return };
        if let [(only, _)] = mixture.members[..] {
            self.reports[only].calibrate(&own);
            (self.chosen, self.best_single, self.mixture, self.own) =
                (only, only, mixture, Some(own));
            return;
        }
        mixture
            .members
            .iter()
            .for_each(|&(index, weight)| self.reports[index].weight = Some(weight));
        self.reports.push(CandidateReport::of_blend(&own));
        (self.chosen, self.mixture, self.own) = (self.candidates.len(), mixture, Some(own));
    }

    /// Suits what was chosen on the `searched` rows to `all`, which may have further classes, and bear more
    /// rounds of boosting.
    pub(super) fn carry_over(
        &mut self,
        searched: &Samples<'_, Outcome>,
        all: &Samples<'_, Outcome>,
    ) -> Result<()> {
        const MOST_GROWTH: f64 = 2.0;
        self.mixture.set_absent(super::absent_classes(all)?);
        let growth = (all.nrows() as f64 / searched.nrows() as f64).sqrt().min(MOST_GROWTH);
        for &(index, _) in &self.mixture.members {
            let candidate = &mut self.candidates[index];
            if let (Some(Value::Flag(false)), Some(Value::Integer(rounds))) =
                (candidate.get("early_stopping"), candidate.get("max_iter"))
            {
                candidate.set("max_iter", &Value::Integer((rounds as f64 * growth) as u64))?;
            }
        }
        Ok(())
    }

    /// Gives the validation at each threshold that was tried.
    fn tune_threshold(
        &mut self,
        data: &Samples<'_, Outcome>,
        measure: Measure<'_>,
    ) -> Result<Vec<Result<Validation>>> {
        let own = self.own.as_ref().ok_or(Error::Empty("folds"))?;
        let moved = at_each_threshold(own, data, measure)?;
        self.threshold = Some(thresholds()[best_of(&moved, measure.name.direction())?]);
        Ok(moved)
    }

    /// What was chosen is never credited with a better score than its own.
    fn set_estimate(&mut self, mut estimate: Estimate, measure: Measure<'_>) {
        let own = self.reports[self.chosen].score.filter(|_| self.threshold.is_none());
        if let Some(own) = own.filter(|&own| measure.name.direction().prefers(estimate.value, own))
        {
            estimate.value = own;
        }
        self.estimate = Some(estimate);
    }

    /// The best candidate of another model than the chosen one and the baseline.
    pub(super) fn runner_up(&self, measure: Measure<'_>) -> Option<(usize, &Validation)> {
        let excluded = [self.reports[self.chosen].model, "baseline", BLEND];
        let others =
            (0..self.results.len()).filter(|&index| !excluded.contains(&self.reports[index].model));
        let scored = others.filter_map(|index| Some((index, self.results[index].as_ref().ok()?)));
        scored.reduce(|best, next| {
            if measure.name.direction().prefers(next.1.score, best.1.score) { next } else { best }
        })
    }

    /// Every candidate's failure or warnings, with those of the `final_fit`.
    pub(super) fn warnings(&self, final_fit: &Blend) -> Vec<String> {
        let mut all = self.fold_warnings.clone();
        for (&(index, _), warnings) in
            self.mixture.members.iter().zip(final_fit.warnings_by_member())
        {
            all[index].splice(0..0, warnings);
        }
        let of_candidate = |(warnings, report): (Vec<Warning>, &CandidateReport)| {
            let failure =
                report.failure.iter().map(|error| Warning::Note(format!("failed: {error}")));
            let distinct = Warning::distinct(warnings.into_iter().chain(failure));
            distinct.iter().map(|warning| format!("{report}: {warning}")).collect::<Vec<_>>()
        };
        all.into_iter().zip(&self.reports).flat_map(of_candidate).collect()
    }
}
