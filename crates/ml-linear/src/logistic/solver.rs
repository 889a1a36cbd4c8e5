//! Newton's method where a Hessian is cheap, shading into preconditioned L-BFGS where it is not.
//!
//! The curvature is renewed whenever the iterations since the last renewal have cost as much as a new
//! one. In between, L-BFGS corrects it (Nocedal and Wright, *Numerical Optimization*, section 7.2).

use std::collections::VecDeque;

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Result, StopReason, check};
use ml_linalg::add_scaled;

use super::curvature::{Curvature, Detail};
use super::objective::{Objective, Point};
use crate::passes;

pub(super) fn minimise(
    objective: &Objective<'_>,
    start: Option<DMatrix<f64>>,
    tol: f64,
    max_iter: usize,
    context: &Context<'_>,
) -> Result<(Point, Convergence)> {
    // The curvature of a sample is nearly right, so it gets more iterations than it has cost.
    const REHEARSED_LIFETIME: usize = 10;
    let rehearsed = if start.is_none() { rehearse(objective, context)? } else { None };
    let (mut point, curvature) = match rehearsed {
        Some((point, curvature)) => (point, Some(curvature)),
        None => (objective.at(start.unwrap_or_else(|| objective.start())), None),
    };
    check::no_overflow(point.gradient.iter().chain([&point.value]))?;
    // Without a penalty, separable classes let the objective fall towards 0 for ever.
    let floor = if objective.penalty == 0.0 { tol * point.value } else { 0.0 };
    let renewal = Detail::of(objective).cost_in_iterations(objective);
    let (mut model, mut lifetime) = match curvature {
        Some(curvature) => (
            Quadratic { curvature, history: VecDeque::new(), age: 1 },
            renewal + REHEARSED_LIFETIME,
        ),
        None => (Quadratic::new(objective, &point, context)?, renewal),
    };
    let mut iterations = 0;
    let reason = loop {
        context.report("iterations", iterations, max_iter)?;
        if point.value <= floor {
            break StopReason::Converged;
        } else if iterations == max_iter {
            break StopReason::IterationLimit;
        } else if model.age >= lifetime {
            (model, lifetime) = (Quadratic::new(objective, &point, context)?, renewal);
        }
        iterations += 1;
        let step = model.step(&point.gradient);
        let slope = dot(&step, &point.gradient);
        if 0.5 * slope.abs() <= tol * point.value {
            // One more step doubles the digits of Newton's method, though the value may not show it.
            let last = objective.at(&point.parameters + step);
            if last.value <= point.value * (1.0 + 64.0 * f64::EPSILON) {
                point = last;
            }
            break StopReason::Converged;
        }
        match backtrack(objective, &point, &step, slope) {
            Some(next) => {
                model.learn(&point, &next);
                point = next;
            }
            None if model.age == 0 => break StopReason::Stalled,
            None => model.age = lifetime,
        }
    };
    Ok((point, Convergence { reason, iterations }))
}

/// The optimum of a sample of many rows and the curvature there, if that is a better start than none.
fn rehearse(
    objective: &Objective<'_>,
    context: &Context<'_>,
) -> Result<Option<(Point, Curvature)>> {
    const MOST_ITERATIONS: usize = 50;
    let sample = passes::rehearsal(objective.data, objective.outputs * objective.design.ncols())?;
    let Some(data) = sample.filter(|own| !own.class_totals().contains(&0.0)) else {
        return Ok(None);
    };
    let small = Objective { data: &data, design: objective.design.of_rows(data.x()), ..*objective };
    let (optimum, end) = minimise(&small, None, 1e-4, MOST_ITERATIONS, &context.quiet())?;
    let (point, total) = (objective.at(optimum.parameters), objective.data.total_weight());
    let blind: f64 = objective.data.class_totals().iter().map(|own| own * (total / own).ln()).sum();
    if !(end.converged() && point.value < blind) {
        return Ok(None);
    }
    let curvature = Curvature::new(&small, &point.parameters, context)?;
    Ok(Some((point, curvature)))
}

/// The first point along `step` that gains a fair share of what `slope` promises.
fn backtrack(
    objective: &Objective<'_>,
    from: &Point,
    step: &DMatrix<f64>,
    slope: f64,
) -> Option<Point> {
    const MOST_TRIALS: usize = 40;
    let mut length = 1.0;
    for _ in 0..MOST_TRIALS {
        let promised = -slope * length;
        if promised.is_nan() || promised <= f64::EPSILON * from.value {
            break;
        }
        let trial = objective.at(&from.parameters + step * length);
        let gained = from.value - trial.value;
        if gained >= 1e-4 * promised {
            return Some(trial);
        }
        // The minimum of the parabola through what is known, within safe bounds.
        let share = 0.5 * promised / (promised - gained);
        length *= if share > 0.1 { share.min(0.5) } else { 0.1 };
    }
    None
}

fn dot(a: &DMatrix<f64>, b: &DMatrix<f64>) -> f64 {
    ml_linalg::dot(a.as_slice(), b.as_slice())
}

/// A curvature and the latest steps taken since it was computed.
struct Quadratic {
    curvature: Curvature,
    /// Each step, the change in the gradient over it, and their product; the newest is last.
    history: VecDeque<(DMatrix<f64>, DMatrix<f64>, f64)>,
    age: usize,
}

impl Quadratic {
    const MEMORY: usize = 20;

    fn new(objective: &Objective<'_>, point: &Point, context: &Context<'_>) -> Result<Self> {
        let curvature = Curvature::new(objective, &point.parameters, context)?;
        Ok(Self { curvature, history: VecDeque::new(), age: 0 })
    }

    fn learn(&mut self, from: &Point, to: &Point) {
        self.age += 1;
        let (step, change) = (&to.parameters - &from.parameters, &to.gradient - &from.gradient);
        let product = dot(&step, &change);
        if product > 0.0 {
            if self.history.len() == Self::MEMORY {
                self.history.pop_front();
            }
            self.history.push_back((step, change, product));
        }
    }

    /// The step to the minimum, by the two-loop recursion.
    fn step(&self, gradient: &DMatrix<f64>) -> DMatrix<f64> {
        let add = |sum: &mut DMatrix<f64>, factor: f64, terms: &DMatrix<f64>| {
            add_scaled(sum.as_mut_slice(), factor, terms.as_slice());
        };
        let (mut rest, mut shares) = (-gradient, Vec::new());
        for (step, change, product) in self.history.iter().rev() {
            let share = dot(step, &rest) / product;
            add(&mut rest, -share, change);
            shares.push(share);
        }
        let latest = self.history.back();
        let [mut direction, image] =
            self.curvature.solve([&rest, latest.map_or(&rest, |own| &own.1)]);
        if let Some((_, change, product)) = latest {
            direction *= product / dot(change, &image);
        }
        for ((step, change, product), share) in self.history.iter().zip(shares.iter().rev()) {
            let correction = share - dot(change, &direction) / product;
            add(&mut direction, correction, step);
        }
        direction
    }
}
