"""What all estimators share.

An estimator is a dataclass whose fields are its parameters. They go by name to the Rust
learner, which checks them and supplies their documentation. `parameters.py` says what
becomes of those that the learner does not have.
"""

from .declaration import fitted
from .estimator import CountsRows, Deterministic, Estimator, Seeded, Weighted
from .parameters import make_learner
from .supervised import (
    Classifier,
    LinearClassifier,
    LinearRegressor,
    Regressor,
    Supervised,
    WithDecisions,
    WithLogOdds,
    WithProbabilities,
    for_all_classes,
)
from .unsupervised import Detector, Transformer, Unsupervised, Unweighted

__all__ = [
    "Classifier",
    "CountsRows",
    "Detector",
    "Deterministic",
    "Estimator",
    "LinearClassifier",
    "LinearRegressor",
    "Regressor",
    "Seeded",
    "Supervised",
    "Transformer",
    "Unsupervised",
    "Unweighted",
    "Weighted",
    "WithDecisions",
    "WithLogOdds",
    "WithProbabilities",
    "fitted",
    "for_all_classes",
    "make_learner",
]
