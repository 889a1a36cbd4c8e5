//! Walking each row down each tree, without a branch on a threshold. It suits large trees, and few rows.

use std::ops::Range;

use ml_core::cache::warm;

use super::keys::{Key, Keys};
use super::layout::{CATEGORY, Layout};

/// A short block walks several trees at once, to have this many independent walks under way.
const WALKS: usize = 256;
/// The steps between looks at which walks have ended.
const STRIDE: usize = 3;
/// The walks that take those steps together, while their rows' keys are in the first-level cache.
const ABREAST: usize = 64;

/// Room for the walks.
#[derive(Default)]
pub(super) struct Descent {
    /// The place in `leaves` and the current step of each unfinished walk.
    walks: Vec<(u32, u32)>,
    leaves: Vec<u32>,
}

impl Descent {
    /// Calls `visit` with each tree, in order, and the leaf that each row reaches in it. Rows begin at the root,
    /// unless `start` gives them other nodes of that tree.
    pub(super) fn run<K: Key>(
        &mut self,
        layout: &Layout<K>,
        trees: Range<usize>,
        keys: Keys<impl Fn(usize, usize) -> K + Copy>,
        start: impl Fn(usize, &mut [u32]),
        mut visit: impl FnMut(usize, &[u32]),
    ) {
        let together = (WALKS / keys.height).max(1);
        self.leaves.resize(together * keys.height, 0);
        for first in trees.clone().step_by(together) {
            let group = first..trees.end.min(first + together);
            self.leaves.fill(0);
            for (tree, nodes) in group.clone().zip(self.leaves.chunks_exact_mut(keys.height)) {
                start(tree, nodes);
            }
            if layout.sets.is_empty() {
                self.walk::<K, false>(layout, group.clone(), keys);
            } else {
                self.walk::<K, true>(layout, group.clone(), keys);
            }
            for (tree, leaves) in group.zip(self.leaves.chunks_exact(keys.height)) {
                visit(tree, &leaves[..keys.nrows]);
            }
        }
    }

    /// Advances all walks by a few levels at a time, dropping those that have ended.
    #[inline(never)]
    fn walk<K: Key, const CATEGORIES: bool>(
        &mut self,
        layout: &Layout<K>,
        trees: Range<usize>,
        keys: Keys<impl Fn(usize, usize) -> K + Copy>,
    ) {
        let n_trees = trees.len();
        let all_steps = layout.roots[trees.start] as usize..layout.roots[trees.end] as usize - 1;
        if keys.will_visit_most_of(all_steps.len()) {
            warm(&layout.steps[all_steps], |step| step.next.into());
        }
        self.walks.clear();
        self.walks.reserve(n_trees * keys.nrows);
        for (start, &root) in (0..).step_by(keys.height).zip(&layout.roots[trees]) {
            let places = start as u32..(start + keys.nrows) as u32;
            let nodes = &self.leaves[start..];
            self.walks.extend(places.zip(nodes).map(|(place, node)| (place, root + node)));
        }
        let (steps, leaves) = (layout.steps.as_slice(), self.leaves.as_mut_slice());
        let follow = |(place, index): (u32, u32)| {
            let step = &steps[index as usize];
            let slot = if CATEGORIES { step.slot & !CATEGORY } else { step.slot } as usize;
            let key = (keys.read)(slot, place as usize & (keys.height - 1));
            let passes = if CATEGORIES && step.slot >= CATEGORY {
                layout.sets[step.operand.index() as usize].contains(key.index())
            } else {
                key > step.operand
            };
            step.next ^ u32::from(passes)
        };
        let mut walks = self.walks.as_mut_slice();
        while !walks.is_empty() {
            let mut kept = 0;
            for start in (0..walks.len()).step_by(ABREAST) {
                let party = start..walks.len().min(start + ABREAST);
                for _ in 1..STRIDE {
                    walks[party.clone()].iter_mut().for_each(|walk| walk.1 = follow(*walk));
                }
                for at in party {
                    let (place, index) = walks[at];
                    let next = follow((place, index));
                    leaves[place as usize] = index;
                    walks[kept] = (place, next);
                    kept += usize::from(next != index);
                }
            }
            walks = &mut walks[..kept];
        }
        for leaves in leaves.chunks_exact_mut(keys.height).take(n_trees) {
            leaves[..keys.nrows]
                .iter_mut()
                .for_each(|leaf| *leaf = steps[*leaf as usize].operand.index());
        }
    }
}
