//! Decoding the columns of one file on several threads.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

/// A file with a position of its own. The clones of a `File` share theirs, and threads would move it for each other.
pub(super) struct SharedFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl SharedFile {
    pub(super) fn new(file: File) -> Self {
        Self { file: Arc::new(file.into()), position: 0 }
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for SharedFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = self.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(out)?;
        drop(file);
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.lock().len()
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { file: self.file.clone(), position }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.lock().get_bytes(start, length)
    }
}

/// Readers of different columns of the same rows, as one.
pub(super) struct SideBySide {
    readers: Vec<ParquetRecordBatchReader>,
    schema: SchemaRef,
}

impl SideBySide {
    pub(super) fn new(readers: Vec<ParquetRecordBatchReader>) -> Self {
        let fields = readers.iter().flat_map(|reader| reader.schema().fields().to_vec());
        Self { schema: Schema::new(Vec::from_iter(fields)).into(), readers }
    }
}

impl Iterator for SideBySide {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let parts = self.readers.par_iter_mut().with_max_len(1).filter_map(Iterator::next);
        let parts: Vec<_> = parts.collect();
        parts.first()?;
        // A column that ends before the others makes the batch fail.
        Some(parts.into_iter().collect::<Result<Vec<_>, _>>().and_then(|parts| {
            let columns = parts.iter().flat_map(RecordBatch::columns).cloned();
            RecordBatch::try_new(self.schema.clone(), columns.collect())
        }))
    }
}

impl RecordBatchReader for SideBySide {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
