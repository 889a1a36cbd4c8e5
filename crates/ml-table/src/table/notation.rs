//! Reading a whole column of numbers in one way.

use ml_core::Result;
use ml_core::simd::all;
use serde::{Deserialize, Serialize};

use super::cells::Written;
use super::column::Cells;
use super::letters::{BARE, Lettered, factor};
use super::number::DecimalMark::{self, Comma, Point};
use super::number::{
    currency_of, evident_mark, has_decimal_point, is_absent, is_number, may_be_grouped, parse,
    truth,
};
use super::unit::Unit;
use super::{Column, duration, missing};

/// How a column's numbers are written. It is settled once, so that no cell's value depends on the cells
/// that happen to come with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notation {
    /// `None` if the numbers were whole. Where commas are likely marks, a cell must then have only one reading.
    mark: Option<DecimalMark>,
    /// Whether the other mark is known to separate thousands. If not, `1,234` is refused.
    grouped: bool,
    unit: Option<Unit>,
}

/// Whether a column whose points all have three digits after them may have thousands in them.
fn may_have_thousands(column: &Column, cells: &Written) -> bool {
    // Hundreds without a point, as in 990 beside 1.003. One alone may be a code, such as 999.
    let whole = || cells.decimals().filter(|word| word.scale() == 0).map(|word| word.digits());
    let mut hundreds = whole().filter(|&digits| digits >= 100);
    let are_several = hundreds.next().is_some_and(|first| hundreds.any(|other| other != first));
    column.hints.has_semicolons
        || column.contains('€')
        || are_several && whole().all(|digits| digits < 1000)
}

fn is_whole(column: &Column) -> bool {
    let has_fraction = |number: f64| number.fract().abs() > 0.0;
    !match &*column.cells {
        Cells::Numbers(numbers) => numbers.iter().copied().any(has_fraction),
        Cells::Sparse { stored, .. } => stored.iter().any(|cell| has_fraction(cell.1)),
        Cells::Written(cells) => {
            cells.any_decimal(|word| word.scale() > 0 && has_fraction(word.number()))
                || cells.texts().filter_map(|cell| parse(cell, Point)).any(has_fraction)
        }
    }
}

impl Notation {
    /// The notation that the column shows.
    pub fn of(column: &Column) -> Self {
        let unit = Unit::of(column);
        let Some(Unit::Letters(_)) = unit else { return Self { unit, ..Self::of_digits(column) } };
        let digits = |row| Lettered::of(&column.cell(row)).map(|cell| cell.digits.to_owned());
        let mut digits = Column::from_optional_text("", (0..column.len()).map(digits));
        digits.hints = column.hints.clone();
        Self { unit, ..Self::of_digits(&digits) }
    }

    fn of_digits(column: &Column) -> Self {
        let plain = Self { mark: Some(Point), grouped: false, unit: None };
        match Self::shown_by(column) {
            // So typed cells, `7` and `7.0` make the same model.
            own if own == plain && !column.hints.has_semicolons && is_whole(column) => {
                Self { mark: None, ..plain }
            }
            own => own,
        }
    }

    pub(crate) fn unit(&self) -> Option<&Unit> {
        self.unit.as_ref()
    }

    /// Whether the numbers have letters around them, words among them, or are durations.
    pub fn is_lettered(&self) -> bool {
        matches!(self.unit, Some(Unit::Letters(_) | Unit::Duration))
    }

    /// What the cell has besides its number: the letters around that, or else all of it.
    pub(crate) fn word(&self, cell: &str) -> String {
        match self.unit {
            _ if is_absent(cell) => String::new(),
            Some(Unit::Duration) if self.parse(cell).is_some() => BARE.to_owned(),
            Some(Unit::Duration) => cell.to_owned(),
            _ => Lettered::of(cell).map_or_else(|| cell.to_owned(), |cell| cell.word()),
        }
    }

    fn shown_by(column: &Column) -> Self {
        let Some(cells) = column.as_written() else {
            return Self { mark: column.hints.mark.or(Some(Point)), grouped: false, unit: None };
        };
        let (hints, has_commas) = (&column.hints, column.contains(','));
        let has_points = column.contains('.') || cells.any_decimal(|word| word.scale() > 0);
        let shown = || match (has_commas, has_points) {
            (false, false) => {
                hints.likely_mark.filter(|&mark| mark == Comma || hints.has_semicolons)
            }
            (false, true) if cells.any_decimal(has_decimal_point) => Some(Point),
            (false, true) => evident_mark(column)
                .or(hints.likely_mark)
                .or_else(|| (!may_have_thousands(column, cells)).then_some(Point)),
            (true, _) => evident_mark(column).or(hints.likely_mark),
        };
        let (mark, grouped) = match hints.mark.or_else(shown) {
            mark @ Some(Point) => (mark, has_commas),
            mark @ Some(Comma) => (mark, has_points),
            // Under the other mark and without grouping, a cell that is in doubt is refused.
            None if has_commas => (Some(Point), false),
            None => (has_points.then_some(Comma), false),
        };
        Self { mark, grouped, unit: None }
    }

    fn has_other_currency(&self, cell: &str) -> bool {
        matches!(self.unit, Some(Unit::Currency(own)) if currency_of(cell).is_some_and(|sign| sign != own))
    }

    /// `None` for a word, and for a number that is not comparable with the column's usual ones.
    fn parse(&self, cell: &str) -> Option<f64> {
        match &self.unit {
            Some(Unit::Letters(usual)) if let Some(cell) = Lettered::of(cell) => {
                self.lettered(&cell, usual).filter(|own| own.1 || own.0 == 0.0).map(|own| own.0)
            }
            Some(Unit::Duration) => duration::seconds(cell).or_else(|| self.plain(cell)),
            Some(Unit::Flag) => self.plain(cell).or_else(|| truth(cell).map(f64::from)),
            _ => self.plain(cell),
        }
    }

    /// The number, and whether it is comparable with those that have the `usual` word.
    fn lettered(&self, cell: &Lettered<'_>, usual: &str) -> Option<(f64, bool)> {
        let (factor, is_comparable) = factor(&cell.word(), usual);
        let size = Some(self.plain(cell.digits)? * factor).filter(|size| size.is_finite())?;
        Some((if cell.is_negative { -size } else { size }, is_comparable))
    }

    fn plain(&self, cell: &str) -> Option<f64> {
        let (own, other, thousands) =
            if self.mark == Some(Comma) { (Comma, Point, '.') } else { (Point, Comma, ',') };
        match parse(cell, own) {
            _ if self.has_other_currency(cell) => None,
            None if is_absent(cell) => Some(f64::NAN),
            number if self.mark.is_none() => match (number, parse(cell, other)) {
                (Some(one), Some(other)) if one != other => None,
                (one, other) => one.or(other),
            },
            Some(_)
                if !self.grouped && cell.contains(thousands) && parse(cell, other).is_some() =>
            {
                None
            }
            number => number,
        }
    }

    /// A mark that is stated for the column prevails.
    fn within(&self, column: &Column) -> Self {
        let is_open = column.hints.has_semicolons || self.unit == Some(Unit::Currency('€'));
        match column.hints.mark {
            None if is_open => self.clone(),
            None => Self { mark: self.mark.or(Some(Point)), ..self.clone() },
            mark => Self { mark, grouped: true, ..self.clone() },
        }
    }

    /// Whether each plain decimal in `cells` has the value that its point gives it.
    fn takes_points(&self, cells: &Written) -> bool {
        !self.is_lettered()
            && self.mark.map_or_else(|| !cells.any_decimal(may_be_grouped), |mark| mark == Point)
    }

    /// Whether the column can be read, as far as that shows without reading it.
    pub(crate) fn surely_reads(&self, column: &Column) -> bool {
        let notation = self.within(column);
        column.as_written().is_some_and(|cells| {
            notation.takes_points(cells) && cells.texts().all(|cell| notation.parse(cell).is_some())
        })
    }

    /// The column's numbers, with NaN where missing.
    pub fn numbers(&self, column: &Column) -> Result<Vec<f64>> {
        column.filled(|out| self.read(column, out))
    }

    /// Sets `out`, which starts as zeros, to the column's numbers, with NaN where missing.
    pub(crate) fn read(&self, column: &Column, out: &mut [f64]) -> Result<()> {
        self.read_all(column, out)?;
        missing::blank(out, &column.hints.missing_numbers);
        Ok(())
    }

    /// As [`read`](Self::read), for a column whose words are kept as well. A word without a number is NaN, and
    /// so is a number whose letters are neither comparable nor `is_known`.
    pub(crate) fn read_among_words(
        &self,
        column: &Column,
        is_known: impl Fn(&str) -> bool,
        out: &mut [f64],
    ) -> Result<()> {
        let notation = self.within(column);
        column.map_into(out, |cell| match (&notation.unit, Lettered::of(cell)) {
            (Some(Unit::Letters(usual)), Some(cell)) => match notation.lettered(&cell, usual) {
                Some((number, is_comparable)) if is_comparable || is_known(&cell.word()) => number,
                Some(_) => f64::NAN,
                None => f64::INFINITY,
            },
            _ => notation.parse(cell).unwrap_or(f64::NAN),
        });
        missing::blank(&mut *out, &column.hints.missing_numbers);
        notation.check(column, out)
    }

    /// Shows the numbers to `visit`, a few at a time, and says whether that could be done without a copy of them.
    pub(crate) fn visit(&self, column: &Column, mut visit: impl FnMut(&[f64])) -> bool {
        const BLOCK: usize = 256;
        let notation = self.within(column);
        match &*column.cells {
            Cells::Numbers(numbers) => numbers.chunks(BLOCK).for_each(visit),
            Cells::Written(cells) if notation.mark != Some(Comma) && !self.is_lettered() => {
                let of_texts = Vec::from_iter(
                    cells.texts().map(|cell| notation.parse(cell).unwrap_or(f64::NAN)),
                );
                let mut block = [0.0; BLOCK];
                for start in (0..cells.len()).step_by(BLOCK) {
                    let block = &mut block[..BLOCK.min(cells.len() - start)];
                    cells.numbers(start, &of_texts, block);
                    visit(block);
                }
            }
            _ => return false,
        }
        column.hints.missing_numbers.is_empty()
    }

    fn read_all(&self, column: &Column, out: &mut [f64]) -> Result<()> {
        let notation = self.within(column);
        let of_text = |cell: &str| notation.parse(cell).unwrap_or(f64::INFINITY);
        match &*column.cells {
            Cells::Numbers(numbers) => out.copy_from_slice(numbers),
            Cells::Sparse { stored, .. } => {
                stored.iter().for_each(|&(row, value)| out[row] = value)
            }
            Cells::Written(cells) if notation.takes_points(cells) => {
                let of_texts: Vec<_> = cells.texts().map(of_text).collect();
                cells.numbers(0, &of_texts, out);
                if !of_texts.contains(&f64::INFINITY) {
                    return Ok(());
                }
            }
            Cells::Written(_) => column.map_into(out, of_text),
        }
        notation.check(column, out)
    }

    fn check(&self, column: &Column, numbers: &[f64]) -> Result<()> {
        let has_unread = !all(numbers, |number| !number.is_infinite());
        let unread = has_unread.then(|| numbers.iter().position(|own| own.is_infinite())).flatten();
        unread.map_or(Ok(()), |row| Err(self.fault(column, row)))
    }

    fn fault(&self, column: &Column, row: usize) -> ml_core::Error {
        let cell = column.written(row);
        let lettered = Lettered::of(&cell);
        let digits = lettered.as_ref().map_or("", |cell| cell.digits);
        let complaint = if is_number(&cell) && self.has_other_currency(&cell) {
            "has another currency sign than its column had, and must be converted"
        } else if lettered.is_some() && self.plain(digits).is_some() {
            "has another unit or other letters than its column's numbers, and must be converted"
        } else if parse(digits, self.mark.unwrap_or(Point)).is_some() {
            "may have a decimal mark or a thousands separator; give the decimal mark (--decimal)"
        } else if lettered.is_some() {
            "has another decimal mark than its column had; correct it, or give this file's mark (--decimal)"
        } else {
            "is not a finite number"
        };
        column.stray(row, complaint)
    }
}
