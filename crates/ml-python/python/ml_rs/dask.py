"""Training and predictions on a Dask cluster.

Boosting leaves each partition on its worker. A forest needs all rows on each.
"""

import os
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from dask.base import compute
from dask.delayed import delayed
from distributed import Client, Reschedule, get_client, get_worker, warn
from sklearn.base import clone
from sklearn.utils.validation import column_or_1d, validate_data

from . import _data, _frames, _native, _workflow
from ._base import Classifier, make_learner
from ._base.parameters import refusal
from ._data import Data, MatrixLike, Numbers, thread_count
from ._encoding import Encoding
from ._model import Model, load
from ._spread import Partitioned
from ._workers import Tasks, Workers, same
from .ensemble import HistGradientBoostingRegressor
from .ensemble._boosting import Booster
from .ensemble._forests import Forest

__all__ = ["fit_boosting", "fit_forest", "predict", "train"]

B = TypeVar("B", bound=Booster)
F = TypeVar("F", bound=Forest)


def predict(
    model: Model | str | os.PathLike[str], frame: Any, *, proba: bool = False
) -> Any:
    """The predictions for a partitioned frame, as a lazy frame with the same index.

    A model file is read here, so the workers need no shared disk. The columns are those
    of `Model.predict_frame`. Each partition's warnings reach the client as it is computed.
    """
    model = model if isinstance(model, Model) else load(model)
    # A task of its own, so that the model travels to each worker once.
    shared = delayed(same, pure=False)(model)
    empty = model.predict_frame(frame._meta, proba=proba)
    return frame.map_partitions(_predict_partition, shared, proba, meta=empty)


def _predict_partition(
    partition: pd.DataFrame, model: Model, proba: bool
) -> pd.DataFrame:
    predictions, messages = model._predict_frame(partition, proba)
    for message in messages:
        warn(message)
    return predictions


def _grow(
    data: Data,
    name: str,
    settings: dict[str, Any],
    trees: tuple[int, int],
    n_jobs: int | None,
) -> bytes:
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def check() -> None:
        # Dask marks a running task as cancelled, but cannot interrupt it.
        if task.state == "cancelled":
            raise Reschedule

    threads, learner = thread_count(n_jobs), make_learner(name, settings)
    return learner.grow(data.native(threads), trees, check, threads)


def fit_forest(
    forest: F,
    X: MatrixLike,
    y: Any,
    sample_weight: Numbers | None = None,
    *,
    client: Client | None = None,
    n_parts: int | None = None,
) -> F:
    """Fits a random forest or extra trees as `forest.fit` would, bit for bit.

    Every worker gets all rows and grows some of the trees. The scheduler keeps the rows
    too, so the work of a worker that dies is repeated elsewhere. Ctrl-C stops the workers.

    Parameters
    ----------
    client
        The cluster's client; by default the current one.
    n_parts
        The number of tasks; by default two for each of the workers' threads.
    """
    if not isinstance(forest, Forest):
        raise TypeError(f"{forest!r} is not a random forest or extra trees of ml_rs")
    if n_parts is not None and n_parts < 1:
        raise ValueError(f"n_parts is {n_parts}, but must be at least 1")
    client = client or get_client()
    data = forest._prepare(*compute(X, y, sample_weight, traverse=False))
    if data.y is None or data.y.ndim != 1:
        raise ValueError("a forest on Dask takes a y of one column")
    # Once, because each call may draw another seed.
    name, settings = forest._rust_name, forest._used_settings(data)
    learner = make_learner(name, settings)

    n_parts = n_parts or 2 * sum(client.nthreads().values())
    n_parts = max(min(n_parts, forest.n_estimators), 1)
    bounds = [forest.n_estimators * part // n_parts for part in range(n_parts + 1)]
    with warnings.catch_warnings():
        # Scattering, as the warning advises, would lose the rows with their worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        rows = client.submit(same, data, pure=False)
    futures = [rows]
    try:
        for trees in pairwise(bounds):
            job = (rows, name, settings, trees, forest.n_jobs)
            futures.append(client.submit(_grow, *job, pure=False))
        parts = client.gather(futures[1:])
    finally:
        # A traceback, as a notebook keeps, would hold the futures and so their work.
        client.cancel(futures)
    threads = forest._threads
    return forest._finish(learner.join(data.native(threads), parts, threads), data)


@dataclass
class _Columns:
    """Reads the partitions of a frame for one estimator."""

    target: str
    weight: str | None

    def features(self, partition: pd.DataFrame) -> pd.DataFrame:
        return partition.drop(columns=[self.target, *filter(None, [self.weight])])

    def inspect(
        self, partition: pd.DataFrame, estimator: Booster
    ) -> tuple[int, Any, Any]:
        """Its number of rows, how its columns are read, and its classes."""
        if partition.empty:
            return 0, None, None
        y = partition[self.target]
        if y.isna().any():
            raise ValueError(f"the target {self.target!r} has missing values")
        reader = HistGradientBoostingRegressor(
            categorical_features=estimator.categorical_features
        )
        reader._prepare(self.features(partition), np.zeros(len(y)), None)
        classes = (
            np.unique(column_or_1d(y)) if isinstance(estimator, Classifier) else None
        )
        return len(y), reader._encoding, classes


@dataclass
class _Coder:
    """Turns the partitions of a frame into the rows of one estimator."""

    columns: _Columns
    estimator: Booster
    settings: dict[str, Any]
    n_jobs: int | None

    def job(self) -> _native.Job:
        learner = make_learner(self.estimator._rust_name, self.settings)
        return _native.Job(learner, len(getattr(self.estimator, "classes_", ())))

    def _data(self, partition: pd.DataFrame, threads: int) -> Data:
        columns, estimator = self.columns, self.estimator
        rows, y = (
            estimator._checked(columns.features(partition)),
            partition[columns.target],
        )
        if isinstance(estimator, Classifier):
            y = np.searchsorted(estimator.classes_, column_or_1d(y))
        weights = None if columns.weight is None else _floats(partition[columns.weight])
        return Data(rows, _floats(y), weights, list(estimator._encoding.levels)).native(
            threads
        )

    def survey(self, partition: Any, first: int, threads: int) -> bytes:
        return self.job().survey(self._data(partition, threads), first, threads)

    def hold(
        self,
        store: _native.Store,
        bins: bytes,
        partition: Any,
        first: int,
        threads: int,
    ) -> None:
        self.job().hold(store, bins, (self._data(partition, threads), first), threads)


def _floats(values: Any) -> _data.Array:
    return np.require(values, np.float64, ("C", "A"))


def _merged(encodings: list[Encoding]) -> Encoding:
    """How the whole frame is read. A column without values in a partition tells nothing."""
    first = encodings[0]
    levels = {
        j: sorted({level for own in encodings for level in own.levels[j]})
        for j in first.levels
    }
    return first._replace(
        levels=levels,
        times={j: kind for own in encodings for j, kind in own.times.items()},
        flags=sorted({j for own in encodings for j in own.flags}),
        narrow=sorted({j for own in encodings for j in own.narrow}),
    )


def fit_boosting(
    estimator: B,
    frame: Any,
    target: str,
    *,
    weight: str | None = None,
    client: Client | None = None,
) -> B:
    """Fits a booster to a partitioned frame as `estimator.fit` would, bit for bit.

    All other columns are features. Each partition stays on its worker, and only sums travel.
    A worker that dies costs the time to catch up on its partitions. Ctrl-C stops the work.
    The losses that need quantiles, and functions as losses, are refused.

    Parameters
    ----------
    weight
        A column of weights. The estimator's `weight_kind` must be "counts".
    client
        The cluster's client; by default the current one.
    """
    if not isinstance(estimator, Booster):
        raise TypeError(f"{estimator!r} is not a gradient booster of ml_rs")
    if callable(getattr(estimator, "loss", None)):
        raise refusal(
            estimator, "loss", "on Dask, the loss must be one that has a name"
        )
    if estimator.warm_start:
        raise refusal(estimator, "warm_start", "every fit on Dask starts afresh")
    if weight is not None and estimator.weight_kind != "counts":
        reason = "on Dask, weights are counts; say so, and divide relative ones by their mean"
        raise refusal(estimator, "weight_kind", reason)
    for name in {target, weight} - {None} - set(frame.columns):
        raise ValueError(f"the frame has no column {name!r}, but {list(frame.columns)}")
    columns, fitted = _Columns(target, weight), clone(estimator)
    with Tasks(client or get_client()) as tasks:
        partitions = tasks.compute(frame.to_delayed())
        seen = [tasks.submit(columns.inspect, own, fitted) for own in partitions]
        sizes, encodings, classes = zip(*tasks.client.gather(seen))
        if not any(sizes):
            raise ValueError("the frame has no rows")
        names = columns.features(frame._meta)
        validate_data(fitted, names, skip_check_array=True)
        encoding = _merged([own for own in encodings if own is not None])
        fitted._encoding = encoding._replace(targets=_frames.names(frame._meta[target]))
        fitted.weight_kind_ = "counts"
        if isinstance(fitted, Classifier):
            fitted._target(np.concatenate([own for own in classes if own is not None]))
        # It stands for the rows where only their number matters.
        data = Data(np.empty((sum(sizes), 0)), None, None, [])
        coder = _Coder(columns, fitted, fitted._used_settings(data), fitted.n_jobs)
        job, workers = coder.job(), Workers(tasks, coder, partitions, sizes)
        fit = job.fit(workers.bins, workers, 1)
    estimator._forget()
    estimator.__dict__.update(
        {k: v for k, v in vars(fitted).items() if k in fitted._fitted_names}
    )
    return estimator._finish_rounds(fit, data)


def train(
    frame: Any,
    target: str | Sequence[str],
    *,
    client: Client | None = None,
    **options: Any,
) -> _workflow.Training:
    """`ml_rs.train` for a partitioned frame, with the same `options`.

    The client settles the types and searches on a sample, which takes it about 256 MiB, or
    a quarter of `memory` if that is less. The chosen boosters then learn from all rows, as
    in `fit_boosting`. Other members learn from the sample, and the `notes` say which.
    """
    with Tasks(client or get_client()) as tasks, ExitStack() as fits:
        rows = Partitioned(tasks, frame, fits, options.get("n_jobs"))
        return _workflow.train(rows, target, **options)
