//! AdaBoost.R2 (Drucker, 1997): errors are scaled by the largest, and members meet in a median.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, Numbers, Regressor, Result, Samples,
    Warning, check, statistics,
};
use ml_tree::{DecisionTreeModel, DecisionTreeRegressor};
use serde::{Deserialize, Serialize};

use super::{LEAST_ERROR, Reweighted, check_says};
use crate::members::{by_blocks, common_shape, warnings_of};

ml_core::choice! {
    /// The loss of a row whose error is the share e of the largest.
    pub enum AdaBoostRegressorLoss {
        /// e.
        Linear = "linear",
        /// e².
        Square = "square",
        /// 1 − exp(−e).
        Exponential = "exponential",
    }
}

wrapper_settings! {
    /// AdaBoost for numbers, by default of trees of depth 3.
    ///
    /// Members are fitted to the weighted rows, where scikit-learn draws a sample by the weights. It
    /// stops early at a member that is flawless or whose mean loss reaches one half.
    ///
    /// ```
    /// use ml_ensemble::{AdaBoostRegressor, prelude::*};
    ///
    /// let x = DMatrix::from_fn(60, 1, |row, _| row as f64 / 10.0);
    /// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    /// let model = AdaBoostRegressor::new().fit(&x, &y)?;
    /// assert!((model.predict(&dmatrix![1.5])?[0] - 1.0).abs() < 0.2);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct AdaBoostRegressor<L = DecisionTreeRegressor> {
        /// The most members. Raise it if the model underfits, or when you lower `learning_rate`.
        n_estimators: usize = 50,
        /// A factor on each member's vote. Lower it, and use more members, if the model overfits.
        learning_rate: f64 = 1.0,
        /// How a row's loss grows with its error: linear, square or exponential. Use square to
        /// dwell on the worst rows, or exponential if the target has outliers.
        loss: AdaBoostRegressorLoss = AdaBoostRegressorLoss::Linear,
    }
}

impl AdaBoostRegressor {
    /// Boosts trees of depth 3.
    pub fn new() -> Self {
        Self::of(DecisionTreeRegressor::new().max_depth(3))
    }
}

impl Default for AdaBoostRegressor {
    fn default() -> Self {
        Self::new()
    }
}

impl<L> AdaBoostRegressor<L> {
    /// Boosts any regressor that takes row weights.
    pub fn of(learner: L) -> Self {
        Self::around(learner)
    }

    fn losses(&self, data: &Samples<'_, Numbers>, mut errors: Vec<f64>) -> Result<Vec<f64>> {
        for (row, (error, y)) in errors.iter_mut().zip(data.target().values()).enumerate() {
            *error = if data.weight(row) > 0.0 { (*error - y).abs() } else { 0.0 };
        }
        check::no_overflow(&errors)?;
        let largest = errors.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let loss = |error: f64| match self.loss {
            AdaBoostRegressorLoss::Linear => error / largest,
            AdaBoostRegressorLoss::Square => (error / largest).powi(2),
            AdaBoostRegressorLoss::Exponential => -(-error / largest).exp_m1(),
        };
        Ok(errors.into_iter().map(loss).collect())
    }
}

impl<L: Learner<Target = Numbers, Model: Regressor>> Learner for AdaBoostRegressor<L> {
    type Target = Numbers;
    type Model = AdaBoostRegressorModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        let mut rows =
            Reweighted::new(data, &self.abilities(), self.n_estimators, self.learning_rate)?;
        let (mut members, mut says) = (Vec::new(), Vec::new());
        for round in 1..=self.n_estimators {
            let member = self.learner.learn(&rows.data, &context.for_member(round as u64))?;
            let losses = self.losses(&rows.data, member.values(data.x())?)?;
            let error = rows.mean(&losses);
            let is_weak = error >= 0.5 - 1e-9;
            // A weak first member stays, as the best there is.
            if is_weak && round > 1 {
                break;
            }
            let log_odds =
                if is_weak { 1.0 } else { ((1.0 - error) / error.max(LEAST_ERROR)).ln() };
            members.push(member);
            says.push(self.learning_rate * log_odds);
            check::no_overflow([&says.iter().sum()])?;
            context.report("members", round, self.n_estimators)?;
            if is_weak || error == 0.0 {
                break;
            }
            rows.stress(&losses, says[round - 1])?;
        }
        Ok(AdaBoostRegressorModel { members, says })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

/// The weighted median of its members' predictions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMedian<M>", bound(deserialize = "M: Model + Deserialize<'de>"))]
pub struct AdaBoostRegressorModel<M = DecisionTreeModel<Numbers>> {
    members: Vec<M>,
    says: Vec<f64>,
}

#[derive(Deserialize)]
struct SavedMedian<M> {
    members: Vec<M>,
    says: Vec<f64>,
}

impl<M: Model> TryFrom<SavedMedian<M>> for AdaBoostRegressorModel<M> {
    type Error = Error;
    fn try_from(SavedMedian { members, says }: SavedMedian<M>) -> Result<Self> {
        common_shape(&members, Model::n_features)?;
        check_says(&says, members.len())?;
        Ok(Self { members, says })
    }
}

impl<M> AdaBoostRegressorModel<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> AdaBoostRegressorModel<N> {
        AdaBoostRegressorModel {
            members: self.members.into_iter().map(change).collect(),
            says: self.says,
        }
    }

    /// The members, in the order in which they were fitted.
    pub fn members(&self) -> &[M] {
        &self.members
    }

    /// The model as it was after so many `rounds`, but at least one.
    pub fn after(&self, rounds: usize) -> Self
    where
        M: Clone,
    {
        let kept = ..rounds.clamp(1, self.says.len());
        Self { members: self.members[kept].to_vec(), says: self.says[kept].to_vec() }
    }

    /// The weight of each member in the median.
    pub fn member_weights(&self) -> &[f64] {
        &self.says
    }
}

impl<M: Model> Model for AdaBoostRegressorModel<M> {
    fn n_features(&self) -> usize {
        self.members[0].n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        warnings_of(&self.members)
    }
}

impl<M: Regressor> Regressor for AdaBoostRegressorModel<M> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let medians = by_blocks(x, 1, |x| {
            let answers: Vec<_> =
                self.members.iter().map(|m| m.values(x)).collect::<Result<_>>()?;
            let mut pairs = Vec::new();
            Ok(DMatrix::from_fn(x.nrows(), 1, |row, _| {
                pairs.clear();
                pairs.extend(answers.iter().zip(&self.says).map(|(own, &say)| (own[row], say)));
                statistics::quantile(&mut pairs, 0.5).unwrap_or(0.0)
            }))
        })?;
        Ok(medians.data.into())
    }
}

impl<M: Export> Export for AdaBoostRegressorModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let answers = self.members.iter().map(|own| Ok(own.export(x)?.outputs));
        let [answers, order] =
            Tensor::beside(answers.collect::<Result<Vec<_>>>()?).least(self.members.len());
        let (before, total) =
            (order.pick(&self.says[..]).sums_before(), self.says.iter().sum::<f64>());
        let reaching =
            |share: f64| before.below(share * total).choose(answers, f64::NEG_INFINITY).highest();
        Ok(((reaching(0.5 - 1e-12) + reaching(0.5 + 1e-12)) / 2.0).into())
    }
}
