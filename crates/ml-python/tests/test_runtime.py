"""Memory, threads, signals and processes."""

import multiprocessing
import pickle
import signal
import threading
import time
import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from ml_rs import _native, ensemble, linear_model
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "form", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame]
)
def test_dense_rows_are_not_copied(dtype: Any, form: Any) -> None:
    cells = np.random.default_rng(0).normal(size=(5000, 100)).astype(dtype)
    X, y, model = form(cells), cells[:, 0].copy(), linear_model.Ridge()
    model.fit(X, y)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cells.nbytes / 8
    assert model.coef_[0] == pytest.approx(1, abs=1e-3)


def with_repeated_cells(X: Any) -> Any:
    """Each cell as two halves, in descending order of columns and with wide indices."""
    rows, width = X.shape
    columns = np.tile(np.arange(width)[::-1], 2 * rows)
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    return scipy.sparse.csr_array((halves, columns, np.arange(rows + 1) * 2 * width))


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(">f8"),
        lambda X: np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape),
        lambda X: X.tolist(),
        scipy.sparse.csc_matrix,
        with_repeated_cells,
    ],
)
def test_every_layout_gives_one_model(form: Any, X: Any, numbers: Any) -> None:
    found = linear_model.Ridge().fit(form(X), numbers).predict(form(X))
    assert_allclose(found, linear_model.Ridge().fit(X, numbers).predict(X))


def test_a_malformed_sparse_matrix_is_an_error(X: Any, numbers: Any) -> None:
    matrix = scipy.sparse.csr_array(X)
    matrix.indices[-1] = 99
    with pytest.raises(ValueError, match="sparse matrix is not valid"):
        linear_model.Ridge().fit(matrix, numbers)


def test_ctrl_c_cancels_a_fit() -> None:
    """The timer's thread can run only if the fit has released the GIL."""
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    endless = ensemble.HistGradientBoostingRegressor(
        max_iter=100_000, early_stopping=False
    )
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(X, X[:, 0])
    assert time.monotonic() - start < 20
    assert not endless.__sklearn_is_fitted__()
    assert endless.set_params(max_iter=2).fit(X, X[:, 0]).n_iter_ == 2


def forest_predictions(X: Any, y: Any) -> Any:
    return ensemble.RandomForestRegressor(20, n_jobs=2).fit(X, y).predict(X)


@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="no fork"
)
def test_a_forked_child_starts_its_own_threads(X: Any, numbers: Any) -> None:
    here = forest_predictions(X, numbers)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(forest_predictions, (X, numbers)).get(timeout=60)
    assert_array_equal(here, there)


def test_pickles_keep_every_bit_and_are_checked(X: Any, labels: Any) -> None:
    model = ensemble.AdaBoostClassifier().fit(X, labels)
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    [saved] = model._model.__getnewargs__()
    with pytest.raises(ValueError, match="damaged"):
        _native.Model(saved[:-9])
    with pytest.raises(ValueError, match="needs ml_rs 9"):
        _native.Model(saved[:1] + b"9" + saved[2:])
