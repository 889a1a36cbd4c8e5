"""The jobs on files. Whole jobs read and write with polars; imports are not timed."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array, Job
from libraries import lightgbm_learner
from scipy.sparse import csr_matrix

SUMMED = ["age", "income", "score", "ratio", "visits"]
CATEGORIES = ["town", "plan"]

Levels = dict[str, list[str]]


def run(job: Job) -> Array:
    import pandas as pd
    import polars as pl

    def path(part: str) -> Path:
        return next(job.folder.glob(f"{part}.*"))

    def read(part: str) -> Any:
        is_csv = path(part).suffix == ".csv"
        return (pl.read_csv if is_csv else pl.read_parquet)(path(part))

    def describe() -> Any:
        frame = read("train")
        return frame.describe(), frame.select(pl.all().n_unique()), frame.n_unique()

    def encode(frame: Any, levels: Levels) -> Array:
        codes = [
            pl.col(name).cast(pl.Enum(own), strict=False).to_physical()
            for name, own in levels.items()
        ]
        return np.asarray(frame.drop("y").with_columns(codes).to_numpy())

    def train() -> None:
        frame = read("train")
        levels = {name: frame[name].unique().sort().to_list() for name in CATEGORIES}
        model = fit(encode(frame, levels), frame["y"].to_numpy(), levels)
        (job.folder / "pickled").write_bytes(pickle.dumps((levels, model)))

    def predict() -> Array:
        levels, model = pickle.loads((job.folder / "pickled").read_bytes())
        answer = np.asarray(model.predict(encode(read("test"), levels)))
        columns = {"prediction": (answer > 0.5).view(np.int8), "p_0": 1 - answer}
        pl.DataFrame(columns | {"p_1": answer}).write_csv(job.folder / "answers.csv")
        return answer

    if job.call == "read":
        reader = pd.read_csv if job.library == "pandas" else pl.read_csv
        frame = job.watch.time(lambda: reader(path("train")))
        return np.array([frame[name].sum() for name in SUMMED])
    if job.call == "ml-describe":
        job.watch.time(describe)
        return np.array([])
    fit = Ridge if job.estimator == "Ridge" else booster(job)
    if job.call == "ml-predict":
        train()
        return job.watch.time(predict)
    job.watch.time(train)
    return predict()


def booster(job: Job) -> Callable[[Array, Array, Levels], Any]:
    learner = lightgbm_learner(job)

    def fit(x: Array, y: Array, levels: Levels) -> Any:
        last = list(range(x.shape[1] - len(levels), x.shape[1]))
        return learner.fit(x, y, categorical_feature=last).booster_

    return fit


class Ridge:
    """The normal equations in numpy, with the categories as sparse indicators."""

    def __init__(self, x: Array, y: Array, levels: Levels) -> None:
        self.starts = np.cumsum([0] + [len(own) for own in levels.values()])
        numbers, flags = self.parts(x)
        mixed = flags.T @ numbers
        gram = np.block(
            [[numbers.T @ numbers, mixed.T], [mixed, (flags.T @ flags).toarray()]]
        )
        self.mean = y.mean()
        moments = np.append(numbers.T @ (y - self.mean), flags.T @ (y - self.mean))
        self.weights = np.linalg.solve(gram + np.eye(len(gram)), moments)

    def parts(self, x: Array) -> tuple[Array, Any]:
        count = len(self.starts) - 1
        columns = (x[:, -count:] + self.starts[:-1]).astype(np.int32).ravel()
        starts = np.arange(0, len(columns) + 1, count, dtype=np.int32)
        shape = (len(x), self.starts[-1])
        return x[:, :-count], csr_matrix(
            (np.ones(len(columns)), columns, starts), shape
        )

    def predict(self, x: Array) -> Any:
        numbers, flags = self.parts(x)
        own, others = np.split(self.weights, [numbers.shape[1]])
        return self.mean + numbers @ own + flags @ others
