//! Forecasts from past origins, which are learned from and measured.

use ml_catalog::Outcome;
use ml_core::nalgebra::DMatrix;
use ml_core::statistics::quantile;
use ml_core::{Context, Error, Numbers, Result, WeightKind};
use ml_eval::{Metric, VectorValues};
use ml_model::MetricName;
use ml_model::internal::{Examples, Measure, Question, Series, floor};
use ml_table::{Column, ColumnType};

use super::HorizonError;
use crate::train::{Trainer, Training};

/// Columns of the table that is learned from, which are no features.
const STEP: &str = "step of the forecast";
const WEIGHT: &str = "weight of the forecast";

/// It has a row for each of the `questions`.
pub(super) struct Backtest<'a> {
    pub series: &'a [Series],
    pub questions: &'a [Question],
    pub examples: Examples,
    pub measure: Measure<'static>,
}

impl Backtest<'_> {
    fn truth(&self, row: usize) -> f64 {
        let Question { series, origin, ahead } = self.questions[row];
        self.series[series].values[origin + ahead]
    }

    /// Each row weighs so much that its error counts as it does in the `target`'s own units.
    pub(super) fn train(
        &self,
        target: &str,
        trainer: Trainer,
        context: &Context<'_>,
    ) -> Result<Training> {
        let (Examples { columns, scales, .. }, metric) = (&self.examples, self.measure.name);
        let largest = scales.iter().fold(f64::MIN_POSITIVE, |most, own| own.1.max(most));
        let scaled = |(row, &(level, size)): (usize, &(f64, f64))| {
            if size > 0.0 { (self.truth(row) - level) / size } else { 0.0 }
        };
        let weight = |own: &(f64, f64)| {
            (own.1 / largest).max(1e-9).powi(if metric == MetricName::Rmse { 2 } else { 1 })
        };
        let step = |own: &Question| self.series[own.series].first + (own.origin + own.ahead) as i64;
        let table = self.examples.table([
            Column::from_numbers(target, scales.iter().enumerate().map(scaled)),
            Column::from_numbers(WEIGHT, scales.iter().map(weight)),
            Column::from_numbers(STEP, self.questions.iter().map(|own| step(own) as f64)),
        ])?;
        let trainer = trainer.target(target).column_type(target, ColumnType::Number).metric(metric);
        let trainer =
            trainer.time(STEP).drop(STEP).weight(WEIGHT).weight_kind(WeightKind::Relative);
        let trainer = columns.iter().fold(trainer, |all, own| all.column_type(own.0.name(), own.1));
        trainer.for_forecasts().keep_details().train_with(&table, context)
    }

    /// The errors of the held-out forecasts: of all, and for each number of steps ahead.
    pub(super) fn errors(&self, training: &Training) -> Result<(HorizonError, Vec<HorizonError>)> {
        let Self { series, questions, examples: Examples { scales, naive, .. }, measure } = self;
        let held_out =
            training.out_of_fold.as_ref().ok_or(Error::Empty("origin to validate from"))?;
        let floors: Vec<_> = series.iter().map(|own| floor(&own.values)).collect();
        // With costs, the naive forecast gets the safety stock that would have suited it best.
        let shortage = |&row: &usize| {
            let size = scales[row].1;
            (size > 0.0).then(|| ((self.truth(row) - naive[row]) / size, size))
        };
        let mut shortages: Vec<_> = held_out.rows.iter().filter_map(shortage).collect();
        let stock =
            quantile(&mut shortages, measure.quantile).filter(|_| measure.name == MetricName::Cost);
        // Each row with the model's forecast and the naive one, in the target's own units.
        let restored = |(&row, answer): (&usize, &f64)| {
            let (level, size) = scales[row];
            let both = [level + size * answer, naive[row] + size * stock.unwrap_or(0.0)];
            (row, both.map(|own| own.max(floors[questions[row].series])))
        };
        let errors = |tried: &[(usize, [f64; 2])]| {
            let truth = Numbers::new(tried.iter().map(|own| self.truth(own.0)).collect())?;
            let (truth, count) = (Outcome::Numbers(truth), tried.len());
            let of = |which: usize| {
                let said = DMatrix::from_fn(count, 1, |at, _| tried[at].1[which]);
                measure.measure(&truth, &VectorValues(said), None)
            };
            let ahead = questions[tried[0].0].ahead;
            Ok(HorizonError { ahead, count, error: of(0)?, naive_error: of(1)? })
        };
        let mut tried: Vec<_> = held_out.rows.iter().zip(&held_out.outputs).map(restored).collect();
        let overall = errors(&tried)?;
        tried.sort_by_key(|own| questions[own.0].ahead);
        let runs = tried.chunk_by(|a, b| questions[a.0].ahead == questions[b.0].ahead);
        Ok((overall, runs.map(errors).collect::<Result<_>>()?))
    }
}
