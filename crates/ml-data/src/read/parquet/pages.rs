//! The `parquet` crate allocates whatever a page's header claims, so one damaged number could cost gigabytes.
//! This looks at each header first.

use std::io::{Chain, Cursor, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};

/// A page of this size passes whatever the file's index says, which some writers get wrong.
const HARMLESS_BYTES: u64 = 1 << 24;
/// Enough for the five numbers that a header starts with.
const PEEKED_BYTES: u64 = 64;

/// A file whose pages must be no larger than its index allows.
pub(super) struct Checked<R> {
    file: R,
    most_bytes: u64,
}

impl<R> Checked<R> {
    pub(super) fn new(file: R, index: &ParquetMetaData) -> Self {
        let chunks = index.row_groups().iter().flat_map(|group| group.columns());
        let sizes = chunks.filter_map(|chunk| u64::try_from(chunk.uncompressed_size()).ok());
        Self { file, most_bytes: sizes.fold(HARMLESS_BYTES, u64::max) }
    }
}

/// The next field of a struct in Thrift's compact form, if it is the integer that follows the last.
fn next_integer(header: &mut &[u8]) -> Option<u64> {
    let digits = header.strip_prefix(b"\x15")?;
    let (digits, rest) = digits.split_at(digits.iter().position(|byte| byte & 0x80 == 0)? + 1);
    *header = rest;
    let add =
        |value: u64, byte: &u8| value.saturating_mul(128).saturating_add((byte & 0x7f).into());
    Some(digits.iter().rev().fold(0, add) / 2)
}

/// The bytes that a page has once it is decompressed, and the number of values if it is a dictionary.
fn claims(mut header: &[u8]) -> Option<(u64, u64)> {
    const DICTIONARY: u64 = 2;
    let (page_type, bytes) = (next_integer(&mut header)?, next_integer(&mut header)?);
    // The compressed size, and perhaps a checksum, come before the struct of the page's type.
    while next_integer(&mut header).is_some() {}
    let values = header.get(1..).and_then(|mut inner| next_integer(&mut inner));
    Some((bytes, values.filter(|_| page_type == DICTIONARY).unwrap_or(0)))
}

impl<R: Length> Length for Checked<R> {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl<R: ChunkReader> ChunkReader for Checked<R> {
    type T = Chain<Cursor<Vec<u8>>, R::T>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let (mut rest, mut header) = (self.file.get_read(start)?, Vec::new());
        rest.by_ref().take(PEEKED_BYTES).read_to_end(&mut header)?;
        match claims(&header) {
            Some((bytes, values)) if bytes > self.most_bytes || values > 8 * bytes + 1 => {
                Err(ParquetError::General("a page claims more than it can hold".to_owned()))
            }
            _ => Ok(Cursor::new(header).chain(rest)),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file.get_bytes(start, length)
    }
}
