//! A stream of text, cut between rows into chunks that threads can parse independently.

use std::io::Read;

use memchr::{memchr, memchr_iter, memrchr2};
use ml_core::{Error, Result};

use super::{Bytes, MOST_ROW_BYTES, unreadable};

/// Small enough for a core's cache.
pub(super) const CHUNK_BYTES: usize = 1 << 18;
/// It does not depend on the threads, so that neither do the batches.
pub(super) const CHUNKS_IN_BATCH: usize = 8;

/// Counts LF, CR and CRLF alike.
pub(super) fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', text).count() + lone_returns.count()
}

/// Where the last whole line ends.
pub(super) fn last_line_end(text: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', text).map(|at| at + 1)
}

/// Whole rows.
pub(super) struct Chunk {
    bytes: Vec<u8>,
    pub(super) first_line: usize,
}

impl Chunk {
    pub(super) fn text(&self) -> Result<&str> {
        if memchr(0, &self.bytes).is_some() {
            let message = "the file is not text; save the table as CSV in UTF-8, or name its \
                           encoding (--encoding utf-16le)";
            return Err(Error::Input(message.to_owned()));
        }
        str::from_utf8(&self.bytes).map_err(|error| {
            let line = self.first_line + line_ends(&self.bytes[..error.valid_up_to()]);
            Error::Input(format!(
                "line {line} is not UTF-8 text; save the table as CSV in UTF-8, or name its \
                 encoding (--encoding windows-1252)"
            ))
        })
    }
}

pub(super) struct Text<'a> {
    bytes: Bytes<'a>,
    /// Read, but not yet in a chunk.
    ahead: Vec<u8>,
    ended: bool,
    line: usize,
}

impl<'a> Text<'a> {
    pub(super) fn new(bytes: Bytes<'a>) -> Self {
        Self { bytes, ahead: Vec::new(), ended: false, line: 1 }
    }

    /// About `size` bytes or more, up to where `row_end` says that the last whole row ends.
    pub(super) fn look_ahead(
        &mut self,
        mut size: usize,
        row_end: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<&[u8]> {
        loop {
            let wanted = size.saturating_sub(self.ahead.len());
            if !self.ended {
                self.ahead.reserve_exact(wanted);
                let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.ahead);
                self.ended = read.map_err(unreadable)? < wanted;
            }
            if self.ended {
                return Ok(&self.ahead);
            }
            // A last CR may be half of a CRLF.
            if let Some(end) = row_end(self.ahead.strip_suffix(b"\r").unwrap_or(&self.ahead)) {
                return Ok(&self.ahead[..end]);
            }
            if size >= MOST_ROW_BYTES {
                return Err(Error::Input(format!(
                    "line {} starts a row above the limit of {} MiB, or opens a quote that is never closed",
                    self.line,
                    MOST_ROW_BYTES >> 20
                )));
            }
            size = MOST_ROW_BYTES.min(2 * size);
        }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.ended && self.ahead.is_empty()
    }

    /// The next chunks, of about `size` bytes each.
    pub(super) fn chunks(
        &mut self,
        count: usize,
        size: usize,
        row_end: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        while chunks.len() < count && !self.is_at_end() {
            let end = self.look_ahead(size, &row_end)?.len();
            let rest = self.ahead.split_off(end);
            let bytes = std::mem::replace(&mut self.ahead, rest);
            let first_line = self.line;
            self.line += line_ends(&bytes);
            chunks.push(Chunk { bytes, first_line });
        }
        Ok(chunks)
    }
}
