"""Writes svm.json: small problems with scikit-learn's answers, and its accuracy on MNIST.

The variable ML_RS_DATA must name the folder that holds mnist_5k.csv.gz.
"""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM


def flat(values: ArrayLike) -> list[float]:
    return np.ravel(values).tolist()


def mnist() -> dict[str, float]:
    """Every fourth row is held out."""
    path = Path(os.environ["ML_RS_DATA"]) / "mnist_5k.csv.gz"
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    x, y, test = table[:, :-1], table[:, -1], np.arange(len(table)) % 4 == 3
    gamma = 1 / (x.shape[1] * x[~test].var())
    model = SVC(gamma=gamma).fit(x[~test], y[~test])
    return {"gamma": gamma, "accuracy": model.score(x[test], y[test])}


def main() -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3)).round(2)
    y = (x @ [1, -0.5, 0.3] + np.sin(2 * x[:, 0]) + random.normal(size=40) / 2).round(2)
    classes = np.digitize(y + random.normal(size=40), [-0.7, 0.7])
    weights = random.integers(1, 4, size=40).astype(float)
    queries = x[:6] + 0.25
    reference: dict[str, object] = {
        "x": flat(x),
        "y": flat(y),
        "classes": flat(classes),
        "weights": flat(weights),
        "mnist": mnist(),
    }
    for kernel, gamma in [
        ("linear", 1),
        ("poly", 0.3),
        ("rbf", 0.4),
        ("sigmoid", 0.02),
    ]:
        shared = {"kernel": kernel, "gamma": gamma, "coef0": 0.2, "tol": 1e-9}
        svc = SVC(C=2, decision_function_shape="ovo", **shared).fit(x, classes, weights)
        svr = SVR(C=2, epsilon=0.2, **shared).fit(x, y, weights)
        one_class = OneClassSVM(nu=0.33, **shared).fit(x + 1, sample_weight=weights)
        reference[kernel] = {
            "gamma": gamma,
            "svc": flat(-svc.decision_function(queries)),
            "svr": flat(svr.predict(queries)),
            "one_class": flat(-one_class.decision_function(queries + 1)),
        }
    # Without an intercept, which liblinear would penalise.
    linear = {"C": 0.5, "fit_intercept": False, "tol": 1e-10, "max_iter": 10**7}
    for loss in ["hinge", "squared_hinge"]:
        svc = LinearSVC(loss=loss, random_state=0, **linear)
        reference[loss] = flat(svc.fit(x, classes, weights).coef_)
    for loss in ["epsilon_insensitive", "squared_epsilon_insensitive"]:
        svr = LinearSVR(loss=loss, epsilon=0.2, random_state=0, **linear)
        reference[loss] = flat(svr.fit(x, y, weights).coef_)
    Path(__file__).with_name("svm.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
