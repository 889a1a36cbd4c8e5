//! The cells that count as missing: the usual spellings, and the values that a user names.

use std::sync::Arc;

use ml_core::{Error, Result};

use super::cells::tidy;
use super::column::Cells;
use super::{Column, Table};

/// Spellings of a missing cell, in any letter case. The last are spreadsheets' errors.
const MISSING: [&str; 16] = [
    "", "?", "na", "n/a", "nan", "null", "<na>", "<nat>", "\\n", "#n/a", "#div/0!", "#value!",
    "#ref!", "#name?", "#num!", "#null!",
];

pub(crate) fn is_missing(cell: &str) -> bool {
    cell.len() <= 7 && (cell == "NaT" || MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell)))
}

/// The further values that mean missing.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Named {
    /// Tidy, in lower case and sorted. One that is for a single column starts with its name and `=`.
    pub(crate) words: Vec<String>,
    /// Those that are numbers, which also match other spellings once a column's notation is settled.
    pub(crate) numbers: Vec<f64>,
}

impl Named {
    pub(crate) fn new(values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut words: Vec<_> =
            values.into_iter().map(|v| tidy(v.as_ref()).to_lowercase()).collect();
        words.sort_unstable();
        words.dedup();
        let numbers = words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { words, numbers }
    }

    /// Those that apply to `column`.
    pub(crate) fn of(&self, column: &Column) -> Self {
        let own = |word: &'_ str| match word.contains('=') {
            true => value_for(word, column),
            false => Some(word.to_owned()),
        };
        Self::new(self.words.iter().filter_map(|word| own(word)))
    }

    fn has(&self, cell: &str) -> bool {
        self.words.binary_search(&cell.to_lowercase()).is_ok()
    }
}

/// The value in `word`, if that is `COLUMN=VALUE` for this column.
fn value_for(word: &str, column: &Column) -> Option<String> {
    let rest = word.strip_prefix(&column.name().to_lowercase())?;
    Some(rest.trim_start().strip_prefix('=')?.to_owned())
}

/// Makes each of the `numbers` that is one of the `codes` NaN.
pub(crate) fn blank<'a>(numbers: impl IntoIterator<Item = &'a mut f64>, codes: &[f64]) {
    if !codes.is_empty() {
        numbers.into_iter().filter(|number| codes.contains(number)).for_each(|n| *n = f64::NAN);
    }
}

impl Column {
    /// The column with the `named` cells blank as well, which it still shows as they were written.
    pub(crate) fn with_missing(&self, named: &Named) -> Result<Self> {
        let named = named.of(self);
        if named.words.is_empty() {
            return Ok(self.clone());
        }
        let cells = match &*self.cells {
            Cells::Written(cells) => {
                Cells::Written(cells.blanked(|cell| named.has(cell), &named.numbers))
            }
            Cells::Numbers(numbers) => {
                let mut numbers = numbers.clone();
                blank(&mut numbers, &named.numbers);
                Cells::Numbers(numbers)
            }
            Cells::Sparse { .. } if named.numbers.contains(&0.0) => {
                let expected = "another number, because sparse columns leave out their zeros";
                return Err(Error::parameter("the value that means missing", 0, expected));
            }
            Cells::Sparse { len, stored } => {
                let mut stored = stored.clone();
                blank(stored.iter_mut().map(|cell| &mut cell.1), &named.numbers);
                Cells::Sparse { len: *len, stored }
            }
        };
        let mut column = self.clone();
        column.original.get_or_insert_with(|| self.cells.clone());
        column.cells = Arc::new(cells);
        column.hints.missing_numbers.extend(&named.numbers);
        Ok(column)
    }
}

impl Table {
    /// The table in which these words, in any letter case, and these numbers are missing cells too:
    /// `COLUMN=VALUE` in that column, and a bare value in all. A [`Schema`](crate::Schema) that is made from
    /// it remembers them. Fails for an unknown column, and for 0 in a sparse table.
    ///
    /// ```
    /// use ml_table::{Column, Table};
    ///
    /// let table = Table::new(vec![Column::from_text("age", ["31", "-1.0", "Unknown"])])?;
    /// let ages = table.with_missing(["unknown", "age=-1"])?.column("age")?.numbers()?;
    /// assert!(ages[0] == 31.0 && ages[1].is_nan() && ages[2].is_nan());
    /// # Ok::<(), ml_table::prelude::Error>(())
    /// ```
    pub fn with_missing(self, values: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let named = Named::new(values);
        for word in &named.words {
            let Some((name, _)) = word.split_once('=') else { continue };
            match self.columns.iter().filter(|column| value_for(word, column).is_some()).count() {
                0 => {
                    let names: Vec<_> = self.columns.iter().map(Column::name).collect();
                    return Err(Error::unknown_name("column", name, &names));
                }
                1 => {}
                _ => {
                    let expected = "for one column, but several have that name in some letter case";
                    return Err(Error::parameter("a missing value", format!("{word:?}"), expected));
                }
            }
        }
        self.blanked(&named)
    }

    /// The table with the missing values that `schema` remembers, in those columns that it has.
    #[doc(hidden)]
    pub fn with_missing_of(self, schema: &crate::Schema) -> Result<Self> {
        self.with_missing_words(schema.missing())
    }

    /// The same for any remembered `words`.
    #[doc(hidden)]
    pub fn with_missing_words(self, words: &[String]) -> Result<Self> {
        self.blanked(&Named::new(words))
    }

    /// The further values that it has been told are missing.
    #[doc(hidden)]
    pub fn missing_words(&self) -> &[String] {
        &self.missing.words
    }

    fn blanked(mut self, named: &Named) -> Result<Self> {
        if !named.words.is_empty() {
            let columns = &self.columns;
            self.columns =
                ml_core::parallel::try_map(columns.len(), |j| columns[j].with_missing(named))?;
            self.missing = Named::new(self.missing.words.iter().chain(&named.words));
        }
        Ok(self)
    }
}
