//! The course of a fit: a steady learning rate for as long as that helps, and then a fall to 0.

use ml_core::random::task_seed;
use ml_core::split::inner_splits;
use ml_core::statistics::UsualWeight;
use ml_core::{Abilities, Context, Error, Result, Samples, ScaleInvariance, Target, check};
use rayon::prelude::*;

use crate::inputs::Inputs;
use crate::model::{MOST_LAYERS, MOST_UNITS, Networks};
use crate::network::Network;
use crate::objective::Objective;
use crate::run::{Run, Task};

/// The share of the epochs over which the learning rate falls.
const FALLING_SHARE: f64 = 0.25;
/// Fewer rows than this say too little about the best epoch.
const LEAST_ROWS_TO_STOP: usize = 50;
/// A row that is unusually heavy is drawn for at most this share of the steps, so that the others are learned too.
const DOMINANT_SHARE: f64 = 0.1;
/// An epoch has about so many steps, if there are rows enough for them. More rows make larger batches, so more
/// copies of a row than that would add no steps either.
const STEPS: usize = 128;
const LEAST_BATCH: usize = 16;
/// 1 GiB. Training keeps six numbers for each.
const MOST_PARAMETERS: usize = 1 << 28;

/// The settings that the classifier and the regressor share.
pub(crate) struct Plan {
    pub n_layers: usize,
    pub layer_size: usize,
    pub n_networks: usize,
    pub periodic: bool,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub dropout: f64,
    pub batch_size: Option<usize>,
    pub max_iter: usize,
    pub early_stopping: Option<bool>,
    pub validation_fraction: f64,
    pub n_iter_no_change: usize,
    pub seed: u64,
}

pub(crate) fn abilities() -> Abilities {
    let cells = Abilities::new().missing_values(true).categories(true);
    cells.samples_rows(true).scale_invariance(ScaleInvariance::PerColumn)
}

/// The same rows, less the weightless ones, and with none so heavy that it would be all that is learned.
pub(crate) fn with_tame_weights<'a, T: Target>(data: &Samples<'a, T>) -> Result<Samples<'a, T>> {
    data.check("a neural network", &abilities())?;
    check::limit("the number of rows", data.nrows(), u32::MAX as usize)?;
    let data = data.without_weightless_rows()?;
    let Some(weights) = data.weights() else { return Ok(data) };
    let usual = UsualWeight::of(weights.iter().copied());
    let most = usual.most.max(DOMINANT_SHARE * usual.mean * weights.len() as f64);
    data.reweighted(weights.iter().map(|weight| weight.min(most)).collect())
}

/// The rows that a network is trained on, and those that it is validated on.
type Fold = [Vec<u32>; 2];

impl Plan {
    fn check(&self) -> Result<()> {
        check::between("n_layers", self.n_layers, 1, MOST_LAYERS)?;
        check::between("layer_size", self.layer_size, 1, MOST_UNITS)?;
        check::between("n_networks", self.n_networks, 1, 1000)?;
        check::positive("learning_rate", self.learning_rate)?;
        check::non_negative("weight_decay", self.weight_decay)?;
        if !(0.0..1.0).contains(&(self.dropout as f32)) {
            return Err(Error::parameter("dropout", self.dropout, "at least 0 and below 1"));
        }
        check::at_least("batch_size", self.batch_size.unwrap_or(1), 1)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::proper_fraction("validation_fraction", self.validation_fraction)?;
        check::at_least("n_iter_no_change", self.n_iter_no_change, 1)
    }

    /// `start` is the best constant output.
    pub(crate) fn fit<T: Target>(
        &self,
        data: &Samples<'_, T>,
        objective: Objective<'_>,
        start: &[f64],
        context: &Context<'_>,
    ) -> Result<Networks> {
        self.check()?;
        let (inputs, nrows) = (Inputs::new(data, self.periodic)?, data.nrows());
        let sizes = [vec![self.layer_size; self.n_layers], vec![start.len()]].concat();
        let network = Network::new(&inputs, &sizes);
        let size = network.n_parameters().saturating_mul(self.n_networks);
        check::limit("the number of weights", size, MOST_PARAMETERS)?;
        let task = Task {
            inputs: &inputs,
            network: &network,
            rows: inputs.encode(data.x(), 0..nrows),
            weights: (0..nrows).map(|row| data.weight(row)).collect(),
            objective,
            draws_per_row: (data.total_weight().min((STEPS * LEAST_BATCH) as f64) / nrows as f64)
                .max(1.0),
            batch_size: self
                .batch_size
                .unwrap_or((nrows / STEPS).next_power_of_two().clamp(LEAST_BATCH, 256)),
            learning_rate: self.learning_rate as f32,
            weight_decay: self.weight_decay as f32,
            dropout: self.dropout as f32,
        };
        let run = |index| Run::new(&task, start, task_seed(self.seed, index as u64));
        let mut runs: Vec<_> = (0..self.n_networks).map(run).collect();
        let (done, losses) = self.choose_epochs(&task, &mut runs, &self.folds(data)?, context)?;
        let (n_iter, falling) = match done {
            0 => (self.max_iter, (FALLING_SHARE * self.max_iter as f64).ceil() as usize),
            _ => {
                let all =
                    ((done as f64 / (1.0 - FALLING_SHARE)).ceil() as usize).min(self.max_iter);
                (all, (all - done).max(1))
            }
        };
        let all: Vec<_> = (0..nrows as u32).collect();
        for epoch in done..n_iter {
            let pace = |epoch: usize| (n_iter - epoch) as f32 / falling as f32;
            let advance =
                |run: &mut Run<'_>| run.epoch(&all, pace(epoch)..pace(epoch + 1), context);
            runs.par_iter_mut().try_for_each(advance)?;
            context.report("epochs", epoch + 1, n_iter)?;
        }
        let members: Vec<_> = runs.into_iter().map(|run| run.parameters).collect();
        if !members.iter().flatten().all(|own| own.is_finite()) {
            let expected = "smaller, because the weights ran off to infinity";
            return Err(Error::parameter("learning_rate", self.learning_rate, expected));
        }
        Networks::new(inputs, sizes, members, n_iter, losses)
    }

    /// One for each network, or none if there is to be no early stopping.
    fn folds<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Fold>> {
        let count = (self.validation_fraction.recip().round() as usize).max(2);
        let splits = match self.early_stopping {
            Some(true) => inner_splits(data, count, self.seed)?,
            // Rows of one group cannot be divided, which is no reason to refuse them.
            None if data.nrows() >= LEAST_ROWS_TO_STOP => {
                inner_splits(data, count, self.seed).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        // In time, only the last split trains on most of the rows.
        let distinct = if data.times().is_some() { 1 } else { splits.len() };
        let splits = splits.iter().rev().take(distinct).cycle().take(self.n_networks);
        let narrow = |rows: &Vec<usize>| rows.iter().map(|&row| row as u32).collect();
        Ok(splits.map(|split| [&split.train, &split.test].map(narrow)).collect())
    }

    /// Trains all networks in step at the full rate, and leaves them as they were after the best epoch. Returns the
    /// epochs up to that one, and the mean validation loss after each that was tried.
    fn choose_epochs(
        &self,
        task: &Task<'_>,
        runs: &mut [Run<'_>],
        folds: &[Fold],
        context: &Context<'_>,
    ) -> Result<(usize, Vec<f64>)> {
        let most = if folds.is_empty() {
            0
        } else {
            ((1.0 - FALLING_SHARE) * self.max_iter as f64) as usize
        };
        let rows = folds.iter().flat_map(|fold| &fold[1]);
        let weight: f64 = rows.map(|&row| task.weights[row as usize]).sum();
        let (mut best, mut kept, mut losses) = (0_usize, Vec::new(), Vec::<f64>::new());
        // A loss that fell for long falls slowly, and so takes longer to show that it has stopped.
        while losses.len() < most.min((best + best / 2).saturating_add(self.n_iter_no_change)) {
            let advance = |(run, [training, validation]): (&mut Run<'_>, &Fold)| {
                run.average.get_or_insert_with(|| run.parameters.clone());
                run.epoch(training, 1.0..1.0, context).map(|()| run.loss(validation))
            };
            let sums = runs.par_iter_mut().zip(folds).map(advance).collect::<Result<Vec<_>>>()?;
            let loss = sums.iter().sum::<f64>() / weight;
            if !loss.is_finite() {
                break;
            }
            losses.push(loss);
            if best == 0 || loss < losses[best - 1] {
                (best, kept) =
                    (losses.len(), runs.iter().flat_map(|run| run.average.clone()).collect());
            }
            context.report("validation epochs", losses.len(), most)?;
        }
        runs.iter_mut().for_each(|run| run.average = None);
        runs.iter_mut().zip(kept).for_each(|(run, parameters)| run.parameters = parameters);
        Ok((best, losses))
    }
}
