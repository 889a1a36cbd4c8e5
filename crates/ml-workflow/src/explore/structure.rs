//! What a model without a target says about each row.

use ml_core::nalgebra::DMatrix;

use crate::Task;

/// What a model without a target found: one answer for each row of a table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Structure {
    /// Each row's cluster, or `None` for noise.
    Clusters(Vec<Option<usize>>),
    /// Rows × components.
    Components(DMatrix<f64>),
    /// How unusual each row is.
    Outliers {
        /// Higher is more unusual.
        scores: Vec<f64>,
        /// Whether the score is above the model's threshold.
        flags: Vec<bool>,
    },
}

impl Structure {
    /// Whether a predictor of this many outputs can do the task.
    pub(crate) fn fit(task: Task, outputs: usize) -> bool {
        matches!((task, outputs), (Task::Cluster, 1) | (Task::Outliers, 2) | (Task::Reduce, _))
    }

    pub(crate) fn new(task: Task, outputs: DMatrix<f64>) -> Self {
        let column = |index| outputs.column(index).into_iter().copied();
        match task {
            Task::Cluster => {
                Self::Clusters(column(0).map(|c| (c >= 0.0).then_some(c as usize)).collect())
            }
            Task::Outliers => Self::Outliers {
                scores: column(0).collect(),
                flags: column(1).map(|flag| flag > 0.0).collect(),
            },
            _ => Self::Components(outputs),
        }
    }
}
