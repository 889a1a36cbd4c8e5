//! What a training run found.

use std::fmt;

use ml_core::Result;
use ml_core::settings::Value;
use ml_eval::Estimate;

use super::selection::Validation;
use crate::blend::BLEND;
use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::{ColumnReport, Diagnostics, MetricName, Model};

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
    /// The index of the winner among the candidates.
    pub chosen: usize,
    /// The index of the best candidate that is not a blend.
    pub best_single: usize,
    /// The probability of the second class above which it is predicted, if that was tuned.
    pub threshold: Option<f64>,
    /// The metric to expect on new data, corrected for the choice among candidates.
    pub estimate: Option<Estimate>,
    /// A closer look at the winner, if it was [asked for](crate::Trainer::diagnose).
    pub diagnostics: Option<Diagnostics>,
    /// What the user should know, one line each.
    pub warnings: Vec<String>,
}

/// One candidate and how it did. It displays as its name and the parameters that are not at their defaults.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CandidateReport {
    /// The name of the model.
    pub model: &'static str,
    /// All its parameters.
    pub params: Vec<(String, Value)>,
    /// Its cross-validation score. The winner's is optimistic.
    pub score: Option<f64>,
    /// The standard error of that score.
    pub std_error: Option<f64>,
    /// Its share of the blend, if one was chosen and has it.
    pub weight: Option<f64>,
    /// The number of folds after which it was dropped as a loser, if it was. Its score is on those alone.
    pub dropped_after: Option<usize>,
    /// Why it has no score, if it failed.
    pub failure: Option<String>,
    changes: String,
}

impl CandidateReport {
    fn named(model: &'static str) -> Self {
        let (params, changes) = Default::default();
        Self {
            model,
            params,
            changes,
            score: None,
            std_error: None,
            weight: None,
            dropped_after: None,
            failure: None,
        }
    }

    pub(crate) fn new(candidate: &Candidate) -> Self {
        let (algorithm, parameters) = (&candidate.algorithm, candidate.parameters());
        let defaults =
            Algorithm::for_form(algorithm.name(), algorithm.form()).map(|a| a.parameters());
        let defaults = defaults.unwrap_or_default();
        let changed = parameters.iter().filter(|p| !defaults.contains(p) && p.name != "seed");
        Self {
            changes: changed.map(|p| format!(" {}={}", p.name, p.value)).collect(),
            params: parameters.into_iter().map(|p| (p.name.to_owned(), p.value)).collect(),
            ..Self::named(algorithm.name())
        }
    }

    pub(super) fn of(candidate: &Candidate, result: &Result<Validation>) -> Self {
        match result {
            Ok(own) => {
                Self { score: Some(own.score), std_error: own.std_error, ..Self::new(candidate) }
            }
            Err(error) => Self { failure: Some(error.to_string()), ..Self::new(candidate) },
        }
    }

    pub(super) fn of_blend(own: &Validation) -> Self {
        Self { score: Some(own.score), std_error: own.std_error, ..Self::named(BLEND) }
    }

    pub(super) fn calibrate(&mut self, own: &Validation) {
        (self.score, self.std_error) = (Some(own.score), own.std_error);
        self.changes += " (calibrated)";
    }

    pub(super) fn drop_after(&mut self, folds: usize, score: f64) {
        (self.dropped_after, self.score, self.failure) = (Some(folds), Some(score), None);
    }
}

impl fmt::Display for CandidateReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.model, self.changes)
    }
}
