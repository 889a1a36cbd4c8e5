//! Boosting with options, its stages, and the metrics of ranking.

use std::sync::OnceLock;

use ml_catalog::{IntoNode, Kind, Node, Outcome};
use ml_core::scores::from_margins;
use ml_core::{Classes, Error, NoTarget, Numbers, Result, Samples, check};
use ml_ensemble::{
    BoostingFit, BoostingOptions, Derivatives, HistGradientBoostingClassifier,
    HistGradientBoostingRanker, HistGradientBoostingRegressor,
};
use ml_eval::RankingMetric;
use ml_tree::engine::Link;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::answer::Answer;
use crate::arrays::{Arrays, Rows};
use crate::learner::PyLearner;
use crate::model::{PyModel, lacks};
use crate::run::{Threads, run};
use crate::trees::trees_of;

type Column<'py> = PyReadonlyArray1<'py, f64>;

/// The fields of Python's `_boosting.Given`: the training rows or the validation rows.
#[derive(FromPyObject)]
pub(crate) struct Given<'py> {
    data: Arrays<'py>,
    offset: Option<Column<'py>>,
    exposure: Option<Column<'py>>,
    groups: Option<PyReadonlyArray1<'py, usize>>,
}

struct Set<'a> {
    rows: Samples<'a, NoTarget>,
    y: Outcome,
    offset: Option<&'a [f64]>,
    exposure: Option<&'a [f64]>,
}

impl Given<'_> {
    /// A function that checks the arrays, and needs no GIL.
    fn set<'a>(&'a self) -> PyResult<impl FnOnce() -> Result<Set<'a>> + Send> {
        let (rows, y) = (self.data.rows()?, self.data.target(false)?);
        let slice =
            |own: &'a Option<Column<'_>>| own.as_ref().map(|own| own.as_slice()).transpose();
        let (offset, exposure) = (slice(&self.offset)?, slice(&self.exposure)?);
        let groups = self.groups.as_ref().map(|own| own.as_array().to_vec());
        Ok(move || {
            Ok(Set {
                rows: groups.into_iter().try_fold(rows()?, Samples::with_groups)?,
                y,
                offset,
                exposure,
            })
        })
    }
}

impl<'a> Set<'a> {
    fn numbers(&self) -> Result<Samples<'a, Numbers>> {
        let Outcome::Numbers(y) = &self.y else { return Err(lacks("use for this target")) };
        self.rows.with_target(y.clone())
    }

    /// Validation rows may lack classes, so theirs come as numbers.
    fn classes(&self, n_classes: usize) -> Result<Samples<'a, Classes>> {
        self.rows.with_target(match &self.y {
            Outcome::Classes(y) => y.clone(),
            _ => Classes::new(
                self.numbers()?.target().values().iter().map(|&y| y as usize).collect(),
                n_classes,
            )?,
        })
    }
}

/// A Python function that Rust calls. Its first exception ends the work, and is kept to be raised.
pub(crate) struct Callback(pub(crate) Py<PyAny>, pub(crate) OnceLock<PyErr>);

impl Callback {
    pub(crate) fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| call(self.0.bind(py))).map_err(|error| {
            self.1.get_or_init(|| error);
            Error::Cancelled
        })
    }

    fn derivatives(&self, targets: &[f64], scores: &[f64]) -> Result<Derivatives> {
        self.call(|loss| {
            let [targets, scores] =
                [targets, scores].map(|own| PyArray1::from_slice(loss.py(), own));
            let found: [Column<'_>; 3] = loss.call1((targets, scores))?.extract()?;
            let [gradients, hessians, values] = found.map(|own| own.as_array().to_vec());
            Ok(Derivatives::new(gradients, hessians).values(values))
        })
    }
}

fn options<'a, T, M: Kind>(
    validation: Option<&'a Samples<'a, T>>,
    warm: Option<Option<&'a Node>>,
    loss: Option<&'a Callback>,
) -> BoostingOptions<'a, T, M> {
    let options = validation.into_iter().fold(BoostingOptions::new(), BoostingOptions::validation);
    let options = warm
        .into_iter()
        .fold(options, |own, earlier| own.warm_start(earlier.and_then(Node::downcast_ref)));
    loss.into_iter().fold(options, |own, loss| {
        own.loss_function(|targets, scores| loss.derivatives(targets, scores))
    })
}

pub(crate) fn with_losses(fit: BoostingFit<Node>) -> (PyModel, Answer, Answer) {
    (PyModel(fit.model), fit.training_losses.into(), fit.validation_losses.into())
}

/// The model, and its losses by round on the training and the validation rows.
#[pyfunction]
pub(crate) fn boost(
    learner: Bound<'_, PyLearner>,
    rows: (Given<'_>, Option<Given<'_>>),
    warm: (bool, Option<Bound<'_, PyModel>>),
    loss: Option<Py<PyAny>>,
    threads: Threads,
) -> PyResult<(PyModel, Answer, Answer)> {
    let ((training, validation), (is_warm, earlier)) = (rows, warm);
    let (py, learner, loss) =
        (learner.py(), learner.get().algorithm(), loss.map(|own| Callback(own, OnceLock::new())));
    let (training, validation) =
        (training.set()?, validation.as_ref().map(Given::set).transpose()?);
    let warm = is_warm.then(|| earlier.as_ref().map(|own| &own.get().0));
    let fit = run(py, threads, |context| {
        let (training, validation) = (training()?, validation.map(|own| own()).transpose()?);
        if let Some(own) = learner.downcast_ref::<HistGradientBoostingClassifier>() {
            let data = training.classes(0)?;
            let given = validation.map(|own| own.classes(data.target().n_classes())).transpose()?;
            return Ok(own
                .learn_with(&data, &options(given.as_ref(), warm, loss.as_ref()), context)?
                .map(IntoNode::into_node));
        }
        let (data, given) =
            (training.numbers()?, validation.as_ref().map(Set::numbers).transpose()?);
        let mut options = options(given.as_ref(), warm, loss.as_ref());
        if let Some(offset) = training.offset {
            options = options.offset(offset, validation.as_ref().and_then(|own| own.offset));
        } else if let Some(exposure) = training.exposure {
            options = options.exposure(exposure, validation.as_ref().and_then(|own| own.exposure));
        }
        let fit = if let Some(own) = learner.downcast_ref::<HistGradientBoostingRanker>() {
            own.learn_with(&data, &options, context)
        } else {
            let own = learner.downcast_ref::<HistGradientBoostingRegressor>();
            own.ok_or_else(|| lacks("rounds"))?.learn_with(&data, &options, context)
        };
        Ok(fit?.map(IntoNode::into_node))
    });
    loss.and_then(|own| own.1.into_inner()).map_or(fit, Err).map(with_losses)
}

/// Adds a `round` to the `sums` of the earlier ones. Gives the new sums, and the scores or predictions.
#[pyfunction]
pub(crate) fn next_stage(
    py: Python<'_>,
    model: &PyModel,
    x: Rows<'_>,
    earlier: (usize, Option<Column<'_>>),
    threads: Threads,
) -> PyResult<Answer> {
    let (x, round, sums) = (x.features()?, earlier.0, earlier.1.map(|own| own.as_array().to_vec()));
    run(py, threads, |_| {
        let (trees, link) = trees_of(&model.0)?.tree_sum();
        let (mut sums, width) = (sums.map_or_else(|| trees.start(x), Ok)?, trees.n_outputs());
        check::limit("the number of trees", (round + 1) * width, trees.trees().len())?;
        trees.add(x, round * width..(round + 1) * width, |_, _| true, &mut sums);
        let answers: Answer = match link {
            Link::Scores(classes) => {
                let scores = if width == 1 { from_margins(&sums) } else { trees.to_matrix(&sums) };
                classes.expand(scores, f64::NEG_INFINITY).into()
            }
            Link::Exp => Vec::from_iter(sums.iter().map(|sum| sum.exp().min(f64::MAX))).into(),
            _ => sums.clone().into(),
        };
        Ok((sums, answers).into())
    })
}

/// The mean over the groups of `ndcg` for the top `k`, of `average_precision`, or else of the reciprocal rank.
#[pyfunction]
pub(crate) fn ranking_metric(
    py: Python<'_>,
    metric: (String, usize),
    truth: Column<'_>,
    scores: Column<'_>,
    groups: PyReadonlyArray1<'_, usize>,
) -> PyResult<f64> {
    let (truth, scores, groups) = (truth.as_slice()?, scores.as_slice()?, groups.as_slice()?);
    let metric = match &metric.0[..] {
        "ndcg" => RankingMetric::Ndcg(metric.1),
        "average_precision" => RankingMetric::AveragePrecision,
        _ => RankingMetric::ReciprocalRank,
    };
    run(py, Threads::MIN, |_| metric.mean(truth, scores, groups))
}
