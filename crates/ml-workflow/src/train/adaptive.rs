//! Searches that spare candidates some fits. Without every candidate's predictions on the same folds, the
//! estimate has to come from cross-validating the search as a whole.

use ml_catalog::{Node, Outcome};
use ml_core::settings::Value;
use ml_core::{Error, Learner, Result};
use ml_eval::{GridSearch, RandomSearch, SearchModel, Trial};

use super::options::{Search, Trainer};
use crate::candidate::{Candidate, CandidateReport};
use crate::contest::{Contest, Validation};

const HALVING_FACTOR: usize = 3;

/// The candidates that were judged on all rows, the index of the winner, and how the whole search did.
type Found = (Vec<(Candidate, CandidateReport)>, usize, Validation);

pub(super) fn search(
    trainer: &Trainer,
    candidates: &[Candidate],
    contest: Contest<'_>,
) -> Result<Found> {
    if trainer.one_standard_error || trainer.tunes_threshold || trainer.skips_folds {
        let expected =
            "exhaustive with the one-standard-error rule, a tuned threshold or no cross-validation";
        return Err(Error::parameter("the search", trainer.search.name(), expected));
    }
    if trainer.search == Search::TreeParzen {
        return tree_parzen(trainer, candidates, contest);
    }
    let all: Vec<_> = candidates
        .iter()
        .filter(|own| !trainer.is_automatic() || !own.is_yardstick())
        .cloned()
        .collect();
    let own = all.clone();
    let search =
        GridSearch::new(all[0].clone(), contest.folds, contest.measure).halving(HALVING_FACTOR);
    run(
        &search.over(0..all.len(), move |candidate, index| *candidate = own[index].clone()),
        contest,
        |at| all[at[0]].clone(),
    )
}

/// Draws from the grid of one model.
fn tree_parzen(trainer: &Trainer, candidates: &[Candidate], contest: Contest<'_>) -> Result<Found> {
    if trainer.models.len() + trainer.learners.len() != 1 || candidates.len() < 2 {
        return Err(Error::parameter("the search", "tpe", "used on one named model and a grid"));
    }
    let draws = [16, 30, 60][trainer.effort as usize].min(candidates.len());
    let (first, axes) = (&candidates[0], &trainer.axes);
    let mut search = RandomSearch::new(first.clone(), contest.folds, contest.measure).tree_parzen();
    for (axis, (_, values)) in axes.iter().enumerate() {
        let axes = axes.clone();
        search = search.over(0..values.len(), move |own, index| set(own, &axes[axis..], index));
    }
    run(&search.n_iter(draws).seed(contest.folds.seed), contest, |indices| {
        let mut own = first.clone();
        indices.iter().enumerate().for_each(|(axis, &index)| set(&mut own, &axes[axis..], index));
        own
    })
}

/// Sets the first of the `axes` that are left to its value with this `index`.
fn set(candidate: &mut Candidate, axes: &[(String, Vec<Value>)], index: usize) {
    // Each value was set once already, when the candidates were listed.
    candidate.set(&axes[0].0, &axes[0].1[index]).ok();
    (axes.len() == 1).then(|| candidate.algorithm.reset_unused());
}

/// Every axis of the `search` runs over indices, from which `recall` finds the candidate.
fn run(
    search: &impl Learner<Target = Outcome, Model = SearchModel<Node>>,
    contest: Contest<'_>,
    recall: impl Fn(&[usize]) -> Candidate,
) -> Result<Found> {
    let tuned = search.learn(contest.data, contest.context)?;
    // Scores on fewer rows are not comparable with the winner's.
    let finalists = || tuned.trials().iter().filter(|trial| trial.nrows == tuned.best().nrows);
    let reported = |trial: &Trial| {
        let candidate =
            recall(&trial.values.iter().flat_map(|value| value.parse()).collect::<Vec<_>>());
        let mut report = CandidateReport::new(&candidate);
        (report.score, report.failure) = (trial.score.clone().ok(), trial.score.clone().err());
        (candidate, report)
    };
    let winner = finalists().position(|trial| trial == tuned.best()).unwrap_or(0);
    Ok((finalists().map(reported).collect(), winner, contest.validate(search)?))
}
