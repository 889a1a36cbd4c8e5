//! DBSCAN (Ester, Kriegel, Sander and Xu, 1996).
//!
//! A row is a core row if the rows within `eps` of it, itself included, weigh at least `min_samples`.
//! Core rows within `eps` of each other share a cluster, and other rows within `eps` of one join it.

mod by_index;
mod by_tree;

use ml_core::settings::Settings;
use ml_core::statistics::quantile;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, NoTarget, Result, Samples,
    ScaleInvariance, check, random,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors, Neighbor, NeighborIndex, PointTree};
use serde::{Deserialize, Serialize};

use crate::partition::{check_saved_labels, count_clusters, number_by_first_row};

ml_core::settings! {
    /// Finds clusters of any shape as connected dense regions, and calls the other rows noise.
    ///
    /// Memory is linear in the rows, whatever `eps` is. A row on the border of two clusters joins that
    /// of its nearest core row; in scikit-learn, the order of the rows decides.
    ///
    /// ```
    /// use ml_cluster::{Dbscan, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.5; 1.0; 5.0; 9.0; 9.5];
    /// let model = Dbscan::new().eps(0.6).min_samples(2).fit(&x)?;
    /// assert_eq!(model.labels(), [Some(0), Some(0), Some(0), None, Some(1), Some(1)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Dbscan {
        /// The distance within which rows are neighbours, or none to choose it from the data. Lower
        /// it if clusters run together, and raise it if too many rows are noise.
        ///
        /// Each row has a distance at which it would become a core row. The choice is the upper quartile
        /// of those plus three times their interquartile range, so that only rows which are far out by
        /// Tukey's rule are not core rows. scikit-learn's 0.5 has a meaning only in some units.
        /// Where rounding has made so many rows equal that this is 0, it is the median of that distance
        /// among the distinct rows, if there are twice `min_samples` of them.
        /// In many rows, the fringes of clusters break into small ones unless `min_samples` is raised.
        eps: Option<f64> = None,
        /// The number or weight of neighbours, the row included, that makes a core row. Raise it
        /// for large or noisy tables, to get fewer small clusters.
        min_samples: usize = 5,
        /// How far apart two rows are. Try cosine for text or embeddings, and manhattan if one
        /// large difference should count for less.
        metric: DistanceMetric = DistanceMetric::Minkowski,
        /// The power of the Minkowski metric: 2 is Euclidean and 1 is Manhattan. Lower it so that
        /// one large difference counts for less.
        #[needs("metric=minkowski", |s| s.metric == DistanceMetric::Minkowski)]
        p: f64 = 2.0,
    }
}

/// For each row, a number that it shares with just the rows of its cluster, and whether it is a core row.
type Groups = (Vec<Option<usize>>, Vec<bool>);

impl Dbscan {
    fn search(&self) -> NearestNeighbors {
        NearestNeighbors::new().metric(self.metric).p(self.p)
    }

    /// The weight that makes a core row, less the rounding of a sum of weights.
    fn needed(&self) -> f64 {
        self.min_samples as f64 * (1.0 - 1e-12)
    }

    /// An index of the rows, unless the tree would be quicker. Both give the same clusters.
    fn index_if_quicker(
        &self,
        x: Features<'_>,
        eps: f64,
        context: &Context<'_>,
    ) -> Result<Option<NeighborIndex>> {
        // With more columns, boxes rule out too little to beat matrix products.
        const MOST_TREE_COLUMNS: usize = 16;
        // The index lists every neighbour, at about this many times what a pair costs the tree.
        const LISTING_COST: usize = 20;
        let tree_can = !x.is_sparse() && self.metric.ignores_shifts();
        if tree_can && x.ncols() <= MOST_TREE_COLUMNS {
            return Ok(None);
        }
        let index = self.search().learn(&Samples::new(x, NoTarget)?, context)?;
        let sample =
            rand::seq::index::sample(&mut random::stream(0, 0), x.nrows(), x.nrows().min(32))
                .into_vec();
        let counts =
            index.map_radius_neighbors(&x.select_rows(&sample), eps, |_, near| near.len())?;
        let crowded = LISTING_COST * counts.iter().sum::<usize>() > sample.len() * x.nrows();
        Ok((!(tree_can && crowded)).then_some(index))
    }

    fn choose_eps(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<f64> {
        let data = data.without_weightless_rows()?;
        if data.total_weight() < self.needed() {
            let expected = format!("at most the number or weight of rows, {}", data.total_weight());
            return Err(Error::parameter("min_samples", self.min_samples, expected));
        }
        let index = self.search().learn(&Samples::new(data.x(), NoTarget)?, context)?;
        let reach = |row: usize, neighbors: &[Neighbor]| {
            let mut weight = 0.0;
            let last = neighbors.iter().find(|neighbor| {
                weight += data.weight(neighbor.index);
                weight >= self.needed()
            });
            let all = neighbors.last().filter(|_| neighbors.len() == data.nrows());
            last.or(all).map(|last| (last.distance, data.weight(row)))
        };
        // Weights below 1 call for more neighbours.
        let mut count = self.min_samples.max(2);
        let mut reaches: Vec<(f64, f64)> = loop {
            context.check()?;
            let found = index.map_kneighbors(data.x(), count.min(data.nrows()), reach)?;
            match found.into_iter().collect() {
                Some(reaches) => break reaches,
                None => count *= 4,
            }
        };
        let [lower, upper] = [0.25, 0.75].map(|q| quantile(&mut reaches, q).unwrap_or(0.0));
        let reach = match upper {
            0.0 => self.reach_of_distinct_rows(data.x(), &index, context)?,
            _ => upper + 3.0 * (upper - lower),
        };
        // On a regular grid the quartiles are equal, and rounding must not cut the grid apart.
        let eps = reach * (1.0 + 1e-6);
        check::no_overflow([&eps]).map(|()| eps)
    }

    /// The usual core distance without duplicates, or 0 if so few rows differ that each is a cluster.
    fn reach_of_distinct_rows(
        &self,
        x: Features<'_>,
        index: &NeighborIndex,
        context: &Context<'_>,
    ) -> Result<f64> {
        // Of equal rows, the earliest is the nearest to all.
        let nearest = index.map_kneighbors(x, 1, |_, near| near[0].index)?;
        let distinct: Vec<usize> = (0..x.nrows()).filter(|&row| nearest[row] == row).collect();
        if distinct.len() / 2 < self.min_samples || self.metric == DistanceMetric::Precomputed {
            return Ok(0.0);
        }
        let x = x.select_rows(&distinct);
        let index = self.search().learn(&Samples::new(x.view(), NoTarget)?, context)?;
        let last = |_, near: &[Neighbor]| (near[near.len() - 1].distance, 1.0);
        Ok(quantile(&mut index.map_kneighbors(&x, self.min_samples, last)?, 0.5).unwrap_or(0.0))
    }
}

impl Learner for Dbscan {
    type Target = NoTarget;
    type Model = DbscanModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<DbscanModel> {
        self.check_used()?;
        check::at_least("min_samples", self.min_samples, 1)?;
        check::non_negative("eps", self.eps.unwrap_or(0.0))?;
        data.check("Dbscan", &self.abilities())?;
        let eps = self.eps.map_or_else(|| self.choose_eps(data, context), Ok)?;
        let (groups, core) = match self.index_if_quicker(data.x(), eps, context)? {
            Some(index) => by_index::groups(&index, data, eps, self.needed(), context)?,
            None => {
                let tree = PointTree::new(data.x(), self.metric, self.p)?;
                by_tree::groups(&tree, data, eps, self.needed(), context)?
            }
        };
        let (labels, n_features) = (number_by_first_row(&groups), data.ncols());
        Ok(DbscanModel(Clusters { n_features, eps, eps_chosen: self.eps.is_none(), labels, core }))
    }

    fn abilities(&self) -> Abilities {
        let cosine = self.metric == DistanceMetric::Cosine;
        let unitless = cosine || self.eps.is_none();
        let scale = if unitless { ScaleInvariance::Uniform } else { ScaleInvariance::None };
        Abilities::new()
            .sparse(true)
            .shift_invariant(self.metric.ignores_shifts())
            .scale_invariance(scale)
    }
}

/// The clusters that [`Dbscan`] found among its rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Clusters")]
pub struct DbscanModel(Clusters);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Clusters {
    n_features: usize,
    eps: f64,
    eps_chosen: bool,
    labels: Vec<Option<usize>>,
    core: Vec<bool>,
}

impl DbscanModel {
    /// The cluster of each training row, or `None` for noise. Clusters are in order of their first rows.
    pub fn labels(&self) -> &[Option<usize>] {
        &self.0.labels
    }

    /// The number of clusters, without the noise.
    pub fn n_clusters(&self) -> usize {
        count_clusters(&self.0.labels)
    }

    /// Whether each training row is a core row.
    pub fn is_core(&self) -> &[bool] {
        &self.0.core
    }

    /// The distance within which rows were neighbours.
    pub fn eps(&self) -> f64 {
        self.0.eps
    }

    /// Whether [`eps`](Self::eps) was chosen from the data.
    pub fn eps_was_chosen(&self) -> bool {
        self.0.eps_chosen
    }
}

impl Model for DbscanModel {
    fn summary(&self) -> Option<String> {
        let line = || {
            format!("eps={:.4} was chosen from the distances between neighbouring rows", self.eps())
        };
        self.eps_was_chosen().then(line)
    }

    fn n_features(&self) -> usize {
        self.0.n_features
    }
}

impl TryFrom<Clusters> for DbscanModel {
    type Error = Error;
    fn try_from(saved: Clusters) -> Result<Self> {
        check_saved_labels(&saved.labels)?;
        let valid = saved.core.len() == saved.labels.len() && saved.eps.is_finite();
        check::saved(valid, "the core rows or eps are not valid").map(|()| Self(saved))
    }
}

impl ml_core::Transductive for DbscanModel {
    fn training_structure(&self) -> ml_core::Structure {
        ml_core::Structure::Clusters(self.labels().to_vec())
    }
}
