"""What single trees, forests and boosters share: a look inside, and warm starts."""

import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from . import _data, _native
from ._base import CountsRows, Fitted, Seeded
from ._base.parameters import is_default, refusal
from ._data import Array, Data, MatrixLike
from ._encoding import CategoricalFeatures


@dataclass(frozen=True, repr=False, eq=False)
class Tree:
    """The nodes of a tree in scikit-learn's arrays, numbered depth first from the root.

    A leaf has -1 for its children, and -2 for its feature and threshold.
    """

    children_left: Array
    children_right: Array
    feature: Array
    threshold: Array
    """The greatest number that goes left, or NaN for a split of categories."""
    categories: dict[int, list[Any]]
    """For each split of categories, those that go left."""
    missing_go_to_left: Array
    impurity: Array
    """Ensembles keep none for numbers or several targets, so their trees have NaN."""
    n_node_samples: Array
    """In the tree of an ensemble, the node's share of the weight times all rows."""
    weighted_n_node_samples: Array
    value: Array
    """Nodes by outputs by classes."""
    n_features: int
    max_depth: int

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def n_outputs(self) -> int:
        return int(self.value.shape[1])

    @property
    def max_n_classes(self) -> int:
        return int(self.value.shape[2])

    @property
    def n_classes(self) -> Array:
        return np.full(self.n_outputs, self.max_n_classes)

    def paths(self, leaves: Array) -> Any:
        """A sparse row for each of the `leaves`, with 1 for each node on the way to it."""
        parents = np.full(self.node_count, -1)
        splits = np.flatnonzero(self.feature >= 0)
        parents[self.children_left[splits]] = parents[self.children_right[splits]] = (
            splits
        )
        rows, nodes = [np.arange(len(leaves))], [leaves]
        while len(nodes[-1]):
            has_parent = nodes[-1] > 0
            rows.append(rows[-1][has_parent])
            nodes.append(parents[nodes[-1][has_parent]])
        cells = np.concatenate(rows), np.concatenate(nodes)
        ones = np.ones(len(cells[0]), dtype=np.intp)
        return scipy.sparse.csr_matrix((ones, cells), (len(leaves), self.node_count))


class MadeOfTrees(Seeded, CountsRows):
    """An estimator whose model is a sum of trees."""

    _: KW_ONLY
    categorical_features: CategoricalFeatures = "from_dtype"

    feature_importances_ = Fitted[Array]()
    _n_rows = Fitted[int]()
    # The trees for users to look at, which are made when they are first asked for.
    _shown = Fitted[Any]()

    # The reason why each of these parameters must keep its default.
    _refused: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        reasons = vars(cls).get("_refused", {}).items()
        notes = {
            name: f"Only the default is supported: {why}." for name, why in reasons
        }
        cls._notes = vars(cls).get("_notes", {}) | notes
        super().__init_subclass__(**options)

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        for name, reason in self._refused.items():
            del settings[name]
            if data is not None and not is_default(self, name):
                raise refusal(self, name, reason)
        settings.pop("warm_start", None)
        return settings

    def _adopt(self, model: _native.Model, data: Data) -> None:
        super()._adopt(model, data)
        self._n_rows, self._shown = data.rows.shape[0], None

    def _earlier(self) -> _native.Model | None:
        """The model that a warm start continues."""
        is_warm = _data.flag("warm_start", getattr(self, "warm_start", False))
        return getattr(self, "_model", None) if is_warm else None

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Data:
        if self._earlier() is None:
            return super()._prepare(X, y, sample_weight)
        # The earlier trees need their own codes for classes and categories.
        fresh, rows = copy.copy(self), self._checked(X)
        fresh._forget()
        data = fresh._prepare(X, y, sample_weight)
        classes = [getattr(own, "classes_", []) for own in (self, fresh)]
        if not np.array_equal(classes[0], classes[1]):
            raise ValueError(
                f"a warm start needs the classes {classes[0]}, but y has {classes[1]}"
            )
        self.weight_kind_ = fresh.weight_kind_
        return data._replace(rows=rows, categories=list(self._encoding.levels))

    def _trees(self) -> _native.Trees:
        self._check_fitted()
        return _native.Trees(self._model)

    def _leaves(self, X: MatrixLike) -> Array:
        """The leaf of each row in each tree."""
        trees, rows = self._trees(), self._checked(X)
        found = trees.leaves(_data.native_rows(rows, self._threads), self._threads)
        return found.reshape(-1, rows.shape[0]).T

    def _feature_names(self) -> list[str]:
        unnamed = (f"x{j}" for j in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", unnamed))

    def shap_values(self, X: MatrixLike) -> Array:
        """How much each feature moved each row's result away from `expected_value_`.

        The values are exact, and have the shape of those of shap's TreeExplainer: rows by
        features, and then by classes or targets if there are several. Trees and forests
        explain their predictions or probabilities. Boosters explain their sums: log odds,
        a score for each of over two classes, or the logarithm of a mean that is boosted so.
        """
        values = self._trees().shap(self._rows(X), self._threads)[1]
        return values[0] if len(values) == 1 else np.stack(values, axis=2)

    @property
    def expected_value_(self) -> Any:
        """What `shap_values` start from: the mean result over the training rows."""
        base = self._trees().shap(np.zeros((1, self.n_features_in_)), 1)[0]
        return float(base[0]) if len(base) == 1 else base

    def shap_explanation(self, X: MatrixLike) -> Any:
        """`shap_values` as a `shap.Explanation`, for the plots of `shap.plots`."""
        import shap

        values, rows = self.shap_values(X), self._checked(X)
        return shap.Explanation(
            values,
            base_values=np.repeat([self.expected_value_], len(values), axis=0),
            data=rows.toarray() if scipy.sparse.issparse(rows) else rows,
            display_data=np.asarray(X, object) if self._encoding.levels else None,
            feature_names=self._feature_names(),
        )
