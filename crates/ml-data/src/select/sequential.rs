//! Greedy selection by cross-validation.

use ml_core::parallel::try_map;
use ml_core::split::inner_splits;
use ml_core::{Abilities, Context, Learner, Result, Samples, Step, Target, check, random};
use ml_eval::{Metric, Predicts, best_of, cross_validate_with};

use super::{SelectionModel, for_learner};
use crate::steps::columnwise::restricted;

ml_core::choice! {
    /// Where a greedy selection starts.
    pub enum SearchDirection {
        /// From no columns, adding the one that helps most.
        Forward = "forward",
        /// From all columns, dropping the one that is missed least.
        Backward = "backward",
    }
}

/// Adds or drops one column at a time, whichever gives the best cross-validated metric. A tie goes to
/// the earliest column. Each round costs `cv` fits for each column that is tried.
///
/// ```
/// use ml_data::{SequentialFeatureSelector, generate, prelude::*};
/// use ml_eval::RootMeanSquaredError;
/// use ml_tree::DecisionTreeRegressor;
///
/// let (x, y) = generate::Regression::new().n_features(6).n_informative(2).sample()?;
/// let data = Dataset::regression(&x, &y)?;
/// let selector = SequentialFeatureSelector::new(DecisionTreeRegressor::new(), RootMeanSquaredError);
/// assert_eq!(selector.learn(&data, &Context::new())?.kept(), [0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SequentialFeatureSelector<L, M> {
    /// The learner that is cross-validated.
    pub learner: L,
    /// What it is judged by.
    pub metric: M,
    /// Whether columns are added or dropped; added by default. Drop them if most will be kept, or
    /// if some help only together.
    pub direction: SearchDirection,
    /// The most columns to keep. By default it stops when adding no longer helps, or dropping
    /// hurts. Set it if you can afford only so many.
    pub n_features_to_select: Option<usize>,
    /// The number of folds; 5 by default. Lower it for speed, or raise it on a small table.
    pub cv: usize,
    /// The seed of the folds. Change it to see how much the result depends on chance.
    pub seed: u64,
}

impl<L, M> SequentialFeatureSelector<L, M> {
    /// Adds columns while that improves the `metric` of `learner`.
    pub fn new(learner: L, metric: M) -> Self {
        let (direction, seed) = (SearchDirection::Forward, random::DEFAULT_SEED);
        Self { learner, metric, direction, n_features_to_select: None, cv: 5, seed }
    }

    /// Sets [`direction`](#structfield.direction).
    #[must_use]
    pub fn direction(self, direction: SearchDirection) -> Self {
        Self { direction, ..self }
    }

    /// Sets [`n_features_to_select`](#structfield.n_features_to_select).
    #[must_use]
    pub fn n_features_to_select(self, count: usize) -> Self {
        Self { n_features_to_select: Some(count), ..self }
    }

    /// Sets [`cv`](#structfield.cv).
    #[must_use]
    pub fn cv(self, cv: usize) -> Self {
        Self { cv, ..self }
    }

    /// Sets [`seed`](#structfield.seed).
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl<L, M> Step for SequentialFeatureSelector<L, M>
where
    L: Learner<Model: Predicts<M::Prediction>>,
    M: Metric<Target = L::Target>,
{
    type Model = SelectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<SelectionModel> {
        const NAME: &str = "SequentialFeatureSelector";
        check::at_least("n_features_to_select", self.n_features_to_select.unwrap_or(1), 1)?;
        data.check(NAME, &self.learner.abilities())?;
        let data = for_learner(NAME, data)?;
        let (splits, better) = (inner_splits(&data, self.cv, self.seed)?, self.metric.direction());
        let validate = |columns: &[usize]| {
            let data = restricted(&data, columns)?;
            cross_validate_with(
                &self.learner,
                &data,
                splits.clone(),
                &self.metric,
                &context.quiet(),
            )
        };
        let (all, forward): (Vec<_>, _) =
            ((0..data.ncols()).collect(), self.direction == SearchDirection::Forward);
        let goal =
            self.n_features_to_select.unwrap_or(if forward { all.len() } else { 1 }).min(all.len());
        let (mut kept, mut score) =
            if forward { (Vec::new(), None) } else { (all.clone(), Some(validate(&all)?.score)) };
        while kept.len() != goal {
            context.report(
                "columns",
                if forward { kept.len() } else { all.len() - kept.len() },
                all.len(),
            )?;
            let toggle = |&column: &usize| -> Vec<usize> {
                all.iter().copied().filter(|j| kept.contains(j) != (*j == column)).collect()
            };
            let mut trials: Vec<_> =
                all.iter().filter(|j| kept.contains(j) != forward).map(toggle).collect();
            let results = try_map(trials.len(), |trial| Ok(validate(&trials[trial])))?;
            context.check()?;
            let best = best_of(&results, better)?;
            let reached = results[best].as_ref().map_err(Clone::clone)?.score;
            let stops = |before| {
                if forward {
                    !better.prefers(reached, before)
                } else {
                    better.prefers(before, reached)
                }
            };
            if self.n_features_to_select.is_none() && score.is_some_and(stops) {
                break;
            }
            (kept, score) = (trials.swap_remove(best), Some(reached));
        }
        SelectionModel::new(data.kinds(), kept)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.and(self.learner.abilities()).samples_rows(true)
    }
}
