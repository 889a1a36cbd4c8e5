"""`train` and `load` against the `ml` command."""

import html
import io
import os
import pickle
import subprocess
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def ml(*arguments: object) -> str:
    """Runs the program that ML_RS_COMMAND names, or else builds one."""
    program = os.environ.get("ML_RS_COMMAND")
    command = (
        [program] if program else ["cargo", "run", "--quiet", "--package=ml-cli", "--"]
    )
    return subprocess.check_output([*command, *map(str, arguments)], text=True)


def assert_same_predictions(
    model: ml_rs.Model, file: Path, table: Path, frame: Any
) -> None:
    proba = model.task == "classify"
    written = ml("predict", file, table, *["--proba"] * proba)
    # This parser rounds correctly in every version of pandas.
    theirs = pd.read_csv(io.StringIO(written), engine="pyarrow")
    ours = model.predict_frame(frame, proba=proba)
    assert_frame_equal(ours, theirs, check_exact=True, check_dtype=False)


def test_defaults_give_the_commands_file(
    penguins: Any, penguins_file: Path, tmp_path: Path
) -> None:
    ours, theirs = tmp_path / "ours.model", tmp_path / "theirs.model"
    result = ml_rs.train(penguins, target="species")
    result.save(ours)
    ml("train", penguins_file, "--target=species", "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()
    assert_same_predictions(result, ours, penguins_file, penguins)
    assert np.mean(result.predict(penguins) == penguins["species"]) > 0.95
    assert result.estimate is not None and result.estimate < 0.2
    assert result.report is not None and "Predicting species" in result.report
    assert html.escape(result.report) in str(result._repr_html_())


@pytest.fixture
def mixed() -> Any:
    generator, rows = np.random.default_rng(0), 150
    frame = pd.DataFrame(
        {
            "wide": generator.normal(size=rows),
            "narrow": generator.normal(size=rows).astype(np.float32),
            "count": generator.integers(0, 50, rows),
            "gappy": pd.array(generator.integers(0, 50, rows), dtype="Int32"),
            "flag": generator.random(rows) < 0.5,
            "town": pd.Categorical(generator.choice(["Oslo", "Lima", "Pune"], rows)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows), "D"),
            "class": generator.integers(8, 11, rows),
        }
    )
    frame.loc[::7, ["wide", "narrow", "gappy", "town"]] = None
    return frame.assign(high=frame["count"] > 25)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (
            {
                "target": "class",
                "model": "knn",
                "grid": {"n_neighbors": [3, 9]},
                "folds": 3,
            },
            "--target class --model knn --grid n_neighbors=3,9 --folds 3",
        ),
        (
            {
                "target": "wide",
                "model": "forest",
                "params": {"n_estimators": 5},
                "random_state": 4,
            },
            "--target wide --model forest --set n_estimators=5 --seed 4",
        ),
        (
            {"target": ["flag", "high"], "model": "tree", "cv": False, "drop": "day"},
            "--target flag --target high --model tree --no-cv --drop day",
        ),
        (
            {"target": "flag", "model": "logistic", "time": "day", "weight": "count"},
            "--target flag --model logistic --time day --weight count",
        ),
    ],
)
def test_every_type_of_column_is_read_as_its_csv(
    arguments: dict[str, Any], options: str, mixed: Any, tmp_path: Path
) -> None:
    table, ours, theirs = (tmp_path / name for name in ("table.csv", "ours", "theirs"))
    mixed.to_csv(table, index=False)
    ml_rs.train(mixed, **arguments, report=False).save(ours)
    ml("train", table, *options.split(), "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()
    assert_same_predictions(ml_rs.load(theirs), ours, table, mixed)


@pytest.mark.parametrize("command", ["cluster", "reduce", "outliers"])
def test_models_without_a_target_load(
    command: str, penguins: Any, penguins_file: Path, tmp_path: Path
) -> None:
    ml(command, penguins_file, "--save", tmp_path / "model")
    model = ml_rs.load(tmp_path / "model")
    assert_same_predictions(model, tmp_path / "model", penguins_file, penguins)


def test_labels_keep_their_types_and_models_pickle(mixed: Any) -> None:
    for target in ("class", "high"):
        result = ml_rs.train(mixed, target, model="tree", cv=False)
        model = pickle.loads(pickle.dumps(result))
        assert model.classes_.dtype == mixed[target].dtype
        assert_array_equal(model.predict(mixed), mixed[target])
        assert_array_equal(
            model.classes_[model.predict_proba(mixed).argmax(1)], mixed[target]
        )


def test_classes_that_a_file_writes_as_floats_are_numbers(
    mixed: Any, tmp_path: Path
) -> None:
    mixed.astype({"high": float}).to_csv(tmp_path / "table.csv", index=False)
    model = ml_rs.train(tmp_path / "table.csv", "high", model="tree", cv=False)
    assert model.classes_.tolist() == [0, 1]


def test_category_columns_keep_what_their_type_says(mixed: Any, tmp_path: Path) -> None:
    levels = ["Pune", "Oslo", "Lima"]
    typed = mixed.astype(
        {"class": "category", "town": pd.CategoricalDtype(levels, ordered=True)}
    )
    ml_rs.train(typed, "wide", model="ridge", cv=False).save(tmp_path / "typed")
    said: Any = {"types": {"class": "category"}, "order": {"town": levels}}
    ml_rs.train(mixed, "wide", model="ridge", cv=False, **said).save(tmp_path / "said")
    assert (tmp_path / "typed").read_bytes() == (tmp_path / "said").read_bytes()


@pytest.mark.parametrize(("trend", "sign"), [("up", 1), ("down", -1)])
def test_a_monotone_column_binds_the_model(trend: str, sign: int, X: Any) -> None:
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    frame["y"] = sign * X[:, 0] + 2 * np.sin(4 * X[:, 0]) + X[:, 1]
    line = pd.DataFrame({"a": np.linspace(-2, 2, 50), "b": 0.0})

    def steps(**options: Any) -> Any:
        model = ml_rs.train(frame, "y", model="boosting", cv=False, **options)
        return sign * np.diff(model.predict(line))

    bound = steps(monotone={"a": trend})
    assert steps().min() < 0 <= bound.min() < bound.max()
    with pytest.raises(ValueError, match="sideways"):
        steps(monotone={"a": "sideways"})


def test_faults_are_ordinary_exceptions(
    penguins: Any, penguins_file: Path, tmp_path: Path
) -> None:
    with pytest.raises(ValueError, match='did you mean "species"'):
        ml_rs.train(penguins, "specie")
    with pytest.raises(ValueError, match="effort is all"):
        ml_rs.train(penguins, "species", effort="all")
    with pytest.raises(ValueError, match="gap .* without a time column"):
        ml_rs.train(penguins, "species", gap=1)
    with pytest.raises(FileNotFoundError):
        ml_rs.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="not an ml-rs model"):
        ml_rs.load(penguins_file)
    model = ml_rs.train(penguins_file, "body_mass_g", model="ridge", cv=False)
    with pytest.raises(ValueError, match="island"):
        model.predict(penguins.drop(columns="island"))
    with pytest.raises(ValueError, match="no probabilities"):
        model.predict_proba(penguins)
    with pytest.warns(UserWarning, match="island.* not seen at training: 344"):
        model.predict(penguins.assign(island="Atlantis"))


def test_files_of_other_formats_and_their_options(tmp_path: Path) -> None:
    frame = pd.DataFrame({"x": np.arange(40.0), "town": ["Malmö", "Oslo"] * 20})
    frame["y"] = 2 * frame.x + 0.5 * (frame.town == "Oslo")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.arrow")
    frame.to_json(tmp_path / "t.json")
    frame.to_csv(tmp_path / "t.csv", index=False, encoding="cp1252")
    model = ml_rs.train(tmp_path / "t.parquet", "y", model="linear", report=False)
    latin = ml_rs.File(tmp_path / "t.csv", encoding="windows-1252")
    for data in (tmp_path / "t.arrow", tmp_path / "t.json", latin):
        np.testing.assert_allclose(model.predict(data), frame.y, atol=1e-9)


@pytest.mark.filterwarnings("ignore:validation mixes")
def test_a_time_with_a_zone_keeps_its_local_hour() -> None:
    local = pd.Series(pd.date_range("2024-01-01", periods=240, freq="h"))
    frame = pd.DataFrame({"t": local.dt.tz_localize("Asia/Tokyo")})
    frame["open"] = local.dt.hour.between(9, 16)
    model = ml_rs.train(frame, "open", model="tree", report=False)
    assert (model.predict(pd.DataFrame({"t": local})) == frame.open).all()
