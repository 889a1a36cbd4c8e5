//! Linear support vector regression.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::random::DEFAULT_SEED;
use ml_core::{
    Abilities, Context, Convergence, Error, Features, Learner, Numbers, Regressor, Result, Samples,
    check,
};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};

use super::{Solver, linear_model};
use crate::dual::Dual;

ml_core::choice! {
    /// The cost of a residual r.
    pub enum LinearSvrLoss {
        /// max(0, |r| − ε).
        EpsilonInsensitive = "epsilon_insensitive",
        /// max(0, |r| − ε)².
        SquaredEpsilonInsensitive = "squared_epsilon_insensitive",
    }
}

ml_core::settings! {
    /// Linear support vector regression: minimises C Σ wᵢ loss(yᵢ − b − xᵢ·β) + ½ ‖β‖².
    ///
    /// The intercept b is not penalised; scikit-learn's is, which pulls its predictions towards 0.
    ///
    /// ```
    /// use ml_svm::{LinearSvr, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 3.0; 4.0];
    /// let model = LinearSvr::new().fit(&x, &[1.0, 3.0, 50.0, 7.0, 9.0])?;
    /// assert!((model.coefficients()[0] - 2.0).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LinearSvr {
        /// The cost of errors on the training rows. Lower it for smaller coefficients if the model
        /// overfits.
        ///
        /// By default it is the target's standard deviation, or 1 for the squared loss.
        /// scikit-learn's 1 barely fits a target in large units.
        c: Option<f64> = None,
        /// The largest residual that costs nothing, in the target's units. Raise it if errors below
        /// some size do not matter to you.
        epsilon: f64 = 0.0,
        /// How a residual beyond epsilon is charged: by its size, or by its square. Use the square
        /// if large errors matter most and the target has no outliers.
        loss: LinearSvrLoss = LinearSvrLoss::EpsilonInsensitive,
        /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0, or the
        /// columns already include a constant.
        fit_intercept: bool = true,
        /// How far the fit may be from the best, as a share of the objective (the duality gap).
        /// Lower it if you need more digits; the solver already goes further where that is cheap.
        tol: f64 = 1e-4,
        /// The most passes and Newton steps. Raise it if the fit warns that it did not converge.
        max_iter: usize = 1000,
        /// The seed of the order in which rows of wide data are visited. There is seldom a reason
        /// to change it, as every order leads to nearly the same fit.
        seed: u64 = DEFAULT_SEED,
    }
}

impl Learner for LinearSvr {
    type Target = Numbers;
    type Model = LinearSvrModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearSvrModel> {
        let Self { epsilon, fit_intercept, tol, max_iter, seed, .. } = *self;
        data.check("LinearSvr", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        let squared = self.loss == LinearSvrLoss::SquaredEpsilonInsensitive;
        let c = self.c.or(squared.then_some(1.0));
        let dual = |_| Dual::regression(&data, c, Some(epsilon), fit_intercept);
        let solver = Solver { squared, is_l1: false, fit_intercept, tol, max_iter, seed };
        let (predictor, convergence) = solver.fit(&data, 1, dual, context)?;
        Ok(LinearSvrModel { predictor, convergence })
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().sparse(true).shift_invariant(self.fit_intercept)
    }
}

/// A linear function of the features, with one output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedLinearSvr")]
pub struct LinearSvrModel {
    predictor: LinearPredictor,
    convergence: Convergence,
}

#[derive(Deserialize)]
struct SavedLinearSvr {
    predictor: LinearPredictor,
    convergence: Convergence,
}

linear_model!(LinearSvrModel, "linear support vector regression");

impl LinearSvrModel {
    /// The intercept of the only output.
    pub fn intercept(&self) -> f64 {
        self.intercepts()[0]
    }
}

impl Regressor for LinearSvrModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.predictor.apply(x)?.data.into())
    }
}

impl TryFrom<SavedLinearSvr> for LinearSvrModel {
    type Error = Error;
    fn try_from(SavedLinearSvr { predictor, convergence }: SavedLinearSvr) -> Result<Self> {
        check::saved(predictor.intercepts().len() == 1, "too many outputs")?;
        Ok(Self { predictor, convergence })
    }
}

impl ml_core::LinearFunctions for LinearSvrModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        ml_core::LinearForm::new(self.coefficients(), self.intercepts())
    }
}

impl Export for LinearSvrModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.predictor.export(x).into())
    }
}
