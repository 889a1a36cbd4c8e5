"""What parameters, attributes and methods mean, beyond what `test_peer` compares."""

import importlib
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.datasets
import sklearn.discriminant_analysis
import sklearn.svm
from ml_rs import (
    cluster,
    discriminant_analysis,
    ensemble,
    linear_model,
    mixture,
    naive_bayes,
    neighbors,
    svm,
    tree,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel


def both(path: str, parameters: dict[str, Any]) -> list[Any]:
    """Our estimator and scikit-learn's."""
    module, name = path.split(".")
    return [
        getattr(importlib.import_module(f"{package}.{module}"), name)(**parameters)
        for package in ("ml_rs", "sklearn")
    ]


def agree(pair: list[Any], names: str, X: Any, *fit: Any) -> None:
    """Fits both, and compares the attributes and the methods' results on `X`."""
    for model in pair:
        model.fit(X, *fit)
    for name in names.split():
        ours, theirs = (getattr(model, name) for model in pair)
        if callable(ours):
            ours, theirs = ours(X), theirs(X)
        assert np.shape(ours) == np.shape(theirs), name
        assert_allclose(ours, theirs, atol=2e-4, rtol=1e-4, err_msg=name)


def test_several_outputs(X: Any, numbers: Any) -> None:
    y = np.column_stack([numbers, X[:, 0] ** 2])
    agree(both("linear_model.Ridge", {}), "coef_ intercept_ predict", X, y)
    pair = both("tree.DecisionTreeClassifier", {"max_depth": 1})
    agree(pair, "classes_ predict predict_proba", X, (y > 2).astype(int))


@pytest.mark.parametrize(
    "path",
    [
        "discriminant_analysis.LinearDiscriminantAnalysis",
        "linear_model.SGDClassifier",
        "svm.LinearSVC",
    ],
)
def test_coefficients_give_the_decisions(path: str, X: Any, labels: Any) -> None:
    X = 3 * X + 5
    model = both(path, {})[0].fit(X, labels)
    assert_allclose(
        (X @ model.coef_.T + model.intercept_).squeeze(), model.decision_function(X)
    )


def test_a_class_without_weight_keeps_its_row(X: Any) -> None:
    y = np.arange(len(X)) % 3
    model = linear_model.LogisticRegression().fit(X, y, sample_weight=y != 1)
    assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X))
    machine = svm.SVC(class_weight={1: 0}).fit(X, y, sample_weight=X[:, 0] > -1)
    assert_array_equal(X[machine.support_], machine.support_vectors_)


def test_k_means_from_given_centres(X: Any) -> None:
    pair = both(
        "cluster.KMeans", {"n_clusters": 3, "init": X[:3], "n_init": 1, "tol": 0}
    )
    agree(pair, "cluster_centers_ labels_ inertia_ predict transform score", X)
    model = cluster.KMeans(3).fit(X, sample_weight=X[:, 0] > 0)
    assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_mixtures_attributes_give_its_density(covariance_type: str, X: Any) -> None:
    pair = both(
        "mixture.GaussianMixture",
        {"n_components": 2, "covariance_type": covariance_type},
    )
    ours, theirs = (model.fit(X) for model in pair)
    assert ours.covariances_.shape == theirs.covariances_.shape
    spreads = (
        [ours.covariances_] * 2 if covariance_type == "tied" else ours.covariances_
    )
    components = zip(ours.weights_, ours.means_, spreads)
    density = sum(w * multivariate_normal(mean, c).pdf(X) for w, mean, c in components)
    assert_allclose(ours.score_samples(X), np.log(density))
    assert [part.shape for part in ours.sample(7)] == [(7, 4), (7,)]
    is_whole = covariance_type in ("full", "tied")
    inverse = np.linalg.inv(ours.covariances_) if is_whole else 1 / ours.covariances_
    assert_allclose(ours.precisions_, inverse)


def test_a_diagonal_mixture_takes_no_square_of_the_columns() -> None:
    X = np.random.default_rng(0).normal(size=(4, 200_000))
    model = mixture.GaussianMixture(covariance_type="diag").fit(X)
    assert_allclose(model.covariances_[0], X.var(axis=0), rtol=1e-5)
    assert_allclose(model.precisions_cholesky_[0], 1 / X.std(axis=0), rtol=1e-5)


def test_neighbour_searches(X: Any, numbers: Any) -> None:
    ours, theirs = (model.fit(X) for model in both("neighbors.NearestNeighbors", {}))
    assert_allclose(ours.kneighbors(), theirs.kneighbors())
    for graph in ("kneighbors_graph", "radius_neighbors_graph"):
        found, known = (
            getattr(m, graph)(X + 0.1, mode="distance") for m in (ours, theirs)
        )
        assert_allclose(found.toarray(), known.toarray())
    known = theirs.radius_neighbors(X[:5], 1.5, sort_results=True)[1]
    assert list(map(list, ours.radius_neighbors(X[:5], 1.5)[1])) == list(
        map(list, known)
    )
    odd_rows = neighbors.KNeighborsRegressor(1).fit(X, numbers, np.arange(len(X)) % 2)
    assert_array_equal(odd_rows.kneighbors(X[1::2])[1].ravel(), np.arange(1, len(X), 2))


def test_class_weights_go_by_label(X: Any, labels: Any) -> None:
    heavy = max(labels)
    by_class = linear_model.LogisticRegression(class_weight={heavy: 3}).fit(X, labels)
    by_row = linear_model.LogisticRegression().fit(X, labels, 1 + 2 * (labels == heavy))
    assert_allclose(by_class.coef_, by_row.coef_)
    with pytest.raises(ValueError, match="typo"):
        linear_model.LogisticRegression(class_weight={"typo": 3}).fit(X, labels)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1, 5, 127], np.int8),
        np.array([-2, 0, 1]),
        np.array([3, 255], np.uint8),
        np.array([0, 2**63], np.uint64),
        np.array([-1, 0, 1999], np.float32),
    ],
)
def test_many_labels_keep_their_values_and_type(classes: Any) -> None:
    places = np.random.default_rng(0).integers(len(classes), size=2000)
    X, y = places[:, None].astype(float), classes[places]
    model = tree.DecisionTreeClassifier().fit(X, y)
    assert_array_equal(model.classes_, classes, strict=True)
    assert_array_equal(model.predict(X), y, strict=True)
    with pytest.raises(ValueError, match="continuous"):
        model.fit(X, places / 2)


def test_random_state(X: Any, numbers: Any) -> None:
    def fit(random_state: Any) -> float:
        forest = ensemble.RandomForestRegressor(3, random_state=random_state)
        return float(forest.fit(X, numbers).predict(X).std())

    assert fit(1) == fit(np.int64(1)) != fit(2)
    stream = np.random.RandomState(5)
    first, second = fit(stream), fit(stream)
    np.random.seed(5)
    assert (fit(None), fit(None)) == (first, second)
    assert first != second


def test_max_samples_is_a_count_or_a_share(X: Any, labels: Any) -> None:
    count, share = (
        ensemble.RandomForestClassifier(30, max_samples=size, oob_score=True).fit(
            X, labels
        )
        for size in (30, 0.25)
    )
    assert_array_equal(count.oob_decision_function_, share.oob_decision_function_)
    votes = count.classes_[count.oob_decision_function_.argmax(axis=1)]
    assert count.oob_score_ == pytest.approx(np.mean(votes == labels))


def test_a_solver_that_stops_early_warns_its_caller(X: Any) -> None:
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        model = mixture.GaussianMixture(3, max_iter=2).fit(X)
    assert caught[0].filename == __file__
    assert not model.converged_


@pytest.mark.parametrize(
    "cls",
    [
        ensemble.HistGradientBoostingClassifier,
        naive_bayes.MixedNB,
        tree.DecisionTreeClassifier,
    ],
)
def test_categories_go_by_value(cls: Any) -> None:
    frame = pd.DataFrame({"size": 1.0, "town": pd.Categorical(list("abcd") * 30)})
    y = frame["town"].isin(["a", "c"])
    model = cls().fit(frame, y)
    towns = pd.Categorical(["d", "c", "new", None], categories=["new", "d", "c"])
    found = model.predict_proba(pd.DataFrame({"size": 1.0, "town": towns}))
    assert found[0, 0] > 0.9 and found[1, 1] > 0.9
    assert_array_equal(found[2], found[3])
    codes = np.column_stack([frame["size"], frame["town"].cat.codes * 10 - 5])
    by_index = cls(categorical_features=[1]).fit(codes, y)
    assert_array_equal(by_index.predict_proba(codes), model.predict_proba(frame))


def test_ensembles_expose_their_members(X: Any, labels: Any) -> None:
    members = [
        ("linear", linear_model.LogisticRegression()),
        ("machine", svm.SVC()),
        ("tree", tree.DecisionTreeClassifier()),
    ]
    stack = ensemble.StackingClassifier(members).fit(X, labels)
    assert stack.score(X, labels) > 0.7
    assert_array_equal(
        stack.estimators_[1].predict(X), svm.SVC().fit(X, labels).predict(X)
    )

    vote = ensemble.VotingClassifier(members, voting="soft", weights=[1, 9, 3])
    with pytest.raises(ValueError, match="predict_proba"):
        vote.fit(X, labels)
    vote.set_params(machine="drop", tree__max_depth=2).fit(X, labels)
    assert vote.named_estimators_.tree.get_depth() == 2
    each = [member.predict_proba(X) for member in vote.estimators_]
    assert_allclose(vote.predict_proba(X), np.average(each, axis=0, weights=[1, 3]))

    assert ensemble.BaggingClassifier(svm.SVC()).fit(X, labels).score(X, labels) > 0.7
    bagged = ensemble.BaggingClassifier(sklearn.svm.SVC()).fit(X, labels)
    assert bagged.score(X, labels) > 0.7


def test_an_ensemble_passes_categories_to_its_members() -> None:
    frame = pd.DataFrame({"code": pd.Categorical([1, 2, 3, 4] * 30)})
    y = frame["code"].isin([1, 3])
    stumps = ensemble.BaggingClassifier(tree.DecisionTreeClassifier(max_depth=1))
    assert stumps.fit(frame, y).score(frame, y) == 1


def test_priors_turn_the_discriminant_axes() -> None:
    X, y = sklearn.datasets.load_wine(return_X_y=True)
    priors = [0.9, 0.05, 0.05]
    theirs = sklearn.discriminant_analysis.LinearDiscriminantAnalysis(
        solver="eigen", priors=priors
    )
    plain = (
        discriminant_analysis.LinearDiscriminantAnalysis()
        .fit(X, y)
        .explained_variance_ratio_
    )
    turned = discriminant_analysis.LinearDiscriminantAnalysis(priors=priors).fit(X, y)
    assert turned.explained_variance_ratio_[0] > plain[0] + 0.05
    assert (turned.predict(X) == theirs.fit(X, y).predict(X)).mean() > 0.97


def test_what_would_mislead_is_refused() -> None:
    X, y = np.arange(20.0).reshape(-1, 1), np.arange(20) // 10
    with pytest.raises(ValueError, match="read-only"):
        linear_model.Ridge().fit(X, y).coef_[:] = 0
    assert not hasattr(
        ensemble.BaggingClassifier(svm.SVC()).fit(X, y).estimators_[0], "support_"
    )


def test_a_machine_of_sparse_rows_has_sparse_support_vectors() -> None:
    X = np.random.default_rng(0).normal(size=(90, 8)).clip(min=0)
    y = np.arange(90) % 3
    dense, sparse = (
        svm.SVC(kernel="linear", tol=1e-9).fit(rows, y)
        for rows in (X, scipy.sparse.csr_array(X))
    )
    assert isinstance(sparse.support_vectors_, scipy.sparse.csr_matrix)
    assert_array_equal(sparse.support_vectors_.toarray(), X[sparse.support_])
    assert_allclose(sparse.coef_, dense.coef_, atol=1e-6)


def test_a_selector_knows_a_cross_validated_lasso(X: Any, numbers: Any) -> None:
    selector = SelectFromModel(linear_model.ElasticNetCV(l1_ratio=1.0)).fit(X, numbers)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_ != 0)


def test_an_unused_parameter_is_refused_unless_scikit_learn_has_it(
    X: Any, numbers: Any
) -> None:
    boosting = ensemble.HistGradientBoostingRegressor
    idle = boosting(max_iter=3, quantile=0.9).fit(X, numbers)
    assert_array_equal(idle.predict(X), boosting(max_iter=3).fit(X, numbers).predict(X))
    assert idle.quantile == 0.9
    assert ensemble.BaggingRegressor(idle, 2).fit(X, numbers).score(X, numbers) > 0
    with pytest.raises(ValueError, match="alpha=0.95 would have no effect"):
        boosting(loss="quantile", alpha=0.95).fit(X, numbers)
    with pytest.raises(ValueError, match="bootstrap"):
        ensemble.ExtraTreesRegressor(max_samples=0.5).fit(X, numbers)


def test_quantile_boosting_is_the_same_from_either_side(X: Any, numbers: Any) -> None:
    def fit(quantile: float, y: Any) -> Any:
        model = ensemble.HistGradientBoostingRegressor(
            "quantile", quantile=quantile, early_stopping=False, max_iter=20
        )
        return model.fit(X, y).predict(X)

    upper = fit(0.75, numbers)
    assert_allclose(upper, -fit(0.25, -numbers))
    assert np.mean(numbers <= upper) == pytest.approx(0.75, abs=0.1)
