//! Walking one row down many small trees.
//!
//! No other row shares the nodes that it fetches, so their size decides the time. These ask a sweep's questions, and
//! take a third of the room that a [layout](super::layout) does.

use std::ops::Range;

use super::sweep::Sweep;
use crate::engine::Tree;

/// Marks a child as the number of a leaf, and not of a split.
const LEAF: u16 = 1 << 15;
/// The trees whose walks are under way together.
const WALKS: usize = 256;

/// A row goes to the second of the `children` if the bits of its key in `mask` exceed `most`.
#[derive(Debug, Clone, Copy)]
struct Step {
    slot: u16,
    mask: u16,
    most: u16,
    children: [u16; 2],
}

/// Trees with one value in each leaf, laid out for single rows.
#[derive(Debug, Clone)]
pub(super) struct Lone {
    steps: Vec<Step>,
    /// The first step of each tree, and where another would start.
    starts: Vec<u32>,
    /// Each tree has one more of these than it has steps.
    values: Vec<f64>,
}

impl Lone {
    /// `None` unless the `trees` suit it, and have a sweep of the `whole` of them.
    pub(super) fn new<'a>(
        trees: &[Tree],
        whole: impl FnOnce() -> Option<&'a Sweep>,
    ) -> Option<Self> {
        let suits = |tree: &Tree| {
            tree.sparse.is_none() && tree.width() == 1 && tree.n_leaves() <= LEAF.into()
        };
        let sweep = trees.iter().all(suits).then(whole)??;
        let mut lone = Self { steps: Vec::new(), starts: vec![0], values: Vec::new() };
        for (index, tree) in trees.iter().enumerate() {
            let links = tree.links();
            let number = |node: usize| match tree.nodes[node].is_leaf() {
                true => links[node] as u16 | LEAF,
                false => (links[node] / 2) as u16,
            };
            for (at, split) in sweep.splits(index).iter().enumerate() {
                let (slot, children) =
                    (split.slot.try_into().ok()?, [2 * at + 1, 2 * at + 2].map(number));
                lone.steps.push(Step { slot, mask: split.mask, most: split.most, children });
            }
            lone.starts.push(lone.steps.len() as u32);
            lone.values.extend(&tree.values);
        }
        Some(lone)
    }

    /// Adds to the `sums` of the row that has these `keys` those of the `trees` that `count`.
    pub(super) fn add(
        &self,
        keys: &[u16],
        trees: Range<usize>,
        counts: impl Fn(usize) -> bool,
        sums: &mut [f64],
    ) {
        let n_outputs = sums.len();
        for first in trees.clone().step_by(WALKS) {
            let group = first..trees.end.min(first + WALKS);
            let leaves = self.walk(keys, group.clone());
            let value = |tree: usize| {
                self.values
                    [self.starts[tree] as usize + tree + usize::from(leaves[tree - first] & !LEAF)]
            };
            for start in group.clone().take(n_outputs) {
                let own = (start..group.end).step_by(n_outputs).filter(|&tree| counts(tree));
                sums[start % n_outputs] =
                    own.fold(sums[start % n_outputs], |sum, tree| sum + value(tree));
            }
        }
    }

    /// Advances all walks by a level at a time, dropping those that have ended.
    fn walk(&self, keys: &[u16], trees: Range<usize>) -> [u16; WALKS] {
        // For each unfinished walk, its tree's first step and its place among the trees.
        let (mut walks, mut nodes, mut n_walks) = ([(0, 0_u8); WALKS], [0; WALKS], 0);
        for (place, ends) in (0..=u8::MAX).zip(self.starts[trees.start..=trees.end].windows(2)) {
            walks[n_walks % WALKS] = (ends[0], place);
            n_walks += usize::from(ends[0] < ends[1]);
        }
        while n_walks > 0 {
            for at in 0..std::mem::take(&mut n_walks).min(WALKS) {
                let (start, place) = walks[at];
                let node = &mut nodes[usize::from(place)];
                let step = &self.steps[start as usize + usize::from(*node)];
                *node = step.children
                    [usize::from(keys[usize::from(step.slot)] & step.mask > step.most)];
                walks[n_walks % WALKS] = (start, place);
                n_walks += usize::from(*node < LEAF);
            }
        }
        nodes
    }
}
