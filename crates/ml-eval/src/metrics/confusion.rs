//! The table of true against predicted classes.

use ml_core::nalgebra::DMatrix;
use ml_core::{Classes, Error, Result};

use super::{Decisions, Rows};

/// The total weight of the rows of each true class that got each predicted class.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfusionMatrix(DMatrix<f64>);

impl ConfusionMatrix {
    /// Counts the rows, of up to 10,000 classes.
    pub fn new(truth: &Classes, predicted: &Decisions, weights: Option<&[f64]>) -> Result<Self> {
        ml_core::check::limit("the number of classes", truth.n_classes(), 10_000)?;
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

    /// The counts as aligned text under the class `labels`, with true classes down the rows.
    pub fn labelled(&self, labels: &[impl ToString]) -> Result<String> {
        ml_core::check::count("labels, one for each class", self.0.nrows(), labels.len())?;
        let names = || labels.iter().map(|label| label.to_string().escape_debug().to_string());
        let header = std::iter::once("true \\ predicted".to_owned()).chain(names()).collect();
        let row = |(index, name)| {
            std::iter::once(name).chain(self.0.row(index).iter().map(f64::to_string)).collect()
        };
        let rows: Vec<Vec<String>> =
            std::iter::once(header).chain(names().enumerate().map(row)).collect();
        let width = |j: usize| rows.iter().map(|row| row[j].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..=labels.len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}"));
            cells.collect::<Vec<_>>().join("  ") + "\n"
        };
        Ok(rows.iter().map(line).collect())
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
