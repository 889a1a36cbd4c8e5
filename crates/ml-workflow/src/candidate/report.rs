//! One candidate and how it did.

use std::fmt;

use ml_core::Result;
use ml_core::settings::Value;
use ml_model::Member;
use ml_model::internal::BLEND;

use super::Candidate;
use crate::contest::Validation;

/// One candidate and how it did. It displays as its name and the parameters that are not at their defaults.
#[derive(Debug, Clone, PartialEq, Default)]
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
    /// Whether it ignores the features.
    pub is_baseline: bool,
    changes: String,
}

impl CandidateReport {
    pub(crate) fn new(candidate: &Candidate) -> Self {
        let (algorithm, parameters) = (&candidate.algorithm, candidate.parameters());
        let is_changed = |own: &&ml_core::settings::Setting| {
            algorithm.default_of(own.name).as_ref() != Some(&own.value)
        };
        let changed = parameters.iter().filter(is_changed).filter(|own| own.name != "seed");
        Self {
            changes: changed.map(|p| format!(" {}={}", p.name, p.value)).collect(),
            params: parameters.into_iter().map(|p| (p.name.to_owned(), p.value)).collect(),
            is_baseline: algorithm.entry().is_baseline,
            model: candidate.name.unwrap_or(algorithm.name()),
            ..Self::default()
        }
    }

    pub(crate) fn of(candidate: &Candidate, result: &Result<Validation>) -> Self {
        match result {
            Ok(own) => {
                Self { score: Some(own.score), std_error: own.std_error, ..Self::new(candidate) }
            }
            Err(error) => Self { failure: Some(error.to_string()), ..Self::new(candidate) },
        }
    }

    pub(crate) fn of_blend(own: &Validation) -> Self {
        Self { model: BLEND, score: Some(own.score), std_error: own.std_error, ..Self::default() }
    }

    pub(crate) fn calibrate(&mut self, own: &Validation) {
        (self.score, self.std_error) = (Some(own.score), own.std_error);
        self.changes += " (calibrated)";
    }

    /// Its record in a model of which it has the share `weight`.
    pub(crate) fn member(&self, weight: f64) -> Member {
        Member::new(self.model, self.params.clone(), weight, self.to_string())
    }
}

impl fmt::Display for CandidateReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.model, self.changes)
    }
}
