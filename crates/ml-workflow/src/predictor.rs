//! A fitted candidate: its preprocessing, its models, and what is done to their outputs.

use ml_core::nalgebra::DMatrix;
use ml_core::scores::softmax_rows;
use ml_core::{Error, Features, Model, Result, VectorRegressor, Warning, check};
use ml_eval::{Calibration, Scores};
use serde::{Deserialize, Serialize};

use crate::blend::log_probability;
use crate::catalog::Fitted;
use crate::log_target::Exponential;
use crate::prepare::Preparation;

pub(crate) fn as_scores(probabilities: DMatrix<f64>) -> Scores {
    Scores(probabilities.map(|p| log_probability(p, probabilities.ncols())))
}

/// A fitted candidate. Its outputs are the predicted numbers, the probability of each class, or for each
/// yes-or-no target the probability of yes; without a target, see `Structure`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedPredictor")]
pub(crate) struct Predictor {
    saved: SavedPredictor,
    #[serde(skip)]
    n_features: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SavedPredictor {
    pub(crate) preparation: Preparation,
    pub(crate) models: Vec<Fitted>,
    /// Each model stands for one target, by its last output column. Otherwise there is one model.
    pub(crate) per_target: bool,
    pub(crate) calibration: Option<Calibration>,
    /// If the model predicts the logarithm of the target.
    pub(crate) exponential: Option<Exponential>,
}

impl TryFrom<SavedPredictor> for Predictor {
    type Error = Error;
    fn try_from(saved: SavedPredictor) -> Result<Self> {
        let count = saved.models.len();
        check::saved(count == 1 || saved.per_target && count > 1, "the wrong number of models")?;
        check::saved(
            saved.exponential.is_none_or(Exponential::is_sound),
            "the target's scale is not finite",
        )?;
        let width = saved.models[0].n_features();
        let fits = |fitted: &Fitted| fitted.n_features() == width && fitted.width() > 0;
        check::saved(saved.models.iter().all(fits), "the models differ in their columns")?;
        Ok(Self { n_features: saved.preparation.input_width(width)?, saved })
    }
}

impl Predictor {
    pub(crate) fn preparation(&self) -> &Preparation {
        &self.saved.preparation
    }

    pub(crate) fn models(&self) -> &[Fitted] {
        &self.saved.models
    }

    pub(crate) fn is_per_target(&self) -> bool {
        self.saved.per_target
    }

    pub(crate) fn predicts_logarithm(&self) -> bool {
        self.saved.exponential.is_some()
    }

    /// Whether its coefficients tell how it uses the columns.
    pub(crate) fn is_linear(&self) -> bool {
        !self.preparation().has_waves() && self.models()[0].linear_form().is_some()
    }

    /// The outputs for rows that have been through the [`preparation`](Self::preparation).
    pub(crate) fn outputs_of_prepared(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        if self.saved.per_target {
            let mut outputs = DMatrix::zeros(x.nrows(), self.models().len());
            for (target, fitted) in self.models().iter().enumerate() {
                outputs.set_column(target, &fitted.output(x)?.column(fitted.width() - 1));
            }
            return Ok(outputs);
        }
        let outputs = self.models()[0].output(x)?;
        Ok(match (&self.saved.calibration, self.saved.exponential) {
            (Some(calibration), _) => softmax_rows(calibration.apply(&as_scores(outputs))?.0),
            (None, Some(exponential)) => exponential.of(outputs),
            (None, None) => outputs,
        })
    }
}

impl Model for Predictor {
    fn n_features(&self) -> usize {
        self.n_features
    }

    fn warnings(&self) -> Vec<Warning> {
        Warning::distinct(self.models().iter().flat_map(|fitted| fitted.warnings()))
    }
}

impl VectorRegressor for Predictor {
    fn n_outputs(&self) -> usize {
        if self.saved.per_target { self.models().len() } else { self.models()[0].width() }
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.preparation().with_output(x, |x| self.outputs_of_prepared(x))
    }
}
