//! The rows and rules by which candidates are compared.

use ml_catalog::Outcome;
use ml_core::statistics::Moments;
use ml_core::{Context, Error, Learner, Result, Samples};
use ml_eval::{CostMatrix, CrossValidation, Predicts, VectorValues, cross_validate_with};
use ml_model::internal::{Measure, Predicted};
use ml_table::Schema;

use crate::folds::Folds;

/// How a candidate's [outputs](ml_catalog::Node::outputs) did on held-out rows.
pub(crate) type Validation = CrossValidation<VectorValues>;

#[derive(Clone, Copy)]
pub(crate) struct Contest<'a> {
    pub(crate) data: &'a Samples<'a, Outcome>,
    pub(crate) folds: Folds,
    pub(crate) measure: Measure<'a>,
    pub(crate) context: &'a Context<'a>,
}

impl<'a> Contest<'a> {
    /// The same where decisions follow these `costs`, if any are given.
    pub(crate) fn deciding_by(self, costs: Option<&'a CostMatrix>) -> Self {
        Self { measure: Measure { costs: costs.or(self.measure.costs), ..self.measure }, ..self }
    }

    pub(crate) fn validate(
        self,
        learner: &impl Learner<Target = Outcome, Model: Predicts<VectorValues>>,
    ) -> Result<Validation> {
        cross_validate_with(learner, self.data, self.folds, self.measure, self.context)
    }

    /// The predictions of a `validation` on its rows, beside their truth.
    pub(crate) fn predicted(self, validation: &Validation) -> Predicted {
        Predicted::new(self.data, &validation.fold_rows.concat(), validation.predictions.clone())
    }
}

/// A model is sound even where a part of its rows cannot be fitted, so only cancelling is an error.
pub(crate) fn if_possible<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        result => Ok(result.ok()),
    }
}

/// Whether there are several numeric targets, of which one varies over ten times as much as another.
pub(crate) fn differ_in_scale(data: &Samples<'_, Outcome>) -> bool {
    let Outcome::Vectors(y) = data.target() else { return false };
    let spread = |values: &[f64]| Moments::of_slice(values, data.weights()).deviation;
    let spreads = y.values().as_slice().chunks(data.nrows()).map(spread);
    let (least, most) =
        spreads.fold((f64::MAX, 0.0), |(least, most), own| (own.min(least), own.max(most)));
    least > 0.0 && most > 10.0 * least
}

/// The index of the field that has just this `name`.
pub(crate) fn feature_named(schema: &Schema, name: &str) -> Option<usize> {
    schema.fields().iter().position(|own| own.name() == name)
}
