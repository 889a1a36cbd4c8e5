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
        let (distance, points) = self.measured(x)?;
        if distance == Distance::Precomputed {
            let between = between(distance, points);
            let pairs = (0..x.nrows()).flat_map(|row| (0..row).map(move |other| (row, other)));
            return Ok(pairs.map(|(row, other)| between(row, other)).collect());
        }
        let (mut distances, count) =
            (Vec::<f64>::new(), x.nrows().saturating_mul(x.nrows() - 1) / 2);
        distances.try_reserve_exact(count).map_err(|_| {
            Error::Unsupported(format!("there is not enough memory for {count} distances"))
        })?;
        // Reserving has shown that there is room, and fresh zeros cost nothing until they are written.
        drop(distances);
        let mut distances = on_huge_pages(vec![0.0; count]);
        let tiles = if x.is_sparse() { Vec::new() } else { tiles(points.view()) };
        let mut rest = &mut distances[..];
        let runs: Vec<_> = (0..x.nrows()).filter_map(|row| rest.split_off_mut(..row)).collect();
        runs.into_par_iter().with_min_len(64).try_for_each(|out| {
            if let Points::Sparse(x) = &points {
                let own = sparse_row(x, out.len());
                let keys = out.iter_mut().enumerate();
                keys.for_each(|(other, key)| {
                    *key = distance.key(aligned(own, sparse_row(x, other)))
                });
            } else {
                let (mut own, mut keys) = (vec![0.0; x.ncols()], [0.0; TILE]);
                points.view().copy_rows(out.len()..out.len() + 1, &mut own);
                for (out, tile) in out.chunks_mut(TILE).zip(&tiles) {
                    vectorised(
                        #[inline(always)]
                        || distance.keys(&own, tile, &mut keys),
                    );
                    out.copy_from_slice(&keys[..out.len()]);
                }
            }
            out.iter_mut().for_each(|key| *key = distance.of_key(*key));
            check::no_overflow(&*out).and(context.check())
        })?;
        Ok(distances)
    }

    /// A function that gives the distance between any two rows of `x`, by their numbers.
    #[doc(hidden)]
    pub fn distance_between(
        &self,
        x: Features<'_>,
    ) -> Result<impl Fn(usize, usize) -> f64 + use<>> {
        self.measured(x).map(|(distance, points)| between(distance, points))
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

fn between(distance: Distance, points: Points) -> impl Fn(usize, usize) -> f64 {
    fn key<F: Float>(distance: Distance, cells: &[F], width: usize, rows: [usize; 2]) -> f64 {
        let [a, b] = rows.map(|row| &cells[row * width..][..width]);
        match distance {
            Distance::Precomputed => a[rows[1]].to_f64() + 0.0,
            _ => distance.key(a.iter().zip(b).map(|(a, b)| (a.to_f64(), b.to_f64()))),
        }
    }
    move |a, b| {
        distance.of_key(match &points {
            Points::Single(cells, width) => key(distance, cells, *width, [a, b]),
            Points::Double(cells, width) => key(distance, cells, *width, [a, b]),
            Points::Sparse(x) => distance.key(aligned(sparse_row(x, a), sparse_row(x, b))),
        })
    }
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
