//! Finding the header.

use std::collections::BTreeSet;

use ml_core::{Error, Result};

use super::records::{Record, Records};
use crate::read::{MOST_COLUMNS, TableReader};
use crate::table::date::looks_like_date;
use crate::table::missing::is_missing;
use crate::table::number::{is_number, stands_for_no_number};

const SAMPLE_ROWS: usize = 100;

pub(super) struct Layout {
    pub(super) separator: u8,
    /// Empty for a column without a name.
    pub(super) names: Vec<String>,
    /// The cells that a row must have.
    pub(super) width: usize,
    /// The first line that may hold data.
    pub(super) data_line: usize,
    pub(super) note: Option<String>,
}

impl Layout {
    pub(super) fn of(text: &str, separator: u8, reader: &TableReader) -> Result<Self> {
        let first_line = if super::separator::declared(text.as_bytes()).is_some() { 2 } else { 1 };
        let (mut records, mut sample) = (Records::new(text, separator, 1), Vec::new());
        while sample.len() < SAMPLE_ROWS
            && let Some(record) = records.next(MOST_COLUMNS)?
        {
            if record.line >= first_line
                && !record.is_blank()
                && !reader.skip_lines.contains(&record.line)
            {
                sample.push(record.clone());
            }
        }
        if reader.header != Some(false) && has_row_names(&sample, separator) {
            sample[0].cells.insert(0, "".into());
        }
        let titles = if reader.header == Some(false) { 0 } else { title_rows(&sample) };
        let [first, rows @ ..] = &sample[titles..] else {
            return Err(Error::Input("the file is empty".to_owned()));
        };
        let line = first.line;
        if reader.header == Some(false) {
            let width = first.cells.len();
            let names = (1..=width).map(|number| format!("column_{number}")).collect();
            return Ok(Self { separator, names, width, data_line: line, note: None });
        }
        if reader.header.is_none() && looks_like_data(first, rows, &reader.missing) {
            return Err(Error::Input(format!(
                "line {line} looks like data and not like a header; say that the file has none \
                 (--no-header), or that these are the columns' names (--header)"
            )));
        }
        if let Some(row) = rows.first().filter(|row| is_ruled(row)) {
            return Err(Error::Input(format!(
                "line {0} has only dashes, like a row of units or a rule under the header; leave it \
                 out (--skip-line {0}), or write NA for missing cells",
                row.line
            )));
        }
        let names: Vec<_> = first.trimmed().map(str::to_owned).collect();
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let note = (titles > 0)
            .then(|| format!("the header is on line {line}; the text above it is ignored"));
        Ok(Self { separator, names, width, data_line: line + 1, note })
    }
}

/// Whether each row starts with its own name, for which the header has no cell, as R writes tables.
fn has_row_names(sample: &[Record<'_>], separator: u8) -> bool {
    let [header, rows @ ..] = sample else { return false };
    let names: Vec<_> = rows.iter().filter_map(|row| row.trimmed().next()).collect();
    let numbers: Vec<_> = names.iter().filter_map(|name| name.parse::<u32>().ok()).collect();
    // A decimal comma gives a row one more cell too.
    let are_names = separator != b',' || numbers.is_sorted_by(|a, b| a.checked_add(1) == Some(*b));
    header.cells.len() >= 2
        && rows.len() >= 2
        && header.trimmed().all(|name| !name.is_empty())
        && rows.iter().all(|row| row.cells.len() == header.cells.len() + 1)
        && rows.iter().any(|row| row.trimmed().last() != Some(""))
        && rows[0].trimmed().skip(1).any(is_number)
        && BTreeSet::from_iter(&names).len() == names.len()
        && are_names
}

/// How many rows stand above the header: those with few cells, if a full row of names follows.
fn title_rows(sample: &[Record<'_>]) -> usize {
    let filled = |record: &Record<'_>| record.trimmed().filter(|cell| !cell.is_empty()).count();
    let width = sample.iter().map(filled).max().unwrap_or(0);
    let is_title = |record: &&Record<'_>| {
        // A table saved with its row numbers has a blank first name.
        let starts_blank = record.trimmed().next() == Some("");
        (2 * filled(record) <= width || filled(record) == 2 && width == 3) && !starts_blank
    };
    let titles = sample.iter().take_while(is_title).count();
    match sample.get(titles) {
        Some(header) if !header.trimmed().any(is_number) && titles + 1 < sample.len() => titles,
        _ => 0,
    }
}

fn is_ruled(row: &Record<'_>) -> bool {
    let is_rule = |cell: &str| cell.chars().all(|c| "-–—=()[]".contains(c));
    row.cells.len() > 1 && row.trimmed().all(is_rule)
}

/// Whether the `first` row is like the `rows` below it: numbers or dates above all columns of them, or
/// where there are no such columns, a value that recurs.
fn looks_like_data(first: &Record<'_>, rows: &[Record<'_>], missing: &[String]) -> bool {
    let is_value = |cell: &str| is_number(cell) || looks_like_date(cell);
    let is_absent = |cell: &str| {
        is_missing(cell)
            || stands_for_no_number(cell)
            || missing.iter().any(|word| word.eq_ignore_ascii_case(cell))
    };
    let (mut values, mut recurs) = (Vec::new(), false);
    for (index, top) in first.trimmed().enumerate().filter(|(_, top)| !is_absent(top)) {
        let cells = rows.iter().filter_map(|row| Some(row.cells.get(index)?.trim()));
        let below = cells.filter(|cell| !is_absent(cell));
        if below.clone().next().is_some() && below.clone().all(is_value) {
            if !is_value(top) {
                return false;
            }
            values.push(top.parse::<f64>().unwrap_or(f64::NAN));
        }
        recurs |= below.filter(|&cell| cell == top).count() >= 2;
    }
    // Columns are often named 0, 1, 2, or by years or wavelengths.
    let counts = values.len() >= 2 && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let is_scale = values.len() >= 8
        && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b));
    if values.is_empty() { recurs && first.cells.len() > 1 } else { !counts && !is_scale }
}
