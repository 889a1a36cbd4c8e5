//! Small classifiers whose behaviour is known in advance.

use ml_core::{Classes, Model, Samples, Warning, scores};
use ml_eval::prelude::*;

/// Learns nothing: its margin is one column of the features. A negative column number fails.
#[derive(Clone)]
pub(crate) struct ColumnAsMargin(pub(crate) i32);

impl Learner for ColumnAsMargin {
    type Target = Classes;
    type Model = Self;

    fn learn(&self, data: &Samples<Classes>, _: &Context) -> Result<Self> {
        data.x().check_finite()?;
        ml_core::check::non_negative("the column", self.0.into())?;
        Ok(self.clone())
    }
}

impl Model for ColumnAsMargin {
    fn n_features(&self) -> usize {
        self.0 as usize + 1
    }

    fn warnings(&self) -> Vec<Warning> {
        vec![Warning::Note(format!("column {}", self.0))]
    }
}

impl Classifier for ColumnAsMargin {
    fn n_classes(&self) -> usize {
        2
    }

    fn scores(&self, x: Features) -> Result<DMatrix<f64>> {
        x.check_finite()?;
        Ok(scores::from_margins(x.to_dense().column(self.0 as usize).as_slice()))
    }
}
