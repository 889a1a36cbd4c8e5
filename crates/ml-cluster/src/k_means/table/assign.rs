//! The nearest centre of each row.

use std::ops::Range;

use ml_core::parallel::reduce_chunks;
use ml_core::scores::argmax;
use ml_linalg::{PackedRows, TwoNearest, WideColumns, vectorised};
use rayon::prelude::*;

use super::{BLOCK, BLOCKS_PER_TASK, Centers, LARGEST, Picked, Table, keeps_digits};

impl Table<'_> {
    /// Gives each row its nearest centre, and returns a rough inertia.
    pub(in crate::k_means) fn assign(&self, centers: &Centers, labels: &mut [u32]) -> f64 {
        self.assign_some(Picked::From(0), centers, labels)
    }

    /// The same for as many of these `rows` as there are `labels`.
    pub(in crate::k_means) fn assign_some(
        &self,
        rows: Picked<'_>,
        centers: &Centers,
        labels: &mut [u32],
    ) -> f64 {
        let (height, task_rows) = (self.height, BLOCKS_PER_TASK * self.height);
        let rounded = self.round(centers);
        // Products with a centre that is so far out could overflow.
        let in_range = rounded.offsets.iter().all(|&offset| offset > -LARGEST);
        // With fewer cells, a doubtful row is measured against all centres as quickly.
        let is_large = rounded.cells.len() >= 4096 && centers.len() >= 16;
        let packed = is_large.then(|| PackedRows::new(&rounded.cells, self.x.ncols()));
        let task = |(index, labels): (usize, &mut [u32])| {
            let (mut found, mut buffer, mut inertia) = (TwoNearest::default(), Vec::new(), 0.0);
            for (start, labels) in
                (index * task_rows..).step_by(height).zip(labels.chunks_mut(height))
            {
                let rows = rows.skip(start);
                let distances = &mut [f64::NAN; BLOCK][..labels.len()];
                if in_range && let Some(block) = &self.block(rows, labels.len(), &mut buffer) {
                    block.two_nearest(&rounded.cells, &rounded.offsets, &mut found);
                    labels.copy_from_slice(&found.centers[..labels.len()]);
                    vectorised(
                        #[inline(always)]
                        || self.screen(block, &found, distances),
                    );
                    if let Some(packed) = &packed {
                        self.settle_doubts((centers, packed), (rows, block), labels, distances);
                    }
                } else if let Some(wide) = &rounded.wide {
                    vectorised(
                        #[inline(always)]
                        || self.screen_sparse((wide, centers.len()), rows, labels, distances),
                    );
                }
                let mut sum = self.weighted_sum(rows, distances);
                if sum.is_nan() {
                    for (i, cell) in distances.iter_mut().enumerate().filter(|(_, d)| d.is_nan()) {
                        let nearest = centers.nearest(self.x, rows.row(i), &mut buffer);
                        (labels[i], *cell) = (nearest.0 as u32, nearest.1);
                    }
                    sum = self.weighted_sum(rows, distances);
                }
                inertia += sum;
            }
            inertia
        };
        labels.par_chunks_mut(task_rows).enumerate().map(task).collect::<Vec<f64>>().iter().sum()
    }

    /// Measures each row of a `block` whose distance is NaN against the few centres that may be its nearest.
    fn settle_doubts(
        &self,
        (centers, packed): (&Centers, &PackedRows<f32>),
        (rows, block): (Picked<'_>, &PackedRows<f32>),
        labels: &mut [u32],
        distances: &mut [f64],
    ) {
        let (width, offsets) = (self.x.ncols(), block.offsets());
        let is_doubtful = |&i: &usize| distances[i].is_nan() && -2.0 * offsets[i] < LARGEST;
        let places: Vec<usize> = (0..labels.len()).filter(is_doubtful).collect();
        let mut cells = vec![0.0; places.len() * width];
        for (&i, out) in places.iter().zip(cells.chunks_exact_mut(width)) {
            self.x.copy_rows(rows.row(i)..rows.row(i) + 1, out);
        }
        let (mut limits, mut pairs) = (vec![f64::INFINITY; places.len()], Vec::new());
        packed.screen(&self.narrow(&cells), &limits.clone(), |at, center, [low, high]| {
            pairs.push((at, center, low));
            limits[at] = limits[at].min(high);
            limits[at]
        });
        for (at, center, _) in pairs.into_iter().filter(|pair| pair.2 <= limits[pair.0]) {
            let gaps = cells[at * width..].iter().zip(centers.get(center)).map(|(a, b)| a - b);
            let (distance, i) = (gaps.map(|gap| gap * gap).sum::<f64>(), places[at]);
            if distances[i].is_nan() || distance < distances[i] {
                (labels[i], distances[i]) = (center as u32, distance);
            }
        }
    }

    /// As [`screen`](Self::screen), for sparse `rows` and so many centres.
    #[inline(always)]
    fn screen_sparse(
        &self,
        (wide, count): (&WideColumns, usize),
        rows: Picked<'_>,
        labels: &mut [u32],
        distances: &mut [f64],
    ) {
        let (mut scores, share) =
            (wide.column_of_zeros(), 8.0 * (self.x.ncols() + 8) as f64 * f64::EPSILON);
        for (at, (label, out)) in labels.iter_mut().zip(distances).enumerate() {
            let row = rows.row(at);
            scores.fill(0.0);
            wide.combine(&self.design, row, &mut scores);
            let (scores, norm) = (&mut scores[..count], self.norms[row]);
            let (best, is_finite) =
                (argmax(scores.iter().copied()), scores.iter().all(|own| own.is_finite()));
            let near = norm - 2.0 * std::mem::replace(&mut scores[best], f64::NEG_INFINITY);
            let next = norm
                - 2.0 * scores.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a });
            if is_finite
                && keeps_digits(near, norm)
                && (1.0 - share) * next - near > share * (norm + near)
            {
                (*label, *out) = (best as u32, near);
            }
        }
    }

    /// Gives each row its squared distance from the centre that was `found`, or NaN where there is doubt.
    #[inline(always)]
    fn screen(&self, block: &PackedRows<f32>, found: &TwoNearest, distances: &mut [f64]) {
        let (error, square) = (self.error_bound(), self.unit * self.unit);
        let scores = found.first.iter().zip(&found.second);
        for ((out, offset), (first, second)) in
            distances.iter_mut().zip(block.offsets()).zip(scores)
        {
            let norm = -2.0 * offset;
            let (near, next) = (norm - 2.0 * first, (norm - 2.0 * second).min(LARGEST));
            let doubt = error(norm, near);
            let sure = (next - near > doubt + error(norm, next)) & (near > 16.0 * doubt);
            *out = if sure { f64::from(near) * square } else { f64::NAN };
        }
    }

    /// The inertia, from the true cells, and each row's nearest centre.
    pub(in crate::k_means) fn inertia(&self, centers: &Centers) -> (f64, Vec<u32>) {
        let mut labels = vec![0; self.x.nrows()];
        let rough = self.assign(centers, &mut labels);
        let part = |rows: Range<usize>| {
            let mut cells = vec![0.0; rows.len() * self.x.ncols()];
            self.x.copy_rows(rows.clone(), &mut cells);
            let term = |(row, gaps): (usize, &mut [f64])| {
                ml_linalg::add_scaled(gaps, -1.0, centers.get(labels[row] as usize));
                self.weight(row) * ml_linalg::dot(gaps, gaps)
            };
            rows.zip(cells.chunks_exact_mut(self.x.ncols())).map(term).sum()
        };
        let inertia = match self.x.is_sparse() {
            true => rough,
            false => reduce_chunks(labels.len(), self.height, part, |a, b| a + b),
        };
        (inertia, labels)
    }
}
