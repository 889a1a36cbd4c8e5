//! Fitting the logarithm of a skewed target, and still predicting its mean.

use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Numbers, Result, Samples, check};
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;

/// The same rows with the logarithm of their target.
pub(crate) fn logarithm<'a>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, Outcome>> {
    match data.target() {
        Outcome::Numbers(y) if y.values().iter().all(|&y| y > 0.0) => data.with_target(
            Outcome::Numbers(Numbers::new(y.values().iter().map(|y| y.ln()).collect())?),
        ),
        _ => Err(Error::parameter("log_target", true, "false unless there is one target, above 0")),
    }
}

/// The way back from predicted logarithms.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Exponential {
    /// The largest logarithm to believe, because an extrapolated one grows into a huge error.
    ceiling: f64,
    /// The exponential of a mean logarithm is too low. This makes the training totals agree.
    factor: f64,
}

impl Exponential {
    /// `fitted` are the predictions for the rows of `logarithms`.
    pub(crate) fn new(logarithms: &Samples<'_, Outcome>, fitted: &DMatrix<f64>) -> Result<Self> {
        let Outcome::Numbers(y) = logarithms.target() else { return Err(Error::Empty("target")) };
        let counted = (0..logarithms.nrows()).filter(|&row| logarithms.weight(row) > 0.0);
        let largest = counted.map(|row| y.values()[row]).fold(f64::MIN, f64::max);
        let ceiling = largest + std::f64::consts::LN_2;
        let total = |logs: &[f64]| -> f64 {
            logs.iter()
                .enumerate()
                .map(|(row, log)| logarithms.weight(row) * (log.min(ceiling) - largest).exp())
                .sum()
        };
        let factor = total(y.values()) / total(fitted.as_slice());
        check::no_overflow([&factor, &(factor * ceiling.exp())])?;
        Ok(Self { ceiling, factor })
    }

    pub(crate) fn is_sound(self) -> bool {
        (self.factor * self.ceiling.exp()).is_finite()
    }

    pub(crate) fn of(self, logarithms: DMatrix<f64>) -> DMatrix<f64> {
        logarithms.map(|log| self.factor * log.min(self.ceiling).exp())
    }
}
