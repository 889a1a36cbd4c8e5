//! Arrow files and streams, and any other source of record batches.

use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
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

pub(super) type RecordBatches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// A file of record batches, of which there is at least one.
pub(super) struct Batched<'a> {
    kind: &'static str,
    batches: RecordBatches<'a>,
    /// Until the first table takes them.
    pub(super) notes: Option<Vec<String>>,
    rows_read: usize,
}

impl<'a> Batched<'a> {
    pub(super) fn new(kind: &'static str, batches: RecordBatches<'a>) -> Self {
        Self { kind, batches, notes: Some(Vec::new()), rows_read: 0 }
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
            let wanted = self.batches.by_ref().take(if whole { usize::MAX } else { 1 });
            let batches = wanted.collect::<Result<Vec<_>>>()?;
            if batches.is_empty() {
                return Ok(None);
            }
            let mut table = Table::from_arrow(&batches)?;
            table.notes =
                self.notes.take().map(|own| [own, table.notes].concat()).unwrap_or_default();
            let lines = Arc::new(Lines::rows_from(self.rows_read, table.nrows()));
            table.columns_mut().iter_mut().for_each(|column| column.lines = Some(lines.clone()));
            self.rows_read += table.nrows();
            Ok(Some(table))
        })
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
