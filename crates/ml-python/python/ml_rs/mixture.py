"""Gaussian mixtures."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import DensityMixin

from . import _native
from ._base import Fitted, Seeded, Unsupervised, make_learner
from ._data import Array, Data, MatrixLike, Numbers, flag, seed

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
    init_params: str = "kmeans"
    weights_init: Numbers | None = None
    means_init: MatrixLike = None
    precisions_init: MatrixLike = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10

    weights_ = Fitted[Array]()
    means_ = Fitted[Array]()
    covariances_ = Fitted[Array]()
    precisions_ = Fitted[Array]()
    precisions_cholesky_ = Fitted[Array]()
    lower_bound_ = Fitted[float]()
    converged_ = Fitted[bool]()
    n_iter_ = Fitted[int]()

    _notes: ClassVar = {"warm_start": "Whether a fit starts where the last one ended."}

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("warm_start", settings.pop("warm_start"))
        for name in ("means_init", "precisions_init"):
            if settings[name] is not None:
                settings[name] = np.ravel(settings[name])
        return settings

    def _fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        if self.warm_start is not True or not hasattr(self, "_model"):
            return super()._fit(X, y, sample_weight)
        names = ("weights", "means", "precisions")
        start = {f"{name}_init": np.ravel(getattr(self, f"{name}_")) for name in names}
        self._checked(X)
        data = self._prepare(X, y, sample_weight)
        learner = make_learner(
            self._rust_name, self._used_settings(data) | start | {"n_init": 1}
        )
        return self._finish(self._scored(learner, data.native(self._threads)), data)

    def _learn(self, native: Data, data: Data) -> _native.Model:
        return self._scored(self._learner(data), native)

    def _scored(self, learner: _native.Learner, native: Data) -> _native.Model:
        model = learner.fit(native, self._threads)[0]
        densities = model.ask("score_samples", native.rows, self._threads)
        self.lower_bound_ = float(np.average(densities, weights=native.weights))
        return model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        shape, covariances = self.covariance_type.lower(), found["covariances_"]
        if shape in ("full", "tied"):
            factors = found["precisions_cholesky_"]
            covariances, factors = (
                np.array(own[0] if shape == "tied" else own)
                for own in (covariances, factors)
            )
            found["precisions_"] = factors @ factors.swapaxes(-1, -2)
        else:
            covariances = np.array(
                covariances if shape == "diag" else covariances[:, 0]
            )
            factors, found["precisions_"] = covariances**-0.5, 1 / covariances
        found["covariances_"], found["precisions_cholesky_"] = covariances, factors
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
        self._check_fitted()
        rows, made_by = self._model.sample(
            n_samples, seed(self.random_state), self._threads
        )
        return rows, made_by
