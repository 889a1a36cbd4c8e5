//! Distances from rows to a few dense centres, without a search.
//!
//! A sparse row's is that of an empty row, corrected for the cells that it stores. That can cancel, so some rows are left in doubt.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::{Features, Matrix, Result, with_matrix};
use ml_linalg::{load_tile, vectorised};

use crate::DistanceMetric;
use crate::metric::Distance;
use crate::points::Points;

#[derive(Debug, Clone)]
pub(super) struct Shortcut {
    distance: Distance,
    /// Centres × features. For the cosine, each has length 1.
    centers: DMatrix<f64>,
    /// The key of an empty row with each.
    empty: Vec<f64>,
}

impl Shortcut {
    pub(super) fn new(centers: &DMatrix<f64>, metric: DistanceMetric) -> Result<Self> {
        let distance = Distance::new(metric, 2.0)?;
        let centers = match distance {
            Distance::Cosine => Points::directions(centers.into()).view().to_dense(),
            _ => centers.clone(),
        };
        let key = |own| distance.key((0..centers.ncols()).map(|j| (0.0, centers[(own, j)])));
        Ok(Self { distance, empty: (0..centers.nrows()).map(key).collect(), centers })
    }

    /// The negated distances, and the rows that must be measured in full instead.
    pub(super) fn scores(&self, x: Features<'_>) -> (DMatrix<f64>, Vec<usize>) {
        let scores = match self.distance {
            Distance::Euclidean if x.is_sparse() => self.corrected(x, |a, b| a * (a - 2.0 * b)),
            Distance::Manhattan if x.is_sparse() => {
                self.corrected(x, |a, b| (a - b).abs() - b.abs())
            }
            Distance::Cosine if x.is_sparse() => {
                self.corrected(Points::directions(x).view(), |a, b| -a * b)
            }
            Distance::Cosine => self.dense(Points::directions(x).view()),
            _ => self.dense(x),
        };
        let doubtful = (0..x.nrows()).filter(|&row| scores[row].is_nan()).collect();
        (scores, doubtful)
    }

    /// `correction` takes a stored cell and the centre's. A row in doubt gets NaN.
    fn corrected(
        &self,
        x: Features<'_>,
        correction: impl Fn(f64, f64) -> f64 + Sync,
    ) -> DMatrix<f64> {
        let count = self.empty.len();
        matrix_by_blocks(x.nrows(), count, 512, |rows, out| {
            for (row, keys) in rows.zip(out.chunks_exact_mut(count)) {
                keys.copy_from_slice(&self.empty);
                x.for_each_stored(row, |column, cell| {
                    let centers = &self.centers.as_slice()[column * count..];
                    keys.iter_mut()
                        .zip(centers)
                        .for_each(|(key, &own)| *key += correction(cell, own));
                });
                let least = keys.iter().copied().fold(f64::INFINITY, f64::min);
                let keeps_digits =
                    |(key, empty): (&f64, &f64)| key.is_normal() && *key > 1e-3 * empty;
                // Rounding must not choose between classes.
                let is_sure = keys.iter().zip(&self.empty).all(keeps_digits)
                    && keys.iter().filter(|&&key| key <= (1.0 + 1e-10) * least).count() == 1;
                for key in keys {
                    *key = if is_sure { -self.distance.of_key(*key) } else { f64::NAN };
                }
            }
        })
    }

    /// Exact scores, for which rows lie side by side in vector lanes. They are NaN where one overflows.
    fn dense(&self, x: Features<'_>) -> DMatrix<f64> {
        const TILE: usize = 32;
        let (count, centers) = (self.empty.len(), self.centers.transpose());
        matrix_by_blocks(x.nrows(), count, 16 * TILE, |rows, out| {
            let (mut tile, mut keys) = (vec![[0.0; TILE]; x.ncols()], [0.0; TILE]);
            vectorised(
                #[inline(always)]
                || {
                    for (start, out) in rows.step_by(TILE).zip(out.chunks_mut(TILE * count)) {
                        let rows = start..start + out.len() / count;
                        with_matrix!(x, x => if let Matrix::Dense(x) = x { load_tile(x, rows, &mut tile) });
                        for (at, center) in centers.as_slice().chunks_exact(x.ncols()).enumerate() {
                            self.distance.keys(center, tile.as_flattened(), &mut keys);
                            keys.iter_mut().for_each(|key| *key = -self.distance.of_key(*key));
                            out.chunks_exact_mut(count)
                                .zip(keys)
                                .for_each(|(row, own)| row[at] = own);
                        }
                    }
                },
            );
            let overflows = |row: &&mut [f64]| row.iter().any(|own| !own.is_finite());
            out.chunks_exact_mut(count).filter(overflows).for_each(|row| row.fill(f64::NAN));
        })
    }
}
