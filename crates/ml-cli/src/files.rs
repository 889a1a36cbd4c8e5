//! The files that commands read and write.

use std::path::{Path, PathBuf};

use clap::Args;
use ml_workflow::{ColumnType, CsvReader, DecimalMark, Model, Table, check_writable};

use crate::commands::{assignment, one_of};
use crate::failure::Failure;

/// A table and how to read it.
#[derive(Args)]
pub(crate) struct Data {
    /// A CSV or TSV file with a header, which may be gzipped (.gz)
    #[arg(value_name = "DATA")]
    pub(crate) path: PathBuf,
    /// The file's encoding, if it is not UTF-8 and has no byte-order mark
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// The decimal mark of numbers such as 1,234, where the file does not show it
    #[arg(long, value_name = "MARK", help_heading = "Reading", value_parser = one_of(DecimalMark::ALL, DecimalMark::name))]
    decimal: Option<DecimalMark>,
}

impl Data {
    pub(crate) fn read(&self) -> Result<Table, Failure> {
        self.read_alike(&self.path)
    }

    /// Reads another file with the same options.
    pub(crate) fn read_alike(&self, path: &Path) -> Result<Table, Failure> {
        let reader = CsvReader::new().encoding(self.encoding.clone()).decimal(self.decimal);
        let table = reader.read(path).map_err(Failure::in_file(path))?;
        if table.nrows() == 0 {
            return Err(Failure::Other(format!("{path:?}: the table has a header but no rows")));
        }
        Ok(table)
    }
}

/// Declared column types.
#[derive(Args)]
pub(crate) struct Types {
    /// Declare a column's type: number, category, date, text or id (repeatable)
    #[arg(long = "type", value_name = "COLUMN=TYPE", help_heading = "Reading", value_parser = declaration)]
    pub(crate) declared: Vec<(String, ColumnType)>,
}

fn declaration(text: &str) -> Result<(String, ColumnType), &'static str> {
    let (column, name) = assignment(text)?;
    let found =
        ColumnType::ALL.iter().find(|column_type| column_type.name().eq_ignore_ascii_case(&name));
    Ok((column, *found.ok_or("the type must be number, category, date, text or id")?))
}

/// Class shares that differ from those at training.
#[derive(Args)]
pub(crate) struct Priors {
    /// The share of a class where the model is used, if it differs from training; give one for each class
    #[arg(long, value_name = "CLASS=SHARE", value_parser = class_share)]
    prior: Vec<(String, f64)>,
}

fn class_share(text: &str) -> Result<(String, f64), &'static str> {
    let (class, share) = assignment(text)?;
    Ok((class, share.parse().map_err(|_| "the share must be a number")?))
}

impl Priors {
    pub(crate) fn apply(&self, model: Model) -> Result<Model, Failure> {
        Ok(if self.prior.is_empty() { model } else { model.with_priors(&self.prior)? })
    }
}

pub(crate) fn load_model(path: &Path) -> Result<Model, Failure> {
    Model::load(path).map_err(Failure::in_file(path))
}

/// Refuses, before any work, an output that cannot be written or is one of the inputs.
pub(crate) fn check_output<'a>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let Some(output) = output else { return Ok(()) };
    // Comparing opens both files, which would block on a pipe.
    let is_output = |input: &PathBuf| {
        input.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
    };
    if inputs
        .into_iter()
        .any(|input| output.is_file() && is_output(input) || !output.exists() && input == output)
    {
        return Err(Failure::WrongCall(format!(
            "the output {output:?} is also an input; choose another path"
        )));
    }
    Ok(check_writable(output)?)
}
