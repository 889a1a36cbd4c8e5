"""Support vector machines."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from . import _native
from ._base import (
    Detector,
    Fitted,
    LinearClassifier,
    LinearRegressor,
    Regressor,
    Seeded,
    Unsupervised,
    WithDecisions,
    WithKernel,
    make_learner,
)
from ._data import Array, ClassWeight, Data, MatrixLike, class_factors, flag, seed

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "OneClassSVM"]


class _Linear(Seeded):
    _: KW_ONLY
    fit_intercept: bool = True
    tol: float = 1e-4
    max_iter: int = 1000
    dual: bool | str = "auto"
    intercept_scaling: float = 1
    verbose: int = 0


class LinearSVC(_Linear, LinearClassifier, rust="LinearSvc"):
    """A linear support vector classifier, whose intercept is not penalised.

    `class_weight` weighs a class's rows in every machine; scikit-learn's only in its own.
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    C: float = 1.0
    class_weight: ClassWeight = None
    multi_class: str = "ovr"


class LinearSVR(_Linear, LinearRegressor, rust="LinearSvr"):
    """Linear support vector regression, whose intercept is not penalised."""

    _: KW_ONLY
    C: float | None = None
    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["coef_"] = found["coef_"][0]


class _Kernel(WithKernel):
    _: KW_ONLY
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int = 10_000
    cache_size: float = 200.0
    shrinking: bool = True
    verbose: bool = False

    support_ = Fitted[Array]()
    support_vectors_ = Fitted[Array | scipy.sparse.csr_matrix]()
    n_support_ = Fitted[Array]()
    dual_coef_ = Fitted[Array]()
    intercept_ = Fitted[Array]()
    gamma_ = Fitted[float]()
    n_iter_ = Fitted[int]()
    fit_status_ = Fitted[int]()
    shape_fit_ = Fitted[tuple[int, int]]()
    _coef = Fitted[Array]()

    @property
    def coef_(self) -> Array:
        """The coefficients of each machine, if the kernel is linear."""
        self._check_fitted()
        if not hasattr(self, "_coef"):
            raise AttributeError("only a linear kernel has coef_")
        return self._coef

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.max_iter == -1:
            settings["max_iter"] = np.iinfo(np.intp).max
        return settings

    def _kept_rows(self, found: dict[str, Any], data: Data) -> Array:
        """Whether each training row reached the solver."""
        if data.weights is None:
            return np.ones(data.rows.shape[0], dtype=bool)
        return data.weights > 0

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["support_"] = np.flatnonzero(self._kept_rows(found, data))[
            found["support_"]
        ]
        found["n_support_"] = np.array([len(found["support_"])])
        found["shape_fit_"] = data.rows.shape[0], self.n_features_in_
        if callable(self.kernel) or self._is_pairwise():
            found["support_vectors_"] = np.empty((0, 0))
        elif isinstance(found["support_vectors_"], list):
            found["support_vectors_"] = scipy.sparse.csr_matrix(
                tuple(found["support_vectors_"]),
                shape=(len(found["support_"]), data.rows.shape[1]),
            )
        if self.kernel == "linear":
            found["_coef"] = found["dual_coef_"] @ found["support_vectors_"]


class SVC(Seeded, _Kernel, WithDecisions, rust="Svc"):
    """A support vector classifier, with one machine for each pair of classes.

    A class's score is half its worst margin against any other. `gamma="scale"` uses the
    mean variance of the columns, where scikit-learn's variance of all cells grows with their
    offsets.
    """

    _: KW_ONLY
    C: float = 1.0
    class_weight: ClassWeight = None
    probability: bool = False
    break_ties: bool = True
    decision_function_shape: str = "ovr"

    class_weight_ = Fitted[Array]()
    _calibrated = Fitted[_native.Model]()
    _counts_votes = Fitted[bool]()

    _notes: ClassVar = {
        "probability": "Whether to offer predict_proba, by Platt scaling on five folds. As in "
        "scikit-learn, predict still follows the margins.",
        "break_ties": "Whether the margins decide where no class wins all its pairs, or else "
        "the most wins and then the first class.",
        "decision_function_shape": "'ovr' for a score for each class, or 'ovo' for each pair.",
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        del settings["seed"]
        for name in ("probability", "break_ties"):
            flag(name, settings.pop(name))
        if (shape := settings.pop("decision_function_shape")) not in ("ovr", "ovo"):
            raise ValueError(
                f"decision_function_shape is {shape!r}, but must be ovr or ovo"
            )
        return settings

    def _is_one_learner(self) -> bool:
        return not self.probability and self.break_ties and super()._is_one_learner()

    def _unsavable(self) -> str | None:
        if self._counts_votes:
            return "it counts votes, for break_ties=False"
        return super()._unsavable()

    def _learn(self, native: Data, data: Data) -> _native.Model:
        if self.probability is not True:
            return super()._learn(native, data)
        if callable(self.kernel) or self._is_pairwise():
            raise ValueError(
                "probability=True needs a kernel by name; for others, wrap the SVC in "
                "scikit-learn's CalibratedClassifierCV"
            )
        folds = {"seed": seed(self.random_state)}
        calibrated = make_learner("Calibrated", folds, self._learner(data))
        self._calibrated = calibrated.fit(native, self._threads)[0]
        model: _native.Model = self._calibrated.tell("inner", (), (), self._threads)
        return model

    def _class_factors(self, data: Data) -> Array:
        if isinstance(self.class_weight, Mapping):
            return np.array(class_factors(self.class_weight, self.classes_))
        totals = np.bincount(np.asarray(data.y), data.weights, len(self.classes_))
        if self.class_weight is None:
            return np.ones(len(totals))
        return np.asarray(
            totals.sum()
            / np.count_nonzero(totals)
            / np.where(totals > 0, totals, np.inf)
        )

    def predict(self, X: MatrixLike) -> Array:
        """The class of each row."""
        self._check_fitted()
        if self._counts_votes:
            return np.asarray(self.classes_[self._ask("most_voted", X)])
        return super().predict(X)

    def decision_function(self, X: MatrixLike) -> Array:
        """The score of each class or pair, or for two classes the second's lead."""
        self._check_fitted()
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return -self._ask("pairwise_margins", X)
        return self._decisions(X)

    @available_if(lambda self: self.probability is True)
    def predict_proba(self, X: MatrixLike) -> Array:
        """The probability of each of `classes_`, if it was fitted with `probability=True`."""
        if not hasattr(self, "_calibrated"):
            raise NotFittedError("predict_proba needs a fit with probability=True")
        found: Array = self._calibrated.ask(
            "predict_proba", self._rows(X), self._threads
        )
        return found

    @available_if(lambda self: self.probability is True)
    def predict_log_proba(self, X: MatrixLike) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def _kept_rows(self, found: dict[str, Any], data: Data) -> Array:
        return super()._kept_rows(found, data) & np.isin(
            np.asarray(data.y), found["present"]
        )

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        present, y = found["present"], np.asarray(data.y)[found["support_"]]
        # scikit-learn groups the vectors by class, and gives each a row for every rival.
        # Beyond two classes, its machines favour the first of their pair.
        sign, order = 1 if len(present) == 2 else -1, np.argsort(y, kind="stable")
        packed = np.zeros((len(present) - 1, len(y)))
        for dual, (a, b) in zip(
            found["dual_coef_"], combinations(range(len(present)), 2)
        ):
            for rival, own in ((b - 1, y == present[a]), (a, y == present[b])):
                packed[rival, own] = dual[own]
        found["dual_coef_"] = packed[:, order]
        found["support_"] = found["support_"][order]
        if found["support_vectors_"].shape[0]:
            found["support_vectors_"] = found["support_vectors_"][order]
        for name in found.keys() & {"dual_coef_", "intercept_", "_coef"}:
            found[name] *= sign
        found["n_support_"] = np.bincount(y, minlength=len(self.classes_))
        found["class_weight_"] = self._class_factors(data)
        found["_counts_votes"] = not self.break_ties and len(present) > 2


class SVR(_Kernel, Regressor, rust="Svr"):
    """Support vector regression. By default `C` and `epsilon` follow the target's spread."""

    _: KW_ONLY
    C: float | None = None
    epsilon: float | None = None


class OneClassSVM(Detector, _Kernel, Unsupervised, rust="OneClassSvm"):
    """Finds a region that holds most rows."""

    _: KW_ONLY
    nu: float = 0.5

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["offset_"] = -found["intercept_"][0]

    def decision_function(self, X: MatrixLike) -> Array:
        """How far inside the region each row is, which is negative for an outlier."""
        return -self._ask("unusualness", X)

    def score_samples(self, X: MatrixLike) -> Array:
        """The weighted sum of kernel values: `decision_function` plus `offset_`."""
        return self.decision_function(X) + self.offset_
