"""Frames as the tables that the `ml` command would read from their CSV."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from . import _frames, _native
from ._data import Array
from ._frames import Column, Frame

Path: TypeAlias = str | os.PathLike[str]
TableLike: TypeAlias = Any
"""A pandas, polars or Arrow frame, what makes a pandas one, a dict for one row, a path, or a `File`."""


@dataclass(frozen=True)
class File:
    """The path of a table, with the options that the `ml` command has for reading it.

    `File("sales.xlsx", sheet="2024")` can stand wherever a path or a frame can.
    """

    path: Path
    _: KW_ONLY
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    header: bool | None = None
    skip_lines: Sequence[int] = ()
    format: str | None = None


Source: TypeAlias = (
    File | _native.Records | list[tuple[str, Array | tuple[Array, list[str]]]]
)
FEW_ROWS = 16


class Columns(NamedTuple):
    """A table that has been read, with what its category columns state and their cells would not show."""

    columns: list[Column]
    types: dict[str, str]
    orders: dict[str, list[str]]


def is_path(data: TableLike) -> bool:
    return isinstance(data, str | os.PathLike | File)


def as_frame(data: TableLike) -> Frame:
    frame = _frames.as_frame(data)
    if frame is not None:
        return frame
    import pandas as pd

    if _is_record(data):
        data = [data]
    return nw.from_native(
        pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    )


def as_texts(cells: Array) -> list[str]:
    if cells.dtype.kind == "M":
        # The coarsest unit that loses nothing, so the frame's own unit does not show.
        units = (f"datetime64[{unit}]" for unit in ("D", "s", "ms", "us"))
        exact = next(
            (u for u in units if (cells.astype(u) == cells).all()), cells.dtype
        )
        return [t.replace("T", " ") for t in cells.astype(exact).astype(str).tolist()]
    if cells.dtype.kind == "m":
        cells = _frames.seconds(cells)
    if cells.dtype.kind == "f":
        return [np.format_float_positional(cell, trim="-") for cell in cells]
    return list(map(str, cells.tolist()))


def _cells(column: Column) -> Array | tuple[Array, list[str]]:
    if column.coded:
        places, distinct = column.coded
        return places.astype(np.int64, copy=False), as_texts(distinct)
    cells = column.cells
    if cells.dtype.kind == "m":
        return column.filled(_frames.seconds(cells), np.nan)
    if cells.dtype == np.float64 and column.is_present.all():
        return np.require(cells, None, "A")
    if cells.dtype.kind == "f":
        return column.filled(_frames.widened(cells), np.nan)
    if cells.dtype == np.int64 and column.is_present.all():
        return np.require(cells, None, "A")
    if cells.dtype.kind in "biuM":
        distinct, places = np.unique(cells, return_inverse=True)
        return column.filled(places, -1), as_texts(distinct)
    texts = as_texts(cells)
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return column.filled(list(map(codes.__getitem__, texts)), -1), list(codes)


def _read(series: Any) -> Column:
    """A time with a zone is its local time and its offset, as in a file."""
    column = _frames.factorized(series) or _frames.read(series)
    if not getattr(series.dtype, "time_zone", None):
        return column
    local = _frames.read(series.dt.replace_time_zone(None)).cells
    offsets = _frames.seconds(local - column.cells).astype(int).tolist()
    if not any(offsets):
        return column
    texts = [
        f"{time}{'-' if s < 0 else '+'}{abs(s) // 3600:02}:{abs(s) // 60 % 60:02}"
        for time, s in zip(local.astype(str).tolist(), offsets)
    ]
    return column._replace(cells=np.array(texts, dtype=object))


def _is_record(data: TableLike) -> bool:
    return isinstance(data, dict) and all(
        isinstance(cell, str) or not hasattr(cell, "__len__") for cell in data.values()
    )


def _few_rows(data: TableLike) -> _native.Records | None:
    """A service asks about one row at a time, and reading each column would take far longer than the model."""
    if _is_record(data):
        return _native.Records.of(list(map(str, data)), [list(data.values())])
    pandas = nw.dependencies.get_pandas()
    if not (
        pandas and isinstance(data, pandas.DataFrame) and 0 < len(data) <= FEW_ROWS
    ):
        return None
    names = list(map(str, data.columns.tolist()))
    return _native.Records.of(names, data.to_numpy(dtype=object).tolist())


def source(data: TableLike, wanted: Collection[str] = ()) -> Source:
    """Without the other columns if all that are `wanted` are there."""
    if is_path(data):
        return data if isinstance(data, File) else File(data)
    if isinstance(data, Columns):
        return [(column.name, _cells(column)) for column in data.columns]
    if (few := _few_rows(data)) is not None:
        return few
    columns = list(as_frame(data).iter_columns())
    if wanted and set(wanted) <= {str(series.name) for series in columns}:
        columns = [series for series in columns if str(series.name) in wanted]
    return [(str(series.name), _cells(_read(series))) for series in columns]


def _are_numbers(cells: Array) -> bool:
    try:
        np.array(list(set(map(str, cells.tolist()))), dtype=np.float64)
    except ValueError:
        return False
    return cells.dtype.kind not in "mM"


def as_columns(data: TableLike) -> Columns:
    if isinstance(data, Columns):
        return data
    frame, types, orders = as_frame(data), {}, {}
    for series in frame.iter_columns():
        if (levels := _frames.order(series)) is not None:
            orders[str(series.name)] = as_texts(levels.cells)
        elif _frames.is_category(series.dtype) and _are_numbers(
            _frames.read(series).cells
        ):
            types[str(series.name)] = "category"
    return Columns(list(map(_read, frame.iter_columns())), types, orders)


def labels(classes: list[str]) -> Array:
    """A model file holds classes as text. Numbers and flags get their types back."""
    if {name.lower() for name in classes} == {"false", "true"}:
        return np.array([name.lower() == "true" for name in classes])
    if all(
        name.removeprefix("-").isdecimal() and str(int(name)) == name
        for name in classes
    ):
        return np.array([int(name) for name in classes])
    decimal = r"-?(0|[1-9][0-9]*)(\.0|\.[0-9]*[1-9])?"
    if all(re.fullmatch(decimal, name) for name in classes):
        numbers = [float(name) for name in classes]
        if len(set(numbers)) == len(classes):
            return np.array(numbers)
    return np.array(classes, dtype=object)
