//! The distance between every two rows.

use ml_core::memory::on_huge_pages;
use ml_core::settings::Settings;
use ml_core::{Context, Error, Features, Float, Result, check, sparse_row};
use ml_linalg::{aligned, vectorised};
use rayon::prelude::*;

use crate::NearestNeighbors;
use crate::index::check_rows;
use crate::metric::Distance;
use crate::points::Points;

impl NearestNeighbors {
    /// The distances between all rows by this metric: from row 1 to row 0, from row 2 to rows 0 and 1,
    /// and so on. They take 4 × rows² bytes, so the caller must limit the rows.
    pub fn pairwise_distances<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        self.pairwise_distances_with(x, &Context::new())
    }

    /// [`pairwise_distances`](Self::pairwise_distances) with cancellation.
    pub fn pairwise_distances_with<'a>(
        &self,
        x: impl Into<Features<'a>>,
        context: &Context<'_>,
    ) -> Result<Vec<f64>> {
        let x = x.into();
        let all = self.lineup(x)?;
        let (mut distances, count) =
            (Vec::<f64>::new(), x.nrows().saturating_mul(x.nrows() - 1) / 2);
        distances.try_reserve_exact(count).map_err(|_| {
            Error::Unsupported(format!("there is not enough memory for {count} distances"))
        })?;
        // Reserving has shown that there is room, and fresh zeros cost nothing until they are written.
        drop(distances);
        let mut distances = on_huge_pages(vec![0.0; count]);
        let mut rest = &mut distances[..];
        let mut runs: Vec<_> = (0..x.nrows()).filter_map(|row| rest.split_off_mut(..row)).collect();
        // A stretch of places stays in the cache while several rows meet it.
        let stretch = ((1 << 15) / x.ncols()).next_multiple_of(TILE).max(TILE);
        let stretch = if all.tiles.is_empty() { x.nrows() } else { stretch };
        runs.par_chunks_mut(TILE).try_for_each(|runs| {
            for start in (0..runs[0].len() + TILE).step_by(stretch) {
                for out in runs.iter_mut().filter(|out| out.len() > start) {
                    let row = out.len();
                    all.distances(row, start, &mut out[start..row.min(start + stretch)]);
                }
            }
            runs.iter().try_for_each(|out| check::no_overflow(&**out)).and(context.check())
        })?;
        Ok(distances)
    }

    /// A function that gives the distance between any two rows of `x`, by their numbers.
    #[doc(hidden)]
    pub fn distance_between(
        &self,
        x: Features<'_>,
    ) -> Result<impl Fn(usize, usize) -> f64 + use<>> {
        let (distance, points) = self.measured(x)?;
        Ok(move |a, b| between(distance, &points, [a, b]))
    }

    /// All rows of `x`, in their order.
    #[doc(hidden)]
    pub fn lineup(&self, x: Features<'_>) -> Result<Lineup> {
        let (distance, points) = self.measured(x)?;
        let has_tiles = !x.is_sparse() && distance != Distance::Precomputed;
        let tiles = if has_tiles { tiles(points.view()) } else { Vec::new() };
        Ok(Lineup { distance, points, tiles, rows: (0..x.nrows()).collect() })
    }

    /// Checks the settings and rows, and gives them in the form that keys are computed from.
    fn measured(&self, x: Features<'_>) -> Result<(Distance, Points)> {
        self.check_used()?;
        let distance = Distance::new(self.metric, self.p)?;
        if x.nrows() == 0 || x.ncols() == 0 {
            return Err(Error::Empty("cells"));
        } else if x.is_sparse() && distance == Distance::Precomputed {
            let fault = "every distance is needed, so precomputed ones must be dense";
            return Err(Error::Unsupported(fault.to_owned()));
        }
        x.check_finite()?;
        check_rows(x, distance)?;
        let is_cosine = distance == Distance::Cosine;
        Ok((distance, if is_cosine { Points::directions(x) } else { Points::new(x) }))
    }
}

/// Rows that one row after another is measured against.
#[derive(Debug)]
pub struct Lineup {
    distance: Distance,
    points: Points,
    /// Empty unless the rows are dense coordinates.
    tiles: Vec<Vec<f64>>,
    /// The row at each place.
    rows: Vec<usize>,
}

impl Lineup {
    /// What a start of [`distances`](Self::distances) is a multiple of.
    pub const STEP: usize = TILE;

    /// Fills `out` with the distances from any `row` to the places from `start` on.
    pub fn distances(&self, row: usize, start: usize, out: &mut [f64]) {
        let Self { distance, points, tiles, rows } = self;
        if tiles.is_empty() {
            let pairs = out.iter_mut().zip(&rows[start..]);
            return pairs.for_each(|(out, &other)| *out = between(*distance, points, [row, other]));
        }
        let (mut own, mut keys) = (vec![0.0; points.view().ncols()], [0.0; TILE]);
        points.view().copy_rows(row..row + 1, &mut own);
        vectorised(
            #[inline(always)]
            || {
                for (out, tile) in out.chunks_mut(TILE).zip(&tiles[start / TILE..]) {
                    distance.keys(&own, tile, &mut keys);
                    out.iter_mut().zip(keys).for_each(|(out, key)| *out = distance.of_key(key));
                }
            },
        );
    }

    /// Takes out the row at this `place`, to which the last one moves.
    pub fn swap_remove(&mut self, place: usize) -> usize {
        let last = self.rows.len() - 1;
        for column in (0..self.tiles.first().map_or(0, Vec::len)).step_by(TILE) {
            self.tiles[place / TILE][column + place % TILE] =
                self.tiles[last / TILE][column + last % TILE];
        }
        self.rows.swap_remove(place)
    }
}

fn between(distance: Distance, points: &Points, [a, b]: [usize; 2]) -> f64 {
    fn key<F: Float>(distance: Distance, cells: &[F], width: usize, rows: [usize; 2]) -> f64 {
        let [a, b] = rows.map(|row| &cells[row * width..][..width]);
        match distance {
            Distance::Precomputed => a[rows[1]].to_f64() + 0.0,
            _ => distance.key(a.iter().zip(b).map(|(a, b)| (a.to_f64(), b.to_f64()))),
        }
    }
    distance.of_key(match points {
        Points::Single(cells, width) => key(distance, cells, *width, [a, b]),
        Points::Double(cells, width) => key(distance, cells, *width, [a, b]),
        Points::Sparse(x) => distance.key(aligned(sparse_row(x, a), sparse_row(x, b))),
    })
}

const TILE: usize = 32;

/// Runs of [`TILE`] rows, each stored column after column and padded with zeros.
fn tiles(x: Features<'_>) -> Vec<Vec<f64>> {
    let mut tiles = vec![vec![0.0; TILE * x.ncols()]; x.nrows().div_ceil(TILE)];
    for row in 0..x.nrows() {
        x.for_each_stored(row, |j, cell| tiles[row / TILE][j * TILE + row % TILE] = cell);
    }
    tiles
}
