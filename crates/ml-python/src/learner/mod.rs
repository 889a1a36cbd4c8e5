//! Any learner of the catalog, as a Python class.

mod ensembles;
mod forests;

use std::collections::BTreeMap;

use ml_catalog::{Algorithm, AnyLearner, Form, IntoNode, Outcome, OutcomeKind};
use ml_core::settings::{Setting, Settings, Value};
use ml_core::split::Split;
use ml_core::{Classes, Error, Learner, Result};
use ml_linear::{ElasticNetCv, HuberRegressor, LassoCv, LogisticRegression};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::answer::Answer;
use crate::arrays::Arrays;
use crate::model::{PyModel, lacks, pickle, unpickle};
use crate::run::{Threads, exception, run, run_checked};
use crate::streams::{Batch, Checkpoint, Learned};
use ensembles::ensemble;
use forests::forest;

/// The value of a setting. `bool` comes first because Python's is a kind of `int`.
#[derive(FromPyObject)]
pub(crate) enum Scalar {
    Flag(bool),
    Integer(u64),
    Number(f64),
    Text(String),
}

pub(crate) type Given = BTreeMap<String, Option<Scalar>>;

/// A learner with its settings made.
#[pyclass(frozen, name = "Learner", module = "ml_rs._native")]
pub(crate) struct PyLearner(Algorithm, Vec<Setting>);

impl PyLearner {
    /// What `make` builds from the `settings`, once they have the `given` values.
    pub(crate) fn of<S: Settings>(
        mut settings: S,
        given: Given,
        make: impl FnOnce(S) -> Algorithm,
    ) -> Result<Self> {
        for (name, value) in given {
            let value = value.map_or(Value::None, |value| match value {
                Scalar::Flag(flag) => Value::Flag(flag),
                Scalar::Integer(integer) => Value::Integer(integer),
                Scalar::Number(number) => Value::Number(number),
                Scalar::Text(text) => Value::Text(text),
            });
            settings.set(&name, &value)?;
        }
        let listed = settings.settings();
        Ok(Self(make(settings), listed))
    }

    pub(crate) fn algorithm(&self) -> &Algorithm {
        &self.0
    }

    /// One that has no settings of its own.
    pub(crate) fn plain(algorithm: Algorithm) -> Self {
        Self(algorithm, Vec::new())
    }

    fn simplest(&self) -> AnyLearner {
        self.0.learners().remove(0)
    }
}

#[pymethods]
impl PyLearner {
    /// The ensemble of the `members` that is called `name`, or else the line of the catalog with that Rust type.
    #[new]
    fn new(name: &str, settings: Given, members: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let members: Vec<_> = members.iter().map(|member| member.get().simplest()).collect();
        let learner = match Algorithm::all().find(|own| own.entry().short_name() == name) {
            _ if !members.is_empty() => ensemble(name, settings, &members),
            Some(algorithm) => Self::of(algorithm, settings, |own| own),
            None => Err(Error::unknown_name("learner", name, &Self::names())),
        };
        learner.map_err(exception)
    }

    #[staticmethod]
    fn names() -> Vec<&'static str> {
        Algorithm::all().map(|own| own.entry().short_name()).collect()
    }

    /// The value and doc comment of each setting.
    fn settings(&self) -> BTreeMap<&str, (Answer, &str)> {
        self.1.iter().map(|own| (own.name, ((&own.value).into(), own.doc))).collect()
    }

    /// The settings that the others leave without an effect.
    fn unused(&self) -> Vec<&str> {
        self.1.iter().filter(|own| own.unmet_need.is_some()).map(|own| own.name).collect()
    }

    fn abilities(&self) -> BTreeMap<&str, bool> {
        let takes = self.0.abilities();
        BTreeMap::from([
            ("missing_values", takes.missing_values),
            ("non_negative", takes.non_negative),
            ("sparse", takes.sparse),
            ("weights", takes.weights),
        ])
    }

    /// The same search along a path of penalties, on these training and test rows.
    fn with_splits(&self, splits: Vec<(Vec<usize>, Vec<usize>)>) -> PyResult<Self> {
        let splits: Vec<_> =
            splits.into_iter().map(|(train, test)| Split { train, test }).collect();
        let learner = match (self.0.downcast_ref::<LassoCv>(), self.0.downcast_ref()) {
            (Some(own), _) => AnyLearner::new(own.clone().splitter(splits)),
            (_, Some(own)) => AnyLearner::new(ElasticNetCv::clone(own).splitter(splits)),
            _ => return Err(exception(lacks("splits"))),
        };
        Ok(Self::plain(Algorithm::custom(learner)))
    }

    /// The same clustering, along these links between rows.
    fn with_links(&self, links: Vec<[usize; 2]>) -> PyResult<Self> {
        let own = self.0.downcast_ref::<ml_cluster::AgglomerativeClustering>();
        let own = own.ok_or_else(|| exception(lacks("links")))?.clone();
        Ok(Self::plain(Algorithm::custom(AnyLearner::new(own.connectivity(links)))))
    }

    /// A logistic model for each of `cs`.
    fn path(&self, py: Python<'_>, data: Arrays<'_>, cs: Vec<f64>, n: Threads) -> PyResult<Answer> {
        data.run(py, n, |data, context| {
            let own = self.0.downcast_ref::<LogisticRegression>().ok_or_else(|| lacks("path"))?;
            let models = own.path_with(&Classes::narrow(data)?, &cs, context)?;
            Ok(Answer::list(models.into_iter().map(IntoNode::into_node)))
        })
    }

    fn learn_more(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        earlier: Option<&Checkpoint>,
        is_whole: bool,
        n: Threads,
    ) -> PyResult<Learned> {
        data.run(py, n, |data, context| Batch { data, earlier, is_whole, context }.learn(&self.0))
    }

    /// The model, and what the fit finds but does not keep: the clusters of the training rows, or Huber's scale.
    fn fit(&self, py: Python<'_>, data: Arrays<'_>, n: Threads) -> PyResult<(PyModel, Answer)> {
        let (rows, y) =
            (data.rows()?, data.target(self.simplest().form() == Form::PartialClasses)?);
        let learner = self.0.learner(y.form()).unwrap_or_else(|| self.simplest());
        run(py, n, |context| {
            let rows = rows()?;
            if let Some(k_means) = self.0.downcast_ref::<ml_cluster::KMeans>() {
                let (model, labels) = k_means.fit_predict_with(&rows, context)?;
                return Ok((PyModel(model.into_node()), labels.into()));
            }
            if let (Some(huber), Outcome::Numbers(y)) =
                (self.0.downcast_ref::<HuberRegressor>(), &y)
            {
                let data = rows.with_target(y.clone())?;
                let model = huber.learn(&data, context)?;
                let scale = huber.scale(&model, &data)?;
                return Ok((PyModel(model.into_node()), scale.into()));
            }
            // A typed learner takes the target without a copy.
            let model = match y {
                y if y.form() != learner.form() => learner.learn(&rows.with_target(y)?, context),
                Outcome::Numbers(y) => learner.typed().learn(&rows.with_target(y)?, context),
                Outcome::Vectors(y) => learner.typed().learn(&rows.with_target(y)?, context),
                Outcome::Classes(y) => learner.typed().learn(&rows.with_target(y)?, context),
                Outcome::ClassSets(y) => learner.typed().learn(&rows.with_target(y)?, context),
                y => learner.learn(&rows.with_target(y)?, context),
            };
            Ok((PyModel(model?), Answer::nothing()))
        })
    }

    /// Some trees of a forest. `check` is called now and then, and stops the work by raising.
    fn grow(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        trees: (usize, usize),
        check: Py<PyAny>,
        threads: Threads,
    ) -> PyResult<Vec<u8>> {
        let (rows, y) = (data.rows()?, data.target(false)?);
        run_checked(py, threads, &|py| check.call0(py).map(drop), |context| {
            pickle(&forest(&self.0)?.grow(&rows()?.with_target(y)?, trees.0..trees.1, context)?)
        })
    }

    /// The `earlier` forest with more trees.
    fn extend(
        &self,
        py: Python<'_>,
        earlier: &PyModel,
        data: Arrays<'_>,
        n: Threads,
    ) -> PyResult<PyModel> {
        data.run(py, n, |data, on| forest(&self.0)?.extend(&earlier.0, data, on).map(PyModel))
    }

    fn join(
        &self,
        py: Python<'_>,
        data: Arrays<'_>,
        parts: Vec<PyBackedBytes>,
        n: Threads,
    ) -> PyResult<PyModel> {
        data.run(py, n, |data, _| {
            let parts: Vec<_> = parts.iter().map(|part| unpickle(part)).collect::<Result<_>>()?;
            forest(&self.0)?.join(data, &parts).map(PyModel)
        })
    }
}
