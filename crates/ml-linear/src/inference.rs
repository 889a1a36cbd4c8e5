//! Standard errors, confidence intervals and p-values of unpenalised fits.

use ml_core::nalgebra::DMatrix;
use ml_core::{Coefficient, Error, LinearForm, Result, Significance, check};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The parameters of an unpenalised model with their classical standard errors.
///
/// They assume independent rows and a correctly specified model. A row of weight k counts as k
/// observations, so survey weights should come from
/// [`relative_weights`](ml_core::Dataset::relative_weights).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// Outputs × features, like the model's coefficients.
    pub coefficients: DMatrix<CoefficientEstimate>,
    /// One for each output, or none if no intercept was fitted.
    pub intercepts: Vec<CoefficientEstimate>,
}

/// One parameter and its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CoefficientEstimate {
    /// The fitted value.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
    /// Those of Student's t for least squares. `None` means the normal distribution of a Wald test.
    pub degrees_of_freedom: Option<f64>,
}

impl CoefficientEstimate {
    /// The value in standard errors: the t or z statistic.
    pub fn statistic(&self) -> f64 {
        if self.value == 0.0 { 0.0 } else { self.value / self.std_error }
    }

    /// The two-sided p-value of the hypothesis that the true value is 0.
    pub fn p_value(&self) -> f64 {
        let size = self.statistic().abs();
        2.0 * self.student().map_or_else(|| Normal::standard().sf(size), |t| t.sf(size))
    }

    /// The ends of the confidence interval at a `level` such as 0.95.
    pub fn interval(&self, level: f64) -> Result<(f64, f64)> {
        check::proper_fraction("level", level)?;
        let reach = -self.std_error * self.quantile(0.5 * (1.0 - level));
        Ok((self.value - reach, self.value + reach))
    }

    fn quantile(&self, tail: f64) -> f64 {
        // statrs loses digits with many degrees of freedom, where Fisher's series in their inverse is
        // accurate (Abramowitz and Stegun, 26.7.5).
        const SERIES_FROM: f64 = 2000.0;
        if let Some(student) = self.student().filter(|t| t.freedom() < SERIES_FROM) {
            return student.inverse_cdf(tail);
        }
        let z = Normal::standard().inverse_cdf(tail);
        let (square, inverse) = (z * z, self.degrees_of_freedom.map_or(0.0, f64::recip));
        let second = ((5.0 * square + 16.0) * square + 3.0) / 96.0;
        z * (1.0 + inverse * ((square + 1.0) / 4.0 + inverse * second))
    }

    fn student(&self) -> Option<StudentsT> {
        // Beyond this, t is closer to the normal distribution than it can be computed.
        const NORMAL_FROM: f64 = 1e7;
        let freedom = self.degrees_of_freedom.filter(|&freedom| freedom < NORMAL_FROM)?;
        StudentsT::new(0.0, 1.0, freedom).ok()
    }
}

/// The standard errors of a model, or why it has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Uncertainty {
    Known {
        /// In the order of the coefficient matrix: all outputs of one feature, then of the next.
        coefficients: Vec<f64>,
        intercepts: Vec<f64>,
        degrees_of_freedom: Option<f64>,
    },
    Penalised,
    Collinear,
    TooFewRows,
    TooWide,
    Separable,
    NotConverged,
    NotDerived,
}

impl Uncertainty {
    /// From standard errors of outputs × (the intercept, if `ones` is 1, and then the features).
    pub(crate) fn known(
        errors: &DMatrix<f64>,
        ones: usize,
        degrees_of_freedom: Option<f64>,
    ) -> Self {
        if check::no_overflow(errors).is_err() {
            return Self::Collinear;
        }
        let (intercepts, coefficients) = errors.as_slice().split_at(ones * errors.nrows());
        let (intercepts, coefficients) = (intercepts.to_vec(), coefficients.to_vec());
        Self::Known { coefficients, intercepts, degrees_of_freedom }
    }

    /// The functions of `predictor`, with their significance if it is known.
    pub(crate) fn linear_form(&self, predictor: &LinearPredictor) -> LinearForm {
        let mut form = LinearForm::new(predictor.coefficients(), predictor.intercepts());
        let add = |(coefficient, own): (&mut Coefficient, &CoefficientEstimate)| {
            let significance = |interval| Significance::new(own.std_error, interval, own.p_value());
            coefficient.significance = own.interval(0.95).ok().map(significance);
        };
        if let Ok(known) = self.inference(predictor) {
            form.coefficients.iter_mut().zip(&known.coefficients).for_each(add);
            form.intercepts.iter_mut().zip(&known.intercepts).for_each(add);
        }
        form
    }

    pub(crate) fn inference(&self, predictor: &LinearPredictor) -> Result<Inference> {
        let reason = match self {
            &Self::Known { ref coefficients, ref intercepts, degrees_of_freedom } => {
                let estimate = |(&value, &std_error)| CoefficientEstimate {
                    value,
                    std_error,
                    degrees_of_freedom,
                };
                let values = predictor.coefficients();
                let estimates = values.iter().zip(coefficients).map(estimate);
                return Ok(Inference {
                    coefficients: DMatrix::from_iterator(values.nrows(), values.ncols(), estimates),
                    intercepts: predictor
                        .intercepts()
                        .iter()
                        .zip(intercepts)
                        .map(estimate)
                        .collect(),
                });
            }
            Self::Penalised => "a penalty biases the coefficients; fit without one",
            Self::NotDerived => {
                "they are derived only for exact least squares and logistic regression"
            }
            Self::NotConverged => "the solver did not converge",
            Self::Collinear => "some columns are constant or collinear; drop the redundant ones",
            Self::TooFewRows => "the rows, counted by weight, do not outnumber the parameters",
            Self::TooWide => "there are too many parameters to invert their information matrix",
            Self::Separable => {
                "some classes are separable, so their coefficients have no finite estimate"
            }
        };
        Err(Error::Degenerate(format!("the model has no standard errors: {reason}")))
    }

    pub(crate) fn check_saved(&self, predictor: &LinearPredictor) -> Result<()> {
        let Self::Known { coefficients, intercepts, degrees_of_freedom } = self else {
            return Ok(());
        };
        let valid = coefficients.len() == predictor.coefficients().len()
            && [0, predictor.intercepts().len()].contains(&intercepts.len())
            && coefficients
                .iter()
                .chain(intercepts)
                .all(|error| (0.0..f64::INFINITY).contains(error))
            && degrees_of_freedom.is_none_or(|freedom| (1.0..f64::INFINITY).contains(&freedom));
        check::saved(valid, "the standard errors do not fit the coefficients")
    }
}
