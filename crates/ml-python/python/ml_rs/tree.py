"""Exact decision trees, which take missing values and categories as they are."""

import copy
import math
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch

from . import _native
from ._base import Fitted, Regressor, WithProbabilities
from ._base.parameters import peer, refusal
from ._data import Array, ClassWeight, Data, MatrixLike, Numbers, is_share
from ._trees import MadeOfTrees, Tree

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor"]


def counted_limits(settings: dict[str, Any], data: Data | None) -> dict[str, Any]:
    """The same settings with shares of the rows as counts."""
    for name, least in (("min_samples_split", 2), ("min_samples_leaf", 1)):
        if is_share(settings[name]) and 0 < settings[name] <= 1:
            rows = data.n_copies() if data else 1
            settings[name] = max(math.ceil(settings[name] * rows), least)
    return settings


class _Growth(MadeOfTrees):
    _: KW_ONLY
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: None = None

    n_outputs_ = Fitted[int]()

    _several_targets = True
    _refused: ClassVar = {
        "monotonic_cst": "only boosted trees, as of HistGradientBoostingRegressor, are bound"
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = counted_limits(super()._settings(data), data)
        if settings["criterion"] == "poisson":
            reason = "for counts, use HistGradientBoostingRegressor(loss='poisson')"
            raise refusal(self, "criterion", reason)
        if settings["criterion"] == "friedman_mse":
            # It orders a node's splits as the squared error does.
            settings["criterion"] = "squared_error"
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["n_outputs_"] = math.prod(getattr(data.y, "shape", ())[1:])

    @property
    def n_classes_(self) -> Any:
        """The number of classes; for several targets, a list of such."""
        classes = getattr(self, "classes_")  # noqa: B009
        return list(map(len, classes)) if isinstance(classes, list) else len(classes)


class _Tree(_Growth):
    _: KW_ONLY
    splitter: str = "best"

    # The rows in each node, where its weight does not tell them.
    _counts = Fitted[Array | None]()
    _is_member = Fitted[bool]()

    @classmethod
    def _members_of(cls, ensemble: MadeOfTrees, weight: float) -> list[Self]:
        """The trees of an `ensemble`, each grown on rows of this total weight."""
        names = set(cls._get_param_names())
        blank = cls(**{k: v for k, v in ensemble.get_params().items() if k in names})
        shared = ["n_features_in_", "feature_names_in_", "_encoding", "weight_kind_"]
        shared += [
            "_n_rows",
            "n_outputs_",
            *(["classes_"] if is_classifier(blank) else []),
        ]
        blank.n_outputs_, blank._counts, blank._is_member = 1, None, True
        blank.__dict__.update({k: v for k, v in vars(ensemble).items() if k in shared})
        by_entropy = getattr(blank, "criterion", None) in ("entropy", "log_loss")
        members = []
        for model in ensemble._trees().members(weight, by_entropy):
            member = copy.copy(blank)
            member._model, member._shown = model, None
            member.feature_importances_ = model.attributes()["feature_importances_"]
            members.append(member)
        return members

    def _adopt(self, model: _native.Model, data: Data) -> None:
        super()._adopt(model, data)
        self._counts, self._is_member = None, False

    def _finish(self, model: _native.Model, data: Data) -> Self:
        super()._finish(model, data)
        if data.weights is not None or getattr(self, "class_weight", None) is not None:
            leaves = self._trees().leaves(
                data.native(self._threads).rows, self._threads
            )
            leaves = leaves if data.weights is None else leaves[data.weights > 0]
            reached, counts = np.unique(leaves, return_counts=True)
            self._counts, self._shown = counts @ self.tree_.paths(reached), None
        return self

    @property
    def tree_(self) -> Tree:
        """The nodes, as scikit-learn's `plot_tree` and `export_text` read them."""
        trees = self._trees()
        if self._shown is None:
            self._shown = self._tree_of(trees.nodes())
        tree: Tree = self._shown
        return tree

    def _tree_of(self, nodes: dict[str, Any]) -> Tree:
        weights, levels = nodes["weighted_n_node_samples"], self._encoding.levels
        value = nodes["value"].reshape(len(weights), self.n_outputs_, -1)
        if is_classifier(self) and self.n_outputs_ > 1:
            value = np.concatenate([1 - value, value], axis=2)
        if self._is_member and not (is_classifier(self) and self.n_outputs_ == 1):
            nodes["impurity"][:] = np.nan
        counts = (
            weights.round().astype(np.intp) if self._counts is None else self._counts
        )
        changed = {
            "value": value,
            "n_node_samples": counts,
            "missing_go_to_left": nodes["missing_go_to_left"].astype(np.uint8),
            "categories": {
                node: [levels[nodes["feature"][node]][code] for code in codes]
                for node, codes in nodes["categories"]
            },
        }
        sizes: dict[str, Any] = {
            "n_features": self.n_features_in_,
            "max_depth": self.get_depth(),
        }
        return Tree(**nodes | changed | sizes)

    def get_depth(self) -> int:
        """The most splits from the root to a leaf."""
        self._check_fitted()
        return self._model.attributes()["depth"]

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        self._check_fitted()
        return self._model.attributes()["n_leaves"]

    def apply(self, X: MatrixLike) -> Array:
        """The leaf that each row reaches, as its number in `tree_`."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: MatrixLike) -> Any:
        """A sparse matrix of rows by nodes, with 1 where the row passes the node."""
        return self.tree_.paths(self.apply(X))

    def rules(self, max_depth: int | None = None) -> str:
        """The tree as text, with the names of its columns, categories and classes."""
        trees, levels = self._trees(), self._encoding.levels.items()
        has_classes = is_classifier(self) and self.n_outputs_ == 1
        classes = list(map(str, vars(self)["classes_"])) if has_classes else None
        categories = {column: list(map(str, own)) for column, own in levels}
        return trees.rules(self._feature_names(), classes, categories, max_depth)

    def cost_complexity_pruning_path(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree loses a branch, and its `impurities` there."""
        tree = copy.copy(self)
        data = tree._prepare(X, y, sample_weight)
        learner, threads = tree._learner(data), tree._threads
        alphas, impurities = _native.pruning_path(
            learner, data.native(threads), threads
        )
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(_Tree, WithProbabilities, rust="DecisionTreeClassifier"):
    """A tree whose leaves hold the share of each class."""

    _: KW_ONLY
    criterion: str = "gini"
    class_weight: ClassWeight = None


class DecisionTreeRegressor(_Tree, Regressor, rust="DecisionTreeRegressor"):
    """A tree whose leaves hold a mean or a median."""

    _: KW_ONLY
    criterion: str = "squared_error"

    def _compute_partial_dependence_recursion(
        self, grid: Any, features: Array
    ) -> Array:
        """scikit-learn's `partial_dependence` asks this of every tree for numbers."""
        self._check_fitted()
        columns = np.asarray(grid).T
        encoded = [self._encoding.column(j, own) for j, own in zip(features, columns)]
        return self._trees().dependence(list(features), np.column_stack(encoded))


# scikit-learn's plot_tree and export_text take only its own classes.
for _tree in (DecisionTreeClassifier, DecisionTreeRegressor):
    peer("tree", _tree.__name__).register(_tree)
