"""Writes ranking.json: scikit-learn's values for a few lists of graded rows."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

rng = np.random.default_rng(0)
groups = rng.permutation(np.repeat(np.arange(8), [2, 3, 4, 5, 6, 6, 6, 6]))
truth = rng.choice([0, 0, 0, 1, 2, 4], len(groups)) * (groups != 2)
scores = rng.integers(4, size=len(groups))
lists = [(truth[groups == g], scores[groups == g]) for g in range(8)]
lists = [(y, s) for y, s in lists if y.any()]


def over_tied_orders(metric: Any) -> float:
    """The mean over the lists, and over every way to break their ties."""

    def of_list(y: Any, s: Any) -> Any:
        orders = np.array(list(itertools.permutations(range(len(y)))))
        return np.mean([metric(y > 0, s + order / 10) for order in orders])

    return float(np.mean([of_list(y, s) for y, s in lists]))


reference = {
    "truth": truth.tolist(),
    "scores": scores.tolist(),
    "groups": groups.tolist(),
    "expected": [
        *(
            np.mean([metrics.ndcg_score([2**y - 1], [s], k=k) for y, s in lists])
            for k in (1, 3, 10)
        ),
        over_tied_orders(metrics.average_precision_score),
        over_tied_orders(lambda y, s: 1 / (s >= s[y].max()).sum()),
    ],
}
Path(__file__).with_name("ranking.json").write_text(json.dumps(reference) + "\n")
