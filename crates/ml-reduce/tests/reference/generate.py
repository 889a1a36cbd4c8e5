"""Writes reductions.json: a small problem with scikit-learn's answers."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn import decomposition, manifold, metrics


def flat(values: ArrayLike) -> list[float]:
    """Column after column."""
    return np.ravel(values, order="F").round(10).tolist()


def main() -> None:
    random = np.random.default_rng(0)
    x = (random.normal(size=(60, 4)) @ random.normal(size=(4, 4)) + 1).round(3)
    queries = x[:5] / 2
    reference = {"x": flat(x)}
    for name, model in [
        ("pca", decomposition.PCA(3)),
        ("whitened", decomposition.PCA(3, whiten=True)),
        ("svd", decomposition.TruncatedSVD(3, algorithm="arpack", random_state=0)),
    ]:
        model.fit(x)
        reference[name] = [
            *flat(model.transform(queries)),
            *flat(model.explained_variance_),
            *flat(model.explained_variance_ratio_),
            *flat(model.singular_values_),
        ]
    for kernel in ["linear", "poly", "rbf"]:
        model = decomposition.KernelPCA(3, kernel=kernel, gamma=0.1).fit(x)
        reference[kernel] = flat(model.transform(queries)) + flat(model.eigenvalues_)
    reference["rbf_kernel"] = flat(metrics.pairwise.rbf_kernel(x[:4], gamma=0.1))
    tsne = manifold.TSNE(perplexity=10, random_state=0).fit(x)
    reference["divergence"] = flat(tsne.kl_divergence_)
    Path(__file__).with_name("reductions.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
