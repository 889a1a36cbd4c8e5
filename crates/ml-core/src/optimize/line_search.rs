//! A search for a step that meets the weak Wolfe conditions, which also exist at kinks
//! (Lewis and Overton, 2013).

use super::{Objective, Probe, dot};

const SUFFICIENT_DECREASE: f64 = 1e-4;
const CURVATURE: f64 = 0.9;
/// Enough to mend a first step that is wrong by a factor of 1e30.
const MAX_TRIALS: usize = 60;
/// The share of the objective's value below which differences may be rounding.
const ROUNDING: f64 = 1e-13;

/// Leaves an acceptable point along `direction` in `trial`, or returns false if none was found.
pub(super) fn search(
    objective: &dyn Objective,
    from: &Probe,
    direction: &[f64],
    trial: &mut Probe,
) -> bool {
    let first_slope = dot(&from.gradient, direction);
    if !(first_slope < 0.0 && first_slope.is_finite()) {
        return false;
    }
    let try_step = |step: f64, trial: &mut Probe| {
        let moves = from.point.iter().zip(direction);
        trial.point.iter_mut().zip(moves).for_each(|(to, (from, along))| *to = from + step * along);
        trial.evaluate(objective);
    };
    let (mut short, mut long, mut step) = (0.0, f64::INFINITY, 1.0);
    for _ in 0..MAX_TRIALS {
        try_step(step, trial);
        let (rise, slope) = (trial.value - from.value, dot(&trial.gradient, direction));
        // Where values drown in rounding, the slope tells instead (Hager and Zhang, 2005).
        let decreased = rise <= SUFFICIENT_DECREASE * step * first_slope
            || rise <= ROUNDING * from.value.abs() && slope <= -CURVATURE * first_slope;
        if !(decreased && trial.is_finite()) {
            long = step;
        } else if slope < CURVATURE * first_slope {
            short = step;
        } else {
            return true;
        }
        step = if long == f64::INFINITY {
            4.0 * step
        } else if short == 0.0 {
            let parabola_minimum = -0.5 * first_slope * step * step / (rise - first_slope * step);
            parabola_minimum.max(0.1 * step).min(0.5 * step)
        } else {
            0.5 * (short + long)
        };
    }
    if short > 0.0 {
        try_step(short, trial);
    }
    short > 0.0 && trial.value < from.value
}
