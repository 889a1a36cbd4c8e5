//! Clustering and Gaussian mixtures.
//!
//! | Learner | Finds | Places new rows |
//! |---|---|---|
//! | [`KMeans`] | A given number of round clusters, in dense or sparse rows | Yes |
//! | [`GaussianMixture`] | A given number of elliptical clusters, and a density | Yes |
//! | [`Dbscan`] | Clusters of any shape and one density, and noise | No |
//! | [`Hdbscan`] | Clusters of any shape and density, and noise | No |
//! | [`AgglomerativeClustering`] | A tree of nested clusters | No |
//!
//! Distances mix the units of the columns, so scale those first.
//!
//! ```
//! use ml_cluster::{KMeans, prelude::*};
//!
//! let x = dmatrix![0.0, 0.0; 0.0, 1.0; 9.0, 9.0; 9.0, 8.0];
//! let clusters = KMeans::new().n_clusters(2).fit(&x)?.predict(&x)?;
//! assert!(clusters[0] == clusters[1] && clusters[1] != clusters[2]);
//! # Ok::<(), Error>(())
//! ```

mod agglomerative;
mod dbscan;
mod hdbscan;
mod k_means;
mod merges;
mod mixture;
mod partition;
mod spanning_tree;

pub use agglomerative::{
    AgglomerativeClustering, AgglomerativeModel, ConnectedClustering, Linkage,
};
pub use dbscan::{Dbscan, DbscanModel};
pub use hdbscan::{ClusterSelection, Hdbscan, HdbscanModel};
pub use k_means::{
    KMeans, KMeansCheckpoint, KMeansDistances, KMeansInit, KMeansModel, KMeansStream,
};
pub use merges::Merge;
pub use mixture::{CovarianceType, GaussianMixture, MixtureInit, MixtureModel};
pub use ml_core::{self, nalgebra, prelude};
pub use ml_neighbors::DistanceMetric;
