//! What a training run found.

use ml_core::nalgebra::DMatrix;
use ml_eval::Estimate;
use ml_model::{ColumnImportances, Expectation, MetricName, Model};

use crate::candidate::CandidateReport;
use crate::columns::ColumnReport;
use crate::contest::Validation;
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
    /// How much the winner's error grows when each of its [columns](Model::fields) is shuffled.
    pub importances: Option<ColumnImportances>,
    /// What the winner said of rows that it had not seen, if that was [asked for](crate::Trainer::keep_details).
    pub out_of_fold: Option<OutOfFoldPredictions>,
    /// What the user should look into, one line each.
    pub warnings: Vec<String>,
    /// What was done to columns and rows, one line each.
    pub notes: Vec<String>,
}

/// Each row's prediction by the winner as it was fitted to other rows. Of repeated folds, it is the first.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OutOfFoldPredictions {
    /// The rows of the table that were held out, in order.
    pub rows: Vec<usize>,
    /// The fold of each.
    pub folds: Vec<usize>,
    /// For each, the probabilities of the classes or the predicted numbers, as [`Node::outputs`](crate::Node::outputs).
    pub outputs: DMatrix<f64>,
}

impl OutOfFoldPredictions {
    /// `origin` gives the row of the table that a row of the `validation` is from.
    pub(super) fn new(validation: &Validation, origin: impl Fn(usize) -> usize) -> Self {
        let folds = validation.fold_rows.iter().enumerate();
        let all = folds.flat_map(|(fold, rows)| rows.iter().map(move |&row| (row, fold)));
        let mut all =
            Vec::from_iter(all.enumerate().map(|(at, (row, fold))| (origin(row), fold, at)));
        all.sort_unstable();
        all.dedup_by_key(|own| own.0);
        let (rows, folds, places): (_, _, Vec<_>) = all.into_iter().collect();
        Self { rows, folds, outputs: validation.predictions.0.select_rows(&places) }
    }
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
