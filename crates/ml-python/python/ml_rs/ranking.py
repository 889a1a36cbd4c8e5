"""Metrics of how scores order the rows of each group, from 0 to 1.

`y_true` has grades of at least 0, and a row is relevant if its grade is above 0. `qid` has
the group of each row. Rows with equal scores count as the mean over all their orders, and
a group without a relevant row is left out.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import assert_all_finite, column_or_1d

from . import _native
from ._data import Array, Numbers

__all__ = ["mean_average_precision", "mean_reciprocal_rank", "ndcg"]


def ndcg(y_true: Numbers, y_score: Numbers, qid: Any, k: int = 10) -> float:
    """The mean NDCG of the top `k` rows, where a row gains 2 ** grade - 1."""
    return _mean("ndcg", max(k, 0), y_true, y_score, qid)


def mean_average_precision(y_true: Numbers, y_score: Numbers, qid: Any) -> float:
    """The mean over the groups of the precision down to each relevant row."""
    return _mean("average_precision", 0, y_true, y_score, qid)


def mean_reciprocal_rank(y_true: Numbers, y_score: Numbers, qid: Any) -> float:
    """The mean over the groups of 1 over the place of the first relevant row."""
    return _mean("reciprocal_rank", 0, y_true, y_score, qid)


def _mean(name: str, k: int, y_true: Numbers, y_score: Numbers, qid: Any) -> float:
    truth, scores = (column_or_1d(own, dtype=np.float64) for own in (y_true, y_score))
    return _native.ranking_metric((name, k), truth, scores, _groups(qid))


def _groups(qid: Any) -> Array:
    labels = column_or_1d(qid)
    assert_all_finite(labels, input_name="qid")
    return np.unique(labels, return_inverse=True)[1].astype(np.uintp)
