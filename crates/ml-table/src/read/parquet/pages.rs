//! The `parquet` crate allocates whatever a page claims to hold, so one damaged number could cost gigabytes or
//! end the process. This hands it the pages of a file, after a look at their [claims](super::claims).

use std::io::{Chain, Cursor, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::claims;

/// A page of this size passes whatever the file's index says, which some writers get wrong.
const HARMLESS_BYTES: u64 = 1 << 24;
/// Enough for the two numbers that a header starts with.
const PEEKED_BYTES: u64 = 32;

fn overclaimed() -> ParquetError {
    ParquetError::General("a page claims more than it can hold".to_owned())
}

/// A file with its index.
pub(super) struct Checked<R> {
    file: Arc<Headers<R>>,
    index: Arc<ParquetMetaData>,
}

impl<R> Checked<R> {
    pub(super) fn new(file: R, index: Arc<ParquetMetaData>) -> Self {
        let chunks = index.row_groups().iter().flat_map(|group| group.columns());
        let sizes = chunks.filter_map(|chunk| u64::try_from(chunk.uncompressed_size()).ok());
        let most_bytes = sizes.fold(HARMLESS_BYTES, u64::max);
        Self { file: Arc::new(Headers { file, most_bytes }), index }
    }
}

impl<R: ChunkReader + 'static> RowGroups for Checked<R> {
    fn num_rows(&self) -> usize {
        self.row_groups().map(rows_of).fold(0, usize::saturating_add)
    }

    fn column_chunks(&self, column: usize) -> Result<Box<dyn PageIterator>> {
        let (file, index) = (self.file.clone(), self.index.clone());
        Ok(Box::new(Chunks((0..index.num_row_groups()).map(move |group| {
            let (rows, chunk) =
                (rows_of(index.row_group(group)), index.row_group(group).column(column));
            let pages = SerializedPageReader::new(file.clone(), chunk, rows, None)?;
            Ok(Box::new(Pages { pages, column: chunk.column_descr_ptr() }) as _)
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(self.index.row_groups().iter())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.index
    }
}

fn rows_of(group: &RowGroupMetaData) -> usize {
    group.num_rows().try_into().unwrap_or(0)
}

/// The pages of one column in each group of rows.
struct Chunks<I>(I);

impl<I: Iterator> Iterator for Chunks<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }
}

impl<I: Iterator<Item = Result<Box<dyn PageReader>>> + Send> PageIterator for Chunks<I> {}

/// Checks each page once it is decompressed.
struct Pages<P> {
    pages: P,
    column: ColumnDescPtr,
}

impl<P: PageReader> Iterator for Pages<P> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl<P: PageReader> PageReader for Pages<P> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
            Some(page) if !claims::are_possible(&page, &self.column) => Err(overclaimed()),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

/// Checks each page's header before the page is decompressed.
struct Headers<R> {
    file: R,
    most_bytes: u64,
}

impl<R: Length> Length for Headers<R> {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl<R: ChunkReader> ChunkReader for Headers<R> {
    type T = Chain<Cursor<Vec<u8>>, R::T>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let (mut rest, mut header) = (self.file.get_read(start)?, Vec::new());
        rest.by_ref().take(PEEKED_BYTES).read_to_end(&mut header)?;
        if claims::decompressed_bytes(&header).is_some_and(|bytes| bytes > self.most_bytes) {
            return Err(overclaimed());
        }
        Ok(Cursor::new(header).chain(rest))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.file.get_bytes(start, length)
    }
}
