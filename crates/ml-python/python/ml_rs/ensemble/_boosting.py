"""What the boosters share: validation rows, offsets, warm starts, losses and stages."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.utils.validation import column_or_1d

from .. import _data, _native
from .._base import Fitted, Regressor, WithDecisions, WithLogOdds, make_learner
from .._base.parameters import refusal
from .._data import Array, Data, MatrixLike, Numbers
from .._trees import MadeOfTrees
from ..tree import DecisionTreeRegressor

Loss: TypeAlias = str | Callable[[Array, Array], tuple[Array, ...]]


class Rows(NamedTuple):
    """The training rows or the validation rows, as the user gave them."""

    X: MatrixLike
    y: Any
    sample_weight: Numbers | None = None
    offset: Numbers | None = None
    exposure: Numbers | None = None
    groups: Array | None = None


class Given(NamedTuple):
    """The same, as Rust takes them."""

    data: Data
    offset: Array | None
    exposure: Array | None
    groups: Array | None


def _column(values: Numbers | None) -> Array | None:
    return None if values is None else column_or_1d(values, dtype=np.float64)


class Booster(MadeOfTrees):
    """Trees that are added round by round."""

    _: KW_ONLY
    warm_start: bool = False
    verbose: int = 0

    n_iter_ = Fitted[int]()
    # Before the first round, and after each.
    _training_losses = Fitted[Array]()
    _validation_losses = Fitted[Array]()

    _notes: ClassVar = {
        "warm_start": "Whether a later fit adds rounds to those there are. On the same "
        "rows, that gives the trees of one longer fit. It then stops early only on X_val, "
        "or if that is asked for."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if callable(settings.get("loss")):
            del settings["loss"]
        return settings

    def _learner(self, data: Data | None) -> _native.Learner:
        if data is not None and self._own_loss():
            raise refusal(self, "loss", "a function is called only in a fit of its own")
        return super()._learner(data)

    def _is_one_learner(self) -> bool:
        return self._own_loss() is None

    def _own_loss(self) -> Callable[[Array, Array], list[Array]] | None:
        loss, has_signs = getattr(self, "loss", None), is_classifier(self)
        if not callable(loss):
            return None

        def derivatives(y: Array, scores: Array) -> list[Array]:
            found = loss((y + 1) / 2 if has_signs else y, scores)
            if not isinstance(found, tuple | list) or len(found) not in (2, 3):
                raise TypeError(
                    "loss must return the gradients and the second derivatives, and may "
                    "add the losses themselves"
                )
            lists = [np.asarray(own, np.float64) for own in found]
            lists = [np.full(len(y), a) if a.ndim == 0 else a.ravel() for a in lists]
            return [*lists, np.empty(0)][:3]

        return derivatives

    def _boost(self, training: Rows, validation: Rows | None = None) -> Self:
        earlier = self._earlier()
        data = self._prepare(training.X, training.y, training.sample_weight)
        learner = make_learner(self._rust_name, self._used_settings(data))
        given = None
        if validation is not None and any(own is not None for own in validation):
            given = self._given(self._validation(validation), validation)
        rows, warm = (
            (self._given(data, training), given),
            (bool(self.warm_start), earlier),
        )
        fit = _native.boost(learner, rows, warm, self._own_loss(), self._threads)
        return self._finish_rounds(fit, data)

    def _finish_rounds(
        self, fit: tuple[_native.Model, Array, Array], data: Data
    ) -> Self:
        for name, losses in zip(("_training_losses", "_validation_losses"), fit[1:]):
            earlier = getattr(self, name, losses[:0])
            setattr(
                self,
                name,
                np.concatenate([earlier[:-1], losses]) if len(losses) else losses,
            )
        return self._finish(fit[0], data)

    def _given(self, data: Data, rows: Rows) -> Given:
        if rows.offset is not None and rows.exposure is not None:
            raise ValueError("give an offset or an exposure, and not both")
        native = data.native(self._threads)
        return Given(native, _column(rows.offset), _column(rows.exposure), rows.groups)

    def _validation(self, rows: Rows) -> Data:
        if rows.X is None or rows.y is None:
            raise ValueError("validation rows need both X_val and y_val")
        y = column_or_1d(rows.y, warn=True)
        if is_classifier(self):
            classes = vars(self)["classes_"]
            if len(unknown := y[~np.isin(y, classes)]):
                raise ValueError(
                    f"y_val has the class {_data.plain(unknown[0])!r}, which y lacks"
                )
            y = np.searchsorted(classes, y)
        weights = _data.row_weights(rows.sample_weight, len(y))
        return Data(self._checked(rows.X), y.astype(np.float64), weights, [])

    def _stages(self, X: MatrixLike) -> Iterator[Array]:
        """The scores or predictions after each round."""
        rows, model, sums = self._rows(X), self._model, None
        for done in range(self.n_iter_):
            sums, found = _native.next_stage(model, rows, (done, sums), self._threads)
            yield found

    @property
    def estimators_(self) -> Array:
        """Each tree as a fitted decision tree, in an array of rounds by scores.

        Their values include the learning rate.
        """
        self._check_fitted()
        if self._shown is None:
            members = DecisionTreeRegressor._members_of(self, self._n_rows)
            self._shown = np.array(members, dtype=object).reshape(self.n_iter_, -1)
        shown: Array = self._shown
        return shown

    @property
    def n_trees_per_iteration_(self) -> int:
        """1, or the number of classes if that is over two."""
        return int(np.size(self.expected_value_))

    def apply(self, X: MatrixLike) -> Array:
        """The leaf that each row reaches in each round; for classes, in each of its trees."""
        leaves = self._leaves(X)
        return (
            leaves.reshape(len(leaves), self.n_iter_, -1)
            if is_classifier(self)
            else leaves
        )


class BoostedClassifier(Booster, WithDecisions, WithLogOdds):
    """A booster of classes."""

    _notes: ClassVar = {
        "loss": "'log_loss', 'exponential', or for two classes a function of the targets, "
        "as 0 and 1, and the log odds. It returns arrays of the gradients and the second "
        "derivatives, and may add one of the losses."
    }

    def staged_decision_function(self, X: MatrixLike) -> Iterator[Array]:
        """`decision_function` after each round."""
        for scores in self._stages(X):
            yield scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def staged_predict_proba(self, X: MatrixLike) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return (softmax(scores, axis=1) for scores in self._stages(X))

    def staged_predict(self, X: MatrixLike) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[scores.argmax(axis=1)] for scores in self._stages(X))


class BoostedRegressor(Booster, Regressor):
    """A booster of numbers."""

    _notes: ClassVar = {
        "loss": "'squared_error', 'absolute_error', 'huber', 'quantile', 'poisson', "
        "'gamma', 'tweedie', or a function of the targets and the predictions. It returns "
        "arrays of the gradients and the second derivatives, and may add one of the losses."
    }

    def staged_predict(self, X: MatrixLike) -> Iterator[Array]:
        """`predict` after each round."""
        return self._stages(X)
