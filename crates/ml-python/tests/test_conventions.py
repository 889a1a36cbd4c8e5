"""scikit-learn's own checks, and agreement with the settings that Rust declares."""

import inspect
import pickle
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pytest
from catalog import CLASSES, make
from ml_rs import _base, _native, ensemble, linear_model
from ml_rs._data import Data
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import estimator_checks

DENSE = "check_sample_weight_equivalence_on_dense_data"
SPARSE = "check_sample_weight_equivalence_on_sparse_data"

DRAWN = dict.fromkeys(
    [DENSE, SPARSE], "rows are drawn at random, so weights equal copies in distribution"
)
TOLERANCE = dict.fromkeys(
    [DENSE, SPARSE], "the solver stops at tol=1e-3, and the check compares to 1e-7"
)
CENTRES = DRAWN | dict.fromkeys(
    ["check_sample_weights_not_overwritten", "check_sample_weights_shape"],
    "the check asks for 8 clusters of 4 distinct points, which is an error here",
)

EXPECTED_FAILURES: dict[str, dict[str, str]] = {
    "BaggingClassifier": DRAWN,
    "BaggingRegressor": DRAWN,
    "CategoricalNB": {DENSE: "the check gives fractions, which are no category codes"},
    "HistGradientBoostingRegressor": {
        "check_regressors_train": "the check sets alpha, taking it for a penalty, and only the Huber loss has one"
    },
    "KMeans": CENTRES,
    "MiniBatchKMeans": CENTRES,
    "MlpClassifier": {DENSE: DRAWN[DENSE]},
    "MlpRegressor": {DENSE: DRAWN[DENSE]},
    "OneClassSVM": TOLERANCE,
    "PCA": dict.fromkeys(
        [DENSE, SPARSE],
        "components beyond the rank of the check's wide X are arbitrary",
    ),
    "RandomForestClassifier": DRAWN,
    "RandomForestRegressor": DRAWN,
    "SGDClassifier": DRAWN,
    "SGDRegressor": DRAWN,
    "SVC": TOLERANCE,
    "SVR": TOLERANCE,
}

each_class = pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)


@each_class
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(cls: Any) -> None:
    expected = EXPECTED_FAILURES.get(cls.__name__, {})
    results = estimator_checks.check_estimator(
        make(cls), expected_failed_checks=expected
    )
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)


@each_class
@pytest.mark.filterwarnings("ignore")
def test_feature_names_are_kept_and_checked(cls: Any) -> None:
    estimator_checks.check_dataframe_column_names_consistency(cls.__name__, make(cls))


def test_few_checks_are_expected_to_fail() -> None:
    checks = sum(
        len(list(estimator_checks.estimator_checks_generator(make(c)))) for c in CLASSES
    )
    assert sum(map(len, EXPECTED_FAILURES.values())) <= 0.02 * checks


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("OneClassSVM", {"tol": 1e-12}),
        ("PCA", {"n_components": 3}),
        ("RandomForestRegressor", {"bootstrap": False}),
        ("SVC", {"tol": 1e-12}),
        ("SVR", {"tol": 1e-12}),
    ],
)
def test_weights_are_copies_once_the_stated_reason_is_gone(
    name: str, parameters: dict[str, Any]
) -> None:
    [cls] = [cls for cls in CLASSES if cls.__name__ == name]
    for check in (DENSE, SPARSE):
        getattr(estimator_checks, check)(name, cls(**parameters))


def test_boosting_trains_once_alpha_has_an_effect() -> None:
    huber = ensemble.HistGradientBoostingRegressor("huber", max_iter=300)
    estimator_checks.check_regressors_train(type(huber).__name__, huber)


def rust_defaults(cls: Any) -> dict[str, Any]:
    members = [linear_model.Ridge()._learner(None)] * hasattr(cls, "_members")
    return _native.Learner(cls._rust_name, {}, members).settings()


@each_class
def test_each_rust_setting_is_a_parameter_with_its_default(cls: Any) -> None:
    renamed = {"seed": "random_state", "c": "C", "n_alphas": "alphas"}
    if "class_prior" in cls._get_param_names():
        renamed["priors"] = "class_prior"
    if cls.__name__.startswith("GradientBoosting"):
        pytest.skip(
            "it has scikit-learn's names and defaults, and test_peer.py checks them"
        )
    rust, ours = rust_defaults(cls), make(cls)._learner(None).settings()
    if cls._rust_name == "KMeans":
        # It is what tells the two Python classes apart.
        for name in (
            "batch_size",
            "init_size",
            "max_no_improvement",
            "reassignment_ratio",
        ):
            del rust[name], ours[name]
    if cls.__name__ == "LogisticRegressionCV":
        renamed.update(c="Cs", l1_ratio="l1_ratios")
    assert {renamed.get(name, name) for name in rust} <= set(cls._get_param_names())
    assert ours == rust


@pytest.mark.parametrize("name", _native.Learner.names())
def test_each_line_of_the_catalog_fits_predicts_and_pickles(name: str, X: Any) -> None:
    X, classes = np.abs(3 * X).round(), (X[:, 0] > 0).astype(np.int64)
    if name == "SelectKBest":
        X = np.tile(X, 3)
    learner, models = _native.Learner(name, {}, []), []
    for y in (None, classes, classes + 1.0):
        with suppress(ValueError):
            models.append(learner.fit(Data(X, y, None, []), 1)[0])
    assert models
    for model in models:
        loaded = pickle.loads(pickle.dumps(model))
        assert loaded.__getnewargs__() == model.__getnewargs__()
        if model.n_outputs():
            found = loaded.ask("predict", X, 1)
            assert len(found) == len(X)
            np.testing.assert_array_equal(found, model.ask("predict", X, 1))


@each_class
def test_each_parameter_is_documented_and_checked(cls: Any, X: Any) -> None:
    X, y = np.abs(X).round(), np.arange(len(X)) % 2
    for name in inspect.signature(cls).parameters:
        assert f"\n{name}" in cls.__doc__
        # Any text is the name of a folder for a cache.
        with pytest.raises((TypeError, ValueError)):
            make(cls).set_params(**{name: 0.5 if name == "memory" else "nonsense"}).fit(
                X, y
            )
    with pytest.raises(TypeError, match="nonsense"):
        make(cls, nonsense=True)


@each_class
def test_signatures_and_help_show_nothing_private(cls: Any) -> None:
    shown = f"{inspect.signature(cls)} {cls.__doc__}"
    assert not re.search(r"\b_\w|numpy\.\w|collections\.", shown)
    assert set(cls.__dataclass_fields__) >= set(cls._get_param_names())


@each_class
@pytest.mark.filterwarnings("ignore")
def test_each_declared_attribute_is_set(cls: Any, X: Any) -> None:
    model = make(cls).fit(np.abs(3 * X).round(), (X[:, 0] > 0).astype(int))
    declared = {name for name in cls._fitted_names if name.endswith("_")}
    unset = {name for name in declared if getattr(model, name, None) is None}
    on_request: tuple[str, ...] = ("oob_", "medoids_", "outlier_label_")
    on_request += {"HDBSCAN": ("centroids_",), "KernelPCA": ("dual_coef_",)}.get(
        cls.__name__, ()
    )
    assert {name for name in unset if not name.startswith(on_request)} == {
        "feature_names_in_"
    }


SUPERVISED = [
    cls
    for cls in CLASSES
    if issubclass(cls, _base.Supervised) and cls.__name__ != "CategoricalNB"
]


@pytest.mark.parametrize("cls", SUPERVISED, ids=lambda cls: cls.__name__)
@pytest.mark.filterwarnings("ignore")
def test_a_search_over_a_pipeline(cls: Any, X: Any, numbers: Any) -> None:
    estimator = make(cls)
    assert is_classifier(estimator) != is_regressor(estimator)
    y = numbers > 3 if is_classifier(estimator) else numbers - numbers.min()
    grid = {f"{cls.__name__.lower()}__n_jobs": [1, 3]}
    pipeline = make_pipeline(MinMaxScaler(clip=True), estimator)
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    one_thread, three_threads = search.cv_results_["mean_test_score"]
    assert one_thread == three_threads
    assert search.predict(X).shape == y.shape
