//! Every learner, step and model of ml-rs by name, behind types that are chosen at run time.
//!
//! | Type | Is |
//! |---|---|
//! | [`Algorithm`] | A learner of the catalog, whose settings are changed by name |
//! | [`AnyLearner`] | Any learner or pipeline, whatever its type |
//! | [`Node`] | Any fitted model or step. One that wraps others is a tree of nodes, and can be saved |
//!
//! ```
//! use ml_catalog::{IntoNode, Node, codec, prelude::*};
//! use ml_data::StandardScaler;
//! use ml_linear::Ridge;
//!
//! let x = dmatrix![1.0; 2.0; 3.0];
//! let fitted = StandardScaler::new().then(Ridge::new()).fit(&x, &[2.0, 4.0, 6.0])?;
//! let expected = fitted.predict(&x)?;
//!
//! let loaded: Node = codec::decode(&codec::encode(&fitted.into_node())?)?;
//! assert_eq!(loaded.outputs((&x).into())?.as_slice(), expected);
//! # Ok::<(), Error>(())
//! ```
//!
//! Each family of learners is a Cargo feature that is named after its crate: `bayes`, `cluster`, `ensemble`
//! (with trees), `linear`, `neighbors`, `neural`, `reduce`, `semi` and `svm`. All are on by default.

mod algorithm;
mod any_learner;
mod blend;
pub mod codec;
mod entry;
pub mod guard;
mod list;
mod node;
mod outcome;
#[doc(hidden)]
pub mod recoded;
mod registry;
#[doc(hidden)]
pub mod text;
mod wrappers;

/// Where the traits of [`Views`] are.
mod abilities {
    pub(crate) use ml_core::graph::Export;
    pub(crate) use ml_core::*;
    pub(crate) use ml_tree::engine::Trees;
}

pub use algorithm::{Algorithm, ModelInfo, models};
pub use any_learner::{AnyLearner, Typed};
pub use blend::{Blend, BlendModel, Pooling};
pub use entry::{Entry, Probabilities, TableDefault, Task};
pub use ml_core::{self, nalgebra, prelude};
#[doc(hidden)]
pub use node::{Fitted, Lacks, Probe};
pub use node::{IntoNode, Kind, Node, Parts, Views};
pub use outcome::{Form, Grades, Outcome, OutcomeKind};
pub use registry::{kinds, register};
