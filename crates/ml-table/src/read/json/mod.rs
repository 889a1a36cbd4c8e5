//! JSON: a list of records, a record on each line, or one object that holds a whole table.

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use ml_core::{Error, Result, check};
use serde_json::{Map, Value};

use super::{Bytes, MOST_COLUMNS, MOST_ROW_BYTES, TableReader, unreadable};
use crate::Table;
use crate::table::lines::Lines;
use crate::table::records::Gathered;

/// Records with ever new names would otherwise fill any memory with missing cells.
const MOST_UNMENTIONED_CELLS: usize = 1 << 28;

type Record = Map<String, Value>;

/// Cuts a text into its outermost objects, so that only one is held as a tree at a time.
struct Objects<'a> {
    bytes: BufReader<Bytes<'a>>,
    line: usize,
    is_in_list: bool,
}

impl Objects<'_> {
    fn byte(&mut self) -> Result<Option<u8>> {
        let byte = self.bytes.fill_buf().map_err(unreadable)?.first().copied();
        self.bytes.consume(usize::from(byte.is_some()));
        self.line += usize::from(byte == Some(b'\n'));
        Ok(byte)
    }

    /// The next object, and the line on which it starts.
    fn next(&mut self) -> Result<Option<(usize, Record)>> {
        loop {
            match self.byte()? {
                None if self.is_in_list => {
                    return Err(Error::Input("the list of records is never closed".to_owned()));
                }
                None => return Ok(None),
                Some(b'{') => break,
                Some(b'[') if !self.is_in_list => self.is_in_list = true,
                Some(b']') if self.is_in_list => self.is_in_list = false,
                Some(byte) if byte == b',' || byte.is_ascii_whitespace() => {}
                Some(_) => {
                    return Err(Error::Input(format!(
                        "line {} has something other than a record such as {{\"age\": 31}}",
                        self.line
                    )));
                }
            }
        }
        let line = self.line;
        let record = serde_json::from_slice(&self.rest_of_object()?).map_err(|error| {
            let (line, why) = (line + error.line().saturating_sub(1), error.to_string());
            Error::Input(format!(
                "line {line} is not JSON in UTF-8: {}",
                why.split(" at line").next().unwrap_or_default()
            ))
        })?;
        Ok(Some((line, record)))
    }

    fn rest_of_object(&mut self) -> Result<Vec<u8>> {
        let (line, mut text) = (self.line, vec![b'{']);
        let (mut depth, mut is_quoted, mut is_escaped) = (1, false, false);
        while depth > 0
            && let Some(byte) = self.byte()?
        {
            text.push(byte);
            match byte {
                _ if std::mem::take(&mut is_escaped) => {}
                b'"' => is_quoted = !is_quoted,
                b'\\' => is_escaped = true,
                _ if is_quoted => {}
                b'{' => depth += 1,
                b'}' => depth -= 1,
                // Python writes a missing number so.
                b'N' if text.ends_with(b"NaN") => drop(text.splice(text.len() - 3.., *b"null")),
                _ => {}
            }
            if text.len() > MOST_ROW_BYTES {
                let limit = MOST_ROW_BYTES >> 20;
                return Err(Error::Input(format!(
                    "line {line} starts an object above the limit of {limit} MiB; write a record for each row"
                )));
            }
        }
        Ok(text)
    }
}

/// The rows of an `object` that holds a whole table: as records under one name, as `columns` and `data`, or as
/// a list or a numbered object for each column.
fn rows_within(object: &Record) -> Option<Vec<Record>> {
    let list = |name: &str| object.get(name)?.as_array();
    if let Some((names, rows)) = list("columns").zip(list("data")) {
        let name = |name: &Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
        let record = |row: &Value| {
            let cells = row.as_array().filter(|cells| cells.len() == names.len())?;
            Some(names.iter().map(name).zip(cells.iter().cloned()).collect())
        };
        return rows.iter().map(record).collect();
    }
    let records = |value: &Value| {
        value.as_array()?.iter().map(|row| row.as_object().cloned()).collect::<Option<Vec<_>>>()
    };
    let mut lists = object.values().filter_map(records).filter(|rows| !rows.is_empty());
    if let (Some(only), None) = (lists.next(), lists.next()) {
        return Some(only);
    }
    let is_numbered = |fields: &Record| fields.keys().all(|key| key.parse::<i64>().is_ok());
    let row = |cell: &dyn Fn(&Value) -> Option<&Value>| {
        object.iter().map(|(name, column)| Some((name.clone(), cell(column)?.clone()))).collect()
    };
    match object.values().next()? {
        Value::Array(first)
            if object.values().all(|c| c.as_array().is_some_and(|c| c.len() == first.len())) =>
        {
            (0..first.len()).map(|index| row(&|column| column.get(index))).collect()
        }
        Value::Object(first) if is_numbered(first) => {
            first.keys().map(|key| row(&|column| column.get(key))).collect()
        }
        Value::Object(_) if is_numbered(object) => {
            object.values().map(|row| row.as_object().cloned()).collect()
        }
        _ => None,
    }
}

/// It is read whole, because any record may bring a new column.
pub(super) fn read(bytes: Bytes<'_>, reader: &TableReader) -> Result<Table> {
    let mut objects = Objects { bytes: BufReader::new(bytes), line: 1, is_in_list: false };
    let (mut gathered, mut lines) = (Gathered::default(), Lines::default());
    let mut put = |record: &Record| {
        gathered.put_record(record)?;
        let (columns, unmentioned) = gathered.size();
        check::limit("the number of columns", columns, MOST_COLUMNS)?;
        check::limit(
            "the number of cells that their records leave out",
            unmentioned,
            MOST_UNMENTIONED_CELLS,
        )
    };
    let first = objects.next()?.ok_or(Error::Empty("rows"))?;
    let (is_listed, second) = (objects.is_in_list, objects.next()?);
    if let Some(rows) = (!is_listed && second.is_none()).then(|| rows_within(&first.1)).flatten() {
        rows.iter().try_for_each(put)?;
        return gathered.finish();
    }
    let (mut previous, mut share_lines) = (0, false);
    let rest = std::iter::from_fn(|| objects.next().transpose());
    for object in [first].into_iter().chain(second).map(Ok).chain(rest) {
        let (line, record) = object?;
        share_lines |= std::mem::replace(&mut previous, line) == line;
        if !reader.skip_lines.contains(&line) {
            put(&record)?;
            lines.push(line);
        }
    }
    let (mut table, lines) = (gathered.finish()?, (!share_lines).then(|| Arc::new(lines)));
    table.columns_mut().iter_mut().for_each(|column| column.lines.clone_from(&lines));
    Ok(table)
}
