//! Gradient boosting on histograms (Friedman, 2001; Ke et al., 2017).
//!
//! It minimises Σ wᵢ · loss(yᵢ, F(xᵢ)) over sums F of small trees. Each round adds a tree, or one for
//! each class, that takes a shortened Newton step on that sum.

mod booster;
mod imported;
mod model;
mod objective;
mod plan;
mod validation;

use ml_core::random::DEFAULT_SEED;
use ml_core::settings::Settings;
use ml_core::{Abilities, Batch, ClassWeight, Classes, Context, Learner, Numbers, Result, Samples};
use ml_tree::MaxFeatures;
use ml_tree::engine::{Coding, Encoded, RowWeights};

pub use self::model::{BoostingClassifierModel, BoostingRegressorModel};
use self::objective::Objective;
use self::plan::Plan;

ml_core::choice! {
    /// What a boosted classifier minimises.
    pub enum BoostingClassifierLoss {
        /// The cross-entropy.
        LogLoss = "log_loss",
        /// AdaBoost's loss, for two classes.
        Exponential = "exponential",
    }
}

ml_core::choice! {
    /// What a boosted regressor minimises.
    pub enum BoostingRegressorLoss {
        /// For the mean.
        SquaredError = "squared_error",
        /// For the median.
        AbsoluteError = "absolute_error",
        /// Squared for the share `alpha` of the residuals and absolute for the largest.
        Huber = "huber",
        /// For the given `quantile`.
        Quantile = "quantile",
        /// For the mean of a count or another target of at least 0, whose logarithm is boosted.
        Poisson = "poisson",
    }
}

ml_core::choice! {
    /// How the prediction may change as one feature rises.
    pub enum Monotonic {
        /// It never falls.
        Increasing = "1",
        /// In any way.
        Free = "0",
        /// It never rises.
        Decreasing = "-1",
    }
}

ml_core::choice! {
    /// The order in which a boosted tree is split.
    pub enum GrowPolicy {
        /// The leaf with the most to gain comes first, as in LightGBM and scikit-learn.
        LeafWise = "leaf_wise",
        /// Level by level, with one question for all leaves of a level, as in CatBoost. Such trees
        /// overfit small tables less. They have as many levels as `max_depth` and `max_leaf_nodes`
        /// allow (31 leaves allow 4, and 64 allow 6), up to 16. A leaf that the question would leave
        /// with fewer than `min_samples_leaf` rows on one side stays whole for that level.
        Symmetric = "symmetric",
    }
}

/// Declares a booster's settings: those given, and then the common ones.
macro_rules! boosting {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// The share of each Newton step that is taken, at most 1.
                learning_rate: f64 = 0.1,
                /// The most rounds.
                max_iter: usize = 100,
                /// The most leaves in a tree.
                max_leaf_nodes: Option<usize> = Some(31),
                /// The most splits from the root to a leaf.
                max_depth: Option<usize> = None,
                /// The fewest rows in a leaf; if none, a sixteenth of the rows, from 1 to 20.
                /// scikit-learn's fixed 20 cannot split fewer than 40 rows. A row counts as its weight,
                /// rounded, but as at least 1.
                min_samples_leaf: Option<usize> = None,
                /// The penalty on squared leaf values, in units of one row's weight, or for the Poisson
                /// loss of one event. scikit-learn's 0 lets leaves with little curvature take wild steps.
                l2_regularization: f64 = 1.0,
                /// The share of the rows that each round draws, without replacement.
                subsample: f64 = 1.0,
                /// How many features each tree draws. The others cost that tree no time.
                max_features_per_tree: MaxFeatures = MaxFeatures::All,
                /// How many of its tree's features each split chooses from. A share is rounded up.
                max_features: MaxFeatures = MaxFeatures::All,
                /// Whether trees grow best leaf first, or symmetrically.
                grow_policy: GrowPolicy = GrowPolicy::LeafWise,
                /// The noise on the scores of splits, which keeps early trees from fitting chance.
                /// At 1 it is as large as a useless split's score. As in CatBoost, it fades once
                /// rounds × `learning_rate` passes the logarithm of the number of rows.
                random_strength: f64 = 0.0,
                /// Whether each split tries one random threshold of each feature, as LightGBM's
                /// `extra_trees` does. It takes more rounds, and suits smooth or noisy targets.
                #[needs("grow_policy=leaf_wise", |s| s.grow_policy == GrowPolicy::LeafWise)]
                random_thresholds: bool = false,
                /// The most bins for a number column. One that is over nine tenths zeros gets fewer, in
                /// proportion. Each category has a bin of its own.
                max_bins: usize = 255,
                /// For each feature, 1 if the prediction may only rise with it, -1 if it may only fall,
                /// or else 0. For two classes, the prediction is the probability of the second.
                monotonic_cst: Option<Vec<Monotonic>> = None,
                /// Whether validation rows choose the number of rounds; if none, they do from 50 rows on.
                /// scikit-learn waits for 10,000 rows, and so overfits small tables.
                ///
                /// The rows are held out at random, in whole groups, or are the latest if the data has
                /// times. If that gives fewer than 2,000, up to ten disjoint folds are boosted side by
                /// side. Up to 50,000 rows, and with times, the best number of rounds is then fitted
                /// to all rows.
                ///
                /// The copies that a weight stands for are held out together, except in a
                /// cross-tabulation. A row that outweighs a tenth of the table is always trained on.
                early_stopping: Option<bool> = None,
                /// The share of the rows that is held out for early stopping.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                validation_fraction: f64 = 0.1,
                /// Boosting stops after so many rounds without a better validation loss.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                n_iter_no_change: usize = 10,
                /// The least fall in validation loss that counts, as a share of its fall so far.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                tol: f64 = 1e-7,
                /// The seed of the random choices.
                seed: u64 = DEFAULT_SEED,
            }
        }

        impl $name {
            fn plan(&self, context: &Context<'_>) -> Plan<'_> {
                Plan {
                    learning_rate: self.learning_rate,
                    max_iter: self.max_iter,
                    max_leaf_nodes: self.max_leaf_nodes,
                    max_depth: self.max_depth,
                    min_samples_leaf: self.min_samples_leaf,
                    l2_regularization: self.l2_regularization,
                    subsample: self.subsample,
                    max_features_per_tree: self.max_features_per_tree,
                    max_features: self.max_features,
                    grow_policy: self.grow_policy,
                    random_strength: self.random_strength,
                    random_thresholds: self.random_thresholds,
                    max_bins: self.max_bins,
                    monotonic_cst: self.monotonic_cst.as_deref(),
                    early_stopping: self.early_stopping,
                    validation_fraction: self.validation_fraction,
                    n_iter_no_change: self.n_iter_no_change,
                    tol: self.tol,
                    seed: context.seed(self.seed),
                }
            }
        }
    };
}

boosting! {
    /// Gradient-boosted trees for classes, on binned features.
    ///
    /// Each split learns a side for missing values. A category that is unseen, or rare in a node, goes
    /// with them.
    ///
    /// ```
    /// use ml_ensemble::{HistGradientBoostingClassifier, prelude::*};
    ///
    /// let x = DMatrix::from_fn(200, 1, |row, _| if row % 10 == 0 { f64::NAN } else { row as f64 });
    /// let y: Vec<bool> = x.iter().map(|x| x.is_nan() || *x > 120.0).collect();
    /// let model = HistGradientBoostingClassifier::new().fit(&x, &y)?;
    /// assert_eq!(model.predict(&dmatrix![15.0; 180.0; f64::NAN])?, [false, true, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct HistGradientBoostingClassifier {
        /// What is minimised.
        loss: BoostingClassifierLoss = BoostingClassifierLoss::LogLoss,
        /// A factor on the weight of each class.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

boosting! {
    /// Gradient-boosted trees for numbers, on binned features.
    ///
    /// Missing values and categories are as in [`HistGradientBoostingClassifier`].
    ///
    /// ```
    /// use ml_ensemble::{HistGradientBoostingRegressor, prelude::*};
    ///
    /// let x = DMatrix::from_fn(16, 1, |row, _| row as f64 + 1.0);
    /// let y: Vec<f64> = x.iter().map(|x| 2.0 * x).collect();
    /// let model = HistGradientBoostingRegressor::new().fit(&x, &y)?;
    /// assert!((model.predict(&dmatrix![5.0])?[0] - 10.0).abs() < 0.1);
    /// assert_eq!(model.staged_predict(&x)?.count(), model.n_iter());
    /// # Ok::<(), Error>(())
    /// ```
    pub struct HistGradientBoostingRegressor {
        /// What is minimised.
        loss: BoostingRegressorLoss = BoostingRegressorLoss::SquaredError,
        /// For the quantile loss, the share of targets that should lie below the prediction.
        #[needs("loss=quantile", |s| s.loss == BoostingRegressorLoss::Quantile)]
        quantile: f64 = 0.5,
        /// For the Huber loss, the share of each round's residuals that count as squared.
        #[needs("loss=huber", |s| s.loss == BoostingRegressorLoss::Huber)]
        alpha: f64 = 0.9,
    }
}

impl HistGradientBoostingClassifier {
    fn boost(
        &self,
        data: &Samples<'_, Classes>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<BoostingClassifierModel> {
        self.check_used()?;
        let weights = RowWeights::with_class_weight(data, &self.class_weight)?;
        let (objective, classes) = Objective::of_classes(data, &weights, self.loss)?;
        let rounds = self.plan(context).fit(data, &weights, &objective, shared, context)?;
        Ok(BoostingClassifierModel::new(rounds, classes))
    }
}

impl Learner for HistGradientBoostingClassifier {
    type Target = Classes;
    type Model = BoostingClassifierModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.boost(data, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        Encoded::share(
            batch,
            |a, b| a.max_bins == b.max_bins && a.class_weight == b.class_weight,
            |first| {
                Ok((
                    RowWeights::with_class_weight(data, &first.class_weight)?,
                    Coding::BinsByShare(first.max_bins),
                ))
            },
            |learner, shared| learner.boost(data, Some(shared), context),
        );
    }

    fn abilities(&self) -> Abilities {
        self.plan(&Context::new()).abilities()
    }
}

impl HistGradientBoostingRegressor {
    fn boost(
        &self,
        data: &Samples<'_, Numbers>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<BoostingRegressorModel> {
        self.check_used()?;
        let weights = RowWeights::new(data);
        let objective = Objective::of_numbers(data.target().values(), &weights, self)?;
        let rounds = self.plan(context).fit(data, &weights, &objective, shared, context)?;
        Ok(BoostingRegressorModel::new(rounds, self.loss == BoostingRegressorLoss::Poisson))
    }
}

impl Learner for HistGradientBoostingRegressor {
    type Target = Numbers;
    type Model = BoostingRegressorModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.boost(data, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        Encoded::share(
            batch,
            |a, b| a.max_bins == b.max_bins,
            |first| Ok((RowWeights::new(data), Coding::BinsByShare(first.max_bins))),
            |learner, shared| learner.boost(data, Some(shared), context),
        );
    }

    fn abilities(&self) -> Abilities {
        self.plan(&Context::new()).abilities().quantile(match self.loss {
            BoostingRegressorLoss::AbsoluteError => Some(0.5),
            BoostingRegressorLoss::Quantile => Some(self.quantile),
            _ => None,
        })
    }
}
