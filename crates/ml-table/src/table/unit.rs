//! What a column's cells have besides their digits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::column::Cells;
use super::letters::{BARE, Lettered};
use super::number::{currency_of, holds_only_numbers, is_absent, is_number};
use super::{Column, duration};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Unit {
    /// The only currency sign that a cell may have.
    Currency(char),
    /// The commonest [word](Lettered::word).
    Letters(String),
    /// The numbers are seconds.
    Duration,
    /// The numbers were 0 and 1, so `no` and `yes` are too.
    Flag,
}

impl Unit {
    pub(super) fn of(column: &Column) -> Option<Self> {
        if holds_only_numbers(column) {
            let mut signs =
                column.as_written().into_iter().flat_map(|c| c.texts()).filter_map(currency_of);
            match signs.next() {
                None => return holds_only_bits(column).then_some(Self::Flag),
                Some(sign) if signs.all(|other| other == sign) => {
                    return Some(Self::Currency(sign));
                }
                Some(_) => {}
            }
        } else if holds_durations(column) {
            return Some(Self::Duration);
        }
        let mut counts = BTreeMap::new();
        for value in column.tally() {
            if let Some(cell) = Lettered::of(&value.text) {
                *counts.entry(cell.word()).or_insert(0) += value.count;
            }
        }
        let commonest = counts.into_iter().max_by_key(|word| word.1);
        Some(Self::Letters(commonest.map_or_else(|| BARE.to_owned(), |word| word.0)))
    }
}

fn holds_only_bits(column: &Column) -> bool {
    let is_bit = |number: f64| (number == 0.0) | (number == 1.0);
    match &*column.cells {
        Cells::Numbers(numbers) => numbers.iter().all(|&number| is_bit(number) || number.is_nan()),
        Cells::Written(cells) => {
            !cells.any_decimal(|word| !is_bit(word.number())) && cells.texts().all(is_absent)
        }
        Cells::Sparse { .. } => false,
    }
}

/// Whether nine in ten of the cells that have digits and more are durations. With one unit throughout, as in
/// `12 m` or `36 months`, they are ordinary numbers.
pub(crate) fn holds_durations(column: &Column) -> bool {
    const SAMPLED: usize = 2000;
    let Some(cells) = column.as_written() else { return false };
    let texts = cells.texts().step_by(cells.texts().len().div_ceil(SAMPLED).max(1));
    let texts =
        texts.filter(|cell| cell.contains(|c: char| c.is_ascii_digit()) && !is_number(cell));
    let (durations, others): (Vec<_>, Vec<_>) =
        texts.partition(|cell| duration::seconds(cell).is_some());
    let has_parts =
        |cell| Lettered::of(cell).is_some_and(|cell| cell.after.contains(char::is_numeric));
    let word = |cell: &str| Lettered::of(cell).map(|cell| cell.word().to_lowercase());
    durations.len() > 9 * others.len()
        && 2 * durations.len() > cells.decimals().count().min(SAMPLED) / 10
        && durations.iter().any(|cell| {
            cell.contains('P')
                || duration::is_dotted(cell)
                || has_parts(cell)
                || word(cell) != word(durations[0])
        })
}

impl From<Unit> for String {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Currency(sign) => sign.into(),
            Unit::Letters(word) => word,
            Unit::Duration => "duration".into(),
            Unit::Flag => "flag".into(),
        }
    }
}

impl TryFrom<String> for Unit {
    type Error = std::char::ParseCharError;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.as_str() {
            "duration" => Ok(Self::Duration),
            "flag" => Ok(Self::Flag),
            word if word.contains(BARE) => Ok(Self::Letters(text)),
            sign => sign.parse().map(Self::Currency),
        }
    }
}
