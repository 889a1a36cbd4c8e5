//! Numbers, cells and refusals as they stand in a sentence.

use ml_core::{Error, Result};
use ml_table::internal::date_text;
use ml_table::{ColumnType, Field, is_hidden};

/// A number to four significant digits, or to the unit where it has more.
pub fn number(value: f64) -> String {
    to_digits(value, 4)
}

/// The same to three, without zeros at the end of its fraction.
pub fn amount(value: f64) -> String {
    trimmed(value, 3)
}

fn trimmed(value: f64, digits: i32) -> String {
    match to_digits(value, digits) {
        text if text.contains('.') && !text.contains('e') => {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        text => text,
    }
}

fn to_digits(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    match value.abs().log10().floor() as i32 {
        magnitude @ -4..=8 => format!("{value:.*}", (digits - 1 - magnitude).max(0) as usize),
        _ => format!("{value:.*e}", digits as usize - 1),
    }
}

/// A share as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// What a `value` of the feature of a `field` stands for.
pub fn cell_in_words(field: &Field, value: f64) -> String {
    cell_among(field, value, f64::INFINITY)
}

/// The same, with the digits that tell it from values that are about a `spread` away.
pub fn cell_among(field: &Field, value: f64, spread: f64) -> String {
    let digits = if spread > 0.0 { (value / spread).abs().log10().floor() + 3.0 } else { 3.0 };
    match field.levels().and_then(|levels| levels.names().get(value as usize)) {
        Some(level) if is_hidden(level) => "(rare)".to_owned(),
        Some(level) => level.clone(),
        None if field.column_type() == ColumnType::Date => date_text(value.floor()),
        None => trimmed(value, digits.clamp(3.0, 15.0) as i32),
    }
}

/// A `cell` without what a model's file would not reveal either: a rare category, or the rare words of a text.
pub fn open_cell(field: &Field, column: &ml_table::Column, row: usize) -> String {
    const MOST_WORDS: usize = 30;
    let Some(cell) = column.text(row) else { return String::new() };
    if let Some(levels) = field.levels() {
        return levels
            .code_of(&cell, "level")
            .map_or("(rare)".to_owned(), |code| cell_in_words(field, code as f64));
    }
    let Some(terms) = field.vocabulary() else {
        let is_phrase = field.words().is_some() && cell.contains(' ');
        return if is_phrase { "…".to_owned() } else { cell.into_owned() };
    };
    let is_open = |word: &str| {
        terms.terms().contains(&word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
    };
    let mut words: Vec<_> = cell
        .split_whitespace()
        .take(MOST_WORDS)
        .map(|own| if is_open(own) { own } else { "…" })
        .collect();
    words.dedup_by(|a, b| *a == "…" && *b == "…");
    words.join(" ")
}

/// The refusal of an `option` that must be left out, and `when`.
pub fn leave_out<T>(option: &str, when: &str) -> Result<T> {
    Err(Error::parameter(option, "given", format!("left out {when}")))
}
