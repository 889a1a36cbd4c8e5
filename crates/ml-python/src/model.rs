//! Any node, as a Python class that answers by scikit-learn's names.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use ml_catalog::{Kind, Node, codec};
use ml_cluster::MixtureModel;
use ml_core::{
    Classifier, Error, Features, Model, MultiLabelClassifier, OutlierDetector, Result, Transformer,
    Warning, check,
};
use ml_linear::SgdClassifierModel;
use ml_neighbors::{
    LocalOutlierModel, Neighbor, NeighborIndex, NeighborsClassifierModel, NeighborsRegressorModel,
    NeighborsVectorModel,
};
use ml_reduce::ProjectionModel;
use ml_svm::SvcModel;
use pyo3::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use crate::answer::{Answer, Facts};
use crate::arrays::Rows;
use crate::attributes::{attributes, unwrapped};
use crate::run::{Threads, run};
use crate::words::choice;

pub(crate) fn lacks(what: &str) -> Error {
    Error::Unsupported(format!("this model has no {what}"))
}

pub(crate) fn pickle(contents: &impl Serialize) -> Result<Vec<u8>> {
    codec::encode(&(env!("CARGO_PKG_VERSION"), contents))
}

pub(crate) fn unpickle<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    codec::Reader::new(bytes).read_all(|saved| match saved.read::<&str>()? {
        env!("CARGO_PKG_VERSION") => saved.read(),
        other => Err(Error::Input(format!("the pickle needs ml_rs {other}, which made it"))),
    })
}

/// The result of a fit.
#[pyclass(frozen, name = "Model", module = "ml_rs._native")]
pub(crate) struct PyModel(pub(crate) Node);

impl From<Node> for Answer {
    fn from(model: Node) -> Self {
        Self::of(PyModel(model))
    }
}

#[pymethods]
impl PyModel {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        run(py, Threads::MIN, |_| unpickle(saved).map(Self))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        run(py, Threads::MIN, |_| Ok((pickle(&self.0)?,)))
    }

    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    /// The width of an answer for new rows, or 0 if it has none.
    fn n_outputs(&self) -> usize {
        ml_core::VectorRegressor::n_outputs(&self.0)
    }

    /// Each warning, and whether it is about convergence.
    fn warnings(&self) -> Vec<(String, bool)> {
        let warnings = self.0.warnings().into_iter();
        warnings.map(|w| (w.to_string(), matches!(w, Warning::NotConverged { .. }))).collect()
    }

    fn attributes(&self, py: Python<'_>) -> PyResult<Facts> {
        run(py, Threads::MIN, |_| Ok(attributes(&self.0)))
    }

    fn ask(&self, py: Python<'_>, method: &str, x: Rows<'_>, threads: Threads) -> PyResult<Answer> {
        let x = x.features()?;
        run(py, threads, |_| self.answer(method, x))
    }

    fn tell(
        &self,
        py: Python<'_>,
        what: &str,
        numbers: Vec<f64>,
        matrices: Vec<Rows<'_>>,
        threads: Threads,
    ) -> PyResult<Answer> {
        let matrices: Vec<_> = matrices.iter().map(Rows::features).collect::<PyResult<_>>()?;
        run(py, threads, |_| self.work_out(what, &numbers, &matrices))
    }

    /// Draws rows, with the component that made each.
    fn sample(&self, py: Python<'_>, rows: usize, seed: u64, threads: Threads) -> PyResult<Answer> {
        run(py, threads, |_| Ok(self.of::<MixtureModel>("sample")?.sample(rows, seed)?.into()))
    }

    /// The distances and indices of the `k` nearest rows, query after query. Without `x`, of the training rows.
    fn nearest(
        &self,
        py: Python<'_>,
        x: Option<Rows<'_>>,
        k: usize,
        n: Threads,
    ) -> PyResult<Answer> {
        let x = x.as_ref().map(Rows::features).transpose()?;
        run(py, n, |_| {
            let index = self.index()?;
            let Some(x) = x else { return Ok(flattened(&index.kneighbors_of_rows(k)?)) };
            check::between("n_neighbors", k, 1, index.nrows())?;
            // Each query writes its own cells, which saves a vector for each and a serial pass over them.
            let distances: Vec<_> = (0..x.nrows() * k).map(|_| AtomicU64::new(0)).collect();
            let indices: Vec<_> = (0..x.nrows() * k).map(|_| AtomicI64::new(0)).collect();
            index.map_kneighbors(x, k, |query, found| {
                for (at, neighbor) in (query * k..).zip(found) {
                    distances[at].store(neighbor.distance.to_bits(), Ordering::Relaxed);
                    indices[at].store(neighbor.index as i64, Ordering::Relaxed);
                }
            })?;
            let distances = distances.into_iter().map(|own| f64::from_bits(own.into_inner()));
            let indices = indices.into_iter().map(AtomicI64::into_inner);
            Ok((Answer::array(distances), Answer::array(indices)).into())
        })
    }

    /// The distances and indices of the rows within `radius`, and how many each query has.
    fn within(
        &self,
        py: Python<'_>,
        x: Option<Rows<'_>>,
        radius: f64,
        n: Threads,
    ) -> PyResult<Answer> {
        let x = x.as_ref().map(Rows::features).transpose()?;
        run(py, n, |_| {
            let found = match x {
                Some(x) => self.index()?.radius_neighbors(x, radius)?,
                None => self.index()?.radius_neighbors_of_rows(radius)?,
            };
            Ok((flattened(&found), Vec::from_iter(found.iter().map(Vec::len))).into())
        })
    }
}

impl PyModel {
    fn answer(&self, method: &str, x: Features<'_>) -> Result<Answer> {
        let (node, mixture) = (&self.0, self.of::<MixtureModel>(method));
        Ok(match method {
            "predict" if let Some(own) = node.as_classifier() => own.class_indices(x)?.into(),
            "predict" if let Some(own) = node.as_regressor() => own.values(x)?.into(),
            "predict" if let Some(own) = node.as_clusterer() => own.clusters(x)?.into(),
            "predict" => node.outputs(x)?.into(),
            "predict_proba" if node.has_probabilities() => node.outputs(x)?.into(),
            "predict_proba" => mixture?.predict_proba(x)?.into(),
            "scores" if node.as_multi_label().is_some() => node.label_scores(x)?.into(),
            "scores" => node.scores(x)?.into(),
            "unusualness" => node.unusualness(x)?.into(),
            "transform" => node.apply(x)?.into(),
            "inverse_transform" => self.of::<ProjectionModel>(method)?.inverse_transform(x)?.into(),
            "pairwise_margins" => self.of::<SvcModel>(method)?.pairwise_margins(x)?.into(),
            "most_voted" => self.of::<SvcModel>(method)?.most_voted(x)?.into(),
            "log_loss" | "modified_huber" => {
                let loss = choice("loss", method)?;
                self.of::<SgdClassifierModel>(method)?.probabilities_under(loss, x)?.into()
            }
            "score_samples" if let Ok(own) = self.of::<ProjectionModel>(method) => {
                own.log_density(x)?.into()
            }
            "score_samples" => mixture?.log_density(x)?.into(),
            "aic" => mixture?.aic(x)?.into(),
            "bic" => mixture?.bic(x)?.into(),
            _ => return Err(lacks(method)),
        })
    }

    /// The model as the one type that has this `method`.
    pub(crate) fn of<K: Kind>(&self, method: &str) -> Result<&K> {
        self.0.downcast_ref().ok_or_else(|| lacks(method))
    }

    fn index(&self) -> Result<&NeighborIndex> {
        let node = unwrapped(&self.0);
        (node.downcast_ref().map(NeighborsClassifierModel::index))
            .or(node.downcast_ref().map(NeighborsRegressorModel::index))
            .or(node.downcast_ref().map(NeighborsVectorModel::index))
            .or(node.downcast_ref().map(LocalOutlierModel::index))
            .map_or_else(|| self.of("neighbours"), Ok)
    }
}

fn flattened(found: &[Vec<Neighbor>]) -> Answer {
    let pairs = found.iter().flatten().map(|neighbor| (neighbor.distance, neighbor.index));
    pairs.collect::<(Vec<f64>, Vec<usize>)>().into()
}
