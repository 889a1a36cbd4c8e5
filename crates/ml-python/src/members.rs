//! Ensembles whose members are chosen at run time.

use std::marker::PhantomData;
use std::sync::Arc;

use ml_core::random::DEFAULT_SEED;
use ml_core::settings::{Setting, Settings, Value};
use ml_core::{Abilities, Classes, Context, Error, Learner, Numbers, Result, Samples, check};
use ml_ensemble::{
    AdaBoostClassifier, AdaBoostRegressor, Bagging, BaggingClassifier, BaggingRegressor, Stacking,
    StackingClassifier, StackingRegressor, Voting, VotingRegressor,
};

use crate::arrays::Data;
use crate::learners::{AnyLearner, Kind, NAMES, plain};
use crate::models::AnyModel;

pub(crate) type Members = Vec<Arc<dyn AnyLearner>>;

/// Any learner, as one of the target `T`.
#[derive(Clone)]
struct Member<T>(Arc<dyn AnyLearner>, PhantomData<T>);

impl<T: Kind> Learner for Member<T> {
    type Target = T;
    type Model = AnyModel;

    fn learn(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<AnyModel> {
        self.0.fit(&T::wrap(data.clone()), context)
    }

    fn abilities(&self) -> Abilities {
        self.0.takes()
    }
}

/// A member comes with its settings made, so its ensemble lists only its own.
impl<T> Settings for Member<T> {
    fn settings(&self) -> Vec<Setting> {
        Vec::new()
    }

    fn set(&mut self, name: &str, _: &Value) -> Result<()> {
        Err(Error::unknown_name::<&str>("parameter", name, &[]))
    }
}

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

/// Settings `S`, and the way to make an ensemble of them.
struct Ensemble<S, F>(S, F);

impl<S: Settings, F> Settings for Ensemble<S, F> {
    fn settings(&self) -> Vec<Setting> {
        self.0.settings()
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.0.set(name, value)
    }
}

impl<S, F, L> AnyLearner for Ensemble<S, F>
where
    S: Settings + Send + Sync,
    F: Fn(&S) -> L + Send + Sync,
    L: Learner<Target: Kind, Model: Into<AnyModel>>,
{
    fn takes(&self) -> Abilities {
        self.1(&self.0).abilities()
    }

    fn fit(&self, data: &Data<'_>, context: &Context<'_>) -> Result<AnyModel> {
        plain(&self.1(&self.0), data, context)
    }
}

fn wrapper<L>(learner: L) -> Box<dyn AnyLearner>
where
    L: Learner<Target: Kind, Model: Into<AnyModel>> + Settings + Clone + 'static,
{
    Box::new(Ensemble(learner, L::clone))
}

fn vote<T: Kind, O>(voting: Voting<Vec<Member<T>>, O>) -> Box<dyn AnyLearner>
where
    Voting<Vec<Member<T>>, O>: Learner<Target: Kind, Model: Into<AnyModel>> + Clone + 'static,
{
    Box::new(Ensemble(Vote::new(), move |vote: &Vote| {
        let mut voting = voting.clone();
        voting.weights.clone_from(&vote.weights);
        voting
    }))
}

fn stack<L, F, O>(stacking: Stacking<L, F, O>) -> Box<dyn AnyLearner>
where
    Stacking<L, F, O>: Learner<Target: Kind, Model: Into<AnyModel>> + Clone + 'static,
{
    Box::new(Ensemble(Stack::new(), move |own: &Stack| stacking.clone().cv(own.cv).seed(own.seed)))
}

/// The ensemble called `name`. The last of a stack's `members` is the one that combines the others.
pub(crate) fn ensemble(name: &str, members: Members) -> Result<Box<dyn AnyLearner>> {
    fn typed<T>(members: &Members) -> Vec<Member<T>> {
        members.iter().map(|member| Member(member.clone(), PhantomData)).collect()
    }
    check::at_least("the number of estimators", members.len(), 1)?;
    let (classifiers, regressors) = (typed::<Classes>(&members), typed::<Numbers>(&members));
    let last = members.len() - 1;
    let (classifier, regressor) = (classifiers[last].clone(), regressors[last].clone());
    Ok(match name {
        "AdaBoostClassifier" => wrapper(AdaBoostClassifier::of(classifier)),
        "AdaBoostRegressor" => wrapper(AdaBoostRegressor::of(regressor)),
        "BaggingClassifier" => wrapper(BaggingClassifier::new(classifier)),
        "HardBagging" => wrapper(Bagging::hard(classifier)),
        "BaggingRegressor" => wrapper(BaggingRegressor::new(regressor)),
        "HardVoting" => vote(Voting::hard(classifiers)),
        "SoftVoting" => vote(Voting::soft(classifiers)),
        "VotingRegressor" => vote(VotingRegressor::new(regressors)),
        "StackingClassifier" => {
            stack(StackingClassifier::new(classifiers[..last].to_vec(), classifier))
        }
        "ScoreStacking" => stack(Stacking::on_scores(classifiers[..last].to_vec(), classifier)),
        "StackingRegressor" => {
            stack(StackingRegressor::new(regressors[..last].to_vec(), regressor))
        }
        _ => return Err(Error::unknown_name("learner", name, NAMES)),
    })
}
