//! The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000).
//!
//! The reach from a row to a neighbour is their distance, but at least the neighbour's distance to its own
//! k-th nearest row. A row's sparsity is its mean reach to its k neighbours, and its factor is the mean
//! ratio of its sparsity to theirs.

use std::collections::BTreeMap;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::settings::Settings;
use ml_core::statistics::quantile;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, NoTarget, OutlierDetector, Result,
    Samples, ScaleInvariance, check,
};
use serde::{Deserialize, Serialize};

use crate::{DistanceMetric, NearestNeighbors, Neighbor, NeighborAlgorithm, NeighborIndex};

ml_core::settings! {
    /// Scores a row by how much sparser its surroundings are than those of its neighbours: about 1 inside
    /// a cluster of any density, and more outside.
    ///
    /// For the training rows, use [`training_scores`](LocalOutlierModel::training_scores): asked about as
    /// new rows, they would be their own nearest neighbours.
    ///
    /// A row with `n_neighbors` duplicates or more counts as being as far from them as from the nearest
    /// different row. scikit-learn gives it a density of 1e10, so that all rows around it seem outliers.
    ///
    /// ```
    /// use ml_neighbors::{LocalOutlierFactor, prelude::*};
    ///
    /// let model = LocalOutlierFactor::new().n_neighbors(2).fit(&dmatrix![0.0; 1.0; 2.0; 3.0; 20.0])?;
    /// assert!(model.training_scores()[4] > 10.0);
    /// assert_eq!(model.is_outlier(&dmatrix![1.5; -9.0])?, [false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LocalOutlierFactor {
        /// How many neighbours a row's density is compared with. Raise it above the size of any
        /// clump of outliers that should be found.
        ///
        /// If it would take in all rows, half of them are used. scikit-learn then takes all, which
        /// gives every row a factor near 1 however far out it is.
        n_neighbors: usize = 20,
        /// The share of the training rows that count as outliers, or none for a threshold of 1.5.
        /// Set it if you know that share, or can check only so many rows.
        contamination: Option<f64> = None,
        /// How far apart two rows are. Try cosine for text or embeddings, and manhattan if one
        /// large difference should count for less.
        metric: DistanceMetric = DistanceMetric::Minkowski,
        /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan. Lower it so that
        /// one large difference counts for less.
        #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
        p: f64 = 2.0,
        /// How neighbours are searched for, which changes only the speed. Set kd_tree or brute only
        /// if you have timed it to be faster than auto.
        algorithm: NeighborAlgorithm = NeighborAlgorithm::Auto,
    }
}

impl LocalOutlierFactor {
    fn search(&self) -> NearestNeighbors {
        NearestNeighbors::new().metric(self.metric).p(self.p).algorithm(self.algorithm)
    }

    /// Replaces each radius of 0 by the distance to the nearest different row.
    fn widen_duplicates(
        &self,
        x: Features<'_>,
        near: &[Vec<Neighbor>],
        radii: &mut [f64],
    ) -> Result<()> {
        // Equally near rows come earliest first, so a row's first neighbour names its clump.
        let clump = |row: usize| match near[row][0] {
            Neighbor { index, distance: 0.0 } => index.min(row),
            _ => row,
        };
        let distinct: Vec<usize> = (0..x.nrows()).filter(|&row| clump(row) == row).collect();
        let crowded: Vec<usize> =
            distinct.iter().copied().filter(|&row| radii[row] == 0.0).collect();
        if self.metric == DistanceMetric::Precomputed {
            for (row, radius) in radii.iter_mut().enumerate().filter(|own| *own.1 == 0.0) {
                x.for_each_stored(row, |_, gap| {
                    if gap > 0.0 && (*radius == 0.0 || gap < *radius) {
                        *radius = gap;
                    }
                });
            }
        } else if distinct.len() > 1 {
            let index = self.search().index(x.select_rows(&distinct).view())?;
            let gaps =
                index.map_kneighbors(&x.select_rows(&crowded), 2, |_, near| near[1].distance)?;
            let gaps: BTreeMap<usize, f64> = crowded.into_iter().zip(gaps).collect();
            for (row, radius) in radii.iter_mut().enumerate() {
                *radius = gaps.get(&clump(row)).copied().unwrap_or(*radius);
            }
        }
        if radii.contains(&0.0) {
            let fault = "the rows are too nearly equal to have a density";
            return Err(Error::Degenerate(fault.to_owned()));
        }
        Ok(())
    }
}

fn sparsity(near: &[Neighbor], radii: &[f64]) -> f64 {
    near.iter().map(|other| other.distance.max(radii[other.index])).sum::<f64>() / near.len() as f64
}

fn factor(near: &[Neighbor], radii: &[f64], sparsities: &[f64]) -> f64 {
    let own = sparsity(near, radii);
    near.iter().map(|other| own / sparsities[other.index]).sum::<f64>() / near.len() as f64
}

impl Learner for LocalOutlierFactor {
    type Target = NoTarget;
    type Model = LocalOutlierModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        self.check_used()?;
        check::at_least("n_neighbors", self.n_neighbors, 1)?;
        check::proper_fraction("contamination", self.contamination.unwrap_or(0.5))?;
        data.check("LocalOutlierFactor", &self.abilities())?;
        check::at_least("the number of rows", data.nrows(), 2)?;
        let (index, rows) = (self.search().index(data.x())?, data.nrows());
        let n_neighbors = if self.n_neighbors < rows - 1 { self.n_neighbors } else { rows / 2 };
        context.check()?;
        let near = index.kneighbors_of_rows(n_neighbors)?;
        context.check()?;
        let mut radii: Vec<f64> = near.iter().map(|near| near[n_neighbors - 1].distance).collect();
        if radii.contains(&0.0) {
            self.widen_duplicates(data.x(), &near, &mut radii)?;
        }
        let sparsities: Vec<f64> = near.iter().map(|near| sparsity(near, &radii)).collect();
        let scores: Vec<f64> = near.iter().map(|near| factor(near, &radii, &sparsities)).collect();
        check::no_overflow(&scores)?;
        let cut = |share: f64| {
            quantile(&mut scores.iter().map(|&score| (score, 1.0)).collect::<Vec<_>>(), 1.0 - share)
        };
        let threshold = self.contamination.and_then(cut).unwrap_or(1.5);
        Ok(LocalOutlierModel(Densities {
            index,
            n_neighbors,
            radii,
            sparsities,
            scores,
            threshold,
        }))
    }

    fn abilities(&self) -> Abilities {
        self.search().abilities().scale_invariance(ScaleInvariance::Uniform)
    }
}

/// The training rows of a [`LocalOutlierFactor`] with their densities.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Densities")]
pub struct LocalOutlierModel(Densities);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Densities {
    index: NeighborIndex,
    n_neighbors: usize,
    /// Each row's distance to its last neighbour.
    radii: Vec<f64>,
    sparsities: Vec<f64>,
    scores: Vec<f64>,
    threshold: f64,
}

impl LocalOutlierModel {
    /// The factor of each training row, which is left out of its own neighbourhood.
    pub fn training_scores(&self) -> &[f64] {
        &self.0.scores
    }

    /// The index of the training rows.
    pub fn index(&self) -> &NeighborIndex {
        &self.0.index
    }

    /// The number of neighbours that is used.
    pub fn n_neighbors(&self) -> usize {
        self.0.n_neighbors
    }
}

impl Model for LocalOutlierModel {
    fn n_features(&self) -> usize {
        self.0.index.n_features()
    }
}

impl OutlierDetector for LocalOutlierModel {
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let Densities { index, n_neighbors, radii, sparsities, .. } = &self.0;
        let scores =
            index.map_kneighbors(x, *n_neighbors, |_, near| factor(near, radii, sparsities))?;
        check::no_overflow(&scores).map(|()| scores)
    }

    fn threshold(&self) -> f64 {
        self.0.threshold
    }
}

impl TryFrom<Densities> for LocalOutlierModel {
    type Error = Error;
    fn try_from(saved: Densities) -> Result<Self> {
        let rows = saved.index.nrows();
        let valid = |list: &&Vec<f64>| {
            list.len() == rows && list.iter().all(|value| (0.0..f64::INFINITY).contains(value))
        };
        let sound = [&saved.radii, &saved.sparsities, &saved.scores].iter().all(valid)
            && (1..rows).contains(&saved.n_neighbors)
            && saved.threshold.is_finite();
        check::saved(sound, "the densities do not fit the rows").map(|()| Self(saved))
    }
}

impl ml_core::Transductive for LocalOutlierModel {
    fn training_structure(&self) -> ml_core::Structure {
        let scores = self.training_scores().to_vec();
        let flags = scores.iter().map(|&score| score > self.threshold()).collect();
        ml_core::Structure::Outliers { scores, flags }
    }
}

impl Export for LocalOutlierModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let Densities { index, n_neighbors, radii, sparsities, .. } = &self.0;
        let [distances, rows] = index.export(x).least(*n_neighbors);
        let own = distances.max(rows.pick(&radii[..])).sum() / *n_neighbors as f64;
        Ok(((own / rows.pick(&sparsities[..])).sum() / *n_neighbors as f64).into())
    }
}
