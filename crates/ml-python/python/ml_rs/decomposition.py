"""Principal components and their relatives."""

from dataclasses import KW_ONLY
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_kernels
from sklearn.utils import check_scalar
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array

from . import _native
from ._base import (
    Deterministic,
    Fitted,
    Transformer,
    Unsupervised,
    Unweighted,
    WithKernel,
    make_learner,
)
from ._base.pairwise import Measure
from ._data import FEATURE_CHECKS, Array, Data, MatrixLike, flag, native_rows

__all__ = ["PCA", "KernelPCA", "TruncatedSVD"]


class _Projection(Transformer, Deterministic, Unsupervised):
    _: KW_ONLY
    svd_solver: str = "auto"
    tol: float = 0.0
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"

    components_ = Fitted[Array]()
    explained_variance_ = Fitted[Array]()
    explained_variance_ratio_ = Fitted[Array]()
    singular_values_ = Fitted[Array]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["_n_features_out"] = found["n_components_"]

    def inverse_transform(self, X: MatrixLike) -> Array:
        """The rows that have these coordinates, and nothing outside the components."""
        self._check_fitted()
        rows = native_rows(check_array(X, **FEATURE_CHECKS), self._threads)
        return self._model.ask("inverse_transform", rows, self._threads)


class PCA(_Projection, rust="Pca"):
    """Coordinates along the directions of greatest variance, of sparse rows too."""

    n_components: int | float | str | None = None
    _: KW_ONLY
    whiten: bool = False
    copy: bool = True
    iterated_power: int | str = "auto"

    n_components_ = Fitted[int]()
    n_samples_ = Fitted[int]()
    mean_ = Fitted[Array]()
    noise_variance_ = Fitted[float]()

    _notes: ClassVar = {
        "n_components": "How many to keep; a share of the variance below 1; 'mle' for the "
        "number with the most evidence; or None for all."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        return (
            settings | {"n_components": None}
            if self.n_components == "mle"
            else settings
        )

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model = super()._learn(native, data)
        if self.n_components != "mle":
            return model
        if data.rows.shape[0] < data.rows.shape[1]:
            raise ValueError(
                "n_components='mle' needs at least as many rows as columns"
            )
        count = model.tell("likeliest_n_components", (), (), self._threads)
        settings = self._used_settings(data) | {"n_components": count}
        return make_learner(self._rust_name, settings).fit(native, self._threads)[0]

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["n_samples_"] = data.rows.shape[0]

    def get_covariance(self) -> Array:
        """The covariance of the components, with `noise_variance_` in other directions."""
        return np.asarray(self._tell("covariance"))

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        return np.asarray(self._tell("precision"))

    def score_samples(self, X: MatrixLike) -> Array:
        """The log density of each row in the normal distribution of that covariance."""
        return self._ask("score_samples", X)

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())


class TruncatedSVD(_Projection, rust="TruncatedSvd"):
    """Coordinates along the leading singular vectors, without centring."""

    n_components: int = 2
    _: KW_ONLY
    algorithm: str = "randomized"
    n_iter: int = 5


class KernelPCA(Transformer, WithKernel, Deterministic, Unweighted, rust="KernelPca"):
    """Principal components that are curved in the space of the rows."""

    n_components: int | None = 2
    _: KW_ONLY
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    kernel_params: dict[str, Any] | None = None
    remove_zero_eig: bool = False
    fit_inverse_transform: bool = False
    alpha: float = 1.0
    max_rows: int = 10_000
    eigen_solver: str = "auto"
    tol: float = 0
    max_iter: int | None = None
    iterated_power: int | str = "auto"
    copy_X: bool = True

    eigenvalues_ = Fitted[Array]()
    eigenvectors_ = Fitted[Array]()
    gamma_ = Fitted[float]()
    dual_coef_ = Fitted[Array]()

    _notes: ClassVar = {
        "n_components": "The number of components, or None for all that have variance.",
        "kernel": "'linear', 'poly', 'rbf', or 'precomputed' if X holds the kernel's value with "
        "each training row. Any other of scikit-learn's, or a function of two rows, is "
        "computed for all pairs first.",
        "kernel_params": "Further arguments of a kernel that is a function.",
        "fit_inverse_transform": "Whether to learn inverse_transform too.",
        "alpha": "The penalty of the kernel ridge regression behind inverse_transform.",
    }

    def _foreign_measure(self) -> Measure | None:
        if self.kernel in ("linear", "poly", "rbf", "precomputed"):
            return None
        named = {"degree": self.degree, "coef0": self.coef0, "filter_params": True}
        named |= {} if self.gamma is None else {"gamma": self.gamma}
        arguments = (self.kernel_params or {}) if callable(self.kernel) else named
        return partial(pairwise_kernels, metric=self.kernel, **arguments)

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("fit_inverse_transform", settings.pop("fit_inverse_transform"))
        check_scalar(settings.pop("alpha"), "alpha", Real, min_val=0)
        check_scalar(settings.pop("kernel_params") or {}, "kernel_params", dict)
        if self.n_components is None:
            count = data.rows.shape[0] if data else 1
            settings.update(n_components=count, remove_zero_eig=True)
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model = super()._learn(native, data)
        if self.fit_inverse_transform:
            self.dual_coef_ = model.tell(
                "inverse_coefficients", [self.alpha], (), self._threads
            )
        return model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["_n_features_out"] = len(found["eigenvalues_"])
        if hasattr(self, "_compared"):
            found["gamma_"] = self.gamma or 1 / self.n_features_in_

    @available_if(lambda self: self.fit_inverse_transform)
    def inverse_transform(self, X: MatrixLike) -> Array:
        """Rows that have about these coordinates. It needs `fit_inverse_transform=True`."""
        if not hasattr(self, "dual_coef_"):
            raise NotFittedError(
                "inverse_transform needs a fit with fit_inverse_transform=True"
            )
        rows = native_rows(check_array(X, **FEATURE_CHECKS), self._threads)
        given = [self.dual_coef_, rows]
        return np.asarray(
            self._model.tell("inverse_transform", (), given, self._threads)
        )
