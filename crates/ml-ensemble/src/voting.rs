//! Voting: the weighted mean of the opinions of members that were fitted to the same rows.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classifier, Context, Error, Features, Learner, Model, ProbabilisticClassifier,
    Regressor, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::members::{common_shape, warnings_of};
use crate::panel::{ByProbabilities, ByValues, ByVotes, Learners, Panel, common_abilities};

/// The settings behind [`VotingClassifier`] and [`VotingRegressor`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Voting<L, O> {
    /// The settings of the members: a tuple or a `Vec`.
    pub learners: L,
    /// The weight of each member, unless all are equal. Set them if some members are clearly
    /// better.
    pub weights: Option<Vec<f64>>,
    opinion: PhantomData<O>,
}

/// Classifiers that vote, by their predictions ([`hard`](Voting::hard)) or by their probabilities
/// ([`soft`](Voting::soft)). A tie goes to the first class.
///
/// ```
/// use ml_ensemble::{DecisionTreeClassifier, RandomForestClassifier, VotingClassifier, prelude::*};
///
/// let members = (DecisionTreeClassifier::new(), RandomForestClassifier::new());
/// let voting = VotingClassifier::soft(members).weights([1.0, 3.0]);
/// let model = voting.fit(&dmatrix![1.0; 2.0; 8.0; 9.0], &["a", "a", "b", "b"])?;
/// assert_eq!(model.predict(&dmatrix![0.0; 10.0])?, ["a", "b"]);
/// assert_eq!(model.members().0.n_leaves(), 2);
/// # Ok::<(), Error>(())
/// ```
pub type VotingClassifier<L, O = ByVotes> = Voting<L, O>;

/// The weighted mean of some regressors.
///
/// ```
/// use ml_ensemble::{DecisionTreeRegressor, VotingRegressor, prelude::*};
///
/// let members = vec![DecisionTreeRegressor::new().max_depth(1), DecisionTreeRegressor::new()];
/// let model = VotingRegressor::new(members).fit(&dmatrix![1.0; 2.0; 3.0], &[0.0, 4.0, 20.0])?;
/// assert_eq!(model.predict(&dmatrix![1.0])?, [1.0]);
/// # Ok::<(), Error>(())
/// ```
pub type VotingRegressor<L> = Voting<L, ByValues>;

impl<L> Voting<L, ByVotes> {
    /// Each member votes for one class. The scores are the shares of the vote.
    pub fn hard(learners: L) -> Self {
        Self { learners, weights: None, opinion: PhantomData }
    }
}

impl<L> Voting<L, ByProbabilities> {
    /// The members' probabilities are averaged. They are the scores too.
    pub fn soft(learners: L) -> Self {
        Self { learners, weights: None, opinion: PhantomData }
    }
}

impl<L> Voting<L, ByValues> {
    /// The members' predictions are averaged.
    pub fn new(learners: L) -> Self {
        Self { learners, weights: None, opinion: PhantomData }
    }
}

impl<L, O> Voting<L, O> {
    /// Sets the weight of each member.
    #[must_use]
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }
}

impl<L: Learners<Models: Panel<O>>, O: Send + Sync> Learner for Voting<L, O> {
    type Target = L::Target;
    type Model = VotingModel<L::Models, O>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        let count = self.learners.each_abilities().len();
        check::at_least("the number of learners", count, 1)?;
        let weights = self.weights.clone().unwrap_or_else(|| vec![1.0; count]);
        check_weights(&weights, count)?;
        Ok(VotingModel::new(self.learners.learn_each(data, context)?, weights))
    }

    fn abilities(&self) -> Abilities {
        common_abilities(&self.learners)
    }
}

fn check_weights(weights: &[f64], count: usize) -> Result<()> {
    check::count("weights, one for each learner", count, weights.len())?;
    weights.iter().try_for_each(|&weight| check::non_negative("a learner's weight", weight))?;
    check::positive("the sum of the learners' weights", weights.iter().sum())
}

/// The weighted mean of the opinions `O` of the members `P`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedVoting<P>")]
#[serde(bound(serialize = "P: Serialize", deserialize = "P: Panel<O> + Deserialize<'de>"))]
pub struct VotingModel<P, O> {
    members: P,
    weights: Vec<f64>,
    #[serde(skip)]
    opinion: PhantomData<fn() -> O>,
}

#[derive(Deserialize)]
struct SavedVoting<P> {
    members: P,
    weights: Vec<f64>,
}

impl<P: Panel<O>, O> TryFrom<SavedVoting<P>> for VotingModel<P, O> {
    type Error = Error;
    fn try_from(SavedVoting { members, weights }: SavedVoting<P>) -> Result<Self> {
        common_shape(members.members(), |(member, width)| (member.n_features(), width))?;
        let are_valid = check_weights(&weights, members.members().len()).is_ok();
        check::saved(are_valid, "the members' weights are invalid")?;
        Ok(Self::new(members, weights))
    }
}

impl<P: Panel<O>, O> VotingModel<P, O> {
    pub(crate) fn new(members: P, weights: Vec<f64>) -> Self {
        Self { members, weights, opinion: PhantomData }
    }

    /// The same with its members in another type.
    pub fn map<Q>(self, change: impl FnOnce(P) -> Q) -> VotingModel<Q, O> {
        VotingModel { members: change(self.members), weights: self.weights, opinion: PhantomData }
    }

    /// The members' models.
    pub fn members(&self) -> &P {
        &self.members
    }

    /// The weight of each member.
    pub fn member_weights(&self) -> &[f64] {
        &self.weights
    }

    fn width(&self) -> usize {
        self.members.members()[0].1
    }

    fn mean(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        // Dividing by a power of two is exact, so equal votes tie, and yet the sum cannot overflow.
        let total: f64 = self.weights.iter().sum();
        let unit = ml_tree::engine::unit_of([total]);
        let mut sum = DMatrix::zeros(x.nrows(), self.width());
        self.members.ask(x, &mut |at, opinion| sum += opinion * (self.weights[at] / unit / 2.0))?;
        Ok(sum / (total / unit / 2.0))
    }
}

impl<P: Panel<O>, O> Model for VotingModel<P, O> {
    fn n_features(&self) -> usize {
        self.members.members()[0].0.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        warnings_of(self.members.members().into_iter().map(|(member, _)| member))
    }
}

impl<P: Panel<ByValues>> Regressor for VotingModel<P, ByValues> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.mean(x)?.data.into())
    }
}

macro_rules! classifier {
    ($($opinion:ident),+) => {$(
        impl<P: Panel<$opinion>> Classifier for VotingModel<P, $opinion> {
            fn n_classes(&self) -> usize {
                self.width()
            }

            fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.mean(x)
            }
        }
    )+};
}

classifier!(ByVotes, ByProbabilities);

impl<P: Panel<ByProbabilities>> ProbabilisticClassifier for VotingModel<P, ByProbabilities> {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.mean(x)
    }
}
