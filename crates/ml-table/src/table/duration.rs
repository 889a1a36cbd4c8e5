//! Lengths of time, such as `35:23:12`, `37:09`, `13h 16m`, `3 days 16:28:00` and `PT1H30M`.

use jiff::Span;

/// Whether it is a time of day such as `18.30.05`.
pub(super) fn is_dotted(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'0'..=b'2', _, b'.', _, _, b'.', _, _])
}

/// Two parts are minutes and seconds.
fn of_clock(cell: &str) -> Option<f64> {
    let (sign, clock) = cell.strip_prefix('-').map_or((1.0, cell), |clock| (-1.0, clock));
    let (first, rest) = clock.split_once(':')?;
    let sixtieths = |total: f64, part: &str| {
        let has_two_digits = part.bytes().take_while(u8::is_ascii_digit).count() == 2;
        let part =
            part.replace(',', ".").parse().ok().filter(|part| has_two_digits && *part < 60.0);
        part.map(|part: f64| 60.0 * total + part)
    };
    Some(sign * rest.splitn(2, ':').try_fold(f64::from(first.parse::<u32>().ok()?), sixtieths)?)
}

fn of_span(cell: &str) -> Option<f64> {
    const DAY: f64 = 86_400.0;
    const YEAR: f64 = 365.25 * DAY;
    let span: Span = cell.parse().or_else(|_| cell.to_lowercase().parse()).ok()?;
    let parts = [
        (span.get_years() as f64, YEAR),
        (span.get_months() as f64, YEAR / 12.0),
        (span.get_weeks() as f64, 7.0 * DAY),
        (span.get_days() as f64, DAY),
        (span.get_hours() as f64, 3600.0),
        (span.get_minutes() as f64, 60.0),
        (span.get_seconds() as f64, 1.0),
        (span.get_milliseconds() as f64, 1e-3),
        (span.get_microseconds() as f64, 1e-6),
        (span.get_nanoseconds() as f64, 1e-9),
    ];
    Some(parts.iter().map(|(count, seconds)| count * seconds).sum())
}

/// The cell's length in seconds. A year has 365.25 days.
pub(crate) fn seconds(cell: &str) -> Option<f64> {
    const MOST_BYTES: usize = 60;
    if cell.len() > MOST_BYTES || !cell.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    // pandas writes minus one hour as `-1 days +23:00:00`.
    match cell.split_once(" +") {
        Some((days, clock)) => Some(of_span(days)? + of_clock(clock)?),
        None if is_dotted(cell) => of_clock(&cell.replace('.', ":")),
        None => of_clock(cell).or_else(|| of_span(cell)),
    }
}
