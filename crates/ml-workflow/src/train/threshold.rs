//! Costs that move the winner's decisions: a threshold from its out-of-fold probabilities, or balanced classes.

use ml_core::nalgebra::{self, dmatrix};
use ml_core::{Error, Result};
use ml_eval::{CostMatrix, Probabilities, adjust_priors};

use ml_catalog::Outcome;
use ml_model::MetricName;

use crate::contest::{Contest, Validation};

/// One half, which wins ties, and then even steps in the log odds out to 0.7% and 99.3%.
pub(super) fn thresholds() -> Vec<f64> {
    let steps = (1..=20).flat_map(|step| [-step, step]);
    [0].into_iter()
        .chain(steps)
        .map(|step| ml_core::scores::sigmoid(f64::from(step) / 4.0))
        .collect()
}

/// The costs under which the second class is predicted where its probability is above `threshold`.
pub(super) fn as_costs(threshold: f64) -> Result<CostMatrix> {
    CostMatrix::new(dmatrix![0.0, threshold; 1.0 - threshold, 0.0])
}

/// The validation at each of the [`thresholds`]. Each is one more candidate, so that the estimate allows for
/// this choice too.
pub(super) fn at_each_threshold(
    own: &Validation,
    contest: Contest<'_>,
) -> Result<Vec<Result<Validation>>> {
    use MetricName::*;
    let Contest { data, measure, .. } = contest;
    let judges_decisions = matches!(
        measure.name,
        Accuracy | BalancedAccuracy | Precision | Recall | F1 | Matthews | Kappa
    );
    if !judges_decisions
        || measure.costs.is_some()
        || !matches!(data.target(), Outcome::Classes(y) if y.n_classes() == 2)
    {
        let expected =
            "used on two classes, without costs, and with a metric of decisions such as f1";
        return Err(Error::parameter("tuning the threshold", "asked for", expected));
    }
    let shifted = |threshold: f64| {
        let mut moved = own.clone();
        let original = Probabilities(own.predictions.0.clone());
        moved.predictions.0 = adjust_priors(original, &[1.0; 2], &[threshold, 1.0 - threshold])?.0;
        moved.score = contest.predicted(&moved).by(measure)?;
        Ok(moved)
    };
    Ok(thresholds().into_iter().map(shifted).collect())
}

/// Costs under which each class weighs the same, given the weight that each has.
pub(super) fn balanced(totals: &[f64]) -> Result<CostMatrix> {
    let mean = totals.iter().sum::<f64>() / totals.len() as f64;
    let cost = |truth: usize, predicted| {
        if truth == predicted || totals[truth] == 0.0 { 0.0 } else { mean / totals[truth] }
    };
    CostMatrix::new(nalgebra::DMatrix::from_fn(totals.len(), totals.len(), cost))
}
