//! Ridge regression that chooses its own penalty.

use std::ops::Deref;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::random::DEFAULT_SEED;
use ml_core::scores::argmax;
use ml_core::split::inner_splits;
use ml_core::statistics::Moments;
use ml_core::{
    Abilities, Context, Delegate, Error, Learner, Model, Numbers, Result, Samples, VectorLearner,
    Vectors, Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::least_squares::{SharedGram, leave_one_out_errors};
use crate::{LinearModel, Ridge, VectorLinearModel};

ml_core::settings! {
    /// [`Ridge`] with the penalty that has the least leave-one-out error, which one decomposition gives
    /// in closed form for every penalty (Allen, 1974).
    ///
    /// A row of weight k is k copies, of which one is left out at a time; a lighter row is left out
    /// whole. A tie goes to the penalty listed first, and several outputs share one penalty. Weights that
    /// are not counts should come from [`relative_weights`](ml_core::Dataset::relative_weights).
    ///
    /// Rows that have groups or times depend on each other, so leaving out one would reward too weak a
    /// penalty. Each penalty is then fitted to five [folds](inner_splits) instead, which takes longer.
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
        /// The penalties to compare. Give a list only to narrow the search or to make it finer.
        ///
        /// By default there are two to a decade from 0.0001 to a million, and further where the
        /// columns' units call for it, because the best is often outside scikit-learn's 0.1 to 10.
        alphas: Option<Vec<f64>> = None,
        /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0, or the
        /// columns already include a constant.
        fit_intercept: bool = true,
    }
}

impl RidgeCv {
    fn penalties(&self, data: &Samples<'_, Vectors>) -> Result<Vec<f64>> {
        if let Some(given) = &self.alphas {
            check::at_least("the number of alphas", given.len(), 1)?;
            given.iter().try_for_each(|&alpha| check::positive("each of alphas", alpha))?;
            return Ok(given.clone());
        }
        // A penalty halves the coefficient of a column whose sum of squares it equals.
        let (columns, total) =
            (Moments::of_columns(data.x(), data.weights())?, data.total_weight());
        let size = |column: &Moments| match self.fit_intercept {
            true => column.deviation,
            false => column.deviation.hypot(column.mean),
        };
        let sizes = columns.iter().map(size).filter(|&size| size > 0.0);
        let decades = sizes.map(|size| (2.0 * size.log10() + total.log10()).clamp(-280.0, 280.0));
        let least = decades.clone().reduce(f64::min).unwrap_or(0.0);
        // Below this, a penalty is lost in the rounding of the longest column.
        let rounding = decades.reduce(f64::max).unwrap_or(0.0) - 16.0;
        let (low, high) = ((least - 4.0).max(rounding).min(-4.0), (least + 2.0).max(6.0));
        let steps = (2.0 * low).round() as i32..=(2.0 * high).round() as i32;
        Ok(steps.map(|step| 10_f64.powf(0.5 * f64::from(step))).collect())
    }

    fn ridge(&self, alpha: f64) -> Ridge {
        Ridge::new().alpha(alpha).fit_intercept(self.fit_intercept)
    }

    /// The weighted mean squared error of each of `alphas`, over all folds and outputs.
    fn errors_on_folds(
        &self,
        data: &Samples<'_, Vectors>,
        alphas: &[f64],
        context: &Context<'_>,
    ) -> Result<Vec<f64>> {
        const FOLDS: usize = 5;
        let data = data.without_weightless_rows()?;
        let splits = inner_splits(&data, FOLDS, DEFAULT_SEED)?;
        let weight: f64 = splits.iter().flat_map(|s| &s.test).map(|&row| data.weight(row)).sum();
        let mut errors = vec![0.0; alphas.len()];
        for (fold, split) in splits.iter().enumerate() {
            let (train, test) = (data.select(&split.train)?, data.select(&split.test)?);
            let gram = SharedGram::new();
            for (error, &alpha) in errors.iter_mut().zip(alphas) {
                let fit =
                    self.ridge(alpha).solver().fit_sharing(&train, &gram, &context.quiet())?;
                let residuals = fit.predictor.apply(test.x())? - test.target().values();
                for (row, cells) in residuals.row_iter().enumerate() {
                    *error += test.weight(row) / weight * cells.norm_squared() / cells.len() as f64;
                }
            }
            context.report("folds", fold + 1, splits.len())?;
        }
        check::no_overflow(&errors).map(|()| errors)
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
        data.check("RidgeCv", &self.abilities())?;
        let alphas = self.penalties(data)?;
        let gram = SharedGram::new();
        let are_dependent = data.groups().is_some() || data.times().is_some();
        let errors = if are_dependent && data.independent_rows() > 1 {
            self.errors_on_folds(data, &alphas, context)?
        } else {
            leave_one_out_errors(data, self.fit_intercept, (&alphas, &gram), context)?
        };
        let trials = Trials(alphas.into_iter().zip(errors).collect());
        let fit = self.ridge(trials.best_alpha()).solver().fit_sharing(data, &gram, context)?;
        Ok(RidgeCvModel { model: VectorLinearModel(fit), trials })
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

    /// The penalties that were compared.
    pub fn alphas(&self) -> Vec<f64> {
        self.trials.0.iter().map(|trial| trial.0).collect()
    }

    /// The mean squared validation error of each of the [`alphas`](Self::alphas).
    pub fn mean_errors(&self) -> Vec<f64> {
        self.trials.0.iter().map(|trial| trial.1).collect()
    }

    /// The fit to all rows at the chosen penalty.
    pub fn model(&self) -> &M {
        &self.model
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

impl<M: ml_core::LinearFunctions> ml_core::LinearFunctions for RidgeCvModel<M> {
    fn linear_form(&self) -> ml_core::LinearForm {
        self.inner().linear_form()
    }
}

impl<M: Export> Export for RidgeCvModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.inner().export(x)
    }
}
