"""Neural networks for tables.

They take missing values and categories as they are. Their parameters mean other things
than those of scikit-learn's `MLPClassifier` and `MLPRegressor`, and so their names differ.
"""

from dataclasses import KW_ONLY

from ._base import Fitted, Regressor, Seeded, Weighted, WithDecisions, WithProbabilities
from ._data import Array, ClassWeight
from ._encoding import CategoricalFeatures

__all__ = ["MlpClassifier", "MlpRegressor"]


class _Mlp(Seeded, Weighted):
    _: KW_ONLY
    n_layers: int = 3
    layer_size: int = 128
    n_networks: int = 1
    periodic: bool = True
    learning_rate: float = 0.06
    weight_decay: float = 0.02
    dropout: float = 0.1
    batch_size: int | None = None
    max_iter: int = 100
    categorical_features: CategoricalFeatures = "from_dtype"
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.2
    n_iter_no_change: int = 6

    n_iter_ = Fitted[int]()
    validation_loss_ = Fitted[Array]()


class MlpClassifier(_Mlp, WithDecisions, WithProbabilities, rust="MlpClassifier"):
    """A neural network for classes."""

    _: KW_ONLY
    class_weight: ClassWeight = None


class MlpRegressor(_Mlp, Regressor, rust="MlpRegressor"):
    """A neural network for numbers."""

    _: KW_ONLY
    loss: str = "squared_error"
    quantile: float = 0.5
