//! Bagging: the mean of one learner's fits to bootstrap samples of the rows (Breiman, 1996).

use ml_core::{
    Abilities, Context, Delegate, Error, Learner, Model, Result, Samples, Target, Warning, random,
};
use ml_tree::engine::RowWeights;
use serde::{Deserialize, Serialize};

use crate::bootstrap::Bootstrap;
use crate::members::{check_n_estimators, fit_each};
use crate::panel::{ByProbabilities, ByValues, ByVotes, Opinion};
use crate::{OutOfBag, VotingModel};

/// The samples that a member may try, if they turn out to have only one class.
const MOST_ATTEMPTS: u64 = 64;

wrapper_settings! {
    /// The settings behind [`BaggingClassifier`] and [`BaggingRegressor`].
    ///
    /// A learner that takes weights gets each sample as weights, and any other as repeated rows.
    /// A random learner draws differently for each member.
    pub struct Bagging<L; O> {
        /// The number of members. Raise it for steadier predictions, at the cost of time and size.
        n_estimators: usize = 10,
        /// The size of each sample, as a share of the rows, or of the cases in a cross-tabulation.
        /// Lower it for quicker and more varied members.
        ///
        /// A row's chance is in proportion to its weight.
        max_samples: f64 = 1.0,
        /// Whether to predict each training row by the members that did not draw it. Turn it on for
        /// a score on unseen rows without cross-validation.
        oob_score: bool = false,
        /// The seed of the samples, and of what the members draw. Change it to see how much the
        /// result depends on chance.
        seed: u64 = random::DEFAULT_SEED,
    }
}

/// Bagging of a classifier, by the mean of its probabilities. For one that has none, use
/// [`Bagging::hard`].
///
/// ```
/// use ml_ensemble::{BaggingClassifier, DecisionTreeClassifier, prelude::*};
///
/// let x = DMatrix::from_fn(40, 1, |row, _| row as f64);
/// let y: Vec<bool> = x.iter().map(|&x| x > 25.0).collect();
/// let bagging = BaggingClassifier::new(DecisionTreeClassifier::new()).n_estimators(30);
/// let model = bagging.oob_score(true).fit(&x, &y)?;
/// assert!(model.out_of_bag().is_some_and(|out_of_bag| out_of_bag.score() > 0.9));
/// # Ok::<(), Error>(())
/// ```
pub type BaggingClassifier<L> = Bagging<L, ByProbabilities>;

/// Bagging of a regressor.
///
/// ```
/// use ml_ensemble::{BaggingRegressor, DecisionTreeRegressor, prelude::*};
///
/// let x = DMatrix::from_fn(40, 1, |row, _| row as f64);
/// let model = BaggingRegressor::new(DecisionTreeRegressor::new()).fit(&x, x.as_slice())?;
/// assert!((model.predict(&dmatrix![20.0])?[0] - 20.0).abs() < 1.0);
/// # Ok::<(), Error>(())
/// ```
pub type BaggingRegressor<L> = Bagging<L, ByValues>;

impl<L> Bagging<L, ByProbabilities> {
    /// Averages the probabilities of `learner`.
    pub fn new(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L> Bagging<L, ByVotes> {
    /// Counts the votes of `learner`. The scores are the shares of the vote.
    pub fn hard(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L> Bagging<L, ByValues> {
    /// Averages the predictions of `learner`.
    pub fn new(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L: Learner, O: Opinion<L::Model>> Learner for Bagging<L, O> {
    type Target = L::Target;
    type Model = BaggingModel<L::Model, O>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        check_n_estimators(self.n_estimators)?;
        data.check("the bagged learner", &self.abilities())?;
        let weights = RowWeights::new(data);
        let bootstrap = Bootstrap::new(data, &weights, self.max_samples)?;
        let fits = fit_each("members", self.n_estimators, context, |member, context| {
            for attempt in 0..MOST_ATTEMPTS {
                let task = member as u64 * MOST_ATTEMPTS + attempt;
                let seed = random::task_seed(context.seed(self.seed), task);
                let drawn = bootstrap.draw(&mut random::stream(seed, 0));
                let sample = self.sample(data, &weights, bootstrap.sample(&drawn))?;
                match self.learner.learn(&sample, &context.for_member(seed)) {
                    Err(Error::SingleClass) => {}
                    model => return Ok((model?, seed)),
                }
            }
            Err(Error::SingleClass)
        })?;
        let left_out = |seed: u64| bootstrap.left_out(&mut random::stream(seed, 0));
        let draws = fits.iter().map(|(model, seed)| (model, left_out(*seed)));
        let out_of_bag = self.oob_score.then(|| out_of_bag::<_, _, O>(data, draws)).transpose()?;
        let members = fits.into_iter().map(|(model, _)| model).collect();
        Ok(BaggingModel {
            mean: VotingModel::new(members, vec![1.0; self.n_estimators]),
            out_of_bag,
        })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().samples_rows(true)
    }
}

impl<L: Learner, O> Bagging<L, O> {
    fn sample<'a>(
        &self,
        data: &Samples<'a, L::Target>,
        weights: &RowWeights,
        drawn: impl Iterator<Item = (u32, u32, f64)>,
    ) -> Result<Samples<'a, L::Target>> {
        // The copies of a row must not end up on both sides of a split within the learner.
        let data = match data.groups() {
            Some(_) => data.clone(),
            None => data.clone().with_groups((0..data.nrows()).collect())?,
        };
        if !self.learner.abilities().weights {
            let repeated = |(row, _, times)| std::iter::repeat_n(row as usize, times as usize);
            return data.select(&drawn.flat_map(repeated).collect::<Vec<_>>());
        }
        let mut own = vec![0.0; data.nrows()];
        drawn.for_each(|(row, _, weight)| own[row as usize] = weights.as_given(weight));
        data.reweighted(own)
    }
}

fn out_of_bag<'m, T: Target, M: 'm, O: Opinion<M>>(
    data: &Samples<'_, T>,
    draws: impl Iterator<Item = (&'m M, Vec<bool>)>,
) -> Result<OutOfBag> {
    let (mut sums, mut voters) = (Vec::new(), vec![0; data.nrows()]);
    for (member, left_out) in draws {
        let rows: Vec<usize> = (0..data.nrows()).filter(|&row| left_out[row]).collect();
        let opinions = O::of(member, data.x().select_rows(&rows).view())?;
        sums.resize(data.nrows() * opinions.ncols(), 0.0);
        for (&row, opinion) in rows.iter().zip(opinions.row_iter()) {
            let sums = sums[row * opinion.len()..].iter_mut();
            sums.zip(&opinion).for_each(|(sum, value)| *sum += value);
            voters[row] += 1;
        }
    }
    OutOfBag::new(data, &sums, &voters)
}

/// The mean of the opinions `O` of members of type `M`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "M: Serialize"))]
#[serde(bound(deserialize = "M: Model + Deserialize<'de>, O: Opinion<M>"))]
pub struct BaggingModel<M, O> {
    mean: VotingModel<Vec<M>, O>,
    out_of_bag: Option<OutOfBag>,
}

impl<M: Model, O: Opinion<M>> BaggingModel<M, O> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> BaggingModel<N, O> {
        let mean = self.mean.map(|members| members.into_iter().map(change).collect());
        BaggingModel { mean, out_of_bag: self.out_of_bag }
    }

    /// The members' models.
    pub fn members(&self) -> &[M] {
        self.mean.members()
    }

    /// The out-of-bag predictions and score, if `oob_score` was set.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.out_of_bag.as_ref()
    }
}

impl<M: Model, O: Opinion<M>> Model for BaggingModel<M, O> {
    fn n_features(&self) -> usize {
        self.mean.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.mean.warnings()
    }
}

impl<M: Model, O: Opinion<M>> Delegate for BaggingModel<M, O> {
    type Inner = VotingModel<Vec<M>, O>;

    fn inner(&self) -> &Self::Inner {
        &self.mean
    }
}
