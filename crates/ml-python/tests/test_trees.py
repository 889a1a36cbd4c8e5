"""Looking into trees, forests and boosters, and continuing them."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.tree
from ml_rs import ensemble, tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence

ARRAYS = [
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "impurity",
    "value",
]
ARRAYS += ["n_node_samples", "weighted_n_node_samples", "n_classes"]
SIZES = ["node_count", "max_depth", "n_leaves", "n_outputs", "n_features"]


@pytest.fixture
def rows(X: Any) -> Any:
    """scikit-learn's trees round to float32."""
    return X.astype(np.float32).astype(float)


@pytest.mark.parametrize("kind", ["classes", "sets", "number", "numbers"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_tree_shows_what_scikit_learns_does(
    rows: Any, numbers: Any, kind: str, is_weighted: bool
) -> None:
    y = {
        "classes": np.array(list("abc"))[np.digitize(numbers + rows[:, 3] * 2, [2, 4])],
        "sets": np.column_stack([numbers > 3, rows[:, 2] + numbers > 2]).astype(int),
        "number": numbers,
        "numbers": np.column_stack([numbers, rows[:, 2]]),
    }[kind]
    name = "DecisionTreeRegressor" if "number" in kind else "DecisionTreeClassifier"
    weights = (
        np.random.default_rng(2).uniform(0.6, 1.4, len(y)) if is_weighted else None
    )
    weights = None if weights is None else weights / weights.mean()
    ours, theirs = (
        getattr(own, name)(max_depth=2, min_samples_leaf=15).fit(rows, y, weights)
        for own in (tree, sklearn.tree)
    )
    for own in ARRAYS + SIZES:
        assert_allclose(
            getattr(ours.tree_, own), getattr(theirs.tree_, own), atol=1e-7, err_msg=own
        )
    assert_array_equal(ours.apply(scipy.sparse.csr_array(rows)), theirs.apply(rows))
    assert (ours.decision_path(rows) != theirs.decision_path(rows)).nnz == 0
    assert sklearn.tree.export_text(ours) == sklearn.tree.export_text(theirs)
    if y.ndim == 1:
        drawn = sklearn.tree.export_graphviz(theirs).replace("= -0.0\\", "= 0.0\\")
        assert sklearn.tree.export_graphviz(ours) == drawn
        paths = [
            own.cost_complexity_pruning_path(rows, y, weights) for own in (ours, theirs)
        ]
        assert_allclose(paths[0].ccp_alphas, paths[1].ccp_alphas, atol=1e-9)
    if kind == "number":
        found = [
            partial_dependence(own, rows, [0, 1])["average"] for own in (ours, theirs)
        ]
        assert_allclose(*found)


def test_categories_are_shown_by_name() -> None:
    X = pd.DataFrame({"colour": pd.Categorical(["red", "green", "blue", "red"] * 5)})
    y = np.where(X["colour"] == "green", 2.0, 0.0)
    model = tree.DecisionTreeRegressor().fit(X, y)
    assert model.tree_.categories == {0: ["green"]}
    assert "colour" in model.rules() and "green" in model.rules()
    found = partial_dependence(model, X, ["colour"], categorical_features=["colour"])
    assert_array_equal(found["average"], [[0, 2, 0]])


def test_a_forest_is_the_mean_of_its_estimators(X: Any, labels: Any) -> None:
    forest = ensemble.RandomForestClassifier(7, max_depth=3).fit(X, labels)
    members, leaves = forest.estimators_, forest.apply(X)
    assert_allclose(
        np.mean([own.predict_proba(X) for own in members], axis=0),
        forest.predict_proba(X),
    )
    paths, starts = forest.decision_path(X)
    for at, member in enumerate(members):
        assert_array_equal(
            member.tree_.value[leaves[:, at], 0], member.predict_proba(X)
        )
        assert paths[np.arange(len(X)), starts[at] + leaves[:, at]].all()
        assert member.tree_.n_node_samples[0] == len(X)
        assert "class: " in sklearn.tree.export_text(member)
    whole = ensemble.RandomForestClassifier(
        1, max_depth=2, bootstrap=False, max_features=None
    )
    alone = tree.DecisionTreeClassifier(max_depth=2).fit(X, labels)
    [member] = whole.fit(X, labels).estimators_
    assert_allclose(member.feature_importances_, whole.feature_importances_, atol=1e-6)
    assert_allclose(member.tree_.impurity[0], alone.tree_.impurity[0], atol=1e-6)
    assert len(pickle.loads(pickle.dumps(forest)).estimators_) == 7


@pytest.mark.parametrize(
    ("cls", "method"),
    [
        (tree.DecisionTreeClassifier, "predict_proba"),
        (ensemble.ExtraTreesClassifier, "predict_proba"),
        (ensemble.HistGradientBoostingClassifier, "decision_function"),
        (ensemble.GradientBoostingClassifier, "decision_function"),
    ],
)
def test_shap_values_add_up(X: Any, labels: Any, cls: Any, method: str) -> None:
    model = cls().fit(X, labels)
    total = model.shap_values(X).sum(axis=1) + model.expected_value_
    assert_allclose(total, getattr(model, method)(X), atol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_shap_agrees_and_takes_the_explanation(rows: Any, numbers: Any) -> None:
    shap = pytest.importorskip("shap")
    ours, theirs = (
        own.DecisionTreeRegressor(max_depth=3, min_samples_leaf=9).fit(rows, numbers)
        for own in (tree, sklearn.tree)
    )
    found, expected = ours.shap_explanation(rows), shap.TreeExplainer(theirs)(rows)
    assert_allclose(found.values, expected.values, atol=1e-6)
    assert_allclose(found.base_values, expected.base_values.ravel(), atol=1e-6)
    shap.plots.waterfall(found[0], show=False)
    shap.plots.beeswarm(found, show=False)


@pytest.mark.parametrize(
    ("cls", "size"),
    [
        (ensemble.RandomForestClassifier, "n_estimators"),
        (ensemble.GradientBoostingClassifier, "n_estimators"),
        (ensemble.HistGradientBoostingClassifier, "max_iter"),
    ],
)
def test_a_warm_start_equals_one_fit(X: Any, labels: Any, cls: Any, size: str) -> None:
    warm = cls(warm_start=True, **{size: 4}).fit(X, labels)
    assert len(warm.estimators_) == 4
    warm.set_params(**{size: 9}).fit(X, labels)
    cold = cls(warm_start=True, **{size: 9}).fit(X, labels)
    assert_array_equal(warm.predict_proba(X), cold.predict_proba(X))
    assert len(warm.estimators_) == 9
    assert_array_equal(
        getattr(warm, "train_score_", 0), getattr(cold, "train_score_", 0)
    )
    with pytest.raises(ValueError, match="classes"):
        warm.fit(X, labels == labels[0])
    with pytest.raises(ValueError, match="at least the 9"):
        warm.set_params(**{size: 3}).fit(X, labels)
    assert_array_equal(warm.predict_proba(X), cold.predict_proba(X))


def test_a_warm_start_keeps_the_codes_of_categories() -> None:
    X = pd.DataFrame({"kind": pd.Categorical(list("abc") * 20)})
    y = np.array([0.0, 5, 9] * 20)
    model = ensemble.HistGradientBoostingRegressor(
        warm_start=True, learning_rate=1, max_iter=9
    )
    model.fit(X, y).set_params(max_iter=12).fit(X[y > 0], y[y > 0])
    assert_allclose(model.predict(X)[1:3], [5, 9], atol=1e-6)
