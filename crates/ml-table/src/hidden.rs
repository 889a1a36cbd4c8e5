//! Hashes in place of the levels and terms that so few rows have that they could name someone.

use std::hash::Hasher;

/// A level or term from fewer rows is stored only as a hash.
pub(crate) const FEWEST_ROWS: usize = 10;
/// A column with no more levels than this holds kinds of thing, and not people.
pub(crate) const MOST_OPEN_LEVELS: usize = 20;
const PREFIX: &str = "#hidden:";

/// SipHash-2-4 of the `text`, with the key (`domain`, 0).
pub(crate) fn hash(domain: u64, text: &str) -> u64 {
    // Its successor in the standard library may change its algorithm, which a file cannot follow.
    #[allow(deprecated)]
    let mut hasher = std::hash::SipHasher::new_with_keys(domain, 0);
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// What is stored in place of the text that has this `hash`.
pub(crate) fn name(hash: u64) -> String {
    format!("{PREFIX}{hash:016x}")
}

/// The hash that `name` stands for, if it does.
pub(crate) fn hash_in(name: &str) -> Option<u64> {
    u64::from_str_radix(name.strip_prefix(PREFIX).filter(|digits| digits.len() == 16)?, 16).ok()
}

/// Whether the name of a level, a term or a feature is or holds a hash, which tells a reader nothing.
pub fn is_hidden(name: &str) -> bool {
    name.contains(PREFIX)
}
