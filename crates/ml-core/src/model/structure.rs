//! What a model without a target says about each row.

use nalgebra::DMatrix;

use super::Model;

/// What a model without a target found: one answer for each row.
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

/// A model that keeps its answer for the training rows, because it cannot place new ones or would place
/// them differently.
pub trait Transductive: Model {
    /// The answer for each training row.
    fn training_structure(&self) -> Structure;
}
