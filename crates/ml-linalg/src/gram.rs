//! Weighted sums of squares and products over all rows, in one parallel pass.

mod scattered;
mod tiled;

use std::ops::Range;

use ml_core::nalgebra::{DMatrix, DVector, DVectorView};
use ml_core::parallel::reduce_chunks;
use ml_core::{Error, Features, Result, check};

use self::tiled::TiledGram;
use crate::product::{WORK_PER_TASK, add_lower_self_product};
use crate::{Cholesky, Design, Qr, triangle};

impl Design<'_> {
    /// Dᵀ diag(`weights`) D, for this matrix D. Cells that are not finite show in the result.
    pub fn gram(&self, weights: Option<&[f64]>) -> DMatrix<f64> {
        let (width, full) = (self.ncols(), self.full_columns());
        let scattered_cost = scattered::cost(self.cells_per_row(), full.len());
        let scatter = self.is_sparse() && scattered_cost < width * width;
        let row_cost = if scatter { scattered_cost } else { width * width };
        // Each task also clears and merges a whole result. Threads can share a large one.
        let least_rows = if width > triangle::LONGEST_SIDE && !scatter { 8192 } else { 2048 };
        let chunk = (WORK_PER_TASK.max(least_rows * width * width) / row_cost.max(1)).min(1 << 16);
        let part = |rows| match scatter {
            true => scattered::gram(self, &full, rows, weights),
            false => self.blocked_gram(rows, weights),
        };
        let mut gram = reduce_chunks(self.nrows(), chunk, part, |a, b| a + b);
        triangle::mirror(&mut gram);
        gram
    }

    fn blocked_gram(&self, rows: Range<usize>, weights: Option<&[f64]>) -> DMatrix<f64> {
        const BLOCK: usize = 256;
        // Beyond this, the sums no longer stay in the second-level cache.
        const WIDEST_TILED: usize = 512;
        let tiled = TiledGram { design: self, rows: rows.clone(), weights };
        if self.ncols() <= WIDEST_TILED
            && let Some(sum) = pulp::Arch::new().dispatch(tiled)
        {
            return sum;
        }
        let (mut sum, mut buffer) = (triangle::square_of_zeros(self.ncols()), Vec::new());
        for start in rows.clone().step_by(BLOCK) {
            let block = self.block(start..rows.end.min(start + BLOCK), weights, &mut buffer);
            add_lower_self_product(&mut sum, block);
        }
        sum
    }

    /// A [`triangular_factor`](Self::triangular_factor) of eleven digits or more. It comes from the
    /// [`gram`](Self::gram) matrix, in a fraction of the time, if that is well conditioned.
    pub fn quick_triangular_factor(&self, weights: Option<&[f64]>) -> Result<DMatrix<f64>> {
        // Of a column's sum of squares over what the other columns leave of it.
        const MOST_INFLATION: f64 = 1e4;
        let is_tall = self.nrows() > self.ncols();
        let from_gram = |gram: DMatrix<f64>| {
            let (squares, factor) = (gram.diagonal(), Cholesky::new(gram)?);
            let is_apart = |(inverse, &square): (DVectorView<'_, f64>, &f64)| {
                square > 1e-200 && inverse.norm_squared() * square < MOST_INFLATION
            };
            let inverse = factor.inverse_lower();
            inverse.column_iter().zip(&squares).all(is_apart).then(|| factor.lower().transpose())
        };
        let quick = is_tall.then(|| self.gram(weights)).and_then(from_gram);
        quick.map_or_else(|| self.triangular_factor(weights), Ok)
    }

    /// An upper triangular R for which RᵀR is the [`gram`](Self::gram) matrix, with no more rows than
    /// columns. It comes from QR decompositions of blocks, so the condition number is never squared.
    pub fn triangular_factor(&self, weights: Option<&[f64]>) -> Result<DMatrix<f64>> {
        let part = |rows| Ok(Qr::new(self.block(rows, weights, &mut Vec::new()).to_matrix())?.r());
        let merge = |upper: Result<DMatrix<f64>>, lower: Result<DMatrix<f64>>| {
            let (upper, lower) = (upper?, lower?);
            let height = upper.nrows();
            let mut stack = upper.resize_vertically(height + lower.nrows(), 0.0);
            stack.rows_mut(height, lower.nrows()).copy_from(&lower);
            Ok(Qr::new(stack)?.r())
        };
        reduce_chunks(self.nrows(), (8 * self.ncols()).max(1024), part, merge)
    }
}

/// The weighted mean and covariance of the columns, right at any offset.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Covariance {
    /// The sum of the weights.
    pub total_weight: f64,
    /// The mean of each column.
    pub mean: DVector<f64>,
    /// The mean product of deviations: the divisor is the total weight, not one less.
    pub matrix: DMatrix<f64>,
}

impl Covariance {
    /// Makes one pass over dense or sparse rows. Fails at a cell that is not finite.
    pub fn new(x: Features<'_>, weights: Option<&[f64]>) -> Result<Self> {
        check::count(
            "weights, one for each row",
            x.nrows(),
            weights.map_or(x.nrows(), <[_]>::len),
        )?;
        let design = Design::centered(x, weights);
        let (gram, width) = (design.gram(weights), x.ncols());
        check::no_overflow(gram.as_slice()).or_else(|error| x.check_finite().and(Err(error)))?;
        let total_weight = gram[(0, 0)];
        if total_weight == 0.0 {
            return Err(Error::Empty("rows with a weight above 0"));
        }
        let rest = DVector::from_fn(width, |j, _| gram[(j + 1, 0)] / total_weight);
        let mut matrix = triangle::square_of_zeros(width);
        for (j, cells) in matrix.as_mut_slice().chunks_exact_mut(width.max(1)).enumerate() {
            let (sums, own) = (&gram.as_slice()[(j + 1) * (width + 1) + 1..], rest[j]);
            for ((cell, sum), other) in cells.iter_mut().zip(sums).zip(rest.as_slice()) {
                *cell = sum / total_weight - other * own;
            }
        }
        Ok(Self { total_weight, mean: rest + DVector::from_column_slice(design.origin()), matrix })
    }
}
