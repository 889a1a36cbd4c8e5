"""Two worker processes on loopback."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import joblib
import ml_rs.dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from ml_rs import ensemble, linear_model
from ml_rs._workers import Workers
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler serves its health page even without a dashboard.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assert_same_forest(spread: Any, local: Any) -> None:
    assert pickle.dumps(spread._model) == pickle.dumps(local._model)


def test_searches_spread_through_joblib(client: Any, X: Any, numbers: Any) -> None:
    forest = ensemble.RandomForestRegressor(10)
    search = GridSearchCV(forest, {"max_depth": [1, 3, 9]}, n_jobs=-1)
    with joblib.parallel_config(backend="dask"):
        spread = clone(search).fit(X, numbers)
        processes = cross_val_score(
            linear_model.Ridge(), X, numbers, scoring=lambda *_: os.getpid(), n_jobs=-1
        )
    assert set(processes) <= set(client.run(os.getpid).values())
    local = search.set_params(n_jobs=None).fit(X, numbers)
    assert_array_equal(*(s.cv_results_["mean_test_score"] for s in (spread, local)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_saved_model_scores_a_partitioned_frame(
    client: Any, penguins: Any, tmp_path: Path
) -> None:
    model = ml_rs.train(penguins, "species", model="boosting", cv=False)
    model.save(tmp_path / "model")
    frame = dd.from_pandas(penguins, npartitions=5)
    # This leaves some partitions empty.
    kept = frame[frame["species"] != "Gentoo"]
    scored = ml_rs.dask.predict(tmp_path / "model", kept, proba=True)
    expected = model.predict_frame(
        penguins[penguins["species"] != "Gentoo"], proba=True
    )
    assert list(scored.columns) == list(expected.columns)
    assert_frame_equal(scored.compute(), expected, check_exact=True, check_dtype=False)


def test_warnings_come_back_from_the_workers(client: Any, penguins: Any) -> None:
    model = ml_rs.train(penguins.dropna(), "species", model="tree", cv=False)
    frame = dd.from_pandas(penguins.assign(island="Atlantis"), npartitions=2)
    with pytest.warns(UserWarning, match="island.* not seen at training"):
        ml_rs.dask.predict(model, frame).compute()


def test_ctrl_c_frees_the_workers(client: Any) -> None:
    class TellOfGrowth(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            self.worker = worker

        def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
            if finish == "executing" and "grow" in str(key):
                self.worker.log_event("growing", None)

    def interrupt(event: Any) -> None:
        if first.acquire(blocking=False):
            signal.pthread_kill(main, signal.SIGINT)

    first, main = threading.Lock(), threading.get_ident()
    client.subscribe_topic("growing", interrupt)
    client.register_plugin(TellOfGrowth(), name="tell")
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    endless = ensemble.RandomForestRegressor(500_000, max_depth=4)
    # The traceback stays alive, as in a notebook.
    with pytest.raises(KeyboardInterrupt) as _caught:
        ml_rs.dask.fit_forest(endless, X, X[:, 0])
    client.unregister_worker_plugin("tell")
    for worker in client.nthreads():
        job = client.submit(abs, -1, workers=[worker], pure=False)
        assert job.result(timeout=60) == 1


def test_a_forest_equals_the_local_one(
    client: Any, X: Any, labels: Any, numbers: Any
) -> None:
    forest = ensemble.RandomForestClassifier(
        25, oob_score=True, class_weight="balanced"
    )
    weights = abs(X[:, 0])
    spread = ml_rs.dask.fit_forest(clone(forest), X, labels, weights)
    assert_same_forest(spread, forest.fit(X, labels, weights))
    assert spread.oob_score_ == forest.oob_score_
    assert_array_equal(spread.predict(X), forest.predict(X))

    forest.set_params(weight_kind="counts")
    spread = ml_rs.dask.fit_forest(clone(forest), X, labels, 50 * weights)
    assert_same_forest(spread, forest.fit(X, labels, 50 * weights))
    assert spread.weight_kind_ == "counts"

    trees = ensemble.ExtraTreesRegressor(3, random_state=7)
    spread_trees = ml_rs.dask.fit_forest(
        clone(trees), dd.from_array(X), numbers, n_parts=9
    )
    assert_same_forest(spread_trees, trees.fit(X, numbers))
    with pytest.raises(ValueError, match="max_depth"):
        ml_rs.dask.fit_forest(trees.set_params(max_depth=-1), X, numbers)


def test_a_worker_dies_midway(
    client: Any, X: Any, numbers: Any, tmp_path: Path
) -> None:
    death = tmp_path / "death"

    class DieInSecondPart(WorkerPlugin):
        """Ends the first worker to get that far, which then holds the rows and a part."""

        started = 0

        def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
            self.started += finish == "executing" and "grow" in str(key)
            if self.started == 2 and not death.exists():
                death.touch()
                os._exit(1)

    client.register_plugin(DieInSecondPart())
    forest = ensemble.RandomForestRegressor(60, oob_score=True, random_state=3)
    spread = ml_rs.dask.fit_forest(clone(forest), X, numbers, n_parts=12)
    assert death.exists()
    assert_same_forest(spread, forest.fit(X, numbers))


def mixed_frame(n_rows: int) -> Any:
    """Its rows are in order of a category, so that each partition lacks some."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(n_rows, 3)), columns=list("abc"))
    frame["kind"] = pd.Categorical(np.sort(generator.choice(list("pqrstu"), n_rows)))
    frame["day"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(n_rows), "h")
    frame["y"] = frame["a"] * frame["b"] + frame["kind"].cat.codes
    frame.loc[::7, "a"] = np.nan
    return frame


@pytest.mark.parametrize("n_partitions", [1, 7])
def test_a_booster_equals_the_local_one(client: Any, n_partitions: int) -> None:
    frame = mixed_frame(2100).assign(w=np.arange(2100) % 4 / 2)
    classes = frame.assign(
        y=np.array(["low", "mid", "top"])[np.digitize(frame["y"], [1, 4])]
    )
    regressor = ensemble.HistGradientBoostingRegressor(
        max_iter=3, subsample=0.8, weight_kind="counts"
    )
    classifier = ensemble.HistGradientBoostingClassifier(
        max_iter=2, validation_fraction=0.5, class_weight="balanced"
    )
    for estimator, rows, weight in [
        (regressor, frame, "w"),
        (classifier, classes, None),
    ]:
        parts = dd.from_pandas(rows, npartitions=n_partitions)
        # This leaves a partition empty.
        parts, rows = parts[parts["kind"] != "p"], rows[rows["kind"] != "p"]
        spread = ml_rs.dask.fit_boosting(clone(estimator), parts, "y", weight=weight)
        X = rows.drop(columns=["y", *filter(None, [weight])])
        local = clone(estimator).fit(X, rows["y"], rows[weight] if weight else None)
        assert_same_forest(spread, local)
        assert_array_equal(spread.predict(X), local.predict(X))
        assert_array_equal(spread.train_score_, local.train_score_)
        assert spread._encoding == local._encoding


def test_what_needs_more_than_sums_is_refused(client: Any) -> None:
    frame = dd.from_pandas(mixed_frame(100), npartitions=2).persist()
    for loss, message in [
        ("quantile", "loss=quantile needs"),
        ("poisson", "at least 0"),
        (own_loss, "has a name"),
    ]:
        with pytest.raises(ValueError, match=message):
            ml_rs.dask.fit_boosting(
                ensemble.HistGradientBoostingRegressor(loss), frame, "y"
            )
    assert len(frame) == 100


def own_loss(y: Any, scores: Any) -> tuple[Any, Any]:
    return y, scores


def after_requests(monkeypatch: Any, count: int, act: Any) -> None:
    exchange = Workers.exchange

    def watched(self: Any, request: bytes) -> list[bytes]:
        if len(self._requests) == count:
            act(self)
        return exchange(self, request)

    monkeypatch.setattr(Workers, "exchange", watched)


def test_ctrl_c_stops_boosting_and_frees_the_workers(
    client: Any, monkeypatch: Any
) -> None:
    def interrupt(workers: Any) -> None:
        actors.update(held.future.key for held in workers._held)
        signal.pthread_kill(main, signal.SIGINT)

    actors: set[Any] = set()
    main = threading.get_ident()
    after_requests(monkeypatch, 20, interrupt)
    endless = ensemble.HistGradientBoostingRegressor(
        max_iter=10**6, early_stopping=False
    )
    with pytest.raises(KeyboardInterrupt) as _caught:
        ml_rs.dask.fit_boosting(
            endless, dd.from_pandas(mixed_frame(500), npartitions=4), "y"
        )
    assert actors
    # Dask sends cancellations in batches, which a question overtakes.
    deadline = time.monotonic() + 60
    while kept := actors & set(client.who_has()):
        assert time.monotonic() < deadline, kept
        time.sleep(0.01)


def test_a_worker_dies_while_boosting(client: Any, monkeypatch: Any) -> None:
    processes, frame, killed = client.run(os.getpid), mixed_frame(3000), []

    def kill(workers: Any) -> None:
        killed.append(processes[workers._held[0].worker])
        os.kill(killed[0], signal.SIGKILL)

    after_requests(monkeypatch, 25, kill)
    booster = ensemble.HistGradientBoostingRegressor(
        max_iter=5, early_stopping=False, subsample=0.7
    )
    spread = ml_rs.dask.fit_boosting(
        clone(booster), dd.from_pandas(frame, npartitions=6), "y"
    )
    assert killed
    assert_same_forest(spread, booster.fit(frame.drop(columns="y"), frame["y"]))
    client.wait_for_workers(2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"model": "boosting", "cv": False, "params": {"max_iter": 4}},
        {"effort": "quick", "report": False, "params": {"max_iter": 4}, "blend": False},
    ],
)
def test_a_partitioned_frame_trains_as_its_file_does(
    client: Any, tmp_path: Path, options: dict[str, Any]
) -> None:
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.random((20_000, 3)).round(4), columns=["a", "b", "c"])
    rows["town"] = generator.choice(["Oslo", "Lima", "Pune"], len(rows))
    rows["y"] = np.where((rows.a > 0.5) ^ (rows.town == "Lima"), "yes", "no")
    rows.loc[4000:8999, "y"] = None
    rows.to_csv(tmp_path / "rows.csv", index=False)
    frame = dd.from_pandas(rows, npartitions=5)
    spread = ml_rs.dask.train(frame, "y", memory=1 << 20, **options)
    from_disk = ml_rs.train(tmp_path / "rows.csv", "y", memory=1 << 20, **options)
    assert spread.notes[:2] == from_disk.notes[:2]
    assert "20000 rows are too many" in spread.notes[0]
    assert_array_equal(spread.predict_proba(rows), from_disk.predict_proba(rows))
    if "model" in options:
        assert spread.notes[1] == "fitted to all rows: boosting"
        local = ml_rs.train(rows, "y", **options)
        assert_array_equal(spread.predict_proba(rows), local.predict_proba(rows))
