//! The candidates that are compared when no model is named.
//!
//! No family wins everywhere, so each has a few settings that differ enough to be worth blending.

use super::Effort::{self, Normal, Quick, Thorough};
use super::budget::Booster;
use super::shape::Shape;
use crate::MetricName;

/// With fewer rows, a validation fold is too small to stop boosting by.
const FEWEST_ROWS_TO_STOP_EARLY: usize = 60;

/// With more classes, a tree or a curve for each costs far more than it gains.
const MANY_CLASSES: usize = 100;
/// A candidate may spread any table over so many cells (256 MiB), and a larger one over thrice its own.
const AFFORDABLE_CELLS: usize = 1 << 25;

/// Each candidate as its model and `name=value` pairs. Simpler ones come first, because they win ties.
/// Those whose model does not do the task are to be passed over.
pub(super) fn portfolio(
    shape: &Shape,
    effort: Effort,
    metric: Option<MetricName>,
    may_store_rows: bool,
) -> Vec<String> {
    let mut list = List { effort, lines: vec!["baseline".to_owned()] };
    if shape.has_classes && shape.outputs > MANY_CLASSES && !shape.is_sparse {
        list.for_many_classes(shape);
        return list.lines;
    }
    list.linear(shape);
    if !shape.is_sparse {
        list.selective(shape);
        list.additive(shape);
        if may_store_rows {
            list.by_distance(shape);
        } else {
            list.by_waves(shape);
        }
        list.forests(shape);
    }
    if !shape.is_sparse || shape.columns <= 2000 && shape.outputs <= MANY_CLASSES {
        list.boosters(shape, metric);
    }
    list.lines
}

struct List {
    effort: Effort,
    lines: Vec<String>,
}

fn when(applies: bool, pairs: &str) -> &str {
    if applies { pairs } else { "" }
}

impl Shape {
    /// Means of the target for the categories of at least so many `levels`. Each takes a column for each
    /// output, which is too many with many classes.
    fn means(&self, levels: usize) -> &'static str {
        when(self.most_levels >= levels && self.outputs <= 10, "categories=target")
    }

    /// Whether the fit to all rows has room for so many prepared columns.
    fn affords(&self, width: usize) -> bool {
        width <= (AFFORDABLE_CELLS / self.rows).max(3 * self.columns)
    }

    fn is_wide(&self) -> bool {
        self.columns > 150
    }
}

impl List {
    fn add(&mut self, least: Effort, line: String) {
        if least as u8 <= self.effort as u8 {
            self.lines.push(line);
        }
    }

    /// Logistic regression and its counterpart for numbers.
    fn add_linear(&mut self, least: Effort, c: f64, pairs: &str) {
        self.add(least, format!("logistic C={c} tol=1e-6 {pairs}"));
        self.add(least, format!("ridge alpha={} tol=1e-5 {pairs}", 1.0 / c));
    }

    fn linear(&mut self, shape: &Shape) {
        let is_mixed = shape.has_text && !shape.is_all_text;
        let many_terms = shape.is_all_text || shape.is_sparse;
        let penalties: &[_] = match (many_terms, shape.is_wide()) {
            (true, _) => &[(Normal, 0.3), (Quick, 3.0), (Thorough, 30.0)],
            (_, true) => &[(Normal, 0.001), (Quick, 0.01), (Normal, 0.1), (Thorough, 1.0)],
            _ => &[
                (Thorough, 0.001),
                (Normal, 0.02),
                (Quick, 0.2),
                (Normal, 10.0),
                (Thorough, 1000.0),
            ],
        };
        let means = when(!shape.affords(shape.columns + shape.indicators), shape.means(16));
        let pairs = format!("{means} {}", when(is_mixed, "text=summary"));
        for &(least, c) in penalties {
            self.add_linear(least, c, &pairs);
        }
        if is_mixed {
            self.add_linear(Normal, 0.05, means);
            self.add_linear(Thorough, 1.0, means);
        }
        // Exact relations, as in measurements without noise, bear no penalty at all.
        if !many_terms && !shape.is_wide() {
            self.add(Quick, format!("ridge alpha=1e-6 {pairs}"));
        }
    }

    /// Linear models that pick a few columns, where there are too many for the rows. Among p columns of
    /// noise the largest gradient is about √(2 ln p / n) times the target's spread; the penalty is half that.
    fn selective(&mut self, shape: &Shape) {
        if !shape.is_wide() || 2 * shape.columns < shape.rows || shape.outputs > 10 {
            return;
        }
        let (rows, text) = (shape.rows as f64, when(shape.has_text, "text=summary"));
        let penalty = 0.5 * (2.0 * (shape.columns as f64).ln() / rows).sqrt();
        // A class's indicator has a spread of at most a half.
        let c = 1.0 / (0.5 * penalty * rows);
        self.add(Quick, format!("logistic l1_ratio=1 C={c:.1e} tol=1e-4 {text}"));
        if shape.spread > 0.0 {
            self.add(Quick, format!("lasso alpha={:.1e} {text}", penalty * shape.spread));
        }
    }

    /// Models whose cost hardly grows with the classes, and that need few rows of each.
    fn for_many_classes(&mut self, shape: &Shape) {
        let components = when(shape.is_wide(), "components=128");
        self.add(Quick, "naive-bayes".to_owned());
        self.add(Quick, format!("lda {components}"));
        if shape.columns + shape.indicators <= 32 {
            self.add(Normal, "qda".to_owned());
        }
        let needs_terms = if shape.has_text { Quick } else { Thorough };
        self.add(needs_terms, "logistic C=10 tol=1e-4".to_owned());
        self.forests(shape);
    }

    /// Linear models of bent columns.
    fn additive(&mut self, shape: &Shape) {
        if shape.is_wide() {
            return;
        }
        let means = shape.means(16);
        self.add_linear(
            Normal,
            1.0,
            &format!("numbers=normal {means} {}", when(shape.has_text, "text=summary")),
        );
        if !shape.affords(8 * shape.columns + shape.indicators) {
            return;
        }
        if shape.columns * shape.outputs <= 500 {
            self.add_linear(Normal, 0.1, "numbers=splines");
            self.add_linear(Normal, 1.5, &format!("numbers=splines {means}"));
        }
        if shape.is_skewed {
            self.add(Normal, "ridge numbers=splines log_target=true".to_owned());
        }
    }

    /// Linear models of random Fourier features, which stand in for a kernel machine and keep no rows.
    fn by_waves(&mut self, shape: &Shape) {
        if !(30..=12_000).contains(&shape.rows) || shape.outputs > 40 {
            return;
        }
        let means = shape.means(16);
        let (pairs, most) = match shape.is_wide() {
            true => (format!("numbers=ranks components=64 {means}"), 2048),
            false => (means.to_owned(), 512),
        };
        let waves = (shape.rows / 2).next_power_of_two().clamp(128, most);
        let pairs = format!("{pairs} fourier={waves}");
        self.add(Normal, format!("logistic C=20 tol=1e-4 {pairs}"));
        self.add(Normal, format!("ridge alpha=0.2 tol=1e-5 {pairs}"));
    }

    /// These cost rows × rows, and seldom win on large tables.
    fn by_distance(&mut self, shape: &Shape) {
        let scale = if self.effort == Thorough { 2 } else { 1 };
        let ranks = format!(
            "numbers=ranks {} {}",
            shape.means(16),
            when(shape.columns > 64, "components=64")
        );
        for (least, k) in [(Thorough, 40), (Quick, 10), (Thorough, 3)] {
            if (3 * k..=25_000 * scale).contains(&shape.rows) {
                self.add(least, format!("knn n_neighbors={k} weights=distance {ranks}"));
            }
        }
        if (30..=6000 * scale).contains(&shape.rows) && shape.outputs <= 40 {
            let (usual, other) = if shape.is_wide() {
                (&ranks[..], shape.means(16))
            } else {
                (shape.means(16), &ranks[..])
            };
            // For numbers, the default C follows the target's spread.
            self.add(Normal, format!("svm {usual} {}", when(shape.has_classes, "C=3")));
            self.add(Thorough, format!("svm {other}"));
        }
    }

    fn forests(&mut self, shape: &Shape) {
        let (means, leaf) = (shape.means(3), 1 + shape.rows / 8000);
        let features = |share| if shape.is_wide() { "sqrt" } else { share };
        let usual = if self.effort == Thorough { 300 } else { 100 };
        // A leaf may have a number for each output, and about every second row or group of rows makes one.
        let trees = (2 * AFFORDABLE_CELLS / (shape.rows / leaf * shape.outputs)).min(usual);
        if trees < 30 {
            return;
        }
        let forest = |model, leaf, share| {
            format!(
                "{model} n_estimators={trees} min_samples_leaf={leaf} max_features={} {means}",
                features(share)
            )
        };
        self.add(Quick, forest("forest", leaf.max(2), "0.33"));
        // Random thresholds cannot be served from bins, so these trees cost several times as much.
        let is_small = shape.rows * shape.columns <= 150_000;
        self.add(if is_small { Normal } else { Thorough }, forest("extra-trees", leaf, "0.5"));
    }

    fn boosters(&mut self, shape: &Shape, metric: Option<MetricName>) {
        // The other families predict the mean, which is not what these metrics reward.
        let loss = match metric {
            Some(MetricName::Mae | MetricName::MedianError | MetricName::Mape) => {
                "loss=absolute_error"
            }
            Some(MetricName::Pinball) => "loss=quantile",
            _ => "",
        };
        if shape.rows < FEWEST_ROWS_TO_STOP_EARLY {
            return self.add(Quick, format!("boosting {loss}"));
        }
        const SYMMETRIC: &str =
            "grow_policy=symmetric random_strength=1 l2_regularization=3 min_samples_leaf=1";
        let noisy = format!("random_strength=1 min_samples_leaf=5 {}", shape.means(3));
        let (effort, is_large) = (self.effort, shape.rows >= 5000);
        let beyond_wide = |least| if shape.is_wide() { Thorough } else { least };
        let mut add = |least, leaves, features, pairs: &str| {
            self.add(
                least,
                format!(
                    "boosting {} {pairs} {loss}",
                    Booster { leaves, features }.settings(shape, effort)
                ),
            );
        };
        add(Thorough, 6, 0.3, "min_samples_leaf=5");
        add(beyond_wide(Normal), if is_large { 32 } else { 16 }, 0.5, SYMMETRIC);
        add(Quick, 31, 0.5, "");
        add(beyond_wide(Normal), if is_large { 48 } else { 31 }, 0.3, &noisy);
        add(Thorough, 64, 0.5, &format!("{SYMMETRIC} {}", shape.means(3)));
        add(Thorough, 127, 0.4, "random_strength=1");
        if shape.is_skewed {
            add(
                if is_large { Normal } else { Thorough },
                31,
                0.5,
                "random_strength=1 log_target=true",
            );
        }
    }
}
