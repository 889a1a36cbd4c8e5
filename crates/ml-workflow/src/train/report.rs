//! What a training run found.

use ml_eval::Estimate;
use ml_model::{Expectation, MetricName, Model};

use crate::candidate::CandidateReport;
use crate::columns::ColumnReport;
use crate::diagnose::Diagnostics;

/// The trained model, and how it was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Training {
    /// The winner, fitted on all rows.
    pub model: Model,
    /// The rows that were used.
    pub nrows: usize,
    /// Those on which candidates were compared, which for a large table are a sample.
    pub n_compared: usize,
    /// The rows that were left out because a target was empty.
    pub n_unlabelled: usize,
    /// Every column of the table.
    pub columns: Vec<ColumnReport>,
    /// What candidates were compared by.
    pub metric: MetricName,
    /// The number of folds, if there was cross-validation.
    pub n_folds: Option<usize>,
    /// Every candidate, in the order in which ties are settled. If a blend was chosen, it comes last.
    pub candidates: Vec<CandidateReport>,
    /// Whether they were the portfolio, and not models that the user named.
    pub is_automatic: bool,
    /// The index of the winner among the candidates.
    pub chosen: usize,
    /// The index of the best candidate that is not a blend.
    pub best_single: usize,
    /// The probability of the second class above which it is predicted, if that was tuned or follows from costs.
    pub threshold: Option<f64>,
    /// The metric to expect on new data, corrected for the choice among candidates. Where it differs between
    /// [kinds of new row](Self::estimates), it is the worst.
    pub estimate: Option<Estimate>,
    /// A closer look at the winner, if it was [asked for](crate::Trainer::diagnose).
    pub diagnostics: Option<Diagnostics>,
    /// What the user should look into, one line each.
    pub warnings: Vec<String>,
    /// What was done to columns and rows, one line each.
    pub notes: Vec<String>,
}

impl Training {
    /// The range that holds the model's true value of the metric 95% of the time.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.model.trained()?.interval
    }

    /// What to expect on each kind of new row. The candidates were compared for the first.
    pub fn estimates(&self) -> &[Expectation] {
        self.model.trained().map_or(&[], |own| &own.estimates)
    }
}
