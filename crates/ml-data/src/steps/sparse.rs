//! Leaving zeros out of storage.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::rowwise;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Features, Model, OwnedFeatures, Result, Samples,
    Source, Step, Target, Transformer,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

ml_core::settings! {
    /// Stores the same cells as a sparse matrix. The steps after it keep them so, which lets a
    /// [`OneHotEncoder`](super::OneHotEncoder) make more indicators than would fit in memory otherwise.
    pub struct ToSparse {}
}

impl Step for ToSparse {
    type Model = SparseModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<SparseModel> {
        data.check("ToSparse", &columnwise::any_input())?;
        Ok(SparseModel(data.kinds().iter().collect()))
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next
    }
}

/// A fitted [`ToSparse`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SparseModel(Vec<ColumnKind>);

impl Model for SparseModel {
    fn n_features(&self) -> usize {
        self.0.len()
    }
}

impl Transformer for SparseModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.0.iter().copied().collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        (0..self.0.len()).map(Source::same).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        rowwise::apply_sparse(x, self.0.len(), self.0.len(), |row, output| output.extend(row))
    }
}

impl Export for SparseModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(x.into())
    }
}
