//! AdaBoost: each member is fitted with more weight on the rows that those before it got wrong.

mod classifier;
mod regressor;

use ml_core::{Abilities, Error, Result, Samples, Target, check};

pub use self::classifier::{AdaBoostClassifier, AdaBoostClassifierModel};
pub use self::regressor::{AdaBoostRegressor, AdaBoostRegressorLoss, AdaBoostRegressorModel};
use crate::members::check_n_estimators;

/// Errors count as at least this, so that a flawless member has a large but finite say.
const LEAST_ERROR: f64 = 1e-10;

/// The rows at their current weights. Their sum stays the same, so that a penalty keeps its strength,
/// and so does the number of rows that each stands for, so that a leaf keeps its size.
struct Reweighted<'a, T> {
    data: Samples<'a, T>,
    total: f64,
}

impl<'a, T: Target> Reweighted<'a, T> {
    fn new(data: &Samples<'a, T>, abilities: &Abilities, rounds: usize, rate: f64) -> Result<Self> {
        check_n_estimators(rounds)?;
        check::positive("learning_rate", rate)?;
        if !abilities.weights {
            let message = "AdaBoost needs a learner that takes row weights";
            return Err(Error::Unsupported(message.to_owned()));
        }
        Ok(Self { data: data.clone(), total: data.total_weight() })
    }

    fn mean(&self, losses: &[f64]) -> f64 {
        losses.iter().enumerate().map(|(row, loss)| self.data.weight(row) / self.total * loss).sum()
    }

    /// Multiplies each weight by exp(`say` × loss), for losses from 0 to 1.
    fn stress(&mut self, losses: &[f64], say: f64) -> Result<()> {
        let stressed = |(row, loss): (usize, &f64)| {
            self.data.weight(row) / self.total * (say * (loss - 1.0)).exp()
        };
        let shares: Vec<f64> = losses.iter().enumerate().map(stressed).collect();
        let sum: f64 = shares.iter().sum();
        let weights = shares.iter().map(|share| share / sum * self.total).collect();
        self.data = self.data.reweighted(weights)?;
        Ok(())
    }
}

fn check_says(says: &[f64], n_members: usize) -> Result<()> {
    let are_valid = says.iter().all(|&say| say > 0.0) && says.iter().sum::<f64>().is_finite();
    check::saved(are_valid && says.len() == n_members, "the members' weights are invalid")
}
