//! Growing one tree, node by node, without recursion.

use std::collections::BTreeMap;

use ml_core::{Context, Result, random};
use rand::RngExt;
use rayon::prelude::*;

use super::criterion::{COUNT, Criterion, Row, Summary};
use super::draft::Draft;
use super::drawn::Drawn;
use super::presence::{Presence, SparseRows};
use super::problem::{Limits, Problem};
use super::search::{Candidate, Division, Searched, Searcher};
use super::vector::LANES;
use super::{CartRules, Splitting};
use crate::engine::Question;
use crate::engine::column::Cut;
use crate::engine::sort::coarse;

/// The least number of cells in a node for which threads share its features.
const SHARED_CELLS: usize = 1 << 16;

/// What stays the same throughout one tree.
pub(super) struct Grower<'a, C> {
    pub criterion: &'a C,
    pub searched: Searched<'a>,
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

/// A split that a node's rows are in order for.
struct Separated {
    feature: u32,
    question: Question,
    n_left: usize,
}

impl Shoot<'_> {
    #[inline]
    fn split(
        self,
        Separated { feature, question, n_left }: Separated,
        draft: &mut Draft,
    ) -> [Self; 2] {
        let first_child = draft.nodes.len();
        draft.nodes[self.node].split = Some((first_child, feature, question));
        let (left, right) = self.rows.split_at_mut(n_left);
        let child = |side: usize, rows| Shoot {
            node: first_child + side,
            rows,
            depth: self.depth + 1,
            seed: random::task_seed(self.seed, side as u64),
        };
        [child(0, left), child(1, right)]
    }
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
    /// Those of a draw that may vary in the node.
    varying: Vec<u32>,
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
        let n_features = self.searched.columns.len() as u32;
        workspace.features.extend(workspace.features.len() as u32..n_features);
        loop {
            self.context.check()?;
            for shoot in fresh.into_iter().flatten() {
                self.criterion.summarise(shoot.rows, &mut workspace.summary);
                draft.push_leaf(&workspace.summary);
                if shoot.rows.len() <= subtree_rows {
                    put_off.push(shoot);
                } else if let Some(best) = self.best_split(&shoot, threaded, workspace) {
                    let (gain, best) =
                        (best.gain, self.separate(shoot.rows, best, &mut workspace.spare));
                    if self.rules.max_leaf_nodes.is_some() {
                        by_gain.insert((coarse(gain), !shoot.node), (shoot, best));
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
            fresh = shoot.split(best, &mut draft).map(Some);
        }
    }

    /// Puts the rows that go left first. That is done at once, while the search has left their cells in the cache.
    fn separate(
        &self,
        rows: &mut [Row],
        Candidate { feature, division, .. }: Candidate,
        spare: &mut Vec<Row>,
    ) -> Separated {
        let column = &self.searched.columns[feature as usize];
        if spare.len() < rows.len() {
            spare.resize(rows.len(), Row::default());
        }
        let mut by_codes =
            |cut: Cut| (column.separate(&cut, rows, spare, |row| row.index), column.question(&cut));
        let (n_left, question) = match division {
            Division::Cut(cut) => by_codes(cut),
            Division::Boundary(at) => {
                by_codes(column.cut_between(at.last, at.next, at.missing_left))
            }
            Division::Drawn(cut @ Drawn { threshold, missing_left, .. }) => {
                let values = self.searched.values.expect("drawn cuts are cuts of values");
                (
                    values.separate(feature, cut, rows, spare),
                    Question::AtMost { threshold, missing_left },
                )
            }
        };
        let right = &mut rows[n_left..];
        right.copy_from_slice(&spare[..right.len()]);
        Separated { feature, question, n_left }
    }

    fn best_split(
        &self,
        shoot: &Shoot<'_>,
        threaded: bool,
        Workspace { summary, searcher, presence, features, swaps, varying, .. }: &mut Workspace,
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
            presence.enter(table, self.searched.columns, shoot.rows, self.features_per_split);
        }
        let problem = Problem {
            criterion: self.criterion,
            rows: shoot.rows,
            positions: &presence.positions,
            node: summary,
            limits: Limits::new(summary, rules.min_samples_leaf as f64, self.min_leaf_weight),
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
            varying.clear();
            varying.extend(features[drawn.clone()].iter().filter(|&&own| presence.may_vary(own)));
            if threaded && shoot.rows.len() * varying.len() >= SHARED_CELLS {
                let search = |searcher: &mut Searcher, some: &[u32]| {
                    let mut found = Vec::new();
                    let offer = |one| found.push(one);
                    searcher.search_each(&problem, self.searched, some, shoot.seed, offer);
                    found
                };
                let together = if self.searched.values.is_some() { LANES } else { 1 };
                let found = varying.par_chunks(together).map_init(Searcher::default, search);
                let found: Vec<_> = found.flatten_iter().collect();
                found.into_iter().for_each(|one| keep_better(&mut best, one));
            } else if !varying.is_empty() {
                let offer = |one| keep_better(&mut best, one);
                searcher.search_each(&problem, self.searched, varying, shoot.seed, offer);
            }
            drawn = drawn.end..drawn.end + 1;
        }
        swaps.drain(..).enumerate().rev().for_each(|(at, other)| features.swap(at, other));
        best.filter(|best| best.gain + problem.tolerance() >= self.min_gain)
    }
}
