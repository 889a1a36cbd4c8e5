//! Models that are linear functions of their columns.

use nalgebra::DMatrix;

use super::Model;

/// A model whose predictions or scores are linear functions, or rise with them.
pub trait LinearFunctions: Model {
    /// Those functions.
    fn linear_form(&self) -> LinearForm;
}

/// Linear functions of the same columns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LinearForm {
    /// Functions × columns.
    pub coefficients: DMatrix<Coefficient>,
    /// The value of each function where every column is 0.
    pub intercepts: Vec<Coefficient>,
    /// The index of the target that each function predicts, or of the class that it scores.
    pub outputs: Vec<usize>,
}

impl LinearForm {
    /// A function for each target, from `coefficients` of targets × columns.
    pub fn new(coefficients: &DMatrix<f64>, intercepts: &[f64]) -> Self {
        Self {
            coefficients: coefficients.map(Coefficient::new),
            intercepts: intercepts.iter().copied().map(Coefficient::new).collect(),
            outputs: (0..intercepts.len()).collect(),
        }
    }

    /// The same functions as scores of these `classes`. With one function fewer than classes, the first
    /// class is the reference.
    #[must_use]
    pub fn of_classes(self, classes: &[usize]) -> Self {
        let outputs = classes[classes.len().saturating_sub(self.intercepts.len())..].to_vec();
        Self { outputs, ..self }
    }
}

/// A coefficient in the units of its column.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Coefficient {
    /// Its value.
    pub value: f64,
    /// Its uncertainty, if the fit had no penalty and one solution.
    pub significance: Option<Significance>,
}

impl Coefficient {
    /// A coefficient of unknown uncertainty.
    pub fn new(value: f64) -> Self {
        Self { value, significance: None }
    }

    /// The coefficient of the column before it was divided by `scale`, which is above 0.
    #[must_use]
    pub fn unscaled(self, scale: f64) -> Self {
        let unscaled = |Significance { std_error, interval: (low, high), p_value }| {
            Significance::new(std_error / scale, (low / scale, high / scale), p_value)
        };
        Self { value: self.value / scale, significance: self.significance.map(unscaled) }
    }
}

/// The classical uncertainty of a coefficient.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Significance {
    /// The standard error.
    pub std_error: f64,
    /// The 95% confidence interval.
    pub interval: (f64, f64),
    /// The two-sided p-value of the hypothesis that the coefficient is 0.
    pub p_value: f64,
}

impl Significance {
    /// From its parts.
    pub fn new(std_error: f64, interval: (f64, f64), p_value: f64) -> Self {
        Self { std_error, interval, p_value }
    }
}
