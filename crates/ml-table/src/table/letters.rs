//! Numbers with letters or signs around them, such as `USD 12`, `1248 CC`, `$56.7M` and `<0.5`.

use super::number::{MINUS_SIGNS, SPACES_IN_NUMBERS, is_currency, is_number};

/// The word of a number that has nothing around it. In other words, it marks the number's place.
pub(crate) const BARE: &str = "#";

/// A cell, cut around its first number.
pub(crate) struct Lettered<'a> {
    pub(crate) before: &'a str,
    pub(crate) digits: &'a str,
    pub(crate) after: &'a str,
    pub(crate) is_negative: bool,
}

/// The length of the digits, separators and exponent that `text` starts with.
fn numeral_length(text: &str, is_separator: impl Fn(char) -> bool) -> usize {
    let is_digit = |c: char| c.is_ascii_digit();
    let run = text.split(|c| !is_digit(c) && !is_separator(c)).next().unwrap_or_default();
    let end = run.trim_end_matches(|c| !is_digit(c)).len();
    let power =
        text[end..].strip_prefix(['e', 'E']).map(|p| p.strip_prefix(['+', '-']).unwrap_or(p));
    match power.filter(|power| power.starts_with(is_digit)) {
        Some(power) => text.len() - power.trim_start_matches(is_digit).len(),
        None => end,
    }
}

impl<'a> Lettered<'a> {
    /// `None` if the cell has no number, or one that stands inside a phrase.
    pub(crate) fn of(cell: &'a str) -> Option<Self> {
        let bracketed = cell.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        let negated = bracketed.or_else(|| cell.strip_prefix(MINUS_SIGNS));
        let cell = negated.unwrap_or(cell);
        // The point of `Rs.12` and the hyphen of `sku-12` belong to the letters.
        let is_free = |rest: &&str| !rest.ends_with(char::is_alphabetic);
        let before = &cell[..cell.find(|c: char| c.is_ascii_digit())?];
        let before = before.strip_suffix('.').filter(is_free).unwrap_or(before);
        let rest = &cell[before.len()..];
        let signed = before.strip_suffix(MINUS_SIGNS).filter(is_free);
        let before = signed.or(before.strip_suffix('+')).unwrap_or(before);
        if before.split_whitespace().nth(1).is_some() {
            return None;
        }
        let is_mark = |c| c == '.' || c == ',';
        let spaced = numeral_length(rest, |c| is_mark(c) || SPACES_IN_NUMBERS.contains(&c));
        let mut lengths = [spaced, numeral_length(rest, is_mark)].into_iter();
        let (digits, after) = rest.split_at(lengths.find(|&length| is_number(&rest[..length]))?);
        let trailing = after.strip_prefix('-').filter(|rest| !rest.contains(char::is_alphanumeric));
        let is_negative = negated.or(signed).or(trailing).is_some();
        Some(Self { before, digits, after: trailing.unwrap_or(after), is_negative })
    }

    /// What stands around the number, such as `#kg`. A plural is its singular.
    pub(crate) fn word(&self) -> String {
        let after = self.after.trim();
        let singular =
            after.strip_suffix('s').filter(|rest| rest.len() >= 2 && !rest.ends_with('/'));
        format!("{}{BARE}{}", self.before.trim(), singular.unwrap_or(after))
    }

    pub(crate) fn is_bare(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }
}

/// What an ending such as that of `3K` multiplies by. A small `m` is a metre, except among `amounts`.
pub(crate) fn multiplier(ending: &str, amounts: bool) -> Option<f64> {
    match ending.to_lowercase().as_str() {
        "%" => Some(0.01),
        "k" | "thousand" => Some(1e3),
        "m" if ending == "m" && !amounts => None,
        "m" | "mn" | "million" => Some(1e6),
        "b" | "bn" | "billion" => Some(1e9),
        _ => None,
    }
}

/// How many of the unit `to` make one `from`, if they differ only by metric prefixes, as `g` and `kg` do.
fn metric_ratio(from: &str, to: &str) -> Option<f64> {
    const PREFIXES: [(&str, i32); 11] = [
        ("", 0),
        ("k", 3),
        ("K", 3),
        ("M", 6),
        ("G", 9),
        ("T", 12),
        ("c", -2),
        ("m", -3),
        ("µ", -6),
        ("μ", -6),
        ("n", -9),
    ];
    let readings = |unit| {
        let reading = move |(prefix, power)| Some((str::strip_prefix(unit, prefix)?, power));
        PREFIXES
            .into_iter()
            .filter_map(reading)
            .filter(|(base, _)| base.starts_with(char::is_alphabetic))
    };
    readings(from).find_map(|(base, power)| {
        let (_, other) = readings(to).find(|(other, _)| other.eq_ignore_ascii_case(base))?;
        let dimensions = match base {
            "m2" | "m²" => 2,
            "m3" | "m³" => 3,
            _ => 1,
        };
        Some(10_f64.powi(dimensions * (power - other)))
    })
}

/// What to multiply a number with this `word` by, in a column whose commonest word is `usual`, and whether that
/// makes the two comparable. A bare number has the usual unit.
pub(crate) fn factor(word: &str, usual: &str) -> (f64, bool) {
    fn sides(word: &str) -> (&str, &str) {
        word.rsplit_once(BARE).unwrap_or_default()
    }
    fn ending(after: &str) -> &str {
        after.trim_end_matches(|c| c == '+' || c == ' ' || is_currency(c))
    }
    let ((before, after), (usual_before, usual_after)) = (sides(word), sides(usual));
    let is_money = before.contains(|c: char| is_currency(c) || c.is_uppercase());
    let amounts = is_money || ending(usual_after).eq_ignore_ascii_case("k") || usual_after == "M";
    let scaled = |after| match multiplier(ending(after), amounts) {
        Some(scale) => (scale, &after[ending(after).len()..]),
        None => (1.0, after),
    };
    let ((scale, unit), (_, usual_unit)) = (scaled(after), scaled(usual_after));
    let agrees =
        |own: &str, usual: &str| own.is_empty() || own.trim().eq_ignore_ascii_case(usual.trim());
    // `12` may or may not be meant as `12%`.
    let is_comparable = agrees(before, usual_before) && (after == "%") == (usual_after == "%");
    match metric_ratio(after, usual_after) {
        // Beside `kB`, a `B` is a byte. Beside `B`, so is the `B` of `kB`.
        Some(ratio) if !after.eq_ignore_ascii_case(usual_after) => {
            (ratio * scaled(usual_after).0, is_comparable)
        }
        _ => (scale, is_comparable && agrees(unit, usual_unit)),
    }
}
