"""Forecasts, rankings and unit costs from frames."""

from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import polars as pl
import pytest

WEEK = np.array([5.0, 6, 7, 9, 12, 20, 3])


def sales(days: int) -> Any:
    dates = pd.date_range("2024-01-01", periods=days)
    shops = [
        pd.DataFrame(
            {"shop": shop, "day": dates, "sold": shop * WEEK[dates.day_of_week]}
        )
        for shop in (2, 10)
    ]
    return pd.concat(shops, ignore_index=True)


def quick(frame: Any, **options: Any) -> ml_rs.Forecasting:
    return ml_rs.forecast(
        frame, time="day", target="sold", horizon=3, effort="quick", **options
    )


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_forecast_joins_the_frame_that_it_came_from(library: Any) -> None:
    found = quick(library(sales(70)), series="shop")
    assert (found.step, found.seasons, found.task) == ("1 day", [7], "forecast")
    assert list(found.frame) == ["shop", "day", "prediction", "lower", "upper"]
    both = found.frame.merge(sales(73))
    assert len(both) == 6
    np.testing.assert_allclose(both.prediction, both.sold, rtol=1e-6)


def test_a_saved_model_forecasts_from_a_newer_history(tmp_path: Path) -> None:
    quick(sales(70), series="shop").save(tmp_path / "sales.model")
    model = ml_rs.load(tmp_path / "sales.model")
    both = model.forecast(sales(101), interval=0.8).merge(sales(104))
    assert len(both) == 6 and (both.lower <= both.upper).all()
    np.testing.assert_allclose(both.prediction, both.sold, rtol=1e-6)
    with pytest.raises(ValueError, match="forecast"):
        model.predict(sales(101))


def test_times_keep_their_zone_over_a_clock_change() -> None:
    hours = pd.date_range("2024-03-20", "2024-03-31 04:00", freq="h", tz="Europe/Oslo")
    frame = pd.DataFrame({"day": hours, "sold": hours.hour + 1.0})
    found = quick(frame[:-3]).frame
    assert found.day.dt.tz == hours.tz and list(found.day) == list(hours[-3:-1])
    np.testing.assert_allclose(found.prediction, frame.sold[-3:-1], rtol=1e-6)


def test_costs_come_as_a_pair_and_raise_the_prediction() -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(1000), "y": rng.random(1000)})
    model = ml_rs.train(frame, "y", shortage_cost=9, surplus_cost=1, effort="quick")
    assert model.metric == "cost" and abs(model.predict(frame).mean() - 0.9) < 0.03
    with pytest.raises(ValueError, match="surplus_cost"):
        ml_rs.train(frame, "y", shortage_cost=9)


def test_a_ranking_is_measured_within_its_groups() -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"query": np.arange(900) // 9, "x": rng.random(900)})
    frame["grade"] = (2 * frame.x + rng.random(900)).astype(int)
    model = ml_rs.train(frame, "grade", task="rank", group="query", effort="quick")
    own = ml_rs.ranking.ndcg(frame.grade, model.predict(frame), frame["query"], k=10)
    assert own > 0.9 and model.evaluate(frame).metrics["ndcg@10"] == pytest.approx(own)
