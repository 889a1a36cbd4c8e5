//! Telling a column's type from all of its cells.

use ml_core::{Error, Result};

use super::levels::tally;
use crate::Column;
use crate::table::{date, number};

/// Fewer distinct values than this are never too many to be categories.
const FEW_VALUES: usize = 20;

ml_core::choice! {
    /// What a column of a table holds.
    pub enum ColumnType {
        /// Quantities.
        Number = "number",
        /// Values from a list, without order.
        Category = "category",
        /// Dates or times in ISO 8601, used as days since 1970.
        Date = "date",
        /// Words that seldom repeat. They are not used as a feature.
        Text = "text",
        /// A name or number of the row. It is not used as a feature.
        Id = "id",
    }
}

impl ColumnType {
    /// The type that the column's cells show. A column that is mostly numbers or dates gets that type
    /// even if some cells are not, so that reading it names them.
    pub fn of(column: &Column) -> Self {
        let mut words = column.present().filter(|(_, cell)| !is_numeric(cell));
        if words.next().is_none() {
            return if numbers_rows(column) { Self::Id } else { Self::Number };
        }
        let values = tally(column);
        let count = |test: &dyn Fn(&str) -> bool| {
            let matching = values.iter().filter(|(value, _)| test(value));
            matching
                .fold((0, 0), |(distinct, cells), (_, (count, _))| (distinct + 1, cells + count))
        };
        let (distinct, cells) = count(&|_| true);
        let prevails = |(own_distinct, own_cells): (usize, usize)| {
            let few_strays = 2 * own_cells > cells && cells - own_cells <= (cells / 10).max(1);
            // One word for "unknown" may fill any share of a column of measurements.
            few_strays || own_distinct > FEW_VALUES / 2 && distinct - own_distinct <= 3
        };
        let unit = values.keys().find_map(|value| number::unit_of(value));
        let measured = count(&|value| {
            number::is_number(value) || unit.is_some() && number::unit_of(value) == unit
        });
        if prevails(count(&number::is_number)) || measured.0 > FEW_VALUES / 2 && prevails(measured)
        {
            Self::Number
        } else if prevails(count(&date::looks_like_date)) {
            Self::Date
        } else if distinct <= FEW_VALUES || 2 * distinct <= column.len() {
            Self::Category
        } else if distinct == cells && count(&|value| value.contains(' ')).0 == 0 {
            Self::Id
        } else {
            Self::Text
        }
    }

    /// Adds the ways round a cell that does not fit the column's inferred type.
    pub(super) fn with_remedy<T>(column: &Column, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Input(message) if !message.contains("(--") => {
                let name = column.name().escape_debug();
                Error::Input(format!(
                    "{message}; correct or blank it, declare the type (--type {name}=category), or \
                     drop the column"
                ))
            }
            other => other,
        })
    }
}

fn is_numeric(cell: &str) -> bool {
    number::is_number(cell) || number::stands_for_no_number(cell)
}

/// Whether the column is named like a row number and holds distinct whole numbers. The values alone do
/// not tell, because 1, 2, 3, … may be a dose or a day.
fn numbers_rows(column: &Column) -> bool {
    let name = column.name();
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(['_', ' ', '.', '-']).next().unwrap_or_default();
    let named_so = ["id", "index", "rowid", "rownames"].contains(&last_word)
        || name.ends_with("Id")
        || name.strip_suffix("ID").is_some_and(|rest| rest.ends_with(char::is_lowercase))
        || ["unnamed_1", "unnamed: 0"].contains(&lower.as_str());
    let whole = || column.present().all(|(_, cell)| cell.bytes().all(|byte| byte.is_ascii_digit()));
    named_so && whole() && tally(column).len() == column.len()
}
