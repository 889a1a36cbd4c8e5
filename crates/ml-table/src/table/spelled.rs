//! The shapes in which a cell can be a date. Which of its readings is meant is for the column to settle.

use jiff::civil::{Date, ISOWeekDate, Weekday};

use super::DateOrder;
use super::century::Century;
use super::clock::{clock, two_digits};

pub(super) const SECONDS_A_DAY: f64 = 86_400.0;
/// The year of a date that has none: the first after 1970 that has every day.
const LEAP_YEAR: i16 = 1972;
const BETWEEN: [char; 10] = ['/', '-', '.', ' ', ',', '年', '月', '년', '월', '\u{a0}'];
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

/// What a cell leaves open.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    /// Nothing: the numbers are in this order.
    Settled(DateOrder),
    /// The order of three numbers, as in `01/02/03`.
    Order,
    /// Which end has the year, as in `21-Jan-05`.
    Ends,
    /// Whether the number in `May-12` is a year or a day. The numbers are that, the month and 1.
    YearOrDay,
}

/// A cell in the shape of a date.
#[derive(Debug, PartialEq)]
pub(super) struct Spelled<'a> {
    pub(super) numbers: [i16; 3],
    pub(super) doubt: Doubt,
    pub(super) has_long_year: bool,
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

fn month_named(word: &str) -> Option<i16> {
    named(word, &MONTHS).map(|index| index as i16 + 1)
}

fn short(part: &str) -> Option<i16> {
    part.parse().ok().filter(|_| part.len() <= 2)
}

fn long_year(part: &str) -> Option<i16> {
    part.parse().ok().filter(|year| part.len() == 4 && (1600..2200).contains(year))
}

impl<'a> Spelled<'a> {
    pub(super) fn of(cell: &'a str) -> Option<Self> {
        Self::usual(cell).or_else(|| Self::of_any_shape(cell))
    }

    /// `2024-12-31`, also with a time. Most dates are written so, and need no search.
    #[inline]
    fn usual(cell: &'a str) -> Option<Self> {
        let (date, time) = cell.split_at_checked(10)?;
        let &[a, b, c, d, b'-', e, f, b'-', g, h] = date.as_bytes() else { return None };
        let [century, year, month, day] =
            [[a, b], [c, d], [e, f], [g, h]].map(|own| two_digits(own).map(i16::from));
        let time = match time.as_bytes() {
            [] => time,
            [b'T' | b' ', b'0'..=b'9', ..] => &time[1..],
            _ => return None,
        };
        Self::known([100 * century? + year?, month?, day?], time)
    }

    fn of_any_shape(cell: &'a str) -> Option<Self> {
        // Web servers log times in brackets.
        let cell = cell.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(cell);
        let (first, after) = next_part(cell);
        let cell = named(first, &WEEKDAYS).map_or(cell, |_| after.trim_start_matches(BETWEEN));
        let shapes =
            [Self::logged, Self::whole, Self::time_alone, Self::month, Self::period, Self::compact];
        shapes.iter().find_map(|shape| shape(cell))
    }

    fn known(numbers: [i16; 3], time: &'a str) -> Option<Self> {
        Some(Self {
            numbers,
            doubt: Doubt::Settled(DateOrder::YearFirst),
            has_long_year: true,
            time,
        })
    }

    /// `20241231`, also with a time, or `20241231.0` as it is written from a column of floats.
    fn compact(cell: &'a str) -> Option<Self> {
        let (digits, time) = cell.strip_suffix(".0").unwrap_or(cell).split_at_checked(8)?;
        let number = digits.parse::<u32>().ok().filter(|&number| number >= 10_000_000)?;
        let time =
            time.strip_prefix(['T', ' ', '_']).or([0, 6].contains(&time.len()).then_some(time))?;
        let numbers = [number / 10_000, number / 100 % 100, number % 100].map(|part| part as i16);
        Self::known(numbers, time).filter(|_| time.is_empty() || clock(time).is_some())
    }

    /// It is on the first day of 1970.
    fn time_alone(cell: &'a str) -> Option<Self> {
        let (hour, rest) = next_part(cell);
        let is_time =
            rest.starts_with(':') && rest.len() >= 3 && hour.len() <= 2 && clock(cell).is_some();
        Self::known([1970, 1, 1], cell).filter(|_| is_time)
    }

    /// `Dec 31 18:30:00 2024`, as C and Git write it, or without the year, as syslog does.
    fn logged(cell: &'a str) -> Option<Self> {
        let (month, rest) = next_part(cell);
        let (month, (day, rest)) = (month_named(month)?, next_part(rest.trim_start()));
        let rest = rest.trim_start();
        next_part(rest).1.strip_prefix(':')?;
        let mut words = rest.split(' ');
        let year = words.find_map(|word| long_year(word).map(|year| (year, word)));
        let time = year.and_then(|(_, word)| rest.rsplit_once(word)).map_or(rest, |parts| parts.0);
        Self::known([year.map_or(LEAP_YEAR, |year| year.0), month, short(day)?], time)
    }

    /// `2024-12`, `12.2024`, `2024M12`, `Dec 2024` or `Dec-24`, which stand for the first day.
    fn month(cell: &'a str) -> Option<Self> {
        let (a, rest) = next_part(cell);
        let numbered =
            rest.strip_prefix(['-', '/', '.', 'M']).filter(|b| b.starts_with(char::is_numeric));
        let (b, end) = next_part(
            numbered.unwrap_or(rest.trim_start_matches(BETWEEN).trim_start_matches('\'')),
        );
        let (year, month) = if b.len() == 4 && month_named(b).is_none() || month_named(a).is_some()
        {
            (b, a)
        } else {
            (a, b)
        };
        // `2024.12` and `1.2024` are numbers.
        let is_padded = month.len() == 2 && (year == b || !rest.starts_with('.'));
        let is_numbered = numbered.is_some() && (is_padded || year == b && rest.starts_with('/'));
        match (end, month_named(month), long_year(year)) {
            ("", Some(month), Some(year)) => Self::known([year, month, 1], ""),
            ("", Some(month), None) => Some(Self {
                numbers: [short(year)?, month, 1],
                doubt: Doubt::YearOrDay,
                has_long_year: false,
                time: "",
            }),
            ("", None, Some(year)) if is_numbered => Self::known([year, short(month)?, 1], ""),
            _ => None,
        }
    }

    /// A quarter such as `2013-Q1`, `Q1 2013` or `1Q13`, or a week such as `2013-W05`: its first day.
    fn period(cell: &'a str) -> Option<Self> {
        let trimmed = |part: &'a str| part.trim_matches(|c| BETWEEN.contains(&c) || c == '\'');
        if let Some((year, week)) = cell.split_once('W') {
            let (year, week) = (long_year(trimmed(year))?, short(week)? as i8);
            let day = ISOWeekDate::new(year, week, Weekday::Monday).ok()?.date();
            return Self::known([day.year(), day.month().into(), day.day().into()], "");
        }
        let (quarter, year) = match cell.split_once(['Q', 'q'])? {
            // `Q112` is a question's number.
            ("", rest) => rest.split_at_checked(1).filter(|parts| parts.1.len() > 2)?,
            (quarter, year) if quarter.len() == 1 => (quarter, year),
            (year, quarter) => (quarter, year),
        };
        let month = 3 * short(quarter).filter(|quarter| (1..=4).contains(quarter))? - 2;
        let (year, has_long_year) = (trimmed(year), trimmed(year).len() != 2);
        let year = if has_long_year { long_year(year) } else { short(year) }?;
        Some(Self { has_long_year, ..Self::known([year, month, 1], "")? })
    }

    fn whole(cell: &'a str) -> Option<Self> {
        use DateOrder::{DayFirst, MonthFirst, YearFirst};
        let (a, rest) = next_part(cell);
        let separator = rest.chars().next()?;
        let (b, rest) = next_part(rest.trim_start_matches(BETWEEN));
        let is_regular = rest.starts_with(separator) && ['/', '-', '.'].contains(&separator)
            || rest.starts_with(['月', '월']);
        let (c, time) = next_part(rest.trim_start_matches(BETWEEN));
        let year = |part: &str| part.parse().ok().filter(|_| [2, 4].contains(&part.len()));
        let (numbers, doubt) = match (month_named(a), month_named(b)) {
            (Some(month), _) => ([month, short(b)?, year(c)?], Doubt::Settled(MonthFirst)),
            (_, None) if !is_regular => return None,
            (_, month) if a.len() == 4 => {
                ([year(a)?, month.or(short(b))?, short(c)?], Doubt::Settled(YearFirst))
            }
            (_, Some(month)) if a.len() == c.len() => ([short(a)?, month, year(c)?], Doubt::Ends),
            (_, Some(month)) => ([short(a)?, month, year(c)?], Doubt::Settled(DayFirst)),
            // `1.2.10` is a version.
            _ if separator == '.' && c.len() == 2 && a.len() + b.len() < 4 => return None,
            _ => ([short(a)?, short(b)?, year(c)?], Doubt::Order),
        };
        let time = time
            .trim_start_matches(['T', 't', ' ', ',', ':', '_', '日', '일'])
            .trim_start_matches("at ");
        let has_long_year = a.len() == 4 || c.len() == 4;
        (time.is_empty() || time.starts_with(|c: char| c.is_ascii_digit())).then_some(Self {
            numbers,
            doubt,
            has_long_year,
            time,
        })
    }

    /// The same cell, if its number is a day and no year.
    pub(super) fn without_year(self) -> Self {
        let [day, month, _] = self.numbers;
        Self::known([LEAP_YEAR, month, day], "")
            .filter(|_| self.doubt == Doubt::YearOrDay)
            .unwrap_or(self)
    }

    /// The year as it is written, the month and the day.
    pub(super) fn parts(&self, order: DateOrder) -> Option<(i16, i16, i16)> {
        let [a, b, c] = self.numbers;
        match (self.doubt, order) {
            (Doubt::Order, DateOrder::YearFirst) if self.has_long_year => None,
            (Doubt::Settled(DateOrder::YearFirst) | Doubt::YearOrDay, _)
            | (Doubt::Order | Doubt::Ends, DateOrder::YearFirst) => Some((a, b, c)),
            (Doubt::Settled(DateOrder::MonthFirst), _) | (Doubt::Order, DateOrder::MonthFirst) => {
                Some((c, a, b))
            }
            _ => Some((c, b, a)),
        }
    }

    pub(super) fn date(&self, order: DateOrder) -> Option<Date> {
        self.date_in(Century::USUAL, order)
    }

    fn date_in(&self, century: Century, order: DateOrder) -> Option<Date> {
        let (year, month, day) = self.parts(order)?;
        let year = if self.has_long_year { year } else { century.year_ending_in(year) };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    }

    /// Days since 1970, by the clock that was written or else `in_utc`.
    pub(super) fn days(&self, century: Century, order: DateOrder, in_utc: bool) -> Option<f64> {
        let midnight = self.date_in(century, order)?.duration_since(Date::constant(1970, 1, 1));
        let (local, utc) = if self.time.is_empty() { (0.0, 0.0) } else { clock(self.time)? };
        Some((midnight.as_secs_f64() + if in_utc { utc } else { local }) / SECONDS_A_DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::Spelled;

    #[test]
    fn the_usual_shape_is_read_as_any_other() {
        for date in ["2024-02-29", "0001-01-01", "9999-99-00"] {
            for time in ["", "T18:30", " 6:30 PM", "T0"] {
                let cell = format!("{date}{time}");
                assert_eq!(Spelled::usual(&cell).unwrap(), Spelled::of_any_shape(&cell).unwrap());
            }
        }
    }
}
