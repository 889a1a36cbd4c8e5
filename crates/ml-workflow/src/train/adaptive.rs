//! Searches that spare candidates some fits. Without every candidate's predictions on the same folds, the
//! estimate has to come from cross-validating the search as a whole.

use ml_core::settings::Value;
use ml_core::{Error, Learner, Result};
use ml_eval::{GridSearch, RandomSearch, SearchModel, cross_validate_with};

use super::selection::{Contest, Selection};
use super::{CandidateReport, Effort, Trainer};
use crate::candidate::Candidate;
use crate::outcome::Outcome;
use crate::predictor::Predictor;

const HALVING_FACTOR: usize = 3;

/// Finds the candidate that a trial's values stand for.
type Recall<'a> = &'a dyn Fn(&[String]) -> Candidate;

pub(super) struct Adaptive<'a> {
    pub(super) trainer: &'a Trainer,
    pub(super) contest: Contest<'a>,
}

impl Adaptive<'_> {
    pub(super) fn halving(&self, candidates: &[Candidate]) -> Result<Selection> {
        let all = candidates.to_vec();
        let search = GridSearch::new(all[0].clone(), self.contest.folds, self.contest.measure)
            .halving(HALVING_FACTOR);
        let search =
            search.over(0..all.len(), move |candidate, index| *candidate = all[index].clone());
        self.run(&search, &|values| candidates[index_in(&values[0])].clone())
    }

    /// Draws from the grid of one model.
    pub(super) fn tree_parzen(&self, candidates: &[Candidate]) -> Result<Selection> {
        let (first, axes) = (&candidates[0], &self.trainer.axes);
        if self.trainer.models.len() != 1 || candidates.len() < 2 {
            return Err(Error::parameter(
                "the search",
                "tpe",
                "used on one named model and a grid",
            ));
        }
        let draws = match self.trainer.effort {
            Effort::Quick => 16,
            Effort::Normal => 30,
            Effort::Thorough => 60,
        };
        // Each value was set once already, when the candidates were listed.
        let set =
            |candidate: &mut Candidate, (name, values): &(String, Vec<Value>), index: usize| {
                candidate.set(name, &values[index]).ok();
            };
        let mut search = RandomSearch::new(first.clone(), self.contest.folds, self.contest.measure)
            .tree_parzen();
        for axis in axes.iter().cloned() {
            search =
                search.over(0..axis.1.len(), move |candidate, index| set(candidate, &axis, index));
        }
        self.run(
            &search.n_iter(draws.min(candidates.len())).seed(self.contest.folds.seed),
            &|values| {
                let mut candidate = first.clone();
                axes.iter()
                    .zip(values)
                    .for_each(|(axis, value)| set(&mut candidate, axis, index_in(value)));
                candidate
            },
        )
    }

    fn run(
        &self,
        search: &impl Learner<Target = Outcome, Model = SearchModel<Predictor>>,
        recall: Recall<'_>,
    ) -> Result<Selection> {
        let tuned = search.learn(self.contest.data, self.contest.context)?;
        // Scores on fewer rows are not comparable with the winner's.
        let finalists: Vec<_> =
            tuned.trials().iter().filter(|trial| trial.nrows == tuned.best().nrows).collect();
        let report = |trial: &&ml_eval::Trial| {
            let mut report = CandidateReport::new(&recall(&trial.values));
            (report.score, report.failure) = (trial.score.clone().ok(), trial.score.clone().err());
            report
        };
        let chosen = finalists.iter().position(|&trial| trial == tuned.best()).unwrap_or(0);
        let nested = cross_validate_with(
            search,
            self.contest.data,
            self.contest.folds,
            self.contest.measure,
            self.contest.context,
        )?;
        let candidates = finalists.iter().map(|trial| recall(&trial.values)).collect();
        Ok(Selection::of_one(
            candidates,
            finalists.iter().map(report).collect(),
            chosen,
            Some(nested),
        ))
    }
}

/// Every axis here runs over indices.
fn index_in(value: &str) -> usize {
    value.parse().unwrap_or(0)
}
