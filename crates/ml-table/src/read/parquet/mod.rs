//! Parquet files, by way of Arrow record batches.

mod claims;
mod pages;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use ml_core::{Error, Result, check};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::file::reader::ChunkReader;

use super::{Bytes, MOST_COLUMNS, Source, unreadable};
use crate::Table;
use crate::table::lines::Lines;

const CELLS_IN_BATCH: usize = 1 << 20;
const FEWEST_ROWS_IN_BATCH: usize = 256;

pub(super) struct Parquet {
    batches: ParquetRecordBatchReader,
    /// `None` before the first table.
    rows_read: Option<usize>,
}

fn fault(why: impl Display) -> Error {
    // It may quote any amount of the file.
    let why: String = why.to_string().replace(char::is_control, " ").chars().take(200).collect();
    Error::Input(format!(
        "the Parquet file is damaged, or compressed by neither Snappy nor Zstandard: {why}"
    ))
}

/// The `parquet` crate panics on some damaged files. The reader is not used again after an error.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(fault("its parts do not fit together")))
}

fn batches_of(source: impl ChunkReader + 'static) -> Result<ParquetRecordBatchReader> {
    let metadata = ArrowReaderMetadata::load(&source, Default::default()).map_err(fault)?;
    let (fields, file) =
        (metadata.schema().fields(), pages::Checked::new(source, metadata.metadata().clone()));
    check::between("the number of columns", fields.len(), 1, MOST_COLUMNS)?;
    let levels = parquet_to_arrow_field_levels(
        metadata.parquet_schema(),
        ProjectionMask::all(),
        Some(fields),
    );
    let rows =
        (CELLS_IN_BATCH / fields.len()).max(FEWEST_ROWS_IN_BATCH).min(file.num_rows().max(1));
    ParquetRecordBatchReader::try_new_with_row_groups(&levels.map_err(fault)?, &file, rows, None)
        .map_err(fault)
}

impl Parquet {
    /// Seeks in the `file` if there is one, and else holds all of the `stream`.
    pub(super) fn open(mut stream: Bytes<'_>, file: Option<File>) -> Result<Self> {
        let batches = guarded(|| match file {
            Some(file) => batches_of(file),
            None => {
                let mut contents = Vec::new();
                stream.read_to_end(&mut contents).map_err(unreadable)?;
                batches_of(bytes::Bytes::from(contents))
            }
        })?;
        Ok(Self { batches, rows_read: None })
    }
}

impl Source for Parquet {
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>> {
        guarded(|| {
            let wanted = self.batches.by_ref().take(if whole { usize::MAX } else { 1 });
            let mut batches = wanted.collect::<Result<Vec<_>, _>>().map_err(fault)?;
            if batches.is_empty() && self.rows_read.is_some() {
                return Ok(None);
            }
            if batches.is_empty() {
                batches.push(RecordBatch::new_empty(self.batches.schema()));
            }
            let mut table = Table::from_arrow(&batches)?;
            if self.rows_read.is_some() {
                table.notes.clear();
            }
            let first = self.rows_read.unwrap_or(0);
            let lines = Arc::new(Lines::rows_from(first, table.nrows()));
            table.columns_mut().iter_mut().for_each(|column| column.lines = Some(lines.clone()));
            self.rows_read = Some(first + table.nrows());
            Ok(Some(table))
        })
    }
}
