//! A product with a design and then with its transpose, for which each row is read from memory once.

use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::{Float, Matrix, with_matrix};

use crate::{Design, View, WideColumns, add_product, add_scaled, vectorised};

/// The most rows whose scores are handed over at a time.
const BLOCK: usize = 128;
/// What stays in the second-level cache between the two products.
const CACHED_CELLS: usize = 1 << 15;
const LANES: usize = 8;
/// Rows that share each load of the parameters.
const GROUP: usize = 4;

impl Design<'_> {
    /// Rows for one task: enough to outweigh clearing and merging a sum for every column. The tasks are
    /// alike, and their number is a power of two, so that a few threads share them evenly.
    pub fn rows_per_task(&self) -> usize {
        let least = ((12 * self.ncols()).max(1 << 17) / self.cells_per_row()).max(BLOCK);
        self.nrows().div_ceil(1 << (self.nrows() / least).max(1).ilog2())
    }

    /// A loss summed over all rows, and its gradient by the `parameters`, which are outputs × columns.
    ///
    /// `loss` gets some rows and their column-major scores, rows × outputs. It returns their loss and
    /// replaces each score by the derivative. Sparse features must have no extra columns.
    pub fn loss_and_gradient(
        &self,
        parameters: &DMatrix<f64>,
        loss: impl Fn(Range<usize>, &mut [f64]) -> f64 + Sync,
    ) -> (f64, DMatrix<f64>) {
        match (self.is_sparse(), parameters.nrows()) {
            (false, 1) if let Some(pass) = self.direct_pass(parameters.as_slice(), &loss) => pass,
            (false, _) => self.dense_pass(parameters, &loss),
            (true, 1) => self.sparse_pass(parameters.as_slice(), &loss),
            (true, _) => self.wide_sparse_pass(parameters, &loss),
        }
    }

    /// Adds up what `add_block` returns, and what it adds to the sums of each task.
    fn by_blocks<S: Send, B: Default>(
        &self,
        (height, outputs): (usize, usize),
        zeros: impl Fn() -> S + Sync,
        add_block: impl Fn(Range<usize>, &mut [f64], &mut B, &mut S) -> f64 + Sync,
        add: impl Fn(&mut S, &S) + Sync,
    ) -> (f64, S) {
        let part = |rows: Range<usize>| {
            let (mut total, mut sums) = (0.0, zeros());
            let (mut scores, mut buffer) = (Vec::new(), B::default());
            for start in rows.clone().step_by(height) {
                let rows = start..rows.end.min(start + height);
                scores.clear();
                scores.resize(rows.len() * outputs, 0.0);
                total += add_block(rows, &mut scores, &mut buffer, &mut sums);
            }
            (total, sums)
        };
        reduce_chunks(self.nrows(), self.rows_per_task(), part, |mut a, b| {
            add(&mut a.1, &b.1);
            (a.0 + b.0, a.1)
        })
    }

    fn dense_pass(&self, parameters: &DMatrix<f64>, loss: Loss<'_>) -> (f64, DMatrix<f64>) {
        let ((outputs, width), by_output) = (parameters.shape(), parameters.transpose());
        let height = match self.bytes_of_rows(0..self.nrows().min(1)) {
            [] => BLOCK,
            _ => (CACHED_CELLS / width).max(4 * outputs).min(BLOCK),
        };
        let add_block = |rows: Range<usize>,
                         scores: &mut [f64],
                         cells: &mut _,
                         sums: &mut Vec<_>| {
            let block = self.block(rows.clone(), None, cells);
            add_product(scores, block, (&by_output).into());
            let total = loss(rows.clone(), scores);
            add_product(sums, block.transpose(), View::column_major(scores, rows.len(), outputs));
            total
        };
        let zeros = || vec![0.0; width * outputs];
        let (total, sums) =
            self.by_blocks((height, outputs), zeros, add_block, |a, b| add_scaled(a, 1.0, b));
        (total, DMatrix::from_row_slice(outputs, width, &sums))
    }

    /// For one output, if the features are stored row after row. They then need no copy.
    fn direct_pass(&self, parameters: &[f64], loss: Loss<'_>) -> Option<(f64, DMatrix<f64>)> {
        with_matrix!(self.only_features()?, x => match x {
            Matrix::Dense(x) => Some(self.pass_over(x.as_row_major()?, parameters, loss)),
            Matrix::Sparse(_) => None,
        })
    }

    /// Each row is read on into the next, up to a whole vector, where it meets weights of zero.
    fn pass_over<F: Float>(
        &self,
        cells: &[F],
        parameters: &[f64],
        loss: Loss<'_>,
    ) -> (f64, DMatrix<f64>) {
        let (ones, width) = (self.features().start, self.origin().len());
        let padded = width.next_multiple_of(LANES);
        let [origin, weights] = [self.origin(), &parameters[ones..]]
            .map(|own| [own, &vec![0.0; padded - width]].concat());
        let (origin, weights) = (origin.as_chunks::<LANES>().0, weights.as_chunks::<LANES>().0);
        let level: f64 = parameters[..ones].iter().sum();
        let height = (CACHED_CELLS / width).clamp(1, BLOCK).next_multiple_of(GROUP);
        let add_block = |rows: Range<usize>,
                         scores: &mut [f64],
                         last: &mut Vec<F>,
                         sums: &mut Vec<f64>| {
            let (start, end) = (rows.start * width, rows.end * width);
            let block = cells.get(start..end + padded - width).unwrap_or_else(|| {
                *last = [&cells[start..end], &[F::ZERO; LANES]].concat();
                last
            });
            // The last row fills up the last group.
            let count = rows.len();
            let row = |i: usize| block[i.min(count - 1) * width..][..padded].as_chunks::<LANES>().0;
            vectorised(
                #[inline(always)]
                || {
                    for (i, scores) in (0..).step_by(GROUP).zip(scores.chunks_mut(GROUP)) {
                        let found = shifted_dots(
                            [row(i), row(i + 1), row(i + 2), row(i + 3)],
                            origin,
                            weights,
                        );
                        scores.iter_mut().zip(found).for_each(|(score, own)| *score = level + own);
                    }
                },
            );
            let (total, (intercept, sums)) = (loss(rows, scores), sums.split_at_mut(ones));
            intercept.iter_mut().for_each(|sum| *sum += scores.iter().sum::<f64>());
            vectorised(
                #[inline(always)]
                || {
                    for i in (0..count).step_by(GROUP) {
                        let slopes =
                            std::array::from_fn(|k| scores.get(i + k).copied().unwrap_or(0.0));
                        let (rows, next) = (
                            [row(i), row(i + 1), row(i + 2), row(i + 3)],
                            cells.get(end + i * width..),
                        );
                        add_shifted(
                            sums.as_chunks_mut().0,
                            slopes,
                            rows,
                            origin,
                            next.unwrap_or_default(),
                        );
                    }
                },
            );
            total
        };
        let zeros = || vec![0.0; ones + padded];
        let (total, sums) =
            self.by_blocks((height, 1), zeros, add_block, |a, b| add_scaled(a, 1.0, b));
        (total, DMatrix::from_row_slice(1, ones + width, &sums[..ones + width]))
    }

    fn sparse_pass(&self, parameters: &[f64], loss: Loss<'_>) -> (f64, DMatrix<f64>) {
        let add_block =
            |rows: Range<usize>, scores: &mut [f64], (): &mut (), sums: &mut Vec<f64>| {
                for (row, score) in rows.clone().zip(&mut *scores) {
                    let mut sum = 0.0;
                    self.for_each_sparse(row, |j, value| sum += value * parameters[j]);
                    *score = sum;
                }
                let (total, sums) = (loss(rows.clone(), scores), &mut sums[..]);
                for (row, &slope) in rows.zip(&*scores) {
                    self.for_each_sparse(row, |j, value| sums[j] += value * slope);
                }
                total
            };
        let zeros = || vec![0.0; parameters.len()];
        let (total, sums) =
            self.by_blocks((BLOCK, 1), zeros, add_block, |a, b| add_scaled(a, 1.0, b));
        (total, DMatrix::from_vec(1, parameters.len(), sums))
    }

    fn wide_sparse_pass(&self, parameters: &DMatrix<f64>, loss: Loss<'_>) -> (f64, DMatrix<f64>) {
        let ((outputs, width), columns) = (parameters.shape(), WideColumns::new(parameters));
        let add_block =
            |rows: Range<usize>, scores: &mut [f64], (): &mut (), sums: &mut WideColumns| {
                let (height, mut own) = (rows.len(), columns.column_of_zeros());
                vectorised(
                    #[inline(always)]
                    || {
                        for (i, row) in rows.clone().enumerate() {
                            own.fill(0.0);
                            columns.combine(self, row, &mut own);
                            (0..outputs).for_each(|k| scores[k * height + i] = own[k]);
                        }
                    },
                );
                let total = loss(rows.clone(), scores);
                vectorised(
                    #[inline(always)]
                    || {
                        for (i, row) in rows.enumerate() {
                            (0..outputs).for_each(|k| own[k] = scores[k * height + i]);
                            sums.add_outer_product(self, row, &own);
                        }
                    },
                );
                total
            };
        let zeros = || WideColumns::zeros(outputs, width);
        let (total, sums) = self.by_blocks((BLOCK, outputs), zeros, add_block, WideColumns::add);
        (total, sums.to_matrix())
    }
}

type Lanes<F> = [F; LANES];

/// Σ (cell − origin) × weight for each row.
#[inline(always)]
fn shifted_dots<F: Float>(
    rows: [&[Lanes<F>]; GROUP],
    origin: &[Lanes<f64>],
    weights: &[Lanes<f64>],
) -> [f64; GROUP] {
    let mut sums = [[0.0; LANES]; GROUP];
    for (at, (origin, weights)) in origin.iter().zip(weights).enumerate() {
        for i in 0..GROUP {
            prefetch(rows[i], at + 16);
            for k in 0..LANES {
                sums[i][k] += (rows[i][at][k].to_f64() - origin[k]) * weights[k];
            }
        }
    }
    // A copy, so that the loop above keeps its sums in registers.
    std::hint::black_box(sums)
        .map(|[a, b, c, d, e, f, g, h]| ((a + e) + (c + g)) + ((b + f) + (d + h)))
}

/// Adds each row, less the origin and times its factor. The `next` rows arrive meanwhile.
#[inline(always)]
fn add_shifted<F: Float>(
    sums: &mut [Lanes<f64>],
    factors: [f64; GROUP],
    rows: [&[Lanes<F>]; GROUP],
    origin: &[Lanes<f64>],
    next: &[F],
) {
    for (at, (sums, origin)) in sums.iter_mut().zip(origin).enumerate() {
        let mut own = *sums;
        for i in 0..GROUP {
            prefetch(next, (at * GROUP + i) * LANES);
            for k in 0..LANES {
                own[k] += factors[i] * (rows[i][at][k].to_f64() - origin[k]);
            }
        }
        *sums = own;
    }
}

type Loss<'a> = &'a (dyn Fn(Range<usize>, &mut [f64]) -> f64 + Sync);
