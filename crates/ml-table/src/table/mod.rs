//! A table of named columns.

#[cfg(feature = "arrow")]
mod arrow;
pub(crate) mod builder;
pub(crate) mod cells;
pub(crate) mod century;
mod clock;
pub(crate) mod column;
mod concat;
pub(crate) mod date;
pub(crate) mod decimals;
pub(crate) mod distinct;
pub(crate) mod duration;
mod faults;
pub(crate) mod json_value;
pub(crate) mod letters;
pub(crate) mod lines;
pub(crate) mod missing;
pub(crate) mod notation;
pub(crate) mod number;
pub(crate) mod records;
#[cfg(feature = "arrow")]
pub(crate) mod single;
mod spelled;
pub(crate) mod unit;
pub(crate) mod word;
mod words;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use ml_core::{Error, Result, check};
use rayon::prelude::*;

pub use column::Column;
pub use date::DateOrder;
pub use number::DecimalMark;

/// The columns of an svmlight file are called this, followed by their index.
pub(crate) const SPARSE_PREFIX: &str = "feature_";
/// The column of an svmlight file's labels.
pub(crate) const SPARSE_LABEL: &str = "label";

/// Named columns of equal length. Cells keep their spelling until they are asked for as a type, so reading
/// loses nothing and a column that is never used cannot cause an error.
#[derive(Debug, Clone)]
pub struct Table {
    columns: Vec<Column>,
    /// The indices of the columns, sorted by name.
    by_name: Vec<usize>,
    /// The only column, if any, for each folded name.
    by_folded_name: OnceLock<HashMap<String, Option<usize>>>,
    pub(crate) notes: Vec<String>,
    pub(crate) missing: missing::Named,
    /// Whether it is from an svmlight file, which leaves out the columns that are zero throughout.
    pub(crate) omits_zeros: bool,
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.columns == other.columns
    }
}

impl Table {
    /// Fails if there are no columns, their lengths differ, or two have the same name.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        let nrows = columns.first().ok_or(Error::Empty("columns"))?.len();
        columns.iter().try_for_each(|c| check::count("cells in each column", nrows, c.len()))?;
        let name = |index: usize| columns[index].name();
        let mut by_name: Vec<_> = (0..columns.len()).collect();
        by_name.sort_unstable_by_key(|&index| name(index));
        if let Some(pair) = by_name.windows(2).find(|pair| name(pair[0]) == name(pair[1])) {
            let (name, hint) = (name(pair[0]), header_hint(&columns));
            return Err(Error::Input(format!("two columns are named {name:?}{hint}")));
        }
        let (by_folded_name, notes, missing) = Default::default();
        Ok(Self { columns, by_name, by_folded_name, notes, missing, omits_zeros: false })
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.columns[0].len()
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.columns.len()
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column called `name`, or else the only one whose name differs from it just by letter case, or by
    /// underscores for spaces.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        self.index_of(name).ok_or_else(|| {
            let names: Vec<_> = self.columns.iter().map(Column::name).collect();
            let mut error = Error::unknown_name("column", name, &names);
            if let Error::UnknownName { hint, .. } = &mut error {
                hint.push_str(header_hint(&self.columns));
            }
            error
        })
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Column> {
        self.index_of(name).map(|index| &self.columns[index])
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        if let Ok(place) = self.by_name.binary_search_by_key(&name, |&i| self.columns[i].name()) {
            return Some(self.by_name[place]);
        }
        let folded = self.by_folded_name.get_or_init(|| {
            let mut folded = HashMap::default();
            for (index, column) in self.columns.iter().enumerate() {
                folded
                    .entry(folded_name(column.name()))
                    .and_modify(|i| *i = None)
                    .or_insert(Some(index));
            }
            folded
        });
        *folded.get(&folded_name(name))?
    }

    /// The column that the file's format sets apart as the target: `label`, for svmlight.
    pub fn default_target(&self) -> Option<&str> {
        self.omits_zeros.then_some(SPARSE_LABEL)
    }

    /// The column that the file's format sets apart as the groups to rank within: `qid`, for svmlight.
    pub fn default_group(&self) -> Option<&str> {
        self.find("qid").filter(|_| self.omits_zeros).map(Column::name)
    }

    /// A copy of the given rows, in that order. Messages still name the lines that they came from.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.nrows()) {
            return Err(Error::parameter("a row index", row, format!("below {}", self.nrows())));
        }
        let mut table = self.clone();
        if rows.iter().copied().eq(0..self.nrows()) {
            return Ok(table);
        }
        let mut moves = Vec::new();
        if self.columns.iter().any(|column| column.as_sparse().is_some()) {
            moves.extend(rows.iter().copied().zip(0..));
            moves.sort_unstable();
        }
        let lines = self.columns[0].lines.as_ref().map(|lines| Arc::new(lines.select(rows)));
        table.columns.par_iter_mut().for_each(|column| {
            *column = column.select(rows, &moves);
            column.lines.clone_from(&lines);
        });
        Ok(table)
    }

    /// What the reader passed over, such as a title above the header.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    #[cfg(feature = "read")]
    pub(crate) fn columns_mut(&mut self) -> &mut [Column] {
        &mut self.columns
    }
}

/// What the names that find one column have in common. Many programs write underscores for spaces.
pub fn folded_name(name: &str) -> String {
    cells::tidy(name).to_lowercase().replace(' ', "_")
}

fn header_hint(columns: &[Column]) -> &'static str {
    if columns.iter().any(|column| number::is_number(column.name())) {
        " (if the first line is data and names no columns, say so: --no-header)"
    } else {
        ""
    }
}
