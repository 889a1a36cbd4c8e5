//! Trees as ONNX's `TreeEnsembleRegressor`.
//!
//! It compares in `f64`, but gives its sums in `f32`. So each value is split into a whole number of some unit, whose
//! sum `f32` holds exactly, and a small rest that is added up apart.

use ml_core::graph::{Answers, Attribute, Cells, Tensor};

use super::{Link, Node, Question, TreeSum, Trees};

/// The answers of a `model` of trees for `x`.
pub fn export<'g>(model: &dyn Trees, x: Tensor<'g>) -> Answers<'g> {
    let (trees, link) = model.tree_sum();
    let sums = trees.export(x);
    match link {
        Link::Sum => sums.into(),
        Link::Mean => (sums / trees.trees().len() as f64).into(),
        Link::Exp => sums.exp().min(f64::MAX).into(),
        Link::Scores(classes) => Answers::of_classes(sums, trees.n_outputs(), classes),
    }
}

/// The operator's lists.
#[derive(Default)]
struct Lists {
    /// The tree, its number there, the feature, the children for yes and no, and whether a missing cell is a yes.
    nodes: Vec<[usize; 6]>,
    modes: Vec<String>,
    thresholds: Vec<f64>,
    /// The tree, the node and the output.
    targets: Vec<[usize; 3]>,
    values: Vec<f64>,
    /// The columns of categories, which follow the others again, negated. ONNX Runtime merges neighbouring tests of
    /// small positive codes, and in doing so takes leaves of several values for equal that are not.
    negated: Vec<usize>,
}

impl Lists {
    fn place_of_negated(&mut self, feature: usize) -> usize {
        self.negated.iter().position(|&own| own == feature).unwrap_or_else(|| {
            self.negated.push(feature);
            self.negated.len() - 1
        })
    }

    fn push(&mut self, node: [usize; 6], mode: &str, threshold: f64) {
        self.nodes.push(node);
        self.modes.push(mode.to_owned());
        self.thresholds.push(threshold);
    }
}

impl TreeSum {
    /// As [`sums`](Self::sums), in a graph.
    pub fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let largest = |values: &[f64]| values.iter().fold(0.0, |most, own| own.abs().max(most));
        let bound: f64 = self.trees().iter().map(|tree| largest(&tree.values)).sum();
        if bound == 0.0 {
            return x.each_row(self.baseline().to_vec());
        }
        let (unit, width) =
            ((bound.log2().ceil() - 23.0).exp2().max(f64::MIN_POSITIVE), self.n_outputs());
        let Lists { nodes, modes, thresholds, targets, values, negated } = self.lists(unit);
        let numbers = |cells: Vec<f64>| Attribute::Tensor(vec![cells.len()], Cells::Numbers(cells));
        let mut attributes = vec![
            ("n_targets", Attribute::Integer(2 * width as i64)),
            ("nodes_modes", Attribute::Texts(modes)),
            ("nodes_values_as_tensor", numbers(thresholds)),
            ("target_weights_as_tensor", numbers(values)),
        ];
        let names = [
            "nodes_treeids",
            "nodes_nodeids",
            "nodes_featureids",
            "nodes_truenodeids",
            "nodes_falsenodeids",
            "nodes_missing_value_tracks_true",
        ];
        attributes.extend(transposed(names, &nodes));
        attributes.extend(transposed(["target_treeids", "target_nodeids", "target_ids"], &targets));
        let x = if negated.is_empty() { x } else { Tensor::beside([x, -x.columns(negated)]) };
        let parts = x.apply("ai.onnx.ml.TreeEnsembleRegressor", attributes).number();
        (parts.columns(0..width) + parts.columns(width..2 * width)) * unit + self.baseline()
    }

    fn lists(&self, unit: f64) -> Lists {
        let (mut lists, width) = (Lists::default(), self.n_outputs());
        for (number, tree) in self.trees().iter().enumerate() {
            let mut spare = tree.nodes.len();
            for (index, (node, link)) in tree.nodes.iter().zip(tree.links()).enumerate() {
                let Node::Split { feature, question } = node else {
                    lists.push([number, index, 0, 0, 0, 0], "LEAF", 0.0);
                    for (place, value) in tree.leaf(link) {
                        let (output, whole) =
                            (number * tree.width() % width + place, (value / unit).round());
                        lists
                            .targets
                            .extend([output, width + output].map(|own| [number, index, own]));
                        lists.values.extend([whole, value / unit - whole]);
                    }
                    continue;
                };
                let column = match question {
                    Question::AtMost { .. } => *feature as usize,
                    Question::OneOf(_) => {
                        self.n_features() + lists.place_of_negated(*feature as usize)
                    }
                };
                let split =
                    |own, no, missing: bool| [number, own, column, link, no, missing.into()];
                match question {
                    Question::AtMost { threshold, missing_left } => {
                        lists.push(split(index, link + 1, *missing_left), "BRANCH_LEQ", *threshold);
                    }
                    // A set is a chain of tests, each of which leads to the same child.
                    Question::OneOf(codes) => {
                        let mut own = index;
                        for &code in codes.iter().skip(1) {
                            lists.push(split(own, spare, false), "BRANCH_EQ", -f64::from(code));
                            (own, spare) = (spare, spare + 1);
                        }
                        let first = codes.first().map_or(f64::INFINITY, |&code| -f64::from(code));
                        lists.push(split(own, link + 1, false), "BRANCH_EQ", first);
                    }
                }
            }
        }
        lists
    }
}

fn transposed<const N: usize>(
    names: [&'static str; N],
    rows: &[[usize; N]],
) -> [(&'static str, Attribute); N] {
    std::array::from_fn(|j| {
        (names[j], Attribute::Integers(rows.iter().map(|row| row[j] as i64).collect()))
    })
}
