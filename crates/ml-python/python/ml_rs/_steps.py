"""Fitted scikit-learn steps as steps of a model file, which compute the same.

A file reads a column of text as codes, so each step is followed together with the input
columns whose codes it is given. Encoders are not rebuilt from their settings: each is asked
what it makes of every category, of a missing cell and of an unknown one.
"""

import copy
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._base import Estimator, Transformer, make_learner
from ._data import Data, plain

NAN = float("nan")
SAME = ("same", ())
IS_MISSING: tuple[Any, ...] = ([], 1.0, 0.0)


@dataclass(eq=False)
class Input:
    """A column of the file. It holds text if any step has named a text in it."""

    name: str
    texts: dict[str, int] = field(default_factory=dict)
    is_quantity: bool = False
    is_missing_as_none: bool = False
    """Whether the fit had None for a missing cell, which an imputer of NaN passes over."""

    def code(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))


Columns = Sequence[Input | None]
"""For each column, the input that it still is, or None for a number that a step has made."""


class Step(NamedTuple):
    """What a step is in the file, unless it changes nothing, and the columns that it gives."""

    node: _native.Model | None
    outputs: Columns


def refusal(step: Any, reason: str) -> TypeError:
    return TypeError(f"{type(step).__name__} cannot be saved: {reason}")


def convert(step: Any, columns: Columns) -> Step:
    if step is None or isinstance(step, str):
        return Step(None, columns)
    if isinstance(step, Transformer):
        return Step(own_model(step, columns), [None] * step._n_features_out)
    if isinstance(step, SelectorMixin):
        kept = step.get_support(indices=True).tolist()
        node = _native.column_map(len(columns), [(j, SAME) for j in kept])
        return Step(node, [columns[j] for j in kept])
    # A subclass may transform in its own way.
    if type(step) not in _CONVERTERS:
        known = ", ".join(sorted(cls.__name__ for cls in _CONVERTERS))
        raise refusal(
            step,
            f"a model file holds only ml_rs's steps, feature selectors, and {known}",
        )
    if type(step) is not pipeline.Pipeline:
        check_is_fitted(step)
    return _CONVERTERS[type(step)](step, columns)


def joined(nodes: Iterable[_native.Model | None]) -> _native.Model | None:
    """One after another."""
    present = [node for node in nodes if node is not None]
    return (
        reduce(lambda rest, first: _native.chain(first, rest), present[::-1])
        if present
        else None
    )


def in_turn(steps: Iterable[Any], columns: Columns) -> Step:
    nodes = []
    for step in steps:
        node, columns = convert(step, columns)
        nodes.append(node)
    return Step(joined(nodes), columns)


def own_model(estimator: Estimator, columns: Columns) -> _native.Model:
    """The model of an ml_rs estimator, after what it does to a frame's categories."""
    check_is_fitted(estimator)
    if reason := estimator._unsavable():
        raise refusal(estimator, reason)
    encoding = estimator._encoding
    if encoding.times:
        raise refusal(estimator, "it takes dates or durations from a pipeline")
    _as_quantities([own for j, own in enumerate(columns) if j not in encoding.levels])
    if not encoding.levels:
        return estimator._model
    maps: list[Any] = [SAME] * len(columns)
    for j, levels in encoding.levels.items():
        keys = [_key(estimator, columns[j], level) for level in levels]
        maps[j] = (sorted(zip(keys, range(len(keys)))), NAN, NAN)
    return _native.chain(
        _native.column_map(len(maps), list(enumerate(maps))), estimator._model
    )


def _as_quantities(columns: Columns) -> Columns:
    for column in filter(None, columns):
        column.is_quantity = True
    return [None] * len(columns)


def _is_missing(value: Any) -> bool:
    return (
        value is None
        or str(value) in ("nan", "<NA>", "NaT")
        and not isinstance(value, str)
    )


def _key(step: Any, column: Input | None, value: Any) -> float:
    """The number that stands for `value` in this column."""
    value = plain(value)
    if isinstance(value, str) and column is not None:
        return column.code(value)
    if not isinstance(value, int | float) or float(value) != value:
        raise refusal(
            step, f"a model file has no category like {value!r} in that place"
        )
    _as_quantities([column])
    return float(value)


def _each(columns: Columns, maps: Iterable[Any]) -> Step:
    """A function of each column of numbers."""
    return Step(
        _native.column_map(len(columns), list(enumerate(maps))), _as_quantities(columns)
    )


def _scaled(columns: Columns, centers: Any, scales: Any) -> Step:
    centers = np.zeros(len(columns)) if centers is None else np.nan_to_num(centers)
    scales = np.ones(len(columns)) if scales is None else np.nan_to_num(scales, nan=1)
    return Step(_native.scaler(list(zip(centers, scales))), _as_quantities(columns))


def _clipped(first: Step, low: float, high: float) -> Step:
    clip = _each(first.outputs, [("clip", (low, high))] * len(first.outputs))
    return Step(joined([first.node, clip.node]), clip.outputs)


def _standard(step: Any, columns: Columns) -> Step:
    return _scaled(columns, step.mean_ if step.with_mean else None, step.scale_)


def _max_abs(step: Any, columns: Columns) -> Step:
    scaled = _scaled(columns, None, step.scale_)
    return _clipped(scaled, -1, 1) if step.clip else scaled


def _min_max(step: Any, columns: Columns) -> Step:
    scaled = _each(columns, (("linear", own) for own in zip(step.scale_, step.min_)))
    return _clipped(scaled, *step.feature_range) if step.clip else scaled


def _power(step: Any, columns: Columns) -> Step:
    node, outputs = _each(columns, ((step.method, [power]) for power in step.lambdas_))
    scaler = _standard(step._scaler, outputs).node if step.standardize else None
    return Step(joined([node, scaler]), outputs)


def _binarizer(step: Any, columns: Columns) -> Step:
    return _each(
        columns, [("bin", [np.nextafter(step.threshold, np.inf)])] * len(columns)
    )


def _bins(step: Any, columns: Columns) -> Step:
    node, outputs = _each(
        columns, (("bin", edges[1:-1].tolist()) for edges in step.bin_edges_)
    )
    if step.encode == "ordinal":
        return Step(node, outputs)
    flags = [
        (j, ([(k, 1)], 0, 0))
        for j, count in enumerate(step.n_bins_)
        for k in range(count)
    ]
    return Step(
        joined([node, _native.column_map(len(columns), flags)]), [None] * len(flags)
    )


def _function(step: Any, columns: Columns) -> Step:
    if step.func is None:
        return Step(None, columns)
    known: dict[Any, Any] = {
        np.log: ("box-cox", [0]),
        np.log1p: ("log1p", ()),
        np.sqrt: ("sqrt", ()),
    }
    if step.func not in known or step.kw_args:
        raise refusal(
            step,
            "a model file runs no Python code; it knows numpy's log, log1p and sqrt",
        )
    return _each(columns, [known[step.func]] * len(columns))


def _stateless(name: str, settings: dict[str, Any], columns: Columns) -> _native.Model:
    _as_quantities(columns)
    return make_learner(name, settings).fit(
        Data(np.ones((1, len(columns))), None, None, []), 1
    )[0]


def _normalizer(step: Any, columns: Columns) -> Step:
    return Step(
        _stateless("Normalizer", {"norm": step.norm}, columns), [None] * len(columns)
    )


def _polynomial(step: Any, columns: Columns) -> Step:
    degrees = step.powers_.sum(axis=1)
    settings = {
        "degree": max(degrees.max(), 1),
        "interaction_only": step.interaction_only,
    }
    node = _stateless("PolynomialFeatures", settings, columns)
    # Ours has no column of ones, and has every low degree.
    width, count = node.n_outputs(), np.count_nonzero(degrees)
    kept: list[Any] = [(0, ([], 1, 1))] * (len(degrees) - count)
    kept += [(j, SAME) for j in range(width - count, width)]
    return Step(joined([node, _native.column_map(width, kept)]), [None] * len(kept))


def _blanked(step: Any, columns: Columns) -> _native.Model | None:
    """Makes an imputer's `missing_values` missing, if they are others than NaN."""
    if _is_missing(step.missing_values):
        return None
    maps = (
        ([(_key(step, own, step.missing_values), NAN)], NAN, None) for own in columns
    )
    return _native.column_map(len(columns), list(enumerate(maps)))


def _imputer(step: Any, columns: Columns) -> Step:
    # A column that had no value in the fit is dropped.
    fills = [
        NAN if _is_missing(v) else _key(step, c, v)
        for c, v in zip(columns, step.statistics_)
    ]
    flagged = step.indicator_.features_.tolist() if step.add_indicator else []
    node = _native.imputer(
        [(np.nan_to_num(fill), j in flagged) for j, fill in enumerate(fills)]
    )
    if step.missing_values is not None and any(
        c and c.is_missing_as_none for c in columns
    ):
        passes = [bool(own and own.is_missing_as_none) for own in columns]
        maps: list[Any] = [
            (j, SAME if passes[j] else ([], fill, None)) for j, fill in enumerate(fills)
        ]
        node = _native.column_map(
            len(columns), maps + [(j, ([], 1 - passes[j], 0)) for j in flagged]
        )
    outputs = [*columns, *[None] * len(flagged)]
    kept = np.flatnonzero(~np.isnan(fills + [0.0] * len(flagged))).tolist()
    pick = (
        _native.column_map(len(outputs), [(j, SAME) for j in kept])
        if len(kept) < len(outputs)
        else None
    )
    return Step(
        joined([_blanked(step, columns), node, pick]), [outputs[j] for j in kept]
    )


def _indicator(step: Any, columns: Columns) -> Step:
    node = _native.column_map(
        len(columns), [(j, IS_MISSING) for j in step.features_.tolist()]
    )
    return Step(joined([_blanked(step, columns), node]), [None] * len(step.features_))


def _lenient(step: Any) -> Any:
    """The encoder without column names, and with an answer where it would raise."""
    step = copy.copy(step)
    step.__dict__.pop("feature_names_in_", None)
    step._sklearn_output_config = {"transform": "default"}
    if type(step) is preprocessing.OneHotEncoder:
        step.set_params(sparse_output=True, feature_name_combiner="concat")
        if step.handle_unknown == "error":
            step.set_params(handle_unknown="ignore")
    elif getattr(step, "handle_unknown", None) == "error":
        step.set_params(
            handle_unknown="use_encoded_value", unknown_value=NAN, dtype=float
        )
    return step


def _encoder(step: Any, columns: Columns) -> Step:
    known = [
        [own for own in levels if not _is_missing(own)] for levels in step.categories_
    ]
    keys = [
        [_key(step, column, own) for own in levels]
        for column, levels in zip(columns, known)
    ]
    # Each column of the probe has a missing cell, an unknown one, and then its categories.
    probe = np.empty((2 + max(map(len, known)), len(columns)), object)
    for j, (levels, all_levels) in enumerate(zip(known, step.categories_)):
        is_text = any(isinstance(own, str) for own in levels)
        unknown = max(levels, key=len) + "?" if is_text else max(levels, default=0) + 1
        if (column := columns[j]) and len(all_levels) and all_levels[-1] is None:
            column.is_missing_as_none = True
        probe[:, j] = unknown
        probe[0, j] = all_levels[-1] if len(levels) < len(all_levels) else unknown
        probe[2 : 2 + len(levels), j] = levels
    lenient = _lenient(step)
    with warnings.catch_warnings(action="ignore"):
        answers = scipy.sparse.csc_array(lenient.transform(probe), dtype=float)
    outputs = []
    for at, name in enumerate(lenient.get_feature_names_out()):
        j, cells = int(re.findall(r"\d+", name)[0]), answers[:, [at]].toarray().ravel()
        differs = np.flatnonzero(cells[2 : 2 + len(keys[j])] != cells[1])
        outputs.append(
            (
                j,
                (
                    sorted((keys[j][k], cells[2 + k]) for k in differs),
                    cells[0],
                    cells[1],
                ),
            )
        )
    return Step(_native.column_map(len(columns), outputs), [None] * len(outputs))


def branches(step: Any) -> list[tuple[str, Any, list[int]]]:
    """The name, step and input columns of each part of a `ColumnTransformer` that gives any."""
    check_is_fitted(step)
    places = step._transformer_to_input_indices
    used = (
        (name, own)
        for name, own, _ in step.transformers_
        if own != "drop" and len(places[name])
    )
    return [(name, own, [int(j) for j in places[name]]) for name, own in used]


def side_by_side(
    step: Any, parts: list[tuple[str, Any, list[int]]], columns: Columns
) -> Step:
    nodes, outputs = [], []
    for name, part, places in parts:
        node, own = convert(part, [columns[j] for j in places])
        if (weight := (step.transformer_weights or {}).get(name)) is not None:
            node = joined([node, _each(own, [("linear", (weight, 0))] * len(own)).node])
            own = [None] * len(own)
        same = [(j, SAME) for j in range(len(places))]
        nodes.append((places, node or _native.column_map(len(places), same)))
        outputs.append(own)
    return Step(_native.side_by_side(len(columns), nodes), list(chain(*outputs)))


def _union(step: Any, columns: Columns) -> Step:
    every = list(range(len(columns)))
    parts = [(name, own, every) for name, own in step.transformer_list if own != "drop"]
    return side_by_side(step, parts, columns)


_CONVERTERS: dict[type, Callable[[Any, Columns], Step]] = {
    compose.ColumnTransformer: lambda step, own: side_by_side(
        step, branches(step), own
    ),
    impute.MissingIndicator: _indicator,
    impute.SimpleImputer: _imputer,
    pipeline.FeatureUnion: _union,
    pipeline.Pipeline: lambda step, own: in_turn((part for _, part in step.steps), own),
    preprocessing.Binarizer: _binarizer,
    preprocessing.FunctionTransformer: _function,
    preprocessing.KBinsDiscretizer: _bins,
    preprocessing.MaxAbsScaler: _max_abs,
    preprocessing.MinMaxScaler: _min_max,
    preprocessing.Normalizer: _normalizer,
    preprocessing.OneHotEncoder: _encoder,
    preprocessing.OrdinalEncoder: _encoder,
    preprocessing.PolynomialFeatures: _polynomial,
    preprocessing.PowerTransformer: _power,
    preprocessing.RobustScaler: lambda step, own: _scaled(
        own, step.center_, step.scale_
    ),
    preprocessing.StandardScaler: _standard,
    preprocessing.TargetEncoder: _encoder,
}
