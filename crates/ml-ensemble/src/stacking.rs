//! Stacking: a final learner combines what the members predict for rows that they were not fitted
//! to (Wolpert, 1992).

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::split::{Split, inner_splits};
use ml_core::{
    Abilities, ColumnKinds, Context, Delegate, Error, Features, Learner, Model, Result, Rule,
    Samples, Warning, check, random,
};
use serde::{Deserialize, Serialize};

use crate::members::{common_shape, fit_each, warnings_of};
use crate::panel::{ByProbabilities, ByScores, ByValues, Learners, Panel, common_abilities};

/// The settings behind [`StackingClassifier`] and [`StackingRegressor`].
///
/// The final learner gets one column from each regressor, one for the second of two classes, or else
/// one for each class. The members are then fitted again to all rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Stacking<L, F, O> {
    /// The settings of the members: a tuple or a `Vec`.
    pub learners: L,
    /// The settings of the learner that combines them.
    pub final_learner: F,
    /// The number of folds, 5 by default. They are stratified and keep groups whole, or go forward
    /// if the data has times. There are fewer if there are too few rows, groups or times. Lower it
    /// for speed, or raise it on a small table.
    pub cv: usize,
    /// The seed of the folds. Change it to see how much the result depends on chance.
    pub seed: u64,
    opinion: PhantomData<O>,
}

/// Stacking of classifiers by their probabilities. If one has none, use [`Stacking::on_scores`].
///
/// ```
/// use ml_ensemble::{DecisionTreeClassifier, RandomForestClassifier, StackingClassifier, prelude::*};
///
/// let x = DMatrix::from_fn(40, 1, |row, _| row as f64);
/// let y: Vec<bool> = x.iter().map(|&x| x > 20.0).collect();
/// let members = (DecisionTreeClassifier::new(), RandomForestClassifier::new());
/// let stump = DecisionTreeClassifier::new().max_depth(1);
/// let model = StackingClassifier::new(members, stump).fit(&x, &y)?;
/// assert_eq!(model.predict(&dmatrix![3.0; 33.0])?, [false, true]);
/// # Ok::<(), Error>(())
/// ```
pub type StackingClassifier<L, F> = Stacking<L, F, ByProbabilities>;

/// Stacking of regressors.
///
/// ```
/// use ml_ensemble::{DecisionTreeRegressor, ExtraTreesRegressor, StackingRegressor, prelude::*};
///
/// let x = DMatrix::from_fn(40, 1, |row, _| row as f64);
/// let members = (DecisionTreeRegressor::new(), ExtraTreesRegressor::new());
/// let model = StackingRegressor::new(members, ExtraTreesRegressor::new()).cv(4).fit(&x, x.as_slice())?;
/// assert!((model.predict(&dmatrix![20.0])?[0] - 20.0).abs() < 2.0);
/// # Ok::<(), Error>(())
/// ```
pub type StackingRegressor<L, F> = Stacking<L, F, ByValues>;

impl<L, F> Stacking<L, F, ByProbabilities> {
    /// Fits `final_learner` to the probabilities of `learners`.
    pub fn new(learners: L, final_learner: F) -> Self {
        Self::around(learners, final_learner)
    }
}

impl<L, F> Stacking<L, F, ByScores> {
    /// Fits `final_learner` to the scores of `learners`.
    pub fn on_scores(learners: L, final_learner: F) -> Self {
        Self::around(learners, final_learner)
    }
}

impl<L, F> Stacking<L, F, ByValues> {
    /// Fits `final_learner` to the predictions of `learners`.
    pub fn new(learners: L, final_learner: F) -> Self {
        Self::around(learners, final_learner)
    }
}

impl<L, F, O> Stacking<L, F, O> {
    fn around(learners: L, final_learner: F) -> Self {
        Self { learners, final_learner, cv: 5, seed: random::DEFAULT_SEED, opinion: PhantomData }
    }

    /// Sets the number of folds.
    #[must_use]
    pub fn cv(self, cv: usize) -> Self {
        Self { cv, ..self }
    }

    /// Sets the seed of the folds.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl<L, F, O> Learner for Stacking<L, F, O>
where
    L: Learners<Models: Panel<O>>,
    F: Learner<Target = L::Target>,
    O: Send + Sync,
{
    type Target = L::Target;
    type Model = StackingModel<L::Models, F::Model, O>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        check::at_least("the number of learners", self.learners.each_abilities().len(), 1)?;
        let splits = inner_splits(data, self.cv, context.seed(self.seed))?;
        // First, so that a fault in the data is reported by its own row number.
        let members = self.learners.learn_each(data, context)?;
        let out_of_fold = fit_each("folds", splits.len(), context, |fold, context| {
            let Split { train, test } = &splits[fold];
            let members = self.learners.learn_each(&data.select(train)?, context)?;
            columns(&members, data.x().select_rows(test).view())
        })?;
        let mut x = DMatrix::zeros(data.nrows(), n_columns(&members));
        for (split, columns) in splits.iter().zip(&out_of_fold) {
            split
                .test
                .iter()
                .zip(columns.row_iter())
                .for_each(|(&row, cells)| x.set_row(row, &cells));
        }
        let mut rows: Vec<usize> = splits.into_iter().flat_map(|split| split.test).collect();
        rows.sort_unstable();
        let kinds = ColumnKinds::numbers(x.ncols());
        let stacked = data.with_features(x.into(), kinds)?.select(&rows)?;
        let combiner = self.final_learner.learn(&stacked, &context.quiet())?;
        Ok(StackingModel { members, combiner, opinion: PhantomData })
    }

    fn abilities(&self) -> Abilities {
        let (mut abilities, last) =
            (common_abilities(&self.learners), self.final_learner.abilities());
        abilities.weights &= last.weights;
        abilities.exemptions.extend(last.exemptions);
        let reason = "a weighted row stays in one fold, whereas its copies would be dealt to several \
                      and so show the final learner what the members have seen";
        abilities.samples_rows(true).exempt(Rule::Weights, reason)
    }
}

/// Of two classes, the first says nothing that the second does not.
fn kept(width: usize) -> usize {
    if width == 2 { 1 } else { width }
}

fn n_columns<O>(members: &impl Panel<O>) -> usize {
    members.members().iter().map(|&(_, width)| kept(width)).sum()
}

fn columns<O>(members: &impl Panel<O>, x: Features<'_>) -> Result<DMatrix<f64>> {
    let mut cells = Vec::new();
    members.ask(x, &mut |_, opinion| {
        let skipped = opinion.ncols() - kept(opinion.ncols());
        cells.extend_from_slice(&opinion.as_slice()[skipped * x.nrows()..]);
    })?;
    Ok(DMatrix::from_vec(x.nrows(), n_columns(members), cells))
}

/// A model `M` of the opinions `O` of the members `P`. It can do whatever `M` can.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedStacking<P, M>", bound(serialize = "P: Serialize, M: Serialize"))]
#[serde(bound(deserialize = "P: Panel<O> + Deserialize<'de>, M: Model + Deserialize<'de>"))]
pub struct StackingModel<P, M, O> {
    members: P,
    combiner: M,
    #[serde(skip)]
    opinion: PhantomData<fn() -> O>,
}

#[derive(Deserialize)]
struct SavedStacking<P, M> {
    members: P,
    combiner: M,
}

impl<P: Panel<O>, M: Model, O> TryFrom<SavedStacking<P, M>> for StackingModel<P, M, O> {
    type Error = Error;
    fn try_from(SavedStacking { members, combiner }: SavedStacking<P, M>) -> Result<Self> {
        common_shape(members.members(), |(member, width)| (member.n_features(), width))?;
        let fits = combiner.n_features() == n_columns(&members);
        check::saved(fits, "the final model does not fit the members")?;
        Ok(Self { members, combiner, opinion: PhantomData })
    }
}

impl<P, M, O> StackingModel<P, M, O> {
    /// The same with its members and its final model in other types.
    pub fn map<Q, N>(
        self,
        members: impl FnOnce(P) -> Q,
        last: impl FnOnce(M) -> N,
    ) -> StackingModel<Q, N, O> {
        StackingModel {
            members: members(self.members),
            combiner: last(self.combiner),
            opinion: PhantomData,
        }
    }

    /// The members' models.
    pub fn members(&self) -> &P {
        &self.members
    }

    /// The model that combines them.
    pub fn final_model(&self) -> &M {
        &self.combiner
    }
}

impl<P: Panel<O>, M: Model, O> Model for StackingModel<P, M, O> {
    fn n_features(&self) -> usize {
        self.members.members()[0].0.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        let members = self.members.members().into_iter().map(|(member, _)| member);
        warnings_of(members.chain([&self.combiner as &dyn Model]))
    }
}

impl<P: Panel<O>, M: Model, O> Delegate for StackingModel<P, M, O> {
    type Inner = M;

    fn inner(&self) -> &M {
        &self.combiner
    }

    fn with_inner_features<R>(
        &self,
        x: Features<'_>,
        ask: impl FnOnce(Features<'_>) -> Result<R>,
    ) -> Result<R> {
        ask((&columns(&self.members, x)?).into())
    }
}
