"""What all estimators share.

An estimator is a dataclass whose fields are its parameters. They go by name to the Rust
learner, which checks them and supplies their documentation. `parameters.py` says what
becomes of those that the learner does not have.
"""

from .declaration import Fitted
from .estimator import Convex, CountsRows, Deterministic, Estimator, Seeded, Weighted
from .incremental import Incremental, IncrementalClassifier
from .pairwise import Pairwise, WithKernel, WithMetric
from .parameters import is_default, make_learner, refusal
from .supervised import (
    Classifier,
    LinearClassifier,
    LinearRegressor,
    Regressor,
    Sparsifiable,
    Supervised,
    WithDecisions,
    WithLogOdds,
    WithProbabilities,
    for_all_classes,
)
from .unsupervised import Detector, Transformer, Unsupervised, Unweighted

__all__ = [
    "Classifier",
    "Convex",
    "CountsRows",
    "Detector",
    "Deterministic",
    "Estimator",
    "Fitted",
    "Incremental",
    "IncrementalClassifier",
    "LinearClassifier",
    "LinearRegressor",
    "Pairwise",
    "Regressor",
    "Seeded",
    "Sparsifiable",
    "Supervised",
    "Transformer",
    "Unsupervised",
    "Unweighted",
    "Weighted",
    "WithDecisions",
    "WithKernel",
    "WithLogOdds",
    "WithMetric",
    "WithProbabilities",
    "for_all_classes",
    "is_default",
    "make_learner",
    "refusal",
]
