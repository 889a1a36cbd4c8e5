//! Training on a table whose parts stay on other machines.

use ml_core::{Context, Result};
use ml_ensemble::parts::{Bins, BoostingModel};
use ml_workflow::{AllRows, Coder, Sample, Sampler};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::answer::Facts;
use crate::model::{pickle, unpickle};
use crate::parts::{PyStore, Remote};
use crate::run::{Threads, exception, run};
use crate::table_model::PyTableModel;
use crate::tables::Source;
use crate::workflow::{Options, trained};

/// What draws the sample of the table with this `start`.
#[pyfunction]
pub(crate) fn sampler(py: Python<'_>, start: Source, options: Options) -> PyResult<Vec<u8>> {
    let memory = options.memory.unwrap_or(u64::MAX);
    run(py, Threads::MIN, |_| pickle(&options.trainer()?.sampler(&start.table()?, memory)))
}

/// How many rows of a `part` can be drawn.
#[pyfunction]
pub(crate) fn count_eligible(py: Python<'_>, sampler: &[u8], part: Source) -> PyResult<usize> {
    run(py, Threads::MIN, |_| Ok(unpickle::<Sampler>(sampler)?.eligible(&part.table()?)?.len()))
}

/// The rows of a `part` that the sample may have. Its `first` has that number, and `nrows` are eligible in all.
#[pyfunction]
pub(crate) fn sample_rows(
    py: Python<'_>,
    sampler: &[u8],
    part: Source,
    first: u64,
    nrows: u64,
) -> PyResult<Vec<usize>> {
    run(py, Threads::MIN, |_| {
        let part = part.table()?;
        let numbers = Vec::from_iter(first..first + part.nrows() as u64);
        unpickle::<Sampler>(sampler)?.candidates(&part, &numbers, nrows)
    })
}

/// As `train`. The `sample` is the rows that the `sampler` gave, their numbers, and the counts of all and of the eligible. The `workers`
/// are a [`Remote`] whose `begin` takes a coder, and gives the bins and the rows that count.
#[pyfunction]
pub(crate) fn train_on_all(
    py: Python<'_>,
    sampler: &[u8],
    sample: (Source, Vec<u64>, [u64; 2]),
    options: Options,
    workers: Py<PyAny>,
    threads: Threads,
) -> PyResult<(PyTableModel, Facts)> {
    let (rows, numbers, [nrows, eligible]) = sample;
    Remote::run(py, workers, threads, |remote, context| {
        let (name, candidates) = (rows.name(), rows.table()?);
        let sample = Sample { sampler: unpickle(sampler)?, candidates, numbers, nrows, eligible };
        let training = options.trainer()?.train_on_all(sample, remote, context)?;
        Ok(trained(training, &name))
    })
}

impl AllRows for Remote {
    fn boost(&self, coder: &Coder, context: &Context<'_>) -> Result<(BoostingModel, usize)> {
        let saved = pickle(coder)?;
        let (bins, count): (PyBackedBytes, usize) =
            self.0.call(|workers| workers.call_method1("begin", (saved,))?.extract())?;
        Ok((coder.job()?.fit(&unpickle(&bins)?, self, false, context)?.model, count))
    }
}

/// How one booster reads the parts of a table.
#[pyclass(frozen, name = "Coder", module = "ml_rs._native")]
pub(crate) struct PyCoder(Coder);

#[pymethods]
impl PyCoder {
    #[new]
    fn new(saved: &[u8]) -> PyResult<Self> {
        unpickle(saved).map(Self).map_err(exception)
    }

    fn count(&self, py: Python<'_>, part: Source) -> PyResult<usize> {
        run(py, Threads::MIN, |_| self.0.count(&part.table()?))
    }

    fn survey(
        &self,
        py: Python<'_>,
        part: Source,
        before: [u64; 2],
        threads: Threads,
    ) -> PyResult<Vec<u8>> {
        run(py, threads, |context| {
            let mut survey = self.0.new_survey()?;
            self.0.survey(&mut survey, &part.table()?, before, context)?;
            pickle(&survey)
        })
    }

    fn hold(
        &self,
        py: Python<'_>,
        store: &mut PyStore,
        bins: &[u8],
        part: (Source, [u64; 2]),
        threads: Threads,
    ) -> PyResult<()> {
        run(py, threads, |context| {
            let held = self.0.hold(&unpickle::<Bins>(bins)?, &part.0.table()?, part.1, context)?;
            held.map_or(Ok(()), |own| store.0.add(own.0))
        })
    }
}
