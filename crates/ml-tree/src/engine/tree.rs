//! A fitted tree, in the form that is saved.

use ml_core::{Result, check};
use serde::{Deserialize, Serialize};

/// What a split asks of a row's feature. Rows for which the answer is yes go left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Question {
    AtMost {
        threshold: f64,
        missing_left: bool,
    },
    /// Category codes in increasing order. Any other value goes right, as a missing one does.
    OneOf(Box<[u32]>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    Leaf,
    Split { feature: u32, question: Question },
}

/// A binary tree with the same number of values in each leaf.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// Level by level, so the children of the k-th split are the nodes 2k + 1 and 2k + 2.
    pub(crate) nodes: Vec<Node>,
    /// The values of each leaf, in the order of the nodes.
    pub(crate) values: Vec<f64>,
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

    /// The values of each leaf.
    pub fn leaves(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.width().max(1))
    }

    /// The number of values in each leaf.
    pub fn width(&self) -> usize {
        self.values.len() / self.n_leaves().max(1)
    }

    /// Multiplies every value by `factor`.
    pub fn scale(&mut self, factor: f64) {
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    /// For each node, the index of its left child if it is a split, or else its number as a leaf.
    pub(crate) fn links(&self) -> Vec<usize> {
        let mut splits = 0;
        let link = |(index, node): (usize, &Node)| match node {
            Node::Leaf => index - splits,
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
            let Node::Split { feature, question } = node else { continue };
            reached += 2;
            let is_valid = match question {
                Question::AtMost { threshold, .. } => threshold.is_finite(),
                Question::OneOf(codes) => codes.is_sorted_by(|a, b| a < b),
            };
            check::saved(is_valid && (*feature as usize) < n_features, "a split is invalid")?;
        }
        check::saved(reached == self.nodes.len(), "a tree has a split without children")?;
        let fits = self.n_leaves().checked_mul(width) == Some(self.values.len());
        check::saved(fits, "a tree's values do not match its leaves")
    }
}
