use super::*;

fn weighted_mean(k: usize, weights: &[f64]) -> Result<f64> {
    let x = dmatrix![0.0; 1.0; 2.0];
    let data = Dataset::regression(&x, &[0.0, 12.0, 24.0])?.weights(weights)?;
    Ok(KNeighborsRegressor::new().n_neighbors(k).fit_dataset(&data)?.predict(&dmatrix![0.0])?[0])
}

#[test]
fn a_heavy_row_takes_several_places() {
    assert_eq!(weighted_mean(3, &[2.0, 5.0, 1.0]), Ok(4.0));
    assert_eq!(weighted_mean(8, &[2.0, 5.0, 1.0]), Ok(10.5));
    assert!(
        weighted_mean(9, &[2.0, 5.0, 1.0]).unwrap_err().to_string().starts_with("n_neighbors is 9")
    );
}

#[test]
fn weights_that_sum_to_one_keep_the_vote_local() {
    assert_eq!(weighted_mean(2, &[0.125, 0.375, 0.5]), Ok(9.0));
}

#[test]
fn exact_matches_take_the_whole_vote_by_distance() {
    let learner = KNeighborsRegressor::new().n_neighbors(3).weights(NeighborWeights::Distance);
    let model = learner.fit(&dmatrix![0.0; 0.0; 1.0], &[1.0, 3.0, 100.0]).unwrap();
    assert_eq!(model.predict(&dmatrix![0.0]).unwrap(), [2.0]);
}

#[test]
fn one_neighbour_is_not_certainty_and_a_tie_goes_to_the_first_class() {
    let (x, y) = (dmatrix![0.0; 1.0], ["b", "a"]);
    let with = |k| KNeighborsClassifier::new().n_neighbors(k).fit(&x, &y).unwrap();
    assert_eq!(with(1).predict_proba(&dmatrix![0.0]).unwrap(), dmatrix![0.25, 0.75]);
    assert_eq!(with(2).predict(&dmatrix![0.0]).unwrap(), ["a"]);
}

#[test]
fn each_label_needs_a_majority() {
    let labels = [vec!["red", "round"], vec!["red"], vec!["long"]];
    let learner = KNeighborsClassifier::new().n_neighbors(2).multi_label();
    let model = learner.fit(&dmatrix![0.0; 1.0; 9.0], &labels).unwrap();
    assert_eq!(model.predict(&dmatrix![0.0]).unwrap(), [["red"]]);
}

#[test]
fn sparse_medians_count_the_omitted_zeros() {
    let x = dmatrix![0.0, 4.0; 0.0, -2.0; 7.0, 0.0; 0.0, 6.0; 1.0, 1.0];
    let model = NearestCentroid::new()
        .metric(DistanceMetric::Manhattan)
        .fit(&to_sparse(&x), &[0, 0, 0, 0, 1]);
    assert_eq!(model.unwrap().centroids(), &dmatrix![0.0, 2.0; 1.0, 1.0]);
}

#[test]
fn sparse_rows_are_as_far_from_the_centres_as_dense_ones() -> Result<()> {
    let mut x = Problem::new(5, 90, 40, 3).x.map(|cell| if cell.abs() < 1.0 { 0.0 } else { cell });
    x.row_mut(7).fill(0.0);
    // The last row is a class, and so a centre, by itself.
    let y = Vec::from_iter((0..89).map(|row| row % 3).chain([3]));
    for offset in [0.0, 1.7e9] {
        x.column_mut(0).add_scalar_mut(offset);
        for metric in [DistanceMetric::Euclidean, DistanceMetric::Manhattan, DistanceMetric::Cosine]
        {
            let model = NearestCentroid::new().metric(metric).fit(&x, &y)?;
            let (dense, sparse) =
                (model.decision_function(&x)?, model.decision_function(&to_sparse(&x))?);
            assert!(
                dense.iter().zip(&sparse).all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs()),
                "{metric:?}"
            );
            assert_eq!(model.predict(&to_sparse(&x))?, model.predict(&x)?);
        }
    }
    Ok(())
}
