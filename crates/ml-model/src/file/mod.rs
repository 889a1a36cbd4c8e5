//! The model file: a header and a payload of sections. `docs/model-file.md` describes it.

mod sections;
mod version_1;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ml_core::{Error, Result, check};

use crate::model::{Contents, Model};

/// The version of the model files that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// The high byte and the line end expose a transfer as text.
pub(crate) const MAGIC: [u8; 8] = *b"\x89ml-rs\r\n";
const HEADER_BYTES: usize = 28;

fn header(version: u32, length: u64, checksum: u32) -> Vec<u8> {
    let mut header =
        [&MAGIC[..], &version.to_le_bytes(), &length.to_le_bytes(), &checksum.to_le_bytes()]
            .concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

/// The version, and the payload's length and checksum. The header has its own checksum, so that a changed byte is not
/// mistaken for another format, a newer version or a short file.
fn read_header(bytes: &[u8]) -> Result<(u32, u64, u32)> {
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
    Ok((version, length, checksum))
}

/// The file of this `version` that holds `payload`.
pub fn sealed(version: u32, payload: &[u8]) -> Vec<u8> {
    [&header(version, payload.len() as u64, crc32fast::hash(payload)), payload].concat()
}

impl Model {
    /// The format version of the file that it was read from, or else of the one that it would be saved to.
    pub fn format(&self) -> u32 {
        self.contents.format.unwrap_or(FORMAT_VERSION)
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
        Ok(sealed(FORMAT_VERSION, &sections::write(&self.contents)?))
    }

    /// The model in the contents of a file, checked as by [`load`](Self::load).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (version, length, checksum) = read_header(bytes)?;
        let payload = &bytes[HEADER_BYTES..];
        check::saved(payload.len() as u64 >= length, "the file is cut short")?;
        check::saved(
            crc32fast::hash(payload) == checksum,
            "its contents were changed (the checksum differs)",
        )?;
        let contents =
            if version == 1 { version_1::read(payload)? } else { sections::read(payload)? };
        Self::new(Contents { format: Some(version), ..contents })
    }
}
