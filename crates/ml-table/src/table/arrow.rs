//! Tables from Arrow record batches. Each cell becomes what a CSV export of it would be read as.

use std::fmt::{Display, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, downcast_integer_array, downcast_temporal_array};
use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use ml_core::memory::on_huge_pages;
use ml_core::{Error, Result};
use rayon::prelude::*;

use super::builder::Builder;
use super::column::Cells;
use super::single::widened;
use super::{Column, DecimalMark, Table, date};

const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;

/// Writes the cell of a row that is not null.
type Speller<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

fn shown<'a, T: Display>(value: impl Fn(usize) -> T + 'a) -> Speller<'a> {
    Box::new(move |row, out| _ = write!(out, "{}", value(row)))
}

fn nanoseconds_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn decimals<T: DecimalType>(array: &dyn Array) -> Speller<'_> {
    shown(|row| array.as_primitive::<T>().value_as_string(row))
}

fn times(
    array: &dyn Array,
    unit: i128,
    spell: impl Fn(i128) -> Option<String> + 'static,
) -> Option<Speller<'_>> {
    let text = move |count: i128| spell(count * unit).unwrap_or_else(|| count.to_string());
    downcast_temporal_array!(
        array => Some(shown(move |row| text(array.value(row).into()))),
        _ => None,
    )
}

/// The local time with its offset. Where that cannot be had, as on the last day of 9999, the time in UTC.
fn local_time(nanoseconds: i128, zone: Option<&TimeZone>) -> Option<String> {
    let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    let Some(zone) = zone.filter(|_| range.contains(&nanoseconds)) else {
        return date::time_text(nanoseconds);
    };
    let instant = Timestamp::from_nanosecond(nanoseconds).ok()?;
    match zone.to_offset(instant) {
        offset if offset.seconds() == 0 => date::time_text(nanoseconds),
        offset => Some(instant.display_with_offset(offset).to_string()),
    }
}

fn seconds<T: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, a_second: f64) -> Speller<'_> {
    shown(move |row| array.as_primitive::<T>().value(row) as f64 / a_second)
}

fn uuid(bytes: &[u8]) -> String {
    let hex =
        |part: &[u8]| part.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
}

fn time_of_day(nanoseconds: i128) -> Option<String> {
    Some(date::time_text(nanoseconds)?.split('T').nth(1).unwrap_or("00:00:00").to_owned())
}

/// `None` for a type that has no place in a table, such as a list.
fn speller(array: &dyn Array) -> Option<Speller<'_>> {
    Some(match array.data_type() {
        DataType::Null => shown(|_| ""),
        DataType::Boolean => shown(|row| array.as_boolean().value(row)),
        DataType::Float16 => shown(|r| array.as_primitive::<Float16Type>().value(r)),
        DataType::Float32 => shown(|r| array.as_primitive::<Float32Type>().value(r)),
        DataType::Float64 => shown(|r| array.as_primitive::<Float64Type>().value(r)),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        DataType::Date32 => times(array, NANOSECONDS_A_DAY, date::time_text)?,
        DataType::Date64 => times(array, nanoseconds_in(TimeUnit::Millisecond), date::time_text)?,
        DataType::Timestamp(unit, zone) => {
            let zone =
                zone.as_ref().and_then(|zone| DateTimeParser::new().parse_time_zone(&**zone).ok());
            times(array, nanoseconds_in(*unit), move |time| local_time(time, zone.as_ref()))?
        }
        DataType::Duration(TimeUnit::Second) => seconds::<DurationSecondType>(array, 1.0),
        DataType::Duration(TimeUnit::Millisecond) => seconds::<DurationMillisecondType>(array, 1e3),
        DataType::Duration(TimeUnit::Microsecond) => seconds::<DurationMicrosecondType>(array, 1e6),
        DataType::Duration(TimeUnit::Nanosecond) => seconds::<DurationNanosecondType>(array, 1e9),
        DataType::FixedSizeBinary(16) => shown(|row| uuid(array.as_fixed_size_binary().value(row))),
        DataType::Dictionary(_, values) if values.is_null() => shown(|_| ""),
        DataType::Time32(unit) | DataType::Time64(unit) => {
            times(array, nanoseconds_in(*unit), time_of_day)?
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let mut values = Vec::new();
            for_each_cell(dictionary.values(), |cell| values.push(cell.to_owned()))?;
            let keys = if values.is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            Box::new(move |row, out| out.push_str(keys.get(row).map_or("", |&key| &values[key])))
        }
        _ => downcast_integer_array!(
            array => shown(move |row| array.value(row)),
            _ => return None,
        ),
    })
}

/// A null is a blank cell.
fn for_each_cell(array: &dyn Array, mut visit: impl FnMut(&str)) -> Option<()> {
    let mut visit_text = |cell: Option<&str>| visit(cell.unwrap_or_default());
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().for_each(&mut visit_text),
        DataType::LargeUtf8 => array.as_string::<i64>().iter().for_each(&mut visit_text),
        DataType::Utf8View => array.as_string_view().iter().for_each(&mut visit_text),
        _ => return for_each_spelled(array, &mut visit),
    }
    Some(())
}

fn for_each_spelled(array: &dyn Array, visit: &mut dyn FnMut(&str)) -> Option<()> {
    let (spell, nulls, mut cell) = (speller(array)?, array.nulls(), String::new());
    for row in 0..array.len() {
        cell.clear();
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            spell(row, &mut cell);
        }
        visit(&cell);
    }
    Some(())
}

/// Adds the cells of an array of floats.
fn add_floats(array: &dyn Array, numbers: &mut Vec<f64>) {
    if let Some(doubles) = array.as_primitive_opt::<Float64Type>() {
        let start = numbers.len();
        numbers.extend_from_slice(doubles.values());
        let nulls = doubles.nulls().into_iter().flatten().zip(&mut numbers[start..]);
        nulls.filter(|pair| !pair.0).for_each(|pair| *pair.1 = f64::NAN);
    } else if let Some(singles) = array.as_primitive_opt::<Float32Type>() {
        numbers.extend(singles.iter().map(|cell| cell.map_or(f64::NAN, widened)));
    } else {
        for_each_cell(array, |cell| numbers.push(cell.parse().unwrap_or(f64::NAN)));
    }
}

/// The cells of one column so far.
enum Gathered {
    Floats(Vec<f64>),
    /// With whether any came as numbers.
    Written(Builder, bool),
    /// It has a type with no place in a table.
    LeftOut,
}

impl Gathered {
    /// About so many `rows` will come in all.
    fn add(&mut self, array: &dyn Array, rows: usize) {
        let data_type = array.data_type();
        match self {
            Self::Floats(numbers) if data_type.is_floating() => {
                if numbers.capacity() == 0 {
                    *numbers = on_huge_pages(Vec::with_capacity(rows));
                }
                add_floats(array, numbers);
            }
            Self::Floats(numbers) => {
                let (is_typed, len) = (numbers.capacity() > 0, numbers.len());
                let (earlier, mut cells) =
                    (Cells::Numbers(std::mem::take(numbers)), Builder::default());
                (0..len).for_each(|row| cells.push(&earlier.text(row)));
                *self = Self::Written(cells, is_typed);
                self.add(array, rows);
            }
            Self::Written(cells, is_typed) => {
                *is_typed |= data_type.is_numeric() || matches!(data_type, DataType::Duration(_));
                downcast_integer_array!(
                    array => array.iter().for_each(|cell| cells.push_integer(cell.map(i128::from))),
                    _ => if for_each_cell(array, |cell| cells.push(cell)).is_none() {
                        *self = Self::LeftOut;
                    },
                );
            }
            Self::LeftOut => {}
        }
    }

    fn into_column(self, name: &str) -> Option<Column> {
        match self {
            Self::Floats(mut numbers) => {
                numbers.shrink_to_fit();
                Some(Column::of(name, Cells::Numbers(numbers)))
            }
            Self::Written(cells, is_typed) => {
                let mut column = Column::of(name, Cells::Written(cells.finish()));
                column.hints.mark = is_typed.then_some(DecimalMark::Point);
                Some(column)
            }
            Self::LeftOut => None,
        }
    }
}

impl Table {
    /// The rows of Arrow record batches whose columns have the same names. Durations are in seconds. Columns of
    /// lists, structs or bytes are left out, with a [note](Self::notes).
    pub fn from_arrow(batches: &[RecordBatch]) -> Result<Self> {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        Self::from_arrow_groups(batches.to_vec(), || Ok(Vec::new()), rows)
    }

    /// The same for the `first` batches, and then the `next` until there are none. Each group is freed before the
    /// next is read. They have about so many `rows`.
    pub(crate) fn from_arrow_groups(
        first: Vec<RecordBatch>,
        mut next: impl FnMut() -> Result<Vec<RecordBatch>>,
        rows: usize,
    ) -> Result<Self> {
        let schema = first.first().ok_or(Error::Empty("record batches"))?.schema();
        let (fields, mut batches) = (schema.fields(), first);
        let differ = || Error::Input("the parts of the table have different columns".to_owned());
        let mut columns = Vec::from_iter(fields.iter().map(|_| Gathered::Floats(Vec::new())));
        while !batches.is_empty() {
            let add = |(index, column): (usize, &mut Gathered)| {
                let name = fields[index].name();
                for batch in &batches {
                    let array = match batch.schema_ref().fields() {
                        own if own.len() != fields.len() => None,
                        own if own[index].name() == name => Some(batch.column(index)),
                        _ => batch.column_by_name(name),
                    };
                    column.add(array.ok_or_else(differ)?, rows);
                }
                Ok::<_, Error>(())
            };
            columns.par_iter_mut().enumerate().with_max_len(1).try_for_each(add)?;
            batches.clear();
            batches = next()?;
        }
        let (mut kept, mut notes) = (Vec::new(), Vec::new());
        for (field, column) in fields.iter().zip(columns) {
            match column.into_column(field.name()) {
                Some(column) => kept.push(column),
                None => {
                    let data_type = field.data_type().to_string().replace(char::is_control, " ");
                    notes.push(format!(
                        "column {:?} is left out, being of type {data_type}",
                        field.name()
                    ));
                }
            }
        }
        Ok(Self { notes, ..Self::new(kept)? })
    }
}
