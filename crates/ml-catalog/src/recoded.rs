//! The fitted step that reads cells as another library's trees do.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{ColumnKinds, Features, Model, OwnedFeatures, Result, Source, Transformer};
use serde::{Deserialize, Serialize};

/// LightGBM takes anything this near to 0 for 0.
pub const NEAR_ZERO: f64 = 1e-35_f32 as f64;

/// What becomes of the cells of one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recoding {
    Same,
    ZeroIsMissing,
    /// A missing cell becomes the code 0, so that a set of categories can hold it, and any other its whole part plus 1.
    Codes,
}

/// It gives dense rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecodedModel(pub Vec<Recoding>);

impl Model for RecodedModel {
    fn n_features(&self) -> usize {
        self.0.len()
    }
}

impl Transformer for RecodedModel {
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
        for (mut column, recoding) in cells.column_iter_mut().zip(&self.0) {
            column.apply(|cell| match recoding {
                Recoding::ZeroIsMissing if cell.abs() <= NEAR_ZERO => *cell = f64::NAN,
                Recoding::Codes if cell.is_nan() => *cell = 0.0,
                Recoding::Codes if *cell > -1.0 => *cell = cell.trunc() + 1.0,
                _ => {}
            });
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
