use std::collections::BTreeMap;

use ml_ensemble::prelude::*;
use ml_ensemble::*;
use ml_testkit::assert_close;

use crate::root_mean_square;

pub(crate) fn list(name: &str) -> Vec<f64> {
    let text = include_str!("../reference/ensembles.json");
    serde_json::from_str::<BTreeMap<String, Vec<f64>>>(text).unwrap().remove(name).unwrap()
}

pub(crate) fn table(name: &str) -> DMatrix<f64> {
    DMatrix::from_vec(90, 3, list(name))
}

fn classes(name: &str) -> Vec<u8> {
    list(name).iter().map(|&class| class as u8).collect()
}

/// scikit-learn keeps its gradients in single precision.
const BOOSTING_TOLERANCE: f64 = 1e-6;

#[test]
fn boosted_regressors_agree_with_scikit_learn() -> Result<()> {
    let plain = HistGradientBoostingRegressor::new().early_stopping(false).l2_regularization(0.0);
    let small = || plain.clone().max_iter(8).max_leaf_nodes(4).min_samples_leaf(8);
    let trends = vec![Monotonic::Decreasing, Monotonic::Increasing, Monotonic::Free];
    for (name, learner, y) in [
        ("squared", small().l2_regularization(1.0), "y"),
        ("monotone", small().monotonic_cst(trends).max_leaf_nodes(2), "y"),
        ("poisson", small().loss(BoostingRegressorLoss::Poisson), "classes"),
    ] {
        let predictions = learner.fit(&table("x"), &list(y))?.predict(&table("x"))?;
        assert_close(&predictions, &list(name), BOOSTING_TOLERANCE);
    }
    let amounts = Vec::from_iter(list("y").iter().map(|y| y.exp()));
    let gamma = small().loss(BoostingRegressorLoss::Gamma).fit(&table("x"), &amounts)?;
    assert_close(&gamma.predict(&table("x"))?, &list("gamma"), BOOSTING_TOLERANCE);
    let tweedie = small()
        .loss(BoostingRegressorLoss::Tweedie)
        .power(1.3)
        .fit(&table("x"), &list("classes"))?;
    assert_close(&tweedie.predict(&table("x"))?, &list("tweedie"), BOOSTING_TOLERANCE);
    Ok(())
}

#[test]
fn boosted_classifiers_agree_with_scikit_learn() -> Result<()> {
    let learner = HistGradientBoostingClassifier::new().early_stopping(false);
    let learner = learner.max_iter(8).max_leaf_nodes(4).min_samples_leaf(8);
    let two = classes("classes").iter().map(|&class| u8::from(class == 1)).collect();
    for (name, y) in [("binary", two), ("multiclass", classes("classes"))] {
        let probabilities = learner.fit(&table("x"), &y)?.predict_proba(&table("x"))?;
        assert_close(probabilities.as_slice(), &list(name), BOOSTING_TOLERANCE);
    }
    Ok(())
}

#[test]
fn large_forests_approach_those_of_scikit_learn() -> Result<()> {
    let (x, y) = (table("x"), list("y"));
    let forest =
        RandomForestRegressor::new().n_estimators(4000).min_samples_leaf(5).oob_score(true);
    let extra = ExtraTreesRegressor::new().n_estimators(4000).min_samples_leaf(5).oob_score(true);
    for (name, model) in [
        ("forest_out_of_bag", forest.fit(&x, &y)?),
        ("extra_out_of_bag", extra.bootstrap(true).fit(&x, &y)?),
    ] {
        // Each is a mean of about 1,470 trees that scatter by 0.6, so chance gives 0.022.
        let predictions = model.out_of_bag().unwrap().predictions();
        let distance = root_mean_square(predictions.as_slice(), &list(name));
        assert!(distance < 0.03, "{name}: {distance}");
    }
    Ok(())
}

#[test]
fn ada_boost_agrees_with_scikit_learn() -> Result<()> {
    let learner = AdaBoostClassifier::new().n_estimators(12).learning_rate(0.7);
    let model = learner.fit(&table("x"), &classes("classes"))?;
    assert_close(model.member_weights(), &list("ada_weights"), 1e-7);
    assert_eq!(model.predict(&table("x"))?, classes("ada_classes"));
    Ok(())
}

#[test]
fn composed_classifiers_agree_with_scikit_learn() -> Result<()> {
    let (x, y, sets) = (table("x"), classes("classes"), table("sets").map(|has| has == 1.0));
    let tree = |depth: usize| DecisionTreeClassifier::new().max_depth(depth).min_samples_leaf(8);
    let voting = VotingClassifier::soft((tree(1), tree(2))).weights([1.0, 3.0]);
    let chain = ClassifierChain::new(tree(2)).order(vec![2, 0, 1]);
    let pairs = OneVsOneClassifier::new(tree(2)).fit(&x, &y)?;
    for (name, found) in [
        ("voting", voting.fit(&x, &y)?.predict_proba(&x)?),
        ("chain", chain.fit(&x, &sets)?.predict_proba(&x)?),
        ("one_vs_one_wins", pairs.decision_function(&x)?.map(f64::round)),
        ("one_vs_rest", OneVsRestClassifier::new(tree(1)).fit(&x, &y)?.predict_proba(&x)?),
    ] {
        assert_close(found.as_slice(), &list(name), 1e-7);
    }
    Ok(())
}
