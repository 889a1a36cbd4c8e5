//! Turning a classifier's beliefs into decisions: by costs, by a tuned threshold, or under other priors.

mod minimum_cost;
mod threshold;

use ml_core::{Result, check};

pub use minimum_cost::{MinimumCost, MinimumCostModel};
pub use threshold::{ThresholdModel, TunedThreshold};

use crate::Probabilities;

/// The probabilities for a population whose classes have the shares `now`, from those of a model that was
/// trained on the shares `before` (Saerens, Latinne and Decaestecker, 2002). Shares need not sum to 1.
///
/// ```
/// use ml_eval::{Probabilities, adjust_priors, prelude::*};
///
/// let adjusted = adjust_priors(Probabilities(dmatrix![0.5, 0.5]), &[1.0, 1.0], &[3.0, 1.0])?;
/// assert_eq!(adjusted.0, dmatrix![0.75, 0.25]);
/// # Ok::<(), Error>(())
/// ```
pub fn adjust_priors(
    Probabilities(mut p): Probabilities,
    before: &[f64],
    now: &[f64],
) -> Result<Probabilities> {
    for shares in [before, now] {
        check::count("priors, one for each class", p.ncols(), shares.len())?;
        shares.iter().try_for_each(|&share| check::non_negative("a prior", share))?;
        check::positive("the sum of the priors", shares.iter().sum())?;
    }
    let factor = |class: usize| if before[class] > 0.0 { now[class] / before[class] } else { 0.0 };
    for mut row in p.row_iter_mut() {
        row.iter_mut().enumerate().for_each(|(class, share)| *share *= factor(class));
        if row.sum() == 0.0 {
            // The model believed only in classes that no longer occur, so the priors are all there is.
            row.copy_from_slice(now);
        }
        row /= row.sum();
    }
    check::no_overflow(&p)?;
    Ok(Probabilities(p))
}
