use std::collections::BTreeMap;

use ml_testkit::assert_close;
use ml_tree::prelude::*;
use ml_tree::{
    ClassifierCriterion, DecisionTreeClassifier, DecisionTreeRegressor, RegressorCriterion,
};

fn list(name: &str) -> Vec<f64> {
    let all: BTreeMap<String, Vec<Option<f64>>> =
        serde_json::from_str(include_str!("../reference/trees.json")).unwrap();
    all[name].iter().map(|value| value.unwrap_or(f64::NAN)).collect()
}

fn table(name: &str) -> DMatrix<f64> {
    DMatrix::from_vec(80, 3, list(name))
}

#[test]
fn classifiers_agree_with_scikit_learn() -> Result<()> {
    let (x, tree) = (table("x"), || DecisionTreeClassifier::new().min_samples_leaf(5));
    let three: Vec<u8> = list("classes").iter().map(|&class| class as u8).collect();
    let two: Vec<u8> = three.iter().map(|&class| u8::from(class == 1)).collect();
    for (name, learner, y) in [
        ("gini", tree(), &three),
        ("gini_two_pruned", tree().ccp_alpha(0.02), &two),
        (
            "entropy",
            tree().criterion(ClassifierCriterion::Entropy).min_impurity_decrease(0.05),
            &three,
        ),
    ] {
        let model = learner.fit_dataset(&Dataset::new(&x, y)?.weights(&list("weights"))?)?;
        assert_close(model.predict_proba(&x)?.as_slice(), &list(name), 1e-10);
    }
    Ok(())
}

#[test]
fn regressors_agree_with_scikit_learn() -> Result<()> {
    let tree = || DecisionTreeRegressor::new().min_samples_leaf(5);
    let medians = DecisionTreeRegressor::new().criterion(RegressorCriterion::AbsoluteError);
    for (name, learner, x) in [
        ("squared", tree(), table("x")),
        ("best_first", tree().max_leaf_nodes(6).min_weight_fraction_leaf(0.1), table("x")),
        ("missing", tree().max_depth(3), table("holed")),
        ("absolute", medians.max_depth(2), table("x")),
    ] {
        let model =
            learner.fit_dataset(&Dataset::new(&x, &list("y"))?.weights(&list("weights"))?)?;
        assert_close(&model.predict(&x)?, &list(name), 1e-10);
    }
    let (x, y) = (table("x"), DMatrix::from_vec(80, 2, [list("y"), list("classes")].concat()));
    let model =
        tree().multi_output().fit_dataset(&Dataset::new(&x, &y)?.weights(&list("weights"))?)?;
    assert_close(model.predict(&x)?.as_slice(), &list("vectors"), 1e-10);
    Ok(())
}

#[test]
fn importances_and_pruning_path_agree_with_scikit_learn() -> Result<()> {
    let (x, tree) = (table("x"), DecisionTreeRegressor::new().min_samples_leaf(5));
    let data = Dataset::regression(&x, &list("y"))?.weights(&list("weights"))?;
    assert_close(tree.fit_dataset(&data)?.feature_importances(), &list("importances"), 1e-10);
    let path = tree.cost_complexity_pruning_path(&data)?;
    assert_close(&path.ccp_alphas, &list("ccp_alphas"), 1e-10);
    assert_close(&path.impurities, &list("impurities"), 1e-10);
    Ok(())
}

#[test]
fn shapley_values_agree_with_shap() -> Result<()> {
    use ml_tree::engine::Trees;
    let (x, tree) = (table("x"), DecisionTreeRegressor::new().min_samples_leaf(5).max_depth(5));
    let data = Dataset::new(&x, &list("y"))?.weights(&list("weights"))?;
    let (model, mut values) =
        (tree.min_weight_fraction_leaf(0.08).fit_dataset(&data)?, DMatrix::zeros(80, 3));
    model
        .tree_sum()
        .0
        .shapley()?
        .values((&x).into(), |row, feature, _, value| values[(row, feature)] = value)?;
    // The weights of leaves are saved in single precision.
    assert_close(values.as_slice(), &list("shapley"), 1e-6);
    Ok(())
}
