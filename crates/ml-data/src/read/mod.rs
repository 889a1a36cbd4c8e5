//! Reading delimited text into a table.

mod layout;
mod records;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use ml_core::{Error, Result, check};

use crate::table::number;
use crate::{Column, DecimalMark, Table};
use layout::Layout;
use records::Records;

/// The most bytes of text in one file. Line numbers then fit in 32 bits.
const MOST_BYTES: u64 = u32::MAX as u64;
const MOST_COLUMNS: usize = 100_000;

ml_core::settings! {
    /// Reads CSV and TSV files of up to 4 GiB of text and 100,000 columns.
    ///
    /// The separator (comma, semicolon, tab or bar), line ends and byte-order marks are recognised.
    /// Blank rows, trailing separators and titles above the header are passed over.
    ///
    /// ```
    /// let table = ml_data::CsvReader::new().parse("town;rain\r\nOslo;1,5\r\nLima;n/a\r\n")?;
    /// assert_eq!(table.column("rain")?.numbers()?[0], 1.5);
    /// # Ok::<(), ml_core::Error>(())
    /// ```
    pub struct CsvReader {
        /// The encoding of a file without a byte-order mark, such as `windows-1252`, if not UTF-8.
        encoding: Option<String> = None,
        /// The decimal mark of numbers such as `1,234`, if the file's other numbers do not show it.
        decimal: Option<DecimalMark> = None,
    }
}

impl Table {
    /// Reads a CSV or TSV file with the default [`CsvReader`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        CsvReader::new().read(path)
    }
}

impl CsvReader {
    /// Reads a file, which is decompressed if its name ends in `.gz`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        let path = path.as_ref();
        let failed = |error| Error::io(path, &error);
        let file = File::open(path).map_err(failed)?;
        let gzipped =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        let source: Box<dyn Read> =
            if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(self.declared_encoding()?)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true);
        let mut bytes = Vec::new();
        decoder.build(source).take(MOST_BYTES).read_to_end(&mut bytes).map_err(failed)?;
        check::limit("the bytes of text in the file", bytes.len(), MOST_BYTES as usize - 1)?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = 1 + records::line_ends(&bytes[..error.valid_up_to()]);
            Error::Input(format!(
                "line {line} is not UTF-8 text; save the table as CSV in UTF-8, or name its \
                 encoding (--encoding windows-1252)"
            ))
        })?;
        self.parse(text)
    }

    /// Reads a table from its text.
    pub fn parse(&self, text: &str) -> Result<Table> {
        if text.contains('\0') {
            let message = "the file is not text; save the table as CSV in UTF-8, or name its \
                           encoding (--encoding utf-16le)";
            return Err(Error::Input(message.to_owned()));
        }
        let layout = Layout::of(text)?;
        check::limit("the number of columns", layout.names.len(), MOST_COLUMNS)?;
        let mut columns = read_columns(text, &layout)?;
        refuse_totals_row(&columns)?;
        let mark = self.decimal.or_else(|| shared_decimal_mark(&columns));
        columns.iter_mut().for_each(|column| column.likely_mark = mark);
        let title = (layout.title_rows > 0).then(|| {
            format!("the header is on line {}; the text above it is ignored", layout.line)
        });
        Ok(Table::new(columns)?.with_notes(title.into_iter().collect()))
    }

    fn declared_encoding(&self) -> Result<Option<&'static Encoding>> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let expected = "a name such as utf-8, windows-1252 or shift_jis";
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| Error::parameter("the encoding", format!("{label:?}"), expected))?;
        // Declaring UTF-8 to the decoder would replace bad bytes instead of reporting them.
        Ok(Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8))
    }
}

fn read_columns(text: &str, layout: &Layout) -> Result<Vec<Column>> {
    let names = &layout.names;
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let mut columns = vec![Column::from_text("", [""; 0]); names.len()];
    let (mut records, mut lines) = (Records::new(text, layout.separator), Vec::new());
    while let Some(record) = records.next()? {
        if record.line <= layout.line {
            continue;
        }
        if record.len() < named || record.cells().skip(names.len()).any(|cell| !cell.is_empty()) {
            let (line, found) = (record.line, record.len());
            let message = format!("line {line} has {found} cells, but the header has {named}");
            return Err(Error::Input(message));
        }
        let cells = record.cells().chain(std::iter::repeat(""));
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        lines.push(record.line);
    }
    let lines: Arc<[u32]> = lines.into();
    let place = |(index, (column, name)): (usize, (Column, &String))| {
        if !name.is_empty() {
            return Some(column.placed(name, lines.clone()));
        }
        let used = (0..column.len()).any(|row| !column.written(row).is_empty());
        used.then(|| column.placed(&format!("unnamed_{}", index + 1), lines.clone()))
    };
    Ok(columns.into_iter().zip(names).enumerate().filter_map(place).collect())
}

/// A row of sums under the table would be learned as a huge outlier.
fn refuse_totals_row(columns: &[Column]) -> Result<()> {
    const LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "subtotal"];
    for column in columns {
        let Some(last) = column.len().checked_sub(1).filter(|&last| last > 0) else { break };
        let cell = column.written(last);
        if LABELS.contains(&cell.to_lowercase().trim_end_matches(':')) {
            if (0..last).all(|row| column.written(row) != cell) {
                return Err(column.fault(last, "starts a row of totals; remove that row"));
            }
        } else if !cell.is_empty() && !number::is_number(&cell) {
            break;
        }
    }
    Ok(())
}

/// The decimal mark of the columns of numbers that show theirs, if they agree.
fn shared_decimal_mark(columns: &[Column]) -> Option<DecimalMark> {
    let numeric = |column: &&Column| {
        column
            .present()
            .all(|(_, cell)| number::is_number(&cell) || number::stands_for_no_number(&cell))
    };
    columns.iter().filter(|column| column.contains(',')).find(numeric)?;
    let mut marks = columns.iter().filter(numeric).filter_map(number::evident_mark);
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}
