//! Numbers such as -999 and 65535, and dates such as 1900-01-01, which programs write in place of a missing cell.

use ml_core::Result;
use ml_core::simd::all;

use crate::table::notation::Notation;
use crate::{Column, Table};

/// A value may lie so many times the others' range beyond them, and so many times the widest gap among them.
const RANGES: f64 = 3.0;
const RANGES_OF_DATES: f64 = 1.0;
const GAPS: f64 = 20.0;
/// Where no other number is negative, one that is may lie so many steps below the least, of at most this size.
const STEPS_BELOW: f64 = 5.0;
const LARGEST_STEP: f64 = 10.0;
/// A value that does not look like a code may lie so many times as far.
const DOUBT: f64 = 20.0;
/// Fewer values than this may be the levels of an experiment, of which any one recurs.
const FEWEST_OTHERS: usize = 5;
/// At each end, as in -99 for "not asked" and -999 for "no answer".
const MOST_CODES: usize = 2;

/// A value, and the number of cells that have it.
type Run = (f64, usize);

/// Whether the number is one digit written again and again, as 99, 8888 and -999.9 are and 65535 is in binary, or is -9.
pub(crate) fn is_one_digit(number: f64) -> bool {
    let digits = number.abs().to_string().replace('.', "").into_bytes();
    let is_all_ones = number >= 255.0 && (number + 1.0).log2().fract() == 0.0;
    number == -9.0 || is_all_ones || number.abs() >= 99.0 && digits.is_sorted_by(|a, b| a == b)
}

/// What a column's values are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Values {
    Feature,
    Target,
    Dates,
}

/// The numbers of the column that can hardly be anything but codes for a missing cell, in ascending order.
///
/// A sparse column has none: it is written by a program, and long tails are the rule there.
pub(crate) fn of(column: &Column, notation: &Notation, kind: Values) -> Result<Vec<f64>> {
    let mut ends = Ends::new();
    if column.as_sparse().is_some()
        || notation.visit(column, |numbers| ends.add(numbers)) && !ends.have_gap(RANGES)
    {
        return Ok(Vec::new());
    }
    Ok(among(column.filled(|out| notation.read(column, out))?, kind))
}

/// The codes among these `values`.
pub(crate) fn among(mut values: Vec<f64>, kind: Values) -> Vec<f64> {
    let are_dates = kind == Values::Dates;
    let (mut ends, ranges) = (Ends::new(), if are_dates { RANGES_OF_DATES } else { RANGES });
    let has_blanks = values.extract_if(.., |value| value.is_nan()).count() > 0;
    values.chunks(256).for_each(|values| ends.add(values));
    if !ends.have_gap(ranges) {
        return Vec::new();
    }
    values.sort_unstable_by(f64::total_cmp);
    let runs: Vec<Run> = values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    let codes = |(low, high): (usize, usize)| {
        let rest = runs.get(low..runs.len().checked_sub(high)?)?;
        let [(least, _), .., (most, _)] = *rest else { return None };
        let widest = rest.windows(2).map(|pair| pair[1].0 - pair[0].0).fold(0.0, f64::max);
        let (room, steps) = ((ranges * (most - least)).max(GAPS * widest), rest.len().min(10) - 1);
        let step = ((rest[steps].0 - least) / steps as f64).min(LARGEST_STEP);
        let is_code = |&(value, count): &Run| {
            let is_impossible = !are_dates && value < 0.0 && least >= 0.0;
            let gap = (least - value).max(value - most);
            // A cap or a fixed payout recurs too. As a feature's only missing cells, its rows can still be told apart.
            let is_safe = value < 0.0 || are_dates || kind == Values::Feature && !has_blanks;
            let recurs = count > 1 && rest.len() >= FEWEST_OTHERS && is_safe;
            match recurs || !are_dates && is_one_digit(value) {
                // Zero is what there is of a thing that is absent.
                _ if value == 0.0 && !are_dates => false,
                true => gap > room || is_impossible && gap > STEPS_BELOW * step,
                false => gap > DOUBT * room && rest.len() >= FEWEST_OTHERS,
            }
        };
        let ends = || runs[..low].iter().chain(&runs[runs.len() - high..]);
        // Two real values must not become one.
        let may_merge = are_dates || low + high < 2 || ends().any(|run| is_one_digit(run.0));
        (may_merge && ends().all(is_code)).then(|| ends().map(|run| run.0).collect())
    };
    // The most codes are tried first. A value that is none of them belongs to the rest.
    let counts =
        (0..=MOST_CODES).rev().flat_map(|low| (0..=MOST_CODES).rev().map(move |high| (low, high)));
    counts.filter_map(codes).next().unwrap_or_default()
}

/// The few lowest different values, and the negatives of the few highest. They clear most columns without a sort.
struct Ends([[f64; MOST_CODES + 1]; 2]);

impl Ends {
    fn new() -> Self {
        Self([[f64::INFINITY; MOST_CODES + 1]; 2])
    }

    fn add(&mut self, values: &[f64]) {
        let [low, high] = self.0;
        let is_new = |end: [f64; MOST_CODES + 1], value: f64| {
            end.iter().fold(value < end[MOST_CODES], |is_new, &known| is_new & (value != known))
        };
        let is_new = |value: f64| is_new(low, value) | is_new(high, -value);
        if !all(values, |value| !is_new(value)) {
            values.iter().filter(|&&value| is_new(value)).for_each(|&value| self.insert(value));
        }
    }

    fn insert(&mut self, value: f64) {
        for (end, value) in self.0.iter_mut().zip([value, -value]) {
            if value < end[MOST_CODES] && !end.contains(&value) {
                end[MOST_CODES] = value;
                end.sort_unstable_by(f64::total_cmp);
            }
        }
    }

    fn have_gap(&self, ranges: f64) -> bool {
        let [low, high] = self.0;
        let is_wide =
            |pair: &[f64]| pair[1] - pair[0] > ranges * (-high[MOST_CODES] - low[MOST_CODES]);
        // It takes three values for one to stand apart.
        low[MOST_CODES].is_finite()
            && (low[0] < 0.0 && low[MOST_CODES] >= 0.0
                || low.windows(2).chain(high.windows(2)).any(is_wide))
    }
}

/// Those of a target, which has none unless it holds numbers.
fn of_target(target: &Column) -> Vec<f64> {
    of(target, &Notation::of(target), Values::Target).unwrap_or_default()
}

/// The `table` in which the `target` is missing where it has a code that no case can have, and a line that says so.
/// That is a negative one among amounts, if it is one digit or a code in another column too. A fixed loss is neither.
pub fn without_impossible(table: Table, target: &str) -> Result<(Table, Option<String>)> {
    let column = table.column(target)?;
    let mut codes = of_target(column);
    let numbers = if codes.is_empty() { Vec::new() } else { column.numbers()? };
    let are_amounts =
        numbers.iter().all(|number| number.is_nan() || *number >= 0.0 || codes.contains(number));
    let is_shared = |code: &f64| {
        let mut others = table.columns().iter().filter(|other| other.name() != column.name());
        others.any(|other| {
            of(other, &Notation::of(other), Values::Feature).is_ok_and(|own| own.contains(code))
        })
    };
    codes.retain(|code| *code < 0.0 && are_amounts && (is_one_digit(*code) || is_shared(code)));
    let Some(first) = codes.first() else { return Ok((table, None)) };
    let name = column.name().to_owned();
    let warning = format!(
        "the target {name:?} has {first}, far below its other numbers, of which none is negative, so that is read as \
         missing; if it is a real number, say so (--type {}=number)",
        name.escape_debug()
    );
    Ok((table.with_missing(codes.iter().map(|code| format!("{name}={code}")))?, Some(warning)))
}

/// Fails at the first cell of a target that seems to stand for a missing one. Leaving out its row unasked
/// could hide the very cases that matter, and learning it would ruin the model.
pub fn refuse_sentinels(target: &Column) -> Result<()> {
    let codes = of_target(target);
    let numbers = if codes.is_empty() { Vec::new() } else { target.numbers()? };
    let Some(row) = numbers.iter().position(|number| codes.contains(number)) else { return Ok(()) };
    let complaint = format!(
        "stands far from the target's other numbers; if it means missing, say so (--missing {name}={}), \
         or else declare it an amount (--type {name}=number) or a class (--task classify)",
        numbers[row],
        name = target.name().escape_debug()
    );
    Err(target.fault(row, &complaint))
}
