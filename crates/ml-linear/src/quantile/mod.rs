//! Quantile regression.

mod solver;

use ml_core::nalgebra::DMatrix;
use ml_core::statistics::Moments;
use ml_core::{Abilities, Context, Learner, Numbers, Result, Samples, check};
use ml_linalg::LinearPredictor;

use solver::Programme;

use crate::inference::Uncertainty;
use crate::{LinearModel, collinear, passes};

ml_core::settings! {
    /// Regression of a quantile: minimises the mean pinball loss plus α ‖β‖₁ (Koenker and Bassett, 1978).
    ///
    /// Without a penalty, collinear columns get the shortest coefficients, in units of their spreads.
    ///
    /// The solver holds a matrix of columns × columns, so it takes up to 4,096 of them. For more, use
    /// [`SgdRegressor`](crate::SgdRegressor) with the [`Quantile`](ml_core::loss::Quantile) loss.
    ///
    /// ```
    /// use ml_linear::{QuantileRegressor, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.0; 0.0; 1.0; 1.0; 1.0];
    /// let model = QuantileRegressor::new().quantile(0.9).fit(&x, &[1.0, 2.0, 3.0, 0.0, 2.0, 8.0])?;
    /// assert!((model.intercept() - 3.0).abs() < 1e-6 && (model.coefficients()[0] - 5.0).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct QuantileRegressor {
        /// The share of targets that should lie below the prediction. Use 0.9 for a value that nine
        /// in ten stay under, or 0.5 for the median.
        quantile: f64 = 0.5,
        /// The strength of the penalty on absolute coefficients. Raise it a little to drop useless
        /// columns; at scikit-learn's default of 1, all standardised columns are dropped.
        alpha: f64 = 0.0,
        /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0, or the
        /// columns already include a constant.
        fit_intercept: bool = true,
        /// How far the fit may be from the best, as a share of the objective (the duality gap).
        /// Raise it for a quicker, rougher fit.
        tol: f64 = 1e-10,
        /// The most iterations of the solver. Raise it if the fit warns that it did not converge.
        max_iter: usize = 500,
    }
}

impl Learner for QuantileRegressor {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        const MOST_COLUMNS: usize = 4096;
        check::proper_fraction("quantile", self.quantile)?;
        check::non_negative("alpha", self.alpha)?;
        check::positive("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::limit("the number of columns in quantile regression", data.ncols(), MOST_COLUMNS)?;
        data.check("QuantileRegressor", &self.abilities())?;
        let data = data.without_weightless_rows()?;

        let Moments { mean, deviation, .. } =
            Moments::of_slice(data.target().values(), data.weights());
        let offset = if self.fit_intercept { mean } else { 0.0 };
        let unit = deviation.hypot(mean - offset).max(f64::MIN_POSITIVE);
        let targets = data.target().values().iter().map(|y| (y - offset) / unit).collect();
        let shares: Vec<f64> = (0..data.nrows()).map(|row| data.weight(row)).collect();
        let shares = DMatrix::from_vec(data.nrows(), 1, shares) / data.total_weight();
        let design = passes::design(data.x(), data.weights(), self.fit_intercept);

        let programme =
            Programme::new(&design, targets, shares.as_slice(), self.quantile, self.alpha);
        let (parameters, end) = programme.solve(self.tol, self.max_iter, context)?;
        let mut parameters = DMatrix::from_vec(1, design.ncols(), parameters) * unit;
        if self.alpha == 0.0 {
            collinear::shorten(&design, Some(shares.as_slice()), &mut parameters)?;
        }
        parameters[0] += offset;
        let predictor = LinearPredictor::from_parameters(&design, &parameters)?;
        Ok(LinearModel::iterated(predictor, end, Uncertainty::NotDerived))
    }

    fn abilities(&self) -> Abilities {
        Abilities::new()
            .sparse(true)
            .shift_invariant(self.fit_intercept)
            .quantile(Some(self.quantile))
    }
}
