//! Training on a table, and describing its clusters.

use ml_core::settings::{Parameter, Value};
use ml_core::{Error, Result};
use ml_workflow::{CandidateReport, MetricName, TableFile, Trainer, Training, report};
use pyo3::prelude::*;

use crate::answer::Answer;
use crate::arrays::stated_kind;
use crate::run::{Threads, run, run_showing};
use crate::table_model::{Facts, PyTableModel, texts};
use crate::tables::Source;

/// The arguments of Python's `train`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    target: Vec<String>,
    model: Vec<String>,
    drop: Vec<String>,
    grid: Vec<(String, Vec<String>)>,
    types: Vec<(String, String)>,
    order: Vec<(String, Vec<String>)>,
    monotone: Vec<(String, String)>,
    group: Option<String>,
    time: Option<String>,
    weight: Option<String>,
    weight_kind: Option<String>,
    stratify: Option<String>,
    positive: Option<String>,
    task: Option<String>,
    metric: Option<String>,
    calibrate: Option<String>,
    effort: String,
    search: String,
    folds: Option<usize>,
    repeats: Option<usize>,
    gap: Option<f64>,
    costs: Option<Source>,
    unit_costs: Option<[f64; 2]>,
    seed: u64,
    pub(crate) memory: Option<u64>,
    blend: bool,
    allow_stored_rows: bool,
    cv: bool,
    leave_one_out: bool,
    one_se: bool,
    tune_threshold: bool,
    average_folds: bool,
    report: bool,
}

pub(crate) fn choice<T: Parameter>(name: &str, word: &str) -> Result<T> {
    T::from_value(&Value::parse(word)).ok_or_else(|| Error::parameter(name, word, T::expected()))
}

impl Options {
    pub(crate) fn trainer(self) -> Result<Trainer> {
        let (first, others) = self.target.split_first().ok_or(Error::Empty("target"))?;
        let mut trainer = Trainer::new(first)
            .effort(choice("effort", &self.effort)?)
            .search(choice("search", &self.search)?)
            .seed(self.seed)
            .keep_details();
        for (names, add) in [
            (others, Trainer::target as fn(Trainer, &str) -> Trainer),
            (&self.model, Trainer::model),
            (&self.drop, Trainer::drop),
            (self.group.as_slice(), Trainer::group),
            (self.time.as_slice(), Trainer::time),
            (self.weight.as_slice(), Trainer::weight),
            (self.stratify.as_slice(), Trainer::stratify),
            (self.positive.as_slice(), Trainer::positive),
        ] {
            trainer = names.iter().fold(trainer, |trainer, name| add(trainer, name));
        }
        for (name, values) in self.grid {
            trainer = trainer.grid(&name, values);
        }
        for (column, word) in self.types {
            trainer = trainer.column_type(&column, choice("a column's type", &word)?);
        }
        for (column, levels) in self.order {
            trainer = trainer.order(&column, levels);
        }
        for (column, word) in self.monotone {
            trainer = trainer.monotone(&column, choice("a column's trend", &word)?);
        }
        if let Some(word) = self.task {
            trainer = trainer.task(choice("task", &word)?);
        }
        if let Some(kind) = stated_kind(self.weight_kind.as_deref().unwrap_or("auto"))? {
            trainer = trainer.weight_kind(kind);
        }
        if let Some(word) = self.calibrate {
            trainer = trainer.calibrate(choice("calibrate", &word)?);
        }
        if let Some(word) = self.metric {
            trainer = trainer.metric(MetricName::parse(&word)?);
        }
        if let Some(costs) = self.costs {
            trainer = trainer.costs(costs.table()?);
        }
        if let Some([shortage, surplus]) = self.unit_costs {
            trainer = trainer.unit_costs(shortage, surplus);
        }
        trainer = self.folds.into_iter().fold(trainer, Trainer::folds);
        trainer = self.repeats.into_iter().fold(trainer, Trainer::repeats);
        trainer = self.gap.into_iter().fold(trainer, Trainer::gap);
        let switches = [
            (!self.blend, Trainer::without_blending as fn(Trainer) -> Trainer),
            (!self.cv, Trainer::without_cross_validation),
            (self.leave_one_out, Trainer::leave_one_out),
            (self.allow_stored_rows, Trainer::allow_stored_rows),
            (self.one_se, Trainer::one_standard_error),
            (self.tune_threshold, Trainer::tune_threshold),
            (self.average_folds, Trainer::average_folds),
            (self.report, Trainer::diagnose),
        ];
        Ok(switches.iter().filter(|switch| switch.0).fold(trainer, |t, switch| switch.1(t)))
    }
}

fn settings(params: &[(String, Value)]) -> Answer {
    Answer::list(params.iter().map(|(name, value)| (name.clone(), Answer::Setting(value.clone()))))
}

pub(crate) fn candidate(candidate: &CandidateReport) -> Answer {
    Answer::List(vec![
        candidate.to_string().into(),
        candidate.score.into(),
        candidate.std_error.into(),
        candidate.weight.into(),
        candidate.dropped_after.into(),
        candidate.failure.clone().into(),
        candidate.model.to_owned().into(),
        settings(&candidate.params),
    ])
}

fn facts(training: &Training) -> Facts {
    let estimate = |own: &ml_workflow::Expectation| {
        let rows = own.rows.name().to_owned();
        Answer::List(vec![
            rows.into(),
            own.column.clone().into(),
            own.estimate.into(),
            own.interval.into(),
        ])
    };
    let member = |own: &ml_workflow::Member| {
        Answer::List(vec![own.model.clone().into(), settings(&own.params), own.weight.into()])
    };
    let out_of_fold = training.out_of_fold.as_ref().map(|own| {
        Answer::List(vec![own.rows[..].into(), own.folds[..].into(), (&own.outputs).into()])
    });
    Facts::from([
        ("members", Answer::list(training.model.members().iter().map(member))),
        (
            "importances",
            training.importances.as_ref().map(|own| (own.metric.clone(), &own.values[..])).into(),
        ),
        ("out_of_fold", out_of_fold.into()),
        ("metric", training.metric.name().to_owned().into()),
        ("estimate", training.estimate.map(|estimate| estimate.value).into()),
        ("std_error", training.estimate.and_then(|estimate| estimate.std_error).into()),
        ("interval", training.interval().into()),
        ("estimates", Answer::list(training.estimates().iter().map(estimate))),
        ("candidates", Answer::list(training.candidates.iter().map(candidate))),
        ("warnings", texts(&training.warnings)),
        ("notes", texts(&training.notes)),
    ])
}

/// The model, and what was found on the way to it.
#[pyfunction]
pub(crate) fn train(
    py: Python<'_>,
    data: Source,
    options: Options,
    show: Option<Py<PyAny>>,
    threads: Threads,
) -> PyResult<(PyTableModel, Facts)> {
    run_showing(py, threads, show, |context| {
        let name = data.name();
        let (memory, trainer) = (options.memory, options.trainer()?);
        let training = match data {
            Source::File(file) => {
                memory.into_iter().fold(file.large()?, TableFile::memory).train(&trainer, context)
            }
            data => trainer.train_with(&data.table()?, context),
        };
        Ok(trained(training?, &name))
    })
}

/// `name` is what the report calls the table.
pub(crate) fn trained(training: Training, name: &str) -> (PyTableModel, Facts) {
    let mut facts = facts(&training);
    facts.insert("report", report::training(&training, name).into());
    (PyTableModel(training.model), facts)
}

/// Each cluster's number, rows and traits. A negative number is noise.
#[pyfunction]
pub(crate) fn describe_clusters(
    py: Python<'_>,
    data: Source,
    clusters: Vec<i64>,
    threads: Threads,
) -> PyResult<Answer> {
    run(py, threads, |_| {
        let clusters: Vec<_> = clusters.iter().map(|&own| own.try_into().ok()).collect();
        let all = ml_workflow::describe_clusters(&data.table()?, &clusters)?.into_iter();
        Ok(Answer::list(all.map(|own| {
            Answer::List(vec![own.cluster.into(), own.nrows.into(), texts(own.traits)])
        })))
    })
}
