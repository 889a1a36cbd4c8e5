//! The forests that predict classes.

use std::ops::Range;

use ml_core::{
    Abilities, Batch, ClassSets, ClassWeight, Classes, Context, IndicatorModel, Learner,
    MultiLabelLearner, Result, Samples, Vectors,
};
use ml_tree::engine::{self, Splitting, Task};
use ml_tree::{ClassifierCriterion, MaxFeatures, cart_settings};

use super::{Forest, ForestModel, ForestPart, GrowInParts, Plan, fit_batch};

cart_settings! {
    /// A random forest that averages its trees' class shares.
    ///
    /// Unlike scikit-learn's, it bins its features: see [`max_bins`](Self::max_bins). Missing values
    /// and categories are as in [`ml_tree::DecisionTreeClassifier`], but a feature with over eight
    /// categories in a node must beat the others by what so many would gain by chance.
    ///
    /// ```
    /// use ml_ensemble::{RandomForestClassifier, prelude::*};
    ///
    /// let x = DMatrix::from_fn(40, 2, |row, column| (row * (column + 1) % 40) as f64);
    /// let y: Vec<_> = (0..40).map(|row| if row < 20 { "low" } else { "high" }).collect();
    /// let model = RandomForestClassifier::new().n_estimators(500).oob_score(true).seed(7).fit(&x, &y)?;
    /// assert_eq!(model.predict(&dmatrix![3.0, 6.0])?, ["low"]);
    /// assert!(model.out_of_bag().is_some_and(|out_of_bag| out_of_bag.score() > 0.9));
    /// # Ok::<(), Error>(())
    /// ```
    pub struct RandomForestClassifier {
        /// The number of trees. Raise it for steadier predictions, at the cost of time and size.
        n_estimators: usize = 100,
        /// How the mix of classes in a node is measured: gini or entropy. The two seldom differ
        /// much, so try entropy only as part of a search.
        criterion: ClassifierCriterion = ClassifierCriterion::Gini,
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
        max_features: MaxFeatures = MaxFeatures::Sqrt,
        /// The most bins for a number column, or none to try every cut. Use none, which is slower,
        /// if exact thresholds matter.
        ///
        /// A column with more distinct values is cut only between bins, which are finer in its
        /// tails and end at wide gaps.
        max_bins: Option<usize> = Some(255),
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

impl Forest<Classes> for RandomForestClassifier {
    fn plan(&self, context: &Context<'_>) -> Plan {
        let Self { n_estimators, max_bins, bootstrap, max_samples, oob_score, .. } = *self;
        let (rules, seed) = (self.rules(Splitting::Penalized), context.seed(self.seed));
        Plan { n_estimators, rules, max_bins, bootstrap, max_samples, oob_score, seed }
    }

    fn task<'a>(&self, data: &'a Samples<'_, Classes>) -> Result<Task<'a>> {
        Task::classes(data, self.criterion, &self.class_weight)
    }
}

impl Learner for RandomForestClassifier {
    type Target = Classes;
    type Model = ForestModel<Classes>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.plan(context).fit(data, &self.task(data)?, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        fit_batch(batch, |a, b| a.class_weight == b.class_weight);
    }

    fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.bootstrap)
    }
}

impl MultiLabelLearner for RandomForestClassifier {
    type MultiLabelModel = IndicatorModel<ForestModel<Vectors>>;

    fn learn_class_sets(
        &self,
        data: &Samples<'_, ClassSets>,
        context: &Context<'_>,
    ) -> Result<Self::MultiLabelModel> {
        let task = Task::class_sets(data, self.criterion, &self.class_weight)?;
        self.plan(context).fit(data, &task, None, context).map(IndicatorModel::new)
    }
}

impl GrowInParts for RandomForestClassifier {
    fn grow_part_with(
        &self,
        data: &Samples<'_, Classes>,
        trees: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart> {
        self.plan(context).grow(data, &self.task(data)?, None, trees, context)
    }

    fn join_parts(
        &self,
        data: &Samples<'_, Classes>,
        parts: &[&ForestPart],
    ) -> Result<Self::Model> {
        self.plan(&Context::new()).join(data, &self.task(data)?, parts)
    }

    fn warm_start(
        &self,
        earlier: &Self::Model,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.plan(context).extend(earlier, data, &self.task(data)?, context)
    }
}

cart_settings! {
    /// Extremely randomised trees for classes: each split is the best of one random cut for each of
    /// its features. Nothing is binned.
    ///
    /// ```
    /// use ml_ensemble::{ExtraTreesClassifier, prelude::*};
    ///
    /// let model = ExtraTreesClassifier::new().fit(&dmatrix![0.0; 10.0], &["a", "b"])?;
    /// // Thresholds are uniform between the rows, so the probability is about linear there.
    /// assert!((model.predict_proba(&dmatrix![2.0])?[(0, 0)] - 0.8).abs() < 0.15);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct ExtraTreesClassifier {
        /// The number of trees. Raise it for steadier predictions, at the cost of time and size.
        n_estimators: usize = 100,
        /// How the mix of classes in a node is measured: gini or entropy. The two seldom differ
        /// much, so try entropy only as part of a search.
        criterion: ClassifierCriterion = ClassifierCriterion::Gini,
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
        max_features: MaxFeatures = MaxFeatures::Sqrt,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

impl Forest<Classes> for ExtraTreesClassifier {
    fn plan(&self, context: &Context<'_>) -> Plan {
        let Self { n_estimators, bootstrap, max_samples, oob_score, .. } = *self;
        let (rules, seed) = (self.rules(Splitting::Random), context.seed(self.seed));
        Plan { n_estimators, rules, max_bins: None, bootstrap, max_samples, oob_score, seed }
    }

    fn task<'a>(&self, data: &'a Samples<'_, Classes>) -> Result<Task<'a>> {
        Task::classes(data, self.criterion, &self.class_weight)
    }
}

impl Learner for ExtraTreesClassifier {
    type Target = Classes;
    type Model = ForestModel<Classes>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.plan(context).fit(data, &self.task(data)?, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        fit_batch(batch, |a, b| a.class_weight == b.class_weight);
    }

    fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.bootstrap)
    }
}

impl MultiLabelLearner for ExtraTreesClassifier {
    type MultiLabelModel = IndicatorModel<ForestModel<Vectors>>;

    fn learn_class_sets(
        &self,
        data: &Samples<'_, ClassSets>,
        context: &Context<'_>,
    ) -> Result<Self::MultiLabelModel> {
        let task = Task::class_sets(data, self.criterion, &self.class_weight)?;
        self.plan(context).fit(data, &task, None, context).map(IndicatorModel::new)
    }
}

impl GrowInParts for ExtraTreesClassifier {
    fn grow_part_with(
        &self,
        data: &Samples<'_, Classes>,
        trees: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart> {
        self.plan(context).grow(data, &self.task(data)?, None, trees, context)
    }

    fn join_parts(
        &self,
        data: &Samples<'_, Classes>,
        parts: &[&ForestPart],
    ) -> Result<Self::Model> {
        self.plan(&Context::new()).join(data, &self.task(data)?, parts)
    }

    fn warm_start(
        &self,
        earlier: &Self::Model,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.plan(context).extend(earlier, data, &self.task(data)?, context)
    }
}
