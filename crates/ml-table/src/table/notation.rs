//! Reading a whole column of numbers in one way.

use ml_core::Result;
use serde::{Deserialize, Serialize};

use super::Column;
use super::cells::Written;
use super::column::Cells;
use super::missing::{self, is_missing};
use super::number::DecimalMark::{self, Comma, Point};
use super::number::{
    currency_of, evident_mark, has_decimal_point, is_number, may_be_grouped, parse,
    stands_for_no_number, unit_of,
};

/// How a column's numbers are written. It is settled once, so that no cell's value depends on the cells
/// that happen to come with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SavedNotation", into = "SavedNotation")]
pub struct Notation {
    /// `None` if the numbers were whole. Where commas are likely marks, a cell must then have only one reading.
    mark: Option<DecimalMark>,
    /// Whether the other mark is known to separate thousands. If not, `1,234` is refused.
    grouped: bool,
    /// The only currency sign that a cell may have, if the column had one.
    currency: Option<char>,
}

#[derive(Serialize, Deserialize)]
struct SavedNotation {
    mark: Option<DecimalMark>,
    grouped: bool,
    currency: Option<String>,
}

impl From<Notation> for SavedNotation {
    fn from(Notation { mark, grouped, currency }: Notation) -> Self {
        Self { mark, grouped, currency: currency.map(String::from) }
    }
}

impl TryFrom<SavedNotation> for Notation {
    type Error = std::char::ParseCharError;
    fn try_from(
        SavedNotation { mark, grouped, currency }: SavedNotation,
    ) -> Result<Self, Self::Error> {
        Ok(Self { mark, grouped, currency: currency.map(|sign| sign.parse()).transpose()? })
    }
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
            cells.decimals().any(|word| has_fraction(word.number()))
                || cells.texts().filter_map(|cell| parse(cell, Point)).any(has_fraction)
        }
    }
}

impl Notation {
    /// The notation that the column shows.
    pub fn of(column: &Column) -> Self {
        let plain = Self { mark: Some(Point), grouped: false, currency: None };
        match Self::shown_by(column) {
            // So typed cells, `7` and `7.0` make the same model.
            own if own == plain && !column.hints.has_semicolons && is_whole(column) => {
                Self { mark: None, ..plain }
            }
            own => own,
        }
    }

    fn shown_by(column: &Column) -> Self {
        let Some(cells) = column.as_written() else {
            return Self {
                mark: column.hints.mark.or(Some(Point)),
                grouped: false,
                currency: None,
            };
        };
        let (hints, has_commas) = (&column.hints, column.contains(','));
        let has_points = column.contains('.') || cells.decimals().any(|word| word.scale() > 0);
        let currency = cells.texts().find_map(currency_of);
        let shown = || match (has_commas, has_points) {
            (false, false) => {
                hints.likely_mark.filter(|&mark| mark == Comma || hints.has_semicolons)
            }
            (false, true) if cells.decimals().any(has_decimal_point) => Some(Point),
            (false, true) => evident_mark(column)
                .or(hints.likely_mark)
                .or_else(|| (!may_have_thousands(column, cells)).then_some(Point)),
            (true, _) => evident_mark(column).or(hints.likely_mark),
        };
        match hints.mark.or_else(shown) {
            mark @ Some(Point) => Self { mark, grouped: has_commas, currency },
            mark @ Some(Comma) => Self { mark, grouped: has_points, currency },
            // Under the other mark and without grouping, a cell that is in doubt is refused.
            None if has_commas => Self { mark: Some(Point), grouped: false, currency },
            None => Self { mark: has_points.then_some(Comma), grouped: false, currency },
        }
    }

    fn has_other_currency(self, cell: &str) -> bool {
        self.currency.is_some_and(|own| currency_of(cell).is_some_and(|sign| sign != own))
    }

    fn parse(self, cell: &str) -> Option<f64> {
        let (own, other, thousands) =
            if self.mark == Some(Comma) { (Comma, Point, '.') } else { (Point, Comma, ',') };
        match parse(cell, own) {
            _ if self.has_other_currency(cell) => None,
            None if is_missing(cell) || stands_for_no_number(cell) => Some(f64::NAN),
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
    fn within(self, column: &Column) -> Self {
        let is_open = column.hints.has_semicolons || self.currency == Some('€');
        match column.hints.mark {
            None if is_open => self,
            None => Self { mark: self.mark.or(Some(Point)), ..self },
            mark => Self { mark, grouped: true, ..self },
        }
    }

    /// Whether each plain decimal in `cells` has the value that its point gives it.
    fn takes_points(self, cells: &Written) -> bool {
        self.mark.map_or_else(|| !cells.decimals().any(may_be_grouped), |mark| mark == Point)
    }

    /// Whether the column can be read, as far as that shows without reading it.
    pub(crate) fn surely_reads(self, column: &Column) -> bool {
        let notation = self.within(column);
        column.as_written().is_some_and(|cells| {
            notation.takes_points(cells) && cells.texts().all(|cell| notation.parse(cell).is_some())
        })
    }

    /// The column's numbers, with NaN where missing.
    pub fn numbers(self, column: &Column) -> Result<Vec<f64>> {
        column.filled(|out| self.read(column, out))
    }

    /// Sets `out`, which starts as zeros, to the column's numbers, with NaN where missing.
    pub(crate) fn read(self, column: &Column, out: &mut [f64]) -> Result<()> {
        self.read_all(column, out)?;
        missing::blank(out, &column.hints.missing_numbers);
        Ok(())
    }

    /// The lowest and the highest number, where they can be had without a copy of the numbers.
    pub(crate) fn range(self, column: &Column) -> Option<(f64, f64)> {
        let (notation, mut range) = (self.within(column), (f64::INFINITY, f64::NEG_INFINITY));
        let mut widen = |number: f64| {
            if number < range.0 {
                range.0 = number;
            }
            if number > range.1 {
                range.1 = number;
            }
        };
        match &*column.cells {
            Cells::Numbers(numbers) => numbers.iter().copied().for_each(widen),
            Cells::Written(cells) if notation.mark != Some(Comma) => {
                cells.texts().filter_map(|cell| notation.parse(cell)).for_each(&mut widen);
                cells.for_each_decimal(|word| widen(word.number()));
            }
            _ => return None,
        }
        column.hints.missing_numbers.is_empty().then_some(range)
    }

    fn read_all(self, column: &Column, out: &mut [f64]) -> Result<()> {
        let notation = self.within(column);
        let of_text = |cell: &str| notation.parse(cell).unwrap_or(f64::INFINITY);
        match &*column.cells {
            Cells::Numbers(numbers) => out.copy_from_slice(numbers),
            Cells::Sparse { stored, .. } => {
                stored.iter().for_each(|&(row, value)| out[row] = value)
            }
            Cells::Written(cells) if notation.takes_points(cells) => {
                let of_texts: Vec<_> = cells.texts().map(of_text).collect();
                cells.fill(out, |word| {
                    word.text().map_or_else(|| word.number(), |index| of_texts[index])
                });
                if !of_texts.contains(&f64::INFINITY) {
                    return Ok(());
                }
            }
            Cells::Written(_) => column.map_into(out, of_text),
        }
        out.iter()
            .position(|number| number.is_infinite())
            .map_or(Ok(()), |row| Err(notation.fault(column, row)))
    }

    fn fault(self, column: &Column, row: usize) -> ml_core::Error {
        let cell = column.written(row);
        if is_number(&cell) && self.has_other_currency(&cell) {
            return column.fault(
                row,
                "has another currency sign than its column had, and must be converted",
            );
        }
        let complaint = if parse(&cell, self.mark.unwrap_or(Point)).is_some() {
            "may have a decimal mark or a thousands separator; give the decimal mark (--decimal)"
        } else if is_number(&cell) {
            "has another decimal mark than its column had; correct it, or give this file's mark (--decimal)"
        } else if unit_of(&cell).is_some() {
            "has a unit or other letters after its number"
        } else {
            "is not a finite number"
        };
        column.stray(row, complaint)
    }
}
