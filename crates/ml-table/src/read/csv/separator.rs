//! Finding the separator.

use std::collections::BTreeMap;

use super::records::Records;
use crate::read::MOST_COLUMNS;

/// Where two fit equally well, the later is meant, because it is the rarer inside cells.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 50;

/// The separator that a first line of `sep=;` declares.
pub(super) fn declared(start: &[u8]) -> Option<u8> {
    match start.strip_prefix(b"\"").unwrap_or(start) {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n' | b'"', ..] => Some(*separator),
        _ => None,
    }
    .filter(|&byte| byte == b'\t' || byte.is_ascii_punctuation() && byte != b'"')
}

/// The most of the first rows that `separator` cuts into the same number of cells, and how many it leaves whole.
fn agreement(text: &str, separator: u8) -> (usize, usize) {
    let (mut records, mut rows) = (Records::new(text, separator, 1), BTreeMap::new());
    for _ in 0..SAMPLE_ROWS {
        match records.next(MOST_COLUMNS) {
            Ok(Some(record)) if record.is_blank() => {}
            Ok(Some(record)) => *rows.entry(record.cells.len()).or_insert(0) += 1,
            Ok(None) => break,
            // Reading will name the fault.
            Err(_) if rows.is_empty() && text.contains(char::from(separator)) => return (1, 0),
            Err(_) => break,
        }
    }
    let whole = rows.remove(&1).unwrap_or(0);
    (rows.into_values().max().unwrap_or(0), whole)
}

/// The separator on which most rows agree. A file that `is_tsv` by its name has tabs, unless it has none and
/// another cuts every row.
pub(super) fn of(start: &[u8], is_tsv: bool) -> u8 {
    declared(start).unwrap_or_else(|| {
        let text = String::from_utf8_lossy(start);
        let scores = SEPARATORS.map(|separator| (separator, agreement(&text, separator)));
        // In a single column, a few cells may have any character.
        let best = scores
            .into_iter()
            .filter(|(_, (cut, whole))| *cut > 0 && 2 * cut >= *whole)
            .max_by_key(|score| score.1.0);
        match best {
            Some((separator, (_, whole))) if !is_tsv || whole == 0 && !text.contains('\t') => {
                separator
            }
            _ if is_tsv => b'\t',
            _ => b',',
        }
    })
}
