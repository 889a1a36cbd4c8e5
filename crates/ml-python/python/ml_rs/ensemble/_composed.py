"""Ensembles of any ml_rs estimators, which are fitted together in Rust."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from itertools import chain
from typing import Any, ClassVar, Self

from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _native
from .._base import (
    Classifier,
    Estimator,
    Regressor,
    Seeded,
    Supervised,
    WithDecisions,
    WithProbabilities,
    fitted,
    make_learner,
)
from .._data import Array, Data, MatrixLike, Numbers
from .._encoding import Encoding
from ..linear_model import LogisticRegression, RidgeCV
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._forests import Bootstrapped

_NOT_SETTINGS = ("estimator", "estimators", "final_estimator", "voting")
_OF_THE_DATA = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "weight_kind_",
    "_encoding",
)
# These would describe the whole data, where a bagged member saw only its sample.
_OF_TRAINING_ROWS = ("support_", "n_support_", "dual_coef_", "class_count_")


class _Composed(Supervised):
    _: KW_ONLY
    weight_kind: str | None = None

    estimators_: list[Any] = fitted()

    def _members(self) -> list[Any]:
        raise NotImplementedError

    def _variant(self) -> str:
        return self._rust_name

    def _parts(self) -> list[Any]:
        """This ensemble, its members, and theirs."""
        members = (m for m in self._members() if isinstance(m, Supervised))
        nested = (m._parts() if isinstance(m, _Composed) else [m] for m in members)
        return [self, *chain.from_iterable(nested)]

    def _asked_weight_kind(self) -> str | None:
        """All members get the same weights, so a kind that any of them states binds all."""
        kinds = [(part.weight_kind, type(part).weight_kind) for part in self._parts()]
        stated = {kind for kind, default in kinds if kind != default}
        if len(stated) > 1:
            raise ValueError(
                f"an ensemble has one weight_kind, but is given {sorted(map(str, stated))}"
            )
        if stated:
            return stated.pop()
        return "auto" if any(kind == "auto" for kind, _ in kinds) else "counts"

    @property
    def categorical_features(self) -> str | None:
        """Category columns stay categories if a member would take them so by itself."""
        chosen = (getattr(m, "categorical_features", None) for m in self._members())
        return None if all(own is None for own in chosen) else "from_dtype"

    def _copy(self, member: Any) -> Estimator:
        """The member as if it had checked the data that this ensemble has."""
        if not member_fits(member, self):
            kind = "classifier" if isinstance(self, Classifier) else "regressor"
            raise ValueError(
                f"{member!r} is not a {kind} that ml_rs can fit within an ensemble; "
                "scikit-learn's ensembles take any estimator, ours included"
            )
        copy: Estimator = clone(member)
        for name in _OF_THE_DATA:
            if hasattr(self, name):
                setattr(copy, name, getattr(self, name))
        return copy

    def _learner(self, data: Data | None) -> _native.Learner:
        members = [self._copy(member)._learner(data) for member in self._members()]
        own = self._settings(data).items()
        settings = {name: value for name, value in own if name not in _NOT_SETTINGS}
        return make_learner(self._variant(), settings, *members)

    def _fitted(self, member: Any, model: _native.Model, data: Data) -> Estimator:
        copy = self._copy(member)
        copy.n_features_in_ = model.n_features()
        copy._adopt(model, data)
        return copy


def member_fits(member: Any, ensemble: Estimator) -> bool:
    """Whether the Rust learner alone does all that the member's parameters ask."""
    if not isinstance(member, Supervised):
        return False
    categories = getattr(member, "categorical_features", None)
    return (
        isinstance(member, Classifier) == isinstance(ensemble, Classifier)
        and (categories is None or str(categories) == "from_dtype")
        and isinstance(getattr(member, "cv", None), int | None)
        and getattr(member, "n_components", None) is None
    )


class _Repeated(_Composed):
    estimator: Any = None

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

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        [member] = self._members()
        found["estimators_"] = [self._fitted(member, m, data) for m in found["members"]]


class _AdaBoost(Seeded, _Repeated):
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0

    estimator_weights_: Array = fitted()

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

    _tree_depth = 1


class AdaBoostRegressor(_AdaBoost, Regressor, rust="AdaBoostRegressor"):
    """AdaBoost for numbers, by default of trees of depth 3. It reweights the rows."""

    _: KW_ONLY
    loss: str = "linear"

    _tree_depth = 3


class _Bagging(Bootstrapped, _Repeated):
    n_estimators: int = 10

    def _fitted(self, member: Any, model: _native.Model, data: Data) -> Estimator:
        copy = super()._fitted(member, model, data)
        for name in _OF_TRAINING_ROWS:
            copy.__dict__.pop(name, None)
        return copy


class BaggingClassifier(_Bagging, WithProbabilities, rust="BaggingClassifier"):
    """The mean probabilities, or else votes, of fits to bootstrap samples."""

    def _variant(self) -> str:
        is_soft = hasattr(self._members()[0], "predict_proba")
        return self._rust_name if is_soft else "HardBagging"

    def predict_proba(self, X: MatrixLike) -> Array:
        """The members' mean probabilities or, if they have none, their shares of votes."""
        check_is_fitted(self)
        is_soft = hasattr(self.estimators_[0], "predict_proba")
        return self._ask("predict_proba" if is_soft else "scores", X)


class BaggingRegressor(_Bagging, Regressor, rust="BaggingRegressor"):
    """The mean prediction of fits to bootstrap samples."""


class _Panel(_Composed):
    estimators: Sequence[tuple[str, Any]]

    named_estimators_: Any = fitted()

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

    def _variant(self) -> str:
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
    cv: int = 5

    final_estimator_: Any = fitted()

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


class StackingClassifier(_Stacking, Classifier, rust="StackingClassifier"):
    """A classifier of the members' out-of-fold probabilities.

    If any member has none, it takes the scores of all; scikit-learn chooses for each.
    """

    def _variant(self) -> str:
        is_soft = _have_probabilities(self._members()[:-1])
        return self._rust_name if is_soft else "ScoreStacking"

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
