//! Given validation rows, warm starts, offsets, constraints and losses of one's own.

use std::collections::BTreeSet;

use ml_core::loss;
use ml_ensemble::*;
use ml_testkit::{Problem, assert_close};

use super::*;

fn regressor() -> HistGradientBoostingRegressor {
    HistGradientBoostingRegressor::new()
}

fn noisy_line(nrows: usize, seed: u64) -> (DMatrix<f64>, Vec<f64>) {
    let x = noise(nrows, 3, seed);
    let y = (x.column(0) + noise(nrows, 1, seed + 100)).add_scalar(0.1).data.into();
    (x, y)
}

#[test]
fn given_rows_choose_the_round_and_both_losses_are_those_of_the_stages() -> Result<()> {
    let ((x, y), (new_x, new_y)) = (noisy_line(400, 1), noisy_line(300, 2));
    let (data, validation) = (Dataset::regression(&x, &y)?, Dataset::regression(&new_x, &new_y)?);
    let options = BoostingOptions::new().validation(&validation);
    let whole = regressor().early_stopping(false).learn_with(&data, &options, &Context::new())?;
    assert_eq!(
        whole.model.predict(&x)?,
        regressor().early_stopping(false).fit(&x, &y)?.predict(&x)?
    );
    for (losses, x, y) in
        [(&whole.training_losses, &x, &y), (&whole.validation_losses, &new_x, &new_y)]
    {
        let stages =
            whole.model.staged_predict(x)?.map(|stage| 0.5 * root_mean_square(&stage, y).powi(2));
        assert_close(&losses[1..], &Vec::from_iter(stages), 1e-12);
    }
    let stopped = regressor().learn_with(&data, &options, &Context::new())?;
    let best = (0..=100)
        .min_by(|&a, &b| whole.validation_losses[a].total_cmp(&whole.validation_losses[b]));
    assert_eq!(Some(stopped.model.n_iter()), best);
    assert_eq!(stopped.training_losses, whole.training_losses[..=stopped.model.n_iter()]);
    Ok(())
}

#[test]
fn the_recorded_log_loss_is_that_of_the_probabilities() -> Result<()> {
    for n_classes in [2, 3] {
        let problem = Problem::new(3, 200, 3, n_classes).with_category().with_missing();
        let (data, learner) =
            (problem.classification(), HistGradientBoostingClassifier::new().max_iter(30));
        let fit = learner.learn_with(
            &data,
            &BoostingOptions::new().validation(&data),
            &Context::new(),
        )?;
        let expected = log_loss(&fit.model.predict_proba(&problem.x)?, &problem.classes);
        assert_close(&[fit.training_losses[30], fit.validation_losses[30]], &[expected; 2], 1e-12);
    }
    Ok(())
}

#[test]
fn a_warm_start_gives_the_trees_of_one_longer_fit() -> Result<()> {
    let (problem, context) =
        (Problem::new(1, 300, 4, 3).with_category().with_missing(), Context::new());
    let classifier = HistGradientBoostingClassifier::new().subsample(0.8).random_strength(1.0);
    let fit = |rounds: usize, earlier: Option<&BoostingClassifierModel>| {
        let options = BoostingOptions::new().warm_start(earlier);
        classifier
            .clone()
            .max_iter(rounds)
            .learn_with(&problem.classification(), &options, &context)
            .map(|fit| fit.model)
    };
    let (warm, cold) = (fit(12, Some(&fit(5, None)?))?, fit(12, None)?);
    assert_eq!(
        warm.decision_function(&problem.queries)?,
        cold.decision_function(&problem.queries)?
    );
    assert_eq!(fit(12, Some(&cold))?.n_iter(), 12);
    assert!(fit(11, Some(&cold)).unwrap_err().to_string().starts_with("max_iter"));

    for &loss in BoostingRegressorLoss::ALL {
        let fit = |rounds: usize, earlier: Option<&BoostingRegressorModel>| {
            let options = BoostingOptions::new().warm_start(earlier);
            regressor()
                .loss(loss)
                .max_iter(rounds)
                .learn_with(&problem.regression(), &options, &context)
                .map(|fit| fit.model)
        };
        assert_eq!(
            fit(9, Some(&fit(4, None)?))?.predict(&problem.x)?,
            fit(9, None)?.predict(&problem.x)?
        );
    }

    let (forest, data) = (RandomForestRegressor::new().oob_score(true), problem.regression());
    let earlier = forest.clone().n_estimators(10).learn(&data, &context)?;
    let (warm, cold) =
        (forest.warm_start(&earlier, &data, &context)?, forest.learn(&data, &context)?);
    assert_eq!(
        (warm.predict(&problem.x)?, warm.out_of_bag()),
        (cold.predict(&problem.x)?, cold.out_of_bag())
    );
    assert_close(warm.feature_importances(), cold.feature_importances(), 1e-6);
    Ok(())
}

#[test]
fn a_warm_start_on_other_rows_moves_towards_them() -> Result<()> {
    let ((x, y), context) = (noisy_line(300, 1), Context::new());
    let earlier = regressor().early_stopping(false).max_iter(10).fit(&x, &y)?;
    let far = Vec::from_iter(y.iter().map(|y| 50.0 - 9.0 * y));
    let options = BoostingOptions::new().warm_start(Some(&earlier));
    let fit = regressor().learn_with(&*Dataset::regression(&x, &far)?, &options, &context)?;
    assert_eq!(fit.model.staged_predict(&x)?.nth(9), Some(earlier.predict(&x)?));
    let error = root_mean_square(&fit.model.predict(&x)?, &far);
    assert!(error < 2.0 && (0.5 * error * error - fit.training_losses[90]).abs() < 1e-9);
    let poisson = regressor().loss(BoostingRegressorLoss::Poisson);
    assert!(poisson.learn_with(&*Dataset::regression(&x, &far)?, &options, &context).is_err());
    Ok(())
}

#[test]
fn an_exposure_equals_a_weighted_rate() -> Result<()> {
    let ((x, rates), context) = (noisy_line(300, 1), Context::new());
    let years = Vec::from_iter(noise(300, 1, 7).iter().map(|u| 0.2 + u));
    let amounts = Vec::from_iter(rates.iter().zip(&years).map(|(rate, years)| rate * years));
    use BoostingRegressorLoss::*;
    for (loss, power) in [(Poisson, 1.0), (Tweedie, 1.5), (Gamma, 2.0)] {
        let learner =
            regressor().loss(loss).early_stopping(false).max_iter(20).l2_regularization(0.0);
        let options = BoostingOptions::new().exposure(&years, None);
        let found =
            learner.learn_with(&*Dataset::regression(&x, &amounts)?, &options, &context)?.model;
        let weights = Vec::from_iter(years.iter().map(|years| years.powf(2.0 - power)));
        let expected = learner.fit_dataset(&Dataset::regression(&x, &rates)?.weights(&weights)?)?;
        assert_close(&found.predict(&x)?, &expected.predict(&x)?, 1e-9);
    }
    let (data, plain) =
        (Dataset::regression(&x, &amounts)?, regressor().early_stopping(false).max_iter(5));
    let rest = Vec::from_iter(amounts.iter().zip(&years).map(|(amount, years)| amount - years));
    let found = plain.learn_with(&data, &BoostingOptions::new().offset(&years, None), &context)?;
    assert_eq!(found.model, plain.fit(&x, &rest)?);
    assert!(
        plain.learn_with(&data, &BoostingOptions::new().exposure(&years, None), &context).is_err()
    );
    Ok(())
}

#[test]
fn a_loss_of_ones_own_gives_what_the_built_in_one_does() -> Result<()> {
    let ((x, y), context) = (noisy_line(300, 1), Context::new());
    let (data, expected) = (Dataset::regression(&x, &y)?, regressor().fit(&x, &y)?);
    let without_values = BoostingOptions::new().loss_function(|y, scores| {
        Ok(Derivatives::new(
            y.iter().zip(scores).map(|(y, score)| score - y).collect(),
            vec![1.0; y.len()],
        ))
    });
    for options in [BoostingOptions::new().loss(&loss::Squared), without_values] {
        assert_close(
            &regressor().learn_with(&data, &options, &context)?.model.predict(&x)?,
            &expected.predict(&x)?,
            1e-9,
        );
    }
    let broken = BoostingOptions::new()
        .loss_function(|y, _| Ok(Derivatives::new(vec![f64::NAN; y.len()], y.to_vec())));
    assert!(
        regressor()
            .learn_with(&data, &broken, &context)
            .unwrap_err()
            .to_string()
            .starts_with("the gradient of row 0")
    );

    let (problem, classifier) =
        (Problem::new(2, 200, 3, 2), HistGradientBoostingClassifier::new().max_iter(15));
    let found = classifier.learn_with(
        &problem.classification(),
        &BoostingOptions::new().loss(&loss::Logistic),
        &context,
    )?;
    let expected =
        classifier.learn(&problem.classification(), &context)?.predict_proba(&problem.x)?;
    assert_close(found.model.predict_proba(&problem.x)?.as_slice(), expected.as_slice(), 1e-9);
    Ok(())
}

/// The features on the way to each leaf of each tree.
fn ways(model: &BoostingRegressorModel) -> Result<BTreeSet<BTreeSet<usize>>> {
    let mut ways = BTreeSet::new();
    for nodes in model.members()?.iter().map(DecisionTreeModel::nodes) {
        let mut stack = vec![(0, BTreeSet::new())];
        while let Some((node, above)) = stack.pop() {
            match &nodes[node].split {
                Some(split) => stack
                    .extend(split.children.map(|child| (child, &above | &[split.feature].into()))),
                None => drop(ways.insert(above)),
            }
        }
    }
    Ok(ways)
}

#[test]
fn only_the_allowed_features_meet() -> Result<()> {
    let x = noise(800, 5, 1);
    let y = Vec::from_iter(x.row_iter().map(|row| row.product()));
    for &policy in GrowPolicy::ALL {
        let learner = regressor().early_stopping(false).max_iter(30).grow_policy(policy);
        let fit = |limit| ways(&learner.clone().interaction_cst(limit).fit(&x, &y)?);
        for (limit, most) in
            [(InteractionConstraints::NoInteractions, 1), (InteractionConstraints::Pairwise, 2)]
        {
            assert_eq!(fit(limit)?.iter().map(BTreeSet::len).max(), Some(most));
        }
        let mut met = fit(InteractionConstraints::Sets(vec![vec![1, 0], vec![1, 2]]))?;
        met.retain(|way| way.len() > 1);
        assert_eq!(met, [[0, 1], [1, 2], [3, 4]].map(BTreeSet::from).into());
    }
    Ok(())
}

#[test]
fn shapley_values_add_up_and_members_make_the_forest() -> Result<()> {
    let problem = Problem::new(4, 300, 4, 3).with_category().with_missing();
    let forest = RandomForestClassifier::new()
        .n_estimators(7)
        .learn(&problem.classification(), &Context::new())?;
    let (shares, shap) = (forest.predict_proba(&problem.x)?, forest.shap_values(&problem.x)?);
    for class in 0..3 {
        assert_close(
            shap.values[class].column_sum().add_scalar(shap.base[class]).as_slice(),
            shares.column(class).as_slice(),
            1e-9,
        );
    }
    let (leaves, members) = (
        forest.leaf_indices(&problem.x)?,
        Vec::from_iter(forest.members()?.iter().map(DecisionTreeModel::nodes)),
    );
    let share = |row: usize| {
        mean(members.iter().enumerate().map(|(tree, nodes)| nodes[leaves[(row, tree)]].value[1]))
    };
    assert_close(&Vec::from_iter((0..300).map(share)), shares.column(1).as_slice(), 1e-12);
    Ok(())
}
