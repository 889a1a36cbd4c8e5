//! Linear models, of plain, selected or bent columns.

use ml_catalog::Algorithm;
use ml_linear::{Lasso, LogisticRegression, QuantileRegressor, Ridge};

use super::List;
use crate::candidate::{NumberCoding, Preprocessing, TextCoding};
use crate::train::options::Effort::{self, Normal, Quick, Thorough};

impl List<'_> {
    /// Logistic regression and its counterpart for numbers.
    fn add_linear(&mut self, place: (&'static str, Effort), c: f64, preprocessing: &Preprocessing) {
        let (logistic, ridge) =
            (LogisticRegression::new().c(c).tol(1e-6), Ridge::new().alpha(1.0 / c).tol(1e-5));
        self.add(place, [Algorithm::of(logistic), Algorithm::of(ridge)], preprocessing);
    }

    pub(super) fn linear(&mut self) {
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
    pub(super) fn selective(&mut self) {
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

    /// Linear models of bent columns.
    pub(super) fn additive(&mut self) {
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
}

fn summary_if(applies: bool) -> TextCoding {
    if applies { TextCoding::Summary } else { TextCoding::Auto }
}

/// To the two digits that a person would type.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}
