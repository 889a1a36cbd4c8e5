//! Training data: features, targets, and what travels with the rows.

mod class_weight;
mod columns;
mod dataset;
mod labels;
mod samples;
mod target;
mod weight_kind;

pub use class_weight::{ClassWeight, PresentClasses};
pub use columns::{ColumnKind, ColumnKinds};
pub use dataset::Dataset;
pub use labels::{ClassList, ClassSetList, IntoTarget, Labelled, Labels, MultiLabelled};
pub use samples::Samples;
pub use target::{
    ClassSets, Classes, NoTarget, Numbers, PartialClasses, Target, TargetView, Vectors,
};
pub use weight_kind::WeightKind;
