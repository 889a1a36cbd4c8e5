"""Writes isolation.json: the scores of a large isolation forest from scikit-learn."""

import json
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest


def main() -> None:
    x = np.random.default_rng(0).standard_t(3, size=(60, 2)).round(3)
    forest = IsolationForest(n_estimators=4000, max_samples=32, random_state=0).fit(x)
    scores = -forest.score_samples(x).round(4)
    reference = {"x": x.ravel().tolist(), "scores": scores.tolist()}
    Path(__file__).with_name("isolation.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
