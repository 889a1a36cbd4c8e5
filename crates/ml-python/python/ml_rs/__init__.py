"""Fast classical machine learning.

Its modules hold estimators under scikit-learn's names. `train` goes from a raw table to a
tuned model, whose file the `ml` command and Rust programs read. `save` writes such a file
for a fitted estimator or pipeline.
"""

from . import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    manifold,
    mixture,
    naive_bayes,
    neighbors,
    neural_network,
    ranking,
    svm,
    tree,
)
from ._auto import AutoClassifier, AutoRegressor
from ._forecast import Forecasting, forecast
from ._model import Model, load
from ._native import VERSION
from ._save import save
from ._shipping import import_model, serve
from ._tables import File
from ._workflow import Candidate, Training, describe_clusters, train

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "Candidate",
    "File",
    "Forecasting",
    "Model",
    "Training",
    "cluster",
    "decomposition",
    "describe_clusters",
    "discriminant_analysis",
    "ensemble",
    "forecast",
    "import_model",
    "linear_model",
    "load",
    "manifold",
    "mixture",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "ranking",
    "save",
    "serve",
    "svm",
    "train",
    "tree",
]
__version__ = VERSION
