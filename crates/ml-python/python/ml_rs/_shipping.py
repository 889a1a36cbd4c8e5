"""Models from other libraries, and over HTTP."""

from collections.abc import Iterable
from functools import partial

from . import _native
from ._data import thread_count
from ._model import Model, _warn
from ._tables import Path


def import_model(
    path: Path,
    *,
    columns: Iterable[object] | None = None,
    classes: Iterable[object] | None = None,
    target: str = "target",
    n_jobs: int | None = None,
) -> Model:
    """Reads what LightGBM's or XGBoost's `save_model` wrote, as text or JSON.

    `columns` names the columns of a model that was trained on an array, and `classes` its
    classes in the order of their probabilities. `Model.evaluate` looks for the column `target`.
    """
    names = [
        None if own is None else [str(name) for name in own]
        for own in (columns, classes)
    ]
    native, notes = _native.import_model(path, names[0], names[1], target)
    _warn(notes)
    return Model(native, n_jobs)


def serve(
    path: Path,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_hosts: Iterable[str] = (),
) -> None:
    """Answers requests for a model file's predictions until Ctrl-C, as `ml serve` does.

    It prints its URL. Port 0 picks a free one.
    """
    tell = partial(print, flush=True)
    _native.serve(path, (host, port), list(allow_hosts), tell, thread_count(None))
