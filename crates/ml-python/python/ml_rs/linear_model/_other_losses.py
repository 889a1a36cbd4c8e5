"""Linear regression of medians, quantiles and counts."""

from dataclasses import KW_ONLY
from typing import Any

from sklearn.metrics import d2_tweedie_score

from .. import _native
from .._base import Convex, Fitted, LinearRegressor
from .._data import Array, Data, MatrixLike, Numbers


class HuberRegressor(Convex, LinearRegressor, rust="HuberRegressor"):
    """Linear regression that outlying targets barely move."""

    _: KW_ONLY
    epsilon: float = 1.35
    alpha: float | None = None
    fit_intercept: bool = True
    tol: float = 1e-12
    max_iter: int = 1000

    scale_ = Fitted[float]()
    outliers_ = Fitted[Array]()

    def _learn(self, native: Data, data: Data) -> _native.Model:
        model, self.scale_ = self._learner(data).fit(native, self._threads)
        residuals = model.ask("predict", native.rows, self._threads) - data.y
        self.outliers_ = abs(residuals) > self.epsilon * self.scale_
        return model


class QuantileRegressor(LinearRegressor, rust="QuantileRegressor"):
    """Linear regression of a quantile of the target."""

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 0.0
    fit_intercept: bool = True
    tol: float = 1e-10
    max_iter: int = 500
    solver: str = "highs"
    solver_options: dict[str, Any] | None = None


class PoissonRegressor(Convex, LinearRegressor, rust="PoissonRegressor"):
    """Regression of counts or rates, whose logarithm is linear."""

    _: KW_ONLY
    alpha: float = 1.0
    fit_intercept: bool = True
    tol: float = 1e-10
    max_iter: int = 100
    solver: str = "lbfgs"
    verbose: int = 0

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
