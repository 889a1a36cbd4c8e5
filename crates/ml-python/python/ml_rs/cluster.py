"""Clustering. Distances mix the units of the columns, so scale those first."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from . import _native
from ._base import Estimator, Seeded, Transformer, Unsupervised, Unweighted, fitted
from ._data import Array, Data, MatrixLike, Numbers, row_weights

__all__ = ["DBSCAN", "HDBSCAN", "AgglomerativeClustering", "KMeans", "MiniBatchKMeans"]


class _Clusterer(ClusterMixin, Estimator):
    labels_: Array = fitted()


class _Centres(Transformer, _Clusterer, Seeded, Unsupervised):
    n_clusters: int = 8
    _: KW_ONLY
    init: str | MatrixLike = "k-means++"
    n_init: int | str = 3
    max_iter: int = 300
    tol: float = 1e-4

    cluster_centers_: Array = fitted()
    inertia_: float = fitted()
    n_iter_: int = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.n_init == "auto":
            is_random = isinstance(self.init, str) and self.init == "random"
            settings["n_init"] = 10 if is_random else 1
        if data is None:
            del settings["init"]
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model, labels = self._learner(data).fit(native, self._threads)
        self.labels_, self._n_features_out = np.asarray(labels), self.n_clusters
        return model

    def predict(self, X: MatrixLike) -> Array:
        """The nearest centre to each row."""
        return self._ask("predict", X)

    def score(
        self, X: MatrixLike, y: Any = None, sample_weight: Numbers | None = None
    ) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        squares = self._ask("transform", X).min(axis=1) ** 2
        weights = row_weights(sample_weight, len(squares))
        return -float(squares.sum() if weights is None else squares @ weights)


class KMeans(_Centres, rust="KMeans"):
    """The centres with the least sum of squared distances from the rows to the nearest."""


class MiniBatchKMeans(_Centres, rust="KMeans"):
    """k-means from random batches of rows: quicker on large data, and less exact."""

    _: KW_ONLY
    batch_size: int = 1024


class _ByDistance(_Clusterer):
    _: KW_ONLY
    metric: str = "minkowski"
    p: float = 2.0


class DBSCAN(_ByDistance, Unsupervised, rust="Dbscan"):
    """Clusters as connected dense regions. The other rows are noise, labelled -1."""

    eps: float | None = None
    _: KW_ONLY
    min_samples: int = 5

    core_sample_indices_: Array = fitted()
    eps_: float = fitted()


class HDBSCAN(_ByDistance, Unweighted, rust="Hdbscan"):
    """Clusters of any shape and density. The other rows are noise, labelled -1."""

    min_cluster_size: int = 5
    min_samples: int | None = None
    _: KW_ONLY
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False

    probabilities_: Array = fitted()


class AgglomerativeClustering(_ByDistance, Unweighted, rust="AgglomerativeClustering"):
    """A tree of nested clusters, cut at a count or at a height."""

    n_clusters: int | None = 2
    _: KW_ONLY
    linkage: str = "ward"
    distance_threshold: float | None = None
    max_rows: int | None = None

    n_clusters_: int = fitted()
    n_leaves_: int = fitted()
    children_: Array = fitted()
    distances_: Array = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("one of n_clusters and distance_threshold must be None")
        if self.n_clusters is None:
            del settings["n_clusters"]
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["children_"] = found["children_"].reshape(-1, 2)
