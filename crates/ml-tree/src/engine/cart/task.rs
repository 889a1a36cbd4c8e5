//! What CART trees are to learn from a dataset.

use ml_core::{ClassSets, ClassWeight, Classes, Numbers, Result, Samples, Vectors};

use super::Goal;
use crate::engine::RowWeights;
use crate::{ClassifierCriterion, RegressorCriterion};

/// The rows' weights, and the goal that they weigh.
pub struct Task<'a> {
    /// What each row counts for.
    pub weights: RowWeights,
    /// What the leaves predict.
    pub goal: Goal<'a>,
}

impl<'a> Task<'a> {
    /// One class a row.
    pub fn classes(
        data: &'a Samples<'_, Classes>,
        criterion: ClassifierCriterion,
        class_weight: &ClassWeight,
    ) -> Result<Self> {
        let weights = RowWeights::with_class_weight(data, class_weight)?;
        Ok(Self { weights, goal: Goal::classes(data.target(), criterion) })
    }

    /// A set of classes a row.
    pub fn class_sets(
        data: &Samples<'_, ClassSets>,
        criterion: ClassifierCriterion,
        class_weight: &ClassWeight,
    ) -> Result<Self> {
        let weights = RowWeights::for_class_sets(data, class_weight)?;
        Ok(Self { weights, goal: Goal::class_sets(data.target(), criterion) })
    }

    /// One number a row.
    pub fn numbers(data: &Samples<'_, Numbers>, criterion: RegressorCriterion) -> Self {
        let weights = RowWeights::new(data);
        Self { goal: Goal::vectors(&data.target().into(), &weights, criterion), weights }
    }

    /// Several numbers a row.
    pub fn vectors(data: &Samples<'_, Vectors>, criterion: RegressorCriterion) -> Self {
        let weights = RowWeights::new(data);
        Self { goal: Goal::vectors(data.target(), &weights, criterion), weights }
    }
}
