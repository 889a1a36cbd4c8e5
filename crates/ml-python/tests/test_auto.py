"""`train` as estimators, its results as data, and its progress."""

import io
import pickle
import sys
from pathlib import Path
from typing import Any

import ml_rs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_classifier_is_train_on_a_raw_frame(penguins: Any, tmp_path: Path) -> None:
    X, y = penguins.drop(columns="species"), penguins["species"]
    model = ml_rs.AutoClassifier(model="logistic")
    assert cross_val_score(model, X, y, cv=3, scoring="neg_log_loss").mean() > -0.3
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    trained = ml_rs.train(penguins, "species", model="logistic", report=False)
    assert_array_equal(model.predict_proba(X), trained.predict_proba(X))
    ml_rs.save(model, tmp_path / "saved.model")
    assert_array_equal(
        ml_rs.load(tmp_path / "saved.model").predict(X), model.predict(X)
    )
    shuffled = permutation_importance(model, X, y, n_repeats=2, random_state=0)
    assert shuffled.importances_mean.argmax() == model.feature_importances_.argmax()


@pytest.mark.parametrize(
    "classes", [[10, 9, -1], ["10", "9", "x"], [True, False], [2.0, 1.0]]
)
def test_classes_keep_their_type_and_order(classes: list[Any], X: Any) -> None:
    y = np.array(classes)[X[:, 0].argsort().argsort() * len(classes) // len(X)]
    model = ml_rs.AutoClassifier(model="tree", cv=False).fit(X, y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert_array_equal(
        model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)]
    )
    assert model.score(X, y) > 0.9


def test_a_class_that_a_table_would_lose_is_an_error(X: Any) -> None:
    with pytest.raises(ValueError, match="rename"):
        ml_rs.AutoClassifier(model="tree", cv=False).fit(X, ["yes", "no", "n/a"] * 40)


def test_a_regressor_with_weights_and_groups(X: Any, numbers: Any) -> None:
    spoiled = np.where(np.arange(len(X)) < 20, 50, numbers)
    model = ml_rs.AutoRegressor(model="ridge")
    model.fit(X, spoiled, sample_weight=spoiled < 50, groups=np.arange(len(X)) // 4)
    assert model.score(X, numbers) > 0.75
    held_out = model.training_.out_of_fold
    assert held_out is not None
    assert len(set(zip(held_out.rows // 4, held_out.folds))) == len(
        set(held_out.rows // 4)
    )
    assert (np.diff(partial_dependence(model, X, [0]).average) > 0).all()


def test_results_as_data(penguins: Any) -> None:
    penguins.loc[[0, 7], "species"] = None
    result = ml_rs.train(
        penguins,
        "species",
        model="logistic",
        grid={"C": [0.1, 3]},
        repeats=1,
        report=False,
    )
    assert result.out_of_fold is not None
    rows, _, probabilities = result.out_of_fold
    assert set(range(len(penguins))) - set(rows) == {0, 7}
    [member] = result.members
    [chosen] = [own for own in result.candidates if own.params == member.params]
    assert_allclose(
        log_loss(penguins["species"][rows], probabilities), chosen.score or 0, rtol=1e-6
    )
    again = ml_rs.train(
        penguins,
        "species",
        model=member.model,
        params={"C": member.params["C"]},
        cv=False,
    )
    assert_allclose(
        again.predict_proba(penguins), result.predict_proba(penguins), atol=1e-6
    )
    assert set(result.importances or ()) == set(result.columns)


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_progress_shows_only_in_a_terminal(
    stream: Any, penguins: Any, monkeypatch: Any
) -> None:
    monkeypatch.setattr(sys, "stderr", written := stream())
    ml_rs.train(penguins, "species", model="boosting", report=False)
    assert ("/" in written.getvalue()) == (stream is Terminal)
    assert not "".join(written.getvalue().split("\r")[-2:]).strip()


def test_a_listener_can_stop_the_training(penguins: Any) -> None:
    def stop(stage: str, done: int, total: int) -> None:
        raise TimeoutError(stage)

    with pytest.raises(TimeoutError):
        ml_rs.train(penguins, "species", progress=stop)
