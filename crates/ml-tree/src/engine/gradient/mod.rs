//! Trees that take one Newton step on a loss, grown best leaf first from histograms (Ke et al., 2017).

mod histogram;
mod rows;
mod split;

use std::collections::BTreeMap;
use std::ops::Range;

use ml_core::random;
use rayon::prelude::*;

pub use self::histogram::Binned;
use self::histogram::{Group, Sums};
use self::rows::{CHUNK, Gradients, Partition, within};
use self::split::{Candidate, Judge, Region};
use super::sort::coarse;
use super::tree::level_order;
use super::{Node, RowWeights, Tree};

/// Leaves that wait to be split keep their histograms until these take so many bytes.
const HISTOGRAM_BUDGET: usize = 1 << 28;
/// The least number of additions for which threads share a histogram.
const SHARED_WORK: usize = 1 << 15;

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
    /// How many features each split tries, drawn at random.
    pub features_per_split: usize,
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
    features: &'a Binned,
    weights: &'a RowWeights,
    rules: &'a GradientRules,
    judge: Judge,
    seed: u64,
    gradients: Gradients,
    gathered: Vec<Sums>,
    partitions: [Partition; 2],
    branches: Vec<Branch>,
    /// The leaves that can be split, by gain and then by age.
    waiting: BTreeMap<(u64, usize), (Candidate, Option<Histogram>)>,
    unused: Vec<Histogram>,
    /// The branch and value of each leaf of the last tree.
    leaves: Vec<(usize, f64)>,
}

impl<'a> GradientGrower<'a> {
    /// A grower for `rules` that are in range.
    pub fn new(features: &'a Binned, weights: &'a RowWeights, rules: &'a GradientRules) -> Self {
        let min_count = rules.min_samples_leaf.min(u32::MAX as usize) as i64;
        Self {
            features,
            weights,
            rules,
            judge: Judge { l2: rules.l2_regularization, min_count, ..Judge::default() },
            seed: 0,
            gradients: Gradients::default(),
            gathered: Vec::new(),
            partitions: Default::default(),
            branches: Vec::new(),
            waiting: BTreeMap::new(),
            unused: Vec::new(),
            leaves: Vec::new(),
        }
    }

    /// Grows a tree on the `training` rows, whose weighted gradients and Hessians, all finite, come
    /// from `derivatives`. The `others` only follow the splits. Both lists are in order.
    /// `settle` gives each leaf its value.
    pub fn grow(
        &mut self,
        [training, others]: [&[u32]; 2],
        derivatives: impl Fn(usize) -> (f64, f64) + Sync,
        settle: impl Fn(Leaf<'_>) -> f64 + Sync,
        seed: u64,
    ) -> GradientTree {
        let counts = self.weights.counts();
        let total = self.gradients.load(training, counts, &mut self.judge, derivatives);
        let ranges = [self.partitions[0].reset(training), self.partitions[1].reset(others)];
        let region = Region { total, bounds: [f64::NEG_INFINITY, f64::INFINITY] };
        self.branches = vec![Branch { region, ranges, depth: 0, split: None }];
        self.seed = seed;
        self.split_all();
        self.finish(&settle)
    }

    /// Adds the last tree's values to one `column` of `scores`, which are stored row after row, for
    /// the training rows and the others.
    pub fn add_to(&self, scores: &mut [f64], column: usize) {
        let width = scores.len() / self.features.encoded.nrows;
        scores.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, scores)| {
            for &(branch, value) in &self.leaves {
                for (partition, range) in self.partitions.iter().zip(&self.branches[branch].ranges)
                {
                    let rows = &partition.rows[range.clone()];
                    for &row in &rows[within(rows, chunk * CHUNK..(chunk + 1) * CHUNK)] {
                        scores[row as usize % CHUNK * width + column] += value;
                    }
                }
            }
        });
    }

    fn split_all(&mut self) {
        self.examine(0, None);
        while let Some(((_, age), (best, histogram))) = self.waiting.pop_last() {
            let [left, right] = self.split(!age, best);
            if self.branches.len().div_ceil(2) >= self.rules.max_leaf_nodes {
                self.unused.extend(histogram);
                break;
            }
            let size = |branch: usize| self.branches[branch].ranges[0].len();
            let (small, large) =
                if size(left) <= size(right) { (left, right) } else { (right, left) };
            match histogram {
                Some(parent) if self.may_split(large) => self.examine(small, Some((large, parent))),
                _ => {
                    self.unused.extend(histogram);
                    self.examine(small, None);
                    self.examine(large, None);
                }
            }
        }
        let left_over = std::mem::take(&mut self.waiting).into_values();
        self.unused.extend(left_over.filter_map(|(_, histogram)| histogram));
    }

    fn may_split(&self, branch: usize) -> bool {
        let Branch { region, depth, .. } = &self.branches[branch];
        *depth < self.rules.max_depth && self.judge.count(region.total) >= 2 * self.judge.min_count
    }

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
        [first, first + 1]
    }

    /// Builds the histogram of `branch`, turns that of its parent into that of its `sibling`, and
    /// queues the best split of each.
    fn examine(&mut self, branch: usize, sibling: Option<(usize, Histogram)>) {
        if sibling.is_none() && !self.may_split(branch) {
            return;
        }
        let groups = &self.features.groups;
        let blank = || vec![Vec::new(); groups.len()];
        let mut own = self.unused.pop().unwrap_or_else(blank);
        let (sibling, mut inherited) =
            sibling.map_or_else(|| (None, blank()), |(b, h)| (Some(b), h));
        let mut room = std::mem::take(&mut self.gathered);
        let rows = &self.partitions[0].rows[self.branches[branch].ranges[0].clone()];
        let sums = if branch == 0 {
            &self.gradients.ordered
        } else {
            self.gradients.gather(rows, &mut room)
        };
        let tried =
            [Some(branch), sibling].map(|branch| branch.and_then(|b| self.draw_features(b)));
        // Rows are cut up only where the groups alone would leave threads idle.
        let threads = rayon::current_num_threads();
        let is_even = groups.len().is_multiple_of(threads) || groups.len() >= 4 * threads;
        let pieces = if is_even { 1 } else { threads.min(rows.len() / CHUNK) };
        let work = |(group, (own, inherited)): (&Group, (&mut Vec<Sums>, &mut Vec<Sums>))| {
            group.build(own, (rows, sums), self.branches[branch].region.total, pieces);
            let of_sibling = sibling.and_then(|sibling| {
                group.subtract(inherited, own);
                self.best_in(group, inherited, sibling, tried[1].as_deref())
            });
            [self.best_in(group, own, branch, tried[0].as_deref()), of_sibling]
        };
        let merge = |[a, b]: [Option<Candidate>; 2], [c, d]: [_; 2]| [better(a, c), better(b, d)];
        let n_slots: usize = groups.iter().map(|group| group.n_slots).sum();
        let [best, best_of_sibling] = if 8 * (rows.len() * groups.len() + n_slots) >= SHARED_WORK {
            let tasks = groups.par_iter().zip(own.par_iter_mut().zip(&mut inherited));
            tasks.with_max_len(1).map(work).reduce(|| [None, None], merge)
        } else {
            groups
                .iter()
                .zip(own.iter_mut().zip(&mut inherited))
                .map(work)
                .fold([None, None], merge)
        };
        self.gathered = room;
        let keeps = self.waiting.len() * n_slots * size_of::<Sums>() <= HISTOGRAM_BUDGET;
        self.queue(branch, best, own, keeps);
        if let Some(sibling) = sibling {
            self.queue(sibling, best_of_sibling, inherited, keeps);
        }
    }

    fn queue(&mut self, branch: usize, best: Option<Candidate>, histogram: Histogram, keeps: bool) {
        let mut histogram = Some(histogram);
        if let Some(best) = best {
            self.waiting.insert((coarse(best.gain), !branch), (best, histogram.take_if(|_| keeps)));
        }
        self.unused.extend(histogram);
    }

    /// Which features `branch` may split on, unless it may split on all.
    fn draw_features(&self, branch: usize) -> Option<Vec<bool>> {
        let (all, wanted) = (self.features.ncols(), self.rules.features_per_split);
        (wanted < all).then(|| {
            let (mut tried, mut generator) =
                (vec![false; all], random::stream(self.seed, branch as u64));
            rand::seq::index::sample(&mut generator, all, wanted)
                .iter()
                .for_each(|f| tried[f] = true);
            tried
        })
    }

    fn best_in(
        &self,
        group: &Group,
        histogram: &[Sums],
        branch: usize,
        tried: Option<&[bool]>,
    ) -> Option<Candidate> {
        if !self.may_split(branch) {
            return None;
        }
        let region = &self.branches[branch].region;
        let fills_a_leaf =
            |zero| self.judge.count(region.total - histogram[zero]) >= self.judge.min_count;
        let members = group.members.iter().filter(|member| {
            tried.is_none_or(|tried| tried[member.feature])
                && member.implied.is_none_or(fills_a_leaf)
        });
        let splits = members.map(|member| {
            let (feature, sums) = (member.feature, &histogram[member.slots.clone()]);
            let column = (feature, &self.features.encoded.columns[feature]);
            self.judge.best_split(region, column, sums, self.rules.trends[feature])
        });
        splits.fold(None, better)
    }

    fn finish(&mut self, settle: &(dyn Fn(Leaf<'_>) -> f64 + Sync)) -> GradientTree {
        let order = level_order(|branch| Some(self.branches[branch].split.as_ref()?.0));
        let (mut nodes, mut gains) = (Vec::with_capacity(order.len()), Vec::new());
        self.leaves.clear();
        for branch in order {
            if let Some((_, Candidate { gain, feature, cut, .. })) = &self.branches[branch].split {
                let question = self.features.encoded.columns[*feature].question(cut);
                nodes.push(Node::Split { feature: *feature as u32, question });
                gains.push((*feature, *gain));
            } else {
                nodes.push(Node::Leaf);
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
        GradientTree { tree: Tree { nodes, values }, gains }
    }
}

/// The split with the greater gain, or else with the first feature.
fn better(a: Option<Candidate>, b: Option<Candidate>) -> Option<Candidate> {
    let rank = |split: &Option<Candidate>| split.as_ref().map(|s| (coarse(s.gain), !s.feature));
    if rank(&b) > rank(&a) { b } else { a }
}
