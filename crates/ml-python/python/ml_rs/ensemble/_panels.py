"""Voting and stacking, which combine different estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils import Bunch
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import _check_feature_names_in

from .._base import Classifier, Fitted, Regressor, Seeded
from .._data import Array, Data, Folds, MatrixLike, Numbers, flag, seed
from .._encoding import Encoding
from ..linear_model import LogisticRegression, RidgeCV
from ._composed import Composed


class _Panel(TransformerMixin, Composed):
    estimators: Sequence[tuple[str, Any]]
    _: KW_ONLY
    verbose: int = 0

    named_estimators_ = Fitted[Any]()

    @property
    def named_estimators(self) -> Bunch:
        """The unfitted members by name."""
        return Bunch(**self._named())

    def _opinion(self, member: Any, X: MatrixLike) -> Array:
        """The columns that a fitted member adds."""
        return np.asarray(member._ask("predict", X))[:, None]

    def transform(self, X: MatrixLike) -> Array:
        """What the members say of each row, side by side."""
        self._check_fitted()
        if hasattr(self, "_peer"):
            return self._ask("transform", X)
        self._checked(X)
        return np.hstack([self._opinion(member, X) for member in self.estimators_])

    def _width(self) -> int:
        """The number of columns that each member adds."""
        return 1

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`."""
        self._check_fitted()
        if hasattr(self, "_peer"):
            return np.asarray(self._peer.get_feature_names_out(input_features))
        _check_feature_names_in(self, input_features, generate_names=False)
        ends = range(self._width()) if self._width() > 1 else [""]
        names = (name for name, member in self._named().items() if member != "drop")
        kind = type(self).__name__.lower()
        return np.array(
            [f"{kind}_{name}{end}" for name in names for end in ends], object
        )

    def _named(self) -> dict[str, Any]:
        """The members by name, or none if they are malformed, which `fit` reports."""
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):
            return {}

    def _members(self) -> list[Any]:
        named = self._named()
        if not named or len(named) != len(self.estimators):
            raise ValueError("estimators must pair different names with estimators")
        return [member for member in named.values() if member != "drop"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. Deep ones include each member and `member__parameter`."""
        parameters: dict[str, Any] = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            parameters[name] = member
            if hasattr(member, "get_params"):
                own = member.get_params().items()
                parameters.update({f"{name}__{key}": value for key, value in own})
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Sets parameters, or replaces members, by the names in `get_params`."""
        self.estimators = parameters.pop("estimators", self.estimators)
        named = self._named()
        if named.keys() & parameters:
            self.estimators = [(n, parameters.pop(n, old)) for n, old in named.items()]
        return super().set_params(**parameters)

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        pairs = zip(self._members(), found["members"])
        found["estimators_"] = [self._fitted(member, m, data) for member, m in pairs]
        each = iter(found["estimators_"])
        named = self._named().items()
        found["named_estimators_"] = Bunch(
            **{name: old if old == "drop" else next(each) for name, old in named}
        )


class _Voting(_Panel):
    _: KW_ONLY
    weights: Numbers | None = None

    _structure: ClassVar = ("estimators", "voting", "flatten_transform")

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.weights is not None:
            if len(self.weights) != len(self.estimators):
                raise ValueError("weights must have one number for each of estimators")
            pairs = zip(self.weights, self.estimators)
            settings["weights"] = [w for w, (_, member) in pairs if member != "drop"]
        return settings


class VotingClassifier(_Voting, Classifier, rust="HardVoting"):
    """Classifiers that vote by their predictions or their probabilities."""

    _: KW_ONLY
    voting: str = "hard"
    flatten_transform: bool = True

    _notes: ClassVar = {
        "flatten_transform": "Whether transform puts the members' probabilities side by side, "
        "or else gives members × rows × classes."
    }

    def _opinion(self, member: Any, X: MatrixLike) -> Array:
        if self.voting == "soft":
            return np.asarray(member.predict_proba(X))
        return super()._opinion(member, X)

    def _width(self) -> int:
        if self.voting == "soft" and not self.flatten_transform:
            raise ValueError(
                "with flatten_transform=False, the output has no named columns"
            )
        return len(self.classes_) if self.voting == "soft" else 1

    def transform(self, X: MatrixLike) -> Array:
        """Each member's probabilities for a soft vote, or else the index of its class."""
        found = super().transform(X)
        if self.flatten_transform or self.voting == "hard" or hasattr(self, "_peer"):
            return found
        return np.array(np.hsplit(np.asarray(found), len(self.estimators_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _variant(self) -> str:
        flag("flatten_transform", self.flatten_transform)
        if self.voting not in ("hard", "soft"):
            raise ValueError(f"voting is {self.voting!r}, but must be hard or soft")
        if self.voting == "soft" and not _have_probabilities(self._members()):
            raise ValueError("soft voting needs predict_proba of every estimator")
        return f"{self.voting.title()}Voting"

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: MatrixLike) -> Array:
        """The weighted mean of the members' probabilities."""
        return self._ask("predict_proba", X)


class VotingRegressor(_Voting, Regressor, rust="VotingRegressor"):
    """The weighted mean of some regressors."""


def _have_probabilities(members: list[Any]) -> bool:
    return all(hasattr(member, "predict_proba") for member in members)


class _Stacking(Seeded, _Panel):
    final_estimator: Any = None
    _: KW_ONLY
    cv: Folds | str = 5
    passthrough: bool = False

    final_estimator_ = Fitted[Any]()
    stack_method_ = Fitted[list[str]]()

    _structure = ("estimators", "final_estimator")
    _only_in_peer: ClassVar[tuple[str, ...]] = ("passthrough",)
    _notes: ClassVar = {
        "passthrough": "Whether the final estimator gets the columns of X too."
    }

    def _is_one_learner(self) -> bool:
        return isinstance(self.cv, Integral | None) and super()._is_one_learner()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.cv is None:
            del settings["cv"]
        return settings

    def _peer_parameters(self) -> dict[str, Any]:
        cv: Any = 5 if self.cv is None else self.cv
        if isinstance(cv, Integral):
            folds = StratifiedKFold if isinstance(self, Classifier) else KFold
            cv = folds(cv, shuffle=True, random_state=seed(self.random_state) % 2**32)
        return super()._peer_parameters() | {"cv": cv, "final_estimator": self._final()}

    def _method(self) -> str:
        return "predict"

    def _final(self) -> Any:
        if self.final_estimator is not None:
            return self.final_estimator
        return LogisticRegression() if isinstance(self, Classifier) else RidgeCV()

    def _members(self) -> list[Any]:
        return [*super()._members(), self._final()]

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        final = self._fitted(self._final(), found["combiner"], data)
        final.__dict__.pop("feature_names_in_", None)
        final._encoding = Encoding({}, {})
        found["final_estimator_"] = final
        found["stack_method_"] = [self._method()] * len(found["estimators_"])


class StackingClassifier(_Stacking, Classifier, rust="StackingClassifier"):
    """A classifier of the members' out-of-fold probabilities.

    If any member has none, it takes the scores of all; scikit-learn chooses for each.
    """

    _: KW_ONLY
    stack_method: str = "auto"

    _only_in_peer = ("passthrough", "stack_method")
    _notes: ClassVar = {
        "stack_method": "What members give: 'predict_proba', 'decision_function', 'predict' or 'auto'."
    }

    def _method(self) -> str:
        is_soft = _have_probabilities(self._members()[:-1])
        return "predict_proba" if is_soft else "decision_function"

    def _variant(self) -> str:
        return self._rust_name if self._method() == "predict_proba" else "ScoreStacking"

    def _width(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _opinion(self, member: Any, X: MatrixLike) -> Array:
        method = (
            "predict_proba" if self.stack_method_[0] == "predict_proba" else "scores"
        )
        return np.asarray(member._ask(method, X))[:, -self._width() :]

    @available_if(lambda self: hasattr(self._final(), "predict_proba"))
    def predict_proba(self, X: MatrixLike) -> Array:
        """The final estimator's probabilities."""
        return self._ask("predict_proba", X)

    @available_if(lambda self: hasattr(self._final(), "decision_function"))
    def decision_function(self, X: MatrixLike) -> Array:
        """The final estimator's scores."""
        return self._decisions(X)


class StackingRegressor(_Stacking, Regressor, rust="StackingRegressor"):
    """A regressor of the members' out-of-fold predictions."""
