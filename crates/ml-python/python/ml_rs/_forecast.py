"""Forecasts of time series, as by `ml forecast`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native, _progress, _tables
from ._data import Seed, seed, thread_count
from ._model import Model, forecast_frame
from ._tables import TableLike
from ._workflow import Candidate, as_names, candidates, framed, unit_costs


class HorizonError(NamedTuple):
    """The errors of past forecasts for one number of steps ahead."""

    ahead: int
    forecasts: int
    error: float
    naive_error: float


class Forecasting(Model):
    """A forecast and the model that made it. A notebook shows it as its report.

    Attributes
    ----------
    frame
        A pandas frame with a row for each series and step: the series and time columns,
        `prediction`, `lower` and `upper`.
    step, seasons
        The time from one step to the next, and the lengths of the seasons in steps.
    known
        The columns that were known ahead, and so were used.
    metric, estimate
        The error of forecasts from past origins, each by a model that had seen nothing later.
    naive_error
        That of repeating the last season, from the same origins.
    by_horizon
        Both, for each number of steps ahead.
    candidates, warnings, notes, report
        As for `Training`.
    """

    def __init__(
        self, native: _native.TableModel, facts: dict[str, Any], n_jobs: int | None
    ) -> None:
        super().__init__(native, n_jobs)
        self.frame: Any = None
        self.step: str = facts["step"]
        self.seasons: list[int] = facts["seasons"]
        self.known: list[str] = facts["known"]
        self.metric: str = facts["metric"]
        self.estimate: float = facts["estimate"]
        self.naive_error: float = facts["naive_error"]
        self.by_horizon = [HorizonError(*own) for own in facts["by_horizon"]]
        self.candidates: list[Candidate] = candidates(facts)
        self.warnings: list[str] = facts["warnings"]
        self.notes: list[str] = facts["notes"]
        self.report: str = facts["report"]

    def _repr_html_(self) -> str:
        return framed(self.report)


def forecast(
    data: TableLike,
    *,
    time: str,
    target: str,
    horizon: int,
    series: str | Sequence[str] = (),
    interval: float | None = None,
    metric: str | None = None,
    shortage_cost: float | None = None,
    surplus_cost: float | None = None,
    repeats: str | None = None,
    zero_gaps: bool = False,
    drop: str | Sequence[str] = (),
    effort: str = "normal",
    progress: bool | _progress.Listener | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Forecasting:
    """Learns from a history, and forecasts the next `horizon` steps of each series.

    The arguments are the options of `ml forecast`. Rows whose target is missing may supply
    columns that are known ahead. The result's method `forecast` takes a newer history.
    """
    if horizon < 1:
        raise ValueError(f"the horizon must be at least 1, not {horizon}")
    options = {
        "time": str(time),
        "target": str(target),
        "horizon": horizon,
        "series": as_names(series),
        "drop": as_names(drop),
        "interval": interval,
        "metric": metric,
        "unit_costs": unit_costs(shortage_cost, surplus_cost),
        "repeats": repeats,
        "zero_gaps": zero_gaps,
        "effort": effort,
        "seed": seed(random_state),
    }
    with _progress.shown(progress) as show:
        native, facts = _native.forecast(
            _tables.source(data), options, show, thread_count(n_jobs)
        )
    found = Forecasting(native, facts, n_jobs)
    found.frame = forecast_frame(facts, data)
    return found
