//! From a raw table to a tuned model in one file, and from that file to predictions.
//!
//! ```
//! use ml_workflow::{Model, Table, Trainer};
//! # let folder = tempfile::tempdir().unwrap();
//! # std::fs::copy("../../data/penguins.csv", folder.path().join("penguins.csv")).unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//!
//! let table = Table::read("penguins.csv")?;
//! let training = Trainer::new("species").train(&table)?;
//! println!("{:?} on new data: {:?}", training.metric, training.estimate);
//! training.model.save("penguins.model")?;
//!
//! let model = Model::load("penguins.model")?;
//! let predictions = model.predict(&Table::read("penguins.csv")?)?;
//! assert_eq!(predictions.labels()?[0], "Adelie");
//! # Ok::<(), ml_workflow::Error>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/adding-a-learner.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/preprocessing.md")]
#[doc = include_str!("../../../docs/guide.md")]
mod manual {}

mod ab;
mod blend;
mod candidate;
mod catalog;
mod columns;
mod diagnose;
mod explore;
mod folds;
mod log_target;
mod metric;
mod model;
mod outcome;
#[doc(hidden)]
pub mod output;
mod predictor;
mod prepare;
#[cfg(feature = "report")]
pub mod report;
mod shared;
mod target;
mod task;
mod train;

pub use ab::{AbResult, AbTest};
pub use blend::Member;
pub use catalog::{ModelInfo, models};
pub use columns::{ColumnReport, ColumnRole};
pub use diagnose::{Assessment, ClassFit, Complexity, Diagnostics, RocCurve, Suspect};
pub use explore::{Exploration, Explorer, Structure};
pub use metric::MetricName;
pub use ml_core::settings::{Setting, Value};
pub use ml_core::{self, Context, Error, Progress, Result, WeightKind, nalgebra, prelude};
#[cfg(feature = "arrow")]
pub use ml_data::arrow_array;
#[doc(hidden)]
pub use ml_data::internal::date_text;
#[cfg(any(feature = "csv", feature = "parquet", feature = "svmlight"))]
pub use ml_data::{Batches, Format, TableReader};
pub use ml_data::{
    Column, ColumnSummary, ColumnType, DateOrder, DecimalMark, Describer, Description, Field,
    Finding, FindingKind, Spread, Table,
};
pub use ml_eval::ab::{Arm, assign};
pub use ml_eval::{
    BiasVariance, CalibrationMethod, ComplexityReading, CurvePoint, DataReading, Difference,
    Direction, Estimate, FitCurve, MarginKind, PartialDependence, ReliabilityBin,
};
pub use model::{
    Coefficient, ColumnImportances, Equation, Evaluation, FORMAT_VERSION, Model, Predictions,
    Scored, Significance, TargetPredictions,
};

pub use prepare::preprocessing_parameters;
pub use target::TargetColumn;
pub use task::Task;
pub use train::{CandidateReport, Effort, Search, Trainer, Training};
