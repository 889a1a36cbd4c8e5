//! Exact Shapley values of a sum of trees, where a feature that is left out follows the training rows of each split
//! (Lundberg, Erion and Lee, 2018).
//!
//! Take a leaf of value v. For each feature j on its path, let z be the share of the training rows that its splits
//! let through, s whether they let the row through, and g(t) = z + (s − z) t. The value of feature i is then
//! v (sᵢ − zᵢ) ∫ ∏ gⱼ(t) dt over the others, from 0 to 1 (Owen, 1972). That is a polynomial, which a few
//! Gauss-Legendre points integrate exactly. The products are carried down the tree and their sums back up, for a
//! block of rows at once.

use std::f64::consts::PI;
use std::ops::Range;

use ml_core::{Error, Features, Result};

use super::{Node, Tree, TreeSum, vectorised};

/// Enough for paths of 48 different features. Beyond that the error is still near rounding.
const MOST_POINTS: usize = 24;
const MOST_ROWS: usize = 64;
/// The numbers that one block may hold.
const MOST_CELLS: usize = 1 << 22;

/// Trees that are ready to be explained.
#[derive(Debug)]
pub struct Shapley<'a> {
    sum: &'a TreeSum,
    /// The features that any split asks about, in order.
    features: Vec<usize>,
    trees: Vec<Prepared>,
    /// For each number of points, their places and weights.
    rules: Vec<Vec<(f64, f64)>>,
    base: Vec<f64>,
    depth: usize,
}

#[derive(Debug)]
struct Prepared {
    /// Each edge once on the way down, and once on the way back.
    tour: Vec<Edge>,
    n_points: usize,
}

#[derive(Debug, Clone, Copy)]
struct Edge {
    is_down: bool,
    is_left: bool,
    /// The node above, and the depth of the one below.
    parent: usize,
    depth: usize,
    /// The number of the node below, if it is a leaf.
    leaf: Option<usize>,
    /// The place of its feature among all that are used.
    slot: usize,
    /// The depth below the last edge of the same feature, or 0.
    earlier: usize,
    /// The z of its feature at that edge, and the share of the rows above that take this one.
    before: f64,
    share: f64,
}

/// The roots of a Legendre polynomial by Newton's method, moved to the range from 0 to 1, with their weights.
fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let point = |index: usize| {
        let (mut x, mut slope) = ((PI * (index as f64 + 0.75) / (n + 0.5)).cos(), 1.0);
        for _ in 0..8 {
            let (last, own) = (1..count).map(|k| k as f64).fold((1.0, x), |(last, own), k| {
                (own, ((2.0 * k + 1.0) * x * own - k * last) / (k + 1.0))
            });
            slope = n * (last - x * own) / (1.0 - x * x);
            x -= own / slope;
        }
        (0.5 * (1.0 + x), ((1.0 - x * x) * slope * slope).recip())
    };
    (0..count).map(point).collect()
}

impl TreeSum {
    /// Fails for trees that were saved without the weights of their leaves.
    pub fn shapley(&self) -> Result<Shapley<'_>> {
        let used = self.trees().iter().flat_map(|tree| &tree.nodes).filter_map(|node| match node {
            Node::Split { feature, .. } => Some(*feature as usize),
            _ => None,
        });
        let features = used.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let rules = (0..=MOST_POINTS).map(gauss_legendre).collect();
        let (trees, base) = (Vec::new(), self.baseline().to_vec());
        let mut shapley = Shapley { sum: self, features, trees, rules, base, depth: 0 };
        self.trees().iter().try_for_each(|tree| shapley.prepare(tree))?;
        Ok(shapley)
    }
}

/// What a block of rows carries along the path to the current node. Each list has a part for every depth.
struct Path {
    rows: usize,
    /// s, for the feature of the edge above, by row.
    passed: Vec<f64>,
    /// The product of all g, by point and row.
    products: Vec<f64>,
    /// Over the leaves below, the sum of their values times their products, by output, point and row.
    sums: Vec<f64>,
}

impl Shapley<'_> {
    fn prepare(&mut self, tree: &Tree) -> Result<()> {
        let (links, mut weights) = (tree.links(), vec![0.0; tree.nodes.len()]);
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            weights[index] = match node {
                Node::Leaf(weight) => f64::from(*weight),
                Node::Split { .. } => weights[links[index]] + weights[links[index] + 1],
                Node::LeafWithoutWeight => {
                    let fault = "the model is from a release whose trees did not record what reasons need; train it again";
                    return Err(Error::Unsupported(fault.to_owned()));
                }
            };
        }
        let first = self.trees.len() * tree.width() % self.base.len();
        // The edges above, each with the share of all rows and the number of features below it.
        let (mut tour, mut path) = (Vec::new(), Vec::<(Edge, f64, usize)>::new());
        let (mut stack, mut most_features) = (vec![(0, None)], 0);
        while let Some((node, from)) = stack.pop() {
            if let Some((parent, depth)) = from
                && let Node::Split { feature, .. } = tree.nodes[parent]
            {
                tour.extend(
                    path.drain(depth - 1..).rev().map(|own| Edge { is_down: false, ..own.0 }),
                );
                let slot = self.features.partition_point(|&own| own < feature as usize);
                let same = path.iter().map(|own| own.0).rfind(|own| own.slot == slot);
                let (earlier, before) =
                    same.map_or((0, 1.0), |own| (own.depth, own.before * own.share));
                let share =
                    if weights[parent] > 0.0 { weights[node] / weights[parent] } else { 0.5 };
                let (is_left, leaf) =
                    (node == links[parent], tree.nodes[node].is_leaf().then(|| links[node]));
                let edge = Edge {
                    is_down: true,
                    is_left,
                    parent,
                    depth,
                    leaf,
                    slot,
                    earlier,
                    before,
                    share,
                };
                let (reach, features) = path.last().map_or((1.0, 0), |own| (own.1, own.2));
                path.push((edge, reach * share, features + usize::from(same.is_none())));
                tour.push(edge);
            }
            let (reach, features) = path.last().map_or((1.0, 0), |own| (own.1, own.2));
            (most_features, self.depth) = (most_features.max(features), self.depth.max(path.len()));
            if tree.nodes[node].is_leaf() {
                tree.leaf(links[node])
                    .for_each(|(place, value)| self.base[first + place] += reach * value);
            } else {
                stack.extend([1, 0].map(|side| (links[node] + side, Some((node, path.len() + 1)))));
            }
        }
        tour.extend(path.iter().rev().map(|own| Edge { is_down: false, ..own.0 }));
        self.trees
            .push(Prepared { tour, n_points: most_features.div_ceil(2).clamp(1, MOST_POINTS) });
        Ok(())
    }

    /// The mean of each sum over the training rows.
    pub fn base(&self) -> &[f64] {
        &self.base
    }

    /// Calls `visit` with a row of `x`, a feature, an output and its value there, on this thread. The values of a
    /// row add up to its sums less the [`base`](Self::base). Those that are not visited are 0.
    pub fn values(
        &self,
        x: Features<'_>,
        mut visit: impl FnMut(usize, usize, usize, f64),
    ) -> Result<()> {
        x.check_width(self.sum.n_features())?;
        x.check_finite_or_missing()?;
        let (outputs, width) = (self.base.len(), self.sum.trees().first().map_or(1, Tree::width));
        let points = self.trees.iter().map(|own| own.n_points).max().unwrap_or(1);
        let cells_of_a_row =
            self.features.len() * outputs + (self.depth + 1) * points * (width + 1);
        let height = (MOST_CELLS / cells_of_a_row).clamp(1, MOST_ROWS);
        for start in (0..x.nrows()).step_by(height) {
            let rows = height.min(x.nrows() - start);
            let cells = self.cells(x, start..start + rows);
            let level = |size: usize| vec![1.0; (self.depth + 1) * size * rows];
            let mut path = Path {
                rows,
                passed: level(1),
                products: level(points),
                sums: level(points * width),
            };
            let mut values = vec![0.0; self.features.len() * outputs * rows];
            for (index, (tree, prepared)) in self.sum.trees().iter().zip(&self.trees).enumerate() {
                let rule = &self.rules[prepared.n_points];
                path.products[..rule.len() * rows].fill(1.0);
                vectorised(
                    #[inline(always)]
                    || {
                        for edge in &prepared.tour {
                            if edge.is_down {
                                path.descend(tree, edge, rule, &cells[edge.slot * rows..][..rows]);
                            } else {
                                let own = &mut values
                                    [(edge.slot * outputs + index * width % outputs) * rows..];
                                path.ascend(edge, rule, &mut own[..width * rows]);
                            }
                        }
                    },
                );
            }
            for (at, own) in values.chunks_exact(rows).enumerate() {
                let (feature, output) = (self.features[at / outputs], at % outputs);
                (start..).zip(own).for_each(|(row, &value)| visit(row, feature, output, value));
            }
        }
        Ok(())
    }

    /// The cells of these `rows` in the features that are used, feature after feature.
    fn cells(&self, x: Features<'_>, rows: Range<usize>) -> Vec<f64> {
        let mut cells = vec![0.0; self.features.len() * rows.len()];
        for (at, row) in rows.clone().enumerate() {
            x.for_each_stored(row, |feature, value| {
                self.features
                    .binary_search(&feature)
                    .iter()
                    .for_each(|slot| cells[slot * rows.len() + at] = value);
            });
        }
        cells
    }
}

impl Path {
    #[inline(always)]
    fn descend(&mut self, tree: &Tree, edge: &Edge, rule: &[(f64, f64)], cells: &[f64]) {
        let (Edge { depth, before, share, .. }, rows) = (*edge, self.rows);
        let Node::Split { question, .. } = &tree.nodes[edge.parent] else { return };
        let (above, passed) = self.passed.split_at_mut(depth * rows);
        let (earlier, passed) = (&above[edge.earlier * rows..][..rows], &mut passed[..rows]);
        for ((passed, &earlier), &cell) in passed.iter_mut().zip(earlier).zip(cells) {
            *passed = if question.holds_for(cell) == edge.is_left { earlier } else { 0.0 };
        }
        let size = rule.len() * rows;
        let (above, products) = self.products[(depth - 1) * size..][..2 * size].split_at_mut(size);
        for ((own, above), &(t, _)) in
            products.chunks_exact_mut(rows).zip(above.chunks_exact(rows)).zip(rule)
        {
            // This edge's g takes the place of the earlier one's.
            let (z, replaced) = (before * share, (t + before * (1.0 - t)).recip());
            let (kept, lost) = ((t + z * (1.0 - t)) * replaced, z * (1.0 - t) * replaced);
            for (((own, above), &passed), &earlier) in
                own.iter_mut().zip(above).zip(&*passed).zip(earlier)
            {
                *own = above * by_case([passed, earlier], [kept, lost, share]);
            }
        }
        let width = tree.width();
        let sums = &mut self.sums[depth * width * size..][..width * size];
        sums.fill(0.0);
        let Some(leaf) = edge.leaf else { return };
        for (place, value) in tree.leaf(leaf) {
            sums[place * size..]
                .iter_mut()
                .zip(&*products)
                .for_each(|(sum, product)| *sum = value * product);
        }
    }

    /// Adds to the `values` of the edge's feature, by output and row.
    #[inline(always)]
    fn ascend(&mut self, edge: &Edge, rule: &[(f64, f64)], values: &mut [f64]) {
        let (Edge { depth, before, share, .. }, rows) = (*edge, self.rows);
        let [passed, earlier] =
            [depth, edge.earlier].map(|depth| &self.passed[depth * rows..][..rows]);
        let size = rule.len() * values.len();
        let (above, sums) = self.sums[(depth - 1) * size..][..2 * size].split_at_mut(size);
        for (point, &(t, weight)) in rule.iter().enumerate() {
            // The earlier edge will credit these leaves too, so its part is taken off.
            let slope = |z: f64| (1.0 - z) / (t + z * (1.0 - t));
            let [kept, lost] = [slope(before * share), (t - 1.0).recip()]
                .map(|own| weight * (own - slope(before)));
            for (output, values) in values.chunks_exact_mut(rows).enumerate() {
                let at = (output * rule.len() + point) * rows;
                let cases = passed.iter().zip(earlier);
                for (((value, above), sum), (&passed, &earlier)) in
                    values.iter_mut().zip(&mut above[at..]).zip(&sums[at..]).zip(cases)
                {
                    *value += sum * by_case([passed, earlier], [kept, lost, 0.0]);
                    *above += sum;
                }
            }
        }
    }
}

/// For a row that passes this edge, one that fails first here, and one that failed an earlier edge of its feature.
#[inline(always)]
fn by_case([passed, earlier]: [f64; 2], [kept, lost, gone]: [f64; 3]) -> f64 {
    let otherwise = if earlier > 0.0 { lost } else { gone };
    if passed > 0.0 { kept } else { otherwise }
}

#[cfg(test)]
mod tests {
    use ml_core::prelude::*;
    use rand::RngExt;

    use super::{Node, Tree};
    use crate::DecisionTreeClassifier;
    use crate::engine::Trees;

    /// The weight below a node, and the mean of one output there if only the features in `known` are.
    fn expected(
        tree: &Tree,
        node: usize,
        row: &[f64],
        (known, output): (usize, usize),
    ) -> (f64, f64) {
        let link = tree.links()[node];
        let Node::Split { feature, question } = &tree.nodes[node] else {
            let Node::Leaf(weight) = tree.nodes[node] else { unreachable!() };
            return (weight.into(), tree.values[link * tree.width() + output]);
        };
        let [left, right] =
            [link, link + 1].map(|child| expected(tree, child, row, (known, output)));
        let mean = match known >> feature & 1 {
            0 => (left.0 * left.1 + right.0 * right.1) / (left.0 + right.0),
            _ if question.holds_for(row[*feature as usize]) => left.1,
            _ => right.1,
        };
        (left.0 + right.0, mean)
    }

    #[test]
    fn the_values_are_those_of_the_definition() -> Result<()> {
        const WIDTH: usize = 5;
        let mut generator = ml_core::random::stream(3, 0);
        let x = DMatrix::from_fn(70, WIDTH, |_, column| match generator.random::<f64>() {
            own if own < 0.1 => f64::NAN,
            own if column == 0 => (6.0 * own).floor(),
            own => own,
        });
        let y: Vec<u8> = (0..70).map(|_| generator.random_range(0..3)).collect();
        let model = DecisionTreeClassifier::new()
            .learn(&*Dataset::classification(&x, &y)?.categories(&[0])?, &Context::new())?;
        let (sum, mut values) = (model.tree_sum().0, vec![[[0.0; 3]; WIDTH]; 70]);
        sum.shapley()?.values((&x).into(), |row, feature, output, value| {
            values[row][feature][output] = value
        })?;
        let factorial = |n: u32| f64::from((1..=n).product::<u32>());
        for (row, feature) in
            [0, 33, 69].into_iter().flat_map(|row| (0..WIDTH).map(move |own| (row, own)))
        {
            let (cells, output): (Vec<_>, _) = (x.row(row).iter().copied().collect(), feature % 3);
            let worth = |known| expected(&sum.trees()[0], 0, &cells, (known, output)).1;
            let gain = |others: usize| {
                let share = factorial(others.count_ones())
                    * factorial(WIDTH as u32 - 1 - others.count_ones());
                share / factorial(WIDTH as u32) * (worth(others | 1 << feature) - worth(others))
            };
            let by_definition: f64 =
                (0..1 << WIDTH).filter(|own| own >> feature & 1 == 0).map(gain).sum();
            assert!((values[row][feature][output] - by_definition).abs() < 1e-12);
            assert!((sum.shapley()?.base()[output] - worth(0)).abs() < 1e-12);
        }
        Ok(())
    }
}
