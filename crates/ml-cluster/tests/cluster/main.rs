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

#[test]
fn a_setting_without_an_effect_is_refused() {
    let (x, metric) = (Problem::new(0, 40, 1, 2).x, DistanceMetric::Euclidean);
    for error in [
        KMeans::new().n_clusters(2).init(dmatrix![0.0; 1.0]).n_init(5).fit(&x).err(),
        AgglomerativeClustering::new().n_clusters(3).distance_threshold(1.0).fit(&x).err(),
        Dbscan::new().metric(metric).p(1.0).fit(&x).err(),
        Hdbscan::new().metric(metric).p(1.0).fit(&x).err(),
    ] {
        assert!(error.unwrap().to_string().contains("would have no effect"));
    }
}
