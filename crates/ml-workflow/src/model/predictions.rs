//! A model's answers for a table.

use ml_core::Result;
use ml_core::nalgebra::DMatrix;

use super::Contents;
use crate::metric::{decide, no_and_yes};
use crate::{Findings, TargetColumn, Task};

/// The predictions for each row of a table. `target` is an index into
/// [`Model::targets`](crate::Model::targets), so 0 where there is one.
#[derive(Debug, Clone)]
pub struct Predictions<'a> {
    task: Task,
    targets: &'a [TargetColumn],
    pub(super) outputs: DMatrix<f64>,
    /// For each target that has classes, the class of each row.
    decisions: Vec<Vec<usize>>,
    unseen: Vec<(String, usize)>,
}

impl<'a> Predictions<'a> {
    pub(super) fn new(
        model: &'a Contents,
        outputs: DMatrix<f64>,
        unseen: Vec<(String, usize)>,
    ) -> Result<Self> {
        let mut predictions = Self {
            task: model.task,
            targets: &model.targets,
            outputs,
            decisions: Vec::new(),
            unseen,
        };
        let probabilities =
            (0..model.targets.len()).filter_map(|target| predictions.probabilities(target));
        let decisions = probabilities.map(|p| Ok(decide(&p, model.costs.as_ref())?.0));
        predictions.decisions = decisions.collect::<Result<_>>()?;
        Ok(predictions)
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.outputs.nrows()
    }

    /// The predicted number for each row, if the target holds numbers.
    pub fn numbers(&self, target: usize) -> Option<&[f64]> {
        let holds_numbers = self.targets.get(target)?.classes().is_none();
        holds_numbers.then(|| &self.outputs.as_slice()[target * self.nrows()..][..self.nrows()])
    }

    /// The predicted class for each row, if the target holds classes: the most probable, or with costs the
    /// cheapest. A tie goes to the first in sorted order.
    pub fn labels(&self, target: usize) -> Option<Vec<&'a str>> {
        let classes = self.targets.get(target)?.classes()?;
        Some(self.decisions[target].iter().map(|&class| classes[class].as_str()).collect())
    }

    /// Rows × the target's [classes](TargetColumn::classes), if it has classes.
    pub fn probabilities(&self, target: usize) -> Option<DMatrix<f64>> {
        self.targets.get(target)?.classes()?;
        Some(if self.targets.len() == 1 {
            self.outputs.clone()
        } else {
            no_and_yes(&self.outputs, target)
        })
    }

    /// The clusters, components or outlier scores, if the model has no target.
    pub fn findings(&self) -> Option<Findings> {
        (!self.task.has_target()).then(|| Findings::new(self.task, self.outputs.clone()))
    }

    /// The columns that had categories unseen at training, and in how many cells. Those count as missing.
    pub fn unseen(&self) -> &[(String, usize)] {
        &self.unseen
    }
}
