//! Lists of members, as tuples of different types or a `Vec` of one, and what is asked of each.
//!
//! Using an ensemble needs nothing from here. These names appear in its type, as in
//! `VotingModel<(A, B), ByProbabilities>`, and in the bounds of code that is generic over members.

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classifier, Context, Features, Learner, Model, ProbabilisticClassifier, Regressor,
    Result, Samples, Target,
};

use crate::members::fit_each;

/// What an ensemble asks of a member of type `M`.
pub trait Opinion<M>: Send + Sync {
    /// The number of columns in the answer.
    fn width(member: &M) -> usize;
    /// The answer for each row.
    fn of(member: &M, x: Features<'_>) -> Result<DMatrix<f64>>;
}

/// A regressor's predictions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByValues;

/// 1 for the class that a classifier predicts, and 0 for the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByVotes;

/// A classifier's probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByProbabilities;

/// A classifier's scores. A class that is ruled out gets the least of its row's other scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByScores;

impl<M: Regressor> Opinion<M> for ByValues {
    fn width(_: &M) -> usize {
        1
    }

    fn of(member: &M, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(DMatrix::from_vec(x.nrows(), 1, member.values(x)?))
    }
}

impl<M: Classifier> Opinion<M> for ByVotes {
    fn width(member: &M) -> usize {
        member.n_classes()
    }

    fn of(member: &M, x: Features<'_>) -> Result<DMatrix<f64>> {
        let votes = member.class_indices(x)?;
        Ok(DMatrix::from_fn(x.nrows(), member.n_classes(), |row, class| {
            (votes[row] == class).into()
        }))
    }
}

impl<M: ProbabilisticClassifier> Opinion<M> for ByProbabilities {
    fn width(member: &M) -> usize {
        member.n_classes()
    }

    fn of(member: &M, x: Features<'_>) -> Result<DMatrix<f64>> {
        member.probabilities(x)
    }
}

impl<M: Classifier> Opinion<M> for ByScores {
    fn width(member: &M) -> usize {
        member.n_classes()
    }

    fn of(member: &M, x: Features<'_>) -> Result<DMatrix<f64>> {
        let mut scores = member.scores(x)?;
        for mut row in scores.row_iter_mut() {
            let least = row.iter().copied().filter(|score| score.is_finite()).reduce(f64::min);
            row.apply(|score| *score = score.max(least.unwrap_or(0.0)));
        }
        Ok(scores)
    }
}

/// Learners of one kind of target: a tuple of two to six, or a `Vec`.
pub trait Learners: Send + Sync {
    /// What they all predict.
    type Target: Target;
    /// Their models, in the same form.
    type Models: Send + Sync;

    /// The abilities of each.
    fn each_abilities(&self) -> Vec<Abilities>;

    /// Fits each to `data`, in parallel.
    fn learn_each(
        &self,
        data: &Samples<'_, Self::Target>,
        context: &Context<'_>,
    ) -> Result<Self::Models>;
}

/// The models of some [`Learners`], all of which can give the opinion `O`.
pub trait Panel<O>: Send + Sync {
    /// Each member, and the width of its opinion.
    fn members(&self) -> Vec<(&dyn Model, usize)>;

    /// Calls `hear` with the index and opinion of each member in turn.
    fn ask(&self, x: Features<'_>, hear: &mut dyn FnMut(usize, DMatrix<f64>)) -> Result<()>;
}

/// What all of `learners` can take.
pub(crate) fn common_abilities(learners: &impl Learners) -> Abilities {
    learners.each_abilities().into_iter().reduce(Abilities::and).unwrap_or_default()
}

impl<L: Learner> Learners for Vec<L> {
    type Target = L::Target;
    type Models = Vec<L::Model>;

    fn each_abilities(&self) -> Vec<Abilities> {
        self.iter().map(Learner::abilities).collect()
    }

    fn learn_each(
        &self,
        data: &Samples<'_, L::Target>,
        context: &Context<'_>,
    ) -> Result<Self::Models> {
        fit_each("members", self.len(), context, |member, context| {
            self[member].learn(data, context)
        })
    }
}

impl<M: Model, O: Opinion<M>> Panel<O> for Vec<M> {
    fn members(&self) -> Vec<(&dyn Model, usize)> {
        self.iter().map(|member| (member as &dyn Model, O::width(member))).collect()
    }

    fn ask(&self, x: Features<'_>, hear: &mut dyn FnMut(usize, DMatrix<f64>)) -> Result<()> {
        self.iter()
            .enumerate()
            .try_for_each(|(at, member)| O::of(member, x).map(|said| hear(at, said)))
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),+) => {
        impl<T: Target, $($member: Learner<Target = T>),+> Learners for ($($member),+) {
            type Target = T;
            type Models = ($($member::Model),+);

            fn each_abilities(&self) -> Vec<Abilities> {
                vec![$(self.$at.abilities()),+]
            }

            fn learn_each(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Self::Models> {
                let mut fits = ($(None::<Result<$member::Model>>),+);
                rayon::scope(|scope| {
                    $(scope.spawn(|_| fits.$at = Some(self.$at.learn(data, &context.quiet())));)+
                });
                let models = ($(fits.$at.expect("the scope waits for every fit")?),+);
                let count = [$($at),+].len();
                context.report("members", count, count).map(|()| models)
            }
        }

        impl<O: $(Opinion<$member> +)+, $($member: Model),+> Panel<O> for ($($member),+) {
            fn members(&self) -> Vec<(&dyn Model, usize)> {
                vec![$((&self.$at, O::width(&self.$at))),+]
            }

            fn ask(&self, x: Features<'_>, hear: &mut dyn FnMut(usize, DMatrix<f64>)) -> Result<()> {
                $(hear($at, O::of(&self.$at, x)?);)+
                Ok(())
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
