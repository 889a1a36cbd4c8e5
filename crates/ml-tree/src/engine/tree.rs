//! A fitted tree, in the form that is saved.

use std::ops::Range;

use ml_core::{Result, check};
use serde::{Deserialize, Serialize};

/// What a split asks of a row's feature. Rows for which the answer is yes go left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Question {
    AtMost {
        threshold: f64,
        missing_left: bool,
    },
    /// Category codes in increasing order. Any other value goes right, as a missing one does.
    OneOf(Box<[u32]>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    /// As release 0.1.0 saved a leaf.
    LeafWithoutWeight,
    Split {
        feature: u32,
        question: Question,
    },
    /// With its share of the weight of the training rows.
    Leaf(f32),
}

impl Node {
    pub(crate) fn is_leaf(&self) -> bool {
        !matches!(self, Self::Split { .. })
    }
}

impl Question {
    /// Whether a row with this `value` goes left.
    pub(crate) fn holds_for(&self, value: f64) -> bool {
        match *self {
            Self::AtMost { threshold, missing_left } => {
                (value <= threshold) | (value.is_nan() & missing_left)
            }
            Self::OneOf(ref codes) => {
                f64::from(value as u32) == value && codes.binary_search(&(value as u32)).is_ok()
            }
        }
    }
}

/// A binary tree with the same number of values in each leaf.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// Level by level, so the children of the k-th split are the nodes 2k + 1 and 2k + 2.
    pub(crate) nodes: Vec<Node>,
    /// The values of each leaf, in the order of the nodes.
    pub(crate) values: Vec<f64>,
    /// Present if the zeros are left out of `values`.
    pub(crate) sparse: Option<SparseLeaves>,
}

/// Where the stored values belong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SparseLeaves {
    width: usize,
    /// Where each leaf's values start, and where the last one's end.
    starts: Vec<usize>,
    /// The place of each value in its leaf, increasing within a leaf.
    pub(crate) places: Vec<u32>,
}

impl SparseLeaves {
    pub(crate) fn span(&self, leaf: usize) -> Range<usize> {
        self.starts[leaf]..self.starts[leaf + 1]
    }

    fn fits(&self, n_leaves: usize, n_values: usize) -> bool {
        let is_sound = |leaf: usize| {
            self.places.get(self.span(leaf)).is_some_and(|places| {
                places.is_sorted_by(|a, b| a < b)
                    && places.last().is_none_or(|&last| (last as usize) < self.width)
            })
        };
        self.starts.len() == n_leaves + 1
            && (self.starts[0], self.starts[n_leaves], self.places.len()) == (0, n_values, n_values)
            && (0..n_leaves).all(is_sound)
    }
}

/// The nodes that can be reached from node 0, level by level, given each one's left child.
/// Its right child is the next node.
pub(super) fn level_order(left_child: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    let (mut order, mut done) = (vec![0], 0);
    while let Some(&node) = order.get(done) {
        order.extend(left_child(node).into_iter().flat_map(|left| [left, left + 1]));
        done += 1;
    }
    order
}

impl Tree {
    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// The stored values of each leaf. Any others are 0.
    pub(super) fn leaves(&self) -> impl Iterator<Item = &[f64]> {
        let width = self.width();
        let span = move |leaf: usize| match &self.sparse {
            Some(sparse) => sparse.span(leaf),
            None => leaf * width..(leaf + 1) * width,
        };
        (0..self.n_leaves()).map(move |leaf| &self.values[span(leaf)])
    }

    /// The place and the value of each that is stored for one `leaf`.
    pub(super) fn leaf(&self, leaf: usize) -> impl Iterator<Item = (usize, f64)> {
        let width = self.width();
        let span =
            self.sparse.as_ref().map_or(leaf * width..(leaf + 1) * width, |own| own.span(leaf));
        let place = move |at: usize| {
            self.sparse.as_ref().map_or(at - leaf * width, |own| own.places[at] as usize)
        };
        span.map(move |at| (place(at), self.values[at]))
    }

    /// The number of values in each leaf.
    pub fn width(&self) -> usize {
        self.sparse
            .as_ref()
            .map_or(self.values.len() / self.n_leaves().max(1), |sparse| sparse.width)
    }

    /// The number of values that are stored.
    pub fn n_values(&self) -> usize {
        self.values.len()
    }

    /// The tree whose `leaves` have these places, in order, and values. Any others of the `width` are 0. If it
    /// `may_omit_zeros`, it does so where most values are.
    pub(super) fn of_leaves(
        nodes: Vec<Node>,
        width: usize,
        leaves: impl Iterator<Item = impl Iterator<Item = (usize, f64)>> + Clone,
        may_omit_zeros: bool,
    ) -> Self {
        let n_values = nodes.len().div_ceil(2) * width;
        let kept =
            may_omit_zeros.then(|| leaves.clone().flatten().filter(|own| own.1 != 0.0).count());
        let Some(kept) = kept.filter(|kept| 4 * kept <= n_values) else {
            let mut values = vec![0.0; n_values];
            for (values, leaf) in values.chunks_exact_mut(width).zip(leaves) {
                leaf.for_each(|(place, value)| values[place] = value);
            }
            return Self { nodes, values, sparse: None };
        };
        let (mut values, mut places) = (Vec::with_capacity(kept), Vec::with_capacity(kept));
        let mut starts = vec![0];
        for leaf in leaves {
            for (place, value) in leaf.filter(|own| own.1 != 0.0) {
                places.push(place as u32);
                values.push(value);
            }
            starts.push(values.len());
        }
        Self { nodes, values, sparse: Some(SparseLeaves { width, starts, places }) }
    }

    /// Multiplies every value by `factor`.
    pub fn scale(&mut self, factor: f64) {
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    /// For each node, the index of its left child if it is a split, or else its number as a leaf.
    pub(crate) fn links(&self) -> Vec<usize> {
        let mut splits = 0;
        let link = |(index, node): (usize, &Node)| match node {
            Node::Leaf(_) | Node::LeafWithoutWeight => index - splits,
            Node::Split { .. } => {
                splits += 1;
                2 * splits - 1
            }
        };
        self.nodes.iter().enumerate().map(link).collect()
    }

    pub(super) fn check(&self, n_features: usize, width: usize) -> Result<()> {
        let mut reached = 1;
        for (index, node) in self.nodes.iter().enumerate() {
            check::saved(index < reached, "a tree has a node without a parent")?;
            let is_sound =
                !matches!(node, Node::Leaf(weight) if !(0.0..=f32::MAX).contains(weight));
            check::saved(is_sound, "a leaf's weight is invalid")?;
            let Node::Split { feature, question } = node else { continue };
            reached += 2;
            let is_valid = match question {
                Question::AtMost { threshold, .. } => threshold.is_finite(),
                Question::OneOf(codes) => codes.is_sorted_by(|a, b| a < b),
            };
            check::saved(is_valid && (*feature as usize) < n_features, "a split is invalid")?;
        }
        check::saved(reached == self.nodes.len(), "a tree has a split without children")?;
        let fits = match &self.sparse {
            Some(sparse) => {
                sparse.width == width && sparse.fits(self.n_leaves(), self.values.len())
            }
            None => self.n_leaves().checked_mul(width) == Some(self.values.len()),
        };
        check::saved(fits, "a tree's values do not match its leaves")
    }
}
