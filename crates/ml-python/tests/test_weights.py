"""The kind of the weights is told by one rule, and can be stated everywhere."""

import warnings
from itertools import product
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import pytest
from catalog import CLASSES, make
from ml_rs import ensemble, linear_model, neighbors, tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.validation import has_fit_parameter

CELLS = np.array(list(product(range(4), range(3), range(2))), dtype=float)


@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeRegressor(min_samples_leaf=10),
        ensemble.RandomForestRegressor(10),
        ensemble.HistGradientBoostingRegressor(),
        ensemble.AdaBoostRegressor(tree.DecisionTreeRegressor(min_samples_leaf=10)),
        ensemble.BaggingRegressor(linear_model.Ridge()),
        ensemble.VotingRegressor([("near", neighbors.KNeighborsRegressor())]),
        neighbors.KNeighborsRegressor(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_survey_weights_switch_off_no_count_of_rows(X: Any, estimator: Any) -> None:
    y = X[:, 0] + np.sin(np.arange(len(X)))

    def fitted(weights: Any) -> Any:
        return estimator.fit(X, y, sample_weight=weights).predict(X)

    assert_allclose(fitted(np.full(len(X), 3000.0)), fitted(None))
    shares = 1.0 + np.arange(len(X)) % 4
    assert_allclose(fitted(1024 * shares), fitted(shares / 1024))
    assert not np.allclose(fitted(1024 * shares), fitted(None))


def test_a_penalised_linear_model_takes_weights_as_they_are(X: Any) -> None:
    heavy = linear_model.Ridge(100.0).fit(X, X[:, 0], np.full(len(X), 100.0))
    assert_allclose(
        heavy.coef_, linear_model.Ridge(1.0).fit(X, X[:, 0]).coef_, atol=1e-9
    )


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
@pytest.mark.filterwarnings("ignore")
def test_whatever_takes_weights_takes_their_kind(cls: Any, X: Any) -> None:
    takes_weights = has_fit_parameter(cls, "sample_weight")
    assert ("weight_kind" in cls._get_param_names()) == takes_weights
    if not takes_weights:
        return
    X, y, weights = np.abs(3 * X).round(), X[:, 0] > 0, np.full(len(X), 3000.0)
    for kind in ("relative", "auto"):
        model = make(cls, weight_kind=kind).fit(X, y, weights)
        assert model.weight_kind_ == "relative"
        plain = make(cls).fit(X, y)
        assert model._model.__getnewargs__() == plain._model.__getnewargs__()
    counted = make(cls, weight_kind="counts")
    assert_array_equal(counted._prepare(X, y, weights).weights, weights)
    assert counted.weight_kind_ == "counts"


@pytest.mark.parametrize(
    ("is_table", "unit", "kind"),
    [
        (False, 1, "counts"),
        (False, 0.3, "relative"),
        (False, 500, "relative"),
        (True, 500, "counts"),
    ],
)
def test_train_and_the_estimators_tell_the_same_kind(
    is_table: bool, unit: float, kind: str, X: Any
) -> None:
    cells = CELLS if is_table else X
    X, y, weights = cells[:, :-1], cells[:, -1], unit * (1 + np.arange(len(cells)) % 5)
    assert tree.DecisionTreeRegressor().fit(X, y, weights).weight_kind_ == kind
    frame = pd.DataFrame(X).assign(y=y, w=weights)
    options: Any = {"weight": "w", "model": "ridge", "task": "regress", "cv": False}
    with warnings.catch_warnings(action="ignore"):
        told, stated = (
            ml_rs.train(frame, "y", weight_kind=k, **options) for k in ("auto", kind)
        )
    assert_array_equal(told.predict(frame), stated.predict(frame))


def test_an_ensemble_has_one_kind(X: Any, numbers: Any) -> None:
    def kind(*members: Any, **own: Any) -> str:
        vote = ensemble.VotingRegressor(list(zip("ab", members)), **own)
        vote.fit(X, numbers, np.full(len(X), 3000.0))
        assert vote.estimators_[0].weight_kind_ == vote.weight_kind_
        return vote.weight_kind_

    ridge, leaves = linear_model.Ridge, tree.DecisionTreeRegressor
    assert kind(ridge()) == kind(leaves(), weight_kind="counts") == "counts"
    assert kind(ridge(), leaves()) == kind(ridge(weight_kind="relative")) == "relative"
    assert kind(ensemble.BaggingRegressor(leaves(weight_kind="counts"))) == "counts"
    with pytest.raises(ValueError, match="one weight_kind"):
        kind(leaves(weight_kind="counts"), weight_kind="relative")


@pytest.mark.parametrize("is_table", [False, True])
def test_a_whole_max_samples_is_the_number_of_draws(is_table: bool, X: Any) -> None:
    cells = CELLS if is_table else X
    weights = 4.0 * (np.arange(len(cells)) % 3 > 0)
    full = weights.sum() if is_table else np.count_nonzero(weights)
    count, share = (
        ensemble.RandomForestRegressor(5, max_samples=size).fit(
            cells[:, :-1], cells[:, -1], weights
        )
        for size in (16, 16 / full)
    )
    assert_array_equal(count.predict(cells[:, :-1]), share.predict(cells[:, :-1]))
