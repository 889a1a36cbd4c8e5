//! The search when no model is named: race the portfolio, drop the losers early, blend the rest.

use std::collections::BTreeMap;

use ml_core::split::{Split, Splitter};
use ml_core::{Error, Result, Warning};
use ml_eval::{CrossValidation, VectorValues, best_of};

use super::blending::Ledger;
use super::race::Race;
use super::selection::{Contest, Selection, Validation};
use super::{CandidateReport, Trainer};
use crate::blend::{Blend, Mixture};
use crate::candidate::Candidate;

/// Candidates are dropped once so many rows have been validated on.
const ROWS_TO_JUDGE_BY: usize = 1500;
/// So many of the best stay in, whether or not the blend needs them.
const FINALISTS: usize = 3;

/// The out-of-fold outputs of each runner that is still in.
fn outputs(race: &Race<'_>) -> BTreeMap<usize, VectorValues> {
    let running = race.runners.iter().enumerate().filter(|(_, runner)| !runner.is_dropped);
    running.filter_map(|(index, runner)| Some((index, runner.outputs().ok()?))).collect()
}

impl Trainer {
    pub(super) fn race_and_blend(
        &self,
        candidates: &[Candidate],
        contest: Contest<'_>,
    ) -> Result<Selection> {
        let Contest { data, folds, measure, context } = contest;
        let splits = folds.split(data)?;
        let mut race = Race::start(candidates, data, &splits, context)?;
        let judged = folds_to_judge_by(&splits);
        race.run_until(judged)?;
        let mut early_scores = Vec::new();
        if judged < splits.len() {
            let ledger = Ledger::new(data, race.splits_run(), outputs(&race), measure)?;
            early_scores = ledger.ranked(None);
            let mut kept: Vec<_> = early_scores.iter().take(FINALISTS).map(|best| best.0).collect();
            kept.extend(
                ledger.blend().iter().flat_map(|blend| &blend.members).map(|member| member.0),
            );
            for &(index, _) in &early_scores {
                let runner = &mut race.runners[index];
                runner.is_dropped =
                    !kept.contains(&index) && runner.candidate.algorithm.name() != "baseline";
            }
            race.run_until(splits.len())?;
        }

        let validate = |outputs: VectorValues| {
            CrossValidation::of_folds(by_fold(&outputs, &splits), data, &splits, measure)
        };
        let result = |runner: &super::race::Runner| match runner.is_dropped {
            true => Err(Error::Empty("score for a candidate that was dropped")),
            false => validate(runner.outputs()?),
        };
        let results: Vec<Result<Validation>> = race.runners.iter().map(result).collect();
        let settled: Vec<_> = race.runners.iter().map(|runner| runner.candidate.clone()).collect();
        let mut reports: Vec<_> = settled
            .iter()
            .zip(&results)
            .map(|(c, result)| CandidateReport::of(c, result))
            .collect();
        for (index, score) in
            early_scores.into_iter().filter(|early| race.runners[early.0].is_dropped)
        {
            reports[index].drop_after(judged, score);
        }
        let warnings =
            race.runners.iter().map(|runner| Warning::distinct(runner.warnings.clone())).collect();
        let mut selection = if self.blends && !self.one_standard_error {
            let single = best_of(&results, measure.name.direction())?;
            let mut sound = outputs(&race);
            sound.retain(|&index, _| results[index].is_ok());
            let ledger = Ledger::new(data, &splits, sound, measure)?;
            let blend = ledger.blend()?;
            let blended =
                ledger.prefers(&blend, single, None).then(|| validate(ledger.outputs_of(&blend)));
            let unflattered = ledger.unflattered()?.map(validate).transpose()?;
            let mut selection =
                self.choose(settled, reports, results, contest, unflattered.is_none())?;
            if let Some(unflattered) = unflattered {
                selection.adopt(blended.transpose()?.map(|own| (blend, own)));
                self.estimate_from(&mut selection, unflattered, contest)?;
            }
            selection
        } else {
            self.choose(settled, reports, results, contest, true)?
        };
        selection.fold_warnings = warnings;
        selection.fold_models = fold_models(&race, &selection.mixture, &selection.candidates)?;
        Ok(selection)
    }
}

/// How many of the last folds hold enough rows to tell the losers; all, if that would save nothing.
fn folds_to_judge_by(splits: &[Split]) -> usize {
    let mut rows = 0;
    let enough = splits.iter().rev().position(|split| {
        rows += split.test.len();
        rows >= ROWS_TO_JUDGE_BY
    });
    enough.map_or(splits.len(), |last| last + 1)
}

/// The chosen mixture as it was fitted to each of the last folds, with the rows that it did not see.
fn fold_models(
    race: &Race<'_>,
    mixture: &Mixture,
    candidates: &[Candidate],
) -> Result<Vec<(Vec<usize>, Blend)>> {
    let kept = race.runners[mixture.members[0].0].predictors.len();
    let of_lap = |(lap, split): (usize, &Split)| {
        let predictors = mixture
            .members
            .iter()
            .map(|member| vec![race.runners[member.0].predictors[lap].clone()]);
        Ok((split.test.clone(), Blend::of(mixture, candidates, predictors.collect())?))
    };
    race.splits_run().iter().rev().take(kept).enumerate().map(of_lap).collect()
}

fn by_fold(outputs: &VectorValues, splits: &[Split]) -> Vec<VectorValues> {
    let fold = |start: &mut usize, split: &Split| {
        *start += split.test.len();
        Some(VectorValues(outputs.0.rows(*start - split.test.len(), split.test.len()).into_owned()))
    };
    splits.iter().scan(0, fold).collect()
}
