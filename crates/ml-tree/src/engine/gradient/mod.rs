//! Trees that take one Newton step on a loss, grown from histograms.

mod histogram;
mod leaf_wise;
mod pick;
mod rows;
mod split;
mod symmetric;

use std::ops::Range;

use ml_core::random;
use rand::seq::index::sample;
use rayon::prelude::*;

pub use self::histogram::Binned;
use self::histogram::{Group, Sums};
use self::pick::{Noise, Pick};
use self::rows::{CHUNK, Gradients, Partition, within};
use self::split::{Candidate, Judge, Region};
use super::tree::level_order;
use super::{Node, RowWeights, Tree, vectorised};

/// Leaves that wait to be split keep their histograms until these take so many bytes.
const HISTOGRAM_BUDGET: usize = 1 << 28;
/// The least number of additions for which threads share a histogram.
const SHARED_WORK: usize = 1 << 15;
/// The fewest rows for which a thread builds a histogram of its own, to be merged.
const ROWS_PER_PIECE: usize = 1 << 11;

/// How far a gradient tree grows.
#[derive(Debug, Clone, PartialEq)]
pub struct GradientRules {
    /// The most leaves.
    pub max_leaf_nodes: usize,
    /// The most splits from the root to a leaf.
    pub max_depth: usize,
    /// The least count in a leaf, at least 1.
    pub min_samples_leaf: usize,
    /// What is added to the Hessian of each leaf.
    pub l2_regularization: f64,
    /// How many features each tree uses, drawn at random.
    pub features_per_tree: usize,
    /// How many of those each split tries, drawn at random.
    pub features_per_split: usize,
    /// Whether all splits of a level ask the same question. Otherwise the best leaf is split first.
    pub is_symmetric: bool,
    /// Whether a leaf-wise split tries one threshold of each feature, drawn at random.
    pub has_random_thresholds: bool,
    /// For each feature, 1 if values may only rise with it, −1 if they may only fall, or else 0.
    pub trends: Vec<i8>,
}

/// A tree that [`GradientGrower`] grew.
#[derive(Debug, Clone)]
pub struct GradientTree {
    /// The tree.
    pub tree: Tree,
    /// The feature of each split and twice the fall in loss that it promised.
    pub gains: Vec<(usize, f64)>,
}

/// A leaf whose value is to be settled.
#[derive(Debug, Clone, Copy)]
pub struct Leaf<'a> {
    /// The training rows in it.
    pub rows: &'a [u32],
    /// The Newton step.
    pub step: f64,
    /// The least and greatest value that keep the monotone constraints.
    pub bounds: [f64; 2],
}

/// The sums of each group of features.
type Histogram = Vec<Vec<Sums>>;

/// What a search for splits keeps for one group of features.
#[derive(Debug, Default)]
struct Notes {
    gains: Vec<f64>,
    line: Vec<Sums>,
    /// The best split of the branch under survey, and of its sibling.
    picks: [Option<Pick>; 2],
    /// For a symmetric tree, each member's number of gains and order of categories at the root.
    plans: Vec<(usize, Option<Vec<u32>>)>,
}

#[derive(Debug)]
struct Branch {
    region: Region,
    /// Its training rows, and its other rows.
    ranges: [Range<usize>; 2],
    depth: usize,
    /// The index of the left child, which the right one follows.
    split: Option<(usize, Candidate)>,
}

/// Grows one tree after another on the same features, reusing its memory.
#[derive(Debug)]
pub struct GradientGrower<'a> {
    features: &'a Binned<'a>,
    weights: &'a RowWeights,
    rules: &'a GradientRules,
    judge: Judge,
    seed: u64,
    /// The standard deviation of the noise on split scores.
    deviation: f64,
    /// This tree's features and their groups, unless it uses all.
    drawn: Option<(Vec<usize>, Vec<Group>)>,
    gradients: Gradients,
    partitions: [Partition; 2],
    branches: Vec<Branch>,
    unused: Vec<Histogram>,
    notes: Vec<Notes>,
    /// The branch and value of each leaf of the last tree.
    leaves: Vec<(usize, f64)>,
}

impl<'a> GradientGrower<'a> {
    /// A grower for `rules` that are in range.
    pub fn new(
        features: &'a Binned<'a>,
        weights: &'a RowWeights,
        rules: &'a GradientRules,
    ) -> Self {
        if rules.features_per_tree >= features.ncols() {
            // Now, or growers that run side by side would each lay them out.
            features.all();
        }
        let min_count = rules.min_samples_leaf.min(u32::MAX as usize) as i64;
        Self {
            features,
            weights,
            rules,
            judge: Judge { l2: rules.l2_regularization, min_count, ..Judge::default() },
            seed: 0,
            deviation: 0.0,
            drawn: None,
            gradients: Gradients::default(),
            partitions: Default::default(),
            branches: Vec::new(),
            notes: Vec::new(),
            unused: Vec::new(),
            leaves: Vec::new(),
        }
    }

    /// Grows a tree on the `training` rows, whose weighted gradients and Hessians, all finite, come
    /// from `derivatives`, for a run of rows from a given one on. The `others` only follow the splits.
    /// Both lists are in order.
    /// `settle` gives each leaf its value. The score of a split, which is the root of twice the fall
    /// in loss, gets noise of `random_strength` times the deviation that it has by chance.
    pub fn grow(
        &mut self,
        [training, others]: [&[u32]; 2],
        derivatives: impl Fn(usize, &mut [(f64, f64)]) + Sync,
        settle: impl Fn(Leaf<'_>) -> f64 + Sync,
        (seed, random_strength): (u64, f64),
    ) -> GradientTree {
        let total = self.gradients.load(training, self.weights, &mut self.judge, derivatives);
        let ranges = [self.partitions[0].reset(training), self.partitions[1].reset(others)];
        let region = Region { total, bounds: [f64::NEG_INFINITY, f64::INFINITY] };
        self.branches = vec![Branch { region, ranges, depth: 0, split: None }];
        self.seed = seed;
        self.deviation = if random_strength > 0.0 {
            let squares = self.gradients.squares(training, self.weights, &self.judge);
            random_strength * (squares / self.judge.curvature(total)).sqrt()
        } else {
            0.0
        };
        self.split_all();
        self.finish(&settle)
    }

    /// Adds the last tree's values to the `scores` of the training rows and the others.
    pub fn add_to(&self, scores: &mut [f64]) {
        const SPAN: usize = 4 * CHUNK;
        let is_whole = scores.len() <= SPAN;
        scores.par_chunks_mut(SPAN).enumerate().for_each(|(span, scores)| {
            for &(branch, value) in &self.leaves {
                for (partition, range) in self.partitions.iter().zip(&self.branches[branch].ranges)
                {
                    let mut rows = &partition.rows[range.clone()];
                    if !is_whole {
                        rows = &rows[within(rows, span * SPAN..(span + 1) * SPAN)];
                    }
                    rows.iter().for_each(|&row| scores[row as usize % SPAN] += value);
                }
            }
        });
    }

    fn split_all(&mut self) {
        let (all, wanted) = (self.features.ncols(), self.rules.features_per_tree);
        self.drawn = (wanted < all).then(|| {
            let mut generator = random::stream(self.seed, u64::MAX);
            let mut features = sample(&mut generator, all, wanted).into_vec();
            features.sort_unstable();
            let groups = self.features.groups(features.iter().copied());
            (features, groups)
        });
        let mut notes = std::mem::take(&mut self.notes);
        notes.resize_with(self.groups().len(), Notes::default);
        if self.rules.is_symmetric {
            self.split_by_levels(&mut notes);
        } else {
            self.split_best_first(&mut notes);
        }
        self.notes = notes;
    }

    fn groups(&self) -> &[Group] {
        self.drawn.as_ref().map_or_else(|| self.features.all(), |drawn| &drawn.1)
    }

    fn rows(&self, branch: usize) -> &[u32] {
        &self.partitions[0].rows[self.branches[branch].ranges[0].clone()]
    }

    /// Whether one more histogram may be kept beside `kept` others.
    fn has_room(&self, kept: usize) -> bool {
        let n_slots: usize = self.groups().iter().map(|group| group.n_slots).sum();
        kept * n_slots * size_of::<Sums>() <= HISTOGRAM_BUDGET
    }

    fn may_split(&self, branch: usize) -> bool {
        let Branch { region, depth, .. } = &self.branches[branch];
        *depth < self.rules.max_depth && self.judge.count(region.total) >= 2 * self.judge.min_count
    }

    /// Gives the child with fewer training rows first.
    fn split(&mut self, parent: usize, best: Candidate) -> [usize; 2] {
        let (first, column) = (self.branches.len(), &self.features.encoded.columns[best.feature]);
        let Branch { region, ranges, depth, .. } = &self.branches[parent];
        let [training, others] =
            [0, 1].map(|kind| self.partitions[kind].split(ranges[kind].clone(), column, &best.cut));
        let mut regions =
            [best.left, region.total - best.left].map(|total| Region { total, ..*region });
        let [left, right] = regions.map(|side| self.judge.step(side.total, side.bounds));
        if let trend @ (1 | -1) = self.rules.trends[best.feature] {
            let lower = usize::from(trend < 0);
            regions[lower].bounds[1] = left.midpoint(right);
            regions[1 - lower].bounds[0] = left.midpoint(right);
        }
        let depth = depth + 1;
        self.branches[parent].split = Some((first, best));
        for ((region, training), others) in regions.into_iter().zip(training).zip(others) {
            self.branches.push(Branch { region, ranges: [training, others], depth, split: None });
        }
        let is_right_smaller = self.rows(first + 1).len() < self.rows(first).len();
        if is_right_smaller { [first + 1, first] } else { [first, first + 1] }
    }

    /// Builds the histogram of `branch`, and turns that of its parent into that of its `sibling`.
    /// While each group's part is in the cache, `look` gets it with 0 for the branch or 1 for the
    /// sibling, if that may be split. Returns both histograms.
    fn survey(
        &self,
        (branch, mut own): (usize, Histogram),
        sibling: Option<(usize, Histogram)>,
        notes: &mut [Notes],
        look: impl Fn(usize, usize, &[Sums], &mut Notes) + Sync,
    ) -> [Histogram; 2] {
        let (groups, rows) = (self.groups(), self.rows(branch));
        let (sibling, mut inherited) = sibling.map_or((None, Vec::new()), |(b, h)| (Some(b), h));
        own.resize(groups.len(), Vec::new());
        inherited.resize(groups.len(), Vec::new());
        // Rows are cut up only where the groups alone would leave threads idle.
        let threads = rayon::current_num_threads();
        let is_even = groups.len().is_multiple_of(threads) || groups.len() >= 4 * threads;
        // Very many rows make smaller pieces, so that a thread that was held up holds up no other.
        let most = (rows.len() / (16 * ROWS_PER_PIECE)).clamp(threads, 4 * threads);
        let pieces = if is_even { 1 } else { most.min(rows.len() / ROWS_PER_PIECE) };
        let total = self.branches[branch].region.total;
        type Parts<'p> = ((&'p mut Vec<Sums>, &'p mut Vec<Sums>), &'p mut Notes);
        let work = |(at, ((own, inherited), notes)): (usize, Parts<'_>)| {
            vectorised(
                #[inline(always)]
                || {
                    groups[at].build(own, (rows, &self.gradients.0), total, pieces);
                    if sibling.is_some() {
                        groups[at].subtract(inherited, own);
                    }
                },
            );
            for (side, (branch, histogram)) in
                [(Some(branch), own), (sibling, inherited)].into_iter().enumerate()
            {
                if branch.is_some_and(|branch| self.may_split(branch)) {
                    look(at, side, histogram, notes);
                }
            }
        };
        let cost = |group: &Group| rows.len() * group.members.len() + 3 * group.n_slots;
        if groups.len() > 1 && groups.iter().map(cost).sum::<usize>() >= SHARED_WORK {
            let tasks = own.par_iter_mut().zip(&mut inherited).zip(notes);
            tasks.enumerate().with_max_len(1).for_each(work);
        } else {
            own.iter_mut().zip(&mut inherited).zip(notes).enumerate().for_each(work);
        }
        [own, inherited]
    }

    /// Which features the search numbered `search` may split on, unless it may split on all.
    fn draw_features(&self, search: usize) -> Option<Vec<bool>> {
        let (all, wanted) = (self.rules.features_per_tree, self.rules.features_per_split);
        (wanted < all).then(|| {
            let mut tried = vec![false; self.features.ncols()];
            for at in sample(&mut random::stream(self.seed, search as u64), all, wanted) {
                tried[self.drawn.as_ref().map_or(at, |drawn| drawn.0[at])] = true;
            }
            tried
        })
    }

    fn noise(&self, search: usize) -> Noise {
        Noise { deviation: self.deviation, seed: random::task_seed(!self.seed, search as u64) }
    }

    fn finish(&mut self, settle: &(dyn Fn(Leaf<'_>) -> f64 + Sync)) -> GradientTree {
        let order = level_order(|branch| Some(self.branches[branch].split.as_ref()?.0));
        let (mut nodes, mut gains) = (Vec::with_capacity(order.len()), Vec::new());
        self.leaves.clear();
        let weight = |rows: &[u32]| match self.weights.are_equal() {
            true => rows.len() as f64,
            false => rows.iter().map(|&row| self.weights.weights()[row as usize]).sum(),
        };
        let total = weight(self.rows(0));
        for branch in order {
            if let Some((_, Candidate { gain, feature, cut, .. })) = &self.branches[branch].split {
                let question = self.features.encoded.columns[*feature].question(cut);
                nodes.push(Node::Split { feature: *feature as u32, question });
                gains.push((*feature, *gain));
            } else {
                nodes.push(Node::Leaf((weight(self.rows(branch)) / total) as f32));
                self.leaves.push((branch, 0.0));
            }
        }
        let training = &self.partitions[0].rows;
        let least_shared = CHUNK * self.leaves.len() / training.len().max(1) + 1;
        self.leaves.par_iter_mut().with_min_len(least_shared).for_each(|(branch, value)| {
            let Branch { region: Region { total, bounds }, ref ranges, .. } =
                self.branches[*branch];
            let step = self.judge.step(total, bounds);
            *value = settle(Leaf { rows: &training[ranges[0].clone()], step, bounds });
        });
        let values = self.leaves.iter().map(|leaf| leaf.1).collect();
        GradientTree { tree: Tree { nodes, values, sparse: None }, gains }
    }
}
