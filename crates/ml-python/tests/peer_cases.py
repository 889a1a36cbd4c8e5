"""For each estimator, values for the parameters that it shares with scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.covariance import OAS
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import kneighbors_graph

Parameters = dict[str, Any]


@dataclass
class Member:
    """An estimator within another, which each side makes from its own package."""

    name: str
    parameters: Parameters = field(default_factory=dict)


@dataclass
class Beside:
    """A value that has an effect only beside these other parameters."""

    value: Any
    others: Parameters


@dataclass
class Case:
    away: dict[str, list[Any]]
    """The values to try, one at a time."""
    both: Parameters = field(default_factory=dict)
    """What both sides get, where the defaults differ or would hide an effect."""
    ours: Parameters = field(default_factory=dict)
    theirs: Parameters = field(default_factory=dict)
    adapt: Callable[[Parameters, int], Parameters] = lambda given, seed: {}
    """What else scikit-learn needs to do the same, given the parameters and a seed."""
    rows: str = "normal"
    tolerance: float = 1e-3
    """A share of the size of scikit-learn's result."""

    def plus(self, **away: list[Any]) -> "Case":
        return replace(self, away=self.away | away)

    def at(self, **both: Any) -> "Case":
        return replace(self, both=self.both | both)


def beside(value: Any, **others: Any) -> Beside:
    return Beside(value, others)


def member(name: str, **parameters: Any) -> Member:
    return Member(name, parameters)


ANYWHERE: dict[str, list[Any]] = {
    "class_weight": ["balanced", {0: 3.0, 1: 0.5}],
    "fit_intercept": [False],
    "max_iter": [20_000],
    "n_jobs": [2],
    "positive": [True],
    "priors": [[0.6, 0.3, 0.1]],
    "random_state": [7],
    "tol": [1e-9],
    "warm_start": [True],
}
"""The values for any estimator that does not list its own."""

TIGHT = {"tol": 1e-9, "max_iter": 10_000}
METRICS: dict[str, list[Any]] = {
    "metric": ["manhattan", "chebyshev", "cosine", "canberra"],
    "metric_params": [beside({"V": np.arange(1.0, 5)}, metric="seuclidean")],
    "p": [beside(3, metric="minkowski"), beside(3, metric="manhattan")],
}
SEARCH = METRICS | {"algorithm": ["brute", "kd_tree"]}
VOTES = SEARCH | {"weights": ["distance"]}
KERNELS: dict[str, list[Any]] = {
    "kernel": ["linear", "poly"],
    "gamma": [0.6, "auto", "scale", beside(0.6, kernel="linear")],
    "degree": [beside(2, kernel="poly"), 5],
    "coef0": [beside(2.0, kernel="poly"), 2.0],
}
MACHINE = Case(
    KERNELS | {"cache_size": [1], "max_iter": [-1, 10**6]}, {"gamma": 0.2, "tol": 1e-8}
)
PATH = Case(
    {"alphas": [7, [0.3, 0.01, 0.1]], "eps": [0.1], "cv": [KFold(4), 3]},
    TIGHT | {"alphas": 12, "eps": 0.01, "cv": KFold(3)},
)
DESCENT = Case(
    {
        "alpha": [0.3],
        "l1_ratio": [beside(0.6, alpha=0.1)],
        "penalty": [beside("l1", alpha=0.02), "l2", None],
        "learning_rate": [
            beside("constant", eta0=0.01),
            beside("invscaling", eta0=0.1),
        ],
        "power_t": [beside(0.3, learning_rate="invscaling", eta0=0.1)],
        "average": [False, beside(True, eta0=0.02)],
        "shuffle": [False],
        "eta0": [0.1],
        "n_iter_no_change": [20],
        "tol": [1e-6],
    },
    {"alpha": 0.03, "l1_ratio": 0.0, "tol": 1e-5},
    theirs={"penalty": "elasticnet", "learning_rate": "adaptive"},
    rows="standard",
    tolerance=0.1,
)
DISCRETE = Case(
    {
        "alpha": [9.0],
        "fit_prior": [False],
        "class_prior": [[0.6, 0.3, 0.1]],
        "force_alpha": [False],
    },
    rows="counts",
)

# Small leaves have splits that tie, and each side takes another of them.
TREE = Case(
    {
        "max_depth": [2],
        "min_samples_split": [70, 0.4],
        "min_samples_leaf": [30, 0.2],
        "min_weight_fraction_leaf": [0.2],
        "max_features": [2, 0.7, "log2"],
        "max_leaf_nodes": [4],
        "min_impurity_decrease": [0.04],
        "ccp_alpha": [0.04],
    },
    {"min_samples_leaf": 12, "max_features": None},
)
# With large leaves one such tree varies too much to compare. A test of many seeds has those.
RANDOM_CUTS = [Beside("random", {"min_samples_leaf": 1})]
BAGS: dict[str, list[Any]] = {
    "n_estimators": [30],
    "max_samples": [0.3, 60],
    "oob_score": [beside(True, n_estimators=30)],
    "bootstrap": [beside(False, max_samples=0.5)],
    "max_features": [0.5, 1],
    "bootstrap_features": [True],
}
DRAWN = {"bootstrap": True, "n_estimators": 25}
EXTRA_TREES = TREE.at(n_estimators=12).plus(
    warm_start=[True],
    n_estimators=[20],
    bootstrap=[beside(True, n_estimators=25)],
    max_samples=[Beside(0.3, DRAWN), Beside(60, DRAWN)],
    oob_score=[Beside(True, DRAWN)],
)
FOREST = replace(
    EXTRA_TREES.at(bootstrap=False, n_estimators=2).plus(
        bootstrap=[beside(True, n_estimators=25), False],
        max_features=[beside(size, n_estimators=25) for size in (1, 0.7)],
    ),
    ours={"max_bins": None},
)
IMPURITIES = ["entropy", "log_loss"]
ERRORS = ["absolute_error"]
STOPPING = {"early_stopping": True, "max_iter": 40, "learning_rate": 0.3}
BOOSTING = Case(
    {
        "learning_rate": [0.4],
        "max_iter": [3],
        "max_leaf_nodes": [3],
        "max_depth": [2],
        "min_samples_leaf": [40],
        "l2_regularization": [30.0],
        "max_features": [0.3],
        "max_bins": [4],
        "categorical_features": [beside([3], max_depth=1)],
        "monotonic_cst": [[-1, 1, 0, 0]],
        "interaction_cst": [[[0, 2]], "no_interactions", "pairwise"],
        "warm_start": [True],
        "early_stopping": [Beside(True, STOPPING)],
        "validation_fraction": [Beside(0.3, STOPPING), 0.3],
        "n_iter_no_change": [Beside(2, STOPPING), 2],
        "tol": [Beside(0.05, STOPPING), 0.05],
    },
    {
        "max_iter": 6,
        "min_samples_leaf": 20,
        "l2_regularization": 0.0,
        "early_stopping": False,
    },
    rows="grid",
)
CLASSIC = Case(
    {
        "learning_rate": [0.4],
        "n_estimators": [3],
        "subsample": [0.6],
        "criterion": ["friedman_mse"],
        "max_depth": [1],
        "max_leaf_nodes": [3],
        "min_samples_leaf": [40, 0.2],
        "min_samples_split": [100, 0.6],
        "max_features": [3],
        "warm_start": [True],
        "n_iter_no_change": [2],
        "validation_fraction": [0.3],
        "tol": [0.05],
    },
    {"n_estimators": 6, "min_samples_leaf": 20},
    rows="grid",
)
SHALLOW = {"max_depth": 2, "min_samples_leaf": 25}
CLASSIFIERS = [
    ("linear", member("LogisticRegression", **TIGHT)),
    ("tree", member("DecisionTreeClassifier", **SHALLOW)),
    ("bayes", member("GaussianNB")),
]
REGRESSORS = [
    ("linear", member("Ridge", alpha=30.0)),
    ("tree", member("DecisionTreeRegressor", **SHALLOW)),
    ("lasso", member("Lasso", alpha=0.2, **TIGHT)),
]
BLOBS = np.array([[5.0, 0, 0, 0], [0, 5, 0, 0], [0, 0, 19, 0]])
CENTRES = Case(
    {
        "n_clusters": [2],
        "init": ["random", np.array([[5.0, 0, 0, 0], [0, 5, 0, 0], [0, 0, 9, 0]])],
        "n_init": [12, "auto"],
    },
    {"n_clusters": 3, "n_init": 10},
    rows="blobs",
)


def panel(members: list[Any], **away: list[Any]) -> Case:
    dropped = [members[0], ("tree", "drop"), members[2]]
    return Case({"estimators": [members[:2], dropped]} | away, {"estimators": members})


def stack(members: list[Any], folds: Any, final: Member) -> Case:
    """scikit-learn is given shuffled folds, as ours are."""
    return replace(
        panel(members, cv=[3], final_estimator=[final], passthrough=[True]).at(cv=5),
        adapt=lambda given, seed: {
            "cv": folds(given["cv"], shuffle=True, random_state=seed)
        },
    )


CASES = {
    "AdaBoostClassifier": Case(
        {
            "estimator": [member("DecisionTreeClassifier", **SHALLOW)],
            "n_estimators": [3],
            "learning_rate": [0.3],
        },
        {"n_estimators": 8},
    ),
    "AdaBoostRegressor": Case(
        {
            "estimator": [member("DecisionTreeRegressor", **SHALLOW)],
            "n_estimators": [4],
            "learning_rate": [0.3],
            "loss": ["square", "exponential"],
        },
        {"n_estimators": 10},
    ),
    "AgglomerativeClustering": Case(
        {
            "n_clusters": [5],
            "linkage": ["single", "complete", "average"],
            "metric": [beside(name, linkage="average") for name in METRICS["metric"]],
            "connectivity": [
                beside(links, linkage=linkage)
                for linkage in ("ward", "complete", "average")
                for links in [partial(kneighbors_graph, n_neighbors=5)]
            ],
            "distance_threshold": [beside(5.0, n_clusters=None)],
        },
        theirs={"compute_distances": True},
    ),
    "BaggingClassifier": Case(
        BAGS | {"estimator": [member("GaussianNB")]}, {"n_estimators": 20}
    ),
    "BaggingRegressor": Case(
        BAGS | {"estimator": [member("Ridge", alpha=100.0)]}, {"n_estimators": 20}
    ),
    "BernoulliNB": DISCRETE.plus(binarize=[1.5]),
    "CategoricalNB": DISCRETE.plus(min_categories=[6]),
    "DBSCAN": Case(
        METRICS | {"eps": [2.0], "min_samples": [12]}, {"eps": 1.3}, rows="blobs"
    ),
    "DecisionTreeClassifier": TREE.plus(splitter=RANDOM_CUTS, criterion=IMPURITIES),
    "DecisionTreeRegressor": TREE.plus(splitter=RANDOM_CUTS, criterion=ERRORS),
    "ElasticNet": Case({"alpha": [0.1], "l1_ratio": [0.1, 1.0]}, TIGHT),
    "ElasticNetCV": PATH.plus(l1_ratio=[0.2, 1.0, [0.1, 0.9]]),
    "ExtraTreesClassifier": EXTRA_TREES.plus(criterion=IMPURITIES),
    "ExtraTreesRegressor": EXTRA_TREES.plus(criterion=ERRORS),
    "GaussianMixture": Case(
        {
            "n_components": [1, 2],
            "covariance_type": ["tied", "diag", "spherical"],
            "reg_covar": [0.1],
            "n_init": [3],
            "init_params": [
                beside(name, n_init=9) for name in ("k-means++", "random_from_data")
            ],
            "weights_init": [[0.3, 0.3, 0.4]],
            "means_init": [BLOBS],
            "precisions_init": [beside(np.array([np.eye(4)] * 3), means_init=BLOBS)],
        },
        {"n_components": 3, "tol": 1e-8},
        rows="blobs",
    ),
    "GaussianNB": Case({"var_smoothing": [0.3]}),
    "HDBSCAN": Case(
        {
            "min_cluster_size": [40],
            "min_samples": [2],
            "metric": ["manhattan", "cosine"],
            "metric_params": METRICS["metric_params"],
            "cluster_selection_method": ["leaf"],
            # scikit-learn fails where epsilon merges clusters; `test_parameters.py` tries that.
            "cluster_selection_epsilon": [0.01],
            "max_cluster_size": [100],
            "store_centers": ["both"],
            "allow_single_cluster": [
                True,
                beside(True, min_cluster_size=90, min_samples=5),
            ],
        },
        {"min_cluster_size": 10},
        theirs={"copy": True},
        rows="blobs",
    ),
    "GradientBoostingClassifier": CLASSIC.plus(loss=["log_loss"]).at(n_estimators=1),
    "GradientBoostingRegressor": CLASSIC.plus(
        loss=["absolute_error", "huber"], alpha=[beside(0.8, loss="quantile"), 0.8]
    ),
    "HistGradientBoostingClassifier": BOOSTING.plus(loss=["log_loss"]),
    "HistGradientBoostingRegressor": BOOSTING.plus(
        loss=[
            "absolute_error",
            "gamma",
            "poisson",
            beside("poisson", l2_regularization=30.0),
        ],
        quantile=[beside(0.8, loss="quantile"), 0.8],
    ),
    "HuberRegressor": Case(
        {"epsilon": [2.0], "alpha": [30.0]}, TIGHT | {"alpha": 0.01}
    ),
    "IsolationForest": Case(
        {
            "n_estimators": [40],
            "max_samples": [20, 0.3],
            "contamination": [0.2],
            "max_features": [0.5, 3],
            "bootstrap": [True],
        },
        {"n_estimators": 25, "contamination": 0.1},
    ),
    "KMeans": CENTRES,
    "KNeighborsClassifier": Case(VOTES | {"n_neighbors": [9]}, ours={"smoothing": 0}),
    "KNeighborsRegressor": Case(VOTES | {"n_neighbors": [9]}),
    "KernelPCA": Case(
        KERNELS
        | {
            "n_components": [3],
            "gamma": [0.6, None],
            "kernel": ["linear", "poly", "cosine"],
            "kernel_params": [
                beside({"power": 2}, kernel=lambda a, b, power: (a @ b) ** power)
            ],
            "remove_zero_eig": [beside(True, kernel="poly", degree=1, n_components=4)],
            "fit_inverse_transform": [True],
            "alpha": [beside(0.1, fit_inverse_transform=True)],
        },
        {"n_components": 2, "kernel": "rbf", "gamma": 0.1},
    ),
    "Lasso": Case({"alpha": [0.1]}, TIGHT),
    "LassoCV": PATH,
    "LinearDiscriminantAnalysis": Case(
        {
            "shrinkage": [None, 0.4, "auto"],
            "n_components": [1],
            "covariance_estimator": [OAS()],
        },
        adapt=lambda given, _: {
            "solver": "eigen"
            if any(map(given.get, ("shrinkage", "covariance_estimator")))
            else "svd"
        },
    ),
    "LinearRegression": Case({}),
    # A large intercept_scaling all but lifts the penalty from scikit-learn's intercept.
    "LinearSVC": Case(
        {
            "C": [0.02],
            "loss": [beside("hinge", fit_intercept=False)],
            "penalty": [beside("l1", C=0.05, fit_intercept=False)],
        },
        {"tol": 1e-8, "max_iter": 100_000},
        theirs={"intercept_scaling": 30},
    ),
    "LinearSVR": Case(
        {"C": [0.02], "epsilon": [1.0], "loss": ["squared_epsilon_insensitive"]},
        {"C": 0.3, "tol": 1e-8, "max_iter": 10**6},
        theirs={"intercept_scaling": 30},
    ).plus(max_iter=[10**7]),
    "LocalOutlierFactor": Case(
        SEARCH | {"n_neighbors": [7], "contamination": [0.2], "novelty": [True]}
    ),
    "LogisticRegression": Case(
        {
            "C": [0.05, np.inf],
            "penalty": [beside("l1", C=0.1), None],
            "l1_ratio": [beside(share, C=0.1) for share in (0.5, 1.0)],
        },
        TIGHT,
        theirs={"solver": "saga"},
    ),
    "LogisticRegressionCV": Case(
        {
            "Cs": [3, [0.5, 0.05]],
            "l1_ratios": [[0.0, 0.5]],
            "penalty": ["l2"],
            "cv": [3, KFold(4)],
            "scoring": ["accuracy"],
            "use_legacy_attributes": [False],
        },
        TIGHT | {"Cs": [0.03, 0.3, 3.0], "scoring": "neg_log_loss"},
        theirs={"solver": "saga"},
    ),
    "MiniBatchKMeans": replace(
        CENTRES.plus(
            batch_size=[50],
            max_iter=[200],
            init_size=[60],
            reassignment_ratio=[0.1],
            max_no_improvement=[None, 5],
        ),
        tolerance=0.05,
    ),
    "MultinomialNB": DISCRETE,
    "NearestCentroid": Case({"metric": ["manhattan"], "shrink_threshold": [0.7]}),
    "NearestNeighbors": Case(SEARCH | {"n_neighbors": [9], "radius": [1.5]}),
    "OneClassSVM": replace(MACHINE.plus(nu=[0.1]), rows="positive"),
    "PCA": Case(
        {
            "n_components": [2, 0.8, "mle"],
            "whiten": [True],
            "svd_solver": ["full", beside("arpack", n_components=2)],
        }
    ),
    "PoissonRegressor": Case({"alpha": [0.0, 9.0]}, TIGHT),
    "QuadraticDiscriminantAnalysis": Case(
        {
            "shrinkage": [None, 0.4, "auto"],
            "covariance_estimator": [OAS()],
            "reg_param": [0.3],
        },
        adapt=lambda given, _: {"solver": "svd" if "reg_param" in given else "eigen"},
    ),
    "QuantileRegressor": Case({"quantile": [0.83], "alpha": [0.1]}, {"alpha": 0.01}),
    "RadiusNeighborsClassifier": Case(
        VOTES | {"radius": [4.0], "outlier_label": [beside(1, radius=0.01)]},
        {"radius": 3.0},
        ours={"smoothing": 0},
    ),
    "RadiusNeighborsRegressor": Case(VOTES | {"radius": [4.0]}, {"radius": 3.0}),
    "RandomForestClassifier": FOREST.plus(
        criterion=IMPURITIES, class_weight=["balanced", Beside({0: 3.0, 1: 0.5}, DRAWN)]
    ),
    "RandomForestRegressor": FOREST.plus(criterion=ERRORS),
    "Ridge": Case({"alpha": [90.0]}),
    "RidgeCV": Case(
        {
            "alphas": [[30.0, 300.0]],
            "cv": [3],
            "scoring": [beside("neg_mean_absolute_error", cv=3)],
        },
        {"alphas": [0.1, 3.0, 90.0]},
    ),
    "SGDClassifier": DESCENT.at(loss="log_loss").plus(
        loss=["hinge", "log_loss", "modified_huber"]
    ),
    "SGDRegressor": DESCENT.plus(
        loss=[beside(name, epsilon=1.0) for name in ("huber", "epsilon_insensitive")],
        epsilon=[beside(2.0, loss="huber"), 2.0],
    ),
    "SVC": MACHINE.plus(
        C=[0.1],
        kernel=["linear", "poly", beside("sigmoid", gamma=0.01), lambda a, b: a @ b.T],
        probability=[True],
        break_ties=[True, False],
        decision_function_shape=["ovo"],
    ),
    "SVR": MACHINE.plus(C=[0.1], epsilon=[1.0]).at(C=1.0, epsilon=0.1),
    "StackingClassifier": stack(
        CLASSIFIERS, StratifiedKFold, member("GaussianNB")
    ).plus(stack_method=["predict"]),
    "StackingRegressor": stack(REGRESSORS, KFold, member("Ridge", alpha=90.0)),
    "TSNE": Case(
        {
            "n_components": [3],
            "perplexity": [6.0],
            "early_exaggeration": [4.0],
            "learning_rate": [20.0],
            "max_iter": [600],
            "angle": [0.2],
            "init": ["random"],
            "metric": ["manhattan"],
            "metric_params": METRICS["metric_params"],
            "method": ["exact"],
        },
        {"perplexity": 10.0, "max_iter": 500},
        rows="few",
        tolerance=0.25,
    ),
    "TruncatedSVD": Case({"n_components": [3]}),
    "VotingClassifier": panel(
        CLASSIFIERS,
        voting=["soft"],
        flatten_transform=[beside(False, voting="soft")],
        weights=[[1, 5, 2], beside([1, 5, 2], voting="soft")],
    ),
    "VotingRegressor": panel(REGRESSORS, weights=[[1, 5, 2]]),
}
