"""Exact neighbour search, and the models built on it."""

from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import check_scalar
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._base import (
    Classifier,
    CountsRows,
    Detector,
    Estimator,
    Regressor,
    Unweighted,
    WithProbabilities,
    fitted,
    for_all_classes,
)
from ._data import Array, Data, MatrixLike, flag

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "LocalOutlierFactor",
    "NearestCentroid",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
]


class _Search(Estimator):
    _: KW_ONLY
    algorithm: str = "auto"
    metric: str = "minkowski"
    p: float = 2.0

    n_samples_fit_: int = fitted()


class _Indexed(_Search):
    _indexed_rows: Array | None = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        # Rows without weight are not in the index, but keep their numbers.
        weights = data.weights
        found["_indexed_rows"] = None if weights is None else np.flatnonzero(weights)
        found["n_samples_fit_"] = data.rows.shape[0]

    def _renumbered(self, indices: Array) -> Array:
        return indices if self._indexed_rows is None else self._indexed_rows[indices]

    def _graph(self, distances: Array, indices: Array, starts: Array, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode is {mode!r}, but must be connectivity or distance")
        values = distances if mode == "distance" else np.ones(len(indices))
        shape = (len(starts) - 1, self.n_samples_fit_)
        return scipy.sparse.csr_matrix((values, indices, starts), shape=shape)


class _Nearest(_Indexed):
    n_neighbors: int = 5

    def kneighbors(
        self,
        X: MatrixLike = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances and indices of each row's nearest training rows, nearest first.

        Without `X`, each training row gets its nearest others.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_scalar(k, "n_neighbors", Integral, min_val=1)
        rows = None if X is None else self._rows(X)
        distances, indices = self._model.nearest(rows, k, self._threads)
        indices = self._renumbered(indices).reshape(-1, k)
        return (distances.reshape(-1, k), indices) if return_distance else indices

    def kneighbors_graph(
        self,
        X: MatrixLike = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> Any:
        """`kneighbors` as a sparse matrix of ones or distances."""
        distances, indices = self.kneighbors(X, n_neighbors)
        starts = np.arange(len(indices) + 1) * indices.shape[1]
        return self._graph(distances.ravel(), indices.ravel(), starts, mode)


class _Within(_Indexed):
    radius: float = 1.0

    def _within(
        self, X: MatrixLike, radius: float | None
    ) -> tuple[Array, Array, Array]:
        rows, radius = self._rows(X), self.radius if radius is None else radius
        (distances, indices), counts = self._model.within(rows, radius, self._threads)
        return distances, self._renumbered(indices), np.append(0, counts.cumsum())

    def radius_neighbors(
        self, X: MatrixLike, radius: float | None = None, return_distance: bool = True
    ) -> Any:
        """For each row, arrays of the distances and indices within reach, nearest first."""
        distances, indices, starts = self._within(X, radius)
        distances, indices = (
            np.fromiter(np.split(cells, starts[1:-1]), dtype=object)
            for cells in (distances, indices)
        )
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self, X: MatrixLike, radius: float | None = None, mode: str = "connectivity"
    ) -> Any:
        """`radius_neighbors` as a sparse matrix of ones or distances."""
        return self._graph(*self._within(X, radius), mode)


class NearestNeighbors(_Within, _Nearest, Unweighted, rust="NearestNeighbors"):
    """An index that finds the exact nearest rows. Of equally near ones, the earliest."""

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        check_scalar(settings.pop("n_neighbors"), "n_neighbors", Integral, min_val=1)
        check_scalar(settings.pop("radius"), "radius", Real, min_val=0)
        return settings


class _Vote(_Search, CountsRows):
    _: KW_ONLY
    weights: str = "uniform"

    _several_targets = True


class KNeighborsClassifier(
    _Nearest, _Vote, WithProbabilities, rust="KNeighborsClassifier"
):
    """Predicts the commonest class among the nearest training rows."""

    _: KW_ONLY
    smoothing: float = 1.0


class KNeighborsRegressor(_Nearest, _Vote, Regressor, rust="KNeighborsRegressor"):
    """Predicts the mean target of the nearest training rows."""


class RadiusNeighborsClassifier(
    _Within, _Vote, WithProbabilities, rust="RadiusNeighborsClassifier"
):
    """Predicts the commonest class within a radius, or of all rows if none is there."""

    _: KW_ONLY
    smoothing: float = 1.0


class RadiusNeighborsRegressor(
    _Within, _Vote, Regressor, rust="RadiusNeighborsRegressor"
):
    """Predicts the mean target within a radius, or of all rows if none is there."""


class NearestCentroid(Classifier, rust="NearestCentroid"):
    """Predicts the class whose centre is nearest."""

    metric: str = "euclidean"

    centroids_: Array = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        centroids, n_classes = found["centroids_"], len(self.classes_)
        found["centroids_"] = for_all_classes(centroids, found, n_classes, np.nan)


def _judges_new_rows(detector: "LocalOutlierFactor") -> bool:
    if not detector.novelty:
        raise AttributeError("new rows need novelty=True; otherwise use fit_predict")
    return True


class LocalOutlierFactor(Detector, _Search, Unweighted, rust="LocalOutlierFactor"):
    """Finds the rows whose surroundings are sparser than those of their neighbours."""

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | str = "auto"
    novelty: bool = False

    n_neighbors_: int = fitted()
    negative_outlier_factor_: Array = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("novelty", settings.pop("novelty"))
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["negative_outlier_factor_"] = -found["unusualness"]

    @available_if(lambda self: not self.novelty)
    def fit_predict(self, X: MatrixLike, y: Any = None) -> Array:
        """-1 for each training row that is an outlier, and 1 for the others."""
        return np.where(self.fit(X).negative_outlier_factor_ < self.offset_, -1, 1)

    score_samples = available_if(_judges_new_rows)(Detector.score_samples)
    decision_function = available_if(_judges_new_rows)(Detector.decision_function)
    predict = available_if(_judges_new_rows)(Detector.predict)
