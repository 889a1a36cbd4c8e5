"""Pictures of rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, ClassVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ._base import Fitted, Seeded, Unweighted, WithMetric, refusal
from ._data import Array, Data, MatrixLike

__all__ = ["TSNE"]


class TSNE(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    WithMetric,
    Seeded,
    Unweighted,
    rust="Tsne",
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
    metric: str | Callable[..., float] = "euclidean"
    metric_params: dict[str, Any] | None = None
    method: str = "barnes_hut"
    n_iter_without_progress: int = 300
    min_grad_norm: float = 1e-7
    verbose: int = 0

    embedding_ = Fitted[Array]()
    kl_divergence_ = Fitted[float]()
    n_iter_ = Fitted[int]()
    _n_features_out = Fitted[int]()

    _notes: ClassVar = {"method": "'barnes_hut', or 'exact' for an angle of 0."}

    def _settings(self, data: Data | None) -> dict[str, Any]:
        settings = super()._settings(data)
        if self.learning_rate == "auto":
            del settings["learning_rate"]
        if not isinstance(self.init, str):
            raise refusal(
                self,
                "init",
                "the points start at the principal components, or at random",
            )
        if settings.pop("method") not in ("barnes_hut", "exact"):
            raise ValueError(
                f"method is {self.method!r}, but must be barnes_hut or exact"
            )
        return settings | {"angle": 0.0} if self.method == "exact" else settings

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found.update(n_iter_=self.max_iter, _n_features_out=self.n_components)

    def fit_transform(self, X: MatrixLike, y: Any = None) -> Array:
        """The point of each row. New rows cannot be placed later."""
        return self.fit(X).embedding_
