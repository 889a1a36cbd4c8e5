//! Column importances for the winner, measured on held-out rows within a fixed budget.

use ml_catalog::Node;
use ml_core::split::{Split, Splitter};
use ml_core::{Learner, Result};
use ml_eval::permutation_importance;
use ml_model::internal::{Measure, thinned};
use ml_model::{ColumnImportances, MetricName};
use ml_table::Schema;

use super::by_field::ByField;
use super::{Study, if_possible};
use crate::Task;
use crate::contest::{Contest, differ_in_scale};

/// The most rows to fit on, over all folds.
const TRAINING_ROWS: usize = 10_000;
/// The most rows to predict, over all columns, repeats and folds.
const PREDICTED_ROWS: usize = 50_000;
/// A row of more stored cells, such as the terms of several texts, counts as more than one.
const CELLS_OF_A_ROW: usize = 200;
const FEWEST_HELD_OUT_ROWS: usize = 20;
const MOST_REPEATS: usize = 5;

impl Study<'_> {
    /// `None` for a table too wide or too short to tell.
    pub(crate) fn importances(&self, schema: &Schema) -> Result<Option<ColumnImportances>> {
        let (Contest { data, context, .. }, seed) = (self.contest, self.contest.folds.seed);
        let held_out_rows = PREDICTED_ROWS / schema.fields().len();
        if held_out_rows < FEWEST_HELD_OUT_ROWS {
            return Ok(None);
        }
        let (sample, mut cells) = (thinned(&Vec::from_iter(0..data.nrows()), 100), 0);
        sample.iter().for_each(|&row| data.x().for_each_stored(row, |_, _| cells += 1));
        let length = (cells / sample.len()).max(CELLS_OF_A_ROW);
        let held_out_rows = (held_out_rows * CELLS_OF_A_ROW / length).max(FEWEST_HELD_OUT_ROWS);
        // Unlike log loss, the Brier score is not ruled by a few rows of probability 0.
        let brier = Measure::plain(MetricName::Brier);
        let measure = if brier.applies_to(data.target()) {
            brier
        } else if self.contest.measure.name.task() == Task::Rank {
            self.contest.measure
        } else if differ_in_scale(data) {
            Measure { name: MetricName::R2, ..brier }
        } else {
            Measure { name: MetricName::Rmse, ..brier }
        };
        let measured = || {
            let refitted;
            let models = if self.fold_models.is_empty() {
                refitted = self.refitted(held_out_rows)?;
                &refitted
            } else {
                self.fold_models
            };
            let folds = (held_out_rows / models[0].0.len()).clamp(1, models.len());
            let mut values = vec![0.0; schema.fields().len()];
            for (done, (unseen, model)) in models[..folds].iter().enumerate() {
                context.report("importances", done, folds)?;
                let held_out = data.select(&thinned(unseen, held_out_rows / folds))?;
                let repeats = (held_out_rows / folds / held_out.nrows()).min(MOST_REPEATS);
                let model = ByField::new(model, schema, &held_out);
                let rises = permutation_importance(&model, &model.rows()?, measure, repeats, seed)?;
                let texts = schema.vocabularies().map(|own| own.0);
                let owners = (0..schema.n_singles()).chain(schema.word_fields()).chain(texts);
                owners.zip(rises).for_each(|(field, rise)| values[field] += rise / folds as f64);
            }
            let mut importances = ColumnImportances::default();
            (importances.metric, importances.values) = (measure.name.name().to_owned(), values);
            Ok(importances)
        };
        if_possible(measured())
    }

    /// The winner fitted to as many folds as give `held_out_rows`, each with the rows that it did not see.
    fn refitted(&self, held_out_rows: usize) -> Result<Vec<(Vec<usize>, Node)>> {
        let Contest { data, folds, context, .. } = self.contest;
        let sample = thinned(&Vec::from_iter(0..data.nrows()), PREDICTED_ROWS);
        let data = &data.select(&sample)?;
        let splits = folds.plain().split(data)?;
        let count = (TRAINING_ROWS / data.nrows()).min(held_out_rows / splits[0].test.len()).max(1);
        let fit = |split: Split| {
            let rows = data.select(&thinned(&split.train, TRAINING_ROWS))?;
            Ok((
                split.test.iter().map(|&row| sample[row]).collect(),
                self.members[0].learn(&rows, &context.quiet())?,
            ))
        };
        // Forward in time, the last folds are the most like the final model.
        splits.into_iter().rev().take(count).map(fit).collect()
    }
}
