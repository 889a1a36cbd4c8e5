//! Predicting for more rows than fit in memory.

use ml_core::{Error, Result, VectorRegressor};
use ml_table::Table;

use crate::model::Model;
use crate::oddities::Oddities;
use crate::predictions::Predictions;

/// What was met in all the batches that were scored.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Scored {
    /// The number of rows.
    pub nrows: usize,
    /// The columns that had categories unseen at training, and in how many cells.
    pub unseen: Vec<(String, usize)>,
    /// Those that had numbers or dates far outside their range at training, and in how many cells.
    pub far: Vec<(String, usize)>,
    /// What the user should know, one line each.
    pub warnings: Vec<String>,
}

impl Model {
    /// Predicts for one batch at a time, and hands its rows to `receive`, in several parts if there are many
    /// classes. A row's prediction does not depend on its batch.
    ///
    /// ```
    /// use ml_model::{Error, Model, Schema, ml_table::TableReader, prelude::*};
    ///
    /// let path = "../../data/penguins.csv";
    /// # let table = ml_data::examples::penguins();
    /// # let schema = Schema::of_columns(&table, &["island"])?;
    /// # let tree = ml_ensemble::DecisionTreeClassifier::new().fit_dataset(&schema.classification(&table, "species")?)?;
    /// # let model = Model::from_fitted(schema, tree)?;
    /// let scored = model.predict_batches(TableReader::new().batches(path)?, |_rows, predictions| {
    ///     println!("{:?}", predictions.labels()?);
    ///     Ok::<(), Error>(())
    /// })?;
    /// assert_eq!(scored.nrows, 344);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn predict_batches<E: From<Error>>(
        &self,
        batches: impl IntoIterator<Item = Result<Table>>,
        mut receive: impl FnMut(&Table, &Predictions<'_>) -> Result<(), E>,
    ) -> Result<Scored, E> {
        const MOST_OUTPUTS: usize = 1 << 20;
        let most_rows = MOST_OUTPUTS.div_ceil(self.node().n_outputs());
        let (mut scored, mut oddities) = (Scored::default(), Oddities::default());
        for table in batches {
            let table = table?;
            scored.warnings.extend_from_slice(table.notes());
            scored.nrows += table.nrows();
            for first in (0..table.nrows()).step_by(most_rows) {
                let rows = first..table.nrows().min(first + most_rows);
                let part =
                    (rows.len() < table.nrows()).then(|| table.select(&Vec::from_iter(rows)));
                let part = part.transpose()?;
                let table = part.as_ref().unwrap_or(&table);
                let predictions = self.predict(table)?;
                oddities.add(&predictions.oddities);
                receive(table, &predictions)?;
            }
        }
        scored.warnings.extend(oddities.warnings());
        Ok(Scored { unseen: oddities.unseen, far: oddities.far, ..scored })
    }
}
