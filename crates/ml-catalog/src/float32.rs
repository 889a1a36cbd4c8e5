//! The fitted step that gives a model its columns in the width that it was trained on.

use ml_core::graph::{Answers, Element, Export, Operand, Tensor};
use ml_core::{ColumnKinds, Features, Model, OwnedFeatures, Result, Source, Transformer};
use serde::{Deserialize, Serialize};

/// Rounds the columns that are marked to `f32`, and gives dense rows.
///
/// A file holds the shortest digits of an `f32`, and the `f64` that they spell may be on the other side of a
/// threshold or a tie.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Float32Model(pub Vec<bool>);

impl Model for Float32Model {
    fn n_features(&self) -> usize {
        self.0.len()
    }
}

impl Transformer for Float32Model {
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
        if !self.0.contains(&false) {
            return Ok(cells.map(|cell| cell as f32).into());
        }
        for (mut column, _) in cells.column_iter_mut().zip(&self.0).filter(|pair| *pair.1) {
            column.apply(|cell| *cell = f64::from(*cell as f32));
        }
        Ok(cells.into())
    }
}

impl Export for Float32Model {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let is_narrow =
            Vec::from_iter(self.0.iter().map(|&own| f64::from(own))).within(x.graph).above(0.0);
        Ok(is_narrow.choose(x.cast(Element::Single).number(), x).into())
    }
}
