"""Timing a peer's fit and its answer, as `src/learners.rs` times ours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Array, Job
from libraries import LIBRARIES
from scipy.sparse import csr_matrix

NEIGHBORS = 10


def unusualness(model: Any, x: Any) -> Any:
    if hasattr(model, "negative_outlier_factor_"):
        return -model.negative_outlier_factor_
    return -model.score_samples(x)


# What `Answer` in `src/judges.rs` describes, from a model and the test rows.
ANSWERS: dict[str, Callable[[Any, Any], Any]] = {
    "Classes": lambda model, x: model.predict(x),
    "Probabilities": lambda model, x: model.predict_proba(x),
    "Numbers": lambda model, x: model.predict(x),
    "Parameters": lambda model, _: np.append(model.coef_, model.intercept_),
    "Errors": lambda model, _: model.mse_path_.mean(axis=1),
    "Neighbors": lambda model, x: model.kneighbors(x, NEIGHBORS)[1],
    "Clusters": lambda model, _: model.labels_,
    "Centers": lambda model, _: model.cluster_centers_,
    "Densities": lambda model, x: model.score_samples(x),
    "Components": lambda model, _: model.components_,
    "Embedding": lambda model, _: model.embedding_,
    "Unusualness": unusualness,
    "Transformed": lambda model, x: model.transform(x),
    "Own": lambda model, _: model.cv_results_["mean_test_score"],
}


def run(job: Job) -> Array:
    fit, ask, time = LIBRARIES[job.library](job), ANSWERS[job.asks], job.watch.time
    match job.call:
        case "both":
            output = time(lambda: ask(fit(), job.test_x))
        case "predict":
            model = fit()
            output = time(lambda: ask(model, job.test_x))
        case "rows":
            model, rows = fit(), list(job.test_x[:, np.newaxis])
            output = time(lambda: [ask(model, row) for row in rows])
        case _:
            output = ask(time(fit), job.test_x)
    if job.asks == "Transformed":
        output = csr_matrix(output[:10_000]).power(2).sum(axis=1)
    return np.asarray(output)
