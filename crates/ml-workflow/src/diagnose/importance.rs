//! Column importances for the winner, measured on held-out rows within a fixed budget.

use ml_core::split::Splitter;
use ml_core::{Learner, Result};
use ml_data::Schema;
use ml_eval::permutation_importance;

use super::by_field::ByField;
use super::{Study, if_possible};
use crate::metric::Measure;
use crate::{Importances, MetricName};

/// The most rows to fit on, over all folds.
const TRAINING_ROWS: usize = 10_000;
/// The most rows to predict, over all columns, repeats and folds.
const PREDICTED_ROWS: usize = 50_000;
const FEWEST_HELD_OUT_ROWS: usize = 20;
const MOST_REPEATS: usize = 5;

/// At most `most` of the items, evenly spaced from the first to the last.
pub(super) fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count).map(|index| items[index * (items.len() - 1) / (count - 1).max(1)]).collect()
}

impl Study<'_> {
    /// `None` for a table too wide or too short to tell.
    pub(crate) fn importances(&self, schema: &Schema) -> Result<Option<Importances>> {
        let Self { winner, data, context, .. } = *self;
        let held_out_rows = PREDICTED_ROWS / schema.fields().len();
        if held_out_rows < FEWEST_HELD_OUT_ROWS {
            return Ok(None);
        }
        // Unlike log loss, the Brier score is not ruled by a few rows of probability 0.
        let brier = Measure::plain(MetricName::Brier);
        let measure = if brier.applies_to(data.target()) {
            brier
        } else {
            Measure { name: MetricName::Rmse, ..brier }
        };
        let measured = || {
            let splits = self.folds.plain().split(data)?;
            let folds = (TRAINING_ROWS / data.nrows())
                .min(held_out_rows / splits[0].test.len())
                .clamp(1, splits.len());
            let mut values = vec![0.0; schema.fields().len()];
            // Forward in time, the last folds are the most like the final model.
            for (done, split) in splits.iter().rev().take(folds).enumerate() {
                context.report("importances", done, folds)?;
                let model = winner.learn(
                    &data.select(&thinned(&split.train, TRAINING_ROWS))?,
                    &context.quiet(),
                )?;
                let held_out = data.select(&thinned(&split.test, held_out_rows / folds))?;
                let repeats = (held_out_rows / folds / held_out.nrows()).min(MOST_REPEATS);
                let model = ByField::new(&model, schema, &held_out);
                let rises = permutation_importance(
                    &model,
                    &model.rows()?,
                    measure,
                    repeats,
                    self.folds.seed,
                )?;
                values.iter_mut().zip(rises).for_each(|(mean, rise)| *mean += rise / folds as f64);
            }
            Ok(Importances { metric: measure.name.name().to_owned(), values })
        };
        if_possible(measured())
    }
}
