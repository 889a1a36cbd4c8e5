"""Principal components and their relatives."""

from dataclasses import KW_ONLY
from typing import Any

from sklearn.utils.validation import check_array, check_is_fitted

from ._base import Deterministic, Transformer, Unsupervised, Unweighted, fitted
from ._data import FEATURE_CHECKS, Array, Data, MatrixLike, native_rows

__all__ = ["PCA", "KernelPCA", "TruncatedSVD"]


class _Projection(Transformer, Deterministic, Unsupervised):
    components_: Array = fitted()
    explained_variance_: Array = fitted()
    explained_variance_ratio_: Array = fitted()
    singular_values_: Array = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["_n_features_out"] = found["n_components_"]

    def inverse_transform(self, X: MatrixLike) -> Array:
        """The rows that have these coordinates, and nothing outside the components."""
        check_is_fitted(self)
        rows = native_rows(check_array(X, **FEATURE_CHECKS), self._threads)
        return self._model.ask("inverse_transform", rows, self._threads)


class PCA(_Projection, rust="Pca"):
    """Coordinates along the directions of greatest variance, of sparse rows too."""

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: str = "auto"

    n_components_: int = fitted()
    mean_: Array = fitted()


class TruncatedSVD(_Projection, rust="TruncatedSvd"):
    """Coordinates along the leading singular vectors, without centring."""

    n_components: int = 2
    _: KW_ONLY
    svd_solver: str = "auto"


class KernelPCA(Transformer, Deterministic, Unweighted, rust="KernelPca"):
    """Principal components that are curved in the space of the rows."""

    n_components: int = 2
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    max_rows: int = 10_000

    eigenvalues_: Array = fitted()
    gamma_: float = fitted()

    def _arrange(self, found: dict[str, Any], data: Data) -> None:
        found["_n_features_out"] = len(found["eigenvalues_"])
