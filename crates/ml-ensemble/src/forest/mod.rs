//! Random forests (Breiman, 2001) and extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).
//!
//! Both average deep trees, and lower the variance of that average by making the trees differ: in
//! their rows, in the features that each split may use, or in their thresholds.

mod grow;
mod model;
mod parts;

use std::ops::Range;

use ml_core::{
    Abilities, Batch, ClassSets, ClassWeight, Classes, Context, IndicatorModel, Learner,
    MultiLabelLearner, Numbers, Result, Samples, VectorLearner, Vectors,
};
use ml_tree::engine::{self, Encoded, Splitting, Task};
use ml_tree::{ClassifierCriterion, MaxFeatures, RegressorCriterion, cart_settings};

use self::grow::Plan;
pub use self::model::ForestModel;
pub use self::parts::{ForestPart, GrowInParts};

/// Declares a forest's settings: the common ones, and after the limits on growth those given.
macro_rules! forest {
    (
        $(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }
        criterion: $criterion:ty = $default:expr, bootstrap: $bootstrap:tt, $splitting:expr,
        max_bins: $max_bins:expr
    ) => {
        cart_settings! {
            $(#[$meta])*
            pub struct $name {
                /// The number of trees.
                n_estimators: usize = 100,
                /// The impurity that splits lower.
                criterion: $criterion = $default,
            } {
                /// Whether each tree gets its own sample of the rows, drawn with replacement. A row's
                /// chance is in proportion to its weight, and to that of its class.
                bootstrap: bool = $bootstrap,
                /// The size of that sample, as a share of the rows, or of the cases in a cross-tabulation.
                max_samples: f64 = 1.0,
                /// Whether to predict each training row by the trees that did not draw it.
                oob_score: bool = false,
                $($own)*
            }
        }

        impl $name {
            fn plan(&self, context: &Context<'_>) -> Plan {
                let max_bins: fn(&Self) -> Option<usize> = $max_bins;
                Plan {
                    n_estimators: self.n_estimators,
                    rules: self.rules($splitting),
                    max_bins: max_bins(self),
                    bootstrap: self.bootstrap,
                    max_samples: self.max_samples,
                    oob_score: self.oob_score,
                    seed: context.seed(self.seed),
                }
            }
        }
    };
}

forest! {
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
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::Sqrt,
        /// The most bins for a number column, or none to try every cut. A column with more distinct
        /// values is cut only between bins, which are finer in its tails and end at wide gaps.
        max_bins: Option<usize> = Some(255),
        /// A factor on the weight of each class.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
    criterion: ClassifierCriterion = ClassifierCriterion::Gini, bootstrap: true, Splitting::Wary,
    max_bins: |forest| forest.max_bins
}

forest! {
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
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::All,
        /// The most bins for a number column, or none to try every cut. A column with more distinct
        /// values is cut only between bins, which are finer in its tails and end at wide gaps.
        max_bins: Option<usize> = Some(255),
    }
    criterion: RegressorCriterion = RegressorCriterion::SquaredError, bootstrap: true,
    Splitting::Wary, max_bins: |forest| forest.max_bins
}

forest! {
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
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::Sqrt,
        /// A factor on the weight of each class.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
    criterion: ClassifierCriterion = ClassifierCriterion::Gini, bootstrap: false, Splitting::Random,
    max_bins: |_| None
}

forest! {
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
        /// How many features each split chooses from.
        max_features: MaxFeatures = MaxFeatures::All,
    }
    criterion: RegressorCriterion = RegressorCriterion::SquaredError, bootstrap: false,
    Splitting::Random, max_bins: |_| None
}

/// Makes a forest a learner, given how it states its `$task` and which forests weigh rows `$alike`.
macro_rules! learner {
    ($name:ident, $target:ty, |$this:ident, $data:ident| $task:expr, alike: $alike:expr) => {
        impl $name {
            fn task<'a>(&self, $data: &'a Samples<'_, $target>) -> Result<Task<'a>> {
                let $this = self;
                $task
            }
        }

        impl Learner for $name {
            type Target = $target;
            type Model = ForestModel<$target>;

            fn learn(
                &self,
                data: &Samples<'_, $target>,
                context: &Context<'_>,
            ) -> Result<Self::Model> {
                self.plan(context).fit(data, &self.task(data)?, None, context)
            }

            fn learn_batch(batch: Batch<'_, Self>) {
                let (data, context) = (batch.data(), batch.context());
                let weigh_alike: fn(&Self, &Self) -> bool = $alike;
                let max_bins = |forest: &Self| forest.plan(context).max_bins;
                Encoded::share(
                    batch,
                    |a, b| max_bins(a) == max_bins(b) && weigh_alike(a, b),
                    |first| Ok((first.task(data)?.weights, max_bins(first))),
                    |one, shared| {
                        one.plan(context).fit(data, &one.task(data)?, Some(shared), context)
                    },
                );
            }

            fn abilities(&self) -> Abilities {
                engine::abilities().samples_rows(self.bootstrap)
            }
        }

        impl GrowInParts for $name {
            fn grow_part_with(
                &self,
                data: &Samples<'_, $target>,
                trees: Range<usize>,
                context: &Context<'_>,
            ) -> Result<ForestPart> {
                self.plan(context).grow(data, &self.task(data)?, None, trees, context)
            }

            fn join_parts(
                &self,
                data: &Samples<'_, $target>,
                parts: &[&ForestPart],
            ) -> Result<Self::Model> {
                self.plan(&Context::new()).join(data, &self.task(data)?, parts)
            }
        }
    };
}

macro_rules! classifier {
    ($name:ident) => {
        learner!(
            $name,
            Classes,
            |forest, data| Task::classes(data, forest.criterion, &forest.class_weight),
            alike: |a, b| a.class_weight == b.class_weight
        );

        impl MultiLabelLearner for $name {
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
    };
}

macro_rules! regressor {
    ($name:ident) => {
        learner!(
            $name,
            Numbers,
            |forest, data| Ok(Task::numbers(data, forest.criterion)),
            alike: |_, _| true
        );

        impl VectorLearner for $name {
            type VectorModel = ForestModel<Vectors>;

            fn learn_vectors(
                &self,
                data: &Samples<'_, Vectors>,
                context: &Context<'_>,
            ) -> Result<Self::VectorModel> {
                self.plan(context).fit(data, &Task::vectors(data, self.criterion), None, context)
            }
        }
    };
}

classifier!(RandomForestClassifier);
classifier!(ExtraTreesClassifier);
regressor!(RandomForestRegressor);
regressor!(ExtraTreesRegressor);
