//! What the readers of binary formats share, whose decoding is other crates' work.

use std::fmt::Display;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ml_core::{Error, Result};

use super::{Bytes, unreadable};

/// The most of a stream that is held because its index comes last.
const MOST_HELD_BYTES: u64 = 2 << 30;

/// The error for a damaged file of this `kind`.
pub(super) fn damaged(kind: &str, why: impl Display) -> Error {
    // It may quote any amount of the file.
    let why: String = why.to_string().replace(char::is_control, " ").chars().take(200).collect();
    Error::Input(format!("the {kind} is damaged: {why}"))
}

/// Those crates panic on some damaged files. A reader is not used again after an error.
pub(super) fn guarded<T>(kind: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(damaged(kind, "its parts do not fit together")))
}

pub(super) fn held(stream: Bytes<'_>) -> Result<Vec<u8>> {
    let mut contents = Vec::new();
    stream.take(MOST_HELD_BYTES + 1).read_to_end(&mut contents).map_err(unreadable)?;
    if contents.len() as u64 > MOST_HELD_BYTES {
        let limit = MOST_HELD_BYTES >> 30;
        return Err(Error::Input(format!(
            "the file must be held whole, but is above the limit of {limit} GiB for that"
        )));
    }
    Ok(contents)
}
