//! How one column is read, as decided at training.

use std::borrow::Cow;

use ml_core::{ColumnKind, Error, Result};
use serde::{Deserialize, Serialize};

use super::sentinel::Values;
use super::words::Words;
use super::{ColumnType, Levels, sentinel};
use crate::hidden::MOST_OPEN_LEVELS;
use crate::table::century::Century;
use crate::table::date::{self, DateNotation};
use crate::table::letters::BARE;
use crate::table::missing;
use crate::table::notation::Notation;
use crate::{Column, DateOrder, Vocabulary};

/// How one column is read, as decided at training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    name: String,
    reading: Reading,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Reading {
    Number {
        notation: Notation,
        /// `12` and `12%` may or may not be meant alike, so the sign must be used as at training.
        percent: bool,
        /// The numbers that stand for a missing cell.
        sentinels: Vec<f64>,
    },
    /// Format 1's categories and ordinals, for which `1` is not `yes`, and its dates, which are in UTC.
    Category1(Levels),
    Ordinal1(Levels),
    Date1(Option<DateOrder>, Century),
    Text(Vocabulary),
    Id,
    Category(Levels),
    Ordinal(Levels),
    /// With the dates that stand for a missing cell.
    Date(DateNotation, Option<Words>, Vec<f64>),
    NumberAndWord(Notation, Words),
    /// A category whose terms are counted too.
    Spelled(Levels, Vocabulary),
    /// A category that has no other spellings, and in which unknown cells share the code after the last.
    ExactCategory(Levels),
}

/// The cells of a column of text, with nothing for a missing one.
pub(super) fn texts(column: &Column) -> Vec<Cow<'_, str>> {
    (0..column.len()).map(|row| column.text(row).unwrap_or_default()).collect()
}

impl Field {
    /// The field of the type that the column's cells show. Fails at a cell that does not fit it. A number
    /// such as -999 that stands far from the others is taken for a [missing cell](Self::sentinels).
    pub fn infer(column: &Column) -> Result<Self> {
        Self::inferred_as(column, ColumnType::of(column))
    }

    pub(crate) fn inferred_as(column: &Column, column_type: ColumnType) -> Result<Self> {
        if column_type == ColumnType::Category {
            return Ok(Self::of(column, Reading::Category(Levels::of(column)?)));
        }
        let mut field = ColumnType::with_remedy(column, Self::declare(column, column_type))?;
        let dates = (column_type == ColumnType::Date).then(|| field.values(column)).transpose()?;
        match (&mut field.reading, dates) {
            (Reading::Number { notation, sentinels, .. }, _) => {
                *sentinels = sentinel::of(column, notation, Values::Feature)?
            }
            (Reading::Date(.., sentinels), Some(dates)) => {
                *sentinels = sentinel::among(dates, Values::Dates)
            }
            _ => {}
        }
        Ok(field)
    }

    /// The field of a given type. Fails at a cell that does not fit it. Declared numbers have no
    /// sentinels, and declared categories keep every spelling apart.
    ///
    /// An ordinal that is not numbered needs [its order](Self::ordinal).
    pub fn declare(column: &Column, column_type: ColumnType) -> Result<Self> {
        let reading = match column_type {
            ColumnType::Number => {
                let notation = Notation::of(column);
                let words =
                    notation.is_lettered().then(|| Words::of(column, |cell| notation.word(cell)));
                match words.transpose()?.flatten() {
                    Some(words) => Reading::NumberAndWord(notation, words),
                    None => {
                        let percent = !notation.is_lettered() && column.contains('%');
                        Reading::Number { notation, percent, sentinels: Vec::new() }
                    }
                }
            }
            ColumnType::Category => Reading::Category(Levels::exact(column)),
            ColumnType::Ordinal => Reading::Ordinal(numbered_levels(column)?),
            ColumnType::Date => {
                Reading::Date(DateNotation::of(column)?, Words::of(column, date::word)?, Vec::new())
            }
            ColumnType::Text => Reading::Text(Vocabulary::for_column(&texts(column))?),
            ColumnType::Id => Reading::Id,
        };
        let field = Self::of(column, reading);
        let is_sound = match &field.reading {
            Reading::Number { notation, percent, .. } => {
                field.stored(column).is_some() || !percent && notation.surely_reads(column)
            }
            Reading::Date(..) | Reading::NumberAndWord(..) => false,
            _ => true,
        };
        if !is_sound {
            field.values(column)?;
        }
        Ok(field)
    }

    /// The field whose values are places in `order`, which lists the levels from lowest to highest. Fails
    /// at a cell that is none of them.
    pub fn ordinal(column: &Column, order: &[impl AsRef<str>]) -> Result<Self> {
        let levels = Levels::in_order(order)?;
        match column
            .map(levels.coder(true, false, |code| code.is_none()))
            .iter()
            .position(|&odd| odd)
        {
            Some(row) => Err(column.fault(row, "is not in the declared order (--order)")),
            None => Ok(Self::of(column, Reading::Ordinal(levels))),
        }
    }

    /// The field of the column called `name`, whose values are the codes of these `levels`.
    pub fn categories(name: &str, levels: Levels) -> Self {
        Self { name: name.to_owned(), reading: Reading::Category(levels) }
    }

    /// As [`categories`](Self::categories), but a cell matches only the level that is spelled the same. All other
    /// cells that are not missing have the code after the last level's.
    pub fn exact_categories(name: &str, levels: Levels) -> Self {
        Self { name: name.to_owned(), reading: Reading::ExactCategory(levels) }
    }

    /// The code of a cell that matches no level, if such a cell does not count as missing.
    pub fn unknown_code(&self) -> Option<usize> {
        if let Reading::ExactCategory(levels) = &self.reading {
            Some(levels.names().len())
        } else {
            None
        }
    }

    /// The same field, but a time that has an offset is moved to UTC.
    #[must_use]
    pub fn in_utc(mut self) -> Self {
        if let Reading::Date(notation, ..) = &mut self.reading {
            *notation = notation.in_utc();
        }
        self
    }

    fn of(column: &Column, reading: Reading) -> Self {
        Self { name: column.name().to_owned(), reading }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column's type.
    pub fn column_type(&self) -> ColumnType {
        match self.reading {
            Reading::Number { .. } | Reading::NumberAndWord(..) => ColumnType::Number,
            Reading::Category(_)
            | Reading::Category1(_)
            | Reading::Spelled(..)
            | Reading::ExactCategory(_) => ColumnType::Category,
            Reading::Ordinal(_) | Reading::Ordinal1(_) => ColumnType::Ordinal,
            Reading::Date(..) | Reading::Date1(..) => ColumnType::Date,
            Reading::Text(_) => ColumnType::Text,
            Reading::Id => ColumnType::Id,
        }
    }

    /// The numbers or dates that were found to stand for a missing cell, and are read as one.
    pub fn sentinels(&self) -> &[f64] {
        match &self.reading {
            Reading::Number { sentinels, .. } | Reading::Date(.., sentinels) => sentinels,
            _ => &[],
        }
    }

    /// The field as it may be saved, given the `column` that it was made from. Of over 20 categories or words, one
    /// from a single row becomes unknown, and one from under ten rows [a hash](crate::is_hidden), as does such a term.
    #[must_use]
    pub fn concealed(mut self, column: &Column) -> Self {
        let is_long = |levels: &Levels| levels.names().len() > MOST_OPEN_LEVELS;
        // Among numbers, a phrase is free text.
        let is_phrase = |word: &String| word.contains(' ') && !word.contains(BARE);
        let mut codes = Vec::new();
        if self.words().is_some_and(|words| is_long(words) || words.names().iter().any(is_phrase)) {
            codes.resize(column.len(), 0.0);
            self.read_words(column, &mut codes);
        }
        match &mut self.reading {
            Reading::Text(terms) => *terms = terms.concealed(),
            Reading::Category(levels) if is_long(levels) => {
                *levels = levels.concealed(levels.codes(column).into_iter().flatten(), |_| true);
            }
            Reading::NumberAndWord(_, Words(words)) | Reading::Date(_, Some(Words(words)), _)
                if !codes.is_empty() =>
            {
                let codes =
                    codes.into_iter().filter(|code| !code.is_nan()).map(|code| code as usize);
                *words = words.concealed(codes, |word| is_long(words) || is_phrase(word));
            }
            _ => {}
        }
        self
    }

    /// Whether it stores categories or terms from the training table.
    #[doc(hidden)]
    pub fn has_names(&self) -> bool {
        matches!(self.reading, Reading::Category(_) | Reading::Text(_) | Reading::Spelled(..))
    }

    /// The field of as many features, to which every category or term is unknown.
    pub(super) fn without_names(&self) -> Self {
        let reading = match &self.reading {
            Reading::Category(_) => Reading::Category(Levels::default()),
            Reading::Text(terms) => Reading::Text(terms.emptied()),
            Reading::Spelled(_, terms) => Reading::Spelled(Levels::default(), terms.emptied()),
            other => other.clone(),
        };
        Self { name: self.name.clone(), reading }
    }

    /// The levels, if the column holds categories or ordinals.
    pub fn levels(&self) -> Option<&Levels> {
        match &self.reading {
            Reading::Category(levels)
            | Reading::Ordinal(levels)
            | Reading::Category1(levels)
            | Reading::Ordinal1(levels)
            | Reading::ExactCategory(levels)
            | Reading::Spelled(levels, _) => Some(levels),
            _ => None,
        }
    }

    /// If words stand among the column's numbers or dates, or the letters around its numbers vary: those words
    /// and letters, with `#` in place of the number. They are a [further feature](super::Schema::word_fields).
    pub fn words(&self) -> Option<&Levels> {
        match &self.reading {
            Reading::NumberAndWord(_, words) | Reading::Date(_, Some(words), _) => Some(&words.0),
            _ => None,
        }
    }

    pub(crate) fn notation(&self) -> Option<&Notation> {
        match &self.reading {
            Reading::Number { notation, .. } | Reading::NumberAndWord(notation, _) => {
                Some(notation)
            }
            _ => None,
        }
    }

    /// The terms that are counted, if the column holds text.
    pub fn vocabulary(&self) -> Option<&Vocabulary> {
        if let Reading::Text(vocabulary) = &self.reading { Some(vocabulary) } else { None }
    }

    /// The terms that are counted besides, if the column holds categories whose spelling tells something.
    pub fn spelling(&self) -> Option<&Vocabulary> {
        if let Reading::Spelled(_, vocabulary) = &self.reading { Some(vocabulary) } else { None }
    }

    /// The same, with the terms that `find` gives if it holds categories.
    pub(super) fn spelled(
        &self,
        find: impl FnOnce() -> Result<Option<Vocabulary>>,
    ) -> Result<Self> {
        let Reading::Category(levels) = &self.reading else { return Ok(self.clone()) };
        let spelled = find()?.map(|terms| Reading::Spelled(levels.clone(), terms));
        Ok(Self {
            name: self.name.clone(),
            reading: spelled.unwrap_or_else(|| self.reading.clone()),
        })
    }

    /// The kind of the feature that the column becomes, apart from its words. Text becomes many, and an id none.
    #[doc(hidden)]
    pub fn kind(&self) -> Option<ColumnKind> {
        match self.column_type() {
            ColumnType::Number | ColumnType::Ordinal => Some(ColumnKind::Number),
            ColumnType::Date => Some(ColumnKind::Date),
            _ if let Some(code) = self.unknown_code() => {
                Some(ColumnKind::Category { levels: code as u32 + 1 })
            }
            _ => self.levels().map(Levels::kind),
        }
    }

    /// The number of features that the column becomes, apart from its words.
    #[doc(hidden)]
    pub fn width(&self) -> usize {
        self.vocabulary().map_or(usize::from(self.kind().is_some()), Vocabulary::len)
    }

    /// The cells as numbers or codes of levels, with NaN for a missing cell or an unknown level. Text and
    /// ids are all NaN.
    #[doc(hidden)]
    pub fn values(&self, column: &Column) -> Result<Vec<f64>> {
        column.filled(|out| self.read(column, out))
    }

    /// Sets `out`, which starts as zeros, to the values. Returns how many cells had an
    /// unknown level.
    pub(super) fn read(&self, column: &Column, out: &mut [f64]) -> Result<usize> {
        match &self.reading {
            Reading::Number { notation, percent, sentinels } => {
                notation.read(column, out)?;
                missing::blank(&mut *out, sentinels);
                if !notation.is_lettered() {
                    check_percent_signs(column, out, *percent)?;
                }
            }
            Reading::NumberAndWord(notation, words) => {
                notation.read_among_words(column, |word| words.has(word), out)?;
            }
            Reading::Category(levels) | Reading::Spelled(levels, _)
                if levels.names().is_empty() =>
            {
                out.fill(f64::NAN)
            }
            Reading::Category(levels) | Reading::Ordinal(levels) | Reading::Spelled(levels, _) => {
                return Ok(read_codes(column, levels.coder(true, f64::NAN, code_or_unseen), out));
            }
            Reading::Category1(levels) | Reading::Ordinal1(levels) => {
                return Ok(read_codes(column, levels.coder(false, f64::NAN, code_or_unseen), out));
            }
            Reading::ExactCategory(levels) => {
                let unknown = levels.names().len() as f64;
                column.map_into(out, |cell| match levels.spelled_as(cell) {
                    Some(code) => code as f64,
                    None if missing::is_missing(cell) => f64::NAN,
                    None => unknown,
                });
                return Ok(out.iter().filter(|&&code| code == unknown).count());
            }
            Reading::Date(notation, words, sentinels) => {
                date::read(column, *notation, words.is_some(), out)?;
                missing::blank(out, sentinels);
            }
            Reading::Date1(order, century) => {
                date::read(column, DateNotation::of_format_1(*order, *century), false, out)?;
            }
            Reading::Text(_) | Reading::Id => out.fill(f64::NAN),
        }
        Ok(0)
    }

    /// As [`read`](Self::read), for the codes of the [words](Self::words).
    pub(super) fn read_words(&self, column: &Column, out: &mut [f64]) -> usize {
        let Some(words) = self.words() else { return 0 };
        let code = words.coder(false, f64::NAN, code_or_unseen);
        let word =
            |cell: &str| self.notation().map_or_else(|| date::word(cell), |own| own.word(cell));
        read_codes(column, |cell| code(&word(cell)), out)
    }

    /// The rows and values that a sparse column stores, if its other cells are read as zeros too.
    pub(crate) fn stored<'a>(&self, column: &'a Column) -> Option<&'a [(usize, f64)]> {
        let is_plain = matches!(self.reading, Reading::Number { percent: false, .. })
            && self.sentinels().is_empty();
        column.as_sparse().filter(|cells| is_plain && cells.iter().all(|c| !c.1.is_infinite()))
    }
}

const UNSEEN: f64 = -1.0;

fn code_or_unseen(code: Option<usize>) -> f64 {
    code.map_or(UNSEEN, |code| code as f64)
}

/// Sets `out` to the `code` of each cell. Returns how many were unseen, which become NaN.
fn read_codes(column: &Column, code: impl Fn(&str) -> f64, out: &mut [f64]) -> usize {
    column.map_into(out, code);
    out.iter_mut().filter(|code| **code == UNSEEN).map(|code| *code = f64::NAN).count()
}

fn numbered_levels(column: &Column) -> Result<Levels> {
    let levels = Levels::of_labels(column)?;
    if levels.names().iter().all(|name| name.parse().is_ok_and(f64::is_finite)) {
        return Ok(levels);
    }
    let name = column.name().escape_debug();
    let expected = format!("given from lowest to highest (--order {name}=LOW,MIDDLE,HIGH)");
    Err(Error::parameter(&format!("the order of \"{name}\""), "missing", expected))
}

fn check_percent_signs(column: &Column, numbers: &[f64], expected: bool) -> Result<()> {
    if !expected && !column.contains('%') {
        return Ok(());
    }
    let signs = column.map(|cell| cell.contains('%'));
    match (0..column.len()).find(|&row| numbers[row].abs() > 0.0 && signs[row] != expected) {
        Some(row) if expected => Err(column.fault(row, "lacks the column's percent sign")),
        Some(row) => Err(column.fault(row, "has a percent sign, unlike the training data")),
        None => Ok(()),
    }
}
