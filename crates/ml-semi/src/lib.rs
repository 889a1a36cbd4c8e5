//! Learning from a few labelled rows among many unlabelled ones.
//!
//! The target is a list of `Option`s, with `None` for an unlabelled row. Each model has the labels that it
//! gave the training rows, and also classifies new ones. To cross-validate, wrap the metric in
//! `ml_eval::OnLabelled`.
//!
//! ```
//! use ml_semi::{LabelSpreading, prelude::*};
//!
//! // The row at 4 is nearer to the label at 7, but is chained to the one at 0.
//! let x = dmatrix![0.0; 1.0; 2.0; 3.0; 4.0; 7.0; 8.0; 9.0];
//! let y = [Some("left"), None, None, None, None, Some("right"), None, None];
//! let model = LabelSpreading::new().n_neighbors(2).fit(&x, &y)?;
//! assert_eq!(model.classes()[model.transduction()[4]], "left");
//! assert_eq!(model.predict(&dmatrix![3.5; 8.5])?, ["left", "right"]);
//! # Ok::<(), Error>(())
//! ```

mod graph;
mod self_training;

pub use graph::{LabelGraphModel, LabelPropagation, LabelSpreading};
pub use ml_core::{self, nalgebra, prelude};
pub use ml_neighbors::DistanceMetric;
pub use self_training::{SelfTraining, SelfTrainingModel};
