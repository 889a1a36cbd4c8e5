//! The two kernels that take a block of rows to their leaves. Neither branches on a threshold.

use std::ops::Range;

use ml_core::cache::warm;
use pulp::{Arch, Simd, WithSimd};

use super::keys::{Key, Keys};
use super::layout::{CATEGORY, CodeSet, Layout};

/// The rows that a sweep holds in registers.
const LANES: usize = 64;
/// Sweeping beats walking up to this many nodes for each key that a vector holds.
const SWEPT_NODES_PER_LANE: usize = 16;
/// A short block walks several trees at once, to have this many independent walks under way.
const WALKS: usize = 256;
/// The steps between looks at which walks have ended.
const STRIDE: usize = 4;
/// The walks that take those steps together, while their rows' keys are in the first-level cache.
const ABREAST: usize = 64;

/// Room for the kernels.
#[derive(Default)]
pub(super) struct Descent {
    /// The place in `leaves` and the current step of each unfinished walk.
    walks: Vec<(u32, u32)>,
    leaves: Vec<u32>,
}

impl Descent {
    /// Calls `visit` with each tree, in order, and the leaf that each row reaches in it.
    pub(super) fn run<K: Key>(
        &mut self,
        layout: &Layout<K>,
        trees: Range<usize>,
        keys: Keys<'_, K>,
        visit: &mut dyn FnMut(usize, &[u32]),
    ) {
        let together = (WALKS / keys.height).max(1);
        self.leaves.resize(together * keys.height, 0);
        let mut first = trees.start;
        while first < trees.end {
            let steps = layout.roots[first] as usize..layout.roots[first + 1] as usize;
            let swept = keys.height >= LANES
                && Arch::new().dispatch(Sweep { layout, steps, keys, leaves: &mut self.leaves });
            let group = first..if swept { first + 1 } else { trees.end.min(first + together) };
            if !swept && layout.sets.is_empty() {
                self.walk::<K, false>(layout, group.clone(), keys);
            } else if !swept {
                self.walk::<K, true>(layout, group.clone(), keys);
            }
            first = group.end;
            for (tree, leaves) in group.zip(self.leaves.chunks_exact(keys.height)) {
                visit(tree, &leaves[..keys.nrows]);
            }
        }
    }

    /// Advances all walks by a few levels at a time, dropping those that have ended.
    fn walk<K: Key, const CATEGORIES: bool>(
        &mut self,
        layout: &Layout<K>,
        trees: Range<usize>,
        keys: Keys<'_, K>,
    ) {
        let n_trees = trees.len();
        let all_steps = layout.roots[trees.start] as usize..layout.roots[trees.end] as usize;
        if keys.will_visit_most_of(all_steps.len()) {
            warm(&layout.steps[all_steps], |step| step.next.into());
        }
        self.walks.clear();
        self.walks.reserve(n_trees * keys.nrows);
        for (start, &root) in (0..).step_by(keys.height).zip(&layout.roots[trees]) {
            self.walks.extend((start..start + keys.nrows as u32).map(|place| (place, root)));
        }
        let (steps, leaves) = (layout.steps.as_slice(), self.leaves.as_mut_slice());
        let follow = |(place, index): (u32, u32)| {
            let step = &steps[index as usize];
            let slot = if CATEGORIES { step.slot & !CATEGORY } else { step.slot } as usize;
            let key = keys.cells[slot * keys.stride + (place as usize & (keys.height - 1))];
            let passes = if CATEGORIES && step.slot >= CATEGORY {
                layout.sets[step.operand.index() as usize].contains(key.index())
            } else {
                key > step.operand
            };
            step.next + u32::from(passes)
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

/// Puts every split of a small tree to every row, which vectorises without gathers. Returns false,
/// having done nothing, if the tree is too large for that to pay.
struct Sweep<'a, K> {
    layout: &'a Layout<K>,
    steps: Range<usize>,
    keys: Keys<'a, K>,
    leaves: &'a mut [u32],
}

impl<K: Key> WithSimd for Sweep<'_, K> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let Self { layout, steps, keys, leaves } = self;
        if steps.len() > SWEPT_NODES_PER_LANE * size_of::<S::u64s>() / size_of::<K>() {
            return false;
        }
        let blocks = leaves[..keys.height].as_chunks_mut::<LANES>().0;
        for (start, leaves) in (0..keys.nrows).step_by(LANES).zip(blocks) {
            let mut places = [K::from_index(steps.start as u32); LANES];
            for (index, step) in (steps.start as u32..).zip(&layout.steps[steps.clone()]) {
                if step.next == index {
                    continue;
                }
                let slot = (step.slot & !CATEGORY) as usize;
                let cells = &keys.cells[slot * keys.stride + start..][..LANES];
                if step.slot < CATEGORY {
                    advance(&mut places, cells, index, step.next, |key| key > step.operand);
                    continue;
                }
                match &layout.sets[step.operand.index() as usize] {
                    &CodeSet::Word(word) => advance(&mut places, cells, index, step.next, |key| {
                        (key.index() < 64) & (word >> (key.index() % 64) & 1 == 1)
                    }),
                    set => {
                        let mut passes = [K::from_index(0); LANES];
                        for (passes, key) in passes.iter_mut().zip(cells) {
                            *passes = K::from_index(set.contains(key.index()).into());
                        }
                        advance(&mut places, &passes, index, step.next, |key| key.index() == 1);
                    }
                }
            }
            for (leaf, place) in leaves.iter_mut().zip(places) {
                *leaf = layout.steps[place.index() as usize].operand.index();
            }
        }
        true
    }
}

/// Moves the rows that are at step `index` on to its children.
#[inline(always)]
fn advance<K: Key>(
    places: &mut [K; LANES],
    cells: &[K],
    index: u32,
    next: u32,
    passes: impl Fn(K) -> bool,
) {
    let [here, failed, passed] = [index, next, next + 1].map(K::from_index);
    for lane in 0..LANES {
        let child = if passes(cells[lane]) { passed } else { failed };
        places[lane] = if places[lane] == here { child } else { places[lane] };
    }
}
