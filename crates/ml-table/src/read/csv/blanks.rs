//! Lines without any cell. Whether one is a row depends on whether data follows it.
//!
//! Programs write a row of missing cells as bare separators, and output that is to line up with the input
//! needs that row. Spreadsheets write the same below a table, where it is no row.

/// Some lines of a file.
#[derive(Clone, Copy, Default)]
struct Count {
    lines: usize,
    first: usize,
}

impl Count {
    fn add(&mut self, other: Self) {
        let first = if self.lines == 0 { other.first } else { self.first };
        *self = Self { lines: self.lines + other.lines, first };
    }

    fn of(lines: &[usize]) -> Self {
        Self { lines: lines.len(), first: lines.first().copied().unwrap_or(0) }
    }

    fn note(self, what: &str) -> Option<String> {
        (self.lines > 0)
            .then(|| format!("{what}: {} (the first is line {})", self.lines, self.first))
    }
}

/// The blank lines of a stretch of a file.
#[derive(Default)]
pub(super) struct Blanks {
    /// Since the last data, the lines that have a separator for every column.
    waiting_rows: Vec<usize>,
    /// Since the last data, the other lines that could be mistaken for rows.
    waiting_others: Count,
    rows: Count,
    others: Count,
}

impl Blanks {
    /// Takes a blank line that has `found` cells, in a table of `width` columns.
    pub(super) fn push(&mut self, line: usize, found: usize, width: usize) {
        if found >= width.max(2) {
            self.waiting_rows.push(line);
        } else if found > 1 || width == 1 {
            self.waiting_others.add(Count::of(&[line]));
        }
    }

    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        !self.waiting_rows.is_empty() || self.waiting_others.lines > 0
    }

    /// The lines that are rows, now that data has followed them.
    pub(super) fn settle(&mut self) -> Vec<usize> {
        self.rows.add(Count::of(&self.waiting_rows));
        self.others.add(std::mem::take(&mut self.waiting_others));
        std::mem::take(&mut self.waiting_rows)
    }

    /// Joins the next stretch on. If that has data, this must be settled first.
    pub(super) fn append(&mut self, mut next: Self) {
        self.waiting_rows.append(&mut next.waiting_rows);
        self.waiting_others.add(next.waiting_others);
        self.rows.add(next.rows);
        self.others.add(next.others);
    }

    /// What became of the blank lines of a whole file.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            self.rows.note("lines of bare separators that are read as rows of missing cells"),
            self.others.note("blank lines between the rows that are passed over"),
            Count::of(&self.waiting_rows)
                .note("lines of bare separators that are passed over at the end"),
        ];
        notes.into_iter().flatten()
    }
}
