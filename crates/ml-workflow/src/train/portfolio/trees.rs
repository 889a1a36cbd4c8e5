//! Forests and boosters.

use ml_catalog::Algorithm;
use ml_ensemble::*;
use ml_model::MetricName;

use super::{FEWEST_ROWS_TO_STOP_EARLY, List};
use crate::candidate::Preprocessing;
use crate::train::budget::Booster;
use crate::train::options::Effort::{Normal, Quick, Thorough};
use crate::train::shape::AFFORDABLE_CELLS;

/// Gives a booster of any type the settings that all share, from its steps and its style.
macro_rules! sized {
    ($booster:expr, $steps:ident, $style:ident) => {{
        let own = $booster.learning_rate($steps.rate).max_iter($steps.rounds).subsample(0.8);
        let own = own.max_leaf_nodes($steps.leaves).max_bins($steps.bins);
        let own = own.max_features_per_tree($steps.per_tree).max_features($steps.per_split);
        let own = own.min_samples_leaf($style.leaf).random_thresholds($style.is_random);
        own.early_stopping(true).validation_fraction(0.2)
    }};
}

impl List<'_> {
    pub(super) fn forests(&mut self) {
        let (shape, leaf) = (self.shape, 1 + self.shape.rows / 8000);
        let features =
            |share| if shape.is_wide() { MaxFeatures::Sqrt } else { MaxFeatures::Share(share) };
        let usual = if self.effort == Thorough { 300 } else { 100 };
        // A leaf may have a number for each output, and about every second row or group of rows makes one.
        let trees = (2 * AFFORDABLE_CELLS / (shape.rows / leaf * shape.outputs)).min(usual);
        if trees < 30 {
            return;
        }
        let forests = both!(RandomForestClassifier::new(), RandomForestRegressor::new(), |own| {
            own.n_estimators(trees).min_samples_leaf(leaf.max(2)).max_features(features(0.33))
        });
        self.add(("forest", Quick), forests, &shape.means(3));
        let extra_trees = both!(ExtraTreesClassifier::new(), ExtraTreesRegressor::new(), |own| {
            own.n_estimators(trees).min_samples_leaf(leaf).max_features(features(0.5))
        });
        // Random thresholds cannot be served from bins, so these trees cost several times as much.
        self.add(
            ("extra-trees", if shape.rows * shape.columns <= 150_000 { Normal } else { Thorough }),
            extra_trees,
            &shape.means(3),
        );
    }

    pub(super) fn rankers(&mut self) {
        let top = if let MetricName::Ndcg(k) = self.metric { k.into() } else { 10 };
        for (place, leaves, features, style) in
            [(("ranker", Quick), 31, 0.5, PLAIN), (("ranker-random", Normal), 31, 0.7, RANDOM)]
        {
            let steps = Booster { leaves, features }.steps(self.shape, self.effort);
            let own = sized!(HistGradientBoostingRanker::new().ndcg_at(top), steps, style);
            // The metric of a few groups is rough, so it is slow to show that it has stopped rising.
            let own = own.n_iter_no_change(3 * steps.patience);
            self.add(place, [Algorithm::of(own)], &Preprocessing::new());
        }
    }

    pub(super) fn boosters(&mut self, has_trends: bool) {
        let (shape, effort, plain) = (self.shape, self.effort, Preprocessing::new());
        let (classifier, regressor) =
            (HistGradientBoostingClassifier::new(), HistGradientBoostingRegressor::new());
        let regressor = match self.quantile {
            Some(quantile) if self.metric == MetricName::Pinball => {
                regressor.loss(BoostingRegressorLoss::Quantile).quantile(quantile)
            }
            Some(_) => regressor.loss(BoostingRegressorLoss::AbsoluteError),
            None => regressor,
        };
        if shape.rows < FEWEST_ROWS_TO_STOP_EARLY {
            return self.add(("boosting", Quick), both!(classifier, regressor, |own| own), &plain);
        }
        let mut add = |place, leaves, features, style: Style, preprocessing: &Preprocessing| {
            let steps = Booster { leaves, features }.steps(shape, effort);
            let boosters = both!(classifier.clone(), regressor.clone(), |own| {
                let own = sized!(own, steps, style).n_iter_no_change(steps.patience);
                own.grow_policy(style.policy)
                    .random_strength(style.noise)
                    .l2_regularization(style.penalty)
            });
            self.add(place, boosters, preprocessing);
        };
        let (is_large, unless_wide) =
            (shape.rows >= 5000, if shape.is_wide() { Thorough } else { Normal });
        // A combination of columns cannot be kept monotone.
        let combines = usize::from(!has_trends && !shape.is_sparse);
        let small_leaves = Style { leaf: Some(5), ..PLAIN };
        // Each class or target has its own trees, which slow every prediction.
        let unless_broad = if shape.outputs > 5 { Thorough } else { unless_wide };
        add(("shallow", unless_broad), 6, 0.3, small_leaves, &plain);
        add(("symmetric", unless_wide), if is_large { 32 } else { 16 }, 0.5, SYMMETRIC, &plain);
        add(("boosting", Quick), 31, 0.5, PLAIN, &plain);
        add(("random-pairs", unless_wide), 31, 0.7, RANDOM, &plain.clone().pairs(12 * combines));
        if shape.most_levels >= 3 && shape.outputs <= 10 {
            let crossed = shape.means(3).crosses(24 / shape.outputs * combines);
            let least = if shape.most_levels >= 16 { unless_broad } else { Thorough };
            add(("random-crosses", least), 31, 0.5, RANDOM, &crossed);
        }
        add(("random", Thorough), 31, 0.7, RANDOM, &plain);
        let paired = shape.means(3).pairs(12 * combines);
        add(("pairs", Thorough), 48, 0.3, Style { noise: 1.0, ..small_leaves }, &paired);
        add(("deep", Thorough), 127, 0.4, NOISY, &plain);
        if shape.is_skewed {
            add(
                ("boosting-log", if is_large { Normal } else { Thorough }),
                31,
                0.5,
                NOISY,
                &plain.clone().log_target(true),
            );
        }
    }
}

/// How a booster's trees are grown and restrained.
#[derive(Clone, Copy)]
struct Style {
    policy: GrowPolicy,
    noise: f64,
    penalty: f64,
    leaf: Option<usize>,
    is_random: bool,
}

const PLAIN: Style =
    Style { policy: GrowPolicy::LeafWise, noise: 0.0, penalty: 1.0, leaf: None, is_random: false };
const NOISY: Style = Style { noise: 1.0, ..PLAIN };
const SYMMETRIC: Style =
    Style { policy: GrowPolicy::Symmetric, noise: 1.0, penalty: 3.0, leaf: Some(1), ..PLAIN };
const RANDOM: Style = Style { is_random: true, leaf: Some(5), ..PLAIN };
