//! Stochastic gradient descent in standardised units.
//!
//! The model is an average of the iterates that favours late ones (Shamir and Zhang, 2013). Penalty and
//! average are brought up to date once for each run of rows, so that a sparse row costs only its stored
//! cells. The L1 part is cumulative (Tsuruoka, Tsujii and Ananiadou, 2009), which keeps zeros at zero.

use std::sync::Arc;

use ml_core::cache::prefetch;
use ml_core::loss::Loss;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{Context, Convergence, Result, Samples, StopReason, Target, check, random};
use ml_linalg::{LinearPredictor, Rows, vectorised};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::SgdSchedule;
use super::units::{Columns, Scale};
use crate::coordinate::Penalty;

/// The settings that both learners have.
#[derive(Debug, Clone, Copy)]
pub(super) struct Plan {
    pub(super) alpha: f64,
    pub(super) l1_ratio: f64,
    pub(super) fit_intercept: bool,
    pub(super) eta0: f64,
    pub(super) schedule: SgdSchedule,
    pub(super) power_t: f64,
    pub(super) average: bool,
    pub(super) shuffle: bool,
    pub(super) tol: f64,
    pub(super) patience: usize,
    pub(super) max_iter: usize,
    pub(super) seed: u64,
}

impl Plan {
    fn check(&self) -> Result<()> {
        check::non_negative("alpha", self.alpha)?;
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        check::positive("eta0", self.eta0)?;
        check::non_negative("power_t", self.power_t)?;
        check::non_negative("tol", self.tol)?;
        check::at_least("n_iter_no_change", self.patience, 1)?;
        check::at_least("max_iter", self.max_iter, 1)
    }
}

/// How long a batch is learned from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    OnePass,
    UntilSettled,
}

/// Everything that is carried from one batch to the next.
#[derive(Clone)]
pub(super) struct State {
    plan: Plan,
    pub(super) loss: Arc<dyn Loss>,
    pub(super) progress: Progress,
}

/// The part of a [`State`] that comes from the data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Progress {
    columns: Columns,
    outputs: Vec<Output>,
    /// The score from which the intercepts are measured.
    start: f64,
}

/// One linear function of standardised features. Each vector ends with the intercept.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Output {
    current: Vec<f64>,
    average: Vec<f64>,
    /// What the L1 penalty has added to each coefficient, and the most it could have taken from any.
    paid: Vec<f64>,
    due: f64,
    steps: u64,
    passes: u64,
}

impl State {
    /// Measures features from where `first` has them. Its rows all have weight.
    pub(super) fn new<T: Target>(
        plan: Plan,
        loss: Arc<dyn Loss>,
        first: &Samples<'_, T>,
        outputs: usize,
        start: f64,
    ) -> Result<Self> {
        let zeros = || vec![0.0; first.ncols() + 1];
        let output = Output {
            current: zeros(),
            average: zeros(),
            paid: zeros(),
            due: 0.0,
            steps: 0,
            passes: 0,
        };
        let columns = Columns::new(first, plan.fit_intercept)?;
        let progress = Progress { columns, outputs: vec![output; outputs], start };
        Self::resume(plan, loss, progress, outputs)
    }

    /// Fails unless `progress` has so many `outputs`.
    pub(super) fn resume(
        plan: Plan,
        loss: Arc<dyn Loss>,
        progress: Progress,
        outputs: usize,
    ) -> Result<Self> {
        plan.check()?;
        loss.check()?;
        let fits = |own: &Output| {
            let length = progress.columns.width().map(|width| width + 1);
            [&own.current, &own.average, &own.paid].iter().all(|list| Some(list.len()) == length)
        };
        let is_sound = progress.outputs.len() == outputs && progress.outputs.iter().all(fits);
        check::saved(is_sound, "the checkpoint does not suit the stream")?;
        Ok(Self { plan, loss, progress })
    }

    /// The state after learning from `data`, whose rows all have weight, and how the slowest output ended.
    /// `target` takes an output and a row.
    pub(super) fn after<T: Target>(
        &self,
        data: &Samples<'_, T>,
        target: impl Fn(usize, usize) -> f64 + Sync,
        scale: Scale,
        effort: Effort,
        context: &Context<'_>,
    ) -> Result<(Self, Option<Convergence>)> {
        let mut columns = self.progress.columns.clone();
        let rows = columns.absorb(data)?;
        let (norms, typical) = (rows.squared_norms(), columns.mean_norm() + 1.0);
        let weights: Vec<f64> =
            (0..data.nrows()).map(|row| data.weight(row) / columns.mean_weight()).collect();
        let strengths = columns.strengths();
        let learned = try_map(self.progress.outputs.len(), |k| {
            let targets = (0..data.nrows()).map(|row| target(k, row)).collect();
            let batch = Batch {
                state: self,
                rows: &rows,
                norms: &norms,
                weights: &weights,
                strengths: &strengths,
                targets,
                scale,
                typical,
            };
            let mut output = self.progress.outputs[k].clone();
            let end = match effort {
                Effort::OnePass => {
                    batch.pass(&mut output, |decay| decay, context).map(|()| None)?
                }
                Effort::UntilSettled => Some(batch.settle(&mut output, context)?),
            };
            check::no_overflow(&output.average).map(|()| (output, end))
        })?;
        let end = learned
            .iter()
            .filter_map(|one| one.1)
            .max_by_key(|end| (!end.converged(), end.iterations));
        let outputs = learned.into_iter().map(|one| one.0).collect();
        let progress = Progress { columns, outputs, start: self.progress.start };
        Ok((Self { plan: self.plan, loss: self.loss.clone(), progress }, end))
    }

    /// The given outputs, in the units of the data.
    pub(super) fn predictor(&self, outputs: &[usize]) -> Result<LinearPredictor> {
        let factors = self.progress.columns.factors();
        let chosen: Vec<_> =
            outputs.iter().map(|&k| self.progress.outputs[k].result(&self.plan)).collect();
        let coefficients =
            DMatrix::from_fn(chosen.len(), factors.len(), |k, j| chosen[k][j] * factors[j]);
        let levels =
            chosen.iter().map(|values| self.progress.start + values[factors.len()]).collect();
        LinearPredictor::new(coefficients, &self.progress.columns.origin, levels)
    }
}

impl Output {
    /// The last step, or the average but 0 where the L1 penalty holds a coefficient there.
    fn result(&self, plan: &Plan) -> Vec<f64> {
        if !plan.average {
            return self.current.clone();
        }
        let pairs = self.average.iter().zip(&self.current);
        pairs.map(|(&mean, &now)| if now == 0.0 && self.due > 0.0 { 0.0 } else { mean }).collect()
    }

    /// Applies the penalty of `rows` steps, and takes the result into the average.
    fn catch_up(&mut self, penalty: Penalty, strengths: &[f64], rows: usize) {
        const RECENCY: f64 = 3.0;
        self.due += penalty.l1;
        self.steps += rows as u64;
        let (due, share) =
            (self.due, (1.0 + RECENCY) / (self.steps as f64 / rows as f64 + RECENCY));
        vectorised(
            #[inline(always)]
            || {
                for (value, strength) in self.current.iter_mut().zip(strengths) {
                    *value /= 1.0 + penalty.l2 * strength;
                }
                let width = if due > 0.0 { strengths.len() } else { 0 };
                for (value, paid) in self.current[..width].iter_mut().zip(&mut self.paid) {
                    let (old, sign) = (*value, value.signum());
                    *value =
                        sign * (old.abs() - (due + sign * *paid)).max(0.0) * f64::from(old != 0.0);
                    *paid += *value - old;
                }
                for (mean, now) in self.average.iter_mut().zip(&self.current) {
                    *mean += share * (now - *mean);
                }
            },
        );
    }
}

/// Standardised rows with the targets of one output.
struct Batch<'a> {
    state: &'a State,
    rows: &'a Rows,
    norms: &'a [f64],
    /// Relative to their mean.
    weights: &'a [f64],
    /// A factor on each column's squared penalty.
    strengths: &'a [f64],
    targets: Vec<f64>,
    scale: Scale,
    /// The mean squared length of a row with its intercept.
    typical: f64,
}

impl Batch<'_> {
    fn score(&self, row: usize, parameters: &[f64]) -> f64 {
        let width = self.rows.ncols();
        self.state.progress.start + parameters[width] + self.rows.dot(row, &parameters[..width])
    }

    /// A shuffle in which each row comes as often as its weight says, rounded up or down at random. Steps
    /// then have the size that they would have on copies, however uneven the weights.
    fn order(&self, mut generator: random::Generator) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.weights.len());
        for (row, &weight) in self.weights.iter().enumerate() {
            let copies =
                if weight == 1.0 { 1 } else { (weight + generator.random::<f64>()) as usize };
            order.extend(std::iter::repeat_n(row as u32, copies));
        }
        if self.state.plan.shuffle {
            order.shuffle(&mut generator);
        }
        order
    }

    /// Steps through the rows in random order, at the size that `schedule` makes of the usual decay.
    fn pass(
        &self,
        output: &mut Output,
        schedule: impl Fn(f64) -> f64,
        context: &Context<'_>,
    ) -> Result<()> {
        let (plan, Scale { score, slope, pace, anneals }) = (self.state.plan, self.scale);
        let order = self.order(random::stream(context.seed(plan.seed), output.passes));
        output.passes += 1;
        let run =
            ((4.0 * self.rows.ncols() as f64 / self.typical) as usize).next_power_of_two().max(16);
        for (start, rows) in (0..).step_by(run).zip(order.chunks(run)) {
            context.check()?;
            let (first, steps) = (pace * plan.eta0 / self.typical, output.steps as f64);
            let age = 1.0 + steps / (10.0 * self.typical);
            let rate = match plan.schedule {
                SgdSchedule::Adaptive if anneals => first * schedule(age.sqrt().recip()),
                SgdSchedule::Adaptive | SgdSchedule::Constant => first,
                SgdSchedule::InverseScaling => first * age.powf(-plan.power_t),
                SgdSchedule::Optimal => first / (1.0 + plan.alpha * first * steps),
            };
            for (at, &row) in (start..).zip(rows) {
                let later = self.rows.prefetch(&order, at);
                prefetch(&self.targets, later);
                prefetch(self.norms, later);
                self.step(row as usize, rate * score / slope, &mut output.current);
            }
            let penalty = Penalty::new(plan.alpha * rate * rows.len() as f64, plan.l1_ratio);
            output.catch_up(
                Penalty { l1: penalty.l1 * score, ..penalty },
                self.strengths,
                rows.len(),
            );
        }
        Ok(())
    }

    /// The step is halved until it does not pass the row's own minimum, so no loss or row can make the
    /// descent diverge.
    #[inline]
    fn step(&self, row: usize, rate: f64, parameters: &mut [f64]) {
        const MOST_HALVINGS: usize = 60;
        let (loss, target, score) =
            (&*self.state.loss, self.targets[row], self.score(row, parameters));
        let (slope, one) = (loss.gradient(target, score), f64::from(self.state.plan.fit_intercept));
        if slope == 0.0 {
            return;
        }
        let halving = std::iter::successors(Some(-rate * slope), |step| Some(0.5 * step));
        let stays_short = |step: &f64| {
            slope.signum() * loss.gradient(target, score + step * (self.norms[row] + one)) >= 0.0
        };
        if let Some(step) = halving.take(MOST_HALVINGS).find(stays_short) {
            self.rows.add_to(row, step, parameters);
            parameters[self.rows.ncols()] += one * step;
        }
    }

    /// The mean loss and the penalty, without units.
    fn objective(&self, parameters: &[f64]) -> f64 {
        let (plan, Scale { score, slope, .. }) = (self.state.plan, self.scale);
        let loss = |row: usize| {
            self.weights[row]
                * self.state.loss.value(self.targets[row], self.score(row, parameters))
        };
        let penalty = Penalty::new(plan.alpha, plan.l1_ratio);
        let charges = self.strengths.iter().zip(parameters).map(|(strength, value)| {
            Penalty { l2: penalty.l2 * strength, ..penalty }.change(0, 0.0, value / score)
        });
        self.rows.map(loss).iter().sum::<f64>() / (self.targets.len() as f64 * score * slope)
            + charges.sum::<f64>()
    }

    fn settle(&self, output: &mut Output, context: &Context<'_>) -> Result<Convergence> {
        const LEAST_STEPS: usize = 2000;
        // Beyond this, only a lack of progress shrinks the steps; separable classes need long ones.
        const LEAST_DECAY: f64 = 0.125;
        let plan = self.state.plan;
        let (mut best, mut idle, mut boldness) = (f64::INFINITY, 0, 1.0);
        for iterations in 1..=plan.max_iter {
            for _ in 0..LEAST_STEPS.div_ceil(self.targets.len()) {
                self.pass(output, |decay| boldness * decay.max(LEAST_DECAY), context)?;
            }
            context.report("epochs", iterations, plan.max_iter)?;
            let value = self.objective(&output.result(&plan));
            check::no_overflow([&value])?;
            (idle, boldness) =
                if value < best - plan.tol { (0, boldness) } else { (idle + 1, 0.5 * boldness) };
            best = best.min(value);
            if idle == plan.patience {
                return Ok(Convergence { reason: StopReason::Converged, iterations });
            }
        }
        Ok(Convergence { reason: StopReason::IterationLimit, iterations: plan.max_iter })
    }
}
