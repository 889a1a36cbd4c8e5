use ml_ensemble::prelude::*;
use ml_ensemble::{
    BoostingClassifierLoss, BoostingRegressorLoss as Loss, GrowPolicy,
    HistGradientBoostingClassifier, HistGradientBoostingRegressor, Monotonic,
    RandomForestRegressor,
};
use ml_testkit::proptest::prelude::*;
use ml_testkit::{Problem, assert_close, config, saved_and_loaded, to_sparse, with_threads};

use crate::{log_loss, mean, noise, root_mean_square};

fn classifier() -> HistGradientBoostingClassifier {
    HistGradientBoostingClassifier::new()
}

fn regressor() -> HistGradientBoostingRegressor {
    HistGradientBoostingRegressor::new()
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn each_round_lowers_the_training_loss(problem in Problem::strategy()) {
        let problem = problem.with_category().with_missing();
        let learner = regressor().early_stopping(false).max_iter(30);
        let model = learner.learn(&problem.regression(), &Context::new())?;
        let stages: Vec<_> = model.staged_predict(&problem.x)?.collect();
        let errors = stages.iter().map(|stage| root_mean_square(stage, &problem.numbers));
        prop_assert!(errors.is_sorted_by(|earlier, later| later < earlier));
        prop_assert_eq!(&stages[29], &model.predict(&problem.x)?);
    }

    #[test]
    fn a_stage_is_the_model_of_that_many_rounds(problem in Problem::strategy()) {
        let fit = |rounds: usize| {
            let learner = classifier().early_stopping(false).subsample(0.8).max_iter(rounds);
            learner.learn(&problem.classification(), &Context::new())
        };
        let stage = fit(9)?.staged_decision_function(&problem.queries)?.nth(4);
        prop_assert_eq!(stage, Some(fit(5)?.decision_function(&problem.queries)?));
    }

    #[test]
    fn monotone_constraints_hold_for_every_loss(problem in Problem::strategy()) {
        let (problem, mut trends) = (problem.with_missing(), vec![Monotonic::Free; 6]);
        trends[..2].copy_from_slice(&[Monotonic::Increasing, Monotonic::Decreasing]);
        trends.truncate(problem.x.ncols());
        for (&loss, &policy) in Loss::ALL.iter().flat_map(|l| GrowPolicy::ALL.iter().map(move |p| (l, p))) {
            let learner = regressor().loss(loss).early_stopping(false).max_iter(20);
            let learner = learner.monotonic_cst(trends.clone()).grow_policy(policy);
            let model = learner.learn(&problem.regression(), &Context::new())?;
            let before = model.predict(&problem.queries)?;
            for (column, step) in [(0, 0.3), (0, 2.0), (1, -0.3), (1, -2.0)] {
                let moved = problem.map_numbers(|j, cell| if j == column { cell + step } else { cell });
                let after = model.predict(&moved.queries)?;
                prop_assert!(before.iter().zip(after).all(|(&before, after)| before <= after));
            }
        }
    }

    #[test]
    fn units_of_targets_and_small_weights_change_nothing(problem in Problem::strategy()) {
        let predict = |problem: &Problem| {
            regressor().max_iter(20).learn(&problem.regression(), &Context::new())?.predict(&problem.x)
        };
        let (rows, expected) = (problem.x.nrows(), predict(&problem)?);
        assert_close(&predict(&problem.weighted(vec![1e-4; rows]))?, &expected, 1e-9);
        for (offset, unit) in [(1.7e9, 1.0), (0.0, 1e-200), (0.0, 1e200)] {
            let numbers = problem.numbers.iter().map(|y| offset + unit * y).collect();
            let found = predict(&Problem { numbers, ..problem.clone() })?;
            let restored: Vec<f64> = found.iter().map(|y| (y - offset) / unit).collect();
            assert_close(&restored, &expected, 1e-5);
        }
    }
}

#[test]
fn defaults_learn_from_tiny_tables() -> Result<()> {
    for rows in [16, 30, 60] {
        let x = DMatrix::from_fn(rows, 1, |row, _| row as f64 + 1.0);
        let y: Vec<f64> = x.iter().map(|x| 2.0 * x).collect();
        assert!(root_mean_square(&regressor().fit(&x, &y)?.predict(&x)?, &y) < rows as f64 / 40.0);
        let sorted: Vec<usize> = (0..rows).map(|row| 3 * row / rows).collect();
        assert_eq!(classifier().fit(&x, &sorted)?.predict(&x)?, sorted);
    }
    Ok(())
}

#[test]
fn defaults_do_not_learn_noise() -> Result<()> {
    for rows in [60, 300] {
        let coins =
            |seed| noise(rows, 1, seed).iter().map(|&u| usize::from(u > 0.5)).collect::<Vec<_>>();
        let model = classifier().fit(&noise(rows, 10, 1), &coins(2))?;
        let loss = log_loss(&model.predict_proba(&noise(rows, 10, 3))?, &coins(4));
        assert!(loss < 1.1 * 2_f64.ln(), "{loss}");
        assert!(model.n_iter() < 20 && model.validation_losses().len() == model.n_iter() + 10);
        assert_eq!(saved_and_loaded(&model), model);
    }
    Ok(())
}

#[test]
fn early_stopping_keeps_groups_whole_and_watches_the_latest_rows() -> Result<()> {
    // Each group has its own place and a random target, which only a leak could predict.
    let groups: Vec<usize> = (0..1500).map(|row| row / 25).collect();
    let (x, y) = (noise(60, 2, 1).select_rows(&groups), noise(60, 1, 2).select_rows(&groups));
    let data = Dataset::regression(&x, y.as_slice())?;
    assert!(regressor().fit_dataset(&data)?.n_iter() > 85);
    assert!(regressor().fit_dataset(&data.groups(&groups)?)?.n_iter() < 15);

    // The rule is reversed in the rows that are latest, though they stand first.
    let (x, times): (_, Vec<f64>) =
        (noise(500, 1, 3), (0..500).map(|row| -f64::from(row)).collect());
    let y: Vec<f64> = (0..500).map(|row| if row < 50 { 1.0 - x[row] } else { x[row] }).collect();
    assert_eq!(regressor().fit_dataset(&Dataset::regression(&x, &y)?.times(&times)?)?.n_iter(), 1);

    let one_group = Dataset::regression(&x, &y)?.groups(&[0; 500])?;
    assert_eq!(regressor().fit_dataset(&one_group)?.n_iter(), 100);
    assert!(regressor().early_stopping(true).fit_dataset(&one_group).is_err());
    Ok(())
}

#[test]
fn a_table_of_frequencies_is_learned_as_its_rows_would_be() -> Result<()> {
    let shares = noise(40, 1, 1).map(|u| 0.1 + 0.8 * u);
    let x = DMatrix::from_fn(80, 1, |row, _| (row / 2) as f64);
    let y: Vec<usize> = (0..80).map(|row| row % 2).collect();
    let own: Vec<f64> = (0..80).map(|row| (y[row] as f64 - 1.0 + shares[row / 2]).abs()).collect();
    let counts: Vec<f64> = own.iter().map(|share| 500.0 * share).collect();
    let model = classifier().fit_dataset(&Dataset::classification(&x, &y)?.weights(&counts)?)?;
    let found = model.predict_proba(&x)?;
    assert_close(&(0..80).map(|row| found[(row, y[row])]).collect::<Vec<_>>(), &own, 0.01);
    Ok(())
}

#[test]
fn each_loss_finds_its_own_centre() -> Result<()> {
    // Exponential noise: its mean is 1 and its quantile q is −ln(1 − q).
    let x = DMatrix::from_fn(4000, 1, |row, _| (row % 2) as f64);
    let y: Vec<f64> = noise(4000, 1, 1).iter().zip(&x).map(|(u, x)| 10.0 * x - u.ln()).collect();
    for (loss, centre) in [
        (Loss::SquaredError, 1.0),
        (Loss::Poisson, 1.0),
        (Loss::AbsoluteError, 2_f64.ln()),
        (Loss::Quantile, 5_f64.ln()),
    ] {
        let model = regressor()
            .loss(loss)
            .quantile(if loss == Loss::Quantile { 0.8 } else { 0.5 })
            .early_stopping(false)
            .fit(&x, &y)?;
        let found = model.predict(&dmatrix![0.0; 1.0])?;
        assert_close(&[found[0], found[1] - 10.0], &[centre; 2], 0.07);
    }
    let spoiled: Vec<f64> = (0..4000).map(|row| if row % 41 == 0 { 1e9 } else { y[row] }).collect();
    let robust = regressor().loss(Loss::Huber).fit(&x, &spoiled)?.predict(&dmatrix![0.0; 1.0])?;
    assert_close(&[robust[0], robust[1] - 10.0], &[1.0; 2], 0.3);
    let medians = regressor().loss(Loss::AbsoluteError).monotonic_cst(vec![Monotonic::Increasing]);
    let robust = medians.fit(&x, &spoiled)?.predict(&dmatrix![0.0; 1.0])?;
    assert_close(&[robust[0], robust[1] - 10.0], &[2_f64.ln(); 2], 0.1);

    let classes: Vec<bool> = (0..4000).map(|row| (row % 2 == 0) == (row / 2 % 5 == 0)).collect();
    for &loss in BoostingClassifierLoss::ALL {
        let model = classifier().loss(loss).early_stopping(false).fit(&x, &classes)?;
        assert_close(
            model.predict_proba(&dmatrix![0.0; 1.0])?.as_slice(),
            &[0.8, 0.2, 0.2, 0.8],
            1e-3,
        );
    }
    Ok(())
}

#[test]
fn a_thousand_categories_are_learned_and_strangers_go_with_the_missing() -> Result<()> {
    let x = DMatrix::from_fn(20_000, 1, |row, _| (row % 1000) as f64);
    let y: Vec<f64> = noise(1000, 1, 1).as_slice().repeat(20);
    let data = Dataset::regression(&x, &y)?.categories(&[0])?;
    let model = regressor().max_iter(30).learning_rate(0.3).fit_dataset(&data)?;
    assert!(root_mean_square(&model.predict(&x)?, &y) < 0.01);
    let strangers = model.predict(&dmatrix![f64::NAN; 1000.0; -3.0; 0.5])?;
    assert_eq!(strangers, [strangers[0]; 4]);
    Ok(())
}

/// Large enough for shared partitions and histograms, and for a model that is not refitted.
#[test]
fn a_large_fit_is_the_same_in_any_form() -> Result<()> {
    let thinned = |column, cell: f64| if column > 1 && cell.abs() < 2.5 { 0.0 } else { cell };
    let problem = Problem::new(5, 52_000, 6, 2).map_numbers(thinned).with_category();
    let (learner, sparse) = (classifier().max_iter(6).subsample(0.9), to_sparse(&problem.x));
    let fit = |threads, x: Features| {
        with_threads(threads, || learner.learn(&problem.samples(x)?, &Context::new()))
    };
    let model = fit(1, (&problem.x).into())?;
    assert_eq!(model, fit(3, (&sparse).into())?);
    let loss = log_loss(&model.predict_proba(&sparse)?, &problem.classes);
    assert_close(&[model.validation_losses()[5]], &[loss], 0.01);
    assert_close(&[6.0 * mean(model.feature_importances().iter().copied())], &[1.0], 1e-12);
    Ok(())
}

#[test]
fn what_cannot_be_done_is_refused() {
    let (x, rising) = (dmatrix![0.0; 1.0; 2.0], vec![Monotonic::Increasing]);
    let messages = [
        regressor().loss(Loss::Poisson).fit(&x, &[1.0, -1.0, 2.0]).err(),
        regressor().learning_rate(0.0).fit(&x, &[1.0, -1.0, 2.0]).err(),
        classifier().monotonic_cst(rising).fit(&x, &[0, 1, 2]).err(),
        classifier().loss(BoostingClassifierLoss::Exponential).fit(&x, &[0, 1, 2]).err(),
    ];
    for (error, start) in
        messages.iter().zip(["the target of row 1", "learning_rate", "monotonic", "loss"])
    {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().starts_with(start)),
            "{error:?}"
        );
    }
}

/// The distinct questions of each tree.
fn questions(model: &impl serde::Serialize) -> Vec<Vec<serde_json::Value>> {
    let saved = serde_json::to_value(model).unwrap();
    let of_tree = |tree: &serde_json::Value| {
        let splits = tree["nodes"].as_array().unwrap().iter().filter_map(|node| node.get("Split"));
        let mut splits: Vec<_> = splits.cloned().collect();
        splits.sort_by_key(ToString::to_string);
        splits.dedup();
        splits
    };
    saved["rounds"]["trees"]["trees"].as_array().unwrap().iter().map(of_tree).collect()
}

fn wavy(nrows: usize, ncols: usize) -> (DMatrix<f64>, Vec<f64>) {
    let x = noise(nrows, ncols, 5);
    let y = x.row_iter().map(|row| (6.0 * row[0]).sin() + row[1] * row.sum()).collect();
    (x, y)
}

#[test]
fn each_level_of_a_symmetric_tree_asks_the_best_question() {
    let (mut x, y) = wavy(60, 3);
    (0..60).step_by(7).for_each(|row| x[(row, 0)] = f64::NAN);
    let learner = regressor().early_stopping(false).max_iter(1).learning_rate(1.0);
    let learner = learner.grow_policy(GrowPolicy::Symmetric).l2_regularization(0.0);
    let error = |leaves: &[usize]| {
        let fitted = |row: usize| {
            let same: Vec<f64> =
                (0..60).filter(|&i| leaves[i] == leaves[row]).map(|i| y[i]).collect();
            mean(same.into_iter())
        };
        root_mean_square(&(0..60).map(fitted).collect::<Vec<_>>(), &y)
    };
    let mut leaves = vec![0; 60];
    for depth in 1..=3_usize {
        let cuts = (0..3 * 60 * 2).map(|at| {
            let (column, threshold) = (at % 3, x[(at / 3 % 60, at % 3)]);
            let is_left = |cell: f64| if cell.is_nan() { at >= 180 } else { cell <= threshold };
            (0..60).map(|row| 2 * leaves[row] + usize::from(is_left(x[(row, column)]))).collect()
        });
        let scored = cuts.map(|cut: Vec<usize>| (error(&cut), cut));
        leaves = scored.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
        let model = learner.clone().min_samples_leaf(1).max_depth(depth).fit(&x, &y).unwrap();
        assert!((root_mean_square(&model.predict(&x).unwrap(), &y) - error(&leaves)).abs() < 1e-9);
        assert_eq!(questions(&model)[0].len(), depth);
    }
}

#[test]
fn a_tree_splits_only_on_the_features_that_it_drew() {
    let (x, y) = wavy(500, 40);
    let learner = regressor().early_stopping(false).max_iter(60).max_features_per_tree(3_usize);
    let model = learner.max_features(2_usize).fit(&x, &y).unwrap();
    for tree in questions(&model) {
        let features = tree.iter().map(|split| split["feature"].as_u64());
        assert!(features.collect::<std::collections::BTreeSet<_>>().len() <= 3);
    }
    assert!(model.feature_importances().iter().filter(|&&share| share > 0.0).count() > 30);
}

#[test]
fn noise_varies_the_splits_with_the_seed() {
    let (x, y) = wavy(300, 5);
    let fit = |strength: f64, seed: u64| {
        let learner = regressor().early_stopping(false).max_iter(5);
        learner.random_strength(strength).seed(seed).fit(&x, &y).unwrap()
    };
    assert_eq!(fit(0.0, 1), fit(0.0, 2));
    assert_eq!(fit(1.0, 1), fit(1.0, 1));
    assert_ne!(questions(&fit(1.0, 1)), questions(&fit(1.0, 2)));
}

#[test]
fn random_thresholds_fall_anywhere_that_fills_both_leaves() {
    let x = DMatrix::from_fn(40, 1, |row, _| if row < 30 { row as f64 } else { f64::NAN });
    let y: Vec<f64> = (0..40).map(|row| f64::from(row.min(29))).collect();
    let stump = regressor().early_stopping(false).max_iter(1).max_leaf_nodes(2).min_samples_leaf(8);
    let low_rows = |seed: u64| {
        let model = stump.clone().random_thresholds(true).seed(seed).fit(&x, &y).unwrap();
        let predicted = model.predict(&x).unwrap();
        assert_eq!(predicted[39], predicted[29], "the missing join the side that suits them");
        predicted.iter().filter(|&&own| own == predicted[0]).count()
    };
    let sizes: std::collections::BTreeSet<_> = (0..200).map(low_rows).collect();
    // Parting the present from the missing is always tried, but gains less than any of these.
    assert_eq!(sizes, (8..=22).collect());
}

#[test]
fn many_classes_give_the_same_bits_on_any_number_of_threads() {
    let (x, y) = wavy(9000, 45);
    let classes: Vec<i32> = y.iter().map(|y| (y / 5.0) as i32).collect();
    for &policy in GrowPolicy::ALL {
        let learner = classifier().max_iter(2).grow_policy(policy).random_strength(1.0);
        let learner = learner.subsample(0.8).max_features_per_tree(0.9);
        let fit =
            |threads| with_threads(threads, || learner.fit(&x, &classes).unwrap().into_model());
        assert_eq!(fit(1), fit(3));
    }
}

#[test]
fn a_model_that_stopped_early_is_saved_to_the_bit() -> Result<()> {
    let Problem { x, queries, classes, numbers, .. } = Problem::new(0, 200, 3, 3);
    let model = classifier().max_iter(1000).fit(&x, &classes)?;
    assert!(model.n_iter() < 1000);
    assert_eq!(saved_and_loaded(&model).predict_proba(&queries), model.predict_proba(&queries));
    let model = regressor().max_iter(1000).fit(&x, &numbers)?;
    assert!(model.n_iter() < 1000);
    assert_eq!(saved_and_loaded(&model).predict(&queries), model.predict(&queries));
    Ok(())
}

/// Small trees are swept whole, and large ones are swept at the top and then walked. A single row only walks.
#[test]
fn many_rows_at_once_reach_the_leaves_that_single_rows_do() -> Result<()> {
    let mut x = noise(3000, 4, 1);
    x.column_mut(0).apply(|cell| *cell = (700.0 * *cell * *cell).floor());
    x.column_mut(1).apply(|cell| *cell = (5.0 * *cell).floor());
    x.column_mut(3).apply(|cell| *cell = if *cell < 0.95 { 0.0 } else { *cell });
    x.iter_mut().step_by(11).for_each(|cell| *cell = f64::NAN);
    let y: Vec<_> = x
        .row_iter()
        .map(|row| row.iter().map(|cell| (9.0 * cell).sin().max(-2.0)).sum::<f64>())
        .collect();
    let data = Dataset::new(&x, &y)?.categories(&[0, 1])?;
    let mut queries = x.rows(0, 2400).into_owned();
    // Codes that no category has.
    queries.column_mut(0).rows_mut(0, 4).copy_from_slice(&[-1.0, 0.5, 1e12, -0.0]);
    let learner = regressor().early_stopping(false).max_iter(40).min_samples_leaf(2);
    let small = learner.fit_dataset(&data)?;
    let large = RandomForestRegressor::new().n_estimators(10).fit_dataset(&data)?;
    for model in [&small as &dyn Regressor, &large] {
        let alone = |row| Ok(model.values((&queries.rows(row, 1)).into())?[0]);
        let expected = (0..queries.nrows()).map(alone).collect::<Result<Vec<_>>>()?;
        assert_eq!(model.values((&queries).into())?, expected);
        assert_eq!(model.values((&to_sparse(&queries)).into())?, expected);
    }
    Ok(())
}
