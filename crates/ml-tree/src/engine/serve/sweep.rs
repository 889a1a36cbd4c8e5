//! Putting every split of a small tree, or of the top of a large one, to every row. That vectorises without gathers.
//!
//! A row's place is the number of the end that it would reach by always going left. So only a row that goes right
//! moves.

use std::collections::BTreeMap;

use ml_core::{Float, Matrix, sparse_row};
use pulp::{Arch, Simd, WithSimd};

use super::ranks::{HEIGHT, Ranked, RankedBlock, Strip};
use crate::engine::{Node, Question, Tree};

/// Sweeping beats walking up to this many splits in a tree, for each key that a vector holds.
const SPLITS_PER_LANE: usize = 24;
/// One step of one row's walk costs as much as putting a split to this many vectors of rows.
const VECTORS_PER_STEP: usize = 4;
/// Ranking the cells does not pay for fewer.
pub(super) const FEWEST_TREES: usize = 8;
/// Fewer are walked one by one.
pub(super) const FEWEST_ROWS: usize = 48;
const MOST_TABLE_KEYS: usize = 1 << 24;

/// A row that is `here` moves on to `right` if the bits of its key in `mask` exceed `most`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Split {
    pub slot: u32,
    pub mask: u16,
    pub most: u16,
    here: u16,
    right: u16,
}

/// Trees laid out for sweeping.
#[derive(Debug, Clone)]
pub(super) struct Sweep {
    features: Vec<Ranked>,
    n_slots: usize,
    /// For each tree the place of its root, and its splits, parents first.
    trees: Vec<(u16, Vec<Split>)>,
}

/// Where the splits of one feature find their keys.
#[derive(Clone, Copy, Default)]
struct Tables {
    /// For thresholds, by whether missing cells go left.
    of_numbers: [Option<usize>; 2],
    /// Sixteen sets of categories share a table, with a bit each. The last such, and how many sets there are.
    of_sets: (usize, u32),
}

fn keys_per_vector() -> usize {
    struct Query;
    impl WithSimd for Query {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            size_of::<S::u64s>() / size_of::<u16>()
        }
    }
    Arch::new().dispatch(Query)
}

/// The splits that enough of the training rows reached for a sweep to pay, and whose children have a place.
fn busy_splits(tree: &Tree) -> Vec<usize> {
    let (links, mut shares) = (tree.links(), vec![0.0; tree.nodes.len()]);
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        shares[index] = match *node {
            Node::Split { .. } => shares[links[index]] + shares[links[index] + 1],
            Node::Leaf(share) => f64::from(share),
            Node::LeafWithoutWeight => 1.0,
        };
    }
    let least = shares[0] / (VECTORS_PER_STEP * keys_per_vector()) as f64;
    splits(tree).filter(|&index| shares[index] > least && links[index] < u16::MAX.into()).collect()
}

fn splits(tree: &Tree) -> impl Iterator<Item = usize> {
    (0..tree.nodes.len()).filter(|&index| !tree.nodes[index].is_leaf())
}

impl Sweep {
    /// A sweep that gives the numbers of leaves. `None` if the `trees` are too large for it.
    pub(super) fn whole(trees: &[Tree]) -> Option<Self> {
        let n_leaves: usize = trees.iter().map(Tree::n_leaves).sum();
        if n_leaves > SPLITS_PER_LANE * keys_per_vector() * trees.len() {
            return None;
        }
        Self::new(trees, |tree| splits(tree).collect(), Tree::links)
    }

    /// A sweep that gives the indices of nodes, from which it is quicker to walk on.
    pub(super) fn tops(trees: &[Tree]) -> Option<Self> {
        Self::new(trees, busy_splits, |tree| (0..tree.nodes.len()).collect())
    }

    /// The `chosen` splits of a tree are in order, and include the parent of each. Any other node is an end, and has
    /// one of the `numbers`.
    fn new(
        trees: &[Tree],
        chosen: fn(&Tree) -> Vec<usize>,
        numbers: fn(&Tree) -> Vec<usize>,
    ) -> Option<Self> {
        let chosen: Vec<_> = trees.iter().map(|tree| (tree, chosen(tree))).collect();
        let mut marks = BTreeMap::<u32, Vec<f64>>::new();
        for node in chosen.iter().flat_map(|(tree, own)| own.iter().map(|&at| &tree.nodes[at])) {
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
        for (tree, own) in &chosen {
            sweep.push(tree, own, numbers(tree), &mut tables, &mut room)?;
        }
        Some(sweep)
    }

    fn push(
        &mut self,
        tree: &Tree,
        chosen: &[usize],
        mut places: Vec<usize>,
        tables: &mut [Tables],
        room: &mut usize,
    ) -> Option<()> {
        let (links, mut splits) = (tree.links(), Vec::with_capacity(chosen.len()));
        chosen.iter().rev().for_each(|&index| places[index] = places[links[index]]);
        let place = |index: usize| u16::try_from(places[index]).ok();
        for &index in chosen {
            let Node::Split { feature, question } = &tree.nodes[index] else { continue };
            let (here, right) = (place(index)?, place(links[index] + 1)?);
            let at = self.features.partition_point(|own| own.feature < *feature as usize);
            let (slot, mask, most) = self.test(at, question, &mut tables[at], room)?;
            splits.push(Split { slot: slot as u32, mask, most, here, right });
        }
        self.trees.push((place(0)?, splits));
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
        let last = u16::try_from(own.missing).ok()?;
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

    /// Room for the keys of a block of the rows of `x`.
    pub(super) fn block<'a, F: Float>(&'a self, x: Matrix<'a, F>) -> RankedBlock<'a, F> {
        RankedBlock::new(x, &self.features, self.n_slots)
    }

    /// The key of one `row` of `x` in each slot.
    pub(super) fn keys<F: Float>(&self, x: Matrix<'_, F>, row: usize) -> Vec<u16> {
        let mut keys = vec![0; self.n_slots];
        for own in &self.features {
            let value = match x {
                Matrix::Dense(x) => x.get(row, own.feature),
                Matrix::Sparse(x) => {
                    let (columns, values) = sparse_row(x, row);
                    columns.binary_search(&own.feature).map_or(F::ZERO, |at| values[at])
                }
            };
            let rank = own.rank(value.to_f64());
            own.tables.iter().for_each(|(slot, table)| keys[*slot] = table[rank]);
        }
        keys
    }

    /// Those of one `tree`, parents first.
    pub(super) fn splits(&self, tree: usize) -> &[Split] {
        &self.trees[tree].1
    }

    /// Finds where in a `tree` each row of a block ends.
    pub(super) fn run(&self, tree: usize, keys: &[Strip], reached: &mut [u32; HEIGHT]) {
        let (root, ref splits) = self.trees[tree];
        Arch::new().dispatch(Pass { root, splits, keys, reached });
    }
}

struct Pass<'a> {
    root: u16,
    splits: &'a [Split],
    keys: &'a [Strip],
    reached: &'a mut [u32; HEIGHT],
}

impl WithSimd for Pass<'_> {
    type Output = ();

    /// Each split waits for the one before it, so it takes eight vectors of rows to keep the processor busy.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if size_of::<S::u64s>() >= 64 { self.by::<256>() } else { self.by::<128>() }
    }
}

impl Pass<'_> {
    /// Holds the places of so many rows in registers.
    #[inline(always)]
    fn by<const LANES: usize>(self) {
        for (part, reached) in self.reached.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut places = [self.root; LANES];
            for &Split { slot, mask, most, here, right } in self.splits {
                let keys = &self.keys[slot as usize].0.as_chunks::<LANES>().0[part];
                for lane in 0..LANES {
                    let moves = (places[lane] == here) & (keys[lane] & mask > most);
                    places[lane] = if moves { right } else { places[lane] };
                }
            }
            for (end, place) in reached.iter_mut().zip(places) {
                *end = place.into();
            }
        }
    }
}
