//! Probabilities from any classifier's scores: softmax(a · scoreₖ + bₖ), with a and b fitted by maximum
//! likelihood to out-of-fold scores. For two classes this is Platt scaling (Platt, 1999).

use ml_core::nalgebra::DMatrix;
use ml_core::optimize::{Lbfgs, Optimizer};
use ml_core::scores::softmax;
use ml_core::split::{KFold, Splitter};
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::Scores;
use crate::cross_validation::out_of_fold;

/// Gives a classifier calibrated probabilities. Its predictions become the most probable class.
///
/// As Platt proposed, each row's target is softened by its class's weight, so that separable classes
/// still give finite scores. The slope is never negative: scores that carry no signal give each class
/// its share of the rows.
///
/// ```
/// use ml_eval::{Calibrated, DummyClassifier, prelude::*};
///
/// let x = DMatrix::from_fn(400, 1, |row, _| row as f64);
/// let y: Vec<bool> = (0..400).map(|row| row % 4 == 0).collect();
/// let model = Calibrated::new(DummyClassifier::new()).fit(&x, &y)?;
/// assert!((model.predict_proba(&x)?[(0, 1)] - 0.25).abs() < 0.01);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Calibrated<L> {
    /// The classifier whose scores are calibrated.
    pub learner: L,
    /// The stratified folds that give the scores; fewer if there are too few rows or groups.
    pub folds: usize,
    /// The seed of the folds.
    pub seed: u64,
}

impl<L> Calibrated<L> {
    /// Calibrates `learner` on five folds.
    pub fn new(learner: L) -> Self {
        Self { learner, folds: 5, seed: ml_core::random::DEFAULT_SEED }
    }

    /// Sets the number of folds.
    #[must_use]
    pub fn folds(self, folds: usize) -> Self {
        Self { folds, ..self }
    }

    /// Sets the seed of the folds.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl<L: Learner<Target = Classes, Model: Classifier>> Learner for Calibrated<L> {
    type Target = Classes;
    type Model = CalibratedModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        let model = self.learner.learn(data, context)?;
        let folds = self.folds.min(data.independent_rows().max(2));
        let splits = KFold::stratified(folds).seed(self.seed).split(data)?;
        let answers =
            out_of_fold::<_, Scores>(&[&self.learner], data, &splits, context)?.remove(0)?;
        let totals = data.class_totals();
        let present: Vec<_> = (0..totals.len()).filter(|&class| totals[class] > 0.0).collect();
        let mut evidence =
            Evidence { totals: present.iter().map(|&k| totals[k]).collect(), rows: Vec::new() };
        for (split, answer) in splits.iter().zip(&answers) {
            for (position, &row) in split.test.iter().enumerate() {
                let scores = present.iter().map(|&class| answer.prediction.0[(position, class)]);
                if let Ok(class) = present.binary_search(&data.target().indices()[row]) {
                    evidence.rows.push(Scored {
                        scores: scores.collect(),
                        class,
                        weight: data.weight(row),
                    });
                }
            }
        }
        let (slope, present_offsets) = evidence.fit(&context.quiet())?;
        let mut offsets = vec![f64::NEG_INFINITY; totals.len()];
        present.iter().zip(present_offsets).for_each(|(&class, offset)| offsets[class] = offset);
        Ok(CalibratedModel { model, slope, offsets })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().samples_rows(true)
    }
}

struct Scored {
    scores: Vec<f64>,
    class: usize,
    weight: f64,
}

/// Out-of-fold scores, over the classes that have weight.
struct Evidence {
    totals: Vec<f64>,
    rows: Vec<Scored>,
}

impl Evidence {
    /// The slope and the offsets.
    fn fit(mut self, context: &Context<'_>) -> Result<(f64, Vec<f64>)> {
        let classes = self.totals.len();
        let unit = self.standardise();
        let total: f64 = self.rows.iter().map(|row| row.weight).sum();
        let priors: Vec<f64> = self.totals.iter().map(|weight| weight.ln()).collect();
        if unit == 0.0 || classes < 2 {
            return Ok((0.0, priors));
        }
        let cross_entropy = |point: &[f64], gradient: &mut [f64]| {
            let (mut value, mut shares) = (0.0, vec![0.0; classes]);
            gradient.fill(0.0);
            for Scored { scores, class, weight } in &self.rows {
                let logit = |k: usize| point[classes] * scores[k] + point[k];
                let possible = || (0..classes).filter(|&k| scores[k].is_finite());
                shares.fill(f64::NEG_INFINITY);
                possible().for_each(|k| shares[k] = logit(k));
                let (log_sum, share) = (softmax(&mut shares), weight / total);
                let doubt = 1.0 / (self.totals[*class] + 2.0);
                let others = (possible().count() - 1) as f64;
                for k in possible() {
                    let target = if k == *class { 1.0 - doubt } else { doubt / others };
                    value += share * target * (log_sum - logit(k));
                    gradient[k] += share * (shares[k] - target);
                    gradient[classes] += share * (shares[k] - target) * scores[k];
                }
            }
            value
        };
        let start = priors.iter().copied().chain([0.0]).collect();
        let solver = Lbfgs::new().tol(1e-10).gradient_scale(1.0);
        let mut offsets = solver.minimize(&cross_entropy, start, context)?.point;
        let slope = offsets.pop().unwrap_or(0.0) / unit;
        check::no_overflow([&slope])?;
        Ok(if slope > 0.0 { (slope, offsets) } else { (0.0, priors) })
    }

    /// Drops the rows that say nothing about the slope, measures scores from each row's best, and gives
    /// them unit spread. Returns the former spread, or 0 if rows do not differ.
    fn standardise(&mut self) -> f64 {
        let has_rival =
            |row: &Scored| row.scores.iter().filter(|score| score.is_finite()).count() > 1;
        self.rows
            .retain(|row| row.weight > 0.0 && row.scores[row.class].is_finite() && has_rival(row));
        for row in &mut self.rows {
            let best = row.scores.iter().copied().fold(f64::MIN, f64::max);
            row.scores.iter_mut().for_each(|score| *score -= best);
        }
        let spread = |class: usize| {
            let scores = self.rows.iter().map(|row| (row.scores[class], row.weight));
            Moments::of(scores.filter(|pair| pair.0.is_finite())).deviation
        };
        let unit = (0..self.totals.len()).map(spread).fold(0.0, f64::max);
        self.rows.iter_mut().flat_map(|row| &mut row.scores).for_each(|score| *score /= unit);
        unit
    }
}

/// A classifier whose scores are calibrated log probabilities, up to a constant for each row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedCalibrated<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct CalibratedModel<M> {
    model: M,
    slope: f64,
    offsets: Vec<f64>,
}

#[derive(Deserialize)]
struct SavedCalibrated<M> {
    model: M,
    slope: f64,
    offsets: Vec<f64>,
}

impl<M: Classifier> TryFrom<SavedCalibrated<M>> for CalibratedModel<M> {
    type Error = Error;
    fn try_from(SavedCalibrated { model, slope, offsets }: SavedCalibrated<M>) -> Result<Self> {
        let sound = slope.is_finite() && offsets.iter().all(|&offset| offset < f64::INFINITY);
        check::saved(sound && offsets.len() == model.n_classes(), "the calibration does not fit")?;
        Ok(Self { model, slope, offsets })
    }
}

impl<M> CalibratedModel<M> {
    /// The classifier that was fitted on all rows.
    pub fn model(&self) -> &M {
        &self.model
    }
}

impl<M: Model> Model for CalibratedModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: Classifier> Classifier for CalibratedModel<M> {
    fn n_classes(&self) -> usize {
        self.offsets.len()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let calibrate = |_, class: usize, score: f64| match score {
            f64::NEG_INFINITY => score,
            _ => (self.slope * score).clamp(f64::MIN, f64::MAX) + self.offsets[class],
        };
        Ok(self.model.scores(x)?.map_with_location(calibrate))
    }
}

impl<M: Classifier> ProbabilisticClassifier for CalibratedModel<M> {}
