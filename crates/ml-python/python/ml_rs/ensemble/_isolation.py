"""Isolation forests."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any

from .._base import CountsRows, Detector, Fitted, Seeded, Unsupervised
from .._data import Data, is_share


class IsolationForest(
    Detector, Seeded, CountsRows, Unsupervised, rust="IsolationForest"
):
    """Finds the rows that few random cuts set apart."""

    _: KW_ONLY
    n_estimators: int = 100
    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"
    max_features: int | float = 1.0
    bootstrap: bool = False
    warm_start: bool = False
    verbose: int = 0

    max_samples_ = Fitted[int]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["max_samples_"] = min(
            self._settings(data).get("max_samples", 256), data.n_copies()
        )

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if isinstance(self.max_features, Integral):
            settings["max_features"] /= data.rows.shape[1] if data else 1
        size = settings["max_samples"]
        if size == "auto":
            del settings["max_samples"]
        elif is_share(size) and 0 < size <= 1:
            settings["max_samples"] = int(size * data.n_copies()) if data else 2
        return settings
