"""A trained pipeline that takes raw tables: its predictions, reasons and checks."""

import warnings
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from . import _native, _tables
from ._data import Array, thread_count
from ._tables import Path, TableLike


class Explanations(NamedTuple):
    """Each row's result as a base and a contribution from every column, which add up to it."""

    base: Array
    contributions: Array
    """Rows by the model's `columns`."""
    columns: list[str]
    outputs: list[str]
    """For each row, the class, target or component that is explained."""
    reasons: list[list[str]]
    """For each row, the strongest contributions in words, as many as `top` asked for."""


class ColumnDrift(NamedTuple):
    """How one column of new rows compares with training."""

    name: str
    drifted: bool
    how: str
    distance: float
    """The largest change in the share of rows that are missing, in a category, or up to a value."""
    importance: float
    """Its share of all that the model leans on."""


class Slice(NamedTuple):
    """How a model did on the rows that have one value of a column."""

    value: str
    rows: int
    metrics: dict[str, float]
    std_errors: dict[str, float]
    coverage: float | None


class Evaluation(NamedTuple):
    """How a model did on labelled rows."""

    rows: int
    metrics: dict[str, float]
    estimate: float | None
    """What training expected of the metric that it chose by."""
    threshold: float | None
    coverage: float | None
    """The share of rows whose truth was in their interval or set, if one was asked for."""
    slices: list[Slice]


def _warn(messages: list[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=stacklevel)


def forecast_frame(facts: dict[str, Any], history: TableLike) -> Any:
    """Its series and times have the types that they have in the `history`."""
    import pandas as pd

    _warn(facts["warnings"], stacklevel=4)
    frame = pd.DataFrame(dict(facts["columns"]))
    columns = (
        () if _tables.is_path(history) else _tables.as_frame(history).iter_columns()
    )
    types = {str(own.name): own.dtype for own in columns}
    for name in facts["series"]:
        if name not in types or types[name].is_numeric() or types[name] == nw.Boolean:
            codes, keys = frame[name].factorize()
            frame[name] = _tables.labels(list(keys))[codes]
    if time := facts["dates"]:
        frame[time] = pd.to_datetime(frame[time], format="ISO8601")
        if zone := getattr(types.get(time), "time_zone", None):
            # Steps are those of the clock, which may skip an hour.
            clock, first = frame[time].dt.tz_localize(None), np.ones(len(frame), bool)
            frame[time] = clock.dt.tz_localize(zone, ambiguous=first, nonexistent="NaT")
    return frame[frame[time].notna()].reset_index(drop=True) if time else frame


class Model:
    """A whole trained pipeline, which takes raw tables. It is what a model file holds.

    Attributes
    ----------
    name
        The learner, as `ml models` lists it, or "blend", or the class that was saved.
    task
        One of "classify", "regress", "rank", "forecast", "cluster", "reduce" and "outliers".
    columns
        The columns that a table must have. Others are passed over.
    targets
        The columns that are predicted.
    threshold
        The probability of the second class above which it is predicted, if costs or tuning set it.
    n_jobs
        The number of threads for predictions, as for any estimator.
    """

    def __init__(self, native: _native.TableModel, n_jobs: int | None = None) -> None:
        facts = native.facts()
        self.name: str = facts["name"]
        self.task: str = facts["task"]
        self.columns: list[str] = facts["columns"]
        self.targets: list[str] = facts["targets"]
        self.threshold: float | None = facts["threshold"]
        self.n_jobs = n_jobs
        self._classes: list[list[str] | None] = facts["classes"]
        self._labels = [_tables.labels(classes or []) for classes in self._classes]
        self._positive = dict(zip(self.targets, facts["positive"]))
        self._has_probabilities: bool = facts["has_probabilities"]
        self._native = native

    def __repr__(self) -> str:
        return f"<ml_rs model: {self.name}, to {' '.join([self.task, *self.targets])}>"

    @property
    def classes_(self) -> Any:
        """The classes in the order of `predict_proba`; a list for several targets."""
        if self.task != "classify":
            raise AttributeError(f"a model to {self.task} has no classes_")
        each = [labels.copy() for labels in self._labels]
        return each if len(each) > 1 else each[0]

    def save(self, path: Path) -> None:
        """Writes the file that `ml predict`, Rust's `Model::load` and `load` read."""
        self._native.save(path)

    def export(self, path: Path) -> None:
        """Writes the model, with its preprocessing, as an ONNX file."""
        _native.export(self._native, path)

    def predict(self, data: TableLike) -> Array:
        """The prediction for each row, with a column for each target if there are several."""
        columns = list(self._named(self._answers(data), proba=False).values())
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def predict_proba(self, data: TableLike) -> Any:
        """The probability of each of `classes_`; for several targets, a list of such."""
        self._check_classifies()
        each = [probabilities for _, probabilities, _ in self._answers(data)]
        return each if len(each) > 1 else each[0]

    def predict_frame(
        self, data: TableLike, *, proba: bool = False, interval: float | None = None
    ) -> Any:
        """The columns that `ml predict` writes, as a pandas frame with the index of `data`.

        With an `interval` such as 0.9, it also has `lower` and `upper`, or a `set` of classes,
        that hold the truth in that share of new rows.
        """
        frame, messages = self._with_interval(interval)._predict_frame(data, proba)
        _warn(messages)
        return frame

    def forecast(self, history: TableLike, *, interval: float | None = None) -> Any:
        """For a model from `forecast`: a pandas frame of the steps that follow `history`."""
        native = self._with_interval(interval)._native
        facts = native.forecast(_tables.source(history), self._threads)
        return forecast_frame(facts, history)

    def explain(
        self, data: TableLike, *, top: int = 0, output: object = None
    ) -> Explanations:
        """How much each column moved each row's prediction, or a class's log odds.

        `output` names the class or target. By default it is the positive one of two classes,
        the predicted one of more, or else the first.
        """
        name = None if output is None else str(output)
        own = self._native.explain(self._source(data), name, top, self._threads)
        cells = own["contributions"].reshape(-1, len(self.columns))
        return Explanations(
            own["base"], cells, list(self.columns), own["outputs"], own["reasons"]
        )

    def drift(self, data: TableLike) -> list[ColumnDrift]:
        """How each column of new rows compares with training; those that drifted come first."""
        found = self._native.drift(self._source(data), self._threads)
        return [ColumnDrift(name, bool(how), how, *rest) for name, how, *rest in found]

    def evaluate(
        self,
        data: TableLike,
        *,
        by: str | None = None,
        weight: str | None = None,
        costs: TableLike = None,
        interval: float | None = None,
    ) -> Evaluation:
        """Every metric on labelled rows, and on those of each value of the column `by`."""
        native = self._with_interval(interval)._native
        if costs is not None:
            native = native.with_costs(_tables.source(costs))
        own = native.evaluate(_tables.source(data), by, weight, self._threads)
        _warn(own["warnings"])
        slices = [
            Slice(value, rows, dict(metrics), dict(errors), coverage)
            for value, rows, metrics, errors, coverage in own["slices"]
        ]
        facts = native.facts()
        return Evaluation(
            own["rows"],
            dict(own["metrics"]),
            facts["estimate"],
            facts["threshold"],
            own["coverage"],
            slices,
        )

    def rules(self, max_depth: int | None = None) -> str | None:
        """The rules of a model that is one decision tree."""
        return self._native.rules(max_depth)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _with_interval(self, level: float | None) -> "Model":
        if level is None:
            return self
        return Model(self._native.with_interval(level), self.n_jobs)

    def _predict_frame(self, data: TableLike, proba: bool) -> tuple[Any, list[str]]:
        import pandas as pd

        if proba:
            self._check_classifies()
        index = None
        if not _tables.is_path(data):
            data = _tables.as_frame(self._with_names(data))
            index = nw.maybe_get_index(data)
        answers, messages = self._predict(data)
        columns = self._named(answers, proba)
        # pandas infers the type of text only where there are rows.
        texts = {
            name: "str"
            for name, cells in columns.items()
            if cells.dtype == object and name.startswith("prediction")
        }
        return pd.DataFrame(columns, index=index).astype(texts), messages

    def _check_classifies(self) -> None:
        if self.task != "classify":
            raise ValueError(f"a model to {self.task} has no probabilities")
        if not self._has_probabilities:
            raise ValueError("this model gives labels only, and has no probabilities")

    def _with_names(self, data: TableLike) -> TableLike:
        """The columns of an array are in order, if the model's own were only numbered."""
        is_array = isinstance(data, np.ndarray | list) and np.ndim(data) == 2
        if not is_array or self.columns[0] not in ("x0", "f0", "Column_0"):
            return data
        columns, width = np.transpose(data), len(self.columns)
        if len(columns) != width:
            raise ValueError(f"the array has {len(columns)} columns, not {width}")
        return dict(zip(self.columns, columns))

    def _source(self, data: TableLike) -> _tables.Source:
        return _tables.source(self._with_names(data), self.columns)

    def _predict(self, data: TableLike) -> tuple[Any, list[str]]:
        return self._native.predict(self._source(data), self._threads)

    def _answers(self, data: TableLike) -> Any:
        answers, messages = self._predict(data)
        _warn(messages, stacklevel=4)
        return answers

    def _named(self, answers: Any, proba: bool) -> dict[str, Array]:
        match self.task:
            case "cluster":
                return {"cluster": answers}
            case "reduce":
                return {f"component_{j}": cells for j, cells in enumerate(answers.T, 1)}
            case "outliers":
                return dict(zip(("score", "outlier"), answers))
        several = len(self.targets) > 1
        predictions: dict[str, Array] = {}
        shares: dict[str, Array] = {}
        each = zip(self.targets, self._classes, self._labels, answers)
        for target, classes, labels, (cells, p, cover) in each:
            end = f"_{target}" if several else ""
            predictions[f"prediction{end}"] = labels[cells] if classes else cells
            if cover is not None and classes:
                label = dict(zip(classes, labels.tolist()))
                sets = ([label[name] for name in names] for names in cover)
                predictions[f"set{end}"] = np.fromiter(sets, object, len(cover))
            elif cover is not None:
                predictions[f"lower{end}"], predictions[f"upper{end}"] = cover
            if proba and classes:
                own = dict(zip(classes, p.T))
                own = {target: own[self._positive[target]]} if several else own
                shares |= {f"p_{name}": column for name, column in own.items()}
        return predictions | shares


def load(path: Path, *, n_jobs: int | None = None) -> Model:
    """Reads a model file from `train`, `save`, the `ml` command or Rust. It runs no code."""
    return Model(_native.TableModel.load(path), n_jobs)
