//! Triangles that have the same sums of squares and products as all rows.

use std::ops::Range;

use ml_core::Result;
use ml_core::nalgebra::{DMatrix, DVectorView};
use ml_core::parallel::reduce_chunks;

use crate::{Cholesky, Design, Qr, View, add_product, dot, solve_lower, solve_upper};

/// The factor of a `gram` matrix, if it keeps eleven digits.
fn well_conditioned(gram: DMatrix<f64>) -> Option<Cholesky> {
    // Of a column's sum of squares over what the other columns leave of it.
    const MOST_INFLATION: f64 = 1e4;
    let (squares, factor) = (gram.diagonal(), Cholesky::new(gram)?);
    let is_apart = |(inverse, &square): (DVectorView<'_, f64>, &f64)| {
        square > 1e-200 && inverse.norm_squared() * square < MOST_INFLATION
    };
    factor.inverse_lower().column_iter().zip(&squares).all(is_apart).then_some(factor)
}

impl Design<'_> {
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

    /// A [`triangular_factor`](Self::triangular_factor) of eleven digits or more, which mostly takes a fraction
    /// of the time.
    pub fn quick_triangular_factor(&self, weights: Option<&[f64]>) -> Result<DMatrix<f64>> {
        let gram = (self.nrows() > self.ncols()).then(|| self.gram(weights));
        let quick = gram.and_then(|gram| self.factor_of_gram(&gram, weights));
        quick.map_or_else(|| self.triangular_factor(weights), Ok)
    }

    /// The same from the [`gram`](Self::gram) matrix. That must be well conditioned, but for features that earlier
    /// columns give exactly, as the last of a full set of indicators is. Their rows of the factor are zero.
    pub fn factor_of_gram(
        &self,
        gram: &DMatrix<f64>,
        weights: Option<&[f64]>,
    ) -> Option<DMatrix<f64>> {
        if let Some(factor) = well_conditioned(gram.clone()) {
            return Some(factor.lower().transpose());
        }
        let (width, squares, mut lifted) = (self.ncols(), gram.diagonal(), gram.clone());
        lifted.set_diagonal(&squares.map(|own| if own == 0.0 { 1.0 } else { own * (1.0 + 1e-11) }));
        let pivots = Cholesky::new(lifted)?.lower().diagonal();
        let seems_given = |&j: &usize| {
            let is_spent = squares[j] > 1e-200 && pivots[j].powi(2) < 1e-7 * squares[j];
            self.features().contains(&j) && (squares[j] == 0.0 || is_spent)
        };
        let (given, free): (Vec<_>, Vec<_>) = (0..width).partition(seems_given);
        (!given.is_empty() && !free.is_empty()).then_some(())?;
        let with_free =
            |set: &[usize]| DMatrix::from_fn(free.len(), set.len(), |a, k| gram[(free[a], set[k])]);
        let (factor, mut parts) = (well_conditioned(with_free(&free))?, with_free(&given));
        let lower = View::from(factor.lower());
        solve_lower(lower, &mut parts);
        let parts =
            parts.map_with_location(|a, k, part| if free[a] < given[k] { part } else { 0.0 });
        let mut shares = parts.clone();
        solve_upper(lower.transpose(), &mut shares);

        // Products cannot tell a small rest from none, so the rows are asked.
        let (mut rests, mut r) = (DMatrix::zeros(width, given.len()), DMatrix::zeros(width, width));
        for (k, &j) in given.iter().enumerate() {
            let scale = squares[j].sqrt().recip().min(1e300);
            rests[(j, k)] = scale;
            for (a, &i) in free.iter().enumerate() {
                (rests[(i, k)], r[(i, j)]) = (-shares[(a, k)] * scale, parts[(a, k)]);
            }
        }
        for (b, &j) in free.iter().enumerate() {
            (0..=b).for_each(|a| r[(free[a], j)] = factor.lower()[(b, a)]);
        }
        self.rounding_along(&rests, weights).map(|_| r)
    }

    /// The length of the weighted rows times these `directions`, if a decomposition would put that down to the
    /// rounding of columns of length 1.
    pub fn rounding_along(
        &self,
        directions: &DMatrix<f64>,
        weights: Option<&[f64]>,
    ) -> Option<f64> {
        const BLOCK: usize = 128;
        let part = |rows: Range<usize>| {
            let mut buffer = Vec::new();
            let of_block = |start: usize| {
                let rows = start..rows.end.min(start + BLOCK);
                let mut images = vec![0.0; rows.len() * directions.ncols()];
                add_product(&mut images, self.block(rows, weights, &mut buffer), directions.into());
                dot(&images, &images)
            };
            rows.clone().step_by(BLOCK).map(of_block).sum::<f64>()
        };
        let length = reduce_chunks(self.nrows(), 16 * BLOCK, part, |a, b| a + b).sqrt();
        let most = 2.0 * f64::EPSILON * (self.ncols() as f64 + (self.nrows() as f64).sqrt());
        (length <= most).then_some(length)
    }
}
