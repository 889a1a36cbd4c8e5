//! The distance between every two rows.

use ml_core::memory::on_huge_pages;
use ml_core::settings::Settings;
use ml_core::{Context, Error, Features, Result, check, sparse_row};
use ml_linalg::{aligned, vectorised};
use rayon::prelude::*;

use crate::NearestNeighbors;
use crate::index::check_squares_in_range;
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
        self.check_used()?;
        let (x, distance) = (x.into(), Distance::new(self.metric, self.p)?);
        if x.nrows() == 0 || x.ncols() == 0 {
            return Err(Error::Empty("cells"));
        }
        x.check_finite()?;
        if distance == Distance::Euclidean {
            check_squares_in_range(x)?;
        }
        let points =
            if distance == Distance::Cosine { Points::directions(x) } else { Points::new(x) };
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
