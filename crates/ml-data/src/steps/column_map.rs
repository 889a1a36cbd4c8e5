//! A fitted step that is written out by hand, as one from another library has to be.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    ColumnKinds, Error, Features, Function, Model, OwnedFeatures, Result, Source, Transformer,
    check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

/// A function of one cell. A missing cell stays missing, except in a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CellMap {
    /// The cell itself.
    Same,
    /// The cell times the first number, plus the second.
    Linear(f64, f64),
    /// The cell, but at least the first number and at most the second.
    Clip(f64, f64),
    /// How many of these rising edges are at most the cell.
    Bin(Vec<f64>),
    /// (xᵅ − 1) / α for this α, or ln x where α is 0.
    BoxCox(f64),
    /// Yeo and Johnson's transform for this α, which for α = 0 is ln(1 + x) from 0 on.
    YeoJohnson(f64),
    /// ln(1 + x).
    Log1p,
    /// The square root.
    Sqrt,
    /// A value that is looked up.
    Table {
        /// Cells in rising order, each with its value.
        values: Vec<(f64, f64)>,
        /// The value of a missing cell.
        missing: f64,
        /// The value of any other cell, or none for the cell itself.
        other: Option<f64>,
    },
}

/// (eᵅˡ − 1) / α, given the logarithm l.
fn power(logarithm: f64, alpha: f64) -> f64 {
    if alpha.abs() < f64::EPSILON { logarithm } else { (alpha * logarithm).exp_m1() / alpha }
}

impl CellMap {
    fn of(&self, cell: f64) -> f64 {
        match *self {
            Self::Table { missing, .. } if cell.is_nan() => missing,
            _ if cell.is_nan() => cell,
            Self::Same => cell,
            Self::Linear(factor, offset) => cell * factor + offset,
            Self::Clip(low, high) => cell.max(low).min(high),
            Self::Bin(ref edges) => edges.partition_point(|&edge| edge <= cell) as f64,
            Self::BoxCox(alpha) => power(cell.ln(), alpha),
            Self::YeoJohnson(alpha) if cell >= 0.0 => power(cell.ln_1p(), alpha),
            Self::YeoJohnson(alpha) => -power((-cell).ln_1p(), 2.0 - alpha),
            Self::Log1p => cell.ln_1p(),
            Self::Sqrt => cell.sqrt(),
            Self::Table { ref values, other, .. } => {
                let found = values.get(values.partition_point(|own| own.0 < cell));
                found.filter(|own| own.0 == cell).map(|own| own.1).or(other).unwrap_or(cell)
            }
        }
    }

    /// As [`of`](Self::of) in a graph, for one column.
    fn export<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let power = |base: Tensor<'g>, alpha: f64| match alpha.abs() < 1e-8 {
            true => base.ln(),
            false => (base.pow(alpha) - 1.0) / alpha,
        };
        match *self {
            Self::Same => cells,
            Self::Linear(factor, offset) => cells * factor + offset,
            Self::Clip(low, high) => cells.clamp(low, high),
            Self::Bin(ref edges) => {
                cells.is_nan().choose(cells, cells.count_reached(edges.clone()))
            }
            Self::BoxCox(alpha) => power(cells, alpha),
            Self::YeoJohnson(alpha) => cells
                .below(0.0)
                .choose(-power(-cells + 1.0, 2.0 - alpha), power(cells + 1.0, alpha)),
            Self::Log1p => (cells + 1.0).ln(),
            Self::Sqrt => cells.sqrt(),
            Self::Table { ref values, missing, other } => {
                // No cell equals the last, which keeps the lists from being empty.
                let (keys, values): (Vec<_>, Vec<_>) =
                    values.iter().copied().chain([(f64::NAN, 0.0)]).unzip();
                let matches = cells.equals(keys);
                let rest = other.map_or(cells, |other| cells.each_row(vec![other]));
                let found = matches
                    .number()
                    .sum()
                    .above(0.0)
                    .choose(matches.choose(values, 0.0).sum(), rest);
                cells.is_nan().choose(missing, found)
            }
        }
    }

    fn source(&self, column: usize) -> Source {
        match *self {
            Self::Same => Source::same(column),
            Self::Linear(factor, offset) if factor > 0.0 => {
                Source::of(column, Function::Same, "scaled")
                    .scaled(-offset / factor, factor.recip())
            }
            Self::Clip(..) => Source::of(column, Function::Rising("clipped value"), "clipped"),
            Self::Bin(_) => Source::of(column, Function::Rising("bin"), "binned"),
            Self::BoxCox(_) | Self::YeoJohnson(_) | Self::Log1p | Self::Sqrt => {
                Source::of(column, Function::Rising("transform"), "power-transformed")
            }
            Self::Table { ref values, missing: 0.0, other: Some(0.0) }
                if let [(code, 1.0)] = values[..]
                    && f64::from(code as u32) == code =>
            {
                Source::of(column, Function::Level(code as u32), "one-hot encoded")
            }
            Self::Table { ref values, missing: 1.0, other: Some(0.0) } if values.is_empty() => {
                Source::of(column, Function::Missing, "with an indicator of missing cells")
            }
            _ => Source::of(column, Function::Other("code"), "encoded"),
        }
    }
}

/// A step of which each output is a [`CellMap`] of one input column.
///
/// ```
/// use ml_data::{CellMap, ColumnMapModel, prelude::*};
///
/// let step = ColumnMapModel::new(2, vec![(1, CellMap::Sqrt), (0, CellMap::Clip(0.0, 1.0))])?;
/// assert_eq!(step.transform(&dmatrix![7.0, 9.0])?.to_dense(), dmatrix![3.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMaps")]
pub struct ColumnMapModel(SavedMaps);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedMaps {
    width: usize,
    outputs: Vec<(usize, CellMap)>,
}

impl ColumnMapModel {
    /// The step that takes `width` columns, and gives each of the `outputs`: a column and its map.
    pub fn new(width: usize, outputs: Vec<(usize, CellMap)>) -> Result<Self> {
        SavedMaps { width, outputs }.try_into()
    }

    /// The input column and the map of each output.
    pub fn outputs(&self) -> &[(usize, CellMap)] {
        &self.0.outputs
    }
}

impl Model for ColumnMapModel {
    fn n_features(&self) -> usize {
        self.0.width
    }
}

impl Transformer for ColumnMapModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.outputs().len())
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |(column, map): &(usize, CellMap)| match map.source(*column).function {
            Function::Level(code) => format!("{}={code}", input[*column]),
            Function::Missing => format!("{} is missing", input[*column]),
            _ => input[*column].clone(),
        };
        self.outputs().iter().map(name).collect()
    }

    fn sources(&self) -> Vec<Source> {
        self.outputs().iter().map(|(column, map)| map.source(*column)).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let sources = Vec::from_iter(self.outputs().iter().map(|output| output.0));
        columnwise::apply(x, self.0.width, &sources, |j, cell| self.0.outputs[j].1.of(cell))
    }
}

impl Export for ColumnMapModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Tensor::beside(self.outputs().iter().map(|(column, map)| map.export(x.column(*column))))
            .into())
    }
}

impl TryFrom<SavedMaps> for ColumnMapModel {
    type Error = Error;
    fn try_from(saved: SavedMaps) -> Result<Self> {
        let is_sound = |(column, map): &(usize, CellMap)| {
            *column < saved.width
                && match map {
                    CellMap::Bin(edges) => edges.is_sorted(),
                    CellMap::Table { values, .. } => values.is_sorted_by(|a, b| a.0 < b.0),
                    _ => true,
                }
        };
        let is_whole = !saved.outputs.is_empty() && saved.outputs.iter().all(is_sound);
        check::saved(is_whole, "a map lacks its column, or its cells are out of order")?;
        Ok(Self(saved))
    }
}
