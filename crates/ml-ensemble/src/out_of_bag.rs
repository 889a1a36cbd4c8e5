//! Judging an ensemble on each row by the members that were not trained on it (Breiman, 1996).

use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax_rows;
use ml_core::{Error, Result, Samples, Target, TargetView, check};
use ml_tree::engine::unit_of;
use serde::{Deserialize, Serialize};

/// What an ensemble predicts for its training rows, each by the members that did not draw it.
///
/// Rows are drawn singly, so with groups or times this is more hopeful than a split that keeps to
/// them. A row that weighs many times the mean is in every sample, and so is not judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedOutOfBag")]
pub struct OutOfBag {
    rows: Vec<usize>,
    /// Row after row.
    predictions: Vec<f64>,
    score: f64,
}

#[derive(Deserialize)]
struct SavedOutOfBag {
    rows: Vec<usize>,
    predictions: Vec<f64>,
    score: f64,
}

impl TryFrom<SavedOutOfBag> for OutOfBag {
    type Error = Error;
    fn try_from(SavedOutOfBag { rows, predictions, score }: SavedOutOfBag) -> Result<Self> {
        let is_valid = !predictions.is_empty()
            && predictions.len().is_multiple_of(rows.len())
            && predictions.iter().chain([&score]).all(|value| value.is_finite());
        check::saved(is_valid, "invalid out-of-bag predictions")?;
        Ok(Self { rows, predictions, score })
    }
}

impl OutOfBag {
    /// From the `sums`, row after row, of the predictions of so many `voters` for each row.
    pub(crate) fn new<T: Target>(
        data: &Samples<'_, T>,
        sums: &[f64],
        voters: &[u32],
    ) -> Result<Self> {
        let width = sums.len() / voters.len();
        let is_judged = |&row: &usize| voters[row] > 0 && data.weight(row) > 0.0;
        let rows: Vec<usize> = (0..voters.len()).filter(is_judged).collect();
        if rows.is_empty() {
            let message = "every member drew every row, so none is out of bag; raise n_estimators \
                           or lower max_samples";
            return Err(Error::Degenerate(message.to_owned()));
        }
        let means = |&row: &usize| {
            sums[row * width..][..width].iter().map(move |sum| sum / f64::from(voters[row]))
        };
        let predictions = rows.iter().flat_map(means).collect();
        let mut out_of_bag = Self { rows, predictions, score: 0.0 };
        out_of_bag.score = out_of_bag.score_on(data);
        check::no_overflow(out_of_bag.predictions.iter().chain([&out_of_bag.score]))?;
        Ok(out_of_bag)
    }

    /// The training rows that have weight and that some member left out, in order.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// For each of [`rows`](Self::rows), the mean of those members' predictions or class shares.
    pub fn predictions(&self) -> DMatrix<f64> {
        let width = self.predictions.len() / self.rows.len();
        DMatrix::from_row_slice(self.rows.len(), width, &self.predictions)
    }

    /// The weighted accuracy of the predictions, or their R² averaged over the outputs. A set of
    /// classes counts as right if all of it is.
    pub fn score(&self) -> f64 {
        self.score
    }

    fn score_on<T: Target>(&self, data: &Samples<'_, T>) -> f64 {
        let predicted = self.predictions();
        let total: f64 = self.rows.iter().map(|&row| data.weight(row)).sum();
        let mean = |value: &dyn Fn(usize, usize) -> f64| -> f64 {
            let rows = self.rows.iter().enumerate();
            rows.map(|(at, &row)| data.weight(row) / total * value(at, row)).sum()
        };
        let r_squared = |output: usize, y: &[f64]| {
            let (unit, first) = (unit_of(self.rows.iter().map(|&row| y[row])), y[self.rows[0]]);
            let shifted = |value: f64| value / unit - first / unit;
            let center = mean(&|_, row| shifted(y[row]));
            let spread = mean(&|_, row| (shifted(y[row]) - center).powi(2));
            let error =
                mean(&|at, row| (shifted(y[row]) - shifted(predicted[(at, output)])).powi(2));
            if spread > 0.0 { 1.0 - error / spread } else { f64::from(error < 1e-24) }
        };
        match data.target().view() {
            TargetView::Classes(y) => {
                let classes = argmax_rows(&predicted);
                mean(&|at, row| f64::from(classes[at] == y.indices()[row]))
            }
            TargetView::ClassSets(y) => {
                let has = predicted.map(|share| share > 0.5);
                mean(&|at, row| f64::from(has.row(at) == y.indicators().row(row)))
            }
            TargetView::Numbers(y) => r_squared(0, y.values()),
            TargetView::Vectors(y) => {
                let outputs = y.values().as_slice().chunks(data.nrows()).enumerate();
                outputs.map(|(at, y)| r_squared(at, y)).sum::<f64>() / predicted.ncols() as f64
            }
            _ => unreachable!("bagged ensembles have a full target"),
        }
    }
}
