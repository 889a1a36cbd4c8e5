//! Feature selection. Each selector is a step, so that the choice is made inside each fold.

mod by_model;
mod filters;
mod information;
mod scores;
mod sequential;

use std::any::Any;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    ColumnKind, ColumnKinds, Error, Features, Model, OwnedFeatures, Result, Samples, Source,
    Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

pub use by_model::{Rfe, SelectFromModel};
pub use filters::{CorrelationThreshold, SelectKBest, VarianceThreshold};
pub use scores::FeatureScore;
pub use sequential::{SearchDirection, SequentialFeatureSelector};

use crate::steps::columnwise;

/// The columns that a selector kept, in their first order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedSelection", into = "SavedSelection")]
pub struct SelectionModel(SavedSelection);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedSelection {
    width: usize,
    kept: Vec<usize>,
    kinds: Vec<ColumnKind>,
}

impl SelectionModel {
    /// Keeps the columns `kept` of an input whose columns have `kinds`. Fails if there are none.
    pub fn new(kinds: &ColumnKinds, mut kept: Vec<usize>) -> Result<Self> {
        kept.sort_unstable();
        kept.dedup();
        let last = *kept
            .last()
            .ok_or_else(|| Error::Degenerate("the selection leaves no column".to_owned()))?;
        check::between("a column index", last, 0, kinds.len().saturating_sub(1))?;
        let (width, kinds) = (kinds.len(), kept.iter().map(|&column| kinds.get(column)).collect());
        SavedSelection { width, kept, kinds }.try_into()
    }

    /// The input column of each output column.
    pub fn kept(&self) -> &[usize] {
        &self.0.kept
    }
}

impl Model for SelectionModel {
    fn n_features(&self) -> usize {
        self.0.width
    }
}

impl Transformer for SelectionModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.0.kinds.iter().copied().collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        self.kept().iter().map(|&column| input[column].clone()).collect()
    }

    fn sources(&self) -> Vec<Source> {
        self.kept().iter().copied().map(Source::same).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::pick(x, self.0.width, self.kept())
    }
}

impl TryFrom<SavedSelection> for SelectionModel {
    type Error = Error;
    fn try_from(saved: SavedSelection) -> Result<Self> {
        let within = saved.kept.iter().all(|&column| column < saved.width);
        check::saved(
            within && saved.kept.len() == saved.kinds.len(),
            "a kept column does not exist",
        )?;
        Ok(Self(saved))
    }
}

impl From<SelectionModel> for SavedSelection {
    fn from(model: SelectionModel) -> Self {
        model.0
    }
}

/// The indices of the `count` highest scores. Of equals, the earliest are kept.
fn highest(scores: &[f64], count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..scores.len()).collect();
    // Single precision, so that rounding does not decide between columns that are equally good.
    let unit = scores.iter().copied().filter(|x| x.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    let coarse = |column: usize| (scores[column] / unit) as f32;
    order.sort_by(|&a, &b| coarse(b).total_cmp(&coarse(a)));
    order.truncate(count);
    order
}

/// The rows as a selector's own learner needs them. A step sees any kind of target.
fn for_learner<'a, T: Target, U: Target>(
    step: &str,
    data: &Samples<'a, T>,
) -> Result<Samples<'a, U>> {
    match (data.target() as &dyn Any).downcast_ref::<U>() {
        Some(target) => data.with_target(target.clone()),
        None => {
            Err(Error::Unsupported(format!("the learner in {step} is for another kind of target")))
        }
    }
}

impl Export for SelectionModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(x.columns(self.0.kept.clone()).into())
    }
}
