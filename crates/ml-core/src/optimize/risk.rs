//! The empirical risk of a linear function under any loss.

use std::ops::Range;

use super::{Lbfgs, Objective, Optimizer, add_scaled, dot};
use crate::loss::Loss;
use crate::parallel::reduce_chunks;
use crate::statistics::Moments;
use crate::{
    Abilities, Classes, Context, Convergence, Error, Features, Numbers, Result, Samples, check,
};

/// The weighted mean of `loss(y, w·x + b)` over some rows, plus ½ `alpha` ‖w‖².
///
/// ```
/// use ml_core::loss::Loss;
/// use ml_core::optimize::{EmpiricalRisk, Lbfgs};
/// use ml_core::prelude::*;
///
/// /// Too low a forecast costs four times as much as too high a one.
/// struct Lopsided;
///
/// impl Loss for Lopsided {
///     fn value(&self, y: f64, f: f64) -> f64 { 0.5 * (f - y) * self.gradient(y, f) }
///     fn gradient(&self, y: f64, f: f64) -> f64 { (f - y) * if f < y { 4.0 } else { 1.0 } }
/// }
///
/// let x = dmatrix![0.0; 0.0; 1.0; 1.0];
/// let data = Dataset::regression(&x, &[0.0, 5.0, 10.0, 15.0])?;
/// let fit = EmpiricalRisk::regression(&data, Lopsided).minimize(&Lbfgs::new())?;
/// assert!((fit.intercept - 4.0).abs() < 1e-6 && (fit.coefficients[0] - 10.0).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct EmpiricalRisk<'a, L> {
    data: Samples<'a, Numbers>,
    loss: L,
    alpha: f64,
}

/// The linear function that minimises an [`EmpiricalRisk`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LinearFit {
    /// One for each column, in the column's own units.
    pub coefficients: Vec<f64>,
    /// The score where all columns are 0.
    pub intercept: f64,
    /// The risk with its penalty.
    pub value: f64,
    /// How the optimizer ended.
    pub convergence: Convergence,
}

impl<'a, L: Loss> EmpiricalRisk<'a, L> {
    /// The risk of a regression loss.
    pub fn regression(data: &Samples<'a, Numbers>, loss: L) -> Self {
        Self { data: data.clone(), loss, alpha: 0.0 }
    }

    /// The risk of a margin loss, with the first of two classes as −1 and the second as +1.
    pub fn binary(data: &Samples<'a, Classes>, loss: L) -> Result<Self> {
        check::count("classes", 2, data.target().n_classes())?;
        let signs = data.target().indices().iter().map(|&class| 2.0 * class as f64 - 1.0);
        Ok(Self::regression(&data.with_target(Numbers::new(signs.collect())?)?, loss))
    }

    /// Sets the strength of the penalty, which is 0 by default.
    #[must_use]
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The risk, without the penalty, of any model that gave these `scores` to the rows.
    pub fn of_scores(&self, scores: &[f64]) -> Result<f64> {
        check::count("scores, one for each row", self.data.nrows(), scores.len())?;
        let (data, y) = (&self.data, self.data.target().values());
        let rows = (0..y.len()).filter(|&row| data.weight(row) > 0.0);
        let sum: f64 =
            rows.map(|row| data.weight(row) * self.loss.value(y[row], scores[row])).sum();
        Ok(sum / data.total_weight())
    }

    /// Finds the best linear function. The optimizer works on standardised columns, and starts
    /// from the best constant.
    pub fn minimize(&self, optimizer: &dyn Optimizer) -> Result<LinearFit> {
        self.minimize_with(optimizer, &Context::new())
    }

    /// [`minimize`](Self::minimize) with progress and cancellation.
    pub fn minimize_with(
        &self,
        optimizer: &dyn Optimizer,
        context: &Context<'_>,
    ) -> Result<LinearFit> {
        self.loss.check()?;
        check::non_negative("alpha", self.alpha)?;
        self.data.check("EmpiricalRisk", &Abilities::new().sparse(true))?;
        let data = self.data.without_weightless_rows()?;
        let moments = Moments::of_columns(data.x(), data.weights())?;
        let inverse_scale = |column: &Moments| match column.deviation {
            0.0 => 0.0,
            deviation => deviation.hypot(self.alpha.sqrt()).recip(),
        };
        let objective = Standardised {
            risk: self,
            x: data.x(),
            mean_weight: data.total_weight() / data.nrows() as f64,
            data: &data,
            means: moments.iter().map(|column| column.mean).collect(),
            inverse_scales: moments.iter().map(inverse_scale).collect(),
        };
        let mut start = vec![0.0; data.ncols()];
        start.push(self.best_constant(&data)?);
        let minimum = optimizer.minimize_with(&objective, start, context)?;
        let coefficients = objective.coefficients(&minimum.point);
        let intercept = minimum.point[data.ncols()] - dot(&coefficients, &objective.means);
        if !intercept.is_finite() {
            return Err(Error::overflow());
        }
        Ok(LinearFit {
            coefficients,
            intercept,
            value: minimum.value,
            convergence: minimum.convergence,
        })
    }

    fn best_constant(&self, data: &Samples<'_, Numbers>) -> Result<f64> {
        let total = data.total_weight();
        let risk = |score: &[f64], gradient: &mut [f64]| {
            let mut value = 0.0;
            gradient[0] = 0.0;
            for (row, &y) in data.target().values().iter().enumerate() {
                let (loss, slope) = self.loss.value_and_gradient(y, score[0]);
                value += data.weight(row) / total * loss;
                gradient[0] += data.weight(row) / total * slope;
            }
            value
        };
        Ok(Lbfgs::new().max_iter(30).minimize(&risk, vec![0.0])?.point[0])
    }
}

/// The risk as a function of the slopes on standardised columns, followed by the score at the mean.
struct Standardised<'a, L> {
    risk: &'a EmpiricalRisk<'a, L>,
    data: &'a Samples<'a, Numbers>,
    x: Features<'a>,
    mean_weight: f64,
    means: Vec<f64>,
    inverse_scales: Vec<f64>,
}

impl<L: Loss> Standardised<'_, L> {
    fn coefficients(&self, point: &[f64]) -> Vec<f64> {
        point.iter().zip(&self.inverse_scales).map(|(slope, inverse)| slope * inverse).collect()
    }

    /// The mean value and gradient of the `count` terms whose rows `row_of` gives.
    fn mean_of(
        &self,
        point: &[f64],
        count: usize,
        row_of: impl Fn(usize) -> usize + Sync,
        gradient: &mut [f64],
    ) -> f64 {
        const ROWS_PER_TASK: usize = 4096;
        let (width, w, sparse) = (self.means.len(), self.coefficients(point), self.x.is_sparse());
        // Dense cells are centred as they are read. Sparse rows are centred through the intercept.
        let centered =
            |column: usize, cell: f64| if sparse { cell } else { cell - self.means[column] };
        let offset = point[width] - if sparse { dot(&w, &self.means) } else { 0.0 };
        let sum_terms = |terms: Range<usize>| {
            let (mut value, mut sums) = (0.0, vec![0.0; width + 1]);
            for row in terms.map(&row_of) {
                let mut score = offset;
                self.x.for_each_stored(row, |j, cell| score += w[j] * centered(j, cell));
                let (loss, slope) =
                    self.risk.loss.value_and_gradient(self.data.target().values()[row], score);
                let share = self.data.weight(row) / self.mean_weight / count as f64;
                self.x.for_each_stored(row, |j, cell| sums[j] += share * slope * centered(j, cell));
                sums[width] += share * slope;
                value += share * loss;
            }
            (value, sums)
        };
        let (value, sums) = reduce_chunks(count, ROWS_PER_TASK, sum_terms, |mut a, b| {
            add_scaled(&mut a.1, 1.0, &b.1);
            (a.0 + b.0, a.1)
        });
        for j in 0..width {
            let centring = if sparse { self.means[j] * sums[width] } else { 0.0 };
            gradient[j] = (sums[j] - centring + self.risk.alpha * w[j]) * self.inverse_scales[j];
        }
        gradient[width] = sums[width];
        value + w.iter().map(|w| 0.5 * self.risk.alpha * w * w).sum::<f64>()
    }
}

impl<L: Loss> Objective for Standardised<'_, L> {
    fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.mean_of(point, self.n_terms(), |row| row, gradient)
    }

    fn n_terms(&self) -> usize {
        self.x.nrows()
    }

    fn batch_gradient(&self, point: &[f64], terms: &[usize], gradient: &mut [f64]) {
        self.mean_of(point, terms.len(), |term| terms[term], gradient);
    }
}
