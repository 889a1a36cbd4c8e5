//! Weighted sums of squares and products over all rows, in one parallel pass.

mod scattered;
mod tiled;

use std::ops::Range;

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::reduce_chunks;
use ml_core::{Error, Features, Result, check};

use self::tiled::{TiledGram, WIDEST_WHOLE};
use crate::product::{WORK_PER_TASK, writable};
use crate::{Design, triangle};

/// `a`ᵀ × `a`, at half the cost of a general product and exactly symmetric.
pub fn self_product<'a>(a: impl Into<Features<'a>>) -> DMatrix<f64> {
    let a = a.into();
    Design::shifted(a, vec![0.0; a.ncols()]).gram(None)
}

/// `a` × `a`ᵀ, likewise.
pub fn row_products(a: &DMatrix<f64>) -> DMatrix<f64> {
    Features::row_major(a.as_slice(), a.nrows()).map_or(DMatrix::zeros(0, 0), self_product)
}

impl Design<'_> {
    /// Dᵀ diag(`weights`) D, for this matrix D. Cells that are not finite show in the result.
    pub fn gram(&self, weights: Option<&[f64]>) -> DMatrix<f64> {
        let (width, full) = (self.ncols(), self.full_columns());
        let scattered_cost = scattered::cost(self.cells_per_row(), full.len());
        let scatter = self.is_sparse() && scattered_cost < width * width;
        let row_cost = if scatter { scattered_cost } else { width * width };
        // Each task also clears and merges a whole result. Threads can share a large one.
        let least_rows = if width > WIDEST_WHOLE && !scatter { 1 << 15 } else { 2048 };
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
        let tiled = TiledGram { design: self, rows: rows.clone(), weights };
        if self.ncols() > 0
            && let Some(sum) = pulp::Arch::new().dispatch(tiled)
        {
            return sum;
        }
        let (mut sum, mut buffer) = (triangle::square_of_zeros(self.ncols()), Vec::new());
        for start in rows.clone().step_by(BLOCK) {
            let block = self.block(start..rows.end.min(start + BLOCK), weights, &mut buffer);
            triangle::add_product(writable(&mut sum), block.0.transpose(), block.0);
        }
        sum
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
