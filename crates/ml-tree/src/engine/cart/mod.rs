//! Classification and regression trees (Breiman, Friedman, Olshen and Stone, 1984).

mod absolute;
mod criterion;
mod draft;
mod drawn;
mod goal;
mod grow;
mod lanes;
mod presence;
mod problem;
mod scan;
mod search;
mod task;
mod vector;

use ml_core::{Context, Result, check};
use serde::{Deserialize, Serialize};

use self::criterion::{Criterion, Row};
use self::draft::Draft;
use self::drawn::Values;
pub use self::goal::Goal;
use self::goal::Measure;
use self::grow::Grower;
use self::presence::SparseRows;
use self::search::Searched;
pub use self::task::Task;
use super::tree::level_order;
use super::{Encoded, Node, RowWeights, Tree};
use crate::{MaxFeatures, PruningPath};

/// How a node's split is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Splitting {
    /// The best cut. If all features are tried, a tie goes to the first.
    Best,
    /// The best cut, after a penalty on features with many categories. A tie goes to a random feature.
    Penalized,
    /// The best of one random cut for each feature.
    Random,
}

/// How far a tree grows. The limits are those of
/// [`DecisionTreeClassifier`](crate::DecisionTreeClassifier).
#[derive(Debug, Clone, PartialEq)]
pub struct CartRules {
    /// How splits are chosen.
    pub splitting: Splitting,
    /// The most splits from the root to a leaf.
    pub max_depth: Option<usize>,
    /// The least count in a node that is split.
    pub min_samples_split: usize,
    /// The least count in a leaf.
    pub min_samples_leaf: usize,
    /// The least share of the weight in a leaf.
    pub min_weight_fraction_leaf: f64,
    /// The features that each split tries.
    pub max_features: MaxFeatures,
    /// The most leaves.
    pub max_leaf_nodes: Option<usize>,
    /// The least fall in the tree's impurity for which a split is made.
    pub min_impurity_decrease: f64,
    /// The price of a leaf in pruning.
    pub ccp_alpha: f64,
}

impl CartRules {
    fn check(&self) -> Result<()> {
        check::at_least("max_depth", self.max_depth.unwrap_or(1), 1)?;
        check::at_least("min_samples_split", self.min_samples_split, 2)?;
        check::at_least("min_samples_leaf", self.min_samples_leaf, 1)?;
        check::unit_interval("min_weight_fraction_leaf", self.min_weight_fraction_leaf)?;
        check::at_least("max_leaf_nodes", self.max_leaf_nodes.unwrap_or(2), 2)?;
        check::non_negative("min_impurity_decrease", self.min_impurity_decrease)?;
        check::non_negative("ccp_alpha", self.ccp_alpha)
    }
}

/// Grows trees for one goal on one set of features.
pub struct Cart<'a> {
    features: &'a Encoded,
    sparse_rows: Option<SparseRows>,
    values: Option<Values>,
    goal: &'a Goal<'a>,
    rules: CartRules,
    features_per_split: usize,
}

/// A tree that [`Cart`] grew.
#[derive(Debug, Clone)]
pub struct Grown {
    /// The tree.
    pub tree: Tree,
    /// The feature of each split and how much it lowered the impurity, in units common to the goal.
    pub gains: Vec<(usize, f64)>,
}

/// What the training rows of a node were like.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct NodeFacts {
    pub weight: f64,
    pub impurity: f64,
    /// What the node would predict as a leaf.
    pub value: Vec<f64>,
}

impl<'a> Cart<'a> {
    /// From so many outputs on, the leaves of a forest may leave out their zeros.
    pub const MANY_OUTPUTS: usize = 16;

    /// Fails if a rule is out of range.
    pub fn new(features: &'a Encoded, goal: &'a Goal<'a>, rules: CartRules) -> Result<Self> {
        rules.check()?;
        let features_per_split = rules.max_features.of(features.columns.len())?;
        let sparse_rows = SparseRows::new(&features.columns, features.nrows);
        let values = (rules.splitting == Splitting::Random)
            .then(|| Values::new(&features.columns, features.nrows));
        Ok(Self { features, sparse_rows, values, goal, rules, features_per_split })
    }

    /// Grows a tree on one thread. `sample` has the index, count and weight of at least one row, in
    /// increasing order of index; counts and weights are above 0. With [many outputs](Self::MANY_OUTPUTS), its
    /// leaves may leave out their zeros.
    pub fn grow(
        &self,
        sample: &mut dyn Iterator<Item = (u32, u32, f64)>,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<Grown> {
        let draft = self.pruned(self.draft(sample, seed, false, context)?);
        Ok(self.finish(draft, self.goal.n_outputs() >= Self::MANY_OUTPUTS))
    }

    /// Grows a tree on all rows with all threads, and describes its nodes.
    pub(crate) fn grow_alone(
        &self,
        weights: &RowWeights,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<(Grown, Vec<NodeFacts>)> {
        let draft = self.pruned(self.draft(&mut weights.sample(), seed, true, context)?);
        let value = |node: usize| {
            let mut all = vec![0.0; self.goal.n_outputs()];
            self.prediction(&draft, node).for_each(|(output, value)| all[output] = value);
            all
        };
        let facts = |node: usize| NodeFacts {
            weight: weights.as_given(draft.nodes[node].weight),
            impurity: self.goal.impurity(draft.nodes[node].risk / draft.nodes[node].weight),
            value: value(node),
        };
        let facts = level_order(|node| draft.left_child(node)).into_iter().map(facts).collect();
        Ok((self.finish(draft, false), facts))
    }

    pub(crate) fn pruning_path(
        &self,
        weights: &RowWeights,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<PruningPath> {
        let mut draft = self.draft(&mut weights.sample(), seed, true, context)?;
        let weight = draft.nodes[0].weight;
        let impurity = |risk: f64| self.goal.impurity(risk / weight);
        let steps = draft.prune(f64::INFINITY).into_iter();
        let (ccp_alphas, impurities): (Vec<_>, Vec<_>) =
            steps.map(|(price, risk)| (impurity(price), impurity(risk))).unzip();
        check::no_overflow(&impurities)?;
        Ok(PruningPath { ccp_alphas, impurities })
    }

    fn draft(
        &self,
        sample: &mut dyn Iterator<Item = (u32, u32, f64)>,
        seed: u64,
        threaded: bool,
        context: &Context<'_>,
    ) -> Result<Draft> {
        match &self.goal.measure {
            Measure::Variance(by) => self.draft_by(by, sample, seed, threaded, context),
            Measure::ClassMix(by) => self.draft_by(by, sample, seed, threaded, context),
            Measure::Outputs(by) => self.draft_by(by, sample, seed, threaded, context),
            Measure::Absolute(by) => self.draft_by(by, sample, seed, threaded, context),
        }
    }

    fn draft_by<C: Criterion>(
        &self,
        criterion: &C,
        sample: &mut dyn Iterator<Item = (u32, u32, f64)>,
        seed: u64,
        threaded: bool,
        context: &Context<'_>,
    ) -> Result<Draft> {
        let row = |(index, count, weight): (u32, u32, f64)| Row {
            index,
            count: count as f32,
            weight,
            target: criterion.target(index as usize),
        };
        let mut rows: Vec<Row> = sample.map(row).collect();
        let weight: f64 = rows.iter().map(|row| row.weight).sum();
        let grower = Grower {
            criterion,
            searched: Searched {
                columns: &self.features.columns,
                splitting: self.rules.splitting,
                values: self.values.as_ref(),
            },
            sparse_rows: self.sparse_rows.as_ref(),
            rules: &self.rules,
            features_per_split: self.features_per_split,
            min_leaf_weight: self.rules.min_weight_fraction_leaf * weight * (1.0 - 1e-12),
            min_gain: self.goal.internal_impurity(self.rules.min_impurity_decrease) * weight,
            context,
        };
        grower.grow(&mut rows, seed, threaded)
    }

    fn pruned(&self, mut draft: Draft) -> Draft {
        if self.rules.ccp_alpha > 0.0 {
            // The slack lets a value from the pruning path reach its own step.
            let price = self.goal.internal_impurity(self.rules.ccp_alpha) * (1.0 + 1e-10);
            draft.prune(price * draft.nodes[0].weight);
        }
        draft
    }

    /// Each output for which a node has a value, and that value in the caller's units.
    fn prediction(&self, draft: &Draft, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let (outputs, values) = draft.value(node);
        outputs.zip(self.goal.prediction(values))
    }

    fn finish(&self, mut draft: Draft, may_omit_zeros: bool) -> Grown {
        let order = level_order(|node| draft.left_child(node));
        let mut nodes = Vec::with_capacity(order.len());
        let mut leaves = Vec::with_capacity(order.len().div_ceil(2));
        let mut gains = Vec::with_capacity(order.len() / 2);
        for node in order {
            let gain = draft.gain(node);
            if let Some((_, feature, question)) = draft.nodes[node].split.take() {
                gains.push((feature as usize, gain));
                nodes.push(Node::Split { feature, question });
            } else {
                leaves.push(node);
                nodes.push(Node::Leaf((draft.nodes[node].weight / draft.nodes[0].weight) as f32));
            }
        }
        let leaves = leaves.iter().map(|&node| self.prediction(&draft, node));
        Grown { tree: Tree::of_leaves(nodes, self.goal.n_outputs(), leaves, may_omit_zeros), gains }
    }
}
