"""Support vector machines."""

from dataclasses import KW_ONLY
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from ._base import (
    Detector,
    Deterministic,
    Estimator,
    LinearClassifier,
    LinearRegressor,
    Regressor,
    Seeded,
    Unsupervised,
    WithDecisions,
    fitted,
)
from ._data import Array, ClassWeight, Data, MatrixLike

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "OneClassSVM"]


class _Linear(Seeded):
    _: KW_ONLY
    fit_intercept: bool = True
    tol: float = 1e-4
    max_iter: int = 1000


class LinearSVC(_Linear, LinearClassifier, rust="LinearSvc"):
    """A linear support vector classifier, whose intercept is not penalised.

    `class_weight` weighs a class's rows in every machine; scikit-learn's only in its own.
    """

    _: KW_ONLY
    C: float = 1.0
    loss: str = "squared_hinge"
    class_weight: ClassWeight = None


class LinearSVR(_Linear, LinearRegressor, rust="LinearSvr"):
    """Linear support vector regression, whose intercept is not penalised."""

    _: KW_ONLY
    C: float | None = None
    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["coef_"] = found["coef_"][0]


class _Kernel(Estimator):
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int = 10_000
    cache_size: float = 200.0

    support_: Array = fitted()
    support_vectors_: Array | scipy.sparse.csr_matrix = fitted()
    n_support_: Array = fitted()
    dual_coef_: Array = fitted()
    intercept_: Array = fitted()
    gamma_: float = fitted()
    n_iter_: int = fitted()
    _coef: Array = fitted()

    @property
    def coef_(self) -> Array:
        """The coefficients of each machine, if the kernel is linear."""
        check_is_fitted(self)
        if not hasattr(self, "_coef"):
            raise AttributeError("only a linear kernel has coef_")
        return self._coef

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.max_iter == -1:
            settings["max_iter"] = np.iinfo(np.intp).max
        return settings

    def _kept_rows(self, found: dict[str, Any], data: Data) -> Array:
        """Whether each training row reached the solver."""
        if data.weights is None:
            return np.ones(data.rows.shape[0], dtype=bool)
        return data.weights > 0

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["support_"] = np.flatnonzero(self._kept_rows(found, data))[
            found["support_"]
        ]
        found["n_support_"] = np.array([len(found["support_"])])
        if isinstance(found["support_vectors_"], list):
            found["support_vectors_"] = scipy.sparse.csr_matrix(
                tuple(found["support_vectors_"]),
                shape=(len(found["support_"]), data.rows.shape[1]),
            )
        if self.kernel == "linear":
            found["_coef"] = found["dual_coef_"] @ found["support_vectors_"]


class SVC(Deterministic, _Kernel, WithDecisions, rust="Svc"):
    """A support vector classifier, with one machine for each pair of classes.

    A class's score is half its worst margin against any other. For probabilities, wrap
    it in scikit-learn's `CalibratedClassifierCV`. `gamma="scale"` uses the mean variance
    of the columns, where scikit-learn's variance of all cells grows with their offsets.
    """

    _: KW_ONLY
    C: float = 1.0
    class_weight: ClassWeight = None

    def _kept_rows(self, found: dict[str, Any], data: Data) -> Array:
        return super()._kept_rows(found, data) & np.isin(
            np.asarray(data.y), found["present"]
        )

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        present, y = found["present"], np.asarray(data.y)[found["support_"]]
        # scikit-learn groups the vectors by class, and gives each a row for every rival.
        # Beyond two classes, its machines favour the first of their pair.
        sign, order = 1 if len(present) == 2 else -1, np.argsort(y, kind="stable")
        packed = np.zeros((len(present) - 1, len(y)))
        for dual, (a, b) in zip(
            found["dual_coef_"], combinations(range(len(present)), 2)
        ):
            for rival, own in ((b - 1, y == present[a]), (a, y == present[b])):
                packed[rival, own] = dual[own]
        found["dual_coef_"] = packed[:, order]
        for name in ("support_", "support_vectors_"):
            found[name] = found[name][order]
        for name in found.keys() & {"dual_coef_", "intercept_", "_coef"}:
            found[name] *= sign
        found["n_support_"] = np.bincount(y, minlength=len(self.classes_))


class SVR(_Kernel, Regressor, rust="Svr"):
    """Support vector regression. By default `C` and `epsilon` follow the target's spread."""

    _: KW_ONLY
    C: float | None = None
    epsilon: float | None = None


class OneClassSVM(Detector, _Kernel, Unsupervised, rust="OneClassSvm"):
    """Finds a region that holds most rows."""

    _: KW_ONLY
    nu: float = 0.5

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["offset_"] = -found["intercept_"][0]

    def decision_function(self, X: MatrixLike) -> Array:
        """How far inside the region each row is, which is negative for an outlier."""
        return -self._ask("unusualness", X)

    def score_samples(self, X: MatrixLike) -> Array:
        """The weighted sum of kernel values: `decision_function` plus `offset_`."""
        return self.decision_function(X) + self.offset_
