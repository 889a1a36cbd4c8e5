//! One column of a table, and its cells as text, numbers or dates.

use std::borrow::Cow;
use std::sync::Arc;

use ml_core::{Error, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::date;
use super::number::{self, DecimalMark};

/// Spellings of a missing cell, in any letter case. The last are spreadsheets' errors.
const MISSING: [&str; 15] = [
    "", "?", "na", "n/a", "nan", "null", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!",
    "#name?", "#num!", "#null!",
];

/// A named list of cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    name: String,
    cells: Cells,
    /// The line of the file on which each row starts.
    lines: Option<Arc<[u32]>>,
    /// The decimal mark for cells that could have either.
    pub(crate) likely_mark: Option<DecimalMark>,
}

#[derive(Debug, Clone, PartialEq)]
enum Cells {
    /// All cells joined, and where each ends.
    Text {
        joined: String,
        ends: Vec<usize>,
    },
    Numbers(Vec<f64>),
}

fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

impl Column {
    /// A column of cells as they would stand in a file. Spaces around them are dropped.
    pub fn from_text(name: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut column = Self::of(name, Cells::Text { joined: String::new(), ends: Vec::new() });
        cells.into_iter().for_each(|cell| column.push(cell.as_ref()));
        column
    }

    /// A column of numbers, in which NaN is missing.
    pub fn from_numbers(name: &str, cells: impl IntoIterator<Item = f64>) -> Self {
        Self::of(name, Cells::Numbers(cells.into_iter().collect()))
    }

    fn of(name: &str, cells: Cells) -> Self {
        Self { name: tidy(name).into_owned(), cells, lines: None, likely_mark: None }
    }

    pub(crate) fn push(&mut self, cell: &str) {
        if let Cells::Text { joined, ends } = &mut self.cells {
            joined.push_str(&tidy(cell));
            ends.push(joined.len());
        }
    }

    #[cfg(feature = "csv")]
    pub(crate) fn placed(self, name: &str, lines: Arc<[u32]>) -> Self {
        Self { name: tidy(name).into_owned(), lines: Some(lines), ..self }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Text { ends, .. } => ends.len(),
            Cells::Numbers(numbers) => numbers.len(),
        }
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell as it was written. Panics outside the column.
    pub fn written(&self, row: usize) -> Cow<'_, str> {
        match &self.cells {
            Cells::Text { joined, ends } => {
                joined[row.checked_sub(1).map_or(0, |above| ends[above])..ends[row]].into()
            }
            Cells::Numbers(numbers) if numbers[row].is_nan() => "".into(),
            Cells::Numbers(numbers) => numbers[row].to_string().into(),
        }
    }

    /// One cell, or `None` if it is blank or a usual spelling of missing, such as `?` or `NA`.
    pub fn text(&self, row: usize) -> Option<Cow<'_, str>> {
        let cell = self.written(row);
        (!MISSING.iter().any(|word| word.eq_ignore_ascii_case(&cell))).then_some(cell)
    }

    /// Whether the cell is a dash, a lone point or the like: missing among numbers, but otherwise text.
    pub fn holds_no_number(&self, row: usize) -> bool {
        number::stands_for_no_number(&self.written(row))
    }

    /// The row and text of each cell that is not missing.
    pub fn present(&self) -> impl Iterator<Item = (usize, Cow<'_, str>)> + Clone {
        (0..self.len()).filter_map(|row| Some((row, self.text(row)?)))
    }

    /// The cells as finite numbers, with NaN where missing. Any other cell is an error that names it.
    ///
    /// Thousands separators, decimal commas and currency signs are understood, and `12%` is 0.12.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match &self.cells {
            Cells::Text { .. } => number::parse_column(self),
            Cells::Numbers(numbers) => match numbers.iter().position(|n| n.is_infinite()) {
                Some(row) => Err(self.fault(row, "is not a finite number")),
                None => Ok(numbers.clone()),
            },
        }
    }

    /// ISO 8601 dates or times as days since 1970, with NaN where missing.
    pub fn dates(&self) -> Result<Vec<f64>> {
        let parse = |row| match self.text(row) {
            None => Ok(f64::NAN),
            Some(cell) => date::parse(&cell).ok_or_else(|| {
                self.fault(row, "is not a date written year first, like 2024-12-31")
            }),
        };
        (0..self.len()).map(parse).collect()
    }

    /// Where a row stands: `line 12` of its file, or `row 11` if the column was built in memory.
    pub fn place(&self, row: usize) -> String {
        self.lines
            .as_ref()
            .map_or_else(|| format!("row {row}"), |lines| format!("line {}", lines[row]))
    }

    /// An error about one cell, which names its line, column and text before the `complaint`.
    pub fn fault(&self, row: usize, complaint: &str) -> Error {
        const MOST_SHOWN: usize = 40;
        let place = self.place(row);
        let mut cell = self.written(row).into_owned();
        if let Some((cut, _)) = cell.char_indices().nth(MOST_SHOWN) {
            cell.replace_range(cut.., "…");
        }
        Error::Input(format!("{place}, column {:?}: {cell:?} {complaint}", self.name))
    }

    pub(crate) fn contains(&self, character: char) -> bool {
        matches!(&self.cells, Cells::Text { joined, .. } if joined.contains(character))
    }

    pub(super) fn lines_of(&self, rows: &[usize]) -> Option<Arc<[u32]>> {
        self.lines.as_ref().map(|lines| rows.iter().map(|&row| lines[row]).collect())
    }

    pub(super) fn select(&self, rows: &[usize], lines: Option<Arc<[u32]>>) -> Self {
        let column = match &self.cells {
            Cells::Text { .. } => {
                Self::from_text(&self.name, rows.iter().map(|&i| self.written(i)))
            }
            Cells::Numbers(cells) => Self::from_numbers(&self.name, rows.iter().map(|&i| cells[i])),
        };
        Self { lines, likely_mark: self.likely_mark, ..column }
    }
}
