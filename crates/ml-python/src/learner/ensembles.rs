//! Ensembles whose members are chosen at run time.

use ml_catalog::{Algorithm, AnyLearner, IntoNode, OutcomeKind, Typed};
use ml_core::random::DEFAULT_SEED;
use ml_core::{Classes, Error, Learner, Numbers, Result};
use ml_ensemble::{
    AdaBoostClassifier, AdaBoostRegressor, Bagging, BaggingClassifier, BaggingRegressor, Stacking,
    StackingClassifier, StackingRegressor, Voting, VotingRegressor,
};

use super::{Given, PyLearner};

ml_core::settings! {
    /// The settings of any vote.
    struct Vote {
        /// The weight of each member, unless all are equal.
        weights: Option<Vec<f64>> = None,
    }
}

ml_core::settings! {
    /// The settings of any stack.
    struct Stack {
        /// The number of folds, which are shuffled and stratified.
        cv: usize = 5,
        /// The seed of the folds.
        seed: u64 = DEFAULT_SEED,
    }
}

fn custom(learner: impl Learner<Target: OutcomeKind, Model: IntoNode> + 'static) -> Algorithm {
    Algorithm::custom(AnyLearner::new(learner))
}

fn vote<L, O>(mut voting: Voting<L, O>, given: Given) -> Result<PyLearner>
where
    Voting<L, O>: Learner<Target: OutcomeKind, Model: IntoNode> + 'static,
{
    PyLearner::of(Vote::new(), given, |own| {
        voting.weights = own.weights;
        custom(voting)
    })
}

fn stack<L, F, O>(stacking: Stacking<L, F, O>, given: Given) -> Result<PyLearner>
where
    Stacking<L, F, O>: Learner<Target: OutcomeKind, Model: IntoNode> + 'static,
{
    PyLearner::of(Stack::new(), given, |own| custom(stacking.cv(own.cv).seed(own.seed)))
}

/// The ensemble called `name` of one or more `members`. The last of a stack's combines the others.
pub(crate) fn ensemble(name: &str, given: Given, members: &[AnyLearner]) -> Result<PyLearner> {
    fn typed<T: OutcomeKind>(members: &[AnyLearner]) -> Vec<Typed<T>> {
        members.iter().cloned().map(AnyLearner::typed).collect()
    }
    let (others, last) = (&members[..members.len() - 1], &members[members.len() - 1]);
    let (classes, numbers) = (last.clone().typed::<Classes>(), last.clone().typed::<Numbers>());
    match name {
        "AdaBoostClassifier" => PyLearner::of(AdaBoostClassifier::of(classes), given, custom),
        "AdaBoostRegressor" => PyLearner::of(AdaBoostRegressor::of(numbers), given, custom),
        "BaggingClassifier" => PyLearner::of(BaggingClassifier::new(classes), given, custom),
        "HardBagging" => PyLearner::of(Bagging::hard(classes), given, custom),
        "BaggingRegressor" => PyLearner::of(BaggingRegressor::new(numbers), given, custom),
        "HardVoting" => vote(Voting::hard(typed::<Classes>(members)), given),
        "SoftVoting" => vote(Voting::soft(typed::<Classes>(members)), given),
        "VotingRegressor" => vote(VotingRegressor::new(typed::<Numbers>(members)), given),
        "StackingClassifier" => {
            stack(StackingClassifier::new(typed::<Classes>(others), classes), given)
        }
        "ScoreStacking" => stack(Stacking::on_scores(typed::<Classes>(others), classes), given),
        "StackingRegressor" => {
            stack(StackingRegressor::new(typed::<Numbers>(others), numbers), given)
        }
        "PerOutput" => {
            Ok(PyLearner::plain(custom(ml_ensemble::MultiOutputRegressor::new(numbers))))
        }
        "Calibrated" => PyLearner::of(Stack::new(), given, |own| {
            custom(ml_eval::Calibrated::new(classes).cv(own.cv).seed(own.seed))
        }),
        _ => Err(Error::Unsupported(format!("{name} takes no members"))),
    }
}
