//! Numbers as people and spreadsheets write them.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Column;
use super::missing::is_missing;
use super::word::Word;

pub(super) const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
pub(super) const SPACES_IN_NUMBERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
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

/// Those of Latin-1, and Unicode's block of currency signs.
pub(crate) fn is_currency(sign: char) -> bool {
    matches!(sign, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20cf}')
}

/// Whether the cell is missing in a column of numbers or dates.
pub(crate) fn is_absent(cell: &str) -> bool {
    is_missing(cell) || stands_for_no_number(cell)
}

/// What a cell such as `yes`, `F` or `1` says.
pub(crate) fn truth(cell: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    let is_true = is_one_of(["true", "t", "yes", "y", "1", "1.0"]);
    (is_true || is_one_of(["false", "f", "no", "n", "0", "0.0"])).then_some(is_true)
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
    let padding = |c: char| c.is_whitespace() || is_currency(c);
    let cell = cell.trim_matches(padding);
    let bracketed = cell.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    let negated =
        bracketed.or_else(|| cell.strip_prefix(MINUS_SIGNS)).or_else(|| cell.strip_suffix('-'));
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
    let fits = |cell| is_absent(cell) || is_number(cell);
    column.as_written().is_none_or(|cells| cells.texts().all(fits))
}

/// The decimal mark that most of the column's unmistakable numbers have.
pub(crate) fn evident_mark(column: &Column) -> Option<DecimalMark> {
    let fits = |cell: &str, mark| i64::from(parse(cell, mark).is_some());
    let votes = column.map(|cell| fits(cell, DecimalMark::Point) - fits(cell, DecimalMark::Comma));
    let lead: i64 = votes.iter().sum();
    (lead != 0).then_some(if lead > 0 { DecimalMark::Point } else { DecimalMark::Comma })
}

/// Whether a point in this number may separate thousands, as that of `1.250` may.
pub(super) fn may_be_grouped(word: Word) -> bool {
    word.scale() == 3 && (1000..1_000_000).contains(&word.digits())
}

/// Whether this number has a point that can only be a decimal mark.
pub(super) fn has_decimal_point(word: Word) -> bool {
    word.scale() > 0 && !may_be_grouped(word)
}

/// The currency sign in the cell, in its ordinary width.
pub(super) fn currency_of(cell: &str) -> Option<char> {
    match cell.is_ascii() {
        true => cell.contains('$').then_some('$'),
        false => cell.nfkc().find(|&c| is_currency(c)),
    }
}

/// Whether one of the column's first cells has a point that can only be a decimal mark.
#[cfg(feature = "csv")]
pub(crate) fn starts_with_decimal_points(column: &Column) -> bool {
    const CELLS: usize = 1000;
    let shows = |cell: &str| {
        parse(cell, DecimalMark::Point).is_some() && parse(cell, DecimalMark::Comma).is_none()
    };
    column.as_written().is_some_and(|cells| {
        cells.words().take(CELLS).any(|word| {
            word.text().map_or_else(|| has_decimal_point(word), |at| shows(cells.text(at)))
        })
    })
}
