"""A fitted estimator as a model file."""

from datetime import date, timedelta
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._base import Estimator
from ._tables import Path, as_texts


def save(fitted: Any, path: Path) -> None:
    """Writes a fitted estimator as a file that `load`, `ml predict` and Rust read.

    The file finds its columns by the names that they had in the fit, or else as x0, x1
    and so on. Of a fitted scikit-learn search, it holds the `best_estimator_`.
    """
    estimator = _savable(fitted)
    columns, targets = _columns(estimator), _targets(estimator)
    _native.save(type(estimator).__name__, estimator._model, columns, targets, path)


def _savable(fitted: Any) -> Estimator:
    name = type(fitted).__name__
    if hasattr(fitted, "best_estimator_"):
        return _savable(fitted.best_estimator_)
    if hasattr(fitted, "refit"):
        raise ValueError(f"this {name} has no best_estimator_; fit it with refit=True")
    if isinstance(fitted, Pipeline):
        raise TypeError(
            "a Pipeline cannot be saved, because a model file cannot hold scikit-learn's "
            "steps; use ml_rs.train, which prepares the columns itself, or pickle it"
        )
    if not isinstance(fitted, Estimator):
        raise TypeError(
            f"{type(fitted).__module__}.{name} is not an ml_rs estimator, so it cannot be "
            "saved; fit one of ml_rs's, or call .save(path) on what train or load gave"
        )
    check_is_fitted(fitted)
    if not getattr(fitted, "novelty", True):
        raise ValueError(f"{name} judges new rows only with novelty=True; fit it so")
    if not fitted._model.n_outputs():
        raise ValueError(
            f"{name} has no prediction for new rows, so it cannot be a model file; "
            "pickle it, or fit an estimator that has predict or transform"
        )
    return fitted


def _columns(estimator: Estimator) -> list[tuple[str, str, list[str]]]:
    encoding, width = estimator._encoding, estimator.n_features_in_
    kinds = dict.fromkeys(encoding.narrow, "float32")
    kinds |= dict.fromkeys(encoding.flags, "flags") | encoding.times
    kinds |= dict.fromkeys(encoding.levels, "categories")
    return [
        (name, kinds.get(j, "numbers"), _spelled(encoding.levels.get(j, [])))
        for j, name in enumerate(encoding.names or [f"x{j}" for j in range(width)])
    ]


def _spelled(values: list[Any]) -> list[str]:
    """Categories as a frame's cells reach a model file."""
    types = {float: "f8", date: "M8[us]", timedelta: "m8[us]"}
    shared = (t for k, t in types.items() if all(isinstance(v, k) for v in values))
    return as_texts(np.array(values, dtype=next(shared, "O")))


def _targets(estimator: Any) -> list[tuple[str, list[str] | None]]:
    each: list[list[str] | None]
    if is_classifier(estimator):
        classes = estimator.classes_
        classes = classes if isinstance(classes, list) else [classes]
        each = [[str(label) for label in own] for own in classes]
    elif is_regressor(estimator):
        each = [None] * estimator._model.n_outputs()
    else:
        return []
    numbered = [f"target_{j}" for j in range(1, len(each) + 1)]
    names = estimator._encoding.targets or (numbered if len(each) > 1 else ["target"])
    return list(zip(names, each))
