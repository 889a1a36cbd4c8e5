//! Growing one tree, node by node, without recursion.

use std::collections::BTreeMap;

use ml_core::{Context, Result, random};
use rand::RngExt;
use rayon::prelude::*;

use super::criterion::{COUNT, Criterion, Row, Summary, WEIGHT};
use super::draft::{Draft, DraftNode};
use super::presence::{Presence, SparseRows};
use super::scan::Problem;
use super::search::{Candidate, Searcher};
use super::{CartRules, Splitting};
use crate::engine::column::Column;
use crate::engine::sort::coarse;

/// The least number of cells in a node for which threads share its features.
const SHARED_CELLS: usize = 1 << 16;

/// What stays the same throughout one tree.
pub(super) struct Grower<'a, C> {
    pub criterion: &'a C,
    pub columns: &'a [Column],
    pub sparse_rows: Option<&'a SparseRows>,
    pub rules: &'a CartRules,
    pub features_per_split: usize,
    pub min_leaf_weight: f64,
    pub min_gain: f64,
    pub context: &'a Context<'a>,
}

/// A node's rows, in order. Its random choices depend on its own seed alone, so subtrees can grow
/// in any order.
struct Shoot<'r> {
    node: usize,
    rows: &'r mut [Row],
    depth: usize,
    seed: u64,
}

#[derive(Default)]
struct Workspace {
    summary: Summary,
    searcher: Searcher,
    presence: Presence,
    spare: Vec<Row>,
    /// All features. Draws shuffle them, and `swaps` puts them back.
    features: Vec<u32>,
    swaps: Vec<usize>,
}

impl<C: Criterion> Grower<'_, C> {
    /// With `threaded`, threads share the features of large nodes and then take whole subtrees.
    pub(super) fn grow(&self, rows: &mut [Row], seed: u64, threaded: bool) -> Result<Draft> {
        let threaded = threaded && rows.len() * self.features_per_split >= SHARED_CELLS;
        let subtree_rows = match threaded && self.rules.max_leaf_nodes.is_none() {
            true => rows.len() / (4 * rayon::current_num_threads()),
            false => 0,
        };
        let root = Shoot { node: 0, rows, depth: 0, seed };
        let (mut draft, put_off) =
            self.grow_from(root, threaded, subtree_rows, &mut Workspace::default())?;
        if put_off.is_empty() {
            return Ok(draft);
        }
        let grow_subtree = |workspace: &mut Workspace, shoot: Shoot<'_>| {
            Ok((shoot.node, self.grow_from(Shoot { node: 0, ..shoot }, false, 0, workspace)?.0))
        };
        let subtrees = put_off.into_par_iter().with_max_len(1);
        let subtrees: Result<Vec<_>> =
            subtrees.map_init(Workspace::default, grow_subtree).collect();
        subtrees?.into_iter().for_each(|(node, subtree)| draft.graft(node, subtree));
        Ok(draft)
    }

    /// Grows from `root`, but hands back the nodes that have at most `subtree_rows` rows.
    fn grow_from<'r>(
        &self,
        root: Shoot<'r>,
        threaded: bool,
        subtree_rows: usize,
        workspace: &mut Workspace,
    ) -> Result<(Draft, Vec<Shoot<'r>>)> {
        let (mut draft, mut put_off) = (Draft::default(), Vec::new());
        // Best first if the leaves are limited. Otherwise depth first, which keeps rows in cache.
        let (mut by_gain, mut stack) = (BTreeMap::new(), Vec::new());
        let mut fresh = [Some(root), None];
        workspace.features.extend(workspace.features.len() as u32..self.columns.len() as u32);
        loop {
            self.context.check()?;
            for shoot in fresh.into_iter().flatten() {
                let summary = &mut workspace.summary;
                self.criterion.summarise(shoot.rows, summary);
                let (weight, risk) = (summary.total[WEIGHT], summary.risk);
                draft.nodes.push(DraftNode { weight, risk, split: None });
                draft.values.extend_from_slice(&summary.value);
                if shoot.rows.len() <= subtree_rows {
                    put_off.push(shoot);
                } else if let Some(best) = self.best_split(&shoot, threaded, workspace) {
                    if self.rules.max_leaf_nodes.is_some() {
                        by_gain.insert((coarse(best.gain), !shoot.node), (shoot, best));
                    } else {
                        stack.push((shoot, best));
                    }
                }
            }
            let n_leaves = draft.nodes.len().div_ceil(2);
            let has_room = self.rules.max_leaf_nodes.is_none_or(|most| n_leaves < most);
            let next = stack.pop().or_else(|| Some(by_gain.pop_last()?.1));
            let Some((shoot, best)) = next.filter(|_| has_room) else {
                return Ok((draft, put_off));
            };
            fresh = self.split(shoot, &best, &mut draft, &mut workspace.spare).map(Some);
        }
    }

    fn split<'r>(
        &self,
        Shoot { node, rows, depth, seed }: Shoot<'r>,
        Candidate { feature, cut, .. }: &Candidate,
        draft: &mut Draft,
        spare: &mut Vec<Row>,
    ) -> [Shoot<'r>; 2] {
        let (column, first_child) = (&self.columns[*feature], draft.nodes.len());
        draft.nodes[node].split = Some((first_child, *feature as u32, column.question(cut)));
        if spare.len() < rows.len() {
            spare.resize(rows.len(), Row::default());
        }
        let n_left = column.separate(cut, rows, spare, |row| row.index);
        let (left, right) = rows.split_at_mut(n_left);
        right.copy_from_slice(&spare[..right.len()]);
        [(0, left), (1, right)].map(|(side, rows)| Shoot {
            node: first_child + side,
            rows,
            depth: depth + 1,
            seed: random::task_seed(seed, side as u64),
        })
    }

    fn best_split(
        &self,
        shoot: &Shoot<'_>,
        threaded: bool,
        Workspace { summary, searcher, presence, features, swaps, .. }: &mut Workspace,
    ) -> Option<Candidate> {
        let rules = self.rules;
        let least_count = rules.min_samples_split.max(rules.min_samples_leaf.saturating_mul(2));
        if summary.risk <= 0.0
            || summary.total[COUNT] < least_count as f64
            || rules.max_depth.is_some_and(|most| shoot.depth >= most)
        {
            return None;
        }
        if let Some(table) = self.sparse_rows {
            presence.enter(table, self.columns, shoot.rows, self.features_per_split);
        }
        let problem = Problem {
            criterion: self.criterion,
            rows: shoot.rows,
            positions: &presence.positions,
            node: summary,
            min_leaf_count: rules.min_samples_leaf as f64,
            min_leaf_weight: self.min_leaf_weight,
        };
        let search = |searcher: &mut Searcher, &feature: &u32| {
            let seed = (rules.splitting == Splitting::Random)
                .then(|| random::task_seed(shoot.seed, 3 + u64::from(feature)));
            let column = &self.columns[feature as usize];
            let (gain, cut) = searcher.search(&problem, column, seed)?;
            let is_penalized = column.is_category && rules.splitting == Splitting::Penalized;
            let merit = if is_penalized { gain - searcher.gain_by_chance(&problem) } else { gain };
            Some(Candidate { gain, merit, feature: feature as usize, cut })
        };
        let keep_better = |best: &mut Option<Candidate>, found: Candidate| {
            if best.as_ref().is_none_or(|best| found.merit > best.merit + problem.tolerance()) {
                *best = Some(found);
            }
        };
        let shuffles =
            rules.splitting != Splitting::Best || self.features_per_split < features.len();
        let mut generator = random::stream(shoot.seed, 2);
        let (mut best, mut drawn) = (None, 0..self.features_per_split);
        // Drawing goes on past the quota until some feature can be split.
        while best.is_none() && drawn.end <= features.len() {
            for at in drawn.clone().filter(|_| shuffles) {
                let other = generator.random_range(at as u32..features.len() as u32) as usize;
                features.swap(at, other);
                swaps.push(other);
            }
            let batch = &features[drawn.clone()];
            let may_vary = |feature: &&u32| presence.may_vary(**feature);
            let cells = || shoot.rows.len() * batch.iter().filter(may_vary).count();
            if threaded && cells() >= SHARED_CELLS {
                let found = batch.par_iter().filter(may_vary).map_init(Searcher::default, search);
                let found: Vec<_> = found.flatten_iter().collect();
                found.into_iter().for_each(|one| keep_better(&mut best, one));
            } else {
                let found = batch.iter().filter(may_vary).filter_map(|f| search(searcher, f));
                found.for_each(|one| keep_better(&mut best, one));
            }
            drawn = drawn.end..drawn.end + 1;
        }
        swaps.drain(..).enumerate().rev().for_each(|(at, other)| features.swap(at, other));
        best.filter(|best| best.gain + problem.tolerance() >= self.min_gain)
    }
}
