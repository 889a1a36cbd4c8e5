//! Looking into any model that is made of trees: its nodes, the leaves that rows reach, and Shapley values.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{Features, Result};
use rayon::prelude::*;

use crate::DecisionTreeModel;
use crate::engine::{Link, Node, Question, Tree, Trees};

/// The rows that a thread takes at a time.
const ROWS_PER_TASK: usize = 256;

/// A node of a tree. Nodes are numbered depth first, left before right, as in scikit-learn.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TreeNode {
    /// How it divides its rows, unless it is a leaf.
    pub split: Option<TreeSplit>,
    /// The weight of its training rows.
    pub weight: f64,
    /// Their impurity.
    pub impurity: f64,
    /// What it would predict as a leaf.
    pub value: Vec<f64>,
}

/// The question of a [`TreeNode`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TreeSplit {
    /// The column that it asks about.
    pub feature: usize,
    /// The greatest number that goes left, or NaN for categories.
    pub threshold: f64,
    /// The categories that go left.
    pub categories: Vec<u32>,
    /// Whether a missing value goes left.
    pub missing_left: bool,
    /// The numbers of the left and the right child.
    pub children: [usize; 2],
}

/// How much each feature moved each output of a model away from its mean.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ShapValues {
    /// The mean of each output over the training rows.
    pub base: Vec<f64>,
    /// For each output, a matrix of rows × features. A row's values and the base add up to the output.
    pub values: Vec<DMatrix<f64>>,
}

/// What decision trees, forests and boosters can show.
///
/// ```
/// use ml_tree::{DecisionTreeRegressor, TreeModel, prelude::*};
///
/// let x = dmatrix![1.0, 5.0; 2.0, 5.0; 8.0, 5.0; 9.0, 5.0];
/// let model = DecisionTreeRegressor::new().fit(&x, &[0.0, 0.0, 4.0, 4.0])?;
/// assert_eq!(model.leaf_indices(&x)?.as_slice(), [1, 1, 2, 2]);
/// let shap = model.shap_values(&dmatrix![7.0, 5.0])?;
/// assert_eq!((shap.base[0], shap.values[0].as_slice()), (2.0, &[2.0, 0.0][..]));
/// # Ok::<(), Error>(())
/// ```
pub trait TreeModel: Trees {
    /// The [number](TreeNode) of the leaf that each row reaches in each tree, as rows × trees.
    fn leaf_indices<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<usize>> {
        leaf_indices(self.tree_sum().0.trees(), self.n_features(), x.into())
    }

    /// Exact Shapley values, where a feature that is left out follows the training rows of each split.
    ///
    /// The outputs of trees and forests are their predictions or probabilities. Those of a booster are its sums:
    /// the log odds of the second of two classes, a score for each of more, or the logarithm of a prediction that
    /// is boosted as one.
    fn shap_values<'a>(&self, x: impl Into<Features<'a>>) -> Result<ShapValues> {
        let (sum, link) = self.tree_sum();
        let divisor = if matches!(link, Link::Mean) { sum.trees().len() as f64 } else { 1.0 };
        shap_values(&sum.shapley()?, divisor, x.into())
    }
}

impl<M: Trees + ?Sized> TreeModel for M {}

fn leaf_indices(trees: &[Tree], n_features: usize, x: Features<'_>) -> Result<DMatrix<usize>> {
    x.check_width(n_features)?;
    x.check_finite_or_missing()?;
    let ways: Vec<_> = trees.par_iter().map(|tree| (tree.links(), depth_first(tree).1)).collect();
    let mut leaves = vec![0; x.nrows() * trees.len()];
    let rows = leaves.par_chunks_mut(trees.len().max(1)).enumerate().with_min_len(ROWS_PER_TASK);
    rows.for_each_init(
        || vec![0.0; n_features],
        |cells, (row, leaves)| {
            x.for_each_stored(row, |column, value| cells[column] = value);
            for ((leaf, tree), (links, numbers)) in leaves.iter_mut().zip(trees).zip(&ways) {
                let mut node = 0;
                while let Node::Split { feature, question } = &tree.nodes[node] {
                    node = links[node] + usize::from(!question.holds_for(cells[*feature as usize]));
                }
                *leaf = numbers[node];
            }
            x.for_each_stored(row, |column, _| cells[column] = 0.0);
        },
    );
    Ok(DMatrix::from_row_slice(x.nrows(), trees.len(), &leaves))
}

fn shap_values(
    shapley: &crate::engine::Shapley<'_>,
    divisor: f64,
    x: Features<'_>,
) -> Result<ShapValues> {
    let (n_outputs, ncols) = (shapley.base().len(), x.ncols());
    let height = x.nrows().div_ceil(rayon::current_num_threads()).clamp(1, ROWS_PER_TASK);
    let blocks = try_map(x.nrows().div_ceil(height), |block| {
        let rows = Vec::from_iter(block * height..x.nrows().min((block + 1) * height));
        let mut values = vec![DMatrix::zeros(rows.len(), ncols); n_outputs];
        shapley.values(x.select_rows(&rows).view(), |row, feature, output, value| {
            values[output][(row, feature)] = value / divisor;
        })?;
        Ok(values)
    })?;
    let of_output = |output: usize| {
        DMatrix::from_fn(x.nrows(), ncols, |row, column| {
            blocks[row / height][output][(row % height, column)]
        })
    };
    let base = shapley.base().iter().map(|base| base / divisor).collect();
    Ok(ShapValues { base, values: (0..n_outputs).map(of_output).collect() })
}

/// The index of each node in depth-first order, and the place in that order of each index.
fn depth_first(tree: &Tree) -> (Vec<usize>, Vec<usize>) {
    let (links, mut order, mut stack) = (tree.links(), Vec::new(), vec![0]);
    let mut numbers = vec![0; links.len()];
    while let Some(node) = stack.pop() {
        numbers[node] = order.len();
        order.push(node);
        if !tree.nodes[node].is_leaf() {
            stack.extend([links[node] + 1, links[node]]);
        }
    }
    (order, numbers)
}

impl<T> DecisionTreeModel<T> {
    /// Every node, from the root on.
    pub fn nodes(&self) -> Vec<TreeNode> {
        let (tree, links) = (self.tree(), self.tree().links());
        let (order, numbers) = depth_first(tree);
        let split = |node: usize| {
            let Node::Split { feature, question } = &tree.nodes[node] else { return None };
            let (threshold, missing_left, categories) = match question {
                Question::AtMost { threshold, missing_left } => {
                    (*threshold, *missing_left, Vec::new())
                }
                Question::OneOf(codes) => (f64::NAN, false, codes.to_vec()),
            };
            let children = [0, 1].map(|side| numbers[links[node] + side]);
            Some(TreeSplit {
                feature: *feature as usize,
                threshold,
                categories,
                missing_left,
                children,
            })
        };
        let described = |node: usize| {
            let facts = &self.nodes[node];
            TreeNode {
                split: split(node),
                weight: facts.weight,
                impurity: facts.impurity,
                value: facts.value.clone(),
            }
        };
        order.into_iter().map(described).collect()
    }

    /// For each row of `grid`, which has a value for each of the `features`, the mean of the first output over the
    /// training rows if they had those values (Friedman, 2001, section 8.2).
    pub fn partial_dependence(&self, features: &[usize], grid: &DMatrix<f64>) -> Result<Vec<f64>> {
        ml_core::check::count(
            "columns of the grid, one for each feature",
            features.len(),
            grid.ncols(),
        )?;
        let (tree, links) = (self.tree(), self.tree().links());
        let at_point = |point: usize| {
            let (mut mean, mut stack) = (0.0, vec![(0, 1.0)]);
            while let Some((node, share)) = stack.pop() {
                let (Node::Split { feature, question }, left) = (&tree.nodes[node], links[node])
                else {
                    mean += share * self.nodes[node].value[0];
                    continue;
                };
                match features.iter().position(|&own| own == *feature as usize) {
                    Some(at) => stack
                        .push((left + usize::from(!question.holds_for(grid[(point, at)])), share)),
                    None => stack.extend([left, left + 1].map(|child| {
                        (child, share * self.nodes[child].weight / self.nodes[node].weight)
                    })),
                }
            }
            mean
        };
        Ok((0..grid.nrows()).map(at_point).collect())
    }
}
