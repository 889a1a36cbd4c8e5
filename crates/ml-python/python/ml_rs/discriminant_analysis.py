"""Classifiers that take each class as a multivariate normal distribution."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar

from . import _native
from ._base import (
    Fitted,
    Transformer,
    WithDecisions,
    WithLogOdds,
    is_default,
    make_learner,
    refusal,
)
from ._data import FEATURE_CHECKS, Array, Data, MatrixLike, Numbers, native_rows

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
    covariance_estimator: Any = None
    solver: str = "svd"
    store_covariance: bool = False
    tol: float = 1e-4

    means_ = Fitted[Array]()
    priors_ = Fitted[Array]()

    _notes: ClassVar = {
        "covariance_estimator": "One of sklearn.covariance's, to use in place of shrinkage."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        is_shrunk = self.shrinkage is not None and not is_default(self, "shrinkage")
        if settings.pop("covariance_estimator") is not None and is_shrunk:
            raise refusal(
                self, "shrinkage", "it is given beside a covariance_estimator"
            )
        return settings

    def _is_one_learner(self) -> bool:
        return self.covariance_estimator is None

    def _estimated(self, data: Data) -> list[Array]:
        """What `covariance_estimator` makes of each class."""
        if data.weights is not None:
            raise refusal(self, "covariance_estimator", "it takes no sample_weight")
        each = (data.rows[data.y == k] for k in range(len(self.classes_)))
        return [clone(self.covariance_estimator).fit(rows).covariance_ for rows in each]

    def _with_covariances(
        self, model: _native.Model, covariances: list[Array]
    ) -> _native.Model:
        given = [native_rows(np.asarray(own, np.float64), 1) for own in covariances]
        changed: _native.Model = model.tell(
            "with_covariances", (), given, self._threads
        )
        return changed


class LinearDiscriminantAnalysis(
    Transformer, _Normals, rust="LinearDiscriminantAnalysis"
):
    """Normal classes that share one covariance, and the axes that part them best."""

    _: KW_ONLY
    n_components: int | None = None

    coef_ = Fitted[Array]()
    intercept_ = Fitted[Array]()
    explained_variance_ratio_ = Fitted[Array]()
    scalings_ = Fitted[Array]()
    xbar_ = Fitted[Array]()
    _projection = Fitted[_native.Model]()

    # The classifier would take missing cells, but the axes do not.
    _feature_checks = FEATURE_CHECKS | {"ensure_all_finite": True}

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        del settings["n_components"]
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        settings = {"n_components": self.n_components, "shrinkage": self.shrinkage}
        model = super()._learn(native, data)
        if self.covariance_estimator is not None:
            priors = model.attributes()["priors_"]
            return self._with_covariances(
                model, [np.tensordot(priors, self._estimated(data), 1)]
            )
        # This checks the settings' types, whichever way the axes are found.
        projector = make_learner("LdaProjection", settings)
        if self.priors is None:
            asked = self.n_components
            count = len(self.classes_) if asked is None else asked
            self._projection = model.tell("projection", (count,), (), self._threads)
        else:
            native = _with_shares(data, self.priors).native(self._threads)
            self._projection = projector.fit(native, self._threads)[0]
        found = self._projection.attributes()
        shares, self.scalings_, self.xbar_ = (
            found[name] for name in ("explained_variance_ratio_", "scalings_", "xbar_")
        )
        self.explained_variance_ratio_, self._n_features_out = shares, len(shares)
        if (self.n_components or 0) > len(shares):
            raise ValueError(
                f"n_components is {self.n_components}, but must be at most {len(shares)}"
            )
        return model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        for name, table in zip(("coef_", "intercept_"), found["linear"]):
            found[name] = np.diff(table, axis=0) if len(table) == 2 else table

    @property
    def covariance_(self) -> Array:
        """The covariance that the classes share."""
        return np.asarray(self._tell("covariances")[0])

    def transform(self, X: MatrixLike) -> Array:
        """The rows on the axes, along which each class has variance 1."""
        rows = self._rows(X)
        if not hasattr(self, "_projection"):
            raise ValueError(
                "this fit has no axes: it had a covariance_estimator, or an ensemble made it"
            )
        return self._projection.ask("transform", rows, self._threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags


class QuadraticDiscriminantAnalysis(_Normals, rust="QuadraticDiscriminantAnalysis"):
    """Normal classes that each have their own covariance."""

    _: KW_ONLY
    reg_param: float = 0.0

    _notes: ClassVar = {
        "reg_param": "The share of each covariance that the identity replaces."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if check_scalar(
            settings.pop("reg_param"), "reg_param", Real, min_val=0, max_val=1
        ):
            settings["shrinkage"] = (
                None if is_default(self, "shrinkage") else self.shrinkage
            )
        return settings

    def _is_one_learner(self) -> bool:
        return not self.reg_param and super()._is_one_learner()

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model = super()._learn(native, data)
        if self._is_one_learner():
            return model
        if self.covariance_estimator is None:
            each = model.tell("covariances", (), (), self._threads)
        else:
            each = self._estimated(data)
        share, identity = self.reg_param, np.eye(self.n_features_in_)
        return self._with_covariances(
            model, [(1 - share) * own + share * identity for own in each]
        )

    @property
    def covariance_(self) -> list[Array]:
        """The covariance of each class."""
        return list(self._tell("covariances"))

    @property
    def scalings_(self) -> list[Array]:
        """The variance of each class along its principal axes, largest first."""
        return [np.linalg.eigvalsh(own)[::-1] for own in self.covariance_]

    @property
    def rotations_(self) -> list[Array]:
        """The principal axes of each class, as columns."""
        return [np.linalg.eigh(own)[1][:, ::-1] for own in self.covariance_]
