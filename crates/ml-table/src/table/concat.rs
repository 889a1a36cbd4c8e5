//! One table from the rows of several.

use std::sync::Arc;

use ml_core::memory::on_huge_pages;
use ml_core::{Error, Result};
use rayon::prelude::*;

use super::builder::Builder;
use super::column::Cells;
use super::lines::Lines;
use super::{Column, Table};

impl Table {
    /// The rows of all `tables` in turn, such as the batches of one file. Fails unless they have the same columns in
    /// the same order.
    ///
    /// ```
    /// use ml_table::{Column, Table};
    ///
    /// let of = |cells: &[&str]| Table::new(vec![Column::from_text("rain", cells)]);
    /// assert_eq!(Table::concat(&[of(&["1.50", "n/a"])?, of(&["7"])?])?, of(&["1.50", "n/a", "7"])?);
    /// # Ok::<(), ml_core::Error>(())
    /// ```
    pub fn concat(tables: &[Self]) -> Result<Self> {
        let (first, others) = tables.split_first().ok_or(Error::Empty("tables"))?;
        let mut table = first.clone();
        if others.is_empty() {
            return Ok(table);
        }
        for other in others {
            if !other.columns.iter().map(Column::name).eq(first.columns.iter().map(Column::name)) {
                return Err(Error::Input("the parts of the table have other columns".to_owned()));
            }
            let new = other.notes.iter().filter(|note| !table.notes.contains(note));
            table.notes.extend(Vec::from_iter(new.cloned()));
        }
        let lines = tables.iter().map(|own| own.columns[0].lines.as_deref());
        let lines = lines.collect::<Option<Vec<_>>>().map(|all| Arc::new(Lines::concat(&all)));
        table.columns.par_iter_mut().enumerate().for_each(|(index, column)| {
            let parts = Vec::from_iter(tables.iter().map(|own| &own.columns[index]));
            column.cells = joined(parts.iter().map(|own| (&*own.cells, own.len())));
            let written =
                parts.iter().map(|own| (&**own.original.as_ref().unwrap_or(&own.cells), own.len()));
            column.original =
                parts.iter().any(|own| own.original.is_some()).then(|| joined(written));
            column.lines.clone_from(&lines);
            column.hints.likely_mark = parts.iter().find_map(|own| own.hints.likely_mark);
            column.hints.wordy_lines[1] = parts[others.len()].hints.wordy_lines[1];
        });
        Ok(table)
    }

    /// The same table, with one more `column` of as many rows.
    #[doc(hidden)]
    pub fn with_column(mut self, column: Column) -> Result<Self> {
        self.columns = Self::new([&self.columns[..], &[column]].concat())?.columns;
        Ok(self)
    }

    /// The same table, known to be a sample of one with `nrows`.
    #[doc(hidden)]
    #[must_use]
    pub fn sampled_from(mut self, nrows: usize) -> Self {
        self.columns.iter_mut().for_each(|column| column.hints.sampled_from = Some(nrows));
        self
    }
}

/// Each of the `parts` comes with its length.
fn joined<'a>(parts: impl Iterator<Item = (&'a Cells, usize)> + Clone) -> Arc<Cells> {
    if parts.clone().all(|own| !matches!(own.0, Cells::Written(_))) {
        let mut numbers = on_huge_pages(Vec::with_capacity(parts.clone().map(|own| own.1).sum()));
        parts.for_each(|(cells, len)| numbers.extend((0..len).map(|row| cells.number(row))));
        return Arc::new(Cells::Numbers(numbers));
    }
    let mut builder = Builder::default();
    for (cells, len) in parts {
        match cells {
            Cells::Written(cells) => builder.append(cells),
            _ => (0..len).for_each(|row| builder.push(&cells.text(row))),
        }
    }
    Arc::new(Cells::Written(builder.finish()))
}
