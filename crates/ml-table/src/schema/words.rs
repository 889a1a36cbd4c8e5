//! The words among a column's numbers or dates, which a model gets as a category beside them.

use ml_core::Result;
use serde::{Deserialize, Serialize};

use super::Levels;
use crate::Column;
use crate::table::distinct::Tallied;
use crate::table::letters::BARE;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Words(pub(super) Levels);

impl Words {
    /// The `word` of each cell, unless all have the same. Fails at a word that is more likely from a row that
    /// holds no data: a repeated header, a row of units or a footer.
    pub(super) fn of(column: &Column, word: impl Fn(&str) -> String) -> Result<Option<Self>> {
        let is_bare = |cell: &str| ["", BARE].contains(&word(cell).as_str());
        if column
            .as_written()
            .is_some_and(|own| own.decimals().next().is_none() && own.texts().all(is_bare))
        {
            return Ok(None);
        }
        let values = column.tally();
        let words: Vec<_> = values.iter().map(|value| word(&value.text)).collect();
        let is_in_wordy_line = |row: usize| {
            let line = column.lines.as_ref().and_then(|lines| lines.line(row));
            line.is_some() && column.hints.wordy_lines.contains(&line)
        };
        let is_no_data = |(value, own): &(&Tallied<'_>, &String)| {
            let is_alone =
                || value.count == 1 && words.iter().filter(|other| other == own).count() == 1;
            !["", BARE].contains(&own.as_str())
                && (value.text == column.name() || is_in_wordy_line(value.first_row) && is_alone())
        };
        if let Some((value, _)) = values.iter().zip(&words).find(is_no_data) {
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
