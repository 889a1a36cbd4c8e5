"""Gaussian mixtures."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ._base import Seeded, Unsupervised, fitted
from ._data import Array, Data, MatrixLike, Numbers, seed

__all__ = ["GaussianMixture"]


class GaussianMixture(DensityMixin, Seeded, Unsupervised, rust="GaussianMixture"):
    """A density made of several Gaussians, which are soft, elliptical clusters."""

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    reg_covar: float = 1e-6
    tol: float = 1e-4
    max_iter: int = 1000
    n_init: int = 1

    weights_: Array = fitted()
    means_: Array = fitted()
    covariances_: Array = fitted()
    converged_: bool = fitted()
    n_iter_: int = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        full = np.array(found["covariances_"])
        diagonals = np.einsum("kii->ki", full).copy()
        shapes = {"tied": full[0], "diag": diagonals, "spherical": diagonals[:, 0]}
        found["covariances_"] = shapes.get(self.covariance_type.lower(), full)
        found["converged_"] = bool(found["converged_"])

    def predict(self, X: MatrixLike) -> Array:
        """The likeliest component of each row."""
        return self._ask("predict", X)

    def fit_predict(
        self, X: MatrixLike, y: Any = None, sample_weight: Numbers | None = None
    ) -> Array:
        """Fits the model, and gives the likeliest component of each row."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict_proba(self, X: MatrixLike) -> Array:
        """The probability that each component made each row."""
        return self._ask("predict_proba", X)

    def score_samples(self, X: MatrixLike) -> Array:
        """The logarithm of the density at each row."""
        return self._ask("score_samples", X)

    def score(self, X: MatrixLike, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def aic(self, X: MatrixLike) -> float:
        """Akaike's information criterion. Lower is better."""
        return float(self._ask("aic", X))

    def bic(self, X: MatrixLike) -> float:
        """The Bayesian information criterion. Lower is better."""
        return float(self._ask("bic", X))

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Independent draws, and the component that made each."""
        check_is_fitted(self)
        rows, made_by = self._model.sample(
            n_samples, seed(self.random_state), self._threads
        )
        return rows, made_by
