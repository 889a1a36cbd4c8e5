//! A search over settings drawn at random.

use std::fmt::{self, Debug};
use std::ops::RangeInclusive;
use std::sync::Arc;

use ml_core::random::{self, DEFAULT_SEED};
use ml_core::split::Splitter;
use ml_core::{Abilities, Context, Error, Learner, Result, Samples, check};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::parzen::{self, BATCH, FIRST_DRAWS};
use super::tournament::{Rules, Tournament, rule_setters};
use super::{Axis, MOST_CANDIDATES, SearchModel, abilities_of_search};
use crate::{Metric, Predicts};

/// Tries `n_iter` random candidates and fits the best on all rows. It treats failures as
/// [`GridSearch`](crate::GridSearch) does.
///
/// The draws form a Latin hypercube: each axis is covered evenly, whatever the others do.
///
/// ```
/// use ml_data::SimpleImputer;
/// use ml_eval::{DummyRegressor, MeanAbsoluteError, RandomSearch, prelude::*};
///
/// let pipeline = SimpleImputer::new().then(DummyRegressor::new());
/// let search = RandomSearch::new(pipeline, KFold::new(2), MeanAbsoluteError)
///     .n_iter(5)
///     .log_uniform(0.01..=100.0, |p, fill| p.step.fill_value = fill)
///     .over([true, false], |p, add| p.step.add_indicator = add);
/// let model = search.fit(&dmatrix![1.0; 2.0; f64::NAN; 4.0], &[1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(model.trials().len(), 5);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct RandomSearch<L, S, M> {
    /// The settings that every candidate starts from.
    pub learner: L,
    /// The folds that candidates are judged on.
    pub splitter: S,
    /// What they are judged by.
    pub metric: M,
    n_iter: usize,
    seed: u64,
    rules: Rules,
    tree_parzen: bool,
    /// Each takes a position in [0, 1). An axis that was given wrongly is reported by the fit.
    axes: Vec<Result<Axis<L, f64>>>,
    /// The number of values on each axis that has a list of them.
    levels: Vec<Option<usize>>,
}

impl<L: Debug, S: Debug, M: Debug> Debug for RandomSearch<L, S, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RandomSearch")
            .field("learner", &self.learner)
            .field("splitter", &self.splitter)
            .field("metric", &self.metric)
            .field("n_iter", &self.n_iter)
            .field("seed", &self.seed)
            .field("tree_parzen", &self.tree_parzen)
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}

impl<L, S, M> RandomSearch<L, S, M> {
    /// A search of ten candidates, which start as `learner`.
    pub fn new(learner: L, splitter: S, metric: M) -> Self {
        Self {
            learner,
            splitter,
            metric,
            n_iter: 10,
            seed: DEFAULT_SEED,
            rules: Rules::default(),
            tree_parzen: false,
            axes: Vec::new(),
            levels: Vec::new(),
        }
    }

    /// After ten random candidates, draws the others where good ones were dense and bad ones were not:
    /// the tree-structured Parzen estimator (Bergstra and others, 2011). It does not go with halving.
    #[must_use]
    pub fn tree_parzen(self) -> Self {
        Self { tree_parzen: true, ..self }
    }

    rule_setters!();

    /// Sets the number of candidates, up to 100,000.
    #[must_use]
    pub fn n_iter(self, n_iter: usize) -> Self {
        Self { n_iter, ..self }
    }

    /// Sets the seed of the draws.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Adds an axis that draws one of `values`.
    #[must_use]
    pub fn over<V: Debug + Clone + Send + Sync + 'static>(
        self,
        values: impl IntoIterator<Item = V>,
        set: impl Fn(&mut L, V) + Send + Sync + 'static,
    ) -> Self {
        let values: Vec<V> = values.into_iter().collect();
        let (valid, levels) =
            (check::at_least("the number of values on an axis", values.len(), 1), values.len());
        let draw = move |at: f64| {
            values[((at * values.len() as f64) as usize).min(values.len() - 1)].clone()
        };
        self.axis(valid.map(|()| Some(levels)), draw, set)
    }

    /// Adds an axis that draws evenly from `range`.
    #[must_use]
    pub fn uniform(
        self,
        range: RangeInclusive<f64>,
        set: impl Fn(&mut L, f64) + Send + Sync + 'static,
    ) -> Self {
        let (low, high) = range.into_inner();
        self.axis(check_range(low, high).map(|()| None), move |at| low + at * (high - low), set)
    }

    /// Adds an axis whose logarithm is drawn evenly, as suits a penalty or a rate.
    #[must_use]
    pub fn log_uniform(
        self,
        range: RangeInclusive<f64>,
        set: impl Fn(&mut L, f64) + Send + Sync + 'static,
    ) -> Self {
        let (low, high) = range.into_inner();
        let valid =
            check::positive("the start of a logarithmic range", low).and(check_range(low, high));
        self.axis(valid.map(|()| None), move |at| low * (high / low).powf(at), set)
    }

    fn axis<V: Debug>(
        mut self,
        levels: Result<Option<usize>>,
        draw: impl Fn(f64) -> V + Send + Sync + 'static,
        set: impl Fn(&mut L, V) + Send + Sync + 'static,
    ) -> Self {
        let axis = move |learner: &mut L, at: f64| {
            let value = draw(at);
            let description = format!("{value:?}");
            set(learner, value);
            description
        };
        self.levels.push(levels.clone().unwrap_or_default());
        self.axes.push(levels.map(|_| Arc::new(axis) as _));
        self
    }
}

fn check_range(low: f64, high: f64) -> Result<()> {
    if low <= high && (high - low).is_finite() {
        return Ok(());
    }
    Err(Error::parameter("a range", format!("{low}..={high}"), "finite and in increasing order"))
}

impl<L, S, M> Learner for RandomSearch<L, S, M>
where
    L: Learner<Model: Predicts<M::Prediction>> + Clone,
    S: Splitter,
    M: Metric<Target = L::Target>,
{
    type Target = L::Target;
    type Model = SearchModel<L::Model>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        check::between("n_iter", self.n_iter, 1, MOST_CANDIDATES)?;
        if self.tree_parzen && self.rules.halving.is_some() {
            return Err(Error::parameter("halving", "set", "left out of a tree-Parzen search"));
        }
        let axes = self.axes.iter().cloned().collect::<Result<Vec<_>>>()?;
        let candidate = |positions: &Vec<f64>| {
            let mut learner = self.learner.clone();
            let values =
                axes.iter().zip(positions).map(|(axis, &at)| axis(&mut learner, at)).collect();
            (learner, values)
        };
        let mut tournament =
            Tournament::new(data, &self.splitter, &self.metric, self.rules, context);
        let at_random = if self.tree_parzen { self.n_iter.min(FIRST_DRAWS) } else { self.n_iter };
        let mut tried = latin_hypercube(at_random, axes.len(), self.seed);
        tournament.enter(tried.iter().map(candidate).collect())?;
        while tried.len() < self.n_iter {
            let ranked: Vec<_> =
                tournament.ranking().into_iter().map(|index| &tried[index][..]).collect();
            let propose = |index| {
                parzen::propose(
                    &ranked,
                    &self.levels,
                    random::stream(self.seed, (axes.len() + index) as u64),
                )
            };
            let next: Vec<_> = (tried.len()..self.n_iter).take(BATCH).map(propose).collect();
            tournament.enter(next.iter().map(candidate).collect())?;
            tried.extend(next);
        }
        tournament.finish()
    }

    fn abilities(&self) -> Abilities {
        abilities_of_search(&self.learner)
    }
}

/// `count` points of the unit cube, one in each of `count` slices of every axis.
fn latin_hypercube(count: usize, axes: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut points = vec![Vec::new(); count];
    for axis in 0..axes {
        let (mut generator, mut slices) =
            (random::stream(seed, axis as u64), (0..count).collect::<Vec<_>>());
        slices.shuffle(&mut generator);
        for (point, slice) in points.iter_mut().zip(slices) {
            point.push((slice as f64 + generator.random::<f64>()) / count as f64);
        }
    }
    points
}
