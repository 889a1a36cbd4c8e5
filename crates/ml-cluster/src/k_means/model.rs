//! The centres that k-means found.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::{
    Clusterer, ColumnKinds, Convergence, Error, Features, Model, OwnedFeatures, Result,
    Transformer, Warning, check,
};
use serde::{Deserialize, Serialize};

use super::{Centres, Table};

/// The centres from [`KMeans`](super::KMeans). It predicts the nearest centre, and transforms a row into
/// its distances from all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedCentres", into = "SavedCentres")]
pub struct KMeansModel {
    pub(super) centres: Centres,
    pub(super) inertia: f64,
    pub(super) convergence: Convergence,
}

impl KMeansModel {
    /// The centres, clusters × features.
    pub fn cluster_centers(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.centres.len(), self.centres.width(), self.centres.cells())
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
        self.centres.width()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.convergence.warnings("k-means")
    }
}

impl Clusterer for KMeansModel {
    fn n_clusters(&self) -> usize {
        self.centres.len()
    }

    fn clusters(&self, x: Features<'_>) -> Result<Vec<usize>> {
        const FEWEST_TO_PACK: usize = 32;
        x.check_width(self.n_features())?;
        x.check_finite()?;
        if x.nrows() < FEWEST_TO_PACK {
            let mut buffer = Vec::new();
            let nearest = (0..x.nrows()).map(|row| self.centres.nearest(x, row, &mut buffer));
            return nearest.map(|(centre, d)| check::no_overflow([&d]).map(|()| centre)).collect();
        }
        let mut labels = vec![0; x.nrows()];
        check::no_overflow([&Table::new(x, None).assign(&self.centres, &mut labels)])?;
        Ok(labels.into_iter().map(|label| label as usize).collect())
    }
}

impl Transformer for KMeansModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.centres.len())
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let distances = matrix_by_blocks(x.nrows(), self.centres.len(), 512, |rows, out| {
            let mut buffer = Vec::new();
            for (row, out) in rows.zip(out.chunks_exact_mut(self.centres.len())) {
                let squares = self.centres.squared_distances(x, row, &mut buffer);
                out.iter_mut().zip(squares).for_each(|(out, square)| *out = square.sqrt());
            }
        });
        check::no_overflow(distances.as_slice()).map(|()| distances.into())
    }
}

#[derive(Serialize, Deserialize)]
struct SavedCentres {
    n_features: usize,
    /// One after another.
    centres: Vec<f64>,
    inertia: f64,
    convergence: Convergence,
}

impl From<KMeansModel> for SavedCentres {
    fn from(KMeansModel { centres, inertia, convergence }: KMeansModel) -> Self {
        Self {
            n_features: centres.width(),
            centres: centres.cells().to_vec(),
            inertia,
            convergence,
        }
    }
}

impl TryFrom<SavedCentres> for KMeansModel {
    type Error = Error;
    fn try_from(saved: SavedCentres) -> Result<Self> {
        let SavedCentres { n_features, centres, inertia, convergence } = saved;
        let whole = !centres.is_empty() && centres.len().is_multiple_of(n_features);
        let finite = check::no_overflow(centres.iter().chain([&inertia])).is_ok();
        check::saved(whole && finite, "the centres are not valid")?;
        Ok(Self { centres: Centres::new(centres, n_features), inertia, convergence })
    }
}
