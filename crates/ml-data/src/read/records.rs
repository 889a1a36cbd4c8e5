//! The rows of delimited text, each with the line on which it starts.

use std::io::{Chain, Read};

use csv::{Reader, ReaderBuilder, StringRecord};
use ml_core::{Error, Result};

/// The parser accepts a quote that is never closed, and takes the rest of the file for one cell.
/// This last row, which no text contains, shows whether that happened.
const END_MARK: &str = "\n\0";

pub(super) struct Records<'a> {
    text: &'a [u8],
    reader: Reader<Chain<&'a [u8], &'static [u8]>>,
    record: Record,
    /// Where the current record starts.
    offset: usize,
}

#[derive(Clone)]
pub(super) struct Record {
    fields: StringRecord,
    pub(super) line: u32,
}

impl Record {
    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| {
            let cell = field.trim();
            // The parser leaves the quotes on a cell that follows a space.
            let quoted = || cell.strip_prefix('"')?.strip_suffix('"');
            if field.starts_with(' ') { quoted().unwrap_or(cell) } else { cell }
        })
    }
}

/// Counts LF, CR and CRLF alike, as the parser's own line numbers do not.
pub(super) fn line_ends(text: &[u8]) -> u32 {
    let ends_line =
        |at: usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    (0..text.len()).map(|at| u32::from(ends_line(at))).sum()
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        let text = text.as_bytes();
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.chain(END_MARK.as_bytes()));
        Self { text, reader, record: Record { fields: StringRecord::new(), line: 1 }, offset: 0 }
    }

    /// The next row that is not blank.
    pub(super) fn next(&mut self) -> Result<Option<&Record>> {
        loop {
            let mut start = (self.reader.position().byte() as usize).min(self.text.len());
            let more = self.reader.read_record(&mut self.record.fields);
            if !more.map_err(|error| Error::Input(error.to_string()))?
                || &self.record.fields[0] == "\0"
            {
                return Ok(None);
            }
            start += self.text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.record.line += line_ends(&self.text[self.offset..start]);
            self.offset = start;
            if self.record.fields.as_slice().ends_with(END_MARK) {
                let line = self.record.line;
                return Err(Error::Input(format!(
                    "line {line} opens a quote that is never closed"
                )));
            }
            if self.record.cells().any(|cell| !cell.is_empty()) {
                return Ok(Some(&self.record));
            }
        }
    }
}
