//! Clustering against the conformance suite, plain versions, hard cases and reference values.

mod centers;
mod conformance;
mod density;
mod reference;

use ml_cluster::prelude::*;
use ml_cluster::*;
use ml_core::{NoTarget, Samples};
use ml_testkit::{Problem, assert_close, to_sparse};

/// The same clusters, numbered in the order of their first rows.
fn renumbered(labels: impl Iterator<Item = Option<usize>>) -> Vec<Option<usize>> {
    let mut numbers = std::collections::BTreeMap::new();
    let mut number = |label| {
        let next = numbers.len();
        *numbers.entry(label).or_insert(next)
    };
    labels.map(|label| label.map(&mut number)).collect()
}
