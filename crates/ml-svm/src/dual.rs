//! The one form that the dual problem of every machine takes.

use ml_core::statistics::Moments;
use ml_core::{Convergence, Numbers, Result, Samples, check};

use crate::weights::with_capped_weights;

/// Minimise ½ βᵀKβ − Σ targetᵢ βᵢ + ε Σ |βᵢ| with each βᵢ within its bounds.
///
/// The machine is f(x) = b + Σ βᵢ k(xᵢ, x). An intercept b fixes Σ βᵢ at its starting value. Signed
/// variables give regression one variable a row, where the textbook form has two.
pub(crate) struct Dual {
    pub(crate) targets: Vec<f64>,
    /// The lowest and highest value of each variable, on either side of 0.
    pub(crate) bounds: Vec<(f64, f64)>,
    pub(crate) epsilon: f64,
    /// The size of a typical residual, to which tolerances are relative.
    pub(crate) unit: f64,
    /// What has been subtracted from the targets.
    pub(crate) level: f64,
}

impl Dual {
    /// From whether each row is of the positive class, and the cost of its errors.
    pub(crate) fn classification(rows: impl Iterator<Item = (bool, f64)>) -> Self {
        let variable = |(positive, cost): (bool, f64)| {
            if positive { (1.0, (0.0, cost)) } else { (-1.0, (-cost, 0.0)) }
        };
        let (targets, bounds) = rows.map(variable).unzip();
        Self { targets, bounds, epsilon: 0.0, unit: 1.0, level: 0.0 }
    }

    /// `c` and `epsilon` default to 1 and 0.1 standard deviations of the target.
    pub(crate) fn regression(
        data: &Samples<'_, Numbers>,
        c: Option<f64>,
        epsilon: Option<f64>,
        intercept: bool,
    ) -> Result<Self> {
        let values = data.target().values();
        let Moments { mean, deviation, .. } =
            Moments::of_slice(values, with_capped_weights(data)?.weights());
        let level = if intercept { mean } else { 0.0 };
        let unit = deviation.hypot(mean - level);
        check::no_overflow([&unit])?;
        let unit = if unit > 0.0 { unit } else { 1.0 };
        let (c, epsilon) = (c.unwrap_or(unit), epsilon.unwrap_or(0.1 * deviation));
        check::positive("c", c)?;
        check::non_negative("epsilon", epsilon)?;
        Ok(Self {
            targets: values.iter().map(|value| value - level).collect(),
            bounds: (0..values.len()).map(|i| (-c * data.weight(i), c * data.weight(i))).collect(),
            epsilon,
            unit,
            level,
        })
    }

    /// The cost of a unit of loss in `row`.
    #[inline]
    pub(crate) fn cost(&self, row: usize) -> f64 {
        self.bounds[row].1.max(-self.bounds[row].0)
    }
}

/// The end of the slowest solver among those that did not converge, or else among all.
pub(crate) fn worst(ends: impl IntoIterator<Item = Convergence>) -> Convergence {
    let worst = ends.into_iter().max_by_key(|end| (!end.converged(), end.iterations));
    worst.expect("a model has at least one machine")
}
