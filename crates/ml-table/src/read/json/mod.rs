//! JSON: a list of records, a record on each line, or one object that holds a whole table.

mod objects;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use ml_core::{Error, Result, check};
use rayon::prelude::*;
use serde::Deserializer;
use serde_json::{Map, Value};

use super::{Bytes, MOST_COLUMNS, TableReader};
use crate::Table;
use crate::table::json_value::{JsonValue, json_fault};
use crate::table::lines::Lines;
use crate::table::records::Gathered;
use objects::{Object, Objects};

/// Records with ever new names would otherwise fill any memory with missing cells.
const MOST_UNMENTIONED_CELLS: usize = 1 << 28;
/// The most records that a thread takes at a time.
const RECORDS_PER_TASK: usize = 512;

type Record = Map<String, Value>;
type Row<'a> = Vec<(Cow<'a, str>, &'a Value)>;

fn check_size((columns, unmentioned): (usize, usize)) -> Result<()> {
    check::limit("the number of columns", columns, MOST_COLUMNS)?;
    check::limit(
        "the number of cells that their records leave out",
        unmentioned,
        MOST_UNMENTIONED_CELLS,
    )
}

/// The error of an object that starts on this `line`.
fn malformed(line: usize, error: &serde_json::Error) -> Error {
    let line = line + error.line().saturating_sub(1);
    Error::Input(format!("line {line} {}", json_fault(error)))
}

fn gather(objects: &[Object<'_>]) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    for object in objects {
        let put =
            serde_json::Deserializer::from_slice(&object.text()).deserialize_map(&mut gathered);
        put.map_err(|error| malformed(object.line, &error))?;
        check_size(gathered.size())?;
    }
    Ok(gathered)
}

/// The table that an `object` holds, unless it is a record.
fn table_within(object: &Object<'_>) -> Result<Option<Table>> {
    let JsonValue(value) =
        serde_json::from_slice(&object.text()).map_err(|error| malformed(object.line, &error))?;
    let Some(rows) = value.as_object().and_then(rows_within) else { return Ok(None) };
    let mut gathered = Gathered::default();
    for (index, row) in rows.into_iter().enumerate() {
        gathered.push(row).map_err(|twice| Error::Input(format!("row {index} has {twice}")))?;
        check_size(gathered.size())?;
    }
    gathered.finish().map(Some)
}

/// The rows of an `object` that holds a whole table: as records under one name, as `columns` and `data`, or as
/// a list or a numbered object for each column.
fn rows_within(object: &Record) -> Option<Vec<Row<'_>>> {
    fn fields(row: &Value) -> Option<Row<'_>> {
        Some(row.as_object()?.iter().map(|(name, cell)| (name.into(), cell)).collect())
    }
    fn name(name: &Value) -> Cow<'_, str> {
        name.as_str().map_or_else(|| name.to_string().into(), Cow::from)
    }
    let list = |name: &str| object.get(name)?.as_array();
    if let Some((names, rows)) = list("columns").zip(list("data")) {
        let whole = |row| Value::as_array(row).filter(|cells| cells.len() == names.len());
        return rows
            .iter()
            .map(|row| Some(names.iter().map(name).zip(whole(row)?).collect()))
            .collect();
    }
    let records = |value| Value::as_array(value)?.iter().map(fields).collect::<Option<Vec<_>>>();
    let mut lists = object.values().filter_map(records).filter(|rows| !rows.is_empty());
    if let (Some(only), None) = (lists.next(), lists.next()) {
        return Some(only);
    }
    let is_numbered = |fields: &Record| fields.keys().all(|key| key.parse::<i64>().is_ok());
    let row = |index: usize| {
        object.iter().map(|(name, column)| Some((name.into(), column.get(index)?))).collect()
    };
    match object.values().next()? {
        Value::Array(first)
            if object.values().all(|c| c.as_array().is_some_and(|c| c.len() == first.len())) =>
        {
            (0..first.len()).map(row).collect()
        }
        Value::Object(first) if object.values().all(|c| c.as_object().is_some_and(is_numbered)) => {
            let (mut rows, mut places) = (Vec::<(&str, Row<'_>)>::new(), HashMap::default());
            for (name, column) in object {
                for (key, cell) in column.as_object()? {
                    let place = *places.entry(key).or_insert(rows.len());
                    rows.resize_with(rows.len().max(place + 1), || (key, Row::new()));
                    rows[place].1.push((name.into(), cell));
                }
            }
            // A column may leave out the rows in which it is missing, and then only the numbers give their order.
            if rows.len() > first.len() {
                rows.sort_by_cached_key(|row| row.0.parse::<i64>().ok());
            }
            // Columns stand in the order of their first mention, so the first row mentions them all.
            if let Some((key, row)) = rows.first_mut() {
                *row = object.iter().map(|(name, column)| (name.into(), &column[*key])).collect();
            }
            Some(rows.into_iter().map(|row| row.1).collect())
        }
        Value::Object(_) if is_numbered(object) => object.values().map(fields).collect(),
        _ => None,
    }
}

/// It is read whole, because any record may bring a new column.
pub(super) fn read(bytes: Bytes<'_>, reader: &TableReader) -> Result<Table> {
    let (mut objects, mut gathered, mut lines) =
        (Objects::new(bytes), Gathered::default(), Lines::default());
    let (mut previous, mut share_lines) = (0, false);
    while objects.advance()? {
        let mut batch = objects.batch();
        if previous == 0
            && objects.is_lone()
            && let Some(table) = table_within(&batch[0])?
        {
            return Ok(table);
        }
        for object in &batch {
            share_lines |= std::mem::replace(&mut previous, object.line) == object.line;
        }
        batch.retain(|object| !reader.skip_lines.contains(&object.line));
        batch.iter().for_each(|object| lines.push(object.line));
        let tasks = batch.par_chunks((batch.len() / 16).clamp(1, RECORDS_PER_TASK));
        for part in tasks.map(gather).collect::<Vec<_>>() {
            gathered.append(part?, check_size)?;
        }
    }
    if previous == 0 {
        return Err(Error::Empty("rows"));
    }
    let (mut table, lines) = (gathered.finish()?, (!share_lines).then(|| Arc::new(lines)));
    table.columns_mut().iter_mut().for_each(|column| column.lines.clone_from(&lines));
    Ok(table)
}
