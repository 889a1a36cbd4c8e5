"""Linear models by stochastic gradient descent, whose learning can go on."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._base import (
    Fitted,
    Incremental,
    IncrementalClassifier,
    LinearClassifier,
    LinearRegressor,
    Seeded,
    Sparsifiable,
)
from .._data import Array, ClassWeight, Data, MatrixLike, Numbers, flag

# What scikit-learn's elastic net has.
_USUAL_L1_RATIO = 0.15


class _Descent(Seeded, Incremental):
    _: KW_ONLY
    penalty: str | None = "auto"
    alpha: float = 1e-4
    l1_ratio: float | None = None
    fit_intercept: bool = True
    eta0: float = 0.5
    learning_rate: str = "adaptive"
    power_t: float = 0.5
    average: bool = True
    shuffle: bool = True
    tol: float | None = 1e-4
    n_iter_no_change: int = 5
    max_iter: int = 1000
    warm_start: bool = False
    early_stopping: bool = False
    validation_fraction: float = 0.1
    verbose: int = 0

    _notes: ClassVar = {
        "penalty": "'l1', 'l2', 'elasticnet', None for no penalty, or 'auto' to follow l1_ratio.",
        "l1_ratio": "The share of the penalty that is on absolute coefficients; by default 0, "
        f"or {_USUAL_L1_RATIO} for penalty='elasticnet'.",
        "tol": "An epoch makes progress if it lowers the standardised objective by more than "
        "this. With None, all max_iter epochs are run.",
        "warm_start": "Whether fit goes on from the last fit or batch.",
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("warm_start", settings.pop("warm_start"))
        match settings.pop("penalty"):
            case "auto" | "elasticnet" | None if self.l1_ratio is None:
                settings["l1_ratio"] = _USUAL_L1_RATIO * (self.penalty == "elasticnet")
            case "l1" | "l2":
                settings["l1_ratio"] = float(self.penalty == "l1")
            case "auto" | "elasticnet" | None:
                pass
            case other:
                raise ValueError(
                    f"penalty is {other!r}, but must be l1, l2, elasticnet or None"
                )
        if self.penalty is None:
            settings["alpha"] = 0.0
        # scikit-learn's optimal schedule has no use for it, so programs leave it at 0.
        if self.learning_rate == "optimal" and self.eta0 == 0:
            del settings["eta0"]
        if self.tol is None:
            settings.update(tol=0.0, n_iter_no_change=self.max_iter + 1)
        return settings

    def _fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        if self.warm_start is True and hasattr(self, "_checkpoint"):
            rows = self._checked(X)
            return self._learn_batch(
                rows, self._known_target(y), sample_weight, is_whole=True
            )
        return super()._fit(X, y, sample_weight)

    def _known_target(self, y: Any) -> Array:
        return self._batch_target(y, np.float64)

    def _finish(self, model: Any, data: Data) -> Self:
        if self.tol is not None:
            return super()._finish(model, data)
        # The user asked for every epoch, so running out of them is no fault.
        self._adopt(model, data)
        return self


class SGDClassifier(
    _Descent, IncrementalClassifier, LinearClassifier, rust="SgdClassifier"
):
    """A linear classifier by averaged stochastic descent, which standardises inside."""

    loss: str = "hinge"
    _: KW_ONLY
    class_weight: ClassWeight = None
    epsilon: float = 0.1

    _fitted_loss = Fitted[str]()

    def _known_target(self, y: Any) -> Array:
        return self._class_indices(y)

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["_fitted_loss"] = self.loss

    def _has_probabilities(self) -> bool:
        return self.loss in ("log_loss", "modified_huber")

    def _is_one_learner(self) -> bool:
        return not self._has_probabilities()

    @available_if(_has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Array:
        """The probability of each of `classes_`, for the log and modified Huber losses."""
        rows = self._rows(X)
        found: Array = self._model.ask(self._fitted_loss, rows, self._threads)
        return found

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))


class SGDRegressor(_Descent, Sparsifiable, LinearRegressor, rust="SgdRegressor"):
    """Linear regression by averaged stochastic descent, which standardises inside."""

    loss: str = "squared_error"
    _: KW_ONLY
    epsilon: float | None = None

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["coef_"] = found["coef_"][0]

    def partial_fit(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> Self:
        """Takes one pass over one more batch."""
        return self._learn_batch(
            self._batch_rows(X, y), self._known_target(y), sample_weight
        )
