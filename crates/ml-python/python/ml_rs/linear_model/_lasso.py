"""The lasso and the elastic net."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.model_selection import check_cv

from .. import _native
from .._base import Convex, Deterministic, Fitted, LinearRegressor, Seeded, make_learner
from .._data import Array, Data, Folds, Numbers


class _Sparse(LinearRegressor):
    _: KW_ONLY
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-7
    max_iter: int = 1000
    precompute: bool | str | Array = False
    selection: str = "cyclic"
    copy_X: bool = True


class _OnePenalty(Convex, Deterministic, _Sparse):
    alpha: float = 1.0

    _several_targets = True

    def _learn(self, native: Data, data: Data) -> _native.Model:
        if np.ndim(np.asarray(data.y)) == 1:
            return super()._learn(native, data)
        return make_learner("PerOutput", {}, self._learner(data)).fit(
            native, self._threads
        )[0]

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        if each := [own.attributes() for own in found.get("members", ())]:
            found["n_iter_"] = [own["n_iter_"] for own in each]
            for name in ("coef_", "intercept_"):
                found[name] = np.concatenate([own[name] for own in each])
        super()._arrange(found, data)

    @property
    def sparse_coef_(self) -> scipy.sparse.csr_matrix:
        """`coef_` as a sparse matrix."""
        return scipy.sparse.csr_matrix(self.coef_)


class Lasso(_OnePenalty, rust="Lasso"):
    """Least squares with a penalty on absolute coefficients, which makes some 0."""


class ElasticNet(_OnePenalty, rust="ElasticNet"):
    """Least squares with penalties on both absolute and squared coefficients."""

    _: KW_ONLY
    l1_ratio: float = 0.5


class _PathSearch(Seeded, _Sparse):
    _: KW_ONLY
    alphas: int | Numbers = 100
    eps: float | None = None
    cv: Folds = 5
    verbose: int = 0

    alpha_ = Fitted[float]()
    alphas_ = Fitted[Array]()
    mse_path_ = Fitted[Array]()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if isinstance(self.alphas, Integral):
            settings["n_alphas"] = settings.pop("alphas")
        if not isinstance(self.cv, Integral):
            del settings["cv"]
        return settings

    def _is_one_learner(self) -> bool:
        return isinstance(self.cv, Integral | None)

    def _variants(self) -> list[dict[str, Any]]:
        """The other settings to compare, each along its own path."""
        return [{}]

    def _learn(self, native: Data, data: Data) -> _native.Model:
        settings = self._used_settings(data)
        learners = [
            make_learner(self._rust_name, settings | v) for v in self._variants()
        ]
        if not isinstance(self.cv, Integral | None):
            rows = np.arange(data.rows.shape[0])
            splits = check_cv(self.cv).split(data.rows, data.y)
            indices = [
                (rows[train].tolist(), rows[test].tolist()) for train, test in splits
            ]
            learners = [learner.with_splits(indices) for learner in learners]
        return self._choose(
            [learner.fit(native, self._threads)[0] for learner in learners]
        )

    def _choose(self, models: list[_native.Model]) -> _native.Model:
        return models[0]


class LassoCV(_PathSearch, rust="LassoCv"):
    """The lasso with the penalty that has the least cross-validated squared error."""


class ElasticNetCV(_PathSearch, rust="ElasticNetCv"):
    """The elastic net with the penalty that has the least cross-validated error."""

    _: KW_ONLY
    l1_ratio: float | Numbers = 0.5

    l1_ratio_ = Fitted[float]()
    _paths = Fitted[dict[str, Array]]()

    _notes: ClassVar = {
        "l1_ratio": "The share of the penalty that is on absolute coefficients, or several to compare."
    }

    def _variants(self) -> list[dict[str, Any]]:
        if not np.size(self.l1_ratio):
            raise ValueError("l1_ratio is empty, but must have a share")
        return [{"l1_ratio": share} for share in np.ravel(self.l1_ratio)]

    def _settings(self, data: Data | None) -> dict[str, Any]:
        return super()._settings(data) | self._variants()[0]

    def _is_one_learner(self) -> bool:
        return np.size(self.l1_ratio) == 1 and super()._is_one_learner()

    def _choose(self, models: list[_native.Model]) -> _native.Model:
        each = [model.attributes() for model in models]
        best = int(np.argmin([own["mean_errors"].min() for own in each]))
        self.l1_ratio_ = float(np.ravel(self.l1_ratio)[best])
        names = (
            ["mse_path_", "alphas_"]
            if isinstance(self.alphas, Integral)
            else ["mse_path_"]
        )
        if len(each) > 1:
            self._paths = {
                name: np.array([own[name] for own in each]) for name in names
            }
        return models[best]

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["l1_ratio_"] = getattr(self, "l1_ratio_", self.l1_ratio)
        found.update(getattr(self, "_paths", {}))
