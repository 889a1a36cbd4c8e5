//! Least squares with a ridge penalty that may be 0: the choice of solver, and what solvers share.
//!
//! Each shape has a fast solver that declines when it would lose digits, and a stable one behind it.

mod iterative;
mod leave_one_out;
mod normal;
mod orthogonal;
mod wide;

use std::cell::OnceCell;

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Features, Result, Samples, Vectors, check};
use ml_linalg::{Design, LinearPredictor};

pub(crate) use leave_one_out::leave_one_out_errors;

use crate::inference::Uncertainty;
use crate::model::LinearFit;
use crate::passes;
use crate::units::column_norms;

/// Up to this many columns, a matrix of columns × columns is cheap however few the rows.
const NARROW: usize = 256;
/// Sparse data is solved directly up to this many columns, or, if it is wide, this many cells.
const DIRECT_SPARSE_COLUMNS: usize = 1000;
const DIRECT_SPARSE_CELLS: usize = 1 << 21;

/// The sums of products of one dataset, which serve every penalty once one fit has made them.
#[derive(Default)]
pub(crate) struct SharedGram {
    of_columns: OnceCell<DMatrix<f64>>,
    of_rows: OnceCell<wide::Dual>,
}

impl SharedGram {
    pub(crate) fn new() -> Self {
        Self::default()
    }
}

/// The settings of [`Ridge`](crate::Ridge).
pub(crate) struct LeastSquares {
    pub(crate) alpha: f64,
    pub(crate) fit_intercept: bool,
    pub(crate) tol: f64,
    pub(crate) max_iter: usize,
}

impl LeastSquares {
    /// Also checks the settings and that the cells are finite.
    pub(crate) fn fit(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<LinearFit> {
        self.fit_sharing(data, &SharedGram::new(), context)
    }

    /// All fits that get the same `gram` must have the same data and `fit_intercept`.
    pub(crate) fn fit_sharing(
        &self,
        data: &Samples<'_, Vectors>,
        gram: &SharedGram,
        context: &Context<'_>,
    ) -> Result<LinearFit> {
        self.fit_from(data, gram, None, context)
    }

    /// A solver that iterates starts from these coefficients, outputs × features, and its tolerance is a share
    /// of the error there. So its answer is always the better one.
    pub(crate) fn fit_near(
        &self,
        data: &Samples<'_, Vectors>,
        start: &DMatrix<f64>,
        context: &Context<'_>,
    ) -> Result<LinearFit> {
        self.fit_from(data, &SharedGram::new(), Some(start), context)
    }

    fn fit_from(
        &self,
        data: &Samples<'_, Vectors>,
        gram: &SharedGram,
        start: Option<&DMatrix<f64>>,
        context: &Context<'_>,
    ) -> Result<LinearFit> {
        check::non_negative("alpha", self.alpha)?;
        check::non_negative("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        context.check()?;
        let n_rows = (0..data.nrows()).filter(|&row| data.weight(row) > 0.0).count();
        if n_rows < data.nrows() {
            // Dropping rows would change the numbers by which an error names them.
            data.x().check_finite()?;
        }
        // Iterations pass over a minority of weightless rows, which spares a copy of the others.
        let keeps_all = !is_direct(data.x(), n_rows) && 2 * n_rows > data.nrows();
        let data = if keeps_all { data.clone() } else { data.without_weightless_rows()? };
        let problem = Problem::new(&data, self.fit_intercept);
        let solution = self.solve(&problem, gram, start, context)?;
        context.report("decompositions", 1, 1)?;
        problem.finish(solution, self.alpha)
    }

    fn solve(
        &self,
        problem: &Problem<'_>,
        gram: &SharedGram,
        start: Option<&DMatrix<f64>>,
        context: &Context<'_>,
    ) -> Result<Solution> {
        let x = problem.x;
        let (is_wide, direct) = (x.ncols() > x.nrows().max(NARROW), is_direct(x, x.nrows()));
        // The normal equations reveal bad cells themselves, which saves a pass.
        if direct
            && !is_wide
            && let Some(solution) = normal::solve(problem, self.alpha, gram)
        {
            return Ok(solution);
        }
        x.check_finite()?;
        context.check()?;
        if !direct {
            iterative::solve(problem, self, start, context)
        } else if is_wide {
            wide::solve(problem, self.alpha, gram)
        } else {
            let (design, weights) = (problem.with_targets(), problem.weights);
            let quick = gram.of_columns.get().and_then(|gram| design.factor_of_gram(gram, weights));
            let factor = quick.map_or_else(|| design.triangular_factor(weights), Ok)?;
            orthogonal::solve(problem, &Centered::triangular(problem, factor), self.alpha)
        }
    }
}

/// Whether so many `rows` of `x` are solved by a decomposition, and not by iteration.
fn is_direct(x: Features<'_>, rows: usize) -> bool {
    let is_small = x.ncols() > rows && rows * x.ncols() <= DIRECT_SPARSE_CELLS;
    !x.is_sparse() || x.ncols() <= DIRECT_SPARSE_COLUMNS || is_small
}

/// Features and targets, moved near zero if there is an intercept. For a direct solver, every row has weight.
struct Problem<'a> {
    x: Features<'a>,
    design: Design<'a>,
    /// Rows × outputs, less `y_origin`.
    y: DMatrix<f64>,
    y_origin: Vec<f64>,
    weights: Option<&'a [f64]>,
    total_weight: f64,
}

/// The answer to a [`Problem`], in its shifted coordinates.
struct Solution {
    /// Features × outputs.
    slopes: DMatrix<f64>,
    /// As in [`Centered`].
    means: Vec<f64>,
    rank: Option<usize>,
    convergence: Option<Convergence>,
    spread: Option<Spread>,
}

/// What standard errors need of a fit of full rank.
struct Spread {
    /// An F for which FᵀF is the inverse of the centred Gram matrix.
    inverse_root: DMatrix<f64>,
    /// The length of each output's weighted residuals.
    residual_norms: Vec<f64>,
}

/// Two matrices with the same sums of squares and products as the weighted, centred data.
struct Centered {
    x: DMatrix<f64>,
    y: DMatrix<f64>,
    /// Of the shifted features and then the shifted targets; 0 without an intercept.
    means: Vec<f64>,
}

impl Centered {
    /// From a triangular factor of the design with the targets, whose column of ones has taken the means.
    fn triangular(problem: &Problem<'_>, r: DMatrix<f64>) -> Self {
        let (ones, features) = (problem.ones(), problem.design.features());
        let means = problem.means_from(|j| r[(0, j)]);
        // A single row leaves nothing after centring, which a row of zeros stands for.
        let height = r.nrows().max(ones + 1);
        let r = r.resize_vertically(height, 0.0);
        let y = r.view_range(ones.., features.end..).into_owned();
        Self { x: r.view_range(ones.., features).into_owned(), y, means }
    }
}

impl<'a> Problem<'a> {
    fn new(data: &'a Samples<'_, Vectors>, fit_intercept: bool) -> Self {
        let (x, weights, mut y) = (data.x(), data.weights(), data.target().values().clone());
        let y_origin = passes::design((&y).into(), weights, fit_intercept).origin().to_vec();
        for (output, origin) in y.as_mut_slice().chunks_exact_mut(x.nrows()).zip(&y_origin) {
            output.iter_mut().for_each(|value| *value -= origin);
        }
        let design = passes::design(x, weights, fit_intercept);
        Self { x, design, y, y_origin, weights, total_weight: data.total_weight() }
    }

    /// 1 if there is an intercept, and otherwise 0.
    fn ones(&self) -> usize {
        self.design.features().start
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Whether a column of this centred length and shifted mean varies by more than its last bit, as
    /// 0.1 + 0.2 beside 0.3 does not.
    fn varies(&self, column: usize, length: f64, mean: f64) -> bool {
        let size = (mean + self.design.origin()[column]).abs() * self.total_weight.sqrt();
        length >= (f64::EPSILON * size).max(f64::MIN_POSITIVE)
    }

    fn with_targets(&self) -> Design<'_> {
        self.design.clone().with_extra(&self.y)
    }

    /// The means, given the product of the column of ones with each column of
    /// [`with_targets`](Self::with_targets), up to a common factor.
    fn means_from(&self, sum: impl Fn(usize) -> f64) -> Vec<f64> {
        let mean = |j| if self.ones() == 0 { 0.0 } else { sum(j + 1) / sum(0) };
        (0..self.x.ncols() + self.y.ncols()).map(mean).collect()
    }

    fn finish(&self, solution: Solution, alpha: f64) -> Result<LinearFit> {
        let (x_means, y_means) = solution.means.split_at(self.x.ncols());
        let level = |(output, slopes): (usize, &[f64])| {
            let explained: f64 = slopes.iter().zip(x_means).map(|(slope, mean)| slope * mean).sum();
            self.y_origin[output] + (y_means[output] - explained)
        };
        let by_output = solution.slopes.as_slice().chunks_exact(x_means.len());
        let levels = by_output.enumerate().map(level).collect();
        let freedom = self.total_weight - self.design.ncols() as f64;
        let uncertainty = match &solution.spread {
            _ if alpha > 0.0 => Uncertainty::Penalised,
            _ if freedom < 1.0 => Uncertainty::TooFewRows,
            _ if solution.rank.is_none() => Uncertainty::TooWide,
            None => Uncertainty::Collinear,
            Some(spread) => self.standard_errors(spread, x_means, freedom),
        };
        Ok(LinearFit {
            predictor: LinearPredictor::new(
                solution.slopes.transpose(),
                self.design.origin(),
                levels,
            )?,
            rank: solution.rank.filter(|_| alpha == 0.0),
            convergence: solution.convergence,
            uncertainty,
        })
    }

    fn standard_errors(&self, spread: &Spread, x_means: &[f64], freedom: f64) -> Uncertainty {
        let Spread { inverse_root, residual_norms } = spread;
        let mut per_unit_noise = Vec::new();
        if self.ones() > 0 {
            let center =
                x_means.iter().zip(self.design.origin()).map(|(mean, origin)| mean + origin);
            let lever = inverse_root * DMatrix::from_iterator(x_means.len(), 1, center);
            per_unit_noise.push(lever.norm().hypot(self.total_weight.sqrt().recip()));
        }
        per_unit_noise.extend(column_norms(inverse_root));
        let error =
            |output: usize, j: usize| residual_norms[output] / freedom.sqrt() * per_unit_noise[j];
        let errors = DMatrix::from_fn(residual_norms.len(), per_unit_noise.len(), error);
        Uncertainty::known(&errors, self.ones(), Some(freedom))
    }
}

/// `a`ᵀ × `b`.
fn transposed_product(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    ml_linalg::multiply(ml_linalg::View::from(a).transpose(), b)
}
