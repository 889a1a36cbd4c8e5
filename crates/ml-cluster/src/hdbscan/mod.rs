//! HDBSCAN (Campello, Moulavi and Sander, 2013): DBSCAN at every `eps` at once, keeping the clusters that
//! last longest as `eps` shrinks.

mod condensed;

use ml_core::settings::Settings;
use ml_core::{
    Abilities, Context, Error, Learner, Model, NoTarget, Result, Samples, ScaleInvariance, check,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors};
use serde::{Deserialize, Serialize};

use crate::merges::merges;
use crate::partition::{Sets, check_saved_labels, count_clusters, number_by_first_row};
use crate::spanning_tree::spanning_tree;
use condensed::Condensed;

ml_core::choice! {
    /// Which of the nested clusters [`Hdbscan`] keeps.
    pub enum ClusterSelection {
        /// Those that hold their rows over the widest range of densities.
        ExcessOfMass = "eom",
        /// The smallest.
        Leaf = "leaf",
    }
}

ml_core::settings! {
    /// Finds clusters of any shape and of differing densities, and calls the other rows noise.
    ///
    /// Memory is linear in the rows. Time is nearly so for few columns, and tends to quadratic for many.
    /// Equally long links break together, so unlike scikit-learn's, the clusters do not depend on the
    /// order of the rows.
    ///
    /// ```
    /// use ml_cluster::{Hdbscan, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.1; 0.2; 10.0; 11.0; 12.0; 90.0];
    /// let model = Hdbscan::new().min_cluster_size(3).fit(&x)?;
    /// assert_eq!(model.labels(), [Some(0), Some(0), Some(0), Some(1), Some(1), Some(1), None]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Hdbscan {
        /// The fewest rows that make a cluster. Set it to the smallest group that you care about.
        min_cluster_size: usize = 5,
        /// The number of neighbours, the row included, by which density is measured, or none for
        /// `min_cluster_size`. Lower it if too many rows are noise.
        min_samples: Option<usize> = None,
        /// Which of the nested clusters are kept: the most lasting (eom), or the smallest (leaf).
        /// Use leaf if you get a few huge clusters.
        cluster_selection_method: ClusterSelection = ClusterSelection::ExcessOfMass,
        /// Whether there may be just one cluster. Turn it on if the rows may be one group with
        /// outliers.
        ///
        /// That cluster holds the rows that stay together until it splits or vanishes, and the
        /// others are noise.
        allow_single_cluster: bool = false,
        /// Clusters that part at less than this distance stay together. Raise it if dense regions
        /// break into many tiny clusters.
        cluster_selection_epsilon: f64 = 0.0,
        /// The most rows in a cluster that is kept in place of its parts. Set it if one cluster
        /// swallows most rows.
        #[needs("cluster_selection_method=eom", |s| s.cluster_selection_method == ClusterSelection::ExcessOfMass)]
        max_cluster_size: Option<usize> = None,
        /// How far apart two rows are. Try cosine for embeddings, although time then always grows
        /// with the square of the rows.
        metric: DistanceMetric = DistanceMetric::Minkowski,
        /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan. Lower it so that
        /// one large difference counts for less.
        #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
        p: f64 = 2.0,
    }
}

impl Learner for Hdbscan {
    type Target = NoTarget;
    type Model = HdbscanModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<HdbscanModel> {
        self.check_used()?;
        data.check("Hdbscan", &self.abilities())?;
        let min_samples = self.min_samples.unwrap_or(self.min_cluster_size);
        check::at_least("the number of rows", data.nrows(), 2)?;
        check::between("min_cluster_size", self.min_cluster_size, 2, data.nrows())?;
        check::between("min_samples", min_samples, 1, data.nrows())?;
        check::non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)?;
        let measure = NearestNeighbors::new().metric(self.metric).p(self.p);
        let tree = spanning_tree(data.x(), &measure, min_samples, context)?;
        let edges = tree.iter().map(|edge| (edge.ends, edge.length)).collect();
        let (groups, probabilities) =
            Condensed::new(&merges(tree), self.min_cluster_size).select(self);
        let labels = number_by_first_row(&groups);
        Ok(HdbscanModel(Memberships { n_features: data.ncols(), labels, probabilities, edges }))
    }

    fn abilities(&self) -> Abilities {
        let has_units = self.cluster_selection_epsilon > 0.0;
        let scale = if has_units { ScaleInvariance::None } else { ScaleInvariance::Uniform };
        Abilities::new()
            .weights(false)
            .shift_invariant(self.metric.ignores_shifts())
            .scale_invariance(scale)
    }
}

/// The clusters that [`Hdbscan`] found among its rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Memberships")]
pub struct HdbscanModel(Memberships);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Memberships {
    n_features: usize,
    labels: Vec<Option<usize>>,
    probabilities: Vec<f64>,
    /// The two rows and the length of each edge of the spanning tree.
    edges: Vec<([usize; 2], f64)>,
}

impl HdbscanModel {
    /// The cluster of each training row, or `None` for noise. Clusters are in order of their first rows.
    pub fn labels(&self) -> &[Option<usize>] {
        &self.0.labels
    }

    /// The number of clusters, without the noise.
    pub fn n_clusters(&self) -> usize {
        count_clusters(&self.0.labels)
    }

    /// The clusters of at least `min_size` rows that DBSCAN has at `eps`, without their border rows.
    pub fn cut_at(&self, eps: f64, min_size: usize) -> Result<Vec<Option<usize>>> {
        check::non_negative("eps", eps)?;
        let rows = self.0.labels.len();
        let (sets, mut sizes) = (Sets::new(rows), vec![0; rows]);
        let short = self.0.edges.iter().filter(|edge| edge.1 < eps);
        short.for_each(|&([a, b], _)| _ = sets.unite(a, b));
        (0..rows).for_each(|row| sizes[sets.root(row)] += 1);
        let group = |row| Some(sets.root(row)).filter(|&root| sizes[root] >= min_size);
        Ok(number_by_first_row(&Vec::from_iter((0..rows).map(group))))
    }

    /// How firmly each training row belongs, from 0 for noise to 1: the density at which it leaves its
    /// cluster, as a share of that at which the cluster ends.
    pub fn probabilities(&self) -> &[f64] {
        &self.0.probabilities
    }
}

impl Model for HdbscanModel {
    fn n_features(&self) -> usize {
        self.0.n_features
    }
}

impl TryFrom<Memberships> for HdbscanModel {
    type Error = Error;
    fn try_from(saved: Memberships) -> Result<Self> {
        check_saved_labels(&saved.labels)?;
        let last = saved.edges.iter().flat_map(|edge| edge.0).max();
        check::saved(last < Some(saved.labels.len()), "an edge has no row")?;
        let valid = saved.probabilities.len() == saved.labels.len()
            && saved.probabilities.iter().all(|share| (0.0..=1.0).contains(share));
        check::saved(valid, "the probabilities are not valid").map(|()| Self(saved))
    }
}

impl ml_core::Transductive for HdbscanModel {
    fn training_structure(&self) -> ml_core::Structure {
        ml_core::Structure::Clusters(self.labels().to_vec())
    }
}
