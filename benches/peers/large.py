"""Measures boosting from disk and on Dask, beside XGBoost.

    python large.py write TABLE.csv ROWS
    python large.py xgboost TABLE.csv    # its external memory mode; time it beside `ml train --memory`
    python large.py dask ROWS TREES

All fits have 31 leaves and 255 bins. Dask runs two worker processes of one thread each.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow.csv
import xgboost

PART = 100_000
XGBOOST = {
    "objective": "binary:logistic",
    "grow_policy": "lossguide",
    "max_leaves": 31,
    "max_depth": 0,
    "max_bin": 255,
    "eta": 0.1,
}


def part(seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    x = generator.standard_normal((PART, 28), dtype=np.float32)
    score = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 0.3 * x[:, 3:12].sum(1)
    score += np.abs(x[:, 13]) * x[:, 14] + generator.normal(size=PART)
    return pd.DataFrame(x).add_prefix("x").assign(y=(score > 0).astype(np.int8))


def write(path: str, rows: str) -> None:
    import polars as pl

    with open(path, "wb") as file:
        for seed in range(int(rows) // PART):
            frame = pl.from_pandas(part(seed))
            frame.write_csv(file, include_header=seed == 0, float_precision=6)


class Batches(xgboost.DataIter):
    def __init__(self, path: str, folder: str) -> None:
        super().__init__(cache_prefix=f"{folder}/cache")
        self.path = path
        self.reset()

    def reset(self) -> None:
        options = pyarrow.csv.ReadOptions(block_size=10 << 20)
        self.reader = pyarrow.csv.open_csv(self.path, options)

    def next(self, input_data: Callable[..., None]) -> bool:
        batch = next(self.reader, None)
        if batch is not None:
            cells = np.column_stack(batch.columns).astype(np.float32)
            input_data(data=np.ascontiguousarray(cells[:, :-1]), label=cells[:, -1])
        return batch is not None


def external_memory(path: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = xgboost.ExtMemQuantileDMatrix(Batches(path, folder), max_bin=255)
        xgboost.train(XGBOOST, rows, 100)
        del rows


def on_dask(rows: str, count: str) -> None:
    import dask.dataframe as dd
    import ml_rs.dask
    import xgboost.dask
    from distributed import Client, wait
    from ml_rs._workers import Workers
    from ml_rs.ensemble import HistGradientBoostingClassifier

    trees, sent, exchange = int(count), [], Workers.exchange

    def counted(workers: Any, request: bytes) -> list[bytes]:
        answers = exchange(workers, request)
        sent.append((len(request), len(answers[0]), time.perf_counter()))
        return answers

    patch.object(Workers, "exchange", counted).start()
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=local,
    ) as client:
        frame = dd.from_map(part, range(int(rows) // PART)).persist()
        wait(frame)
        booster = HistGradientBoostingClassifier(max_iter=trees, early_stopping=False)
        ml_rs.dask.fit_boosting(booster, frame.head(1000, compute=False), "y")
        print(
            f"ml-rs on 1,000 rows: {(sent[-1][2] - sent[0][2]) / len(sent):.4f} s an exchange"
        )
        sent.clear()
        start = time.perf_counter()
        ml_rs.dask.fit_boosting(booster, frame, "y")
        print(f"ml-rs: {time.perf_counter() - start:.1f} s")
        out, back, _ = np.sum(sent, axis=0) / trees
        print(
            f"  a tree: {len(sent) / trees:.1f} exchanges; for each worker {out:.0f} bytes out, {back:.0f} back"
        )
        start = time.perf_counter()
        x, y = frame.drop(columns="y"), frame["y"]
        matrix = xgboost.dask.DaskQuantileDMatrix(client, x, y, max_bin=255)
        tracker = xgboost.collective.Config(tracker_host_ip="127.0.0.1")
        xgboost.dask.train(client, XGBOOST, matrix, trees, coll_cfg=tracker)
        print(f"XGBoost: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    jobs: dict[str, Any] = {"write": write, "xgboost": external_memory, "dask": on_dask}
    jobs[sys.argv[1]](*sys.argv[2:])
