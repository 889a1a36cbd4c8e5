//! One column of a table, and its cells as text, numbers or dates.

use std::borrow::Cow;
use std::sync::Arc;

use ml_core::{Error, Result, check};

use super::builder::Builder;
use super::cells::{Written, tidy};
use super::date::{self, DateOrder};
use super::lines::Lines;
use super::missing::is_missing;
use super::notation::Notation;
use super::number::{self, DecimalMark};

/// A named list of cells. Clones share them.
#[derive(Debug, Clone)]
pub struct Column {
    name: String,
    pub(crate) cells: Arc<Cells>,
    /// The cells as they were written, if some have since been blanked.
    pub(super) original: Option<Arc<Cells>>,
    pub(crate) lines: Option<Arc<Lines>>,
    pub(crate) hints: Hints,
}

/// What is known of how a column is written, apart from its own cells.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hints {
    /// Stated by the user or by the cells' type, so it overrides what a schema has saved.
    pub(crate) mark: Option<DecimalMark>,
    /// Shown by the file's other columns.
    pub(crate) likely_mark: Option<DecimalMark>,
    /// Whether semicolons separate the cells, as they do where commas are decimal marks.
    pub(crate) has_semicolons: bool,
    /// Stated by the user.
    pub(crate) date_order: Option<DateOrder>,
    /// Stated by the user to mean missing.
    pub(crate) missing_numbers: Vec<f64>,
    /// The first and the last line, if it has words where its neighbour has numbers, as a row of units has.
    pub(crate) wordy_lines: [Option<usize>; 2],
    /// The rows of the table that it is a sample of.
    pub(crate) sampled_from: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum Cells {
    Written(Written),
    Numbers(Vec<f64>),
    /// Zeros, but for the `stored` rows, which ascend.
    Sparse {
        len: usize,
        stored: Vec<(usize, f64)>,
    },
}

impl Cells {
    /// NaN if they are written.
    #[inline]
    pub(super) fn number(&self, row: usize) -> f64 {
        match self {
            Self::Written(_) => f64::NAN,
            Self::Numbers(numbers) => numbers[row],
            Self::Sparse { len, stored } => {
                assert!(row < *len, "row {row} is outside the column");
                stored.binary_search_by_key(&row, |cell| cell.0).map_or(0.0, |at| stored[at].1)
            }
        }
    }

    pub(super) fn text(&self, row: usize) -> Cow<'_, str> {
        match (self, self.number(row)) {
            (Self::Written(cells), _) => cells.cell(row),
            (_, number) if number.is_nan() => "".into(),
            (_, number) => number.to_string().into(),
        }
    }

    fn select(&self, rows: &[usize], moves: &[(usize, usize)]) -> Self {
        match self {
            Self::Written(cells) => Self::Written(cells.select(rows)),
            Self::Numbers(cells) => Self::Numbers(rows.iter().map(|&row| cells[row]).collect()),
            Self::Sparse { stored, .. } => {
                let copies = |&(row, value): &(usize, f64)| {
                    let from = moves[moves.partition_point(|pair| pair.0 < row)..].iter();
                    from.take_while(move |pair| pair.0 == row).map(move |pair| (pair.1, value))
                };
                let mut stored: Vec<_> = stored.iter().flat_map(copies).collect();
                stored.sort_unstable_by_key(|cell| cell.0);
                Self::Sparse { len: rows.len(), stored }
            }
        }
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.len()) == (other.name(), other.len())
            && (0..self.len()).all(|row| self.cell(row) == other.cell(row))
    }
}

impl Column {
    /// A column of cells as they would stand in a file. Spaces around them are dropped.
    pub fn from_text(name: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::from_optional_text(name, cells.into_iter().map(Some))
    }

    /// As [`from_text`](Self::from_text), with `None` for a missing cell.
    pub fn from_optional_text(
        name: &str,
        cells: impl IntoIterator<Item = Option<impl AsRef<str>>>,
    ) -> Self {
        let mut builder = Builder::default();
        cells.into_iter().for_each(|cell| builder.push(cell.as_ref().map_or("", AsRef::as_ref)));
        Self::of(name, Cells::Written(builder.finish()))
    }

    /// A column of numbers, in which NaN is missing.
    pub fn from_numbers(name: &str, cells: impl IntoIterator<Item = f64>) -> Self {
        Self::of(name, Cells::Numbers(cells.into_iter().collect()))
    }

    /// A column of whole numbers. They keep every digit, as identifiers beyond 2⁵³ need.
    pub fn from_integers(
        name: &str,
        cells: impl IntoIterator<Item = Option<impl Into<i128>>>,
    ) -> Self {
        let mut builder = Builder::default();
        cells.into_iter().for_each(|cell| builder.push_integer(cell.map(Into::into)));
        Self::of(name, Cells::Written(builder.finish()))
    }

    /// A column of `true` and `false`.
    pub fn from_booleans(name: &str, cells: impl IntoIterator<Item = Option<bool>>) -> Self {
        let word = |cell: bool| if cell { "true" } else { "false" };
        Self::from_optional_text(name, cells.into_iter().map(|cell| cell.map(word)))
    }

    /// A column whose cells are indices into `categories`. Fails at an index beyond them.
    pub fn from_codes(
        name: &str,
        categories: &[impl AsRef<str>],
        codes: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Self> {
        let (mut builder, mut words) = (Builder::default(), vec![None; categories.len()]);
        for code in codes {
            match code {
                Some(code) if code >= categories.len() => {
                    return Err(Error::parameter("a code", code, format!("below {}", words.len())));
                }
                Some(code) => builder.push_again(categories[code].as_ref(), &mut words[code]),
                None => builder.push(""),
            }
        }
        Ok(Self::of(name, Cells::Written(builder.finish())))
    }

    /// A column of times, in nanoseconds since 1970 began in UTC. Fails outside the years ±9999.
    pub fn from_timestamps(
        name: &str,
        nanoseconds: impl IntoIterator<Item = Option<impl Into<i128>>>,
    ) -> Result<Self> {
        let text = |time: i128| {
            date::time_text(time)
                .ok_or_else(|| Error::parameter("a timestamp", time, "within the years ±9999"))
        };
        let cells = nanoseconds.into_iter().map(|time| time.map(|t| text(t.into())).transpose());
        Ok(Self::from_optional_text(name, cells.collect::<Result<Vec<_>>>()?))
    }

    /// A column of `len` zeros, but for the `stored` rows and numbers. Fails unless those rows ascend.
    pub fn from_sparse(name: &str, len: usize, stored: Vec<(usize, f64)>) -> Result<Self> {
        if !stored.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::parameter("the order of stored rows", "mixed", "ascending"));
        }
        check::at_least("the length", len, stored.last().map_or(0, |c| c.0.saturating_add(1)))?;
        Ok(Self::of(name, Cells::Sparse { len, stored }))
    }

    pub(crate) fn of(name: &str, cells: Cells) -> Self {
        let (name, cells) = (tidy(name).into_owned(), Arc::new(cells));
        Self { name, cells, original: None, lines: None, hints: Hints::default() }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        match &*self.cells {
            Cells::Written(cells) => cells.len(),
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Sparse { len, .. } => *len,
        }
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell as it was written. Panics outside the column.
    pub fn written(&self, row: usize) -> Cow<'_, str> {
        self.original.as_ref().unwrap_or(&self.cells).text(row)
    }

    /// The same, but blank if the user has named it as missing.
    pub(crate) fn cell(&self, row: usize) -> Cow<'_, str> {
        self.cells.text(row)
    }

    /// One cell, or `None` if it is missing: blank, `?`, `NA` or the like.
    pub fn text(&self, row: usize) -> Option<Cow<'_, str>> {
        Some(self.cell(row)).filter(|cell| !is_missing(cell))
    }

    /// Whether the cell is a dash, a lone point or the like: missing among numbers, but otherwise text.
    #[doc(hidden)]
    pub fn holds_no_number(&self, row: usize) -> bool {
        number::stands_for_no_number(&self.written(row))
    }

    /// The row and text of each cell that is not missing.
    #[doc(hidden)]
    pub fn present(&self) -> impl Iterator<Item = (usize, Cow<'_, str>)> + Clone {
        (0..self.len()).filter_map(|row| Some((row, self.text(row)?)))
    }

    /// Whether each cell is not missing.
    #[doc(hidden)]
    pub fn presence(&self) -> Vec<bool> {
        let Some(cells) = self.as_written() else {
            return (0..self.len()).map(|row| !self.cells.number(row).is_nan()).collect();
        };
        let of_texts = Vec::from_iter(cells.texts().map(|text| !is_missing(text)));
        let mut presence = vec![true; self.len()];
        cells.fill(&mut presence, |word| word.text().is_none_or(|index| of_texts[index]));
        presence
    }

    /// The cells as finite numbers, with NaN where missing. Any other cell is an error that names it.
    ///
    /// Thousands separators, decimal commas and currency signs are understood, `12%` is 0.12 and `3K` is 3000.
    /// Numbers with a unit are in the column's commonest one, and durations in seconds.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        Notation::of(self).numbers(self)
    }

    /// Dates or times as days since 1970, with NaN where missing. Fails if no cell of the column shows
    /// whether the day or the month comes first. A time with an offset is moved to UTC, so these are in the
    /// order in which they happened.
    pub fn dates(&self) -> Result<Vec<f64>> {
        self.filled(|out| date::read(self, date::DateNotation::of(self)?.in_utc(), false, out))
    }

    /// A number for each cell, as `fill` sets them.
    pub(crate) fn filled<R>(&self, fill: impl FnOnce(&mut [f64]) -> Result<R>) -> Result<Vec<f64>> {
        let mut out = vec![0.0; self.len()];
        fill(&mut out).map(|_| out)
    }

    pub(crate) fn as_written(&self) -> Option<&Written> {
        if let Cells::Written(cells) = &*self.cells { Some(cells) } else { None }
    }

    pub(crate) fn as_sparse(&self) -> Option<&[(usize, f64)]> {
        if let Cells::Sparse { stored, .. } = &*self.cells { Some(stored) } else { None }
    }

    /// Whether a cell other than a plain decimal has this character.
    pub(crate) fn contains(&self, character: char) -> bool {
        self.as_written().is_some_and(|cells| cells.contains(character))
    }

    /// The cells in these `rows`, which messages still name by their lines.
    #[doc(hidden)]
    #[must_use]
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        let mut moves =
            Vec::from_iter(rows.iter().copied().zip(0..).filter(|_| self.as_sparse().is_some()));
        moves.sort_unstable();
        Self {
            lines: self.lines.as_ref().map(|lines| Arc::new(lines.select(rows))),
            ..self.select(rows, &moves)
        }
    }

    /// `moves` is each of the `rows` with its place among them, sorted.
    pub(crate) fn select(&self, rows: &[usize], moves: &[(usize, usize)]) -> Self {
        let select = |cells: &Arc<Cells>| Arc::new(cells.select(rows, moves));
        Self {
            cells: select(&self.cells),
            original: self.original.as_ref().map(select),
            ..self.clone()
        }
    }
}
