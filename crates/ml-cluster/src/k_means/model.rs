//! The centres that k-means found.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::{
    Clusterer, ColumnKinds, Convergence, Error, Features, Model, OwnedFeatures, Result,
    Transformer, Warning, check,
};
use serde::{Deserialize, Serialize};

use super::{Centers, Table};

/// The centres from [`KMeans`](super::KMeans). It predicts the nearest centre, and transforms a row into
/// its distances from all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedCenters", into = "SavedCenters")]
pub struct KMeansModel {
    pub(super) centers: Centers,
    pub(super) inertia: f64,
    pub(super) convergence: Convergence,
}

impl KMeansModel {
    /// The centres, clusters × features.
    pub fn cluster_centers(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.centers.len(), self.centers.width(), self.centers.cells())
    }

    /// The weighted sum of squared distances from the training rows to their nearest centres.
    pub fn inertia(&self) -> f64 {
        self.inertia
    }

    /// How the best start ended.
    pub fn convergence(&self) -> Convergence {
        self.convergence
    }
}

impl Model for KMeansModel {
    fn n_features(&self) -> usize {
        self.centers.width()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.convergence.warnings("k-means")
    }
}

impl Clusterer for KMeansModel {
    fn n_clusters(&self) -> usize {
        self.centers.len()
    }

    fn clusters(&self, x: Features<'_>) -> Result<Vec<usize>> {
        const FEWEST_TO_PACK: usize = 32;
        x.check_width(self.n_features())?;
        if x.nrows() < FEWEST_TO_PACK {
            x.check_finite()?;
            let mut buffer = Vec::new();
            let nearest = (0..x.nrows()).map(|row| self.centers.nearest(x, row, &mut buffer));
            return nearest.map(|(center, d)| check::no_overflow([&d]).map(|()| center)).collect();
        }
        let mut labels = vec![0; x.nrows()];
        let inertia = Table::for_one_pass(x, None).assign(&self.centers, &mut labels);
        // The inertia reveals bad cells, which saves a pass.
        check::no_overflow([&inertia]).or_else(|error| x.check_finite().and(Err(error)))?;
        Ok(labels.into_iter().map(|label| label as usize).collect())
    }
}

impl Transformer for KMeansModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.centers.len())
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let distances = matrix_by_blocks(x.nrows(), self.centers.len(), 512, |rows, out| {
            let mut buffer = Vec::new();
            for (row, out) in rows.zip(out.chunks_exact_mut(self.centers.len())) {
                let squares = self.centers.squared_distances(x, row, &mut buffer);
                out.iter_mut().zip(squares).for_each(|(out, square)| *out = square.sqrt());
            }
        });
        check::no_overflow(distances.as_slice()).map(|()| distances.into())
    }
}

#[derive(Serialize, Deserialize)]
struct SavedCenters {
    n_features: usize,
    /// One after another.
    centers: Vec<f64>,
    inertia: f64,
    convergence: Convergence,
}

impl From<KMeansModel> for SavedCenters {
    fn from(KMeansModel { centers, inertia, convergence }: KMeansModel) -> Self {
        Self {
            n_features: centers.width(),
            centers: centers.cells().to_vec(),
            inertia,
            convergence,
        }
    }
}

impl TryFrom<SavedCenters> for KMeansModel {
    type Error = Error;
    fn try_from(saved: SavedCenters) -> Result<Self> {
        let SavedCenters { n_features, centers, inertia, convergence } = saved;
        let whole = !centers.is_empty() && centers.len().is_multiple_of(n_features);
        let finite = check::no_overflow(centers.iter().chain([&inertia])).is_ok();
        check::saved(whole && finite, "the centres are not valid")?;
        Ok(Self { centers: Centers::new(centers, n_features), inertia, convergence })
    }
}

impl Export for KMeansModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        // Products keep their digits only near the origin.
        let centers = self.cluster_centers();
        let middle = centers.row_mean();
        let near = centers.map_with_location(|_, j, cell| cell - middle[j]);
        let distances = (x - middle.as_slice()).squared_distances(&near).sqrt();
        Ok(Answers { outputs: (-distances).argmax().number(), scores: distances })
    }
}
