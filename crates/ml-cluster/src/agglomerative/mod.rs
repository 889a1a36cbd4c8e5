//! Agglomerative clustering: start from single rows, and merge the two nearest clusters until one is left.
//!
//! Single linkage comes from a minimum spanning tree, and the others from chains of nearest neighbours
//! (Murtagh, 1983).

mod chain;
mod model;

use ml_core::settings::Settings;
use ml_core::{
    Abilities, Context, Error, Learner, NoTarget, Result, Rule, Samples, ScaleInvariance, check,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors, PointTree};

use crate::merges::{Edge, merges};
use crate::partition::check_distinct_rows;
use crate::spanning_tree::spanning_tree;
use chain::{Centroids, Pairs};
pub use model::AgglomerativeModel;

ml_core::choice! {
    /// How far apart two clusters are.
    pub enum Linkage {
        /// The root of twice the rise in the sum of squares that merging them causes.
        Ward = "ward",
        /// The distance between their nearest rows.
        Single = "single",
        /// The distance between their farthest rows.
        Complete = "complete",
        /// The mean distance between their rows.
        Average = "average",
    }
}

ml_core::settings! {
    /// Builds a tree of nested clusters, which can be cut at any count or height.
    ///
    /// | Linkage | Memory | Time | Most rows by default |
    /// |---|---|---|---|
    /// | Single | Linear | Nearly linear for few columns | No limit |
    /// | Ward | Linear | Quadratic | 100,000 |
    /// | Complete, average | 4 × rows² bytes | Quadratic | 20,000 |
    ///
    /// ```
    /// use ml_cluster::{AgglomerativeClustering, prelude::*};
    ///
    /// let model = AgglomerativeClustering::new().fit(&dmatrix![0.0; 1.0; 4.0; 20.0])?;
    /// assert_eq!(model.labels(), [0, 0, 0, 1]);
    /// assert_eq!(model.cut(3)?, [0, 0, 1, 2]);
    /// assert_eq!(model.merges()[0].height, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct AgglomerativeClustering {
        /// The number of clusters.
        #[needs("distance_threshold=none", |s| s.distance_threshold.is_none())]
        n_clusters: usize = 2,
        /// Leave clusters apart that are at least this far from each other, whatever their number.
        distance_threshold: Option<f64> = None,
        /// How far apart two clusters are.
        linkage: Linkage = Linkage::Ward,
        /// How far apart two rows are. Ward linkage needs the Euclidean distance, and single linkage
        /// takes any but the cosine.
        metric: DistanceMetric = DistanceMetric::Minkowski,
        /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan.
        #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
        p: f64 = 2.0,
        /// The most rows to accept, or none for the limit that suits the linkage.
        max_rows: Option<usize> = None,
    }
}

impl AgglomerativeClustering {
    fn check(&self, data: &Samples<'_, NoTarget>) -> Result<()> {
        self.check_used()?;
        let limit = self.max_rows.unwrap_or(match self.linkage {
            Linkage::Single => usize::MAX,
            Linkage::Ward => 100_000,
            Linkage::Complete | Linkage::Average => 20_000,
        });
        let what = format!("the number of rows for {} linkage (max_rows)", self.linkage.name());
        check::limit(&what, data.nrows(), limit)?;
        let euclidean = matches!(
            (self.metric, self.p),
            (DistanceMetric::Euclidean, _) | (DistanceMetric::Minkowski, 2.0)
        );
        if self.linkage == Linkage::Ward && !euclidean {
            return Err(Error::parameter(
                "metric",
                self.metric.name(),
                "euclidean for Ward linkage",
            ));
        }
        data.check("AgglomerativeClustering", &self.abilities())?;
        match self.distance_threshold {
            Some(height) => check::non_negative("distance_threshold", height),
            None => check_distinct_rows(data.x(), "n_clusters", self.n_clusters),
        }
    }

    fn edges(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Vec<Edge>> {
        let (x, metric, p) = (data.x(), self.metric, self.p);
        match self.linkage {
            Linkage::Single => spanning_tree(&PointTree::new(x, metric, p)?, 1, context),
            Linkage::Ward => chain::edges(Centroids::new(x)?, x.nrows(), context),
            linkage => {
                let index = NearestNeighbors::new().metric(metric).p(p);
                chain::edges(Pairs::new(&index, x, linkage, context)?, x.nrows(), context)
            }
        }
    }
}

impl Learner for AgglomerativeClustering {
    type Target = NoTarget;
    type Model = AgglomerativeModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        self.check(data)?;
        let merges = merges(self.edges(data, context)?);
        check::no_overflow(merges.iter().map(|merge| &merge.height))?;
        let n_clusters = match self.distance_threshold {
            Some(height) => model::count_at(&merges, height),
            None => self.n_clusters,
        };
        Ok(AgglomerativeModel::new(data.ncols(), merges, n_clusters))
    }

    fn abilities(&self) -> Abilities {
        let unitless = self.distance_threshold.is_none();
        let abilities = Abilities::new()
            .weights(false)
            .shift_invariant(self.metric != DistanceMetric::Cosine)
            .scale_invariance(if unitless {
                ScaleInvariance::Uniform
            } else {
                ScaleInvariance::None
            });
        match self.linkage {
            Linkage::Ward | Linkage::Single => abilities,
            _ => abilities.sparse(true).exempt(
                Rule::Memory,
                "no summary of two clusters gives their distance, so all pairs are kept, up to max_rows",
            ),
        }
    }
}
