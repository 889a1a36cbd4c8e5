//! Reading files into tables, whole or in batches.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(any(feature = "arrow", feature = "workbook"))]
mod binary;
#[cfg(feature = "csv")]
mod csv;
mod format;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "svmlight")]
mod svmlight;
#[cfg(any(feature = "csv", feature = "svmlight"))]
mod text;
#[cfg(feature = "workbook")]
mod workbook;

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ml_core::{Error, Result};

use crate::{DateOrder, DecimalMark, Table};
pub use format::Format;

#[cfg(any(feature = "csv", feature = "arrow", feature = "json"))]
const MOST_COLUMNS: usize = 100_000;
#[cfg(any(feature = "csv", feature = "svmlight", feature = "json"))]
const MOST_ROW_BYTES: usize = 64 << 20;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Enough to tell the format.
const PEEKED_BYTES: usize = 4096;

ml_core::settings! {
    /// Reads a table in any [`Format`], also gzipped. The contents tell the format, or else the extension.
    ///
    /// The separator, line ends and byte-order marks are recognised. Empty lines, trailing separators
    /// and titles above the header are passed over. A row of bare separators is a row of missing cells,
    /// unless no data follows it; either way the table has a [note](Table::notes) of it.
    ///
    /// A damaged file is an error. Where that began as a panic inside another crate, the program's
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
        /// The sheet of a workbook, if it is not the first that has a table.
        sheet: Option<String> = None,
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

    /// Up to so many of the first `rows`, which are still to be read, and the number of all, if the file tells that.
    fn preview(&mut self, _rows: usize) -> Option<(Table, usize)> {
        None
    }
}

/// A file that was read at once.
#[cfg(any(feature = "json", feature = "workbook"))]
impl Source for Option<Table> {
    fn next_table(&mut self, _: bool) -> Result<Option<Table>> {
        Ok(self.take())
    }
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

    /// Up to so many of the first `rows`, which are still to be read, and the number of all, if the file tells that.
    #[doc(hidden)]
    pub fn preview(&mut self, rows: usize) -> Option<(Table, usize)> {
        self.source.as_mut()?.preview(rows)
    }

    /// All rows, of which none has been read.
    #[doc(hidden)]
    pub fn whole(mut self) -> Result<Table> {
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

/// The stream as UTF-8, without a byte-order mark.
#[cfg(any(feature = "csv", feature = "svmlight", feature = "json"))]
fn decoded<'a>(bytes: Bytes<'a>, reader: &TableReader) -> Result<Bytes<'a>> {
    let named = |label: &String| {
        let expected = "a name such as utf-8, windows-1252 or shift_jis";
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| Error::parameter("the encoding", format!("{label:?}"), expected))
    };
    let encoding = reader.encoding.as_ref().map(named).transpose()?;
    let bytes = encoding_rs_io::DecodeReaderBytesBuilder::new()
        // Declaring UTF-8 to the decoder would replace bad bytes instead of reporting them.
        .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(Box::new(bytes))
}

impl TableReader {
    /// Reads a file, or a folder of Parquet files.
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

    /// Reads a file in bounded memory, unless it is JSON or a workbook. A [`Schema`](crate::Schema) encodes a row
    /// alike in any batch.
    pub fn batches(&self, path: impl AsRef<Path>) -> Result<Batches<'static>> {
        let failed = |error| Error::io(path.as_ref(), &error);
        #[cfg(feature = "parquet")]
        if path.as_ref().is_dir() {
            return Ok(self.batches_of(Box::new(parquet::open_folder(path.as_ref())?)));
        }
        let file = File::open(&path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        let seekable = metadata.is_file().then(|| file.try_clone()).transpose().map_err(failed)?;
        self.open(Box::new(file), seekable, &format::extension(path.as_ref()))
    }

    /// Reads a stream of CSV, svmlight or Arrow batches in bounded memory. Other formats are held whole.
    pub fn batches_from<'a>(&self, bytes: impl Read + 'a) -> Result<Batches<'a>> {
        self.open(Box::new(bytes), None, "")
    }

    fn batches_of<'a>(&self, source: Box<dyn Source + 'a>) -> Batches<'a> {
        Batches { source: Some(source), reader: self.clone() }
    }

    #[cfg_attr(not(feature = "arrow"), allow(unused_variables, unused_assignments))]
    fn open<'a>(
        &self,
        bytes: Bytes<'a>,
        mut file: Option<File>,
        extension: &str,
    ) -> Result<Batches<'a>> {
        let (mut start, mut bytes) = peek(bytes)?;
        if start.starts_with(GZIP_MAGIC) {
            (start, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)))?;
            file = None;
        }
        let format = self.format.unwrap_or_else(|| Format::of(&start, extension));
        if let Some(sheet) = self.sheet.as_ref().filter(|_| format != Format::Workbook) {
            return Err(Error::parameter(
                "the sheet",
                format!("{sheet:?}"),
                "left out unless the file is a workbook",
            ));
        }
        let source: Box<dyn Source + 'a> = match format {
            #[cfg(feature = "csv")]
            Format::Csv => {
                let is_tsv = ["tsv", "tab"].contains(&extension);
                Box::new(csv::Csv::open(text::Text::new(decoded(bytes, self)?), is_tsv, self)?)
            }
            #[cfg(feature = "svmlight")]
            Format::Svmlight => {
                Box::new(svmlight::Svmlight::new(text::Text::new(decoded(bytes, self)?), self))
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(parquet::open(bytes, file)?),
            #[cfg(feature = "arrow")]
            Format::Arrow => Box::new(arrow::open(&start, bytes, file)?),
            #[cfg(feature = "json")]
            Format::Json => Box::new(Some(json::read(decoded(bytes, self)?, self)?)),
            #[cfg(feature = "workbook")]
            Format::Workbook => Box::new(Some(workbook::read(bytes, self)?)),
            #[allow(unreachable_patterns)]
            other => {
                let name = other.name();
                return Err(Error::Unsupported(format!(
                    "reading {name} needs the Cargo feature {name:?}"
                )));
            }
        };
        Ok(self.batches_of(source))
    }
}
