//! A fitted estimator as a model file.

use std::path::PathBuf;

use ml_catalog::Node;
use ml_catalog::recoded::{Float32, RecodedModel};
use ml_core::{Error, Result};
use ml_workflow::{Column, ColumnType, Field, Levels, Model, Schema, Table, TargetColumn};
use pyo3::prelude::*;

use crate::model::PyModel;
use crate::run::{Threads, run};

/// A column's name, what it held, and its categories.
type Described = (String, String, Vec<String>);

/// The levels, if a file can tell them from each other and from an empty cell.
fn readable(column: &str, names: &[String]) -> Result<Levels> {
    let cells = Column::from_text(column, names.iter().chain([&String::new()]));
    let expected = Vec::from_iter((0..names.len()).map(Some).chain([None]));
    Levels::named(names).ok().filter(|levels| levels.codes(&cells) == expected).ok_or_else(|| {
        Error::Input(format!(
            "column {column:?} has a category that a file reads as missing, or two that differ only by \
             spaces around them; rename such categories and fit again"
        ))
    })
}

/// The field that reads a column as the estimator did, and a column that it takes.
fn field((name, kind, levels): &Described) -> Result<(Field, Column)> {
    let example = match kind.as_str() {
        "dates" => "1970-01-01",
        "durations" => "1 days 00:00:00",
        _ => "",
    };
    let column = Column::from_text(name, [example]);
    let field = match kind.as_str() {
        "categories" => Field::categories(column.name(), readable(name, levels)?),
        "exact categories" => Field::exact_categories(column.name(), readable(name, levels)?),
        "numbers or flags" => {
            Field::declare(&Column::from_text(name, ["0", "1"]), ColumnType::Number)?
        }
        "flags" => Field::ordinal(&column, &["False", "True"])?,
        "dates" => Field::declare(&column, ColumnType::Date)?.in_utc(),
        _ => Field::declare(&column, ColumnType::Number)?,
    };
    Ok((field, column))
}

/// Each of the `targets` is a name and any classes.
#[pyfunction]
pub(crate) fn save(
    py: Python<'_>,
    name: &str,
    model: &PyModel,
    columns: Vec<Described>,
    targets: Vec<(String, Option<Vec<String>>)>,
    path: PathBuf,
) -> PyResult<()> {
    run(py, Threads::MIN, |_| {
        let (fields, examples) = columns.iter().map(field).collect::<Result<_>>()?;
        let schema = Schema::new(fields, &Table::new(examples)?)?;
        let narrow: Vec<_> = columns.iter().map(|column| Float32(column.1 == "float32")).collect();
        let node = match narrow.iter().any(|own| own.0) {
            true => Node::new(RecodedModel(narrow)).then(model.0.clone())?,
            false => model.0.clone(),
        };
        let targets = targets.into_iter().map(|(name, classes)| match classes {
            Some(classes) => TargetColumn::of_classes(&name, classes),
            None => Ok(TargetColumn::of_numbers(&name)),
        });
        Model::from_node(schema, node, targets.collect::<Result<_>>()?)?.with_name(name).save(path)
    })
}
