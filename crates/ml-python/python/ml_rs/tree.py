"""Exact decision trees, which take missing values and categories as they are."""

import math
from dataclasses import KW_ONLY
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ._base import CountsRows, Regressor, Seeded, WithProbabilities, fitted
from ._data import Array, ClassWeight, Data, is_share
from ._encoding import CategoricalFeatures

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor"]


class _Growth(Seeded, CountsRows):
    _: KW_ONLY
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    categorical_features: CategoricalFeatures = "from_dtype"

    feature_importances_: Array = fitted()
    n_outputs_: int = fitted()

    _several_targets = True

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        for name, least in (("min_samples_split", 2), ("min_samples_leaf", 1)):
            if is_share(settings[name]) and 0 < settings[name] <= 1:
                rows = data.n_copies() if data else 1
                settings[name] = max(math.ceil(settings[name] * rows), least)
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["n_outputs_"] = math.prod(getattr(data.y, "shape", ())[1:])


class _Tree(_Growth):
    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        check_is_fitted(self)
        return self._model.attributes()["depth"]

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return self._model.attributes()["n_leaves"]


class DecisionTreeClassifier(_Tree, WithProbabilities, rust="DecisionTreeClassifier"):
    """A tree whose leaves hold the share of each class."""

    _: KW_ONLY
    criterion: str = "gini"
    class_weight: ClassWeight = None


class DecisionTreeRegressor(_Tree, Regressor, rust="DecisionTreeRegressor"):
    """A tree whose leaves hold a mean or a median."""

    _: KW_ONLY
    criterion: str = "squared_error"
