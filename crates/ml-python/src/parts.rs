//! Boosting on rows that stay in parts. Python carries the bytes between the fit and the parts.

use std::sync::OnceLock;

use ml_catalog::IntoNode;
use ml_core::{Context, Result};
use ml_ensemble::parts::{self, Bins, Job, Parts, Request, Store, Survey};
use ml_ensemble::{
    HistGradientBoostingClassifier, HistGradientBoostingRanker, HistGradientBoostingRegressor,
};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::answer::Answer;
use crate::arrays::Rows;
use crate::boosting::{Callback, with_losses};
use crate::learner::PyLearner;
use crate::model::{PyModel, lacks, pickle, unpickle};
use crate::run::{Threads, exception, run, run_checked};

/// The fields of Python's `_base.Data`, with a class as a number.
#[derive(FromPyObject)]
pub(crate) struct Piece<'py> {
    rows: Rows<'py>,
    y: PyReadonlyArray1<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    categories: Vec<usize>,
}

impl Piece<'_> {
    fn rows(&self, first: u64) -> PyResult<parts::Rows<'_>> {
        let weights = self.weights.as_ref().map(|own| own.as_slice()).transpose()?;
        Ok(parts::Rows {
            first,
            x: self.rows.features()?,
            targets: self.y.as_slice()?,
            weights,
            held_out: None,
        })
    }
}

/// A booster that can be fitted to parts.
#[pyclass(frozen, name = "Job", module = "ml_rs._native")]
pub(crate) struct PyJob(Job);

#[pymethods]
impl PyJob {
    #[new]
    fn new(learner: &PyLearner, n_classes: usize) -> PyResult<Self> {
        let (own, context) = (learner.algorithm(), &Context::new());
        let job = (own
            .downcast_ref::<HistGradientBoostingClassifier>()
            .map(|own| own.job(n_classes, context)))
        .or_else(|| own.downcast_ref::<HistGradientBoostingRegressor>().map(|own| own.job(context)))
        .or_else(|| own.downcast_ref::<HistGradientBoostingRanker>().map(|own| own.job(context)));
        let job = job.unwrap_or_else(|| Err(lacks("rounds")));
        job.and_then(|job| job.check_in_parts().map(|()| Self(job))).map_err(exception)
    }

    /// The survey of some rows, the `first` of which has this number in the whole table.
    fn survey(
        &self,
        py: Python<'_>,
        piece: Piece<'_>,
        first: u64,
        threads: Threads,
    ) -> PyResult<Vec<u8>> {
        let rows = piece.rows(first)?;
        let are_categories =
            Vec::from_iter((0..rows.x.ncols()).map(|own| piece.categories.contains(&own)));
        run(py, threads, |context| {
            let mut survey = self.0.new_survey(&are_categories)?;
            self.0.survey(&mut survey, rows, context)?;
            pickle(&survey)
        })
    }

    /// Adds some rows to a store.
    fn hold(
        &self,
        py: Python<'_>,
        store: &mut PyStore,
        bins: &[u8],
        piece: (Piece<'_>, u64),
        threads: Threads,
    ) -> PyResult<()> {
        let rows = piece.0.rows(piece.1)?;
        run(py, threads, |context| store.0.add(self.0.hold(&unpickle(bins)?, rows, context)?))
    }

    /// The model and its losses by round. See [`Remote`] for the `workers`.
    fn fit(
        &self,
        py: Python<'_>,
        bins: &[u8],
        workers: Py<PyAny>,
        threads: Threads,
    ) -> PyResult<(PyModel, Answer, Answer)> {
        Remote::run(py, workers, threads, |parts, context| {
            let bins: Bins = unpickle(bins)?;
            Ok(with_losses(self.0.fit(&bins, parts, true, context)?.map(IntoNode::into_node)))
        })
    }
}

/// The survey of all the rows of some `surveys`; or, if it `is_whole`, the bins.
#[pyfunction]
pub(crate) fn merge_surveys(
    py: Python<'_>,
    surveys: Vec<PyBackedBytes>,
    is_whole: bool,
) -> PyResult<Vec<u8>> {
    run(py, Threads::MIN, |_| {
        let mut all: Survey = unpickle(surveys.first().ok_or_else(|| lacks("rows"))?)?;
        surveys[1..].iter().try_for_each(|other| all.merge(unpickle(other)?))?;
        if is_whole { pickle(&all.bins()) } else { pickle(&all) }
    })
}

/// The parts that one worker holds.
#[pyclass(name = "Store", module = "ml_rs._native")]
pub(crate) struct PyStore(pub(crate) Store);

#[pymethods]
impl PyStore {
    #[new]
    fn new(py: Python<'_>, threads: Threads) -> PyResult<Self> {
        run(py, threads, |_| Ok(Self(Store::new(None))))
    }

    /// Carries out the `requests`, and answers the last.
    fn answer(
        &self,
        py: Python<'_>,
        requests: Vec<PyBackedBytes>,
        threads: Threads,
    ) -> PyResult<Vec<u8>> {
        run(py, threads, |_| {
            let (last, earlier) = requests.split_last().ok_or_else(|| lacks("request"))?;
            earlier.iter().try_for_each(|request| self.0.catch_up(&unpickle(request)?))?;
            pickle(&self.0.exchange(&unpickle(last)?)?)
        })
    }
}

/// A Python object whose `exchange` takes a request and gives the answers of all stores, and whose `stop` makes
/// that raise.
pub(crate) struct Remote(pub(crate) Callback);

impl Remote {
    pub(crate) fn run<T: Send>(
        py: Python<'_>,
        workers: Py<PyAny>,
        threads: Threads,
        work: impl FnOnce(&Self, &Context<'_>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let remote = Self(Callback(workers, OnceLock::new()));
        let check = |py: Python<'_>| {
            py.check_signals().inspect_err(|interrupt| {
                remote.0.1.get_or_init(|| interrupt.clone_ref(py));
                drop(remote.0.0.call_method0(py, "stop"));
            })
        };
        let outcome = run_checked(py, threads, &check, |context| work(&remote, context));
        remote.0.1.into_inner().map_or(outcome, Err)
    }
}

impl Parts for Remote {
    fn exchange(&self, request: &Request) -> Result<parts::Answer> {
        let request = pickle(request)?;
        let answers: Vec<PyBackedBytes> =
            self.0.call(|workers| workers.call_method1("exchange", (request,))?.extract())?;
        answers.iter().try_fold(parts::Answer::default(), |all, own| Ok(all.plus(unpickle(own)?)))
    }
}
