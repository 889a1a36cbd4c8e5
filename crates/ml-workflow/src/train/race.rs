//! Cross-validating candidates a few folds at a time, so that losers can be dropped in between.
//!
//! Folds are run from the last, which forward in time has the most training rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::settings::Value;
use ml_core::split::Split;
use ml_core::{Context, Model, Result, Samples, Warning};
use ml_eval::{Prediction, VectorValues};

use crate::candidate::Candidate;
use crate::catalog::Fitted;
use crate::outcome::Outcome;
use crate::predictor::Predictor;
use crate::shared::fit_each;

/// Early stopping sees fewer rows than the fits that follow it, and more rows bear more rounds.
const MORE_ROUNDS: f64 = 1.2;
/// Fold models are kept, to measure importances on, until they have so many validation rows or number 5.
const ROWS_OF_KEPT_MODELS: usize = 2000;

/// One candidate's fit to one fold.
struct Lap {
    outputs: DMatrix<f64>,
    warnings: Vec<Warning>,
    predictor: Option<Predictor>,
}

pub(super) struct Runner {
    pub(super) candidate: Candidate,
    pub(super) is_dropped: bool,
    pub(super) warnings: Vec<Warning>,
    /// The models of the first few folds that were run.
    pub(super) predictors: Vec<Predictor>,
    /// One for each fold that was run, or the first error.
    outputs: Result<Vec<VectorValues>>,
}

impl Runner {
    /// The outputs on the validation rows of [`Race::splits_run`].
    pub(super) fn outputs(&self) -> Result<VectorValues> {
        let by_fold = self.outputs.as_ref().map_err(Clone::clone)?;
        Ok(VectorValues::concat(&by_fold.iter().rev().collect::<Vec<_>>()))
    }

    /// Keeps the number of rounds at which boosting stopped early, which spares later fits that search.
    fn settle_rounds(&mut self) -> Result<()> {
        let rounds =
            self.predictors.iter().flat_map(Predictor::models).filter_map(Fitted::rounds).max();
        let candidate = &mut self.candidate;
        if let (Some(rounds), Some(Value::Flag(true)), Some(Value::Integer(most))) =
            (rounds, candidate.get("early_stopping"), candidate.get("max_iter"))
        {
            let rounds = ((rounds as f64 * MORE_ROUNDS).ceil() as u64).clamp(1, most);
            candidate.set("max_iter", &Value::Integer(rounds))?;
            candidate.set("early_stopping", &Value::Flag(false))?;
            candidate.reset(&["n_iter_no_change", "validation_fraction"])?;
        }
        Ok(())
    }
}

pub(super) struct Race<'a> {
    data: &'a Samples<'a, Outcome>,
    splits: &'a [Split],
    context: &'a Context<'a>,
    pub(super) runners: Vec<Runner>,
    folds_run: usize,
    fits: AtomicUsize,
}

impl<'a> Race<'a> {
    /// Runs one fold.
    pub(super) fn start(
        candidates: &[Candidate],
        data: &'a Samples<'a, Outcome>,
        splits: &'a [Split],
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let runner = |candidate: &Candidate| Runner {
            candidate: candidate.clone(),
            is_dropped: false,
            warnings: Vec::new(),
            predictors: Vec::new(),
            outputs: Ok(Vec::new()),
        };
        let runners = candidates.iter().map(runner).collect();
        let mut race = Self { data, splits, context, runners, folds_run: 0, fits: 0.into() };
        race.run_until(1)?;
        race.runners.iter_mut().try_for_each(Runner::settle_rounds)?;
        Ok(race)
    }

    pub(super) fn splits_run(&self) -> &'a [Split] {
        &self.splits[self.splits.len() - self.folds_run..]
    }

    /// Fits every runner that is still in, until it has done so many `folds`.
    pub(super) fn run_until(&mut self, folds: usize) -> Result<()> {
        let is_in = |runner: &Runner| runner.outputs.is_ok() && !runner.is_dropped;
        let running: Vec<_> =
            (0..self.runners.len()).filter(|&index| is_in(&self.runners[index])).collect();
        let candidates: Vec<_> =
            running.iter().map(|&index| &self.runners[index].candidate).collect();
        let total = self.fits.load(Ordering::Relaxed)
            + running.len() * (self.splits.len() - self.folds_run);
        let kept = ROWS_OF_KEPT_MODELS
            .div_ceil(self.splits[self.splits.len() - 1].test.len().max(1))
            .min(5);
        let by_fold = try_map(folds - self.folds_run, |next| {
            let lap = self.folds_run + next;
            let split = &self.splits[self.splits.len() - 1 - lap];
            let (train, test) = (self.data.select(&split.train)?, self.data.select(&split.test)?);
            fit_each(&candidates, &train, test.x(), &self.context.quiet(), |predictor, x| {
                self.context.report(
                    "fits",
                    self.fits.fetch_add(1, Ordering::Relaxed) + 1,
                    total,
                )?;
                let (outputs, warnings) = (predictor.outputs_of_prepared(x)?, predictor.warnings());
                Ok(Lap { outputs, warnings, predictor: (lap < kept).then_some(predictor) })
            })
        })?;
        for (&index, lap) in by_fold.into_iter().flat_map(|laps| running.iter().zip(laps)) {
            let runner = &mut self.runners[index];
            match (&mut runner.outputs, lap) {
                (Ok(outputs), Ok(lap)) => {
                    outputs.push(VectorValues(lap.outputs));
                    runner.warnings.extend(lap.warnings);
                    runner.predictors.extend(lap.predictor);
                }
                (outputs @ Ok(_), Err(error)) => *outputs = Err(error),
                (Err(_), _) => {}
            }
        }
        self.folds_run = folds;
        Ok(())
    }
}
