//! Ordinary least squares.

use ml_core::{Abilities, Context, Learner, Numbers, Result, Samples, VectorLearner, Vectors};

use crate::elastic_net::non_negative_least_squares;
use crate::least_squares::LeastSquares;
use crate::{LinearModel, VectorLinearModel};

ml_core::settings! {
    /// Ordinary least squares: minimises Σ wᵢ (yᵢ − b − xᵢ·β)².
    ///
    /// Where several β fit equally well it takes the shortest, and the model reports the
    /// [`rank`](LinearModel::rank). Rank is judged on columns of equal length, so units do not affect it;
    /// columns that agree up to the rounding of their own cells count as collinear. If units differ so
    /// much that the shortest β cannot be found without spoiling the fit, it takes the shortest for
    /// standardised columns.
    ///
    /// ```
    /// use ml_linear::{LinearRegression, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 3.0];
    /// let model = LinearRegression::new().fit(&x, &[1.0, 3.0, 2.0, 4.0])?;
    /// assert!((model.coefficients()[0] - 0.8).abs() < 1e-12);
    ///
    /// let slope = model.inference()?.coefficients[0];
    /// let (low, high) = slope.interval(0.95)?;
    /// assert!(low < 0.0 && 0.0 < high && (slope.p_value() - 0.2).abs() < 1e-9);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LinearRegression {
        /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0, or the
        /// columns already include a constant.
        fit_intercept: bool = true,
        /// Whether every coefficient must be 0 or more. Turn it on where no column can lower the
        /// target; the solver then always iterates.
        positive: bool = false,
        /// The iterative solver stops when the gradient has fallen to this share of its first size.
        /// Raise it for a quicker fit to large sparse data; most other data is solved directly.
        tol: f64 = 1e-10,
        /// The most iterations of the solver for large sparse data. Raise it if the fit warns that
        /// it did not converge.
        max_iter: usize = 10_000,
    }
}

impl Learner for LinearRegression {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        let data = data.with_target(data.target().into())?;
        Ok(LinearModel(self.learn_vectors(&data, context)?.0))
    }

    // Not invariant to the units of single columns: they decide which of several solutions is shortest.
    fn abilities(&self) -> Abilities {
        let abilities =
            Abilities::new().sparse(true).shift_invariant(self.fit_intercept).unpenalised(true);
        abilities.scale_invariance(ml_core::ScaleInvariance::Uniform)
    }
}

impl VectorLearner for LinearRegression {
    type VectorModel = VectorLinearModel;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<VectorLinearModel> {
        data.check_form("LinearRegression", &self.abilities())?;
        let Self { fit_intercept, tol, max_iter, .. } = *self;
        let solver = LeastSquares { alpha: 0.0, fit_intercept, tol, max_iter };
        let fit = if self.positive { non_negative_least_squares } else { LeastSquares::fit };
        fit(&solver, data, context).map(VectorLinearModel)
    }
}
