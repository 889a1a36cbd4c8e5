//! Agglomerative clustering: start from single rows, and merge the two nearest clusters until one is left.
//!
//! Single linkage comes from a minimum spanning tree, and the others from chains of nearest neighbours
//! (Murtagh, 1983).

mod chain;
mod connected;
mod model;

use ml_core::settings::Settings;
use ml_core::{
    Abilities, Context, Error, Learner, NoTarget, Result, Rule, Samples, ScaleInvariance, check,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors};

use crate::merges::{Edge, Merge, merges};
use crate::partition::check_distinct_rows;
use crate::spanning_tree::spanning_tree;
use chain::{Centroids, Pairs};
pub use connected::ConnectedClustering;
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
        /// The number of clusters. Raise it for finer groups, or set `distance_threshold` if you
        /// know a distance and not a number.
        #[needs("distance_threshold=none", |s| s.distance_threshold.is_none())]
        n_clusters: usize = 2,
        /// Clusters that are at least this far from each other stay apart, whatever their number.
        /// Set it if you know how close the rows of a cluster should be.
        distance_threshold: Option<f64> = None,
        /// How far apart two clusters are: ward, complete, average or single. Keep ward for compact
        /// clusters, or use single for long, winding ones.
        linkage: Linkage = Linkage::Ward,
        /// How far apart two rows are. Try cosine for embeddings, with another linkage than Ward,
        /// which needs the Euclidean distance.
        metric: DistanceMetric = DistanceMetric::Minkowski,
        /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan. Lower it so that
        /// one large difference counts for less.
        #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
        p: f64 = 2.0,
        /// The most rows to accept, or none for the limit that suits the linkage. Raise it if you
        /// can spare the time and memory, which may grow with the square of the rows.
        max_rows: Option<usize> = None,
    }
}

impl AgglomerativeClustering {
    /// The same, but two clusters merge only if one of the `links`, which are pairs of rows, joins them.
    pub fn connectivity(self, links: Vec<[usize; 2]>) -> ConnectedClustering {
        ConnectedClustering { learner: self, links }
    }

    fn measure(&self) -> NearestNeighbors {
        NearestNeighbors::new().metric(self.metric).p(self.p)
    }

    fn model(&self, n_features: usize, merges: Vec<Merge>) -> Result<AgglomerativeModel> {
        check::no_overflow(merges.iter().map(|merge| &merge.height))?;
        let at_height = |height| model::count_at(&merges, height);
        let n_clusters = self.distance_threshold.map_or(self.n_clusters, at_height);
        Ok(AgglomerativeModel::new(n_features, merges, n_clusters))
    }

    fn check(&self, data: &Samples<'_, NoTarget>, usual_limit: usize) -> Result<()> {
        self.check_used()?;
        let limit = self.max_rows.unwrap_or(usual_limit);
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
        let (x, measure) = (data.x(), self.measure());
        match self.linkage {
            Linkage::Single => spanning_tree(x, &measure, 1, context),
            // Within the pool, sharing out each search does not put the caller to sleep.
            Linkage::Ward => rayon::scope(|_| chain::edges(Centroids::new(x)?, x.nrows(), context)),
            linkage => chain::edges(Pairs::new(&measure, x, linkage, context)?, x.nrows(), context),
        }
    }
}

impl Learner for AgglomerativeClustering {
    type Target = NoTarget;
    type Model = AgglomerativeModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        let usual_limit = match self.linkage {
            Linkage::Single => usize::MAX,
            Linkage::Ward => 100_000,
            Linkage::Complete | Linkage::Average => 20_000,
        };
        self.check(data, usual_limit)?;
        self.model(data.ncols(), merges(self.edges(data, context)?))
    }

    fn abilities(&self) -> Abilities {
        let unitless = self.distance_threshold.is_none();
        let abilities = Abilities::new()
            .weights(false)
            .shift_invariant(self.metric.ignores_shifts())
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
