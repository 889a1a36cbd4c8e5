//! Long tails, heavy rows and reweighted classes must not spoil the rest.

use ml_ensemble::*;

use super::*;

/// About lognormal, with a logarithm of spread 1.5.
fn long_tail(rows: usize) -> DMatrix<f64> {
    (0..12).map(|seed| noise(rows, 1, seed)).sum::<DMatrix<f64>>().map(|z| (1.5 * (z - 6.0)).exp())
}

/// One row in ten is of class 1, and lies a little higher in every column.
fn imbalanced(rows: usize, seed: u64) -> (DMatrix<f64>, Vec<usize>) {
    let y: Vec<usize> = (0..rows).map(|row| usize::from(row % 10 == 0)).collect();
    let x = (0..3).map(|part| noise(rows, 4, 3 * seed + part)).sum::<DMatrix<f64>>();
    (x.map_with_location(|row, _, cell| cell + 0.4 * y[row] as f64), y)
}

#[test]
fn bins_follow_a_long_tail_on_either_side() -> Result<()> {
    for sign in [1.0, -1.0] {
        let (x, far) = (long_tail(20_000) * sign, dmatrix![40.0; 70.0; 120.0] * sign);
        let forest = RandomForestRegressor::new().n_estimators(10).fit(&x, x.as_slice())?;
        let boosting =
            HistGradientBoostingRegressor::new().min_samples_leaf(1).early_stopping(false);
        for found in [forest.predict(&far)?, boosting.fit(&x, x.as_slice())?.predict(&far)?] {
            assert!(found.iter().zip(&far).all(|(a, b)| (a / b - 1.0).abs() < 0.2), "{found:?}");
        }
    }
    Ok(())
}

#[test]
fn a_rare_class_in_the_tail_is_found() -> Result<()> {
    let x = long_tail(20_000);
    let mut sorted = x.as_slice().to_vec();
    sorted.sort_by(f64::total_cmp);
    let top = DMatrix::from_column_slice(30, 1, &sorted[sorted.len() - 30..]);
    let y: Vec<bool> = x.iter().map(|&cell| cell >= top[0]).collect();
    let found = RandomForestClassifier::new().n_estimators(10).fit(&x, &y)?.predict(&top)?;
    assert!(found.iter().filter(|&&is_rare| is_rare).count() >= 25);
    Ok(())
}

#[test]
fn one_heavy_row_leaves_the_others_their_say() -> Result<()> {
    let x = noise(1000, 2, 1);
    let y: Vec<f64> = x.column(0).iter().map(|cell| (cell - 0.5).signum()).collect();
    for heavy in [1e3, 1e8, 1e30] {
        let mut weights = vec![1.0; 1000];
        weights[0] = heavy;
        let data = Dataset::regression(&x, &y)?;
        for data in [data.clone().weights(&weights)?, data.relative_weights(&weights)?] {
            let boosting = HistGradientBoostingRegressor::new();
            for found in [
                boosting.fit_dataset(&data)?.predict(&x)?,
                boosting.subsample(0.5).fit_dataset(&data)?.predict(&x)?,
                RandomForestRegressor::new().n_estimators(20).fit_dataset(&data)?.predict(&x)?,
            ] {
                assert!(root_mean_square(&found, &y) < 0.2, "{heavy}");
            }
        }
    }
    Ok(())
}

#[test]
fn class_weights_raise_a_forests_recall_of_the_rare_class() -> Result<()> {
    let recall = |weight: ClassWeight| -> Result<f64> {
        let forest = RandomForestClassifier::new().n_estimators(40).class_weight(weight);
        let ((x, y), (new_x, new_y)) = (imbalanced(1000, 0), imbalanced(3000, 1));
        let found = forest.fit(&x, &y)?.predict(&new_x)?;
        Ok(found.iter().zip(&new_y).map(|(a, b)| (a * b) as f64).sum::<f64>() / 300.0)
    };
    let (plain, balanced) = (recall(ClassWeight::default())?, recall(ClassWeight::Balanced)?);
    assert!(plain + 0.1 < balanced, "{plain} {balanced}");
    Ok(())
}

#[test]
fn whole_weights_leave_rows_out_of_bag_and_held_out() -> Result<()> {
    let x = noise(600, 3, 2);
    let y: Vec<f64> = (x.column(0) + noise(600, 1, 3) * 0.5).data.into();
    let data = Dataset::regression(&x, &y)?;
    let [plain, counted] = [1.0, 8.0].map(|weight| data.clone().weights(&[weight; 600]).unwrap());
    let forest = RandomForestRegressor::new().oob_score(true);
    let score = |data: &Dataset<Numbers>| {
        Ok::<_, Error>(forest.fit_dataset(data)?.out_of_bag().unwrap().score())
    };
    assert!((score(&plain)? - score(&counted)?).abs() < 0.03);
    let boosting = HistGradientBoostingRegressor::new().max_iter(400).early_stopping(true);
    assert!(boosting.fit_dataset(&counted)?.n_iter() < 100);
    Ok(())
}

#[test]
fn ada_boost_keeps_the_leaf_size_of_its_members() -> Result<()> {
    let (x, y) = imbalanced(400, 4);
    let model =
        AdaBoostClassifier::of(DecisionTreeClassifier::new().min_samples_leaf(40)).fit(&x, &y)?;
    for member in model.members() {
        let mut leaves = member.predict_proba(&x)?.column(0).as_slice().to_vec();
        leaves.sort_by(f64::total_cmp);
        assert!(leaves.chunk_by(|a, b| a == b).all(|leaf| leaf.len() >= 40));
    }
    Ok(())
}

#[test]
fn the_poisson_penalty_is_in_units_of_one_event() -> Result<()> {
    let x = DMatrix::from_fn(40, 1, |row, _| (row % 2) as f64);
    let y: Vec<f64> = x.iter().map(|high| 100.0 + 100.0 * high).collect();
    let boosting = HistGradientBoostingRegressor::new().loss(BoostingRegressorLoss::Poisson);
    let one_step = boosting.max_iter(1).learning_rate(1.0).l2_regularization(500.0);
    let found = one_step.early_stopping(false).fit(&x, &y)?.predict(&dmatrix![1.0])?;
    // From the mean of 150, the high leaf has a gradient of 20 × 50 and a curvature of 20 × 150.
    ml_testkit::assert_close(&found, &[150.0 * (1000.0_f64 / 3500.0).exp()], 1e-3);
    Ok(())
}

#[test]
fn a_boosters_share_of_the_features_is_rounded_up() -> Result<()> {
    let x = noise(200, 3, 5);
    let y: Vec<f64> = x.column_sum().data.into();
    let boosting = HistGradientBoostingRegressor::new().max_iter(5);
    let most = boosting.clone().max_features(0.9).fit(&x, &y)?;
    assert_eq!(most.predict(&x)?, boosting.fit(&x, &y)?.predict(&x)?);
    Ok(())
}

#[test]
fn a_setting_without_an_effect_is_refused() {
    let fit =
        HistGradientBoostingRegressor::new().quantile(0.9).fit(&dmatrix![0.0; 1.0], &[0.0, 1.0]);
    assert!(fit.unwrap_err().to_string().contains("needs loss=quantile"));
}

#[test]
fn one_heavy_row_spoils_no_loss() {
    for &loss in BoostingRegressorLoss::ALL {
        let learner = HistGradientBoostingRegressor::new().loss(loss).max_iter(100);
        for (row, heavy) in (1..).zip([300.0, 300.0, 1e5, 1e8]) {
            let r2 = ml_testkit::r2_beside_heavy_row(&learner, row, heavy).unwrap();
            assert!(r2 > 0.97, "{loss:?}, {heavy}: {r2}");
        }
    }
}
