"""Categories, dates and durations as numbers that are the same at every later call."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from . import _frames
from ._data import FEATURE_CHECKS, Array, MatrixLike, distinct
from ._frames import Column

CategoricalFeatures: TypeAlias = Sequence[int | str | bool] | Array | str | None

_TIMES = {"M": "dates", "m": "durations"}
# Up to so many cells are quicker to look up than to factorize.
_FEW_ROWS = 500


class Encoding(NamedTuple):
    """How the columns of the training data were read, by their indices."""

    levels: dict[int, list[Any]]
    """The distinct values of each category column, in sorted order."""
    times: dict[int, str]
    """Which columns held "dates", and which "durations"."""
    # The rest is for model files, which read the same columns from text.
    flags: Sequence[int] = ()
    """The columns of True and False."""
    narrow: Sequence[int] = ()
    """The columns of float32."""
    names: Sequence[str] = ()
    targets: Sequence[str] = ()

    @property
    def is_of_numbers(self) -> bool:
        return not self.levels and not self.times

    def apply(self, X: MatrixLike) -> MatrixLike:
        """`X` in a form that numpy reads rightly. Plain numbers are not copied."""
        if self.is_of_numbers and _is_plain(X):
            return _unwrapped(X)
        return self._matrix(_columns(X))

    def column(self, j: int, cells: Array) -> Array:
        """Some values of one column, none missing, as numbers."""
        column = Column(str(j), cells, np.ones(len(cells), dtype=bool))
        if j in self.levels:
            return _codes(column, self.levels[j])
        return _numbers(column, self.times.get(j, "numbers"))

    def _matrix(self, columns: list[Column]) -> Array:
        last = max([0, *self.levels, *self.times])
        if last >= len(columns):
            raise ValueError(f"X has {len(columns)} features, but needs column {last}")
        matrix = np.empty((len(columns[0].is_present), len(columns)), order="F")
        for j, column in enumerate(columns):
            if j in self.levels:
                numbers = _codes(column, self.levels[j])
            else:
                numbers = _numbers(column, self.times.get(j, "numbers"))
            matrix[:, j] = column.filled(numbers, np.nan)
        return matrix


def names_none(chosen: CategoricalFeatures) -> bool:
    """Whether only its type can make a column a category."""
    return chosen is None or (isinstance(chosen, str) and chosen == "from_dtype")


def learn(X: MatrixLike, chosen: CategoricalFeatures) -> tuple[Encoding, MatrixLike]:
    """The encoding of `X`, which is a narwhals frame or no frame, and what it gives."""
    by_type = chosen is not None and names_none(chosen)
    if names_none(chosen) and _is_plain(X):
        return _of_plain(X), _unwrapped(X)
    columns = _columns(X)
    if by_type:
        types = X.schema.dtypes() if isinstance(X, nw.DataFrame) else []
        indices = [j for j, dtype in enumerate(types) if _frames.is_category(dtype)]
    else:
        indices = (
            [] if chosen is None else _indices(X, len(columns), np.asarray(chosen))
        )
    values = {j: set(_values(columns[j])[0]) for j in indices}
    levels = {j: sorted(own - {None}) for j, own in values.items()}
    kinds = {j: _kind(c.cells) for j, c in enumerate(columns) if j not in levels}
    encoding = Encoding(levels, {j: k for j, k in kinds.items() if k != "numbers"})
    # pandas keeps flags beside a null as objects, so the column's type does not tell.
    firsts = {j: c.cells[0] for j, c in enumerate(columns) if len(c.cells)}
    flags = [j for j, cell in firsts.items() if isinstance(cell, bool | np.bool_)]
    narrow = [j for j, cell in firsts.items() if isinstance(cell, np.float32)]
    return encoding._replace(flags=flags, narrow=narrow), encoding._matrix(columns)


def _of_plain(X: MatrixLike) -> Encoding:
    if isinstance(X, nw.DataFrame):
        narrow = [j for j, own in enumerate(X.schema.dtypes()) if own == nw.Float32]
        # Of flags, only pandas' sparse columns are plain.
        types = X.to_native().dtypes if X.implementation.is_pandas() else ()
        flags = [j for j, own in enumerate(types) if own.kind == "b"]
        return Encoding({}, {}, flags, narrow)
    if isinstance(X, np.ndarray) and X.dtype == bool and X.ndim == 2:
        return Encoding({}, {}, flags=range(X.shape[1]))
    return Encoding({}, {})


def _is_plain(X: MatrixLike) -> bool:
    if isinstance(X, nw.DataFrame):
        # pandas' sparse columns are of unknown type, and must stay sparse.
        types = set(X.schema.dtypes())
        return all(t.is_float() or t.is_integer() or t == nw.Unknown for t in types)
    return not (isinstance(X, np.ndarray) and X.dtype.kind in _TIMES)


def _unwrapped(X: MatrixLike) -> MatrixLike:
    if not isinstance(X, nw.DataFrame):
        return X
    return X.to_native() if X.implementation.is_pandas() else X.to_numpy()


def _columns(X: MatrixLike) -> list[Column]:
    if isinstance(X, nw.DataFrame):
        return [
            (len(X) > _FEW_ROWS and _frames.factorized(series)) or _frames.read(series)
            for series in X.iter_columns()
        ]
    if scipy.sparse.issparse(X):
        raise ValueError("categories and dates need a dense X, not a sparse one")
    X = check_array(X, **FEATURE_CHECKS | ({} if _is_plain(X) else {"dtype": None}))
    masks = enumerate(~np.isnan(X.T))
    return [Column(str(j), X[is_present, j], is_present) for j, is_present in masks]


def _indices(X: MatrixLike, width: int, chosen: Array) -> list[int]:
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


def _kind(cells: Array) -> str:
    # pandas keeps dates without a time of day as objects.
    if len(cells) and isinstance(cells[0], date):
        return "dates"
    return _TIMES.get(cells.dtype.kind, "numbers")


def _numbers(column: Column, expected: str) -> Array:
    """Dates become days since 1970 and durations seconds, whatever their unit."""
    name, cells = column.name, column.cells
    if not len(cells):
        return np.empty(0)
    kind = _kind(cells)
    if expected == "dates" and isinstance(cells[0], str):
        kind, cells = (
            "dates",
            np.array([_meaning(cell) for cell in cells], dtype=object),
        )
        if not all(isinstance(cell, date) for cell in cells):
            kind = "text that is not all ISO dates"
    if kind != expected:
        raise ValueError(
            f"column {name!r} holds {kind}, but held {expected} in the fit"
        )
    if kind == "dates":
        since = cells.astype("datetime64[us]") - np.datetime64(0, "us")
        return since / np.timedelta64(1, "D")
    if kind == "durations":
        return _frames.seconds(cells)
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}")
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"column {name!r} must hold numbers: {error}") from None


def _values(column: Column) -> tuple[list[Any], Array]:
    """Python values that are equal for any width or unit, and each cell's place among them.

    NaN becomes None.
    """
    cells = column.cells
    if column.coded:
        return column.coded[1].tolist(), column.coded[0][column.is_present]
    if cells.dtype == object:
        return cells.tolist(), np.arange(len(cells))
    if cells.dtype.kind in _TIMES:
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    values, places = distinct(cells)
    if cells.dtype.kind == "f":
        wide = _frames.widened(values).astype(object)
        values = np.where(np.isnan(values), np.array(None), wide)
    return values.tolist(), places


def _meaning(value: Any) -> Any:
    """The number, flag or time that a text spells. A date means its midnight."""
    if isinstance(value, str):
        for parse in (int, float, datetime.fromisoformat):
            with suppress(ValueError):
                return parse(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return datetime.combine(value, time()) if type(value) is date else value


def _codes(column: Column, levels: list[Any]) -> Array:
    """NaN for an unknown category. One of another type goes by meaning, as 10 for "10"."""
    cells, cell_places = _values(column)
    codes: dict[Any, float] = {level: code for code, level in enumerate(levels)}
    others = set(cells) - codes.keys() - {None}
    if others:
        meanings = [_meaning(level) for level in levels]
        places, counts = dict(zip(meanings, range(len(levels)))), Counter(meanings)
        for value in others:
            meaning = _meaning(value)
            if meaning not in places or type(levels[places[meaning]]) is type(value):
                continue
            if counts[meaning] > 1:
                raise ValueError(
                    f"column {column.name!r} has {value!r}, which could be any of the "
                    f"categories {[a for a, m in zip(levels, meanings) if m == meaning]}"
                )
            codes[value] = places[meaning]
    found = np.array([codes.get(cell, np.nan) for cell in cells], dtype=np.float64)
    if others and np.isnan(found).all():
        warnings.warn(
            f"no category in column {column.name!r} was seen in the fit, so all count "
            f"as missing: it has {min(others, key=str)!r}, and the fit had {levels[:3]}",
            stacklevel=2,
        )
    return found[cell_places]
