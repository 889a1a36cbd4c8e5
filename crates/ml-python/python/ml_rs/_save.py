"""A fitted estimator or pipeline as a model file."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import _native, _steps
from ._auto import AutoClassifier, AutoRegressor
from ._base import Estimator
from ._tables import Path, as_texts


def save(fitted: Any, path: Path) -> None:
    """Writes a fitted estimator or pipeline as a file that `load`, `ml predict` and Rust read.

    A pipeline's last step must be ours. Its others may be ours, or scikit-learn's usual
    imputers, scalers, encoders, selectors and `ColumnTransformer`. Of a fitted search, the
    file holds the `best_estimator_`. The file finds its columns by the names that they had
    in the fit, or else as x0, x1 and so on.
    """
    *steps, last = _flattened(fitted)
    if isinstance(last, AutoClassifier | AutoRegressor):
        if steps:
            raise _steps.refusal(
                last, "it prepares the columns itself, so no step can come first"
            )
        check_is_fitted(last)
        last.training_.save(path)
        return
    estimator = _savable(last)
    model, columns = (
        _pipeline(steps, estimator)
        if steps
        else (estimator._model, _columns(estimator))
    )
    _native.save(type(estimator).__name__, model, columns, _targets(estimator), path)


def _flattened(fitted: Any) -> list[Any]:
    """Its steps in order, without those that change nothing."""
    if hasattr(fitted, "best_estimator_"):
        return _flattened(fitted.best_estimator_)
    if type(fitted) is not Pipeline:
        return [fitted]
    steps = [
        own for _, own in fitted.steps if own is not None and not isinstance(own, str)
    ]
    return [own for step in steps for own in _flattened(step)] or [fitted]


def _pipeline(
    steps: list[Any], last: Estimator
) -> tuple[_native.Model, list[tuple[str, str, list[str]]]]:
    first = steps[0]
    if not hasattr(first, "n_features_in_"):
        # This names the fault if it is of an unknown kind, or not fitted.
        _steps.convert(first, [_steps.Input("x0")])
    numbered = [f"x{j}" for j in range(first.n_features_in_)]
    inputs = [
        _steps.Input(name) for name in getattr(first, "feature_names_in_", numbered)
    ]
    convert_first: Callable[[_steps.Columns], _steps.Step] = partial(
        _steps.convert, first
    )
    if type(first) is ColumnTransformer and hasattr(first, "feature_names_in_"):
        # The file must not ask for the columns that are dropped.
        parts = _steps.branches(first)
        used = {
            j: at for at, j in enumerate(sorted({j for *_, own in parts for j in own}))
        }
        parts = [(name, step, [used[j] for j in own]) for name, step, own in parts]
        inputs = [inputs[j] for j in used]
        convert_first = partial(_steps.side_by_side, first, parts)
    # Late steps tell things of the inputs that early ones need, so the first pass only finds those out.
    for _ in range(2):
        start = convert_first(inputs)
        rest = _steps.in_turn(steps[1:], start.outputs)
    model = _steps.joined([start.node, rest.node, _steps.own_model(last, rest.outputs)])
    assert model is not None
    if mixed := [own.name for own in inputs if own.texts and own.is_quantity]:
        raise TypeError(
            f"the pipeline cannot be saved: it takes {mixed} both as text and as numbers"
        )
    # The last step has float32 only if all columns had it from the start.
    numbers = (
        "float32"
        if len(last._encoding.narrow) == last.n_features_in_
        else "numbers or flags"
    )
    kinds = ("exact categories" if own.texts else numbers for own in inputs)
    return model, [
        (own.name, kind, list(own.texts)) for own, kind in zip(inputs, kinds)
    ]


def _savable(fitted: Any) -> Estimator:
    name = type(fitted).__name__
    if hasattr(fitted, "refit") and not isinstance(fitted, Estimator):
        raise ValueError(f"this {name} has no best_estimator_; fit it with refit=True")
    if not isinstance(fitted, Estimator):
        raise TypeError(
            f"{type(fitted).__module__}.{name} is not an ml_rs estimator, so it cannot be "
            "saved; fit one of ml_rs's, or call .save(path) on what train or load gave"
        )
    check_is_fitted(fitted)
    if reason := fitted._unsavable():
        raise _steps.refusal(fitted, reason)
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
