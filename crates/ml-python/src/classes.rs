//! The learner and the model, as Python classes.

use std::collections::BTreeMap;
use std::sync::Arc;

use ml_core::settings::Value;
use ml_core::split::Split;
use ml_core::{Error, Model, Result, Warning};
use ml_ensemble::ForestPart;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::answer::Answer;
use crate::arrays::{Arrays, Rows};
use crate::learners::{self, AnyLearner};
use crate::models::{self, AnyModel, lacks};
use crate::run::{Threads, exception, run, run_checked};

/// The value of a setting. `bool` comes first because Python's is a kind of `int`.
#[derive(FromPyObject)]
enum Given {
    Flag(bool),
    Integer(u64),
    Number(f64),
    Text(String),
}

fn value(given: Option<Given>) -> Value {
    match given {
        None => Value::None,
        Some(Given::Flag(flag)) => Value::Flag(flag),
        Some(Given::Integer(integer)) => Value::Integer(integer),
        Some(Given::Number(number)) => Value::Number(number),
        Some(Given::Text(text)) => Value::Text(text),
    }
}

fn object(py: Python<'_>, value: Value) -> PyResult<Py<PyAny>> {
    match value {
        Value::None => Ok(py.None()),
        Value::Flag(flag) => flag.into_py_any(py),
        Value::Integer(integer) => integer.into_py_any(py),
        Value::Number(number) => number.into_py_any(py),
        other => other.to_string().into_py_any(py),
    }
}

/// A pickle can run any code, so it is trusted, and the version is all that is checked beyond what
/// models check of themselves.
fn encode(contents: &impl Serialize) -> Result<Vec<u8>> {
    bincode::serde::encode_to_vec(
        (env!("CARGO_PKG_VERSION"), contents),
        bincode::config::standard(),
    )
    .map_err(|error| Error::Unsupported(format!("the model cannot be saved: {error}")))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize)> {
        bincode::serde::decode_from_slice(bytes, bincode::config::standard())
            .map_err(|error| Error::Damaged(error.to_string()))
    }
    let (version, length) = read::<String>(bytes)?;
    if version != env!("CARGO_PKG_VERSION") {
        return Err(Error::Input(format!("the pickle needs ml_rs {version}, which made it")));
    }
    Ok(read(&bytes[length..])?.0)
}

/// A learner with its settings made.
#[pyclass(frozen, name = "Learner", module = "ml_rs._native")]
pub(crate) struct PyLearner(Arc<dyn AnyLearner>);

#[pymethods]
impl PyLearner {
    #[new]
    fn new(
        name: &str,
        settings: BTreeMap<String, Option<Given>>,
        members: Vec<Bound<'_, Self>>,
    ) -> PyResult<Self> {
        let members = members.iter().map(|member| member.get().0.clone()).collect();
        let mut learner = learners::by_name(name, members).map_err(exception)?;
        for (name, given) in settings {
            learner.set(&name, &value(given)).map_err(exception)?;
        }
        Ok(Self(learner.into()))
    }

    #[staticmethod]
    fn names() -> Vec<&'static str> {
        learners::NAMES.to_vec()
    }

    /// The value and doc comment of each setting.
    fn settings(&self, py: Python<'_>) -> PyResult<BTreeMap<&str, (Py<PyAny>, &str)>> {
        let settings = self.0.settings().into_iter();
        settings.map(|own| Ok((own.name, (object(py, own.value)?, own.doc)))).collect()
    }

    /// The settings that the others leave without an effect.
    fn unused(&self) -> Vec<&str> {
        let settings = self.0.settings().into_iter();
        settings.filter(|own| own.unmet_need.is_some()).map(|own| own.name).collect()
    }

    fn abilities(&self) -> BTreeMap<&str, bool> {
        let takes = self.0.takes();
        BTreeMap::from([
            ("missing_values", takes.missing_values),
            ("non_negative", takes.non_negative),
            ("sparse", takes.sparse),
            ("weights", takes.weights),
        ])
    }

    fn fit(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        threads: Threads,
    ) -> PyResult<(PyModel, Answer)> {
        let data = data.data()?;
        let (model, labels) = run(py, threads, |context| self.0.fit_labels(&data()?, context))?;
        Ok((PyModel(model), labels))
    }

    fn fit_on_splits(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        splits: Vec<(Vec<usize>, Vec<usize>)>,
        threads: Threads,
    ) -> PyResult<PyModel> {
        let data = data.data()?;
        let splits = splits.into_iter().map(|(train, test)| Split { train, test }).collect();
        run(py, threads, |context| self.0.fit_on_splits(&data()?, splits, context)).map(PyModel)
    }

    /// Some trees of a forest. `check` is called now and then, and stops the work by raising.
    fn grow(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        start: usize,
        stop: usize,
        check: Py<PyAny>,
        threads: Threads,
    ) -> PyResult<Vec<u8>> {
        let data = data.data()?;
        run_checked(py, threads, &|py| check.call0(py).map(drop), |context| {
            encode(&self.0.grow(&data()?, start..stop, context)?)
        })
    }

    fn join(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        parts: Vec<PyBackedBytes>,
        threads: Threads,
    ) -> PyResult<PyModel> {
        let data = data.data()?;
        run(py, threads, |_| {
            let parts: Vec<ForestPart> = parts.iter().map(|b| decode(b)).collect::<Result<_>>()?;
            self.0.join(&data()?, &parts.iter().collect::<Vec<_>>()).map(PyModel)
        })
    }
}

/// The result of a fit.
#[pyclass(frozen, name = "Model", module = "ml_rs._native")]
pub(crate) struct PyModel(pub(crate) AnyModel);

#[pymethods]
impl PyModel {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        run(py, Threads::MIN, |_| decode(saved).map(Self))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        run(py, Threads::MIN, |_| Ok((encode(&self.0)?,)))
    }

    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    /// Each warning, and whether it is about convergence.
    fn warnings(&self) -> Vec<(String, bool)> {
        let warnings = self.0.warnings().into_iter();
        warnings.map(|w| (w.to_string(), matches!(w, Warning::NotConverged { .. }))).collect()
    }

    fn attributes(&self, py: Python<'_>) -> PyResult<BTreeMap<&str, Answer>> {
        run(py, Threads::MIN, |_| Ok(self.0.exposed().attributes().into_iter().collect()))
    }

    fn ask(&self, py: Python<'_>, method: &str, x: Rows<'_>, threads: Threads) -> PyResult<Answer> {
        let x = x.features()?;
        run(py, threads, |_| self.0.exposed().ask(method, x))
    }

    fn sample(&self, py: Python<'_>, rows: usize, seed: u64, threads: Threads) -> PyResult<Answer> {
        run(py, threads, |_| self.0.exposed().sample(rows, seed))
    }

    fn nearest(
        &self,
        py: Python<'_>,
        x: Option<Rows<'_>>,
        k: usize,
        threads: Threads,
    ) -> PyResult<Answer> {
        let x = x.as_ref().map(Rows::features).transpose()?;
        run(py, threads, |_| models::nearest(self.index()?, x, k))
    }

    fn within(
        &self,
        py: Python<'_>,
        x: Rows<'_>,
        radius: f64,
        threads: Threads,
    ) -> PyResult<Answer> {
        let x = x.features()?;
        run(py, threads, |_| models::within(self.index()?, x, radius))
    }
}

impl PyModel {
    fn index(&self) -> Result<&ml_neighbors::NeighborIndex> {
        self.0.exposed().index().ok_or_else(|| lacks("neighbours"))
    }
}
