//! Single decision trees.
//!
//! Each node takes, of all cuts of all features, the one that most lowers the weighted impurity of
//! its two sides (CART: Breiman, Friedman, Olshen and Stone, 1984). Nothing is binned.

use ml_core::{
    Abilities, Batch, ClassSets, ClassWeight, Classes, Context, IndicatorModel, Learner,
    MultiLabelLearner, Numbers, Result, Samples, Target, VectorLearner, Vectors,
};

use crate::engine::{self, Cart, CartRules, Encoded, Goal, RowWeights, Splitting};
use crate::{ClassCriterion, DecisionTreeModel, MaxFeatures, RegressionCriterion};

cart_settings! {
    /// An exact decision tree whose leaves hold the share of each class.
    ///
    /// - A threshold lies halfway between two values. Of equally good splits, the first feature and
    ///   then the lowest threshold wins.
    /// - Missing values go to the side that suits them best, or to the heavier side of a node that
    ///   had none. A category that a node has not seen goes with them.
    /// - Categories are ordered by their share of a class and then cut. That finds the best subset for
    ///   two classes. With more, the orders of the eight heaviest classes are tried.
    ///
    /// ```
    /// use ml_tree::{DecisionTreeClassifier, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; f64::NAN; 8.0; 9.0];
    /// let model = DecisionTreeClassifier::new().fit(&x, &["low", "low", "high", "high", "high"])?;
    /// assert_eq!(model.predict(&dmatrix![4.0; f64::NAN])?, ["low", "high"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct DecisionTreeClassifier {
        /// The impurity that splits lower.
        criterion: ClassCriterion = ClassCriterion::Gini,
    } {
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::All,
        /// A factor on the weight of each class.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

cart_settings! {
    /// An exact decision tree whose leaves hold a mean or median.
    ///
    /// Thresholds, ties, missing values and categories are as in [`DecisionTreeClassifier`].
    ///
    /// ```
    /// use ml_tree::{DecisionTreeRegressor, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; 8.0; 9.0];
    /// let stump = DecisionTreeRegressor::new().max_depth(1);
    /// assert_eq!(stump.fit(&x, &[1.0, 3.0, 20.0, 30.0])?.predict(&dmatrix![0.0])?, [2.0]);
    ///
    /// let y = dmatrix![1.0, 0.0; 3.0, 0.0; 20.0, 5.0; 30.0, 7.0];
    /// assert_eq!(stump.multi_output().fit(&x, &y)?.predict(&dmatrix![7.0])?, dmatrix![25.0, 6.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct DecisionTreeRegressor {
        /// The impurity that splits lower.
        criterion: RegressionCriterion = RegressionCriterion::SquaredError,
    } {
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::All,
    }
}

/// The trees that pruning passes through, from the whole tree to its root.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PruningPath {
    /// The least `ccp_alpha` that gives each tree, in increasing order from 0.
    pub ccp_alphas: Vec<f64>,
    /// The weighted mean impurity of each tree's leaves.
    pub impurities: Vec<f64>,
}

/// One tree that is to be grown.
struct Task<'a> {
    weights: RowWeights,
    goal: Goal<'a>,
    rules: CartRules,
    seed: u64,
}

impl Task<'_> {
    fn encode<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Encoded> {
        data.check("a decision tree", &engine::abilities())?;
        Encoded::new(data, &self.weights, None, context)
    }

    fn fit<T: Target, U>(
        self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<DecisionTreeModel<U>> {
        let features = self.encode(data, context)?;
        self.fit_encoded(data, &features, context)
    }

    fn fit_encoded<T: Target, U>(
        self,
        data: &Samples<'_, T>,
        features: &Encoded,
        context: &Context<'_>,
    ) -> Result<DecisionTreeModel<U>> {
        let cart = Cart::new(features, &self.goal, self.rules)?;
        let (grown, facts) = cart.grow_alone(&self.weights, self.seed, context)?;
        context.report("trees", 1, 1)?;
        DecisionTreeModel::new(data.ncols(), grown, facts)
    }

    fn pruning_path<T: Target>(self, data: &Samples<'_, T>) -> Result<PruningPath> {
        let context = Context::new();
        let features = self.encode(data, &context)?;
        Cart::new(&features, &self.goal, self.rules)?.pruning_path(
            &self.weights,
            self.seed,
            &context,
        )
    }
}

impl DecisionTreeClassifier {
    fn task<'a>(&self, data: &'a Samples<'_, Classes>) -> Result<Task<'a>> {
        let weights = RowWeights::with_class_weight(data, &self.class_weight)?;
        let goal = Goal::classes(data.target(), self.criterion);
        Ok(Task { weights, goal, rules: self.rules(Splitting::Best), seed: self.seed })
    }

    /// The values of `ccp_alpha` at which the tree for `data` loses a branch.
    pub fn cost_complexity_pruning_path(&self, data: &Samples<'_, Classes>) -> Result<PruningPath> {
        self.task(data)?.pruning_path(data)
    }
}

impl DecisionTreeRegressor {
    fn task<T: Target>(&self, data: &Samples<'_, T>, y: &Vectors) -> Task<'static> {
        let weights = RowWeights::new(data);
        let goal = Goal::vectors(y, &weights, self.criterion);
        Task { weights, goal, rules: self.rules(Splitting::Best), seed: self.seed }
    }

    /// The values of `ccp_alpha` at which the tree for `data` loses a branch.
    pub fn cost_complexity_pruning_path(&self, data: &Samples<'_, Numbers>) -> Result<PruningPath> {
        self.task(data, &data.target().into()).pruning_path(data)
    }
}

impl Learner for DecisionTreeClassifier {
    type Target = Classes;
    type Model = DecisionTreeModel<Classes>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.task(data)?.fit(data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        Encoded::share(
            batch,
            |a, b| a.class_weight == b.class_weight,
            |first| Ok((RowWeights::with_class_weight(data, &first.class_weight)?, None)),
            |learner, shared| learner.task(data)?.fit_encoded(data, shared, context),
        );
    }

    fn abilities(&self) -> Abilities {
        engine::abilities()
    }
}

impl MultiLabelLearner for DecisionTreeClassifier {
    type MultiLabelModel = IndicatorModel<DecisionTreeModel<Vectors>>;

    fn learn_class_sets(
        &self,
        data: &Samples<'_, ClassSets>,
        context: &Context<'_>,
    ) -> Result<Self::MultiLabelModel> {
        let weights = RowWeights::for_class_sets(data, &self.class_weight)?;
        let goal = Goal::class_sets(data.target(), self.criterion);
        let task = Task { weights, goal, rules: self.rules(Splitting::Best), seed: self.seed };
        task.fit(data, context).map(IndicatorModel::new)
    }
}

impl Learner for DecisionTreeRegressor {
    type Target = Numbers;
    type Model = DecisionTreeModel<Numbers>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.task(data, &data.target().into()).fit(data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        Encoded::share(
            batch,
            |_, _| true,
            |_| Ok((RowWeights::new(data), None)),
            |learner, shared| {
                learner.task(data, &data.target().into()).fit_encoded(data, shared, context)
            },
        );
    }

    fn abilities(&self) -> Abilities {
        engine::abilities()
    }
}

impl VectorLearner for DecisionTreeRegressor {
    type VectorModel = DecisionTreeModel<Vectors>;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel> {
        self.task(data, data.target()).fit(data, context)
    }
}
