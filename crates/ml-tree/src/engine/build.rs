//! A tree that was grown elsewhere.

use std::collections::HashSet;

use ml_core::{Result, check};

use super::{Node, Question, Tree};

/// One node of such a tree.
#[derive(Debug)]
pub enum Described {
    /// Its value, and the weight of its training rows.
    Leaf(f64, f64),
    /// Its feature, its question, and the numbers of its children for yes and no.
    Split(usize, Question, [i64; 2]),
}

impl Tree {
    /// The tree from the `root` down, whose nodes `describe` gives by number. Fails unless it is a tree.
    pub fn described(
        root: i64,
        n_features: usize,
        mut describe: impl FnMut(i64) -> Result<Described>,
    ) -> Result<Self> {
        let (mut order, mut seen) = (vec![root], HashSet::new());
        let (mut nodes, mut values, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(&number) = order.get(nodes.len()) {
            check::saved(seen.insert(number), "a node has two parents")?;
            nodes.push(match describe(number)? {
                Described::Leaf(value, weight) => {
                    check::saved(
                        value.is_finite() && (0.0..f64::MAX).contains(&weight),
                        "a leaf is out of range",
                    )?;
                    values.push(value);
                    weights.push(weight);
                    Node::Leaf(0.0)
                }
                Described::Split(feature, question, children) => {
                    order.extend(children);
                    Node::Split { feature: feature.try_into().unwrap_or(u32::MAX), question }
                }
            });
        }
        let total: f64 = weights.iter().sum();
        for (leaf, weight) in nodes.iter_mut().filter(|own| own.is_leaf()).zip(weights) {
            *leaf = Node::Leaf(if total > 0.0 { (weight / total) as f32 } else { 1.0 });
        }
        let tree = Self { nodes, values, sparse: None };
        tree.check(n_features, 1).map(|()| tree)
    }
}
