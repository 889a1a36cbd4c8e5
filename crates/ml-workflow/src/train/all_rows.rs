//! Training on a sample, with the chosen boosters fitted to all rows of its table.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use ml_catalog::guard::column_of;
use ml_catalog::{Algorithm, Form, IntoNode, Node, Task};
use ml_core::settings::{Parameter, Settings, Value};
use ml_core::statistics::quantile;
use ml_core::{Context, Error, Learner, Result, WeightKind};
use ml_ensemble::{HistGradientBoostingClassifier, HistGradientBoostingRegressor};
use ml_model::MetricName;
use ml_model::internal::{read_weights, unlabelled_warning};
use ml_table::{Column, Table};

use super::choice::Choice;
use super::problem::Problem;
use super::{Trainer, Training, targets};
use crate::candidate::{Candidate, CandidateReport, CategoryCoding, StandIn};
use crate::contest::{Contest, feature_named};
use crate::large::{AllRows, Coder, Draw, Sample, Sampler, StoppingRows};

/// The column that keeps added rows from counting for more than themselves.
const WEIGHT: &str = "weight in the sample";

/// The table that a sample is from.
pub(super) struct Whole<'a> {
    rows: &'a dyn AllRows,
    sampler: &'a Sampler,
    /// The eligible ones.
    nrows: u64,
    fits: Mutex<Fits>,
}

/// Which members have learned from which rows.
#[derive(Default)]
struct Fits {
    /// The rows that have their target, once a member has learned from them.
    n_labelled: Option<usize>,
    of_all: BTreeSet<String>,
    of_sample: BTreeSet<String>,
}

impl Trainer {
    /// What draws the sample of the table with this `start`.
    #[doc(hidden)]
    pub fn sampler(&self, start: &Table, memory: u64) -> Sampler {
        let named = self.named().unwrap_or_default();
        let mut tasks = named
            .iter()
            .flatten()
            .map(Algorithm::task)
            .chain(self.task)
            .chain(self.metric.map(MetricName::task));
        let group = self.columns.group.as_deref().filter(|_| tasks.any(|task| task == Task::Rank));
        let mut sampler =
            Sampler::new(start, memory, self.folds.seed, &self.columns.targets, group);
        sampler.takes_unlabelled =
            named.iter().flatten().any(|own| own.learner(Form::PartialClasses).is_some());
        sampler
    }

    /// Trains on all `rows` of the table that the `sample` is from.
    #[doc(hidden)]
    pub fn train_on_all(
        &self,
        sample: Sample,
        rows: &dyn AllRows,
        context: &Context<'_>,
    ) -> Result<Training> {
        let Sample { ref sampler, nrows, eligible, .. } = sample;
        if eligible == 0 {
            return Err(Error::Empty("row in which the target is filled in"));
        }
        let Draw { even, of_classes, of_features, .. } = sample.draw()?;
        // The candidates have the ends and the rare values of the targets, which settle how those are read.
        let (candidates, blanked) = targets::without_codes(self, &sample.candidates)?;
        let (task, _, doubt) = targets::targets(self, &candidates, &self.named()?)?;
        let of_classes = if task == Task::Classify { &of_classes[..] } else { &[] };
        let drawn = Draw::joined(&[&even, of_classes, &of_features]);
        let (mut sample, mut trainer) = (candidates.select(&drawn)?, self.clone().task(task));
        drop(candidates);
        let is_even = |row: &usize| even.binary_search(row).is_ok();
        if self.columns.weight.is_none() && !of_classes.iter().all(is_even) {
            let weights =
                drawn.iter().map(|row| if is_even(row) { 1.0 } else { sampler.share(eligible) });
            sample = sample.with_column(Column::from_numbers(WEIGHT, weights))?;
            trainer = trainer.weight(WEIGHT).weight_kind(WeightKind::Relative);
        }
        let whole = Whole { rows, sampler, nrows: eligible, fits: Mutex::default() };
        let is_part = (drawn.len() as u64) < eligible;
        let sample = sample.sampled_from(eligible as usize);
        let mut training = trainer.train_within(&sample, is_part.then_some(&whole), context)?;
        training.columns.retain(|own| own.name != WEIGHT);
        training.warnings.retain(|own| !own.contains(WEIGHT));
        training.warnings.extend(blanked.into_iter().chain(doubt));
        let Fits { n_labelled, of_all, of_sample } = whole.fits.into_inner().unwrap_or_default();
        let mut notes = vec![format!(
            "the table's {nrows} rows are too many to hold, so the types, the search, the estimates and the counts of cells are from a sample of {}",
            drawn.len()
        )];
        for (names, rows) in [(of_all, "all rows"), (of_sample, "the sample only")] {
            let names = Vec::from_iter(names).join("; ");
            notes.extend((!names.is_empty()).then(|| format!("fitted to {rows}: {names}")));
        }
        training.notes.splice(..0, notes.into_iter().filter(|_| is_part));
        training
            .warnings
            .retain(|own| Some(own) != unlabelled_warning(training.n_unlabelled).as_ref());
        training.nrows = n_labelled.unwrap_or(training.nrows);
        training.n_unlabelled = match n_labelled {
            Some(count) => nrows as usize - count,
            None => training.n_unlabelled + (nrows - eligible) as usize,
        };
        training.warnings.extend(unlabelled_warning(training.n_unlabelled));
        Ok(training)
    }
}

/// A [`Whole`] as one solution sees it.
#[derive(Clone, Copy)]
pub(super) struct Refit<'a> {
    pub(super) whole: &'a Whole<'a>,
    /// A feature that is taken as missing.
    pub(super) blank: Option<usize>,
}

impl Whole<'_> {
    /// The rows that have their target, if a member has learned from them.
    pub(super) fn n_labelled(&self) -> Option<usize> {
        self.fits.lock().ok()?.n_labelled
    }

    fn note(&self, member: &Candidate, fit: &Result<usize, String>) {
        let (Ok(mut fits), name) = (self.fits.lock(), CandidateReport::new(member).model) else {
            return;
        };
        fits.n_labelled = fit.as_ref().ok().copied().or(fits.n_labelled);
        match fit {
            Ok(_) => fits.of_all.insert(name.to_owned()),
            Err(reason) if reason.is_empty() => fits.of_sample.insert(name.to_owned()),
            Err(reason) => fits.of_sample.insert(format!("{name} ({reason})")),
        };
    }
}

fn is_booster(member: &Candidate) -> bool {
    member.algorithm.downcast_ref::<HistGradientBoostingClassifier>().is_some()
        || member.algorithm.downcast_ref::<HistGradientBoostingRegressor>().is_some()
}

impl Refit<'_> {
    /// The rows that a `member` will learn from, if it may take them all.
    pub(super) fn rows_for(self, member: &Candidate) -> Option<usize> {
        is_booster(member).then_some(self.whole.nrows as usize)
    }

    /// The model of the `members`, each fitted to all rows if it can be, and else to the `sample`.
    pub(super) fn learn(
        self,
        (trainer, problem): (&Trainer, &Problem),
        members: &[Candidate],
        choice: &Choice,
        sample: Contest<'_>,
    ) -> Result<Node> {
        let mut nodes = Vec::new();
        for member in members {
            let mut member = member.clone();
            let count = match self.coder(trainer, problem, &member, sample)? {
                Ok(coder) => {
                    let (model, count) = self.whole.rows.boost(&coder, sample.context)?;
                    member.stand_in = Some(StandIn::Fitted(model.into_node()));
                    Ok(count)
                }
                Err(reason) => Err(reason),
            };
            self.whole.note(&member, &count);
            let learner = super::fit::of_member(trainer, &member, sample.folds);
            nodes.push(learner.learn(sample.data, sample.context)?);
        }
        choice.joined(nodes, sample)
    }

    /// How a `member` learns from all rows; or, if it is a booster that cannot, why.
    fn coder(
        self,
        trainer: &Trainer,
        problem: &Problem,
        member: &Candidate,
        sample: Contest<'_>,
    ) -> Result<Result<Coder, String>> {
        let (share, settings) = (self.whole.sampler.share(self.whole.nrows), &member.preprocessing);
        let has_means = settings.categories == CategoryCoding::Target;
        let obstacles = [
            (!is_booster(member), ""),
            (problem.targets.len() > 1, "several targets"),
            (
                !matches!(sample.data.target().form(), Form::Classes | Form::Numbers),
                "this kind of target",
            ),
            (problem.input.is_tabulated, "a table of counts"),
            (trainer.averages_folds, "averaged folds"),
            (member.calibration.is_some(), "calibration"),
            (settings.relative_errors, "relative errors"),
            (has_means && share >= 0.5, "means of the target"),
        ];
        if let Some((_, reason)) = obstacles.iter().find(|own| own.0) {
            return Ok(Err((*reason).to_owned()));
        }
        let given = Arc::new(OnceLock::new());
        let witness =
            Candidate { stand_in: Some(StandIn::Witness(given.clone())), ..member.clone() };
        let node = witness.learn(sample.data, &sample.context.quiet())?;
        let (Some(given), [(steps, _)]) =
            (given.get().filter(|own| !own.is_sparse), &node.leaves()[..])
        else {
            return Ok(Err("sparse features".to_owned()));
        };
        let coder = Coder {
            schema: problem.input.schema.clone(),
            target: problem.targets[0].clone(),
            weight: weight(trainer, problem)?,
            limits: problem.limits.clone(),
            blank: self.blank,
            steps: steps.iter().copied().cloned().collect(),
            are_categories: given.kinds.iter().map(|kind| kind.is_category()).collect(),
            settings: given
                .algorithm
                .settings()
                .into_iter()
                .map(|own| (own.name.to_owned(), own.value))
                .collect(),
            log_target: settings.log_target,
            spared: has_means.then(|| (self.whole.sampler.clone(), share)),
            held_out: held_out(trainer, problem, member)?,
        };
        Ok(match coder.job()?.check_in_parts() {
            Ok(()) => Ok(coder),
            Err(_) => Err(format!("loss={}", member.algorithm.get("loss").unwrap_or(Value::None))),
        })
    }
}

/// The column of the weights, and what the sample's were multiplied by.
fn weight(trainer: &Trainer, problem: &Problem) -> Result<Option<(String, f64)>> {
    let Some(name) = trainer.columns.weight.as_ref().filter(|own| *own != WEIGHT) else {
        return Ok(None);
    };
    let written = read_weights(problem.table.column(name)?)?;
    let row = written.iter().position(|&own| own > 0.0);
    Ok(Some((
        String::clone(name),
        row.map_or(1.0, |row| problem.input.data.weight(row) / written[row]),
    )))
}

/// The rows that the `member` stops by, if the user's times or groups settle that.
fn held_out(
    trainer: &Trainer,
    problem: &Problem,
    member: &Candidate,
) -> Result<Option<StoppingRows>> {
    let share = member.algorithm.get("validation_fraction").as_ref().and_then(f64::from_value);
    let stops = member.algorithm.get("early_stopping") != Some(Value::Flag(false));
    let Some(share) = share.filter(|_| stops) else { return Ok(None) };
    let time = trainer.columns.time.as_ref().map(|name| problem.table.column(name)).transpose()?;
    let feature = time.and_then(|time| feature_named(&problem.input.schema, time.name()));
    let latest = feature.and_then(|feature| {
        let mut times = Vec::from_iter(
            column_of(problem.input.data.x(), feature).into_iter().map(|own| (own, 1.0)),
        );
        Some(StoppingRows::From { feature, time: quantile(&mut times, 1.0 - share)? })
    });
    let groups = |column| StoppingRows::Groups { column, share, seed: trainer.folds.seed };
    Ok(latest.or(trainer.columns.group.clone().map(groups)))
}
