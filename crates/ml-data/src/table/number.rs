//! Numbers as people and spreadsheets write them.

use ml_core::Result;

use super::Column;

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₹', '₽', '₩', '¢'];
const SPACES_IN_NUMBERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// These are missing among numbers, but can be real categories.
const NO_NUMBER: [&str; 7] = ["-", "--", "–", "—", ".", "none", "missing"];

ml_core::choice! {
    /// The character between a number's whole part and its fraction.
    pub enum DecimalMark {
        /// `1,234.5`
        Point = ".",
        /// `1.234,5`
        Comma = ",",
    }
}

pub(crate) fn stands_for_no_number(cell: &str) -> bool {
    NO_NUMBER.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub(crate) fn is_number(cell: &str) -> bool {
    DecimalMark::ALL.iter().any(|&mark| parse(cell, mark).is_some())
}

/// The letters after a number, as in `12.5 kg`.
pub(crate) fn unit_of(cell: &str) -> Option<&str> {
    let digits = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = cell[digits.len()..].trim();
    (unit.contains(char::is_alphabetic) && is_number(digits)).then_some(unit)
}

fn parse_plain(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

pub(crate) fn parse(cell: &str, mark: DecimalMark) -> Option<f64> {
    if mark == DecimalMark::Point
        && let Some(number) = parse_plain(cell)
    {
        return Some(number);
    }
    let padding = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
    let cell = cell.trim_matches(padding);
    let bracketed = cell.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    let negated = bracketed.or_else(|| cell.strip_prefix(['-', '−']));
    let digits = negated.or_else(|| cell.strip_prefix('+')).unwrap_or(cell).trim_matches(padding);
    let (digits, scale) = match digits.strip_suffix('%') {
        Some(digits) => (digits.trim_end(), "e-2"),
        None => (digits, ""),
    };
    let (point, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == point) {
        return None;
    }
    let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
    let groups: Vec<_> =
        whole.split(|c| c == thousands || SPACES_IN_NUMBERS.contains(&c)).collect();
    let grouped_by_threes = match groups[..] {
        [first, ref rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    let sign = if negated.is_some() { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    let plain = format!("{sign}{}{point}{fraction}{scale}", groups.concat());
    parse_plain(&plain).filter(|_| grouped_by_threes)
}

/// The decimal mark that most of the column's unmistakable numbers have.
pub(crate) fn evident_mark(column: &Column) -> Option<DecimalMark> {
    let mut lead = 0_i64;
    for (_, cell) in column.present().filter(|(_, cell)| cell.contains(['.', ','])) {
        lead += i64::from(parse(&cell, DecimalMark::Point).is_some());
        lead -= i64::from(parse(&cell, DecimalMark::Comma).is_some());
    }
    (lead != 0).then_some(if lead > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}

pub(super) fn parse_column(column: &Column) -> Result<Vec<f64>> {
    let in_doubt = column.contains(',') || column.likely_mark == Some(DecimalMark::Comma);
    let mark = if in_doubt {
        evident_mark(column).or(column.likely_mark)
    } else {
        Some(DecimalMark::Point)
    };
    let parse_cell = |row: usize| {
        let cell = column.written(row);
        match parse(&cell, mark.unwrap_or(DecimalMark::Point)) {
            Some(_) if mark.is_none() && cell.contains(',') => Err(column.fault(
                row,
                "may have a decimal comma or a thousands separator; give the decimal mark (--decimal)",
            )),
            Some(number) => Ok(number),
            None if column.text(row).is_none() || stands_for_no_number(&cell) => Ok(f64::NAN),
            None if is_number(&cell) => {
                Err(column.fault(row, "has another decimal mark than the rest of its column"))
            }
            None if unit_of(&cell).is_some() => Err(column.fault(row, "has a unit or other letters after its number")),
None => Err(column.fault(row, "is not a finite number")),
        }
    };
    (0..column.len()).map(parse_cell).collect()
}
