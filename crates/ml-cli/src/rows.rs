//! Output that has one row for each row of the input.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use clap::Args;
use ml_model::internal::record;
pub(crate) use ml_model::internal::{Cells, Columns, prediction_columns, structure_columns};
use ml_workflow::output::AtomicFile;
use ml_workflow::{Format, Table};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::terminal::inert;

/// Lists are joined by `|`, as in CSV.
fn into_array(cells: Cells) -> ArrayRef {
    match cells {
        Cells::Text(cells) => Arc::new(StringArray::from(cells)),
        Cells::Numbers(cells) => Arc::new(Float64Array::from(cells)),
        Cells::Integers(cells) => Arc::new(Int64Array::from(cells)),
        Cells::Lists(cells) => {
            into_array(Cells::Text(cells.iter().map(|own| own.join("|")).collect()))
        }
    }
}

#[derive(Args)]
pub(crate) struct RowOutput {
    /// Copy this input column to the front of the output (repeatable)
    #[arg(long, value_name = "COLUMN")]
    pub(crate) keep: Vec<String>,
    /// Write here and not to standard output; as Parquet, JSON Lines or JSON if the extension says so
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

impl RowOutput {
    /// The input columns to copy, as they were written.
    pub(crate) fn kept(&self, table: &Table) -> Result<Columns, Failure> {
        let copy = |name: &String| {
            let column = table.column(name)?;
            let cells = (0..column.len()).map(|row| column.written(row).into_owned());
            Ok((column.name().to_owned(), Cells::Text(cells.collect())))
        };
        self.keep.iter().map(copy).collect()
    }

    /// Starts the format that the file's extension names, or else CSV. A `json` object gets the rows added.
    pub(crate) fn open(&self, json: Option<Value>) -> Result<RowWriter, Failure> {
        let path = self.output.clone().unwrap_or_default();
        let is_named = |name| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(name));
        let form = match (json, Format::of_path(&path).filter(|_| !is_named("gz"))) {
            (Some(object), _) => Form::Json(object, Vec::new()),
            (None, Some(Format::Json)) if is_named("json") => Form::Json(json!({}), Vec::new()),
            (None, Some(Format::Json)) => Form::JsonLines,
            (None, Some(Format::Parquet)) => Form::Parquet(None),
            (None, Some(Format::Arrow | Format::Workbook)) => {
                return Err(Failure::WrongCall(format!(
                    "{path:?} must be called .csv, .parquet, .jsonl or .json"
                )));
            }
            _ => Form::Csv { has_header: false },
        };
        Ok(RowWriter { file: self.output.as_deref().map(AtomicFile::create).transpose()?, form })
    }
}

/// The kept columns and then the results.
pub(crate) fn beside(mut columns: Columns, results: Columns) -> Result<Columns, Failure> {
    let kept = columns.len();
    for (name, cells) in results {
        if columns[..kept].iter().any(|column| column.0 == name) {
            return Err(Failure::WrongCall(format!(
                "the output has a column {name:?} of its own; do not keep one"
            )));
        }
        columns.push((name, cells));
    }
    Ok(columns)
}

enum Form {
    Csv {
        has_header: bool,
    },
    JsonLines,
    /// It lists each column whole, and so must wait for the last batch.
    Json(Value, Vec<(String, Vec<Value>)>),
    /// It starts with the first batch, which has the columns' types.
    Parquet(Option<Box<ArrowWriter<Vec<u8>>>>),
}

/// Takes rows in batches.
pub(crate) struct RowWriter {
    file: Option<AtomicFile>,
    form: Form,
}

impl RowWriter {
    pub(crate) fn write(&mut self, columns: Columns) -> Result<(), Failure> {
        let rows = 0..row_count(&columns);
        let bytes = match &mut self.form {
            Form::Csv { has_header } => {
                let for_terminal = self.file.is_none() && io::stdout().is_terminal();
                as_csv(&columns, !std::mem::replace(has_header, true), for_terminal)?
            }
            Form::JsonLines => {
                rows.flat_map(|row| format!("{}\n", record(&columns, row)).into_bytes()).collect()
            }
            Form::Json(_, lists) => {
                lists.resize_with(columns.len(), Default::default);
                for (list, (name, cells)) in lists.iter_mut().zip(columns) {
                    list.0 = name;
                    list.1.extend(rows.clone().map(|row| cells.value(row)));
                }
                return Ok(());
            }
            Form::Parquet(writer) => as_row_group(writer, columns).map_err(io::Error::other)?,
        };
        self.put(&bytes)
    }

    /// The object that the rows will be added to, if they go into one.
    pub(crate) fn object(&mut self) -> Option<&mut Value> {
        if let Form::Json(object, _) = &mut self.form { Some(object) } else { None }
    }

    pub(crate) fn finish(mut self) -> Result<(), Failure> {
        match std::mem::replace(&mut self.form, Form::JsonLines) {
            Form::Json(mut object, lists) => {
                object["rows"] = json!(lists.first().map_or(0, |list| list.1.len()));
                object["columns"] = lists.into_iter().collect();
                self.put(format!("{object}\n").as_bytes())?;
            }
            Form::Parquet(Some(writer)) => {
                self.put(&writer.into_inner().map_err(io::Error::other)?)?
            }
            _ => {}
        }
        Ok(self.file.map_or(Ok(()), AtomicFile::commit)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        match &mut self.file {
            Some(file) => Ok(file.append(bytes)?),
            None => Ok(io::stdout().write_all(bytes)?),
        }
    }
}

fn row_count(columns: &Columns) -> usize {
    match &columns[0].1 {
        Cells::Text(cells) => cells.len(),
        Cells::Numbers(cells) => cells.len(),
        Cells::Integers(cells) => cells.len(),
        Cells::Lists(cells) => cells.len(),
    }
}

/// Adds the rows, and takes the bytes that are ready.
fn as_row_group(
    writer: &mut Option<Box<ArrowWriter<Vec<u8>>>>,
    columns: Columns,
) -> Result<Vec<u8>, ParquetError> {
    let batch = RecordBatch::try_from_iter(
        columns.into_iter().map(|(name, cells)| (name, into_array(cells))),
    )?;
    let writer = match writer {
        Some(writer) => writer,
        None => {
            let properties =
                WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            writer.insert(Box::new(ArrowWriter::try_new(
                Vec::new(),
                batch.schema(),
                Some(properties),
            )?))
        }
    };
    writer.write(&batch)?;
    writer.flush()?;
    Ok(std::mem::take(writer.inner_mut()))
}

fn as_csv(columns: &Columns, with_header: bool, for_terminal: bool) -> io::Result<Vec<u8>> {
    const CELLS_PER_TASK: usize = 1 << 13;
    let (rows, height) = (row_count(columns), CELLS_PER_TASK.div_ceil(columns.len()));
    let write_part = |part: usize| {
        let (mut writer, mut digits) = (csv::Writer::from_writer(Vec::new()), zmij::Buffer::new());
        let write_text = |writer: &mut csv::Writer<_>, cell: &str| match for_terminal {
            true => writer.write_field(inert(&as_text(cell))),
            false => writer.write_field(&*as_text(cell)),
        };
        if with_header && part == 0 {
            columns.iter().try_for_each(|column| write_text(&mut writer, &column.0))?;
            writer.write_record(None::<&str>)?;
        }
        for row in part * height..rows.min((part + 1) * height) {
            columns.iter().try_for_each(|column| match &column.1 {
                Cells::Text(cells) => write_text(&mut writer, &cells[row]),
                Cells::Lists(cells) => write_text(&mut writer, &cells[row].join("|")),
                Cells::Integers(cells) => writer.write_field(cells[row].to_string()),
                Cells::Numbers(cells) => {
                    // The shortest digits that read back as the same number.
                    let shortest = digits.format(cells[row]);
                    writer.write_field(shortest.strip_suffix(".0").unwrap_or(shortest))
                }
            })?;
            writer.write_record(None::<&str>)?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    };
    let parts = (0..rows.div_ceil(height).max(1)).into_par_iter().map(write_part);
    Ok(parts.collect::<io::Result<Vec<_>>>()?.concat())
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    let is_numeral = || cell.replace(',', ".").parse().is_ok_and(f64::is_finite);
    let is_formula = cell.starts_with(['=', '+', '-', '@']) && cell.len() > 1 && !is_numeral();
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
