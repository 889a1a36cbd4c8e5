//! Gradient boosting on histograms (Friedman, 2001; Ke et al., 2017).
//!
//! It minimises Σ wᵢ · loss(yᵢ, F(xᵢ)) over sums F of small trees. Each round adds a tree, or one for
//! each class, that takes a shortened Newton step on that sum.
//!
//! A fit sees its rows as one [`Part`](part::Part) in memory, and any others behind a [`Link`](link::Link). It asks
//! those only for exact sums, so the model is the same however the rows are divided.

mod booster;
mod custom;
mod imported;
mod in_memory;
mod interactions;
mod link;
mod model;
mod objective;
mod options;
mod part;
pub mod parts;
mod plan;
mod ranking;
mod run;
mod setup;
mod validation;

use ml_core::random::DEFAULT_SEED;
use ml_core::settings::Settings;
use ml_core::{
    Abilities, Batch, ClassWeight, Classes, Context, Learner, Numbers, Result, Rule, Samples, check,
};
use ml_tree::MaxFeatures;
use ml_tree::engine::{Coding, Encoded, RowWeights};

pub use self::custom::Derivatives;
pub use self::interactions::InteractionConstraints;
pub use self::model::{BoostingClassifierModel, BoostingRegressorModel};
pub use self::options::{BoostingFit, BoostingOptions};
use self::plan::Plan;
use self::setup::{Aim, Job};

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
        /// For the mean of a target above 0 whose spread grows in proportion to it, such as the size of a claim.
        /// Its logarithm is boosted.
        Gamma = "gamma",
        /// For the mean of an amount that is often exactly 0, such as a year's claims. Its logarithm is boosted.
        Tweedie = "tweedie",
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

/// Declares a booster's settings: those given, and then the common ones, of which two take their defaults.
macro_rules! boosting {
    (
        $(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }
        max_features_per_tree = $per_tree:expr, early_stopping = $stops:expr
    ) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// The share of each tree's correction that is applied, at most 1. Lower it, and
                /// raise `max_iter`, for a slower and usually more accurate fit.
                learning_rate: f64 = 0.1,
                /// The most rounds of boosting. Raise it if the validation loss is still falling at
                /// the end.
                max_iter: usize = 100,
                /// The most leaves in a tree. Raise it for a large table whose columns act
                /// together, and lower it if the model overfits.
                max_leaf_nodes: Option<usize> = Some(31),
                /// The most splits from the root to a leaf. Set it to limit how many columns can
                /// act together; 1 gives a sum of single columns' effects.
                max_depth: Option<usize> = None,
                /// The fewest rows in a leaf; if none, a sixteenth of the rows, from 1 to 20. Raise
                /// it for a noisy target.
                ///
                /// scikit-learn's fixed 20 cannot split fewer than 40 rows. A row counts as its
                /// weight, rounded, but as at least 1.
                min_samples_leaf: Option<usize> = None,
                /// The fewest rows that a node needs to be split, counted as for
                /// `min_samples_leaf`. Raise it if the model overfits.
                min_samples_split: usize = 2,
                /// The penalty on squared leaf values, in units of one row's weight, or for the
                /// Poisson loss of one event. Raise it to damp small leaves if the model overfits.
                ///
                /// scikit-learn's 0 lets leaves with little curvature take wild steps.
                l2_regularization: f64 = 1.0,
                /// The share of the rows that each round draws, without replacement. Try 0.5 to 0.8
                /// if the model overfits.
                subsample: f64 = 1.0,
                /// How many features each tree draws. Lower it for speed on a wide table, since the
                /// others cost that tree no time.
                max_features_per_tree: MaxFeatures = $per_tree,
                /// How many of its tree's features each split chooses from; a share is rounded up.
                /// Lower it if many columns are alike, or the model overfits.
                max_features: MaxFeatures = MaxFeatures::All,
                /// Whether trees grow best leaf first (leaf_wise), or ask one question at each
                /// depth (symmetric). Try symmetric on a small or noisy table.
                grow_policy: GrowPolicy = GrowPolicy::LeafWise,
                /// The noise on the scores of splits, which keeps early trees from fitting chance.
                /// Try 1, the size of a useless split's score, on a small or noisy table.
                ///
                /// As in CatBoost, it fades once rounds × `learning_rate` passes the logarithm of
                /// the number of rows.
                random_strength: f64 = 0.0,
                /// Whether each split tries one random threshold of each feature, as LightGBM's
                /// `extra_trees` does. Turn it on, with more rounds, for a smooth or noisy target.
                #[needs("grow_policy=leaf_wise", |s| s.grow_policy == GrowPolicy::LeafWise)]
                random_thresholds: bool = false,
                /// The most bins for a number column. Lower it for speed, or for a smoother fit.
                ///
                /// A column that is over nine tenths zeros gets fewer, in proportion. Each category
                /// has a bin of its own.
                max_bins: usize = 255,
                /// For each feature, 1 if the prediction may only rise with it, -1 if it may only
                /// fall, or else 0. Set it where you know the direction, as for price and demand.
                ///
                /// For two classes, the prediction is the probability of the second.
                monotonic_cst: Option<Vec<Monotonic>> = None,
                /// Which features may meet on the way to one leaf: `pairwise` for any two,
                /// `no_interactions` for none, or sets of columns such as `0 1; 2 3`. Set it for a
                /// model that is easier to explain.
                ///
                /// The columns in no set form one more.
                interaction_cst: Option<InteractionConstraints> = None,
                /// Whether validation rows choose the number of rounds; if none, they do from 50
                /// rows on. Turn it off to run exactly `max_iter` rounds.
                ///
                /// scikit-learn waits for 10,000 rows, and so overfits small tables.
                ///
                /// The rows are held out at random, in whole groups, or are the latest if the data has
                /// times. If that gives fewer than 2,000, up to ten disjoint folds are boosted side by
                /// side; more than five random ones, of a tenth or less, are joined in pairs. Up to
                /// 50,000 rows, and with times, the best number of rounds is then fitted to all rows.
                ///
                /// The copies that a weight stands for are held out together, except in a
                /// cross-tabulation. A row that outweighs a tenth of the table is always trained on.
                early_stopping: Option<bool> = $stops,
                /// The share of the rows that is held out for early stopping; a small table gets
                /// several such folds. On a large one, raise it if the number of rounds varies much
                /// between seeds.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                validation_fraction: f64 = 0.1,
                /// Boosting stops after so many rounds without a better validation loss. Raise it
                /// when you lower `learning_rate`.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                n_iter_no_change: usize = 10,
                /// The least fall in validation loss that counts, as a share of its fall so far.
                /// Raise it to stop sooner, with a smaller model.
                #[needs("early stopping", |s| s.early_stopping != Some(false))]
                tol: f64 = 1e-7,
                /// The seed of the random choices. Change it to see how much the result depends on
                /// chance.
                seed: u64 = DEFAULT_SEED,
            }
        }

        impl $name {
            fn plan(&self, context: &Context<'_>) -> Plan {
                Plan {
                    learning_rate: self.learning_rate,
                    max_iter: self.max_iter,
                    max_leaf_nodes: self.max_leaf_nodes,
                    max_depth: self.max_depth,
                    min_samples_leaf: self.min_samples_leaf,
                    min_samples_split: self.min_samples_split,
                    l2_regularization: self.l2_regularization,
                    subsample: self.subsample,
                    max_features_per_tree: self.max_features_per_tree,
                    max_features: self.max_features,
                    grow_policy: self.grow_policy,
                    random_strength: self.random_strength,
                    random_thresholds: self.random_thresholds,
                    max_bins: self.max_bins,
                    monotonic_cst: self.monotonic_cst.clone(),
                    interaction_cst: self.interaction_cst.clone(),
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
        /// What is minimised: log_loss, or exponential as in AdaBoost. Keep log_loss unless you
        /// want the worst mistakes to weigh far more.
        loss: BoostingClassifierLoss = BoostingClassifierLoss::LogLoss,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
    max_features_per_tree = MaxFeatures::All, early_stopping = None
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
        /// What is minimised: squared_error, absolute_error, huber, quantile, poisson, gamma or
        /// tweedie. Use absolute_error or huber if the target has outliers, quantile for a bound,
        /// poisson for counts, gamma for positive amounts, and tweedie for amounts that are often
        /// 0.
        loss: BoostingRegressorLoss = BoostingRegressorLoss::SquaredError,
        /// The share of targets that should lie below the prediction. Use 0.9 for a value that nine
        /// in ten stay under, or 0.5 for the median.
        #[needs("loss=quantile", |s| s.loss == BoostingRegressorLoss::Quantile)]
        quantile: f64 = 0.5,
        /// The share of each round's residuals that the Huber loss counts as squared. Lower it if
        /// outliers are many.
        #[needs("loss=huber", |s| s.loss == BoostingRegressorLoss::Huber)]
        alpha: f64 = 0.9,
        /// The power of the mean that the Tweedie variance grows with, between 1 and 2. Go towards
        /// 1 for a target like counts, and towards 2 for one like amounts with a long tail.
        #[needs("loss=tweedie", |s| s.loss == BoostingRegressorLoss::Tweedie)]
        power: f64 = 1.5,
    }
    max_features_per_tree = MaxFeatures::All, early_stopping = None
}

boosting! {
    /// LambdaMART (Burges, 2010): boosted trees whose scores order the rows of each group, such as the results of
    /// a search.
    ///
    /// A target is a grade of relevance, at least 0, whose gain in NDCG is 2^grade − 1. Without groups, all rows
    /// form one. Early stopping holds out whole groups, and its loss is 1 less their mean NDCG.
    ///
    /// ```
    /// use ml_ensemble::{HistGradientBoostingRanker, prelude::*};
    ///
    /// let x = DMatrix::from_fn(200, 1, |row, _| (row % 5) as f64);
    /// let queries: Vec<usize> = (0..200).map(|row| row / 5).collect();
    /// let data = Dataset::regression(&x, x.as_slice())?.groups(&queries)?;
    /// let scores = HistGradientBoostingRanker::new().fit_dataset(&data)?.predict(&dmatrix![1.0; 4.0])?;
    /// assert!(scores[0] < scores[1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct HistGradientBoostingRanker {
        /// A pair of rows is learned from only if one is among so many with the highest scores in
        /// their group. Keep it somewhat above the number of results that users see.
        truncation: usize = 30,
        /// The number of top rows whose NDCG is the measure of each round. Set it to the number of
        /// results that users see.
        ndcg_at: usize = 10,
    }
    max_features_per_tree = MaxFeatures::Share(0.3), early_stopping = Some(false)
}

impl HistGradientBoostingClassifier {
    /// [`learn`](Learner::learn) with rows to stop on, an earlier model to continue, or a loss of your own.
    pub fn learn_with(
        &self,
        data: &Samples<'_, Classes>,
        options: &BoostingOptions<'_, Classes, BoostingClassifierModel>,
        context: &Context<'_>,
    ) -> Result<BoostingFit<BoostingClassifierModel>> {
        self.job(data.target().n_classes(), context)?.fit_in_memory(data, options, None, context)
    }

    #[doc(hidden)]
    pub fn job(&self, n_classes: usize, context: &Context<'_>) -> Result<Job> {
        self.check_used()?;
        let aim =
            Aim::Classes { loss: self.loss, class_weight: self.class_weight.clone(), n_classes };
        Job::new(self.plan(context), aim)
    }
}

impl Learner for HistGradientBoostingClassifier {
    type Target = Classes;
    type Model = BoostingClassifierModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.job(data.target().n_classes(), context)?.learn(data, None, context)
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
            |own, shared| {
                own.job(data.target().n_classes(), context)?.learn(data, Some(shared), context)
            },
        );
    }

    fn abilities(&self) -> Abilities {
        self.plan(&Context::new()).abilities()
    }
}

impl HistGradientBoostingRegressor {
    /// [`learn`](Learner::learn) with rows to stop on, an earlier model to continue, offsets, or a loss of your own.
    pub fn learn_with(
        &self,
        data: &Samples<'_, Numbers>,
        options: &BoostingOptions<'_, Numbers, BoostingRegressorModel>,
        context: &Context<'_>,
    ) -> Result<BoostingFit<BoostingRegressorModel>> {
        self.job(context)?.fit_in_memory(data, options, None, context)
    }

    #[doc(hidden)]
    pub fn job(&self, context: &Context<'_>) -> Result<Job> {
        self.check_used()?;
        let Self { loss, quantile, alpha, power, .. } = *self;
        check::proper_fraction("quantile", quantile)?;
        check::proper_fraction("alpha", alpha)?;
        if !(power > 1.0 && power < 2.0) {
            return Err(ml_core::Error::parameter("power", power, "above 1 and below 2"));
        }
        Job::new(self.plan(context), Aim::Numbers { loss, quantile, alpha, power })
    }
}

impl Learner for HistGradientBoostingRegressor {
    type Target = Numbers;
    type Model = BoostingRegressorModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.job(context)?.learn(data, None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        Encoded::share(
            batch,
            |a, b| a.max_bins == b.max_bins,
            |first| Ok((RowWeights::new(data), Coding::BinsByShare(first.max_bins))),
            |own, shared| own.job(context)?.learn(data, Some(shared), context),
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

impl HistGradientBoostingRanker {
    /// [`learn`](Learner::learn) with groups to stop on, or an earlier model to continue.
    pub fn learn_with(
        &self,
        data: &Samples<'_, Numbers>,
        options: &BoostingOptions<'_, Numbers, BoostingRegressorModel>,
        context: &Context<'_>,
    ) -> Result<BoostingFit<BoostingRegressorModel>> {
        self.job(context)?.fit_in_memory(data, options, None, context)
    }

    #[doc(hidden)]
    pub fn job(&self, context: &Context<'_>) -> Result<Job> {
        self.check_used()?;
        check::at_least("truncation", self.truncation, 1)?;
        check::at_least("ndcg_at", self.ndcg_at, 1)?;
        Job::new(
            self.plan(context),
            Aim::Ranks { truncation: self.truncation, ndcg_at: self.ndcg_at },
        )
    }
}

impl Learner for HistGradientBoostingRanker {
    type Target = Numbers;
    type Model = BoostingRegressorModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.job(context)?.learn(data, None, context)
    }

    fn abilities(&self) -> Abilities {
        let reason =
            "a weight scales a row's pull, where copies would also push other rows down the list";
        self.plan(&Context::new()).abilities().exempt(Rule::Weights, reason)
    }
}
