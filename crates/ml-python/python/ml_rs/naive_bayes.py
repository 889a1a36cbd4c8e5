"""Naive Bayes. A missing cell is left out, at training and afterwards."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from ._base import Fitted, IncrementalClassifier, WithLogOdds
from ._data import Array, Data, MatrixLike, Numbers, flag
from ._encoding import CategoricalFeatures

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"]


class _NaiveBayes(WithLogOdds):
    class_count_ = Fitted[Array]()
    class_prior_ = Fitted[Array]()
    class_log_prior_ = Fitted[Array]()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        if checkpoint := getattr(self, "_checkpoint", None):
            found["class_count_"] = checkpoint.class_totals()
        else:
            found["class_count_"] = np.bincount(np.asarray(data.y), data.weights) * 1.0
        with np.errstate(divide="ignore"):
            found["class_log_prior_"] = np.log(found["class_prior_"])

    def predict_joint_log_proba(self, X: MatrixLike) -> Array:
        """ln p(row, class) for each of `classes_`."""
        return self._ask("scores", X)


class _Normal(_NaiveBayes):
    _: KW_ONLY
    priors: Numbers | None = None
    var_smoothing: float = 1e-9

    theta_ = Fitted[Array]()
    var_ = Fitted[Array]()


class GaussianNB(_Normal, IncrementalClassifier, rust="GaussianNb"):
    """Naive Bayes with a normal distribution for each column and class."""


class MixedNB(_Normal, rust="MixedNb"):
    """`CategoricalNB` on the category columns, and `GaussianNB` on the others."""

    _: KW_ONLY
    alpha: float = 1.0
    categorical_features: CategoricalFeatures = "from_dtype"


class _Discrete(_NaiveBayes, IncrementalClassifier):
    _: KW_ONLY
    alpha: float = 1.0
    fit_prior: bool = True
    class_prior: Numbers | None = None
    force_alpha: bool = True

    feature_log_prob_ = Fitted[Any]()

    _notes: ClassVar = {
        "force_alpha": "With False, an alpha below 1e-10 is raised to that."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        settings["priors"] = settings.pop("class_prior")
        if (
            not flag("force_alpha", settings.pop("force_alpha"))
            and 0 <= self.alpha < 1e-10
        ):
            settings["alpha"] = 1e-10
        by_share = flag("fit_prior", settings.pop("fit_prior"))
        if not by_share and self.class_prior is None and data:
            settings["priors"] = np.ones(len(self.classes_))
        return settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn measures on Gaussian blobs, which are neither counts nor flags.
        tags.classifier_tags.poor_score = True
        return tags


class _Counts(_Discrete):
    @property
    def feature_count_(self) -> Array:
        """The weighted sum of each column in each class."""
        return np.asarray(self._checkpoint.feature_totals())


class MultinomialNB(_Counts, rust="MultinomialNb"):
    """Naive Bayes for counts, such as of words."""

    def predict_joint_log_proba(self, X: MatrixLike) -> Array:
        """ln p(row, class) for each of `classes_`, given the row's total and one order."""
        self._check_fitted()
        shares = np.nan_to_num(self.feature_log_prob_).T
        return np.asarray(self._checked(X) @ shares + self.class_log_prior_)


class BernoulliNB(_Counts, rust="BernoulliNb"):
    """Naive Bayes for columns that are on or off."""

    _: KW_ONLY
    binarize: float | None = 0.0

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        # None says that the cells are 0 and 1 already.
        return settings | {"binarize": 0.0} if self.binarize is None else settings


class CategoricalNB(_Discrete, rust="CategoricalNb"):
    """Naive Bayes for columns of category codes 0, 1, 2, and so on."""

    _: KW_ONLY
    min_categories: int | None = None

    @property
    def category_count_(self) -> list[Array]:
        """For each column, the weight of each class and category."""
        return [self._checkpoint.level_totals(j) for j in range(self.n_features_in_)]

    @property
    def n_categories_(self) -> Array:
        """The number of categories in each column."""
        return np.array([table.shape[1] for table in self.feature_log_prob_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
