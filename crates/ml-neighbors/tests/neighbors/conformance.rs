use ml_testkit::Conformance;

use super::*;

#[test]
fn index() {
    for algorithm in [NeighborAlgorithm::KdTree, NeighborAlgorithm::Brute] {
        let distances = |index: &NeighborIndex, x: Features| {
            let nearest = index.map_kneighbors(x, 1, |_, neighbors| neighbors[0].distance)?;
            Ok(DMatrix::from_vec(nearest.len(), 1, nearest))
        };
        Conformance::unsupervised(&NearestNeighbors::new().algorithm(algorithm), distances)
            .assert();
    }
}

#[test]
fn k_neighbors_classifier() {
    let default = KNeighborsClassifier::new;
    for learner in [
        default(),
        default().weights(NeighborWeights::Distance).p(1.0),
        default().metric(DistanceMetric::Cosine),
    ] {
        Conformance::probabilistic_classifier(&learner).assert();
    }
    Conformance::multi_label(&default().multi_label()).assert();
}

#[test]
fn k_neighbors_regressor() {
    let default = KNeighborsRegressor::new;
    for learner in [
        default(),
        default().algorithm(NeighborAlgorithm::KdTree).p(3.0).weights(NeighborWeights::Distance),
    ] {
        Conformance::regressor(&learner).assert();
    }
    Conformance::vector_regressor(&default().multi_output()).assert();
}

#[test]
fn radius_neighbors() {
    Conformance::probabilistic_classifier(&RadiusNeighborsClassifier::new()).assert();
    Conformance::regressor(&RadiusNeighborsRegressor::new().weights(NeighborWeights::Distance))
        .assert();
}

#[test]
fn nearest_centroid() {
    for metric in [DistanceMetric::Euclidean, DistanceMetric::Manhattan, DistanceMetric::Cosine] {
        Conformance::classifier(&NearestCentroid::new().metric(metric)).assert();
    }
    Conformance::classifier(&NearestCentroid::new().shrink_threshold(0.2)).assert();
}
