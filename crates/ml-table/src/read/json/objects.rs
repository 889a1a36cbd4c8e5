//! Cutting a text into its outermost objects, which threads can then parse independently.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use memchr::{memchr_iter, memchr3};
use ml_core::{Error, Result};

use crate::read::{Bytes, MOST_ROW_BYTES, unreadable};

const BATCH_BYTES: usize = 1 << 21;

pub(super) struct Object<'a> {
    /// The one on which it starts.
    pub(super) line: usize,
    bytes: &'a [u8],
}

impl Object<'_> {
    /// With `null` for each `NaN`, as which Python writes a missing number.
    pub(super) fn text(&self) -> Cow<'_, [u8]> {
        if !memchr_iter(b'N', self.bytes).any(|at| self.bytes[at..].starts_with(b"NaN")) {
            return self.bytes.into();
        }
        let (mut text, mut is_quoted, mut is_escaped) = (Vec::new(), false, false);
        for &byte in self.bytes {
            text.push(byte);
            match byte {
                _ if std::mem::take(&mut is_escaped) => {}
                b'"' => is_quoted = !is_quoted,
                b'\\' => is_escaped = true,
                b'N' if !is_quoted && text.ends_with(b"NaN") => {
                    text.splice(text.len() - 3.., *b"null");
                }
                _ => {}
            }
        }
        text.into()
    }
}

/// The length of the object with which `text` starts, if it is closed.
fn object_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut is_quoted, mut end) = (1, false, 1);
    while depth > 0 {
        let at = end + memchr3(b'{', b'}', b'\\', text.get(end..)?)?;
        is_quoted ^= memchr_iter(b'"', &text[end..at]).count() % 2 == 1;
        end = at + 1;
        match text[at] {
            b'\\' => end += 1,
            _ if is_quoted => {}
            b'{' => depth += 1,
            _ => depth -= 1,
        }
    }
    Some(end)
}

pub(super) struct Objects<'a> {
    bytes: Bytes<'a>,
    has_ended: bool,
    text: Vec<u8>,
    /// The line and the place in the text of each object of the batch.
    found: Vec<(usize, Range<usize>)>,
    /// How far the text has been searched, and the line there.
    at: usize,
    line: usize,
    is_in_list: bool,
    has_list: bool,
}

impl<'a> Objects<'a> {
    pub(super) fn new(bytes: Bytes<'a>) -> Self {
        let (has_ended, text, found, at, is_in_list, has_list) = Default::default();
        Self { bytes, has_ended, text, found, at, line: 1, is_in_list, has_list }
    }

    pub(super) fn batch(&self) -> Vec<Object<'_>> {
        let object = |(line, span): &(usize, Range<usize>)| Object {
            line: *line,
            bytes: &self.text[span.clone()],
        };
        self.found.iter().map(object).collect()
    }

    /// Whether the batch is one object, in no list and with nothing after it.
    pub(super) fn is_lone(&self) -> bool {
        self.found.len() == 1 && !self.has_list && self.has_ended && self.at == self.text.len()
    }

    /// Finds the next batch, if there is one. A fault after an object waits, since that may be its cause.
    pub(super) fn advance(&mut self) -> Result<bool> {
        self.found.clear();
        let mut searched = self.search();
        while self.found.len() < 2 && !self.has_ended && searched.is_ok() {
            let kept = self.found.last().map_or(0, |own| own.1.end);
            self.text.drain(kept..std::mem::replace(&mut self.at, kept));
            let wanted = BATCH_BYTES.max(self.text.len() - self.at);
            let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.text);
            self.has_ended = read.map_err(unreadable)? < wanted;
            searched = self.search();
        }
        if self.found.is_empty() { searched.map(|()| false) } else { Ok(true) }
    }

    /// Goes on to the end of the text, or to an object that is not all there yet.
    fn search(&mut self) -> Result<()> {
        while let Some(&byte) = self.text.get(self.at) {
            let rest = &self.text[self.at..];
            let mut length = 1;
            match byte {
                b'{' => {
                    let closed = object_length(rest);
                    length = closed.unwrap_or(rest.len());
                    if length > MOST_ROW_BYTES {
                        return Err(Error::Input(format!(
                            "line {} starts an object above the limit of {} MiB; write a record for each row",
                            self.line,
                            MOST_ROW_BYTES >> 20
                        )));
                    } else if closed.is_none() && !self.has_ended {
                        return Ok(());
                    }
                    self.found.push((self.line, self.at..self.at + length));
                    self.line += memchr_iter(b'\n', &rest[..length]).count();
                }
                b'[' if !self.is_in_list => (self.is_in_list, self.has_list) = (true, true),
                b']' if self.is_in_list => self.is_in_list = false,
                b'\n' => self.line += 1,
                _ if byte == b',' || byte.is_ascii_whitespace() => {}
                _ => {
                    return Err(Error::Input(format!(
                        "line {} has something other than a record such as {{\"age\": 31}}",
                        self.line
                    )));
                }
            }
            self.at += length;
        }
        if self.has_ended && self.is_in_list {
            return Err(Error::Input("the list of records is never closed".to_owned()));
        }
        Ok(())
    }
}
