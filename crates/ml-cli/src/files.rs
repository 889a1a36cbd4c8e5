//! The files that commands read and write.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use ml_workflow::output::check_writable;
use ml_workflow::{Batches, DateOrder, DecimalMark, Format, Model, Table, TableFile, TableReader};
use same_file::Handle;

use crate::failure::Failure;
use crate::options::one_of;

/// A table and how to read it.
#[derive(Args)]
pub(crate) struct Data {
    /// A CSV, TSV, Excel, OpenDocument, JSON, Parquet, Arrow or svmlight file, or a folder of Parquet files; - is standard input
    #[arg(value_name = "DATA")]
    pub(crate) path: PathBuf,
    /// The sheet of a workbook [default: the first that has a table]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    sheet: Option<String>,
    /// The file's encoding, if it is not UTF-8 and has no byte-order mark
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// The decimal mark of numbers such as 1,234, where the file does not show it
    #[arg(long, value_name = "MARK", help_heading = "Reading", value_parser = one_of(DecimalMark::ALL, DecimalMark::name))]
    decimal: Option<DecimalMark>,
    /// The order of day, month and year in dates such as 01/02/2024, where their column does not show it
    #[arg(long, value_name = "ORDER", help_heading = "Reading", value_parser = one_of(DateOrder::ALL, DateOrder::name))]
    date_order: Option<DateOrder>,
    /// A further word or number that means a missing cell, in one column or in all (repeatable)
    #[arg(
        long,
        value_name = "[COLUMN=]VALUE",
        help_heading = "Reading",
        allow_negative_numbers = true
    )]
    missing: Vec<String>,
    /// The first row is data; the columns are called column_1, column_2 and so on
    #[arg(long, help_heading = "Reading")]
    no_header: bool,
    /// The first row names the columns, even if it looks like data
    #[arg(long, help_heading = "Reading", conflicts_with = "no_header")]
    header: bool,
    /// Leave out this line of the file, such as a row of units or totals (repeatable)
    #[arg(long, value_name = "N", help_heading = "Reading", value_delimiter = ',')]
    skip_line: Vec<usize>,
    /// The file's format [default: told from its contents]
    #[arg(long, help_heading = "Reading", value_parser = one_of(Format::ALL, Format::name))]
    format: Option<Format>,
}

impl Data {
    fn reader(&self) -> TableReader {
        let header = (self.header || self.no_header).then_some(self.header);
        let reader = self
            .plain_reader()
            .format(self.format)
            .sheet(self.sheet.clone())
            .date_order(self.date_order);
        reader.missing(self.missing.clone()).header(header).skip_lines(self.skip_line.clone())
    }

    fn plain_reader(&self) -> TableReader {
        TableReader::new().encoding(self.encoding.clone()).decimal(self.decimal)
    }

    /// What a report calls the table.
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn is_standard_input(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    pub(crate) fn read(&self) -> Result<Table, Failure> {
        let table = match self.is_standard_input() {
            true => self.reader().read_from(io::stdin().lock()),
            false => self.reader().read(&self.path),
        };
        let table = table.map_err(Failure::in_file(&self.path))?;
        self.check_rows(table.nrows())?;
        Ok(table)
    }

    pub(crate) fn batches(&self) -> Result<Batches<'static>, Failure> {
        let batches = match self.is_standard_input() {
            true => self.reader().batches_from(io::stdin().lock()),
            false => self.reader().batches(&self.path),
        };
        batches.map_err(Failure::in_file(&self.path))
    }

    pub(crate) fn check_rows(&self, rows: usize) -> Result<(), Failure> {
        let none =
            || Failure::Other(format!("{:?}: the table has a header but no rows", self.path));
        if rows == 0 { Err(none()) } else { Ok(()) }
    }

    /// Reads another file, which has a header, with the same encoding and decimal mark.
    pub(crate) fn read_alike(&self, path: &Path) -> Result<Table, Failure> {
        self.plain_reader().header(true).read(path).map_err(Failure::in_file(path))
    }
}

/// The memory to keep within.
#[derive(Args)]
pub(crate) struct Memory {
    /// Keep within this much memory, such as 2G, by reading a larger file in parts [default: that of the machine or container]
    #[arg(long, value_name = "SIZE", help_heading = "Reading", value_parser = size)]
    memory: Option<u64>,
}

impl Memory {
    /// The file of the `data`, unless it is to be read whole.
    pub(crate) fn large(&self, data: &Data) -> Result<Option<TableFile>, Failure> {
        let file = self
            .memory
            .into_iter()
            .fold(TableFile::new(&data.path).reader(data.reader()), TableFile::memory);
        if data.is_standard_input()
            || data.path.exists() && !data.path.is_file() && !data.path.is_dir()
        {
            let fault = "--memory needs a file, because a stream cannot be read twice";
            return self.memory.map_or(Ok(None), |_| Err(Failure::WrongCall(fault.to_owned())));
        }
        Ok(file.may_be_too_large().then_some(file))
    }
}

/// Such as `512M`, `1.5G` or `2GiB`, in powers of 1,024.
fn size(text: &str) -> Result<u64, &'static str> {
    let upper = text.trim().to_ascii_uppercase();
    let text = upper.strip_suffix("IB").or(upper.strip_suffix('B')).unwrap_or(&upper);
    let of_unit =
        |(unit, bits)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * 2f64.powi(bits));
    let bytes = [('M', 20), ('G', 30), ('T', 40)].into_iter().find_map(of_unit);
    bytes
        .filter(|&bytes| bytes >= 1048576.0)
        .map(|bytes| bytes as u64)
        .ok_or("write a size of at least 1M, such as 500M or 2G")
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
        if input.as_os_str() == "-" {
            Handle::stdin()
                .is_ok_and(|input| Handle::from_path(output).is_ok_and(|own| own == input))
        } else if input.is_dir() {
            let is_within = |folder| output.canonicalize().is_ok_and(|own| own.starts_with(folder));
            Format::of_path(output) == Some(Format::Parquet)
                && input.canonicalize().is_ok_and(is_within)
        } else {
            input.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
        }
    };
    let place = |path: &Path| {
        let whole = std::path::absolute(path).ok()?;
        Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?))
    };
    check_writable(output)?;
    if inputs.into_iter().any(|input| {
        output.is_file() && is_output(input) || !output.exists() && place(input) == place(output)
    }) {
        return Err(Failure::WrongCall(format!(
            "the output {output:?} is also an input; choose another path"
        )));
    }
    Ok(())
}
