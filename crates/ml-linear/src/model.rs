//! The models of linear regressors.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Convergence, Error, Features, Model, Regressor, Result, VectorRegressor, Warning, check,
};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};

use crate::Inference;
use crate::inference::Uncertainty;

/// A linear function of the features, fitted to one number a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "LinearFit", into = "LinearFit")]
pub struct LinearModel(pub(crate) LinearFit);

/// A linear function of the features for each of several outputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "LinearFit", into = "LinearFit")]
pub struct VectorLinearModel(pub(crate) LinearFit);

/// What a linear regressor learns, and the saved form of both models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LinearFit {
    pub(crate) predictor: LinearPredictor,
    pub(crate) rank: Option<usize>,
    pub(crate) convergence: Option<Convergence>,
    pub(crate) uncertainty: Uncertainty,
}

macro_rules! linear_model {
    ($model:ident, most_outputs: $most_outputs:expr) => {
        impl ml_core::LinearFunctions for $model {
            fn linear_form(&self) -> ml_core::LinearForm {
                self.0.uncertainty.linear_form(&self.0.predictor)
            }
        }

        impl ml_core::Importances for $model {
            fn importances(&self, spreads: &[f64]) -> Vec<f64> {
                ml_core::scores::linear_importances(self.coefficients(), spreads)
            }
        }

        impl $model {
            /// The coefficients, outputs × features.
            pub fn coefficients(&self) -> &DMatrix<f64> {
                self.0.predictor.coefficients()
            }

            /// The intercept of each output, which is 0 if none was fitted.
            pub fn intercepts(&self) -> &[f64] {
                self.0.predictor.intercepts()
            }

            /// The rank of the features, after centring if there is an intercept. Only unpenalised
            /// fits by a direct solver find it.
            pub fn rank(&self) -> Option<usize> {
                self.0.rank
            }

            /// How the solver ended, if it was iterative.
            pub fn convergence(&self) -> Option<Convergence> {
                self.0.convergence
            }

            /// Standard errors, intervals and p-values. Fails, with the reason, unless the fit was
            /// unpenalised least squares of full rank.
            pub fn inference(&self) -> Result<Inference> {
                self.0.uncertainty.inference(&self.0.predictor)
            }
        }

        impl Model for $model {
            fn n_features(&self) -> usize {
                self.coefficients().ncols()
            }

            fn warnings(&self) -> Vec<Warning> {
                self.0.convergence.map_or_else(Vec::new, |end| end.warnings("linear regression"))
            }
        }

        impl From<$model> for LinearFit {
            fn from(model: $model) -> Self {
                model.0
            }
        }

        impl TryFrom<LinearFit> for $model {
            type Error = Error;
            fn try_from(fit: LinearFit) -> Result<Self> {
                let (outputs, features) = fit.predictor.coefficients().shape();
                check::saved((1..=$most_outputs).contains(&outputs), "too many outputs")?;
                check::saved(fit.rank <= Some(features), "the rank is above the width")?;
                fit.uncertainty.check_saved(&fit.predictor)?;
                Ok(Self(fit))
            }
        }
    };
}

linear_model!(LinearModel, most_outputs: 1);
linear_model!(VectorLinearModel, most_outputs: usize::MAX);

impl LinearModel {
    /// The result of an iterative solver.
    pub(crate) fn iterated(
        predictor: LinearPredictor,
        end: Convergence,
        uncertainty: Uncertainty,
    ) -> Self {
        Self(LinearFit { predictor, rank: None, convergence: Some(end), uncertainty })
    }

    /// The intercept of the only output.
    pub fn intercept(&self) -> f64 {
        self.intercepts()[0]
    }
}

impl Regressor for LinearModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.0.predictor.apply(x)?.data.into())
    }
}

impl VectorRegressor for VectorLinearModel {
    fn n_outputs(&self) -> usize {
        self.intercepts().len()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.0.predictor.apply(x)
    }
}

impl Export for LinearModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.predictor.export(x).into())
    }
}

impl Export for VectorLinearModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.predictor.export(x).into())
    }
}
