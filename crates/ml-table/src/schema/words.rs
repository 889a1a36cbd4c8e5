//! The words among a column's numbers or dates, which a model gets as a category beside them.

use ml_core::Result;
use serde::{Deserialize, Serialize};

use super::Levels;
use crate::Column;
use crate::table::letters::BARE;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Words(pub(super) Levels);

impl Words {
    /// The `word` of each cell, unless all have the same. Fails at a word that is more likely from a row that
    /// holds no data: the column's own name, or its only word if that is in the first or last line.
    pub(super) fn of(column: &Column, word: impl Fn(&str) -> String) -> Result<Option<Self>> {
        let values = column.tally();
        let words: Vec<_> = values.iter().map(|value| word(&value.text)).collect();
        // A unit may have a digit, as `m2` has.
        let is_word = |own: &str| {
            own.starts_with(|c: char| c.is_alphabetic() || c == '(') && own.ends_with(BARE)
        };
        let odd = values
            .iter()
            .zip(&words)
            .filter(|(_, own)| !own.is_empty() && (!own.contains(BARE) || is_word(own)));
        let odd: Vec<_> = odd.map(|pair| pair.0).collect();
        let is_at_edge = |row: usize| {
            column.lines.as_ref().is_some_and(|lines| lines.line(row).is_some())
                && (row == 0 || row + 1 == column.len())
        };
        let header =
            values.iter().find(|value| value.text == column.name() && word(&value.text) != BARE);
        let lone = odd
            .first()
            .filter(|only| odd.len() == 1 && only.count == 1 && is_at_edge(only.first_row));
        if let Some(value) = header.or(lone.copied()) {
            return Err(column.stray(value.first_row, "is unlike the rest of its column"));
        }
        let levels = Levels::of(&Column::from_text("", &words))?;
        let is_plain =
            levels.names().iter().all(|name| name.contains(BARE)) && levels.names().len() < 2;
        match values.iter().zip(&words).find(|(_, own)| !own.is_empty()) {
            Some((first, _)) if !words.iter().any(|own| own.contains(BARE)) => {
                Err(column
                    .fault(first.first_row, "is not of the column's type, nor is any other cell"))
            }
            _ => Ok((!is_plain).then_some(Self(levels))),
        }
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.0.coder(false, false, |code| code.is_some())(word)
    }
}
