"""A frame means the same in pandas, polars and Arrow, and in any type or unit."""

import subprocess
import sys
from datetime import date, timedelta
from typing import Any

import ml_rs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from ml_rs.ensemble import HistGradientBoostingRegressor
from ml_rs.linear_model import LinearRegression
from ml_rs.tree import DecisionTreeRegressor
from numpy.testing import assert_allclose, assert_array_equal


class Stream:
    """A frame of a library that offers nothing but Arrow's C stream."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = pa.table(frame).__arrow_c_stream__


def polars(frame: Any) -> Any:
    """`from_pandas` forgets that categories are ordered."""
    return pl.from_pandas(frame).with_columns(pl.col("size").cast(pl.Enum(list("SML"))))


def in_chunks(frame: Any) -> Any:
    table = pa.table(frame)
    return pa.concat_tables([table[:7], table[7:]])


each_library = pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        polars,
        lambda frame: polars(frame).lazy(),
        in_chunks,
        pa.RecordBatch.from_pandas,
        Stream,
        lambda frame: Stream(polars(frame)),
    ],
    ids=["backed", "polars", "lazy", "table", "batch", "stream", "views"],
)


@pytest.fixture
def frame() -> Any:
    generator, rows = np.random.default_rng(0), 120
    hours = pd.to_timedelta(generator.integers(0, 9999, rows), "h")
    frame = pd.DataFrame(
        {
            "wide": generator.normal(size=rows),
            "narrow": generator.normal(size=rows).astype(np.float32),
            "count": pd.array(generator.integers(0, 50, rows), dtype="Int64"),
            "flag": pd.array(generator.random(rows) < 0.5, dtype="boolean"),
            "town": pd.Categorical(generator.choice(["Oslo", "Lima", "Pune"], rows)),
            "code": pd.Categorical(generator.choice(["10", "20", "30"], rows)),
            "size": pd.Categorical(
                generator.choice(list("SML"), rows), list("SML"), True
            ),
            "time": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + hours,
            "wait": generator.permutation(hours),
        }
    )
    return frame.mask(generator.random(frame.shape) < 0.1)


@each_library
def test_an_estimator_reads_every_library_alike(form: Any, frame: Any) -> None:
    y = np.random.default_rng(1).normal(size=len(frame))
    known, found = (DecisionTreeRegressor().fit(X, y) for X in (frame, form(frame)))
    assert_array_equal(found.feature_names_in_, frame.columns)
    assert_array_equal(found.feature_importances_, known.feature_importances_)
    assert_array_equal(known.predict(form(frame)), known.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        found.predict(form(frame.iloc[:, ::-1]))


@each_library
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_train_reads_every_library_alike(form: Any, frame: Any) -> None:
    frame["y"] = np.random.default_rng(1).normal(size=len(frame))
    known, found = (
        ml_rs.train(X, "y", model="ridge", cv=False) for X in (frame, form(frame))
    )
    assert_array_equal(found.predict(frame), known.predict(frame))
    assert_array_equal(known.predict(form(frame.iloc[:, ::-1])), known.predict(frame))


CODES: list[Any] = [
    pd.Categorical(["10", "20", "30"]),
    pd.Categorical([10, 20, 30]),
    pd.Categorical([10.0, 20.0, 30.0]),
]
DAYS = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"])


@pytest.mark.parametrize(
    "forms",
    [
        [*CODES, [10, 20, 30], np.array([10, 20, 30], "f4"), ["10", "20", "30"]],
        [
            pd.Categorical([0.1, 0.2, 0.3]),
            np.array([0.1, 0.2, 0.3], "f4"),
            ["0.1", "0.2", "0.3"],
        ],
        [pd.Categorical(DAYS), DAYS.as_unit("s"), DAYS.date, DAYS.astype(str)],
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_categories_come_back_in_another_type(forms: list[Any]) -> None:
    frames, y = [pd.DataFrame({"c": cells}) for cells in forms], [1.5, 9.5, 4.5]
    for first in frames:
        X = pd.concat([first] * 30, ignore_index=True).astype("category")
        table = ml_rs.train(
            X.assign(y=y * 30), "y", model="tree", task="regress", cv=False
        )
        for model in (DecisionTreeRegressor().fit(X, y * 30), table):
            for later in frames:
                assert_allclose(model.predict(later), y)


def test_categories_that_cannot_be_matched_are_not_passed_over() -> None:
    X = pd.DataFrame({"c": pd.Categorical(["01", "1", "b"] * 30)})
    model = HistGradientBoostingRegressor().fit(X, [1, 2, 3] * 30)
    with pytest.raises(ValueError, match=r"could be any of .*'01', '1'"):
        model.predict(pd.DataFrame({"c": [1]}))
    with pytest.warns(UserWarning, match="no category in column 'c'"):
        model.predict(pd.DataFrame({"c": [0, 2]}))


def test_dates_are_days_and_durations_seconds_in_any_unit() -> None:
    days = [date(1970, 1, 1) + timedelta(n) for n in range(20)]
    stamps = pd.DataFrame({"d": pd.to_datetime(days)})
    model = LinearRegression().fit(stamps.astype("datetime64[ns]"), range(20))
    assert_allclose([*model.coef_, model.intercept_], [1, 0], atol=1e-9)
    zoned = stamps["d"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").to_frame()
    others = [
        pd.DataFrame({"d": days}),
        pl.DataFrame({"d": days}),
        pa.table({"d": days}),
    ]
    for X in (stamps.astype("datetime64[s]"), stamps.astype(str), zoned, *others):
        assert_allclose(model.predict(X), range(20), atol=1e-9)
    with pytest.raises(ValueError, match="'d' holds numbers, but held dates"):
        model.predict(stamps.astype("int64"))
    minutes = np.arange(20).astype("timedelta64[m]")[:, None]
    model.fit(minutes, range(20))
    assert_allclose(model.coef_, 1 / 60)
    assert_allclose(model.predict(minutes.astype("m8[ns]")), range(20), atol=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_null_costs_large_codes_no_digit() -> None:
    z = np.arange(80) % 4 + 2**60
    model = ml_rs.train(pl.DataFrame({"z": z, "y": z % 2}), "y", model="tree", cv=False)
    gappy = pl.DataFrame({"z": [None, *z[1:].tolist()]})
    assert_array_equal(model.predict(gappy)[1:], z[1:] % 2)
    tree = DecisionTreeRegressor(categorical_features=["z"]).fit(gappy, z % 2)
    assert_array_equal(tree.predict(gappy)[1:], z[1:] % 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_nested_column_does_not_stop_training() -> None:
    frame = pl.DataFrame(
        {"parts": [{"a": 1, "b": 2}] * 40, "x": [0, 1] * 20, "y": [0, 1] * 20}
    )
    assert ml_rs.train(frame, "y", model="tree", drop="parts", cv=False).columns == [
        "x"
    ]


def test_sparse_columns_stay_sparse(X: Any, numbers: Any) -> None:
    sparse = pd.DataFrame(X.clip(min=0)).astype(pd.SparseDtype(float, 0))
    assert hasattr(LinearRegression()._prepare(sparse, numbers, None).rows, "indptr")


@pytest.mark.parametrize(
    ("library", "absent"),
    [("pandas", ["pyarrow", "polars"]), ("polars", ["pyarrow", "pandas"])],
)
def test_a_library_needs_no_other(library: str, absent: list[str]) -> None:
    program = f"""
import sys
class Absent:
    def find_spec(name, *_):
        if name in {absent}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
import ml_rs, {library}
frame = {library}.DataFrame(dict(c=list("abc") * 20, y=[1, 0, 1] * 20))
assert list(ml_rs.train(frame, "y", model="tree", cv=False).predict(frame)[:3]) == [1, 0, 1]
tree = ml_rs.tree.DecisionTreeClassifier(categorical_features=["c"])
assert tree.fit(frame[["c"]], frame["y"]).score(frame[["c"]], frame["y"]) == 1
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "types", [("f8", "f8"), ("f4", "f4"), ("f4", "f8"), ("i8", "f8"), ("u1", "i1")]
)
def test_plain_numbers_give_what_checked_ones_do(
    library: Any, types: Any, monkeypatch: Any
) -> None:
    cells = np.random.default_rng(0).uniform(0, 99, size=(2, 30))
    X = library.DataFrame({n: c.astype(t) for n, c, t in zip("ab", cells, types)})

    def outcome() -> Any:
        model = LinearRegression().fit(X, pd.Series(cells.prod(axis=0), name="y"))
        with pytest.raises(ValueError, match="same order"):
            model.predict(X[["b", "a"]])
        with pytest.warns(UserWarning, match="feature names"):
            model.predict(X.to_numpy())
        return (
            model.predict(X).tolist(),
            model.feature_names_in_.tolist(),
            [list(part) for part in model._encoding],
        )

    quick = outcome()
    monkeypatch.setattr("ml_rs._frames.plain", lambda _: None)
    monkeypatch.setattr("ml_rs._frames.plain_target", lambda *_: None)
    assert quick == outcome()


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas])
def test_categories_of_many_rows_are_those_of_few(form: Any) -> None:
    codes = np.random.default_rng(0).integers(-1, 4, size=(2, 900))
    X = pd.DataFrame({"town": pd.Categorical.from_codes(codes[0], list("dcba"))})
    X["floor"] = np.where(codes[1] < 0, np.nan, codes[1] * 0.1)
    y = 10.0 * codes[0] + codes[1]
    model = DecisionTreeRegressor(categorical_features=["town", "floor"])
    model.fit(form(X), y)
    assert_allclose(model.predict(form(X)), y, atol=1e-9)
    assert_allclose(model.predict(form(X[:40])), y[:40], atol=1e-9)
