"""Least squares, with and without a penalty on squared coefficients."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import GridSearchCV

from .. import _native
from .._base import Deterministic, Fitted, LinearRegressor, refusal
from .._data import Data, Folds, Numbers, Scoring


class _LeastSquares(LinearRegressor):
    _: KW_ONLY
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-10
    max_iter: int = 10_000
    copy_X: bool = True

    _several_targets = True


class LinearRegression(_LeastSquares, rust="LinearRegression"):
    """Ordinary least squares. Of equally good coefficients it takes the shortest."""

    rank_ = Fitted[int | None]()


class Ridge(Deterministic, _LeastSquares, rust="Ridge"):
    """Least squares with a penalty on squared coefficients."""

    alpha: float = 1.0
    _: KW_ONLY
    solver: str = "auto"

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.max_iter is None:
            del settings["max_iter"]
        return settings


class RidgeCV(LinearRegressor, rust="RidgeCv"):
    """Ridge regression with the penalty that has the least leave-one-out error."""

    alphas: Numbers | None = None
    _: KW_ONLY
    fit_intercept: bool = True
    cv: Folds = None
    scoring: Scoring = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    alpha_ = Fitted[float]()
    best_score_ = Fitted[float]()

    _several_targets = True
    _notes: ClassVar = {
        "cv": "Folds to use in place of leaving one row out: their number, or a splitter.",
        "scoring": "With cv, the scorer or its name; by default R².",
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        del settings["cv"], settings["scoring"]
        if self.cv is None and self.scoring not in (None, "neg_mean_squared_error"):
            raise refusal(
                self, "scoring", "without cv, only the squared error is known"
            )
        return settings

    def _is_one_learner(self) -> bool:
        return self.cv is None

    def _learn(self, native: Data, data: Data) -> _native.Model:
        if self.cv is None:
            return super()._learn(native, data)
        self._learner(data)
        alphas = (
            np.logspace(-4, 6, 21) if self.alphas is None else np.ravel(self.alphas)
        )
        ridge = Ridge(fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
        search = GridSearchCV(
            ridge,
            {"alpha": alphas},
            cv=self.cv,
            scoring=self.scoring,
            error_score="raise",
        )
        weights = {} if data.weights is None else {"sample_weight": data.weights}
        search.fit(data.rows, data.y, **weights)
        self.alpha_, self.best_score_ = search.best_params_["alpha"], search.best_score_
        model: _native.Model = search.best_estimator_._model
        return model
