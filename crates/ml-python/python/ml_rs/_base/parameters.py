"""What becomes of a parameter.

One rule serves every class, by the parameter's name. If the Rust learner has a setting of
that name, it gets the value. If not, the parameter is a hint, which cannot change the answer
and is passed over, or else any value but its default is refused with the reason.
"""

import importlib
import inspect
import reprlib
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import validate_parameter_constraints

from .. import _data, _native

_HINTS = {
    "nothing is printed.": "verbose verbose_interval",
    "the input is never changed.": "copy copy_X copy_x",
    "the same problem is solved in our own way, to convergence.": "algorithm dual "
    "eigen_solver gcv_mode iterated_power max_iter n_iter n_oversamples "
    "power_iteration_normalizer precompute selection shrinking solver solver_options tol",
    "it only tunes the speed of scikit-learn's code.": "leaf_size memory",
    "the attribute is always there.": "compute_distances compute_full_tree "
    "compute_labels store_covariance",
    "the intercept is not penalised.": "intercept_scaling",
    "all max_iter steps are always taken.": "min_grad_norm n_iter_without_progress",
}
HINTS = {name: reason for reason, names in _HINTS.items() for name in names.split()}

REFUSALS = {
    "alpha_per_target": "all targets share one penalty; fit each target apart",
    "alpha": "distances are taken as they are",
    "early_stopping": "the fit stops by its training objective, and holds no rows out",
    "epsilon": "it belongs to the losses of regression",
    "multi_class": "each class is set against the rest; LogisticRegression fits them jointly",
    "priors": "the nearest centre decides; LinearDiscriminantAnalysis takes priors",
    "refit": "the best penalty is always fitted again to all rows",
    "store_cv_results": "only the mean error of each penalty is kept",
    "validation_fraction": "no rows are held out",
    "warm_start": "every fit starts afresh",
}

# Parameters that are not settings of a Rust learner, or that differ from them.
OWN_PARAMETERS = {
    "alphas": "The penalties to compare, or for a path how many.",
    "categorical_features": "The columns that hold categories: their indices, names or "
    "mask, or 'from_dtype' for a frame's category columns.",
    "class_prior": "The share of each class; if None, as fit_prior says.",
    "cv": "A number of folds, which are shuffled and stratified; a splitter; or pairs of "
    "row indices.",
    "estimator": "The estimator or pipeline of each member; if None, a decision tree.",
    "estimators": "The members, as pairs of a name and an estimator, a pipeline or 'drop'.",
    "final_estimator": "The estimator that combines the members; if None, a linear one.",
    "fit_prior": "Whether classes have their shares of the rows, or else equal ones.",
    "n_components": "The most components to keep.",
    "n_jobs": "The number of threads, which changes no result. -1 is every core, and so "
    "is None unless RAYON_NUM_THREADS or OMP_NUM_THREADS is set.",
    "n_neighbors": "How many rows kneighbors finds, unless it is told.",
    "novelty": "Whether to judge new rows, or else the training rows.",
    "radius": "How far radius_neighbors looks, unless it is told.",
    "random_state": "A seed, a RandomState to draw one from, or None for numpy's global "
    "one. Solvers that draw nothing give one result for all.",
    "voting": "'hard' to count predictions, or 'soft' to average probabilities.",
    "weight_kind": "What sample_weight means: 'counts' of copies, 'relative' weights, "
    "which are divided by their mean, or 'auto' to tell from the rows as ml_rs.train "
    "does. An ensemble's None follows its members.",
}
# The Rust setting of this name takes less than the parameter does.
_REWORDED = {"alphas", "cv"}

SYNONYMS: dict[str, dict[str, Any]] = {
    "algorithm": {"ball_tree": "auto"},
    "contamination": {"auto": None},
    "criterion": {"log_loss": "entropy"},
    "early_stopping": {"auto": None},
    "metric": {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"},
    "probability": {"deprecated": False},
    "svd_solver": {"arpack": "lanczos", "randomized": "auto"},
}


def make_learner(
    name: str, settings: dict[str, Any], *members: _native.Learner
) -> _native.Learner:
    values = {key: _data.native_value(key, value) for key, value in settings.items()}
    return _native.Learner(name, values, members)


@cache
def defaults(name: str) -> dict[str, Any]:
    """The value and help of each setting of a new learner."""
    return make_learner(name, {}).settings()


@cache
def peer(module: str, name: str) -> Any:
    """scikit-learn's class of this name, if any, also where a program has put ours in its place."""
    importlib.import_module(f"sklearn.{module}")
    pending = [BaseEstimator]
    while pending:
        found = pending.pop()
        if found.__name__ == name and found.__module__.startswith(f"sklearn.{module}"):
            return found
        pending += found.__subclasses__()
    return None


def peer_settings(module: str, name: str) -> set[str]:
    """The parameters of scikit-learn's class of this name, as Rust names them."""
    theirs = peer(module, name)
    parameters = inspect.signature(theirs).parameters if theirs else ()
    return {"seed" if own == "random_state" else own.lower() for own in parameters}


def is_default(estimator: Any, name: str) -> bool:
    value = getattr(estimator, name)
    default = estimator.__dataclass_fields__[name].default
    is_plain = isinstance(_data.plain(value), bool | int | float | str | None)
    # A count of 1 is not a share of 1.0.
    is_count = name.startswith("max_") and _data.is_share(default) != _data.is_share(
        value
    )
    return value is default or (is_plain and not is_count and bool(value == default))


def refusal(estimator: Any, name: str, reason: str) -> ValueError:
    value = reprlib.repr(getattr(estimator, name))
    return ValueError(
        f"{type(estimator).__name__} does not support {name}={value}: {reason}"
    )


def check_unlearned(estimator: Any, name: str) -> None:
    """Checks a parameter that the Rust learner does not have."""
    if is_default(estimator, name):
        return
    if name in REFUSALS:
        raise refusal(estimator, name, REFUSALS[name])
    if theirs := peer(*estimator._public_name):
        given = {name: getattr(estimator, name)}
        validate_parameter_constraints(
            theirs._parameter_constraints, given, type(estimator).__name__
        )


def meaning(name: str, rust: dict[str, Any], notes: dict[str, str]) -> str | None:
    """What a parameter does, by the class's own notes or the learner's settings."""
    if name in notes:
        return notes[name]
    if name.lower() in rust and name not in _REWORDED:
        return str(rust[name.lower()][1])
    return OWN_PARAMETERS.get(name)


def treatment(name: str) -> str:
    """The help for a hint or a refusal."""
    if name in HINTS:
        return f"Accepted for scikit-learn's sake, and changes nothing: {HINTS[name]}"
    return f"Only the default is supported: {REFUSALS[name]}."
