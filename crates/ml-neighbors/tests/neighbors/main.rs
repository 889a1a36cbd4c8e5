//! Neighbour search against a plain version, and its learners against the suite and reference values.

mod conformance;
mod outliers;
mod reference;
mod search;
mod votes;

use ml_neighbors::prelude::*;
use ml_neighbors::*;
use ml_testkit::{Problem, assert_close, to_sparse};

/// A search by `metric`, with a power of 3 if it takes one.
fn search_by(metric: DistanceMetric) -> NearestNeighbors {
    let search = NearestNeighbors::new().metric(metric);
    if metric == DistanceMetric::Minkowski { search.p(3.0) } else { search }
}

#[test]
fn a_power_is_refused_by_a_metric_that_has_none() {
    let Problem { x, classes, .. } = Problem::new(0, 40, 2, 2);
    let metric = DistanceMetric::Manhattan;
    for error in [
        NearestNeighbors::new().metric(metric).p(3.0).fit(&x).err(),
        LocalOutlierFactor::new().metric(metric).p(3.0).fit(&x).err(),
        KNeighborsClassifier::new().metric(metric).p(3.0).fit(&x, &classes).err(),
    ] {
        assert!(error.unwrap().to_string().contains("needs metric=minkowski"));
    }
}

/// Those that are computed from the rows.
fn metrics() -> Vec<DistanceMetric> {
    DistanceMetric::ALL.iter().copied().filter(|&own| own != DistanceMetric::Precomputed).collect()
}
