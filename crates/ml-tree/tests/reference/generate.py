"""Writes trees.json: what scikit-learn's trees and shap make of one small weighted table."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import shap
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

rng = np.random.default_rng(0)
# Multiples of 1/1024 survive scikit-learn's conversion to single precision.
x = np.round(rng.normal(size=(80, 3)) * 1024) / 1024
y = np.round(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=80), 4)
classes = np.digitize(y, [-0.5, 0.5])
weights = np.round(rng.uniform(0.3, 1.3, size=80), 4)
holed = np.where(rng.random(x.shape) < 0.15, np.nan, x)


def flat(values: Any) -> list[float | None]:
    """Column after column, with null for NaN."""
    return [None if np.isnan(v) else round(float(v), 12) for v in np.ravel(values, "F")]


def shares(rows: Any, labels: Any, **settings: Any) -> list[float | None]:
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0, **settings)
    return flat(tree.fit(rows, labels, weights).predict_proba(rows))


def values(rows: Any, targets: Any, **settings: Any) -> list[float | None]:
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0, **settings)
    return flat(tree.fit(rows, targets, weights).predict(rows))


def shapley(rows: Any, **settings: Any) -> list[float | None]:
    """Of trees whose splits never tie, so that ours asks the same questions."""
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0, **settings)
    return flat(shap.TreeExplainer(tree.fit(rows, y, weights)).shap_values(rows))


regressor = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
path = regressor.cost_complexity_pruning_path(x, y, weights)
median_tree = DecisionTreeRegressor(criterion="absolute_error", max_depth=2)
reference = {
    "x": flat(x),
    "holed": flat(holed),
    "y": flat(y),
    "classes": flat(classes),
    "weights": flat(weights),
    "gini": shares(x, classes),
    "gini_two_pruned": shares(x, classes == 1, ccp_alpha=0.02),
    "entropy": shares(x, classes, criterion="entropy", min_impurity_decrease=0.05),
    "squared": values(x, y),
    "best_first": values(x, y, max_leaf_nodes=6, min_weight_fraction_leaf=0.1),
    "missing": values(holed, y, max_depth=3),
    "shapley": shapley(x, max_depth=5, min_weight_fraction_leaf=0.08),
    "vectors": values(x, np.column_stack([y, classes])),
    "absolute": flat(median_tree.fit(x, y, weights).predict(x)),
    "importances": flat(regressor.fit(x, y, weights).feature_importances_),
    "ccp_alphas": flat(path.ccp_alphas),
    "impurities": flat(path.impurities),
}
text = json.dumps(reference, separators=(",", ":"))
Path(__file__).with_name("trees.json").write_text(text + "\n")
