"""`save`: a model file predicts as the estimator that it was made from."""

import io
import json
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.linear_model
from catalog import CLASSES, make
from ml_rs import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from test_workflow import ml

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WITHOUT_NEW_ROWS = {
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "TSNE",
    "NearestNeighbors",
}


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "saved.model"


def frame_for(estimator: Any, seed: int) -> Any:
    """Every kind of column that it takes. Only seed 1 has the categories "new" and 99."""
    generator, rows = np.random.default_rng(seed), 90
    frame = pd.DataFrame(
        {
            "count": generator.integers(0, 4, rows),
            "flag": generator.random(rows) < 0.5,
            "size": pd.Categorical(generator.choice([2, 10, 1], rows)),
        }
    )
    tags = get_tags(estimator).input_tags
    if not tags.categorical:
        seconds = pd.to_timedelta(generator.integers(0, 10**6, rows), unit="s")
        frame["when"] = pd.Timestamp("1970-01-02") + seconds
        frame["wide"] = generator.random(rows)
        frame["narrow"] = generator.random(rows, dtype=np.float32)
    if hasattr(estimator, "estimators"):
        # Its linear member takes no categories.
        frame["size"] = frame["size"].astype(int)
    elif getattr(estimator, "categorical_features", None):
        towns = ["Oslo", "Lima, Peru", "Århus", "new"][: 3 + seed]
        frame["town"] = pd.Categorical(generator.choice(towns, rows))
        frame["size"] = pd.Categorical(generator.choice([2, 10, 99][: 2 + seed], rows))
    if tags.allow_nan:
        frame["flag"] = frame["flag"].astype(object)
        frame = frame.mask(generator.random(frame.shape) < 0.1)
    return frame


def target_for(estimator: Any, rows: int) -> Any:
    numbers = pd.Series(np.random.default_rng(2).random(rows) * 3, name="outcome")
    if is_classifier(estimator):
        return numbers.astype(int).map({0: "low", 1: "middle", 2: "High"})
    return numbers if is_regressor(estimator) else None


def own_answers(estimator: Any, X: Any) -> Any:
    """As the columns of `ml predict`."""
    if is_outlier_detector(estimator):
        is_svm = isinstance(estimator, svm.OneClassSVM)
        usual = estimator.decision_function if is_svm else estimator.score_samples
        return [-usual(X), estimator.predict(X) == -1]
    if not hasattr(estimator, "predict"):
        return list(estimator.transform(X).T)
    columns = list(estimator.predict(X).reshape(len(X), -1).T)
    if has_probabilities(estimator):
        found = estimator.predict_proba(X)
        columns += [p[:, 1] for p in found] if isinstance(found, list) else [*found.T]
    return columns


def has_probabilities(estimator: Any) -> bool:
    return is_classifier(estimator) and hasattr(estimator, "predict_proba")


def assert_predicts_alike(estimator: Any, X: Any, frame: Any, path: Path) -> None:
    ml_rs.save(estimator, path)
    proba, table = has_probabilities(estimator), path.with_suffix(".csv")
    frame.iloc[:, ::-1].to_csv(table, index=False)
    written = ml("predict", path, table, *["--proba"] * proba)
    model, expected = ml_rs.load(path), own_answers(estimator, X)
    for found in (
        pd.read_csv(io.StringIO(written), engine="pyarrow"),
        model.predict_frame(table, proba=proba),
        model.predict_frame(X, proba=proba),
    ):
        for name, column in zip(found, expected, strict=True):
            assert_array_equal(found[name], column, err_msg=name)


@pytest.mark.parametrize("form", ["frame", "float32"])
@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_every_estimator_predicts_alike(cls: Any, form: str, path: Path) -> None:
    estimator = make(cls, **{"novelty": True} if hasattr(cls, "novelty") else {})
    X, later = frame_for(estimator, 0), frame_for(estimator, 1)
    frame = later
    if form == "float32":
        X, later = np.random.default_rng(0).random((2, 90, 3), dtype=np.float32) * 3
        if get_tags(estimator).input_tags.categorical:
            X, later = X.round(), later.round()
        frame = pd.DataFrame(later).add_prefix("x")
    estimator.fit(X, target_for(estimator, len(X)))
    if cls.__name__ in WITHOUT_NEW_ROWS:
        with pytest.raises(ValueError, match="no prediction for new rows"):
            ml_rs.save(estimator, path)
        assert not path.exists()
    else:
        assert_predicts_alike(estimator, later, frame, path)


@pytest.mark.parametrize(
    "cls",
    [cls for cls in CLASSES if getattr(cls, "_several_targets", False)],
    ids=lambda cls: cls.__name__,
)
def test_several_targets_keep_their_names(cls: Any, X: Any, path: Path) -> None:
    frame, y = (
        pd.DataFrame(X).add_prefix("c"),
        pd.DataFrame(X[:, :2], columns=["b", "a"]),
    )
    y = y > 0 if is_classifier(cls()) else y
    assert_predicts_alike(cls().fit(frame, y), frame, frame, path)
    assert ml_rs.load(path).targets == ["b", "a"]
    ml_rs.save(cls().fit(X, y.to_numpy()), path)
    assert ml_rs.load(path).targets == ["target_1", "target_2"]


@pytest.mark.parametrize(
    "levels",
    [
        [False, True],
        [0.1, 2.0],
        ["01", "1"],
        ["a", "A"],
        ["NA", "EU"],
        [2**62, 2**62 + 1],
        pd.to_datetime(["2024-01-01", "2024-02-01"]),
    ],
    ids=str,
)
def test_categories_of_any_type(levels: Any, path: Path) -> None:
    frame = pd.DataFrame({"kind": pd.Series(levels).repeat(5).astype("category")})
    estimator = tree.DecisionTreeRegressor().fit(frame, np.repeat([1.0, 2.0], 5))
    assert_predicts_alike(estimator, frame, frame, path)


def test_float32_categories_and_sparse_flags(path: Path) -> None:
    narrow = pd.DataFrame({"kind": np.array([0.1, 0.7, 0.3], "f4")})
    estimator = tree.DecisionTreeRegressor(categorical_features=["kind"])
    assert_predicts_alike(estimator.fit(narrow, [1, 2, 3]), narrow, narrow, path)
    flags = pd.get_dummies(pd.Series(list("abc")), sparse=True)
    estimator = tree.DecisionTreeRegressor().fit(flags, [1, 2, 3])
    assert_predicts_alike(estimator, flags, flags, path)


@pytest.mark.parametrize("levels", [["", "a", None], ["a", " a", None]], ids=str)
def test_categories_that_a_file_would_confuse(levels: Any, path: Path) -> None:
    frame = pd.DataFrame({"kind": pd.Categorical(levels)})
    with pytest.raises(ValueError, match='column "kind" has a category'):
        ml_rs.save(tree.DecisionTreeRegressor().fit(frame, [1, 2, 3]), path)


def test_numbered_columns_keep_their_numbers(X: Any, numbers: Any, path: Path) -> None:
    frame = pd.DataFrame(X)
    estimator = linear_model.Ridge().fit(frame, numbers)
    ml_rs.save(estimator, path)
    found = ml_rs.load(path).predict(frame.iloc[:, ::-1])
    assert_array_equal(found, estimator.predict(frame))


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York"])
def test_durations_and_times_in_any_zone(zone: str | None, path: Path) -> None:
    times = pd.date_range("2024-03-09", periods=20, freq="7h", tz=zone)
    frame = pd.DataFrame({"when": times, "lasted": (times - times[5])[::-1]})
    estimator = linear_model.LinearRegression().fit(frame, np.arange(20.0))
    assert_predicts_alike(estimator, frame, frame, path)


@pytest.mark.parametrize("classes", [[False, True], [10, 2], [1.0, -1.0], ["b", "a"]])
def test_classes_keep_their_type(classes: Any, X: Any, path: Path) -> None:
    estimator = linear_model.LogisticRegression().fit(X, np.resize(classes, len(X)))
    ml_rs.save(estimator, path)
    model = ml_rs.load(path)
    assert (model.columns, model.targets) == (["x0", "x1", "x2", "x3"], ["target"])
    assert repr(model.classes_.tolist()) == repr(estimator.classes_.tolist())
    assert_array_equal(model.predict(X.tolist()), estimator.predict(X))
    with pytest.raises(ValueError, match="3 columns, not 4"):
        model.predict(X[:, :3])


def test_a_float32_stays_on_its_side_of_a_threshold(path: Path) -> None:
    frame = pd.DataFrame({"narrow": np.array([0.1, 0, 0.1, 0], "f4"), "wide": 0.0})
    estimator = naive_bayes.BernoulliNB(binarize=0.1).fit(frame, [1, 0, 1, 0])
    assert estimator.predict(frame).tolist() == [1, 0, 1, 0]
    assert_predicts_alike(estimator, frame, frame, path)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames(convert: Any, path: Path) -> None:
    estimator = ensemble.RandomForestRegressor(5)
    frame = frame_for(estimator, 0).drop(columns="size")
    X = convert(frame)
    estimator.fit(X, pl.Series("price", np.arange(90.0)))
    assert_predicts_alike(estimator, X, frame, path)
    assert ml_rs.load(path).targets == ["price"]


def test_the_command_inspects_and_evaluates_a_search(
    penguins: Any, penguins_file: Path, path: Path
) -> None:
    X = penguins.drop(columns="species").astype(
        {"island": "category", "sex": "category"}
    )
    search = GridSearchCV(tree.DecisionTreeClassifier(), {"max_depth": [1, 2]})
    ml_rs.save(search.fit(X, penguins["species"]), path)
    assert all(
        word in ml("inspect", path) for word in ("DecisionTree", "Gentoo", "island")
    )
    metrics = json.loads(ml("evaluate", path, penguins_file, "--json"))["metrics"]
    assert metrics["accuracy"] == pytest.approx(search.score(X, penguins["species"]))


@pytest.mark.parametrize(
    "estimator", [svm.SVC(), ensemble.BaggingClassifier(svm.LinearSVC())]
)
def test_labels_only(estimator: Any, X: Any, labels: Any, path: Path) -> None:
    ml_rs.save(estimator.fit(X, labels), path)
    assert_array_equal(ml_rs.load(path).predict(X), estimator.predict(X))
    with pytest.raises(ValueError, match="labels only"):
        ml_rs.load(path).predict_proba(X)


def test_refusals_say_what_to_do(X: Any, numbers: Any, path: Path) -> None:
    ours, theirs = linear_model.Ridge, sklearn.linear_model.Ridge
    grid = {"alpha": [1.0]}
    for fitted, error, words in [
        (ours(), NotFittedError, "Call 'fit'"),
        (GridSearchCV(ours(), grid), ValueError, "refit=True"),
        (GridSearchCV(theirs(), grid).fit(X, numbers), TypeError, "not an ml_rs"),
        (make_pipeline(theirs()).fit(X, numbers), TypeError, "not an ml_rs"),
        (neighbors.LocalOutlierFactor().fit(X), ValueError, "novelty=True"),
    ]:
        with pytest.raises(error, match=words):
            ml_rs.save(fitted, path)
    assert not path.exists()
    with pytest.raises(FileNotFoundError):
        ml_rs.save(ours().fit(X, numbers), path / "no" / "folder")
