"""From a raw table to a tuned model in one file, as by the `ml` command."""

import html
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _native, _progress, _tables
from ._data import Array, Seed, native_value, seed, thread_count
from ._model import Model
from ._tables import TableLike


class Candidate(NamedTuple):
    """One of the models that were compared."""

    description: str
    score: float | None
    std_error: float | None
    weight: float | None
    """Its share of the blend, if it is in one."""
    dropped_after: int | None
    """The number of folds after which it was dropped as a loser, if it was."""
    failure: str | None
    model: str
    """Its name for `train(model=...)`."""
    params: dict[str, Any]


class Member(NamedTuple):
    """The chosen model, or one of those in a blend."""

    model: str
    params: dict[str, Any]
    """All its settings, as `train(model=..., params=...)` takes them."""
    weight: float


class OutOfFold(NamedTuple):
    """Each row's prediction by the chosen model, as it was fitted without that row."""

    rows: Array
    """The places in the table. Rows that no fold held out are not among them."""
    folds: Array
    predictions: Array
    """The numbers, or for classes the probabilities in the order of `classes_`."""


class Estimate(NamedTuple):
    """What to expect on one kind of new row."""

    rows: str
    """`"similar rows"`, `"new groups"` or `"later dates"`."""
    column: str | None
    """The column of the groups or the dates."""
    estimate: float
    interval: tuple[float, float] | None


def candidates(facts: dict[str, Any]) -> list[Candidate]:
    return [
        Candidate._make([*own, dict(params)]) for *own, params in facts["candidates"]
    ]


def framed(report: str) -> str:
    """A frame keeps the page's styles from those of the notebook."""
    return (
        f'<iframe sandbox title="Report" srcdoc="{html.escape(report)}" '
        'style="width: 100%; height: 48em; border: 0"></iframe>'
    )


def unit_costs(shortage: float | None, surplus: float | None) -> list[float] | None:
    if shortage is None and surplus is None:
        return None
    if shortage is None or surplus is None:
        raise ValueError("shortage_cost and surplus_cost must be given together")
    return [shortage, surplus]


class Training(Model):
    """The model that `train` chose, and how. A notebook shows it as its report.

    Attributes
    ----------
    metric
        What the candidates were compared by.
    estimate, std_error
        That metric on new data, corrected for the choice among candidates. Where it differs
        between kinds of new row, the worst.
    interval
        The range that holds the model's true value of the metric 95% of the time.
    estimates
        The same for each kind of new row.
    candidates
        Each with its cross-validation score; `pandas.DataFrame` takes the list.
    members
        The chosen model with its settings, or those of a blend.
    importances
        For each column, most important first: how much `importance_metric` worsens on
        held-out rows when it is shuffled. None if the table is too wide or too short to tell.
    out_of_fold
        The predictions for held-out rows, unless there was no cross-validation.
    warnings
        What to look into, in the data and the fit.
    notes
        What was done to columns and rows.
    report
        The page that `ml train --report` writes, unless it was turned off.
    """

    def __init__(
        self, native: _native.TableModel, facts: dict[str, Any], n_jobs: int | None
    ) -> None:
        super().__init__(native, n_jobs)
        self.metric: str = facts["metric"]
        self.estimate: float | None = facts["estimate"]
        self.std_error: float | None = facts["std_error"]
        self.interval: tuple[float, float] | None = facts["interval"]
        self.estimates = [Estimate(*own) for own in facts["estimates"]]
        self.candidates = candidates(facts)
        self.members = [
            Member(name, dict(own), share) for name, own, share in facts["members"]
        ]
        self.importance_metric: str | None = None
        self.importances: dict[str, float] | None = None
        if facts["importances"]:
            self.importance_metric, rises = facts["importances"]
            pairs = zip(self.columns, rises.tolist())
            self.importances = dict(sorted(pairs, key=lambda pair: -pair[1]))
        self.out_of_fold: OutOfFold | None = None
        if facts["out_of_fold"]:
            rows, folds, found = facts["out_of_fold"]
            self.out_of_fold = OutOfFold(
                rows, folds, found[:, 0] if found.shape[1] == 1 else found
            )
        self.warnings: list[str] = facts["warnings"]
        self.notes: list[str] = facts["notes"]
        self.report: str | None = facts["report"]

    def __repr__(self) -> str:
        if self.estimate is None:
            return super().__repr__()
        return f"{super().__repr__()[:-1]}; expected {self.metric} {self.estimate:.4g}>"

    def _repr_html_(self) -> str | None:
        return self.report and framed(self.report)


class Cluster(NamedTuple):
    """What sets one cluster apart."""

    cluster: int
    rows: int
    traits: list[str]


def describe_clusters(
    data: TableLike, labels: Iterable[int], *, n_jobs: int | None = None
) -> list[Cluster]:
    """How the rows of each cluster differ from the others, in the columns' own units.

    `labels` has each row's cluster, such as an estimator's `labels_`, with -1 for noise.
    """
    source, numbers = _tables.source(data), [int(label) for label in labels]
    found = _native.describe_clusters(source, numbers, thread_count(n_jobs))
    return [Cluster(*fields) for fields in found]


class Elsewhere(ABC):
    """A table whose rows are on other machines."""

    start: TableLike
    """Its first rows."""

    @abstractmethod
    def train(
        self, options: dict[str, Any], threads: int
    ) -> tuple[_native.TableModel, dict[str, Any]]: ...


def as_names(given: str | Iterable[Any]) -> list[str]:
    return [str(name) for name in ([given] if isinstance(given, str | int) else given)]


def train(
    data: TableLike,
    target: str | Sequence[str],
    *,
    model: str | Sequence[str] = (),
    params: Mapping[str, Any] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    task: str | None = None,
    metric: str | None = None,
    positive: object = None,
    effort: str = "normal",
    search: str = "exhaustive",
    blend: bool = True,
    allow_stored_rows: bool = False,
    one_se: bool = False,
    cv: bool = True,
    folds: int | None = None,
    repeats: int | None = None,
    leave_one_out: bool = False,
    stratify: str | None = None,
    group: str | None = None,
    time: str | None = None,
    gap: float | None = None,
    weight: str | None = None,
    weight_kind: str | None = "auto",
    drop: str | Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    order: Mapping[str, Sequence[Any]] | None = None,
    monotone: Mapping[str, str] | None = None,
    costs: TableLike = None,
    shortage_cost: float | None = None,
    surplus_cost: float | None = None,
    calibrate: str | None = None,
    tune_threshold: bool = False,
    average_folds: bool = False,
    report: bool = True,
    memory: int | None = None,
    progress: bool | _progress.Listener | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Training:
    """Compares models on a raw table, estimates the error on new data, and keeps the best.

    The arguments are the options of `ml train`, and the model is the one that it would
    save. Those that are spelled otherwise are below.

    Parameters
    ----------
    data
        A pandas, polars or Arrow frame, the path of a table, or a `File`.
    params, grid
        The value, or the values to try, of each parameter (`--set`, `--grid`).
    types, order
        The type, or the levels from lowest to highest, of some columns.
    monotone
        For some columns, "up" or "down": the only way that predictions may go as it rises.
    blend, cv
        False is `--no-blend` and `--no-cv`.
    report
        Whether to make the report, which takes up to 40 more fits of the winner.
    memory
        The bytes to keep within, by reading a larger file in parts. By default, those of the
        machine or its container.
    progress
        Whether to draw a line of progress; by default, in a terminal or a notebook. A function
        is called instead, with the stage, the units that are done and their total.
    """
    targets, types, order = as_names(target), dict(types or {}), dict(order or {})
    elsewhere = data if isinstance(data, Elsewhere) else None
    if memory is not None and not (elsewhere or _tables.is_path(data)):
        raise ValueError("memory is given, but the table is in memory; give its path")
    if memory is not None and memory < 1 << 20:
        raise ValueError(f"memory is {memory}, but must be at least 2**20 bytes")
    if not _tables.is_path(data):
        data = _tables.as_columns(elsewhere.start if elsewhere else data)
        kinds, orders = data.types, data.orders
        if task is None and (kinds.keys() | orders.keys()) & set(targets):
            task = "classify"
        settled = {*targets, *types, *order, *as_names(drop), group, time, weight}
        types |= {name: kind for name, kind in kinds.items() if name not in settled}
        order |= {
            name: levels for name, levels in orders.items() if name not in settled
        }
    axes = [
        *((name, [value]) for name, value in (params or {}).items()),
        *(grid or {}).items(),
    ]
    options = {
        "target": targets,
        "model": as_names(model),
        "drop": as_names(drop),
        "grid": [(n, [str(native_value(n, v)) for v in values]) for n, values in axes],
        "types": list(types.items()),
        "order": [(name, as_names(levels)) for name, levels in order.items()],
        "monotone": [(str(name), trend) for name, trend in (monotone or {}).items()],
        "group": group,
        "time": time,
        "weight": weight,
        "weight_kind": weight_kind,
        "stratify": stratify,
        "positive": None if positive is None else str(positive),
        "task": task,
        "metric": metric,
        "calibrate": calibrate,
        "effort": effort,
        "search": search,
        "folds": folds,
        "repeats": repeats,
        "gap": gap,
        "costs": None if costs is None else _tables.source(costs),
        "unit_costs": unit_costs(shortage_cost, surplus_cost),
        "seed": seed(random_state),
        "blend": blend,
        "allow_stored_rows": allow_stored_rows,
        "cv": cv,
        "leave_one_out": leave_one_out,
        "one_se": one_se,
        "tune_threshold": tune_threshold,
        "average_folds": average_folds,
        "report": report and cv,
        "memory": memory,
    }
    with _progress.shown(progress) as show:
        threads = thread_count(n_jobs)
        native, facts = (
            elsewhere.train(options, threads)
            if elsewhere
            else _native.train(_tables.source(data), options, show, threads)
        )
    for message in facts["warnings"]:
        warnings.warn(message, stacklevel=2)
    return Training(native, facts, n_jobs)
