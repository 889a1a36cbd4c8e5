"""pandas frames as the tables that the `ml` command would read from their CSV."""

import os
import re
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from ._data import Array

Path: TypeAlias = str | os.PathLike[str]
TableLike: TypeAlias = Any
"""A pandas frame, anything that makes one, or the path of a CSV file."""
Source: TypeAlias = Path | list[tuple[str, Array | tuple[Array, list[str]]]]


def is_path(data: TableLike) -> bool:
    return isinstance(data, str | os.PathLike)


def as_frame(data: TableLike) -> Any:
    import pandas as pd

    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    return data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)


def _cells(column: Any) -> Array | tuple[Array, list[str]]:
    if column.dtype == np.int64:
        return np.require(column.to_numpy(), None, "A")
    if column.dtype.kind == "f":
        width = getattr(column.dtype, "itemsize", 8)
        cells = np.require(column.to_numpy(f"f{width}", na_value=np.nan), None, "A")
        # A narrow float stands for its shortest digits, which are what a file holds.
        return cells if width == 8 else cells.astype(str).astype(np.float64)
    codes, distinct = column.factorize()
    if hasattr(distinct, "categories"):
        distinct = distinct.astype(distinct.categories.dtype)
    if getattr(distinct, "tz", None) is not None:
        distinct = distinct.tz_convert(None)
    return codes.astype(np.int64), distinct.astype(str).tolist()


def source(data: TableLike, wanted: Collection[str] = ()) -> Source:
    """Without the other columns if all that are `wanted` are there."""
    if is_path(data):
        return data
    columns = [(str(name), column) for name, column in as_frame(data).items()]
    if wanted and set(wanted) <= {name for name, _ in columns}:
        columns = [(name, column) for name, column in columns if name in wanted]
    return [(name, _cells(column)) for name, column in columns]


def declarations(frame: Any) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The types and orders that category columns state and their cells would not show."""
    types, orders = {}, {}
    for name, dtype in frame.dtypes.items():
        if dtype.name == "category" and dtype.ordered:
            orders[str(name)] = dtype.categories.astype(str).tolist()
        elif dtype.name == "category" and dtype.categories.dtype.kind in "iuf":
            types[str(name)] = "category"
    return types, orders


def labels(classes: list[str]) -> Array:
    """A model file holds classes as text. Numbers and flags get their types back."""
    if {name.lower() for name in classes} == {"false", "true"}:
        return np.array([name.lower() == "true" for name in classes])
    if all(
        name.removeprefix("-").isdecimal() and str(int(name)) == name
        for name in classes
    ):
        return np.array([int(name) for name in classes])
    if all(
        re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", name) for name in classes
    ):
        return np.array([float(name) for name in classes])
    return np.array(classes, dtype=object)
