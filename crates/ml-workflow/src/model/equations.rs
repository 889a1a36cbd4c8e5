//! A linear model's coefficients in the units of the table's own columns.

use ml_linear::CoefficientEstimate;

use super::Model;
use crate::catalog::LinearForm;
use crate::prepare::PreparedColumn;

/// One linear function of a model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Equation {
    /// The target that it predicts, or the class that it scores.
    pub output: String,
    /// Its value where every term is 0.
    pub intercept: Coefficient,
    /// The terms: a column's name, `column=level`, `column is rare` or `column is missing`.
    pub terms: Vec<(String, Coefficient)>,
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

fn coefficient(value: f64, estimate: Option<&CoefficientEstimate>, scale: f64) -> Coefficient {
    let significance = estimate.and_then(|estimate| {
        let (low, high) = estimate.interval(0.95).ok()?;
        let (std_error, interval) = (estimate.std_error / scale, (low / scale, high / scale));
        Some(Significance { std_error, interval, p_value: estimate.p_value() })
    });
    Coefficient { value: value / scale, significance }
}

fn equation(form: &LinearForm, row: usize, columns: &[PreparedColumn], output: &str) -> Equation {
    let term = |(j, column): (usize, &PreparedColumn)| {
        let estimate = form.inference.as_ref().map(|inference| &inference.coefficients[(row, j)]);
        (column.name.clone(), coefficient(form.coefficients[(row, j)], estimate, column.scale))
    };
    let terms: Vec<_> = columns.iter().enumerate().map(term).collect();
    let shift: f64 =
        terms.iter().zip(columns).map(|(term, column)| term.1.value * column.centre).sum();
    // The error of an intercept at the columns' means is not that of one at their zeros.
    let estimate =
        form.inference.as_ref().filter(|_| shift == 0.0).and_then(|i| i.intercepts.get(row));
    Equation {
        output: output.to_owned(),
        intercept: coefficient(form.intercepts[row] - shift, estimate, 1.0),
        terms,
    }
}

impl Model {
    /// The model's linear functions, or none if it is not one linear model. Two classes have one, which scores the
    /// second against the first.
    pub fn equations(&self) -> Vec<Equation> {
        let Some(predictor) = self.0.blend.only().filter(|only| only.is_linear()) else {
            return Vec::new();
        };
        let columns = predictor.preparation().columns(&self.0.schema);
        let outputs: Vec<&str> = match self.targets() {
            [only] if let Some(classes) = only.classes() => {
                classes.iter().map(String::as_str).collect()
            }
            targets => targets.iter().map(|target| target.name()).collect(),
        };
        let mut equations = Vec::new();
        for (index, fitted) in predictor.models().iter().enumerate() {
            let Some(form) = fitted.linear_form() else { continue };
            for (row, &output) in form.outputs.iter().enumerate() {
                let output = if predictor.is_per_target() { index } else { output };
                equations
                    .extend(outputs.get(output).map(|name| equation(&form, row, &columns, name)));
            }
        }
        for equation in equations.iter_mut().filter(|_| predictor.predicts_logarithm()) {
            equation.output.insert_str(0, "the logarithm of ");
        }
        equations
    }
}
