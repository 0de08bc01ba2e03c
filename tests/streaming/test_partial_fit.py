import pickle
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fastreg import ElasticNet, Lasso, LinearRegression, Ridge
from tests.helpers import grid
from tests.lasso.problems import regression

MODELS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False, positive=True),
    Ridge(3.0),
    Ridge(3.0, fit_intercept=False),
    Lasso(0.05),
    ElasticNet(0.05, standardize=True),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def in_batches(model, X, y, weights=None, size=None, edges=None):
    model = clone(model)
    for a, b in pairwise(edges or [*range(0, len(y), size), len(y)]):
        model.partial_fit(X[a:b], y[a:b], None if weights is None else weights[a:b])
    return model


def assert_same_model(model, expected, rtol=1e-10):
    assert np.shape(model.intercept_) == np.shape(expected.intercept_)
    assert_allclose(model.coef_, expected.coef_, rtol=rtol, atol=1e-12, strict=True)
    assert_allclose(model.intercept_, expected.intercept_, rtol=rtol, atol=1e-11)


@every_model
@given(
    cuts=st.sets(st.integers(1, 2999), max_size=8), weighted=st.booleans(), several=st.booleans()
)
def test_any_split_equals_one_fit(model, cuts, weighted, several):
    X, y = regression(3000, 6)
    y = np.column_stack([y, y[::-1]]) if several else y
    weights = np.arange(3000) % 3.0 if weighted else None
    batched = in_batches(model, X, y, weights, edges=[0, *sorted(cuts), 3000])
    assert_same_model(batched, clone(model).fit(X, y, weights))


@every_model
def test_single_rows_are_solved_for_only_when_read(model, monkeypatch):
    X, y = regression(1100, 4)
    solves, solve = [], type(model)._fit_total
    monkeypatch.setattr(type(model), "_fit_total", lambda *args: solves.append(solve(*args)))
    batched = in_batches(model, X, y, np.arange(1100) % 2, size=1)
    assert not solves
    assert_allclose(batched.predict(X), clone(model).fit(X[1::2], y[1::2]).predict(X))
    assert batched.intercept_ is not None
    assert len(solves) == 1


@pytest.mark.parametrize("size", [1, 7, 1500])
def test_ill_conditioned_batches_keep_their_digits(size):
    t = 2000 + np.arange(3000) / 64
    X = np.column_stack([t, t**2, t**3])
    model = in_batches(LinearRegression(), X, (t - 2010) ** 3, size=size)
    assert_allclose(model.coef_, [3 * 2010**2, -3 * 2010, 1], rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [3, 4000])
def test_dependent_columns_get_the_shortest_solution(n, dtype):
    X = grid(n, 7, 11, 13, 2)
    X = np.column_stack([X, X[:, 0] + 273.15, 1 - X[:, 3]]).astype(dtype)
    y = np.cos(np.arange(n)) + X[:, 0]
    model, expected = in_batches(LinearRegression(), X, y, size=1300), LinearRegression().fit(X, y)
    assert model.rank_ == expected.rank_
    assert_same_model(model, expected, 1e-10 if dtype is np.float64 else 1e-4)


def test_inference_and_sparse_batches():
    X, y = regression(2500, 5, density=0.3)
    model = in_batches(LinearRegression(), sparse.csr_array(X), y, size=1200)
    expected = LinearRegression().fit(X, y)
    assert_allclose(model.summary().std_err, expected.summary().std_err, rtol=1e-10)
    assert_allclose(model.predict_interval(X[:3]), expected.predict_interval(X[:3]))


@every_model
def test_continues_after_fit_and_after_pickling(model):
    X, y = regression(90, 5)
    stored = pickle.dumps(clone(model).fit(X[:30], y[:30]).partial_fit(X[30:60], y[30:60]))
    assert b"fastreg." not in stored
    continued = pickle.loads(stored).partial_fit(X[60:], y[60:])
    assert_same_model(continued, clone(model).fit(X, y))
    assert_same_model(continued.fit(X[:40], y[:40]), clone(model).fit(X[:40], y[:40]))


@every_model
def test_refuses_to_continue_a_fit_that_kept_no_summary(model):
    X, y = regression(20, 300)
    with pytest.raises(ValueError, match="kept no summary"):
        clone(model).fit(X, y).partial_fit(X, y)


@every_model
@pytest.mark.parametrize("started", [False, True])
def test_a_rejected_batch_changes_nothing(model, started):
    X, y = regression(2000, 3)
    model = clone(model).partial_fit(X[:9], y[:9]) if started else clone(model)
    before = pickle.dumps(model)
    bad = [(X[:n] * bad, y[:n]) for n in (5, 2000) for bad in (np.nan, 1e200)]
    bad += [(X, y[1:]), (X, y, -y), (X, y * np.inf)]
    bad += [(X[:, :2], y), (X, X)] if started else []
    for batch in bad:
        with pytest.raises(ValueError, match=r"NaN|large|infinity|samples|Negative|features|shape"):
            model.partial_fit(*batch)
        assert pickle.dumps(model) == before


def test_parameters_count_as_they_were_at_the_last_batch():
    X, y = regression(50, 3)
    model = Ridge(1.0).partial_fit(X[:25], y[:25]).set_params(alpha=9.0)
    assert_same_model(model, Ridge(1.0).fit(X[:25], y[:25]))
    assert_same_model(model.partial_fit(X[25:], y[25:]), Ridge(9.0).fit(X, y))


def test_batches_are_copied_and_their_names_checked():
    X, y = regression(30, 2)
    frame, reused = pd.DataFrame(X, columns=["a", "b"]), y.copy()
    model = Ridge().partial_fit(frame, reused)
    reused[:] = 0
    assert_same_model(model, Ridge().fit(X, y))
    with pytest.raises(ValueError, match="feature names"):
        model.partial_fit(frame[["b", "a"]], y)


def test_no_weight_yet():
    with pytest.raises(NotFittedError, match="weight zero"):
        Ridge().partial_fit([[1.0]], [1.0], [0.0]).predict([[1.0]])


def test_too_many_columns():
    with pytest.raises(ValueError, match="at most 8000"):
        Lasso().partial_fit(np.ones((1, 8000)), [1.0])


@every_model
@pytest.mark.parametrize(("dtype", "step"), [("f8", 1), ("f4", 1), ("i2", 1), ("f8", 2)])
def test_a_memmap_is_not_copied(model, dtype, step, tmp_path):
    X, y = regression(60_000, 80)
    X = (X * 20).astype(dtype)
    np.save(tmp_path / "X.npy", np.repeat(X, step, axis=1))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")[:, ::step]
    expected = clone(model).fit(X, y)
    tracemalloc.start()
    model = clone(model).fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size / 5
    assert_same_model(model, expected, 1e-6 if dtype == "f4" else 1e-9)
    assert_array_equal(mapped, X)
