//! Numbers such as -999 and 9999, which old programs write in place of a missing cell.

use ml_core::Result;

use crate::Column;
use crate::table::notation::Notation;

/// A gap of this many times the range of the other numbers sets a number apart.
const FAR: f64 = 3.0;
/// No amount that is merely capped or from a long tail stands this far apart.
const VERY_FAR: f64 = 20.0;
/// At each end, as in -99 for "not asked" and -999 for "no answer".
const MOST_CODES: usize = 2;

/// Whether the number is written with nines alone, as 99 and -999.9 are.
pub(crate) fn is_nines(number: f64) -> bool {
    number.abs() >= 9.0 && number.abs().to_string().bytes().all(|byte| b"9.".contains(&byte))
}

/// The numbers of the column that can hardly be anything but codes for a missing cell, in ascending order.
///
/// A sparse column has none: it is written by a program, and long tails are the rule there.
pub(crate) fn of(column: &Column, notation: &Notation) -> Result<Vec<f64>> {
    let is_plain = |(low, high)| !(low < 0.0 && is_nines(low) || high >= 99.0 && is_nines(high));
    if column.as_sparse().is_some() || notation.range(column).is_some_and(is_plain) {
        return Ok(Vec::new());
    }
    let mut numbers = column.filled(|out| notation.read(column, out))?;
    numbers.retain(|number| !number.is_nan());
    let range = numbers.iter().fold((0.0, 0.0), |(low, high), x| (x.min(low), x.max(high)));
    if is_plain(range) {
        return Ok(Vec::new());
    }
    numbers.sort_unstable_by(f64::total_cmp);
    let runs: Vec<_> = numbers.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    Ok(among(&runs, numbers.len() < column.len()))
}

/// `runs` are the different numbers in ascending order, each with its count.
fn among(runs: &[(f64, usize)], has_blanks: bool) -> Vec<f64> {
    let low = runs.iter().take(MOST_CODES).take_while(|run| run.0 < 0.0 && is_nines(run.0)).count();
    let from_top = runs.iter().rev().take(MOST_CODES);
    let high = from_top.take_while(|run| run.0 >= 99.0 && is_nines(run.0)).count();
    // The most codes are tried first. A number that is none of them belongs to the rest.
    let ends = (0..=low).rev().flat_map(|low| (0..=high).rev().map(move |high| (low, high)));
    let codes = |(low, high): (usize, usize)| {
        let (below, rest, above) =
            (&runs[..low], &runs[low..runs.len() - high], &runs[runs.len() - high..]);
        let [(least, _), .., (most, _)] = *rest else { return None };
        let is_beyond = |gap: f64, ranges: f64| gap > ranges * (most - least);
        let is_low_code = |&(code, _): &(f64, usize)| {
            is_beyond(least - code, FAR) || least >= 0.0 && code <= -99.0
        };
        // A high number may be a cap. If it alone is missing, a model can still tell its rows from all others.
        let is_high_code = |&(code, count): &(f64, usize)| {
            let loses_nothing = count > 1 && !has_blanks && low + high == 1;
            is_beyond(code - most, if loses_nothing { FAR } else { VERY_FAR })
        };
        (below.iter().all(is_low_code) && above.iter().all(is_high_code) && !are_prices(rest))
            .then(|| below.iter().chain(above).map(|run| run.0).collect())
    };
    ends.filter_map(codes).next().unwrap_or_default()
}

/// Where most numbers end in 9, one that has only nines is nothing special.
fn are_prices(runs: &[(f64, usize)]) -> bool {
    2 * runs.iter().filter(|run| run.0.to_string().ends_with('9')).count() > runs.len()
}

/// Fails at the first cell of a target that seems to stand for a missing one. Leaving out its row unasked
/// could hide the very cases that matter, and learning it would ruin the model.
pub fn refuse_sentinels(target: &Column) -> Result<()> {
    // A column that does not hold numbers has none.
    let codes = of(target, &Notation::of(target)).unwrap_or_default();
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
