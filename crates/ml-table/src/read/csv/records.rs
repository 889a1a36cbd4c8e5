//! The rows of delimited text, each with the line on which it starts.
//!
//! The `csv` crate does not serve here: it takes a quote after a space for text, accepts a quote that is
//! never closed, miscounts lines, and cannot say where a chunk may be cut without parsing all of it.

use std::borrow::Cow;

use memchr::memchr;
use ml_core::{Error, Result};
use wide::u8x16;

use crate::read::text::{last_line_end, line_ends};
use crate::table::number::is_number;

const MOST_CELL_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub(super) struct Record<'a> {
    /// Without their quotes, but with any spaces.
    pub(super) cells: Vec<Cow<'a, str>>,
    pub(super) line: usize,
    /// Whether it is `""`, as a table of one column writes an empty cell.
    pub(super) is_empty_cell: bool,
    /// All of its text, if that has several lines.
    lines: Option<&'a str>,
}

impl Record<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.trimmed().all(str::is_empty)
    }

    /// Whether two stray quotes have joined rows of `width` cells: each line could be a row by itself, and in a way
    /// that the lines of a real text hardly would.
    #[inline]
    pub(super) fn has_swallowed_rows(&self, separator: u8, width: usize) -> bool {
        const TELLING_SEPARATORS: usize = 8;
        let Some(text) = self.lines.filter(|_| width > 1) else { return false };
        let lines = text.split(['\n', '\r']).filter(|line| !line.is_empty());
        let rows: Vec<Vec<_>> =
            lines.map(|line| line.split(char::from(separator)).collect()).collect();
        let is_numeric = |column: usize| rows.iter().all(|row| is_number(row[column].trim()));
        rows.len() > 1
            && rows.iter().all(|row| row.len() == width)
            && (separator == b'\t'
                || (rows.len() - 1) * (width - 1) >= TELLING_SEPARATORS
                || (0..width).any(is_numeric))
    }

    pub(super) fn trimmed(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.trim())
    }
}

/// The quote that closes the one at `opening`. A doubled quote does not.
fn closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// The separators and line ends of a text, found a block at a time. Cells are too short to be worth a call of
/// `memchr`.
struct Marks {
    /// Where the block starts.
    start: usize,
    /// A bit for each of its marks that has not been passed.
    bits: u64,
}

impl Marks {
    const BLOCK: usize = 64;

    /// Those from `start` on. The text is followed by line ends.
    #[inline(always)]
    fn of(text: &[u8], start: usize, separator: u8) -> Self {
        let (rest, mut padded) = (text.get(start..).unwrap_or_default(), [b'\n'; Self::BLOCK]);
        let block = rest.first_chunk::<{ Self::BLOCK }>().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let bits = block.as_chunks().0.iter().rev().fold(0, |bits, &part| {
            let equal = |byte| u8x16::from_array(part).simd_eq(u8x16::splat(byte));
            bits << 16 | u64::from((equal(separator) | equal(b'\n') | equal(b'\r')).to_bitmask())
        });
        Self { start, bits }
    }

    #[inline(always)]
    fn next(&mut self, text: &[u8], separator: u8) -> usize {
        while self.bits == 0 {
            *self = Self::of(text, self.start + Self::BLOCK, separator);
        }
        let at = self.start + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        at
    }
}

/// Where the last whole row ends. It visits only the quotes, so that one thread keeps many supplied.
pub(super) fn last_row_end(text: &[u8], separator: u8) -> Option<usize> {
    let (mut at, mut end) = (0, None);
    loop {
        // Where all cells are in quotes, the next one opens at once.
        if text[at..].starts_with(&[separator, b'"']) {
            match closing_quote(text, at + 1) {
                Some(last) => at = last + 1,
                None => return end,
            }
            continue;
        }
        let quote = memchr(b'"', &text[at..]).map(|offset| at + offset);
        end = last_line_end(&text[at..quote.unwrap_or(text.len())]).map(|e| at + e).or(end);
        let Some(quote) = quote else { return end };
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ');
        let opens = before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
        match if opens { closing_quote(text, quote) } else { Some(quote) } {
            Some(last) => at = last + 1,
            None => return end,
        }
    }
}

pub(super) struct Records<'a> {
    text: &'a str,
    separator: u8,
    at: usize,
    marks: Marks,
    line: usize,
    record: Record<'a>,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, separator: u8, first_line: usize) -> Self {
        let marks = Marks::of(text.as_bytes(), 0, separator);
        Self { text, separator, at: 0, marks, line: first_line, record: Record::default() }
    }

    /// The next row, blank or not. Cells beyond the first `most` are an error.
    pub(super) fn next(&mut self, most: usize) -> Result<Option<&mut Record<'a>>> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        if start >= bytes.len() {
            return Ok(None);
        }
        self.record.cells.clear();
        self.record.line = self.line;
        loop {
            let cell = self.cell()?;
            if cell.len() > MOST_CELL_BYTES {
                let limit = MOST_CELL_BYTES >> 20;
                return Err(self.fault(&format!("has a cell above the limit of {limit} MiB")));
            }
            if self.record.cells.len() == most {
                return Err(self.fault(&format!("has more columns than the limit of {most}")));
            }
            self.record.cells.push(cell);
            self.at += 1;
            if self.at > bytes.len() || bytes[self.at - 1] != self.separator {
                break;
            }
        }
        self.record.is_empty_cell = bytes.get(start..self.at - 1) == Some(b"\"\"");
        self.record.lines = (self.line > self.record.line).then(|| &self.text[start..self.at - 1]);
        if bytes.get(self.at - 1..=self.at) == Some(b"\r\n") {
            self.at = self.marks.next(bytes, self.separator) + 1;
        }
        self.line += 1;
        Ok(Some(&mut self.record))
    }

    fn fault(&self, complaint: &str) -> Error {
        Error::Input(format!("line {} {complaint}", self.line))
    }

    /// The text up to the next separator or line end, at which it stops.
    #[inline(always)]
    fn bare(&mut self) -> &'a str {
        let start = self.at;
        self.at = self.marks.next(self.text.as_bytes(), self.separator);
        &self.text[start..self.at]
    }

    #[inline(always)]
    fn cell(&mut self) -> Result<Cow<'a, str>> {
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(self.at), Some(b' ')) {
            self.at += 1;
        }
        if matches!(bytes.get(self.at), Some(b'"')) {
            self.quoted()
        } else {
            Ok(self.bare().into())
        }
    }

    #[inline(never)]
    fn quoted(&mut self) -> Result<Cow<'a, str>> {
        const UNCLOSED: &str = "opens a quote that is never closed";
        let opening = self.at;
        // Mostly it closes just before the next separator or line end, and holds no other quote.
        let inner = self.bare()[1..].strip_suffix('"');
        if let Some(inner) =
            inner.filter(|own| own.bytes().fold(true, |all, byte| all & (byte != b'"')))
        {
            return Ok(inner.into());
        }
        let closing =
            closing_quote(self.text.as_bytes(), opening).ok_or_else(|| self.fault(UNCLOSED))?;
        let inner = &self.text[opening + 1..closing];
        let is_plain = !inner.bytes().any(|byte| matches!(byte, b'\n' | b'\r' | b'"'));
        let lines = if is_plain { 0 } else { line_ends(inner.as_bytes()) };
        self.at = closing + 1;
        self.marks = Marks::of(self.text.as_bytes(), self.at, self.separator);
        if !self.bare().trim().is_empty() {
            // The quote that seemed to close it belongs to a later row, which must not be swallowed.
            return if lines > 0 {
                Err(self.fault(UNCLOSED))
            } else {
                Ok(self.text[opening..self.at].into())
            };
        }
        self.line += lines;
        Ok(if is_plain { inner.into() } else { inner.replace("\"\"", "\"").into() })
    }
}
