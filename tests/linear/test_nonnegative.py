import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

from fastreg import LinearRegression, Ridge
from fastreg.linear.squares import nonnegative
from tests.helpers import assert_interruptible


@pytest.fixture(autouse=True, scope="module", params=[0, 10**9], ids=["products", "orthogonal"])
def first_method(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nonnegative, "_FEW_COLUMNS", request.param)
        yield


def problem(n, p, seed, closeness=1.0):
    """Columns come in pairs that differ by `closeness`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    X[:, 1::2] = X[:, ::2] + closeness * X[:, 1::2]
    return X, X[:, :20] @ rng.normal(size=20) + rng.normal(size=n)


@pytest.mark.parametrize("shape", [(300, 120), (100, 110), (40, 90), (20, 400)])
@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0.0, 1e-9, 3.0]), st.sampled_from([1.0, 1e-7, 0.0]))
def test_reaches_the_least_objective_in_any_units(shape, seed, alpha, closeness):
    X, y = problem(*shape, seed, closeness)
    p = shape[1]
    units = np.ones(p) if alpha else np.geomspace(1e-60, 1e60, p)
    model = Ridge(alpha, positive=True) if alpha else LinearRegression(positive=True)
    w = model.fit(X * units, y).coef_ * units
    A = np.vstack([X - X.mean(axis=0), np.sqrt(alpha) * np.eye(p)])
    b = np.append(y - y.mean(), np.zeros(p))
    assert (w >= 0).all()
    reference = lsq_linear(A, b, (0, np.inf), method="bvls", tol=1e-14).x.clip(0)
    assert np.linalg.norm(A @ w - b) <= np.linalg.norm(A @ reference - b) + 1e-7 * np.linalg.norm(b)


@pytest.mark.parametrize("shape", [(5, 20), (5, 40), (10, 40), (8, 100), (60, 12)])
@pytest.mark.parametrize("alpha", [0, 1e-8, 1])
def test_columns_that_tie_meet_the_optimality_conditions(shape, alpha, simd_level):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = 1.0 * (rng.random(shape) < 0.2)
        y = X @ rng.uniform(-0.3 * (seed % 2), 1, shape[1])
        model = Ridge(alpha, positive=True).fit(X, y)
        pulls = (y - model.predict(X)) @ X - alpha * model.coef_
        assert np.where(model.coef_ > 0, np.abs(pulls), pulls).max() < 1e-12
        assert 0 <= model.coef_.min() <= model.coef_.max() < 1e3


def test_a_penalty_far_below_the_squares_still_picks_the_shortest_solution():
    X = 1e8 * np.random.default_rng(0).normal(size=(2, 60))
    useful = np.maximum(X[0] - X[1], 0)
    found = Ridge(1, positive=True).fit(X, [1e8, 0]).coef_
    assert_allclose(found, useful * 1e8 / (useful @ useful), atol=1e-8)


def test_ctrl_c():
    X, Y = np.random.default_rng(0).normal(size=(2, 600, 3000))
    assert_interruptible(lambda: LinearRegression(positive=True).fit(X, Y))


def test_a_perfect_fit_uses_no_more_columns_than_rows():
    X, y = problem(20, 400, 0)
    model = LinearRegression(positive=True).fit(X, y)
    assert np.count_nonzero(model.coef_) <= 20
    assert_allclose(model.predict(X), y, atol=1e-10)


@pytest.mark.parametrize("closeness", [1.0, 1e-6])
def test_coefficients_keep_their_digits_when_columns_nearly_repeat(closeness):
    X, _ = problem(300, 60, 0, closeness)
    truth = np.arange(60.0) % 5
    found = LinearRegression(positive=True).fit(X, X @ truth + 1).coef_
    assert_allclose(found, truth, atol=1e-13 / closeness * 10)
