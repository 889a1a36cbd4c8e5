//! Training on a table, and describing its clusters.

use ml_core::Result;
use ml_core::settings::Value;
use ml_workflow::{
    CandidateReport, Expectation, Member, MetricName, TableFile, Trainer, Training, report,
};
use pyo3::prelude::*;

use crate::answer::{Answer, Facts, texts};
use crate::arrays::stated_kind;
use crate::run::{Threads, run, run_showing};
use crate::table_model::PyTableModel;
use crate::tables::Source;
use crate::words::{any_choice, choice};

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

impl Options {
    pub(crate) fn trainer(self) -> Result<Trainer> {
        let mut trainer = Trainer::default()
            .effort(choice("effort", &self.effort)?)
            .search(choice("search", &self.search)?)
            .seed(self.seed)
            .keep_details();
        for (names, add) in [
            (&self.target[..], Trainer::target as fn(Trainer, &str) -> Trainer),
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
        trainer = any_choice("task", &self.task)?.into_iter().fold(trainer, Trainer::task);
        let kind = stated_kind(self.weight_kind.as_deref().unwrap_or("auto"))?;
        trainer = kind.into_iter().fold(trainer, Trainer::weight_kind);
        let method = any_choice("calibrate", &self.calibrate)?;
        trainer = method.into_iter().fold(trainer, Trainer::calibrate);
        let metric = self.metric.as_deref().map(MetricName::parse).transpose()?;
        trainer = metric.into_iter().fold(trainer, Trainer::metric);
        trainer =
            self.costs.map(Source::table).transpose()?.into_iter().fold(trainer, Trainer::costs);
        trainer = self.unit_costs.iter().fold(trainer, |all, own| all.unit_costs(own[0], own[1]));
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
    Answer::list(params.iter().map(|(name, value)| (name.clone(), value)))
}

pub(crate) fn candidate(own: &CandidateReport) -> Answer {
    let &CandidateReport { score, std_error, weight, dropped_after, model, .. } = own;
    let (name, failure, params) = (own.to_string(), own.failure.clone(), settings(&own.params));
    Answer::of((name, score, std_error, weight, dropped_after, failure, model, params))
}

/// `name` is what the report calls the table.
pub(crate) fn trained(training: Training, name: &str) -> (PyTableModel, Facts) {
    let estimate = |own: &Expectation| {
        Answer::of((own.rows.name(), own.column.clone(), own.estimate, own.interval))
    };
    let member = |own: &Member| Answer::of((own.model.clone(), settings(&own.params), own.weight));
    let importances = training.importances.as_ref().map(|own| (&*own.metric, &own.values[..]));
    let out_of_fold = training.out_of_fold.as_ref().map(|own| {
        Answer::list([Answer::from(&own.rows[..]), own.folds[..].into(), (&own.outputs).into()])
    });
    let facts = Facts::from([
        ("members", Answer::list(training.model.members().iter().map(member))),
        ("importances", importances.into()),
        ("out_of_fold", out_of_fold.into()),
        ("metric", training.metric.name().into()),
        ("estimate", training.estimate.map(|estimate| estimate.value).into()),
        ("std_error", training.estimate.and_then(|estimate| estimate.std_error).into()),
        ("interval", Answer::of(training.interval())),
        ("estimates", Answer::list(training.estimates().iter().map(estimate))),
        ("candidates", Answer::list(training.candidates.iter().map(candidate))),
        ("warnings", texts(&training.warnings)),
        ("notes", texts(&training.notes)),
        ("report", report::training(&training, name).into()),
    ]);
    (PyTableModel(training.model), facts)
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
        Ok(Answer::list(all.map(|own| Answer::of((own.cluster, own.nrows, own.traits)))))
    })
}
