"""`partial_fit`: learning that goes on."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from ml_rs import cluster, linear_model, naive_bayes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

BAYES = [
    naive_bayes.GaussianNB,
    naive_bayes.MultinomialNB,
    naive_bayes.BernoulliNB,
    naive_bayes.CategoricalNB,
]
ALL = [
    *BAYES,
    linear_model.SGDClassifier,
    linear_model.SGDRegressor,
    cluster.MiniBatchKMeans,
]


@pytest.mark.parametrize("cls", BAYES)
def test_batches_of_one_class_each_add_up_to_the_fit(
    cls: Any, X: Any, labels: Any
) -> None:
    X, weights, model = np.abs(2 * X).round(), np.arange(len(X)) % 3 + 0.5, cls()
    for rows in np.array_split(labels.argsort(), 17):
        model.partial_fit(X[rows], labels[rows], labels, weights[rows])
        assert set(model.predict(X)) <= set(model.classes_[model.class_count_ > 0])
    whole = cls().fit(X, labels, weights)
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-12)
    assert_allclose(model.class_count_, whole.class_count_)


@pytest.mark.parametrize("cls", ALL)
def test_it_goes_on_after_a_fit_a_pickle_and_a_refused_batch(cls: Any, X: Any) -> None:
    frame, y = (
        pd.DataFrame(np.abs(2 * X).round(), columns=list("abcd")),
        (X[:, 0] > 0) * 1,
    )
    model = cls().fit(frame[:60], y[:60])
    copy, before = pickle.loads(pickle.dumps(model)), model._model.__getnewargs__()
    for faulty in (frame[["b", "a", "c", "d"]], frame + np.inf, frame[:5]):
        with pytest.raises(ValueError):
            model.partial_fit(faulty, y, sample_weight=np.ones(len(y)))
    if is_classifier(model):
        with pytest.raises(ValueError, match="the classes are"):
            model.partial_fit(frame, y + 1)
        with pytest.raises(ValueError, match="first call"):
            clone(model).partial_fit(frame, y)
    after = (
        own.partial_fit(frame[60:], y[60:])._model.__getnewargs__()
        for own in (model, copy)
    )
    assert next(after) == next(after) != before
    assert model.fit(frame[:60], y[:60])._model.__getnewargs__() == before


def test_descent_on_single_rows_and_sparse_batches(
    X: Any, numbers: Any, labels: Any
) -> None:
    regressor, classifier = (
        linear_model.SGDRegressor(),
        linear_model.SGDClassifier("log_loss"),
    )
    for row in np.tile(np.arange(len(X)), 5):
        regressor.partial_fit(X[[row]], numbers[[row]])
        classifier.partial_fit(scipy.sparse.csr_array(X[[row]]), labels[[row]], labels)
    assert (
        regressor.score(X, numbers)
        > clone(regressor).fit(X, numbers).score(X, numbers) - 0.02
    )
    assert (
        classifier.score(X, labels)
        > clone(classifier).fit(X, labels).score(X, labels) - 0.05
    )


@pytest.mark.filterwarnings("ignore")
def test_a_warm_start_goes_on(X: Any, numbers: Any) -> None:
    model = linear_model.SGDRegressor(max_iter=1, eta0=1e-3, warm_start=True)
    scores = [model.fit(X, numbers).score(X, numbers) for _ in range(4)]
    assert (np.diff(scores) > 0).all()


def test_centres_are_the_means_of_all_their_rows(X: Any) -> None:
    X, model = X + 50 * (np.arange(len(X)) % 3)[:, None], cluster.MiniBatchKMeans(3)
    for batch in np.split(X, [6, 7, 50]):
        assert_array_equal(model.partial_fit(batch).labels_, model.predict(batch))
    means = [X[start::3].mean(axis=0) for start in range(3)]
    assert_allclose(np.sort(model.cluster_centers_, axis=0), means)


def test_a_batch_without_its_target_is_refused_by_name() -> None:
    with pytest.raises(ValueError, match="requires y"):
        linear_model.SGDRegressor().partial_fit(np.eye(3), None)
