//! Predicting for more rows than fit in memory.

use ml_core::{Error, Result};
use ml_data::Table;

use super::{Model, Predictions};

/// What was met in all the batches that were scored.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Scored {
    /// The number of rows.
    pub rows: usize,
    /// The columns that had categories unseen at training, and in how many cells.
    pub unseen: Vec<(String, usize)>,
    /// What the reader passed over.
    pub notes: Vec<String>,
}

impl Model {
    /// Predicts for one batch at a time, and hands each that has rows to `receive`. A row's prediction does
    /// not depend on its batch.
    ///
    /// ```
    /// use ml_workflow::{Error, Table, TableReader, Trainer};
    ///
    /// let path = "../../data/penguins.csv";
    /// let model = Trainer::new("species").model("tree").train(&Table::read(path)?)?.model;
    /// let scored = model.predict_batches(TableReader::new().batches(path)?, |_rows, predictions| {
    ///     println!("{:?}", predictions.labels(0));
    ///     Ok::<(), Error>(())
    /// })?;
    /// assert_eq!(scored.rows, 344);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn predict_batches<E: From<Error>>(
        &self,
        batches: impl IntoIterator<Item = Result<Table>>,
        mut receive: impl FnMut(&Table, &Predictions<'_>) -> Result<(), E>,
    ) -> Result<Scored, E> {
        let mut scored = Scored::default();
        for table in batches {
            let table = table?;
            scored.notes.extend_from_slice(table.notes());
            if table.nrows() == 0 {
                continue;
            }
            let predictions = self.predict(&table)?;
            scored.rows += table.nrows();
            for (column, cells) in predictions.unseen() {
                match scored.unseen.iter_mut().find(|known| known.0 == *column) {
                    Some(known) => known.1 += cells,
                    None => scored.unseen.push((column.clone(), *cells)),
                }
            }
            receive(&table, &predictions)?;
        }
        Ok(scored)
    }
}
