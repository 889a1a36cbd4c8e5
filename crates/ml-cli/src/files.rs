//! The files that commands read and write.

use std::path::{Path, PathBuf};

use clap::Args;
use ml_workflow::{CsvReader, DecimalMark, Model, Table, check_writable};

use crate::commands::one_of;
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
    if output.is_file() && inputs.into_iter().any(is_output) {
        return Err(Failure::WrongCall(format!(
            "the output {output:?} is also an input; choose another path"
        )));
    }
    Ok(check_writable(output)?)
}
