//! The forests that predict numbers.

use std::ops::Range;

use ml_core::{
    Abilities, Batch, Context, Learner, Numbers, Result, Samples, VectorLearner, Vectors,
};
use ml_tree::engine::{self, Splitting, Task};
use ml_tree::{MaxFeatures, RegressorCriterion, cart_settings};

use super::{Forest, ForestModel, ForestPart, GrowInParts, Plan, fit_batch};

cart_settings! {
    /// A random forest that averages its trees' predictions.
    ///
    /// Unlike scikit-learn's, it bins its features: see [`max_bins`](Self::max_bins). Missing values
    /// and categories are as in [`ml_tree::DecisionTreeClassifier`], but a feature with over eight
    /// categories in a node must beat the others by what so many would gain by chance.
    ///
    /// ```
    /// use ml_ensemble::{RandomForestRegressor, prelude::*};
    ///
    /// let x = DMatrix::from_fn(50, 1, |row, _| row as f64);
    /// let y: Vec<f64> = x.iter().map(|x| x * x).collect();
    /// let model = RandomForestRegressor::new().fit(&x, &y)?;
    /// assert!((model.predict(&dmatrix![20.0])?[0] - 400.0).abs() < 25.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct RandomForestRegressor {
        /// The number of trees. Raise it for steadier predictions, at the cost of time and size.
        n_estimators: usize = 100,
        /// The error that splits lower: squared_error or absolute_error. Use absolute_error, which
        /// is slower, if the target has outliers.
        criterion: RegressorCriterion = RegressorCriterion::SquaredError,
    } {
        /// Whether each tree gets its own sample of the rows, drawn with replacement. Turn it off
        /// to give every tree all rows, which may suit a target with little noise.
        ///
        /// A row's chance is in proportion to its weight, including any class weight.
        bootstrap: bool = true,
        /// The size of each tree's sample, as a share of the rows, or of the cases in a
        /// cross-tabulation. Lower it for quicker, smaller trees on a large table.
        max_samples: f64 = 1.0,
        /// Whether to predict each training row by the trees that did not draw it. Turn it on for a
        /// score on unseen rows without cross-validation.
        oob_score: bool = false,
        /// How many features, drawn at random, each split chooses from. Lower it for quicker and
        /// more varied trees, and raise it if few columns matter.
        max_features: MaxFeatures = MaxFeatures::All,
        /// The most bins for a number column, or none to try every cut. Use none, which is slower,
        /// if exact thresholds matter.
        ///
        /// A column with more distinct values is cut only between bins, which are finer in its
        /// tails and end at wide gaps.
        max_bins: Option<usize> = Some(255),
    }
}

impl Forest<Numbers> for RandomForestRegressor {
    fn plan(&self, context: &Context<'_>) -> Plan {
        let Self { n_estimators, max_bins, bootstrap, max_samples, oob_score, .. } = *self;
        let (rules, seed) = (self.rules(Splitting::Penalized), context.seed(self.seed));
        Plan { n_estimators, rules, max_bins, bootstrap, max_samples, oob_score, seed }
    }

    fn task<'a>(&self, data: &'a Samples<'_, Numbers>) -> Result<Task<'a>> {
        Ok(Task::numbers(data, self.criterion))
    }
}

impl Learner for RandomForestRegressor {
    type Target = Numbers;
    type Model = ForestModel<Numbers>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.plan(context).fit(data, &self.task(data)?, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        fit_batch(batch, |_, _| true);
    }

    fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.bootstrap)
    }
}

impl VectorLearner for RandomForestRegressor {
    type VectorModel = ForestModel<Vectors>;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel> {
        self.plan(context).fit(data, &Task::vectors(data, self.criterion), None, context)
    }
}

impl GrowInParts for RandomForestRegressor {
    fn grow_part_with(
        &self,
        data: &Samples<'_, Numbers>,
        trees: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart> {
        self.plan(context).grow(data, &self.task(data)?, None, trees, context)
    }

    fn join_parts(
        &self,
        data: &Samples<'_, Numbers>,
        parts: &[&ForestPart],
    ) -> Result<Self::Model> {
        self.plan(&Context::new()).join(data, &self.task(data)?, parts)
    }

    fn warm_start(
        &self,
        earlier: &Self::Model,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.plan(context).extend(earlier, data, &self.task(data)?, context)
    }
}

cart_settings! {
    /// Extremely randomised trees for numbers: each split is the best of one random cut for each of
    /// its features. Nothing is binned.
    ///
    /// ```
    /// use ml_ensemble::{ExtraTreesRegressor, prelude::*};
    ///
    /// let model = ExtraTreesRegressor::new().fit(&dmatrix![0.0; 1.0; 2.0], &[0.0, 10.0, 20.0])?;
    /// assert!((model.predict(&dmatrix![1.5])?[0] - 15.0).abs() < 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct ExtraTreesRegressor {
        /// The number of trees. Raise it for steadier predictions, at the cost of time and size.
        n_estimators: usize = 100,
        /// The error that splits lower: squared_error or absolute_error. Use absolute_error, which
        /// is slower, if the target has outliers.
        criterion: RegressorCriterion = RegressorCriterion::SquaredError,
    } {
        /// Whether each tree gets its own sample of the rows, drawn with replacement. Turn it on
        /// for a noisy target, or to use `oob_score`.
        ///
        /// A row's chance is in proportion to its weight, including any class weight.
        bootstrap: bool = false,
        /// The size of each tree's sample, as a share of the rows, or of the cases in a
        /// cross-tabulation. Lower it for quicker, smaller trees on a large table.
        max_samples: f64 = 1.0,
        /// Whether to predict each training row by the trees that did not draw it. Turn it on for a
        /// score on unseen rows without cross-validation.
        oob_score: bool = false,
        /// How many features, drawn at random, each split chooses from. Lower it for quicker and
        /// more varied trees, and raise it if few columns matter.
        max_features: MaxFeatures = MaxFeatures::All,
    }
}

impl Forest<Numbers> for ExtraTreesRegressor {
    fn plan(&self, context: &Context<'_>) -> Plan {
        let Self { n_estimators, bootstrap, max_samples, oob_score, .. } = *self;
        let (rules, seed) = (self.rules(Splitting::Random), context.seed(self.seed));
        Plan { n_estimators, rules, max_bins: None, bootstrap, max_samples, oob_score, seed }
    }

    fn task<'a>(&self, data: &'a Samples<'_, Numbers>) -> Result<Task<'a>> {
        Ok(Task::numbers(data, self.criterion))
    }
}

impl Learner for ExtraTreesRegressor {
    type Target = Numbers;
    type Model = ForestModel<Numbers>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.plan(context).fit(data, &self.task(data)?, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        fit_batch(batch, |_, _| true);
    }

    fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.bootstrap)
    }
}

impl VectorLearner for ExtraTreesRegressor {
    type VectorModel = ForestModel<Vectors>;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel> {
        self.plan(context).fit(data, &Task::vectors(data, self.criterion), None, context)
    }
}

impl GrowInParts for ExtraTreesRegressor {
    fn grow_part_with(
        &self,
        data: &Samples<'_, Numbers>,
        trees: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart> {
        self.plan(context).grow(data, &self.task(data)?, None, trees, context)
    }

    fn join_parts(
        &self,
        data: &Samples<'_, Numbers>,
        parts: &[&ForestPart],
    ) -> Result<Self::Model> {
        self.plan(&Context::new()).join(data, &self.task(data)?, parts)
    }

    fn warm_start(
        &self,
        earlier: &Self::Model,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.plan(context).extend(earlier, data, &self.task(data)?, context)
    }
}
