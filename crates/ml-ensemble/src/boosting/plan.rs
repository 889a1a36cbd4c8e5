//! The course of a fit: bin, find the number of rounds, boost.

use ml_core::settings::Parameter;
use ml_core::{Abilities, Context, Error, Result, Samples, Target, check};
use ml_tree::MaxFeatures;
use ml_tree::engine::{
    self, Binned, Coding, Encoded, GradientGrower, GradientRules, GradientTree, RowWeights, TreeSum,
};
use rayon::prelude::*;

use super::booster::Booster;
use super::model::Rounds;
use super::objective::Objective;
use super::validation::{Fold, Rows};
use super::{GrowPolicy, Monotonic};

/// Fewer rows than this say too little about the best round.
const LEAST_ROWS_TO_STOP: u64 = 50;
/// Beyond this, the validation rows would add too little to be worth a second fit.
const MOST_ROWS_TO_REFIT: usize = 50_000;
const MOST_SYMMETRIC_LEVELS: usize = 16;
/// The most rounds that a fold takes in one turn, between reports of progress.
const LONGEST_TURN: usize = 32;

/// The settings that the classifier and the regressor share.
pub(super) struct Plan<'a> {
    pub learning_rate: f64,
    pub max_iter: usize,
    pub max_leaf_nodes: Option<usize>,
    pub max_depth: Option<usize>,
    pub min_samples_leaf: Option<usize>,
    pub l2_regularization: f64,
    pub subsample: f64,
    pub max_features_per_tree: MaxFeatures,
    pub max_features: MaxFeatures,
    pub grow_policy: GrowPolicy,
    pub random_strength: f64,
    pub random_thresholds: bool,
    pub max_bins: usize,
    pub monotonic_cst: Option<&'a [Monotonic]>,
    pub early_stopping: Option<bool>,
    pub validation_fraction: f64,
    pub n_iter_no_change: usize,
    pub tol: f64,
    pub seed: u64,
}

impl Plan<'_> {
    pub(super) fn abilities(&self) -> Abilities {
        engine::abilities().samples_rows(self.subsample < 1.0 || self.early_stopping != Some(false))
    }

    pub(super) fn fit<T: Target>(
        &self,
        data: &Samples<'_, T>,
        weights: &RowWeights,
        objective: &Objective<'_>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<Rounds> {
        let width = objective.start.len();
        let rules = self.rules(data, weights, objective)?;
        data.check("gradient boosting", &self.abilities())?;
        // Within the pool, handing out each node's work does not put the caller to sleep.
        rayon::scope(|_| {
            let encoded = match shared {
                Some(shared) => shared,
                None => &Encoded::new(data, weights, Coding::BinsByShare(self.max_bins), context)?,
            };
            let features = Binned::new(encoded, weights, rules.min_samples_leaf);
            let grower = || GradientGrower::new(&features, weights, &rules);
            let booster = |fold| Booster::new(self, objective, grower, fold);
            let rows = Rows::new(data, weights);
            let mut validated: Vec<_> =
                self.folds(&rows, width)?.into_iter().map(booster).collect();
            let (n_iter, losses) = self.choose_rounds(&mut validated, context)?;
            let refits = data.times().is_some() || weights.sample().count() <= MOST_ROWS_TO_REFIT;
            let kept = validated.into_iter().next().filter(|_| !refits);
            let mut booster = kept.unwrap_or_else(|| booster(rows.without_validation()));
            for round in booster.trees.len() / width..n_iter {
                booster.advance();
                context.report("rounds", round + 1, n_iter)?;
            }
            booster.trees.truncate(n_iter * width);
            assemble(data.ncols(), objective, booster.trees, losses)
        })
    }

    fn rules<T: Target>(
        &self,
        data: &Samples<'_, T>,
        weights: &RowWeights,
        objective: &Objective<'_>,
    ) -> Result<GradientRules> {
        let by_size = (weights.total_count() / 16).clamp(1, 20) as usize;
        let per_tree = self.max_features_per_tree.of(data.ncols()).map_err(|_| {
            let expected = "at least one feature and no more than there are, as a count or a share";
            Error::parameter(
                "max_features_per_tree",
                self.max_features_per_tree.to_value(),
                expected,
            )
        })?;
        let mut rules = GradientRules {
            max_leaf_nodes: self.max_leaf_nodes.unwrap_or(usize::MAX),
            max_depth: self.max_depth.unwrap_or(usize::MAX),
            min_samples_leaf: self.min_samples_leaf.unwrap_or(by_size),
            l2_regularization: objective.penalty(self.l2_regularization),
            features_per_tree: per_tree,
            features_per_split: self.max_features.rounded_up(per_tree)?,
            is_symmetric: self.grow_policy == GrowPolicy::Symmetric,
            has_random_thresholds: self.random_thresholds,
            trends: self.trends(data, objective.start.len())?,
        };
        check::share("learning_rate", self.learning_rate)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::at_least("max_leaf_nodes", rules.max_leaf_nodes, 2)?;
        check::at_least("max_depth", rules.max_depth, 1)?;
        check::at_least("min_samples_leaf", rules.min_samples_leaf, 1)?;
        check::non_negative("l2_regularization", self.l2_regularization)?;
        check::share("subsample", self.subsample)?;
        check::proper_fraction("validation_fraction", self.validation_fraction)?;
        check::at_least("n_iter_no_change", self.n_iter_no_change, 1)?;
        check::non_negative("tol", self.tol)?;
        check::non_negative("random_strength", self.random_strength)?;
        if rules.is_symmetric {
            let by_leaves = rules.max_leaf_nodes.ilog2() as usize;
            rules.max_depth = rules.max_depth.min(by_leaves).min(MOST_SYMMETRIC_LEVELS);
        }
        Ok(rules)
    }

    fn trends<T: Target>(&self, data: &Samples<'_, T>, width: usize) -> Result<Vec<i8>> {
        let Some(constraints) = self.monotonic_cst else { return Ok(vec![0; data.ncols()]) };
        check::count(
            "monotone constraints, one for each feature",
            data.ncols(),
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
                _ if data.kinds().get(column).is_category() => refuse("0 for categories"),
                Monotonic::Increasing => Ok(1),
                Monotonic::Decreasing => Ok(-1),
            }
        };
        constraints.iter().enumerate().map(trend).collect()
    }

    /// None if there is to be no early stopping.
    fn folds<T: Target>(&self, rows: &Rows<'_, T>, width: usize) -> Result<Vec<Fold>> {
        let folds = || rows.folds(width, self.validation_fraction, self.seed);
        match self.early_stopping {
            Some(true) => folds(),
            // Rows of one group or one time cannot be divided, which is no reason to refuse them.
            None if rows.n_cases() >= LEAST_ROWS_TO_STOP => Ok(folds().unwrap_or_default()),
            _ => Ok(Vec::new()),
        }
    }

    /// Boosts all folds in step. Returns the best number of rounds, and the mean validation loss
    /// after each round that was tried.
    fn choose_rounds(
        &self,
        boosters: &mut [Booster<'_>],
        context: &Context<'_>,
    ) -> Result<(usize, Vec<f64>)> {
        if boosters.is_empty() {
            return Ok((self.max_iter, Vec::new()));
        }
        let weight: f64 = boosters.iter().map(Booster::validation_weight).sum();
        let (mut best, mut losses) = (0_usize, Vec::<f64>::new());
        loop {
            // These rounds are needed whatever they show. Taken in one turn, they find their fold's
            // memory still in the cache.
            let end = best.saturating_add(self.n_iter_no_change).saturating_add(1);
            let turn = (end.min(self.max_iter) - losses.len()).min(LONGEST_TURN);
            if turn == 0 {
                break;
            }
            let take_turn = |booster: &mut Booster<'_>| {
                let advance = |_| {
                    context.check()?;
                    booster.advance();
                    Ok(booster.validation_loss())
                };
                (0..turn).map(advance).collect::<Result<Vec<f64>>>()
            };
            let sums = boosters.par_iter_mut().with_max_len(1).map(take_turn);
            let sums = sums.collect::<Result<Vec<_>>>()?;
            for (step, round) in (losses.len()..).take(turn).enumerate() {
                losses.push(sums.iter().map(|sums| sums[step]).sum::<f64>() / weight);
                context.report("validation rounds", round + 1, self.max_iter)?;
                // Not a share of the loss itself, most of which a few outliers may account for.
                if losses[best] - losses[round] > self.tol * (losses[0] - losses[best]) {
                    best = round;
                }
            }
        }
        Ok((best + 1, losses))
    }
}

/// Brings the trees and losses back to the units of the target.
fn assemble(
    n_features: usize,
    objective: &Objective<'_>,
    grown: Vec<GradientTree>,
    mut validation_losses: Vec<f64>,
) -> Result<Rounds> {
    let importances = engine::importances(n_features, grown.iter().flat_map(|g| g.gains.clone()));
    let mut trees: Vec<_> = grown.into_iter().map(|grown| grown.tree).collect();
    trees.iter_mut().for_each(|tree| tree.scale(objective.unit));
    let baseline = objective.start.iter().map(|start| objective.offset + objective.unit * start);
    validation_losses.iter_mut().for_each(|loss| *loss = objective.in_given_units(*loss));
    let trees = TreeSum::new(n_features, baseline.collect(), trees)?;
    Ok(Rounds { trees, importances, validation_losses })
}
