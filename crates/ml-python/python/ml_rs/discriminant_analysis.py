"""Classifiers that take each class as a multivariate normal distribution."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from . import _native
from ._base import Transformer, WithDecisions, WithLogOdds, fitted, make_learner
from ._data import FEATURE_CHECKS, Array, Data, MatrixLike, Numbers

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]


def _with_shares(data: Data, priors: Numbers) -> Data:
    """The rows weighed so that each class has its prior share, and the total stays."""
    y = np.asarray(data.y)
    weights = np.ones(len(y)) if data.weights is None else data.weights
    shares = np.asarray(priors, dtype=np.float64) / np.sum(priors)
    totals = np.bincount(y, weights, minlength=len(shares))
    factors = shares * weights.sum() / np.where(totals > 0, totals, 1)
    return data._replace(weights=weights * factors[y])


class _Normals(WithDecisions, WithLogOdds):
    _: KW_ONLY
    shrinkage: float | str | None = "if_needed"
    priors: Numbers | None = None

    means_: Array = fitted()
    priors_: Array = fitted()


class LinearDiscriminantAnalysis(
    Transformer, _Normals, rust="LinearDiscriminantAnalysis"
):
    """Normal classes that share one covariance, and the axes that part them best."""

    _: KW_ONLY
    n_components: int | None = None

    coef_: Array = fitted()
    intercept_: Array = fitted()
    explained_variance_ratio_: Array = fitted()
    _projection: _native.Model = fitted()

    # The classifier would take missing cells, but the axes do not.
    _feature_checks = FEATURE_CHECKS | {"ensure_all_finite": True}

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        del settings["n_components"]
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        settings = {"n_components": self.n_components, "shrinkage": self.shrinkage}
        model = super()._learn(native, data)
        if self.priors is not None:
            native = _with_shares(data, self.priors).native(self._threads)
        projector = make_learner("LdaProjection", settings)
        self._projection = projector.fit(native, self._threads)[0]
        shares = self._projection.attributes()["explained_variance_ratio_"]
        self.explained_variance_ratio_, self._n_features_out = shares, len(shares)
        if (self.n_components or 0) > len(shares):
            raise ValueError(
                f"n_components is {self.n_components}, but must be at most {len(shares)}"
            )
        return model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        for name, table in zip(("coef_", "intercept_"), found["linear"]):
            found[name] = np.diff(table, axis=0) if len(table) == 2 else table

    def transform(self, X: MatrixLike) -> Array:
        """The rows on the axes, along which each class has variance 1."""
        rows = self._rows(X)
        return self._projection.ask("transform", rows, self._threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags


class QuadraticDiscriminantAnalysis(_Normals, rust="QuadraticDiscriminantAnalysis"):
    """Normal classes that each have their own covariance."""
