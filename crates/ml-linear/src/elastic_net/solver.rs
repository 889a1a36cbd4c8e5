//! The elastic net by working sets, stopped by the duality gap (Massias, Gramfort and Salmon, 2018).

use ml_core::cache::prefetch;
use ml_core::nalgebra::DMatrix;
use ml_core::statistics::Moments;
use ml_core::{Context, Convergence, Numbers, Result, Samples, StopReason, check};
use ml_linalg::{Design, LinearPredictor, Rows, add_scaled, dot};

use crate::LinearModel;
use crate::coordinate::{Descent, Penalty, Quadratic};
use crate::inference::Uncertainty;
use crate::passes;

/// Tall, dense data of up to this many columns is first reduced to a triangle.
const NARROW: usize = 256;

/// ½ ‖target − columns · β‖², less the part along the intercept's column.
pub(super) struct Problem {
    /// One for each feature, weighted so that sums of squares are means.
    columns: Rows,
    target: Vec<f64>,
    /// Each column's part along the intercept's. Keeping it apart leaves sparse columns sparse.
    overlaps: Vec<f64>,
    /// The variance of each column.
    squares: Vec<f64>,
    pub(super) origin: Vec<f64>,
    /// Of the columns less the origin, and of the target; 0 without an intercept.
    means: Vec<f64>,
    target_mean: f64,
    nrows: usize,
}

impl Problem {
    pub(super) fn new(data: &Samples<'_, Numbers>, intercept: bool) -> Result<Self> {
        let (x, weights, total) = (data.x(), data.weights(), data.total_weight());
        let rows: Vec<usize> = (0..x.nrows()).filter(|&row| data.weight(row) > 0.0).collect();
        let (nrows, width, y) = (rows.len(), x.ncols(), data.target().values());
        let target_mean = if intercept { Moments::of_slice(y, weights).mean } else { 0.0 };
        let y = DMatrix::from_fn(x.nrows(), 1, |row, _| y[row] - target_mean);
        let design = passes::design(x, weights, intercept);
        let (origin, ones, zeros) =
            (design.origin().to_vec(), usize::from(intercept), vec![0.0; width]);
        let (columns, target, means, overlaps): (_, Vec<f64>, Vec<f64>, _);
        if !x.is_sparse() && width <= NARROW && nrows > 4 * (width + 2) {
            let r = design.with_extra(&y).quick_triangular_factor(weights)?;
            means =
                (0..width).map(|j| if intercept { r[(0, j + 1)] / r[0] } else { 0.0 }).collect();
            let mut cells: Vec<f64> = (r.view_range(ones.., ones..) / total.sqrt()).data.into();
            target = cells.split_off(width * (width + 1));
            (columns, overlaps) = (Rows::dense(cells, width + 1), zeros);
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
        Ok(Self { columns, target, overlaps, squares, origin, means, target_mean, nrows })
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

/// target − columns · β, and its part along the intercept's column.
struct Residual<'a> {
    problem: &'a Problem,
    values: Vec<f64>,
    overlap: f64,
}

impl Quadratic for Residual<'_> {
    fn slope(&self, j: usize) -> f64 {
        self.problem.overlaps[j] * self.overlap - self.problem.columns.dot(j, &self.values)
    }

    fn curvature(&self, j: usize) -> f64 {
        self.problem.squares[j]
    }

    fn shift(&mut self, j: usize, change: f64) {
        self.problem.columns.add_to(j, -change, &mut self.values);
        self.overlap -= change * self.problem.overlaps[j];
    }

    fn levelled(&self) -> Self {
        Self { problem: self.problem, values: vec![0.0; self.values.len()], overlap: 0.0 }
    }

    fn expect(&self, j: usize) {
        // Once under way, the processor fetches the rest by itself.
        let cells = self.problem.columns.stored(j);
        (0..cells.len().min(256)).step_by(8).for_each(|at| prefetch(cells, at));
    }

    /// Reads each column once, since the residual's own change tells the rise.
    fn shift_within(&mut self, changes: &[(usize, f64)], allowance: f64) -> bool {
        let mut step = self.levelled();
        changes.iter().for_each(|&(j, change)| step.shift(j, change));
        let product = |with: &Self| dot(&step.values, &with.values) - step.overlap * with.overlap;
        let is_within = product(self) + 0.5 * product(&step) <= allowance;
        if is_within {
            add_scaled(&mut self.values, 1.0, &step.values);
            self.overlap += step.overlap;
        }
        is_within
    }
}

impl Residual<'_> {
    /// The duality gap over some coordinates, each given as its index, value and slope. The dual point is
    /// the residual, shrunk if need be.
    fn gap(&self, penalty: Penalty, terms: impl Iterator<Item = (usize, f64, f64)> + Clone) -> f64 {
        let Penalty { l1, l2, .. } = penalty;
        let whole = dot(&self.values, &self.values);
        // A slope is known only to rounding, which matters where the penalty is as small.
        let noise = 1e-12 * whole.max(dot(&self.problem.target, &self.problem.target)).sqrt();
        let pull = |j: usize, value: f64, slope: f64| {
            penalty.followed(-slope - l2 * value) - noise * self.problem.squares[j].sqrt()
        };
        let strongest =
            terms.clone().map(|(j, value, slope)| pull(j, value, slope)).fold(0.0, f64::max);
        let shrink = if strongest > l1 { l1 / strongest } else { 1.0 };
        // The squared penalty counts either as further rows of a lasso, or through its conjugate.
        let (mut as_rows, mut conjugate) =
            (0.5 * (1.0 - shrink).powi(2) * (whole - self.overlap.powi(2)), 0.0);
        for (_, value, slope) in terms {
            let ridge = l2 * value * value;
            as_rows += l1 * value.abs()
                + shrink * (slope * value + ridge)
                + 0.5 * (1.0 - shrink).powi(2) * ridge;
            let excess = (penalty.followed(-slope) - l1).max(0.0);
            conjugate += l1 * value.abs() + slope * value + 0.5 * (ridge + excess * excess / l2);
        }
        // The second shrinks as the square of the error, so it is held to a tighter standard.
        if l2 > 0.0 { as_rows.min(1e4 * conjugate.abs()) } else { as_rows }
    }
}

/// Solves for one penalty after another, each from the solution before.
pub(super) struct Path<'a> {
    residual: Residual<'a>,
    pub(super) coefficients: Vec<f64>,
    /// Exact wherever a coefficient is not 0 or might leave it, and elsewhere estimates.
    slopes: Vec<f64>,
    /// Bounds on the errors of the slopes, each as a multiple of its column's length.
    doubts: Vec<f64>,
    /// The residual that the slopes belong to.
    reference: Vec<f64>,
    l1: f64,
    /// The L1 penalty before that, and its coefficients.
    earlier: (f64, Vec<f64>),
    tol: f64,
    max_iter: usize,
}

impl<'a> Path<'a> {
    pub(super) fn new(problem: &'a Problem, tol: f64, max_iter: usize) -> Self {
        let residual = Residual { problem, values: problem.target.clone(), overlap: 0.0 };
        let slopes = problem.columns.map(|j| residual.slope(j));
        let l1 = slopes.iter().fold(0.0, |most: f64, slope| most.max(slope.abs()));
        let (coefficients, reference) = (vec![0.0; slopes.len()], problem.target.clone());
        let doubts = coefficients.clone();
        let earlier = (l1, coefficients.clone());
        Self { residual, coefficients, slopes, doubts, reference, l1, earlier, tol, max_iter }
    }

    /// The L1 penalty that the path has come down to.
    pub(super) fn l1(&self) -> f64 {
        self.l1
    }

    /// The lasso's path is piecewise linear, so the last two solutions point towards the next.
    fn follow_trend(&mut self, penalty: Penalty) {
        let (l1, earlier) =
            std::mem::replace(&mut self.earlier, (self.l1, self.coefficients.clone()));
        let (share, now) = ((self.l1 - penalty.l1) / (l1 - self.l1), &self.coefficients);
        self.l1 = self.l1.min(penalty.l1);
        let support: Vec<usize> = (0..now.len()).filter(|&j| now[j] != 0.0).collect();
        let onward = |&j: &usize| {
            let next = now[j] + share * (now[j] - earlier[j]);
            if (next > 0.0) == (now[j] > 0.0) { next } else { 0.0 }
        };
        let proposal: Vec<f64> = support.iter().map(onward).collect();
        Descent { quadratic: &mut self.residual, values: &mut self.coefficients, penalty }
            .attempt(&support, &proposal);
    }

    /// Brings the slopes up to date, reading only the columns whose slope may reach `l1`.
    ///
    /// The residual is a multiple of the last one plus a rest. Each slope is that multiple of its last
    /// value, give or take the length of its column times that of the rest.
    fn update_slopes(&mut self, l1: f64) {
        let (problem, now) = (self.residual.problem, &self.residual.values);
        let mut rest = std::mem::replace(&mut self.reference, now.clone());
        let factor = dot(now, &rest) / dot(&rest, &rest);
        let factor = if factor.is_finite() { factor } else { 0.0 };
        rest.iter_mut().zip(now).for_each(|(cell, now)| *cell = now - factor * *cell);
        let drift = dot(&rest, &rest).sqrt();
        let updated = problem.columns.map(|j| {
            let (slope, doubt) = (factor * self.slopes[j], factor.abs() * self.doubts[j] + drift);
            let stays_zero =
                self.coefficients[j] == 0.0 && slope.abs() + doubt * problem.squares[j].sqrt() < l1;
            if stays_zero || doubt == 0.0 { (slope, doubt) } else { (self.residual.slope(j), 0.0) }
        });
        (self.slopes, self.doubts) = updated.into_iter().unzip();
    }

    /// The largest gap that is accepted. A far group can be nearly all of the objective without features,
    /// so the gap must also be small beside the present one, as far as rounding allows.
    fn enough(&self, penalty: Penalty) -> f64 {
        let Residual { problem, values, overlap } = &self.residual;
        let null = 0.5 * dot(&problem.target, &problem.target);
        let charges =
            self.coefficients.iter().enumerate().map(|(j, &to)| penalty.change(j, 0.0, to));
        let objective = 0.5 * (dot(values, values) - overlap * overlap) + charges.sum::<f64>();
        (self.tol * null).min((1e3 * self.tol * objective).max(1e-15 * null))
    }

    pub(super) fn solve(&mut self, penalty: Penalty, context: &Context<'_>) -> Result<Convergence> {
        let (problem, mut iterations) = (self.residual.problem, 0);
        self.follow_trend(penalty);
        loop {
            context.report("rounds", iterations, self.max_iter)?;
            self.update_slopes(penalty.l1);
            let all = (0..self.slopes.len()).map(|j| (j, self.coefficients[j], self.slopes[j]));
            let gap = self.residual.gap(penalty, all);
            check::no_overflow([&gap])?;
            let enough = self.enough(penalty);
            if gap <= enough {
                return Ok(Convergence { reason: StopReason::Converged, iterations });
            } else if iterations >= self.max_iter {
                return Ok(Convergence { reason: StopReason::IterationLimit, iterations });
            }
            let (set, complete) =
                penalty.working_set(&self.coefficients, &self.slopes, |j| problem.squares[j]);
            let goal = if complete { 0.5 * enough } else { 0.1 * gap };
            let mut descent =
                Descent { quadratic: &mut self.residual, values: &mut self.coefficients, penalty };
            iterations +=
                descent.run(&set, self.max_iter - iterations, context, |at, slopes| {
                    let terms = set.iter().zip(slopes).map(|(&j, &slope)| (j, at.values[j], slope));
                    at.quadratic.gap(penalty, terms) <= goal
                })?;
        }
    }
}
