//! What particular models without a target have to say beyond their output.

use ml_cluster::{AgglomerativeModel, DbscanModel, HdbscanModel};
use ml_core::nalgebra::DMatrix;
use ml_core::{Features, OutlierDetector, Result};
use ml_reduce::TsneModel;

use super::Fitted;
use super::adapters::{OfTrainingRows, cluster_column, flagged};
use crate::Task;

macro_rules! of_training_rows {
    ($($model:ty: $task:ident, |$this:ident| $output:expr;)*) => {$(
        impl OfTrainingRows for $model {
            const TASK: Task = Task::$task;
            fn output(&self) -> DMatrix<f64> {
                let $this = self;
                $output
            }
        }
    )*};
}

of_training_rows! {
    DbscanModel: Cluster, |model| cluster_column(model.labels().iter().copied());
    HdbscanModel: Cluster, |model| cluster_column(model.labels().iter().copied());
    AgglomerativeModel: Cluster, |model| cluster_column(model.labels().iter().copied().map(Some));
    TsneModel: Reduce, |model| model.embedding().clone();
}

impl Fitted {
    /// The output for `x`, which are the rows that the model was fitted on.
    pub(crate) fn training_output(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        match self {
            // Asked as new rows, they would each be their own nearest neighbour.
            Self::Lof(model) => Ok(flagged(model.training_scores(), model.threshold())),
            _ => self.output(x),
        }
    }

    pub(crate) fn bic(&self, x: Features<'_>) -> Option<Result<f64>> {
        if let Self::Mixture(model) = self { Some(model.bic(x)) } else { None }
    }

    /// What the fit decided or found, in a line.
    pub(crate) fn summary(&self) -> Option<String> {
        match self {
            Self::Dbscan(model) if model.eps_was_chosen() => Some(format!(
                "eps={:.4} was chosen from the distances between neighbouring rows",
                model.eps()
            )),
            Self::Pca(model) | Self::TruncatedSvd(model) => {
                let share: f64 = model.explained_variance_ratio().iter().sum();
                Some(format!("the components hold {:.1}% of the variance", 100.0 * share))
            }
            _ => None,
        }
    }
}
