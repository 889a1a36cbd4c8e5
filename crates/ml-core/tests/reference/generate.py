"""Writes risk.json: linear fits by scikit-learn, whose objectives are empirical risks."""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge

ROWS = 40
ALPHA = 0.1


def main() -> None:
    random = np.random.default_rng(0)
    x = (random.normal(size=(ROWS, 2)) * [1, 30] + [0, 200]).round(2)
    y = (x @ [2, 0.05] + random.normal(size=ROWS)).round(2)
    high = y + random.normal(size=ROWS) > np.median(y)
    logistic = LogisticRegression(
        C=1 / (ALPHA * ROWS), solver="newton-cholesky", tol=1e-12
    )
    fits = {
        "squared": Ridge(alpha=ALPHA * ROWS).fit(x, y),
        "logistic": logistic.fit(x, high),
        "quantile": QuantileRegressor(quantile=0.8, alpha=0).fit(x, y),
    }
    reference = {"x": x.ravel().tolist(), "y": y.tolist(), "high": high.tolist()}
    for name, fit in fits.items():
        reference[name] = np.append(fit.coef_, fit.intercept_).tolist()
    Path(__file__).with_name("risk.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
