"""What every peer shares: the list of peers, the arrays and the stopwatch.

A peer is a function that imports its library, times what a user would wait for,
and returns the output that the workload judges:

    @peer("ridge", "scikit-learn")
    def ridge(data: Arrays, watch: Stopwatch) -> Array:
        from sklearn.linear_model import Ridge

        return watch.time(lambda: Ridge().fit(data["x"], data["y"])).coef_
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

T = TypeVar("T")
Array = npt.NDArray[Any]
Arrays = dict[str, Array]

BUDGET_SECONDS = 6.0
# A peer whose first run takes longer than this is out of the race, and runs once.
HOPELESS_SECONDS = float(os.environ.get("HOPELESS_SECONDS", "inf"))
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def read_arrays(folder: Path) -> Arrays:
    arrays = {}
    for path in folder.glob("*.*.*"):
        name, shape, cell_type = path.name.split(".")
        rows, columns = map(int, shape.split("x"))
        cells = np.fromfile(path, dtype=cell_type)
        arrays[name] = cells if columns == 1 else cells.reshape(rows, columns)
    return arrays


def peak_resident() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


class Stopwatch:
    """The twin of the Rust stopwatch."""

    def __init__(self, most_runs: int) -> None:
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
            enough = len(self.seconds) >= self.most_runs
            hopeless = self.seconds[0] > HOPELESS_SECONDS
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


Peer = Callable[[Arrays, Stopwatch], Array]
PEERS: dict[str, dict[str, Peer]] = {}


def peer(workload: str, name: str) -> Callable[[Peer], Peer]:
    """Enters the function as the contender `name` in `workload`."""

    def enter(function: Peer) -> Peer:
        PEERS.setdefault(workload, {})[name] = function
        return function

    return enter


def scikit_learn_and_onedal(workload: str) -> Callable[[Peer], Peer]:
    """Enters the function twice: as it is, and with Intel's oneDAL patched in."""

    def enter(function: Peer) -> Peer:
        @peer(workload, "oneDAL")
        def patched(data: Arrays, watch: Stopwatch) -> Array:
            from sklearnex import patch_sklearn

            patch_sklearn(verbose=False)
            return function(data, watch)

        return peer(workload, "scikit-learn")(function)

    return enter
