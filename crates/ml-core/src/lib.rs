//! The foundation of ml-rs: datasets, the traits of learners and models, pipelines, splitters, losses
//! and optimizers.
//!
//! A [`Learner`] is settings. Fitting it gives a separate, immutable [`Model`], which has the traits
//! of what it can do: [`Regressor`], [`Classifier`], [`ProbabilisticClassifier`] and so on. A [`Step`]
//! followed by a learner is a [`Pipeline`], which is a learner again.
//!
//! To use models, import the [`prelude`]. To write one, start at [`Learner`]. Every crate of learners
//! re-exports this one whole, so `ml_tree::ml_core::Samples` needs no second dependency.

mod abilities;
mod batch;
#[doc(hidden)]
pub mod cache;
pub mod check;
mod column_moments;
mod context;
mod data;
mod error;
#[doc(hidden)]
pub mod exponential;
mod features;
#[doc(hidden)]
pub mod fingerprint;
#[doc(hidden)]
pub mod graph;
mod learner;
pub mod loss;
#[doc(hidden)]
pub mod memory;
mod model;
pub mod optimize;
pub mod parallel;
mod pipeline;
pub mod random;
pub mod scores;
pub mod settings;
#[doc(hidden)]
pub mod simd;
mod source;
pub mod split;
pub mod statistics;

pub use abilities::{Abilities, Rule, ScaleInvariance};
pub use batch::Batch;
pub use context::{Context, Progress};
pub use data::*;
pub use error::{Error, Result};
pub use features::{Dense, Features, Float, Matrix, OwnedFeatures, OwnedMatrix, sparse_row};
#[doc(hidden)]
pub use features::{rowwise, sparse};
pub use learner::*;
pub use model::*;
pub use pipeline::{Pipeline, PipelineModel, Step, Transformer};
pub use source::{Function, Source};
pub use {nalgebra, nalgebra_sparse};

/// What a program that fits and uses models needs. Every ml-rs crate re-exports it.
pub mod prelude {
    pub use nalgebra::{self, DMatrix, DVector, dmatrix, dvector};
    pub use nalgebra_sparse::{self, CsrMatrix};

    pub use crate::split::{ForwardSplit, HoldOut, KFold, LeaveOneOut, Splitter};
    // Unnamed, because programs and `ml-workflow` have a `Model` of their own.
    pub use crate::Model as _;
    pub use crate::{
        ClassWeight, Classes, Classifier, Clusterer, ColumnKind, Context, Convergence, Dataset,
        Error, Features, Fit, FitUnsupervised, GenerativeClassifier, Labelled, Learner,
        MultiLabelClassifier, MultiLabelLearner, MultiLabelled, Numbers, OutlierDetector,
        ProbabilisticClassifier, ProbabilisticMultiLabel, Progress, Regressor, Result, Step,
        Transformer, VectorLearner, VectorRegressor, Vectors, Warning,
    };
}
