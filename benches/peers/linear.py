"""Linear models."""

from typing import Any

import numpy as np
from harness import THREADS, Array, Arrays, Stopwatch, peer, scikit_learn_and_onedal


def parameters(model: Any) -> Array:
    return np.concatenate([np.ravel(model.coef_), np.ravel(model.intercept_)])


@scikit_learn_and_onedal("logistic")
def logistic(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.linear_model import LogisticRegression

    learner = LogisticRegression(max_iter=1000)
    return parameters(watch.time(lambda: learner.fit(data["x"], data["y"])))


@peer("logistic", "scikit-learn Newton-CG")
def logistic_newton(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.linear_model import LogisticRegression

    learner = LogisticRegression(solver="newton-cg")
    return parameters(watch.time(lambda: learner.fit(data["x"], data["y"])))


@scikit_learn_and_onedal("ridge")
def ridge(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.linear_model import Ridge

    return parameters(watch.time(lambda: Ridge().fit(data["x"], data["y"])))


@peer("lasso", "scikit-learn")
def lasso(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    folds = PredefinedSplit(np.arange(len(data["y"])) % 5)
    learner = LassoCV(alphas=50, eps=0.01, cv=folds, n_jobs=THREADS)
    return watch.time(lambda: learner.fit(data["x"], data["y"])).mse_path_.mean(axis=1)
