"""Estimators without a target: transformers and detectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin

from .._data import Array, MatrixLike, Numbers
from .declaration import Fitted
from .estimator import Estimator, Weighted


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

    _n_features_out = Fitted[int]()

    def transform(self, X: MatrixLike) -> Array:
        """The new columns for each row, as float64."""
        return self._ask("transform", X)


class Detector(OutlierMixin, Estimator):
    """An estimator that finds unusual rows."""

    offset_ = Fitted[float]()

    def score_samples(self, X: MatrixLike) -> Array:
        """How usual each row is."""
        return -self._ask("unusualness", X)

    def decision_function(self, X: MatrixLike) -> Array:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: MatrixLike) -> Array:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
