//! The distances from all rows to a few centres, by which new ones are placed.

use std::ops::Range;

use ml_core::parallel::reduce_chunks;
use ml_linalg::vectorised;
use rayon::prelude::*;

use super::{BLOCK, BLOCKS_PER_TASK, Centers, Picked, Rounded, Table, keeps_digits};

impl Table<'_> {
    /// Calls `visit(first row, center, squared distances)` for each centre and each block of `rows`.
    /// The distances are rough, but 0 exactly where the row is the centre.
    fn for_each_distance(
        &self,
        (centers, rounded): (&Centers, &Rounded),
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let (mut products, mut buffer, error) = (Vec::new(), Vec::new(), self.error_bound());
        let (mut distances, square) =
            (vec![f64::NAN; centers.len() * BLOCK], self.unit * self.unit);
        for start in rows.clone().step_by(self.height) {
            let (len, mut doubtful) = (self.height.min(rows.end - start), [false; BLOCK]);
            if let Some(block) = self.block(Picked::From(start), len, &mut buffer) {
                products.resize(centers.len() * len, 0.0);
                block.dot_products(&rounded.cells, &mut products);
                let offsets = &block.offsets()[..len];
                let tiles = products.chunks_exact(len).zip(distances.chunks_exact_mut(BLOCK));
                vectorised(
                    #[inline(always)]
                    || {
                        for ((products, out), offset) in tiles.zip(&rounded.offsets) {
                            for i in 0..len {
                                let distance = -2.0 * (offset + products[i] + offsets[i]);
                                let sure = distance > 16.0 * error(-2.0 * offsets[i], distance);
                                doubtful[i] |= !sure;
                                out[i] = f64::from(distance) * square;
                            }
                        }
                    },
                );
            } else if let Some(wide) = &rounded.wide {
                let mut scores = wide.column_of_zeros();
                vectorised(
                    #[inline(always)]
                    || {
                        for (i, &norm) in self.norms[start..start + len].iter().enumerate() {
                            scores.fill(0.0);
                            wide.combine(&self.design, start + i, &mut scores);
                            for (out, score) in distances.chunks_exact_mut(BLOCK).zip(&scores) {
                                out[i] = norm - 2.0 * score;
                                doubtful[i] |= !keeps_digits(out[i], norm);
                            }
                        }
                    },
                );
            }
            for i in (0..len).filter(|&i| doubtful[i]) {
                let exact = centers.squared_distances(self.x, start + i, &mut buffer);
                exact.iter().enumerate().for_each(|(c, &exact)| distances[c * BLOCK + i] = exact);
            }
            let each = distances.chunks_exact(BLOCK).enumerate();
            each.for_each(|(center, distances)| visit(start, center, &distances[..len]));
        }
    }

    /// The inertia if each of `candidates` in turn joined the centres that are `nearest` away, squared.
    pub(in crate::k_means) fn inertia_with_each(
        &self,
        candidates: &Centers,
        nearest: &[f64],
    ) -> Vec<f64> {
        let rounded = self.round(candidates);
        let part = |rows| {
            let (mut sums, mut terms) = (vec![0.0; candidates.len()], [0.0; BLOCK]);
            self.for_each_distance((candidates, &rounded), rows, |start, center, distances| {
                let len = distances.len();
                for ((term, &new), &old) in terms.iter_mut().zip(distances).zip(&nearest[start..]) {
                    *term = if new < old { new } else { old };
                }
                sums[center] += self.weighted_sum(Picked::From(start), &terms[..len]);
            });
            sums
        };
        let add = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        reduce_chunks(self.x.nrows(), BLOCKS_PER_TASK * self.height, part, add)
    }

    /// Lowers each row's squared distance in `nearest` to that from any of `centers`.
    pub(in crate::k_means) fn lower(&self, centers: &Centers, nearest: &mut [f64]) {
        let (rounded, task) = (self.round(centers), BLOCKS_PER_TASK * self.height);
        nearest.par_chunks_mut(task).enumerate().for_each(|(index, nearest)| {
            let rows = index * task..index * task + nearest.len();
            self.for_each_distance((centers, &rounded), rows, |start, _, distances| {
                let pairs = nearest[start % task..].iter_mut().zip(distances);
                pairs.for_each(|(old, new)| *old = old.min(*new));
            });
        });
    }
}
