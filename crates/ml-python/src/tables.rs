//! Data frames as tables.

use std::path::PathBuf;

use ml_core::Result;
use ml_workflow::{Column, Table};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

/// A table, or where to read one.
pub(crate) enum Source {
    Path(PathBuf),
    Columns(Vec<(String, Cells)>),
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
        given.extract().map(Self::Path).or_else(|_| given.extract().map(Self::Columns))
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
            Self::Path(path) => Table::read(path),
            Self::Columns(columns) => {
                Table::new(columns.into_iter().map(column).collect::<Result<_>>()?)
            }
        }
    }

    /// What a report calls the table.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Columns(_) => "A data frame".into(),
        }
    }
}
