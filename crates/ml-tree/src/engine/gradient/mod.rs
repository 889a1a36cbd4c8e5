//! Trees that take one Newton step on a loss, grown from histograms.

mod exchange;
mod histogram;
mod leaf_wise;
mod panel;
mod pick;
mod rows;
mod size;
mod split;
mod symmetric;

use std::collections::VecDeque;

use ml_core::{Result, check, random};
use rand::seq::index::sample;
use rayon::prelude::*;

pub use self::exchange::{Elsewhere, Histograms, Sizes, Split, Start, Totals};
pub use self::histogram::Binned;
use self::histogram::{Group, Sums};
use self::pick::{Noise, Pick};
pub use self::rows::{TreeRows, Weights};
use self::split::{Candidate, Judge, Region};
use super::tree::level_order;
use super::{Node, Tree, unit_of, vectorised};

/// Leaves that wait to be split keep their histograms until these take so many bytes.
const HISTOGRAM_BUDGET: usize = 1 << 28;
/// The bytes of histograms that are fetched from elsewhere at once, and that wait where memory is that short.
const EXCHANGE_BUDGET: usize = 1 << 23;
/// The rows that a thread takes at a time.
const CHUNK: usize = 1 << 13;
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
    /// The least count in a node that is split.
    pub min_samples_split: usize,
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
    /// The most different features on the way to a leaf.
    pub features_per_leaf: usize,
    /// Unless there are none, the features on the way to a leaf all belong to one of these sets, each in order.
    pub feature_sets: Vec<Vec<usize>>,
}

impl GradientRules {
    /// The greatest count of one row that the limits can tell from a greater one.
    pub fn most_count(&self) -> u32 {
        // One row cannot be split.
        self.min_samples_leaf.max(self.min_samples_split - 1).min(u32::MAX as usize) as u32
    }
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
#[derive(Debug, Clone)]
pub struct Leaf {
    /// The branches that hold its rows. There are several if splits were tried ahead, and not kept.
    pub branches: Vec<usize>,
    /// The count of its training rows.
    pub count: u64,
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
    depth: usize,
    parent: Option<usize>,
    /// What its random choices follow from, so that they do not depend on the order of growth.
    key: u64,
    best: Option<Candidate>,
    /// What it keeps for its children while it waits to be split.
    histogram: Option<Histogram>,
    /// The index of the left child, which the right one follows.
    children: Option<usize>,
    /// Whether those children belong to the tree.
    is_split: bool,
}

impl Branch {
    fn new(region: Region, depth: usize, parent: Option<usize>, key: u64) -> Self {
        Self {
            region,
            depth,
            parent,
            key,
            best: None,
            histogram: None,
            children: None,
            is_split: false,
        }
    }
}

/// A branch whose histogram is to be built, and perhaps its sibling with their parent's histogram.
type Job = (usize, Option<(usize, Histogram)>);

/// Grows one tree after another on the same features, reusing its memory.
///
/// The rows are those of its `features`, and any that are `elsewhere`. For each tree, all parts
/// [derive](TreeRows::derive) their gradients, and [start](TreeRows::start) as [`plan`](Self::plan) says. Then the
/// tree [grows](Self::grow), and the caller settles its [leaves](Self::leaves).
pub struct GradientGrower<'a> {
    features: &'a Binned<'a>,
    elsewhere: Option<&'a dyn Elsewhere>,
    rules: &'a GradientRules,
    /// The rows that are here.
    pub rows: TreeRows,
    judge: Judge,
    seed: u64,
    /// The standard deviation of the noise on split scores.
    deviation: f64,
    /// This tree's features, unless it uses all.
    drawn: Option<Vec<usize>>,
    branches: Vec<Branch>,
    /// Histograms from elsewhere that are next in turn.
    fetched: VecDeque<Histogram>,
    unused: Vec<Histogram>,
    notes: Vec<Notes>,
}

impl<'a> GradientGrower<'a> {
    /// A grower for `rules` that are in range, and that the features were laid out for.
    pub fn new(
        features: &'a Binned<'a>,
        elsewhere: Option<&'a dyn Elsewhere>,
        rules: &'a GradientRules,
    ) -> Self {
        let min_count = rules.min_samples_leaf.min(u32::MAX as usize) as i64;
        Self {
            features,
            elsewhere,
            rules,
            rows: TreeRows::default(),
            judge: Judge { l2: rules.l2_regularization, min_count, ..Judge::default() },
            seed: 0,
            deviation: 0.0,
            drawn: None,
            branches: Vec::new(),
            fetched: VecDeque::new(),
            notes: Vec::new(),
            unused: Vec::new(),
        }
    }

    /// Draws the features of a tree, and chooses units in which derivatives of these `sizes` fill the integers.
    pub fn plan(&mut self, sizes: &Sizes, seed: u64, has_noise: bool) -> Start {
        // There is room for twice the total, which a search for splits may pass through, even where a size falls as
        // far short as it may.
        let count_bits = (sizes.count + 1).ilog2() + 2;
        let unit = |size: f64, bits: i32| unit_of([size, 1e-100]) * 0.5_f64.powi(bits);
        self.judge.count_bits = count_bits;
        self.judge.gradient_unit = unit(sizes.gradients.value(), 60);
        self.judge.hessian_unit = unit(sizes.hessians.value(), 60 - count_bits as i32);
        self.seed = seed;
        let (all, wanted) = (self.features.ncols(), self.rules.features_per_tree);
        self.drawn = (wanted < all).then(|| {
            let mut features = sample(&mut random::stream(seed, u64::MAX), all, wanted).into_vec();
            features.sort_unstable();
            features
        });
        let (judge, most_count) = (self.judge, self.rules.most_count());
        Start { judge, most_count, has_noise, features: self.drawn.clone() }
    }

    /// Makes all splits. The score of a split, which is the root of twice the fall in loss, gets noise of
    /// `random_strength` times the deviation that it has by chance.
    pub fn grow(&mut self, totals: &Totals, random_strength: f64) -> Result<()> {
        let region = Region { total: totals.sums, bounds: [f64::NEG_INFINITY, f64::INFINITY] };
        self.branches = vec![Branch::new(region, 0, None, 0)];
        self.deviation =
            random_strength * (totals.squares.value() / self.judge.curvature(totals.sums)).sqrt();
        let mut notes = std::mem::take(&mut self.notes);
        notes.resize_with(self.groups().len(), Notes::default);
        if self.rules.is_symmetric {
            self.split_by_levels(&mut notes)?;
        } else {
            self.split_best_first(&mut notes)?;
        }
        self.notes = notes;
        Ok(())
    }

    fn groups(&self) -> &[Group] {
        self.rows.groups(self.features)
    }

    /// How many histograms take so many bytes.
    fn fitting(&self, bytes: usize) -> usize {
        let n_slots: usize = self.groups().iter().map(|group| group.n_slots).sum();
        (bytes / size_of::<Sums>() / n_slots.max(1)).max(1)
    }

    /// Whether one more histogram may be kept beside `kept` others.
    fn has_room(&self, kept: usize) -> bool {
        kept <= self.fitting(if self.elsewhere.is_some() {
            2 * EXCHANGE_BUDGET
        } else {
            HISTOGRAM_BUDGET
        })
    }

    fn count(&self, branch: usize) -> i64 {
        self.judge.count(self.branches[branch].region.total)
    }

    fn may_split(&self, branch: usize) -> bool {
        self.branches[branch].depth < self.rules.max_depth
            && self.count(branch) >= 2 * self.judge.min_count
            && self.count(branch) as usize >= self.rules.min_samples_split
    }

    /// Divides the rows of `parent` by its best split. Gives the child with fewer training rows first.
    fn divide(&mut self, parent: usize) -> [usize; 2] {
        let first = self.branches.len();
        let Branch { region, depth, key, best: Some(ref best), .. } = self.branches[parent] else {
            unreachable!("only a branch with a split is divided")
        };
        let split = Split { parent, feature: best.feature, cut: best.cut.clone() };
        let mut regions =
            [best.left, region.total - best.left].map(|total| Region { total, ..region });
        let [left, right] = regions.map(|side| self.judge.step(side.total, side.bounds));
        if let trend @ (1 | -1) = self.rules.trends[best.feature] {
            let lower = usize::from(trend < 0);
            regions[lower].bounds[1] = left.midpoint(right);
            regions[1 - lower].bounds[0] = left.midpoint(right);
        }
        self.rows.split(&split, self.features);
        if let Some(elsewhere) = self.elsewhere {
            elsewhere.split(split);
        }
        self.branches[parent].children = Some(first);
        for (side, region) in (0..).zip(regions) {
            self.branches.push(Branch::new(
                region,
                depth + 1,
                Some(parent),
                random::task_seed(key, side),
            ));
        }
        if self.count(first + 1) < self.count(first) {
            [first + 1, first]
        } else {
            [first, first + 1]
        }
    }

    /// The jobs that give the histograms of two children, the smaller first, as far as those may be split.
    fn jobs(&mut self, [small, large]: [usize; 2], mut parent: Option<Histogram>) -> Vec<Job> {
        if let Some(parent) = parent.take_if(|_| self.may_split(large)) {
            return vec![(small, Some((large, parent)))];
        }
        self.unused.extend(parent);
        [small, large]
            .into_iter()
            .filter(|&child| self.may_split(child))
            .map(|child| (child, None))
            .collect()
    }

    /// The sums of the rows elsewhere for the first of the `upcoming` branches, or empty lists if there are none.
    fn blank(&mut self, upcoming: &[usize]) -> Result<Histogram> {
        let Some(elsewhere) = self.elsewhere else {
            let mut blank = self.unused.pop().unwrap_or_default();
            blank.iter_mut().for_each(Vec::clear);
            return Ok(blank);
        };
        self.unused.clear();
        if self.fetched.is_empty() {
            let wanted = &upcoming[..upcoming.len().min(self.fitting(EXCHANGE_BUDGET))];
            self.fetched = elsewhere.histograms(wanted)?.0.into();
            check::count("histograms from the parts", wanted.len(), self.fetched.len())?;
        }
        Ok(self.fetched.pop_front().unwrap_or_default())
    }

    /// Completes the histogram of `branch`, and turns that of its parent into that of its `sibling`.
    /// While each group's part is in the cache, `look` gets it with 0 for the branch or 1 for the
    /// sibling, if that may be split. Returns both histograms.
    fn survey(
        &self,
        (branch, mut own): (usize, Histogram),
        sibling: Option<(usize, Histogram)>,
        notes: &mut [Notes],
        look: impl Fn(usize, usize, &[Sums], &mut Notes) + Sync,
    ) -> [Histogram; 2] {
        let (groups, rows) = (self.groups(), self.rows.training_rows(branch));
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
                    groups[at].add_rows(own, rows, &self.rows.gradients, pieces);
                    groups[at].accumulate(own, total);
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

    /// The features of the splits above `branch`.
    fn features_above(&self, branch: usize) -> impl Iterator<Item = usize> {
        let above =
            std::iter::successors(self.branches[branch].parent, |&own| self.branches[own].parent);
        above.filter_map(|own| Some(self.branches[own].best.as_ref()?.feature))
    }

    /// Which features the search with this `key` may split on, below splits on those `above`; unless it may on all.
    fn draw_features(&self, key: u64, above: impl Iterator<Item = usize>) -> Option<Vec<bool>> {
        let GradientRules { features_per_tree: all, features_per_split: wanted, .. } = *self.rules;
        let (sets, ncols) = (&self.rules.feature_sets, self.features.ncols());
        if wanted == all && sets.is_empty() && self.rules.features_per_leaf >= all {
            return None;
        }
        let mut above: Vec<usize> = above.collect();
        above.sort_unstable();
        above.dedup();
        let mut is_allowed =
            vec![sets.is_empty() && above.len() < self.rules.features_per_leaf; ncols];
        let open = sets.iter().filter(|set| above.iter().all(|own| set.binary_search(own).is_ok()));
        open.flatten().chain(&above).for_each(|&feature| is_allowed[feature] = true);
        let mut allowed = self.drawn.clone().unwrap_or_else(|| (0..ncols).collect());
        allowed.retain(|&feature| is_allowed[feature]);
        let (mut tried, wanted) = (vec![false; ncols], (allowed.len() * wanted).div_ceil(all));
        for at in sample(&mut random::stream(self.seed, key), allowed.len(), wanted) {
            tried[allowed[at]] = true;
        }
        Some(tried)
    }

    fn noise(&self, key: u64) -> Noise {
        Noise { deviation: self.deviation, seed: random::task_seed(!self.seed, key) }
    }

    /// The branches of the tree, level by level.
    fn kept(&self) -> impl Iterator<Item = (usize, &Branch)> {
        let children =
            |own: usize| self.branches[own].children.filter(|_| self.branches[own].is_split);
        level_order(children).into_iter().map(|own| (own, &self.branches[own]))
    }

    /// The leaves of the tree that grew.
    pub fn leaves(&self) -> Vec<Leaf> {
        let leaf = |(index, &Branch { region: Region { total, bounds }, .. }): (usize, &Branch)| {
            let (mut branches, mut below) = (Vec::new(), vec![index]);
            while let Some(branch) = below.pop() {
                match self.branches[branch].children {
                    Some(left) => below.extend([left, left + 1]),
                    None => branches.push(branch),
                }
            }
            Leaf {
                branches,
                count: self.count(index) as u64,
                step: self.judge.step(total, bounds),
                bounds,
            }
        };
        self.kept().filter(|(_, own)| !own.is_split).map(leaf).collect()
    }

    /// That tree, given the value and the weight of each of its [leaves](Self::leaves).
    pub fn tree(&self, values: Vec<f64>, weights: &[f64]) -> GradientTree {
        let (mut nodes, mut gains, total) = (Vec::new(), Vec::new(), weights.iter().sum::<f64>());
        for (_, branch) in self.kept() {
            if let Some(Candidate { gain, feature, cut, .. }) =
                branch.best.as_ref().filter(|_| branch.is_split)
            {
                let question = self.features.encoded.columns[*feature].question(cut);
                nodes.push(Node::Split { feature: *feature as u32, question });
                gains.push((*feature, *gain));
            } else {
                // A round may draw no row of a tiny table.
                let share =
                    if total > 0.0 { weights[nodes.len() - gains.len()] / total } else { 1.0 };
                nodes.push(Node::Leaf(share as f32));
            }
        }
        GradientTree { tree: Tree { nodes, values, sparse: None }, gains }
    }
}
