//! How a fit ended, and what the user should know about it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a solver stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StopReason {
    /// It met its tolerance.
    Converged,
    /// It used all the iterations that it was allowed.
    IterationLimit,
    /// No step improved the objective, though the tolerance was not met.
    Stalled,
}

/// How an iterative solver ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Convergence {
    /// Why it stopped.
    pub reason: StopReason,
    /// The iterations that it ran.
    pub iterations: usize,
}

impl Convergence {
    /// Whether the solver met its tolerance.
    pub fn converged(&self) -> bool {
        self.reason == StopReason::Converged
    }

    /// What [`Model::warnings`](crate::Model::warnings) should return for a model from `solver`.
    pub fn warnings(&self, solver: &str) -> Vec<Warning> {
        let warning = || Warning::NotConverged { solver: solver.to_owned(), convergence: *self };
        (!self.converged()).then(warning).into_iter().collect()
    }
}

/// Something that the user should know about a model that is nonetheless usable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Warning {
    /// A solver stopped before it met its tolerance.
    NotConverged {
        /// What was being solved.
        solver: String,
        /// How it ended.
        convergence: Convergence,
    },
    /// Anything else, in one line.
    Note(String),
}

impl Warning {
    /// The first of each set of equal warnings, such as those of many folds or members.
    pub fn distinct(warnings: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut distinct = Vec::new();
        for warning in warnings {
            if !distinct.contains(&warning) {
                distinct.push(warning);
            }
        }
        distinct
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotConverged { solver, convergence: Convergence { reason, iterations } } => {
                let remedy = match reason {
                    StopReason::IterationLimit => "raise max_iter",
                    _ => "no step improved it further; raise tol or the penalty",
                };
                write!(f, "{solver} did not converge in {iterations} iterations; {remedy}")
            }
            Self::Note(note) => f.write_str(note),
        }
    }
}
