//! Probabilities from any classifier's scores, fitted to out-of-fold scores.

mod isotonic;
mod map;
mod platt;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

pub use map::{Calibration, CalibrationMethod};

use crate::Scores;
use crate::cross_validation::inner_predictions;

/// Gives a classifier calibrated probabilities. Its predictions become the most probable class.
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
    /// How scores become probabilities; Platt scaling by default. Use isotonic regression, which
    /// can take any rising shape, if you have thousands of rows.
    pub method: CalibrationMethod,
    /// The number of folds that give the scores: 5 by default, and fewer if rows or groups are few.
    /// Lower it for speed, or raise it on a small table.
    pub cv: usize,
    /// The seed of the folds. Change it to see how much the result depends on chance.
    pub seed: u64,
}

impl<L> Calibrated<L> {
    /// Calibrates `learner` by Platt scaling on five folds.
    pub fn new(learner: L) -> Self {
        Self {
            learner,
            method: CalibrationMethod::Platt,
            cv: 5,
            seed: ml_core::random::DEFAULT_SEED,
        }
    }

    /// Sets [`method`](#structfield.method).
    #[must_use]
    pub fn method(self, method: CalibrationMethod) -> Self {
        Self { method, ..self }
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

impl<L: Learner<Target = Classes, Model: Classifier>> Calibrated<L> {
    /// Calibrates a `model` that the learner has already been fitted to `data` for.
    pub fn calibrate(
        &self,
        model: L::Model,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<CalibratedModel<L::Model>> {
        let (held_out, scores) =
            inner_predictions::<_, Scores>(&self.learner, data, self.cv, self.seed, context)?;
        let calibration =
            Calibration::fit(self.method, held_out.target(), &scores, held_out.weights())?;
        Ok(CalibratedModel { model, calibration })
    }
}

impl<L: Learner<Target = Classes, Model: Classifier>> Learner for Calibrated<L> {
    type Target = Classes;
    type Model = CalibratedModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        self.calibrate(self.learner.learn(data, context)?, data, context)
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().samples_rows(true).decides(false)
    }
}

/// A classifier whose scores are calibrated log probabilities, up to a constant for each row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedCalibrated<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct CalibratedModel<M> {
    model: M,
    calibration: Calibration,
}

#[derive(Deserialize)]
struct SavedCalibrated<M> {
    model: M,
    calibration: Calibration,
}

impl<M: Classifier> TryFrom<SavedCalibrated<M>> for CalibratedModel<M> {
    type Error = Error;
    fn try_from(SavedCalibrated { model, calibration }: SavedCalibrated<M>) -> Result<Self> {
        check::saved(calibration.n_classes() == model.n_classes(), "the calibration does not fit")?;
        Ok(Self { model, calibration })
    }
}

impl<M> CalibratedModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> CalibratedModel<N> {
        CalibratedModel { model: change(self.model), calibration: self.calibration }
    }

    /// The classifier that was fitted on all rows.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The map from that classifier's scores to log probabilities.
    pub fn calibration(&self) -> &Calibration {
        &self.calibration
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
        self.calibration.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.calibration.apply(&Scores(self.model.scores(x)?))?.0)
    }
}

impl<M: Classifier> ProbabilisticClassifier for CalibratedModel<M> {}

impl<M: Export> Export for CalibratedModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Answers::of_logits(self.calibration.export(self.model.export(x)?.scores)))
    }
}
