//! Output that has one row for each row of the input.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Table, write_atomically};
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

    /// CSV, or if there is a `json` object, that with the rows added.
    pub(crate) fn render(
        &self,
        mut columns: Columns,
        results: Columns,
        json: Option<Value>,
    ) -> Result<Vec<u8>, Failure> {
        for (name, cells) in results {
            if columns.iter().any(|column| column.0 == name) {
                return Err(Failure::WrongCall(format!(
                    "the output has a column {name:?} of its own; do not keep one"
                )));
            }
            columns.push((name, cells));
        }
        let for_terminal = self.output.is_none() && io::stdout().is_terminal();
        Ok(match json {
            Some(object) => as_json(object, &columns),
            None => as_csv(&columns, for_terminal)?,
        })
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        match &self.output {
            Some(path) => Ok(write_atomically(path, bytes)?),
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

fn as_json(mut object: Value, columns: &Columns) -> Vec<u8> {
    let list = |(name, cells): &(String, Cells)| match cells {
        Cells::Text(cells) => (name.clone(), json!(cells)),
        Cells::Numbers(cells) => (name.clone(), json!(cells)),
        Cells::Integers(cells) => (name.clone(), json!(cells)),
    };
    object["rows"] = json!(row_count(columns));
    object["columns"] = columns.iter().map(list).collect();
    format!("{object}\n").into_bytes()
}

fn as_csv(columns: &Columns, for_terminal: bool) -> io::Result<Vec<u8>> {
    let text = |cell: &str| if for_terminal { inert(&as_text(cell)) } else { as_text(cell) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| text(&column.0)))?;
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
