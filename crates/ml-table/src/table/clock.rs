//! The shapes in which a time of day is written.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

/// The seconds after midnight of a time such as `18:30:05.2+01:00`, `183005` or `6:30 PM`: as written, and in
/// UTC. A zone's name such as `CST` has several meanings, so only an offset counts.
pub(super) fn clock(time: &str) -> Option<(f64, f64)> {
    usual(time.as_bytes()).or_else(|| of_any_shape(time))
}

#[inline]
pub(super) fn two_digits(digits: [u8; 2]) -> Option<u8> {
    digits.iter().all(u8::is_ascii_digit).then(|| 10 * (digits[0] - b'0') + (digits[1] - b'0'))
}

/// The shape of RFC 3339, in which seconds and the offset may be left out. It takes a twentieth of the time.
fn usual(time: &[u8]) -> Option<(f64, f64)> {
    let below = |digits, limit| two_digits(digits).filter(|&own| own < limit).map(i64::from);
    let minutes = |text: &[u8]| match *text {
        [a, b, b':', c, d] => Some(60 * below([a, b], 24)? + below([c, d], 60)?),
        _ => None,
    };
    let (start, rest) = time.split_at_checked(5)?;
    let (rest, offset) = match *rest {
        [ref rest @ .., b'Z'] => (rest, 0),
        [ref rest @ .., b'+', a, b, c, d, e] => (rest, minutes(&[a, b, c, d, e])?),
        [ref rest @ .., b'-', a, b, c, d, e] => (rest, -minutes(&[a, b, c, d, e])?),
        _ => (rest, 0),
    };
    let (seconds, digits) = match *rest {
        [] => (0, &[][..]),
        [b':', a, b] => (below([a, b], 60)?, &[][..]),
        [b':', a, b, b'.', ref digits @ ..] if (1..=9).contains(&digits.len()) => {
            (below([a, b], 60)?, digits)
        }
        _ => return None,
    };
    let add =
        |sum: i32, &digit: &u8| digit.is_ascii_digit().then(|| 10 * sum + i32::from(digit - b'0'));
    let nanoseconds = digits.iter().try_fold(0, add)? * 10_i32.pow(9 - digits.len() as u32);
    let local = SignedDuration::new(60 * minutes(start)? + seconds, nanoseconds);
    Some((local.as_secs_f64(), (local - SignedDuration::from_mins(offset)).as_secs_f64()))
}

fn of_any_shape(time: &str) -> Option<(f64, f64)> {
    let time = time.split(['[', '(']).next()?.trim_end().to_ascii_uppercase();
    let is_zone =
        |word: &str| (3..=5).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_uppercase());
    let time =
        time.rsplit_once(' ').filter(|parts| is_zone(parts.1)).map_or(&*time, |parts| parts.0);
    let time = time.replace([' ', '\u{202f}'], "").replace("UTC", "").replace("GMT", "");
    let digits = time.bytes().take_while(u8::is_ascii_digit).count();
    let (hour, rest) = time.split_at(digits.min(2));
    let hour: u8 = hour.parse().ok()?;
    // File names, Oracle and some countries have other signs for the colons.
    let rest = &rest
        .chars()
        .next()
        .filter(|sign| ['.', '-'].contains(sign))
        .map_or(rest.to_owned(), |sign| rest.replacen(sign, ":", 2));
    let (hour, rest) = match (rest.strip_suffix("AM"), rest.strip_suffix("PM")) {
        (None, None) => (hour, &**rest),
        _ if hour > 12 => return None,
        (Some(rest), _) => (hour % 12, rest),
        (_, Some(rest)) => (hour % 12 + 12, rest),
    };
    let text = format!("1970-01-01T{hour:02}{rest}");
    let local =
        Offset::UTC.to_timestamp(text.trim_end_matches('Z').parse::<DateTime>().ok()?).ok()?;
    let utc = if rest.contains(['Z', '+', '-']) { text.parse::<Timestamp>().ok()? } else { local };
    Some((local.as_duration().as_secs_f64(), utc.as_duration().as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::{of_any_shape, usual};

    #[test]
    fn the_usual_shape_is_read_as_any_other() {
        let parts: [&[&str]; 5] = [
            &["00", "07", "23", "24", "7", "1x"],
            &[":00", ":31", ":59", ":60", ".30"],
            &["", ":00", ":59", ":60", ":5"],
            &["", "", ".1", ".007", ".999999999", ".1234567891", ".", ",5"],
            &[
                "", "", "Z", "z", "+00:00", "-00:00", "+05:30", "-23:59", "+24:00", "+0530", " PM",
                "ZZ",
            ],
        ];
        let (random, mut n_usual) = (&mut ml_core::random::stream(0, 0), 0);
        for _ in 0..20_000 {
            let time: String = parts.iter().map(|own| *own.choose(random).unwrap()).collect();
            if let Some(quick) = usual(time.as_bytes()) {
                assert_eq!(Some(quick), of_any_shape(&time), "{time}");
                n_usual += 1;
            }
        }
        assert!(n_usual > 500);
    }
}
