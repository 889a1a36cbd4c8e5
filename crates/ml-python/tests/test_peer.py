"""Every parameter, attribute and method that shares a name with scikit-learn's, against it.

The only differences allowed are those in the manual's table, which this test reads.
"""

import importlib
import inspect
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from catalog import CLASSES, unlearned
from ml_rs._base import Classifier
from ml_rs._trees import MadeOfTrees
from peer_cases import ANYWHERE, CASES, Beside, Member, Parameters
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import has_fit_parameter

pytestmark = pytest.mark.filterwarnings("ignore")

OURS = {cls.__name__: cls for cls in CLASSES}
THEIRS = {
    name: getattr(module, name)
    for name, cls in OURS.items()
    for module in [importlib.import_module(f"sklearn.{cls._public_name[0]}")]
    if hasattr(module, name)
}
# Where scikit-learn draws at random, ours may be this much further from it than its other seeds are.
MOST_NOISE = 2.0
OTHER_SEEDS = range(1, 9)
SOFTMAX = re.compile("Logistic|.*Discriminant|.*GradientBoostingC|StackingC")
# These are scikit-learn's own code on both sides, or give random draws.
NOT_RESULTS = re.compile(
    r"_.*|(partial_)?fit|sample|set_.*|get_(params|metadata_routing)|(dens|spars)ify|estimator_|named_estimators|estimators_(samples|features)_|effective_metric_params_"
)


class Difference(NamedTuple):
    """An entry of the manual's table, such as "`best_score_` with `sample_weight`"."""

    estimators: str
    """A pattern of their names."""
    names: frozenset[str]


@cache
def documented() -> list[Difference]:
    path = Path(__file__).parents[3] / "docs/scikit-learn.md"
    page = path.read_text(encoding="utf-8")
    table = page.split("| Estimators | Where | Difference |")[1].split("\n\n")[0]
    rows = (line.replace("…", "*").split("|") for line in table.splitlines()[2:])
    quoted = re.compile("`([^`]+)`").findall
    conditions = re.compile("three classes").findall
    return [
        Difference(pattern, frozenset(quoted(entry) + conditions(entry)))
        for row in rows
        for pattern in quoted(row[1]) or ["*"]
        for entry in row[2].split(",")
        if quoted(entry)
    ]


class Run(NamedTuple):
    """One pair of fits."""

    estimator: str
    parameter: str
    change: Parameters
    n_classes: int
    is_weighted: bool

    def excuses(self, result: str) -> set[Difference]:
        """The entries that allow this attribute or method to differ."""
        facts = {result, self.parameter, *(f"{p}={v}" for p, v in self.change.items())}
        facts |= {"sample_weight"} if self.is_weighted else set()
        facts |= {"three classes"} if self.n_classes == 3 else set()
        return {
            d
            for d in documented()
            if fnmatchcase(self.estimator, d.estimators) and d.names <= facts
        }


def results_of_trees(name: str) -> set[str]:
    """What depends on the numbering or the draws of single trees. `test_trees.py` has those."""
    inside = {
        "apply",
        "decision_path",
        "tree_",
        "estimators_",
        "cost_complexity_pruning_path",
    }
    return inside if issubclass(OURS[name], MadeOfTrees) else set()


def shared_parameters(name: str) -> set[str]:
    """Without the hints and refusals, which `test_parameters.py` tries."""
    shared = set(OURS[name]._get_param_names()) & set(THEIRS[name]._get_param_names())
    return (
        shared
        - unlearned(OURS[name])
        - {"verbose", *getattr(OURS[name], "_refused", ())}
    )


def changes(name: str) -> Iterator[tuple[str, Parameters]]:
    for parameter in sorted(shared_parameters(name)):
        for value in (ANYWHERE | CASES[name].away)[parameter]:
            if isinstance(value, Beside):
                yield parameter, value.others | {parameter: value.value}
            else:
                yield parameter, {parameter: value}


def make(classes: dict[str, Any], name: str, parameters: Parameters) -> Any:
    def made(value: Any) -> Any:
        if isinstance(value, Member):
            return make(classes, value.name, value.parameters)
        return (
            type(value)(map(made, value)) if isinstance(value, list | tuple) else value
        )

    return classes[name](**{key: made(value) for key, value in parameters.items()})


@cache
def rows_of(kind: str) -> tuple[Any, Any]:
    """Rows of unlike spreads and offsets, and a positive number for each."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(181, 4))
    y = np.exp(1 + (X @ [2, -1, 0.7, 0] + generator.normal(size=len(X))) / 4) * 2
    blobs = (
        X / 2
        + np.array([[5, 0, 0, 0], [0, 5, 0, 0], [0, 0, 20, 0]])[np.arange(len(X)) % 3]
    )
    mixed = np.array([2, 0, 3, 1])[np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])]
    forms = {
        "normal": X * [1.5, 1, 0.7, 1.2] + [0.5, 0, -0.5, 0],
        "standard": (X - X.mean(axis=0)) / X.std(axis=0),
        "positive": X / 2 + 1,
        "counts": (X + 1.5).round().clip(0, 3),
        "grid": np.column_stack([(4 * X[:, :3]).round(), mixed]),
        "blobs": blobs,
        "few": blobs[:45],
    }
    # scikit-learn's trees round to float32.
    return forms[kind].astype(np.float32).astype(float), y[: len(forms[kind])]


def weights_for(model: Any, n_rows: int) -> Any:
    """Weights that sum to the rows, and count each once, unless their size means the same."""
    weights = np.random.default_rng(1).uniform(0.55, 1.4, n_rows)
    counts_rows = model._asked_weight_kind() == "auto" or hasattr(model, "eta0")
    return weights / weights.mean() if counts_rows else 3 * weights


def call(model: Any, method: str, X: Any, y: Any, weights: Any) -> Any:
    function = getattr(model, method)
    if method.startswith("get_"):
        return function()
    if method == "dbscan_clustering":
        return function(1.5)
    if method.startswith("staged_"):
        return list(function(X, y) if method == "staged_score" else function(X))[:3]
    if method == "inverse_transform":
        return function(model.transform(X))
    if method.startswith("fit_"):
        return function(X, y, **({} if weights is None else {"sample_weight": weights}))
    if method == "score":
        takes_weights = "sample_weight" in inspect.signature(function).parameters
        return function(X, y, weights) if takes_weights else function(X, y)
    if method == "radius_neighbors":
        return [np.concatenate(list(map(np.sort, part))) for part in function(X + 0.01)]
    return function(X + 0.01) if "neighbors" in method else function(X)


def comparable(model: Any, name: str, value: Any, X: Any) -> Any:
    """The value as an array, without what is arbitrary in it, such as the order of clusters."""
    kind = type(model).__name__
    if isinstance(value, BaseEstimator):
        width = value.n_features_in_
        return value.predict(np.resize(np.asarray(X), (len(X), width)))
    if name.endswith("estimators_") and name != "n_estimators_":
        members = value.values() if isinstance(value, dict) else value
        columns = getattr(model, "estimators_features_", repeat(slice(None)))
        present = (m for m in members if m != "drop")
        found = [m.predict(np.asarray(X)[:, own]) for m, own in zip(present, columns)]
        return np.mean(found, axis=0) if kind.startswith("Bagging") else found
    if isinstance(value, dict):
        value = [np.ravel(own) for own in value.values()]
        if name == "coefs_paths_" and len(value) > 2:
            value -= np.mean(value, axis=0)
    if name == "category_count_":
        value = np.hstack(value)
    value = value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)
    if kind == "TSNE" and value.ndim == 2:
        return pdist(value).argsort().argsort() < len(value) ** 2 / 7
    if name.endswith("transform") and kind in (
        "KernelPCA",
        "LinearDiscriminantAnalysis",
    ):
        return value * np.sign(value[0])
    if name == "staged_decision_function" and SOFTMAX.match(kind):
        return [comparable(model, "decision_function", own, X) for own in value]
    if name in ("decision_function", "intercept_", "coef_") and SOFTMAX.match(kind):
        axis = int(name == "decision_function")
        return (
            value - value.mean(axis, keepdims=True)
            if len(model.classes_) > 2
            else value
        )
    if kind == "OneClassSVM" and name.endswith("predict"):
        # Rows on the margin fall to either side by rounding.
        return value * (abs(model.decision_function(X)) > 1e-3)
    if name in ("eigenvectors_", "scalings_", "rotations_") and "Quadratic" not in kind:
        return value * np.sign(value[0])
    if name == "rotations_":
        return value * np.sign(value[:, :1])
    if name == "children_":
        return np.sort(value)
    if name == "predict_log_proba":
        return np.exp(value)
    if not hasattr(model, "labels_") and kind != "GaussianMixture":
        return value
    labels = model.labels_ if hasattr(model, "labels_") else model.predict(X)
    order = pd.unique(labels[labels >= 0])
    if name == "dbscan_clustering":
        return (value[:, None] == value) & (value >= 0)
    if name in ("labels_", "predict", "fit_predict"):
        return np.append(order.argsort(), -1)[value]
    if name in ("transform", "fit_transform", "predict_proba"):
        return value[:, order]
    is_spread = name.startswith(("covariances_", "precisions_"))
    is_tied = is_spread and model.covariance_type == "tied"
    centres = ("cluster_centers_", "centroids_", "medoids_", "means_", "weights_")
    by_cluster = is_spread or name in centres
    return value[order] if by_cluster and not is_tied else value


def results(
    model: Any, names: list[str], X: Any, y: Any, weights: Any
) -> dict[str, Any]:
    found = {}
    # A method that fits again comes last.
    for name in sorted(names, key=lambda name: name.startswith("fit_")):
        value = getattr(model, name)
        if inspect.ismethod(value):
            try:
                value = call(model, name, X, y, weights)
            except (NotImplementedError, ValueError):
                # Both sides must refuse alike.
                found[name] = np.array("refused")
                continue
        found[name] = comparable(model, name, value, X)
    return found


def distance(ours: Any, theirs: Any) -> float:
    """The mean difference, as a share of the mean size."""
    if np.shape(ours) != np.shape(theirs):
        return np.inf
    if np.asarray(theirs).dtype.kind in "OU":
        return float(not np.array_equal(ours, theirs))
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    if not np.isfinite(ours).all():
        return 0.0 if np.array_equal(ours, theirs, equal_nan=True) else np.inf
    return float(np.abs(ours - theirs).sum() / max(np.abs(theirs).sum(), 1e-6))


def differences(run: Run) -> dict[str, str]:
    """The shared attributes and methods whose results differ, and by how much."""
    name, _, change, n_classes, is_weighted = run
    case = CASES[name]
    given = case.both | change
    ours = make(OURS, name, case.ours | given)
    X, y = rows_of(case.rows)
    if is_classifier(ours):
        y = np.digitize(y, np.quantile(y, [0.7, 0.35][: n_classes - 1][::-1]))
    if not change:
        X = pd.DataFrame(X, columns=list("abcd"))
    weights = weights_for(ours, len(X)) if is_weighted else None
    fit = {"sample_weight": weights} if is_weighted else {}
    is_seeded = "random_state" in THEIRS[name]._get_param_names()

    def peer(seed: int) -> Any:
        seeded = {"random_state": seed} if is_seeded else {}
        return make(
            THEIRS, name, case.theirs | given | seeded | case.adapt(given, seed)
        ).fit(X, y, **fit)

    ours, theirs = ours.fit(X, y, **fit), peer(0)
    names = [
        own
        for own in sorted({*dir(ours), *ours._fitted_names} - set(ours.get_params()))
        if not NOT_RESULTS.fullmatch(own)
        and own not in results_of_trees(name)
        and hasattr(theirs, own)
        and own not in THEIRS[name]._get_param_names()
    ]
    lacking = {own: "missing" for own in names if not hasattr(ours, own)}
    names = [own for own in names if own not in lacking]
    found, known = (results(model, names, X, y, weights) for model in (ours, theirs))
    gaps = {own: distance(found[own], known[own]) for own in names}
    gaps = {own: gap for own, gap in gaps.items() if not gap <= case.tolerance}
    for seed in OTHER_SEEDS if is_seeded or "cv" in given else ():
        if all(map(run.excuses, gaps)):
            break
        other = results(peer(seed), list(gaps), X, y, weights)
        noise = {own: distance(other[own], known[own]) for own in gaps}
        gaps = {
            own: gap for own, gap in gaps.items() if not gap <= MOST_NOISE * noise[own]
        }
    return lacking | {own: f"{gap:.2g}" for own, gap in gaps.items()}


@pytest.mark.parametrize("name", THEIRS)
def test_every_shared_parameter_leaves_its_default(name: str) -> None:
    assert set(CASES[name].away) <= shared_parameters(name)
    assert shared_parameters(name) <= set(ANYWHERE | CASES[name].away)
    defaults = inspect.signature(THEIRS[name]).parameters
    moved = {
        p for p, change in changes(name) if repr(change[p]) != repr(defaults[p].default)
    }
    has_one_value = {"loss"} if name.endswith("GradientBoostingClassifier") else set()
    assert moved == shared_parameters(name) - has_one_value


@cache
def findings(name: str) -> list[tuple[Run, str, str]]:
    """Each result that differs in any run, and by how much."""
    takes_weights = all(
        has_fit_parameter(c[name], "sample_weight") for c in (OURS, THEIRS)
    )
    # Two classes have shapes of their own, and only they can be monotone.
    fits: list[tuple[str, Parameters, int]] = [("", {}, 3)]
    fits += [("", {}, 2)] if issubclass(OURS[name], Classifier) else []
    fits += [
        (p, change, 2 if p == "monotonic_cst" else 3) for p, change in changes(name)
    ]
    weightings = (False, True) if takes_weights else (False,)
    runs = [Run(name, *fit, is_weighted) for fit in fits for is_weighted in weightings]
    with joblib.parallel_config(backend="threading"):
        return [(run, *gap) for run in runs for gap in differences(run).items()]


@pytest.mark.parametrize("name", THEIRS)
def test_results_agree_but_for_what_the_manual_lists(name: str) -> None:
    assert [found for found in findings(name) if not found[0].excuses(found[1])] == []


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_trees_of_random_cuts_agree_over_many_seeds(name: str) -> None:
    X, y = rows_of(CASES[name].rows)
    y = y > np.median(y) if is_classifier(OURS[name]()) else y

    def facts(side: dict[str, Any], seed: int) -> list[float]:
        tree = side[name](splitter="random", min_samples_leaf=12, random_state=seed)
        tree.fit(X, y)
        return [*tree.feature_importances_, tree.score(X, y), tree.get_n_leaves()]

    ours, theirs = (
        np.array([facts(side, seed) for seed in range(400)]) for side in (OURS, THEIRS)
    )
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(ours))
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 4 * error).all()


def test_each_difference_in_the_manual_is_real() -> None:
    found = (own for name in THEIRS for own in findings(name))
    used = {entry for run, result, _ in found for entry in run.excuses(result)}
    assert used == set(documented())
