//! A balanced kd-tree with tight boxes (Friedman, Bentley and Finkel, 1977).
//!
//! Each node halves its points by position along its widest axis, so duplicates cannot unbalance it.
//! Equal values go left in order of their row numbers, and each node knows its lowest number, so a
//! search passes over all but the first few of many equally near points.

mod walk;

use ml_core::Features;
use ml_linalg::vectorised;
use rayon::prelude::*;

use super::{Deliver, Found, Search};
use crate::metric::{Distance, larger};
use crate::points::dense_rows;
pub use walk::PointTree;

/// The most points in a leaf. Every leaf has about half as many or more.
const LEAF: usize = 32;

#[derive(Debug, Clone)]
pub(crate) struct KdTree {
    width: usize,
    height: u32,
    /// In preorder, so each subtree is one run.
    nodes: Vec<Node>,
    /// The lower and then the upper corner of each node.
    boxes: Vec<f64>,
    /// Leaf after leaf, each column after column.
    cells: Vec<f64>,
    rows: Vec<u32>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    split: f64,
    axis: u32,
    first_row: u32,
}

/// A node of a [`PointTree`] with the run of points under it.
#[derive(Debug, Clone, Copy)]
pub struct Subtree {
    node: usize,
    height: u32,
    start: u32,
    len: u32,
}

impl Subtree {
    #[inline(always)]
    fn children(self) -> [Self; 2] {
        let (height, half) = (self.height - 1, self.len / 2);
        let right = self.node + (1 << self.height);
        [
            Self { node: self.node + 1, height, start: self.start, len: half },
            Self { node: right, height, start: self.start + half, len: self.len - half },
        ]
    }
}

impl KdTree {
    pub(crate) fn new(points: Features<'_>) -> Self {
        let (len, width) = (points.nrows(), points.ncols());
        let height = len.div_ceil(LEAF).next_power_of_two().ilog2();
        let mut nodes = vec![Node::default(); (2 << height) - 1];
        let mut boxes = vec![0.0; nodes.len() * 2 * width];
        let mut first = (dense_rows(points), (0..len as u32).collect::<Vec<_>>());
        let mut second = (vec![0.0; len * width], vec![0; len]);
        let from = Run { cells: &mut first.0, rows: &mut first.1 };
        build(&mut nodes, &mut boxes, from, Run { cells: &mut second.0, rows: &mut second.1 });
        // Each level, the leaves included, moves the points to the other buffer.
        let (cells, rows) = if height % 2 == 0 { second } else { first };
        Self { width, height, nodes, boxes, cells, rows }
    }

    pub(super) fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.width)
    }

    /// The points in their first order, row after row.
    pub(super) fn to_rows(&self) -> Vec<f64> {
        let (mut out, mut pending) = (vec![0.0; self.cells.len()], vec![self.root()]);
        while let Some(tree) = pending.pop() {
            if tree.height > 0 {
                pending.extend(tree.children());
                continue;
            }
            let (start, len) = (tree.start as usize, tree.len as usize);
            for (j, column) in
                self.cells[start * self.width..].chunks(len).take(self.width).enumerate()
            {
                for (&cell, &row) in column.iter().zip(&self.rows[start..]) {
                    out[row as usize * self.width + j] = cell;
                }
            }
        }
        out
    }

    fn root(&self) -> Subtree {
        Subtree { node: 0, height: self.height, start: 0, len: self.rows.len() as u32 }
    }

    /// The queries in the order of the leaves that they fall in, so that each finds the cache warm.
    pub(super) fn spatial_order(&self, queries: Features<'_>) -> Vec<u32> {
        let place = |cells: &mut Vec<f64>, query: usize| {
            queries.copy_rows(query..query + 1, cells);
            let descend = |node: usize, height: u32| {
                let Node { split, axis, .. } = self.nodes[node];
                node + if cells[axis as usize] < split { 1 } else { 1 << height }
            };
            ((1..=self.height).rev().fold(0, descend) as u64) << 32 | query as u64
        };
        let numbers = (0..queries.nrows()).into_par_iter().with_min_len(1024);
        let mut places: Vec<u64> = numbers.map_init(|| vec![0.0; self.width], place).collect();
        places.par_sort_unstable();
        places.into_iter().map(|place| place as u32).collect()
    }

    pub(super) fn search(&self, search: &Search<'_>, queries: &[u32], deliver: Deliver<'_>) {
        // Gathering them all first overlaps the cache misses.
        let mut cells = vec![0.0; queries.len() * self.width];
        for (&query, out) in queries.iter().zip(cells.chunks_exact_mut(self.width)) {
            search.queries.copy_rows(query as usize..query as usize + 1, out);
        }
        let (mut found, mut pending) = (Found::new(search.wanted), Vec::new());
        for (&query, cells) in queries.iter().zip(cells.chunks_exact(self.width)) {
            found.clear();
            // Constant arguments unroll the loops of the commonest cases.
            vectorised(
                #[inline(always)]
                || match (search.distance, cells.len()) {
                    (Distance::Euclidean, 2) => {
                        self.visit(Distance::Euclidean, &cells[..2], &mut pending, &mut found)
                    }
                    (Distance::Euclidean, 3) => {
                        self.visit(Distance::Euclidean, &cells[..3], &mut pending, &mut found)
                    }
                    (distance, _) => self.visit(distance, cells, &mut pending, &mut found),
                },
            );
            deliver(query as usize, &mut found);
        }
    }

    /// Goes down the nearer child, and leaves the other in `pending` with the key of its box.
    #[inline(always)]
    fn visit(
        &self,
        distance: Distance,
        query: &[f64],
        pending: &mut Vec<(f64, Subtree)>,
        found: &mut Found,
    ) {
        let (width, mut keys) = (query.len(), [0.0; LEAF]);
        pending.push((0.0, self.root()));
        while let Some((mut key, mut tree)) = pending.pop() {
            while found.admits(key, self.nodes[tree.node].first_row as usize) {
                if tree.height == 0 {
                    let (start, len) = (tree.start as usize, tree.len as usize);
                    distance.keys(query, &self.cells[start * width..], &mut keys[..len]);
                    for (&key, &row) in keys.iter().zip(&self.rows[start..start + len]) {
                        found.offer(key, row as usize);
                    }
                    break;
                }
                let [left, right] = tree.children();
                let left = (self.key_to(left, distance, query), left);
                let right = (self.key_to(right, distance, query), right);
                let (near, far) = if left.0 <= right.0 { (left, right) } else { (right, left) };
                pending.push(far);
                (key, tree) = near;
            }
        }
    }

    #[inline(always)]
    fn key_to(&self, tree: Subtree, distance: Distance, query: &[f64]) -> f64 {
        let corners = &self.boxes[tree.node * 2 * query.len()..][..2 * query.len()];
        let (low, high) = corners.split_at(query.len());
        distance.key_to_box(query, low, high)
    }
}

/// Row-major points with their row numbers, which ascend.
struct Run<'a> {
    cells: &'a mut [f64],
    rows: &'a mut [u32],
}

impl Run<'_> {
    fn halves(self) -> (Self, Self) {
        let (half, width) = (self.rows.len() / 2, self.cells.len() / self.rows.len());
        let (cells, rows) = (self.cells.split_at_mut(half * width), self.rows.split_at_mut(half));
        (Self { cells: cells.0, rows: rows.0 }, Self { cells: cells.1, rows: rows.1 })
    }
}

/// Builds the subtree of `nodes` over the points in `from`. `to` is as long, and is overwritten.
fn build(nodes: &mut [Node], boxes: &mut [f64], from: Run<'_>, mut to: Run<'_>) {
    const LEAST_PARALLEL: usize = 4096;
    let (len, width, is_leaf) =
        (from.rows.len(), from.cells.len() / from.rows.len(), nodes.len() == 1);
    let (corners, boxes) = boxes.split_at_mut(2 * width);
    // Constant widths unroll the loops of the commonest cases.
    nodes[0] = match width {
        2 => arrange(2, is_leaf, corners, &from, &mut to),
        3 => arrange(3, is_leaf, corners, &from, &mut to),
        _ => arrange(width, is_leaf, corners, &from, &mut to),
    };
    if is_leaf {
        return;
    }
    let each = nodes.len() / 2;
    let (nodes, boxes) = (nodes[1..].split_at_mut(each), boxes.split_at_mut(each * 2 * width));
    let (from, to) = (to.halves(), from.halves());
    let left = || build(nodes.0, boxes.0, from.0, to.0);
    let right = || build(nodes.1, boxes.1, from.1, to.1);
    if len >= LEAST_PARALLEL {
        rayon::join(left, right);
    } else {
        left();
        right();
    }
}

/// Finds the box of `from`, and moves its points to `to`: transposed for a leaf, and else in two halves.
#[inline(always)]
fn arrange(
    width: usize,
    is_leaf: bool,
    corners: &mut [f64],
    from: &Run<'_>,
    to: &mut Run<'_>,
) -> Node {
    let (len, first_row, points) = (from.rows.len(), from.rows[0], from.cells.chunks_exact(width));
    let (low, high) = corners[..2 * width].split_at_mut(width);
    low.fill(f64::INFINITY);
    high.fill(f64::NEG_INFINITY);
    for point in points.clone() {
        for j in 0..width {
            low[j] = if low[j] < point[j] { low[j] } else { point[j] };
            high[j] = larger(high[j], point[j]);
        }
    }
    if is_leaf {
        for (i, point) in points.enumerate() {
            (0..width).for_each(|j| to.cells[j * len + i] = point[j]);
        }
        to.rows.copy_from_slice(from.rows);
        return Node { first_row, ..Node::default() };
    }

    let axis = ml_core::scores::argmax((0..width).map(|j| high[j] - low[j]));
    let values = &mut to.cells[..len];
    values.iter_mut().zip(points.clone()).for_each(|(value, point)| *value = point[axis]);
    let (below, &mut split, _) = values.select_nth_unstable_by(len / 2, f64::total_cmp);
    let mut ties_left = below.iter().filter(|&&value| value == split).count();
    let (mut left, mut right) = (0, len / 2);
    for (point, &row) in points.zip(&*from.rows) {
        let takes_tie = (point[axis] == split) & (ties_left > 0);
        let goes_left = (point[axis] < split) | takes_tie;
        let place = std::hint::select_unpredictable(goes_left, left, right);
        to.cells[place * width..][..width].copy_from_slice(point);
        to.rows[place] = row;
        ties_left -= usize::from(takes_tie);
        left += usize::from(goes_left);
        right += usize::from(!goes_left);
    }
    Node { split, axis: axis as u32, first_row }
}
