//! Tables from Arrow record batches. Each cell becomes what a CSV export of it would be read as.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, downcast_integer_array, downcast_temporal_array};
use arrow_schema::{DataType, TimeUnit};
use ml_core::parallel::try_map;
use ml_core::{Error, Result};

use super::{Column, DecimalMark, Table, date};

const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;

/// Writes the cell of a row that is not null.
type Speller<'a> = Box<dyn Fn(usize) -> String + 'a>;

fn nanoseconds_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn decimals<T: DecimalType>(array: &dyn Array) -> Speller<'_> {
    Box::new(|row| array.as_primitive::<T>().value_as_string(row))
}

fn times(array: &dyn Array, unit: i128, spell: fn(i128) -> Option<String>) -> Option<Speller<'_>> {
    let text = move |count: i128| spell(count * unit).unwrap_or_else(|| count.to_string());
    downcast_temporal_array!(
        array => Some(Box::new(move |row| text(array.value(row).into()))),
        _ => None,
    )
}

fn time_of_day(nanoseconds: i128) -> Option<String> {
    Some(date::time_text(nanoseconds)?.split('T').nth(1).unwrap_or("00:00:00").to_owned())
}

/// `None` for a type that has no place in a table, such as a list.
fn speller(array: &dyn Array) -> Option<Speller<'_>> {
    Some(match array.data_type() {
        DataType::Null => Box::new(|_| String::new()),
        DataType::Boolean => Box::new(|row| array.as_boolean().value(row).to_string()),
        DataType::Utf8 => Box::new(|row| array.as_string::<i32>().value(row).to_owned()),
        DataType::LargeUtf8 => Box::new(|row| array.as_string::<i64>().value(row).to_owned()),
        DataType::Utf8View => Box::new(|row| array.as_string_view().value(row).to_owned()),
        DataType::Float16 => Box::new(|r| array.as_primitive::<Float16Type>().value(r).to_string()),
        DataType::Float32 => Box::new(|r| array.as_primitive::<Float32Type>().value(r).to_string()),
        DataType::Float64 => Box::new(|r| array.as_primitive::<Float64Type>().value(r).to_string()),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        DataType::Date32 => times(array, NANOSECONDS_A_DAY, date::time_text)?,
        DataType::Date64 => times(array, nanoseconds_in(TimeUnit::Millisecond), date::time_text)?,
        DataType::Timestamp(unit, _) => times(array, nanoseconds_in(*unit), date::time_text)?,
        DataType::Time32(unit) | DataType::Time64(unit) => {
            times(array, nanoseconds_in(*unit), time_of_day)?
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values: Vec<_> = cells(dictionary.values())?.collect();
            let keys = if values.is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            Box::new(move |row| keys.get(row).and_then(|&k| values[k].clone()).unwrap_or_default())
        }
        _ => downcast_integer_array!(
            array => Box::new(move |row| array.value(row).to_string()),
            _ => return None,
        ),
    })
}

fn cells(array: &dyn Array) -> Option<impl Iterator<Item = Option<String>>> {
    let spell = speller(array)?;
    Some((0..array.len()).map(move |row| array.is_valid(row).then(|| spell(row))))
}

fn column_of(name: &str, arrays: &[&dyn Array]) -> Option<Column> {
    let data_type = arrays[0].data_type();
    if *data_type == DataType::Float64 {
        let numbers = arrays.iter().flat_map(|array| array.as_primitive::<Float64Type>());
        return Some(Column::from_numbers(name, numbers.map(|cell| cell.unwrap_or(f64::NAN))));
    }
    let parts = arrays.iter().map(|&array| cells(array)).collect::<Option<Vec<_>>>()?;
    let mut column = Column::from_optional_text(name, parts.into_iter().flatten());
    column.hints.mark = data_type.is_numeric().then_some(DecimalMark::Point);
    Some(column)
}

impl Table {
    /// The rows of Arrow record batches that have the same columns. Columns of lists, structs, bytes or
    /// durations are left out, with a [note](Self::notes).
    pub fn from_arrow(batches: &[RecordBatch]) -> Result<Self> {
        let fields = batches.first().ok_or(Error::Empty("record batches"))?.schema_ref().fields();
        if batches.iter().any(|batch| batch.schema_ref().fields() != fields) {
            return Err(Error::Input("the record batches have different columns".to_owned()));
        }
        let columns = try_map(fields.len(), |index| {
            let arrays: Vec<_> = batches.iter().map(|batch| &**batch.column(index)).collect();
            Ok(column_of(fields[index].name(), &arrays))
        })?;
        let left_out = fields.iter().zip(&columns).filter(|pair| pair.1.is_none());
        let notes = left_out
            .map(|(f, _)| {
                format!("column {:?} is left out, being of type {}", f.name(), f.data_type())
            })
            .collect();
        Ok(Self { notes, ..Self::new(columns.into_iter().flatten().collect())? })
    }
}
