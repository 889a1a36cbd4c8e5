"""Validation rows, stages, offsets, losses of one's own, and ranking."""

import pickle
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import pytest
from ml_rs import ensemble, ranking
from ml_rs.ensemble import HistGradientBoostingClassifier as Classifier
from ml_rs.ensemble import HistGradientBoostingRanker as Ranker
from ml_rs.ensemble import HistGradientBoostingRegressor as Regressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import metrics


def test_given_rows_stop_the_fit_and_the_scores_follow_the_stages(
    X: Any, labels: Any
) -> None:
    weights = np.arange(40.0)
    model = Classifier(max_iter=500).fit(
        X[:80], labels[:80], X_val=X[80:], y_val=labels[80:], sample_weight_val=weights
    )
    assert (
        model.do_early_stopping_
        and model.validation_score_.argmax() == model.n_iter_ < 500
    )
    for scores, rows, own in [
        (model.train_score_, slice(80), None),
        (model.validation_score_, slice(80, None), weights),
    ]:
        stages = model.staged_predict_proba(X[rows])
        assert_allclose(
            -scores[1:],
            [metrics.log_loss(labels[rows], p, sample_weight=own) for p in stages],
        )
    assert_array_equal([*model.staged_predict(X)][-1], model.predict(X))
    assert_array_equal(
        [*model.staged_decision_function(X)][-1], model.decision_function(X)
    )


def test_validation_rows_may_lack_a_class_but_not_add_one(X: Any, labels: Any) -> None:
    few = labels == np.unique(labels)[0]
    assert Classifier().fit(X, labels, X_val=X[few], y_val=labels[few]).n_iter_ > 5
    with pytest.raises(ValueError, match="'z', which y lacks"):
        Classifier().fit(X, labels, X_val=X[:1], y_val=["z"])
    with pytest.raises(ValueError, match="both X_val and y_val"):
        Classifier().fit(X, labels, X_val=X)


def test_an_exposure_is_a_factor_on_the_mean() -> None:
    generator = np.random.default_rng(0)
    X, years = generator.integers(2, size=(4000, 1)), generator.uniform(0.1, 3, 4000)
    claims = generator.poisson(years * (1 + 2 * X[:, 0]))
    for loss in ("poisson", "tweedie"):
        model = Regressor(loss).fit(X, claims, exposure=years)
        assert_allclose(model.predict([[0], [1]]), [1, 3], rtol=0.06)
        assert_allclose(model.predict(X, exposure=years).sum(), claims.sum(), rtol=0.03)
        same = Regressor(loss).fit(X, claims, offset=np.log(years))
        assert_allclose(
            same.predict(X, offset=np.log(years)), model.predict(X, exposure=years)
        )
    with pytest.raises(ValueError, match="validation rows need an offset or exposure"):
        model.fit(X, claims, exposure=years, X_val=X, y_val=claims)
    with pytest.raises(ValueError, match="above 0 for the gamma loss"):
        Regressor("gamma").fit(X, claims)


def logistic(y: Any, scores: Any) -> tuple[Any, Any]:
    return expit(scores) - y, expit(scores) * expit(-scores)


def test_a_function_as_the_loss(X: Any, numbers: Any) -> None:
    squared = Regressor(lambda y, scores: (scores - y, np.ones(len(y)))).fit(X, numbers)
    assert_allclose(squared.predict(X), Regressor().fit(X, numbers).predict(X))
    own, plain = (
        Classifier(loss, early_stopping=False).fit(X, numbers > 3)
        for loss in (logistic, "log_loss")
    )
    assert_allclose(
        pickle.loads(pickle.dumps(own)).predict_proba(X), plain.predict_proba(X)
    )
    with pytest.raises(ZeroDivisionError):
        Regressor(lambda y, scores: (y, y * (1 // 0))).fit(X, numbers)
    with pytest.raises(ValueError, match="gradients from the loss"):
        Regressor(lambda y, scores: (y[:3], y)).fit(X, numbers)


def test_interactions_by_name(X: Any) -> None:
    frame, y = pd.DataFrame(X, columns=list("abcd")), X.prod(axis=1)
    named, placed, free = (
        Regressor(interaction_cst=sets, early_stopping=False)
        .fit(frame, y)
        .predict(frame)
        for sets in ([{"a", "c"}, ["b"]], [(0, 2), [1], [3]], None)
    )
    assert np.array_equal(named, placed) and not np.allclose(named, free)
    with pytest.raises(ValueError, match="which X lacks"):
        Regressor(interaction_cst=[["a", "e"]]).fit(frame, y)


def test_the_estimators_add_up_to_the_prediction(X: Any, numbers: Any) -> None:
    model = ensemble.GradientBoostingRegressor(n_estimators=8).fit(X, numbers)
    assert model.estimators_.shape == (8, 1) and model.apply(X).shape == (len(X), 8)
    total = sum(member.predict(X) for member in model.estimators_[:, 0])
    assert_allclose(numbers.mean() + total, model.predict(X))
    assert_allclose(
        model.train_score_[-1], metrics.mean_squared_error(numbers, model.predict(X))
    )


def test_a_ranker_takes_groups_in_either_form_and_is_saved(
    X: Any, numbers: Any, tmp_path: Path
) -> None:
    grades, qid = np.digitize(numbers, [2, 4, 6]), np.repeat(list("fedcba"), 20)
    model = Ranker(max_features_per_tree=1.0).fit(X, grades, qid=qid)
    by_sizes = Ranker(max_features_per_tree=1.0).fit(X, grades, group=[20] * 6)
    scores = model.predict(X)
    assert_array_equal(scores, by_sizes.predict(X))
    expected = metrics.ndcg_score(
        2 ** grades.reshape(6, 20) - 1, scores.reshape(6, 20), k=10
    )
    assert_allclose(
        [model.score(X, grades, qid=qid), 1 + model.train_score_[-1]], expected
    )
    assert expected > 0.95
    assert (
        ranking.mean_reciprocal_rank([0, 1, 1, 0], [2, 1, 2, 1], list("aabb")) == 0.75
    )
    assert ranking.mean_average_precision(
        [0, 1, 1], [3, 2, 1], [7] * 3
    ) == pytest.approx(7 / 12)
    stopped = Ranker(early_stopping=True).fit(
        X[:80],
        grades[:80],
        qid=qid[:80],
        X_val=X[80:],
        y_val=grades[80:],
        qid_val=qid[80:],
    )
    assert_allclose(
        1 + stopped.validation_score_[-1],
        stopped.score(X[80:], grades[80:], qid=qid[80:]),
    )
    ml_rs.save(model, tmp_path / "model")
    frame = pd.DataFrame(X, columns=["x0", "x1", "x2", "x3"])
    assert_array_equal(ml_rs.load(tmp_path / "model").predict(frame), scores)
    with pytest.raises(ValueError, match="give either qid"):
        Ranker().fit(X, grades)
