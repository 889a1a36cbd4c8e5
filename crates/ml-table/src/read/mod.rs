//! Reading files into tables, whole or in batches.

#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "svmlight")]
mod svmlight;
#[cfg(any(feature = "csv", feature = "svmlight"))]
mod text;

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ml_core::{Error, Result};

use crate::{DateOrder, DecimalMark, Table};

#[cfg(any(feature = "csv", feature = "parquet"))]
const MOST_COLUMNS: usize = 100_000;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const PARQUET_MAGIC: &[u8] = b"PAR1";
/// Enough to tell the format.
const PEEKED_BYTES: usize = 4096;

ml_core::choice! {
    /// A kind of file. Each is read only with the Cargo feature of its name.
    pub enum Format {
        /// Cells between commas, semicolons, tabs or bars.
        Csv = "csv",
        /// Lines of `label index:value …`, as LIBSVM has them too.
        Svmlight = "svmlight",
        /// Apache Parquet.
        Parquet = "parquet",
    }
}

ml_core::settings! {
    /// Reads CSV, TSV, svmlight and Parquet, also gzipped, and tells them apart by their contents.
    ///
    /// The separator, line ends and byte-order marks are recognised. Empty lines, trailing separators
    /// and titles above the header are passed over. A row of bare separators is a row of missing cells,
    /// unless no data follows it; either way the table has a [note](Table::notes) of it.
    ///
    /// A damaged file is an error. Where that began as a panic inside the `parquet` crate, the program's
    /// panic hook has seen it first.
    ///
    /// ```
    /// let table = ml_table::TableReader::new().parse("town;rain\r\nOslo;1,5\r\nLima;n/a\r\n")?;
    /// assert_eq!(table.column("rain")?.numbers()?[0], 1.5);
    /// # Ok::<(), ml_core::Error>(())
    /// ```
    pub struct TableReader {
        /// The format, if it is not to be told from the contents.
        format: Option<Format> = None,
        /// The encoding of a file without a byte-order mark, such as `windows-1252`, if not UTF-8.
        encoding: Option<String> = None,
        /// The decimal mark of numbers such as `1,234`. It overrides the one that a model has saved.
        decimal: Option<DecimalMark> = None,
        /// The order of dates such as `01/02/2024`. It overrides the one that a model has saved.
        date_order: Option<DateOrder> = None,
        /// Further words or numbers that mean a missing cell, such as `unknown`, or for one column `age=-1`. A
        /// model remembers them.
        missing: Vec<String> = Vec::new(),
        /// Whether the first row names the columns, which are otherwise `column_1` and so on. Unless this
        /// is set, it must name them, and one that looks like data is an error.
        header: Option<bool> = None,
        /// The lines to leave out, counted from 1, such as a row of units or totals.
        skip_lines: Vec<usize> = Vec::new(),
    }
}

type Bytes<'a> = Box<dyn Read + 'a>;

/// A file that is being read.
trait Source {
    /// The next rows, or with `whole` all that are left. The first call gives a table even if it has no rows.
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>>;
}

/// The rows of a file as tables of a few megabytes each. It ends after an error.
pub struct Batches<'a> {
    source: Option<Box<dyn Source + 'a>>,
    reader: TableReader,
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("reader", &self.reader).finish_non_exhaustive()
    }
}

impl Batches<'_> {
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>> {
        let Some(mut source) = self.source.take() else { return Ok(None) };
        let Some(mut table) = source.next_table(whole)? else { return Ok(None) };
        for column in table.columns_mut() {
            column.hints.mark = column.hints.mark.or(self.reader.decimal);
            column.hints.date_order = self.reader.date_order;
        }
        let table = table.with_missing(&self.reader.missing)?;
        self.source = Some(source);
        Ok(Some(table))
    }

    fn whole(mut self) -> Result<Table> {
        self.next_table(true)?.ok_or(Error::Empty("rows"))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        self.next_table(false).transpose()
    }
}

impl Table {
    /// Reads a file with the default [`TableReader`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        TableReader::new().read(path)
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::Input(format!("the data cannot be read to its end: {error}"))
}

/// The first bytes, and the stream with those put back.
fn peek(mut bytes: Bytes<'_>) -> Result<(Vec<u8>, Bytes<'_>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(PEEKED_BYTES as u64).read_to_end(&mut start).map_err(unreadable)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// A header may start with the same four letters, but then goes on as text.
fn is_parquet(start: &[u8]) -> bool {
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    start.starts_with(PARQUET_MAGIC) && start.iter().any(is_binary)
}

impl TableReader {
    /// Reads a file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.batches(path)?.whole()
    }

    /// Reads a stream, such as standard input or the bytes of a request.
    pub fn read_from(&self, bytes: impl Read) -> Result<Table> {
        self.batches_from(bytes)?.whole()
    }

    /// Reads a table from its text.
    pub fn parse(&self, text: &str) -> Result<Table> {
        self.clone().encoding(None).read_from(text.as_bytes())
    }

    /// Reads a file in bounded memory. A [`Schema`](crate::Schema) encodes a row alike in any batch.
    pub fn batches(&self, path: impl AsRef<Path>) -> Result<Batches<'static>> {
        let failed = |error| Error::io(path.as_ref(), &error);
        let file = File::open(&path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        let seekable = metadata.is_file().then(|| file.try_clone()).transpose().map_err(failed)?;
        self.open(Box::new(file), seekable)
    }

    /// Reads a stream in bounded memory, unless it is Parquet, whose index comes last.
    pub fn batches_from<'a>(&self, bytes: impl Read + 'a) -> Result<Batches<'a>> {
        self.open(Box::new(bytes), None)
    }

    #[cfg_attr(not(feature = "parquet"), allow(unused_variables, unused_assignments))]
    fn open<'a>(&self, bytes: Bytes<'a>, mut file: Option<File>) -> Result<Batches<'a>> {
        let (mut start, mut bytes) = peek(bytes)?;
        if start.starts_with(GZIP_MAGIC) {
            (start, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)))?;
            file = None;
        }
        let format = self.format.unwrap_or(match &start {
            start if is_parquet(start) => Format::Parquet,
            #[cfg(feature = "svmlight")]
            start if svmlight::starts_like(start) => Format::Svmlight,
            _ => Format::Csv,
        });
        let source: Box<dyn Source + 'a> = match format {
            #[cfg(feature = "csv")]
            Format::Csv => Box::new(csv::Csv::open(text::Text::new(bytes, self)?, self)?),
            #[cfg(feature = "svmlight")]
            Format::Svmlight => {
                Box::new(svmlight::Svmlight::new(text::Text::new(bytes, self)?, self))
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(parquet::Parquet::open(bytes, file)?),
            #[allow(unreachable_patterns)]
            other => {
                let name = other.name();
                return Err(Error::Unsupported(format!(
                    "reading {name} needs the Cargo feature {name:?}"
                )));
            }
        };
        Ok(Batches { source: Some(source), reader: self.clone() })
    }
}
