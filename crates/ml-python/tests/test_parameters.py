"""Every parameter of scikit-learn's is taken: as a setting, as a hint, or to be refused by name."""

import inspect
import re
from typing import Any

import numpy as np
import pytest
import sklearn.cluster
import sklearn.neighbors
import sklearn.svm
from catalog import CLASSES, make, unlearned
from ml_rs import (
    cluster,
    decomposition,
    linear_model,
    manifold,
    mixture,
    neighbors,
    svm,
)
from ml_rs._base.parameters import REFUSALS, peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.metrics import adjusted_rand_score, pairwise_distances, pairwise_kernels
from sklearn.model_selection import cross_val_score
from sklearn.utils._param_validation import generate_valid_param, make_constraint

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SHARED = [cls for cls in CLASSES if peer(*cls._public_name)]
each_class = pytest.mark.parametrize("cls", SHARED, ids=lambda cls: cls.__name__)


@each_class
def test_no_parameter_is_missing(cls: Any) -> None:
    assert set(peer(*cls._public_name)._get_param_names()) <= set(
        cls._get_param_names()
    )


@each_class
def test_every_default_of_scikit_learns_is_accepted(cls: Any, X: Any) -> None:
    parameters = inspect.signature(peer(*cls._public_name)).parameters.values()
    defaults = {
        own.name: own.default for own in parameters if own.default is not own.empty
    }
    assert (
        make(cls, **defaults)
        .fit(np.abs(3 * X).round(), (X[:, 0] > 0) * 1)
        .n_features_in_
        == 4
    )


@each_class
def test_a_hint_changes_no_bit(cls: Any, X: Any) -> None:
    X, y = np.abs(3 * X[:40]).round(), np.arange(40) % 2
    plain = make(cls).fit(X, y)._model.__getnewargs__()
    for name in unlearned(cls, "Accepted for"):
        for constraint in peer(*cls._public_name)._parameter_constraints[name]:
            if constraint is type or getattr(constraint, "constraint", None) is type:
                continue
            value = generate_valid_param(make_constraint(constraint))
            assert make(cls, **{name: value}).fit(X, y)._model.__getnewargs__() == plain


@each_class
def test_a_refusal_has_the_name_and_the_reason(cls: Any, X: Any) -> None:
    for name in unlearned(cls, "Only the default"):
        default = inspect.signature(cls).parameters[name].default
        value = not default if isinstance(default, bool) else 0.37
        why = (REFUSALS | getattr(cls, "_refused", {}))[name]
        with pytest.raises(ValueError, match=f"{name}={value}: {re.escape(why)}"):
            make(cls, **{name: value}).fit(X, X[:, 0] > 0)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_non_negative_least_squares_in_any_units(shape: tuple[int, int]) -> None:
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=shape), generator.normal(size=shape[0])
    least = nnls(X - X.mean(axis=0), y - y.mean())[1]
    X = X * np.logspace(-4, 4, shape[1]) + 7
    model = linear_model.LinearRegression(positive=True).fit(X, y)
    assert model.coef_.min() == 0
    assert_allclose(np.linalg.norm(model.predict(X) - y), least, rtol=1e-7, atol=1e-4)


@pytest.mark.parametrize(
    "cls", [svm.SVC, svm.SVR, svm.OneClassSVM, decomposition.KernelPCA]
)
def test_a_precomputed_kernel_equals_the_named_one(
    cls: Any, X: Any, numbers: Any
) -> None:
    y, new = np.digitize(numbers, [2, 4]), X[:30] + 0.3
    fit = (
        {} if cls is decomposition.KernelPCA else {"sample_weight": np.arange(120) % 3}
    )
    named = cls(gamma=0.3, tol=1e-10).fit(X, y, **fit)
    given = cls(kernel="precomputed", tol=1e-10)
    given.fit(pairwise_kernels(X, metric="rbf", gamma=0.3), y, **fit)
    method = next(
        m for m in ("decision_function", "predict", "transform") if hasattr(cls, m)
    )
    found = getattr(given, method)(pairwise_kernels(new, X, metric="rbf", gamma=0.3))
    assert_allclose(found, getattr(named, method)(new), atol=1e-6)
    with pytest.raises(ValueError, match="precomputed kernel"):
        given.fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        cluster.DBSCAN(1.5),
        cluster.DBSCAN(min_samples=2),
        cluster.HDBSCAN(3),
        cluster.AgglomerativeClustering(5, linkage="single"),
        cluster.AgglomerativeClustering(5, linkage="average"),
        neighbors.LocalOutlierFactor(contamination=0.2),
    ],
    ids=repr,
)
def test_precomputed_distances_give_the_same_labels(model: Any, X: Any) -> None:
    X[0] += 20
    named = model.set_params(metric="manhattan").fit_predict(X)
    distances = pairwise_distances(X, metric="manhattan")
    assert len(set(named)) > 1
    assert_array_equal(
        model.set_params(metric="precomputed").fit_predict(distances), named
    )
    for faulty in (X, -distances):
        with pytest.raises(ValueError, match="distance"):
            model.fit(faulty)


def test_neighbours_from_all_distances_or_a_graph(X: Any, numbers: Any) -> None:
    named, given = (
        neighbors.KNeighborsRegressor(metric=m) for m in ("euclidean", "precomputed")
    )
    expected = cross_val_score(named, X, numbers)
    assert_allclose(cross_val_score(given, pairwise_distances(X), numbers), expected)
    graph = sklearn.neighbors.KNeighborsTransformer(n_neighbors=6).fit_transform(X)
    assert_allclose(
        given.fit(graph, numbers).predict(graph), named.fit(X, numbers).predict(X)
    )
    with pytest.raises(ValueError, match="stores 7 distances"):
        given.kneighbors(graph, 9)
    picture = manifold.TSNE(metric="precomputed", init="random", max_iter=50)
    assert picture.fit_transform(pairwise_distances(X)).shape == (len(X), 2)


@pytest.mark.parametrize("linkage", ["ward", "single", "complete", "average"])
def test_links_that_leave_parts_apart(linkage: str, X: Any) -> None:
    links = sklearn.neighbors.kneighbors_graph(X, 1)
    ours, theirs = (
        cls(6, connectivity=links, linkage=linkage).fit(X)
        for cls in (
            cluster.AgglomerativeClustering,
            sklearn.cluster.AgglomerativeClustering,
        )
    )
    assert ours.n_connected_components_ == theirs.n_connected_components_ > 1
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1


def test_a_graph_of_distances_need_not_store_its_diagonal(X: Any) -> None:
    graph = (
        neighbors.NearestNeighbors(radius=1)
        .fit(X)
        .radius_neighbors_graph(mode="distance")
    )
    found = cluster.DBSCAN(1, metric="precomputed").fit_predict(graph)
    assert_array_equal(found, cluster.DBSCAN(1).fit_predict(X))


def test_the_lasso_fits_each_of_several_targets(X: Any, numbers: Any) -> None:
    both = linear_model.Lasso(0.3).fit(X, np.column_stack([X[:, 2], numbers]))
    assert_array_equal(both.coef_[1], linear_model.Lasso(0.3).fit(X, numbers).coef_)


def test_a_light_centre_is_moved_only_if_asked(X: Any) -> None:
    X[0] += 100
    for ratio in (0.0, 0.2):
        model = cluster.MiniBatchKMeans(2, init=X[:2], reassignment_ratio=ratio)
        assert (model.fit(X).cluster_centers_.max() > 50) == (ratio == 0)
        model = cluster.MiniBatchKMeans(
            2, init=X[:2], reassignment_ratio=ratio
        ).partial_fit(X)
        assert (model.partial_fit(X[1:]).cluster_centers_.max() > 50) == (ratio == 0)


def test_votes_are_counted_as_scikit_learn_counts_them(X: Any) -> None:
    y = np.arange(len(X)) % 4
    settings: dict[str, Any] = {"kernel": "linear", "tol": 1e-9, "break_ties": False}
    votes = sklearn.svm.SVC(**settings).fit(X, y).predict(X)
    assert_array_equal(svm.SVC(**settings).fit(X, y).predict(X), votes)
    assert (svm.SVC(kernel="linear").fit(X, y).predict(X) != votes).any()


def test_a_mixture_starts_where_it_is_told(X: Any) -> None:
    means = X[:2] * 2
    start = mixture.GaussianMixture(2, means_init=means, max_iter=0).fit(X)
    assert_array_equal(start.means_, means)
    stepwise = mixture.GaussianMixture(
        2, means_init=means, max_iter=1, warm_start=True, reg_covar=0
    )
    for _ in range(4):
        stepwise.fit(X)
    at_once = mixture.GaussianMixture(2, means_init=means, max_iter=4, reg_covar=0).fit(
        X
    )
    assert_allclose(stepwise.means_, at_once.means_)


def test_clusters_that_part_within_epsilon_stay_together(X: Any) -> None:
    X = X / 20 + np.array([0, 1, 9])[np.arange(len(X)) % 3, None]
    found = (
        cluster.HDBSCAN(15, cluster_selection_epsilon=own).fit_predict(X)
        for own in (0.5, 3)
    )
    assert_array_equal(next(found), [0, 1, 2] * 40)
    assert_array_equal(next(found), [0, 0, 1] * 40)


def test_callbacks_see_a_logistic_fit_as_one_task(X: Any, labels: Any) -> None:
    scores = []

    class Scorer:
        def setup(self, estimator: Any, context: Any) -> None: ...
        def teardown(self, estimator: Any, context: Any) -> None: ...
        def on_fit_task_begin(self, estimator: Any, context: Any) -> None: ...
        def on_fit_task_end(
            self, estimator: Any, context: Any, *, fitted_estimator: Any = None
        ) -> None:
            scores.append(fitted_estimator.score(X, labels))

    model = linear_model.LogisticRegression().set_callbacks(Scorer()).fit(X, labels)
    assert scores == [model.score(X, labels)]
