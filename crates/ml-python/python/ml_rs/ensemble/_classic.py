"""scikit-learn's classic gradient boosting, by its names and defaults, on the same booster."""

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, ClassVar, Self

from .._base.parameters import refusal
from .._data import Array, Data, MatrixLike, Numbers
from ..tree import counted_limits
from ._boosting import BoostedClassifier, BoostedRegressor, Booster, Loss, Rows

_BY_SIZE = "trees are limited by max_depth, max_leaf_nodes and min_samples_leaf"


class _Classic(Booster):
    _: KW_ONLY
    learning_rate: float = 0.1
    n_estimators: int = 100
    subsample: float = 1.0
    max_depth: int | None = 3
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = None
    max_bins: int = 255
    validation_fraction: float = 0.1
    n_iter_no_change: int | None = None
    tol: float = 1e-4
    criterion: str = "squared_error"
    init: None = None
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0

    _notes: ClassVar = {
        "n_estimators": "The most rounds.",
        "n_iter_no_change": "Boosting stops after so many rounds without a better loss on "
        "held-out rows, or never if this is None.",
        "criterion": "'squared_error' or 'friedman_mse', which choose the same splits.",
    }
    _refused: ClassVar = {
        "init": "boosting starts from the best constant; for another start, give "
        "HistGradientBoostingRegressor an offset",
        "min_weight_fraction_leaf": _BY_SIZE,
        "min_impurity_decrease": _BY_SIZE,
        "ccp_alpha": _BY_SIZE,
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = counted_limits(super()._settings(data), data)
        if settings.pop("criterion") not in (
            "squared_error",
            "friedman_mse",
            "deprecated",
        ):
            raise refusal(self, "criterion", "splits lower the loss itself")
        if self.n_iter_no_change is None:
            del settings["n_iter_no_change"]
        settings["max_iter"] = settings.pop("n_estimators")
        stops = self.n_iter_no_change is not None
        return settings | {"early_stopping": stops, "l2_regularization": 0.0}

    def fit(self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None) -> Self:
        """Fits the model. `weight_kind` says what the size of a weight means."""
        return self._boost(Rows(X, y, sample_weight))

    @property
    def n_estimators_(self) -> int:
        """The number of rounds in the model."""
        self._check_fitted()
        return self.n_iter_

    @property
    def train_score_(self) -> Array:
        """The mean loss on the training rows after each round, in scikit-learn's units."""
        self._check_fitted()
        is_halved = getattr(self, "loss", None) in ("squared_error", "absolute_error")
        is_deviance = (
            getattr(self, "loss", None) == "log_loss"
            and self.n_trees_per_iteration_ == 1
        )
        return self._training_losses[1:] * (2 if is_halved or is_deviance else 1)


class GradientBoostingClassifier(
    _Classic, BoostedClassifier, rust="HistGradientBoostingClassifier"
):
    """Gradient-boosted trees for classes: shallow, without a penalty, on binned features."""

    _: KW_ONLY
    loss: Loss = "log_loss"

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if data and self.n_classes_ > 2 and isinstance(self.learning_rate, Real):
            # Friedman (2001) shortens the steps of several classes so.
            settings["learning_rate"] *= 1 - 1 / self.n_classes_
        return settings

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)


class GradientBoostingRegressor(
    _Classic, BoostedRegressor, rust="HistGradientBoostingRegressor"
):
    """Gradient-boosted trees for numbers: shallow, without a penalty, on binned features."""

    _: KW_ONLY
    loss: Loss = "squared_error"
    alpha: float = 0.9

    _notes: ClassVar = {
        "alpha": "For the quantile loss, the quantile. For the Huber loss, the share of "
        "each round's residuals that count as squared."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.loss == "quantile":
            settings["quantile"] = settings.pop("alpha")
        return settings
