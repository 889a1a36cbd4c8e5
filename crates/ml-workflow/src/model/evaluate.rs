//! Measuring a trained model on a labelled table.

use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Result};
use ml_data::Table;
use ml_eval::{ConfusionMatrix, Decisions, Metric, VectorValues};

use super::Model;
use crate::MetricName;
use crate::metric::Measure;
use crate::outcome::Outcome;
use crate::target::read_targets;
use crate::train::read_weights;

/// How a model did on a labelled table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows that were measured.
    pub rows: usize,
    /// The rows that were left out because a target was empty.
    pub unlabelled_rows: usize,
    /// Every metric that applies and is defined on these rows.
    pub metrics: Vec<(MetricName, f64)>,
    /// For one target of classes, the weight of each true (down) and predicted (across) class.
    pub confusion: Option<DMatrix<f64>>,
    /// The columns that had categories unseen at training, and in how many cells.
    pub unseen: Vec<(String, usize)>,
}

impl Model {
    /// Measures the model on the rows of `table` that have their targets, weighted by the column called
    /// `weight`, if given.
    pub fn evaluate(&self, table: &Table, weight: Option<&str>) -> Result<Evaluation> {
        let (rows, truth) = read_targets(self.targets(), table, false)?;
        let labelled = table.select(&rows)?;
        let weights = weight.map(|name| read_weights(labelled.column(name)?)).transpose()?;
        let predictions = self.predict(&labelled)?;
        let outputs = VectorValues(predictions.outputs.clone());
        let mut metrics = Vec::new();
        for &name in MetricName::ALL {
            let measure = Measure { name, costs: self.0.costs.as_ref() };
            match measure
                .applies_to(&truth)
                .then(|| measure.measure(&truth, &outputs, weights.as_deref()))
            {
                None | Some(Err(Error::Degenerate(_))) => {}
                Some(value) => metrics.push((name, value?)),
            }
        }
        let confusion = match &truth {
            Outcome::Classes(y) => {
                let decisions = Decisions(predictions.decisions[0].clone());
                Some(ConfusionMatrix::new(y, &decisions, weights.as_deref())?.counts().clone())
            }
            _ => None,
        };
        let (unlabelled_rows, unseen) = (table.nrows() - rows.len(), predictions.unseen().to_vec());
        Ok(Evaluation { rows: rows.len(), unlabelled_rows, metrics, confusion, unseen })
    }
}
