//! k-means on batches that come one after another.

use ml_core::random;
use ml_core::{
    Clusterer, Context, Convergence, Error, Features, Learner, NoTarget, Result, Samples,
    StopReason, check,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Centers, KMeans, KMeansInit, KMeansModel, Table};
use crate::partition::{draw, running_totals};

/// A clustering in progress, which keeps each centre at the mean of all rows that were ever nearest to it.
///
/// The first batch is clustered whole, unless the centres are given, so it needs a distinct row for each cluster.
/// Batches should come in no particular order. One that is refused changes nothing.
///
/// ```
/// use ml_cluster::{KMeans, prelude::*};
///
/// let mut stream = KMeans::new().n_clusters(2).stream();
/// stream.update(&dmatrix![0.0; 10.0])?;
/// stream.update(&dmatrix![2.0; 12.0])?;
/// assert_eq!(stream.model()?.cluster_centers().sum(), 1.0 + 11.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct KMeansStream {
    learner: KMeans,
    progress: Option<KMeansCheckpoint>,
}

/// All that a [`KMeansStream`] has learned. It can be saved, and a stream can resume from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KMeansCheckpoint {
    model: KMeansModel,
    /// The weight of the rows that each centre is the mean of.
    weights: Vec<f64>,
}

impl KMeansCheckpoint {
    /// That of a stream whose one batch, `data`, gave this `model` and these `labels`.
    pub fn new(model: KMeansModel, labels: &[usize], data: &Samples<'_, NoTarget>) -> Result<Self> {
        check::count("labels, one for each row", data.nrows(), labels.len())?;
        let mut weights = vec![0.0; model.n_clusters()];
        for (row, &label) in labels.iter().enumerate() {
            check::between("a label", label, 0, weights.len() - 1)?;
            weights[label] += data.weight(row);
        }
        Ok(Self { model, weights })
    }

    /// With the light centres at random rows of `data`.
    fn reassigned(mut self, learner: &KMeans, data: &Samples<'_, NoTarget>) -> Result<Self> {
        check::unit_interval("reassignment_ratio", learner.reassignment_ratio)?;
        let ((light, weight), width) =
            (learner.light_centers(&self.weights), self.model.centers.width());
        data.x().check_width(width)?;
        let totals = running_totals((0..data.nrows()).map(|row| data.weight(row)));
        let mut generator = random::stream(learner.seed, self.model.convergence.iterations as u64);
        let mut cells = self.model.centers.cells().to_vec();
        for center in light {
            let row = draw(&totals, [generator.random()])[0];
            data.x().copy_rows(row..row + 1, &mut cells[center * width..][..width]);
            self.weights[center] = weight;
        }
        self.model.centers = Centers::new(cells, width);
        Ok(self)
    }

    fn after(mut self, data: &Samples<'_, NoTarget>) -> Result<Self> {
        let (old, width) = (self.model.centers.cells(), self.model.centers.width());
        // Each is the weighted sum of its new rows, and the weight of those.
        let (mut sums, mut added) = (vec![0.0; old.len()], vec![0.0; self.weights.len()]);
        for (row, label) in self.model.clusters(data.x())?.into_iter().enumerate() {
            added[label] += data.weight(row);
            data.x()
                .for_each_stored(row, |j, cell| sums[label * width + j] += data.weight(row) * cell);
        }
        self.weights.iter_mut().zip(&added).for_each(|(weight, added)| *weight += added);
        let moved = |(at, &cell): (usize, &f64)| match added[at / width] {
            0.0 => cell,
            added => cell + (sums[at] - added * cell) / self.weights[at / width],
        };
        let centers = Centers::new(old.iter().enumerate().map(moved).collect(), width);
        check::no_overflow(centers.cells())?;
        let inertia = Table::for_one_pass(data.x(), data.weights()).inertia(&centers).0;
        check::no_overflow([&inertia])?;
        let iterations = self.model.convergence.iterations + 1;
        let convergence = Convergence { reason: StopReason::Converged, iterations };
        Ok(Self { model: KMeansModel { centers, inertia, convergence }, ..self })
    }
}

impl KMeans {
    /// Starts to learn batch by batch.
    pub fn stream(&self) -> KMeansStream {
        KMeansStream { learner: self.clone(), progress: None }
    }
}

impl KMeansStream {
    /// Learns from the rows of `x`.
    pub fn update<'a>(&mut self, x: impl Into<Features<'a>>) -> Result<()> {
        self.update_with(&Samples::new(x, NoTarget)?, &Context::new())
    }

    /// Learns from a batch that may have weights, with cancellation.
    pub fn update_with(
        &mut self,
        data: &Samples<'_, NoTarget>,
        context: &Context<'_>,
    ) -> Result<()> {
        let learner = &self.learner;
        data.check("KMeans", &learner.abilities())?;
        self.progress = Some(match (&self.progress, &learner.init) {
            (Some(progress), _) => progress.clone().reassigned(learner, data)?.after(data)?,
            (None, KMeansInit::Centers(given)) => {
                check::at_least("n_clusters", learner.n_clusters, 1)?;
                learner.check(data.ncols())?;
                let centers = Centers::new(given.transpose().data.into(), given.ncols());
                let convergence = Convergence { reason: StopReason::Converged, iterations: 0 };
                let model = KMeansModel { centers, inertia: 0.0, convergence };
                KMeansCheckpoint { model, weights: vec![0.0; given.nrows()] }.after(data)?
            }
            (None, _) => {
                let KMeans { n_clusters, n_init, max_iter, tol, seed, .. } = *learner;
                let init = learner.init.clone();
                let whole =
                    KMeans { n_clusters, init, n_init, max_iter, tol, seed, ..KMeans::new() };
                let (model, labels) = whole.fit_predict_with(data, context)?;
                KMeansCheckpoint::new(model, &labels, data)?
            }
        });
        Ok(())
    }

    /// The centres so far, with their inertia on the last batch. Fails if there has been none.
    pub fn model(&self) -> Result<KMeansModel> {
        Ok(self.progress.as_ref().ok_or(Error::Empty("rows"))?.model.clone())
    }

    /// What it has learned, unless it has had no batch.
    pub fn checkpoint(&self) -> Option<KMeansCheckpoint> {
        self.progress.clone()
    }

    /// The same stream, as if it had had the batches of `checkpoint` and no others.
    pub fn resume(self, checkpoint: KMeansCheckpoint) -> Result<Self> {
        for found in [checkpoint.model.n_clusters(), checkpoint.weights.len()] {
            check::count("clusters in the checkpoint", self.learner.n_clusters, found)?;
        }
        Ok(Self { progress: Some(checkpoint), ..self })
    }
}
