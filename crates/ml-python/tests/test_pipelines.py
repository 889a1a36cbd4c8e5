"""Pipelines of scikit-learn's steps: saved as model files, and as members of ensembles."""

import io
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn.decomposition
import sklearn.ensemble
from ml_rs import decomposition, ensemble, linear_model, svm, tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as steps
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from test_workflow import ml

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS, TEXTS = ["size", "count", "flag"], ["town", "code", "land"]


def rows(is_new: bool) -> tuple[Any, Any]:
    """New rows have unknown categories, other spellings, and missing cells in more columns."""
    generator, n = np.random.default_rng(int(is_new)), 200
    towns = ["Oslo", "Lima", "Rome", "?", None] + ["OSLO", "Bern"] * is_new
    frame = pd.DataFrame(
        {
            "note": [f"unused {row}" for row in range(n)],
            "size": np.where(
                generator.random(n) < 0.1, np.nan, generator.lognormal(size=n)
            ),
            "town": generator.choice(np.array(towns), n),
            "count": generator.integers(1, 5 + is_new, n) * 3,
            "code": generator.choice(
                np.array(["a", "a", "a", "b", "b", "c"] + [np.nan] * is_new, object), n
            ),
            "flag": generator.random(n) < 0.5,
        }
    )
    frame["land"] = frame["town"].where(frame["town"].notna(), np.nan)
    return frame, frame["count"] * (frame["town"] == "Oslo") + generator.normal(size=n)


def check_file(fitted: Any, new: Any, path: Path) -> Any:
    ml_rs.save(fitted, path)
    loaded = ml_rs.load(path)
    assert_allclose(loaded.predict(new), fitted.predict(new), rtol=1e-9, atol=1e-9)
    return loaded


def filled(*later: Any) -> Any:
    return make_pipeline(SimpleImputer(), *later)


ONE_HOT = steps.OneHotEncoder(handle_unknown="ignore")
FOR_TEXTS = [
    ONE_HOT,
    steps.OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
    steps.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3),
    make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), ONE_HOT),
    make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), ONE_HOT),
    steps.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    ),
    steps.TargetEncoder(),
]
FOR_NUMBERS = [
    filled(steps.StandardScaler()),
    filled(steps.StandardScaler(with_mean=False)),
    make_pipeline(
        steps.RobustScaler(), SimpleImputer(strategy="median", add_indicator=True)
    ),
    filled(steps.MinMaxScaler((-1, 2), clip=True)),
    filled(steps.MaxAbsScaler()),
    filled(steps.StandardScaler(), steps.PowerTransformer()),
    filled(steps.MinMaxScaler((1, 2), clip=True), steps.PowerTransformer("box-cox")),
    filled(steps.Normalizer("l1")),
    filled(steps.Binarizer(threshold=6)),
    filled(steps.KBinsDiscretizer(3, strategy="uniform")),
    filled(steps.PolynomialFeatures((2, 3), interaction_only=True)),
    filled(steps.FunctionTransformer(np.log1p), SelectKBest(f_regression, k=2)),
    filled(SimpleImputer(missing_values=3), decomposition.PCA(2)),
    make_union(filled(), MissingIndicator()),
]


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [*((own, ONE_HOT) for own in FOR_NUMBERS), *((filled(), own) for own in FOR_TEXTS)],
)
def test_the_file_predicts_as_the_pipeline(
    numbers: Any, texts: Any, tmp_path: Path
) -> None:
    columns = make_column_transformer(
        (texts, TEXTS), (numbers, NUMBERS), (ONE_HOT, ["count", "flag"])
    )
    fitted = make_pipeline(columns, linear_model.Ridge()).fit(*rows(False))
    loaded = check_file(fitted, rows(True)[0], tmp_path / "saved.model")
    assert "note" not in loaded.columns
    if "Normalizer" in repr(numbers):
        return
    loaded.export(tmp_path / "saved.onnx")
    new = rows(True)[0]
    feed = {name: new[[name]].to_numpy(float) for name in NUMBERS}
    feed |= {name: new[[name]].fillna("").to_numpy(object) for name in TEXTS}
    [found] = onnxruntime.InferenceSession(tmp_path / "saved.onnx").run(None, feed)
    assert_allclose(found, fitted.predict(new), rtol=1e-9, atol=1e-9)


def test_the_command_predicts_as_a_searched_pipeline(tmp_path: Path) -> None:
    (X, y), new = rows(False), rows(True)[0].drop(columns="note")
    columns = make_column_transformer(
        (ONE_HOT, TEXTS),
        (steps.MinMaxScaler(), make_column_selector(dtype_include="number")),
        remainder="passthrough",
    )
    pipeline = make_pipeline(columns, ensemble.RandomForestClassifier(9))
    search = GridSearchCV(pipeline, {"randomforestclassifier__max_depth": [3, None]})
    search.fit(X.drop(columns="note"), y > 0.5)
    ml_rs.save(search, tmp_path / "saved.model")
    new.to_csv(tmp_path / "new.csv", index=False)
    text = ml("predict", tmp_path / "saved.model", tmp_path / "new.csv", "--proba")
    found = pd.read_csv(io.StringIO(text), float_precision="round_trip")
    assert_array_equal(found[["p_False", "p_True"]], search.predict_proba(new))
    reasons = ml_rs.load(tmp_path / "saved.model").explain(new[:5])
    assert reasons.contributions.shape == (5, 6)


def test_categories_that_pass_to_a_tree_and_plain_arrays(
    X: Any, numbers: Any, tmp_path: Path
) -> None:
    (frame, y), new = rows(False), rows(True)[0]
    frame, new = (own.astype({"town": "category"}) for own in (frame, new))
    columns = make_column_transformer(("passthrough", ["town"]), (filled(), NUMBERS))
    fitted = make_pipeline(
        columns.set_output(transform="pandas"), tree.DecisionTreeRegressor()
    )
    check_file(fitted.fit(frame, y), new, tmp_path / "saved.model")
    plain = make_pipeline(steps.StandardScaler(), "passthrough", svm.SVR())
    check_file(plain.fit(X, numbers), X + 1, tmp_path / "saved.model")


@pytest.mark.parametrize(
    "step",
    [
        sklearn.decomposition.PCA(2),
        steps.SplineTransformer(),
        steps.FunctionTransformer(lambda X: X + 1),
        type("OwnScaler", (steps.StandardScaler,), {})(),
    ],
)
def test_any_other_step_is_refused_by_name(
    step: Any, X: Any, numbers: Any, tmp_path: Path
) -> None:
    for first in (step, make_column_transformer((filled(step), [0, 1]))):
        fitted = make_pipeline(first, linear_model.Ridge()).fit(X, numbers)
        with pytest.raises(TypeError, match=f"^{type(step).__name__} cannot be saved"):
            ml_rs.save(fitted, tmp_path / "saved.model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["VotingClassifier", "StackingClassifier"])
def test_members_may_be_any_pipelines(name: str, tmp_path: Path) -> None:
    (X, y), new = rows(False), rows(True)[0]
    columns = make_column_transformer((ONE_HOT, TEXTS), (filled(), NUMBERS))
    members = [
        ("ours", make_pipeline(columns, svm.SVC(probability=True))),
        (
            "theirs",
            make_pipeline(
                columns, sklearn.ensemble.ExtraTreesClassifier(5, random_state=0)
            ),
        ),
    ]
    settings = {"voting": "soft"} if "Voting" in name else {}
    model = getattr(ensemble, name)(members, **settings).fit(X, y > 3)
    assert (model.predict(new) == (rows(True)[1] > 3)).mean() > 0.85
    assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    assert model.transform(new).shape[1] == len(model.get_feature_names_out())
    assert list(model.named_estimators_) == ["ours", "theirs"]
    with pytest.raises(TypeError, match="fitted in Python, because of Pipeline"):
        ml_rs.save(model, tmp_path / "saved.model")
