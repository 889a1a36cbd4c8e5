"""Clustering. Distances mix the units of the columns, so scale those first."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import ClusterMixin
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils import check_array

from . import _native
from ._base import (
    Estimator,
    Fitted,
    Incremental,
    Seeded,
    Transformer,
    Unsupervised,
    Unweighted,
    WithMetric,
)
from ._data import Array, Data, MatrixLike, Numbers, row_weights

__all__ = ["DBSCAN", "HDBSCAN", "AgglomerativeClustering", "KMeans", "MiniBatchKMeans"]


class _Clusterer(ClusterMixin, Estimator):
    labels_ = Fitted[Array]()


class _Centres(Transformer, _Clusterer, Seeded, Unsupervised):
    n_clusters: int = 8
    _: KW_ONLY
    init: str | MatrixLike = "k-means++"
    n_init: int | str = 3
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0

    cluster_centers_ = Fitted[Array]()
    inertia_ = Fitted[float]()
    n_iter_ = Fitted[int]()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.n_init == "auto":
            is_random = isinstance(self.init, str) and self.init == "random"
            settings["n_init"] = 10 if is_random else 1
        if data is None:
            del settings["init"]
        elif callable(self.init):
            generator = np.random.RandomState(settings["seed"] % 2**32)
            settings["init"] = self.init(
                data.rows, self.n_clusters, random_state=generator
            )
        return settings

    def _take_labels(self, labels: Any) -> None:
        self.labels_, self._n_features_out = labels, self.n_clusters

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

    _: KW_ONLY
    algorithm: str = "lloyd"
    copy_x: bool = True

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model, labels = self._learner(data).fit(native, self._threads)
        self._take_labels(labels)
        return model


class MiniBatchKMeans(_Centres, Incremental, rust="KMeans"):
    """k-means from random batches of rows: quicker on large data, and less exact."""

    _: KW_ONLY
    batch_size: int = 1024
    init_size: int | None = None
    max_no_improvement: int | None = 30
    compute_labels: bool = True
    reassignment_ratio: float = 0.0

    def partial_fit(
        self, X: MatrixLike, y: Any = None, sample_weight: Numbers | None = None
    ) -> Self:
        """Moves the centres towards one more batch. The first batch is clustered whole."""
        return self._learn_batch(self._batch_rows(X, None), None, sample_weight)


class _ByDistance(_Clusterer, WithMetric):
    _: KW_ONLY
    p: float = 2.0


class _ByDensity(_ByDistance):
    _: KW_ONLY
    metric_params: dict[str, Any] | None = None
    algorithm: str = "auto"
    leaf_size: int = 30


class DBSCAN(_ByDensity, Unsupervised, rust="Dbscan"):
    """Clusters as connected dense regions. The other rows are noise, labelled -1."""

    eps: float | None = None
    _: KW_ONLY
    min_samples: int = 5

    core_sample_indices_ = Fitted[Array]()
    components_ = Fitted[Any]()
    eps_ = Fitted[float]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        rows = self._compared[1] if hasattr(self, "_compared") else data.rows
        found["components_"] = rows[found["core_sample_indices_"]]


class HDBSCAN(_ByDensity, Unweighted, rust="Hdbscan"):
    """Clusters of any shape and density. The other rows are noise, labelled -1."""

    min_cluster_size: int = 5
    min_samples: int | None = None
    _: KW_ONLY
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: int | None = None
    store_centers: str | None = None
    alpha: float = 1.0
    copy: bool = True

    probabilities_ = Fitted[Array]()
    centroids_ = Fitted[Array]()
    medoids_ = Fitted[Array]()

    _notes: ClassVar = {
        "store_centers": "'centroid', 'medoid' or 'both', to have centroids_ or medoids_. "
        "Rows weigh by their probabilities_."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        kinds = (None,) if self._is_pairwise() else (None, "centroid", "medoid", "both")
        if settings.pop("store_centers") not in kinds:
            raise ValueError(
                f"store_centers is {self.store_centers!r}, but must be in {kinds}"
            )
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        if self.store_centers is None:
            return
        rows = self._compared[1] if hasattr(self, "_compared") else data.rows
        members = [found["labels_"] == k for k in range(found["labels_"].max() + 1)]
        clusters = [(rows[own], found["probabilities_"][own]) for own in members]
        shape = len(clusters), rows.shape[1]
        if self.store_centers != "medoid":
            found["centroids_"] = np.reshape(
                [w @ own / w.sum() for own, w in clusters], shape
            )
        if self.store_centers != "centroid":
            found["medoids_"] = np.reshape(
                [self._medoid(*own) for own in clusters], shape
            )

    def _medoid(self, rows: Array, weights: Array) -> Any:
        arguments = {"p": self.p} if self.metric == "minkowski" else {}
        chunks = pairwise_distances_chunked(
            rows, metric=self.metric, **arguments | (self.metric_params or {})
        )
        return rows[np.concatenate([chunk @ weights for chunk in chunks]).argmin()]

    def dbscan_clustering(
        self, cut_distance: float, min_cluster_size: int = 5
    ) -> Array:
        """The labels that DBSCAN would give at this `eps`, with border rows as noise."""
        return np.asarray(self._tell("cut_at", cut_distance, min_cluster_size))


class AgglomerativeClustering(_ByDistance, Unweighted, rust="AgglomerativeClustering"):
    """A tree of nested clusters, cut at a count or at a height."""

    n_clusters: int | None = 2
    _: KW_ONLY
    linkage: str = "ward"
    distance_threshold: float | None = None
    connectivity: Any = None
    max_rows: int | None = None
    compute_distances: bool = False
    compute_full_tree: bool | str = "auto"
    memory: Any = None

    n_clusters_ = Fitted[int]()
    n_leaves_ = Fitted[int]()
    children_ = Fitted[Array]()
    distances_ = Fitted[Array]()
    n_connected_components_ = Fitted[int]()

    _notes: ClassVar = {
        "connectivity": "A matrix of rows × rows, or a function that makes one of X. Clusters "
        "merge only where it links them. Parts that it leaves apart are linked by their nearest rows."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("one of n_clusters and distance_threshold must be None")
        if self.n_clusters is None:
            del settings["n_clusters"]
        del settings["connectivity"]
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        self.n_connected_components_ = 1
        if self.connectivity is None:
            return super()._learn(native, data)
        rows = self._compared[1] if hasattr(self, "_compared") else data.rows
        given = (
            self.connectivity(rows)
            if callable(self.connectivity)
            else self.connectivity
        )
        links = scipy.sparse.coo_array(check_array(given, accept_sparse=True))
        if links.shape != (rows.shape[0],) * 2:
            raise ValueError(
                f"connectivity has the shape {links.shape}, but X has {rows.shape[0]} rows"
            )
        self.n_connected_components_ = connected_components(links, directed=False)[0]
        learner = self._learner(data).with_links(
            np.column_stack(links.nonzero()).tolist()
        )
        return learner.fit(native, self._threads)[0]

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["children_"] = found["children_"].reshape(-1, 2)
