//! Finding the separator and the header.

use csv_nose::Sniffer;
use ml_core::{Error, Result};

use super::records::{Record, Records};
use crate::table::number::is_number;

const SEPARATORS: &[u8] = b",;\t|";
const SAMPLE_BYTES: usize = 1 << 20;
const SAMPLE_ROWS: usize = 100;

pub(super) struct Layout {
    pub(super) separator: u8,
    pub(super) names: Vec<String>,
    /// The line on which the header starts.
    pub(super) line: u32,
    /// The rows above the header that are not blank.
    pub(super) title_rows: usize,
}

impl Layout {
    pub(super) fn of(text: &str) -> Result<Self> {
        let declared = match text.as_bytes() {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(*separator),
            _ => None,
        };
        let separator = declared.unwrap_or_else(|| sniff_separator(text));
        let (mut records, mut sample) = (Records::new(text, separator), Vec::new());
        while sample.len() < SAMPLE_ROWS
            && let Some(record) = records.next()?
        {
            if declared.is_none() || record.line > 1 {
                sample.push(record.clone());
            }
        }
        let title_rows = title_rows(&sample);
        let header = sample.get(title_rows).ok_or(Error::Input("the file is empty".to_owned()))?;
        let names = header.cells().map(str::to_owned).collect();
        Ok(Self { separator, names, line: header.line, title_rows })
    }
}

fn sniff_separator(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let sniffed =
        Sniffer::new().sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
    // A single column has no separator, so the sniffer offers a space or the like.
    sniffed.ok().filter(|separator| SEPARATORS.contains(separator)).unwrap_or(b',')
}

/// How many rows stand above the header: those with few cells, if a full row of names follows.
fn title_rows(sample: &[Record]) -> usize {
    let filled = |record: &Record| record.cells().filter(|cell| !cell.is_empty()).count();
    let width = sample.iter().map(filled).max().unwrap_or(0);
    let is_title = |record: &&Record| {
        // A table saved with its row numbers has a blank first name.
        let starts_blank = record.cells().next() == Some("");
        (2 * filled(record) <= width || filled(record) == 2 && width == 3) && !starts_blank
    };
    let titles = sample.iter().take_while(is_title).count();
    match sample.get(titles) {
        Some(header) if !header.cells().any(is_number) && titles + 1 < sample.len() => titles,
        _ => 0,
    }
}
