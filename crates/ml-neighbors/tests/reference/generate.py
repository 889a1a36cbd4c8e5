"""Writes neighbors.json: a small problem with scikit-learn's answers."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn import neighbors


def flat(values: ArrayLike) -> list[float]:
    return np.ravel(values).tolist()


def main() -> None:
    random = np.random.default_rng(0)
    x, queries = (
        random.normal(size=(30, 3)).round(3),
        random.normal(size=(5, 3)).round(3) / 2,
    )
    y, classes = random.normal(size=30).round(3), random.integers(3, size=30)
    reference = {
        "x": flat(x),
        "queries": flat(queries),
        "y": flat(y),
        "classes": flat(classes),
    }
    for metric in ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine"]:
        index = neighbors.NearestNeighbors(metric=metric, p=3).fit(x)
        reference[metric] = flat(index.kneighbors(queries, 4)[0])
    for weights in ["uniform", "distance"]:
        reference[weights] = flat(
            np.concatenate(
                [
                    neighbors.KNeighborsRegressor(weights=weights)
                    .fit(x, y)
                    .predict(queries),
                    neighbors.RadiusNeighborsRegressor(1.5, weights=weights)
                    .fit(x, y)
                    .predict(queries),
                    neighbors.KNeighborsClassifier(weights=weights)
                    .fit(x, classes)
                    .predict_proba(queries)
                    .ravel("F"),
                    neighbors.RadiusNeighborsClassifier(1.5, weights=weights)
                    .fit(x, classes)
                    .predict_proba(queries)
                    .ravel("F"),
                ]
            )
        )
    for metric in ["euclidean", "manhattan"]:
        centroids = neighbors.NearestCentroid(metric=metric).fit(x, classes).centroids_
        reference[f"{metric}_centroids"] = flat(centroids.T)
    factor = neighbors.LocalOutlierFactor(6, novelty=True).fit(x)
    reference["training_factors"] = flat(-factor.negative_outlier_factor_)
    reference["query_factors"] = flat(-factor.score_samples(queries))
    Path(__file__).with_name("neighbors.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
