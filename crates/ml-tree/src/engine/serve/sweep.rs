//! Putting every split of a small tree to every row, which vectorises without gathers.
//!
//! Leaves are numbered from left to right, and a row's place is the first leaf that it can still reach. So only a
//! row that goes right moves.

use std::collections::BTreeMap;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::ranks::Ranked;
use crate::engine::{Node, Question, Tree};

/// The rows that are held in registers.
const LANES: usize = 128;
/// Sweeping beats walking up to this many splits in a tree, for each key that a vector holds.
const SPLITS_PER_LANE: usize = 24;
/// Ranking the cells does not pay for fewer.
const FEWEST_TREES: usize = 8;
const FEWEST_ROWS: usize = 48;
const MOST_TABLE_KEYS: usize = 1 << 24;

/// A row that is `here` moves on to `right` if the bits of its key in `mask` exceed `most`.
#[derive(Debug, Clone, Copy)]
struct Split {
    slot: u32,
    mask: u16,
    most: u16,
    here: u16,
    right: u16,
}

/// Trees laid out for sweeping.
#[derive(Debug, Clone)]
pub(super) struct Sweep {
    pub features: Vec<Ranked>,
    pub n_slots: usize,
    /// For each tree its splits, parents first, and the number of the leaf at each place.
    trees: Vec<(Vec<Split>, Vec<u32>)>,
}

/// Where the splits of one feature find their keys.
#[derive(Clone, Copy, Default)]
struct Tables {
    /// For thresholds, by whether missing cells go left.
    of_numbers: [Option<usize>; 2],
    /// Sixteen sets of categories share a table, with a bit each. The last such, and how many sets there are.
    of_sets: (usize, u32),
}

struct KeysPerVector;

impl WithSimd for KeysPerVector {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        size_of::<S::u64s>() / size_of::<u16>()
    }
}

impl Sweep {
    pub(super) fn may_pay(n_trees: usize, nrows: usize) -> bool {
        n_trees >= FEWEST_TREES && nrows >= FEWEST_ROWS
    }

    /// `None` if the `trees` are too large for it.
    pub(super) fn new(trees: &[Tree]) -> Option<Self> {
        let most_leaves = SPLITS_PER_LANE * Arch::new().dispatch(KeysPerVector);
        let leaves = || trees.iter().map(Tree::n_leaves);
        if leaves().sum::<usize>() > most_leaves * trees.len() || leaves().max()? > u16::MAX.into()
        {
            return None;
        }
        let mut marks = BTreeMap::<u32, Vec<f64>>::new();
        for node in trees.iter().flat_map(|tree| &tree.nodes) {
            let Node::Split { feature, question } = node else { continue };
            let own = marks.entry(*feature).or_default();
            match question {
                Question::AtMost { threshold, .. } => own.push(*threshold),
                Question::OneOf(codes) => own.extend(
                    codes.iter().flat_map(|&code| [f64::from(code).next_down(), code.into()]),
                ),
            }
        }
        let features =
            marks.into_iter().map(|(feature, marks)| Ranked::new(feature as usize, marks));
        let mut sweep = Self { features: features.collect(), n_slots: 0, trees: Vec::new() };
        let (mut tables, mut room) =
            (vec![Tables::default(); sweep.features.len()], MOST_TABLE_KEYS);
        trees.iter().try_for_each(|tree| sweep.push(tree, &mut tables, &mut room))?;
        Some(sweep)
    }

    fn push(&mut self, tree: &Tree, tables: &mut [Tables], room: &mut usize) -> Option<()> {
        let (links, mut sizes) = (tree.links(), vec![1_u16; tree.nodes.len()]);
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            if let Node::Split { .. } = node {
                sizes[index] = sizes[links[index]] + sizes[links[index] + 1];
            }
        }
        let (mut places, mut splits) = (vec![0; sizes.len()], Vec::with_capacity(sizes.len() / 2));
        let mut numbers = vec![0; tree.n_leaves()];
        for (index, (node, &link)) in tree.nodes.iter().zip(&links).enumerate() {
            let here = places[index];
            let Node::Split { feature, question } = node else {
                numbers[usize::from(here)] = link as u32;
                continue;
            };
            (places[link], places[link + 1]) = (here, here + sizes[link]);
            let at = self.features.partition_point(|own| own.feature < *feature as usize);
            let (slot, mask, most) = self.test(at, question, &mut tables[at], room)?;
            splits.push(Split { slot: slot as u32, mask, most, here, right: places[link + 1] });
        }
        self.trees.push((splits, numbers));
        Some(())
    }

    /// The slot, mask and bound that ask a `question` of the feature `at` this place.
    fn test(
        &mut self,
        at: usize,
        question: &Question,
        tables: &mut Tables,
        room: &mut usize,
    ) -> Option<(usize, u16, u16)> {
        let own = &mut self.features[at];
        let last = u16::try_from(own.n_ranks() - 1).ok()?;
        let mut add = |own: &mut Ranked, table: Vec<u16>| {
            *room = room.checked_sub(table.len())?;
            own.tables.push((self.n_slots, table));
            self.n_slots += 1;
            Some(own.tables.len() - 1)
        };
        match *question {
            Question::AtMost { threshold, missing_left } => {
                let known = &mut tables.of_numbers[usize::from(missing_left)];
                let keys = (0..last).chain([if missing_left { 0 } else { last }]);
                *known = known.or_else(|| add(own, keys.collect()));
                Some((own.tables[(*known)?].0, u16::MAX, own.rank(threshold) as u16))
            }
            Question::OneOf(ref codes) => {
                let (table, count) = &mut tables.of_sets;
                if count.is_multiple_of(u16::BITS) {
                    *table = add(own, vec![u16::MAX; usize::from(last) + 1])?;
                }
                let bit = 1 << (*count % u16::BITS);
                *count += 1;
                for &code in codes {
                    let rank = own.rank(code.into());
                    own.tables[*table].1[rank] &= !bit;
                }
                Some((own.tables[*table].0, bit, 0))
            }
        }
    }

    /// The rows of a block, whose keys should fit in the first-level cache.
    pub(super) fn height(&self, nrows: usize) -> usize {
        ((1 << 14) / self.n_slots.max(16)).min(nrows).next_multiple_of(LANES).max(LANES)
    }

    /// Calls `visit` with each of the `trees`, in order, and the leaf that each of the first `nrows` reaches in it.
    /// There is room for a whole block's `leaves`.
    pub(super) fn run(
        &self,
        trees: Range<usize>,
        (keys, nrows): (&[u16], usize),
        leaves: &mut [u32],
        visit: &mut dyn FnMut(usize, &[u32]),
    ) {
        for tree in trees {
            let (splits, numbers) = &self.trees[tree];
            let height = leaves.len();
            let parts = (0..nrows).step_by(LANES).zip(leaves.as_chunks_mut::<LANES>().0);
            crate::engine::vectorised(
                #[inline(always)]
                || {
                    for (start, leaves) in parts {
                        let mut places = [0; LANES];
                        for &Split { slot, mask, most, here, right } in splits {
                            let keys = &keys[slot as usize * height + start..][..LANES];
                            for lane in 0..LANES {
                                let moves = (places[lane] == here) & (keys[lane] & mask > most);
                                places[lane] = if moves { right } else { places[lane] };
                            }
                        }
                        for (leaf, place) in leaves.iter_mut().zip(places) {
                            *leaf = numbers[usize::from(place)];
                        }
                    }
                },
            );
            visit(tree, &leaves[..nrows]);
        }
    }
}
