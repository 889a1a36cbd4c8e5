//! Ridge regression.

use ml_core::{
    Abilities, Batch, Context, Learner, Numbers, Result, Samples, VectorLearner, Vectors,
};

use crate::elastic_net::non_negative_least_squares;
use crate::least_squares::{LeastSquares, SharedGram};
use crate::{LinearModel, VectorLinearModel};

ml_core::settings! {
    /// Ridge regression: minimises Σ wᵢ (yᵢ − b − xᵢ·β)² + α ‖β‖² (Hoerl and Kennard, 1970).
    ///
    /// The intercept b is not penalised. [`RidgeCv`](crate::RidgeCv) chooses α from the data.
    ///
    /// ```
    /// use ml_linear::{Ridge, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 3.0];
    /// let model = Ridge::new().alpha(5.0).fit(&x, &[0.0, 2.0, 4.0, 6.0])?;
    /// assert!((model.coefficients()[0] - 1.0).abs() < 1e-12);
    ///
    /// let y = dmatrix![0.0, 1.0; 2.0, 1.0; 4.0, 0.0; 6.0, 0.0];
    /// assert_eq!(Ridge::new().multi_output().fit(&x, &y)?.coefficients().shape(), (2, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Ridge {
        /// The strength of the penalty on squared coefficients. Raise it if the model overfits, or
        /// if columns are many or alike.
        alpha: f64 = 1.0,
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

impl Ridge {
    pub(crate) fn solver(&self) -> LeastSquares {
        let Self { alpha, fit_intercept, tol, max_iter, .. } = *self;
        LeastSquares { alpha, fit_intercept, tol, max_iter }
    }
}

impl Learner for Ridge {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        let data = data.with_target(data.target().into())?;
        Ok(LinearModel(self.learn_vectors(&data, context)?.0))
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        batch.share(
            |a, b| a.fit_intercept == b.fit_intercept,
            |first, _| {
                data.check_form("Ridge", &first.abilities())?;
                data.with_target(data.target().into())
            },
            |group, data| {
                let gram = SharedGram::new();
                let fit = |ridge: &Self| match ridge.positive {
                    true => non_negative_least_squares(&ridge.solver(), &data, context),
                    false => ridge.solver().fit_sharing(&data, &gram, context),
                };
                group.fit_in_turn(|ridge| ridge.alpha, |ridge| fit(ridge).map(LinearModel));
            },
        );
    }

    fn abilities(&self) -> Abilities {
        Abilities::new()
            .sparse(true)
            .shift_invariant(self.fit_intercept)
            .unpenalised(self.alpha == 0.0)
    }
}

impl VectorLearner for Ridge {
    type VectorModel = VectorLinearModel;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<VectorLinearModel> {
        data.check_form("Ridge", &self.abilities())?;
        let fit = if self.positive { non_negative_least_squares } else { LeastSquares::fit };
        fit(&self.solver(), data, context).map(VectorLinearModel)
    }
}
