//! Full-batch descent with a line search: steepest descent and L-BFGS (Liu and Nocedal, 1989).

use std::collections::VecDeque;

use super::{Minimum, Objective, Optimizer, Probe, add_scaled, dot, line_search};
use crate::{Context, Convergence, Result, StopReason, check};

crate::settings! {
    /// Steepest descent. Each line search starts from the step of Barzilai and Borwein (1988), so there
    /// is no learning rate to choose.
    pub struct GradientDescent {
        /// The most steps to take.
        max_iter: usize = 10_000,
        /// Stop when no component of the gradient is above this share of the largest at the start.
        tol: f64 = 1e-8,
    }
}

crate::settings! {
    /// The limited-memory quasi-Newton method, and the first choice for a smooth objective.
    pub struct Lbfgs {
        /// The most steps to take.
        max_iter: usize = 1000,
        /// Stop when no component of the gradient is above this share of `gradient_scale`.
        tol: f64 = 1e-8,
        /// The size of a typical gradient; by default, the largest component at the start.
        gradient_scale: Option<f64> = None,
        /// How many past steps shape the next.
        memory: usize = 10,
    }
}

impl Optimizer for GradientDescent {
    fn minimize_with(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
    ) -> Result<Minimum> {
        // Without memory, the quasi-Newton direction is the scaled gradient.
        Lbfgs::new()
            .max_iter(self.max_iter)
            .tol(self.tol)
            .memory(0)
            .minimize_with(objective, start, context)
    }
}

impl Optimizer for Lbfgs {
    fn minimize_with(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
    ) -> Result<Minimum> {
        const MOST_IDLE_STEPS: usize = 20;
        check::non_negative("tol", self.tol)?;
        let mut current = Probe::start(objective, start)?;
        let scale = self.gradient_scale.unwrap_or(current.steepness());
        check::non_negative("gradient_scale", scale)?;
        let mut trial = current.clone();
        let mut curvature = Curvature::new(self.memory, &current);
        let (mut lowest, mut flattest, mut idle) = (current.value, current.steepness(), 0);
        let mut iterations = 0;
        let reason = loop {
            if current.steepness() <= self.tol * scale {
                break StopReason::Converged;
            }
            if iterations == self.max_iter {
                break StopReason::IterationLimit;
            }
            context.report("iterations", iterations, self.max_iter)?;
            iterations += 1;
            let direction = curvature.direction(&current.gradient);
            if line_search::search(objective, &current, &direction, &mut trial) {
                curvature.learn(&current, &trial);
                std::mem::swap(&mut current, &mut trial);
            } else if curvature.pairs.is_empty() {
                break StopReason::Stalled;
            } else {
                curvature = Curvature::new(self.memory, &current);
            }
            let improved = current.value < lowest || current.steepness() < flattest;
            (lowest, flattest) = (lowest.min(current.value), flattest.min(current.steepness()));
            idle = if improved { 0 } else { idle + 1 };
            if idle == MOST_IDLE_STEPS {
                break StopReason::Stalled;
            }
        };
        let convergence = Convergence { reason, iterations };
        Ok(Minimum { point: current.point, value: current.value, convergence })
    }
}

/// An estimate of the inverse Hessian from recent steps.
struct Curvature {
    memory: usize,
    pairs: VecDeque<Pair>,
    /// The multiple of the identity that the pairs correct.
    scale: f64,
}

struct Pair {
    step: Vec<f64>,
    gradient_change: Vec<f64>,
    product: f64,
}

impl Curvature {
    fn new(memory: usize, at: &Probe) -> Self {
        Self { memory, pairs: VecDeque::new(), scale: 1.0 / at.steepness() }
    }

    fn learn(&mut self, from: &Probe, to: &Probe) {
        let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        let (step, gradient_change) =
            (minus(&to.point, &from.point), minus(&to.gradient, &from.gradient));
        let product = dot(&step, &gradient_change);
        let scale = product / dot(&gradient_change, &gradient_change);
        if scale > 0.0 && scale.is_finite() {
            self.scale = scale;
            self.pairs.push_front(Pair { step, gradient_change, product });
            self.pairs.truncate(self.memory);
        }
    }

    fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        let mut shares = Vec::with_capacity(self.pairs.len());
        for pair in &self.pairs {
            let share = dot(&pair.step, &direction) / pair.product;
            add_scaled(&mut direction, -share, &pair.gradient_change);
            shares.push(share);
        }
        direction.iter_mut().for_each(|along| *along *= self.scale);
        for (pair, share) in self.pairs.iter().zip(shares).rev() {
            let correction = share - dot(&pair.gradient_change, &direction) / pair.product;
            add_scaled(&mut direction, correction, &pair.step);
        }
        direction
    }
}
