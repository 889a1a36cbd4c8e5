//! The exact neighbour index.

use ml_core::graph::Tensor;
use ml_core::settings::Settings;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, NoTarget, Result, Samples, check,
};
use serde::{Deserialize, Serialize};

use crate::metric::{Distance, check_squares_in_range};
use crate::points::Points;
use crate::search::{KdTree, Method, Search, Wanted};
use crate::{DistanceMetric, Neighbor};

ml_core::choice! {
    /// How neighbours are searched for. It changes the speed, never the answer.
    pub enum NeighborAlgorithm {
        /// The tree where there are many rows for the number of columns, and else brute force.
        Auto = "auto",
        /// A kd-tree. It takes neither sparse rows nor the cosine distance.
        KdTree = "kd_tree",
        /// Every pair, in vectorised tiles.
        Brute = "brute",
    }
}

ml_core::settings! {
    /// Builds an index of rows that finds the exact nearest ones to any query.
    ///
    /// ```
    /// use ml_neighbors::{NearestNeighbors, Neighbor, prelude::*};
    ///
    /// let index = NearestNeighbors::new().fit(&dmatrix![0.0, 0.0; 3.0, 4.0; 9.0, 9.0])?;
    /// let found = index.kneighbors(&dmatrix![0.0, 0.0], 2)?;
    /// assert_eq!(found[0][1], Neighbor { index: 1, distance: 5.0 });
    ///
    /// let crowding = index.map_radius_neighbors(&dmatrix![1.0, 1.0], 4.0, |_, near| near.len())?;
    /// assert_eq!(crowding, [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct NearestNeighbors {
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

impl NearestNeighbors {
    /// Indexes rows whose cells are finite.
    #[doc(hidden)]
    pub fn index(&self, x: Features<'_>) -> Result<NeighborIndex> {
        self.check_used()?;
        let distance = Distance::new(self.metric, self.p)?;
        let use_tree = match self.algorithm {
            NeighborAlgorithm::KdTree if !distance.suits_tree() => {
                let expected = format!("auto or brute for metric={}", self.metric.name());
                return Err(Error::parameter("algorithm", "kd_tree", expected));
            }
            NeighborAlgorithm::Auto => tree_pays(x, distance),
            algorithm => algorithm == NeighborAlgorithm::KdTree,
        };
        check_rows(x, distance)?;
        let method = match distance {
            _ if use_tree => Method::KdTree(KdTree::new(x)),
            Distance::Cosine => Method::brute_force(Points::directions(x), distance),
            _ => Method::brute_force(Points::new(x), distance),
        };
        Ok(NeighborIndex { distance, method })
    }
}

/// A search of the tree visits a number of leaves that grows exponentially with the columns. Brute force
/// sets a higher bar where it can use matrix products.
fn tree_pays(x: Features<'_>, distance: Distance) -> bool {
    let bits_per_column = if distance == Distance::Euclidean { 2.0 } else { 1.6 };
    let enough_rows = (x.nrows() as f64).log2() >= bits_per_column * x.ncols() as f64;
    !x.is_sparse() && distance.suits_tree() && enough_rows
}

/// Fails unless the finite training rows `x` can be measured by `distance`.
pub(crate) fn check_rows(x: Features<'_>, distance: Distance) -> Result<()> {
    match distance {
        Distance::Euclidean => check_squares_in_range(x),
        Distance::Precomputed => {
            let what = "columns of precomputed distances, one for each row that has weight";
            check::count(what, x.nrows(), x.ncols()).and(check_distances(x, 0))
        }
        _ => Ok(()),
    }
}

/// Fails unless the cells are distances, of which each row stores at least `least`.
fn check_distances(x: Features<'_>, least: usize) -> Result<()> {
    x.check_cells("a distance of at least 0", |cell| cell >= 0.0)?;
    for row in (0..x.nrows()).filter(|_| x.is_sparse()) {
        let mut stored = 0;
        x.for_each_stored(row, |_, _| stored += 1);
        if stored < least {
            let fault = format!("row {row} stores {stored} distances, but {least} are needed");
            return Err(Error::Input(fault));
        }
    }
    Ok(())
}

impl Learner for NearestNeighbors {
    type Target = NoTarget;
    type Model = NeighborIndex;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<NeighborIndex> {
        data.check("NearestNeighbors", &self.abilities())?;
        context.check()?;
        self.index(data.x())
    }

    fn abilities(&self) -> Abilities {
        Abilities::new()
            .weights(false)
            .sparse(self.algorithm != NeighborAlgorithm::KdTree)
            .shift_invariant(self.metric.ignores_shifts())
    }
}

/// Rows that can be searched. Queries may be dense or sparse, and are answered in parallel.
///
/// Each query's neighbours come nearest first, and of equally near rows the earliest first. The `map_`
/// methods hand them to a function instead of keeping them all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedIndex", into = "SavedIndex")]
pub struct NeighborIndex {
    distance: Distance,
    method: Method,
}

impl NeighborIndex {
    /// The number of rows in the index.
    pub fn nrows(&self) -> usize {
        self.method.shape().0
    }

    /// The method in use, which is never [`NeighborAlgorithm::Auto`].
    pub fn algorithm(&self) -> NeighborAlgorithm {
        if matches!(self.method, Method::KdTree(_)) {
            NeighborAlgorithm::KdTree
        } else {
            NeighborAlgorithm::Brute
        }
    }

    /// The `k` nearest rows to each row of `x`.
    pub fn kneighbors<'a>(
        &self,
        x: impl Into<Features<'a>>,
        k: usize,
    ) -> Result<Vec<Vec<Neighbor>>> {
        self.map_kneighbors(x, k, |_, neighbors| neighbors.to_vec())
    }

    /// For each row of the index, the `k` nearest other rows.
    pub fn kneighbors_of_rows(&self, k: usize) -> Result<Vec<Vec<Neighbor>>> {
        check::between("the number of neighbours", k, 1, self.nrows() - 1)?;
        let others = |row: usize, neighbors: &[Neighbor]| {
            neighbors.iter().filter(|neighbor| neighbor.index != row).take(k).copied().collect()
        };
        self.search(
            self.method.to_points().view(),
            Wanted { count: k + 1, key: f64::INFINITY },
            others,
        )
    }

    /// For each row of the index, the other rows at a distance of at most `radius`.
    pub fn radius_neighbors_of_rows(&self, radius: f64) -> Result<Vec<Vec<Neighbor>>> {
        self.map_radius_neighbors(self.method.to_points().view(), radius, |row, neighbors| {
            neighbors.iter().filter(|neighbor| neighbor.index != row).copied().collect()
        })
    }

    /// The rows at a distance of at most `radius` from each row of `x`.
    pub fn radius_neighbors<'a>(
        &self,
        x: impl Into<Features<'a>>,
        radius: f64,
    ) -> Result<Vec<Vec<Neighbor>>> {
        self.map_radius_neighbors(x, radius, |_, neighbors| neighbors.to_vec())
    }

    /// What `summarise` makes of the number of each row of `x` and its `k` nearest rows.
    pub fn map_kneighbors<'a, T: Send>(
        &self,
        x: impl Into<Features<'a>>,
        k: usize,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        check::between("the number of neighbours", k, 1, self.nrows())?;
        self.check_and_search(x.into(), Wanted { count: k, key: f64::INFINITY }, summarise)
    }

    /// What `summarise` makes of the number of each row of `x` and the rows within `radius` of it.
    pub fn map_radius_neighbors<'a, T: Send>(
        &self,
        x: impl Into<Features<'a>>,
        radius: f64,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        check::non_negative("radius", radius)?;
        let wanted = Wanted { count: usize::MAX, key: self.distance.key_within(radius) };
        self.check_and_search(x.into(), wanted, summarise)
    }

    /// The distance from each row of `x` to every row of the index, in a graph. Matrix products would be quicker,
    /// but round ties apart.
    pub(crate) fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let points = self.method.to_points().view().to_dense();
        let gaps = || points.column_iter().enumerate().map(|(j, own)| x.column(j) - own.as_slice());
        let sum = |term: &dyn Fn(Tensor<'g>) -> Tensor<'g>| {
            gaps().fold(x.each_row(vec![0.0]), |sum, gap| sum + term(gap))
        };
        match self.distance {
            Distance::Euclidean => sum(&Tensor::square).sqrt(),
            Distance::Precomputed => x,
            Distance::Manhattan => sum(&Tensor::abs),
            Distance::Chebyshev => {
                gaps().fold(x.each_row(vec![0.0]), |most, gap| most.max(gap.abs()))
            }
            Distance::Minkowski(p) => sum(&|gap| gap.abs().pow(p)).pow(p.recip()),
            Distance::Cosine => {
                let directions = (x / x.square().sum().sqrt()).filled(0.0);
                (-directions.times(&points.transpose()) + 1.0).max(0.0)
            }
        }
    }

    fn check_and_search<T: Send>(
        &self,
        x: Features<'_>,
        wanted: Wanted,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        x.check_width(self.n_features())?;
        check::limit("the number of queries", x.nrows(), u32::MAX as usize)?;
        x.check_finite()?;
        if self.distance == Distance::Cosine && x.nrows() > 0 {
            self.search(Points::directions(x).view(), wanted, summarise)
        } else {
            self.search(x, wanted, summarise)
        }
    }

    fn search<T: Send>(
        &self,
        queries: Features<'_>,
        wanted: Wanted,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        if self.distance == Distance::Precomputed {
            check_distances(queries, if wanted.key.is_finite() { 0 } else { wanted.count })?;
        }
        Search { distance: self.distance, queries, wanted }.run(&self.method, summarise)
    }
}

impl Model for NeighborIndex {
    fn n_features(&self) -> usize {
        self.method.shape().1
    }
}

#[derive(Serialize, Deserialize)]
struct SavedIndex {
    distance: Distance,
    use_tree: bool,
    /// For the cosine, scaled to length 1.
    points: Points,
}

impl From<NeighborIndex> for SavedIndex {
    fn from(index: NeighborIndex) -> Self {
        let use_tree = index.algorithm() == NeighborAlgorithm::KdTree;
        Self { distance: index.distance, use_tree, points: index.method.to_points() }
    }
}

impl TryFrom<SavedIndex> for NeighborIndex {
    type Error = Error;
    fn try_from(SavedIndex { distance, use_tree, points }: SavedIndex) -> Result<Self> {
        let valid = match distance {
            Distance::Minkowski(p) => p > 1.0 && p.is_finite(),
            Distance::Cosine => {
                !use_tree && points.view().check_cells("", |cell| cell.abs() <= 1.0).is_ok()
            }
            Distance::Precomputed => !use_tree && check_rows(points.view(), distance).is_ok(),
            _ => true,
        };
        check::saved(
            valid && !(use_tree && points.view().is_sparse()),
            "the search does not suit the rows",
        )?;
        let method = match use_tree {
            true => Method::KdTree(KdTree::new(points.view())),
            false => Method::brute_force(points, distance),
        };
        Ok(Self { distance, method })
    }
}
