//! Boosted trees that another library grew.

use ml_core::Result;
use ml_tree::engine::TreeSum;

use super::model::{BoostingClassifierModel, BoostingRegressorModel, Rounds};

fn rounds(trees: TreeSum, importances: Vec<f64>) -> Rounds {
    Rounds { trees, importances, validation_losses: Vec::new() }
}

impl BoostingClassifierModel {
    /// The `trees` add up to a score for each class, or to the log odds of the second of two.
    #[doc(hidden)]
    pub fn imported(trees: TreeSum, importances: Vec<f64>) -> Result<Self> {
        let classes = vec![true; trees.n_outputs().max(2)].try_into()?;
        Ok(Self::new(rounds(trees, importances), classes))
    }
}

impl BoostingRegressorModel {
    /// The `trees` add up to the prediction, or to its logarithm.
    #[doc(hidden)]
    pub fn imported(trees: TreeSum, importances: Vec<f64>, logarithmic: bool) -> Self {
        Self::new(rounds(trees, importances), logarithmic)
    }
}
