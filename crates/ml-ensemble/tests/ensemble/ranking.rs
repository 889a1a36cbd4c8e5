use ml_ensemble::*;
use ml_testkit::{Conformance, assert_close};

use super::*;

/// Groups of ten. The first column shifts all grades of a group, and only the second orders them.
fn searches(n_groups: usize, seed: u64) -> (DMatrix<f64>, Vec<f64>, Vec<usize>) {
    let groups = Vec::from_iter((0..10 * n_groups).map(|row| row % n_groups));
    let mut x = noise(10 * n_groups, 2, seed);
    x.set_column(0, &noise(n_groups, 1, seed + 50).select_rows(&groups).column(0));
    let y = x.row_iter().map(|row| (6.0 * row[0]).floor() + (3.0 * row[1]).floor()).collect();
    (x, y, groups)
}

#[test]
fn the_ranker_conforms() {
    Conformance::regressor(&HistGradientBoostingRanker::new().max_iter(16)).assert();
}

#[test]
fn it_learns_the_order_within_groups_and_not_their_level() -> Result<()> {
    let (x, y, groups) = searches(100, 1);
    let model = HistGradientBoostingRanker::new()
        .fit_dataset(&Dataset::regression(&x, &y)?.groups(&groups)?)?;
    let scores = model.predict(&dmatrix![0.9, 0.1; 0.5, 0.5; 0.1, 0.9])?;
    assert!(scores[0] < scores[1] && scores[1] < scores[2] && model.feature_importances()[1] > 0.9);
    Ok(())
}

#[test]
fn early_stopping_holds_out_whole_groups() -> Result<()> {
    // Each group has its own random rule, which only a leak could predict.
    let (mut x, _, groups) = searches(60, 1);
    x.column_mut(1).apply(|cell| *cell = cell.round());
    let y = Vec::from_iter(
        (0..600).map(|row| f64::from((x[(row, 1)] == 0.0) == (groups[row] % 2 == 0))),
    );
    let learner = HistGradientBoostingRanker::new()
        .early_stopping(true)
        .min_samples_leaf(2)
        .max_features_per_tree(1.0);
    let data = Dataset::regression(&x, &y)?.groups(&groups)?;
    let fit = learner.learn_with(&data, &BoostingOptions::new(), &Context::new())?;
    assert!(
        fit.training_losses.last() < Some(&0.1) && fit.validation_losses.last() > Some(&0.12),
        "{fit:?}"
    );
    assert!(learner.fit(&x, &y).is_err());
    Ok(())
}

#[test]
fn the_ranker_agrees_with_lightgbm() -> Result<()> {
    let [y, expected] = ["classes", "ranks"].map(crate::reference::list);
    let (x, groups) =
        (crate::reference::table("x").map(f64::round), Vec::from_iter((0..90).map(|row| row / 9)));
    let learner =
        HistGradientBoostingRanker::new().max_iter(5).max_leaf_nodes(3).min_samples_leaf(1);
    let learner = learner.max_features_per_tree(1.0).l2_regularization(1.0).truncation(4);
    // LightGBM reads its logistic function from a table.
    assert_close(
        &learner.fit_dataset(&Dataset::regression(&x, &y)?.groups(&groups)?)?.predict(&x)?,
        &expected,
        1e-4,
    );
    Ok(())
}
