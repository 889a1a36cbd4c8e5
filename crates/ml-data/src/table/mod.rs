//! A table of named columns.

mod column;
pub(crate) mod date;
pub(crate) mod number;

use std::collections::BTreeSet;

use ml_core::{Error, Result, check};
use unicode_normalization::UnicodeNormalization;

pub use column::Column;
pub use number::DecimalMark;

/// Named columns of equal length. Cells that came as text stay text until they are asked for as a
/// type, so reading loses nothing and a column that is never used cannot cause an error.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    columns: Vec<Column>,
    notes: Vec<String>,
}

impl Table {
    /// Fails if there are no columns, their lengths differ, or two have the same name.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        let nrows = columns.first().ok_or(Error::Empty("columns"))?.len();
        let table = Self { columns, notes: Vec::new() };
        let mut names = BTreeSet::new();
        for column in &table.columns {
            check::count("cells in each column", nrows, column.len())?;
            if !names.insert(column.name()) {
                let (name, hint) = (column.name(), table.header_hint());
                return Err(Error::Input(format!("two columns are named {name:?}{hint}")));
            }
        }
        Ok(table)
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.columns[0].len()
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column called `name`, or else the only one whose name differs from it just by letter case.
    pub fn column(&self, name: &str) -> Result<&Column> {
        if let Some(column) = self.columns.iter().find(|column| column.name() == name) {
            return Ok(column);
        }
        let fold = |name: &str| name.trim().nfc().collect::<String>().to_lowercase();
        let wanted = fold(name);
        let mut alike = self.columns.iter().filter(|column| fold(column.name()) == wanted);
        if let (Some(column), None) = (alike.next(), alike.next()) {
            return Ok(column);
        }
        let names: Vec<_> = self.columns.iter().map(Column::name).collect();
        let mut error = Error::unknown_name("column", name, &names);
        if let Error::UnknownName { hint, .. } = &mut error {
            hint.push_str(self.header_hint());
        }
        Err(error)
    }

    /// A copy of the given rows, in that order. Messages still name the lines that they came from.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.nrows()) {
            return Err(Error::parameter("a row index", row, format!("below {}", self.nrows())));
        }
        let lines = self.columns[0].lines_of(rows);
        let columns =
            self.columns.iter().map(|column| column.select(rows, lines.clone())).collect();
        Ok(Self { columns, notes: self.notes.clone() })
    }

    /// What the reader passed over, such as a title above the header.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    #[cfg(feature = "csv")]
    pub(crate) fn with_notes(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }

    fn header_hint(&self) -> &'static str {
        if self.columns.iter().any(|column| number::is_number(column.name())) {
            " (the first line looks like data, but must name the columns)"
        } else {
            ""
        }
    }
}
