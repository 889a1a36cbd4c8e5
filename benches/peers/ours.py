"""The main workloads through our own Python package: `cargo xtask bench --peer ml_rs`."""

import importlib
from functools import partial
from typing import Any

import numpy as np
from harness import Array, Arrays, Stopwatch, peer
from linear import parameters

ours = partial(peer, name="ml_rs")


def make(path: str, **settings: Any) -> Any:
    module, name = path.split(".")
    return getattr(importlib.import_module(f"ml_rs.{module}"), name)(**settings)


def timed_fit(path: str, data: Arrays, watch: Stopwatch, **settings: Any) -> Any:
    """A new estimator for each run, so that none pays for freeing the last model."""
    make(path)  # Imports it.
    return watch.time(lambda: make(path, **settings).fit(data["x"], data.get("y")))


BOOSTING = "ensemble.HistGradientBoostingClassifier"
FOREST = "ensemble.RandomForestClassifier"


@ours("boosting-fit")
def boosting_fit(data: Arrays, watch: Stopwatch) -> Array:
    model = timed_fit(BOOSTING, data, watch, early_stopping=False)
    return model.predict_proba(data["test_x"])[:, 1]


@ours("boosting-predict")
def boosting_predict(data: Arrays, watch: Stopwatch) -> Array:
    model = make(BOOSTING, early_stopping=False).fit(data["x"], data["y"])
    return watch.time(lambda: model.predict_proba(data["test_x"])[:, 1])


@ours("forest-fit")
def forest_fit(data: Arrays, watch: Stopwatch) -> Array:
    return timed_fit(FOREST, data, watch).predict(data["test_x"])


@ours("forest-predict")
def forest_predict(data: Arrays, watch: Stopwatch) -> Array:
    model = make(FOREST).fit(data["x"], data["y"])
    return watch.time(lambda: model.predict(data["test_x"]))


@ours("tree")
def tree(data: Arrays, watch: Stopwatch) -> Array:
    return timed_fit("tree.DecisionTreeClassifier", data, watch).predict(data["test_x"])


@ours("logistic")
def logistic(data: Arrays, watch: Stopwatch) -> Array:
    return parameters(timed_fit("linear_model.LogisticRegression", data, watch))


@ours("ridge")
def ridge(data: Arrays, watch: Stopwatch) -> Array:
    return parameters(timed_fit("linear_model.Ridge", data, watch))


@ours("lasso")
def lasso(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.model_selection import PredefinedSplit

    folds = PredefinedSplit(np.arange(len(data["y"])) % 5)
    model = timed_fit(
        "linear_model.LassoCV", data, watch, alphas=50, eps=0.01, cv=folds
    )
    return model.mse_path_.mean(axis=1)


@ours("svm-linear")
def linear_svm(data: Arrays, watch: Stopwatch) -> Array:
    from svm import documents

    return parameters(timed_fit("svm.LinearSVC", data | {"x": documents(data)}, watch))


@ours("svm-rbf")
def rbf_svm(data: Arrays, watch: Stopwatch) -> Array:
    return timed_fit("svm.SVC", data, watch).predict(data["test_x"])


@ours("knn-wide")
@ours("knn-narrow")
def nearest_neighbors(data: Arrays, watch: Stopwatch) -> Array:
    search = make("neighbors.NearestNeighbors", n_neighbors=10)
    return watch.time(lambda: search.fit(data["x"]).kneighbors(data["queries"]))[1]


@ours("k-means")
def k_means(data: Arrays, watch: Stopwatch) -> Array:
    settings = {"n_clusters": 64, "init": data["x"][:64], "max_iter": 30, "tol": 0}
    return timed_fit("cluster.KMeans", data, watch, **settings).cluster_centers_


@ours("dbscan")
def dbscan(data: Arrays, watch: Stopwatch) -> Array:
    return timed_fit("cluster.DBSCAN", data, watch, eps=0.4, min_samples=10).labels_


@ours("mixture")
def mixture(data: Arrays, watch: Stopwatch) -> Array:
    settings = {"n_components": 16, "max_iter": 20, "tol": 0}
    model = timed_fit("mixture.GaussianMixture", data, watch, **settings)
    return model.score_samples(data["x"])


@ours("pca")
def pca(data: Arrays, watch: Stopwatch) -> Array:
    return timed_fit("decomposition.PCA", data, watch, n_components=20).components_
