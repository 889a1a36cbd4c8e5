//! What a model file tells about its training. None of it affects a prediction.

use std::fmt;

use ml_core::Error;
use ml_core::settings::Value;
use ml_eval::Estimate;
use serde::{Deserialize, Serialize};

/// One of the learners in a model. It displays as its name and the parameters that were not at their
/// defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// The name of the learner, as on the command line, or `custom` for a pipeline of your own.
    pub model: String,
    /// Its parameters. They are a record only, so that learners can gain settings without a new format.
    pub params: Vec<(String, Value)>,
    /// Its share of the blend.
    pub weight: f64,
    description: String,
}

impl Member {
    #[doc(hidden)]
    pub fn new(
        model: &str,
        params: Vec<(String, Value)>,
        weight: f64,
        description: String,
    ) -> Self {
        Self { model: model.to_owned(), params, weight, description }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// How much worse the model does on held-out rows when one column is shuffled.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnImportances {
    /// The name of the metric.
    pub metric: String,
    /// How much it worsens for each of the model's [columns](crate::Model::fields).
    pub values: Vec<f64>,
}

/// When and how well a model was trained. A model that was fitted by hand has only its release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trained {
    /// The release of ml-rs that made it.
    pub release: String,
    /// The number of training rows.
    pub rows: Option<usize>,
    /// The name of the metric that it was chosen by.
    pub metric: Option<String>,
    /// The value of that metric to expect on new data.
    pub estimate: Option<f64>,
    /// The standard error of the estimate.
    pub std_error: Option<f64>,
    /// The range that holds the model's true value of the metric 95% of the time.
    pub interval: Option<(f64, f64)>,
    /// What to expect on each kind of new row. The three figures above are those of the worst.
    pub estimates: Vec<Expectation>,
}

ml_core::choice! {
    /// How new rows relate to those of training.
    #[derive(Serialize, Deserialize)]
    pub enum NewRows {
        /// They are more of the same, from the same groups and the same period.
        Similar = "similar rows",
        /// They are from people, shops or other groups that training did not have.
        NewGroups = "new groups",
        /// They come after all rows of training.
        LaterDates = "later dates",
    }
}

/// The value of the metric to expect on one kind of new row. It displays as the rows that it is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Expectation {
    /// The rows that it is for.
    pub rows: NewRows,
    /// The column of the groups or the dates.
    pub column: Option<String>,
    /// The value.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: Option<f64>,
    /// The range that holds the true value 95% of the time.
    pub interval: Option<(f64, f64)>,
    /// The learners that answer for these rows, if they are not the model's usual [members](crate::Model::members).
    pub members: Vec<Member>,
}

impl Expectation {
    #[doc(hidden)]
    pub fn new(
        rows: NewRows,
        column: Option<&str>,
        own: Estimate,
        interval: Option<(f64, f64)>,
    ) -> Self {
        let (column, members) = (column.map(str::to_owned), Vec::new());
        Self { rows, column, estimate: own.value, std_error: own.std_error, interval, members }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.rows, &self.column) {
            (NewRows::NewGroups, Some(column)) => write!(f, "rows with a new {column:?}"),
            (NewRows::LaterDates, Some(column)) => write!(f, "rows with a later {column:?}"),
            (rows, _) => f.write_str(rows.name()),
        }
    }
}

/// By this release, with nothing else known.
impl Default for Trained {
    fn default() -> Self {
        let release = env!("CARGO_PKG_VERSION").to_owned();
        let (rows, metric, estimate, std_error, interval, estimates) = Default::default();
        Self { release, rows, metric, estimate, std_error, interval, estimates }
    }
}

/// What one column looked like at training.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnProfile {
    /// The share of its cells that were missing.
    pub missing: f64,
    /// The number of rows that the distribution is from, which for a large table are a sample.
    pub rows: usize,
    /// At most about this share of the cells of new rows should have nothing that the model knows: a new category, or
    /// only new words.
    pub unknown: f64,
    /// How the other cells were spread.
    pub distribution: Distribution,
    /// For numbers and dates, the means of some equal parts of the sorted cells.
    pub part_means: Vec<f64>,
    /// For a column that has terms, how often each is in a row, on average.
    pub term_means: Vec<f32>,
}

impl ColumnProfile {
    /// The mean of its numbers or dates.
    pub fn mean(&self) -> Option<f64> {
        let parts = &self.part_means;
        (!parts.is_empty()).then(|| parts.iter().map(|own| own / parts.len() as f64).sum())
    }

    /// How far apart its quantities are, but for the farthest.
    pub(crate) fn spread(&self) -> f64 {
        let at = |share| self.distribution.quantile(share).unwrap_or(0.0);
        at(0.9) - at(0.1)
    }
}

/// How the cells of a column were spread.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Distribution {
    /// It held nothing, or the model does not use it.
    #[default]
    Unknown,
    /// Numbers or dates in rising order, each with the share of cells at or below it. The first and the last are
    /// the lowest and highest of all rows.
    Quantities(Vec<(f64, f32)>),
    /// The codes of the commonest levels, each with its share of the cells.
    Levels(Vec<(u32, f32)>),
    /// As for quantities, of the number of characters in each text.
    Lengths(Vec<(f64, f32)>),
}

impl Distribution {
    /// The first quantity with at least this `share` of the cells at or below it.
    pub(crate) fn quantile(&self, share: f64) -> Option<f64> {
        let (Self::Quantities(marks) | Self::Lengths(marks)) = self else { return None };
        marks.iter().find(|mark| f64::from(mark.1) >= share - 1e-6).map(|mark| mark.0)
    }

    /// The median, or the code of the commonest level.
    pub fn usual(&self) -> Option<f64> {
        match self {
            Self::Levels(levels) => levels.first().map(|level| level.0.into()),
            _ => self.quantile(0.5),
        }
    }
}

/// The error for a model that has no record of `what`.
pub(crate) fn lacks(what: &str) -> Error {
    Error::Unsupported(format!(
        "the model has no {what}, being from an earlier release or fitted by hand; train it again (ml train)"
    ))
}
