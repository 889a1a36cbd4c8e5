//! Scoring out-of-fold predictions that were made elsewhere.

use ml_core::split::Split;
use ml_core::{Result, Samples, check};

use crate::cross_validation::{FoldAnswer, summarise};
use crate::{CrossValidation, Metric, Prediction};

impl<P: Prediction> CrossValidation<P> {
    /// The result for `predictions` of the validation rows of each of the `splits`, such as a blend of
    /// several learners' predictions, or those made on other machines.
    pub fn of_folds<M: Metric<Prediction = P>>(
        predictions: Vec<P>,
        data: &Samples<'_, M::Target>,
        splits: &[Split],
        metric: M,
    ) -> Result<Self> {
        check::at_least("the number of splits", splits.len(), 1)?;
        check::count("predictions, one for each split", splits.len(), predictions.len())?;
        let last = splits.iter().flat_map(|split| &split.test).max();
        check::between("a row index", last.copied().unwrap_or(0), 0, data.nrows() - 1)?;
        let fold = |prediction| FoldAnswer { prediction, warnings: Vec::new() };
        summarise(predictions.into_iter().map(fold).collect(), data, splits, &metric)
    }
}
