//! What is unlike the training table in one that is predicted for.

use ml_catalog::guard::column_of;
use ml_table::{ColumnType, Encoded, Schema, Table};

use crate::record::{ColumnProfile, Distribution};

/// A cell is far where it lies so many times the training range beyond it. Dates are expected to go on.
const RANGES: f64 = 1.25;
const RANGES_OF_DATES: f64 = 3.0;

/// Columns by name, each with a number of its cells.
type Counts = Vec<(String, usize)>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Oddities {
    rows: usize,
    pub(crate) unseen: Counts,
    pub(crate) far: Counts,
    /// The columns without a cell, each with the share of its cells that were missing at training.
    empty: Vec<(String, f64)>,
}

impl Oddities {
    /// `encoded` are the features of `table`.
    pub(crate) fn of(
        schema: &Schema,
        profiles: Option<&[ColumnProfile]>,
        table: &Table,
        encoded: &Encoded,
    ) -> Self {
        let mut found =
            Self { rows: table.nrows(), unseen: encoded.unseen.clone(), ..Self::default() };
        let profiles = profiles.filter(|_| !schema.has_sparse_numbers()).unwrap_or_default();
        for (index, (field, profile)) in schema.fields().iter().zip(profiles).enumerate() {
            let name = || field.name().to_owned();
            let is_blank =
                |column: &ml_table::Column| (0..column.len()).all(|row| column.text(row).is_none());
            let is_empty = match &profile.distribution {
                Distribution::Quantities(marks) if let [(low, _), .., (high, _)] = marks[..] => {
                    let ranges = if field.column_type() == ColumnType::Date {
                        RANGES_OF_DATES
                    } else {
                        RANGES
                    };
                    let (cells, reach) =
                        (column_of(encoded.x.view(), index), ranges * (high - low));
                    let far = cells
                        .iter()
                        .filter(|&&cell| cell < low - reach || cell > high + reach)
                        .count();
                    found.far.extend((far > 0).then(|| (name(), far)));
                    field.words().is_none() && cells.iter().all(|cell| cell.is_nan())
                }
                _ => table.column(field.name()).is_ok_and(is_blank),
            };
            found.empty.extend(is_empty.then(|| (name(), profile.missing)));
        }
        found
    }

    /// Adds those of further rows.
    pub(crate) fn add(&mut self, more: &Self) {
        for (all, more) in [(&mut self.unseen, &more.unseen), (&mut self.far, &more.far)] {
            for (column, cells) in more {
                match all.iter_mut().find(|known| known.0 == *column) {
                    Some(known) => known.1 += cells,
                    None => all.push((column.clone(), *cells)),
                }
            }
        }
        match self.rows {
            0 => self.empty.clone_from(&more.empty),
            _ => self.empty.retain(|own| more.empty.contains(own)),
        }
        self.rows += more.rows;
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let unseen = self.unseen.iter().map(|(column, cells)| {
            format!("cells in column {column:?} whose category was not seen at training: {cells}")
        });
        let far = self.far.iter().map(|(column, cells)| {
            format!(
                "cells in column {column:?} that lie far outside its range at training: {cells}"
            )
        });
        // A few blank cells in a row happen by chance.
        let is_striking = |own: &&(String, f64)| own.1.max(0.03).powf(self.rows as f64) < 0.001;
        let empty = self.empty.iter().filter(is_striking).map(|(column, missing)| {
            format!(
                "column {column:?} is empty, but had a value in {:.0}% of the rows at training",
                100.0 * (1.0 - missing)
            )
        });
        unseen.chain(far).chain(empty).collect()
    }
}
