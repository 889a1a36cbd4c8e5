"""Writes bayes.json: scikit-learn's generative classifiers on one small table."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import multivariate_normal
from sklearn import naive_bayes as nb
from sklearn.discriminant_analysis import (
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)

ROWS = 30
ASKED = 6


def main() -> None:
    random = np.random.default_rng(0)
    y = np.arange(ROWS) % 7 % 3
    x = random.poisson(1.5 + np.eye(3)[y] * 2).astype(float)
    weights = random.integers(1, 4, ROWS)
    copies = np.repeat(x, weights, axis=0), np.repeat(y, weights)
    learners = {
        "gaussian": nb.GaussianNB(),
        "multinomial": nb.MultinomialNB(),
        "bernoulli": nb.BernoulliNB(binarize=1),
        "categorical": nb.CategoricalNB(),
        "lda": LinearDiscriminantAnalysis(),
        "qda": QuadraticDiscriminantAnalysis(),
    }
    arrays = {"x": x, "y": y, "weights": weights}
    for name, learner in learners.items():
        arrays[name] = learner.fit(*copies).predict_proba(x[:ASKED])
    arrays["projection"] = learners["lda"].transform(x[:ASKED])
    arrays["ratios"] = learners["lda"].explained_variance_ratio_
    first = copies[0][copies[1] == 0][:, 1:]
    marginal = multivariate_normal(first.mean(axis=0), np.cov(first.T, ddof=0))
    arrays["marginal"] = marginal.logpdf(x[:ASKED, 1:])
    lists = {name: np.ravel(a).astype(float).tolist() for name, a in arrays.items()}
    Path(__file__).with_name("bayes.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
