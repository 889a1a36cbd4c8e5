//! Growing one forest in several places.

use std::ops::Range;

use ml_core::{Context, Error, Learner, Result, Samples, check};
use ml_tree::engine::{self, LeafTarget, Task, TreeSum, Trees};
use serde::{Deserialize, Serialize};

use super::ForestModel;
use super::grow::Plan;

/// A forest whose trees can be grown in parts, such as on several machines that each have all rows.
///
/// ```
/// use ml_ensemble::{GrowInParts, RandomForestRegressor, prelude::*};
///
/// let x = DMatrix::from_fn(30, 2, |row, column| (row * (column + 1) % 30) as f64);
/// let data = Dataset::regression(&x, &x.as_slice()[..30])?;
/// let forest = RandomForestRegressor::new().n_estimators(20).oob_score(true);
/// let late = forest.grow_part(&data, 8..20)?;
/// let early = forest.grow_part(&data, 0..8)?;
/// assert!(forest.join_parts(&data, &[&late, &late]).is_err());
/// assert_eq!(forest.join_parts(&data, &[&late, &early])?, forest.fit_dataset(&data)?);
/// # Ok::<(), Error>(())
/// ```
pub trait GrowInParts: Learner {
    /// Grows the `trees` with these numbers, which lie below `n_estimators`.
    fn grow_part(
        &self,
        data: &Samples<'_, Self::Target>,
        trees: Range<usize>,
    ) -> Result<ForestPart> {
        self.grow_part_with(data, trees, &Context::new())
    }

    /// [`grow_part`](Self::grow_part) with progress reports and cancellation.
    fn grow_part_with(
        &self,
        data: &Samples<'_, Self::Target>,
        trees: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart>;

    /// The model that one fit would give, bit for bit, if these settings and `data` grew the `parts`.
    /// They come in any order, and must have each tree once.
    fn join_parts(
        &self,
        data: &Samples<'_, Self::Target>,
        parts: &[&ForestPart],
    ) -> Result<Self::Model>;

    /// Adds trees for `data` to an `earlier` forest until it has `n_estimators`. On the same rows and settings, that
    /// gives the trees of one larger fit. An out-of-bag score needs the same rows.
    fn warm_start(
        &self,
        earlier: &Self::Model,
        data: &Samples<'_, Self::Target>,
        context: &Context<'_>,
    ) -> Result<Self::Model>;
}

/// Consecutive trees of a forest; see [`GrowInParts`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForestPart {
    pub(super) seed: u64,
    /// The number of the first tree.
    pub(super) first: usize,
    pub(super) trees: TreeSum,
    /// For each tree, the feature and gain of each split.
    pub(super) gains: Vec<Vec<(usize, f64)>>,
}

impl Plan {
    pub(super) fn extend<T: LeafTarget>(
        &self,
        earlier: &ForestModel<T>,
        data: &Samples<'_, T>,
        task: &Task<'_>,
        context: &Context<'_>,
    ) -> Result<ForestModel<T>> {
        let (sum, count) = (earlier.tree_sum().0, earlier.n_estimators());
        data.x().check_width(sum.n_features())?;
        check::count("outputs, as the earlier forest has", sum.n_outputs(), task.goal.n_outputs())?;
        if self.n_estimators < count {
            let expected = format!("at least the {count} trees of the forest that is continued");
            return Err(Error::parameter("n_estimators", self.n_estimators, expected));
        }
        let (mut trees, mut gains) = (sum.trees().to_vec(), Vec::new());
        if self.n_estimators > count {
            let later = self.grow(data, task, None, count..self.n_estimators, context)?;
            trees.extend_from_slice(later.trees.trees());
            gains = later.gains;
        }
        let later = engine::importances(data.ncols(), gains.into_iter().flatten());
        let shares =
            engine::joint_importances(&trees, count, [earlier.feature_importances(), &later]);
        let trees = TreeSum::new(data.ncols(), sum.baseline().to_vec(), trees)?;
        let gains = vec![shares.into_iter().enumerate().collect()];
        self.assemble(data, &task.weights, ForestPart { seed: self.seed, first: 0, trees, gains })
    }

    pub(super) fn join<T: LeafTarget>(
        &self,
        data: &Samples<'_, T>,
        Task { weights, goal }: &Task<'_>,
        parts: &[&ForestPart],
    ) -> Result<ForestModel<T>> {
        let (n_outputs, mut parts) = (goal.n_outputs(), parts.to_vec());
        parts.sort_by_key(|part| part.first);
        let (mut trees, mut gains) = (Vec::new(), Vec::new());
        for part in parts {
            if (part.seed, part.first) != (self.seed, trees.len()) {
                let fault = "the parts must have the forest's seed, and each of its trees once";
                return Err(Error::Unsupported(fault.to_owned()));
            }
            data.x().check_width(part.trees.n_features())?;
            check::count("outputs in each part", n_outputs, part.trees.n_outputs())?;
            part.trees.check_predictions::<T>()?;
            let is_valid = |gain: &(usize, f64)| gain.0 < data.ncols() && gain.1.is_finite();
            check::saved(part.gains.iter().flatten().all(is_valid), "a split's gain is invalid")?;
            trees.extend_from_slice(part.trees.trees());
            gains.extend_from_slice(&part.gains);
        }
        check::count("trees in all parts", self.n_estimators, trees.len())?;
        let trees = TreeSum::new(data.ncols(), vec![0.0; n_outputs], trees)?;
        self.assemble(data, weights, ForestPart { seed: self.seed, first: 0, trees, gains })
    }
}
