"""Arrays, seeds and settings in the forms that the Rust half takes."""

import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import joblib
import numpy as np
import numpy.typing as npt
import scipy.sparse
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_array, check_random_state

from . import _native

Array: TypeAlias = npt.NDArray[Any]
MatrixLike: TypeAlias = Any
"""An array, a data frame, a SciPy sparse matrix, or a list of rows."""
Numbers: TypeAlias = Sequence[float] | Array
Seed: TypeAlias = int | np.random.RandomState | None
ClassWeight: TypeAlias = Mapping[Any, float] | str | None
Folds: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Any, Any]] | None
Scoring: TypeAlias = str | Callable[..., float] | None
Rows: TypeAlias = Array | _native.Sparse

# The learners look for NaN and infinity themselves, mostly in a pass that they make anyway.
FEATURE_CHECKS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


class Data(NamedTuple):
    """Training rows. The type and shape of `y` tell the kind of target."""

    rows: Any
    y: Array | None
    weights: Array | None
    categories: list[int]
    n_classes: int = 0
    """The fewest classes that there are, since a batch may lack the last."""

    def native(self, threads: int) -> "Data":
        return self._replace(rows=native_rows(self.rows, threads))

    def n_copies(self) -> int:
        """The number of rows, where trees and samples count a heavy one as several."""
        if self.weights is None:
            return int(self.rows.shape[0])
        return int(np.floor(self.weights[self.weights > 0] + 0.5).clip(min=1).sum())


def as_floats(cells: Array) -> Array:
    is_float = cells.dtype in FEATURE_CHECKS["dtype"]
    return cells if is_float else cells.astype(np.float64)


def distinct(cells: Array) -> tuple[Array, Array]:
    """The different cells in order, and the place of each cell among them."""
    many = cells.dtype.kind in "iubf" and len(cells) > 1000
    # Small whole numbers are counted, which takes a fifth of the time.
    if many and cells.min().item() >= -1 and cells.max().item() < len(cells):
        codes = cells.astype(np.intp) + 1
        if cells.dtype.kind != "f" or np.array_equal(codes - 1, cells):
            is_used = np.bincount(codes) > 0
            values = (np.flatnonzero(is_used) - 1).astype(cells.dtype)
            return values, (np.cumsum(is_used) - 1).take(codes)
    if cells.dtype != object or not len(cells) or not isinstance(cells[0], str):
        values = np.unique(cells)
        return values, np.searchsorted(values, cells)
    # Sorting every text would take ten times as long.
    texts = cells.tolist()
    places = {text: place for place, text in enumerate(sorted(set(texts)))}
    found = np.fromiter(map(places.__getitem__, texts), np.int64, len(texts))
    return np.array(list(places), dtype=object), found


def native_rows(x: Any, threads: int) -> Rows:
    """Checked rows. A dense array is copied only if it has gaps or is misaligned."""
    if scipy.sparse.issparse(x):
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
        # scikit-learn's check leaves a frame of sparse columns in its own type.
        cells = x.data if x.dtype == np.float32 else x.data.astype(float, copy=False)
        parts = (x.indptr, x.indices[: x.nnz], cells[: x.nnz])
        starts, columns, values = (np.require(part, None, ("C", "A")) for part in parts)
        return _native.Sparse(x.shape, starts, columns, values, threads)
    return x if x.flags.forc and x.flags.aligned else np.array(x, order="C")


def row_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has the shape {weights.shape}, but must have ({n_rows},)"
        )
    if not weights.any():
        raise ValueError("every sample weight is zero, so there is nothing to fit")
    return np.require(weights, None, ("C", "A"))


def class_factors(class_weight: Mapping[Any, float], classes: Array) -> list[float]:
    labels = classes.tolist()
    # A fold may lack a class, but an unknown key beside an unweighted class is a slip.
    unknown = [key for key in class_weight if key not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight has {unknown}, but the classes are {labels}")
    return [float(class_weight.get(label, 1)) for label in labels]


def seed(random_state: Seed) -> int:
    """A whole number is the seed itself. Otherwise numpy's generator draws one."""
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ValueError(f"random_state is {random_state}, not from 0 to 2**64 - 1")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**63, dtype=np.uint64))


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        # joblib and Dask set the second in their workers, which share the cores.
        for name in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
            limit = os.environ.get(name, "")
            if limit.isdecimal() and int(limit) > 0:
                return int(limit)
        return _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}, but must be None or a count, not 0")
    return int(n_jobs) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1)


def is_share(value: Any) -> bool:
    """Whether it is a float, which scikit-learn takes as a share and not a count."""
    return isinstance(value, Real) and not isinstance(value, Integral)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}, but must be True or False")  # noqa: TRY004
    return bool(value)


def plain(value: Any) -> Any:
    """A numpy scalar as Python's own."""
    return value.item() if isinstance(value, np.generic) else value


def native_value(name: str, value: Any) -> bool | int | float | str | None:
    """Lists and matrices go as text, which keeps every bit of a float."""
    value = plain(value)
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    with suppress(ValueError):
        array = np.asarray(value)
        if array.dtype.kind in "iuf" and array.ndim in (1, 2):
            rows = np.atleast_2d(array).tolist()
            return "; ".join(" ".join(map(repr, row)) for row in rows)
    raise ValueError(f"{name} is {reprlib.repr(value)}, which ml_rs does not support")
