"""Random forests and extremely randomised trees."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from .. import _native
from .._base import (
    Classifier,
    CountsRows,
    Fitted,
    Regressor,
    Seeded,
    WithProbabilities,
    make_learner,
)
from .._data import Array, ClassWeight, Data, MatrixLike
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor, _Growth


class Bootstrapped(Seeded, CountsRows):
    """An ensemble whose members each draw a sample of the rows."""

    _: KW_ONLY
    max_samples: int | float | None = None
    oob_score: bool = False

    oob_score_ = Fitted[float]()
    oob_prediction_ = Fitted[Array]()
    oob_decision_function_ = Fitted[Array]()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.max_samples is None:
            del settings["max_samples"]
        elif data and isinstance(self.max_samples, Integral):
            rows = self._full_sample(data, settings.get("class_weight"))
            if not 1 <= self.max_samples <= rows:
                raise ValueError(
                    f"max_samples is {self.max_samples}, but must be from 1 to {rows}"
                )
            settings["max_samples"] = self.max_samples / rows
        return settings

    def _full_sample(self, data: Data, class_factors: Any) -> int:
        """A draw for each row that has weight, or for each case of a cross-tabulation."""
        weights = np.ones(data.rows.shape[0]) if data.weights is None else data.weights
        if isinstance(class_factors, list):
            weights = weights * (np.array(class_factors)[data.y] > 0)
        are_counts = weights.max() > 1 and not (weights % 1).any()
        if are_counts and _native.is_cross_tabulation(data.native(self._threads)):
            return int(weights.sum())
        return int(np.count_nonzero(weights))

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        if found["out_of_bag"] is None:
            return
        found["oob_score_"], rows, known = found["out_of_bag"]
        every = np.full((data.rows.shape[0], known.shape[1]), np.nan)
        every[rows] = known
        if not isinstance(self, Classifier):
            found["oob_prediction_"] = every[:, 0] if known.shape[1] == 1 else every
        elif self._is_multi_label:
            found["oob_decision_function_"] = np.stack([1 - every, every], axis=1)
        else:
            found["oob_decision_function_"] = every


class Forest(Bootstrapped, _Growth):
    """The mean of trees that are grown apart."""

    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    warm_start: bool = False
    verbose: int = 0

    _seed = Fitted[int]()

    _notes: ClassVar = {
        "warm_start": "Whether a later fit adds trees to those there are, up to "
        "n_estimators. On the same rows, that gives the forest of one larger fit."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        # scikit-learn refuses these too, so they are not passed over as unused.
        if (
            data
            and not self.bootstrap
            and (self.oob_score or self.max_samples is not None)
        ):
            raise ValueError("max_samples and oob_score need bootstrap=True")
        settings = super()._settings(data)
        if data and str(settings.get("class_weight")) == "balanced_subsample":
            # Rows are drawn in proportion to their classes' weights, which balances each sample.
            settings["class_weight"] = "balanced"
        return settings

    def _learn(self, native: Data, data: Data) -> _native.Model:
        earlier, settings = self._earlier(), self._used_settings(data)
        # The rows that a tree left out are told from the seed.
        self._seed = settings["seed"] = getattr(self, "_seed", settings["seed"])
        learner = make_learner(self._rust_name, settings)
        if earlier is None:
            return learner.fit(native, self._threads)[0]
        return learner.extend(earlier, native, self._threads)

    @property
    def estimators_(self) -> list[Any]:
        """Each tree as a fitted decision tree."""
        self._check_fitted()
        if self._shown is None:
            is_classifier, size = isinstance(self, Classifier), self.max_samples
            tree = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
            draws = size if isinstance(size, Integral) else self._n_rows * (size or 1)
            self._shown = tree._members_of(self, float(draws))
        members: list[Any] = self._shown
        return members

    def apply(self, X: MatrixLike) -> Array:
        """The leaf that each row reaches in each tree, as its number in that `tree_`."""
        return self._leaves(X)

    def decision_path(self, X: MatrixLike) -> tuple[Any, Array]:
        """A sparse matrix of rows by the nodes of all trees, and where each tree's start."""
        leaves = zip(self.estimators_, self.apply(X).T)
        paths = [member.tree_.paths(own) for member, own in leaves]
        starts = np.cumsum([0, *(own.shape[1] for own in paths)])
        return scipy.sparse.hstack(paths, format="csr"), starts


class _ForestClassifier(Forest, WithProbabilities):
    _: KW_ONLY
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: ClassWeight = None


class _ForestRegressor(Forest, Regressor):
    _: KW_ONLY
    criterion: str = "squared_error"


class RandomForestClassifier(_ForestClassifier, rust="RandomForestClassifier"):
    """A random forest for classes. It bins its features unless `max_bins` is None."""

    _: KW_ONLY
    max_bins: int | None = 255


class RandomForestRegressor(_ForestRegressor, rust="RandomForestRegressor"):
    """A random forest for numbers. It bins its features unless `max_bins` is None."""

    _: KW_ONLY
    max_bins: int | None = 255


class ExtraTreesClassifier(_ForestClassifier, rust="ExtraTreesClassifier"):
    """Trees for classes whose splits are each the best of a few random cuts."""

    _: KW_ONLY
    bootstrap: bool = False


class ExtraTreesRegressor(_ForestRegressor, rust="ExtraTreesRegressor"):
    """Trees for numbers whose splits are each the best of a few random cuts."""

    _: KW_ONLY
    bootstrap: bool = False
