//! The fitted step that reads cells as they were read at training: by another library's trees, or as `f32`.

use ml_core::graph::{Answers, Element, Export, Operand, Tensor};
use ml_core::{ColumnKinds, Features, Model, OwnedFeatures, Result, Source, Transformer};
use serde::{Deserialize, Serialize};

/// LightGBM takes anything this near to 0 for 0.
pub const NEAR_ZERO: f64 = 1e-35_f32 as f64;

/// What becomes of the cells of one column.
pub trait CellRule: Copy + Send + Sync {
    fn apply(self, cell: f64) -> f64;

    /// Whether an `f32` holds every result.
    fn is_narrow(self) -> bool {
        false
    }
}

/// How another library reads a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recoding {
    Same,
    ZeroIsMissing,
    /// A missing cell becomes the code 0, so that a set of categories can hold it, and any other its whole part plus 1.
    Codes,
}

impl CellRule for Recoding {
    fn apply(self, cell: f64) -> f64 {
        match self {
            Self::ZeroIsMissing if cell.abs() <= NEAR_ZERO => f64::NAN,
            Self::Codes if cell.is_nan() => 0.0,
            Self::Codes if cell > -1.0 => cell.trunc() + 1.0,
            _ => cell,
        }
    }
}

/// Whether a column is rounded to `f32`.
///
/// A file holds the shortest digits of an `f32`, and the `f64` that they spell may be on the other side of a
/// threshold or a tie.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Float32(pub bool);

impl CellRule for Float32 {
    fn apply(self, cell: f64) -> f64 {
        if self.0 { f64::from(cell as f32) } else { cell }
    }

    fn is_narrow(self) -> bool {
        self.0
    }
}

/// It has a rule for each column, and gives dense rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecodedModel<R = Recoding>(pub Vec<R>);

impl<R: CellRule> Model for RecodedModel<R> {
    fn n_features(&self) -> usize {
        self.0.len()
    }
}

impl<R: CellRule> Transformer for RecodedModel<R> {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.0.len())
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        (0..self.0.len()).map(Source::same).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(self.0.len())?;
        let mut cells = x.to_dense();
        // Models compute in the width of their input.
        if self.0.iter().all(|rule| rule.is_narrow()) {
            return Ok(cells.map(|cell| cell as f32).into());
        }
        for (mut column, rule) in cells.column_iter_mut().zip(&self.0) {
            column.apply(|cell| *cell = rule.apply(*cell));
        }
        Ok(cells.into())
    }
}

impl Export for RecodedModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let recoded = |(j, recoding): (usize, &Recoding)| {
            let cells = x.column(j);
            match recoding {
                Recoding::Same => None,
                Recoding::ZeroIsMissing => {
                    Some((j, cells.abs().above(NEAR_ZERO).choose(cells, f64::NAN)))
                }
                Recoding::Codes => Some((
                    j,
                    cells.above(-1.0).choose(cells.abs().floor() + 1.0, cells.filled(0.0)),
                )),
            }
        };
        Ok(x.replaced(self.0.len(), self.0.iter().enumerate().filter_map(recoded)).into())
    }
}

impl Export for RecodedModel<Float32> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let is_narrow =
            Vec::from_iter(self.0.iter().map(|own| f64::from(own.0))).within(x.graph).above(0.0);
        Ok(is_narrow.choose(x.cast(Element::Single).number(), x).into())
    }
}
