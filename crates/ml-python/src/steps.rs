//! Fitted steps that are made from the numbers of scikit-learn's.

use ml_catalog::{IntoNode, Node};
use ml_core::{Error, Result};
use ml_data::{CellMap, ColumnMapModel, ColumnTransformerModel, ImputerModel, ScalerModel};
use pyo3::prelude::*;

use crate::model::PyModel;
use crate::run::exception;

fn step(node: Result<Node>) -> PyResult<PyModel> {
    node.map(PyModel).map_err(|error| match error {
        Error::Damaged(fault) => {
            exception(Error::Input(format!("a step cannot be saved: {fault}")))
        }
        other => exception(other),
    })
}

/// Each column has a centre and a scale.
#[pyfunction]
pub(crate) fn scaler(columns: Vec<(f64, f64)>) -> PyResult<PyModel> {
    step(ScalerModel::new(columns).map(IntoNode::into_node))
}

/// Each column has a fill, and an indicator or none.
#[pyfunction]
pub(crate) fn imputer(columns: Vec<(f64, bool)>) -> PyResult<PyModel> {
    step(ImputerModel::new(columns).map(IntoNode::into_node))
}

/// A function's name and its numbers, or a table's values with those for missing and for other cells.
#[derive(FromPyObject)]
pub(crate) enum Map {
    Function(String, Vec<f64>),
    Table(Vec<(f64, f64)>, f64, Option<f64>),
}

impl Map {
    fn cell_map(self) -> Result<CellMap> {
        Ok(match self {
            Self::Table(values, missing, other) => CellMap::Table { values, missing, other },
            Self::Function(name, numbers) => match (name.as_str(), &numbers[..]) {
                ("same", []) => CellMap::Same,
                ("linear", &[factor, offset]) => CellMap::Linear(factor, offset),
                ("clip", &[low, high]) => CellMap::Clip(low, high),
                ("bin", _) => CellMap::Bin(numbers),
                ("box-cox", &[power]) => CellMap::BoxCox(power),
                ("yeo-johnson", &[power]) => CellMap::YeoJohnson(power),
                ("log1p", []) => CellMap::Log1p,
                ("sqrt", []) => CellMap::Sqrt,
                _ => return Err(Error::Unsupported(format!("no function is called {name}"))),
            },
        })
    }
}

#[pyfunction]
pub(crate) fn column_map(width: usize, outputs: Vec<(usize, Map)>) -> PyResult<PyModel> {
    let outputs: Result<_> = outputs.into_iter().map(|(j, map)| Ok((j, map.cell_map()?))).collect();
    step(outputs.and_then(|outputs| ColumnMapModel::new(width, outputs)).map(Node::new))
}

#[pyfunction]
pub(crate) fn side_by_side(
    width: usize,
    branches: Vec<(Vec<usize>, Bound<'_, PyModel>)>,
) -> PyResult<PyModel> {
    let branches = branches.into_iter().map(|(columns, own)| (columns, own.get().0.clone()));
    step(ColumnTransformerModel::new(width, branches.collect()).map(Node::new))
}

#[pyfunction]
pub(crate) fn chain(first: &PyModel, next: &PyModel) -> PyResult<PyModel> {
    step(first.0.clone().then(next.0.clone()))
}
