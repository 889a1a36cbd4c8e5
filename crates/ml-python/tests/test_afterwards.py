"""Reasons, intervals, drift and slices are those of the `ml` command."""

import json
from pathlib import Path

import ml_rs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_workflow import ml

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PENGUINS = Path(__file__).parents[3] / "data/penguins.csv"


def test_python_and_the_command_agree(tmp_path: Path) -> None:
    frame, file = pd.read_csv(PENGUINS), tmp_path / "m.model"
    model = ml_rs.train(frame, "body_mass_g", model="boosting", report=False)
    model.save(file)
    assert model.interval is not None and model.estimates[0].rows == "similar rows"

    ours = model.explain(frame, top=2)
    theirs = json.loads(ml("explain", file, PENGUINS, "--top", 2, "--json"))
    assert_array_equal(ours.contributions.T, list(theirs["contributions"].values()))
    assert_allclose(ours.base + ours.contributions.sum(axis=1), model.predict(frame))
    assert ours.reasons[0][0] == theirs["reasons"][0][0]["text"]

    bounds = json.loads(ml("predict", file, PENGUINS, "--interval", 0.8, "--json"))
    assert model.predict_frame(frame, interval=0.8).to_dict("list") == bounds["columns"]

    result = model.evaluate(frame, by="island", interval=0.9)
    slices = json.loads(ml("evaluate", file, PENGUINS, "--by", "island", "--json"))
    assert [own._asdict() for own in result.slices] == slices["slices"]
    assert result.estimate == model.estimate

    drift = model.drift(frame.assign(bill_depth_mm=frame.bill_depth_mm / 10))
    assert [own.name for own in drift if own.drifted] == ["bill_depth_mm"]


def test_sets_hold_labels_of_their_own_type() -> None:
    frame = pd.read_csv(PENGUINS)
    model = ml_rs.train(frame, "year", model="tree", report=False)
    own = model.predict_frame(frame, interval=0.9)
    assert [labels[0] for labels in own["set"]] == own["prediction"].tolist()
    assert (model.rules(max_depth=1) or "").startswith("if ")


def test_clusters_are_described_in_their_own_units() -> None:
    frame = pd.read_csv(PENGUINS)
    found = ml_rs.describe_clusters(frame, (frame.species == "Gentoo").astype(int))
    assert (
        found[1].rows == 124
        and "species is Gentoo in 100% (others 0%)" in found[1].traits
    )


def test_one_record_is_predicted_as_its_row_of_a_frame() -> None:
    frame = pd.read_csv(PENGUINS).astype({"bill_depth_mm": np.float32})
    model = ml_rs.train(frame, "species", model="logistic", report=False)
    expected = model.predict_proba(frame)
    records = pd.read_csv(PENGUINS).to_dict("records")
    for row in (0, 3, 8):
        for one in (frame.iloc[[row]], records[row], pd.DataFrame([records[row]])):
            assert_array_equal(model.predict_proba(one)[0], expected[row])


@pytest.mark.filterwarnings("error")
def test_a_clean_frame_gives_no_warning() -> None:
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    frame = pd.DataFrame({"x": x, "y": x + noise})
    model = ml_rs.train(frame, "y", model="ridge", report=False)
    assert model.explain(frame[:3]).contributions.shape == (3, 1)
