use ml_testkit::proptest::prelude::*;
use ml_testkit::{Problem, config, saved_and_loaded};

use super::*;

const TIMESTAMP: f64 = 1.7e9;

/// An index by each method that takes the metric.
fn indexes(x: &DMatrix<f64>, metric: DistanceMetric) -> Vec<NeighborIndex> {
    let search = |algorithm| search_by(metric).algorithm(algorithm);
    let mut all = vec![
        search(NeighborAlgorithm::Brute).fit(x),
        search(NeighborAlgorithm::Brute).fit(&to_sparse(x)),
    ];
    if metric != DistanceMetric::Cosine {
        all.push(search(NeighborAlgorithm::KdTree).fit(x));
    }
    all.into_iter().map(Result::unwrap).collect()
}

fn rows(found: &[Neighbor]) -> Vec<usize> {
    found.iter().map(|neighbor| neighbor.index).collect()
}

fn plain_distance(metric: DistanceMetric, a: DVector<f64>, b: DVector<f64>) -> f64 {
    match metric {
        DistanceMetric::Euclidean => (a - b).norm(),
        DistanceMetric::Manhattan => (a - b).lp_norm(1),
        DistanceMetric::Chebyshev => (a - b).amax(),
        DistanceMetric::Minkowski => (a - b).lp_norm(3),
        _ if a.norm() * b.norm() == 0.0 => 1.0,
        _ => 1.0 - a.dot(&b) / (a.norm() * b.norm()),
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn every_method_gives_the_front_of_one_sorted_list(
        seed: u64,
        len in 1..400_usize,
        width in 1..12_usize,
        k in prop_oneof![1..12_usize, 40..120_usize],
        metric in prop::sample::select(metrics()),
        form in 0..6,
    ) {
        let problem = Problem::new(seed, len.max(4), width, 2).map_numbers(|j, cell| match form {
            0 => cell.round(),
            1 => cell * 1.1 + TIMESTAMP,
            2 => cell * 1.1e-12,
            3 if j == 0 => cell.round() * 1e7,
            4 if cell > 2.0 => 1e25,
            _ => cell * 1.1,
        });
        let (x, queries, k) = (problem.x.rows(0, len).into_owned(), &problem.queries, k.min(len));
        let all = indexes(&x, metric);
        let sorted = all[0].kneighbors(queries, len).unwrap();
        for (query, list) in queries.row_iter().zip(&sorted) {
            prop_assert!(list.is_sorted_by(|a, b| a.distance <= b.distance));
            for found in list {
                let plain = plain_distance(metric, query.transpose(), x.row(found.index).transpose());
                let size = if metric == DistanceMetric::Cosine { 1.0 } else { plain };
                prop_assert!((found.distance - plain).abs() <= 1e-12 * size);
            }
        }
        let radius = sorted[0][k - 1].distance;
        let nearest: Vec<_> = sorted.iter().map(|list| list[..k].to_vec()).collect();
        let within = |list: &Vec<Neighbor>| list[..list.partition_point(|n| n.distance <= radius)].to_vec();
        let within: Vec<_> = sorted.iter().map(within).collect();
        for index in all {
            prop_assert_eq!(&index.kneighbors(queries, k).unwrap(), &nearest);
            prop_assert_eq!(&saved_and_loaded(&index).kneighbors(&to_sparse(queries), k).unwrap(), &nearest);
            prop_assert_eq!(&index.radius_neighbors(queries, radius).unwrap(), &within);
        }
    }
}

#[test]
fn methods_agree_on_many_rows() {
    let x = Problem::new(0, 10_000, 3, 2).x;
    let found = |index: &NeighborIndex| index.kneighbors(&x.rows(8000, 600), 7).unwrap();
    let all: Vec<_> = indexes(&x, DistanceMetric::Euclidean).iter().map(found).collect();
    assert!(all[0] == all[1] && all[0] == all[2]);
}

#[test]
fn the_nearest_of_many_rows_with_few_cells_are_the_front_of_the_whole_list() {
    let x = Problem::new(0, 1500, 30, 2)
        .x
        .map(|cell| if cell.abs() < 2.0 { 0.0 } else { cell.round() });
    // Without rows of zeros, the screen of the cosine decides more.
    for x in [x.clone().insert_rows(700, 3, 0.0), x.insert_column(0, 1.0)] {
        for metric in metrics() {
            let (all, queries) = (indexes(&x, metric), x.rows(690, 20));
            let whole = all[0].kneighbors(&queries, x.nrows()).unwrap();
            let nearest = Vec::from_iter(whole.iter().map(|list| list[..9].to_vec()));
            assert!(
                all.iter().all(|own| own.kneighbors(&queries, 9).unwrap() == nearest),
                "{metric:?}"
            );
        }
    }
}

#[test]
fn all_pairs_of_wide_rows_are_in_their_places() {
    let x = Problem::new(0, 110, 700, 2).x;
    let pairs = (0..x.nrows()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let plain = Vec::from_iter(pairs.map(|(a, b)| (x.row(a) - x.row(b)).norm()));
    ml_testkit::assert_close(
        &NearestNeighbors::new().pairwise_distances(&x).unwrap(),
        &plain,
        1e-12,
    );
}

#[test]
fn long_lists_are_in_order_of_distance_and_then_of_row() {
    let x = Problem::new(0, 2000, 2, 2).x;
    for x in [x.map(|cell| (30.0 * cell).round()), x.map(f64::round), x.map(f64::exp), x * 0.0] {
        for index in indexes(&x, DistanceMetric::Euclidean) {
            for list in index.radius_neighbors(&x.rows(0, 5), 1e9).unwrap() {
                assert!(list.is_sorted_by(|a, b| (a.distance, a.index) < (b.distance, b.index)));
                assert_eq!(list.len(), 2000);
            }
        }
    }
}

#[test]
fn equally_near_rows_come_in_their_order() {
    let corners = dmatrix![1.0, 1.0; -1.0, 1.0; 1.0, -1.0; -1.0, -1.0];
    for index in metrics().into_iter().flat_map(|metric| indexes(&corners, metric)) {
        for k in 1..=4 {
            assert_eq!(
                rows(&index.kneighbors(&dmatrix![0.0, 0.0], k).unwrap()[0]),
                [0, 1, 2, 3][..k]
            );
        }
    }
}

#[test]
fn timestamps_three_apart() {
    for index in indexes(&dmatrix![TIMESTAMP; TIMESTAMP + 3.0], DistanceMetric::Euclidean) {
        assert_eq!(index.kneighbors_of_rows(1).unwrap()[0], [Neighbor { index: 1, distance: 3.0 }]);
    }
}

#[test]
fn a_query_far_outside_the_rows_is_answered() {
    for index in indexes(&dmatrix![0.0; 1e-30; 2e-30], DistanceMetric::Euclidean) {
        assert_eq!(rows(&index.kneighbors(&dmatrix![1e-16], 2).unwrap()[0]), [2, 1]);
        assert_eq!(rows(&index.kneighbors(&dmatrix![1e30], 2).unwrap()[0]), [0, 1]);
        assert!(index.kneighbors(&dmatrix![1e200], 2).is_err());
    }
}

/// Comparing every pair would take many minutes.
#[test]
fn many_duplicates_are_not_all_visited() {
    let x = DMatrix::from_fn(200_000, 2, |i, j| (i % 2 * j) as f64);
    for p in [2.0, 3.0] {
        let index = NearestNeighbors::new().p(p).fit(&x).unwrap();
        assert_eq!(index.algorithm(), NeighborAlgorithm::KdTree);
        let expected =
            |query: usize, found: &[Neighbor]| rows(found) == [0, 2, 4].map(|i| i + query % 2);
        let queries = x.rows(0, 30_000).add_scalar(0.25);
        assert!(
            index.map_kneighbors(&queries, 3, expected).unwrap().into_iter().all(|right| right)
        );
    }
}

#[test]
fn a_row_is_not_its_own_neighbour_even_among_duplicates() {
    let index = NearestNeighbors::new().fit(&dmatrix![1.0; 1.0; 1.0; 5.0]).unwrap();
    let found: Vec<_> =
        index.kneighbors_of_rows(1).unwrap().iter().flat_map(|list| rows(list)).collect();
    assert_eq!(found, [1, 0, 0, 0]);
}

#[test]
fn bad_requests_are_errors() {
    let (x, search) = (dmatrix![0.0; 1.0], NearestNeighbors::new);
    let index = search().fit(&x).unwrap();
    assert!(index.kneighbors(&x, 0).is_err() && index.kneighbors(&x, 3).is_err());
    assert!(index.kneighbors_of_rows(2).is_err() && index.radius_neighbors(&x, f64::NAN).is_err());
    assert!(search().p(0.5).fit(&x).is_err() && search().fit(&(&x * 1e-200)).is_err());
    assert!(
        search()
            .metric(DistanceMetric::Cosine)
            .algorithm(NeighborAlgorithm::KdTree)
            .fit(&x)
            .is_err()
    );
}

#[test]
fn damaged_sparse_rows_do_not_load() {
    let index = NearestNeighbors::new().fit(&to_sparse(&dmatrix![1.0, 0.0; 0.0, 2.0])).unwrap();
    for (field, value) in
        [("row_starts", vec![0, 9, 2]), ("row_starts", vec![]), ("columns", vec![0, 2])]
    {
        let mut saved = serde_json::to_value(&index).unwrap();
        saved["points"]["Sparse"][field] = value.into();
        let error = serde_json::from_value::<NeighborIndex>(saved).unwrap_err();
        assert!(error.to_string().contains("damaged"));
    }
}
