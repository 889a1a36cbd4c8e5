"""Regressors and classifiers."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_X_y, column_or_1d

from .. import _data, _frames
from .._data import Array, Data, MatrixLike, Numbers
from .declaration import Fitted
from .estimator import Weighted


class Supervised(Weighted):
    """An estimator that has a target."""

    _needs_target = True
    _several_targets: ClassVar[bool] = False

    def fit(self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None) -> Self:
        """Fits the model. `weight_kind` says what the size of a weight means."""
        return self._fit(X, y, sample_weight)

    def _check_training(self, X: MatrixLike, y: Any) -> tuple[Any, Array | None]:
        if self._is_ready(X) and (ready := _frames.plain_target(y, len(X))) is not None:
            return X, self._target(ready)
        checks = self._feature_checks | {"multi_output": self._several_targets}
        X, y = check_X_y(X, y, estimator=self, **checks)
        return X, self._target(y.toarray() if hasattr(y, "toarray") else y)

    def _target(self, y: Array) -> Array:
        return np.require(y, np.float64, "A")


class Regressor(RegressorMixin, Supervised):
    """An estimator of numbers."""

    def predict(self, X: MatrixLike) -> Array:
        """The prediction for each row."""
        return self._ask("predict", X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._several_targets
        return tags


class Classifier(ClassifierMixin, Supervised):
    """An estimator of classes. With several targets, each is 0 or 1."""

    classes_ = Fitted[Any]()

    def _target(self, y: Array) -> Array:
        if y.ndim == 2 and y.shape[1] > 1:
            if not np.isin(y, (0, 1)).all():
                raise ValueError("a y of several columns must hold only 0 and 1")
            self.classes_ = [np.array([0, 1], dtype=y.dtype) for _ in y.T]
            return y.astype(bool)
        classes, places = _data.distinct(
            y if y.ndim == 1 else column_or_1d(y, warn=True)
        )
        kind = "multiclass" if classes.dtype.kind in "iub" else type_of_target(classes)
        if kind not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: y is {kind}, but must hold classes")
        if len(classes) < 2:
            raise ValueError("y has one class, but classification needs at least two")
        self.classes_ = classes
        return places.astype(np.int64, copy=False)

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        given = settings.get("class_weight")
        if data is None and given is not None:
            settings["class_weight"] = None
        elif isinstance(given, Mapping) and not self._is_multi_label:
            settings["class_weight"] = _data.class_factors(given, self.classes_)
        return settings

    @property
    def _is_multi_label(self) -> bool:
        return isinstance(self.classes_, list)

    def predict(self, X: MatrixLike) -> Array:
        """The class of each row. A tie goes to the first of `classes_`."""
        self._check_fitted()
        if self._is_multi_label:
            return (self._ask("scores", X) > 0).astype(self.classes_[0].dtype)
        return self.classes_[self._ask("predict", X)]

    def _decisions(self, X: MatrixLike) -> Array:
        scores = self._ask("scores", X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._several_targets
        return tags


class WithDecisions(Classifier):
    """A classifier whose scores are not its probabilities."""

    def decision_function(self, X: MatrixLike) -> Array:
        """The score of each class, or for two classes the second's lead over the first."""
        return self._decisions(X)


class WithProbabilities(Classifier):
    """A classifier that estimates probabilities."""

    def predict_proba(self, X: MatrixLike) -> Any:
        """The probability of each of `classes_`; for several targets, a list of such."""
        found = self._ask("predict_proba", X)
        if self._is_multi_label:
            return [np.column_stack([1 - yes, yes]) for yes in found.T]
        return found

    def predict_log_proba(self, X: MatrixLike) -> Any:
        """The logarithm of `predict_proba`."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(p) for p in found] if self._is_multi_label else np.log(found)


class WithLogOdds(WithProbabilities):
    """A classifier whose probabilities are the softmax of its scores."""

    def predict_log_proba(self, X: MatrixLike) -> Array:
        """The logarithm of `predict_proba`, also where that rounds to 0."""
        return log_softmax(self._ask("scores", X), axis=1)


def for_all_classes(
    table: Array, found: dict[str, Any], n_classes: int, absent: float
) -> Array:
    """Adds rows for the classes that had no weight to a table of one row a class."""
    present = found["present"]
    if len(present) == n_classes:
        return table
    if len(table) < len(present):
        table = np.concatenate([-table / 2, table / 2])
    whole = np.full((n_classes, *table.shape[1:]), absent)
    whole[present] = table
    return whole


class Sparsifiable(Weighted):
    """A model whose coefficients may be mostly 0."""

    coef_ = Fitted[Any]()

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix. Predictions do not change."""
        self._check_fitted()
        self.coef_ = scipy.sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        self._check_fitted()
        if scipy.sparse.issparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self


class LinearClassifier(Sparsifiable, WithDecisions):
    """A classifier whose scores are linear."""

    intercept_ = Fitted[Array]()
    n_iter_ = Fitted[Any]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        for name, absent in (("coef_", 0.0), ("intercept_", -np.inf)):
            found[name] = for_all_classes(
                found[name], found, len(self.classes_), absent
            )


class LinearRegressor(Regressor):
    """A regressor that has coefficients."""

    coef_ = Fitted[Any]()
    intercept_ = Fitted[Any]()
    n_iter_ = Fitted[int]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        if data.y is not None and data.y.ndim == 1:
            found.update(coef_=found["coef_"][0], intercept_=found["intercept_"][0])
