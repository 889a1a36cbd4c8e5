//! Poisson regression.

use std::ops::Range;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Context, Convergence, Error, Features, Learner, Model, Numbers, Regressor, Result,
    Samples, Warning, check,
};
use ml_linalg::{LinearPredictor, exp_in_place};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::passes;
use crate::reweighted::{Approximation, Criterion, Reweighted};

ml_core::settings! {
    /// Regression of counts or rates on exp(b + x·β): minimises half the mean Poisson deviance plus
    /// ½ α ‖β‖² (Nelder and Wedderburn, 1972).
    ///
    /// For counts over unequal exposures, fit the rates with the exposures as weights.
    ///
    /// ```
    /// use ml_linear::{PoissonRegressor, prelude::*};
    ///
    /// let day = dmatrix![0.0; 1.0; 2.0; 3.0];
    /// let model = PoissonRegressor::new().alpha(0.0).fit(&day, &[1.0, 2.0, 4.0, 8.0])?;
    /// assert!((model.predict(&dmatrix![4.0])?[0] - 16.0).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct PoissonRegressor {
        /// The strength of the penalty on squared coefficients. Lower it if predictions stay too
        /// close to the mean, as they do for rare events.
        alpha: f64 = 1.0,
        /// Whether to fit a constant term. Turn it off only if the columns already include a
        /// constant.
        fit_intercept: bool = true,
        /// The solver stops when it expects to gain less than about this share of the deviance.
        /// Raise it for a quicker, rougher fit.
        tol: f64 = 1e-10,
        /// The most iterations of the solver. Raise it if the fit warns that it did not converge.
        max_iter: usize = 100,
    }
}

impl Learner for PoissonRegressor {
    type Target = Numbers;
    type Model = PoissonModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<PoissonModel> {
        let Self { alpha, fit_intercept, tol, max_iter } = *self;
        check::non_negative("alpha", alpha)?;
        data.check("PoissonRegressor", &self.abilities())?;
        let y = data.target().values();
        if let Some(row) = (0..y.len()).find(|&row| y[row] < 0.0 && data.weight(row) > 0.0) {
            return Err(Error::Row { what: "target", row, value: y[row], expected: "at least 0" });
        }
        let data = data.without_weightless_rows()?;
        let mean = Moments::of_slice(data.target().values(), data.weights()).mean;
        if mean <= 0.0 {
            return Err(Error::Degenerate(
                "all targets are 0, but a Poisson mean must be above 0".to_owned(),
            ));
        }
        let offset = if fit_intercept { mean.ln() } else { 0.0 };
        let solver =
            Reweighted { penalty: alpha * data.total_weight(), fit_intercept, tol, max_iter };
        let rough = Reweighted { tol: 1e-4, max_iter: 10, ..solver };
        let start = passes::rehearsal(&data, data.ncols())?.and_then(|sample| {
            rough
                .fit(
                    &sample,
                    Deviance::new(&sample, mean, offset),
                    (offset, None),
                    &context.quiet(),
                )
                .ok()
        });
        let start = (offset, start.as_ref().map(|fit| &fit.0));
        let (predictor, end) =
            solver.fit(&data, Deviance::new(&data, mean, offset), start, context)?;
        Ok(PoissonModel { log_mean: predictor, convergence: end })
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().sparse(true).shift_invariant(self.fit_intercept)
    }
}

struct Deviance<'a> {
    data: &'a Samples<'a, Numbers>,
    mean: f64,
    /// The log mean of a row whose score is 0.
    offset: f64,
    /// The logarithm of each target, or 0 for 0.
    logs: Vec<f64>,
}

impl<'a> Deviance<'a> {
    const ROWS_PER_TASK: usize = 1 << 13;

    fn new(data: &'a Samples<'a, Numbers>, mean: f64, offset: f64) -> Self {
        let targets = data.target().values().par_iter().with_min_len(Self::ROWS_PER_TASK);
        Self {
            data,
            mean,
            offset,
            logs: targets.map(|&y| if y > 0.0 { y.ln() } else { 0.0 }).collect(),
        }
    }

    fn means(&self, scores: &[f64]) -> Vec<f64> {
        let mut means: Vec<f64> = scores.iter().map(|score| self.offset + score).collect();
        exp_in_place(&mut means);
        means
    }
}

impl Criterion for Deviance<'_> {
    fn value(&self, scores: &[f64]) -> f64 {
        let y = self.data.target().values();
        let part = |rows: Range<usize>| -> f64 {
            let loss = |(row, expected): (usize, f64)| {
                let log_ratio = self.logs[row] - (self.offset + scores[row]);
                self.data.weight(row) * (y[row] * log_ratio + (expected - y[row]))
            };
            rows.clone().zip(self.means(&scores[rows])).map(loss).sum()
        };
        // The terms of a close fit cancel, so the constant keeps the value's rounding relative to it.
        reduce_chunks(y.len(), Self::ROWS_PER_TASK, part, |a, b| a + b)
            + 0.1 * self.mean * self.data.total_weight()
    }

    fn approximate(&self, scores: &[f64]) -> Approximation {
        let newton = |(row, (y, expected)): (usize, (&f64, f64))| {
            // A mean near 0 would put the working target out of range.
            let curvature = expected.max(1e-6 * y).max(1e-14 * self.mean);
            (self.data.weight(row) * curvature, scores[row] + (y - expected) / curvature)
        };
        let rows = self.data.target().values().iter().zip(self.means(scores)).enumerate();
        let (weights, targets) = rows.map(newton).unzip();
        Approximation {
            weights,
            targets,
            size: self.value(scores),
            straight: Vec::new(),
            is_smoothed: false,
        }
    }
}

/// The exponential of a linear function of the features. A mean beyond the range of `f64` is given as
/// the greatest `f64`, so that one far row does not fail its whole batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPoisson")]
pub struct PoissonModel {
    log_mean: LinearPredictor,
    convergence: Convergence,
}

#[derive(Deserialize)]
struct SavedPoisson {
    log_mean: LinearPredictor,
    convergence: Convergence,
}

impl TryFrom<SavedPoisson> for PoissonModel {
    type Error = Error;

    fn try_from(SavedPoisson { log_mean, convergence }: SavedPoisson) -> Result<Self> {
        check::saved(log_mean.intercepts().len() == 1, "too many outputs")?;
        Ok(Self { log_mean, convergence })
    }
}

impl PoissonModel {
    /// The coefficients of the log mean, 1 × features.
    pub fn coefficients(&self) -> &DMatrix<f64> {
        self.log_mean.coefficients()
    }

    /// The one intercept of the log mean, which is 0 if none was fitted.
    pub fn intercepts(&self) -> &[f64] {
        self.log_mean.intercepts()
    }

    /// The intercept of the only output.
    pub fn intercept(&self) -> f64 {
        self.intercepts()[0]
    }

    /// How the solver ended.
    pub fn convergence(&self) -> Convergence {
        self.convergence
    }
}

impl Model for PoissonModel {
    fn n_features(&self) -> usize {
        self.coefficients().ncols()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.convergence.warnings("Poisson regression")
    }
}

impl ml_core::LinearFunctions for PoissonModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        ml_core::LinearForm::new(self.coefficients(), self.intercepts())
    }
}

impl ml_core::Importances for PoissonModel {
    fn importances(&self, spreads: &[f64]) -> Vec<f64> {
        ml_core::scores::linear_importances(self.coefficients(), spreads)
    }
}

impl Regressor for PoissonModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.log_mean.apply(x)?.iter().map(|log| log.exp().min(f64::MAX)).collect())
    }
}

impl Export for PoissonModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.log_mean.export(x).exp().min(f64::MAX).into())
    }
}
