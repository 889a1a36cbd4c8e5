//! A tree while it grows, and its pruning by weakest links (Breiman et al., 1984, chapter 3).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::criterion::{Summary, WEIGHT};
use crate::engine::Question;

#[derive(Debug, Clone)]
pub(super) struct DraftNode {
    pub weight: f64,
    pub risk: f64,
    /// Where its prediction is among the draft's values.
    span: Range<usize>,
    /// The index of the left child, which the right one follows; the feature; the question.
    pub split: Option<(usize, u32, Question)>,
}

/// Nodes in any order that has parents before their children.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub nodes: Vec<DraftNode>,
    /// The prediction of each node.
    values: Vec<f64>,
    /// The class of each value, if nodes leave out those that they lack.
    classes: Vec<u32>,
}

impl Draft {
    pub(super) fn push_leaf(&mut self, Summary { total, value, classes, risk, .. }: &Summary) {
        let span = self.values.len()..self.values.len() + value.len();
        self.nodes.push(DraftNode { weight: total[WEIGHT], risk: *risk, span, split: None });
        self.values.extend_from_slice(value);
        self.classes.extend_from_slice(classes);
    }

    /// The outputs for which a node has a value, in order, and those values.
    pub(super) fn value(&self, node: usize) -> (impl Iterator<Item = usize>, &[f64]) {
        let span = &self.nodes[node].span;
        let output = |at| self.classes.get(at).map_or(at - span.start, |&own: &u32| own as usize);
        (span.clone().map(output), &self.values[span.clone()])
    }

    pub(super) fn left_child(&self, node: usize) -> Option<usize> {
        self.nodes[node].split.as_ref().map(|split| split.0)
    }

    /// Replaces the leaf `node` by `subtree`, which grew from the same rows.
    pub(super) fn graft(&mut self, node: usize, mut subtree: Self) {
        for DraftNode { span, split, .. } in &mut subtree.nodes {
            *span = span.start + self.values.len()..span.end + self.values.len();
            split.iter_mut().for_each(|split| split.0 += self.nodes.len() - 1);
        }
        self.values.extend(subtree.values);
        self.classes.extend(subtree.classes);
        self.nodes[node].split = subtree.nodes[0].split.take();
        self.nodes.extend(subtree.nodes.into_iter().skip(1));
    }

    /// Collapses each subtree that lowers the risk by at most `price` for each leaf that it adds,
    /// weakest first. Returns the price and the remaining risk at the start and after each collapse.
    pub(super) fn prune(&mut self, price: f64) -> Vec<(f64, f64)> {
        let (order, len) = (super::level_order(|node| self.left_child(node)), self.nodes.len());
        let (mut parents, mut leaves, mut saved) = (vec![None; len], vec![1; len], vec![0.0; len]);
        for &node in order.iter().rev() {
            let Some(left) = self.left_child(node) else { continue };
            parents[left..left + 2].fill(Some(node));
            leaves[node] = leaves[left] + leaves[left + 1];
            saved[node] = self.gain(node) + saved[left] + saved[left + 1];
        }
        // The bits of numbers that are not negative are in their order.
        let strength = |saved: f64, leaves: usize| (saved.max(0.0) / (leaves - 1) as f64).abs();
        let link = |node: usize| Reverse((strength(saved[node], leaves[node]).to_bits(), node));
        let mut links: BinaryHeap<_> =
            (0..len).filter(|&node| leaves[node] > 1).map(link).collect();
        let leaf_risk = |&node: &usize| if leaves[node] == 1 { self.nodes[node].risk } else { 0.0 };
        let mut path = vec![(0.0, order.iter().map(leaf_risk).sum::<f64>())];
        while let Some(Reverse((listed, node))) = links.pop() {
            if self.left_child(node).is_none() {
                continue;
            }
            // Collapsing the weakest link only strengthens those above it, so they can wait till now.
            let current = strength(saved[node], leaves[node]);
            if current.to_bits() > listed {
                links.push(Reverse((current.to_bits(), node)));
                continue;
            }
            if current > price {
                break;
            }
            let (lost, lost_leaves) = (saved[node], leaves[node] - 1);
            for above in std::iter::successors(parents[node], |&node| parents[node]) {
                saved[above] -= lost;
                leaves[above] -= lost_leaves;
            }
            let mut below = vec![node];
            while let Some(node) = below.pop() {
                below.extend(self.nodes[node].split.take().iter().flat_map(|s| [s.0, s.0 + 1]));
            }
            let (last_price, risk) = path[path.len() - 1];
            path.push((current.max(last_price), risk + lost.max(0.0)));
        }
        path
    }

    /// How much the split at `node` lowers the risk.
    pub(super) fn gain(&self, node: usize) -> f64 {
        let risk = |node: usize| self.nodes[node].risk;
        self.left_child(node)
            .map_or(0.0, |left| (risk(node) - risk(left) - risk(left + 1)).max(0.0))
    }
}
