//! Excel and OpenDocument workbooks. A sheet is read as the text that it would be exported as, so that titles,
//! totals and blank rows are treated as in CSV, and its rows are the lines.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Cursor;
use std::iter::repeat_n;

use calamine::{Data, Range, Reader, SheetType, SheetVisible, Sheets, open_workbook_auto_from_rs};
use ml_core::{Error, Result, check};

use super::binary::{damaged, guarded, held};
use super::csv::Csv;
use super::format::ZIP_MAGIC;
use super::text::Text;
use super::{Bytes, Source, TableReader};
use crate::Table;

const KIND: &str = "workbook";
const MOST_UNPACKED_BYTES: u128 = 2 << 30;
/// In the rectangle around a sheet's cells.
const MOST_CELLS: usize = calamine::MAX_CELLS;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// The cells of a sheet, in the form that its reader gives.
enum Cells {
    Listed(Vec<((u32, u32), Data)>),
    Rectangle(Range<Data>),
}

impl Cells {
    /// Each that is not empty, with its row and column, row after row.
    fn iter(&self) -> Box<dyn Iterator<Item = ((u32, u32), &Data)> + '_> {
        match self {
            Self::Listed(cells) => Box::new(cells.iter().map(|(place, cell)| (*place, cell))),
            Self::Rectangle(range) => {
                let (top, left) = range.start().unwrap_or_default();
                let cells = range.used_cells();
                Box::new(cells.map(move |(i, j, cell)| ((top + i as u32, left + j as u32), cell)))
            }
        }
    }
}

fn fault(why: impl Display) -> Error {
    damaged(KIND, why)
}

fn open(contents: &[u8]) -> Result<Workbook<'_>> {
    if contents.starts_with(ZIP_MAGIC) {
        let size = zip::ZipArchive::new(Cursor::new(contents)).map_err(fault)?.decompressed_size();
        if size.is_some_and(|size| size > MOST_UNPACKED_BYTES) {
            let limit = MOST_UNPACKED_BYTES >> 30;
            return Err(Error::Input(format!(
                "the workbook unpacks to more than the limit of {limit} GiB"
            )));
        }
    }
    open_workbook_auto_from_rs(Cursor::new(contents)).map_err(|_| {
        Error::Input("the file is no workbook, or is damaged or has a password; a zipped table must be unpacked".to_owned())
    })
}

fn cells_of(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Cells> {
    // A range has room for every cell of its rectangle, so it is avoided where there is another way.
    let Sheets::Xlsx(workbook) = workbook else {
        return workbook.worksheet_range(sheet).map(Cells::Rectangle).map_err(fault);
    };
    let (mut reader, mut cells) =
        (workbook.worksheet_cells_reader(sheet).map_err(fault)?, Vec::new());
    while let Some(cell) = reader.next_cell().map_err(fault)? {
        let value = Data::from(cell.get_value().clone());
        cells.extend((value != Data::Empty).then(|| (cell.get_position(), value)));
        check::limit("the number of cells", cells.len(), MOST_CELLS)?;
    }
    cells.sort_by_key(|cell| cell.0);
    cells.dedup_by_key(|cell| cell.0);
    Ok(Cells::Listed(cells))
}

fn spelled(cell: &Data) -> String {
    match cell {
        // Beyond this, digits alone would be taken for a code.
        Data::Float(number) if number.abs() >= 1e15 => format!("{number:e}"),
        Data::DateTime(time) if time.is_duration() => {
            let milliseconds = (time.as_f64() * 86_400_000.0).round();
            (milliseconds / 1000.0).to_string()
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = if time.as_f64() < 1.0 {
                String::new()
            } else {
                format!("{year:04}-{month:02}-{day:02} ")
            };
            let text = format!("{date}{hour:02}:{minute:02}:{second:02}.{milli:03}");
            text.trim_end_matches(".000").trim_end_matches(" 00:00:00").to_owned()
        }
        Data::Error(_) => "#N/A".to_owned(),
        other => format!(
            "\"{}\"",
            other.to_string().replace('"', "\"\"").replace(['\r', '\n', '\0'], " ")
        ),
    }
}

fn table_of(cells: &Cells, reader: &TableReader) -> Result<Table> {
    let columns = || cells.iter().map(|cell| cell.0.1 as usize);
    let (left, right) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
    let rows = cells.iter().last().map_or(0, |cell| cell.0.0 as usize + 1);
    check::limit("the number of cells", rows.saturating_mul(right - left + 1), MOST_CELLS)?;
    let (mut text, mut typed, mut cells) =
        (String::new(), BTreeSet::new(), cells.iter().peekable());
    for row in 0..rows {
        let mut at = left;
        while let Some(((_, column), cell)) = cells.next_if(|cell| cell.0.0 as usize == row) {
            text.extend(repeat_n('\t', column as usize - at));
            text.push_str(&spelled(cell));
            at = column as usize;
            if matches!(cell, Data::Float(number) if number.fract() != 0.0) {
                typed.insert(at - left);
            }
        }
        text.extend(repeat_n('\t', right - at).chain(['\n']));
    }
    let mut sheet = Csv::with_separator(Text::new(Box::new(text.as_bytes())), b'\t', reader)?;
    sheet.typed_columns = typed;
    sheet.next_table(true)?.ok_or(Error::Empty("rows"))
}

pub(super) fn read(bytes: Bytes<'_>, reader: &TableReader) -> Result<Table> {
    let contents = held(bytes)?;
    let (cells, note) = guarded(KIND, || {
        let mut workbook = open(&contents)?;
        if let Some(wanted) = &reader.sheet {
            let names = workbook.sheet_names();
            let name = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
            let name = name.ok_or_else(|| Error::unknown_name("sheet", wanted, &names))?;
            return Ok((cells_of(&mut workbook, name)?, None));
        }
        let sheets = workbook.sheets_metadata().iter();
        let shown = sheets.filter(|sheet| {
            sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
        });
        let names: Vec<_> = shown.map(|sheet| sheet.name.clone()).collect();
        let note = |name: &String| {
            let others: Vec<_> = names.iter().filter(|&other| other != name).collect();
            let note = format!(
                "the sheet {name:?} is read, and not {others:?}; to read another, name it (--sheet)"
            );
            (!others.is_empty()).then_some(note)
        };
        // A cover or a page of remarks has one row or one column, but so may the only table.
        let mut narrow = None;
        for name in &names {
            let cells = cells_of(&mut workbook, name)?;
            let Some(((top, left), _)) = cells.iter().next() else { continue };
            if cells.iter().any(|((row, column), _)| row != top && column != left) {
                return Ok((cells, note(name)));
            }
            narrow.get_or_insert((cells, note(name)));
        }
        narrow.ok_or(Error::Empty("sheet that has cells"))
    })?;
    let mut table = table_of(&cells, reader).map_err(|error| match &note {
        Some(note) => Error::Input(format!("{error} ({note})")),
        None => error,
    })?;
    table.notes.extend(note);
    Ok(table)
}
