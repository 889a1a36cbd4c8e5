//! The course of a fit once its rows are prepared: find the number of rounds, and boost.

use ml_core::settings::Parameter;
use ml_core::{Abilities, Context, Error, Result, check};
use ml_tree::MaxFeatures;
use ml_tree::engine::{self, Binned, GradientRules, GradientTree, TreeSum};
use rayon::prelude::*;

use super::booster::{Booster, Ground, Measured};
use super::model::Rounds;
use super::objective::Objective;
use super::{BoostingFit, GrowPolicy, InteractionConstraints, Monotonic};

/// Fewer rows than this say too little about the best round.
const LEAST_ROWS_TO_STOP: u64 = 50;
/// Beyond this, the validation rows would add too little to be worth a second fit.
pub(super) const MOST_ROWS_TO_REFIT: u64 = 50_000;
const MOST_SYMMETRIC_LEVELS: usize = 16;
/// The most rounds that a fold takes in one turn, between reports of progress.
const LONGEST_TURN: usize = 32;

/// The settings that all boosters share.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub learning_rate: f64,
    pub max_iter: usize,
    pub max_leaf_nodes: Option<usize>,
    pub max_depth: Option<usize>,
    pub min_samples_leaf: Option<usize>,
    pub min_samples_split: usize,
    pub l2_regularization: f64,
    pub subsample: f64,
    pub max_features_per_tree: MaxFeatures,
    pub max_features: MaxFeatures,
    pub grow_policy: GrowPolicy,
    pub random_strength: f64,
    pub random_thresholds: bool,
    pub max_bins: usize,
    pub monotonic_cst: Option<Vec<Monotonic>>,
    pub interaction_cst: Option<InteractionConstraints>,
    pub early_stopping: Option<bool>,
    pub validation_fraction: f64,
    pub n_iter_no_change: usize,
    pub tol: f64,
    pub seed: u64,
}

/// How the number of rounds is chosen.
pub(super) struct Course {
    /// The folds that validate.
    pub folds: Vec<u8>,
    /// Whether that many rounds are then fitted to all rows. Otherwise the first fold's trees are kept.
    pub refits: bool,
    pub measures_training: bool,
}

impl Plan {
    pub(super) fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.subsample < 1.0 || self.early_stopping != Some(false))
    }

    pub(super) fn check(&self) -> Result<()> {
        check::share("learning_rate", self.learning_rate)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::at_least("max_leaf_nodes", self.max_leaf_nodes.unwrap_or(2), 2)?;
        check::at_least("max_depth", self.max_depth.unwrap_or(1), 1)?;
        check::at_least("min_samples_leaf", self.min_samples_leaf.unwrap_or(1), 1)?;
        check::at_least("min_samples_split", self.min_samples_split, 2)?;
        check::non_negative("l2_regularization", self.l2_regularization)?;
        check::share("subsample", self.subsample)?;
        check::proper_fraction("validation_fraction", self.validation_fraction)?;
        check::at_least("n_iter_no_change", self.n_iter_no_change, 1)?;
        check::non_negative("tol", self.tol)?;
        check::non_negative("random_strength", self.random_strength)
    }

    /// Whether rows are held out, if so many can be without each other.
    pub(super) fn holds_out(&self, n_cases: u64) -> bool {
        self.early_stopping.unwrap_or(n_cases >= LEAST_ROWS_TO_STOP)
    }

    pub(super) fn rules(
        &self,
        features: &Binned<'_>,
        objective: &Objective,
    ) -> Result<GradientRules> {
        let by_size = (objective.total_count as u64 / 16).clamp(1, 20) as usize;
        let per_tree = self.max_features_per_tree.of(features.ncols()).map_err(|_| {
            let expected = "at least one feature and no more than there are, as a count or a share";
            Error::parameter(
                "max_features_per_tree",
                self.max_features_per_tree.to_value(),
                expected,
            )
        })?;
        let limits = self.interaction_cst.as_ref().map(|own| own.limits(features.ncols()));
        let (features_per_leaf, feature_sets) =
            limits.transpose()?.unwrap_or((usize::MAX, Vec::new()));
        let mut rules = GradientRules {
            max_leaf_nodes: self.max_leaf_nodes.unwrap_or(usize::MAX),
            max_depth: self.max_depth.unwrap_or(usize::MAX),
            min_samples_leaf: self.min_samples_leaf.unwrap_or(by_size),
            min_samples_split: self.min_samples_split,
            l2_regularization: objective.penalty(self.l2_regularization),
            features_per_tree: per_tree,
            features_per_split: self.max_features.rounded_up(per_tree)?,
            is_symmetric: self.grow_policy == GrowPolicy::Symmetric,
            has_random_thresholds: self.random_thresholds,
            trends: self.trends(features, objective.start.len())?,
            features_per_leaf,
            feature_sets,
        };
        if rules.is_symmetric {
            let by_leaves = rules.max_leaf_nodes.ilog2() as usize;
            rules.max_depth = rules.max_depth.min(by_leaves).min(MOST_SYMMETRIC_LEVELS);
        }
        Ok(rules)
    }

    fn trends(&self, features: &Binned<'_>, width: usize) -> Result<Vec<i8>> {
        let Some(constraints) = &self.monotonic_cst else { return Ok(vec![0; features.ncols()]) };
        check::count(
            "monotone constraints, one for each feature",
            features.ncols(),
            constraints.len(),
        )?;
        let trend = |(column, &constraint): (usize, &Monotonic)| {
            let refuse = |expected| {
                Err(Error::parameter(
                    &format!("monotonic_cst[{column}]"),
                    constraint.name(),
                    expected,
                ))
            };
            match constraint {
                Monotonic::Free => Ok(0),
                _ if width > 1 => refuse("0 when there are over two classes"),
                _ if features.is_category(column) => refuse("0 for categories"),
                Monotonic::Increasing => Ok(1),
                Monotonic::Decreasing => Ok(-1),
            }
        };
        constraints.iter().enumerate().map(trend).collect()
    }
}

impl Ground<'_> {
    /// The new rounds.
    pub(super) fn boost(
        self,
        course: &Course,
        context: &Context<'_>,
    ) -> Result<BoostingFit<Rounds>> {
        let Course { ref folds, refits, measures_training } = *course;
        let is_kept = |fold: u8| !refits && fold == folds[0];
        let booster =
            |&fold: &u8| Booster::new(self, Some(fold), measures_training && is_kept(fold));
        let mut validated = folds.iter().map(booster).collect::<Result<Vec<_>>>()?;
        let (n_iter, mut losses) = self.choose_rounds(&mut validated, context)?;
        validated.truncate(usize::from(!refits));
        let mut booster =
            validated.pop().map_or_else(|| Booster::new(self, None, measures_training), Ok)?;
        for round in booster.n_rounds()..n_iter {
            booster.advance()?;
            context.report("rounds", round + 1, n_iter)?;
        }
        booster.trees.truncate(n_iter * self.objective.start.len());
        losses.iter_mut().for_each(|loss| *loss = self.objective.in_given_units(*loss));
        let training =
            booster.training.iter().map(|&own| self.objective.in_given_units(mean_loss([own])));
        Ok(BoostingFit {
            training_losses: training.take(n_iter + 1).collect(),
            validation_losses: losses.iter().copied().take(n_iter + 1).collect(),
            model: self.assemble(
                std::mem::take(&mut booster.trees),
                losses.get(1..).unwrap_or_default(),
            )?,
        })
    }

    /// Boosts all folds in step. Returns the best number of rounds, and the mean validation loss at the start and
    /// after each round that was tried.
    fn choose_rounds(
        &self,
        boosters: &mut [Booster<'_>],
        context: &Context<'_>,
    ) -> Result<(usize, Vec<f64>)> {
        let (plan, max_iter) = (self.plan, self.plan.max_iter - self.n_earlier);
        let loss = |boosters: &[Booster<'_>], round: usize| {
            mean_loss(boosters.iter().map(|own| own.validation[round]))
        };
        if boosters.is_empty() {
            return Ok((max_iter, Vec::new()));
        }
        let (mut best, mut losses) = (max_iter.min(1), vec![loss(boosters, 0)]);
        loop {
            // These rounds are needed whatever they show. Taken in one turn, they find their fold's
            // memory still in the cache.
            let end = best.saturating_add(plan.n_iter_no_change).min(max_iter);
            let turn =
                (end + 1 - losses.len()).min(if boosters.len() > 1 { LONGEST_TURN } else { 1 });
            if turn == 0 {
                return Ok((best, losses));
            }
            let take_turn = |booster: &mut Booster<'_>| {
                (0..turn).try_for_each(|_| context.check().and_then(|()| booster.advance()))
            };
            match self.link.has_parts() {
                true => boosters.iter_mut().try_for_each(take_turn)?,
                false => boosters.par_iter_mut().with_max_len(1).try_for_each(take_turn)?,
            }
            for round in (losses.len()..).take(turn) {
                losses.push(loss(boosters, round));
                context.report("validation rounds", round, max_iter)?;
                // Not a share of the loss itself, most of which a few outliers may account for.
                let is_better =
                    losses[best] - losses[round] > plan.tol * (losses[1] - losses[best]);
                if is_better || plan.early_stopping == Some(false) {
                    best = round;
                }
            }
        }
    }

    /// Brings the trees back to the units of the target.
    fn assemble(&self, grown: Vec<GradientTree>, validation_losses: &[f64]) -> Result<Rounds> {
        let (objective, n_features) = (self.objective, self.part.features.ncols());
        let importances =
            engine::importances(n_features, grown.iter().flat_map(|g| g.gains.clone()));
        let mut trees: Vec<_> = grown.into_iter().map(|grown| grown.tree).collect();
        trees.iter_mut().for_each(|tree| tree.scale(objective.unit));
        let trees = TreeSum::new(n_features, objective.baseline(), trees)?;
        Ok(Rounds { trees, importances, validation_losses: validation_losses.to_vec() })
    }
}

/// It is 0 if nothing counts, as where no group has a relevant row.
fn mean_loss(measured: impl IntoIterator<Item = Measured>) -> f64 {
    let [sum, weight] = measured.into_iter().fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    if weight > 0.0 { sum / weight } else { 0.0 }
}
