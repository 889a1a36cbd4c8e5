//! Dates in cells.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use ml_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Column;
use super::century::Century;
use super::missing::is_missing;
use super::number::stands_for_no_number;

const SECONDS_A_DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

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

/// A cell in the shape of a date.
struct Spelled<'a> {
    numbers: [i16; 3],
    /// The order, where a long year at the front or a month's name settles it.
    order: Option<DateOrder>,
    has_long_year: bool,
    time: &'a str,
}

/// The place in `names` of the one that `word` is or abbreviates.
fn named(word: &str, names: &[&str]) -> Option<usize> {
    let starts = |name: &&str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    names.iter().position(starts).filter(|_| word.len() >= 3)
}

/// The first run of digits or of letters, and what follows it and any ending such as `th`.
fn next_part(text: &str) -> (&str, &str) {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
    let ends = |c: char| if is_number { !c.is_ascii_digit() } else { !c.is_ascii_alphabetic() };
    let (part, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
    let after_ending = ["st", "nd", "rd", "th"].iter().find_map(|ending| rest.strip_prefix(ending));
    (part, after_ending.unwrap_or(rest))
}

impl<'a> Spelled<'a> {
    fn of(cell: &'a str) -> Option<Self> {
        Self::whole(cell).or_else(|| Self::partial(cell)).or_else(|| Self::compact(cell))
    }

    /// `20241231`, or `20241231.0` as it is written from a column of floats.
    fn compact(cell: &'a str) -> Option<Self> {
        let digits = Some(cell.strip_suffix(".0").unwrap_or(cell)).filter(|d| d.len() == 8)?;
        let number = digits.parse::<u32>().ok().filter(|&number| number >= 10_000_000)?;
        let numbers = [number / 10_000, number / 100 % 100, number % 100].map(|part| part as i16);
        Some(Self { numbers, order: Some(DateOrder::YearFirst), has_long_year: true, time: "" })
    }

    /// A month such as `2024-12` or `Dec 2024` stands for its first day, and a time alone is on the first
    /// day of 1970.
    fn partial(cell: &'a str) -> Option<Self> {
        let known = |numbers, time| {
            Some(Self { numbers, order: Some(DateOrder::YearFirst), has_long_year: true, time })
        };
        let (a, rest) = next_part(cell);
        if rest.starts_with(':') && rest.len() >= 3 && a.len() <= 2 {
            return seconds_of(cell).and_then(|_| known([1970, 1, 1], cell));
        }
        let (b, end) = next_part(rest.strip_prefix(['-', '/', ' '])?);
        let (year, month) = if b.len() == 4 { (b, a) } else { (a, b) };
        let numbered = || month.parse().ok().filter(|_| month.len() == 2 && !rest.starts_with(' '));
        let month = named(month, &MONTHS).map(|index| index as i16 + 1).or_else(numbered)?;
        let year =
            year.parse().ok().filter(|year| (1600..2200).contains(year) && end.is_empty())?;
        known([year, month, 1], "")
    }

    fn whole(cell: &'a str) -> Option<Self> {
        const BETWEEN: [char; 5] = ['/', '-', '.', ' ', ','];
        let (first, after) = next_part(cell);
        let after_weekday = named(first, &WEEKDAYS).map(|_| after.trim_start_matches(BETWEEN));
        let (a, rest) = after_weekday.map_or((first, after), next_part);
        let separator = rest.chars().next()?;
        let (b, rest) = next_part(rest.trim_start_matches(BETWEEN));
        let is_regular = rest.starts_with(separator) && ['/', '-', '.'].contains(&separator);
        let (c, time) = next_part(rest.trim_start_matches(BETWEEN));
        let month = |part| named(part, &MONTHS).map(|index| index as i16 + 1);
        let short = |part: &str| part.parse().ok().filter(|_| part.len() <= 2);
        let year = |part: &str| part.parse().ok().filter(|_| [2, 4].contains(&part.len()));
        let (numbers, order) = match (month(a), month(b)) {
            (Some(month), _) => ([month, short(b)?, year(c)?], Some(DateOrder::MonthFirst)),
            (_, None) if !is_regular => return None,
            (_, month) if a.len() == 4 => {
                ([year(a)?, month.or(short(b))?, short(c)?], Some(DateOrder::YearFirst))
            }
            (_, Some(month)) => ([short(a)?, month, year(c)?], Some(DateOrder::DayFirst)),
            // `1.2.10` is a version.
            _ if separator == '.' && c.len() == 2 && a.len() + b.len() < 4 => return None,
            _ => ([short(a)?, short(b)?, year(c)?], None),
        };
        let time = time.trim_start_matches(['T', 't', ' ', ',']).trim_start_matches("at ");
        (time.is_empty() || time.starts_with(|c: char| c.is_ascii_digit())).then_some(Self {
            numbers,
            order,
            has_long_year: a.len() == 4 || c.len() == 4,
            time,
        })
    }

    /// The year as it is written, the month and the day.
    fn parts(&self, order: DateOrder) -> Option<(i16, i16, i16)> {
        let [a, b, c] = self.numbers;
        match self.order.unwrap_or(order) {
            DateOrder::DayFirst => Some((c, b, a)),
            DateOrder::MonthFirst => Some((c, a, b)),
            DateOrder::YearFirst if self.order.is_none() && self.has_long_year => None,
            DateOrder::YearFirst => Some((a, b, c)),
        }
    }

    fn date(&self, order: DateOrder) -> Option<Date> {
        self.date_in(Century::USUAL, order)
    }

    fn date_in(&self, century: Century, order: DateOrder) -> Option<Date> {
        let (year, month, day) = self.parts(order)?;
        let year = if self.has_long_year { year } else { century.year_ending_in(year) };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    }

    /// Days since 1970. A time without an offset is taken as UTC.
    fn days(&self, century: Century, order: DateOrder) -> Option<f64> {
        let midnight = self.date_in(century, order)?.duration_since(Date::constant(1970, 1, 1));
        let seconds = if self.time.is_empty() { 0.0 } else { seconds_of(self.time)? };
        Some((midnight.as_secs_f64() + seconds) / SECONDS_A_DAY)
    }
}

/// Seconds after midnight in UTC of a time such as `18:30:05.2+01:00` or `6:30 PM`.
fn seconds_of(time: &str) -> Option<f64> {
    let time = time.to_ascii_uppercase().replace([' ', '\u{202f}'], "");
    let time = ["UTC", "GMT"].iter().find_map(|zone| time.strip_suffix(zone)).unwrap_or(&time);
    let (hour, rest) = time.split_at(time.find(|c: char| !c.is_ascii_digit())?);
    let hour: u8 = hour.parse().ok()?;
    let (hour, rest) = match (rest.strip_suffix("AM"), rest.strip_suffix("PM")) {
        (None, None) => (hour, rest),
        _ if hour > 12 => return None,
        (Some(rest), _) => (hour % 12, rest),
        (_, Some(rest)) => (hour % 12 + 12, rest),
    };
    let text = format!("1970-01-01T{hour:02}{rest}");
    let instant = if rest.contains(['Z', '+', '-']) {
        text.parse::<Timestamp>().ok()?
    } else {
        Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()?
    };
    Some(instant.as_duration().as_secs_f64())
}

/// Whether the cell is a date in some order, such as `31/12/24`, `2024.12.31` or `31 Dec 2024`.
pub(crate) fn looks_like_date(cell: &str) -> bool {
    Spelled::of(cell).is_some_and(|cell| DateOrder::ALL.iter().any(|&o| cell.date(o).is_some()))
}

/// Whether a column of numbers holds dates such as `20241231`, and could hardly hold anything else.
pub(crate) fn holds_compact_dates(column: &Column) -> bool {
    // One in 27 numbers of this range is a date, so five different ones are all dates once in ten million.
    const YEARS: std::ops::Range<i16> = 1900..2100;
    const CONVINCING: usize = 5;
    let is_date = |cell: &str| {
        let date = Spelled::compact(cell).and_then(|cell| cell.date(DateOrder::YearFirst));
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
}

impl DateNotation {
    /// What is stated, or what the whole column shows.
    pub(crate) fn of(column: &Column) -> Result<Self> {
        let mut unsure: Vec<_> =
            spelled(column).filter(|cell| cell.order.is_none() || !cell.has_long_year).collect();
        let order = match column.hints.date_order {
            None => order_of(column, unsure.iter().filter(|cell| cell.order.is_none()).collect())?,
            stated => stated,
        };
        unsure.retain(|cell| !cell.has_long_year);
        let years =
            unsure.iter().filter_map(|cell| cell.parts(order.unwrap_or(DateOrder::DayFirst)));
        let century = Century::of(years.map(|parts| parts.0)).ok_or_else(|| {
            Error::Input(format!("column {:?} has short years whose century is in doubt; write them with four digits", column.name()))
        })?;
        Ok(Self { order, century })
    }
}

fn spelled(column: &Column) -> impl Iterator<Item = Spelled<'_>> {
    column.as_written().into_iter().flat_map(|cells| cells.texts()).filter_map(Spelled::of)
}

/// The first and the last year that short years stand for, if the column has any.
pub(crate) fn short_years(column: &Column) -> Option<(i16, i16)> {
    spelled(column).find(|cell| !cell.has_long_year)?;
    Some(DateNotation::of(column).ok()?.century.first_and_last())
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

/// The cells as days since 1970. Without an order, a cell must have only one reading.
pub(crate) fn read(column: &Column, notation: DateNotation, days: &mut [f64]) -> Result<()> {
    const UNREADABLE: f64 = f64::INFINITY;
    let (order, century) = (column.hints.date_order.or(notation.order), notation.century);
    let readings = |cell: &Spelled<'_>| {
        let day_first = cell.days(century, order.unwrap_or(DateOrder::DayFirst));
        let is_open = order.is_none() && cell.order.is_none();
        (day_first, is_open.then(|| cell.days(century, DateOrder::MonthFirst)).flatten())
    };
    column.map_into(days, |cell| match Spelled::of(cell).as_ref().map(readings) {
        Some((Some(one), Some(other))) if one != other => UNREADABLE,
        Some((one, other)) => one.or(other).unwrap_or(UNREADABLE),
        None if is_missing(cell) || stands_for_no_number(cell) => f64::NAN,
        None => UNREADABLE,
    });
    let Some(row) = days.iter().position(|&days| days == UNREADABLE) else { return Ok(()) };
    let cell = column.written(row);
    let is_date =
        |cell: Spelled<'_>| DateOrder::ALL.iter().any(|&o| cell.days(century, o).is_some());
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

/// A time in nanoseconds since 1970 as ISO 8601, without its time of day if that is midnight.
pub(crate) fn time_text(nanoseconds: i128) -> Option<String> {
    let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    let instant = range.contains(&nanoseconds).then(|| Timestamp::from_nanosecond(nanoseconds))?;
    let text = Offset::UTC.to_datetime(instant.ok()?).to_string();
    Some(text.trim_end_matches("T00:00:00").to_owned())
}

/// The ISO 8601 date of a day counted from 1970, as [`Column::dates`](crate::Column::dates) gives it.
pub fn date_text(days: f64) -> String {
    let instant = Timestamp::from_second((days * SECONDS_A_DAY) as i64);
    instant.map_or_else(
        |_| days.to_string(),
        |instant| Offset::UTC.to_datetime(instant).date().to_string(),
    )
}
