//! Searches that spare candidates some fits. Without every candidate's predictions on the same folds, the
//! estimate has to come from cross-validating the search as a whole.

use ml_catalog::{Node, Outcome};
use ml_core::settings::Value;
use ml_core::{Error, Learner, Result};
use ml_eval::{GridSearch, RandomSearch, SearchModel, Trial, cross_validate_with};

use super::options::{Effort, Search, Trainer};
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
    if trainer.one_standard_error || trainer.tunes_threshold || !trainer.cross_validate {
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
    let draws = match trainer.effort {
        Effort::Quick => 16,
        Effort::Normal => 30,
        Effort::Thorough => 60,
    };
    // Each value was set once already, when the candidates were listed.
    let set = |candidate: &mut Candidate,
               (name, values): &(String, Vec<Value>),
               index: usize,
               is_last: bool| {
        candidate.set(name, &values[index]).ok();
        is_last.then(|| candidate.algorithm.reset_unused());
    };
    let (first, axes) = (&candidates[0], trainer.axes.iter().zip((0..trainer.axes.len()).rev()));
    let mut search = RandomSearch::new(first.clone(), contest.folds, contest.measure).tree_parzen();
    for (axis, left) in axes.clone() {
        let axis = axis.clone();
        search = search
            .over(0..axis.1.len(), move |candidate, index| set(candidate, &axis, index, left == 0));
    }
    run(&search.n_iter(draws.min(candidates.len())).seed(contest.folds.seed), contest, |indices| {
        let mut candidate = first.clone();
        axes.clone()
            .zip(indices)
            .for_each(|((axis, left), &index)| set(&mut candidate, axis, index, left == 0));
        candidate
    })
}

/// Every axis of the `search` runs over indices, from which `recall` finds the candidate.
fn run(
    search: &impl Learner<Target = Outcome, Model = SearchModel<Node>>,
    Contest { data, folds, measure, context }: Contest<'_>,
    recall: impl Fn(&[usize]) -> Candidate,
) -> Result<Found> {
    let tuned = search.learn(data, context)?;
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
    Ok((
        finalists().map(reported).collect(),
        winner,
        cross_validate_with(search, data, folds, measure, context)?,
    ))
}
