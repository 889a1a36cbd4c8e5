"""Predictions and forests on a Dask cluster. This spreads work; a fit's rows must still
fit in the memory of each machine."""

import os
import warnings
from itertools import pairwise
from typing import Any, TypeVar

import pandas as pd
from dask.base import compute
from dask.delayed import delayed
from distributed import Client, Reschedule, get_client, get_worker, warn

from ._base import make_learner
from ._data import Data, MatrixLike, Numbers, thread_count
from ._model import Model, load
from .ensemble._forests import Forest

__all__ = ["fit_forest", "predict"]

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
    shared = delayed(_same, pure=False)(model)
    empty = model.predict_frame(frame._meta, proba=proba)
    return frame.map_partitions(_predict_partition, shared, proba, meta=empty)


def _predict_partition(
    partition: pd.DataFrame, model: Model, proba: bool
) -> pd.DataFrame:
    predictions, messages = model._predict_frame(partition, proba)
    for message in messages:
        warn(message)
    return predictions


def _same(value: Any) -> Any:
    return value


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
        rows = client.submit(_same, data, pure=False)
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
