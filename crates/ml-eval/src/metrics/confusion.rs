//! The table of true against predicted classes.

use ml_core::nalgebra::DMatrix;
use ml_core::{Classes, Error, Result};

use super::{Decisions, Rows};

/// The total weight of the rows of each true class that got each predicted class.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfusionMatrix(DMatrix<f64>);

impl ConfusionMatrix {
    /// Counts the rows.
    pub fn new(truth: &Classes, predicted: &Decisions, weights: Option<&[f64]>) -> Result<Self> {
        let mut counts = DMatrix::zeros(truth.n_classes(), truth.n_classes());
        for_each_pair(truth, predicted, Rows::new(truth, predicted, weights)?, |y, p, weight| {
            counts[(y, p)] += weight;
        })?;
        Ok(Self(counts))
    }

    /// True classes down the rows, predicted classes across the columns.
    pub fn counts(&self) -> &DMatrix<f64> {
        &self.0
    }
}

/// Calls `visit` with the true class, predicted class and weight of each row.
pub(super) fn for_each_pair(
    truth: &Classes,
    predicted: &Decisions,
    rows: Rows<'_>,
    mut visit: impl FnMut(usize, usize, f64),
) -> Result<()> {
    for (row, weight) in rows.iter() {
        let class = predicted.0[row];
        if class >= truth.n_classes() {
            let expected = "below the number of classes";
            return Err(Error::Row { what: "predicted class", row, value: class as f64, expected });
        }
        visit(truth.indices()[row], class, weight);
    }
    Ok(())
}
