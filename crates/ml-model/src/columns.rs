//! Predictions as named columns, as the command writes them and the server sends them.
#![allow(missing_docs)]

use ml_core::{Result, Structure};
use serde_json::Value;

use crate::predictions::Predictions;

/// The cells of one column.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    Text(Vec<String>),
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
    Lists(Vec<Vec<String>>),
}

pub type Columns = Vec<(String, Cells)>;

impl Cells {
    pub fn value(&self, row: usize) -> Value {
        match self {
            Self::Text(cells) => cells[row].as_str().into(),
            Self::Numbers(cells) => cells[row].into(),
            Self::Integers(cells) => cells[row].into(),
            Self::Lists(cells) => cells[row].clone().into(),
        }
    }
}

/// One `row` of the `columns` as a JSON object.
pub fn record(columns: &Columns, row: usize) -> Value {
    columns.iter().map(|(name, cells)| (name, cells.value(row))).collect()
}

pub(crate) fn bound_columns(bounds: Vec<(f64, f64)>, name: impl Fn(&str) -> String) -> Columns {
    let (lower, upper) = bounds.into_iter().unzip();
    vec![(name("lower"), Cells::Numbers(lower)), (name("upper"), Cells::Numbers(upper))]
}

/// With `proba`, the probabilities follow the answers.
pub fn prediction_columns(predictions: &Predictions<'_>, proba: bool) -> Result<Columns> {
    if let Ok(structure) = predictions.structure() {
        return Ok(structure_columns(&structure));
    }
    let several = predictions.targets().len() > 1;
    let (mut answers, mut probabilities) = (Vec::new(), Vec::new());
    for own in predictions.targets() {
        let (target, classes) = (own.column().name(), own.column().classes());
        let cells = match classes {
            Some(_) => Cells::Text(own.labels()?.into_iter().map(str::to_owned).collect()),
            None => Cells::Numbers(own.numbers()?),
        };
        let name = |what: &str| if several { format!("{what}_{target}") } else { what.to_owned() };
        answers.push((name("prediction"), cells));
        if let Ok(bounds) = own.bounds() {
            answers.extend(bound_columns(bounds, name));
        } else if let Ok(sets) = own.sets() {
            let owned = |set: Vec<&str>| set.into_iter().map(str::to_owned).collect();
            answers.push((name("set"), Cells::Lists(sets.into_iter().map(owned).collect())));
        }
        let Some(classes) = classes.filter(|_| proba) else { continue };
        let all = own.probabilities()?;
        let is_shown = |class: &str| !several || own.column().positive() == Some(class);
        for (class, p) in classes.iter().zip(all.column_iter()).filter(|pair| is_shown(pair.0)) {
            let name = format!("p_{}", if several { target } else { class });
            probabilities.push((name, Cells::Numbers(p.as_slice().to_vec())));
        }
    }
    Ok(answers.into_iter().chain(probabilities).collect())
}

pub fn structure_columns(structure: &Structure) -> Columns {
    match structure {
        Structure::Clusters(clusters) => {
            let numbers =
                clusters.iter().map(|cluster| cluster.map_or(-1, |cluster| cluster as i64));
            vec![("cluster".into(), Cells::Integers(numbers.collect()))]
        }
        Structure::Components(x) => {
            let component = |j| {
                (format!("component_{}", j + 1), Cells::Numbers(x.column(j).as_slice().to_vec()))
            };
            (0..x.ncols()).map(component).collect()
        }
        Structure::Outliers { scores, flags } => vec![
            ("score".into(), Cells::Numbers(scores.clone())),
            ("outlier".into(), Cells::Integers(flags.iter().map(|&flag| flag.into()).collect())),
        ],
        other => unreachable!("ml-core is of the same version, so it gives no {other:?}"),
    }
}
