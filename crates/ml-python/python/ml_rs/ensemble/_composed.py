"""Ensembles of other estimators.

Where all members are plain ml_rs estimators, the whole ensemble is fitted in Rust. Any other
estimator or pipeline is Python code, so scikit-learn's ensemble of the same name runs it.
"""

import inspect
from contextlib import suppress
from dataclasses import KW_ONLY
from itertools import chain
from typing import Any, ClassVar, Self

from sklearn.base import clone

from .. import _native
from .._base import (
    Classifier,
    Estimator,
    Fitted,
    Supervised,
    is_default,
    make_learner,
    refusal,
)
from .._base.parameters import peer
from .._data import Array, Data, MatrixLike, Numbers

_OF_THE_DATA = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "weight_kind_",
    "_encoding",
)


class Composed(Supervised):
    """An ensemble of any members."""

    _: KW_ONLY
    weight_kind: str | None = None

    estimators_ = Fitted[list[Any]]()
    _peer = Fitted[Any]()

    # The parameters that are no settings of the Rust ensemble, which has the default of the second kind.
    _structure: ClassVar[tuple[str, ...]] = ()
    _only_in_peer: ClassVar[tuple[str, ...]] = ()

    def _members(self) -> list[Any]:
        raise NotImplementedError

    def _variant(self) -> str:
        return self._rust_name

    def _parts(self) -> list[Any]:
        """This ensemble, its members, and theirs."""
        members = (m for m in self._members() if isinstance(m, Supervised))
        nested = (m._parts() if isinstance(m, Composed) else [m] for m in members)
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

    def _is_one_learner(self) -> bool:
        has_defaults = all(is_default(self, name) for name in self._only_in_peer)
        return has_defaults and all(_fits_in_rust(own, self) for own in self._members())

    def _unsavable(self) -> str | None:
        if not hasattr(self, "_peer"):
            return None
        changed = [name for name in self._only_in_peer if not is_default(self, name)]
        others = [repr(own) for own in self._members() if not _fits_in_rust(own, self)]
        return f"it was fitted in Python, because of {', '.join(changed + others)}"

    def _copy(self, member: Any) -> Estimator:
        """The member as if it had checked the data that this ensemble has."""
        copy: Estimator = clone(member)
        for name in _OF_THE_DATA:
            if hasattr(self, name):
                setattr(copy, name, getattr(self, name))
        return copy

    def _settings(self, data: Data | None) -> dict[str, Any]:
        left_out = self._structure + self._only_in_peer
        return {k: v for k, v in super()._settings(data).items() if k not in left_out}

    def _learner(self, data: Data | None) -> _native.Learner:
        if not self._is_one_learner():
            raise ValueError("this ensemble is not one Rust learner")
        members = [self._copy(member)._learner(data) for member in self._members()]
        known = make_learner(self._variant(), {}, *members).settings()
        return make_learner(
            self._variant(), self._learned_settings(data, known), *members
        )

    def _fitted(self, member: Any, model: _native.Model, data: Data) -> Estimator:
        copy = self._copy(member)
        copy.n_features_in_ = model.n_features()
        copy._adopt(model, data)
        return copy

    def _peer_parameters(self) -> dict[str, Any]:
        shared = inspect.signature(peer(*self._public_name)).parameters
        return {k: v for k, v in self.get_params(deep=False).items() if k in shared}

    def _unfitted_peer(self) -> Any:
        return peer(*self._public_name)(**self._peer_parameters())

    def fit(self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None) -> Self:
        """Fits the members. `weight_kind` says what the size of a weight means."""
        if self._is_one_learner():
            return self._fit(X, y, sample_weight)
        if self.weight_kind != "counts" and not is_default(self, "weight_kind"):
            raise refusal(
                self, "weight_kind", "members in Python get the weights as they are"
            )
        fitted_peer = self._unfitted_peer()
        if getattr(self, "warm_start", False) and hasattr(self, "_model"):
            raise refusal(self, "warm_start", "the earlier fit was made without it")
        if getattr(self, "warm_start", False) and hasattr(self, "_peer"):
            fitted_peer = self._peer.set_params(**self._peer_parameters())
        self._forget()
        fitted_peer.fit(
            X, y, **({} if sample_weight is None else {"sample_weight": sample_weight})
        )
        for name in self._fitted_names:
            if name[0] != "_" and hasattr(fitted_peer, name):
                setattr(self, name, getattr(fitted_peer, name))
        self._peer = fitted_peer
        return self

    def predict(self, X: MatrixLike) -> Array:
        """The prediction for each row."""
        source: Any = self._peer if hasattr(self, "_peer") else super()
        found: Array = source.predict(X)
        return found

    def _ask(self, method: str, X: MatrixLike) -> Array:
        if not hasattr(self, "_peer"):
            return super()._ask(method, X)
        found: Array = getattr(self._peer, method)(X)
        return found

    def _decisions(self, X: MatrixLike) -> Array:
        if hasattr(self, "_peer"):
            return self._ask("decision_function", X)
        return Classifier._decisions(self, X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_peer") or hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Faulty members are for `fit` to report.
        with suppress(AttributeError, TypeError, ValueError):
            if not self._is_one_learner():
                tags.input_tags = self._unfitted_peer().__sklearn_tags__().input_tags
        return tags


def _fits_in_rust(member: Any, ensemble: Estimator) -> bool:
    # A user's subclass may fit or predict in its own way.
    if not isinstance(member, Supervised) or not type(member).__module__.startswith(
        "ml_rs."
    ):
        return False
    categories = getattr(member, "categorical_features", None)
    return (
        isinstance(member, Classifier) == isinstance(ensemble, Classifier)
        and (categories is None or str(categories) == "from_dtype")
        and getattr(member, "n_components", None) is None
        and member._is_one_learner()
    )
