//! Reading a whole column of dates in one way.

use std::collections::BTreeSet;

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use ml_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Column;
use super::century::Century;
use super::letters::BARE;
use super::number::{is_absent, stands_for_no_number};
use super::spelled::{Doubt, SECONDS_A_DAY, Spelled};

ml_core::choice! {
    /// The order of the numbers in a date such as `01/02/03`.
    #[derive(Serialize, Deserialize)]
    pub enum DateOrder {
        /// `31/12/2024`
        DayFirst = "dmy",
        /// `12/31/2024`
        MonthFirst = "mdy",
        /// `24/12/31`
        YearFirst = "ymd",
    }
}

/// Whether the cell is a date in some order, such as `31/12/24`, `2024.12.31` or `31 Dec 2024`.
pub(crate) fn looks_like_date(cell: &str) -> bool {
    Spelled::of(cell).is_some_and(|cell| DateOrder::ALL.iter().any(|&o| cell.date(o).is_some()))
}

/// Whether a column of numbers holds dates such as `20241231` or `12.2024`, and could hardly hold anything else.
pub(crate) fn holds_compact_dates(column: &Column) -> bool {
    // One in 27 numbers of this range is a date, so five different ones are all dates once in ten million.
    const YEARS: std::ops::Range<i16> = 1900..2100;
    const CONVINCING: usize = 5;
    let is_date = |cell: &str| {
        let date = Spelled::of(cell).and_then(|cell| cell.date(DateOrder::YearFirst));
        date.is_some_and(|date| YEARS.contains(&date.year()))
    };
    let first = column.present().find(|(_, cell)| !stands_for_no_number(cell));
    if !first.is_some_and(|(_, cell)| is_date(&cell)) {
        return false;
    }
    let mut values = column.tally();
    values.retain(|value| !stands_for_no_number(&value.text));
    let name = column.name().to_lowercase();
    let is_named_so = ["date", "day", "ymd", "yyyy"].iter().any(|word| name.contains(word));
    (is_named_so || values.len() >= CONVINCING) && values.iter().all(|value| is_date(&value.text))
}

const AMBIGUOUS: &str =
    "may have its day or its month first; give the order (--date-order dmy, mdy or ymd)";

/// How a column's dates are written. It is settled once, so that no cell's value depends on the cells that
/// happen to come with it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct DateNotation {
    /// `None` if no cell needed one.
    order: Option<DateOrder>,
    century: Century,
    /// Whether `May-12` is a day and not a month.
    lacks_years: bool,
    /// Whether a time with an offset is moved to UTC.
    in_utc: bool,
    /// Format 1 read `21-Jan-05` from the day, whatever the order.
    #[serde(skip)]
    is_format_1: bool,
}

impl DateNotation {
    /// What is stated, or what the whole column shows.
    pub(crate) fn of(column: &Column) -> Result<Self> {
        let mut unsure: Vec<_> = spelled(column)
            .filter(|cell| cell.doubt == Doubt::Order || !cell.has_long_year)
            .collect();
        let with = |doubt| unsure.iter().filter(move |cell| cell.doubt == doubt);
        let order = match column.hints.date_order {
            None if unsure.iter().all(|cell| cell.doubt == Doubt::Ends) => {
                order_of_ends(column, &unsure)?
            }
            None => order_of(column, with(Doubt::Order).collect())?,
            stated => stated,
        };
        // Days run to the end of a month, and no further.
        let numbers: BTreeSet<_> = with(Doubt::YearOrDay).map(|cell| cell.numbers[0]).collect();
        let lacks_years = numbers.first() > Some(&0) && matches!(numbers.last(), Some(28..=31));
        unsure
            .retain(|cell| !(cell.has_long_year || lacks_years && cell.doubt == Doubt::YearOrDay));
        let years =
            unsure.iter().filter_map(|cell| cell.parts(order.unwrap_or(DateOrder::DayFirst)));
        let century = Century::of(years.map(|parts| parts.0)).ok_or_else(|| {
            Error::Input(format!("column {:?} has short years whose century is in doubt; write them with four digits", column.name()))
        })?;
        Ok(Self { order, century, lacks_years, in_utc: false, is_format_1: false })
    }

    pub(crate) fn of_format_1(order: Option<DateOrder>, century: Century) -> Self {
        Self { order, century, lacks_years: false, in_utc: true, is_format_1: true }
    }

    pub(crate) fn in_utc(self) -> Self {
        Self { in_utc: true, ..self }
    }
}

fn spelled(column: &Column) -> impl Iterator<Item = Spelled<'_>> {
    column.as_written().into_iter().flat_map(|cells| cells.texts()).filter_map(Spelled::of)
}

/// The first and the last year that short years stand for, if the column has any.
pub(crate) fn short_years(column: &Column) -> Option<(i16, i16)> {
    spelled(column).find(|cell| !cell.has_long_year)?;
    DateNotation::of(column)
        .ok()
        .filter(|own| !own.lacks_years)
        .map(|own| own.century.first_and_last())
}

/// The order of `cells` such as `21-Jan-05`. The day comes first unless the other end looks more like days.
fn order_of_ends(column: &Column, cells: &[Spelled<'_>]) -> Result<Option<DateOrder>> {
    const SHORTEST_MONTH: usize = 28;
    let fit = |order| cells.iter().all(|cell| cell.date(order).is_some());
    let [first, last] =
        [0, 2].map(|end| cells.iter().map(|c| c.numbers[end]).collect::<BTreeSet<_>>());
    // Monthly figures are dated at the start, the middle or the end of the month.
    let is_monthly = first.iter().all(|day| matches!(day, 1 | 15 | 28..=31));
    if !fit(DateOrder::YearFirst)
        || fit(DateOrder::DayFirst) && (is_monthly || last.len() <= first.len())
    {
        return Ok(None);
    }
    match column.present().find(|(_, cell)| looks_like_date(cell)) {
        Some((row, _)) if fit(DateOrder::DayFirst) && last.len() < SHORTEST_MONTH => Err(column
            .fault(
                row,
                "may have its day or its year first; give the order (--date-order dmy or ymd)",
            )),
        _ => Ok(Some(DateOrder::YearFirst)),
    }
}

/// The order that the `open` cells show, which are those that do not settle their own.
fn order_of(column: &Column, open: Vec<&Spelled<'_>>) -> Result<Option<DateOrder>> {
    let fitting = |order| open.iter().filter(|cell| cell.date(order).is_some()).count();
    let variety = |part: usize| open.iter().map(|c| c.numbers[part]).collect::<BTreeSet<_>>().len();
    // Most dates with short years can be read from either end, but years vary less than days.
    let orders = &DateOrder::ALL[..if variety(0) < variety(2) { 3 } else { 2 }];
    let most = orders.iter().map(|&order| fitting(order)).max().filter(|&most| most > 0);
    let best: Vec<_> = orders.iter().copied().filter(|&o| Some(fitting(o)) == most).collect();
    let is_in_doubt = |cell: &str| {
        Spelled::of(cell)
            .is_some_and(|cell| best.iter().any(|&o| cell.date(o) != cell.date(best[0])))
    };
    match best[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        _ => match column.present().find(|(_, cell)| is_in_doubt(cell)) {
            Some((row, _)) => Err(column.fault(row, AMBIGUOUS)),
            None => Ok(None),
        },
    }
}

/// What the cell has in place of a date.
pub(crate) fn word(cell: &str) -> String {
    let word = if Spelled::of(cell).is_some() { BARE } else { cell };
    if is_absent(cell) { String::new() } else { word.to_owned() }
}

/// The cells as days since 1970. Without an order, a cell must have only one reading. If the column
/// `has_words`, those are NaN.
pub(crate) fn read(
    column: &Column,
    notation: DateNotation,
    has_words: bool,
    days: &mut [f64],
) -> Result<()> {
    const UNREADABLE: f64 = f64::INFINITY;
    let DateNotation { order, century, lacks_years, in_utc, is_format_1 } = notation;
    let order = column.hints.date_order.or(order);
    let readings = |cell: Spelled<'_>| {
        let cell = if lacks_years { cell.without_year() } else { cell };
        let order = order.filter(|_| !is_format_1 || cell.doubt != Doubt::Ends);
        let day_first = cell.days(century, order.unwrap_or(DateOrder::DayFirst), in_utc);
        let is_open = order.is_none() && cell.doubt == Doubt::Order;
        (day_first, is_open.then(|| cell.days(century, DateOrder::MonthFirst, in_utc)).flatten())
    };
    column.map_into(days, |cell| match Spelled::of(cell).map(readings) {
        Some((Some(one), Some(other))) if one != other => UNREADABLE,
        Some((one, other)) => one.or(other).unwrap_or(UNREADABLE),
        None if has_words || is_absent(cell) => f64::NAN,
        None => UNREADABLE,
    });
    let Some(row) = days.iter().position(|&days| days == UNREADABLE) else { return Ok(()) };
    let cell = column.written(row);
    let is_date =
        |cell: Spelled<'_>| DateOrder::ALL.iter().any(|&o| cell.days(century, o, in_utc).is_some());
    Err(match (Spelled::of(&cell).is_some_and(is_date), order) {
        (true, None) => column.fault(row, AMBIGUOUS),
        (true, Some(order)) => column.fault(
            row,
            &format!(
                "is not in the column's order, {}; correct it, or give this file's order (--date-order)",
                order.name()
            ),
        ),
        (false, _) => column.stray(row, "is not a date such as 2024-12-31 or 2024-12-31 18:30"),
    })
}

/// jiff's instants are quicker than its calendar, but end a day before the year 9999 does.
fn civil(nanoseconds: i128) -> Option<DateTime> {
    let (seconds, rest) =
        (nanoseconds.div_euclid(1_000_000_000), nanoseconds.rem_euclid(1_000_000_000));
    let since = SignedDuration::new(i64::try_from(seconds).ok()?, rest as i32);
    let by_calendar = || DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since).ok();
    Timestamp::from_duration(since)
        .ok()
        .map(|own| Offset::UTC.to_datetime(own))
        .or_else(by_calendar)
}

/// A time in nanoseconds since 1970 as ISO 8601, without its time of day if that is midnight.
pub(crate) fn time_text(nanoseconds: i128) -> Option<String> {
    let time = civil(nanoseconds)?;
    Some(if time.time() == Time::midnight() { time.date().to_string() } else { time.to_string() })
}

/// The ISO 8601 date of a day counted from 1970, as [`Column::dates`](crate::Column::dates) gives it.
pub fn date_text(days: f64) -> String {
    let time = civil(i128::from((days * SECONDS_A_DAY) as i64) * 1_000_000_000);
    time.map_or_else(|| days.to_string(), |time| time.date().to_string())
}
