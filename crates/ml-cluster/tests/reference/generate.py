"""Writes clusters.json: a small problem with scikit-learn's and SciPy's answers."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import linkage
from sklearn import cluster, mixture


def flat(values: ArrayLike) -> list[float]:
    return np.ravel(values).round(10).tolist()


def main() -> None:
    random = np.random.default_rng(0)
    centres = np.array([[0, 0], [5, 1], [1, 6]])[np.arange(45) % 3]
    x = (centres + random.normal(size=(45, 2)) @ [[1, 0.4], [0, 0.8]]).round(3)
    weights = 1 + np.arange(45) % 4
    k_means = cluster.KMeans(5, init=x[:5], tol=0).fit(x, sample_weight=weights)
    dbscan = cluster.DBSCAN(eps=0.9, min_samples=4).fit(x)
    reference = {
        "x": flat(x),
        "centres": flat(k_means.cluster_centers_.T),
        "inertia": flat(k_means.inertia_),
        "dbscan": flat(dbscan.labels_),
        "core": flat(dbscan.core_sample_indices_),
    }
    for method in ["eom", "leaf"]:
        # With two samples no links tie here, so the order of the rows plays no part.
        found = cluster.HDBSCAN(
            4, min_samples=2, cluster_selection_method=method, copy=True
        ).fit(x)
        reference[method] = flat(found.labels_)
        reference[f"{method}_probabilities"] = flat(found.probabilities_)
    for method in ["ward", "single", "complete", "average"]:
        reference[method] = flat(linkage(x, method))
    for shape in ["full", "tied", "diag", "spherical"]:
        model = mixture.GaussianMixture(
            3, covariance_type=shape, reg_covar=0, tol=1e-13, random_state=0
        ).fit(x)
        reference[shape] = flat([*model.score_samples(x), model.bic(x), model.aic(x)])
    Path(__file__).with_name("clusters.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
