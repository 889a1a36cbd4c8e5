"""Metrics and kernels that the learners lack, which reach them as precomputed values."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.metrics import pairwise_distances

from .._data import Data, MatrixLike
from .declaration import Fitted
from .estimator import Estimator
from .parameters import SYNONYMS

MOST_PAIRS = 200_000_000

Measure = Callable[[Any, Any], Any]


class Pairwise(Estimator):
    """An estimator that sees rows only through a measure of each pair."""

    _compared = Fitted[tuple[Measure, Any]]()

    _measure_name: ClassVar[str]

    def _foreign_measure(self) -> Measure | None:
        """What gives the matrix for two sets of rows, unless the learner does."""
        raise NotImplementedError

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self._foreign_measure():
            settings[self._measure_name] = "precomputed"
        return settings

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Data:
        data, measure = super()._prepare(X, y, sample_weight), self._foreign_measure()
        if measure is None:
            return data
        self._compared = measure, data.rows.copy()
        return data._replace(rows=self._compare(self._compared[1]))

    def _checked(self, X: MatrixLike) -> Any:
        rows = super()._checked(X)
        return self._compare(rows) if hasattr(self, "_compared") else rows

    def _compare(self, rows: Any) -> Any:
        measure, known = self._compared
        if rows.shape[0] * known.shape[0] > MOST_PAIRS:
            raise ValueError(
                f"this {self._measure_name} is computed for every pair of rows, and "
                f"{rows.shape[0]} × {known.shape[0]} are too many; pass fewer at a time"
            )
        found = measure(rows, known)
        found = found.toarray() if scipy.sparse.issparse(found) else found
        return np.asarray(found, np.float64)

    def _is_pairwise(self) -> bool:
        return getattr(self, self._measure_name) == "precomputed"

    def _is_one_learner(self) -> bool:
        is_plain = not self._foreign_measure() and not self._is_pairwise()
        return is_plain and super()._is_one_learner()

    def _unsavable(self) -> str | None:
        if hasattr(self, "_compared"):
            return f"its {self._measure_name} is computed in Python"
        return super()._unsavable()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_pairwise()
        return tags


class WithKernel(Pairwise):
    """It takes a function of two matrices as its kernel too."""

    _: KW_ONLY
    kernel: str | Measure = "rbf"

    _measure_name = "kernel"
    _notes: ClassVar = {
        "kernel": "'linear', 'poly', 'rbf', 'sigmoid', a function of two matrices, or "
        "'precomputed' if X holds the kernel's value with each training row."
    }

    def _foreign_measure(self) -> Measure | None:
        return self.kernel if callable(self.kernel) else None


_OWN_METRICS = (
    "euclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "precomputed",
)


class WithMetric(Pairwise):
    """It takes any metric of scikit-learn's `pairwise_distances` too."""

    _: KW_ONLY
    metric: str | Callable[..., float] = "minkowski"

    _measure_name = "metric"
    _notes: ClassVar = {
        "metric": f"One of {', '.join(_OWN_METRICS)}; with the last, X holds the distance "
        "to each training row. Any other of scikit-learn's, or a function of two rows, is "
        "computed for all pairs first.",
        "metric_params": "Further arguments of the metric.",
    }

    def _foreign_measure(self) -> Measure | None:
        arguments = getattr(self, "metric_params", None) or {}
        if not isinstance(arguments, dict):
            raise ValueError(f"metric_params is {arguments!r}, but must be a dict")  # noqa: TRY004
        if not arguments and self.metric in (*_OWN_METRICS, *SYNONYMS["metric"]):
            return None
        if self.metric == "minkowski":
            arguments = {"p": getattr(self, "p", 2)} | arguments
        return partial(pairwise_distances, metric=self.metric, **arguments)

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        settings.pop("metric_params", None)
        if settings.get("p", 2) is None:
            del settings["p"]
        if (
            settings["metric"] == "precomputed"
            and settings.get("algorithm") == "kd_tree"
        ):
            settings["algorithm"] = "auto"
        return settings
