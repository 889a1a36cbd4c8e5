//! The types of settings that single trees and forests share.

use ml_core::settings::{IntoSetting, Parameter, Value};
use ml_core::{Result, check};

ml_core::choice! {
    /// How mixed the classes of a node are, given their shares p.
    pub enum ClassifierCriterion {
        /// 1 − Σ p².
        Gini = "gini",
        /// −Σ p log₂ p.
        Entropy = "entropy",
    }
}

ml_core::choice! {
    /// How spread out the targets of a node are.
    pub enum RegressorCriterion {
        /// The variance. Leaves predict the mean.
        SquaredError = "squared_error",
        /// The mean distance from the median, which leaves predict. Several times slower.
        AbsoluteError = "absolute_error",
    }
}

ml_core::choice! {
    /// Which cuts of a feature a split tries.
    pub enum TreeSplitter {
        /// All of them.
        Best = "best",
        /// One, drawn at random.
        Random = "random",
    }
}

/// How many features a split chooses from. They are drawn at random for each split, and more are
/// drawn if none of them can be split.
///
/// Builder methods also take a `usize` as a count and an `f64` as a share.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum MaxFeatures {
    /// Every feature.
    All,
    /// The square root of their number, rounded down.
    Sqrt,
    /// The binary logarithm of their number, rounded down.
    Log2,
    /// So many, or all if there are fewer.
    Count(usize),
    /// This share of them, rounded down; for the splits of boosted trees, up.
    Share(f64),
}

impl MaxFeatures {
    /// How many of `n_features` this is: at least one. Fails if a count or share is out of range.
    pub fn of(self, n_features: usize) -> Result<usize> {
        // The slack keeps a product such as 0.29 × 100 from rounding down to 28.
        self.count(n_features, |product| (product + 1e-9).floor())
    }

    /// Like [`of`](Self::of), but a share is rounded up, as it is in boosting.
    pub fn rounded_up(self, n_features: usize) -> Result<usize> {
        self.count(n_features, |product| (product - 1e-9).ceil())
    }

    fn count(self, n_features: usize, round: fn(f64) -> f64) -> Result<usize> {
        let wanted = match self {
            Self::All => n_features,
            Self::Sqrt => n_features.isqrt(),
            Self::Log2 => n_features.max(1).ilog2() as usize,
            Self::Count(count) => check::at_least("max_features", count, 1).map(|()| count)?,
            Self::Share(share) => {
                check::share("max_features", share)?;
                round(share * n_features as f64) as usize
            }
        };
        Ok(wanted.min(n_features).max(1))
    }
}

impl IntoSetting<MaxFeatures> for usize {
    fn into_setting(self) -> MaxFeatures {
        MaxFeatures::Count(self)
    }
}

impl IntoSetting<MaxFeatures> for f64 {
    fn into_setting(self) -> MaxFeatures {
        MaxFeatures::Share(self)
    }
}

impl Parameter for MaxFeatures {
    fn expected() -> String {
        "all, sqrt, log2, a count such as 3, or a share such as 0.5".to_owned()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::All => Value::parse("all"),
            Self::Sqrt => Value::parse("sqrt"),
            Self::Log2 => Value::parse("log2"),
            Self::Count(count) => count.to_value(),
            Self::Share(share) => share.to_value(),
        }
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::None => Some(Self::All),
            Value::Integer(_) => usize::from_value(value).map(Self::Count),
            Value::Number(share) => Some(Self::Share(*share)),
            _ => [Self::All, Self::Sqrt, Self::Log2]
                .into_iter()
                .find(|named| value.is_word(&named.to_value().to_string())),
        }
    }
}

/// Declares the settings of a learner that grows CART trees: the fields in the first braces, the
/// limits on growth, and the fields in the second braces. Adds a private `rules` method.
#[doc(hidden)]
#[macro_export]
macro_rules! cart_settings {
    ($(#[$meta:meta])* pub struct $name:ident { $($first:tt)* } { $($last:tt)* }) => {
        ::ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($first)*
                /// The most splits from the root to a leaf. Set it if the model overfits, or for a
                /// tree that is small enough to read.
                max_depth: Option<usize> = None,
                /// The fewest rows that a node needs to be split. Raise it if the model overfits.
                ///
                /// A row counts as its weight, rounded, but as at least 1; scikit-learn counts
                /// every row as 1.
                min_samples_split: usize = 2,
                /// The fewest rows in a leaf, counted as for `min_samples_split`. Raise it for a
                /// noisy target, for smoother probabilities, or for a smaller model.
                min_samples_leaf: usize = 1,
                /// The least share of the total weight in a leaf. Use it in place of
                /// `min_samples_leaf` where the weights are very uneven.
                min_weight_fraction_leaf: f64 = 0.0,
                /// The most leaves in a tree, which then makes its best splits first. Set it to cap
                /// the size of the model.
                max_leaf_nodes: Option<usize> = None,
                /// The least that a split must lower the impurity, times its node's share of the
                /// weight. Raise it to leave out splits that gain little.
                min_impurity_decrease: f64 = 0.0,
                /// The price of a leaf in cost-complexity pruning, or 0 for no pruning. Raise it,
                /// by cross-validation, to cut back a tree that overfits.
                ccp_alpha: f64 = 0.0,
                $($last)*
                /// The seed of the random choices. Change it to see how much the result depends on
                /// chance.
                seed: u64 = ::ml_core::random::DEFAULT_SEED,
            }
        }

        impl $name {
            fn rules(&self, splitting: $crate::engine::Splitting) -> $crate::engine::CartRules {
                $crate::engine::CartRules {
                    splitting,
                    max_depth: self.max_depth,
                    min_samples_split: self.min_samples_split,
                    min_samples_leaf: self.min_samples_leaf,
                    min_weight_fraction_leaf: self.min_weight_fraction_leaf,
                    max_features: self.max_features,
                    max_leaf_nodes: self.max_leaf_nodes,
                    min_impurity_decrease: self.min_impurity_decrease,
                    ccp_alpha: self.ccp_alpha,
                }
            }
        }
    };
}
