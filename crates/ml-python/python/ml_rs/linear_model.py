"""Linear and logistic models. Their defaults converge on unscaled columns."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import BaseCrossValidator, check_cv

from . import _native
from ._base import (
    Deterministic,
    LinearClassifier,
    LinearRegressor,
    Seeded,
    WithLogOdds,
    fitted,
)
from ._data import Array, ClassWeight, Data, MatrixLike, Numbers

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
]


class _LeastSquares(LinearRegressor):
    _: KW_ONLY
    fit_intercept: bool = True
    tol: float = 1e-10
    max_iter: int = 10_000

    _several_targets = True


class LinearRegression(_LeastSquares, rust="LinearRegression"):
    """Ordinary least squares. Of equally good coefficients it takes the shortest."""

    rank_: int | None = fitted()


class Ridge(Deterministic, _LeastSquares, rust="Ridge"):
    """Least squares with a penalty on squared coefficients."""

    alpha: float = 1.0


class RidgeCV(LinearRegressor, rust="RidgeCv"):
    """Ridge regression with the penalty that has the least leave-one-out error."""

    alphas: Numbers | None = None
    _: KW_ONLY
    fit_intercept: bool = True

    alpha_: float = fitted()
    best_score_: float = fitted()

    _several_targets = True


class _Sparse(LinearRegressor):
    _: KW_ONLY
    fit_intercept: bool = True
    tol: float = 1e-7
    max_iter: int = 1000


class Lasso(Deterministic, _Sparse, rust="Lasso"):
    """Least squares with a penalty on absolute coefficients, which makes some 0."""

    alpha: float = 1.0


class ElasticNet(Deterministic, _Sparse, rust="ElasticNet"):
    """Least squares with penalties on both absolute and squared coefficients."""

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5


class _PathSearch(Seeded, _Sparse):
    _: KW_ONLY
    alphas: int | Numbers = 100
    eps: float | None = None
    cv: int | BaseCrossValidator | Iterable[tuple[Any, Any]] | None = 5

    alpha_: float = fitted()
    alphas_: Array = fitted()
    mse_path_: Array = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if isinstance(self.alphas, Integral):
            settings["n_alphas"] = settings.pop("alphas")
        if not isinstance(self.cv, Integral):
            del settings["cv"]
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        if self.cv is None or isinstance(self.cv, Integral):
            return super()._learn(native, data)
        rows = np.arange(data.rows.shape[0])
        splits = check_cv(self.cv).split(data.rows, data.y)
        indices = [
            (rows[train].tolist(), rows[test].tolist()) for train, test in splits
        ]
        learner = self._learner(data).with_splits(indices)
        return learner.fit(native, self._threads)[0]


class LassoCV(_PathSearch, rust="LassoCv"):
    """The lasso with the penalty that has the least cross-validated squared error."""


class ElasticNetCV(_PathSearch, rust="ElasticNetCv"):
    """The elastic net with the penalty that has the least cross-validated error."""

    _: KW_ONLY
    l1_ratio: float = 0.5

    l1_ratio_: float = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["l1_ratio_"] = self.l1_ratio


class HuberRegressor(LinearRegressor, rust="HuberRegressor"):
    """Linear regression that outlying targets barely move."""

    _: KW_ONLY
    epsilon: float = 1.35
    alpha: float | None = None
    fit_intercept: bool = True
    tol: float = 1e-12
    max_iter: int = 1000


class QuantileRegressor(LinearRegressor, rust="QuantileRegressor"):
    """Linear regression of a quantile of the target."""

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 0.0
    fit_intercept: bool = True
    tol: float = 1e-10
    max_iter: int = 500


class PoissonRegressor(LinearRegressor, rust="PoissonRegressor"):
    """Regression of counts or rates, whose logarithm is linear."""

    _: KW_ONLY
    alpha: float = 1.0
    fit_intercept: bool = True
    tol: float = 1e-10
    max_iter: int = 100

    def score(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> float:
        """The share of the Poisson deviance that the predictions explain."""
        found = self.predict(X)
        return float(d2_tweedie_score(y, found, sample_weight=sample_weight, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class LogisticRegression(
    Deterministic, WithLogOdds, LinearClassifier, rust="LogisticRegression"
):
    """Logistic regression, which is multinomial for more than two classes."""

    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    tol: float = 1e-10
    max_iter: int = 1000

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["n_iter_"] = np.array([found["n_iter_"]])


class _Descent(Seeded):
    _: KW_ONLY
    alpha: float = 1e-4
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    eta0: float = 0.5
    tol: float = 1e-4
    n_iter_no_change: int = 5
    max_iter: int = 1000


class SGDClassifier(_Descent, LinearClassifier, rust="SgdClassifier"):
    """A linear classifier by averaged stochastic descent, which standardises inside."""

    loss: str = "hinge"
    _: KW_ONLY
    class_weight: ClassWeight = None


class SGDRegressor(_Descent, LinearRegressor, rust="SgdRegressor"):
    """Linear regression by averaged stochastic descent, which standardises inside."""

    loss: str = "squared_error"
    _: KW_ONLY
    epsilon: float | None = None

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["coef_"] = found["coef_"][0]
