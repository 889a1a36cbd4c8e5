//! The training of one network, an epoch at a time.

use std::ops::Range;

use ml_core::random::{self, Generator};
use ml_core::{Context, Result};
use ml_linalg::vectorised;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::adam::{Adam, flushed};
use crate::inputs::{Inputs, Rows};
use crate::network::{Network, Trace};
use crate::objective::Objective;

/// The learning rate rises from 0 over so many steps.
const WARM_UP: f32 = 20.0;
/// The running mean of the parameters covers about this share of the steps so far.
const AVERAGED_SHARE: f32 = 0.1;
const ROWS_TO_VALIDATE_AT_ONCE: usize = 256;

/// What all networks of a fit share.
pub(crate) struct Task<'a> {
    pub inputs: &'a Inputs,
    pub network: &'a Network,
    pub rows: Rows,
    pub weights: Vec<f64>,
    pub objective: Objective<'a>,
    /// How many rows an epoch draws for each that there is, at least 1.
    pub draws_per_row: f64,
    pub batch_size: usize,
    pub learning_rate: f32,
    pub weight_decay: f32,
    pub dropout: f32,
}

pub(crate) struct Run<'a> {
    task: &'a Task<'a>,
    pub parameters: Vec<f32>,
    /// A running mean of the parameters, if it is kept. It shows what a falling learning rate would reach.
    pub average: Option<Vec<f32>>,
    gradient: Vec<f32>,
    adam: Adam,
    steps: usize,
    generator: Generator,
    batch: Rows,
    trace: Trace,
}

impl<'a> Run<'a> {
    /// It starts with the outputs `start` for every row.
    pub(crate) fn new(task: &'a Task<'a>, start: &[f64], seed: u64) -> Self {
        let mut generator = random::stream(seed, 0);
        let parameters = task.network.initial(start, &mut generator);
        let (gradient, adam) = (vec![0.0; parameters.len()], Adam::new(task.network));
        let (average, steps, batch, trace) = Default::default();
        Self { task, parameters, average, gradient, adam, steps, generator, batch, trace }
    }

    /// The rows of an epoch, in random order, each as often as its weight asks (systematic sampling). A heavy
    /// row thus gives many usual steps, and not one that swamps Adam's memory.
    fn draw(&mut self, rows: &[u32]) -> Vec<u32> {
        let weight = |row: u32| self.task.weights[row as usize];
        let unit = rows.iter().map(|&row| weight(row)).sum::<f64>()
            / (rows.len() as f64 * self.task.draws_per_row);
        let (mut reached, mut drawn) = (self.generator.random_range(0.001..0.999), Vec::new());
        for &row in rows {
            reached += weight(row) / unit;
            drawn.resize(reached as usize, row);
        }
        drawn.shuffle(&mut self.generator);
        drawn
    }

    /// One pass over `rows`, during which the share of the full learning rate and dropout moves through `pace`.
    pub(crate) fn epoch(
        &mut self,
        rows: &[u32],
        pace: Range<f32>,
        context: &Context<'_>,
    ) -> Result<()> {
        let (task, drawn) = (self.task, self.draw(rows));
        let count = drawn.len().div_ceil(task.batch_size);
        for index in 0..count {
            context.check()?;
            let chosen = &drawn[index * drawn.len() / count..(index + 1) * drawn.len() / count];
            let pace = pace.start + (pace.end - pace.start) * (index as f32 + 0.5) / count as f32;
            task.inputs.gather(&task.rows, chosen, &mut self.batch);
            let Self { parameters, gradient, batch, trace, generator, .. } = self;
            let dropout = task.dropout * pace.min(1.0);
            let outputs = task.network.forward(parameters, batch, (dropout, generator), trace);
            task.objective.differentiate(chosen, outputs, |_, _| ());
            task.network.backward(parameters, batch, trace, gradient);
            self.steps += 1;
            let rate = task.learning_rate * pace.min(1.0).min(self.steps as f32 / WARM_UP);
            self.adam.step(parameters, gradient, rate, task.weight_decay);
            if let Some(average) = &mut self.average {
                let share = (AVERAGED_SHARE * self.steps as f32).recip().min(1.0);
                vectorised(
                    #[inline(always)]
                    || {
                        for (mean, own) in average.iter_mut().zip(&*parameters) {
                            *mean = flushed(*mean + share * (own - *mean));
                        }
                    },
                );
            }
        }
        Ok(())
    }

    /// The weighted sum of the losses of `rows`, by the average if there is one.
    pub(crate) fn loss(&mut self, rows: &[u32]) -> f64 {
        let Self { task, batch, trace, generator, .. } = self;
        let (parameters, mut sum) = (self.average.as_ref().unwrap_or(&self.parameters), 0.0);
        for rows in rows.chunks(ROWS_TO_VALIDATE_AT_ONCE) {
            task.inputs.gather(&task.rows, rows, batch);
            let outputs = task.network.forward(parameters, batch, (0.0, generator), trace);
            task.objective
                .differentiate(rows, outputs, |row, loss| sum += task.weights[row] * loss);
        }
        sum
    }
}
