//! Delimited text. Threads parse a chunk each into short columns, and then append a column each.

mod blanks;
mod layout;
mod records;
mod separator;
mod totals;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use ml_core::{Error, Result};
use rayon::prelude::*;

use super::text::{CHUNK_BYTES, CHUNKS_IN_BATCH, Chunk, Text, last_line_end};
use super::{MOST_COLUMNS, Source, TableReader};
use crate::table::builder::Builder;
use crate::table::column::Cells;
use crate::table::decimals::{BLOCK, Placed};
use crate::table::lines::Lines;
use crate::table::number;
use crate::table::word::Word;
use crate::{Column, DecimalMark, Table};
use blanks::Blanks;
use layout::Layout;
use records::{Records, last_row_end};

/// A chunk of a wide table needs enough rows to be worth its columns.
const CHUNK_BYTES_PER_COLUMN: usize = 128;
/// So many stay in the cache until their columns take them.
const CELLS_IN_BLOCK: usize = 1 << 13;

pub(super) struct Csv<'a> {
    text: Text<'a>,
    layout: Layout,
    skip_lines: Vec<usize>,
    /// The chunk that the layout was found in, until it is parsed.
    first: Option<Chunk>,
    /// Those of the batches so far.
    blanks: Blanks,
    /// The columns whose numbers a program wrote out with decimal points.
    pub(super) typed_columns: BTreeSet<usize>,
}

struct Rows {
    columns: Vec<Builder>,
    /// For each column of a part, the words that its texts have in the whole table.
    shared: Vec<Vec<Word>>,
    lines: Lines,
    blanks: Blanks,
}

impl Rows {
    fn new(width: usize) -> Self {
        let columns = (0..width).map(|_| Builder::default()).collect();
        Self {
            columns,
            shared: vec![Vec::new(); width],
            lines: Lines::default(),
            blanks: Blanks::default(),
        }
    }

    /// Adds the blank rows that were waiting for data to follow them.
    #[cold]
    fn settle_blanks(&mut self) {
        for line in self.blanks.settle() {
            self.columns.iter_mut().for_each(|column| column.push(""));
            self.lines.push(line);
        }
    }

    fn parse(&mut self, chunk: &Chunk, layout: &Layout, skip_lines: &[usize]) -> Result<()> {
        let text = chunk.text()?;
        let mut records = Records::new(text, layout.separator, chunk.first_line);
        let height = (CELLS_IN_BLOCK / self.columns.len().max(1)).clamp(BLOCK / 4, BLOCK);
        let (mut block, mut waiting) = (vec![Vec::new(); height], 0);
        while let Some(record) = records.next(MOST_COLUMNS)? {
            let (line, found) = (record.line, record.cells.len());
            if line < layout.data_line || skip_lines.contains(&line) {
                continue;
            }
            if record.has_swallowed_rows(layout.separator, layout.width) {
                return Err(Error::Input(format!(
                    "line {line} opens a quote that would swallow the rows below it; put that cell in quotes, \
                     and double the quote inside it"
                )));
            }
            if record.is_blank() && !(record.is_empty_cell && layout.width == 1) {
                self.blanks.push(line, found, layout.width);
                continue;
            }
            if self.blanks.is_waiting() {
                self.push_rows(text, &block[..std::mem::take(&mut waiting)]);
                self.settle_blanks();
            }
            let beyond = record.cells.get(self.columns.len()..).unwrap_or_default();
            if found < layout.width || beyond.iter().any(|cell| !cell.trim().is_empty()) {
                return Err(Error::Input(format!(
                    "line {line} has {found} cells, but the header has {}; correct it, or leave it \
                     out (--skip-line {line})",
                    layout.width
                )));
            }
            record.cells.resize_with(self.columns.len(), || text[..0].into());
            std::mem::swap(&mut record.cells, &mut block[waiting]);
            waiting += 1;
            if waiting == height {
                self.push_rows(text, &block[..std::mem::take(&mut waiting)]);
            }
            self.lines.push(line);
        }
        self.push_rows(text, &block[..waiting]);
        Ok(())
    }

    /// A column at a time, in which the cells are alike. They were found in `text`.
    fn push_rows(&mut self, text: &str, rows: &[Vec<Cow<'_, str>>]) {
        let mut cells = [Placed::default(); BLOCK];
        for (index, column) in self.columns.iter_mut().enumerate().filter(|_| !rows.is_empty()) {
            for (placed, row) in cells.iter_mut().zip(rows) {
                *placed = match &row[index] {
                    Cow::Borrowed(cell) => Placed::within(text, cell),
                    Cow::Owned(cell) => Placed::alone(cell),
                };
            }
            column.push_block(&cells[..rows.len()]);
        }
    }

    /// Empties the `parts`, which keep their memory for the next chunks.
    fn take_from(&mut self, parts: &mut [Self]) {
        if let Some(last) = parts.iter().rposition(|part| !part.lines.is_empty()) {
            self.settle_blanks();
            parts[..last].iter_mut().for_each(Self::settle_blanks);
        }
        let mut by_column: Vec<_> = self.columns.iter_mut().map(|all| (all, Vec::new())).collect();
        for part in parts {
            self.lines.append(&std::mem::take(&mut part.lines));
            self.blanks.append(std::mem::take(&mut part.blanks));
            let pieces = part.columns.iter_mut().zip(&mut part.shared);
            by_column.iter_mut().zip(pieces).for_each(|(column, piece)| column.1.push(piece));
        }
        by_column.into_par_iter().for_each(|(all, pieces)| {
            pieces.into_iter().for_each(|(part, shared)| all.take_from(part, shared));
        });
    }

    /// A column with neither name nor cells is left out of a `whole` table. A batch cannot know.
    fn into_columns(self, names: &[String], typed: &BTreeSet<usize>, whole: bool) -> Vec<Column> {
        let lines = Arc::new(self.lines);
        let column = |(index, (cells, name)): (usize, (Builder, &String))| {
            let cells = cells.finish();
            let is_blank = || cells.texts().all(str::is_empty) && cells.decimals().next().is_none();
            if whole && name.is_empty() && is_blank() {
                return None;
            }
            let name = if name.is_empty() { &format!("unnamed_{}", index + 1) } else { name };
            let mut column = Column::of(name, Cells::Written(cells));
            column.lines = Some(lines.clone());
            column.hints.mark = typed.contains(&index).then_some(DecimalMark::Point);
            Some(column)
        };
        self.columns.into_iter().zip(names).enumerate().filter_map(column).collect()
    }
}

impl<'a> Csv<'a> {
    pub(super) fn open(mut text: Text<'a>, is_tsv: bool, reader: &TableReader) -> Result<Self> {
        let separator = separator::of(text.look_ahead(CHUNK_BYTES, last_line_end)?, is_tsv);
        Self::with_separator(text, separator, reader)
    }

    pub(super) fn with_separator(
        mut text: Text<'a>,
        separator: u8,
        reader: &TableReader,
    ) -> Result<Self> {
        let first = text.chunks(1, 2 * CHUNK_BYTES, |bytes| last_row_end(bytes, separator))?.pop();
        let start = first.as_ref().map(Chunk::text).transpose()?.unwrap_or_default();
        let layout = Layout::of(start, separator, reader)?;
        Ok(Self {
            text,
            layout,
            skip_lines: reader.skip_lines.clone(),
            first,
            blanks: Blanks::default(),
            typed_columns: BTreeSet::new(),
        })
    }
}

impl Source for Csv<'_> {
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>> {
        let Self { text, layout, skip_lines, first, blanks, typed_columns } = self;
        if first.is_none() && text.is_at_end() {
            return Ok(None);
        }
        let size = CHUNK_BYTES.max(CHUNK_BYTES_PER_COLUMN * layout.names.len());
        let mut rows = Rows { blanks: std::mem::take(blanks), ..Rows::new(layout.names.len()) };
        let mut parts = Vec::new();
        let mut next = || text.chunks(CHUNKS_IN_BATCH, size, |b| last_row_end(b, layout.separator));
        let mut chunks: Vec<_> = first.take().into_iter().chain(next()?).collect();
        while !chunks.is_empty() {
            parts.resize_with(chunks.len(), || Rows::new(layout.names.len()));
            let mut parsed = Ok(());
            // This thread reads ahead while the pool parses.
            let ahead = rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    let tasks = parts.par_iter_mut().zip(&chunks).with_max_len(1);
                    let results: Vec<_> =
                        tasks.map(|(part, c)| part.parse(c, layout, skip_lines)).collect();
                    parsed = results
                        .into_iter()
                        .collect::<Result<()>>()
                        .map(|()| rows.take_from(&mut parts));
                });
                if whole { next() } else { Ok(Vec::new()) }
            });
            chunks = parsed.and(ahead)?;
        }
        drop(parts);
        *blanks = std::mem::take(&mut rows.blanks);
        let mut columns = rows.into_columns(&layout.names, typed_columns, whole);
        if text.is_at_end() {
            totals::refuse_totals_row(&columns)?;
        }
        let mark = whole.then(|| shared_decimal_mark(&columns)).flatten();
        let wordy_lines = totals::wordy_lines(&columns);
        for column in &mut columns {
            column.hints.wordy_lines = wordy_lines;
            (column.hints.likely_mark, column.hints.has_semicolons) =
                (mark, layout.separator == b';');
        }
        let mut table = Table::new(columns)?;
        table.notes.extend(layout.note.take());
        if text.is_at_end() {
            table.notes.extend(blanks.notes());
        }
        Ok(Some(table))
    }
}

/// The decimal mark of the columns of numbers that show theirs, if they agree.
fn shared_decimal_mark(columns: &[Column]) -> Option<DecimalMark> {
    let numeric = |column: &&Column| number::holds_only_numbers(column);
    if !columns.iter().filter(|column| column.contains(',')).any(|column| numeric(&column)) {
        let shows_point =
            |column: &Column| number::starts_with_decimal_points(column) && numeric(&column);
        return columns.iter().any(shows_point).then_some(DecimalMark::Point);
    }
    let mut marks = columns.iter().filter(numeric).filter_map(number::evident_mark);
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}
