//! Choosing settings by cross-validation. A search is itself a learner.

mod grid;
mod parzen;
mod random;
mod tournament;

use std::sync::Arc;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{Abilities, Delegate, Error, Learner, Model, Result, Warning, check};
use serde::{Deserialize, Serialize};

pub use grid::GridSearch;
pub use random::RandomSearch;

const MOST_CANDIDATES: usize = 100_000;

/// Changes one setting according to a choice `C`, and describes the value that it set.
type Axis<L, C> = Arc<dyn Fn(&mut L, C) -> String + Send + Sync>;

/// One candidate of a search and how it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The value on each axis, in the order in which the axes were added.
    pub values: Vec<String>,
    /// Its cross-validation score, or why it failed.
    pub score: std::result::Result<f64, String>,
    /// The number of rows that the score is from: fewer than all if successive halving dropped the candidate.
    pub nrows: usize,
}

/// The winner of a search, refitted on all rows. It can do whatever that model can.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedSearch<M>")]
pub struct SearchModel<M> {
    model: M,
    trials: Vec<Trial>,
    best: usize,
    fold_warnings: Vec<Warning>,
}

#[derive(Deserialize)]
struct SavedSearch<M> {
    model: M,
    trials: Vec<Trial>,
    best: usize,
    fold_warnings: Vec<Warning>,
}

impl<M> TryFrom<SavedSearch<M>> for SearchModel<M> {
    type Error = Error;
    fn try_from(
        SavedSearch { model, trials, best, fold_warnings }: SavedSearch<M>,
    ) -> Result<Self> {
        check::saved(best < trials.len(), "the search has no winner")?;
        Ok(Self { model, trials, best, fold_warnings })
    }
}

impl<M> SearchModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> SearchModel<N> {
        SearchModel {
            model: change(self.model),
            trials: self.trials,
            best: self.best,
            fold_warnings: self.fold_warnings,
        }
    }

    /// The winner's model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Every candidate, including those that failed.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The winner; of equals, the earliest. Its score is optimistic, because it won by it. For the score
    /// to expect on new data, [cross-validate](crate::cross_validate) the search.
    pub fn best(&self) -> &Trial {
        &self.trials[self.best]
    }
}

impl<M: Model> Model for SearchModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        let failures = self.trials.iter().filter_map(|trial| {
            let why = trial.score.as_ref().err()?;
            Some(Warning::Note(format!(
                "the candidate [{}] failed: {why}",
                trial.values.join(", ")
            )))
        });
        let own = self.model.warnings().into_iter();
        Warning::distinct(own.chain(self.fold_warnings.iter().cloned()).chain(failures))
    }
}

impl<M: Model> Delegate for SearchModel<M> {
    type Inner = M;

    fn inner(&self) -> &M {
        &self.model
    }
}

/// Folds are drawn at random, and copies of a row can fall into different ones.
fn abilities_of_search(learner: &impl Learner) -> Abilities {
    learner.abilities().samples_rows(true)
}

impl<M: Export> Export for SearchModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.model.export(x)
    }
}
