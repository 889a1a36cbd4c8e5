//! The candidates that are compared when no model is named.
//!
//! No family wins everywhere, so each has a few settings that differ enough to be worth blending.
//! `cargo xtask portfolio` measures what each gains and costs.

use ml_bayes::{LinearDiscriminantAnalysis, MixedNb, QuadraticDiscriminantAnalysis};
use ml_catalog::{Algorithm, Form, Task};
use ml_linear::LogisticRegression;
use ml_model::MetricName;
use ml_model::internal::Measure;

use super::options::Effort::{self, Normal, Quick, Thorough};
use super::options::Trainer;
use super::shape::Shape;
use crate::candidate::{Candidate, Preprocessing};

/// With fewer rows, a validation fold is too small to stop training by.
const FEWEST_ROWS_TO_STOP_EARLY: usize = 60;
/// With more classes, a tree or a curve for each costs far more than it gains.
const MANY_CLASSES: usize = 100;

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

// These come after the macro that they use.
mod distances;
mod linear;
mod networks;
mod trees;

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
}
