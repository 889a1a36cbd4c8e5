//! Metrics of one kind of target applied to another.

use ml_core::{Classes, Numbers, PartialClasses, Result, Vectors, check};

use super::{Direction, Metric, Rows, Values, VectorValues};

/// The plain mean of a regression metric over several outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MeanOverOutputs<M>(pub M);

impl<M: Metric<Target = Numbers, Prediction = Values>> Metric for MeanOverOutputs<M> {
    type Target = Vectors;
    type Prediction = VectorValues;

    fn direction(&self) -> Direction {
        self.0.direction()
    }

    fn measure(
        &self,
        truth: &Vectors,
        predicted: &VectorValues,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let outputs = truth.values().ncols();
        check::count("predicted outputs", outputs, predicted.0.ncols())?;
        let of_output = |output| {
            let values = Values(predicted.0.column(output).iter().copied().collect());
            self.0.measure(&truth.output(output), &values, weights)
        };
        Ok((0..outputs).map(of_output).sum::<Result<f64>>()? / outputs as f64)
    }
}

/// A classification metric over the labelled rows of a semi-supervised target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct OnLabelled<M>(pub M);

impl<M: Metric<Target = Classes>> Metric for OnLabelled<M> {
    type Target = PartialClasses;
    type Prediction = M::Prediction;

    fn direction(&self) -> Direction {
        self.0.direction()
    }

    fn measure(
        &self,
        truth: &PartialClasses,
        predicted: &M::Prediction,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let mut masked = vec![0.0; truth.indices().len()];
        for (row, weight) in Rows::new(truth, predicted, weights)?.iter() {
            masked[row] = if truth.indices()[row].is_some() { weight } else { 0.0 };
        }
        let filled = truth.indices().iter().map(|class| class.unwrap_or(0)).collect();
        self.0.measure(&Classes::new(filled, truth.n_classes())?, predicted, Some(&masked))
    }

    fn ranks_rows(&self) -> bool {
        self.0.ranks_rows()
    }
}
