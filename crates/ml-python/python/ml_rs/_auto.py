"""`train` as scikit-learn estimators."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, fields
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from . import _frames, _progress, _tables
from ._base.declaration import Declared, Fitted, tidy_signature
from ._data import Array, MatrixLike, Numbers, Seed, row_weights
from ._frames import Column
from ._tables import Columns, TableLike
from ._workflow import Training, train


def _column(name: str, cells: Array) -> Column:
    is_present = cells == cells  # noqa: PLR0124
    if cells.dtype == object:
        is_present &= np.not_equal(cells, np.array(None))
    return Column(name, cells[is_present], is_present)


class _Auto(Declared, BaseEstimator):
    _: KW_ONLY
    model: str | Sequence[str] = ()
    params: Mapping[str, Any] | None = None
    grid: Mapping[str, Iterable[Any]] | None = None
    metric: str | None = None
    effort: str = "normal"
    search: str = "exhaustive"
    blend: bool = True
    allow_stored_rows: bool = False
    one_se: bool = False
    cv: bool = True
    folds: int | None = None
    repeats: int | None = None
    leave_one_out: bool = False
    stratify: str | None = None
    group: str | None = None
    time: str | None = None
    gap: float | None = None
    weight: str | None = None
    weight_kind: str | None = "auto"
    drop: str | Sequence[str] = ()
    types: Mapping[str, str] | None = None
    order: Mapping[str, Sequence[Any]] | None = None
    monotone: Mapping[str, str] | None = None
    average_folds: bool = False
    report: bool = False
    progress: bool | _progress.Listener | None = None
    random_state: Seed = 0
    n_jobs: int | None = None

    training_ = Fitted[Training]()
    n_features_in_ = Fitted[int]()
    feature_names_in_ = Fitted[Array]()
    _names = Fitted[list[str]]()

    _task: ClassVar[str]

    def _table(self, X: MatrixLike, reset: bool) -> Columns:
        """The columns of `X`, under the names that they had in the fit."""
        frame = _frames.as_frame(X)
        if frame is None:
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            columns = [_column(f"x{j}", cells) for j, cells in enumerate(X.T)]
            table = Columns(columns, {}, {})
        else:
            X, table = frame.to_native(), _tables.as_columns(frame)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self._names = [column.name for column in table.columns]
        named = zip(table.columns, self._names)
        return table._replace(columns=[own._replace(name=name) for own, name in named])

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Numbers | None = None,
        groups: Any = None,
    ) -> Self:
        """Trains on a frame of any column types, or an array. Rows of one of the `groups` stay in one fold."""
        self.__dict__.pop("training_", None)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        table = self._table(X, reset=True)
        options = {
            own.name: getattr(self, own.name) for own in fields(self) if own.init
        }
        n_rows = len(table.columns[0].is_present)
        given = {
            "target": self._target(y),
            "weight": row_weights(sample_weight, n_rows),
            "group": None if groups is None else column_or_1d(groups),
        }
        for role, cells in given.items():
            if cells is None:
                continue
            if options.get(role) is not None:
                raise ValueError(
                    f"{role} is given both as a column and as an argument of fit"
                )
            check_consistent_length(cells, table.columns[0].is_present)
            name = (_frames.names(y) or [role])[0] if role == "target" else role
            while name in (column.name for column in table.columns):
                name += "_"
            table.columns.append(_column(name, cells))
            options[role] = name
        self.training_ = self._checked(train(table, task=self._task, **options))
        return self

    def _target(self, y: Any) -> Array:
        y = check_array(
            y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self
        )
        return np.asarray(column_or_1d(y, warn=True))

    def _checked(self, training: Training) -> Training:
        return training

    def _answers(self, X: MatrixLike) -> Any:
        """The numbers or class indices, and any probabilities."""
        check_is_fitted(self)
        table = self._table(X, reset=False)
        wanted = [own for own in table.columns if own.name in self.training_.columns]
        self.training_.n_jobs = self.n_jobs
        return self.training_._answers(table._replace(columns=wanted))[0]

    @property
    def feature_importances_(self) -> Array:
        """How much the error on held-out rows grows when each column is shuffled."""
        if (importances := self.training_.importances) is None:
            raise AttributeError(
                "importances need cv=True, and more rows than this for so many columns"
            )
        return np.array([importances.get(name, 0.0) for name in self._names])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "training_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class AutoRegressor(RegressorMixin, _Auto):
    """`train` for a number: it prepares the columns, compares models and keeps the best.

    The parameters are those of `train`. After a fit, `training_` is its result, with the
    estimate, the candidates and `explain`, and `ml_rs.save` writes the model file.
    """

    _task = "regress"

    def predict(self, X: MatrixLike) -> Array:
        """The prediction for each row."""
        return np.asarray(self._answers(X)[0])


class AutoClassifier(ClassifierMixin, _Auto):
    """`train` for classes: it prepares the columns, compares models and keeps the best.

    The parameters are those of `train`. After a fit, `training_` is its result, with the
    estimate, the candidates and `explain`, and `ml_rs.save` writes the model file.
    """

    _: KW_ONLY
    positive: object = None
    costs: TableLike = None
    calibrate: str | None = None
    tune_threshold: bool = False

    classes_ = Fitted[Array]()
    _places = Fitted[Array]()

    _task = "classify"

    def _target(self, y: Any) -> Array:
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        return np.array(_tables.as_texts(self.classes_), object)[places]

    def _checked(self, training: Training) -> Training:
        """Finds the place in `classes_` of each class of the model."""
        given, known = _tables.as_texts(self.classes_), training._classes[0] or []
        places = {name.strip(): place for place, name in enumerate(given)}
        if set(places) != set(known) or len(places) != len(given):
            raise ValueError(
                f"y has the classes {given}, but a table reads them as {known}; rename "
                "those that spell a missing cell or another class"
            )
        self._places = np.array([places[name] for name in known])
        return training

    def predict(self, X: MatrixLike) -> Array:
        """The class of each row, by the costs or the threshold if there are any."""
        indices = self._answers(X)[0]
        return np.asarray(self.classes_[self._places[indices]])

    def predict_proba(self, X: MatrixLike) -> Array:
        """The probability of each of `classes_`."""
        probabilities = self._answers(X)[1]
        self.training_._check_classifies()
        return np.asarray(probabilities[:, self._places.argsort()])


tidy_signature(AutoClassifier)
tidy_signature(AutoRegressor)
