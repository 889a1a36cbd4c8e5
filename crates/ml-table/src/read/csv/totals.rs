//! Rows that hold no data: sums under a table, which would be learned as a huge outlier, and units or footers.

use ml_core::Result;

use crate::Column;
use crate::table::date::looks_like_date;
use crate::table::number::{holds_only_numbers, is_number};

const LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "subtotal", "total general"];

pub(super) fn refuse_totals_row(columns: &[Column]) -> Result<()> {
    let Some(last) = columns.first().and_then(|c| c.len().checked_sub(1)).filter(|&last| last > 0)
    else {
        return Ok(());
    };
    let Some(column) = labelled(columns, last).or_else(|| summed(columns, last)) else {
        return Ok(());
    };
    let line = column.lines.as_ref().and_then(|lines| lines.line(last)).unwrap_or_default();
    Err(column.fault(last, &format!("is in a row of totals; leave it out (--skip-line {line})")))
}

/// The first and the last line, if it has less than half as many numbers and dates as the row beside it.
pub(super) fn wordy_lines(columns: &[Column]) -> [Option<usize>; 2] {
    const SAMPLED_COLUMNS: usize = 100;
    let Some(first) = columns.first().filter(|column| column.len() > 1) else { return [None; 2] };
    let is_value = |cell: &str| {
        cell.starts_with(|c: char| c.is_ascii_digit()) || is_number(cell) || looks_like_date(cell)
    };
    let values = |row| {
        columns.iter().take(SAMPLED_COLUMNS).filter(|column| is_value(&column.written(row))).count()
    };
    let last = first.len() - 1;
    [(0, 1), (last, last - 1)].map(|(row, beside)| {
        first.lines.as_ref()?.line(row).filter(|_| 2 * values(row) < values(beside))
    })
}

fn labelled(columns: &[Column], last: usize) -> Option<&Column> {
    let is_worded = |column: &&Column| column.text(last).is_some_and(|cell| !is_number(&cell));
    let column = columns.iter().find(is_worded)?;
    let cell = column.written(last);
    let is_label = LABELS.contains(&cell.to_lowercase().trim_end_matches(':'));
    (is_label && (0..last).all(|row| column.written(row) != cell)).then_some(column)
}

/// The first column of numbers, if there are several and each ends in the sum of its other cells.
fn summed(columns: &[Column], last: usize) -> Option<&Column> {
    const FEWEST_TERMS: usize = 3;
    let mut sums = Vec::new();
    for column in columns.iter().filter(|c| c.text(last).is_some() && holds_only_numbers(c)) {
        let numbers = column.numbers().ok()?;
        let terms = numbers[..last].iter().filter(|number| number.abs() > 0.0);
        if (terms.clone().sum::<f64>() - numbers[last]).abs() > 1e-9 * numbers[last].abs() {
            return None;
        }
        sums.extend((terms.count() >= FEWEST_TERMS && numbers[last].abs() > 0.0).then_some(column));
    }
    sums.first().copied().filter(|_| sums.len() >= 2)
}
