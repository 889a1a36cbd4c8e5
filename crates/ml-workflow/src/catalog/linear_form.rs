//! Which models of the catalog are linear functions, and their coefficients.

use ml_core::nalgebra::DMatrix;
use ml_linear::Inference;

use super::{Algorithm, Fitted};

/// A model's linear functions of the prepared columns.
pub(crate) struct LinearForm {
    /// Functions × columns.
    pub(crate) coefficients: DMatrix<f64>,
    pub(crate) intercepts: Vec<f64>,
    /// The class or target that each function scores.
    pub(crate) outputs: Vec<usize>,
    pub(crate) inference: Option<Inference>,
}

impl LinearForm {
    fn of_targets(coefficients: &DMatrix<f64>, intercepts: &[f64]) -> Self {
        let outputs = (0..intercepts.len()).collect();
        Self {
            coefficients: coefficients.clone(),
            intercepts: intercepts.to_vec(),
            outputs,
            inference: None,
        }
    }

    /// Where there is one function fewer than classes, the first class is the reference.
    fn of_classes(coefficients: &DMatrix<f64>, intercepts: &[f64], classes: &[usize]) -> Self {
        let outputs = classes[classes.len().saturating_sub(intercepts.len())..].to_vec();
        Self { outputs, ..Self::of_targets(coefficients, intercepts) }
    }

    fn with(self, inference: ml_core::Result<Inference>) -> Self {
        Self { inference: inference.ok(), ..self }
    }
}

impl Algorithm {
    /// Whether this is a linear model without a penalty, whose standard errors need columns as they are.
    pub(crate) fn is_unpenalised(&self) -> bool {
        match self {
            Self::Linear(_) | Self::LinearVectors(_) => true,
            Self::Ridge(ridge) | Self::RidgeVectors(ridge) => ridge.alpha == 0.0,
            Self::Logistic(logistic) => logistic.c == f64::INFINITY,
            _ => false,
        }
    }
}

impl Fitted {
    pub(crate) fn linear_form(&self) -> Option<LinearForm> {
        Some(match self {
            Self::Linear(m) | Self::Ridge(m) => {
                LinearForm::of_targets(m.coefficients(), m.intercepts()).with(m.inference())
            }
            Self::LinearVectors(m) | Self::RidgeVectors(m) => {
                LinearForm::of_targets(m.coefficients(), m.intercepts()).with(m.inference())
            }
            Self::Logistic(m) => {
                LinearForm::of_classes(m.coefficients(), m.intercepts(), m.fitted_classes())
                    .with(m.inference())
            }
            Self::Lasso(m)
            | Self::ElasticNet(m)
            | Self::Huber(m)
            | Self::Quantile(m)
            | Self::SgdRegressor(m) => LinearForm::of_targets(m.coefficients(), m.intercepts()),
            Self::Poisson(m) => LinearForm::of_targets(m.coefficients(), m.intercepts()),
            Self::SgdClassifier(calibrated) => {
                let m = calibrated.model();
                LinearForm::of_classes(m.coefficients(), m.intercepts(), m.fitted_classes())
            }
            Self::LinearSvmRegressor(m) => LinearForm::of_targets(m.coefficients(), m.intercepts()),
            Self::LinearSvmClassifier(calibrated) => {
                let m = calibrated.model();
                LinearForm::of_classes(m.coefficients(), m.intercepts(), m.fitted_classes())
            }
            _ => return None,
        })
    }
}
