//! A search over every combination of some values.

use std::fmt::{self, Debug};
use std::sync::Arc;

use ml_core::split::Splitter;
use ml_core::{Abilities, Context, Learner, Result, Samples, check};

use super::tournament::{Rules, Tournament, rule_setters};
use super::{Axis, MOST_CANDIDATES, SearchModel, abilities_of_search};
use crate::{Metric, Predicts};

/// Tries every combination of the values on its axes, up to 100,000, and fits the best on all rows.
///
/// Settings are changed by closures, so a misspelt one does not compile. A candidate that fails is
/// listed among the [trials](SearchModel::trials) and the warnings; if all fail, so does the search.
///
/// ```
/// use ml_data::{ImputeStrategy, SimpleImputer};
/// use ml_eval::{DummyRegressor, GridSearch, MeanAbsoluteError, prelude::*};
///
/// let pipeline = SimpleImputer::new().then(DummyRegressor::new());
/// let search = GridSearch::new(pipeline, KFold::new(2), MeanAbsoluteError)
///     .over([ImputeStrategy::Mean, ImputeStrategy::Median], |p, s| p.step.strategy = s);
/// let model = search.fit(&dmatrix![1.0; 2.0; f64::NAN; 4.0], &[1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(model.trials().len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct GridSearch<L, S, M> {
    /// The settings that every candidate starts from.
    pub learner: L,
    /// The folds that candidates are judged on.
    pub splitter: S,
    /// What they are judged by.
    pub metric: M,
    rules: Rules,
    axes: Vec<(usize, Axis<L, usize>)>,
}

impl<L: Debug, S: Debug, M: Debug> Debug for GridSearch<L, S, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GridSearch")
            .field("learner", &self.learner)
            .field("splitter", &self.splitter)
            .field("metric", &self.metric)
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}

impl<L, S, M> GridSearch<L, S, M> {
    /// A search whose candidates start as `learner`.
    pub fn new(learner: L, splitter: S, metric: M) -> Self {
        Self { learner, splitter, metric, rules: Rules::default(), axes: Vec::new() }
    }

    rule_setters!();

    /// Adds an axis on which `set` gives the learner each of `values`. Later axes vary faster.
    #[must_use]
    pub fn over<V: Debug + Clone + Send + Sync + 'static>(
        mut self,
        values: impl IntoIterator<Item = V>,
        set: impl Fn(&mut L, V) + Send + Sync + 'static,
    ) -> Self {
        let values: Vec<V> = values.into_iter().collect();
        let count = values.len();
        let axis = move |learner: &mut L, index: usize| {
            set(learner, values[index].clone());
            format!("{:?}", values[index])
        };
        self.axes.push((count, Arc::new(axis)));
        self
    }
}

impl<L, S, M> Learner for GridSearch<L, S, M>
where
    L: Learner<Model: Predicts<M::Prediction>> + Clone,
    S: Splitter,
    M: Metric<Target = L::Target>,
{
    type Target = L::Target;
    type Model = SearchModel<L::Model>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        let count = self.axes.iter().fold(1_usize, |count, axis| count.saturating_mul(axis.0));
        check::between("the number of candidates", count, 1, MOST_CANDIDATES)?;
        let candidate = |index: usize| {
            let (mut learner, mut stride) = (self.learner.clone(), count);
            let set = |(size, axis): &(usize, Axis<L, usize>)| {
                stride /= size;
                axis(&mut learner, index / stride % size)
            };
            let values = self.axes.iter().map(set).collect();
            (learner, values)
        };
        let mut tournament =
            Tournament::new(data, &self.splitter, &self.metric, self.rules, context);
        tournament.enter((0..count).map(candidate).collect())?;
        tournament.finish()
    }

    fn abilities(&self) -> Abilities {
        abilities_of_search(&self.learner)
    }
}
