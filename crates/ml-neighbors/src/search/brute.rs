//! Comparing each query with every dense point.

use std::ops::Range;

use ml_core::{Features, Float, Matrix, with_matrix};
use ml_linalg::{Design, PackedRows, vectorised};
use rayon::prelude::*;

use super::{Deliver, Found, Search};
use crate::metric::{Distance, larger};

pub(super) fn search(
    search: &Search<'_>,
    points: Features<'_>,
    screen: Option<&Screen>,
    rows: Range<usize>,
    deliver: Deliver<'_>,
) {
    let mut queries = vec![0.0; rows.len() * search.queries.ncols()];
    search.queries.copy_rows(rows.clone(), &mut queries);
    let mut found: Vec<Found> = rows.clone().map(|_| Found::new(search.wanted)).collect();
    match screen.zip(search.distance.squares_per_key()) {
        Some((screen, squares_per_key)) => {
            screen.search(search, points, squares_per_key, &queries, &mut found)
        }
        None => vectorised(
            #[inline(always)]
            || scan(search, points, &queries, &mut found),
        ),
    }
    rows.zip(&mut found).for_each(|(query, found)| deliver(query, found));
}

/// Computes every key, from tiles of points that are transposed once for all the queries.
#[inline(always)]
fn scan(search: &Search<'_>, points: Features<'_>, queries: &[f64], found: &mut [Found]) {
    const TILE: usize = 64;

    let (len, width) = (points.nrows(), points.ncols());
    let (mut memory, mut keys) = (vec![0.0; TILE * width + 8], [f64::INFINITY; TILE]);
    // A load that straddles two cache lines takes twice as long.
    let skipped = memory.as_ptr().align_offset(64).min(8);
    let tile = &mut memory[skipped..];
    for start in (0..len).step_by(TILE) {
        let height = TILE.min(len - start);
        for i in 0..height {
            points.for_each_stored(start + i, |j, cell| tile[j * height + i] = cell);
        }
        for (query, found) in queries.chunks_exact(width).zip(&mut *found) {
            search.distance.keys(query, tile, &mut keys[..height]);
            let limit = found.limit_in_order();
            if keys.iter().fold(true, |all, &key| all & (key > limit)) {
                continue;
            }
            for (i, &key) in keys[..height].iter().enumerate() {
                found.offer(key, start + i);
            }
        }
    }
}

/// The points centred, scaled into \[−1, 1\] and rounded to `f32`. Their products rule out nearly every
/// pair, with a margin for all rounding, and the keys of the rest are computed from the true cells.
#[derive(Debug, Clone)]
pub(crate) struct Screen {
    /// Runs of [`PART`](Self::PART) points.
    parts: Vec<PackedRows<f32>>,
    center: Vec<f64>,
    unit: f64,
    /// Whether the nearest by squared distance have the least keys. For the cosine, a row of zeros only seems near,
    /// and the keys of minute angles are all 0.
    ranks_as_keys: bool,
}

impl Screen {
    const PART: usize = 4096;

    /// Gives `None` unless squares bound the `distance`, or if differences between cells overflow.
    pub(super) fn new(points: Features<'_>, distance: Distance) -> Option<Self> {
        distance.squares_per_key()?;
        let (len, width) = (points.nrows(), points.ncols());
        let center = Design::centered(points, None).origin().to_vec();
        let part = |index: usize| index * Self::PART..len.min((index + 1) * Self::PART);
        let parts = || (0..len.div_ceil(Self::PART)).into_par_iter().map(part);
        let reach = |rows: Range<usize>| {
            let (mut cells, mut reach) = (vec![0.0; width], vec![0.0; width]);
            for row in rows {
                points.copy_rows(row..row + 1, &mut cells);
                vectorised(
                    #[inline(always)]
                    || {
                        for ((reach, cell), center) in reach.iter_mut().zip(&cells).zip(&center) {
                            *reach = larger(*reach, f64::abs(cell - center));
                        }
                    },
                );
            }
            reach.into_iter().fold(0.0, larger)
        };
        let unit = parts().map(reach).reduce(|| f64::MIN_POSITIVE, larger);
        let ranks_as_keys =
            distance == Distance::Euclidean || unit > 1e-140 && !has_empty_row(points);
        let screen = Self { parts: Vec::new(), center, unit, ranks_as_keys };
        let pack = |rows: Range<usize>| {
            let (mut cells, mut narrow) =
                (vec![0.0; width], Vec::with_capacity(rows.len() * width));
            for row in rows {
                points.copy_rows(row..row + 1, &mut cells);
                narrow.extend(screen.narrowed(&cells));
            }
            PackedRows::new(&narrow, width)
        };
        let parts = unit.is_finite().then(|| parts().map(pack).collect())?;
        Some(Self { parts, ..screen })
    }

    fn narrowed(&self, row: &[f64]) -> impl Iterator<Item = f32> {
        let scale = self.unit.recip();
        row.iter().zip(&self.center).map(move |(cell, center)| ((cell - center) * scale) as f32)
    }

    fn search(
        &self,
        search: &Search<'_>,
        points: Features<'_>,
        squares_per_key: f64,
        queries: &[f64],
        found: &mut [Found],
    ) {
        // A query further out than this could overflow `f32`, so it meets every point.
        const FARTHEST: f32 = 1e12;
        let width = self.center.len();
        let mut narrow: Vec<f32> =
            queries.chunks_exact(width).flat_map(|row| self.narrowed(row)).collect();
        let clear_if_far = |row: &mut [f32]| {
            let far = row.iter().any(|cell| cell.abs() > FARTHEST);
            if far {
                row.fill(0.0);
            }
            far
        };
        let far: Vec<bool> = narrow.chunks_exact_mut(width).map(clear_if_far).collect();
        let limit = |query: usize, found: &Found| match found.limit_in_order() {
            limit if far[query] && limit >= 0.0 => f64::INFINITY,
            limit => limit * squares_per_key / self.unit / self.unit,
        };
        let mut cells = vec![0.0; 4 * width];
        let mut offer = |query: usize, list: &mut Shortlist, found: &mut Found| {
            for rows in list.rows.chunks(4) {
                for (&(row, _), out) in rows.iter().zip(cells.chunks_exact_mut(width)) {
                    points.copy_rows(row..row + 1, out);
                }
                let keys = search
                    .distance
                    .few_keys(&queries[query * width..][..width], &cells[..rows.len() * width]);
                rows.iter().zip(keys).for_each(|(&(row, _), key)| found.offer(key, row));
            }
            list.rows.clear();
        };
        // Keeping the bounds in order must cost less than a key.
        let count = search.wanted.count;
        let can_wait = self.ranks_as_keys && count <= width.max(Found::MOST_SORTED);
        let list =
            |(query, found)| Shortlist::new(count, limit(query, found), can_wait && !far[query]);
        let mut lists: Vec<_> = found.iter().enumerate().map(list).collect();
        for (start, part) in (0..).step_by(Self::PART).zip(&self.parts) {
            let limits: Vec<f64> = lists.iter().map(|list| list.limit).collect();
            part.screen(&narrow, &limits, |query, point, bounds| {
                let (list, found) = (&mut lists[query], &mut found[query]);
                if list.add(start + point, bounds) {
                    offer(query, list, found);
                    list.limit = list.limit.min(limit(query, found));
                }
                list.limit
            });
        }
        for (query, (list, found)) in lists.iter_mut().zip(found).enumerate() {
            list.prune();
            offer(query, list, found);
        }
    }
}

fn has_empty_row(x: Features<'_>) -> bool {
    with_matrix!(x, x => match x {
        Matrix::Dense(x) => (0..x.nrows()).any(|i| (0..x.ncols()).all(|j| x.get(i, j).to_f64() == 0.0)),
        Matrix::Sparse(_) => true,
    })
}

/// The rows that have passed the screen for one query. Most are beaten by later ones, so their keys wait.
struct Shortlist {
    /// Each with the least that its squared distance can be.
    rows: Vec<(usize, f64)>,
    /// The least upper bounds so far, in order, for as many rows as are wanted. Empty if no key may wait.
    highs: Vec<f64>,
    /// The squared distance beyond which no row is wanted.
    limit: f64,
}

impl Shortlist {
    fn new(count: usize, limit: f64, can_wait: bool) -> Self {
        Self {
            rows: Vec::new(),
            highs: vec![f64::INFINITY; if can_wait { count } else { 0 }],
            limit,
        }
    }

    /// Says whether the keys are due, as they are where the bounds cannot tell many rows apart.
    #[inline(always)]
    fn add(&mut self, row: usize, [low, high]: [f64; 2]) -> bool {
        self.rows.push((row, low));
        let mut before = f64::NEG_INFINITY;
        for own in &mut self.highs {
            let pushed = larger(before, high);
            before = *own;
            *own = if pushed < before { pushed } else { before };
        }
        let Some(&last) = self.highs.last() else { return true };
        self.limit = self.limit.min(last);
        let room = 2 * self.highs.len() + 32;
        if self.rows.len() < 2 * room {
            return false;
        }
        self.prune();
        self.rows.len() >= room
    }

    fn prune(&mut self) {
        self.rows.retain(|&(_, low)| low <= self.limit);
    }
}
