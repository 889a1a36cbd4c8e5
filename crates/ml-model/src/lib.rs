//! A trained pipeline: how its columns are read, its fitted tree, its file and its predictions.
//!
//! This is all that a service depends on. It has no search, no file readers and no HTML; `ml-workflow` trains
//! the models that it opens.
//!
//! ```
//! use ml_data::{OneHotEncoder, SimpleImputer};
//! use ml_linear::LogisticRegression;
//! use ml_model::{Model, Schema, Table, prelude::*};
//!
//! let table = ml_data::examples::penguins();
//! let schema = Schema::of_columns(&table, &["island", "bill_length_mm"])?;
//! let pipeline = (OneHotEncoder::new(), SimpleImputer::new()).then(LogisticRegression::new());
//! let fitted = pipeline.fit_dataset(&schema.classification(&table, "species")?)?;
//! let file = Model::from_fitted(schema, fitted)?.to_bytes()?;
//!
//! let record = std::collections::BTreeMap::from([("island", "Torgersen"), ("bill_length_mm", "38.5")]);
//! assert_eq!(Model::from_bytes(&file)?.predict(&Table::from_records([record])?)?.labels()?, ["Adelie"]);
//! # Ok::<(), Error>(())
//! ```
//!
//! The Cargo features are the families of learners whose models it can open, as in `ml-catalog`. All are on by
//! default; `default-features = false, features = ["ensemble"]` leaves trees, forests and boosting. The feature
//! `save` adds `Model::save`.

mod assessment;
mod batches;
mod by_hand;
mod columns;
mod conformal;
mod costs;
mod drift;
mod equations;
mod evaluate;
mod explain;
mod export;
mod file;
mod forecast;
mod intervals;
mod metric;
mod metric_name;
mod model;
mod oddities;
#[cfg(feature = "save")]
#[doc(hidden)]
pub mod output;
mod plan;
mod predictions;
mod record;
mod remeasure;
mod rules;
mod slices;
mod target;
mod words;

pub use assessment::{Assessment, ClassFit, RocCurve, Suspect};
pub use batches::Scored;
pub use drift::{ColumnDrift, Drift};
pub use equations::Equation;
pub use evaluate::Evaluation;
pub use explain::{Explainer, Explanations, Reason};
pub use file::FORMAT_VERSION;
pub use forecast::{Forecast, SeriesForecast};
pub use metric_name::MetricName;
pub use ml_catalog::{self, IntoNode, Kind, Node, Task, node, register};
pub use ml_core::settings::Value;
pub use ml_core::{self, Coefficient, Error, Result, Significance, Structure, nalgebra, prelude};
pub use ml_table::{self, Column, ColumnType, Field, Levels, Schema, Table};
pub use model::Model;
pub use plan::history::Repeats;
pub use predictions::{Predictions, TargetPredictions};
pub use record::{
    ColumnImportances, ColumnProfile, Distribution, Expectation, Member, NewRows, Trained,
};
pub use slices::{Coverage, Slice};
pub use target::TargetColumn;

/// What other crates of ml-rs need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::assessment::thinned;
    pub use crate::columns::{Cells, Columns, prediction_columns, record, structure_columns};
    pub use crate::conformal::{Calibration, Errors, Growth, Noise};
    pub use crate::costs::read_costs;
    pub use crate::drift::stored_within;
    pub use crate::export::Port;
    pub use crate::file::sealed;
    pub use crate::forecast::floor;
    pub use crate::metric::{Measure, Predicted, group_means, no_and_yes, std_error};
    pub use crate::model::{BLEND, Contents};
    pub use crate::plan::calendar::{Calendar, SECONDS_A_DAY, Unit, civil};
    pub use crate::plan::features::{
        Examples, Question, SIMPLE_FORECASTS, STEPS_AHEAD, TELL_OF_NOISE,
    };
    pub use crate::plan::history::{History, MOST_BETWEEN, Roles, Rows, Series, Sorted};
    pub use crate::plan::{MOST_STEPS, Plan};
    pub use crate::predictions::structure;
    pub use crate::target::{
        MOST_CLASSES, graded, read_groups, read_targets, read_weights, suggested_task,
        unlabelled_warning,
    };
    pub use crate::words::{
        amount, cell_among, cell_in_words, leave_out, number, open_cell, percent,
    };
}
