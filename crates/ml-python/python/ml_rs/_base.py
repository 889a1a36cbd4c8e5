"""What all estimators share.

An estimator is a dataclass whose fields are its parameters. They go by name to the Rust
learner, which checks them and supplies their documentation.
"""

import dataclasses
import importlib
import inspect
import re
import textwrap
import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal, Self, dataclass_transform

import numpy as np
from scipy.special import log_softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    OutlierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    check_non_negative,
    check_X_y,
    column_or_1d,
    validate_data,
)

from . import _data, _encoding, _frames, _native
from ._data import FEATURE_CHECKS, Array, Data, MatrixLike, Numbers, Rows, Seed
from ._encoding import Encoding

# Parameters that are not settings of a Rust learner, or that differ from them.
OWN_PARAMETERS = {
    "alphas": "The penalties to compare, or for a path how many.",
    "categorical_features": "The columns that hold categories: their indices, names or "
    "mask, or 'from_dtype' for a frame's category columns.",
    "class_prior": "The share of each class; if None, as fit_prior says.",
    "cv": "A number of folds, which are shuffled and stratified. LassoCV and "
    "ElasticNetCV also take a splitter, or pairs of row indices.",
    "estimator": "The ml_rs estimator of each member; if None, a decision tree.",
    "estimators": "The members, as pairs of a name and an ml_rs estimator or 'drop'.",
    "final_estimator": "The ml_rs estimator that combines the members; if None, a linear one.",
    "fit_prior": "Whether classes have their shares of the rows, or else equal ones.",
    "n_components": "The most components to keep.",
    "n_jobs": "The number of threads, which changes no result. -1 is every core, and so "
    "is None unless RAYON_NUM_THREADS or OMP_NUM_THREADS is set.",
    "n_neighbors": "How many rows kneighbors finds, unless it is told.",
    "novelty": "Whether to judge new rows, or else the training rows.",
    "radius": "How far radius_neighbors looks, unless it is told.",
    "random_state": "A seed, a RandomState to draw one from, or None for numpy's global "
    "one. Solvers that draw nothing give one result for all.",
    "voting": "'hard' to count predictions, or 'soft' to average probabilities.",
    "weight_kind": "What sample_weight means: 'counts' of copies, 'relative' weights, "
    "which are divided by their mean, or 'auto' to tell from the rows as ml_rs.train "
    "does. An ensemble's None follows its members.",
}
_REWORDED = {"alphas", "cv"}
# These say how the data are read and the work is run, which no learner needs to know.
_NOT_FOR_LEARNERS = ("n_jobs", "categorical_features", "weight_kind")

_SYNONYMS: dict[str, dict[str, str | None]] = {
    "contamination": {"auto": None},
    "criterion": {"log_loss": "entropy"},
    "early_stopping": {"auto": None},
    "metric": {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"},
    "svd_solver": {"arpack": "lanczos"},
}


def fitted(*, init: Literal[False] = False) -> Any:
    """Declares an attribute that a fit sets."""
    return field(init=init)


@dataclass_transform(eq_default=False, field_specifiers=(fitted,))
class _Declared:
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, eq=False, repr=False)


class Estimator(_Declared, BaseEstimator):
    """A Rust learner behind scikit-learn's interface."""

    _: KW_ONLY
    n_jobs: int | None = None

    n_features_in_: int = fitted()
    feature_names_in_: Array = fitted()
    _model: _native.Model = fitted()
    _encoding: Encoding = fitted()

    _rust_name: ClassVar[str]
    _public_name: ClassVar[tuple[str, str]]
    _feature_checks: ClassVar[dict[str, Any]] = FEATURE_CHECKS

    def __init_subclass__(cls, rust: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if rust is not None:
            cls._rust_name = rust
            cls._public_name = cls.__module__.split(".")[1], cls.__name__
            cls.__doc__ = _with_parameters(cls)

    def _settings(self, data: Data | None) -> dict[str, Any]:
        """The parameters as Rust settings. Without `data`, only what is needed for tags."""
        settings = {
            own.name: getattr(self, own.name)
            for own in dataclasses.fields(self)
            if own.init and own.name not in _NOT_FOR_LEARNERS
        }
        for name, value in settings.items():
            if isinstance(value, str):
                settings[name] = _SYNONYMS.get(name, {}).get(value, value)
        if "random_state" in settings:
            random_state = settings.pop("random_state")
            settings["seed"] = 0 if data is None else _data.seed(random_state)
        return settings

    def _used_settings(self, data: Data | None) -> dict[str, Any]:
        """Without the unused ones that scikit-learn's class accepts. A fit refuses others."""
        settings = self._settings(data)
        if data is None:
            return settings
        learner = make_learner(self._rust_name, settings)
        own, defaults = learner.settings(), make_learner(self._rust_name, {}).settings()
        unused = {name for name in learner.unused() if own[name] != defaults[name]}
        if unused:
            unused &= _peer_settings(*self._public_name)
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

    @property
    def _threads(self) -> int:
        return _data.thread_count(self.n_jobs)

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Data:
        """Forgets any earlier fit, and checks the training data."""
        for own in dataclasses.fields(self):
            if not own.init:
                self.__dict__.pop(own.name, None)
        frame = _frames.as_frame(X)
        named = X if frame is None else frame.to_native()
        validate_data(self, named, y, skip_check_array=True, ensure_2d=False)
        chosen = getattr(self, "categorical_features", None)
        encoding, X = _encoding.learn(X if frame is None else frame, chosen)
        names, targets = _frames.names(frame), _frames.names(y)
        rows, y = self._check_training(X, y)
        if rows.dtype == np.float32:
            encoding = encoding._replace(narrow=range(rows.shape[1]))
        self._encoding = encoding._replace(names=names, targets=targets)
        self.n_features_in_ = rows.shape[1]
        weights = _data.row_weights(sample_weight, rows.shape[0])
        return Data(rows, y, weights, list(self._encoding.levels))

    def _check_training(self, X: MatrixLike, y: Any) -> tuple[Any, Array | None]:
        return self._check_rows(X), None

    def _check_rows(self, X: MatrixLike) -> Any:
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
            warnings.warn(message, category, stacklevel=4)
        return self

    def _adopt(self, model: _native.Model, data: Data) -> None:
        found = model.attributes()
        self._arrange(found, data)
        for own in dataclasses.fields(self):
            if not own.init and own.name in found:
                value = found[own.name]
                if isinstance(value, np.ndarray):
                    # Predictions come from the Rust model, which an edit would not reach.
                    value.flags.writeable = False
                setattr(self, own.name, value)
        self._model = model

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        """Gives the model's attributes scikit-learn's shapes."""

    def _rows(self, X: MatrixLike) -> Rows:
        check_is_fitted(self)
        frame = _frames.as_frame(X)
        if frame is None:
            X = self._encoding.apply(X)
            X = validate_data(self, X, reset=False, **self._feature_checks)
        else:
            validate_data(self, frame.to_native(), reset=False, skip_check_array=True)
            X = self._check_rows(self._encoding.apply(frame))
        return _data.native_rows(X, self._threads)

    def _ask(self, method: str, X: MatrixLike) -> Array:
        rows = self._rows(X)
        return self._model.ask(method, rows, self._threads)


def make_learner(
    name: str, settings: dict[str, Any], *members: _native.Learner
) -> _native.Learner:
    values = {key: _data.native_value(key, value) for key, value in settings.items()}
    return _native.Learner(name, values, members)


def _peer_settings(module: str, name: str) -> set[str]:
    """The parameters of scikit-learn's class of this name, if any, as Rust names them."""
    peer = getattr(importlib.import_module(f"sklearn.{module}"), name, None)
    parameters = inspect.signature(peer).parameters if peer else ()
    return {"seed" if own == "random_state" else own.lower() for own in parameters}


def _with_parameters(cls: type[Estimator]) -> str:
    members = [make_learner("Ridge", {})] if hasattr(cls, "_members") else []
    rust = make_learner(cls._rust_name, {}, *members).settings()
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        is_rust = name.lower() in rust and name not in _REWORDED
        text = rust[name.lower()][1] if is_rust else OWN_PARAMETERS[name]
        text = re.sub(r"\[(`[^`]+`)\](\([^)]*\))?", r"\1", text)
        required = parameter.default is parameter.empty
        lines.append(name if required else f"{name} : default={parameter.default!r}")
        lines.append(textwrap.indent(textwrap.fill(text.strip(), 80), "    "))
    return "\n".join(lines)


class Seeded(Estimator):
    """An estimator that draws at random."""

    _: KW_ONLY
    random_state: Seed = 0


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

    weight_kind_: str = fitted()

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


class Supervised(Weighted):
    """An estimator that has a target."""

    _several_targets: ClassVar[bool] = False

    def fit(self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None) -> Self:
        """Fits the model. `weight_kind` says what the size of a weight means."""
        return self._fit(X, y, sample_weight)

    def _check_training(self, X: MatrixLike, y: Any) -> tuple[Any, Array | None]:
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

    classes_: Any = fitted()

    def _target(self, y: Array) -> Array:
        if y.ndim == 2 and y.shape[1] > 1:
            if not np.isin(y, (0, 1)).all():
                raise ValueError("a y of several columns must hold only 0 and 1")
            self.classes_ = [np.array([0, 1], dtype=y.dtype) for _ in y.T]
            return y.astype(bool)
        y = column_or_1d(y, warn=True)
        classes = np.unique(y)
        kind = type_of_target(classes)
        if kind not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: y is {kind}, but must hold classes")
        if len(classes) < 2:
            raise ValueError("y has one class, but classification needs at least two")
        self.classes_ = classes
        return np.searchsorted(classes, y).astype(np.int64, copy=False)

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
        check_is_fitted(self)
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


class LinearClassifier(WithDecisions):
    """A classifier whose scores are linear."""

    coef_: Array = fitted()
    intercept_: Array = fitted()
    n_iter_: Any = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        for name, absent in (("coef_", 0.0), ("intercept_", -np.inf)):
            found[name] = for_all_classes(
                found[name], found, len(self.classes_), absent
            )


class LinearRegressor(Regressor):
    """A regressor that has coefficients."""

    coef_: Array = fitted()
    intercept_: Any = fitted()
    n_iter_: int = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        if data.y is not None and data.y.ndim == 1:
            found.update(coef_=found["coef_"][0], intercept_=found["intercept_"][0])


class Unsupervised(Weighted):
    """An estimator without a target that takes row weights."""

    def fit(
        self, X: MatrixLike, y: Any = None, sample_weight: Numbers | None = None
    ) -> Self:
        """Fits the model; `y` is there for pipelines. See `weight_kind` for weights."""
        return self._fit(X, None, sample_weight)


class Unweighted(Estimator):
    """An estimator without a target that cannot honour row weights."""

    def fit(self, X: MatrixLike, y: Any = None) -> Self:
        """Fits the model; `y` is there for pipelines."""
        return self._fit(X)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """An estimator that gives rows new columns."""

    _n_features_out: int = fitted()

    def transform(self, X: MatrixLike) -> Array:
        """The new columns for each row, as float64."""
        return self._ask("transform", X)


class Detector(OutlierMixin, Estimator):
    """An estimator that finds unusual rows."""

    offset_: float = fitted()

    def score_samples(self, X: MatrixLike) -> Array:
        """How usual each row is."""
        return -self._ask("unusualness", X)

    def decision_function(self, X: MatrixLike) -> Array:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: MatrixLike) -> Array:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
