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
#[doc = include_str!("../../../docs/after-training.md")]
#[doc = include_str!("../../../docs/forecasting.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/preprocessing.md")]
#[doc = include_str!("../../../docs/guide.md")]
#[doc = include_str!("../../../docs/recipes.md")]
mod manual {}

mod ab;
mod candidate;
mod columns;
mod contest;
mod diagnose;
mod explore;
mod folds;
mod forecast;
mod large;
mod profile;
#[cfg(feature = "report")]
pub mod report;
#[cfg(any(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod table_file;
mod train;
mod unused;

pub use ab::{AbResult, AbTest};
pub use candidate::{CandidateReport, Trend, preprocessing_parameters};
pub use columns::{ColumnReport, ColumnRole};
pub use diagnose::{Complexity, Diagnostics, Example};
pub use explore::{ClusterSummary, Exploration, Explorer, describe_clusters};
pub use forecast::{Forecaster, Forecasting, HorizonError};
#[doc(hidden)]
pub use large::{AllRows, Coder, Sample, Sampler};
pub use ml_catalog::{self, ModelInfo, models};
pub use ml_core::settings::{Setting, Value};
pub use ml_core::{self, Context, Error, Progress, Result, WeightKind, nalgebra, prelude};
pub use ml_eval::ab::{Arm, assign};
pub use ml_eval::{
    BiasVariance, CalibrationMethod, ComplexityReading, CurvePoint, DataReading, Difference,
    Direction, Estimate, FitCurve, MarginKind, PartialDependence, ReliabilityBin,
};
#[doc(hidden)]
pub use ml_model::output;
pub use ml_model::{
    Assessment, ClassFit, Coefficient, ColumnDrift, ColumnImportances, ColumnProfile, Coverage,
    Distribution, Drift, Equation, Evaluation, Expectation, Explainer, Explanations,
    FORMAT_VERSION, IntoNode, Member, MetricName, Model, NewRows, Node, Predictions, Reason,
    RocCurve, Scored, Significance, Slice, Structure, Suspect, TargetColumn, TargetPredictions,
    Task, Trained, node, register,
};
pub use ml_model::{Forecast, Repeats, SeriesForecast};
#[cfg(feature = "arrow")]
pub use ml_table::arrow_array;
#[doc(hidden)]
pub use ml_table::internal::date_text;
#[cfg(any(feature = "csv", feature = "parquet", feature = "svmlight"))]
pub use ml_table::{Batches, Format, TableReader};
pub use ml_table::{
    Column, ColumnSummary, ColumnType, DateOrder, DecimalMark, Describer, Description, Field,
    Finding, FindingKind, Spread, Table,
};
pub use ml_table::{Levels, Schema};
#[cfg(any(feature = "csv", feature = "parquet", feature = "svmlight"))]
pub use table_file::TableFile;
#[doc(hidden)]
pub use train::Record;
pub use train::{Effort, OutOfFoldPredictions, Search, Trainer, Training};
