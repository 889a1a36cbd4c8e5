"""Exported models give the same answers in ONNX Runtime."""

import json
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_workflow import ml

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODELS = [
    (own["name"], task)
    for own in json.loads(ml("models", "--json"))["models"]
    for task in own["params"]
]
# These place only the rows that they were fitted to, and so have no model file.
UNSAVED = {"dbscan", "hdbscan", "agglomerative", "tsne"}


def table(rows: int, seed: int) -> Any:
    """Numbers, whole numbers, few and many categories, dates, and gaps in all of them."""
    draw = np.random.default_rng(seed)
    shop = draw.zipf(1.3, rows) % 90
    frame = pd.DataFrame(
        {
            "size": draw.normal(size=rows),
            "far off": 1e6 + draw.lognormal(size=rows),
            "rooms": draw.integers(0, 9, rows).astype(float),
            "town": draw.choice(["Oslo", "Bergen", "Tromsø", "Mo i Rana"], rows),
            "shop": [f"S{own}" for own in shop],
            "sold": pd.Timestamp("2019-12-20")
            + pd.to_timedelta(draw.integers(0, 30_000, rows), "h"),
        }
    )
    signal = frame["size"] * (frame.town == "Oslo") + shop % 3 + frame.rooms / 4
    frame = frame.mask(draw.random(frame.shape) < 0.04)
    frame["price"] = 1e5 * np.exp(0.4 * (signal + draw.normal(size=rows)))
    frame["kind"] = pd.qcut(frame.price, 3, labels=["low", "mid", "top"]).astype(str)
    frame["dear"] = np.where(frame.kind == "top", "yes", "no")
    frame["big"] = np.where(signal > 2, "yes", "no")
    frame["rent"] = signal
    return frame


FEATURES = ["size", "far off", "rooms", "town", "shop", "sold"]
TRAIN = table(400, 0)


def queries() -> Any:
    new = table(150, 1)
    new.loc[:9, ["town", "shop"]] = ["Paris", "S1000"]
    new.loc[10:19, "rooms"] = np.arange(10) + 0.5
    new.loc[20:24, "size"] = 1e4
    new.loc[25:29, "sold"] = pd.Timestamp("2100-02-28 23:00")
    new.loc[30, FEATURES] = None
    return pd.concat([new, TRAIN[:150]], ignore_index=True)


def run(file: Path, frame: Any) -> dict[str, Any]:
    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file)

    def cells(own: Any) -> Any:
        column = frame[own.name]
        if own.type == "tensor(string)":
            return column.fillna("").astype(str).to_numpy(object)
        if column.dtype.kind == "M":
            return ((column - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)
        return column.to_numpy(float)

    inputs = {own.name: cells(own).reshape(-1, 1) for own in session.get_inputs()}
    names = [own.name for own in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs)))


def assert_same(model: ml_rs.Model, folder: Path, frame: Any) -> None:
    model.export(folder / "model.onnx")
    theirs, ours = run(folder / "model.onnx", frame), model.predict(frame)
    if model.task == "classify":
        shares = model.predict_proba(frame)
        if isinstance(shares, list):
            shares = np.column_stack([own[:, 1] for own in shares])
        assert_allclose(theirs["probabilities"], shares, rtol=0, atol=1e-5)
        assert_array_equal(theirs["prediction"], ours.astype(str))
    elif model.task == "outliers":
        assert_allclose(theirs["prediction"], ours[:, 0], rtol=1e-5, atol=1e-9)
        assert_array_equal(theirs["outlier"], ours[:, 1])
    else:
        assert_allclose(theirs["prediction"], ours, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("name, task", [own for own in MODELS if own[0] not in UNSAVED])
def test_every_named_model(name: str, task: str, tmp_path: Path) -> None:
    if task in ("cluster", "reduce", "outliers"):
        TRAIN[FEATURES].to_csv(tmp_path / "rows.csv", index=False)
        ml(task, tmp_path / "rows.csv", "--model", name, "--save", tmp_path / "m.model")
        return assert_same(ml_rs.load(tmp_path / "m.model"), tmp_path, queries())
    if task == "rank":
        data = TRAIN[FEATURES].assign(
            grade=TRAIN["price"].rank(pct=True) * 3, query=np.arange(len(TRAIN)) // 10
        )
        model = ml_rs.train(
            data, "grade", model=name, task=task, group="query", cv=False
        )
        return assert_same(model, tmp_path, queries())
    for target in ["kind", "dear"] if task == "classify" else ["price"]:
        data = TRAIN[[*FEATURES, target]]
        model = ml_rs.train(data, target, model=name, cv=False, report=False)
        assert_same(model, tmp_path, queries())


@pytest.mark.parametrize(
    "targets, options",
    [
        (["price"], {}),
        (["kind"], {"effort": "quick", "calibrate": "isotonic"}),
        (["dear"], {"metric": "f1", "tune_threshold": True}),
        (["dear", "big"], {"effort": "quick"}),
        (["price", "rent"], {"effort": "quick", "average_folds": True}),
        (["price"], {"model": "ridge", "params": {"crosses": 3, "pairs": 4}}),
        (["dear"], {"model": "logistic", "params": {"numbers": "splines"}}),
        (["dear"], {"model": "logistic", "params": {"fourier": 16, "components": 4}}),
        (["price"], {"model": "knn", "params": {"weights": "distance", "p": 1}}),
    ],
)
def test_blends_and_preprocessing(targets: Any, options: Any, tmp_path: Path) -> None:
    model = ml_rs.train(TRAIN[FEATURES + targets], targets, report=False, **options)
    assert_same(model, tmp_path, queries())


def test_cells_on_and_beside_every_threshold(tmp_path: Path) -> None:
    data = TRAIN[["size", "far off", "price"]].dropna()
    options: Any = {"params": {"early_stopping": False}, "cv": False, "report": False}
    model = ml_rs.train(data, "price", model="boosting", **options)
    model.export(tmp_path / "model.onnx")
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    lists = [own for node in nodes for own in node.attribute]
    marks = next(own.t for own in lists if own.name == "nodes_values_as_tensor")
    on = np.unique(onnx.numpy_helper.to_array(marks))
    cells = np.concatenate([np.nextafter(on, -np.inf), on, np.nextafter(on, np.inf)])
    frame = pd.DataFrame({"size": cells, "far off": cells})
    assert len(on) > 50
    theirs = run(tmp_path / "model.onnx", frame)["prediction"]
    assert_allclose(theirs, model.predict(frame), rtol=1e-12)


def test_rare_categories_are_known_but_not_named(tmp_path: Path) -> None:
    data = TRAIN[["shop", "price"]]
    model = ml_rs.train(data, "price", model="ridge", cv=False, report=False)
    counts = data.shop.value_counts()
    rare = counts.index[(counts > 1) & (counts < 10) & (counts.index.str.len() == 3)]
    frame = pd.DataFrame({"shop": rare})
    assert len(set(model.predict(frame))) > 10
    assert_same(model, tmp_path, frame)
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    named = {text for node in nodes for own in node.attribute for text in own.strings}
    assert b"S1" in named and not named & {name.encode() for name in rare}


@pytest.mark.parametrize("towns", [["  Oslo ", "BERGEN", "oslo", "NA"], [""], []])
def test_spellings_and_empty_batches(towns: list[str], tmp_path: Path) -> None:
    data = TRAIN[["town", "price"]]
    model = ml_rs.train(data, "price", model="tree", cv=False, report=False)
    assert_same(model, tmp_path, pd.DataFrame({"town": pd.Series(towns, dtype=str)}))


def test_new_groups_get_their_own_model(tmp_path: Path) -> None:
    draw = np.random.default_rng(0)
    patient = draw.permutation(np.repeat(draw.integers(10_000, 99_999, 80), 8))
    data = pd.DataFrame({"patient": patient, "dose": draw.normal(size=640)})
    data["level"] = data.dose + 3 * np.sin(patient) + 0.1 * draw.normal(size=640)
    model = ml_rs.train(data, "level", effort="quick", report=False)
    assert "new groups" in [own.rows for own in model.estimates]
    strangers = data.assign(patient=data.patient + 1)
    assert_same(model, tmp_path, pd.concat([data, strangers]))


def test_text_is_refused_by_name(tmp_path: Path) -> None:
    notes = [
        f"a {kind} flat in lane {n % 17} of the town" for n, kind in TRAIN.kind.items()
    ]
    data = TRAIN[["size", "price"]].assign(notes=notes)
    options: Any = {"types": {"notes": "text"}, "cv": False, "report": False}
    model = ml_rs.train(data, "price", model="ridge", **options)
    with pytest.raises(ValueError, match='column "notes".*--drop'):
        model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
