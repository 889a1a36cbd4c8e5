"""Imported models predict what LightGBM and XGBoost do."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import lightgbm
import ml_rs
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from test_onnx import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(rows: int, seed: int) -> tuple[Any, Any]:
    draw = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "floor area": draw.normal(size=rows),
            "town": pd.Categorical(draw.choice([f"t{n}" for n in range(40)], rows)),
            "debt": draw.normal(size=rows) * (draw.random(rows) < 0.5),
            "zone": pd.Categorical(draw.choice([10, 20, 30, 70], rows)),
            "age": draw.integers(-3, 9, rows).astype(float),
        }
    )
    y = x["floor area"] + x.town.cat.codes % 3 + (x.debt == 0) + (x.zone == 20) * x.age
    gaps = draw.random(x.shape) < [0.1, 0.1, 0, 0.1, 0.1 * seed]
    return x.mask(gaps), y.to_numpy() + gaps[:, 1] + draw.normal(size=rows)


X, Y = table(1500, 0)
NEW = table(1500, 1)[0]
TARGETS = {
    "number": Y,
    "positive": np.exp(Y / 4),
    "two": Y > 2,
    "many": Y.astype(int) % 4,
}


def assert_agree(model: ml_rs.Model, origin: Any, rows: Any) -> None:
    if model.task == "classify":
        assert_allclose(model.predict_proba(rows), origin.predict_proba(rows), 0, 1e-6)
    else:
        # XGBoost adds in f32, so its rounding is a share of the largest predictions.
        theirs = origin.predict(rows)
        assert_allclose(model.predict(rows), theirs, 0, 1e-6 * np.abs(theirs).max())


def imported(origin: Any, folder: Path, **options: Any) -> ml_rs.Model:
    file = folder / "model.json"
    getattr(origin, "booster_", origin).save_model(file)
    ml_rs.import_model(file, **options).save(folder / "saved.model")
    return ml_rs.load(folder / "saved.model")


def fitted(library: str, target: str, x: Any = X, **settings: Any) -> Any:
    classifies = target in ("two", "many")
    if library == "lightgbm":
        kind: Any = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
        settings |= {"verbose": -1, "min_data_per_group": 5}
    else:
        kind = xgboost.XGBClassifier if classifies else xgboost.XGBRegressor
        settings |= {"enable_categorical": True}
    return kind(n_estimators=25, n_jobs=1, **settings).fit(x, TARGETS[target])


@pytest.mark.parametrize(
    "library, target, settings",
    [
        *[(own, y, {}) for own in ("lightgbm", "xgboost") for y in ("number", "two", "many")],
        ("lightgbm", "number", {"zero_as_missing": True}),
        ("lightgbm", "number", {"use_missing": False}),
        ("lightgbm", "number", {"objective": "quantile", "boosting_type": "dart"}),
        ("lightgbm", "number", {"min_child_samples": 5000}),
        ("lightgbm", "positive", {"objective": "tweedie"}),
        ("lightgbm", "two", {"sigmoid": 0.7}),
        ("lightgbm", "two", {"boosting_type": "rf", "colsample_bytree": 0.5}),
        ("xgboost", "positive", {"objective": "count:poisson"}),
        ("xgboost", "positive", {"objective": "reg:gamma", "max_cat_to_onehot": 50}),
        ("xgboost", "number", {"booster": "dart", "rate_drop": 0.3}),
        ("xgboost", "many", {"num_parallel_tree": 2, "subsample": 0.5}),
    ],
)  # fmt: skip
def test_agreement(library: str, target: str, settings: Any, tmp_path: Path) -> None:
    origin = fitted(library, target, **settings)
    model = imported(origin, tmp_path)
    assert_agree(model, origin, NEW)
    names = dict(zip(NEW.columns, model.columns))
    whole = NEW.assign(zone=NEW.zone.astype("Int64").astype("string"))
    assert_same(model, tmp_path, whole.astype({"town": str}).rename(columns=names))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_cells_on_and_beside_every_threshold(library: str, tmp_path: Path) -> None:
    origin = fitted(library, "number", X[["floor area", "debt", "age"]].to_numpy())
    model = imported(origin, tmp_path)
    text = (tmp_path / "model.json").read_text()
    lists = re.findall(r'\nthreshold=(.*)|"split_conditions":\[(.*?)\]', text)
    on = np.array(" ".join(a + b for a, b in lists).replace(",", " ").split(), float)
    on = np.unique(on[np.abs(on) < 1e30])
    narrow = on.astype(np.float32)
    on = np.r_[on, (narrow.astype(float) + np.nextafter(narrow, -np.inf)) / 2]
    cells = np.r_[np.nextafter(on, -np.inf), on, np.nextafter(on, np.inf)]
    assert_agree(model, origin, np.column_stack([cells] * 3))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_codes_without_names(library: str, tmp_path: Path) -> None:
    x = np.column_stack([X["floor area"], X.town.cat.codes.replace(-1, np.nan)])
    options = {"categorical_column": [1]}
    settings: Any = options if library == "lightgbm" else {"feature_types": ["q", "c"]}
    origin = fitted(library, "number", x, **settings)
    codes = [*range(-2, 70), 1.5, 1e9, np.nan]
    assert_agree(imported(origin, tmp_path), origin, np.column_stack([[0] * 75, codes]))


def test_ordered_categories_find_their_column(tmp_path: Path) -> None:
    x = X.assign(zone=X.zone.cat.as_ordered())
    origin = fitted("lightgbm", "number", x)
    assert_agree(imported(origin, tmp_path), origin, x)


def test_early_stopping_keeps_the_best_round(tmp_path: Path) -> None:
    origin = xgboost.XGBRegressor(early_stopping_rounds=9, enable_categorical=True)
    origin.fit(X[:700], Y[:700], eval_set=[(X[700:], Y[700:])], verbose=False)
    with pytest.warns(UserWarning, match="left out.*: 9"):
        assert_agree(imported(origin, tmp_path), origin, NEW)


def test_contributions_are_those_of_the_origin(tmp_path: Path) -> None:
    origin = fitted("lightgbm", "two")
    model = imported(origin, tmp_path, classes=["no", "yes"])
    ours, theirs = model.explain(NEW, top=2), origin.predict(NEW, pred_contrib=True)
    assert_allclose(ours.contributions, theirs[:, :-1], atol=1e-6)
    assert set(model.predict(NEW)) == {"no", "yes"} and len(ours.reasons[0]) == 2


@pytest.mark.parametrize(
    "library, target, settings, cause",
    [
        ("lightgbm", "many", {"objective": "multiclassova"}, "multiclassova"),
        ("lightgbm", "number", {"linear_tree": True}, "linear_tree"),
        ("lightgbm", "number", {"reg_sqrt": True}, "sqrt"),
        ("xgboost", "two", {"objective": "binary:hinge"}, "binary:hinge"),
        ("xgboost", "number", {"booster": "gblinear"}, "gblinear"),
    ],
)
def test_refusals(
    library: str, target: str, settings: Any, cause: str, tmp_path: Path
) -> None:
    with pytest.raises(ValueError, match=f"{cause}.*cannot be imported"):
        imported(fitted(library, target, X[["debt"]], **settings), tmp_path)


def test_python_serves_until_ctrl_c(tmp_path: Path) -> None:
    origin = fitted("lightgbm", "number", X[["debt"]])
    imported(origin, tmp_path)
    code = "import ml_rs, sys; ml_rs.serve(sys.argv[1], port=0)"
    command = [sys.executable, "-c", code, str(tmp_path / "saved.model")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip() + "/predict"
            answer = json.load(build_opener(ProxyHandler({})).open(url, b'{"debt": 1}'))
        finally:
            server.send_signal(signal.SIGINT)
    theirs = origin.predict(pd.DataFrame({"debt": [1.0]}))
    assert_allclose(answer["predictions"][0]["prediction"], theirs[0])
