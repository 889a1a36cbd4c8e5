"""Every estimator of the package."""

import importlib
import re
from typing import Any

from ml_rs import linear_model, tree

MODULES = [
    "cluster",
    "decomposition",
    "discriminant_analysis",
    "ensemble",
    "linear_model",
    "manifold",
    "mixture",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "svm",
    "tree",
]

CLASSES: list[Any] = [
    getattr(module, name)
    for module in (importlib.import_module(f"ml_rs.{name}") for name in MODULES)
    for name in module.__all__
    # It cannot be fitted without groups, and has tests of its own.
    if name != "HistGradientBoostingRanker"
]


def make(cls: Any, **parameters: Any) -> Any:
    """An estimator at its defaults, with members where it must have some."""
    if "estimators" not in cls._get_param_names():
        return cls(**parameters)
    members: list[Any] = [linear_model.Ridge(), tree.DecisionTreeRegressor(max_depth=3)]
    if cls.__name__.endswith("Classifier"):
        members = [
            linear_model.LogisticRegression(),
            tree.DecisionTreeClassifier(max_depth=3),
        ]
    return cls(list(zip(["linear", "tree"], members)), **parameters)


def unlearned(cls: Any, treatment: str = "Accepted for|Only the default") -> set[str]:
    """The parameters whose help starts so: by default, the hints and the refusals."""
    return set(
        re.findall(rf"^(\w+) : .*\n    (?:{treatment})", cls.__doc__, re.MULTILINE)
    )
