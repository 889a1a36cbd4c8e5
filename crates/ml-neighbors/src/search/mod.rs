//! The search methods, and the list of results that they all fill.

mod brute;
mod kd_tree;
mod sparse;

use std::ops::Range;

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::{Features, Result, check};
use rayon::prelude::*;

use crate::metric::Distance;
use crate::points::Points;
use brute::Screen;
pub(crate) use kd_tree::KdTree;
pub use kd_tree::{PointTree, Subtree};
use sparse::Postings;

/// A row of the index, as found for some query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbor {
    /// The number of the row.
    pub index: usize,
    /// Its distance from the query.
    pub distance: f64,
}

/// The first `count` rows, by key and then by number, whose key is at most `key`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) count: usize,
    pub(crate) key: f64,
}

/// The points, laid out for one way of searching them.
#[derive(Debug, Clone)]
pub(crate) enum Method {
    KdTree(KdTree),
    /// Dense brute force, which a screen speeds up for some metrics.
    Dense(Points, Option<Screen>),
    /// The same for sparse rows.
    Sparse(CsrMatrix<f64>, Option<Postings>),
}

impl Method {
    pub(crate) fn brute_force(points: Points, distance: Distance) -> Self {
        if let Points::Sparse(x) = points {
            let postings = Postings::new(&x, distance);
            return Self::Sparse(x, postings);
        }
        let screen = Screen::new(points.view(), distance);
        Self::Dense(points, screen)
    }

    /// The number of points and their width.
    pub(crate) fn shape(&self) -> (usize, usize) {
        match self {
            Self::KdTree(tree) => tree.shape(),
            Self::Dense(points, _) => (points.view().nrows(), points.view().ncols()),
            Self::Sparse(x, _) => (x.nrows(), x.ncols()),
        }
    }

    /// A copy of the points, in their first order.
    pub(crate) fn to_points(&self) -> Points {
        match self {
            Self::KdTree(tree) => Points::Double(tree.to_rows(), tree.shape().1),
            Self::Dense(points, _) => points.clone(),
            Self::Sparse(x, _) => Points::Sparse(x.clone()),
        }
    }
}

/// One search of finite `queries`, of the same width as the points.
pub(crate) struct Search<'a> {
    pub(crate) distance: Distance,
    pub(crate) queries: Features<'a>,
    pub(crate) wanted: Wanted,
}

/// Takes the number of a query and what was found for it.
type Deliver<'a> = &'a mut dyn FnMut(usize, &mut Found);

impl Search<'_> {
    /// What `summarise` makes of each query's neighbours.
    pub(crate) fn run<T: Send>(
        &self,
        method: &Method,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let order = self.order(method);
        // Results are exact, so the size of a block may follow the number of threads.
        let block = order.len().div_ceil(4 * rayon::current_num_threads()).next_multiple_of(8);
        let block = block.clamp(16, 256);
        let search_block = |(index, queries): (usize, &[u32])| {
            let (mut summaries, mut finite) = (Vec::with_capacity(queries.len()), Ok(()));
            self.search_block(method, index * block, queries, &mut |query, found| {
                let neighbors = found.finish(self.distance);
                if let Err(error) = check::no_overflow(neighbors.last().map(|last| &last.distance))
                {
                    finite = Err(error);
                } else {
                    summaries.push(summarise(query, neighbors));
                }
            });
            finite.map(|()| summaries)
        };
        let blocks: Vec<Vec<T>> =
            order.par_chunks(block).enumerate().map(search_block).collect::<Result<_>>()?;
        let mut summaries: Vec<Option<T>> = order.iter().map(|_| None).collect();
        for (&query, summary) in order.iter().zip(blocks.into_iter().flatten()) {
            summaries[query as usize] = Some(summary);
        }
        // Unlike `flatten`, this collects in place.
        Ok(summaries.into_iter().map_while(|summary| summary).collect())
    }

    /// The numbers of the queries, in the order in which to answer them. Only the tree changes it.
    fn order(&self, method: &Method) -> Vec<u32> {
        match method {
            Method::KdTree(tree) => tree.spatial_order(self.queries),
            _ => (0..self.queries.nrows() as u32).collect(),
        }
    }

    fn search_block(&self, method: &Method, start: usize, queries: &[u32], deliver: Deliver<'_>) {
        let rows: Range<usize> = start..start + queries.len();
        match method {
            _ if self.distance == Distance::Precomputed => {
                let mut found = Found::new(self.wanted);
                for query in rows {
                    found.clear();
                    // Adding 0 makes −0 positive, as ranks need.
                    self.queries.for_each_stored(query, |row, key| found.offer(key + 0.0, row));
                    deliver(query, &mut found);
                }
            }
            Method::KdTree(tree) => tree.search(self, queries, deliver),
            Method::Dense(points, screen) => {
                brute::search(self, points.view(), screen.as_ref(), rows, deliver)
            }
            Method::Sparse(x, postings) => {
                sparse::search(self, x, postings.as_ref(), rows, deliver)
            }
        }
    }
}

/// The best rows so far for one query. Until it is finished, the distances are keys.
pub(crate) struct Found {
    wanted: Wanted,
    rows: Vec<Neighbor>,
    /// What a row must come before to be of interest.
    bar: Neighbor,
}

impl Found {
    /// Up to this many rows are kept in order; more are gathered and pruned in batches.
    const MOST_SORTED: usize = 48;

    fn new(wanted: Wanted) -> Self {
        Self { wanted, rows: Vec::new(), bar: Neighbor { index: usize::MAX, distance: wanted.key } }
    }

    fn clear(&mut self) {
        self.rows.clear();
        self.bar = Neighbor { index: usize::MAX, distance: self.wanted.key };
    }

    /// Whether a row with this key and number could still be among those wanted.
    #[inline(always)]
    fn admits(&self, key: f64, index: usize) -> bool {
        key <= self.bar.distance && (key < self.bar.distance || index < self.bar.index)
    }

    /// The largest key that may be admitted, for a search that meets rows in order of their numbers.
    #[inline]
    fn limit_in_order(&self) -> f64 {
        let unbeatable = self.bar.distance == 0.0 && self.bar.index != usize::MAX;
        if unbeatable { f64::NEG_INFINITY } else { self.bar.distance }
    }

    #[inline(always)]
    fn offer(&mut self, key: f64, index: usize) {
        if !self.admits(key, index) {
            return;
        }
        let (count, new) = (self.wanted.count, Neighbor { index, distance: key });
        if self.rows.len() < count || count > Self::MOST_SORTED {
            self.rows.push(new);
        }
        if count <= Self::MOST_SORTED {
            let last = self.rows.len() - 1;
            self.rows[last] = new;
            settle(&mut self.rows);
            self.bar = self.rows.get(count - 1).copied().unwrap_or(self.bar);
        } else if self.rows.len() / 2 >= count {
            self.bar = *self.rows.select_nth_unstable_by_key(count - 1, rank).1;
            self.rows.truncate(count);
        }
    }

    fn finish(&mut self, distance: Distance) -> &[Neighbor] {
        if self.wanted.count > Self::MOST_SORTED {
            sort(&mut self.rows);
            self.rows.truncate(self.wanted.count);
        }
        self.rows.iter_mut().for_each(|row| row.distance = distance.of_key(row.distance));
        &self.rows
    }
}

/// Sorts by [`rank`]. Many rows are first dealt into as many equal ranges of their keys, which leaves few to compare.
fn sort(rows: &mut [Neighbor]) {
    if rows.len() < 128 {
        return rows.sort_unstable_by_key(rank);
    }
    let last = rows.len() - 1;
    let scale = last as f64 / rows.iter().map(|row| row.distance).fold(0.0, f64::max);
    let range = |row: &Neighbor| ((row.distance * scale) as usize).min(last);
    let (mut starts, mut fullest) = (vec![0; rows.len()], 0);
    rows.iter().for_each(|row| starts[range(row)] += 1);
    starts.iter_mut().fold(0, |start, own| {
        fullest = fullest.max(*own);
        start + std::mem::replace(own, start)
    });
    if fullest > 32 || !scale.is_normal() {
        return rows.sort_unstable_by_key(rank);
    }
    let unsorted = rows.to_vec();
    for row in unsorted {
        rows[starts[range(&row)]] = row;
        starts[range(&row)] += 1;
    }
    for at in 1..rows.len() {
        settle(&mut rows[..=at]);
    }
}

/// Moves the last of the `rows` to its place among the others, which are in order.
#[inline(always)]
fn settle(rows: &mut [Neighbor]) {
    let mut place = rows.len() - 1;
    let new = rows[place];
    while place > 0 && rank(&new) < rank(&rows[place - 1]) {
        rows[place] = rows[place - 1];
        place -= 1;
    }
    rows[place] = new;
}

/// Orders by key and then by number: keys are not negative, so their bits are in their order.
#[inline(always)]
fn rank(row: &Neighbor) -> u128 {
    u128::from(row.distance.to_bits()) << 64 | row.index as u128
}
