//! The fitted logistic model.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classifier, Convergence, Error, Features, Model, PresentClasses, ProbabilisticClassifier,
    Result, Warning, check,
};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};

use super::objective::outputs_for;
use crate::Inference;
use crate::inference::Uncertainty;

/// Linear scores whose softmax is the probability of each class.
///
/// Its outputs follow the [classes that had rows](Self::fitted_classes). Two classes have one output, the
/// log odds of the second. More have one output each, and those sum to 0 unless
/// there is an L1 penalty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "LogisticFit", into = "LogisticFit")]
pub struct LogisticModel(pub(super) LogisticFit);

/// What the model holds, and its saved form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LogisticFit {
    pub(super) predictor: LinearPredictor,
    pub(super) classes: PresentClasses,
    pub(super) convergence: Convergence,
    pub(super) uncertainty: Uncertainty,
}

impl ml_core::LinearFunctions for LogisticModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        self.0.uncertainty.linear_form(&self.0.predictor).of_classes(self.fitted_classes())
    }
}

impl ml_core::Importances for LogisticModel {
    fn importances(&self, spreads: &[f64]) -> Vec<f64> {
        ml_core::scores::linear_importances(self.coefficients(), spreads)
    }
}

impl LogisticModel {
    /// The coefficients, outputs × features.
    pub fn coefficients(&self) -> &DMatrix<f64> {
        self.0.predictor.coefficients()
    }

    /// The intercept of each output, which is 0 if none was fitted.
    pub fn intercepts(&self) -> &[f64] {
        self.0.predictor.intercepts()
    }

    /// The indices of the classes that had weight at training. The others have probability 0.
    pub fn fitted_classes(&self) -> &[usize] {
        self.0.classes.indices()
    }

    /// How the solver ended.
    pub fn convergence(&self) -> Convergence {
        self.0.convergence
    }

    /// Wald standard errors, intervals and p-values. Fails, with the reason, unless the fit was
    /// unpenalised and has one finite solution.
    pub fn inference(&self) -> Result<Inference> {
        self.0.uncertainty.inference(&self.0.predictor)
    }
}

impl Model for LogisticModel {
    fn n_features(&self) -> usize {
        self.coefficients().ncols()
    }

    fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.0.convergence.warnings("logistic regression");
        if self.0.uncertainty == Uncertainty::Separable {
            let note = "some classes are separable, so without a penalty the size of the coefficients \
                        is arbitrary; set a finite c";
            warnings.push(Warning::Note(note.to_owned()));
        }
        warnings
    }
}

impl Classifier for LogisticModel {
    fn n_classes(&self) -> usize {
        self.0.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.0.predictor.class_scores(x, &self.0.classes)
    }
}

impl ProbabilisticClassifier for LogisticModel {}

impl From<LogisticModel> for LogisticFit {
    fn from(model: LogisticModel) -> Self {
        model.0
    }
}

impl TryFrom<LogisticFit> for LogisticModel {
    type Error = Error;
    fn try_from(fit: LogisticFit) -> Result<Self> {
        let outputs = outputs_for(fit.classes.indices().len());
        check::saved(fit.predictor.intercepts().len() == outputs, "outputs and classes differ")?;
        fit.uncertainty.check_saved(&fit.predictor)?;
        Ok(Self(fit))
    }
}

impl Export for LogisticModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.predictor.export_scores(x, &self.0.classes))
    }
}
