//! Parquet files, by way of Arrow record batches.

mod claims;
mod folder;
mod pages;
mod threads;

use std::fmt::Display;
use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use ml_core::{Error, Result, check};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{
    ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
    parquet_to_arrow_schema_by_columns,
};
use parquet::basic::Type;
use parquet::file::metadata::{FileMetaData, ParquetMetaDataReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::{SchemaDescriptor, Type as Node};

use super::arrow::{Batched, RecordBatches, batches_of};
use super::binary::{damaged, guarded, held};
use super::{Bytes, MOST_COLUMNS};
pub(super) use folder::open_folder;
use threads::{SharedFile, SideBySide};

const KIND: &str = "Parquet file";
const CELLS_IN_BATCH: usize = 1 << 20;
const CELLS_PER_READER: usize = 1 << 14;
const MOST_READERS: usize = 32;
const FEWEST_ROWS_IN_BATCH: usize = 256;

fn fault(why: impl Display) -> Error {
    damaged(KIND, why)
}

/// The types to read the columns as. Of those that the writer had in memory, which may be unknown here or fit
/// only some groups of rows, just durations and time zones say more than the file's own.
fn wanted_fields(file: &FileMetaData) -> Option<Fields> {
    let schema = file.schema_descr();
    let written =
        guarded(KIND, || parquet_to_arrow_schema(schema, file.key_value_metadata()).map_err(fault));
    let plain = parquet_to_arrow_schema(schema, None).ok()?;
    let wanted = |(index, (field, node)): (usize, (&Arc<Field>, &Arc<Node>))| {
        let written = written.as_ref().ok().and_then(|written| written.fields().get(index));
        let is_int96 = node.is_primitive() && node.get_physical_type() == Type::INT96;
        let data_type = match (field.data_type(), written.map(|field| field.data_type())) {
            // Nanoseconds reach only from 1677 to 2262.
            (DataType::Timestamp(..), _) if is_int96 => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            (_, Some(own @ (DataType::Timestamp(..) | DataType::Duration(_)))) => own.clone(),
            (own, _) => own.clone(),
        };
        Field::clone(field).with_data_type(data_type)
    };
    Some(
        plain
            .fields()
            .iter()
            .zip(schema.root_schema().get_fields())
            .enumerate()
            .map(wanted)
            .collect(),
    )
}

/// The columns whose types the `parquet` crate knows, and a note for each other.
fn known_columns(schema: &SchemaDescriptor) -> (Vec<usize>, Vec<String>) {
    let roots = schema.root_schema().get_fields();
    let is_known = |&root: &usize| {
        parquet_to_arrow_schema_by_columns(schema, ProjectionMask::roots(schema, [root]), None)
            .is_ok()
    };
    let (known, unknown): (Vec<_>, Vec<_>) = (0..roots.len()).partition(is_known);
    let note = |root: usize| {
        format!("column {:?} is left out, being of an unknown type", roots[root].name())
    };
    (known, unknown.into_iter().map(note).collect())
}

/// The batches, the notes, and the number of rows that the file claims.
fn read(
    source: impl ChunkReader + 'static,
) -> Result<(RecordBatches<'static>, Vec<String>, usize)> {
    let metadata = Arc::new(ParquetMetaDataReader::new().parse_and_finish(&source).map_err(fault)?);
    let schema = metadata.file_metadata().schema_descr();
    check::between("the number of columns", schema.num_columns(), 1, MOST_COLUMNS)?;
    let fields = wanted_fields(metadata.file_metadata());
    let (roots, notes) = match &fields {
        Some(_) => ((0..schema.root_schema().get_fields().len()).collect(), Vec::new()),
        None => known_columns(schema),
    };
    check::between("the number of columns", roots.len(), 1, MOST_COLUMNS)?;
    let file = pages::Checked::new(source, metadata.clone());
    let rows = (CELLS_IN_BATCH / schema.num_columns())
        .max(FEWEST_ROWS_IN_BATCH)
        .min(file.num_rows().max(1));
    // A reader decodes on one thread, so each gets a few of the columns.
    let reader = |roots: &[usize]| {
        let mask = ProjectionMask::roots(schema, roots.iter().copied());
        let levels = parquet_to_arrow_field_levels(schema, mask, fields.as_ref())?;
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, &file, rows, None)
    };
    let count =
        (file.num_rows().saturating_mul(roots.len()) / CELLS_PER_READER).clamp(1, MOST_READERS);
    let shares = roots.chunks(roots.len().div_ceil(count));
    let readers = shares.map(reader).collect::<Result<_, _>>().map_err(fault)?;
    Ok((batches_of(KIND, SideBySide::new(readers))?, notes, file.num_rows()))
}

/// Seeks in the `file` if there is one, and else holds all of the `stream`.
pub(super) fn open(stream: Bytes<'_>, file: Option<File>) -> Result<Batched<'static>> {
    let (batches, notes, nrows) = guarded(KIND, || match file {
        Some(file) => read(SharedFile::new(file)),
        None => read(bytes::Bytes::from(held(stream)?)),
    })?;
    let mut source = Batched::new(KIND, batches);
    (source.notes, source.nrows) = (Some(notes), Some(nrows));
    Ok(source)
}
