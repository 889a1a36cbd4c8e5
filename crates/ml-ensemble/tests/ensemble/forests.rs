use ml_ensemble::prelude::*;
use ml_ensemble::*;
use ml_testkit::{Problem, assert_close};

use crate::{mean, noise, root_mean_square};

#[test]
fn without_randomness_a_forest_is_one_tree() -> Result<()> {
    let problem = Problem::new(1, 400, 4, 2).with_category().with_missing();
    let (data, context) = (problem.regression(), Context::new());
    let forest = RandomForestRegressor::new().n_estimators(3).bootstrap(false).max_bins(None);
    let found = forest.min_samples_leaf(20).learn(&data, &context)?.predict(&problem.x)?;
    let tree = DecisionTreeRegressor::new().min_samples_leaf(20).learn(&data, &context)?;
    assert_close(&found, &tree.predict(&problem.x)?, 1e-12);
    Ok(())
}

#[test]
fn the_out_of_bag_score_foretells_that_of_new_rows() -> Result<()> {
    let problem = Problem::new(2, 3000, 4, 3);
    let [train, test] =
        [0, 1500].map(|first| problem.select(&(first..first + 1500).collect::<Vec<_>>()));
    let forest = RandomForestClassifier::new().n_estimators(70).oob_score(true);
    let model = forest.fit(&train.x, &train.classes)?;
    let right =
        model.predict(&test.x)?.into_iter().zip(&test.classes).map(|(a, &b)| f64::from(a == b));
    let out_of_bag = model.out_of_bag().unwrap();
    assert_close(&[out_of_bag.score()], &[mean(right)], 0.04);
    assert_close(out_of_bag.predictions().column_sum().as_slice(), &[1.0; 1500], 1e-12);

    let forest = RandomForestRegressor::new().n_estimators(40).oob_score(true);
    let model = forest.fit(&train.x, noise(1500, 1, 1).as_slice())?;
    assert!(model.out_of_bag().unwrap().score() < 0.0);
    Ok(())
}

#[test]
fn weights_are_drawn_as_copies_however_large() -> Result<()> {
    let (x, y) = (DMatrix::<f64>::zeros(3, 1), [0.0, 1.0, 50.0]);
    for size in [1e-3, 1.0, 1e3, 1e12] {
        let data = Dataset::regression(&x, &y)?.weights(&[10.0 * size, 30.0 * size, 0.0])?;
        let found =
            RandomForestRegressor::new().n_estimators(400).fit_dataset(&data)?.predict(&x)?;
        assert_close(&found[..1], &[0.75], 0.05);
    }
    Ok(())
}

#[test]
fn equal_features_share_their_importance() -> Result<()> {
    let mut x = noise(300, 3, 1);
    x.set_column(1, &x.column(0).into_owned());
    let y: Vec<f64> = x.column(0).iter().map(|x| x * x).collect();
    let (forest, extra) = (RandomForestRegressor::new(), ExtraTreesRegressor::new());
    for model in [forest.fit(&x, &y)?, extra.fit(&x, &y)?] {
        assert_close(model.feature_importances(), &[0.5, 0.5, 0.0], 0.1);
        assert!(root_mean_square(&model.predict(&x)?, &y) < 0.01);
    }
    Ok(())
}

#[test]
fn balanced_class_weights_even_out_a_leaf() -> Result<()> {
    let x = DMatrix::<f64>::zeros(4, 1);
    let forest = ExtraTreesClassifier::new().class_weight(ClassWeight::Balanced);
    assert_close(forest.fit(&x, &[0, 0, 0, 1])?.predict_proba(&x)?.as_slice(), &[0.5; 8], 1e-12);
    Ok(())
}

/// The test error of a forest on a number and a category of so many `levels`, each with an effect
/// of up to `strength`.
fn error_with_category(levels: f64, strength: f64) -> Result<f64> {
    let effects = noise(levels as usize, 1, 9);
    let [(x, truth), (new_x, new_truth)] = [1, 2].map(|seed| {
        let mut x = noise(2000, 2, seed);
        x.column_mut(1).apply(|cell| *cell = (*cell * levels).floor());
        let truth: Vec<f64> =
            x.row_iter().map(|x| x[0] + strength * effects[x[1] as usize]).collect();
        (x, truth)
    });
    let y: Vec<f64> = truth.iter().zip(&noise(2000, 1, 3)).map(|(y, u)| y + u - 0.5).collect();
    let data = Dataset::regression(&x, &y)?.categories(&[1])?;
    let model = RandomForestRegressor::new().n_estimators(30).fit_dataset(&data)?;
    Ok(root_mean_square(&model.predict(&new_x)?, &new_truth))
}

#[test]
fn many_categories_are_used_only_as_far_as_they_help() -> Result<()> {
    // The number alone explains a spread of 0.29, all of which an identifier could displace.
    assert!(error_with_category(1e5, 0.0)? < 0.18);
    assert!(error_with_category(1000.0, 0.0)? < 0.18);
    // These categories explain a spread of 0.87.
    assert!(error_with_category(200.0, 3.0)? < 0.2);
    Ok(())
}

#[test]
fn a_forest_of_too_many_leaves_and_outputs_is_refused_at_its_first_tree() {
    let (x, y) = (
        DMatrix::from_fn(600, 1, |row, _| row as f64),
        DMatrix::from_fn(600, 600, |i, j| (i + j) as f64),
    );
    let refusal =
        RandomForestRegressor::new().n_estimators(10_000).multi_output().fit(&x, &y).unwrap_err();
    assert!(matches!(refusal, Error::Limit { .. }), "{refusal}");
}

#[test]
fn a_forest_of_many_classes_keeps_every_share_without_the_zeros() -> Result<()> {
    let Problem { x, queries, classes, .. } = Problem::new(3, 600, 4, 200);
    let forest = RandomForestClassifier::new().n_estimators(3).bootstrap(false).max_bins(None);
    let forest = forest.min_samples_leaf(4).fit(&x, &classes)?;
    let loaded = ml_testkit::saved_and_loaded(&forest);
    // The training rows' own class shares add up to the size of each class, whatever the splits.
    let totals = loaded.predict_proba(&x)?.row_sum();
    assert_close(totals.as_slice(), &[3.0; 200], 1e-12);
    assert_eq!(loaded.predict_proba(&queries)?, forest.predict_proba(&queries)?);
    assert!(serde_json::to_vec(&forest).unwrap().len() < 2 * 200 * forest.n_leaves());
    Ok(())
}

/// Columns that are mostly zero are searched one by one, and others several at once.
#[test]
fn a_shift_that_fills_the_columns_changes_no_tree() -> Result<()> {
    for (seed, nrows, n_classes) in [(0, 60, 2), (1, 700, 3), (2, 5000, 2), (3, 900, 12)] {
        let weights = (0..nrows).map(|row| 1.0 + (row % 3) as f64).collect();
        let mut problem = Problem::new(seed, nrows, 11, n_classes).weighted(weights);
        problem.x = problem.x.map_with_location(|i, j, cell| match (i + 3 * j) % 50 {
            0 if j % 2 == 0 => f64::NAN,
            own if own < 4 + 5 * (j % 2) => (cell * 16.0).round() / 16.0,
            _ => 0.0,
        });
        let outputs = |problem: &Problem| -> Result<Vec<f64>> {
            let (classes, numbers) = (problem.classification(), problem.regression());
            let (x, context) = (&problem.x, &Context::new());
            let forest = RandomForestClassifier::new().n_estimators(3).min_samples_leaf(2);
            let extra = ExtraTreesClassifier::new().n_estimators(3).max_depth(12);
            let mut all = forest.learn(&classes, context)?.predict_proba(x)?.as_slice().to_vec();
            all.extend(extra.learn(&classes, context)?.predict_proba(x)?.iter());
            let forest = RandomForestRegressor::new().n_estimators(3).max_depth(12);
            let extra = ExtraTreesRegressor::new().n_estimators(3).min_samples_leaf(2);
            all.extend(forest.learn(&numbers, context)?.predict(x)?);
            all.extend(extra.learn(&numbers, context)?.predict(x)?);
            Ok(all)
        };
        let shifted = problem.map_numbers(|_, cell| cell + 64.0);
        assert_close(&outputs(&shifted)?, &outputs(&problem)?, 1e-9);
    }
    Ok(())
}
