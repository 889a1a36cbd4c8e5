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
//! assert_eq!(predictions.labels(0).unwrap()[0], "Adelie");
//! # Ok::<(), ml_workflow::Error>(())
//! ```

mod candidate;
mod catalog;
mod metric;
mod model;
mod outcome;
mod output;
mod prepare;
mod target;
mod train;

pub use catalog::{ModelInfo, models};
pub use metric::MetricName;
pub use ml_core::settings::{Setting, Value};
pub use ml_core::{Context, Error, Progress, Result, nalgebra, prelude};
pub use ml_data::{Column, ColumnType, CsvReader, DecimalMark, Field, Table};
pub use ml_eval::{Direction, Estimate};
pub use model::{
    Coefficient, Equation, Evaluation, FORMAT_VERSION, Importances, Model, Predictions,
    Significance,
};
pub use output::{check_writable, write_atomically};
pub use target::{TargetColumn, Task};
pub use train::{CandidateReport, ColumnReport, ColumnRole, Effort, Trainer, Training};
