//! The weights by which defaults and tolerances are measured.

use ml_core::statistics::UsualWeight;
use ml_core::{Result, Samples, Target};

/// `data` with huge weights lowered, since one such row would make every spread nearly 0.
/// The costs of errors keep the weights as they were given.
pub(crate) fn with_capped_weights<'a, T: Target>(data: &Samples<'a, T>) -> Result<Samples<'a, T>> {
    let Some(weights) = data.weights() else { return Ok(data.clone()) };
    let most = UsualWeight::of(weights.iter().copied()).most;
    data.clone().with_weights(weights.iter().map(|weight| weight.min(most)).collect())
}
