//! Making the evaluation of a sample exact, as far as sums over the whole table can.

use std::collections::BTreeMap;

use ml_catalog::Outcome;
use ml_core::nalgebra::{DMatrix, RowDVector};
use ml_core::statistics::Moments;
use ml_core::{Classes, Error, Result};
use ml_eval::{Metric, VectorValues};
use ml_table::Table;

use crate::MetricName::{self, *};
use crate::evaluate::Evaluation;
use crate::metric::{Measure, Predicted, decide};
use crate::model::Model;
use crate::slices::Comparison;
use crate::target::unlabelled_warning;

/// The metrics that are means over the rows, and those that follow from the confusion matrix.
const MEANS: &[MetricName] =
    &[LogLoss, Accuracy, Brier, Cost, HammingLoss, Mse, Mae, Mape, Pinball];
const OF_DECISIONS: &[MetricName] = &[BalancedAccuracy, Precision, Recall, F1, Matthews, Kappa];

/// What the batches have shown so far.
#[derive(Default)]
struct Totals {
    nrows: usize,
    n_unlabelled: usize,
    weight: f64,
    /// Each mean times the weight, or NaN where some batch leaves it undefined.
    sums: BTreeMap<MetricName, f64>,
    /// The same for the share and the size of the intervals.
    covered: [f64; 2],
    /// For each true and predicted class, their weight and the outputs of one such row.
    cells: BTreeMap<(usize, usize), (f64, RowDVector<f64>)>,
    /// Those of one target of numbers in each batch.
    moments: Vec<Moments>,
    unseen: BTreeMap<String, usize>,
}

impl Totals {
    fn add(&mut self, model: &Model, batch: Table, weight: Option<&str>) -> Result<()> {
        let batch = batch.with_missing_of(model.schema())?;
        let compared = match model.compare(&batch, weight) {
            Err(Error::Empty(_)) => {
                self.n_unlabelled += batch.nrows();
                return Ok(());
            }
            compared => compared?,
        };
        let Comparison { predictions, predicted, usual, .. } = &compared;
        let Predicted { truth, outputs, weights } = predicted;
        let total: f64 = weights.iter().sum();
        self.nrows += weights.len();
        self.n_unlabelled += batch.nrows() - weights.len();
        for (column, count) in predictions.unseen() {
            *self.unseen.entry(column.clone()).or_default() += count;
        }
        if total == 0.0 {
            return Ok(());
        }
        self.weight += total;
        let means = MEANS.iter().map(|&name| Measure { name, ..*usual });
        for own in means.filter(|own| own.applies_to(truth)) {
            *self.sums.entry(own.name).or_default() +=
                total * predicted.by(own).unwrap_or(f64::NAN);
        }
        if let Some(own) = compared.coverage(&Vec::from_iter(0..weights.len())) {
            self.covered[0] += total * own.covered;
            self.covered[1] += total * own.mean_size;
        }
        match truth {
            Outcome::Numbers(y) => self.moments.push(Moments::of_slice(y.values(), Some(weights))),
            Outcome::Classes(y) => {
                for (row, predicted) in decide(&outputs.0, usual.costs)?.0.into_iter().enumerate() {
                    let cell = self.cells.entry((y.indices()[row], predicted));
                    cell.or_insert_with(|| (0.0, outputs.0.row(row).into_owned())).0 +=
                        weights[row];
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The metrics that these settle, with NaN for one that is undefined.
    fn metrics(&self, model: &Model) -> Result<BTreeMap<MetricName, f64>> {
        let mut metrics =
            BTreeMap::from_iter(self.sums.iter().map(|(&name, sum)| (name, sum / self.weight)));
        if let Some(&mse) = metrics.get(&Mse).filter(|_| !self.moments.is_empty()) {
            let between = Moments::of(self.moments.iter().map(|own| (own.mean, own.weight)));
            let within =
                self.moments.iter().map(|own| own.deviation.powi(2) * own.weight / self.weight);
            metrics.extend([
                (Rmse, mse.sqrt()),
                (R2, 1.0 - mse / (between.deviation.powi(2) + within.sum::<f64>())),
            ]);
        }
        if let Some(classes) = model.targets()[0].classes().filter(|_| !self.cells.is_empty()) {
            let truth = Outcome::Classes(Classes::new(
                self.cells.keys().map(|own| own.0).collect(),
                classes.len(),
            )?);
            let (weights, rows): (Vec<_>, Vec<_>) = self.cells.values().cloned().unzip();
            let (outputs, usual) =
                (VectorValues(DMatrix::from_rows(&rows)), model.usual_measure(&truth));
            for &name in OF_DECISIONS {
                let value = Measure { name, ..usual }.measure(&truth, &outputs, Some(&weights));
                metrics.insert(name, value.unwrap_or(f64::NAN));
            }
        }
        Ok(metrics)
    }
}

impl Model {
    /// The column within whose groups it ranks the rows.
    #[doc(hidden)]
    pub fn group(&self) -> Option<&str> {
        self.contents.group.as_deref()
    }

    /// The evaluation of a `sample`, with all that sums can give of the table that has these `batches`. A warning
    /// names the rest.
    #[doc(hidden)]
    pub fn remeasure(
        &self,
        mut sample: Evaluation,
        batches: impl Iterator<Item = Result<Table>>,
        weight: Option<&str>,
    ) -> Result<Evaluation> {
        if self.group().is_some() {
            let remark =
                "the table is too large for the memory, so this is of a sample of its groups";
            sample.warnings.insert(0, remark.to_owned());
            return Ok(sample);
        }
        let mut totals = Totals::default();
        for batch in batches {
            totals.add(self, batch?, weight)?;
        }
        let exact = totals.metrics(self)?;
        let sampled = sample.metrics.iter().filter(|own| !exact.contains_key(&own.0));
        let sampled = sampled
            .map(|own| own.0.name())
            .chain((!sample.slices.is_empty()).then_some("the slices"));
        let sampled = Vec::from_iter(sampled.chain(["the report's pictures"])).join(", ");
        sample.warnings.retain(|own| Some(own) != unlabelled_warning(sample.n_unlabelled).as_ref());
        sample.warnings.insert(0, format!(
            "the table is too large for the memory, so these are from a sample of {} rows: {sampled}, and any warnings about cells",
            sample.nrows
        ));
        sample.warnings.extend(unlabelled_warning(totals.n_unlabelled));
        let mut metrics = BTreeMap::from_iter(sample.metrics);
        metrics.extend(exact);
        let metrics = metrics.into_iter().filter(|own| own.1.is_finite()).collect();
        if let Some(own) = &mut sample.coverage {
            [own.covered, own.mean_size] = totals.covered.map(|sum| sum / totals.weight);
        }
        if let Some(own) = sample.assessment.classes.as_mut().filter(|_| !totals.cells.is_empty()) {
            own.confusion.fill(0.0);
            totals.cells.iter().for_each(|(&cell, counted)| own.confusion[cell] = counted.0);
        }
        let Totals { nrows, n_unlabelled, unseen, .. } = totals;
        Ok(Evaluation {
            nrows,
            n_unlabelled,
            metrics,
            unseen: unseen.into_iter().collect(),
            ..sample
        })
    }
}
