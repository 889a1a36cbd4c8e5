//! Dates in cells.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

const SECONDS_A_DAY: f64 = 86_400.0;

/// Days since 1970 of an ISO 8601 date or time. One without an offset is taken as UTC.
pub(crate) fn parse(cell: &str) -> Option<f64> {
    if cell.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let as_utc = || Offset::UTC.to_timestamp(cell.parse::<DateTime>().ok()?).ok();
    let instant = cell.parse::<Timestamp>().ok().or_else(as_utc)?;
    Some(instant.as_duration().as_secs_f64() / SECONDS_A_DAY)
}

/// Whether the cell starts like a date in any order, such as `31/12/24`, `2024.12.31` or `31 Dec 2024`.
pub(crate) fn looks_like_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let mut parts = cell.split(['/', '-', '.', ' ', ',', 'T']).filter(|part| !part.is_empty());
    let (Some(a), Some(b), Some(c)) = (parts.next(), parts.next(), parts.next()) else {
        return false;
    };
    let digits = |part: &str, lengths: &[usize]| {
        lengths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let day_or_month = |part: &str| {
        let named = part.get(..3).is_some_and(|start| MONTHS.contains(&&*start.to_lowercase()));
        named || digits(part, &[1, 2]) && part.parse().is_ok_and(|day: u8| (1..=31).contains(&day))
    };
    let year_first = digits(a, &[4]) && day_or_month(c);
    let short_year = digits(c, &[2]) && !cell.contains('.');
    day_or_month(b) && (year_first || day_or_month(a) && (digits(c, &[4]) || short_year))
}

/// The ISO 8601 date of a day counted from 1970, as [`Column::dates`](crate::Column::dates) gives it.
pub fn date_text(days: f64) -> String {
    let instant = Timestamp::from_second((days * SECONDS_A_DAY) as i64);
    instant.map_or_else(
        |_| days.to_string(),
        |instant| Offset::UTC.to_datetime(instant).date().to_string(),
    )
}
