//! The weights by which defaults and tolerances are measured.

use ml_core::statistics::quantile;
use ml_core::{Result, Samples, Target};

/// A weight of over so many medians says nothing about the usual row.
const MOST_MEDIANS: f64 = 100.0;

/// `data` with huge weights lowered, since one such row would make every spread nearly 0.
/// The costs of errors keep the weights as they were given.
pub(crate) fn with_capped_weights<'a, T: Target>(data: &Samples<'a, T>) -> Result<Samples<'a, T>> {
    let Some(weights) = data.weights() else { return Ok(data.clone()) };
    let mut pairs: Vec<_> = weights.iter().filter(|&&w| w > 0.0).map(|&w| (w, 1.0)).collect();
    let most = MOST_MEDIANS * quantile(&mut pairs, 0.5).unwrap_or(1.0);
    data.clone().with_weights(weights.iter().map(|weight| weight.min(most)).collect())
}
