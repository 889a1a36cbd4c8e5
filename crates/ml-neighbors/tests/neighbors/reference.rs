//! Values from `tests/reference/generate.py`, and a published result.

use super::*;

fn numbers(name: &str) -> Vec<f64> {
    let mut all: serde_json::Value =
        serde_json::from_str(include_str!("../reference/neighbors.json")).unwrap();
    serde_json::from_value(all[name].take()).unwrap()
}

fn problem() -> (DMatrix<f64>, DMatrix<f64>, Vec<u8>) {
    let (x, queries) = (
        DMatrix::from_row_slice(30, 3, &numbers("x")),
        DMatrix::from_row_slice(5, 3, &numbers("queries")),
    );
    (x, queries, numbers("classes").into_iter().map(|class| class as u8).collect())
}

#[test]
fn distances_match_scikit_learn() {
    let (x, queries, _) = problem();
    for metric in metrics() {
        let found = search_by(metric).fit(&x).unwrap().kneighbors(&queries, 4);
        let distances: Vec<f64> =
            found.unwrap().concat().iter().map(|found| found.distance).collect();
        assert_close(&distances, &numbers(metric.name()), 1e-12);
    }
}

#[test]
fn votes_match_scikit_learn() -> Result<()> {
    let ((x, queries, classes), y) = (problem(), numbers("y"));
    for &weights in NeighborWeights::ALL {
        let nearest = KNeighborsClassifier::new().weights(weights).smoothing(0.0);
        let within = RadiusNeighborsClassifier::new().radius(1.5).weights(weights).smoothing(0.0);
        let found = [
            KNeighborsRegressor::new().weights(weights).fit(&x, &y)?.predict(&queries)?,
            RadiusNeighborsRegressor::new()
                .radius(1.5)
                .weights(weights)
                .fit(&x, &y)?
                .predict(&queries)?,
            nearest.fit(&x, &classes)?.predict_proba(&queries)?.data.into(),
            within.fit(&x, &classes)?.predict_proba(&queries)?.data.into(),
        ];
        assert_close(&found.concat(), &numbers(weights.name()), 1e-12);
    }
    Ok(())
}

#[test]
fn centroids_match_scikit_learn() {
    let (x, _, classes) = problem();
    for metric in [DistanceMetric::Euclidean, DistanceMetric::Manhattan] {
        let model = NearestCentroid::new().metric(metric).fit(&x, &classes).unwrap();
        assert_close(
            model.centroids().as_slice(),
            &numbers(&format!("{}_centroids", metric.name())),
            1e-12,
        );
    }
}

/// A file of numbers in the folder that `ML_RS_DATA` names.
fn table(file: &str, columns: usize) -> DMatrix<f64> {
    let folder = std::env::var("ML_RS_DATA").expect("ML_RS_DATA must name the data folder");
    let text = std::fs::read_to_string(format!("{folder}/{file}")).unwrap();
    let cells =
        text.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap());
    DMatrix::from_row_iterator(text.lines().count() - 1, columns, cells)
}

/// Robinson's result for one neighbour on Deterding's vowels.
#[test]
#[ignore = "needs ML_RS_DATA"]
fn vowels() {
    let [(train, labels), (test, truth)] = ["train", "test"].map(|part| {
        let table = table(&format!("esl/vowel_{part}.csv"), 11);
        let labels: Vec<u8> = table.column(0).iter().map(|&label| label as u8).collect();
        (table.remove_column(0), labels)
    });
    let model = KNeighborsClassifier::new().n_neighbors(1).fit(&train, &labels).unwrap();
    let predicted = model.predict(&test).unwrap();
    assert_eq!(predicted.iter().zip(&truth).filter(|(a, b)| a == b).count(), 260);
}

/// As many wrong labels as scikit-learn's `KNeighborsClassifier` makes with its defaults.
#[test]
#[ignore = "needs ML_RS_DATA"]
fn emotions() {
    let [(train, labels), (test, truth)] = ["train", "test"].map(|part| {
        let table = table(&format!("emotions_{part}.csv"), 78);
        (table.columns(0, 72).into_owned(), table.columns(72, 6).map(|cell| cell == 1.0))
    });
    let model = KNeighborsClassifier::new().multi_label().fit(&train, &labels).unwrap();
    let predicted = model.indicators((&test).into()).unwrap();
    assert_eq!(predicted.iter().zip(&truth).filter(|(a, b)| a != b).count(), 363);
}

#[test]
fn local_outlier_factors_match_scikit_learn() -> Result<()> {
    let (x, queries, _) = problem();
    let model = LocalOutlierFactor::new().n_neighbors(6).fit(&x)?;
    assert_close(model.training_scores(), &numbers("training_factors"), 1e-8);
    assert_close(&model.outlier_scores(&queries)?, &numbers("query_factors"), 1e-8);
    Ok(())
}
