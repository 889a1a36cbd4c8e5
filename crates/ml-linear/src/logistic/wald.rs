//! Standard errors from the inverse Hessian at the maximum of the likelihood.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::{Context, Convergence, Result};

use super::curvature::{Curvature, Detail};
use super::objective::{Objective, Point};
use crate::inference::Uncertainty;
use crate::precondition::Factor;

pub(super) fn uncertainty(
    objective: &Objective<'_>,
    optimum: &Point,
    convergence: Convergence,
    context: &Context<'_>,
) -> Result<Uncertainty> {
    if objective.penalty > 0.0 {
        return Ok(Uncertainty::Penalised);
    }
    // A row on the wrong side of any boundary would alone cost more than this.
    let lightest =
        objective.data.weights().map_or(1.0, |all| all.iter().copied().fold(f64::MAX, f64::min));
    if optimum.value < lightest * std::f64::consts::LN_2 {
        return Ok(Uncertainty::Separable);
    } else if !convergence.converged() {
        return Ok(Uncertainty::NotConverged);
    } else if Detail::of(objective) != Detail::Full {
        return Ok(Uncertainty::TooWide);
    }
    let curvature = Curvature::new(objective, &optimum.parameters, context)?;
    // At a true maximum, Newton's step vanishes. Where only some rows are separable, it goes on adding
    // about 1 to their margins.
    let drift =
        objective.predictor(&curvature.solve([&optimum.gradient])[0])?.apply(objective.data.x())?;
    Ok(match curvature {
        _ if drift.amax() > 0.25 => Uncertainty::Separable,
        Curvature::Full(factor) => standard_errors(objective, &factor),
        _ => Uncertainty::TooWide,
    })
}

fn standard_errors(objective: &Objective<'_>, factor: &Factor) -> Uncertainty {
    // Beyond this variance inflation, the lift of the factor's diagonal would show in the result.
    const MOST_INFLATION: f64 = 1e9;
    let (design, outputs) = (&objective.design, objective.outputs);
    let (ones, width) = (design.features().start, design.ncols());
    let root = factor.cholesky.inverse_lower();
    if root.column_iter().any(|column| column.norm_squared() > MOST_INFLATION) {
        return Uncertainty::Collinear;
    }
    // The variance of a combination of parameters is the squared length of that of these columns.
    let column = |output: usize, j: usize| {
        root.column(output * width + j) * factor.scales[output * width + j]
    };
    let reported = |output: usize, j: usize| {
        let shifts = design.features().zip(design.origin()).filter(|_| j < ones);
        shifts.fold(column(output, j), |sum, (feature, &origin)| {
            sum - column(output, feature) * origin
        })
    };
    let mut errors = DMatrix::zeros(outputs, width);
    for j in 0..width {
        let columns: Vec<DVector<f64>> = (0..outputs).map(|output| reported(output, j)).collect();
        let share = if outputs > 1 { (outputs as f64).recip() } else { 0.0 };
        let mean = columns.iter().sum::<DVector<f64>>() * share;
        (0..outputs).for_each(|output| errors[(output, j)] = (&columns[output] - &mean).norm());
    }
    Uncertainty::known(&errors, ones, None)
}
