//! Telling a column's type from all of its cells.

use ml_core::{Error, Result};

use super::quantities::{FEW_NUMBERS, are_quantities};
use crate::Column;
use crate::table::cells::Written;
use crate::table::distinct::Tallied;
use crate::table::unit::holds_durations;
use crate::table::{date, duration, number};

/// Fewer distinct values than this are never too many to be categories.
const FEW_VALUES: usize = 20;
/// With this many words on average, cells are sentences and not names.
const SENTENCE_WORDS: usize = 5;
/// Words are counted in about this many distinct cells.
const SAMPLED_VALUES: usize = 2000;

ml_core::choice! {
    /// What a column of a table holds.
    pub enum ColumnType {
        /// Quantities.
        Number = "number",
        /// Values from a list, without order.
        Category = "category",
        /// Values from a list whose order is declared, used as their place in it.
        Ordinal = "ordinal",
        /// Dates or times, used as days since 1970.
        Date = "date",
        /// Free text, used as the counts of its terms.
        Text = "text",
        /// A name or number of the row. It is not used as a feature.
        Id = "id",
    }
}

impl ColumnType {
    /// The type that the column's cells show. A column that is mostly numbers or dates gets that type
    /// even if some cells are words.
    pub fn of(column: &Column) -> Self {
        if number::holds_only_numbers(column) {
            return if holds_digit_codes(column) {
                if repeats(&column.tally(), column) { Self::Category } else { Self::Id }
            } else if numbers_rows(column) {
                Self::Id
            } else if date::holds_compact_dates(column) {
                Self::Date
            } else {
                Self::Number
            };
        }
        let values = column.tally();
        let count = |test: &dyn Fn(&str) -> bool| {
            let matching = values.iter().filter(|value| test(&value.text));
            matching.fold((0, 0), |(distinct, cells), value| (distinct + 1, cells + value.count))
        };
        let (distinct, cells) = count(&|_| true);
        let prevails = |(own_distinct, own_cells): (usize, usize)| {
            let few_strays = 2 * own_cells > cells && cells - own_cells <= (cells / 10).max(1);
            // A few words for "unknown" may fill any share of a column of measurements.
            few_strays
                || own_distinct > FEW_NUMBERS
                    && distinct - own_distinct <= (own_distinct / 5).max(3)
        };
        let (sampled, words) = count_words(&values);
        let are_dates = prevails(count(&date::looks_like_date));
        let are_durations = || {
            let is_duration = |cell: &str| duration::seconds(cell).is_some();
            let is_beyond_a_day = |cell: &str| {
                cell.contains(':') && is_duration(cell) && !date::looks_like_date(cell)
            };
            // A few values such as `16:10` and `21:09` may be names, and lose nothing as categories.
            count(&is_duration).0 > FEW_NUMBERS && (!are_dates || count(&is_beyond_a_day).0 > 0)
        };
        let may_be_id = is_named_as_id(column.name()) && distinct == cells;
        if values.iter().all(|value| number::truth(&value.text).is_some()) {
            Self::Category
        } else if holds_durations(column) && are_durations() {
            Self::Number
        } else if are_dates {
            Self::Date
        } else if !may_be_id && are_quantities(&values, repeats(&values, column)) {
            Self::Number
        } else if words >= SENTENCE_WORDS * sampled
            && (distinct > FEW_VALUES || 2 * distinct > cells)
        {
            Self::Text
        } else if repeats(&values, column) {
            Self::Category
        } else if 2 * words >= 3 * sampled {
            Self::Text
        } else {
            Self::Id
        }
    }

    /// Adds the ways round a cell that does not fit the column's inferred type.
    pub(super) fn with_remedy<T>(column: &Column, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Input(message) if !message.contains("(--") => {
                let name = column.name().escape_debug();
                Error::Input(format!(
                    "{message}; correct it, say that it means missing (--missing), declare the type \
                     (--type {name}=category), or drop the column"
                ))
            }
            other => other,
        })
    }
}

/// Whether values are few, or recur so often that new rows will have them too.
fn repeats(values: &[Tallied<'_>], column: &Column) -> bool {
    let rows = column.len();
    let cells: usize = values.iter().map(|value| value.count).sum();
    let single = values.iter().filter(|value| value.count == 1).count();
    // A sample shows only its share of the other cells that have a cell's value.
    let twins: usize = values.iter().map(|value| value.count * (value.count - 1)).sum();
    let recur_beyond = column.hints.sampled_from.is_some_and(|all| {
        twins > FEW_VALUES && twins as f64 * all as f64 >= 2.0 * cells as f64 * rows as f64
    });
    // The share of cells that stand alone estimates the share of new values (Good, 1953). In a mostly
    // blank column, having any value may be what matters.
    values.len() <= FEW_VALUES
        || 2 * single <= cells
        || 2 * values.len() <= rows && single < cells
        || recur_beyond
}

/// How many values were looked at, and the words in them. A run with a digit is a code and no word.
fn count_words(values: &[Tallied<'_>]) -> (usize, usize) {
    // Thai, Chinese and Japanese have no spaces, and words of about two characters.
    let is_unspaced = |c: &char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let words_in = |run: &str| match run.chars().filter(is_unspaced).count() {
        0 if run.contains(|c: char| c.is_ascii_digit()) => 0,
        0 => usize::from(run.chars().filter(|c| c.is_alphabetic()).count() >= 2),
        characters => characters.div_ceil(2),
    };
    let sample = values.iter().step_by(values.len().div_ceil(SAMPLED_VALUES).max(1));
    (sample.len(), sample.flat_map(|value| value.text.split_whitespace()).map(words_in).sum())
}

/// Whether the cells are digits that make no quantity: padded with zeros, as postal codes are, or more
/// than a number holds exactly. Two digits are left alone, being mostly months or hours.
pub(crate) fn holds_digit_codes(column: &Column) -> bool {
    let Some(cells) = column.as_written() else { return false };
    let texts = || cells.texts().filter(|cell| !number::is_absent(cell));
    let padded = || {
        texts().filter(|c| c.len() > 2 && c.starts_with('0') && c.contains(|digit| digit != '0'))
    };
    // Padding gives codes one width, so a stray `007` among larger amounts shows nothing.
    let are_padded = || {
        let Some(width) = padded().map(str::len).max() else { return false };
        let is_wider =
            |digits: u64| digits.checked_ilog10().is_some_and(|power| power as usize >= width);
        let wider = cells.decimals().filter(|word| is_wider(word.digits())).count();
        wider <= cells.len() / 10 || 10 * padded().count() >= column.tally().len()
    };
    // Amounts that reach so high would vary in length.
    let are_long = || {
        cells.decimals().all(|word| word.digits() > 1 << 53)
            && texts().all(|cell| cell.len() > 17)
            && column.present().next().is_some()
    };
    texts().all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()))
        && (are_padded() || are_long())
        && !cells.any_decimal(|word| word.scale() > 0 || word.number() < 0.0)
}

fn last_word(name: &str) -> &str {
    name.trim_end_matches('.').rsplit(['_', ' ', '.', '-']).next().unwrap_or_default()
}

/// Whether a word of the name is a unit of time, so that 1, 2, 3, … in its column carry a trend.
pub fn is_named_as_time(name: &str) -> bool {
    const UNITS: &str = "t time timestamp epoch timestep step period second minute hour day date week month quarter year";
    let is_unit = |word: &str| {
        UNITS.split(' ').any(|unit| [word, word.trim_end_matches('s')].contains(&unit))
    };
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(is_unit)
}

pub(crate) fn is_named_as_id(name: &str) -> bool {
    ["id", "rowid", "uuid"].contains(&last_word(&name.to_lowercase()))
        || name.ends_with("Id")
        || name.strip_suffix("ID").is_some_and(|rest| rest.ends_with(char::is_lowercase))
}

/// Whether the column is named like a row number and holds distinct whole numbers. The values alone do
/// not tell, because 1, 2, 3, … may be a dose or a day.
fn numbers_rows(column: &Column) -> bool {
    let name = column.name();
    let lower = name.to_lowercase();
    let named_so = is_named_as_id(name)
        || ["index", "rownames", "rownumber"].contains(&last_word(&lower))
        || ["unnamed_1", "unnamed: 0", "__index_level_0__"].contains(&lower.as_str());
    // These also end the names of amounts, such as `votes_no`.
    let may_count = ["row", "no", "nr", "#"].contains(&last_word(&lower));
    let ascends = |cells: &Written| {
        cells.texts().len() == 0
            && cells
                .words()
                .is_sorted_by(|a, b| a.digits() < b.digits() && a.scale() + b.scale() == 0)
    };
    let counts_up = |cells: &Written| {
        ascends(cells)
            && cells.words().last().is_some_and(|last| last.digits() <= cells.len() as u64)
    };
    let all_differ = || {
        if column.as_written().is_some_and(ascends) {
            return true;
        }
        let Ok(mut numbers) = column.numbers() else { return false };
        numbers.retain(|number| !number.is_nan());
        let present = numbers.len();
        numbers.sort_unstable_by(f64::total_cmp);
        numbers.dedup();
        // A few rows may have been entered twice.
        numbers.iter().all(|number| number.fract() == 0.0)
            && 20 * numbers.len() >= 19 * present
            && 2 * present > column.len()
    };
    // svmlight's query number only groups rows.
    name == "qid"
        || named_so && all_differ()
        || may_count && column.as_written().is_some_and(counts_up)
}
