"""Naive Bayes. A missing cell is left out, at training and afterwards."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ._base import WithLogOdds, fitted
from ._data import Array, Data, Numbers, flag
from ._encoding import CategoricalFeatures

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"]


class _NaiveBayes(WithLogOdds):
    class_count_: Array = fitted()
    class_prior_: Array = fitted()
    class_log_prior_: Array = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["class_count_"] = np.bincount(np.asarray(data.y), data.weights).astype(
            float
        )
        with np.errstate(divide="ignore"):
            found["class_log_prior_"] = np.log(found["class_prior_"])


class _Normal(_NaiveBayes):
    _: KW_ONLY
    priors: Numbers | None = None
    var_smoothing: float = 1e-9

    theta_: Array = fitted()
    var_: Array = fitted()


class GaussianNB(_Normal, rust="GaussianNb"):
    """Naive Bayes with a normal distribution for each column and class."""


class MixedNB(_Normal, rust="MixedNb"):
    """`CategoricalNB` on the category columns, and `GaussianNB` on the others."""

    _: KW_ONLY
    alpha: float = 1.0
    categorical_features: CategoricalFeatures = "from_dtype"


class _Discrete(_NaiveBayes):
    _: KW_ONLY
    alpha: float = 1.0
    fit_prior: bool = True
    class_prior: Numbers | None = None

    feature_log_prob_: Any = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        settings["priors"] = settings.pop("class_prior")
        by_share = flag("fit_prior", settings.pop("fit_prior"))
        if not by_share and self.class_prior is None and data:
            settings["priors"] = np.ones(len(self.classes_))
        return settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn measures on Gaussian blobs, which are neither counts nor flags.
        tags.classifier_tags.poor_score = True
        return tags


class MultinomialNB(_Discrete, rust="MultinomialNb"):
    """Naive Bayes for counts, such as of words."""


class BernoulliNB(_Discrete, rust="BernoulliNb"):
    """Naive Bayes for columns that are on or off."""

    _: KW_ONLY
    binarize: float = 0.0


class CategoricalNB(_Discrete, rust="CategoricalNb"):
    """Naive Bayes for columns of category codes 0, 1, 2, and so on."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
