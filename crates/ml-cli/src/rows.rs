//! Output that has one row for each row of the input.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use ml_workflow::Table;
use ml_workflow::output::AtomicFile;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::terminal::inert;

pub(crate) enum Cells {
    Text(Vec<String>),
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
}

type Columns = Vec<(String, Cells)>;

#[derive(Args)]
pub(crate) struct RowOutput {
    /// Copy this input column to the front of the output (repeatable)
    #[arg(long, value_name = "COLUMN")]
    pub(crate) keep: Vec<String>,
    /// Write here and not to standard output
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

    /// Starts CSV, or if there is a `json` object, that with the rows added.
    pub(crate) fn open(&self, json: Option<Value>) -> Result<RowWriter, Failure> {
        let file = self.output.as_deref().map(AtomicFile::create).transpose()?;
        Ok(RowWriter { file, json: json.map(|object| (object, Vec::new())), has_header: false })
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

type JsonColumn = (String, Vec<Value>);

/// Takes rows in batches. CSV is written at once, but JSON lists each column whole, and so must wait.
pub(crate) struct RowWriter {
    file: Option<AtomicFile>,
    json: Option<(Value, Vec<JsonColumn>)>,
    has_header: bool,
}

impl RowWriter {
    pub(crate) fn write(&mut self, columns: Columns) -> Result<(), Failure> {
        if let Some((_, lists)) = &mut self.json {
            lists.resize_with(columns.len(), Default::default);
            for (list, (name, cells)) in lists.iter_mut().zip(columns) {
                list.0 = name;
                match cells {
                    Cells::Text(cells) => list.1.extend(cells.into_iter().map(Value::from)),
                    Cells::Numbers(cells) => list.1.extend(cells.into_iter().map(Value::from)),
                    Cells::Integers(cells) => list.1.extend(cells.into_iter().map(Value::from)),
                }
            }
            return Ok(());
        }
        let for_terminal = self.file.is_none() && io::stdout().is_terminal();
        let with_header = !std::mem::replace(&mut self.has_header, true);
        self.put(&as_csv(&columns, with_header, for_terminal)?)
    }

    pub(crate) fn finish(mut self) -> Result<(), Failure> {
        if let Some((mut object, lists)) = self.json.take() {
            object["rows"] = json!(lists.first().map_or(0, |list| list.1.len()));
            object["columns"] = lists.into_iter().collect();
            self.put(format!("{object}\n").as_bytes())?;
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
    }
}

fn as_csv(columns: &Columns, with_header: bool, for_terminal: bool) -> io::Result<Vec<u8>> {
    let text = |cell: &str| if for_terminal { inert(&as_text(cell)) } else { as_text(cell) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_header {
        writer.write_record(columns.iter().map(|column| text(&column.0)))?;
    }
    for row in 0..row_count(columns) {
        writer.write_record(columns.iter().map(|column| match &column.1 {
            Cells::Text(cells) => text(&cells[row]),
            Cells::Integers(cells) => cells[row].to_string(),
            // The shortest digits that read back as the same number.
            Cells::Numbers(cells) => format!("{:?}", cells[row]).trim_end_matches(".0").to_owned(),
        }))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn as_text(cell: &str) -> String {
    let is_numeral = || cell.replace(',', ".").parse().is_ok_and(f64::is_finite);
    let is_formula = cell.starts_with(['=', '+', '-', '@']) && cell.len() > 1 && !is_numeral();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
