//! What a model does.

use serde::{Deserialize, Serialize};

ml_core::choice! {
    /// What a model does.
    #[derive(Serialize, Deserialize)]
    pub enum Task {
        /// It predicts a class, or yes or no for each of several targets.
        Classify = "classify",
        /// It predicts a number for each target.
        Regress = "regress",
        /// It puts rows into clusters.
        Cluster = "cluster",
        /// It gives each row a few coordinates.
        Reduce = "reduce",
        /// It says how unusual each row is.
        Outliers = "outliers",
    }
}

impl Task {
    pub(crate) fn has_target(self) -> bool {
        matches!(self, Self::Classify | Self::Regress)
    }
}
