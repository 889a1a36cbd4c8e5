//! Estimated Shapley values of any model (Štrumbelj and Kononenko, 2014).
//!
//! A background row becomes the row in question one column at a time, in a random order, and each column is
//! credited with the change that it makes. Every row gets the same orders. The shares add up exactly, and are exact
//! for a model that is a sum over its columns.

use std::collections::BTreeMap;

use ml_catalog::Node;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::sparse::csr_matrix;
use ml_core::{Features, Result, VectorRegressor, random};
use rand::seq::SliceRandom;

use super::nodes::{Input, Method};
use super::shares::{LEAST_PROBABILITY, Shares};

/// The predictions that one row may take, and the fewest and most orders that they are spread over.
const PREDICTIONS: usize = 4096;
const ORDERS: (usize, usize) = (4, 20);
const CELLS_AT_ONCE: usize = 1 << 20;

/// What is shared out, and whether those are scores.
fn ask(node: &Node, x: Features<'_>) -> Result<(DMatrix<f64>, bool)> {
    Ok(if let Some(model) = node.as_probabilistic() {
        (model.probabilities(x)?.map(|own| own.max(LEAST_PROBABILITY).ln()), true)
    } else if let Some(model) = node.as_classifier() {
        (model.scores(x)?.map(|own| own.max(super::shares::ABSENT)), true)
    } else if let Some(model) = node.as_clusterer() {
        let own = model.clusters(x)?;
        (
            DMatrix::from_fn(x.nrows(), model.n_clusters(), |row, cluster| {
                f64::from(own[row] == cluster)
            }),
            false,
        )
    } else {
        (node.vectors(x)?, false)
    })
}

pub(super) fn sampled<'m>(node: &'m Node, input: &Input) -> Result<Method<'m>> {
    let (background, input) = (input.background()?, input.clone());
    let count = (PREDICTIONS / input.n_columns).clamp(ORDERS.0, ORDERS.1);
    let order = |index: usize| {
        let mut order = Vec::from_iter(0..input.n_columns);
        order.shuffle(&mut random::stream(random::DEFAULT_SEED, index as u64 / 2));
        // An order and its reverse err in opposite ways.
        if index % 2 == 1 {
            order.reverse();
        }
        order
    };
    let starts: Vec<_> =
        (0..count).map(|index| index * background.view().nrows() / count).collect();
    let (starts, orders) =
        (background.view().select_rows(&starts), Vec::from_iter((0..count).map(order)));
    let (at_starts, are_scores) = ask(node, starts.view())?;
    let base = DVector::from_iterator(at_starts.ncols(), at_starts.row_mean().iter().copied());
    Ok(Box::new(move |x| {
        let of_row = |row: usize| {
            let (mut shares, mut last) =
                (Shares::new(base.clone(), input.n_columns, are_scores), at_starts.clone());
            let mut hybrids = Hybrids { is_sparse: x.is_sparse(), ..Hybrids::default() };
            let mut settle = |hybrids: &mut Hybrids| -> Result<()> {
                let (steps, answers) = hybrids.take(node, x.ncols())?;
                for ((walk, column), answer) in steps.into_iter().zip(answers.row_iter()) {
                    for (output, own) in answer.iter().enumerate() {
                        shares.credit(output, column, (own - last[(walk, output)]) / count as f64);
                    }
                    last.set_row(walk, &answer);
                }
                Ok(())
            };
            for (walk, order) in orders.iter().enumerate() {
                let mut cells = BTreeMap::<usize, [f64; 2]>::new();
                starts
                    .view()
                    .for_each_stored(walk, |j, cell| cells.entry(j).or_default()[0] = cell);
                x.for_each_stored(row, |j, cell| cells.entry(j).or_default()[1] = cell);
                let (mut current, mut changes) = (Vec::new(), BTreeMap::<usize, Vec<_>>::new());
                for (at, (j, [from, to])) in cells.into_iter().enumerate() {
                    current.push((j, from));
                    if from.to_bits() != to.to_bits() {
                        changes.entry(input.owners[j]).or_default().push((at, to));
                    }
                }
                for (&column, own) in
                    order.iter().filter_map(|column| changes.get_key_value(column))
                {
                    own.iter().for_each(|&(at, to)| current[at].1 = to);
                    hybrids.push((walk, column), &current);
                    if hybrids.values.len() >= CELLS_AT_ONCE {
                        settle(&mut hybrids)?;
                    }
                }
            }
            settle(&mut hybrids).map(|()| shares)
        };
        (0..x.nrows()).map(of_row).collect()
    }))
}

/// A walk, and the column that has just changed in it.
type Step = (usize, usize);

/// Rows on their way from the background.
#[derive(Default)]
struct Hybrids {
    is_sparse: bool,
    steps: Vec<Step>,
    ends: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

impl Hybrids {
    fn push(&mut self, step: Step, cells: &[(usize, f64)]) {
        if self.is_sparse {
            for &(column, value) in cells.iter().filter(|cell| cell.1 != 0.0) {
                self.columns.push(column);
                self.values.push(value);
            }
        } else {
            self.values.extend(cells.iter().map(|cell| cell.1));
        }
        self.steps.push(step);
        self.ends.push(self.values.len());
    }

    /// Empties it, and gives each step with the answers of `node`.
    fn take(&mut self, node: &Node, width: usize) -> Result<(Vec<Step>, DMatrix<f64>)> {
        let blank = Self { is_sparse: self.is_sparse, ..Self::default() };
        let Self { is_sparse, steps, ends, columns, values } = std::mem::replace(self, blank);
        let answers = if steps.is_empty() {
            DMatrix::zeros(0, 0)
        } else if is_sparse {
            let rows =
                csr_matrix((steps.len(), width), [&[0], &ends[..]].concat(), columns, values);
            ask(node, (&rows.expect("each row's columns ascend")).into())?.0
        } else {
            ask(node, Features::row_major(&values, width)?)?.0
        };
        Ok((steps, answers))
    }
}
