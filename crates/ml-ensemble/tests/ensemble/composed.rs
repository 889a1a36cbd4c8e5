use std::collections::BTreeSet;
use std::sync::Mutex;

use ml_core::settings::{Settings, Value};
use ml_core::{Abilities, Numbers, Samples};
use ml_ensemble::prelude::*;
use ml_ensemble::*;
use ml_testkit::{Conformance, Problem, assert_close, to_sparse};

use crate::{mean, noise, root_mean_square};

#[test]
fn settings_by_name_reach_the_learner() -> Result<()> {
    let mut learner = AdaBoostClassifier::new();
    learner.set("n-estimators", &Value::parse("7"))?;
    learner.set("max_depth", &Value::parse("2"))?;
    assert_eq!((learner.n_estimators, learner.learner.max_depth), (7, Some(2)));
    let error = learner.set("learning_rat", &Value::parse("1")).unwrap_err();
    assert!(error.to_string().contains("did you mean \"learning_rate\""));

    let mut boosting = HistGradientBoostingRegressor::new();
    boosting.set("monotonic_cst", &Value::parse("1 0 -1"))?;
    boosting.set("max_features", &Value::parse("0.5"))?;
    let mut copy = HistGradientBoostingRegressor::new();
    boosting.settings().iter().try_for_each(|setting| copy.set(setting.name, &setting.value))?;
    assert_eq!((copy.monotonic_cst.as_deref(), &copy), (Some(Monotonic::ALL), &boosting));
    Ok(())
}

/// Freund and Schapire's bound: the training error is at most the mean of exp(−margin / 2), which
/// each member of weight w multiplies by 1 / cosh(w / 2).
#[test]
fn ada_boost_lowers_the_exponential_loss_as_its_weights_say() -> Result<()> {
    let problem = Problem::new(4, 200, 3, 2);
    let model = AdaBoostClassifier::new().fit(&problem.x, &problem.classes)?;
    let scores = model.decision_function(&problem.x)?;
    let loss = |(row, &y): (usize, &usize)| (0.5 * (scores[(row, 1 - y)] - scores[(row, y)])).exp();
    let bound = model.member_weights().iter().map(|say| (0.5 * say).cosh().recip()).product();
    assert_close(&[mean(problem.classes.iter().enumerate().map(loss))], &[bound], 1e-9);
    Ok(())
}

#[test]
fn ada_boost_answers_many_rows_as_it_does_few() -> Result<()> {
    let (problem, mut x) = (Problem::new(4, 200, 3, 3), noise(9000, 3, 1));
    let classifier = AdaBoostClassifier::new().n_estimators(5).fit(&problem.x, &problem.classes)?;
    let regressor =
        AdaBoostRegressor::new().n_estimators(5).fit(&problem.x, problem.x.column(0).as_slice())?;
    let last = x.rows(8000, 1000).into_owned();
    assert_eq!(
        classifier.decision_function(&x)?.rows(8000, 1000),
        classifier.decision_function(&last)?
    );
    assert_eq!(regressor.predict(&x)?[8000..], regressor.predict(&last)?);
    x[(8500, 1)] = f64::INFINITY;
    assert!(matches!(regressor.predict(&x), Err(Error::Feature { row: 8500, .. })));
    Ok(())
}

#[test]
fn boosted_regression_trees_beat_one() -> Result<()> {
    let (x, new_x) = (noise(400, 2, 1), noise(400, 2, 2));
    let truth = |x: &DMatrix<f64>| -> Vec<f64> { x.column_sum().data.into() };
    let one = AdaBoostRegressor::new().learner.fit(&x, &truth(&x))?.predict(&new_x)?;
    for &loss in AdaBoostRegressorLoss::ALL {
        let many = AdaBoostRegressor::new().loss(loss).fit(&x, &truth(&x))?.predict(&new_x)?;
        let errors = [&many, &one].map(|found| root_mean_square(found, &truth(&new_x)));
        assert!(errors[0] < 0.7 * errors[1], "{loss:?}: {errors:?}");
    }
    Ok(())
}

#[test]
fn stacking_sees_through_a_member_that_only_remembers() -> Result<()> {
    let x = noise(600, 2, 1);
    let y: Vec<f64> =
        noise(600, 1, 2).iter().zip(&x).map(|(u, &x)| u + f64::from(x > 0.5)).collect();
    let stump = DecisionTreeRegressor::new().max_depth(1);
    let members = (DecisionTreeRegressor::new(), stump.clone());
    let stacking = StackingRegressor::new(members, stump.clone().min_samples_leaf(20));
    let model = stacking.fit(&x, &y)?;
    assert_close(&model.predict(&dmatrix![0.2, 0.5; 0.8, 0.5])?, &[0.5, 1.5], 0.05);
    // Fitted to the members' own rows, the final tree would follow the first into the noise.
    let deep = StackingRegressor::new(stacking.learners.clone(), stump.max_depth(2));
    assert!(root_mean_square(&deep.fit(&x, &y)?.predict(&x)?, &y) > 0.25);
    Ok(())
}

#[test]
fn stacking_honours_weights() -> Result<()> {
    let stacking =
        StackingRegressor::new(vec![DecisionTreeRegressor::new()], DecisionTreeRegressor::new());
    let (x, y) = (DMatrix::<f64>::zeros(300, 1), [0.0, 1.0, 1e6].repeat(100));
    let data = Dataset::regression(&x, &y)?.weights(&[1.0, 3.0, 0.0].repeat(100))?;
    assert_close(&stacking.fit_dataset(&data)?.predict(&dmatrix![0.0])?, &[0.75], 0.02);
    Ok(())
}

struct Unweighted(DecisionTreeRegressor);

impl Learner for Unweighted {
    type Target = Numbers;
    type Model = <DecisionTreeRegressor as Learner>::Model;

    fn learn(&self, data: &Samples<Numbers>, context: &Context) -> Result<Self::Model> {
        data.check("this tree", &self.abilities())?;
        self.0.learn(data, context)
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities().weights(false)
    }
}

#[test]
fn bagging_repeats_rows_for_a_learner_without_weights() -> Result<()> {
    let (problem, tree) = (Problem::new(1, 100, 3, 2), DecisionTreeRegressor::new().max_depth(2));
    let weighted =
        BaggingRegressor::new(tree.clone()).oob_score(true).fit(&problem.x, &problem.numbers)?;
    let bagging = BaggingRegressor::new(Unweighted(tree.clone()));
    Conformance::regressor(&bagging).assert();
    let repeated = bagging.oob_score(true).fit(&problem.x, &problem.numbers)?;
    assert_close(&repeated.predict(&problem.x)?, &weighted.predict(&problem.x)?, 1e-12);
    let [a, b] = [&repeated, &weighted].map(|model| model.out_of_bag().unwrap().score());
    assert_close(&[a], &[b], 1e-12);
    assert!(AdaBoostRegressor::of(Unweighted(tree)).fit(&problem.x, &problem.numbers).is_err());
    Ok(())
}

#[test]
fn bagging_draws_again_when_a_sample_has_one_class() -> Result<()> {
    let bagging = BaggingClassifier::new(HistGradientBoostingClassifier::new().max_iter(3));
    let model = bagging.n_estimators(30).fit(&dmatrix![0.0; 1.0; 2.0], &[0, 0, 1])?;
    assert_eq!(model.members().len(), 30);
    Ok(())
}

#[test]
fn a_chain_passes_classes_on_and_takes_constant_ones() -> Result<()> {
    let x = DMatrix::from_fn(12, 2, |row, column| [row % 2, row / 10][column] as f64);
    let y = DMatrix::from_fn(12, 4, |row, class| [row % 2 == 1, row % 2 == 0, true, false][class]);
    let chain = ClassifierChain::new(HistGradientBoostingClassifier::new());
    let model = chain.fit(&to_sparse(&x), &y)?;
    assert_eq!(model.indicators((&x).into())?, y);
    assert_eq!(model.predict_proba(&x)?.columns(2, 2).row_mean().as_slice(), [1.0, 0.0]);
    assert_eq!(
        [0, 1, 2].map(|class| Some(model.member(class)?.n_features())),
        [Some(2), Some(3), None]
    );
    assert!(chain.order(vec![0, 0, 1, 2]).fit(&x, &y).is_err());
    Ok(())
}

#[test]
fn stacking_takes_a_panel_of_few_groups() -> Result<()> {
    let x = DMatrix::from_fn(60, 1, |row, _| (row / 3) as f64);
    let groups: Vec<usize> = (0..60).map(|row| row % 3).collect();
    let data = Dataset::regression(&x, x.as_slice())?.groups(&groups)?;
    let tree = ml_ensemble::DecisionTreeRegressor::new;
    for data in [data.clone(), data.times(x.as_slice())?] {
        let model = ml_ensemble::StackingRegressor::new(vec![tree()], tree()).fit_dataset(&data)?;
        assert_eq!(model.predict(&x)?, x.as_slice());
    }
    Ok(())
}

/// A tree that notes the seed that it is to draw from.
struct Seeded<'a>(&'a Mutex<BTreeSet<u64>>);

impl Learner for Seeded<'_> {
    type Target = Numbers;
    type Model = DecisionTreeModel<Numbers>;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
        self.0.lock().unwrap().insert(context.seed(7));
        DecisionTreeRegressor::new().max_depth(3).learn(data, context)
    }
}

#[test]
fn every_member_has_a_seed_of_its_own_however_deeply_nested() -> Result<()> {
    let (Problem { x, numbers, .. }, seeds) = (Problem::new(0, 100, 3, 2), Mutex::default());
    Seeded(&seeds).fit(&x, &numbers)?;
    assert_eq!(*seeds.lock().unwrap(), [7].into());
    let boosted = AdaBoostRegressor::of(Seeded(&seeds)).n_estimators(2);
    BaggingRegressor::new(BaggingRegressor::new(boosted).n_estimators(3)).fit(&x, &numbers)?;
    assert_eq!(seeds.lock().unwrap().len(), 1 + 10 * 3 * 2);
    Ok(())
}

#[test]
fn random_stumps_in_an_ensemble_draw_different_features() -> Result<()> {
    let Problem { x, classes, .. } = Problem::new(0, 200, 4, 2);
    let used = |stumps: &[DecisionTreeModel<Classes>]| {
        (0..4).filter(|&j| stumps.iter().any(|stump| stump.feature_importances()[j] > 0.0)).count()
    };
    let stump = DecisionTreeClassifier::new().max_depth(1).max_features(1);
    assert_eq!(
        used(BaggingClassifier::new(&stump).n_estimators(40).fit(&x, &classes)?.members()),
        4
    );
    assert_eq!(used(AdaBoostClassifier::of(&stump).fit(&x, &classes)?.members()), 4);
    Ok(())
}

#[test]
fn ada_boost_takes_weights_as_copies_where_a_leaf_is_tied() -> Result<()> {
    let problem = Problem::new(1_456_862_417, 41, 2, 4).with_category().with_missing();
    let weighted = problem.weighted((0..41).map(|row| (1 + row % 5 % 3) as f64).collect());
    let fit =
        |problem: &Problem| AdaBoostClassifier::new().fit_dataset(&problem.classification().into());
    assert_close(
        fit(&weighted)?.member_weights(),
        fit(&weighted.as_copies())?.member_weights(),
        1e-9,
    );
    Ok(())
}
