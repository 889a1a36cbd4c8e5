//! Passes over a design matrix that iterative solvers share.
//!
//! Parameters are a matrix of outputs × design columns, so the intercepts, if any, come first.

use std::ops::Range;

use ml_core::Features;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_linalg::{Design, View, add_product, add_scaled};

/// The features with a column of ones and an origin near their centre, or else as they are.
pub(crate) fn design<'a>(x: Features<'a>, weights: Option<&[f64]>, intercept: bool) -> Design<'a> {
    if intercept { Design::centered(x, weights) } else { Design::shifted(x, vec![0.0; x.ncols()]) }
}

/// Rows for one task: enough to outweigh clearing and merging a sum for every column.
fn rows_per_task(design: &Design<'_>) -> usize {
    ((32 * design.ncols()).max(1 << 18) / design.cells_per_row()).max(64)
}

/// A loss summed over all rows, and its gradient by the parameters.
///
/// `loss` gets some rows and their column-major scores, rows × outputs. It returns their loss and
/// replaces each score by the derivative. Each block is read from memory once for both products.
pub(crate) fn loss_and_gradient(
    design: &Design<'_>,
    parameters: &DMatrix<f64>,
    loss: impl Fn(Range<usize>, &mut [f64]) -> f64 + Sync,
) -> (f64, DMatrix<f64>) {
    const BLOCK: usize = 128;
    let (outputs, width) = parameters.shape();
    let (sparse, by_output) = (design.is_sparse(), parameters.transpose());
    let part = |rows: Range<usize>| {
        let (mut total, mut gradient) = (0.0, DMatrix::zeros(width, outputs));
        let (mut cells, mut scores) = (Vec::new(), Vec::new());
        for start in rows.clone().step_by(BLOCK) {
            let rows = start..rows.end.min(start + BLOCK);
            scores.clear();
            scores.resize(rows.len() * outputs, 0.0);
            if sparse {
                sparse_scores(design, rows.clone(), parameters.as_slice(), &mut scores);
                total += loss(rows.clone(), &mut scores);
                add_sparse_gradient(design, rows, &scores, gradient.as_mut_slice());
            } else {
                let block = design.block(rows.clone(), None, &mut cells);
                add_product(&mut scores, block, (&by_output).into());
                total += loss(rows.clone(), &mut scores);
                let slopes = View::column_major(&scores, rows.len(), outputs);
                add_product(gradient.as_mut_slice(), block.transpose(), slopes);
            }
        }
        (total, gradient)
    };
    let merge = |a: (f64, DMatrix<f64>), b: (f64, DMatrix<f64>)| (a.0 + b.0, a.1 + b.1);
    let (total, gradient) = reduce_chunks(design.nrows(), rows_per_task(design), part, merge);
    // The sparse kernel keeps the outputs of one column together, as the parameters do.
    match sparse {
        true => (total, DMatrix::from_vec(outputs, width, gradient.data.into())),
        false => (total, gradient.transpose()),
    }
}

fn sparse_scores(design: &Design<'_>, rows: Range<usize>, parameters: &[f64], scores: &mut [f64]) {
    let (height, outputs) = (rows.len(), scores.len() / rows.len());
    let mut sums = vec![0.0; outputs];
    for (i, row) in rows.enumerate() {
        if outputs == 1 {
            let mut sum = 0.0;
            design.for_each_stored(row, |j, value| sum += value * parameters[j]);
            scores[i] = sum;
            continue;
        }
        sums.fill(0.0);
        design.for_each_stored(row, |j, value| {
            add_scaled(&mut sums, value, &parameters[j * outputs..])
        });
        sums.iter().enumerate().for_each(|(output, &sum)| scores[output * height + i] = sum);
    }
}

fn add_sparse_gradient(design: &Design<'_>, rows: Range<usize>, slopes: &[f64], sum: &mut [f64]) {
    let (height, outputs) = (rows.len(), slopes.len() / rows.len());
    let mut own = vec![0.0; outputs];
    for (i, row) in rows.enumerate() {
        if outputs == 1 {
            let slope = slopes[i];
            design.for_each_stored(row, |j, value| sum[j] += value * slope);
            continue;
        }
        own.iter_mut().enumerate().for_each(|(output, own)| *own = slopes[output * height + i]);
        design.for_each_stored(row, |j, value| add_scaled(&mut sum[j * outputs..], value, &own));
    }
}

/// The weighted mean of each column of a design and its sum of squares about that mean.
#[derive(Debug, Clone)]
pub(crate) struct ColumnMoments {
    /// All 0 without a column of ones, and 0 for that column.
    pub(crate) means: Vec<f64>,
    /// The total weight for the column of ones.
    pub(crate) squares: Vec<f64>,
    ones: usize,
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
        let sums = reduce_chunks(design.nrows(), rows_per_task(design), part, |a, b| a + b);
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

    /// The Newton step for `gradient` if the centred columns were uncorrelated, and `penalty` were
    /// added to the curvature of each feature.
    pub(crate) fn precondition(&self, gradient: &[f64], penalty: f64) -> Vec<f64> {
        let divide =
            |slope: f64, curvature: f64| if curvature > 0.0 { slope / curvature } else { 0.0 };
        let centered = |j: usize| gradient[j] - self.means[j] * gradient[0];
        let mut step = vec![0.0; self.ones];
        step.extend(
            (self.ones..gradient.len()).map(|j| divide(centered(j), self.squares[j] + penalty)),
        );
        if self.ones > 0 {
            let moved: f64 = step.iter().zip(&self.means).map(|(step, mean)| step * mean).sum();
            step[0] = divide(gradient[0], self.squares[0]) - moved;
        }
        step
    }

    /// The same centring, with the largest sum of squares for every feature.
    pub(crate) fn without_scaling(mut self) -> Self {
        let largest = self.squares[self.ones..].iter().copied().fold(0.0, f64::max);
        self.squares[self.ones..].fill(largest);
        self
    }
}
