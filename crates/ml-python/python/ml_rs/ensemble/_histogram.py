"""Gradient boosting on binned features."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from .. import ranking
from .._base import Fitted
from .._data import Array, ClassWeight, Data, MatrixLike, Numbers
from ._boosting import BoostedClassifier, BoostedRegressor, Booster, Loss, Rows

_LOGARITHMIC = ("poisson", "gamma", "tweedie")


class _Histogram(Booster):
    _: KW_ONLY
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int | None = None
    min_samples_split: int = 2
    l2_regularization: float = 1.0
    subsample: float = 1.0
    max_features_per_tree: int | float | str | None = None
    max_features: int | float | str | None = None
    grow_policy: str = "leaf_wise"
    random_strength: float = 0.0
    random_thresholds: bool = False
    max_bins: int = 255
    monotonic_cst: Sequence[int] | Array | Mapping[str, int] | None = None
    interaction_cst: Sequence[Any] | str | None = None
    early_stopping: bool | str = "auto"
    scoring: str = "loss"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7

    validation_loss_ = Fitted[Array]()

    _notes: ClassVar = {
        "interaction_cst": "Which features may meet on the way to one leaf: 'pairwise' for "
        "any two, 'no_interactions' for none, or sets of indices or names. The columns in "
        "no set form one more."
    }
    _refused: ClassVar = {
        "scoring": "early stopping watches the loss; for a metric, use the staged predictions"
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        names = list(getattr(self, "feature_names_in_", []))

        def check_known(parameter: str, columns: Any) -> None:
            if data and (unknown := [own for own in columns if own not in names]):
                raise ValueError(f"{parameter} names {unknown}, which X lacks")

        if isinstance(self.monotonic_cst, Mapping):
            check_known("monotonic_cst", self.monotonic_cst)
            settings["monotonic_cst"] = [self.monotonic_cst.get(n, 0) for n in names]
        if not isinstance(sets := self.interaction_cst, str | None):
            if any(isinstance(own, str | Integral) for own in sets):
                raise ValueError(
                    f"interaction_cst is {sets!r}, but must hold sets of columns"
                )
            check_known(
                "interaction_cst",
                [c for own in sets for c in own if isinstance(c, str)],
            )
            places = {name: place for place, name in enumerate(names)}
            lists = (" ".join(str(places.get(c, c)) for c in own) for own in sets)
            settings["interaction_cst"] = ";".join(lists) if data else None
        return settings

    @property
    def train_score_(self) -> Array:
        """Minus the mean loss on the training rows, before the first round and after each."""
        self._check_fitted()
        return -self._training_losses

    @property
    def validation_score_(self) -> Array:
        """The same on the validation rows, if there were any.

        `validation_loss_` also has the rounds that were tried after the best.
        """
        self._check_fitted()
        return -self._validation_losses

    @property
    def do_early_stopping_(self) -> bool:
        """Whether validation rows chose the number of rounds."""
        return len(self.validation_score_) > 0 and bool(self.early_stopping)


class HistGradientBoostingClassifier(
    _Histogram, BoostedClassifier, rust="HistGradientBoostingClassifier"
):
    """Gradient-boosted trees for classes."""

    loss: Loss = "log_loss"
    _: KW_ONLY
    class_weight: ClassWeight = None

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Numbers | None = None,
        *,
        X_val: MatrixLike = None,
        y_val: Any = None,
        sample_weight_val: Numbers | None = None,
    ) -> Self:
        """Fits the model.

        With `X_val` and `y_val`, those rows choose the number of rounds, and all of `X` is
        trained on. With `early_stopping=False`, their loss is only recorded.
        """
        return self._boost(
            Rows(X, y, sample_weight), Rows(X_val, y_val, sample_weight_val)
        )


class HistGradientBoostingRegressor(
    _Histogram, BoostedRegressor, rust="HistGradientBoostingRegressor"
):
    """Gradient-boosted trees for numbers."""

    loss: Loss = "squared_error"
    _: KW_ONLY
    quantile: float | None = 0.5
    alpha: float = 0.9
    power: float = 1.5

    _is_logarithmic = Fitted[bool]()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.quantile is None:
            del settings["quantile"]
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["_is_logarithmic"] = self.loss in _LOGARITHMIC

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Numbers | None = None,
        *,
        offset: Numbers | None = None,
        exposure: Numbers | None = None,
        X_val: MatrixLike = None,
        y_val: Any = None,
        sample_weight_val: Numbers | None = None,
        offset_val: Numbers | None = None,
        exposure_val: Numbers | None = None,
    ) -> Self:
        """Fits the model.

        With `X_val` and `y_val`, those rows choose the number of rounds, and all of `X` is
        trained on. With `early_stopping=False`, their loss is only recorded.

        An `offset` is a known part of each row's prediction, or for the Poisson, gamma and
        Tweedie losses of its logarithm. For those, an `exposure` is a known factor on it,
        such as the years that a policy ran.
        """
        validation = Rows(X_val, y_val, sample_weight_val, offset_val, exposure_val)
        return self._boost(Rows(X, y, sample_weight, offset, exposure), validation)

    def predict(
        self,
        X: MatrixLike,
        *,
        offset: Numbers | None = None,
        exposure: Numbers | None = None,
    ) -> Array:
        """The prediction for each row, by default for an offset of 0 and an exposure of 1."""
        found = super().predict(X)
        if exposure is not None:
            if not self._is_logarithmic:
                raise ValueError("an exposure needs the loss poisson, gamma or tweedie")
            found = found * column_or_1d(exposure, dtype=np.float64)
        if offset is not None:
            known = column_or_1d(offset, dtype=np.float64)
            found = found * np.exp(known) if self._is_logarithmic else found + known
        return found


def _groups(qid: Any, group: Any, suffix: str = "") -> Array:
    if (qid is None) == (group is None):
        raise ValueError(
            f"give either qid{suffix}, the group of each row, or group{suffix}, the sizes "
            "of groups of consecutive rows"
        )
    return ranking._groups(
        np.repeat(np.arange(len(group)), group) if qid is None else qid
    )


class HistGradientBoostingRanker(
    _Histogram, BoostedRegressor, rust="HistGradientBoostingRanker"
):
    """LambdaMART: boosted trees whose predictions order the rows of each group."""

    _: KW_ONLY
    truncation: int = 30
    ndcg_at: int = 10
    max_features_per_tree: int | float | str | None = 0.3
    early_stopping: bool | str = False

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Numbers | None = None,
        *,
        qid: Any = None,
        group: Any = None,
        X_val: MatrixLike = None,
        y_val: Any = None,
        sample_weight_val: Numbers | None = None,
        qid_val: Any = None,
        group_val: Any = None,
    ) -> Self:
        """Fits the model to grades of relevance `y`, which are at least 0.

        `qid` has the group of each row, in any order. Or `group` has the sizes of groups of
        consecutive rows, as for LightGBM. With `early_stopping=True`, the groups of `X_val`
        choose the number of rounds, or else some whole groups that are held out.
        """
        groups = None if X_val is None else _groups(qid_val, group_val, "_val")
        validation = Rows(X_val, y_val, sample_weight_val, groups=groups)
        return self._boost(
            Rows(X, y, sample_weight, groups=_groups(qid, group)), validation
        )

    def score(
        self, X: MatrixLike, y: Any, *, qid: Any = None, group: Any = None
    ) -> float:
        """The mean NDCG of the top `ndcg_at` rows of each group."""
        return ranking.ndcg(y, self.predict(X), _groups(qid, group), self.ndcg_at)
