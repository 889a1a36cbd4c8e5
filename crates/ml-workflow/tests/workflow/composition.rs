//! The crates used together, without tables.

use ml_data::{SimpleImputer, StandardScaler};
use ml_eval::{Accuracy, Calibrated, GridSearch, LogLoss, RandomSearch, cross_validate};
use ml_linear::LogisticRegression;
use ml_neighbors::{KNeighborsClassifier, NearestCentroid};
use ml_testkit::{Conformance, Problem, assert_close, saved_and_loaded, to_sparse};
use ml_workflow::prelude::*;

#[test]
fn pipelines_searches_and_calibration_conform() {
    let pipeline = (SimpleImputer::new(), StandardScaler::new()).then(LogisticRegression::new());
    Conformance::probabilistic_classifier(&pipeline).assert();
    let grid = GridSearch::new(pipeline.clone(), KFold::stratified(3), LogLoss);
    Conformance::probabilistic_classifier(&grid.over([0.1, 1.0], |p, c| p.learner.c = c)).assert();
    let random = RandomSearch::new(pipeline, KFold::stratified(3), LogLoss).n_iter(2);
    Conformance::probabilistic_classifier(&random.log_uniform(0.1..=1.0, |p, c| p.learner.c = c))
        .assert();
    Conformance::probabilistic_classifier(&Calibrated::new(NearestCentroid::new())).assert();
}

#[test]
fn a_nested_search_takes_both_floats_dense_and_sparse_with_string_labels() -> Result<()> {
    let problem = Problem::new(3, 90, 5, 3);
    let y: Vec<_> = problem.classes.iter().map(|&class| ["c", "a", "b"][class]).collect();
    let pipeline = StandardScaler::new().with_mean(false).then(LogisticRegression::new());
    let search = GridSearch::new(pipeline, KFold::stratified(3), LogLoss)
        .over([0.1, 1.0], |p, c| p.learner.c = c);
    let (wide, narrow) = (&problem.x, problem.x.map(|cell| cell as f32));
    let (sparse_wide, sparse_narrow) = (to_sparse(wide), to_sparse(&narrow));
    let mut scores = Vec::new();
    for x in
        [Features::from(wide), (&narrow).into(), (&sparse_wide).into(), (&sparse_narrow).into()]
    {
        let data = Dataset::classification(x, &y)?;
        scores.push(cross_validate(&search, &data, KFold::stratified(3), LogLoss)?.score);
        let model = search.fit_dataset(&data)?;
        assert_eq!(model.classes(), ["a", "b", "c"]);
        assert_eq!(
            saved_and_loaded(&model.clone().into_model()).predict_proba(x)?,
            model.predict_proba(x)?
        );
    }
    assert!(scores[0] < 3_f64.ln(), "{scores:?} is no better than chance");
    assert_close(&scores, &[scores[0]; 4], 1e-5);
    Ok(())
}

#[test]
fn rows_sorted_by_class_are_shuffled_into_the_folds() -> Result<()> {
    let x = DMatrix::from_fn(30, 1, |row, _| (row + row / 10 * 20) as f64);
    let data = Dataset::classification(&x, &(0..30).map(|row| row / 10).collect::<Vec<_>>())?;
    let learner = KNeighborsClassifier::new().n_neighbors(1);
    assert_eq!(cross_validate(&learner, &data, KFold::new(3), Accuracy)?.score, 1.0);
    Ok(())
}
