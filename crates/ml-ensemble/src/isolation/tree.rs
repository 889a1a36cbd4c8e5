//! One tree of random cuts.

use std::collections::VecDeque;

use ml_core::nalgebra::DMatrix;
use ml_core::random::Generator;
use ml_core::{Result, check};
use ml_tree::engine::{self, Described, Question};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Nodes come level by level, so the children of the i-th cut are nodes 2i + 1 and 2i + 2.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Node {
    /// Rows above the threshold go to the second child.
    Cut {
        column: u32,
        threshold: f64,
    },
    Leaf {
        rows: u32,
    },
}

/// The mean depth of a row in a random binary tree that isolates all `rows`.
pub(super) fn usual_depth(rows: usize) -> f64 {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let n = rows as f64;
    if rows <= 2 { (n - 1.0).max(0.0) } else { 2.0 * ((n - 1.0).ln() + EULER - (n - 1.0) / n) }
}

/// Cuts `sample` until rows are alone or deeper than is usual, beyond which only usual rows are left.
/// It cuts only `width` of the columns.
pub(super) fn grow(
    sample: &DMatrix<f64>,
    width: usize,
    generator: &mut Generator,
) -> Result<Vec<Node>> {
    let most_depth = sample.nrows().next_power_of_two().ilog2();
    let mut columns: Vec<usize> = (0..sample.ncols()).collect();
    if width < columns.len() {
        columns = rand::seq::index::sample(generator, columns.len(), width).into_vec();
    }
    let mut pending = VecDeque::from([((0..sample.nrows()).collect::<Vec<_>>(), 0)]);
    let mut nodes = Vec::new();
    while let Some((rows, depth)) = pending.pop_front() {
        let tries = if rows.len() > 1 && depth < most_depth { columns.len() } else { 0 };
        let varying = (0..tries).find_map(|tried| {
            columns.swap(tried, generator.random_range(tried..tries));
            let cells = rows.iter().map(|&row| sample[(row, columns[tried])]);
            let (low, high) = cells.fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)));
            (low < high).then_some((columns[tried], low, high))
        });
        let Some((column, low, high)) = varying else {
            nodes.push(Node::Leaf { rows: rows.len() as u32 });
            continue;
        };
        let offset = generator.random::<f64>() * (high - low);
        check::no_overflow([&offset])?;
        // Rounding down gives the same cut at any shift of the column, and keeps a row on each side.
        let nearest = low + offset;
        let threshold =
            if nearest - low > offset || nearest >= high { nearest.next_down() } else { nearest };
        let (left, right) = rows.iter().partition(|&&row| sample[(row, column)] <= threshold);
        nodes.push(Node::Cut { column: column as u32, threshold });
        pending.extend([(left, depth + 1), (right, depth + 1)]);
    }
    Ok(nodes)
}

/// A node laid out for descent without branches. A leaf leads to itself.
#[derive(Debug, Clone, Copy)]
struct Step {
    threshold: f64,
    column: u32,
    first_child: u32,
}

#[derive(Debug, Clone)]
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    steps: Vec<Step>,
    /// For a leaf, its depth and the usual further depth among its rows.
    depths: Vec<f64>,
    height: usize,
}

impl Tree {
    pub(super) fn new(nodes: Vec<Node>, n_features: usize) -> Result<Self> {
        let (mut steps, mut depths, mut height) = (Vec::new(), vec![0.0], 0);
        for (index, &node) in nodes.iter().enumerate() {
            check::saved(index < depths.len(), "a node has no parent")?;
            height = depths[index] as usize;
            steps.push(match node {
                Node::Cut { column, threshold } => {
                    let valid = (column as usize) < n_features && threshold.is_finite();
                    check::saved(valid, "a cut is not valid")?;
                    depths.extend([depths[index] + 1.0; 2]);
                    Step { threshold, column, first_child: depths.len() as u32 - 2 }
                }
                Node::Leaf { rows } => {
                    depths[index] += usual_depth(rows as usize);
                    Step { threshold: f64::INFINITY, column: 0, first_child: index as u32 }
                }
            });
        }
        check::saved(depths.len() == nodes.len(), "a cut lacks its children")?;
        Ok(Self { nodes, steps, depths, height })
    }

    /// The same as a tree whose leaves hold the depths.
    pub(super) fn of_depths(&self, n_features: usize) -> Result<engine::Tree> {
        engine::Tree::described(0, n_features, |index| {
            let Step { threshold, column, first_child } = self.steps[index as usize];
            let (question, first) =
                (Question::AtMost { threshold, missing_left: true }, i64::from(first_child));
            Ok(match self.nodes[index as usize] {
                Node::Cut { .. } => Described::Split(column as usize, question, [first, first + 1]),
                Node::Leaf { rows } => Described::Leaf(self.depths[index as usize], rows.into()),
            })
        })
    }

    /// Adds to `sums` the depth of each of the row-major, finite rows.
    pub(super) fn add_depths(&self, cells: &[f64], width: usize, sums: &mut [f64]) {
        // Rows that descend in step hide the latency of each other's loads.
        const GROUP: usize = 16;
        for (cells, sums) in cells.chunks(GROUP * width).zip(sums.chunks_mut(GROUP)) {
            let mut places = [0; GROUP];
            for _ in 0..self.height {
                for (row, place) in places[..sums.len()].iter_mut().enumerate() {
                    let Step { threshold, column, first_child } = self.steps[*place];
                    let above = cells[row * width + column as usize] > threshold;
                    *place = first_child as usize + usize::from(above);
                }
            }
            sums.iter_mut().zip(places).for_each(|(sum, place)| *sum += self.depths[place]);
        }
    }
}
