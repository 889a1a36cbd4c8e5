"""Logistic regression, and the choice of its penalty by cross-validation."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar

from .. import _native
from .._base import (
    Convex,
    Deterministic,
    Fitted,
    LinearClassifier,
    WithLogOdds,
    make_learner,
)
from .._data import Array, ClassWeight, Data, Folds, MatrixLike, Numbers, Scoring, flag
from .._encoding import Encoding


class _Logistic(Deterministic, WithLogOdds, LinearClassifier):
    _: KW_ONLY
    penalty: str | None = "deprecated"
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    tol: float = 1e-10
    max_iter: int = 1000
    solver: str = "lbfgs"
    dual: bool = False
    intercept_scaling: float = 1
    verbose: int = 0

    _notes: ClassVar = {
        "penalty": "The older way to choose the penalty, which overrides the L1 share: "
        "'l1', 'l2', 'elasticnet', or None for no penalty."
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        match settings.pop("penalty"):
            case "deprecated" | "elasticnet":
                return settings
            case "l1" | "l2":
                return settings | {"l1_ratio": float(self.penalty == "l1")}
            case None:
                return settings | {"C": np.inf}
        raise ValueError(
            f"penalty is {self.penalty!r}, but must be l1, l2, elasticnet or None"
        )


class LogisticRegression(
    CallbackSupportMixin, Convex, _Logistic, rust="LogisticRegression"
):
    """Logistic regression, which is multinomial for more than two classes."""

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if settings["l1_ratio"] is None:
            del settings["l1_ratio"]
        return settings

    def _is_one_learner(self) -> bool:
        return not hasattr(self, "_skl_callbacks")

    def fit(self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None) -> Self:
        """Fits the model. To callbacks the fit is one task, without its iterations."""
        return with_callbacks(LogisticRegression._fit_as_task)(
            self, X, y, sample_weight
        )

    def _fit_as_task(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None
    ) -> Self:
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        task, given = (
            self._init_callback_context(),
            {"X": X, "y": y, "metadata": metadata},
        )
        task.call_on_fit_task_begin(estimator=self, **given)
        self._fit(X, y, sample_weight)
        task.call_on_fit_task_end(estimator=self, reconstruction_attributes={}, **given)
        return self

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        found["n_iter_"] = np.array([found["n_iter_"]])


class LogisticRegressionCV(_Logistic, rust="LogisticRegression"):
    """Logistic regression with the penalty that has the best cross-validated score."""

    _: KW_ONLY
    Cs: int | Numbers = 10
    l1_ratios: Numbers | None = None
    cv: Folds = None
    scoring: Scoring = None
    use_legacy_attributes: bool = True
    refit: bool = True

    C_ = Fitted[Any]()
    Cs_ = Fitted[Array]()
    l1_ratio_ = Fitted[Any]()
    l1_ratios_ = Fitted[Array]()
    scores_ = Fitted[Any]()
    coefs_paths_ = Fitted[Any]()

    _notes: ClassVar = {
        "Cs": "The inverse penalties to compare, or how many from 1e-4 to 1e4.",
        "l1_ratios": "The shares of the penalty on absolute coefficients to compare; by default 0.",
        "cv": "A number of stratified folds, by default 5; a splitter; or pairs of row indices.",
        "scoring": "The scorer or its name; by default accuracy.",
        "use_legacy_attributes": "Whether results are repeated for each class, as in "
        "scikit-learn 1.9. Otherwise they are folds × l1_ratios × Cs.",
    }

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        flag("use_legacy_attributes", self._asked("use_legacy_attributes"))
        for name in ("Cs", "l1_ratios", "cv", "scoring", "use_legacy_attributes"):
            del settings[name]
        return settings

    def _is_one_learner(self) -> bool:
        return False

    def _asked(self, name: str) -> Any:
        """scikit-learn's defaults that are about to change are spelled 'warn'."""
        value = getattr(self, name)
        is_placeholder = isinstance(value, str) and value == "warn"
        return getattr(LogisticRegressionCV, name) if is_placeholder else value

    def _grid(self, settings: dict[str, Any]) -> tuple[Array, Array]:
        if isinstance(self.Cs, Integral):
            cs = np.logspace(-4, 4, check_scalar(self.Cs, "Cs", Integral, min_val=1))
        else:
            cs = np.array(self.Cs, np.float64, ndmin=1)
        shares = np.array(
            0 if self._asked("l1_ratios") is None else self._asked("l1_ratios"),
            np.float64,
        )
        cs, shares = (
            np.ravel(settings.get("C", cs)),
            np.ravel(settings.get("l1_ratio", shares)),
        )
        if not len(cs) or not len(shares):
            raise ValueError("Cs and l1_ratios must each have a value")
        return cs, shares

    def _learn(self, native: Data, data: Data) -> _native.Model:
        settings = self._used_settings(data)
        self.Cs_, self.l1_ratios_ = self._grid(settings)
        scorer = check_scoring(LogisticRegression(), self._asked("scoring"))
        labels = self.classes_[data.y]
        if self.class_weight == "balanced":
            # Every fold weighs the classes as the final fit will.
            totals = np.bincount(np.asarray(data.y), data.weights)
            shares = np.where(totals > 0, totals, np.inf) / totals.sum()
            settings["class_weight"] = 1 / (shares * np.count_nonzero(totals))
        weights = np.ones(len(labels)) if data.weights is None else data.weights
        rows, trials = np.arange(len(labels)), []
        # A small table gets fewer folds.
        cv = (
            min(5, max(np.bincount(np.asarray(data.y)).max(), 2))
            if self.cv is None
            else self.cv
        )
        for train, test in check_cv(cv, labels, classifier=True).split(
            data.rows, labels
        ):
            # Weights pick the training rows without a copy, and keep the list of classes.
            fold = native._replace(
                weights=weights * np.bincount(rows[train], minlength=len(rows))
            )
            held_out = data.rows[test], labels[test]
            given = {} if data.weights is None else {"sample_weight": weights[test]}
            for share in self.l1_ratios_:
                learner = make_learner(self._rust_name, settings | {"l1_ratio": share})
                for model in learner.path(fold, self.Cs_.tolist(), self._threads):
                    own = self._candidate(model, data)
                    trials.append(
                        (
                            scorer(own, *held_out, **given),
                            own.n_iter_[0],
                            self._flat(own),
                        )
                    )
        shape = (-1, len(self.l1_ratios_), len(self.Cs_))
        self.scores_, self.n_iter_, self.coefs_paths_ = (
            np.reshape(own, shape + np.shape(own[0])) for own in zip(*trials)
        )
        # A tie goes to the earlier C, and then to the earlier share.
        at, share = divmod(int(np.nanargmax(self.scores_.sum(axis=0).T)), shape[1])
        self.C_, self.l1_ratio_ = float(self.Cs_[at]), float(self.l1_ratios_[share])
        best = settings | {"C": self.C_, "l1_ratio": self.l1_ratio_}
        return make_learner(self._rust_name, best).fit(native, self._threads)[0]

    def _candidate(self, model: _native.Model, data: Data) -> LogisticRegression:
        own = LogisticRegression(n_jobs=self.n_jobs)
        own.classes_, own.n_features_in_ = self.classes_, self.n_features_in_
        own._encoding = Encoding({}, {})
        own._adopt(model, data)
        return own

    def _flat(self, own: LogisticRegression) -> Any:
        return (
            np.column_stack([own.coef_, own.intercept_])
            if self.fit_intercept
            else own.coef_
        )

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        super()._arrange(found, data)
        del found["n_iter_"]
        if self._asked("l1_ratios") is None:
            found["l1_ratios_"] = np.full(1, None)
        if not self.use_legacy_attributes:
            return

        def by_c(table: Array) -> Array:
            return (
                table[:, 0]
                if self._asked("l1_ratios") is None
                else table.swapaxes(1, 2)
            )

        classes = self.classes_[-len(found["coef_"]) :].tolist()
        paths = np.moveaxis(by_c(self.coefs_paths_), -2, 0)
        found["coefs_paths_"] = dict(zip(classes, paths))
        found["scores_"] = dict.fromkeys(classes, by_c(self.scores_))
        found["n_iter_"] = by_c(self.n_iter_)[None]
        for name in ("C_", "l1_ratio_"):
            found[name] = np.full(len(classes), getattr(self, name))
        if self._asked("l1_ratios") is None:
            found["l1_ratio_"] = np.full(len(classes), None)

    def score(
        self, X: MatrixLike, y: Any, sample_weight: Numbers | None = None
    ) -> float:
        """The score by which the penalty was chosen."""
        given = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(
            check_scoring(self, self._asked("scoring") or "accuracy")(
                self, X, y, **given
            )
        )
