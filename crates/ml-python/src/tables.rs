//! Files and data frames as tables.

use std::path::PathBuf;

use ml_core::Result;
use ml_model::ml_table::internal::widened;
use ml_workflow::{Column, Table, TableFile, TableReader};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyString};
use rayon::prelude::*;

use crate::words::any_choice;

/// A table, or where to read one.
pub(crate) enum Source {
    File(File),
    Columns(Vec<(String, Cells)>),
    Table(Table),
}

/// Python's `File`.
#[derive(FromPyObject)]
pub(crate) struct File {
    path: PathBuf,
    sheet: Option<String>,
    encoding: Option<String>,
    decimal: Option<String>,
    date_order: Option<String>,
    missing: Vec<String>,
    header: Option<bool>,
    skip_lines: Vec<usize>,
    format: Option<String>,
}

impl File {
    pub(crate) fn large(self) -> Result<TableFile> {
        Ok(TableFile::new(&self.path).reader(self.reader()?))
    }

    fn reader(&self) -> Result<TableReader> {
        Ok(TableReader::new()
            .sheet(self.sheet.clone())
            .encoding(self.encoding.clone())
            .decimal(any_choice("decimal", &self.decimal)?)
            .date_order(any_choice("date_order", &self.date_order)?)
            .missing(self.missing.clone())
            .header(self.header)
            .skip_lines(self.skip_lines.clone())
            .format(any_choice("format", &self.format)?))
    }
}

pub(crate) enum Cells {
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
    /// Indices into the texts, and −1 where a cell is missing.
    Coded(Vec<i64>, Vec<String>),
}

impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(records) = given.cast::<Records>() {
            Ok(Self::Table(records.get().0.clone()))
        } else if given.is_instance_of::<PyList>() {
            given.extract().map(Self::Columns)
        } else {
            given.extract().map(Self::File)
        }
    }
}

impl FromPyObject<'_, '_> for Cells {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(numbers) = given.extract::<PyReadonlyArray1<'_, f64>>() {
            Self::Numbers(numbers.as_array().to_vec())
        } else if let Ok(integers) = given.extract::<PyReadonlyArray1<'_, i64>>() {
            Self::Integers(integers.as_array().to_vec())
        } else {
            let (codes, texts): (PyReadonlyArray1<'_, i64>, _) = given.extract()?;
            Self::Coded(codes.as_array().to_vec(), texts)
        })
    }
}

/// The numbers that the shortest digits of the `singles` spell.
#[pyfunction]
pub(crate) fn widen<'py>(singles: PyReadonlyArray1<'py, f32>) -> Bound<'py, PyArray1<f64>> {
    PyArray1::from_iter(singles.py(), singles.as_array().iter().copied().map(widened))
}

/// A few rows of plain Python values, which spare the reading of a frame column by column.
#[pyclass(frozen, module = "ml_rs._native")]
pub(crate) struct Records(Table);

#[pymethods]
impl Records {
    /// `None` if a cell has a type whose text depends on its column.
    #[staticmethod]
    fn of(names: Vec<String>, rows: Vec<Vec<Bound<'_, PyAny>>>) -> Option<Self> {
        let column = |(index, name): (usize, &String)| {
            let cells = rows.iter().map(|row| row.get(index)).collect::<Option<Vec<_>>>()?;
            let number = |cell: &Bound<'_, PyAny>| {
                let value = cell.cast::<PyFloat>().ok()?.value();
                // One that was an `f32` stands for its shortest digits, but only its column could tell.
                let was_single = f64::from(value as f32) == value && widened(value as f32) != value;
                (!was_single).then_some(value)
            };
            let text = |cell: &&Bound<'_, PyAny>| match cell {
                _ if cell.is_none() || number(cell).is_some_and(f64::is_nan) => Some(String::new()),
                _ if cell.is_instance_of::<PyString>() || cell.is_instance_of::<PyInt>() => {
                    cell.str().ok()?.extract().ok()
                }
                _ => None,
            };
            Some(match cells.iter().map(|cell| number(cell)).collect::<Option<Vec<_>>>() {
                Some(numbers) => Column::from_numbers(name, numbers),
                None => {
                    Column::from_text(name, cells.iter().map(text).collect::<Option<Vec<_>>>()?)
                }
            })
        };
        Table::new(names.iter().enumerate().map(column).collect::<Option<_>>()?).ok().map(Self)
    }
}

impl Source {
    pub(crate) fn table(self) -> Result<Table> {
        let column = |(name, cells): (String, Cells)| match cells {
            Cells::Numbers(cells) => Ok(Column::from_numbers(&name, cells)),
            Cells::Integers(cells) => Ok(Column::from_integers(&name, cells.into_iter().map(Some))),
            Cells::Coded(codes, texts) => Column::from_codes(
                &name,
                &texts,
                codes.into_iter().map(|code| code.try_into().ok()),
            ),
        };
        match self {
            Self::File(file) => file.reader()?.read(file.path),
            Self::Table(table) => Ok(table),
            Self::Columns(columns) => {
                let columns: Vec<_> = columns.into_par_iter().map(column).collect();
                Table::new(columns.into_iter().collect::<Result<_>>()?)
            }
        }
    }

    /// What a report calls the table.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::File(file) => {
                file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            _ => "A data frame".into(),
        }
    }
}
