"""Data that the tests share."""

import os
import signal

# SciPy reads this on import, and scikit-learn skips a check without it.
os.environ["SCIPY_ARRAY_API"] = "1"

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c() -> None:
    """A job in the background starts with Ctrl-C ignored, which hangs its tests."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def X() -> Any:
    return np.random.default_rng(0).normal(size=(120, 4))


@pytest.fixture
def numbers(X: Any) -> Any:
    return X @ [2.0, -1.0, 0.5, 0.0] + 3 + np.random.default_rng(1).normal(size=len(X))


@pytest.fixture(params=[["no", "yes"], ["a", "b", "c"]], ids=["two", "three"])
def labels(request: pytest.FixtureRequest, numbers: Any) -> Any:
    ranks = numbers.argsort().argsort()
    return np.array(request.param)[ranks * len(request.param) // len(ranks)]


@pytest.fixture(scope="session")
def penguins_file() -> Path:
    return Path(__file__).parents[3] / "data/penguins.csv"


@pytest.fixture
def penguins(penguins_file: Path) -> Any:
    return pd.read_csv(penguins_file)
