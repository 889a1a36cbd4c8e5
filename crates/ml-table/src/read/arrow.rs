//! Arrow files and streams, and any other source of record batches.

use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::iter::Peekable;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use ml_core::{Error, Result, check};

use super::binary::{damaged, guarded, held};
use super::format::ARROW_MAGIC;
use super::{Bytes, MOST_COLUMNS, Source};
use crate::Table;
use crate::table::lines::Lines;

const KIND: &str = "Arrow file";
/// Nulls take no room, so a few bytes could claim any number of them.
const MOST_CELLS_WITHOUT_BYTES: usize = 1 << 24;
/// So many are worth handing to the threads, and still stay in the cache.
const CELLS_IN_GROUP: usize = 1 << 19;

pub(super) type RecordBatches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// A file of record batches, of which there is at least one.
pub(super) struct Batched<'a> {
    kind: &'static str,
    batches: Peekable<RecordBatches<'a>>,
    /// The rows that the file says it has.
    pub(super) nrows: Option<usize>,
    /// Until the first table takes them.
    pub(super) notes: Option<Vec<String>>,
    rows_read: usize,
}

impl<'a> Batched<'a> {
    pub(super) fn new(kind: &'static str, batches: RecordBatches<'a>) -> Self {
        Self {
            kind,
            batches: batches.peekable(),
            nrows: None,
            notes: Some(Vec::new()),
            rows_read: 0,
        }
    }

    /// The next batches, up to the one with which they have so many `cells`. Each counts as at least one.
    fn group(&mut self, cells: usize) -> Result<Vec<RecordBatch>> {
        let (mut group, mut count) = (Vec::new(), 0_usize);
        while count < cells
            && let Some(batch) = self.batches.next().transpose()?
        {
            count =
                count.saturating_add(batch.num_rows().saturating_mul(batch.num_columns()).max(1));
            group.push(batch);
        }
        Ok(group)
    }
}

/// The batches of a `reader`, or an empty one if it has none.
pub(super) fn batches_of<'a>(
    kind: &'static str,
    reader: impl RecordBatchReader + 'a,
) -> Result<RecordBatches<'a>> {
    check::between("the number of columns", reader.schema().fields().len(), 1, MOST_COLUMNS)?;
    let schema = reader.schema();
    let mut batches = reader.map(move |batch| batch.map_err(|why| damaged(kind, why)));
    let first = batches.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(schema)));
    Ok(Box::new([first].into_iter().chain(batches)))
}

impl Source for Batched<'_> {
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>> {
        guarded(self.kind, || {
            let first = self.group(if whole { CELLS_IN_GROUP } else { 1 })?;
            if first.is_empty() {
                return Ok(None);
            }
            // Room is made for what the file claims only in proportion to what it has shown.
            let shown = first.iter().map(RecordBatch::num_rows).sum::<usize>();
            let goes_on = whole && self.batches.peek().is_some();
            let rows = self
                .nrows
                .filter(|_| goes_on)
                .map_or(shown, |all| all.min(shown.saturating_mul(64)));
            let next = || if whole { self.group(CELLS_IN_GROUP) } else { Ok(Vec::new()) };
            let mut table = Table::from_arrow_groups(first, next, rows)?;
            table.notes =
                self.notes.take().map(|own| [own, table.notes].concat()).unwrap_or_default();
            let lines = Arc::new(Lines::rows_from(self.rows_read, table.nrows()));
            table.columns_mut().iter_mut().for_each(|column| column.lines = Some(lines.clone()));
            self.rows_read += table.nrows();
            Ok(Some(table))
        })
    }

    fn preview(&mut self, rows: usize) -> Option<(Table, usize)> {
        let (nrows, batch) = (self.nrows?, self.batches.peek()?.as_ref().ok()?);
        let start = || Table::from_arrow(&[batch.slice(0, rows.min(batch.num_rows()))]);
        Some((guarded(self.kind, start).ok()?, nrows))
    }
}

fn fault(why: impl Display) -> Error {
    damaged(KIND, why)
}

/// The `arrow-ipc` crate allocates whatever a file's index claims, so that is checked first.
fn of_file<'a>(mut file: impl Read + Seek + 'a) -> Result<RecordBatches<'a>> {
    let mut tail = [0; 10];
    let end = file
        .seek(SeekFrom::End(-10))
        .and_then(|end| file.read_exact(&mut tail).map(|()| end))
        .map_err(fault)?;
    let length = read_footer_length(tail).map_err(fault)?;
    let start =
        end.checked_sub(length as u64).ok_or_else(|| fault("its index is longer than the file"))?;
    let mut footer = vec![0; length];
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut footer)).map_err(fault)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(fault)?;
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    if blocks.any(|block| (block.bodyLength() as u64).max(block.metaDataLength() as u64) > start) {
        return Err(fault("a batch is longer than the file"));
    }
    batches_of(KIND, FileReader::try_new(file, None).map_err(fault)?)
}

/// Seeks in the `file` if there is one and it has an index.
pub(super) fn open<'a>(start: &[u8], stream: Bytes<'a>, file: Option<File>) -> Result<Batched<'a>> {
    let batches = guarded(KIND, || match file {
        _ if !start.starts_with(ARROW_MAGIC) => {
            batches_of(KIND, StreamReader::try_new_buffered(stream, None).map_err(fault)?)
        }
        Some(file) => of_file(file),
        None => of_file(Cursor::new(held(stream)?)),
    })?;
    let checked = |batch: RecordBatch| {
        let most =
            MOST_CELLS_WITHOUT_BYTES / batch.num_columns() + 8 * batch.get_array_memory_size();
        check::limit("the number of rows in a batch of so few bytes", batch.num_rows(), most)
            .map(|()| batch)
    };
    Ok(Batched::new(KIND, Box::new(batches.map(move |batch| batch.and_then(checked)))))
}
