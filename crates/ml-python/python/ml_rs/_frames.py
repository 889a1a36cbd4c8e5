"""Data frames of any library as columns of numpy cells. Nothing else reads a frame."""

import sys
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse
from narwhals import Series

from . import _native
from ._data import Array, as_floats

Frame: TypeAlias = nw.DataFrame[Any]


class Column(NamedTuple):
    """The cells that are not null, apart from where they are, so that none is cast."""

    name: str
    cells: Array
    is_present: Array
    coded: tuple[Array, Array] | None = None
    """If it is known, each row's place among the distinct cells, or -1, and those."""

    def filled(self, values: Any, missing: float) -> Array:
        """A value for each row, from one for each of `cells`."""
        whole = np.full(len(self.is_present), missing)
        whole[self.is_present] = values
        return whole


class Plain(NamedTuple):
    """A matrix of floats, and the names of its columns if it has any."""

    rows: Array
    names: list[str]


def _is_a(data: Any, library: str, name: str) -> bool:
    """A subclass does not count, and no library is imported."""
    return type(data) is getattr(sys.modules.get(library), name, None)


def plain(data: Any) -> Plain | None:
    """An array or frame of numbers, as scikit-learn's checks would pass it on.

    Those take longer than a small fit, so they are left for whatever else comes.
    """
    if type(data) is np.ndarray:
        is_table = data.ndim == 2 and data.size and data.dtype.kind in "fiu"
        return Plain(as_floats(data), []) if is_table else None
    if _is_a(data, "pandas", "DataFrame"):
        types = set(data.dtypes.tolist())
        are_wide = all(
            isinstance(t, np.dtype) and (t == np.float64 or t.kind in "iu")
            for t in types
        )
        is_plain = are_wide or types == {np.dtype(np.float32)}
    elif _is_a(data, "polars", "DataFrame"):
        kinds = set(map(str, data.dtypes))
        is_plain = kinds <= {"Float64", "Int64", "Int32"} or kinds == {"Float32"}
    else:
        return None
    names = list(data.columns) if is_plain and len(data) else []
    if set(map(type, names)) != {str} or len(set(names)) < len(names):
        return None
    return Plain(as_floats(data.to_numpy()), names)


def plain_target(y: Any, nrows: int) -> Array | None:
    """Likewise one finite number or flag for each of so many rows."""
    if not (type(y) is np.ndarray or _is_a(y, "pandas", "Series")):
        return None
    if not (isinstance(y.dtype, np.dtype) and y.dtype.kind in "fiub"):
        return None
    cells = np.asarray(y)
    return cells if cells.shape == (nrows,) and np.isfinite(cells).all() else None


def _wrapped(data: Any) -> Any:
    # narwhals is slow to find that something is no frame.
    if data is None or type(data) is np.ndarray or scipy.sparse.issparse(data):
        return None
    return nw.from_native(data, pass_through=True, allow_series=True)


def as_frame(data: Any) -> Frame | None:
    """None for what is no frame. A lazy frame is collected, and an Arrow stream is read."""
    frame = _wrapped(data)
    if isinstance(frame, nw.DataFrame):
        return frame
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    if hasattr(data, "__arrow_c_stream__") and not isinstance(frame, nw.Series):
        return nw.from_arrow(data, backend="pyarrow")
    return None


def names(data: Any) -> list[str]:
    """The names of a frame's columns or of a series, if it has any."""
    found = _wrapped(data)
    if isinstance(found, nw.Series):
        return [] if found.name in (None, "") else [str(found.name)]
    return list(map(str, found.columns)) if isinstance(found, nw.DataFrame) else []


def is_category(dtype: Any) -> bool:
    return isinstance(dtype, nw.Categorical | nw.Enum)


def read(series: Series[Any]) -> Column:
    """Categories come as their values, and times with a zone in UTC."""
    if getattr(series.dtype, "time_zone", None):
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    is_present = ~series.is_null().to_numpy().astype(bool)
    present = series if is_present.all() else series.drop_nulls()
    # numpy would spread a cell that has parts over several columns.
    has_parts = isinstance(series.dtype, nw.Struct | nw.Array)
    cells = np.fromiter(present.to_list(), object) if has_parts else present.to_numpy()
    return Column(str(series.name), np.asarray(cells), is_present)


def factorized(series: Series[Any]) -> Column | None:
    """A column that has the type of text, without an object made for each row."""
    native, library = series.to_native(), series.implementation
    is_text = is_category(series.dtype) or series.dtype == nw.String
    if is_text and library.is_pandas() and native.dtype != object:
        places, distinct = native.factorize()
    elif is_text and library.is_polars() and series.null_count() < len(series):
        cells = series.drop_nulls().cast(nw.String)
        distinct = cells.unique(maintain_order=True).to_list()
        own = cells.replace_strict(
            distinct, range(len(distinct)), return_dtype=nw.Int64
        )
        places = np.full(len(series), -1)
        places[~series.is_null().to_numpy()] = own.to_numpy()
    else:
        return None
    texts, is_present = np.asarray(distinct, dtype=object), places >= 0
    if not all(isinstance(own, str) for own in texts):
        return None
    return Column(
        str(series.name), texts[places[is_present]], is_present, (places, texts)
    )


def order(series: Series[Any]) -> Column | None:
    """The categories from lowest to highest, if they are ordered."""
    is_ordered = is_category(series.dtype) and nw.is_ordered_categorical(series)
    return read(series.cat.get_categories()) if is_ordered else None


def widened(floats: Array) -> Array:
    """A narrow float stands for its shortest digits, which are what a file holds."""
    if floats.dtype == np.float32:
        return _native.widen(np.require(floats, None, "A"))
    return (floats if floats.itemsize >= 8 else floats.astype(str)).astype(np.float64)


def seconds(durations: Array) -> Array:
    return durations / np.timedelta64(1, "s")
