//! Hashes in place of the levels and terms that so few rows have that they could name someone.

/// A level or term from fewer rows is stored only as a hash.
pub(crate) const FEWEST_ROWS: usize = 10;
/// A column with no more levels than this holds kinds of thing, and not people.
pub(crate) const MOST_OPEN_LEVELS: usize = 20;
const PREFIX: &str = "#hidden:";

pub(crate) fn hash(domain: u32, text: &str) -> u64 {
    ml_core::fingerprint::saved(domain, text.as_bytes())
}

/// What is stored in place of the text that has these `hashes`.
pub(crate) fn name(hashes: impl IntoIterator<Item = u64>) -> String {
    hashes.into_iter().fold(PREFIX.to_owned(), |name, hash| format!("{name}{hash:016x}"))
}

/// The hashes that `name` stands for, if it does.
pub(crate) fn hashes_in(name: &str) -> impl Iterator<Item = u64> {
    let digits = name.strip_prefix(PREFIX).unwrap_or_default();
    (0..digits.len() / 16)
        .map_while(|at| u64::from_str_radix(digits.get(16 * at..16 * (at + 1))?, 16).ok())
}

/// Whether the name of a level, a term or a feature is or holds a hash, which tells a reader nothing.
pub fn is_hidden(name: &str) -> bool {
    name.contains(PREFIX)
}
