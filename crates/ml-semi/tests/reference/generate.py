"""Writes semi.json: scikit-learn's semi-supervised learners on the same graph."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import semi_supervised as semi
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph

ROWS = 30


def symmetric_graph(x: Any, _same: Any) -> Any:
    chosen = kneighbors_graph(x, 4).toarray()
    return (chosen + chosen.T) / 2


def main() -> None:
    random = np.random.default_rng(0)
    classes = np.arange(ROWS) % 3
    x = (random.normal(size=(ROWS, 2)) + 2 * np.eye(3, 2)[classes]).round(3)
    y = np.where(np.arange(ROWS) < 9, classes, -1)
    exact = {"kernel": symmetric_graph, "max_iter": 100_000, "tol": 1e-12}
    spreading = semi.LabelSpreading(alpha=0.9, **exact).fit(x, y)
    propagation = semi.LabelPropagation(**exact).fit(x, y)
    logistic = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    self_training = semi.SelfTrainingClassifier(logistic).fit(x, y)
    arrays = {
        "x": x,
        "y": y,
        "spreading": spreading.label_distributions_,
        "propagation": propagation.label_distributions_,
        "adopted": self_training.transduction_,
        "self_training": self_training.predict_proba(x[:4]),
    }
    lists = {name: np.ravel(a).astype(float).tolist() for name, a in arrays.items()}
    Path(__file__).with_name("semi.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
