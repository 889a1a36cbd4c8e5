//! The line of its file on which each row starts.

/// Only the rows that do not start on the line after the row before are stored.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lines {
    /// Such a row, and its line.
    jumps: Vec<(usize, usize)>,
    rows: usize,
    /// Whether the file has no lines, so that these are the numbers of its rows.
    counts_rows: bool,
}

impl Lines {
    /// The rows of a batch that starts at row `first` of a file without lines.
    #[cfg(feature = "arrow")]
    pub(crate) fn rows_from(first: usize, rows: usize) -> Self {
        Self { jumps: vec![(0, first)], rows, counts_rows: true }
    }

    pub(crate) fn push(&mut self, line: usize) {
        if self.jumps.last().is_none_or(|&(row, start)| start + (self.rows - row) != line) {
            self.jumps.push((self.rows, line));
        }
        self.rows += 1;
    }

    pub(crate) fn concat(all: &[&Self]) -> Self {
        let mut lines =
            Self { counts_rows: all.iter().any(|own| own.counts_rows), ..Self::default() };
        all.iter().for_each(|own| lines.append(own));
        lines
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.jumps.extend(other.jumps.iter().map(|&(row, line)| (self.rows + row, line)));
        self.rows += other.rows;
    }

    #[cfg(feature = "csv")]
    pub(crate) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    fn of(&self, row: usize) -> usize {
        let (first, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= row) - 1];
        line + (row - first)
    }

    pub(crate) fn line(&self, row: usize) -> Option<usize> {
        (!self.counts_rows).then(|| self.of(row))
    }

    pub(crate) fn place(&self, row: usize) -> String {
        format!("{} {}", if self.counts_rows { "row" } else { "line" }, self.of(row))
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut lines = Self { counts_rows: self.counts_rows, ..Self::default() };
        rows.iter().for_each(|&row| lines.push(self.of(row)));
        lines
    }
}
