//! The model file: a header and a bincode payload. `docs/model-file.md` describes it.

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod layout;
#[cfg(test)]
mod samples;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bincode::config::Config;
use bincode::de::read::{Reader, SliceReader};
use bincode::de::{Decode, Decoder, DecoderImpl};
use bincode::error::DecodeError;
use bincode::serde::Compat;
use ml_core::{Error, Result, check};

use super::{Contents, Model};
use crate::output::write_atomically;

/// The version of the model files that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The high byte and the line end expose a transfer as text.
const MAGIC: [u8; 8] = *b"\x89ml-rs\r\n";
const HEADER_BYTES: usize = 28;
/// The most memory that decoding may claim: 16 GiB.
const DECODE_LIMIT: usize = (u32::MAX as usize).saturating_mul(4);

fn config() -> impl Config {
    bincode::config::standard().with_limit::<DECODE_LIMIT>()
}

fn header(version: u32, length: u64, checksum: u32) -> Vec<u8> {
    let mut header =
        [&MAGIC[..], &version.to_le_bytes(), &length.to_le_bytes(), &checksum.to_le_bytes()]
            .concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

/// The payload's length and checksum. The header has its own checksum, so that a changed byte is not
/// mistaken for another format, a newer version or a short file.
fn read_header(bytes: &[u8]) -> Result<(u64, u32)> {
    let foreign = || Error::Input("the file is not an ml-rs model".to_owned());
    let Some(found) = bytes.get(..HEADER_BYTES) else {
        check::saved(
            !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]),
            "the file is cut short",
        )?;
        return Err(foreign());
    };
    let number = |at: std::ops::Range<usize>| {
        found[at].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    let (version, length, checksum) = (number(8..12) as u32, number(12..20), number(20..24) as u32);
    let expected = header(version, length, checksum);
    if !found.starts_with(&MAGIC) && found[MAGIC.len()..] != expected[MAGIC.len()..] {
        return Err(foreign());
    }
    check::saved(found == expected, "its header was changed (the checksum differs)")?;
    if version > FORMAT_VERSION {
        return Err(Error::Input(format!(
            "the model is from a newer version of ml-rs: its format is {version}, and this version \
             reads up to {FORMAT_VERSION}"
        )));
    }
    Ok((length, checksum))
}

/// The contents, and whether bytes follow them.
fn decode(payload: &[u8]) -> Result<(Contents, bool), DecodeError> {
    // One byte decodes to at most 16. Using up the rest of the limit keeps a damaged length from
    // allocating gigabytes.
    let mut decoder = DecoderImpl::new(SliceReader::new(payload), config(), ());
    decoder.claim_bytes_read(DECODE_LIMIT.saturating_sub(payload.len().saturating_mul(16)))?;
    let Compat(contents) = Compat::decode(&mut decoder)?;
    Ok((contents, decoder.reader().peek_read(1).is_some()))
}

impl Model {
    /// Writes the model to a file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// Reads a model file. One that is cut short, changed or from a newer version is an error that says
    /// which.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let failed = |error| Error::io(path.as_ref(), &error);
        let (mut file, mut bytes) = (File::open(&path).map_err(failed)?, Vec::new());
        // The header first, so that a large file of another kind is refused unread.
        file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
        read_header(&bytes)?;
        file.read_to_end(&mut bytes).map_err(failed)?;
        Self::from_bytes(&bytes)
    }

    /// The contents of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let payload = bincode::serde::encode_to_vec(&self.0, config())
            .map_err(|error| Error::Unsupported(format!("the model cannot be saved: {error}")))?;
        Ok([header(FORMAT_VERSION, payload.len() as u64, crc32fast::hash(&payload)), payload]
            .concat())
    }

    /// The model in the contents of a file, checked as by [`load`](Self::load).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (length, checksum) = read_header(bytes)?;
        let payload = &bytes[HEADER_BYTES..];
        check::saved(payload.len() as u64 >= length, "the file is cut short")?;
        check::saved(
            crc32fast::hash(payload) == checksum,
            "its contents were changed (the checksum differs)",
        )?;
        let (contents, has_more) = decode(payload).map_err(|error| {
            let fault = match error {
                DecodeError::OtherString(message) => message,
                other => other.to_string(),
            };
            let prefix = Error::Damaged(String::new()).to_string();
            Error::Damaged(fault.trim_start_matches(&prefix).to_owned())
        })?;
        check::saved(!has_more, "there are bytes after the model")?;
        Self::new(contents)
    }
}
