//! Exact neighbour search, and the models built on it.
//!
//! Every search method returns the same rows and the same distances, bit for bit: nearest first, and of
//! equally near rows the earliest first. Distances mix the units of the columns, so scale those first.
//!
//! ```
//! use ml_neighbors::{KNeighborsClassifier, prelude::*};
//!
//! let x = dmatrix![0.0, 0.0; 0.0, 1.0; 1.0, 0.0; 5.0, 5.0; 5.0, 6.0; 6.0, 5.0];
//! let y = ["near", "near", "near", "far", "far", "far"];
//! let model = KNeighborsClassifier::new().n_neighbors(3).fit(&x, &y)?;
//! assert_eq!(model.predict(&dmatrix![1.0, 1.0; 4.0, 4.0])?, ["near", "far"]);
//! # Ok::<(), Error>(())
//! ```

mod centroid;
mod index;
mod learners;
mod local_outlier;
mod metric;
mod model;
mod pairwise;
mod points;
mod search;
mod shared;
mod vote;

pub use centroid::{NearestCentroid, NearestCentroidModel};
pub use index::{NearestNeighbors, NeighborAlgorithm, NeighborIndex};
pub use learners::{
    KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier, RadiusNeighborsRegressor,
};
pub use local_outlier::{LocalOutlierFactor, LocalOutlierModel};
pub use metric::DistanceMetric;
pub use ml_core::{self, nalgebra, prelude};
pub use model::{NeighborsClassifierModel, NeighborsRegressorModel, NeighborsVectorModel};
pub use search::Neighbor;
// For `ml-cluster`. They may change in any release.
#[doc(hidden)]
pub use self::{
    pairwise::Lineup,
    search::{PointTree, Subtree},
};
pub use vote::NeighborWeights;
