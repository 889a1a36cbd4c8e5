//! Single decision trees.
//!
//! Each node takes, of all cuts of all features, the one that most lowers the weighted impurity of
//! its two sides (CART: Breiman, Friedman, Olshen and Stone, 1984). Nothing is binned.

use ml_core::{
    Abilities, Batch, ClassSets, ClassWeight, Classes, Context, IndicatorModel, Learner,
    MultiLabelLearner, Numbers, Result, Samples, Target, VectorLearner, Vectors,
};

use crate::engine::{self, Cart, CartRules, Encoded, Splitting, Task};
use crate::{
    ClassifierCriterion, DecisionTreeModel, MaxFeatures, RegressorCriterion, TreeSplitter,
};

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
        /// How the mix of classes in a node is measured: gini or entropy. The two seldom differ
        /// much, so try entropy only as part of a search.
        criterion: ClassifierCriterion = ClassifierCriterion::Gini,
    } {
        /// Whether a split tries every cut of a feature (best), or one (random). Use random for
        /// more varied trees in an ensemble.
        splitter: TreeSplitter = TreeSplitter::Best,
        /// How many features, drawn at random, each split chooses from. Lower it for speed, or for
        /// more varied trees in an ensemble.
        max_features: MaxFeatures = MaxFeatures::All,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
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
        /// The error that splits lower: squared_error or absolute_error. Use absolute_error, which
        /// is slower, if the target has outliers.
        criterion: RegressorCriterion = RegressorCriterion::SquaredError,
    } {
        /// Whether a split tries every cut of a feature (best), or one (random). Use random for
        /// more varied trees in an ensemble.
        splitter: TreeSplitter = TreeSplitter::Best,
        /// How many features, drawn at random, each split chooses from. Lower it for speed, or for
        /// more varied trees in an ensemble.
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
struct Plan<'a> {
    task: Task<'a>,
    rules: CartRules,
    seed: u64,
}

impl Plan<'_> {
    fn encode<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Encoded> {
        data.check("a decision tree", &engine::abilities())?;
        Encoded::new(data, &self.task.weights, engine::Coding::Exact, context)
    }

    /// Grows the tree on the `shared` encoding of the features, or else on one of its own.
    fn fit<T: Target, U>(
        self,
        data: &Samples<'_, T>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<DecisionTreeModel<U>> {
        let features = match shared {
            Some(shared) => shared,
            None => &self.encode(data, context)?,
        };
        let cart = Cart::new(features, &self.task.goal, self.rules)?;
        let (grown, facts) =
            cart.grow_alone(&self.task.weights, context.seed(self.seed), context)?;
        context.report("trees", 1, 1)?;
        DecisionTreeModel::new(data.ncols(), grown, facts)
    }

    fn pruning_path<T: Target>(
        self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<PruningPath> {
        let features = self.encode(data, context)?;
        let cart = Cart::new(&features, &self.task.goal, self.rules)?;
        cart.pruning_path(&self.task.weights, context.seed(self.seed), context)
    }
}

/// What both trees do in the same way, given how each states its `$task`.
macro_rules! tree {
    ($name:ident, $target:ty, |$this:ident, $data:ident| $task:expr, alike: $alike:expr) => {
        impl $name {
            fn plan<'a>(&self, task: Task<'a>) -> Plan<'a> {
                let splitting = match self.splitter {
                    TreeSplitter::Best => Splitting::Best,
                    TreeSplitter::Random => Splitting::Random,
                };
                Plan { task, rules: self.rules(splitting), seed: self.seed }
            }

            fn task<'a>(&self, $data: &'a Samples<'_, $target>) -> Result<Task<'a>> {
                let $this = self;
                $task
            }

            /// The values of `ccp_alpha` at which the tree for `data` loses a branch.
            pub fn cost_complexity_pruning_path(
                &self,
                data: &Samples<'_, $target>,
            ) -> Result<PruningPath> {
                self.cost_complexity_pruning_path_with(data, &Context::new())
            }

            /// [`cost_complexity_pruning_path`](Self::cost_complexity_pruning_path) with
            /// cancellation.
            pub fn cost_complexity_pruning_path_with(
                &self,
                data: &Samples<'_, $target>,
                context: &Context<'_>,
            ) -> Result<PruningPath> {
                self.plan(self.task(data)?).pruning_path(data, context)
            }
        }

        impl Learner for $name {
            type Target = $target;
            type Model = DecisionTreeModel<$target>;

            fn learn(
                &self,
                data: &Samples<'_, $target>,
                context: &Context<'_>,
            ) -> Result<Self::Model> {
                self.plan(self.task(data)?).fit(data, None, context)
            }

            fn learn_batch(batch: Batch<'_, Self>) {
                let (data, context) = (batch.data(), batch.context());
                Encoded::share(
                    batch,
                    $alike,
                    |first| Ok((first.task(data)?.weights, engine::Coding::Exact)),
                    |tree, shared| tree.plan(tree.task(data)?).fit(data, Some(shared), context),
                );
            }

            fn abilities(&self) -> Abilities {
                engine::abilities()
            }
        }
    };
}

tree!(
    DecisionTreeClassifier,
    Classes,
    |tree, data| Task::classes(data, tree.criterion, &tree.class_weight),
    alike: |a, b| a.class_weight == b.class_weight
);
tree!(
    DecisionTreeRegressor,
    Numbers,
    |tree, data| Ok(Task::numbers(data, tree.criterion)),
    alike: |_, _| true
);

impl MultiLabelLearner for DecisionTreeClassifier {
    type MultiLabelModel = IndicatorModel<DecisionTreeModel<Vectors>>;

    fn learn_class_sets(
        &self,
        data: &Samples<'_, ClassSets>,
        context: &Context<'_>,
    ) -> Result<Self::MultiLabelModel> {
        let task = Task::class_sets(data, self.criterion, &self.class_weight)?;
        self.plan(task).fit(data, None, context).map(IndicatorModel::new)
    }
}

impl VectorLearner for DecisionTreeRegressor {
    type VectorModel = DecisionTreeModel<Vectors>;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel> {
        self.plan(Task::vectors(data, self.criterion)).fit(data, None, context)
    }
}
