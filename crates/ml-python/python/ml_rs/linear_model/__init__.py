"""Linear and logistic models. Their defaults converge on unscaled columns."""

from ._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
from ._least_squares import LinearRegression, Ridge, RidgeCV
from ._logistic import LogisticRegression, LogisticRegressionCV
from ._other_losses import HuberRegressor, PoissonRegressor, QuantileRegressor
from ._sgd import SGDClassifier, SGDRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
]
