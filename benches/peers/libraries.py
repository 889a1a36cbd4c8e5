"""The peers. Each turns a job into a fit, whose model has scikit-learn's names.

What comes before that fit, such as an import or compiling, is not timed.
"""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import THREADS, Job
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import all_estimators

Fit = Callable[[], Any]

# The public module and the spelling of each class.
CLASSES = {
    name.lower(): (own.__module__.removeprefix("sklearn.").split("._")[0], name)
    for name, own in all_estimators()
}


def folds_in_turn(job: Job) -> Any:
    return PredefinedSplit(np.arange(job.x.shape[0]) % 5)


def estimator(job: Job, package: str = "sklearn") -> Any:
    module, name = CLASSES[job.estimator.lower()]
    in_modules = package in ("sklearn", "ml_rs")
    path = f"{package}.{module}" if in_modules else package
    own = getattr(importlib.import_module(path), name)()
    settings = dict(job.settings)
    if settings.get("init") == "first":
        start = job.x[: settings["n_clusters"]]
        settings["init"] = start if isinstance(start, np.ndarray) else start.toarray()
    if settings.get("cv") == "in-turn":
        settings["cv"] = folds_in_turn(job)
    if name == "SelfTrainingClassifier":
        from sklearn.linear_model import LogisticRegression

        settings["estimator"] = LogisticRegression()
    if package == "ml_rs" and "n_alphas" in settings:
        settings["alphas"] = settings.pop("n_alphas")
    usual = {"n_jobs": THREADS, "random_state": 0}
    usual = {name: value for name, value in usual.items() if name in own.get_params()}
    return own.set_params(**usual | settings)


def fitting(job: Job, learner: Any) -> Fit:
    """A new estimator for each run, so that none pays for freeing the last model."""
    settings = learner.get_params(deep=False)
    return lambda: type(learner)(**settings).fit(job.x, job.y)


def scikit_learn(job: Job) -> Fit:
    if job.call != "search":
        return fitting(job, estimator(job))
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    model = estimator(job).set_params(n_jobs=None)
    pipeline = Pipeline([("scaler", StandardScaler()), ("model", model)])
    grid = {"model__n_neighbors": range(1, 31)}
    return fitting(
        job, GridSearchCV(pipeline, grid, cv=folds_in_turn(job), n_jobs=THREADS)
    )


def onedal(job: Job) -> Fit:
    from sklearnex import patch_sklearn

    patch_sklearn(verbose=False)
    return scikit_learn(job)


def boosting_settings(job: Job) -> dict[str, Any]:
    """Trees grown best first on 255 bins with a step of 0.1, and all kept."""
    return {
        "n_estimators": job.settings.get("max_iter", 100),
        "max_leaves": job.settings.get("max_leaf_nodes", 31),
        "learning_rate": 0.1,
        "max_bin": 255,
        "n_jobs": THREADS,
    }


def lightgbm_learner(job: Job) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    settings = boosting_settings(job)
    kind = LGBMRegressor if job.asks == "Numbers" else LGBMClassifier
    return kind(num_leaves=settings.pop("max_leaves"), verbose=-1, **settings)


def quickest(predict: Callable[[Any], Any]) -> Any:
    """A booster behind its library's quickest call."""
    return SimpleNamespace(predict=predict, predict_proba=predict)


def lightgbm(job: Job) -> Fit:
    learner = lightgbm_learner(job)
    options = {"categorical_feature": np.flatnonzero(job.levels).tolist()}
    return lambda: quickest(learner.fit(job.x, job.y, **options).booster_.predict)


def xgboost_learner(job: Job) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBRegressor if job.asks == "Numbers" else XGBClassifier
    return kind(grow_policy="lossguide", max_depth=0, **boosting_settings(job))


def xgboost(job: Job) -> Fit:
    learner = xgboost_learner(job)
    return lambda: quickest(learner.fit(job.x, job.y).get_booster().inplace_predict)


def onedal_converter(job: Job) -> Fit:
    from daal4py.mb import convert_model

    return lambda: convert_model(lightgbm_learner(job).fit(job.x, job.y))


def skglm(job: Job) -> Fit:
    learner = estimator(job, "skglm")
    # Compiles its kernels.
    learner.fit(job.x[:50, :50].copy(), np.asarray(job.y)[:50])
    return fitting(job, learner)


def glum(job: Job) -> Fit:
    from glum import GeneralizedLinearRegressor

    learner = GeneralizedLinearRegressor(family="poisson", l1_ratio=0, **job.settings)
    return lambda: learner.fit(job.x, job.y)


def faiss(job: Job) -> Fit:
    import faiss

    if job.asks == "Neighbors":
        return lambda: SimpleNamespace(kneighbors=lambda q, k: faiss.knn(q, job.x, k))

    def k_means() -> Any:
        (rows, columns), k = job.x.shape, job.settings["n_clusters"]
        # By default it would train on a sample of the rows.
        learner = faiss.Kmeans(
            columns, k, niter=job.settings["max_iter"], max_points_per_centroid=rows
        )
        learner.train(job.x, init_centroids=job.x[:k])
        return SimpleNamespace(cluster_centers_=learner.centroids)

    return k_means


def scipy(job: Job) -> Fit:
    from scipy.spatial import KDTree

    def fit() -> Any:
        tree = KDTree(job.x)
        return SimpleNamespace(
            kneighbors=lambda q, k: tree.query(q, k, workers=THREADS)
        )

    return fit


def dbscan(job: Job) -> Fit:
    from dbscan import DBSCAN

    return lambda: SimpleNamespace(labels_=DBSCAN(job.x, **job.settings)[0])


def fastcluster(job: Job) -> Fit:
    from fastcluster import linkage, linkage_vector
    from scipy.cluster.hierarchy import fcluster

    method, count = job.settings.get("linkage", "ward"), job.settings["n_clusters"]
    link = linkage_vector if method in ("ward", "single") else linkage
    return lambda: SimpleNamespace(
        labels_=fcluster(link(job.x, method), count, "maxclust")
    )


LIBRARIES: dict[str, Callable[[Job], Fit]] = {
    "celer": lambda job: fitting(job, estimator(job, "celer")),
    "dbscan": dbscan,
    "faiss": faiss,
    "fastcluster": fastcluster,
    "glum": glum,
    "LightGBM": lightgbm,
    "ml_rs": lambda job: fitting(job, estimator(job, "ml_rs")),
    "oneDAL": onedal,
    "oneDAL-converter": onedal_converter,
    "scikit-learn": scikit_learn,
    "SciPy": scipy,
    "skglm": skglm,
    "XGBoost": xgboost,
}
