//! The distinct values of a column of categories or class labels.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use ml_core::{ColumnKind, Error, Result, check};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::table::distinct::Tallied;
use crate::table::missing::is_missing;
use crate::table::number::{stands_for_no_number, truth};
use crate::{Column, hidden};

/// The distinct values of a column in sorted order: by size if all are numbers, and else as text.
///
/// ```
/// use ml_table::{Column, Levels};
///
/// let levels = Levels::of(&Column::from_text("paid", ["yes", "no", "Yes", "yes", "?"]))?;
/// assert_eq!(levels.names(), ["no", "yes"]);
/// assert_eq!(levels.codes(&Column::from_text("paid", ["NO.", "maybe"])), [Some(0), None]);
/// # Ok::<(), ml_core::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedLevels", into = "SavedLevels")]
pub struct Levels(Arc<Indexed>);

/// The indices are kept, because there may be a million levels and a single row to look up.
struct Indexed {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    /// The levels that are stored as hashes.
    hidden: HashMap<u64, usize>,
    /// The only level, if any, that has each essence.
    by_essence: OnceLock<Index>,
    /// The same for each meaning, and whether the levels are flags.
    by_meaning: OnceLock<(Index, bool)>,
}

/// What a hidden level is the hash of.
pub(super) const OF_SPELLING: u32 = 0;
const OF_MEANING: u32 = 1;

type Index = HashMap<String, Option<usize>>;

#[derive(Serialize, Deserialize)]
struct SavedLevels(Vec<String>);

/// What is left of a value without its letter case and width, invisible characters, final full stop,
/// repeated spaces, or a number's plus sign and trailing zeros.
fn essence(value: &str) -> String {
    let value = value.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(value);
    let value = value.strip_prefix('+').filter(|rest| rest.parse::<f64>().is_ok()).unwrap_or(value);
    let value =
        if is_decimal(value) { value.trim_end_matches('0').trim_end_matches('.') } else { value };
    let is_visible = |c: &char| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    let plain = value.nfkc().filter(is_visible).collect::<String>().to_lowercase();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_decimal(value: &str) -> bool {
    value.contains('.') && value.parse::<f64>().is_ok() && !value.contains(['e', 'E'])
}

/// The essence, without the zeros that pad a whole number. Among `flags`, `yes` and `true` are `1`.
fn meaning(value: &str, flags: bool) -> String {
    let essence = essence(value);
    match truth(&essence) {
        Some(flag) if flags => u8::from(flag).to_string(),
        _ if !essence.is_empty() && essence.bytes().all(|byte| byte.is_ascii_digit()) => {
            format!("{:0>1}", essence.trim_start_matches('0'))
        }
        _ => essence,
    }
}

/// Whether all values say yes or no, or that the answer is not known. A lone `F` or `N` is a letter.
fn are_flags<'a>(values: impl Iterator<Item = &'a str>) -> bool {
    let mut said = [false; 2];
    let mut others = values
        .filter(|value| truth(&essence(value)).map(|t| said[usize::from(t)] = true).is_none());
    let is_word = |value: &str| {
        value.len() > 2 && value.parse::<f64>().is_err() || stands_for_no_number(value)
    };
    others.next().is_none_or(is_word) && others.next().is_none() && said == [true; 2]
}

/// The column's spelling of `NA`, if that is one of its codes, as it is beside `EU` and `AS`.
fn na_as_code<'a>(column: &'a Column, values: &[Tallied<'_>]) -> Option<&'a str> {
    let na = column.as_written()?.texts().find(|cell| ["NA", "Na"].contains(cell))?;
    let is_alike = |code: &str| {
        let fits = |(at, byte): (usize, u8)| {
            if at == 0 || na == "NA" {
                byte.is_ascii_uppercase()
            } else {
                byte.is_ascii_lowercase()
            }
        };
        code.len() <= 5 && code.bytes().enumerate().all(fits)
    };
    let pairs =
        values.iter().filter(|value| value.text.len() == 2 && truth(&value.text).is_none()).count();
    (pairs > 0 && 2 * pairs >= values.len() && values.iter().all(|value| is_alike(&value.text)))
        .then_some(na)
}

impl Levels {
    /// The column's values. Spellings of one word or number (`Male`, `male`; `1`, `1.0`, `01`; `yes`, `true`)
    /// become the commonest. Those that may be distinct (`a`, `A`; `3.1`, `3.10`) stay apart.
    pub fn of(column: &Column) -> Result<Self> {
        let mut commonest: HashMap<String, (Cow<'_, str>, usize)> = HashMap::default();
        let mut values = column.tally();
        values.sort_unstable_by(|a, b| a.text.cmp(&b.text));
        let (na, flags) =
            (na_as_code(column, &values), are_flags(values.iter().map(|value| &*value.text)));
        for Tallied { text: value, count, .. } in values {
            let key = meaning(&value, flags);
            let is_code = key.chars().count() < 3 && key != "no" && key != key.to_uppercase();
            let key = if is_code || is_decimal(&key) {
                value.trim_end_matches('.').to_owned()
            } else {
                key
            };
            if commonest.get(&key).is_none_or(|(_, most)| *most < count) {
                commonest.insert(key, (value, count));
            }
        }
        let names = commonest.into_values().map(|(value, _)| value.into_owned());
        Ok(Self::sorted(names.chain(na.map(str::to_owned)).collect()))
    }

    /// Two levels that may be spellings of one.
    pub(crate) fn look_alikes(&self) -> Option<(&str, &str)> {
        let mut seen = HashMap::default();
        self.names().iter().find_map(|name| Some((seen.insert(essence(name), &**name)?, &**name)))
    }

    /// The classes of a target column: as [`of`](Self::of), but where classes are numbers, a cell that
    /// holds no number is missing.
    #[doc(hidden)]
    pub fn of_labels(column: &Column) -> Result<Self> {
        let all = Self::of(column)?;
        let numbers: Vec<_> =
            all.names().iter().filter(|name| !stands_for_no_number(name)).cloned().collect();
        let numbered = numbers.len() >= 2 && numbers.iter().all(|name| name.parse::<f64>().is_ok());
        Ok(if numbered { Self::sorted(numbers) } else { all })
    }

    /// The column's values, each spelling a level of its own.
    #[doc(hidden)]
    pub fn exact(column: &Column) -> Self {
        let values = column.tally();
        let na = na_as_code(column, &values).map(str::to_owned);
        Self::sorted(values.into_iter().map(|value| value.text.into_owned()).chain(na).collect())
    }

    /// The levels with these `names`, whose codes are their places in that list.
    pub fn named(names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let levels =
            Self::new(names.into_iter().map(|name| name.to_string().trim().to_owned()).collect());
        match levels.names().iter().enumerate().find(|(code, name)| levels.0.exact[*name] != *code)
        {
            Some((_, name)) => Err(Error::parameter("a level", format!("{name:?}"), "listed once")),
            None => Ok(levels),
        }
    }

    /// Levels in a declared order.
    pub(super) fn in_order(names: &[impl AsRef<str>]) -> Result<Self> {
        let column = Column::from_text("", names);
        let distinct = column.tally();
        if distinct.len() < names.len().max(2) {
            let given: Vec<_> = names.iter().map(AsRef::as_ref).collect();
            let expected = "two or more different values, none of them blank";
            return Err(Error::parameter("the order", format!("{given:?}"), expected));
        }
        Ok(Self::new(distinct.into_iter().map(|value| value.text.into_owned()).collect()))
    }

    fn sorted(mut names: Vec<String>) -> Self {
        names.sort_unstable();
        let size = |name: &String| name.parse::<f64>().unwrap_or(f64::NAN);
        if names.iter().all(|name| size(name).is_finite()) {
            names.sort_by(|a, b| size(a).total_cmp(&size(b)));
        }
        Self::new(names)
    }

    fn new(names: Vec<String>) -> Self {
        let exact = names.iter().cloned().zip(0..).collect();
        let hidden = names
            .iter()
            .zip(0..)
            .flat_map(|(name, code)| hidden::hashes_in(name).map(move |hash| (hash, code)))
            .collect();
        Self(Arc::new(Indexed {
            hidden,
            names,
            exact,
            by_essence: OnceLock::new(),
            by_meaning: OnceLock::new(),
        }))
    }

    /// Without the private levels that occur once among the `codes`, and with hashes for those that occur seldom.
    pub(super) fn concealed(
        &self,
        codes: impl Iterator<Item = usize>,
        is_private: impl Fn(&String) -> bool,
    ) -> Self {
        let mut counts = vec![0; self.names().len()];
        codes.for_each(|code| counts[code] += 1);
        let by_meaning = self.index(|name| meaning(name, false));
        let stored = |(name, count): (&String, usize)| match count {
            _ if !is_private(name) => Some(name.clone()),
            ..=1 => None,
            hidden::FEWEST_ROWS.. => Some(name.clone()),
            // Other spellings find it, unless they could mean another level.
            _ => {
                let shared = Some(meaning(name, false)).filter(|own| by_meaning[own].is_some());
                let shared = shared.map(|own| hidden::hash(OF_MEANING, &own));
                Some(hidden::name([hidden::hash(OF_SPELLING, name)].into_iter().chain(shared)))
            }
        };
        // Their former order would say which names the hashes lie between.
        let mut names: Vec<_> = self.names().iter().zip(counts).filter_map(stored).collect();
        let mut hashes: Vec<_> =
            names.extract_if(.., |name| hidden::hashes_in(name).next().is_some()).collect();
        hashes.sort_unstable();
        hashes.dedup();
        Self::new([names, hashes].concat())
    }

    /// The levels that may be shown, which are not [hashes](crate::is_hidden).
    pub fn shown(&self) -> impl Iterator<Item = &str> {
        self.names().iter().map(String::as_str).filter(|name| !hidden::is_hidden(name))
    }

    /// The levels. A code is an index into this list.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    pub(super) fn kind(&self) -> ColumnKind {
        ColumnKind::Category { levels: self.names().len() as u32 }
    }

    /// Of two levels, the one that stands for the event: `yes` or `true`, the opposite of `0`, `no` or
    /// `not …`, or else the one that is rarer in `column`, whose rows have these `weights`.
    #[doc(hidden)]
    pub fn positive(&self, column: &Column, weights: Option<&[f64]>) -> usize {
        let polarity = |name: &String| {
            let name = essence(name);
            let first_word = name.split([' ', '-', '_']).next().unwrap_or_default();
            let yes = ["yes", "y", "true", "t", "positive", "success"].contains(&name.as_str());
            i8::from(yes)
                - i8::from(
                    ["0", "-1"].contains(&name.as_str())
                        || ["no", "not", "non", "false"].contains(&first_word),
                )
        };
        let codes = self.codes(column);
        let rarity = |code| {
            let rows = (0..codes.len()).filter(|&row| codes[row] == Some(code));
            let total =
                rows.fold(0.0, |total, row| total + weights.map_or(1.0, |own| own[row].max(0.0)));
            // Numbers of at least 0 are in the order of their bits.
            std::cmp::Reverse(f64::to_bits(total))
        };
        (0..self.names().len())
            .max_by_key(|&code| (polarity(&self.names()[code]), rarity(code)))
            .unwrap_or(0)
    }

    /// The code of one value, which in an error is called a `what`.
    #[doc(hidden)]
    pub fn code_of(&self, value: &str, what: &str) -> Result<usize> {
        self.codes(&Column::from_text(what, [value]))[0]
            .ok_or_else(|| Error::unknown_name(what, value, self.names()))
    }

    /// The code of each cell, or `None` if it is missing or matches no level. A cell matches the level
    /// that is spelled the same, or else the only one that is another spelling of it.
    pub fn codes(&self, column: &Column) -> Vec<Option<usize>> {
        column.map(self.coder(true, None, |code| code))
    }

    pub(super) fn spelled_as(&self, cell: &str) -> Option<usize> {
        self.0.exact.get(cell).copied()
    }

    /// A function that gives `convert` of a cell's code, or `missing`. Only `by_meaning` does `1` match `yes` or
    /// `01`.
    pub(super) fn coder<T: Copy>(
        &self,
        by_meaning: bool,
        missing: T,
        convert: impl Fn(Option<usize>) -> T,
    ) -> impl Fn(&str) -> T {
        let same_essence = |cell: &str| {
            *self.0.by_essence.get_or_init(|| self.index(essence)).get(&essence(cell))?
        };
        let same_meaning = move |cell: &str| {
            let (index, flags) = by_meaning.then(|| {
                self.0.by_meaning.get_or_init(|| {
                    let flags = are_flags(self.names().iter().map(String::as_str));
                    (self.index(|name| meaning(name, flags)), flags)
                })
            })?;
            *index.get(&meaning(cell, *flags))?
        };
        let same_hash = |cell: &str| {
            let find = |domain, text: &str| self.0.hidden.get(&hidden::hash(domain, text)).copied();
            let by_meaning = || find(OF_MEANING, &meaning(cell, false));
            (!self.0.hidden.is_empty()).then(|| find(OF_SPELLING, cell).or_else(by_meaning))?
        };
        move |cell| match self.0.exact.get(cell) {
            None if is_missing(cell) => missing,
            same => {
                let same = same.copied().or_else(|| same_hash(cell));
                convert(same.or_else(|| same_essence(cell)).or_else(|| same_meaning(cell)))
            }
        }
    }

    fn index(&self, key: impl Fn(&str) -> String) -> Index {
        let mut codes = Index::default();
        for (code, name) in self.names().iter().enumerate() {
            codes.entry(key(name)).and_modify(|shared| *shared = None).or_insert(Some(code));
        }
        codes
    }
}

impl Default for Levels {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl fmt::Debug for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Levels").field(&self.names()).finish()
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        self.names() == other.names()
    }
}

impl Eq for Levels {}

impl TryFrom<SavedLevels> for Levels {
    type Error = Error;
    fn try_from(SavedLevels(names): SavedLevels) -> Result<Self> {
        let levels = Self::new(names);
        check::saved(levels.0.exact.len() == levels.names().len(), "a level is listed twice")?;
        Ok(levels)
    }
}

impl From<Levels> for SavedLevels {
    fn from(levels: Levels) -> Self {
        Self(levels.names().to_vec())
    }
}
