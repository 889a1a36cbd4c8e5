//! Mini-batch descent: SGD with momentum (Polyak, 1964) and Adam (Kingma and Ba, 2015).

use rand::seq::SliceRandom;

use super::{Minimum, Objective, Optimizer, Probe};
use crate::random::{self, DEFAULT_SEED};
use crate::{Context, Convergence, Error, Result, StopReason, check};

crate::choice! {
    /// How the learning rate falls. t counts epochs from 0.
    pub enum Schedule {
        /// It stays.
        Constant = "constant",
        /// As 1 / √(1 + t).
        InverseSqrt = "invscaling",
        /// As 1 / (1 + t).
        Inverse = "inverse",
        /// Along half a cosine wave, to 0 at `max_iter`. Every epoch is run.
        Cosine = "cosine",
        /// To a fifth, from rest at the best point, whenever progress ends. The search stops at the sixth such end.
        Adaptive = "adaptive",
    }
}

macro_rules! mini_batch_optimizer {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        crate::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// How the learning rate falls.
                schedule: Schedule = Schedule::Adaptive,
                /// The terms in each step.
                batch_size: usize = 32,
                /// The most passes over the terms.
                max_iter: usize = 1000,
                /// An epoch makes progress if it gains more than this share of all the gain so far.
                tol: f64 = 1e-5,
                /// Progress has ended after this many epochs without any.
                n_iter_no_change: usize = 5,
                /// The seed of the shuffles.
                seed: u64 = DEFAULT_SEED,
            }
        }

        impl $name {
            fn epochs(&self) -> Epochs {
                let Self { learning_rate, schedule, batch_size, max_iter, tol, seed, .. } = *self;
                let patience = self.n_iter_no_change;
                Epochs { learning_rate, schedule, batch_size, max_iter, tol, patience, seed }
            }
        }
    };
}

mini_batch_optimizer! {
    /// Mini-batch stochastic gradient descent. It returns the best point at the end of any epoch.
    Sgd {
        /// The first step, as a multiple of the gradient.
        learning_rate: f64 = 0.05,
        /// The share of the last step that is added to the next, below 1.
        momentum: f64 = 0.0,
    }
}

mini_batch_optimizer! {
    /// Adam, which sizes the step of each coordinate by its own recent gradients. It returns the best
    /// point at the end of any epoch.
    Adam {
        /// The length of the first step in each coordinate.
        learning_rate: f64 = 0.05,
        /// The memory of the mean gradient, below 1.
        beta_1: f64 = 0.9,
        /// The memory of the mean squared gradient, below 1.
        beta_2: f64 = 0.999,
    }
}

fn check_memory(name: &str, value: f64) -> Result<()> {
    let valid = (0.0..1.0).contains(&value);
    if valid { Ok(()) } else { Err(Error::parameter(name, value, "at least 0 and below 1")) }
}

impl Optimizer for Sgd {
    fn minimize_with(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
    ) -> Result<Minimum> {
        check_memory("momentum", self.momentum)?;
        let width = start.len();
        self.epochs().run(objective, start, context, || {
            let mut velocity = vec![0.0; width];
            move |point: &mut [f64], gradient: &[f64], rate: f64| {
                for ((point, velocity), slope) in point.iter_mut().zip(&mut velocity).zip(gradient)
                {
                    *velocity = self.momentum * *velocity - rate * slope;
                    *point += *velocity;
                }
            }
        })
    }
}

impl Optimizer for Adam {
    fn minimize_with(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
    ) -> Result<Minimum> {
        check_memory("beta_1", self.beta_1)?;
        check_memory("beta_2", self.beta_2)?;
        let width = start.len();
        self.epochs().run(objective, start, context, || {
            let (mut moments, mut unfilled) = (vec![(0.0, 0.0); width], (1.0, 1.0));
            move |point: &mut [f64], gradient: &[f64], rate: f64| {
                unfilled = (unfilled.0 * self.beta_1, unfilled.1 * self.beta_2);
                for ((point, (mean, square)), slope) in
                    point.iter_mut().zip(&mut moments).zip(gradient)
                {
                    *mean += (1.0 - self.beta_1) * (slope - *mean);
                    *square += (1.0 - self.beta_2) * (slope * slope - *square);
                    // The usual epsilon in the divisor would make the steps depend on the objective's units.
                    if *square > 0.0 {
                        *point -= rate * *mean
                            / (1.0 - unfilled.0)
                            / (*square / (1.0 - unfilled.1)).sqrt();
                    }
                }
            }
        })
    }
}

/// The loop over shuffled mini-batches that the update rules share.
struct Epochs {
    learning_rate: f64,
    schedule: Schedule,
    batch_size: usize,
    max_iter: usize,
    tol: f64,
    patience: usize,
    seed: u64,
}

impl Epochs {
    const ADAPTIVE_CUTS: i32 = 5;

    fn rate(&self, epoch: usize, cuts: i32) -> f64 {
        let t = epoch as f64;
        self.learning_rate
            * match self.schedule {
                Schedule::Constant => 1.0,
                Schedule::InverseSqrt => (1.0 + t).sqrt().recip(),
                Schedule::Inverse => (1.0 + t).recip(),
                Schedule::Cosine => {
                    0.5 + 0.5 * (std::f64::consts::PI * t / self.max_iter as f64).cos()
                }
                Schedule::Adaptive => 0.2_f64.powi(cuts),
            }
    }

    /// `at_rest` makes the update rule, with no memory of earlier steps.
    fn run<U: FnMut(&mut [f64], &[f64], f64)>(
        &self,
        objective: &dyn Objective,
        start: Vec<f64>,
        context: &Context<'_>,
        at_rest: impl Fn() -> U,
    ) -> Result<Minimum> {
        check::positive("learning_rate", self.learning_rate)?;
        check::at_least("batch_size", self.batch_size, 1)?;
        check::at_least("n_iter_no_change", self.patience, 1)?;
        check::non_negative("tol", self.tol)?;
        let (mut current, mut update) = (Probe::start(objective, start)?, at_rest());
        let (first_value, mut best) = (current.value, current.clone());
        let mut terms: Vec<usize> = (0..objective.n_terms()).collect();
        let (mut idle, mut cuts, mut iterations) = (0, 0, 0);
        while iterations < self.max_iter
            && (idle < self.patience || self.schedule == Schedule::Cosine)
        {
            context.report("epochs", iterations, self.max_iter)?;
            terms.shuffle(&mut random::stream(self.seed, iterations as u64));
            let rate = self.rate(iterations, cuts);
            for batch in terms.chunks(self.batch_size) {
                objective.batch_gradient(&current.point, batch, &mut current.gradient);
                // Every term counts equally, in a step and in a rule's memory, so a short batch counts less.
                let fullness = batch.len() as f64 / self.batch_size.min(terms.len()) as f64;
                current.gradient.iter_mut().for_each(|slope| *slope *= fullness);
                update(&mut current.point, &current.gradient, rate);
            }
            iterations += 1;
            current.evaluate(objective);
            if !current.is_finite() {
                let expected = "smaller, because the objective ran off to infinity";
                return Err(Error::parameter("learning_rate", self.learning_rate, expected));
            }
            let progressed =
                best.value - current.value > self.tol * (first_value - current.value).abs();
            idle = if progressed { 0 } else { idle + 1 };
            if current.value < best.value {
                best.clone_from(&current);
            }
            if idle == self.patience
                && self.schedule == Schedule::Adaptive
                && cuts < Self::ADAPTIVE_CUTS
            {
                (idle, cuts) = (0, cuts + 1);
                current.clone_from(&best);
                // The old momentum would lead away from the best point again.
                update = at_rest();
            }
        }
        let never_moved = best.value == first_value && best.steepness() > 0.0;
        let reason = match (idle >= self.patience, never_moved) {
            (false, _) => StopReason::IterationLimit,
            (true, true) => StopReason::Stalled,
            (true, false) => StopReason::Converged,
        };
        Ok(Minimum {
            point: best.point,
            value: best.value,
            convergence: Convergence { reason, iterations },
        })
    }
}
