"""A Rust learner behind scikit-learn's interface, with its seed and its weights."""

import dataclasses
import inspect
import traceback
import warnings
from dataclasses import KW_ONLY
from itertools import takewhile
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from .. import _data, _encoding, _frames, _native
from .._data import FEATURE_CHECKS, Array, Data, MatrixLike, Rows, Seed
from .._encoding import Encoding
from . import parameters
from .declaration import Declared, Fitted, document
from .parameters import HINTS, REFUSALS, SYNONYMS, make_learner, peer_settings

# These say how the data are read and the work is run, which no learner needs to know.
_NOT_FOR_LEARNERS = ("n_jobs", "categorical_features", "weight_kind")


def _levels_to_caller() -> int:
    """The `stacklevel` of the first frame outside this package and scikit-learn's wrappers."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return sum(
        1
        for _ in takewhile(
            lambda f: f.f_globals.get("__name__", "").startswith(
                ("ml_rs.", "sklearn.")
            ),
            frames,
        )
    )


class Estimator(Declared, BaseEstimator):
    """A Rust learner behind scikit-learn's interface."""

    _: KW_ONLY
    n_jobs: int | None = None

    n_features_in_ = Fitted[int]()
    feature_names_in_ = Fitted[Array]()
    _model = Fitted[_native.Model]()
    _encoding = Fitted[Encoding]()

    _rust_name: ClassVar[str]
    _public_name: ClassVar[tuple[str, str]]
    _needs_target: ClassVar[bool] = False
    _feature_checks: ClassVar[dict[str, Any]] = FEATURE_CHECKS
    # Help for parameters that this class handles itself. Subclasses add to it.
    _notes: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, rust: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if rust is not None:
            cls._rust_name = rust
            cls._public_name = cls.__module__.split(".")[1], cls.__name__
            members = [make_learner("Ridge", {})] if hasattr(cls, "_members") else []
            document(cls, make_learner(rust, {}, *members).settings())

    def _settings(self, data: Data | None) -> dict[str, Any]:
        """The parameters as Rust settings. Without `data`, only what is needed for tags."""
        settings = {
            own.name: getattr(self, own.name)
            for own in dataclasses.fields(self)
            if own.init and own.name not in _NOT_FOR_LEARNERS
        }
        for name, value in settings.items():
            if isinstance(value, str):
                settings[name] = SYNONYMS.get(name, {}).get(value, value)
        if "random_state" in settings:
            random_state = settings.pop("random_state")
            settings["seed"] = 0 if data is None else _data.seed(random_state)
        return settings

    def _learned_settings(
        self, data: Data | None, known: dict[str, Any]
    ) -> dict[str, Any]:
        """Without the hints and refusals that are not `known` to the learner."""
        settings = self._settings(data)
        for name in (settings.keys() - known.keys()) & (HINTS.keys() | REFUSALS.keys()):
            del settings[name]
            if data is not None:
                parameters.check_unlearned(self, name)
        return settings

    def _used_settings(self, data: Data | None) -> dict[str, Any]:
        """Without the unused ones that scikit-learn's class accepts. A fit refuses others."""
        defaults = parameters.defaults(self._rust_name)
        settings = self._learned_settings(data, defaults)
        if data is None:
            return settings
        learner = make_learner(self._rust_name, settings)
        own = learner.settings()
        unused = {name for name in learner.unused() if own[name] != defaults[name]}
        if unused:
            unused &= peer_settings(*self._public_name)
        return {name: v for name, v in settings.items() if name.lower() not in unused}

    def _learner(self, data: Data | None) -> _native.Learner:
        return make_learner(self._rust_name, self._used_settings(data))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            takes = self._learner(None).abilities()
        except (TypeError, ValueError):
            # Faulty parameters are for `fit` to report.
            return tags
        tags.input_tags.sparse = takes["sparse"]
        tags.input_tags.allow_nan = takes["missing_values"]
        tags.input_tags.positive_only = takes["non_negative"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _check_fitted(self) -> None:
        # scikit-learn's check begins with the tags, for which a learner must be made.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self, "_model")

    @property
    def _threads(self) -> int:
        return _data.thread_count(self.n_jobs)

    def _forget(self) -> None:
        for name in self._fitted_names:
            self.__dict__.pop(name, None)

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Data:
        """Forgets any earlier fit, and checks the training data."""
        rows, y = self._check_training(self._learn_columns(X, y), y)
        self._learn_width(rows)
        weights = _data.row_weights(sample_weight, rows.shape[0])
        return Data(rows, y, weights, list(self._encoding.levels))

    def _learn_columns(self, X: MatrixLike, y: Any) -> MatrixLike:
        """Forgets any earlier fit, notes the columns' names and kinds, and encodes them."""
        self._forget()
        chosen = getattr(self, "categorical_features", None)
        is_whole = y is not None or not self._needs_target
        if is_whole and _encoding.names_none(chosen) and (plain := _frames.plain(X)):
            if plain.names:
                self.feature_names_in_ = np.array(plain.names, dtype=object)
            self._encoding = Encoding(
                {}, {}, names=plain.names, targets=_frames.names(y)
            )
            return plain.rows
        frame = _frames.as_frame(X)
        named = X if frame is None else frame.to_native()
        validate_data(self, named, y, skip_check_array=True, ensure_2d=False)
        encoding, X = _encoding.learn(X if frame is None else frame, chosen)
        names, targets = _frames.names(frame), _frames.names(y)
        self._encoding = encoding._replace(names=names, targets=targets)
        return X

    def _learn_width(self, rows: Any) -> None:
        self.n_features_in_ = rows.shape[1]
        if rows.dtype == np.float32:
            self._encoding = self._encoding._replace(narrow=range(rows.shape[1]))

    def _check_training(self, X: MatrixLike, y: Any) -> tuple[Any, Array | None]:
        return self._check_rows(X), None

    def _is_ready(self, X: MatrixLike) -> bool:
        """Whether the checks would pass `X` on as it is."""
        if type(X) is not np.ndarray or self._feature_checks is not FEATURE_CHECKS:
            return False
        return X.ndim == 2 and X.size > 0 and X.dtype in FEATURE_CHECKS["dtype"]

    def _check_rows(self, X: MatrixLike) -> Any:
        if self._is_ready(X):
            return X
        return check_array(X, input_name="X", estimator=self, **self._feature_checks)

    def _fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        data = self._prepare(X, y, sample_weight)
        try:
            model = self._learn(data.native(self._threads), data)
        except ValueError as error:
            # Code that is written for scikit-learn knows these two faults by their words.
            if data.rows.shape[0] == 1:
                raise ValueError(f"{error} (X has 1 sample)") from None
            if self.__sklearn_tags__().input_tags.positive_only:
                check_non_negative(data.rows, type(self).__name__)
            raise
        return self._finish(model, data)

    def _learn(self, native: Data, data: Data) -> _native.Model:
        return self._learner(data).fit(native, self._threads)[0]

    def _finish(self, model: _native.Model, data: Data) -> Self:
        self._adopt(model, data)
        for message, is_convergence in model.warnings():
            category = ConvergenceWarning if is_convergence else UserWarning
            warnings.warn(message, category, stacklevel=_levels_to_caller())
        return self

    def _adopt(self, model: _native.Model, data: Data) -> None:
        found = model.attributes()
        self._arrange(found, data)
        for name in found.keys() & self._fitted_names:
            if isinstance(found[name], np.ndarray):
                # Predictions come from the Rust model, which an edit would not reach.
                found[name].flags.writeable = False
            setattr(self, name, found[name])
        self._model = model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        """Gives the model's attributes scikit-learn's shapes."""

    def _checked(self, X: MatrixLike) -> Any:
        """New rows as numbers, if they have the columns of the fit."""
        if (
            self._encoding.is_of_numbers
            and (plain := _frames.plain(X))
            and plain.names == list(getattr(self, "feature_names_in_", ()))
            and plain.rows.shape[1] == self.n_features_in_
        ):
            return self._check_rows(plain.rows)
        frame = _frames.as_frame(X)
        if frame is None:
            X = self._encoding.apply(X)
            return validate_data(self, X, reset=False, **self._feature_checks)
        validate_data(self, frame.to_native(), reset=False, skip_check_array=True)
        return self._check_rows(self._encoding.apply(frame))

    def _rows(self, X: MatrixLike) -> Rows:
        self._check_fitted()
        return _data.native_rows(self._checked(X), self._threads)

    def _tell(self, what: str, *numbers: float) -> Any:
        self._check_fitted()
        return self._model.tell(what, numbers, (), self._threads)

    def _is_one_learner(self) -> bool:
        """Whether `_learner` alone does all that the parameters ask, as within Rust ensembles."""
        return True

    def _unsavable(self) -> str | None:
        """What the fit does that a model file cannot, if anything."""
        return None

    def _ask(self, method: str, X: MatrixLike) -> Array:
        rows = self._rows(X)
        return self._model.ask(method, rows, self._threads)


class Seeded(Estimator):
    """An estimator that draws at random."""

    _: KW_ONLY
    random_state: Seed = 0


class Convex(Estimator):
    """Its problem has one optimum, which the start does not change."""

    _: KW_ONLY
    warm_start: bool = False

    _notes: ClassVar = {
        "warm_start": "Changes nothing: every start ends at the optimum."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        _data.flag("warm_start", settings.pop("warm_start"))
        return settings


class Deterministic(Seeded):
    """Its solver draws nothing where scikit-learn's may, so every seed gives one result."""

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        del settings["seed"]
        return settings


class Weighted(Estimator):
    """An estimator that takes row weights."""

    _: KW_ONLY
    weight_kind: str | None = "counts"

    weight_kind_ = Fitted[str]()

    def _asked_weight_kind(self) -> str | None:
        return self.weight_kind

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Data:
        data, kind = super()._prepare(X, y, sample_weight), self._asked_weight_kind()
        if kind not in ("counts", "relative", "auto"):
            raise ValueError(
                f"weight_kind is {kind!r}, but must be counts, relative or auto"
            )
        if data.weights is None or kind == "counts":
            self.weight_kind_ = "counts" if kind == "auto" else kind
            return data
        self.weight_kind_, weights = _native.as_counts(data.native(self._threads), kind)
        return data._replace(weights=weights)


class CountsRows(Weighted):
    """Large weights would switch off its leaf size, sample or number of neighbours."""

    _: KW_ONLY
    weight_kind: str | None = "auto"
