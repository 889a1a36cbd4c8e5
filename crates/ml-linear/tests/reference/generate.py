"""Writes linear.json: small problems with the answers of scikit-learn, statsmodels and SciPy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.linear_model import (
    ElasticNet,
    HuberRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    RidgeCV,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.model_selection import PredefinedSplit


def flat(values: ArrayLike) -> list[float]:
    return np.ravel(values).tolist()


def parameters(model: Any) -> dict[str, list[float]]:
    return {"coefficients": flat(model.coef_), "intercepts": flat(model.intercept_)}


def inference(fit: Any) -> list[float]:
    """Value, standard error, p-value and 90% interval of each parameter, the intercept first."""
    return flat(np.column_stack([fit.params, fit.bse, fit.pvalues, fit.conf_int(0.1)]))


def logistic(**settings: Any) -> LogisticRegression:
    return LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=1000, **settings)


def other_penalties_and_losses(
    x: Any, y: Any, classes: Any, weights: Any
) -> dict[str, Any]:
    exact = {"tol": 1e-13, "max_iter": 10**6}
    saga = {"solver": "saga", "C": 0.3, "random_state": 0, **exact}
    search = LassoCV(
        alphas=5, eps=0.01, cv=PredefinedSplit(np.arange(40) % 4), **exact
    ).fit(x, y)
    # SGD is compared on columns in the units that ours works in.
    moved = x - np.median(x, axis=0)
    standard = moved / np.sqrt((moved**2).sum(0) / (moved != 0).sum(0))
    long_run = {"alpha": 0.05, "tol": None, "max_iter": 50_000, "random_state": 0}
    fits = {
        "lasso": Lasso(0.45, **exact).fit(x, y, weights),
        "elastic_net": ElasticNet(0.2, l1_ratio=0.3, **exact).fit(x, y, weights),
        "lasso_cv": search,
        "l1_binary": LogisticRegression(l1_ratio=1, **saga).fit(
            x, classes > 0, weights
        ),
        "l1_multinomial": LogisticRegression(l1_ratio=0.6, **saga).fit(
            x, classes, weights
        ),
        "huber": HuberRegressor(alpha=0.5, **exact).fit(x, y, weights),
        "quantile": QuantileRegressor(quantile=0.7, alpha=0).fit(x, y, weights),
        "quantile_l1": QuantileRegressor(quantile=0.3, alpha=0.15).fit(x, y, weights),
        "poisson": PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-13).fit(
            x, np.abs(y), weights
        ),
    }
    hinge = SGDClassifier(**long_run).fit(standard, classes > 0)
    squared = SGDRegressor(**long_run).fit(standard, y)
    return {name: parameters(fit) for name, fit in fits.items()} | {
        "lasso_alphas": flat(search.alphas_),
        "mse_path": flat(search.mse_path_),
        "sgd_hinge": flat(hinge.decision_function(standard[:8])),
        "sgd_squared": flat(squared.predict(standard[:8])),
    }


def main() -> None:
    random = np.random.default_rng(0)
    x = (random.normal(size=(40, 3)) * [1, 5, 0.5] + [0, 10, 1]).round(2)
    y = (x @ [1, -0.2, 2] + random.normal(size=40)).round(2)
    classes = np.digitize(y + 2 * random.normal(size=40), [-1, 1])
    binary = np.minimum(classes, 1)
    weights = random.integers(1, 4, size=40).astype(float)
    alphas = [0.01, 1.0, 100.0]
    with_ones = sm.add_constant(x)
    reference = {
        "x": flat(x),
        "y": flat(y),
        "classes": flat(classes),
        "weights": flat(weights),
        "least_squares": parameters(LinearRegression().fit(x, y, weights)),
        "ridge": parameters(Ridge(alpha=3).fit(x, y, weights)),
        "ridge_through_origin": parameters(
            Ridge(alpha=3, fit_intercept=False).fit(x, y, weights)
        ),
        "leave_one_out": flat(
            RidgeCV(alphas, store_cv_results=True).fit(x, y).cv_results_.mean(0)
        ),
        "binary": parameters(logistic(C=0.5).fit(x, binary, weights)),
        "multinomial": parameters(logistic(C=0.5).fit(x, classes, weights)),
        "balanced": parameters(logistic(class_weight="balanced").fit(x, classes)),
        "least_squares_inference": inference(sm.OLS(y, with_ones).fit()),
        "logistic_inference": inference(sm.Logit(binary, with_ones).fit(disp=False)),
        "student": [
            [freedom, 2 * stats.t.sf(2.5, freedom), stats.t.ppf(0.975, freedom)]
            for freedom in [1, 7, 1999, 2000, 1e5, 5e6, 1e9]
        ],
    }
    reference |= other_penalties_and_losses(x, y, classes, weights)
    Path(__file__).with_name("linear.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
