"""Columns of categories, as codes that are the same at every later call."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from ._data import FEATURE_CHECKS, Array, MatrixLike

CategoricalFeatures: TypeAlias = Sequence[int | str | bool] | Array | str | None
Levels: TypeAlias = dict[int, Array]


def _is_pandas(X: MatrixLike) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns")


def _table(X: MatrixLike) -> Any:
    if scipy.sparse.issparse(X):
        raise ValueError("categorical_features needs a dense X, not a sparse one")
    return X if _is_pandas(X) else check_array(X, **FEATURE_CHECKS)


def _columns(X: Any, chosen: Array) -> list[int]:
    width = X.shape[1]
    if chosen.dtype.kind == "b" and chosen.shape == (width,):
        return np.flatnonzero(chosen).tolist()
    names = list(
        range(width) if chosen.dtype.kind in "iu" else getattr(X, "columns", [])
    )
    if chosen.ndim != 1 or any(name not in names for name in chosen.tolist()):
        raise ValueError(
            f"categorical_features is {chosen.tolist()!r}, but must be 'from_dtype', "
            f"None, or the indices, names or mask of some of the {width} columns"
        )
    return sorted({names.index(name) for name in chosen.tolist()})


def find_levels(X: MatrixLike, categorical_features: CategoricalFeatures) -> Levels:
    """The distinct values of each category column, in sorted order."""
    if categorical_features is None:
        return {}
    if isinstance(categorical_features, str) and categorical_features == "from_dtype":
        types = X.dtypes if _is_pandas(X) else []
        columns = [j for j, dtype in enumerate(types) if dtype.name == "category"]
    else:
        X = _table(X)
        columns = _columns(X, np.asarray(categorical_features))
    if _is_pandas(X):
        return {j: np.unique(np.asarray(X.iloc[:, j].dropna())) for j in columns}
    return {j: np.unique(X[~np.isnan(X[:, j]), j]) for j in columns}


def encode(X: MatrixLike, levels: Levels) -> MatrixLike:
    """A copy with codes for categories, and NaN for those that are not known."""
    if not levels:
        return X
    X = _table(X)
    if max(levels) >= X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features, but needs column {max(levels)}")
    X = X.copy()
    for j, known in levels.items():
        codes = {level: code for code, level in enumerate(known.tolist())}
        cells = np.asarray(X.iloc[:, j] if _is_pandas(X) else X[:, j]).tolist()
        column = np.array([codes.get(cell, np.nan) for cell in cells], dtype=np.float64)
        if _is_pandas(X):
            X.isetitem(j, column)
        else:
            X[:, j] = column
    return X
