"""Isolation forests."""

from dataclasses import KW_ONLY
from typing import Any

from .._base import CountsRows, Detector, Seeded, Unsupervised
from .._data import Data, is_share


class IsolationForest(
    Detector, Seeded, CountsRows, Unsupervised, rust="IsolationForest"
):
    """Finds the rows that few random cuts set apart."""

    _: KW_ONLY
    n_estimators: int = 100
    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        size = settings["max_samples"]
        if size == "auto":
            del settings["max_samples"]
        elif is_share(size) and 0 < size <= 1:
            settings["max_samples"] = int(size * data.n_copies()) if data else 2
        return settings
