//! A column that only numbers the rows. In a sorted file it gives the target away, and it makes copies differ.

use ml_core::statistics::Moments;

use super::{ColumnSummary, Finding, FindingKind, Spread};
use crate::schema::is_named_as_time;
use crate::{Column, ColumnType};

/// Fewer numbers than this may be the doses or steps of an experiment.
const FEWEST_ROWS: usize = 50;
const YEARS: std::ops::RangeInclusive<f64> = 1000.0..=2200.0;

/// Whether it holds whole numbers that rise down the file, and that fill half of their span or more. They count from 0
/// or 1, or else they are the first column and no years. A few rows may have been entered twice.
pub(super) fn counts_rows(column: &Column, summary: &ColumnSummary, is_first: bool) -> bool {
    let rows = column.len();
    let all = column.hints.sampled_from.unwrap_or(rows) as f64;
    // A sample lacks the first rows.
    let start = if all > rows as f64 { 20.0 * all / rows as f64 } else { 1.0 };
    let is_dense = |own: &Spread| own.min >= 0.0 && own.max - own.min < 2.0 * all;
    let Some(spread) = summary.spread.filter(is_dense) else { return false };
    let are_years = YEARS.contains(&spread.min) && YEARS.contains(&spread.max);
    let may_count = summary.column_type == ColumnType::Number
        && rows >= FEWEST_ROWS
        && (spread.min <= start || is_first && !are_years)
        && !is_named_as_time(column.name());
    let Some(Ok(numbers)) = may_count.then(|| column.numbers()) else { return false };
    let rises = numbers.windows(2).filter(|pair| pair[0] < pair[1]).count();
    10 * rises >= 9 * rows
        && numbers.iter().all(|number| number.fract() == 0.0)
        && 20 * summary.all_distinct(column) >= 19 * rows
}

/// A warning if the `target` rises or falls with the rows, since the `counter` may then be a quantity after all.
pub(super) fn doubt(
    counter: &Column,
    (target, summary): (&Column, &ColumnSummary),
) -> Option<Finding> {
    let values = summary.field.as_ref().ok()?.values(target).ok()?;
    let present = || values.iter().enumerate().filter(|own| !own.1.is_nan());
    let [rows, own] = [true, false].map(|is_row| {
        Moments::of(present().map(|(row, &value)| (if is_row { row as f64 } else { value }, 1.0)))
    });
    let covariance =
        present().map(|(row, value)| (row as f64 - rows.mean) * (value - own.mean)).sum::<f64>()
            / own.weight;
    let remark = format!(
        "numbers the rows and the target follows it, as in a sorted file, so it is left out; if it is a quantity, say so (--type {}=number)",
        counter.name().escape_debug()
    );
    (covariance.abs() > 0.5 * rows.deviation * own.deviation)
        .then(|| Finding::about(counter, FindingKind::Giveaway, &remark))
}
