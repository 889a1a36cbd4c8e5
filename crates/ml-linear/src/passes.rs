//! Passes over a design matrix that iterative solvers share.
//!
//! Parameters are a matrix of outputs × design columns, so the intercepts, if any, come first.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::{Features, Result, Samples, Target, random};
use ml_linalg::Design;
use rand::seq::index;

/// The features with a column of ones and an origin near their centre, or else as they are.
pub(crate) fn design<'a>(x: Features<'a>, weights: Option<&[f64]>, intercept: bool) -> Design<'a> {
    if intercept { Design::centered(x, weights) } else { Design::shifted(x, vec![0.0; x.ncols()]) }
}

/// A sixteenth of the rows, with the weight of all, if that is enough to fit so many `parameters`. Their
/// fit is a cheap start that spares the first passes over all rows.
pub(crate) fn rehearsal<'a, T: Target>(
    data: &Samples<'_, T>,
    parameters: usize,
) -> Result<Option<Samples<'a, T>>> {
    let count = data.nrows() / 16;
    if count < (12 * parameters).max(1000) {
        return Ok(None);
    }
    let mut rows = index::sample(&mut random::stream(0, 0), data.nrows(), count).into_vec();
    rows.sort_unstable();
    let sample = data.select(&rows)?;
    let (own, all) = (sample.total_weight(), data.total_weight());
    let weights = (0..count).map(|row| sample.weight(row) / own * all).collect();
    sample.with_weights(weights).map(Some)
}

/// The weighted mean of each column of a design and its sum of squares about that mean.
#[derive(Debug, Clone)]
pub(crate) struct ColumnMoments {
    /// All 0 without a column of ones, and 0 for that column.
    pub(crate) means: Vec<f64>,
    /// The total weight for the column of ones.
    pub(crate) squares: Vec<f64>,
    pub(crate) ones: usize,
}

impl ColumnMoments {
    pub(crate) fn new(design: &Design<'_>, weights: Option<&[f64]>) -> Self {
        let part = |rows: Range<usize>| {
            let mut sums = DMatrix::<f64>::zeros(2, design.ncols());
            let pairs = sums.as_mut_slice().as_chunks_mut::<2>().0;
            for row in rows {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                design.for_each_stored(row, |j, value| {
                    pairs[j][0] += weight * value;
                    pairs[j][1] += weight * value * value;
                });
            }
            sums
        };
        let sums = reduce_chunks(design.nrows(), design.rows_per_task(), part, |a, b| a + b);
        let ones = design.features().start;
        let centered = |j: usize| ones > 0 && j > 0 && sums[0] > 0.0;
        let mean = |j| if centered(j) { sums[(0, j)] / sums[0] } else { 0.0 };
        let means: Vec<f64> = (0..design.ncols()).map(mean).collect();
        // Rounding must not make a column that varies look constant.
        let square = |(j, mean): (usize, &f64)| {
            (sums[(1, j)] - mean * sums[(0, j)]).max(f64::EPSILON * sums[(1, j)])
        };
        Self { squares: means.iter().enumerate().map(square).collect(), means, ones }
    }

    /// Whether the features' spreads differ too little to slow a solver.
    pub(crate) fn are_alike(&self) -> bool {
        let varying = self.squares[self.ones..].iter().copied().filter(|&square| square > 0.0);
        varying.clone().fold(0.0, f64::max) <= 10.0 * varying.fold(f64::INFINITY, f64::min)
    }

    /// The same centring, with the largest sum of squares for every feature.
    pub(crate) fn without_scaling(mut self) -> Self {
        let largest = self.squares[self.ones..].iter().copied().fold(0.0, f64::max);
        self.squares[self.ones..].fill(largest);
        self
    }
}
