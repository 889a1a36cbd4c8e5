//! Telling quantities that have letters or words among them from codes such as `3B` and `sku-12`.

use foldhash::HashSet;

use crate::table::distinct::Tallied;
use crate::table::letters::{Lettered, multiplier};
use crate::table::number::stands_for_no_number;

/// Up to this many different numbers lose nothing as categories.
pub(super) const FEW_NUMBERS: usize = 10;
/// Currencies are abbreviated to so many letters. A longer word, as in `Store 12`, names a thing.
const LONGEST_SIGN: usize = 3;

const SAMPLED_VALUES: usize = 50_000;

/// Whether letters lead straight into the digits, as in `k12`, `sku-12` and `#12`.
fn has_joined_prefix(cell: &Lettered<'_>) -> bool {
    cell.before.ends_with(|c: char| c.is_alphabetic() || "-_/#:".contains(c))
}

/// The one letter straight after the digits, as in `3B`.
fn joined_letter<'a>(cell: &Lettered<'a>) -> Option<&'a str> {
    Some(cell.after).filter(|after| after.len() == 1 && after.starts_with(char::is_alphabetic))
}

/// Whether the `values` of a column, in order of first appearance, are better read as numbers and words.
/// Values that `recur` could be categories instead.
pub(super) fn are_quantities(values: &[Tallied<'_>], recur: bool) -> bool {
    let present =
        values.iter().filter(|value| !stands_for_no_number(&value.text)).take(SAMPLED_VALUES);
    let cut: Vec<_> = present.map(|value| (value, Lettered::of(&value.text))).collect();
    let all = || cut.iter().filter_map(|pair| pair.1.as_ref());
    let is_fractional = |cell: &Lettered<'_>| cell.digits.contains(['.', ',']);
    let are_amounts = all().any(is_fractional) || !recur && are_scattered(&cut);
    let is_padded = |cell: &Lettered<'_>| {
        cell.digits.len() > 2 && cell.digits.starts_with('0') && !is_fractional(cell)
    };
    let prefixes: HashSet<_> =
        all().filter(|cell| has_joined_prefix(cell)).map(|cell| cell.before).collect();
    let letters: HashSet<_> = all().filter_map(joined_letter).collect();
    let letters_are_units =
        letters.len() == 1 || letters.iter().all(|letter| multiplier(letter, true).is_some());
    let is_worded = |cell: &&Lettered<'_>| cell.before.starts_with(char::is_alphabetic);
    let are_series =
        all().filter(is_worded).map(|cell| cell.before).collect::<HashSet<_>>().len() > FEW_NUMBERS;
    let is_code = |cell: &Lettered<'_>| {
        let is_named = cell.before.chars().filter(|c| c.is_alphabetic()).count() > LONGEST_SIGN;
        are_series && is_worded(&cell)
            || has_joined_prefix(cell) && (!are_amounts || prefixes.len() > 2)
            || !are_amounts && (is_named || joined_letter(cell).is_some() && !letters_are_units)
    };

    let (mut numbers, mut words) = (HashSet::default(), HashSet::default());
    let (mut cells, mut bare_cells, mut numbered_cells) = (0, 0, 0);
    for (value, cell) in &cut {
        cells += value.count;
        let Some(cell) = cell.as_ref().filter(|cell| !is_code(cell)) else {
            words.insert(value.text.to_lowercase());
            continue;
        };
        numbers.insert((cell.is_negative, cell.digits));
        words.insert(cell.word().to_lowercase());
        numbered_cells += value.count;
        bare_cells += if cell.is_bare() { value.count } else { 0 };
    }
    let count = |test: &dyn Fn(&Lettered<'_>) -> bool| all().filter(|cell| test(cell)).count();
    if 10 * count(&is_code) > cut.len().max(10)
        || 50 * count(&is_padded) > cut.len()
        || counts_rows(&cut)
    {
        return false;
    }
    let has_few_strays = 2 * bare_cells > cells && cells - bare_cells <= (cells / 10).max(1);
    let has_one_unit =
        words.len() == 1 && numbered_cells == cells && numbers.len() > 2 && letters.is_empty();
    let are_measured = numbers.len() > FEW_NUMBERS
        || are_amounts && 2 * numbered_cells > cells && numbers.len() > 2;
    has_few_strays || has_one_unit || are_measured && 2 * words.len() <= cut.len().max(4)
}

/// Whether whole numbers after the same letters vary in length and leave gaps, unlike the numbers of things.
fn are_scattered(cut: &[(&Tallied<'_>, Option<Lettered<'_>>)]) -> bool {
    let first = cut.iter().find_map(|pair| pair.1.as_ref()).map(|cell| cell.before);
    let alike = cut
        .iter()
        .filter_map(|pair| pair.1.as_ref())
        .filter(|cell| Some(cell.before) == first && cell.after.is_empty());
    let numbers: Vec<u64> = alike.filter_map(|cell| cell.digits.parse().ok()).collect();
    let lengths: HashSet<_> = numbers.iter().map(|number| number.checked_ilog10()).collect();
    lengths.len() >= 3
        && 10 * numbers.len() >= 9 * cut.len()
        && numbers.iter().any(|&n| n > 2 * numbers.len() as u64)
}

/// Whether the cells are serial numbers, such as `PC 1`, `PC 2` and so on.
fn counts_rows(cut: &[(&Tallied<'_>, Option<Lettered<'_>>)]) -> bool {
    let serial = |(_, cell): &(_, Option<Lettered<'_>>)| {
        cell.as_ref()
            .filter(|cell| cell.before.trim_end().ends_with(char::is_alphabetic))?
            .digits
            .parse::<u64>()
            .ok()
    };
    cut.windows(2)
        .all(|pair| serial(&pair[0]).is_some_and(|first| serial(&pair[1]) == first.checked_add(1)))
}
