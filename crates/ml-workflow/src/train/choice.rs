//! What is chosen among the candidates, one or a blend, and what to expect of that whole choice.

use ml_catalog::{BlendModel, Node};
use ml_core::Result;
use ml_core::split::Split;
use ml_eval::{
    Estimate, VectorValues, best_of, estimate_after_selection, within_one_standard_error,
};

use super::blend_weights::Weights;
use super::options::Trainer;
use super::out_of_fold::OutOfFold;
use super::standings::Standings;
use super::threshold::{at_each_threshold, thresholds};
use crate::candidate::CandidateReport;
use crate::contest::{Contest, Validation};

pub(super) struct Choice {
    /// The index of the entrant that is best by itself.
    single: usize,
    /// The blend, if it is better. One of a single member calibrates that.
    pub(super) blend: Option<Weights>,
    /// How the chosen one did, unless there was no cross-validation.
    pub(super) validation: Option<Validation>,
    /// How each part of the rows fared under what would have been chosen without it, if blends were tried.
    nested: Option<Validation>,
}

impl Choice {
    pub(super) fn new(
        trainer: &Trainer,
        standings: &Standings,
        contest: Contest<'_>,
    ) -> Result<Self> {
        let (Standings { results, splits, .. }, Contest { data, measure, .. }) =
            (standings, contest);
        if results.is_empty() {
            return Ok(Self { single: 0, blend: None, validation: None, nested: None });
        }
        let choose = if trainer.one_standard_error { within_one_standard_error } else { best_of };
        let single = choose(results, measure.name.direction())?;
        let alone =
            Self { single, blend: None, validation: results[single].clone().ok(), nested: None };
        if !trainer.is_blended() {
            return Ok(alone);
        }
        let predictions =
            results.iter().map(|result| Some(result.as_ref().ok()?.predictions.clone()));
        let held_out = OutOfFold::new(contest, splits, predictions);
        let validate = |outputs: VectorValues| {
            Validation::of_folds(by_fold(&outputs, splits), data, splits, measure)
        };
        let Some(nested) = held_out.nested()?.map(validate).transpose()? else { return Ok(alone) };
        let blend = held_out.blend()?;
        if !held_out.prefers(&blend, single, None) {
            return Ok(Self { nested: Some(nested), ..alone });
        }
        let validation = Some(validate(held_out.outputs_of(&blend))?);
        Ok(Self { single, blend: Some(blend), validation, nested: Some(nested) })
    }

    /// The indices of the chosen entrants, the heaviest first.
    pub(super) fn members(&self) -> Vec<usize> {
        self.blend.as_ref().map_or_else(|| vec![self.single], |blend| blend.members.clone())
    }

    /// What was said of each row without its having been seen, or having had a part in the blend.
    pub(super) fn held_out(&self) -> Option<&Validation> {
        self.nested.as_ref().or(self.validation.as_ref())
    }

    /// The metric to expect on new data and, if it is tuned, the probability of the second class above which that
    /// is predicted.
    pub(super) fn estimate(
        &self,
        trainer: &Trainer,
        standings: &Standings,
        contest: Contest<'_>,
    ) -> Result<(Option<Estimate>, Option<f64>)> {
        let Some(own) = &self.validation else { return Ok((None, None)) };
        let Contest { data, folds, measure, .. } = contest;
        let of_best = |options: &[_]| estimate_after_selection(options, data, measure, folds.seed);
        let direction = measure.name.direction();
        if trainer.tunes_threshold {
            let moved = at_each_threshold(own, contest)?;
            let threshold = thresholds()[best_of(&moved, direction)?];
            let options = match &self.nested {
                Some(nested) => at_each_threshold(nested, contest)?,
                None => [&standings.results[..], &moved].concat(),
            };
            return Ok((Some(of_best(&options)?), Some(threshold)));
        }
        let mut estimate = match &self.nested {
            Some(nested) => nested.estimate(),
            None => of_best(&standings.results)?,
        };
        // What was chosen is never credited with a better score than its own.
        if direction.prefers(estimate.value, own.score) {
            estimate.value = own.score;
        }
        Ok((Some(estimate), None))
    }

    /// The chosen one, from the `models` of its members.
    pub(super) fn joined(&self, mut models: Vec<Node>, contest: Contest<'_>) -> Result<Node> {
        let Some(blend) = &self.blend else { return Ok(models.remove(0)) };
        BlendModel::new(models, blend.pooling.clone().fitted_to(contest.data)).map(Node::new)
    }

    /// The chosen one as it was fitted to each of the last folds, with the rows that it did not see.
    pub(super) fn fold_models(
        &self,
        standings: &Standings,
        contest: Contest<'_>,
    ) -> Result<Vec<(Vec<usize>, Node)>> {
        let members: Vec<_> =
            self.members().iter().map(|&index| &standings.entrants[index].models).collect();
        let of_fold = |(fold, split): (usize, &Split)| {
            let models = members.iter().map(|models| models[fold].clone()).collect();
            Ok((split.test.clone(), self.joined(models, contest)?))
        };
        standings.splits.iter().rev().take(members[0].len()).enumerate().map(of_fold).collect()
    }

    /// The best candidate of another model than the chosen one and the baseline.
    pub(super) fn runner_up<'a>(
        &self,
        standings: &'a Standings,
        contest: Contest<'_>,
    ) -> Option<(usize, &'a Validation)> {
        let members = self.members();
        let chosen = (members.len() == 1).then(|| standings.entrants[members[0]].report.model);
        let is_other = |own: &CandidateReport| Some(own.model) != chosen && !own.is_baseline;
        let others =
            (0..standings.results.len()).filter(|&at| is_other(&standings.entrants[at].report));
        let scored = others.filter_map(|at| Some((at, standings.results[at].as_ref().ok()?)));
        let direction = contest.measure.name.direction();
        scored.reduce(
            |best, next| if direction.prefers(next.1.score, best.1.score) { next } else { best },
        )
    }

    /// A report on each entrant and then on any blend, and the indices of the chosen and of the best single one.
    pub(super) fn reports(&self, standings: &Standings) -> (Vec<CandidateReport>, usize, usize) {
        let mut reports: Vec<_> = standings.entrants.iter().map(|own| own.report.clone()).collect();
        let Some((blend, own)) = self.blend.as_ref().zip(self.validation.as_ref()) else {
            return (reports, self.single, self.single);
        };
        if let [only] = blend.members[..] {
            reports[only].calibrate(own);
            return (reports, only, only);
        }
        for (&index, &weight) in blend.members.iter().zip(blend.pooling.weights()) {
            reports[index].weight = Some(weight);
        }
        reports.push(CandidateReport::of_blend(own));
        (reports, standings.entrants.len(), self.single)
    }
}

fn by_fold(outputs: &VectorValues, splits: &[Split]) -> Vec<VectorValues> {
    let fold = |start: &mut usize, split: &Split| {
        *start += split.test.len();
        Some(VectorValues(outputs.0.rows(*start - split.test.len(), split.test.len()).into_owned()))
    };
    splits.iter().scan(0, fold).collect()
}
