//! The kd-tree as other crates see it, for algorithms that walk it in their own way.

use std::ops::Range;

use ml_core::{Error, Features, Result, check};

use super::{KdTree, LEAF, Subtree};
use crate::DistanceMetric;
use crate::metric::{Distance, check_squares_in_range, larger};

/// A kd-tree whose nodes can be walked. To search for neighbours, use
/// [`NearestNeighbors`](crate::NearestNeighbors).
///
/// Points are known by their *place*, in which every subtree is one run. They are compared by *keys*,
/// which order pairs as their distances do but need no root.
///
/// ```
/// use ml_neighbors::{DistanceMetric, PointTree, prelude::*};
///
/// let tree = PointTree::new((&dmatrix![0.0, 0.0; 3.0, 4.0]).into(), DistanceMetric::Euclidean, 2.0)?;
/// let mut distances = Vec::new();
/// tree.for_each_key(0, tree.root(), |_, key| distances.push(tree.distance(key)));
/// assert_eq!(distances, [0.0, 5.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct PointTree {
    tree: KdTree,
    distance: Distance,
    /// Place after place.
    points: Vec<f64>,
}

impl Subtree {
    /// Its number, below [`PointTree::n_nodes`]. Children have higher numbers than their parent.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.node
    }

    /// The places of its points.
    #[inline(always)]
    pub fn places(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    /// Its two children, unless it is a leaf.
    #[inline(always)]
    pub fn halves(self) -> Option<[Self; 2]> {
        (self.height > 0).then(|| self.children())
    }
}

impl PointTree {
    /// Builds the tree over finite, dense rows, for a metric of coordinates. `p` is the power of the
    /// Minkowski metric.
    pub fn new(x: Features<'_>, metric: DistanceMetric, p: f64) -> Result<Self> {
        let (distance, width) = (Distance::new(metric, p)?, x.ncols());
        if !distance.suits_tree() {
            return Err(Error::parameter("metric", metric.name(), "one that a tree can search by"));
        }
        if x.nrows() == 0 || width == 0 {
            return Err(Error::Empty("cells"));
        }
        if distance == Distance::Euclidean {
            check_squares_in_range(x)?;
        }
        let (tree, mut points) = (KdTree::new(x), vec![0.0; x.nrows() * width]);
        for (&row, out) in tree.rows.iter().zip(points.chunks_exact_mut(width)) {
            x.copy_rows(row as usize..row as usize + 1, out);
        }
        let tree = Self { tree, distance, points };
        let (low, high) = tree.corners(tree.root());
        check::no_overflow([&distance.key(low.iter().copied().zip(high.iter().copied()))])?;
        Ok(tree)
    }

    /// The subtree of all points.
    pub fn root(&self) -> Subtree {
        self.tree.root()
    }

    /// The number of subtrees.
    pub fn n_nodes(&self) -> usize {
        self.tree.nodes.len()
    }

    /// The row of the point at each place.
    pub fn rows(&self) -> &[u32] {
        &self.tree.rows
    }

    /// The distance that a key stands for.
    pub fn distance(&self, key: f64) -> f64 {
        self.distance.of_key(key)
    }

    /// The largest key whose distance is at most `radius`, which is finite and not negative.
    pub fn key_within(&self, radius: f64) -> f64 {
        self.distance.key_within(radius)
    }

    /// At most the key between the point at `place` and any point of `subtree`.
    #[inline(always)]
    pub fn key_to(&self, place: usize, subtree: Subtree) -> f64 {
        self.tree.key_to(subtree, self.distance, self.point(place))
    }

    /// At most the key between any point of `a` and any point of `b`.
    #[inline(always)]
    pub fn key_between(&self, a: Subtree, b: Subtree) -> f64 {
        let (a, b) = (self.corners(a), self.corners(b));
        let gap = |j: usize| (larger(larger(a.0[j] - b.1[j], b.0[j] - a.1[j]), 0.0), 0.0);
        let key = self.distance.key((0..a.0.len()).map(gap));
        // Rounded powers need not be monotonic.
        if matches!(self.distance, Distance::Minkowski(_)) { key * (1.0 - 1e-10) } else { key }
    }

    /// Calls `visit` with the place of each point of `leaf` and its key to the point at `place`.
    /// Panics if the subtree is no leaf.
    #[inline(always)]
    pub fn for_each_key(&self, place: usize, leaf: Subtree, mut visit: impl FnMut(usize, f64)) {
        let (mut keys, places) = ([0.0; LEAF], leaf.places());
        let tile = &self.tree.cells[places.start * self.tree.width..];
        self.distance.keys(self.point(place), tile, &mut keys[..places.len()]);
        places.zip(&keys).for_each(|(other, &key)| visit(other, key));
    }

    #[inline(always)]
    fn point(&self, place: usize) -> &[f64] {
        &self.points[place * self.tree.width..][..self.tree.width]
    }

    #[inline(always)]
    fn corners(&self, subtree: Subtree) -> (&[f64], &[f64]) {
        let width = self.tree.width;
        self.tree.boxes[subtree.node * 2 * width..][..2 * width].split_at(width)
    }
}
