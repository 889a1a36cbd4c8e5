//! Errors that name the line, the column and the text of a cell.

use ml_core::Error;

use super::Column;

impl Column {
    /// Where a row stands: `line 12` of its file, or `row 11` if the column was built in memory.
    #[doc(hidden)]
    pub fn place(&self, row: usize) -> String {
        self.lines.as_ref().map_or_else(|| format!("row {row}"), |lines| lines.place(row))
    }

    /// An error about one cell, which names its line, column and text before the `complaint`.
    #[doc(hidden)]
    pub fn fault(&self, row: usize, complaint: &str) -> Error {
        const MOST_SHOWN: usize = 40;
        let place = self.place(row);
        let mut cell = self.written(row).into_owned();
        if let Some((cut, _)) = cell.char_indices().nth(MOST_SHOWN) {
            cell.replace_range(cut.., "…");
        }
        Error::Input(format!("{place}, column {:?}: {cell:?} {complaint}", self.name()))
    }

    /// As [`fault`](Self::fault), for a word where a number or date should be, which in the first or last
    /// row may be no data at all.
    pub(crate) fn stray(&self, row: usize, complaint: &str) -> Error {
        // A unit may have one digit, as `m2` has.
        let is_worded = self.written(row).chars().filter(|c| c.is_numeric()).count() < 2;
        let what = match self.lines.as_ref().and_then(|lines| lines.line(row)) {
            Some(line) if is_worded && self.written(row) == self.name() => Some((line, "a header")),
            Some(line) if is_worded && row == 0 => Some((line, "a row of units")),
            Some(line) if is_worded && row + 1 == self.len() => Some((line, "a footer")),
            _ => None,
        };
        let hint = what.map(|(line, what)| format!(" (if it is in {what}: --skip-line {line})"));
        self.fault(row, &format!("{complaint}{}", hint.unwrap_or_default()))
    }
}
