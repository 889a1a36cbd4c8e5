//! The data of an elastic net, as columns for its solver to sweep.

use std::sync::OnceLock;

use ml_core::nalgebra::DMatrix;
use ml_core::statistics::Moments;
use ml_core::{Convergence, Numbers, Result, Samples, check};
use ml_linalg::{Design, LinearPredictor, Rows, dot};

use crate::LinearModel;
use crate::coordinate::Penalty;
use crate::inference::Uncertainty;
use crate::passes;

/// Up to this many columns, the triangle of tall, dense data takes about as long as a copy.
const NARROW: usize = 512;

/// ½ ‖target − columns · β‖², less the part along the intercept's column.
pub(super) struct Problem<'a> {
    /// One for each feature, weighted so that sums of squares are means.
    pub(super) columns: Rows,
    pub(super) target: Vec<f64>,
    /// Each column's part along the intercept's. Keeping it apart leaves sparse columns sparse.
    pub(super) overlaps: Vec<f64>,
    /// The variance of each column.
    pub(super) squares: Vec<f64>,
    pub(super) origin: Vec<f64>,
    /// Of the columns less the origin, and of the target; 0 without an intercept.
    means: Vec<f64>,
    target_mean: f64,
    nrows: usize,
    /// The data and whether it has an intercept, if a triangle would be quicker to sweep.
    reducible: Option<(Samples<'a, Numbers>, bool)>,
    triangle: OnceLock<Result<Box<Problem<'static>>>>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(data: &Samples<'a, Numbers>, intercept: bool) -> Result<Self> {
        let (nrows, width) =
            ((0..data.nrows()).filter(|&i| data.weight(i) > 0.0).count(), data.ncols());
        let reduces = !data.x().is_sparse() && width <= NARROW && nrows > 4 * (width + 2);
        let problem = Self::laid_out(data, intercept, reduces)?;
        let is_reducible = !reduces && !problem.columns.is_sparse() && nrows > width + 2;
        Ok(Self { reducible: is_reducible.then(|| (data.clone(), intercept)), ..problem })
    }

    /// How many visits to a column take as long as making the [`triangle`](Self::triangle), if there is one to make.
    pub(super) fn price_of_triangle(&self) -> Option<usize> {
        self.reducible.as_ref().map(|_| self.squares.len().pow(2) / 12)
    }

    /// The same problem, with a row for each column.
    pub(super) fn triangle(&self) -> Result<&Problem<'_>> {
        let Some((data, intercept)) = &self.reducible else { return Ok(self) };
        let made =
            self.triangle.get_or_init(|| Problem::laid_out(data, *intercept, true).map(Box::new));
        made.as_deref().map_err(Clone::clone)
    }

    fn laid_out(data: &Samples<'_, Numbers>, intercept: bool, reduces: bool) -> Result<Self> {
        let (x, weights, total) = (data.x(), data.weights(), data.total_weight());
        let rows: Vec<usize> = (0..x.nrows()).filter(|&row| data.weight(row) > 0.0).collect();
        let (nrows, width, y) = (rows.len(), x.ncols(), data.target().values());
        let target_mean = if intercept { Moments::of_slice(y, weights).mean } else { 0.0 };
        let y = DMatrix::from_fn(x.nrows(), 1, |row, _| y[row] - target_mean);
        let design = passes::design(x, weights, intercept);
        let (origin, ones, zeros) =
            (design.origin().to_vec(), usize::from(intercept), vec![0.0; width]);
        let (columns, target, means, overlaps): (_, Vec<f64>, Vec<f64>, _);
        if reduces {
            let r = design.with_extra(&y).quick_triangular_factor(weights)?;
            means =
                (0..width).map(|j| if intercept { r[(0, j + 1)] / r[0] } else { 0.0 }).collect();
            let r = r.view_range(ones.., ones..) / total.sqrt();
            target = r.column(width).iter().copied().collect();
            (columns, overlaps) = (Rows::transposed_triangle(&r.remove_column(width)), zeros);
        } else {
            let roots: Vec<f64> =
                rows.iter().map(|&row| (data.weight(row) / total).sqrt()).collect();
            let scaled = Rows::transposed_part(&Design::shifted(x, origin.clone()), &rows, &roots);
            target = rows.iter().zip(&roots).map(|(&row, root)| y[row] * root).collect();
            means = if intercept { scaled.products(&roots) } else { zeros };
            (columns, overlaps) = (scaled, means.clone());
        }
        let norms = columns.squared_norms();
        check::no_overflow(norms.iter().chain([&dot(&target, &target)]))?;
        let square =
            |(norm, overlap): (&f64, &f64)| (norm - overlap * overlap).max(f64::EPSILON * norm);
        let squares = norms.iter().zip(&overlaps).map(square).collect();
        let (reducible, triangle) = Default::default();
        Ok(Self {
            columns,
            target,
            overlaps,
            squares,
            origin,
            means,
            target_mean,
            nrows,
            reducible,
            triangle,
        })
    }

    /// The least L1 penalty at which all coefficients are 0, and for each part of the penalty a strength
    /// that holds back no column, whatever its units.
    pub(super) fn penalty_range(&self, penalty: Penalty) -> (f64, Penalty) {
        const DEPTH: f64 = 1e-3;
        let pulls = self.columns.products(&self.target);
        let varying = || pulls.iter().zip(&self.squares).filter(|pair| *pair.1 > 0.0);
        let highest = varying().map(|pair| penalty.followed(*pair.0)).fold(0.0, f64::max);
        let variances = varying().map(|pair| *pair.1);
        // Wide data is interpolated long before its narrowest column matters.
        let (l1, l2) = if pulls.len() < self.nrows {
            let narrowest = variances.fold(f64::MAX, f64::min);
            let scaled = varying().map(|(pull, square)| pull.abs() * (narrowest / square).sqrt());
            // Where one column explains nearly all, as it does beside a far group, the others compete
            // only for what it leaves.
            let explained =
                varying().map(|(pull, square)| pull * (pull / square)).fold(0.0, f64::max);
            let left = (1.0 - explained / dot(&self.target, &self.target)).max(f64::EPSILON).sqrt();
            (scaled.fold(0.0, f64::max) * (10.0 * left).min(1.0), narrowest)
        } else {
            (highest, variances.fold(0.0, f64::max))
        };
        (highest, Penalty { l1: DEPTH * l1, l2: 10.0 * DEPTH * l2, ..penalty })
    }

    /// The prediction at the origin.
    pub(super) fn level(&self, coefficients: &[f64]) -> f64 {
        self.target_mean - dot(coefficients, &self.means)
    }

    pub(super) fn model(&self, coefficients: &[f64], end: Convergence) -> Result<LinearModel> {
        let row = DMatrix::from_row_slice(1, coefficients.len(), coefficients);
        let predictor = LinearPredictor::new(row, &self.origin, vec![self.level(coefficients)])?;
        Ok(LinearModel::iterated(predictor, end, Uncertainty::Penalised))
    }
}
