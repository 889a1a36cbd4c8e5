"""Measures `ml_rs.forecast` beside mlforecast with LightGBM, statsforecast's ETS and the seasonal naive forecast.

    python forecasting.py SERIES_FOLDER [METHOD]...

It needs `ml_rs`, lightgbm, mlforecast 1.1 and statsforecast 2.1, in an environment of their own: the last two take pandas 2.

Each model learns once from the rows before the first origin, and then forecasts from every origin with the history up to
it. ETS is fitted anew at each origin. The peers get series without gaps, which they need, and are told the step and the seasons.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import lightgbm
import ml_rs
import numpy as np
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import LocalStandardScaler
from statsforecast.models import AutoETS

Forecaster = Callable[[pd.DataFrame], pd.DataFrame]
KEYS = ["unique_id", "ds"]


class Case(NamedTuple):
    file: str
    time: str
    target: str
    series: str | None
    step: str
    seasons: list[int]
    horizon: int
    origins: int
    stride: int


CASES = [
    Case("aep_load", "Datetime", "AEP_MW", None, "h", [24, 168], 24, 60, 145),
    Case("bike_demand", "date", "cnt", None, "h", [24, 168], 24, 60, 49),
    Case("onion_arrivals", "date", "quantity", "market", "MS", [12], 6, 8, 3),
]


def filled(history: pd.DataFrame, case: Case) -> pd.DataFrame:
    wide = history.pivot_table("y", "ds", "unique_id").asfreq(case.step)
    wide = wide.fillna(wide.shift(case.seasons[-1])).ffill()
    return wide.melt(ignore_index=False, value_name="y").dropna().reset_index()


def by_series(case: Case, predict: Callable[[np.ndarray], np.ndarray]) -> Forecaster:
    def forecast(history: pd.DataFrame) -> pd.DataFrame:
        times = pd.date_range(
            history.ds.max(), periods=case.horizon + 1, freq=case.step
        )[1:]
        return pd.concat(
            pd.DataFrame(
                {
                    "unique_id": key,
                    "ds": times,
                    "prediction": predict(own.y.to_numpy()),
                }
            )
            for key, own in filled(history, case).groupby("unique_id")
        )

    return forecast


def naive(season: int) -> Callable[[pd.DataFrame, Case], Forecaster]:
    return lambda _, case: by_series(
        case, lambda y: np.resize(y[-case.seasons[season] :], case.horizon)
    )


def ets(_: pd.DataFrame, case: Case) -> Forecaster:
    recent, shortest = 8 * 168, 12

    def predict(y: np.ndarray) -> np.ndarray:
        if len(y) < shortest:
            return np.full(case.horizon, y[-1])
        model = AutoETS(season_length=case.seasons[0])
        return model.forecast(y[-recent:], case.horizon)["mean"]

    return by_series(case, predict)


def boosted(objective: str) -> Callable[[pd.DataFrame, Case], Forecaster]:
    def fit(first: pd.DataFrame, case: Case) -> Forecaster:
        means = [RollingMean(size, min_samples=1) for size in (3, *case.seasons)]
        model = MLForecast(
            {
                "prediction": lightgbm.LGBMRegressor(
                    objective=objective,
                    n_estimators=500,
                    learning_rate=0.05,
                    verbose=-1,
                )
            },
            freq=case.step,
            lags=sorted({*range(1, case.seasons[0] + 1), case.seasons[-1]}),
            lag_transforms={1: means}
            | {own: [SeasonalRollingMean(own, 4, 1)] for own in case.seasons},
            date_features=["month", "dayofweek", "hour"],
            target_transforms=[LocalStandardScaler()],
        ).fit(filled(first, case), dropna=False)
        return lambda history: model.predict(case.horizon, new_df=filled(history, case))

    return fit


def ours(first: pd.DataFrame, case: Case) -> Forecaster:
    series = ["unique_id"]
    return ml_rs.forecast(
        first, time="ds", target="y", series=series, horizon=case.horizon
    ).forecast


def measure(folder: Path, case: Case, only: list[str]) -> None:
    raw = pd.read_csv(folder / f"{case.file}.csv.gz")
    rows = pd.DataFrame(
        {
            "unique_id": raw[case.series] if case.series else "all",
            "ds": pd.to_datetime(raw[case.time]),
            "y": raw[case.target].astype(float),
        }
    )
    truth = rows.groupby(KEYS, as_index=False).y.mean()
    times = pd.date_range(rows.ds.min(), rows.ds.max(), freq=case.step)
    origins = times[-1 - case.horizon :: -case.stride][: case.origins][::-1]
    # A series is forecast where it has a value at the origin.
    histories = [
        rows[(rows.ds <= at) & rows.unique_id.isin(rows.unique_id[rows.ds == at])]
        for at in origins
        if (rows.ds == at).any()
    ]
    methods = {
        **{f"naive, {own} steps": naive(at) for at, own in enumerate(case.seasons)},
        "ETS": ets,
        "mlforecast, l2": boosted("l2"),
        "mlforecast, l1": boosted("l1"),
        "ml-rs": ours,
    }
    for name in only or methods:
        fit, start = methods[name], time.perf_counter()
        forecast = fit(rows[rows.ds <= origins[0]], case)
        seconds = time.perf_counter() - start
        both = pd.concat(forecast(own).merge(truth, on=KEYS) for own in histories)
        error = (both.prediction.clip(lower=0) - both.y).abs().mean()
        print(
            f"{case.file:15} {name:17} MAE {error:9.1f} over {len(both)}, fit {seconds:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for own in CASES:
        measure(Path(sys.argv[1]), own, sys.argv[2:])
