//! Minimising an objective of your own, or the [empirical risk](EmpiricalRisk) of a loss of your own.
//!
//! ```
//! use ml_core::optimize::{Lbfgs, Optimizer};
//!
//! let rosenbrock = |p: &[f64], gradient: &mut [f64]| {
//!     let valley = p[1] - p[0] * p[0];
//!     gradient[0] = -400.0 * p[0] * valley - 2.0 * (1.0 - p[0]);
//!     gradient[1] = 200.0 * valley;
//!     100.0 * valley * valley + (1.0 - p[0]).powi(2)
//! };
//! let minimum = Lbfgs::new().minimize(&rosenbrock, vec![-1.2, 1.0])?;
//! assert!(minimum.convergence.converged());
//! assert!((minimum.point[0] - 1.0).abs() < 1e-5);
//! # Ok::<(), ml_core::Error>(())
//! ```

mod descent;
mod line_search;
mod risk;
mod stochastic;

pub use descent::{GradientDescent, Lbfgs};
pub use risk::{EmpiricalRisk, LinearFit};
pub use stochastic::{Adam, Schedule, Sgd};

use crate::{Context, Convergence, Error, Result};

/// A function to minimise. Any `Fn(point, gradient) -> value` is one.
pub trait Objective {
    /// Returns the value at `point` and overwrites `gradient`. Outside the domain, return infinity.
    fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> f64;

    /// How many terms the objective is the mean of, if mini-batches can be drawn from it.
    fn n_terms(&self) -> usize {
        1
    }

    /// Overwrites `gradient` with the mean gradient of `terms`.
    fn batch_gradient(&self, point: &[f64], _terms: &[usize], gradient: &mut [f64]) {
        self.value_and_gradient(point, gradient);
    }
}

impl<F: Fn(&[f64], &mut [f64]) -> f64> Objective for F {
    fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self(point, gradient)
    }
}

/// A method of minimising any [`Objective`].
pub trait Optimizer: Send + Sync {
    /// Searches from `start`. Running out of iterations is no error: the result says how it ended.
    fn minimize(&self, objective: &dyn Objective, start: Vec<f64>) -> Result<Minimum> {
        self.minimize_with(objective, start, &Context::new())
    }

    /// [`minimize`](Self::minimize) with progress and cancellation.
    fn minimize_with(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
    ) -> Result<Minimum>;
}

/// The best point that an optimizer found.
#[derive(Debug, Clone, PartialEq)]
pub struct Minimum {
    /// The point.
    pub point: Vec<f64>,
    /// The objective there.
    pub value: f64,
    /// Why the search ended.
    pub convergence: Convergence,
}

/// A point with the objective's value and gradient there.
#[derive(Clone)]
struct Probe {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl Probe {
    fn start(objective: &dyn Objective, point: Vec<f64>) -> Result<Self> {
        let mut probe = Self { gradient: vec![0.0; point.len()], value: 0.0, point };
        probe.evaluate(objective);
        if !probe.is_finite() {
            let message = "the objective or its gradient is not finite at the starting point";
            return Err(Error::Degenerate(message.to_owned()));
        }
        Ok(probe)
    }

    fn evaluate(&mut self, objective: &dyn Objective) {
        self.value = objective.value_and_gradient(&self.point, &mut self.gradient);
    }

    fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
    }

    fn steepness(&self) -> f64 {
        self.gradient.iter().fold(0.0, |steepest, slope| slope.abs().max(steepest))
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate sums in a fixed order vectorise without changing bits from run to run.
    const LANES: usize = 8;
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn add_scaled(sum: &mut [f64], factor: f64, other: &[f64]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += factor * other);
}
