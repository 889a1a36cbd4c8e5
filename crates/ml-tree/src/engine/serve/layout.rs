//! Trees laid out for prediction: small nodes with adjacent children, all in one array.

use super::keys::{Key, Keyed, Reading, Slot};
use crate::engine::{Node, Question, Tree};

/// Marks the slot of a step that asks about categories.
pub(super) const CATEGORY: u32 = 1 << 31;

/// A row moves on to step `next`, or to its sibling `next ^ 1` if it passes the test.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step<K> {
    /// The key to exceed, the index of the set to be in, or a leaf's number in its tree.
    pub operand: K,
    pub slot: u32,
    /// A leaf leads to itself, since it reads slot 0, whose keys exceed nothing.
    pub next: u32,
}

#[derive(Debug, Clone)]
pub(super) enum CodeSet {
    /// For codes below 64.
    Word(u64),
    Bits(Box<[u64]>),
    /// For a few large codes, whose bits would take far more room.
    Sorted(Box<[u32]>),
}

impl CodeSet {
    fn new(codes: &[u32]) -> Self {
        let words = codes.last().map_or(0, |&last| last as usize / 64) + 1;
        if words > 8 + codes.len() {
            return Self::Sorted(codes.into());
        }
        let mut bits = vec![0; words];
        codes.iter().for_each(|&code| bits[code as usize / 64] |= 1 << (code % 64));
        if words == 1 { Self::Word(bits[0]) } else { Self::Bits(bits.into()) }
    }

    #[inline(always)]
    pub(super) fn contains(&self, code: u32) -> bool {
        let has = |word: u64| word >> (code % 64) & 1 == 1;
        match self {
            Self::Word(word) => (code < 64) & has(*word),
            Self::Bits(words) => words.get(code as usize / 64).is_some_and(|&word| has(word)),
            Self::Sorted(codes) => codes.binary_search(&code).is_ok(),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Layout<K> {
    /// In order, and never empty.
    pub slots: Vec<Slot>,
    /// For each feature up to the last that is read, its first slot, or a number beyond all.
    pub firsts: Vec<u32>,
    pub steps: Vec<Step<K>>,
    /// The first step of each tree, and where another would start. A tree's nodes keep their order. Its root is at an
    /// odd place, so that siblings differ in the last bit alone.
    pub roots: Vec<u32>,
    pub sets: Vec<CodeSet>,
}

fn slot_of(node: &Node) -> Option<Slot> {
    let Node::Split { feature, question } = node else { return None };
    let reading = match question {
        Question::AtMost { missing_left: true, .. } => Reading::Rising,
        Question::AtMost { missing_left: false, .. } => Reading::Falling,
        Question::OneOf(_) => Reading::Category,
    };
    Some((*feature, reading))
}

impl<K: Key> Layout<K> {
    pub(super) fn new<F: Keyed<Key = K>>(trees: &[Tree]) -> Self {
        let used = || trees.iter().flat_map(|tree| &tree.nodes).filter_map(slot_of);
        let width = used().map(|slot| slot.0 as usize + 1).max().unwrap_or(0);
        // The number of the slot for each feature and reading, or 0 if there is none.
        let (mut numbers, mut slots) = (vec![[0; 4]; width], vec![(0, Reading::Never)]);
        for slot in used() {
            if std::mem::replace(&mut numbers[slot.0 as usize][slot.1 as usize], 1) == 0 {
                slots.push(slot);
            }
        }
        slots.sort_unstable();
        for (number, slot) in (0..).zip(&slots).skip(1) {
            numbers[slot.0 as usize][slot.1 as usize] = number;
        }
        let steps = Vec::with_capacity(trees.iter().map(|tree| tree.nodes.len() + 1).sum());
        let first =
            |own: &[u32; 4]| own.iter().copied().find(|&number| number > 0).unwrap_or(u32::MAX);
        let firsts = numbers.iter().map(first).collect();
        let mut layout = Self { slots, firsts, steps, roots: vec![1], sets: Vec::new() };
        trees.iter().for_each(|tree| layout.push::<F>(tree, &numbers));
        layout
    }

    fn push<F: Keyed<Key = K>>(&mut self, tree: &Tree, numbers: &[[u32; 4]]) {
        let root = self.steps.len() as u32 + 1;
        self.steps.push(Step { operand: K::MISSING, slot: 0, next: 0 });
        for ((here, node), link) in (root..).zip(&tree.nodes).zip(tree.links()) {
            let slot = slot_of(node).map_or(0, |slot| numbers[slot.0 as usize][slot.1 as usize]);
            let left = root + link as u32;
            // `next` is the child that missing values go to.
            let (operand, slot, next) = match node {
                Node::Leaf(_) | Node::LeafWithoutWeight => (K::from_index(link as u32), slot, here),
                Node::Split { question, .. } => match *question {
                    Question::AtMost { threshold, missing_left: true } => {
                        (F::key_at_most(threshold), slot, left)
                    }
                    Question::AtMost { threshold, missing_left: false } => {
                        (!F::key_at_most(threshold) - K::from_index(1), slot, left + 1)
                    }
                    Question::OneOf(ref codes) => {
                        self.sets.push(CodeSet::new(codes));
                        (K::from_index(self.sets.len() as u32 - 1), slot | CATEGORY, left + 1)
                    }
                },
            };
            self.steps.push(Step { operand, slot, next });
        }
        self.roots.push(self.steps.len() as u32 + 1);
    }
}
