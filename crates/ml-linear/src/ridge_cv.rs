//! Ridge regression that chooses its own penalty.

use std::ops::Deref;

use ml_core::scores::argmax;
use ml_core::{
    Abilities, Context, Delegate, Error, Learner, Model, Numbers, Result, Samples, VectorLearner,
    Vectors, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::least_squares::leave_one_out_errors;
use crate::{LinearModel, Ridge, VectorLinearModel};

ml_core::settings! {
    /// [`Ridge`] with the penalty that has the least leave-one-out error, which one decomposition gives
    /// in closed form for every penalty (Allen, 1974).
    ///
    /// A row of weight k is k copies, of which one is left out at a time; a lighter row is left out
    /// whole. A tie goes to the penalty listed first, and several outputs share one penalty. Groups and
    /// times play no part: where rows depend on each other, search over [`Ridge`] with a splitter.
    ///
    /// ```
    /// use ml_linear::{RidgeCv, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 3.0; 4.0];
    /// let model = RidgeCv::new().alphas(vec![0.01, 100.0]).fit(&x, &[0.1, 0.9, 2.1, 2.9, 4.0])?;
    /// assert_eq!(model.alpha(), 0.01);
    /// assert!((model.coefficients()[0] - 1.0).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct RidgeCv {
        /// The penalties to compare. By default two to a decade from 0.0001 to a million, because the
        /// best is often outside scikit-learn's 0.1 to 10.
        alphas: Vec<f64> = (-8..=12).map(|step| 10_f64.powf(0.5 * f64::from(step))).collect(),
        /// Whether to fit an intercept.
        fit_intercept: bool = true,
    }
}

impl Learner for RidgeCv {
    type Target = Numbers;
    type Model = RidgeCvModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<RidgeCvModel> {
        let data = data.with_target(data.target().into())?;
        let RidgeCvModel { model, trials } = self.learn_vectors(&data, context)?;
        Ok(RidgeCvModel { model: LinearModel(model.0), trials })
    }

    fn abilities(&self) -> Abilities {
        Ridge::new().fit_intercept(self.fit_intercept).abilities()
    }
}

impl VectorLearner for RidgeCv {
    type VectorModel = RidgeCvModel<VectorLinearModel>;

    fn learn_vectors(
        &self,
        data: &Samples<'_, Vectors>,
        context: &Context<'_>,
    ) -> Result<Self::VectorModel> {
        check::at_least("the number of alphas", self.alphas.len(), 1)?;
        self.alphas.iter().try_for_each(|&alpha| check::positive("each of alphas", alpha))?;
        data.check("RidgeCv", &self.abilities())?;
        let errors = leave_one_out_errors(data, self.fit_intercept, &self.alphas, context)?;
        let trials = Trials(self.alphas.iter().copied().zip(errors).collect());
        let ridge = Ridge::new().alpha(trials.best_alpha()).fit_intercept(self.fit_intercept);
        Ok(RidgeCvModel { model: ridge.learn_vectors(data, context)?, trials })
    }
}

/// A ridge model, to which it dereferences, and how its penalty was chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RidgeCvModel<M = LinearModel> {
    model: M,
    trials: Trials,
}

impl<M> RidgeCvModel<M> {
    /// The chosen penalty.
    pub fn alpha(&self) -> f64 {
        self.trials.best_alpha()
    }

    /// Each penalty with its mean squared leave-one-out error.
    pub fn errors(&self) -> &[(f64, f64)] {
        &self.trials.0
    }
}

impl<M> Deref for RidgeCvModel<M> {
    type Target = M;
    fn deref(&self) -> &M {
        &self.model
    }
}

impl<M: Model> Model for RidgeCvModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: Model> Delegate for RidgeCvModel<M> {
    type Inner = M;
    fn inner(&self) -> &M {
        &self.model
    }
}

/// At least one penalty, each with its error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<(f64, f64)>")]
struct Trials(Vec<(f64, f64)>);

impl Trials {
    fn best_alpha(&self) -> f64 {
        self.0[argmax(self.0.iter().map(|trial| -trial.1))].0
    }
}

impl TryFrom<Vec<(f64, f64)>> for Trials {
    type Error = Error;
    fn try_from(trials: Vec<(f64, f64)>) -> Result<Self> {
        let finite = trials.iter().all(|(alpha, error)| alpha.is_finite() && error.is_finite());
        check::saved(finite && !trials.is_empty(), "the penalties are missing or not finite")?;
        Ok(Self(trials))
    }
}
