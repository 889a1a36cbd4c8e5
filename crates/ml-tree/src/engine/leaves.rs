//! What all models made of trees have in common.

use ml_core::{Abilities, Classes, Numbers, Result, ScaleInvariance, Target, Vectors, check};

/// A target whose prediction a leaf can hold.
pub trait LeafTarget: Target {
    /// Whether a leaf holds the share of each class.
    const IS_CLASS: bool = false;

    /// Whether `width` numbers, which are the finite `stored` ones and zeros, are a prediction of this kind.
    fn is_prediction(width: usize, stored: &[f64]) -> bool;
}

impl LeafTarget for Numbers {
    fn is_prediction(width: usize, _: &[f64]) -> bool {
        width == 1
    }
}

impl LeafTarget for Vectors {
    fn is_prediction(width: usize, _: &[f64]) -> bool {
        width > 0
    }
}

impl LeafTarget for Classes {
    const IS_CLASS: bool = true;

    fn is_prediction(width: usize, shares: &[f64]) -> bool {
        width >= 2
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
            && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9
    }
}

/// The abilities of a learner that looks at features only through splits.
pub fn abilities() -> Abilities {
    Abilities::new()
        .missing_values(true)
        .categories(true)
        .sparse(true)
        .scale_invariance(ScaleInvariance::PerColumn)
}

/// Each feature's share of the `gains` of all splits, or zeros if nothing was gained.
pub fn importances(n_features: usize, gains: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
    let mut sums = vec![0.0; n_features];
    gains.into_iter().for_each(|(feature, gain)| sums[feature] += gain);
    let total: f64 = sums.iter().sum();
    if total > 0.0 {
        sums.iter_mut().for_each(|sum| *sum /= total);
    }
    sums
}

/// Fails unless saved `importances` are one share for each feature.
pub fn check_importances(importances: &[f64], n_features: usize) -> Result<()> {
    let are_shares = importances.iter().all(|share| (0.0..=1.0).contains(share));
    check::saved(are_shares && importances.len() == n_features, "invalid feature importances")
}
