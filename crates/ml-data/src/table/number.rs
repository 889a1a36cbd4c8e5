//! Numbers as people and spreadsheets write them.

use ml_core::Result;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Column;
use super::column::Cells;
use super::missing::{self, is_missing};

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₹', '₽', '₩', '¢'];
const SPACES_IN_NUMBERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// These are missing among numbers, but can be real categories.
const NO_NUMBER: [&str; 7] = ["-", "--", "–", "—", ".", "none", "missing"];

ml_core::choice! {
    /// The character between a number's whole part and its fraction.
    #[derive(Serialize, Deserialize)]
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

/// Whether the cell is a number, perhaps in a form that is not read, such as `<0.5`, `R$12` or `3K`.
pub(crate) fn looks_like_amount(cell: &str) -> bool {
    let bare = cell.trim_start_matches(['<', '>', '=', '≤', '≥', '~', '≈', ' ']);
    let bare = bare
        .split_once('$')
        .filter(|(country, _)| country.len() <= 2)
        .map_or(bare, |(_, rest)| rest);
    is_number(bare.strip_suffix(['k', 'K', 'M', 'B', '+']).unwrap_or(bare).trim())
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
    // East Asian keyboards type digits and signs in full width.
    let is_wide = |c: char| ('！'..='～').contains(&c);
    if !cell.is_ascii() && cell.contains(is_wide) {
        return parse(&cell.nfkc().collect::<String>(), mark);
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
                && rest[rest.len() - 1].len() == 3
                // In India, groups before the last have two digits.
                && [2, 3].iter().any(|&size| rest[..rest.len() - 1].iter().all(|group| group.len() == size))
        }
        _ => true,
    };
    let sign = if negated.is_some() { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    let plain = format!("{sign}{}{point}{fraction}{scale}", groups.concat());
    parse_plain(&plain).filter(|_| grouped_by_threes)
}

/// Whether every cell is a number or stands for none.
pub(crate) fn holds_only_numbers(column: &Column) -> bool {
    let fits = |cell| is_missing(cell) || stands_for_no_number(cell) || is_number(cell);
    column.as_written().is_none_or(|cells| cells.texts().all(fits))
}

/// The decimal mark that most of the column's unmistakable numbers have.
pub(crate) fn evident_mark(column: &Column) -> Option<DecimalMark> {
    let fits = |cell: &str, mark| i64::from(parse(cell, mark).is_some());
    let votes = column.map(|cell| fits(cell, DecimalMark::Point) - fits(cell, DecimalMark::Comma));
    let lead: i64 = votes.iter().sum();
    (lead != 0).then_some(if lead > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}

/// How a column's numbers are written. It is settled once, so that no cell's value depends on the cells
/// that happen to come with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notation {
    mark: DecimalMark,
    /// Whether the other mark is known to separate thousands. If not, `1,234` is refused.
    grouped: bool,
}

impl Notation {
    /// The notation that the column shows.
    pub fn of(column: &Column) -> Self {
        let hints = &column.hints;
        let in_doubt = column.contains(',') || hints.likely_mark == Some(DecimalMark::Comma);
        let shown = || in_doubt.then(|| evident_mark(column).or(hints.likely_mark)).flatten();
        let has_points = || {
            column.contains('.')
                || column.as_written().is_some_and(|cells| cells.decimals().any(|w| w.scale() > 0))
        };
        match hints.mark.or_else(shown) {
            Some(mark @ DecimalMark::Point) => Self { mark, grouped: column.contains(',') },
            Some(mark @ DecimalMark::Comma) => Self { mark, grouped: has_points() },
            None => Self { mark: DecimalMark::Point, grouped: false },
        }
    }

    fn parse(self, cell: &str) -> Option<f64> {
        let (other, thousands) = match self.mark {
            DecimalMark::Point => (DecimalMark::Comma, ','),
            DecimalMark::Comma => (DecimalMark::Point, '.'),
        };
        match parse(cell, self.mark) {
            Some(_)
                if !self.grouped && cell.contains(thousands) && parse(cell, other).is_some() =>
            {
                None
            }
            None if is_missing(cell) || stands_for_no_number(cell) => Some(f64::NAN),
            number => number,
        }
    }

    /// A mark that is stated for the column prevails.
    fn within(self, column: &Column) -> Self {
        column.hints.mark.map_or(self, |mark| Self { mark, grouped: true })
    }

    /// Whether the column's texts alone show that it can be read.
    pub(crate) fn surely_reads(self, column: &Column) -> bool {
        let notation = self.within(column);
        notation.mark == DecimalMark::Point
            && column
                .as_written()
                .is_some_and(|cells| cells.texts().all(|cell| notation.parse(cell).is_some()))
    }

    /// The column's numbers, with NaN where missing.
    pub fn numbers(self, column: &Column) -> Result<Vec<f64>> {
        column.filled(|out| self.read(column, out))
    }

    /// Sets `out`, which starts as zeros, to the column's numbers, with NaN where missing.
    pub(crate) fn read(self, column: &Column, out: &mut [f64]) -> Result<()> {
        self.read_all(column, out)?;
        missing::blank(out, &column.hints.missing_numbers);
        Ok(())
    }

    /// The lowest and the highest number, where they can be had without a copy of the numbers.
    pub(crate) fn range(self, column: &Column) -> Option<(f64, f64)> {
        let (notation, mut range) = (self.within(column), (f64::INFINITY, f64::NEG_INFINITY));
        let mut widen = |number: f64| {
            if number < range.0 {
                range.0 = number;
            }
            if number > range.1 {
                range.1 = number;
            }
        };
        match &*column.cells {
            Cells::Numbers(numbers) => numbers.iter().copied().for_each(widen),
            Cells::Written(cells) if notation.mark == DecimalMark::Point => {
                cells.texts().filter_map(|cell| notation.parse(cell)).for_each(&mut widen);
                cells.for_each_decimal(|word| widen(word.number()));
            }
            _ => return None,
        }
        column.hints.missing_numbers.is_empty().then_some(range)
    }

    fn read_all(self, column: &Column, out: &mut [f64]) -> Result<()> {
        let notation = self.within(column);
        let of_text = |cell: &str| notation.parse(cell).unwrap_or(f64::INFINITY);
        match &*column.cells {
            Cells::Numbers(numbers) => out.copy_from_slice(numbers),
            Cells::Sparse { stored, .. } => {
                stored.iter().for_each(|&(row, value)| out[row] = value)
            }
            Cells::Written(_) if notation.mark == DecimalMark::Comma => {
                column.map_into(out, of_text)
            }
            Cells::Written(cells) => {
                let of_texts: Vec<_> = cells.texts().map(of_text).collect();
                cells.fill(out, |word| {
                    word.text().map_or_else(|| word.number(), |index| of_texts[index])
                });
                if !of_texts.contains(&f64::INFINITY) {
                    return Ok(());
                }
            }
        }
        out.iter()
            .position(|number| number.is_infinite())
            .map_or(Ok(()), |row| Err(notation.fault(column, row)))
    }

    fn fault(self, column: &Column, row: usize) -> ml_core::Error {
        let cell = column.written(row);
        let complaint = if parse(&cell, self.mark).is_some() {
            "may have a decimal mark or a thousands separator; give the decimal mark (--decimal)"
        } else if is_number(&cell) {
            "has another decimal mark than its column had; correct it, or give this file's mark (--decimal)"
        } else if unit_of(&cell).is_some() {
            "has a unit or other letters after its number"
        } else {
            "is not a finite number"
        };
        column.stray(row, complaint)
    }
}
