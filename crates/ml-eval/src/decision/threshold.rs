//! Choosing where to cut a two-class score.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, Result, Samples,
    Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::cross_validation::inner_predictions;
use crate::margins::lead;
use crate::{Decisions, Metric, Scores};

const CUTS_PER_CLASS: usize = 128;

/// For two classes, moves the decision threshold to where a metric is best on out-of-fold scores.
///
/// It tries the classifier's own threshold, which wins ties, and others beside up to 128 rows of each class at
/// even ranks, so that a rare class is not passed over.
///
/// ```
/// use ml_eval::{DummyClassifier, F1, TunedThreshold, prelude::*};
///
/// let (x, y) = (DMatrix::<f64>::zeros(40, 1), [true, false, false, false].repeat(10));
/// // Always saying yes has a better F1 than never saying it.
/// assert!(TunedThreshold::new(DummyClassifier::new(), F1::default()).fit(&x, &y)?.predict(&x)?[0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TunedThreshold<L, M> {
    /// The classifier.
    pub learner: L,
    /// What the threshold is chosen by.
    pub metric: M,
    /// The number of folds that give the scores: 5 by default, and fewer if rows or groups are few.
    /// Lower it for speed, or raise it on a small table.
    pub cv: usize,
    /// The seed of the folds. Change it to see how much the result depends on chance.
    pub seed: u64,
}

impl<L, M> TunedThreshold<L, M> {
    /// Tunes the threshold of `learner` for `metric`.
    pub fn new(learner: L, metric: M) -> Self {
        Self { learner, metric, cv: 5, seed: ml_core::random::DEFAULT_SEED }
    }

    /// Sets [`cv`](#structfield.cv).
    #[must_use]
    pub fn cv(self, cv: usize) -> Self {
        Self { cv, ..self }
    }

    /// Sets [`seed`](#structfield.seed).
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl<L, M> Learner for TunedThreshold<L, M>
where
    L: Learner<Target = Classes, Model: Classifier>,
    M: Metric<Target = Classes, Prediction = Decisions>,
{
    type Target = Classes;
    type Model = ThresholdModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        check::count("classes for a threshold", 2, data.target().n_classes())?;
        let model = self.learner.learn(data, context)?;
        let (held_out, Scores(scores)) =
            inner_predictions(&self.learner, data, self.cv, self.seed, context)?;
        let margins: Vec<f64> = (0..scores.nrows()).map(|row| lead(&scores, row, 1)).collect();
        let counts = |&row: &usize| margins[row].is_finite() && held_out.weight(row) > 0.0;
        let cuts = cuts([0, 1].map(|class| {
            let is_of_class = |&row: &usize| held_out.target().indices()[row] == class;
            distinct((0..margins.len()).filter(counts).filter(is_of_class).map(|row| margins[row]))
        }));
        let values = try_map(cuts.len(), |index| {
            let decisions = Decisions(
                margins.iter().map(|&margin| usize::from(margin > cuts[index])).collect(),
            );
            self.metric.measure(held_out.target(), &decisions, held_out.weights())
        })?;
        let better = |best: usize, next| {
            if self.metric.direction().prefers(values[next], values[best]) { next } else { best }
        };
        Ok(ThresholdModel { model, threshold: cuts[(0..cuts.len()).fold(0, better)] })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().samples_rows(true).decides(true)
    }
}

fn distinct(margins: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut margins: Vec<f64> = margins.collect();
    margins.sort_by(f64::total_cmp);
    margins.dedup();
    margins
}

/// 0, and thresholds below, between and above the margins of the two classes, nearest to 0 first.
fn cuts(by_class: [Vec<f64>; 2]) -> Vec<f64> {
    let all = distinct(by_class.iter().flatten().copied());
    // A good cut lies just above a row of the first class, or just below one of the second.
    let between = by_class.iter().enumerate().flat_map(|(class, own)| {
        let beside = |margin: &f64| {
            let below = all.partition_point(|other| other < margin).checked_sub(class)?;
            Some(all[below].midpoint(*all.get(below + 1)?))
        };
        let step = own.len().div_ceil(CUTS_PER_CLASS).max(1);
        own.iter().step_by(step).filter_map(beside).collect::<Vec<_>>()
    });
    // The final model's margins differ a little from those of the folds, so the ends leave room.
    let widest = all.iter().fold(0.0, |widest, margin| margin.abs().max(widest));
    let reach = if widest > 0.0 { widest.min(f64::MAX / 2.0) } else { 1.0 };
    let mut cuts: Vec<f64> = [0.0, -2.0 * reach, 2.0 * reach].into_iter().chain(between).collect();
    cuts.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    cuts
}

/// A classifier that predicts the second class where that leads the first by more than a threshold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedThreshold<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct ThresholdModel<M> {
    model: M,
    threshold: f64,
}

#[derive(Deserialize)]
struct SavedThreshold<M> {
    model: M,
    threshold: f64,
}

impl<M: Classifier> TryFrom<SavedThreshold<M>> for ThresholdModel<M> {
    type Error = Error;
    fn try_from(SavedThreshold { model, threshold }: SavedThreshold<M>) -> Result<Self> {
        let fits = model.n_classes() == 2 && threshold.is_finite();
        check::saved(fits, "the threshold does not fit the classes")?;
        Ok(Self { model, threshold })
    }
}

impl<M> ThresholdModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> ThresholdModel<N> {
        ThresholdModel { model: change(self.model), threshold: self.threshold }
    }

    /// The classifier that was fitted on all rows.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The threshold on the second class's score less the first's: for logistic regression, the log odds.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }
}

impl<M: Model> Model for ThresholdModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: Classifier> Classifier for ThresholdModel<M> {
    fn n_classes(&self) -> usize {
        2
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let mut scores = self.model.scores(x)?;
        check::count("score columns", 2, scores.ncols())?;
        scores.column_mut(1).add_scalar_mut(-self.threshold);
        Ok(scores)
    }
}

impl<M: Export> Export for ThresholdModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok((self.model.export(x)?.scores - vec![0.0, self.threshold]).into())
    }
}
