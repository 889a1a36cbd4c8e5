//! A table in several Parquet files. A folder called `town=Oslo` gives its rows that cell.

use std::fs::{self, File};
use std::iter::{once, repeat_n};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use ml_core::{Error, Result, check};

use super::{KIND, SharedFile, fault, read};
use crate::Format;
use crate::read::arrow::{Batched, RecordBatches};
use crate::read::binary::guarded;

const MOST_ENTRIES: usize = 1_000_000;
const MOST_DEPTH: usize = 16;

struct Part {
    path: PathBuf,
    /// The columns and cells that its folders name.
    cells: Vec<(String, String)>,
}

/// Undoes escapes such as `%2F`.
fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend(once(byte).chain(piece.bytes().skip(2))),
            None => bytes.extend(once(b'%').chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Adds the parts under `folder`, with `part.2` before `part.10`. `seen` counts what was looked at.
fn list(folder: &Part, depth: usize, seen: &mut usize, parts: &mut Vec<Part>) -> Result<()> {
    check::limit("the depth of the folders", depth, MOST_DEPTH)?;
    let entries = fs::read_dir(&folder.path)
        .and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = entries.map_err(|error| Error::io(&folder.path, &error))?;
    *seen += names.len();
    check::limit("the number of files in the folder", *seen, MOST_ENTRIES)?;
    names.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    for name in names {
        let mut part = Part { path: folder.path.join(&name), cells: folder.cells.clone() };
        let name = name.to_string_lossy();
        if name == "_delta_log" {
            let message = "the folder is a Delta table, whose files may hold deleted rows; export it as Parquet";
            return Err(Error::Input(message.to_owned()));
        } else if name.starts_with(['.', '_']) && !name.contains('=') {
            // Writers keep their checksums, markers and drafts under such names.
        } else if part.path.is_dir() {
            let cell = |(column, cell): (&str, &str)| {
                (unescaped(column), unescaped(cell).replace("__HIVE_DEFAULT_PARTITION__", ""))
            };
            part.cells.extend(name.split_once('=').map(cell));
            list(&part, depth + 1, seen, parts)?;
        } else if Format::of_path(&part.path) == Some(Format::Parquet) && part.path.is_file() {
            parts.push(part);
        }
    }
    Ok(())
}

impl Part {
    fn batches(self) -> RecordBatches<'static> {
        let Self { path, cells } = self;
        let file = File::open(&path).map_err(|error| Error::io(&path, &error));
        let batches = match file.and_then(|file| guarded(KIND, || read(SharedFile::new(file)))) {
            Ok((batches, ..)) => batches,
            Err(error) => Box::new(once(Err(error))),
        };
        let with_cells = move |batch: RecordBatch| {
            let schema = batch.schema();
            let own = schema
                .fields()
                .iter()
                .map(|field| field.name())
                .zip(batch.columns().iter().cloned());
            let named = cells.iter().filter(|(name, _)| schema.index_of(name).is_err()).map(
                |(name, cell)| {
                    (
                        name,
                        Arc::new(StringArray::from_iter_values(repeat_n(cell, batch.num_rows())))
                            as ArrayRef,
                    )
                },
            );
            RecordBatch::try_from_iter(own.chain(named)).map_err(fault)
        };
        let in_part = move |error| Error::Input(format!("in its part {path:?}: {error}"));
        Box::new(batches.map(move |batch| batch.and_then(&with_cells).map_err(&in_part)))
    }
}

pub(in crate::read) fn open_folder(path: &Path) -> Result<Batched<'static>> {
    let mut parts = Vec::new();
    list(&Part { path: path.to_owned(), cells: Vec::new() }, 0, &mut 0, &mut parts)?;
    if parts.is_empty() {
        return Err(Error::Input("it is a folder, and has no Parquet files".to_owned()));
    }
    let mut first = None;
    let in_first_order = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let (own, names) =
            (batch.schema(), first.get_or_insert_with(|| batch.schema()).fields().iter());
        match names.map(|field| own.index_of(field.name())).collect::<Result<Vec<_>, _>>() {
            Ok(order)
                if order.len() == batch.num_columns()
                    && (0..order.len()).all(|own| order.contains(&own)) =>
            {
                batch.project(&order).map_err(fault)
            }
            _ => Ok(batch),
        }
    };
    Ok(Batched::new(KIND, Box::new(parts.into_iter().flat_map(Part::batches).map(in_first_order))))
}
