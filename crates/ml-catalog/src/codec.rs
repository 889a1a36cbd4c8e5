//! The one encoding of saved models: bincode's standard one, with a bound on what damage can allocate.

use bincode::config::Config;
use bincode::de::read::{self, BorrowReader};
use bincode::de::{BorrowDecode, Decoder, DecoderImpl};
use bincode::error::DecodeError;
use bincode::serde::BorrowCompat;
use ml_core::{Error, Result, check};
use serde::{Deserialize, Serialize, Serializer};

/// The most memory that decoding may claim: 16 GiB.
const DECODE_LIMIT: usize = (u32::MAX as usize).saturating_mul(4);
/// Starts the message about something that is sound, but unknown here. Serde passes errors on as text.
const UNKNOWN: &str = "the model needs ";

fn config() -> impl Config {
    bincode::config::standard().with_limit::<DECODE_LIMIT>()
}

/// The bytes of `value`.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, config())
        .map_err(|error| Error::Unsupported(format!("the model cannot be saved: {error}")))
}

/// The value that takes all of `bytes`.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    Reader::new(bytes).read_all(Reader::read)
}

/// The error for a file that needs `what` to open.
#[doc(hidden)]
pub fn needs(what: std::fmt::Arguments<'_>) -> Error {
    Error::Unsupported(format!("{UNKNOWN}{what}"))
}

/// Saved contents with a name and the version of their layout, as a node or a section of a file has.
#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub struct Named<'a> {
    pub name: &'a str,
    pub version: u32,
    #[serde(serialize_with = "as_bytes")]
    pub contents: &'a [u8],
}

fn as_bytes<S: Serializer>(bytes: &&[u8], writer: S) -> Result<S::Ok, S::Error> {
    writer.serialize_bytes(bytes)
}

/// Bytes from which values are decoded one after another.
#[derive(Debug, Clone)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Starts at the first of the `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The next value.
    pub fn read<T: Deserialize<'a>>(&mut self) -> Result<T> {
        // One byte decodes to at most 16. Using up the rest of the limit keeps a damaged length from
        // allocating gigabytes.
        let spare = DECODE_LIMIT.saturating_sub(self.0.len().saturating_mul(16));
        let mut decoder = DecoderImpl::new(self.clone(), config(), ());
        let value = decoder
            .claim_bytes_read(spare)
            .and_then(|()| BorrowCompat::borrow_decode(&mut decoder));
        *self = decoder.reader().clone();
        value.map(|value| value.0).map_err(fault)
    }

    /// What `read` makes of all that is left.
    pub fn read_all<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        check::saved(self.0.is_empty(), "there are bytes after the model").map(|()| value)
    }
}

fn fault(error: DecodeError) -> Error {
    let damaged = Error::Damaged(String::new()).to_string();
    match error {
        DecodeError::OtherString(message) if message.starts_with(UNKNOWN) => {
            Error::Unsupported(message)
        }
        DecodeError::OtherString(message) => {
            Error::Damaged(message.trim_start_matches(&damaged).into())
        }
        other => Error::Damaged(other.to_string()),
    }
}

// bincode's own reader of slices does not tell how far it has come.
impl read::Reader for Reader<'_> {
    #[inline]
    fn read(&mut self, bytes: &mut [u8]) -> Result<(), DecodeError> {
        self.take_bytes(bytes.len()).map(|taken| bytes.copy_from_slice(taken))
    }
}

impl<'a> BorrowReader<'a> for Reader<'a> {
    #[inline]
    fn take_bytes(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        let additional = length.saturating_sub(self.0.len());
        self.0.split_off(..length).ok_or(DecodeError::UnexpectedEnd { additional })
    }
}
