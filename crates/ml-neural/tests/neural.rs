//! The networks as their users see them.

use ml_neural::ml_core::ClassWeight;
use ml_neural::prelude::*;
use ml_neural::{MlpClassifier, MlpLoss, MlpRegressor};
use ml_testkit::{Conformance, Problem};

fn classifier() -> MlpClassifier {
    MlpClassifier::new().layer_size(16).n_layers(2).max_iter(30)
}

fn regressor() -> MlpRegressor {
    MlpRegressor::new().layer_size(16).n_layers(2).max_iter(30)
}

#[test]
fn classifiers_conform() {
    Conformance::probabilistic_classifier(&classifier().n_networks(2)).assert();
    Conformance::probabilistic_classifier(&classifier().early_stopping(false).periodic(false))
        .assert();
}

#[test]
fn regressors_conform() {
    Conformance::regressor(&regressor()).assert();
    Conformance::regressor(&regressor().loss(MlpLoss::Quantile).quantile(0.8)).assert();
}

#[test]
fn it_learns_from_categories_and_from_cells_being_missing() -> Result<()> {
    let x = DMatrix::from_fn(1200, 2, |row, column| match column {
        0 => (row % 20) as f64,
        _ if row % 7 == 0 => f64::NAN,
        _ => (row as f64).sin(),
    });
    let effect = |level: f64| (level * level).cos();
    let y: Vec<f64> = x
        .row_iter()
        .map(|row| effect(row[0]) + if row[1].is_nan() { 3.0 } else { row[1] })
        .collect();
    let model =
        regressor().layer_size(32).fit_dataset(&Dataset::regression(&x, &y)?.categories(&[0])?)?;
    let found = model.predict(&dmatrix![4.0, 0.0; 5.0, 0.0; 5.0, f64::NAN; 99.0, 0.0])?;
    let expected = [effect(4.0), effect(5.0), effect(5.0) + 3.0];
    assert!(ml_testkit::largest_difference(&found[..3], &expected) < 0.15, "{found:?}");
    assert!(found[3].abs() < 1.0, "an unknown level is like the others: {found:?}");
    Ok(())
}

#[test]
fn the_quantile_loss_leaves_that_share_below_whatever_one_far_target() -> Result<()> {
    let cells = Problem::new(3, 2000, 2, 1).x;
    let mut y: Vec<f64> = cells.row_iter().map(|row| 2.0 * row[0] + row[1]).collect();
    y[0] = 1e12;
    let x = cells.columns(0, 1);
    let found = regressor().loss(MlpLoss::Quantile).quantile(0.9).fit(&x, &y)?.predict(&x)?;
    let below = y.iter().zip(&found).filter(|(y, own)| y < own).count();
    assert!((1750..1850).contains(&below), "{below}");
    Ok(())
}

#[test]
fn it_stops_early_on_noise_and_goes_on_while_there_is_more_to_learn() -> Result<()> {
    let cells = Problem::new(5, 600, 9, 1).x;
    let (x, learner) = (cells.columns(0, 8), regressor().layer_size(64).max_iter(60));
    let noise = learner.fit(&x, cells.column(8).as_slice())?;
    let product =
        learner.fit(&x, x.column(0).zip_map(&x.column(1), |a, b| a.sin() * b.sin()).as_slice())?;
    assert!(noise.n_iter() < 8 && noise.validation_losses().len() < 20, "{}", noise.n_iter());
    assert!(product.n_iter() > 20, "{}", product.n_iter());
    Ok(())
}

#[test]
fn weights_set_the_shares_and_one_heavy_row_leaves_the_rest_learned() -> Result<()> {
    let (x, y) = (DMatrix::<f64>::zeros(400, 1), [true, false, false, false].repeat(100));
    let share =
        |learner: MlpClassifier| Ok::<_, Error>(learner.fit(&x, &y)?.predict_proba(&x)?[(0, 1)]);
    assert!((share(classifier())? - 0.25).abs() < 0.03);
    assert!((share(classifier().class_weight(ClassWeight::Balanced))? - 0.5).abs() < 0.03);
    assert!(ml_testkit::r2_beside_heavy_row(&regressor(), 7, 1e9)? > 0.97);
    Ok(())
}

#[test]
fn a_few_weighted_rows_are_learned_as_well_as_their_copies() -> Result<()> {
    let weighted = Problem::new(1, 40, 2, 2).weighted(vec![20.0; 40]);
    let error = |problem: &Problem| {
        let learner = regressor().early_stopping(false).max_iter(10);
        let found = learner.learn(&problem.regression(), &Context::new())?.predict(&weighted.x)?;
        Ok::<f64, Error>(found.iter().zip(&weighted.numbers).map(|(a, b)| (a - b).powi(2)).sum())
    };
    let (own, of_copies) = (error(&weighted)?, error(&weighted.as_copies())?);
    assert!(own < 1.5 * of_copies, "{own} {of_copies}");
    Ok(())
}
