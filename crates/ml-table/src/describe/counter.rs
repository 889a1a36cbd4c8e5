//! A column that only numbers the rows. In a sorted file it gives the target away, and it makes copies differ.

use super::ColumnSummary;
use crate::schema::is_named_as_time;
use crate::{Column, ColumnType};

/// Fewer numbers than this may be the doses or steps of an experiment.
const FEWEST_ROWS: usize = 50;
const YEARS: std::ops::RangeInclusive<f64> = 1000.0..=2200.0;

/// Whether it holds whole numbers that all differ, and that fill half of their span or more. They count from 0 or
/// 1, or else they rise down the first column and are no years.
pub(super) fn counts_rows(column: &Column, summary: &ColumnSummary, is_first: bool) -> bool {
    let rows = column.len();
    let is_dense = |own: &super::Spread| own.min >= 0.0 && own.max - own.min < 2.0 * rows as f64;
    let Some(spread) = summary.spread.filter(is_dense) else { return false };
    let may_count = summary.column_type == ColumnType::Number
        && summary.n_distinct == rows
        && rows >= FEWEST_ROWS;
    let Some(Ok(numbers)) =
        (may_count && !is_named_as_time(column.name())).then(|| column.numbers())
    else {
        return false;
    };
    let are_years = YEARS.contains(&spread.min) && YEARS.contains(&spread.max);
    numbers.iter().all(|number| number.fract() == 0.0)
        && (spread.min <= 1.0 || is_first && numbers.is_sorted() && !are_years)
}
