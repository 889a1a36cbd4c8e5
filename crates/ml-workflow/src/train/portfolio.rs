//! The candidates that are compared when no model is named.
//!
//! No family wins everywhere, so each has a few settings that differ enough to be worth blending.
//! `cargo xtask portfolio` measures what each gains and costs.

use ml_bayes::{LinearDiscriminantAnalysis, MixedNb, QuadraticDiscriminantAnalysis};
use ml_catalog::{Algorithm, Form, Task};
use ml_ensemble::*;
use ml_linear::{Lasso, LogisticRegression, QuantileRegressor, Ridge};
use ml_model::MetricName;
use ml_model::internal::Measure;
use ml_neighbors::{KNeighborsClassifier, KNeighborsRegressor, NeighborWeights};
use ml_neural::{MlpClassifier, MlpLoss, MlpRegressor};
use ml_svm::{Svc, Svr};

use super::budget::Booster;
use super::options::Effort::{self, Normal, Quick, Thorough};
use super::options::Trainer;
use super::shape::Shape;
use crate::candidate::{Candidate, CategoryCoding, NumberCoding, Preprocessing, TextCoding};

/// With fewer rows, a validation fold is too small to stop training by.
const FEWEST_ROWS_TO_STOP_EARLY: usize = 60;
/// With more classes, a tree or a curve for each costs far more than it gains.
const MANY_CLASSES: usize = 100;
/// A candidate may spread any table over so many cells (256 MiB), and a larger one over thrice its own.
const AFFORDABLE_CELLS: usize = 1 << 25;

/// A classifier and a regressor that are given the same settings.
macro_rules! both {
    ($classifier:expr, $regressor:expr, |$own:ident| $settings:expr) => {
        [
            Algorithm::of({
                let $own = $classifier;
                $settings
            }),
            Algorithm::of({
                let $own = $regressor;
                $settings
            }),
        ]
    };
}

/// A candidate and its place in the portfolio.
pub(super) struct Place {
    /// The same on every table, whatever its settings there.
    pub(super) role: &'static str,
    /// The least effort at which it is tried.
    pub(super) least: Effort,
    pub(super) candidate: Candidate,
}

/// Simpler candidates come first, because they win ties.
pub(super) fn portfolio(
    trainer: &Trainer,
    shape: &Shape,
    form: Form,
    measure: Measure<'_>,
) -> Vec<Place> {
    let quantile = match measure.loss() {
        MetricName::Mae | MetricName::MedianError | MetricName::Mape => Some(0.5),
        MetricName::Pinball => Some(measure.quantile),
        _ => None,
    };
    let candidates = vec![Place {
        role: "baseline",
        least: Quick,
        candidate: Candidate::new(measure.baseline(form)),
    }];
    let mut list =
        List { shape, effort: trainer.effort, form, metric: measure.loss(), quantile, candidates };
    if shape.has_classes && shape.outputs > MANY_CLASSES && !shape.is_sparse {
        list.for_many_classes();
        return list.candidates;
    }
    list.linear();
    if !shape.is_sparse {
        list.selective();
        list.additive();
    }
    // These cannot be kept monotone.
    if !shape.is_sparse && trainer.trends.is_empty() {
        if trainer.may_store_rows {
            list.by_distance()
        } else {
            list.fourier()
        }
        list.forests();
    }
    if !shape.is_sparse
        || shape.columns <= 2000 && shape.outputs <= MANY_CLASSES
        || list.is_off_centre()
    {
        list.boosters(!trainer.trends.is_empty());
    }
    if measure.name.task() == Task::Rank {
        list.rankers();
    }
    if !shape.is_sparse && trainer.trends.is_empty() {
        list.networks();
    }
    list.candidates
}

impl Shape {
    /// Means of the target for the categories of at least so many `levels`. Each takes a column for each
    /// output, which is too many with many classes.
    fn means(&self, levels: usize) -> Preprocessing {
        let has_means = self.most_levels >= levels && self.outputs <= 10;
        Preprocessing::new().categories(if has_means {
            CategoryCoding::Target
        } else {
            CategoryCoding::Auto
        })
    }

    /// Whether the fit to all rows has room for so many prepared columns.
    fn affords(&self, width: usize) -> bool {
        width <= (AFFORDABLE_CELLS / self.rows).max(3 * self.columns)
    }

    /// Whether rows are too few for a network to be relied on, and one more simple model costs next to nothing.
    fn is_small(&self) -> bool {
        self.rows < 1000
    }

    pub(super) fn is_wide(&self) -> bool {
        self.columns > 150
    }
}

fn summary_if(applies: bool) -> TextCoding {
    if applies { TextCoding::Summary } else { TextCoding::Auto }
}

/// To the two digits that a person would type.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

struct List<'a> {
    shape: &'a Shape,
    effort: Effort,
    form: Form,
    metric: MetricName,
    /// The quantile that the metric rewards, if it does not reward the mean.
    quantile: Option<f64>,
    candidates: Vec<Place>,
}

impl List<'_> {
    /// Whether the metric rewards a quantile that no model of the mean comes near.
    fn is_off_centre(&self) -> bool {
        self.quantile.is_some_and(|quantile| quantile != 0.5)
    }

    /// Adds those of the `algorithms` that do the task, from the `least` effort on.
    fn add(
        &mut self,
        (role, least): (&'static str, Effort),
        algorithms: impl IntoIterator<Item = Algorithm>,
        preprocessing: &Preprocessing,
    ) {
        for algorithm in algorithms {
            let is_aimed = !self.is_off_centre() || algorithm.abilities().quantile == self.quantile;
            if algorithm.fits(self.form) && is_aimed {
                let preprocessing = preprocessing.clone();
                let candidate = Candidate { preprocessing, ..Candidate::new(algorithm) };
                self.candidates.push(Place { role, least, candidate });
            }
        }
    }

    /// Logistic regression and its counterpart for numbers.
    fn add_linear(&mut self, place: (&'static str, Effort), c: f64, preprocessing: &Preprocessing) {
        let (logistic, ridge) =
            (LogisticRegression::new().c(c).tol(1e-6), Ridge::new().alpha(1.0 / c).tol(1e-5));
        self.add(place, [Algorithm::of(logistic), Algorithm::of(ridge)], preprocessing);
    }

    fn linear(&mut self) {
        let shape = self.shape;
        let is_mixed = shape.has_text && !shape.is_all_text;
        let many_terms = shape.is_all_text || shape.is_sparse;
        let penalties: &[_] = match (many_terms, shape.is_wide()) {
            (true, _) => &[
                ("linear-stiff", Normal, 0.3),
                ("linear", Quick, 3.0),
                ("linear-loosest", Thorough, 30.0),
            ],
            (_, true) => &[
                ("linear-stiff", Normal, 0.001),
                ("linear", Quick, 0.01),
                ("linear-loose", Normal, 0.1),
                ("linear-loosest", Thorough, 1.0),
            ],
            _ => &[
                ("linear-stiffest", Thorough, 0.001),
                ("linear-stiff", Normal, 0.02),
                ("linear", Quick, 0.2),
                ("linear-loose", Normal, 10.0),
                ("linear-loosest", Thorough, 1000.0),
            ],
        };
        let width = shape.columns + shape.indicators;
        let with_terms = if shape.affords(width) { Preprocessing::new() } else { shape.means(16) };
        let usual = with_terms.clone().text(summary_if(is_mixed));
        penalties.iter().for_each(|&(role, least, c)| self.add_linear((role, least), c, &usual));
        if is_mixed {
            self.add_linear(("terms", Normal), 0.05, &with_terms);
            self.add_linear(("terms-loose", Thorough), 1.0, &with_terms);
        }
        if many_terms || shape.is_wide() {
            return;
        }
        // Exact relations, as in measurements without noise, bear no penalty at all.
        self.add(("exact", Quick), [Algorithm::of(Ridge::new().alpha(1e-6))], &usual);
        if let Some(quantile) = self.quantile.filter(|_| width <= 200) {
            let line = Algorithm::of(QuantileRegressor::new().quantile(quantile));
            self.add(("quantile", Quick), [line.clone()], &usual);
            self.add(
                ("quantile-log", Quick),
                shape.is_skewed.then_some(line),
                &usual.log_target(true),
            );
        }
    }

    /// Linear models that pick a few columns, where there are too many for the rows. Among p columns of
    /// noise the largest gradient is about √(2 ln p / n) times the target's spread; the penalty is half that.
    fn selective(&mut self) {
        let shape = self.shape;
        if !shape.is_wide() || 2 * shape.columns < shape.rows || shape.outputs > 10 {
            return;
        }
        let (rows, summary) =
            (shape.rows as f64, Preprocessing::new().text(summary_if(shape.has_text)));
        let penalty = 0.5 * (2.0 * (shape.columns as f64).ln() / rows).sqrt();
        // A class's indicator has a spread of at most a half.
        let logistic = LogisticRegression::new()
            .l1_ratio(1.0)
            .c(rounded(1.0 / (0.5 * penalty * rows)))
            .tol(1e-4);
        let lasso =
            (shape.spread > 0.0).then(|| Lasso::new().alpha(rounded(penalty * shape.spread)));
        self.add(
            ("selective", Quick),
            [Algorithm::of(logistic)].into_iter().chain(lasso.map(Algorithm::of)),
            &summary,
        );
    }

    /// Models whose cost hardly grows with the classes, and that need few rows of each.
    fn for_many_classes(&mut self) {
        let (shape, plain) = (self.shape, Preprocessing::new());
        self.add(("naive-bayes", Quick), [Algorithm::of(MixedNb::new())], &plain);
        let components = plain.clone().components(shape.is_wide().then_some(128));
        self.add(("lda", Quick), [Algorithm::of(LinearDiscriminantAnalysis::new())], &components);
        if shape.columns + shape.indicators <= 32 {
            self.add(
                ("qda", Normal),
                [Algorithm::of(QuadraticDiscriminantAnalysis::new())],
                &plain,
            );
        }
        let needs_terms = if shape.has_text { Quick } else { Thorough };
        self.add(
            ("linear-loose", needs_terms),
            [Algorithm::of(LogisticRegression::new().c(10.0).tol(1e-4))],
            &plain,
        );
        self.forests();
        self.networks();
    }

    /// Linear models of bent columns.
    fn additive(&mut self) {
        let (shape, splines) = (self.shape, Preprocessing::new().numbers(NumberCoding::Splines));
        if shape.is_wide() {
            return;
        }
        self.add_linear(
            ("ranks", Normal),
            1.0,
            &shape.means(16).numbers(NumberCoding::Normal).text(summary_if(shape.has_text)),
        );
        if !shape.affords(8 * shape.columns + shape.indicators) {
            return;
        }
        if shape.columns * shape.outputs <= 500 {
            self.add_linear(
                ("splines", if shape.is_small() { Normal } else { Thorough }),
                0.1,
                &splines,
            );
            self.add_linear(
                ("splines-loose", Normal),
                1.5,
                &shape.means(16).numbers(NumberCoding::Splines),
            );
        }
        if shape.is_skewed {
            self.add(
                ("splines-log", Normal),
                [Algorithm::of(Ridge::new())],
                &splines.log_target(true),
            );
        }
    }

    /// Linear models of random Fourier features, which stand in for a kernel machine and keep no rows.
    fn fourier(&mut self) {
        let shape = self.shape;
        if !(30..=12_000).contains(&shape.rows) || shape.outputs > 40 {
            return;
        }
        let (columns, most) = match shape.is_wide() {
            true => (shape.means(16).numbers(NumberCoding::Ranks).components(64), 2048),
            false => (shape.means(16), 512),
        };
        let (logistic, ridge) =
            (LogisticRegression::new().c(20.0).tol(1e-4), Ridge::new().alpha(0.2).tol(1e-5));
        let features = columns.fourier((shape.rows / 2).next_power_of_two().clamp(128, most));
        let least = if shape.is_small() || shape.is_wide() { Normal } else { Thorough };
        self.add(("fourier", least), [Algorithm::of(logistic), Algorithm::of(ridge)], &features);
    }

    /// These cost rows × rows, and seldom win on large tables.
    fn by_distance(&mut self) {
        let (shape, scale) = (self.shape, if self.effort == Thorough { 2 } else { 1 });
        let means = shape.means(16);
        let ranks = means
            .clone()
            .numbers(NumberCoding::Ranks)
            .components((shape.columns > 64).then_some(64));
        for (role, least, k) in
            [("knn-many", Thorough, 40), ("knn", Quick, 10), ("knn-few", Thorough, 3)]
        {
            if (3 * k..=25_000 * scale).contains(&shape.rows) {
                let nearest =
                    both!(KNeighborsClassifier::new(), KNeighborsRegressor::new(), |own| {
                        own.n_neighbors(k).weights(NeighborWeights::Distance)
                    });
                self.add((role, least), nearest, &ranks);
            }
        }
        if (30..=6000 * scale).contains(&shape.rows) && shape.outputs <= 40 {
            let (usual, other) = if shape.is_wide() { (&ranks, &means) } else { (&means, &ranks) };
            // For numbers, the default C follows the target's spread.
            self.add(("svm", Normal), both!(Svc::new().c(3.0), Svr::new(), |own| own), usual);
            self.add(("svm-other", Thorough), both!(Svc::new(), Svr::new(), |own| own), other);
        }
    }

    fn forests(&mut self) {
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

    fn networks(&mut self) {
        let (shape, effort, plain) = (self.shape, self.effort, Preprocessing::new());
        // Each of several targets gets its own.
        let fits = if self.form == self.form.simpler() { 1 } else { shape.outputs };
        let is_too_large = fits > 10 || shape.columns > 2000;
        if shape.rows < FEWEST_ROWS_TO_STOP_EARLY || shape.is_all_text || is_too_large {
            return;
        }
        let regressor = match self.quantile {
            Some(quantile) => MlpRegressor::new().loss(MlpLoss::Quantile).quantile(quantile),
            None => MlpRegressor::new(),
        };
        let mut add = |place, (count, size), rate, preprocessing: &Preprocessing| {
            let count = if effort == Thorough { count + 1 } else { count };
            let networks = both!(MlpClassifier::new(), regressor.clone(), |own| {
                let own = own.n_networks(count).layer_size(size).learning_rate(rate);
                let own = own.periodic(preprocessing.numbers == NumberCoding::Auto);
                own.max_iter(effort.epochs(shape, fits, count, size)).early_stopping(true)
            });
            self.add(place, networks, preprocessing);
        };
        let is_costly = shape.is_wide() || fits > 1 || shape.outputs > MANY_CLASSES;
        let unless_costly = if is_costly { Thorough } else { Normal };
        add(
            ("network-ranks", unless_costly),
            (2, 64),
            0.06,
            &plain.clone().numbers(NumberCoding::Normal),
        );
        add(("network", unless_costly), (3, 64), 0.06, &plain);
        add(("network-wide", Normal), (2, 96), 0.1, &plain);
    }

    fn rankers(&mut self) {
        let top = if let MetricName::Ndcg(k) = self.metric { k.into() } else { 10 };
        for (place, leaves, features, style) in
            [(("ranker", Quick), 31, 0.5, PLAIN), (("ranker-random", Normal), 31, 0.7, RANDOM)]
        {
            let steps = Booster { leaves, features }.steps(self.shape, self.effort);
            let own = HistGradientBoostingRanker::new()
                .ndcg_at(top)
                .learning_rate(steps.rate)
                .subsample(0.8);
            let own = own
                .max_leaf_nodes(steps.leaves)
                .max_bins(steps.bins)
                .min_samples_leaf(style.leaf)
                .random_thresholds(style.is_random);
            let own = own
                .max_features_per_tree(steps.per_tree)
                .max_features(steps.per_split)
                .max_iter(steps.rounds);
            // The metric of a few groups is rough, so it is slow to show that it has stopped rising.
            let own = own
                .early_stopping(true)
                .validation_fraction(0.2)
                .n_iter_no_change(3 * steps.patience);
            self.add(place, [Algorithm::of(own)], &Preprocessing::new());
        }
    }

    fn boosters(&mut self, has_trends: bool) {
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
                let own = own.learning_rate(steps.rate).max_iter(steps.rounds).subsample(0.8);
                let own = own
                    .max_leaf_nodes(steps.leaves)
                    .max_bins(steps.bins)
                    .min_samples_leaf(style.leaf);
                let own = own.max_features_per_tree(steps.per_tree).max_features(steps.per_split);
                let own = own
                    .grow_policy(style.policy)
                    .random_strength(style.noise)
                    .random_thresholds(style.is_random)
                    .l2_regularization(style.penalty);
                own.early_stopping(true).validation_fraction(0.2).n_iter_no_change(steps.patience)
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
