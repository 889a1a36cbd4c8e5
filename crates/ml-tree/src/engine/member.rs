//! What the leaves of an ensemble's tree tell about its other nodes.

use super::{Grown, Node, NodeFacts, Tree};
use crate::ClassifierCriterion;

impl Tree {
    /// Each node's share of the weight and mean value. Its impurity is that of class shares by the `criterion`, or
    /// else the variance of the leaves' values below it.
    fn facts(&self, criterion: Option<ClassifierCriterion>) -> Vec<NodeFacts> {
        let (links, width) = (self.links(), self.width());
        let empty = NodeFacts { weight: 0.0, impurity: 0.0, value: vec![0.0; width] };
        let mut facts = vec![empty; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let (above, below) = facts.split_at_mut(index + 1);
            let own = &mut above[index];
            if node.is_leaf() {
                own.weight = if let Node::Leaf(share) = node {
                    f64::from(*share)
                } else {
                    1.0 / self.n_leaves() as f64
                };
                self.leaf(links[index]).for_each(|(place, value)| own.value[place] = value);
            } else {
                let [left, right] = [0, 1].map(|side| &below[links[index] + side - index - 1]);
                own.weight = left.weight + right.weight;
                let share = if own.weight > 0.0 { right.weight / own.weight } else { 0.5 };
                own.impurity = (1.0 - share) * left.impurity + share * right.impurity;
                for ((mean, left), right) in own.value.iter_mut().zip(&left.value).zip(&right.value)
                {
                    *mean = left + share * (right - left);
                    own.impurity += share * (1.0 - share) * (right - left).powi(2) / width as f64;
                }
            }
            let shares = own.value.iter().filter(|&&share| share > 0.0);
            match criterion {
                Some(ClassifierCriterion::Gini) => {
                    own.impurity = shares.map(|p| p * (1.0 - p)).sum()
                }
                Some(ClassifierCriterion::Entropy) => {
                    own.impurity = shares.map(|p| p * p.recip().log2()).sum()
                }
                None => {}
            }
        }
        facts
    }

    /// The tree with its gains, and its nodes for training rows of this total `weight`.
    pub(crate) fn with_facts(
        &self,
        weight: f64,
        criterion: Option<ClassifierCriterion>,
    ) -> (Grown, Vec<NodeFacts>) {
        let (mut facts, links) = (self.facts(criterion), self.links());
        let risk = |node: usize| facts[node].weight * facts[node].impurity;
        let gain = |(index, node): (usize, &Node)| {
            let Node::Split { feature, .. } = node else { return None };
            Some((
                *feature as usize,
                (risk(index) - risk(links[index]) - risk(links[index] + 1)).max(0.0),
            ))
        };
        let gains = self.nodes.iter().enumerate().filter_map(gain).collect();
        facts.iter_mut().for_each(|own| own.weight *= weight);
        (Grown { tree: self.clone(), gains }, facts)
    }
}

/// The importances of all `trees`, given those of the first `n_earlier` and those of the others. A tree counts
/// as the variance of its values, which for the squared error is all that it gained.
pub fn joint_importances(
    trees: &[Tree],
    n_earlier: usize,
    [earlier, later]: [&[f64]; 2],
) -> Vec<f64> {
    // In the unit of the largest value, so that no square overflows.
    let unit = super::unit_of(trees.iter().flat_map(|tree| tree.values.iter().copied()));
    let variance = |tree: &Tree| {
        let mut tree = tree.clone();
        tree.scale(unit.recip());
        tree.facts(None)[0].impurity
    };
    let [before, after] =
        [&trees[..n_earlier], &trees[n_earlier..]].map(|own| own.iter().map(variance).sum::<f64>());
    let gains = earlier.iter().zip(later).map(|(earlier, later)| before * earlier + after * later);
    super::importances(earlier.len(), gains.enumerate())
}
