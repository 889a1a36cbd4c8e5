"""Exact neighbour search, and the models built on it."""

from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.utils import check_scalar
from sklearn.utils.metaestimators import available_if

from ._base import (
    Classifier,
    CountsRows,
    Detector,
    Fitted,
    Regressor,
    Unweighted,
    WithMetric,
    WithProbabilities,
    for_all_classes,
    refusal,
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


class _Search(WithMetric):
    _: KW_ONLY
    algorithm: str = "auto"
    p: float = 2.0
    metric_params: dict[str, Any] | None = None
    leaf_size: int = 30

    n_samples_fit_ = Fitted[int]()
    effective_metric_ = Fitted[Any]()
    effective_metric_params_ = Fitted[dict[str, Any]]()
    _indexed_rows = Fitted[Array | None]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        # Rows without weight are not in the index, but keep their numbers.
        weights = data.weights
        found["_indexed_rows"] = None if weights is None else np.flatnonzero(weights)
        found["n_samples_fit_"] = data.rows.shape[0]
        metric, arguments = self.metric, dict(self.metric_params or {})
        if metric == "minkowski":
            names = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
            p, weights = arguments.get("p", self.p), arguments.get("w")
            metric = names.get(p, metric) if weights is None else metric
            arguments = {"p": p, "w": weights} if metric == "minkowski" else {}
        found.update(effective_metric_=metric, effective_metric_params_=arguments)

    def _renumbered(self, indices: Array) -> Array:
        return indices if self._indexed_rows is None else self._indexed_rows[indices]

    def _graph(self, distances: Array, indices: Array, starts: Array, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode is {mode!r}, but must be connectivity or distance")
        values = distances if mode == "distance" else np.ones(len(indices))
        shape = (len(starts) - 1, self.n_samples_fit_)
        return scipy.sparse.csr_matrix((values, indices, starts), shape=shape)


class _Nearest(_Search):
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
        self._check_fitted()
        usual = getattr(self, "n_neighbors_", self.n_neighbors)
        k = usual if n_neighbors is None else n_neighbors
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


class _Within(_Search):
    radius: float = 1.0

    def _within(
        self, X: MatrixLike, radius: float | None
    ) -> tuple[Array, Array, Array]:
        self._check_fitted()
        rows = None if X is None else self._rows(X)
        radius = self.radius if radius is None else radius
        (distances, indices), counts = self._model.within(rows, radius, self._threads)
        return distances, self._renumbered(indices), np.append(0, counts.cumsum())

    def radius_neighbors(
        self,
        X: MatrixLike = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = True,
    ) -> Any:
        """For each row, arrays of the distances and indices within reach, always nearest first.

        Without `X`, each training row gets the others.
        """
        distances, indices, starts = self._within(X, radius)
        distances, indices = (
            np.fromiter(np.split(cells, starts[1:-1]), dtype=object)
            for cells in (distances, indices)
        )
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: MatrixLike = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = True,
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
    weights: str | None = "uniform"

    _several_targets = True

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if callable(self.weights):
            raise refusal(
                self,
                "weights",
                "votes are counted in Rust; use 'distance', or kneighbors",
            )
        return settings | {"weights": "uniform"} if self.weights is None else settings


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
    outlier_label: Any = "most_frequent"

    outlier_label_ = Fitted[list[Any] | None]()

    _notes: ClassVar = {
        "outlier_label": "The label of a row that has no neighbour; 'most_frequent' or None "
        "gives it the shares of the classes in all rows."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        label = settings.pop("outlier_label")
        if data and self._has_own_label():
            is_text = isinstance(self.classes_[0], str)
            if (
                self._is_multi_label
                or np.ndim(label)
                or isinstance(label, str) != is_text
            ):
                raise ValueError(
                    f"outlier_label is {label!r}, but must be one label like those of y"
                )
        return settings

    def _has_own_label(self) -> bool:
        return self.outlier_label not in (None, "most_frequent")

    def _is_one_learner(self) -> bool:
        return not self._has_own_label() and super()._is_one_learner()

    def _unsavable(self) -> str | None:
        return (
            "it has an outlier_label" if self.outlier_label_ else super()._unsavable()
        )

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["outlier_label_"] = (
            [self.outlier_label] if self._has_own_label() else None
        )

    def _are_alone(self, X: MatrixLike) -> Array:
        return np.asarray(np.diff(self._within(X, None)[2]) == 0)

    def predict(self, X: MatrixLike) -> Array:
        """The class of each row, or `outlier_label` if it has no neighbour."""
        found = super().predict(X)
        if self.outlier_label_:
            return np.where(self._are_alone(X), self.outlier_label_[0], found)
        return found

    def predict_proba(self, X: MatrixLike) -> Any:
        """The probability of each of `classes_`; for several targets, a list of such."""
        found = super().predict_proba(X)
        if self.outlier_label_:
            found[self._are_alone(X)] = self.classes_ == self.outlier_label_[0]
        return found


class RadiusNeighborsRegressor(
    _Within, _Vote, Regressor, rust="RadiusNeighborsRegressor"
):
    """Predicts the mean target within a radius, or of all rows if none is there."""


class NearestCentroid(Classifier, rust="NearestCentroid"):
    """Predicts the class whose centre is nearest."""

    metric: str = "euclidean"
    _: KW_ONLY
    shrink_threshold: float | None = None
    priors: str = "uniform"

    centroids_ = Fitted[Array]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        centroids, n_classes = found["centroids_"], len(self.classes_)
        found["centroids_"] = for_all_classes(centroids, found, n_classes, np.nan)


def _judges_new_rows(detector: "LocalOutlierFactor") -> bool:
    if not detector.novelty:
        raise AttributeError("new rows need novelty=True; otherwise use fit_predict")
    return True


class LocalOutlierFactor(Detector, _Nearest, Unweighted, rust="LocalOutlierFactor"):
    """Finds the rows whose surroundings are sparser than those of their neighbours."""

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | str = "auto"
    novelty: bool = False

    n_neighbors_ = Fitted[int]()
    negative_outlier_factor_ = Fitted[Array]()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("novelty", settings.pop("novelty"))
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["negative_outlier_factor_"] = -found["unusualness"]

    @available_if(lambda self: not self.novelty)
    def fit_predict(self, X: MatrixLike, y: Any = None) -> Array:
        """-1 for each training row that is an outlier, and 1 for the others."""
        return np.where(self.fit(X).negative_outlier_factor_ < self.offset_, -1, 1)

    score_samples = available_if(_judges_new_rows)(Detector.score_samples)
    decision_function = available_if(_judges_new_rows)(Detector.decision_function)
    predict = available_if(_judges_new_rows)(Detector.predict)
