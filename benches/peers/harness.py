"""What every peer shares: the job, its arrays and the stopwatch."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
from scipy.sparse import csr_matrix

T = TypeVar("T")
Array = npt.NDArray[Any]

BUDGET_SECONDS = 2.0
LEAST_SECONDS = 0.1
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def parse(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text


class Job:
    """A line of `jobs.txt` as one peer sees it, with the data."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.library, *own = request["peer"].split()
        pairs = (word.split("=") for word in request["learner"].split()[1:] + own)
        given = {name: parse(value) for name, value in pairs}
        self.settings = {name: value for name, value in given.items() if value != ""}
        self.estimator: str = self.settings.pop("class", request["class"])
        self.call: str = request["call"]
        self.asks: str = request["asks"]
        self.folder = Path(request["folder"])
        self.watch = Stopwatch(request["runs"], request["hopeless"])
        arrays = read_arrays(self.folder)
        self.levels: Any = arrays.get("levels")
        self.x, self.y = matrix(arrays, "x"), arrays.get("y")
        test = matrix(arrays, "test_x")
        self.test_x = self.x if test is None else test


def read_arrays(folder: Path) -> dict[str, Any]:
    arrays = {}
    for path in folder.glob("*.*.*"):
        name, shape, cell_type = path.name.split(".")
        rows, columns = map(int, shape.split("x"))
        cells = np.fromfile(path, dtype=cell_type)
        arrays[name] = cells if columns == 1 else cells.reshape(rows, columns)
    return arrays


def matrix(arrays: dict[str, Any], name: str) -> Any:
    if f"{name}_values" not in arrays:
        return arrays.get(name)
    parts = tuple(arrays[f"{name}_{part}"] for part in ("values", "columns", "starts"))
    return csr_matrix(parts, shape=(len(parts[2]) - 1, len(arrays["levels"])))


def peak_resident() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


class Stopwatch:
    """The twin of the Rust stopwatch."""

    def __init__(self, most_runs: int, hopeless_seconds: float) -> None:
        # A peer whose first run takes longer is out of the race, and runs once.
        self.hopeless_seconds = hopeless_seconds
        self.most_runs = most_runs
        self.seconds: list[float] = []
        self.added_bytes: int | None = None
        self.process_bytes: int | None = None

    def time(self, work: Callable[[], T]) -> T:
        before = None
        if sys.platform == "linux":
            Path("/proc/self/clear_refs").write_text("5")
            before = peak_resident()
        while True:
            start = time.perf_counter()
            result = work()
            self.seconds.append(time.perf_counter() - start)
            if len(self.seconds) == 1 and before is not None:
                self.process_bytes = peak_resident()
                self.added_bytes = max(self.process_bytes - before, 0)
            steady = self.most_runs == 1 or sum(self.seconds) > LEAST_SECONDS
            enough = len(self.seconds) >= self.most_runs and steady
            hopeless = self.seconds[0] > self.hopeless_seconds
            if enough or hopeless or sum(self.seconds) > BUDGET_SECONDS:
                return result
            del result

    def hand_in(self, output: Array, folder: Path) -> None:
        np.ascontiguousarray(output, dtype=np.float64).tofile(folder / "output")
        timing = {
            "seconds": self.seconds,
            "added_bytes": self.added_bytes,
            "process_bytes": self.process_bytes,
        }
        (folder / "timing").write_text(json.dumps(timing))
