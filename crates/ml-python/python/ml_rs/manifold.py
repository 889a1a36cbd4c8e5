"""Pictures of rows."""

from dataclasses import KW_ONLY
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ._base import Seeded, Unweighted, fitted
from ._data import Array, Data, MatrixLike

__all__ = ["TSNE"]


class TSNE(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, Seeded, Unweighted, rust="Tsne"
):
    """Draws the rows as points in a few dimensions, so that neighbours stay neighbours."""

    n_components: int = 2
    _: KW_ONLY
    perplexity: float | None = None
    early_exaggeration: float = 12.0
    learning_rate: float | str = "auto"
    max_iter: int = 1000
    angle: float = 0.5
    init: str = "pca"
    metric: str = "euclidean"

    embedding_: Array = fitted()
    kl_divergence_: float = fitted()
    n_iter_: int = fitted()
    _n_features_out: int = fitted()

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.learning_rate == "auto":
            del settings["learning_rate"]
        return settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found.update(n_iter_=self.max_iter, _n_features_out=self.n_components)

    def fit_transform(self, X: MatrixLike, y: Any = None) -> Array:
        """The point of each row. New rows cannot be placed later."""
        return self.fit(X).embedding_
