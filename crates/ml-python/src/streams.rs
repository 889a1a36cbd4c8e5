//! Learning that goes on from an earlier fit.

use ml_bayes::{BernoulliNb, CategoricalNb, GaussianNb, MultinomialNb, NaiveBayes, NaiveBayesSums};
use ml_catalog::{Algorithm, IntoNode, Outcome, OutcomeKind};
use ml_cluster::{KMeans, KMeansCheckpoint, KMeansStream};
use ml_core::{Classes, Clusterer, Context, Numbers, Result, Samples};
use ml_linear::{
    SgdCheckpoint, SgdClassifier, SgdClassifierStream, SgdRegressor, SgdRegressorStream,
};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::model::{PyModel, lacks, pickle, unpickle};
use crate::run::{Threads, run};

/// What a learner needs of its earlier batches.
#[pyclass(frozen, module = "ml_rs._native")]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    descent: Option<SgdCheckpoint>,
    sums: Option<NaiveBayesSums>,
    centers: Option<KMeansCheckpoint>,
}

#[pymethods]
impl Checkpoint {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        run(py, Threads::MIN, |_| unpickle(saved))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        run(py, Threads::MIN, |_| Ok((pickle(self)?,)))
    }

    fn class_totals(&self) -> Answer {
        self.sums.as_ref().map(NaiveBayesSums::class_totals).into()
    }

    fn feature_totals(&self) -> Answer {
        self.sums.as_ref().and_then(NaiveBayesSums::feature_totals).into()
    }

    fn level_totals(&self, column: usize) -> Answer {
        self.sums.as_ref().and_then(|sums| sums.level_totals(column)).into()
    }
}

/// One batch, and what came before it.
pub(crate) struct Batch<'a> {
    pub(crate) data: &'a Samples<'a, Outcome>,
    pub(crate) earlier: Option<&'a Checkpoint>,
    /// Whether it is learned from as long as in a fit, and not for one pass.
    pub(crate) is_whole: bool,
    pub(crate) context: &'a Context<'a>,
}

/// The model, its checkpoint, and the batch's clusters if it has any.
pub(crate) type Learned = (PyModel, Checkpoint, Answer);

impl Checkpoint {
    /// With a `model` that has no clusters.
    fn with(self, model: impl IntoNode) -> Learned {
        (PyModel(model.into_node()), self, Answer::nothing())
    }
}

impl Batch<'_> {
    pub(crate) fn learn(&self, algorithm: &Algorithm) -> Result<Learned> {
        (algorithm.downcast_ref().map(|own| self.classify(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.regress(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.cluster(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.count::<GaussianNb>(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.count::<MultinomialNb>(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.count::<BernoulliNb>(own)))
            .or_else(|| algorithm.downcast_ref().map(|own| self.count::<CategoricalNb>(own)))
            .unwrap_or_else(|| Err(lacks("partial_fit")))
    }

    fn classify(&self, learner: &SgdClassifier) -> Result<Learned> {
        let data = Classes::narrow(self.data)?;
        let earlier = self.earlier.and_then(|own| own.descent.clone());
        let (model, descent) = if self.is_whole {
            let stream = learner.settled_stream(earlier, &data, self.context)?;
            (stream.model()?, stream.checkpoint())
        } else {
            let stream = learner.stream(&Vec::from_iter(0..data.target().n_classes()))?;
            let mut stream = earlier.into_iter().try_fold(stream, SgdClassifierStream::resume)?;
            stream.update_with(&data, self.context)?;
            (stream.model_of_all_classes()?, stream.checkpoint())
        };
        Ok(Checkpoint { descent, ..Checkpoint::default() }.with(model))
    }

    fn regress(&self, learner: &SgdRegressor) -> Result<Learned> {
        let data = Numbers::narrow(self.data)?;
        let earlier = self.earlier.and_then(|own| own.descent.clone());
        let stream = if self.is_whole {
            learner.settled_stream(earlier, &data, self.context)?
        } else {
            let mut stream =
                earlier.into_iter().try_fold(learner.stream(), SgdRegressorStream::resume)?;
            stream.update_with(&data, self.context).map(|()| stream)?
        };
        Ok(Checkpoint { descent: stream.checkpoint(), ..Checkpoint::default() }
            .with(stream.model()?))
    }

    fn count<N: NaiveBayes<Model: IntoNode>>(&self, learner: &N) -> Result<Learned> {
        let mut sums = learner.sums(&Classes::narrow(self.data)?)?;
        if let Some(earlier) = self.earlier.and_then(|own| own.sums.as_ref()) {
            sums = earlier.plus(&sums)?;
        }
        let model = learner.model(&sums)?;
        Ok(Checkpoint { sums: Some(sums), ..Checkpoint::default() }.with(model))
    }

    fn cluster(&self, learner: &KMeans) -> Result<Learned> {
        let data = self.data.without_target();
        let (model, labels, centers) = if self.is_whole {
            let (model, labels) = learner.fit_predict_with(&data, self.context)?;
            let centers = KMeansCheckpoint::new(model.clone(), &labels, &data)?;
            (model, labels, Some(centers))
        } else {
            let earlier = self.earlier.and_then(|own| own.centers.clone());
            let mut stream =
                earlier.into_iter().try_fold(learner.stream(), KMeansStream::resume)?;
            stream.update_with(&data, self.context)?;
            let model = stream.model()?;
            let labels = model.clusters(data.x())?;
            (model, labels, stream.checkpoint())
        };
        let checkpoint = Checkpoint { centers, ..Checkpoint::default() };
        Ok((PyModel(model.into_node()), checkpoint, labels.into()))
    }
}
