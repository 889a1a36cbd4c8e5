"""Gradient boosting on binned features."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any

from .._base import (
    CountsRows,
    Regressor,
    Seeded,
    WithDecisions,
    WithProbabilities,
    fitted,
)
from .._data import Array, ClassWeight, Data
from .._encoding import CategoricalFeatures


class _Boosting(Seeded, CountsRows):
    _: KW_ONLY
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int | None = None
    l2_regularization: float = 1.0
    subsample: float = 1.0
    max_features_per_tree: int | float | str | None = None
    max_features: int | float | str | None = None
    grow_policy: str = "leaf_wise"
    random_strength: float = 0.0
    random_thresholds: bool = False
    max_bins: int = 255
    categorical_features: CategoricalFeatures = "from_dtype"
    monotonic_cst: Sequence[int] | Array | Mapping[str, int] | None = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7

    n_iter_: int = fitted()
    feature_importances_: Array = fitted()
    validation_loss_: Array = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if isinstance(self.monotonic_cst, Mapping):
            names = list(getattr(self, "feature_names_in_", []))
            unknown = [name for name in self.monotonic_cst if name not in names]
            if unknown and data:
                raise ValueError(f"monotonic_cst names {unknown}, which X lacks")
            settings["monotonic_cst"] = [self.monotonic_cst.get(n, 0) for n in names]
        return settings


class HistGradientBoostingClassifier(
    _Boosting, WithDecisions, WithProbabilities, rust="HistGradientBoostingClassifier"
):
    """Gradient-boosted trees for classes."""

    loss: str = "log_loss"
    _: KW_ONLY
    class_weight: ClassWeight = None


class HistGradientBoostingRegressor(
    _Boosting, Regressor, rust="HistGradientBoostingRegressor"
):
    """Gradient-boosted trees for numbers."""

    loss: str = "squared_error"
    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 0.9
