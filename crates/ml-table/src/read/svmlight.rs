//! Lines of `label index:value … # comment`.
//!
//! Each index that occurs becomes a sparse column named after it. So it does not matter how large
//! indices are, or which of them a later file has.

use std::sync::Arc;

use foldhash::HashMap;
use ml_core::parallel::try_map;
use ml_core::{Error, Result, check};

use super::text::{CHUNK_BYTES, CHUNKS_IN_BATCH, Chunk, Text, last_line_end};
use super::{Source, TableReader};
use crate::schema::MOST_FEATURES;
use crate::table::builder::Builder;
use crate::table::column::Cells;
use crate::table::lines::Lines;
use crate::table::{SPARSE_LABEL, SPARSE_PREFIX};
use crate::{Column, DecimalMark, Table};

struct Row<'a> {
    line: usize,
    label: &'a str,
    query: &'a str,
    cells: Vec<(u64, f64)>,
}

impl<'a> Row<'a> {
    /// `None` for a blank line or a comment.
    fn parse(text: &'a str, line: usize) -> Result<Option<Self>> {
        let fault = |word: &str, complaint: &str| {
            let word: String = word.chars().take(40).collect();
            Error::Input(format!("line {line}: {word:?} {complaint}"))
        };
        let mut words = text.split('#').next().unwrap_or_default().split_whitespace().peekable();
        if words.peek().is_none() {
            return Ok(None);
        }
        let label = words.next_if(|word| !word.contains(':')).unwrap_or_default();
        if label.contains(',') {
            return Err(fault(
                label,
                "is several labels or has a decimal comma, but must be one plain label",
            ));
        }
        let query = words.next_if(|word| word.starts_with("qid:")).map_or("", |word| &word[4..]);
        let cell = |word: &str| {
            let (index, value) = word.split_once(':')?;
            Some((index.parse().ok()?, value.parse().ok().filter(|v: &f64| !v.is_infinite())?))
        };
        let cells = words.map(|w| {
            cell(w).ok_or_else(|| fault(w, "is not an index and a finite number, such as 3:0.5"))
        });
        let mut cells: Vec<(u64, f64)> = cells.collect::<Result<_>>()?;
        cells.sort_unstable_by_key(|cell| cell.0);
        match cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                Err(Error::Input(format!("line {line} has the index {} twice", pair[0].0)))
            }
            None => Ok(Some(Self { line, label, query, cells })),
        }
    }
}

fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Whether the first line that has more than a number is a row with an index and a value.
pub(super) fn starts_like(text: &str, is_cut: bool) -> bool {
    let text = text.rsplit_once(char::is_whitespace).filter(|_| is_cut).map_or(text, |pair| pair.0);
    let is_bare_label = |row: &Row<'_>| row.cells.is_empty() && row.label.parse::<f64>().is_ok();
    let mut rows = lines_of(text).filter_map(|line| Row::parse(line, 0).transpose());
    rows.find(|row| !row.as_ref().is_ok_and(is_bare_label))
        .is_some_and(|row| row.is_ok_and(|row| !row.cells.is_empty()))
}

pub(super) struct Svmlight<'a> {
    text: Text<'a>,
    skip_lines: Vec<usize>,
}

impl<'a> Svmlight<'a> {
    pub(super) fn new(text: Text<'a>, reader: &TableReader) -> Self {
        Self { text, skip_lines: reader.skip_lines.clone() }
    }
}

fn parse<'a>(chunk: &'a Chunk, skip_lines: &[usize]) -> Result<Vec<Row<'a>>> {
    let lines = lines_of(chunk.text()?).zip(chunk.first_line..);
    let wanted = lines.filter(|(_, line)| !skip_lines.contains(line));
    wanted.filter_map(|(text, line)| Row::parse(text, line).transpose()).collect()
}

impl Source for Svmlight<'_> {
    fn next_table(&mut self, whole: bool) -> Result<Option<Table>> {
        let Self { text, skip_lines } = self;
        if text.is_at_end() {
            return Ok(None);
        }
        let (mut labels, mut queries) = (Builder::default(), Builder::default());
        let (mut lines, mut len, mut has_queries) = (Lines::default(), 0, false);
        let mut stored: HashMap<u64, Vec<(usize, f64)>> = HashMap::default();
        loop {
            let chunks = text.chunks(CHUNKS_IN_BATCH, CHUNK_BYTES, last_line_end)?;
            for row in try_map(chunks.len(), |i| parse(&chunks[i], skip_lines))?.iter().flatten() {
                labels.push(row.label);
                queries.push(row.query);
                has_queries |= !row.query.is_empty();
                lines.push(row.line);
                row.cells
                    .iter()
                    .for_each(|&(j, value)| stored.entry(j).or_default().push((len, value)));
                len += 1;
            }
            check::limit("the number of columns", stored.len(), MOST_FEATURES)?;
            if !whole || text.is_at_end() {
                break;
            }
        }
        let mut stored: Vec<_> = stored.into_iter().collect();
        stored.sort_unstable_by_key(|column| column.0);
        let mut columns = vec![Column::of(SPARSE_LABEL, Cells::Written(labels.finish()))];
        columns.extend(has_queries.then(|| Column::of("qid", Cells::Written(queries.finish()))));
        columns.extend(stored.into_iter().map(|(index, stored)| {
            Column::of(&format!("{SPARSE_PREFIX}{index}"), Cells::Sparse { len, stored })
        }));
        let lines = Arc::new(lines);
        for column in &mut columns {
            (column.lines, column.hints.mark) = (Some(lines.clone()), Some(DecimalMark::Point));
        }
        let mut table = Table::new(columns)?;
        table.omits_zeros = true;
        Ok(Some(table))
    }
}
