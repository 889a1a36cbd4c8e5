"""AdaBoost and bagging, which fit one estimator many times."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if

from .. import _native
from .._base import (
    Classifier,
    Estimator,
    Fitted,
    Regressor,
    Seeded,
    WithDecisions,
    WithProbabilities,
)
from .._data import Array, Data, MatrixLike, Numbers
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._composed import Composed
from ._forests import Bootstrapped

# These would describe the whole data, where a bagged member saw only its sample.
_OF_TRAINING_ROWS = ("support_", "n_support_", "dual_coef_", "class_count_")


class _Repeated(Composed):
    estimator: Any = None

    estimator_ = Fitted[Any]()

    _structure = ("estimator",)
    _tree_depth: ClassVar[int | None] = None

    def _members(self) -> list[Any]:
        if self.estimator is not None:
            return [self.estimator]
        tree = (
            DecisionTreeClassifier
            if isinstance(self, Classifier)
            else DecisionTreeRegressor
        )
        return [tree(max_depth=self._tree_depth)]

    def _peer_parameters(self) -> dict[str, Any]:
        return super()._peer_parameters() | {"estimator": self._members()[0]}

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        [member] = self._members()
        found.update(estimator_=member, n_classes_=len(getattr(self, "classes_", ())))
        found["estimators_"] = [self._fitted(member, m, data) for m in found["members"]]


class _AdaBoost(Seeded, _Repeated):
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0

    estimator_weights_ = Fitted[Array]()
    estimator_errors_ = Fitted[Array]()

    @property
    def feature_importances_(self) -> Array:
        """The members' importances, averaged by their weights."""
        each = [member.feature_importances_ for member in self.estimators_]
        return np.asarray(np.average(each, 0, self.estimator_weights_[: len(each)]))

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        # A member's weight is the log odds that it is right, against one rival class.
        log_odds = found["estimator_weights_"] / self.learning_rate
        found["estimator_errors_"] = expit(
            np.log(max(found["n_classes_"] - 1, 1)) - log_odds
        )

    def _members(self) -> list[Any]:
        [member] = super()._members()
        # AdaBoost draws nothing itself, so the seed is for its members.
        if isinstance(member, Seeded):
            member = clone(member).set_params(random_state=self.random_state)
        return [member]

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(None)
        del settings["seed"]
        return settings


class AdaBoostClassifier(
    _AdaBoost, WithDecisions, WithProbabilities, rust="AdaBoostClassifier"
):
    """AdaBoost for classes (SAMME), by default of trees with one split.

    Scores and probabilities come from the summed votes. scikit-learn first divides by the
    total vote, so its probabilities stay near even odds. The predictions agree.
    """

    n_classes_ = Fitted[int]()

    _tree_depth = 1

    def _staged_scores(self, X: MatrixLike) -> Iterator[Array]:
        rows, votes = self._rows(X), np.eye(len(self.classes_))
        scores = 0 * votes[0]
        for member, weight in zip(self.estimators_, self.estimator_weights_):
            scores = (
                scores
                + weight * votes[member._model.ask("predict", rows, self._threads)]
            )
            yield scores

    def staged_decision_function(self, X: MatrixLike) -> Iterator[Array]:
        """`decision_function` after each member."""
        if hasattr(self, "_peer"):
            return iter(self._peer.staged_decision_function(X))
        each = self._staged_scores(X)
        return (own[:, 1] - own[:, 0] if own.shape[1] == 2 else own for own in each)

    def staged_predict_proba(self, X: MatrixLike) -> Iterator[Array]:
        """`predict_proba` after each member."""
        if hasattr(self, "_peer"):
            return iter(self._peer.staged_predict_proba(X))
        return (softmax(own, axis=1) for own in self._staged_scores(X))

    def staged_predict(self, X: MatrixLike) -> Iterator[Array]:
        """`predict` after each member."""
        if hasattr(self, "_peer"):
            return iter(self._peer.staged_predict(X))
        return (self.classes_[own.argmax(axis=1)] for own in self._staged_scores(X))

    def staged_score(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> Iterator[float]:
        """The accuracy after each member."""
        return (
            accuracy_score(y, own, sample_weight=sample_weight)
            for own in self.staged_predict(X)
        )


class AdaBoostRegressor(_AdaBoost, Regressor, rust="AdaBoostRegressor"):
    """AdaBoost for numbers, by default of trees of depth 3. It reweights the rows."""

    _: KW_ONLY
    loss: str = "linear"

    _tree_depth = 3

    def staged_predict(self, X: MatrixLike) -> Iterator[Array]:
        """`predict` after each member."""
        if hasattr(self, "_peer"):
            return iter(self._peer.staged_predict(X))
        rows, rounds = self._rows(X), range(1, len(self.estimators_) + 1)
        return (
            self._tell("after", n).ask("predict", rows, self._threads) for n in rounds
        )

    def staged_score(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> Iterator[float]:
        """R² after each member."""
        return (
            r2_score(y, own, sample_weight=sample_weight)
            for own in self.staged_predict(X)
        )


class _Bagging(Bootstrapped, _Repeated):
    n_estimators: int = 10
    _: KW_ONLY
    bootstrap: bool = True
    max_features: int | float = 1.0
    bootstrap_features: bool = False
    warm_start: bool = False
    verbose: int = 0

    estimators_features_ = Fitted[list[Array]]()

    _only_in_peer = ("bootstrap", "max_features", "bootstrap_features", "warm_start")
    _notes: ClassVar = {
        "bootstrap": "Whether rows are drawn with replacement.",
        "max_features": "The number or share of the columns that each member gets.",
        "bootstrap_features": "Whether columns are drawn with replacement.",
        "warm_start": "Whether a fit adds members to those of the last.",
    }

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each member drew, if the ensemble was fitted in Python."""
        if not hasattr(self, "_peer"):
            raise AttributeError(
                "a fit in Rust keeps no estimators_samples_; set warm_start=True"
            )
        return list(self._peer.estimators_samples_)

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["estimators_features_"] = [np.arange(data.rows.shape[1])] * len(
            found["members"]
        )

    def _fitted(self, member: Any, model: _native.Model, data: Data) -> Estimator:
        copy = super()._fitted(member, model, data)
        for name in _OF_TRAINING_ROWS:
            copy.__dict__.pop(name, None)
        return copy


class BaggingClassifier(_Bagging, WithProbabilities, rust="BaggingClassifier"):
    """The mean probabilities, or else votes, of fits to bootstrap samples."""

    n_classes_ = Fitted[int]()

    def _variant(self) -> str:
        is_soft = hasattr(self._members()[0], "predict_proba")
        return self._rust_name if is_soft else "HardBagging"

    def predict_proba(self, X: MatrixLike) -> Array:
        """The members' mean probabilities or, if they have none, their shares of votes."""
        self._check_fitted()
        is_soft = hasattr(self, "_peer") or hasattr(
            self.estimators_[0], "predict_proba"
        )
        return self._ask("predict_proba" if is_soft else "scores", X)

    @available_if(lambda self: hasattr(self._members()[0], "decision_function"))
    def decision_function(self, X: MatrixLike) -> Array:
        """The mean of the members' decisions."""
        self._check_fitted()
        if hasattr(self, "_peer"):
            return self._decisions(X)
        return np.asarray(
            sum(own.decision_function(X) for own in self.estimators_)
        ) / len(self.estimators_)


class BaggingRegressor(_Bagging, Regressor, rust="BaggingRegressor"):
    """The mean prediction of fits to bootstrap samples."""
