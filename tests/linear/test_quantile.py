import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fastreg import QuantileRegressor
from fastreg.linear.pinball import program
from tests.helpers import LAYOUTS
from tests.linear.test_least_squares import sample
from tests.reference.least_squares import pinball_minimum, pinball_objective


def assert_optimal(X, y, quantile=0.5, alpha=0.0, weights=None, fit_intercept=True, layout="C"):
    model = QuantileRegressor(quantile=quantile, alpha=alpha, fit_intercept=fit_intercept)
    model.fit(LAYOUTS[layout](X), y, weights)
    reached = pinball_objective(X, y, model.coef_, model.intercept_, quantile, alpha, weights)
    least = pinball_minimum(X, y, quantile, alpha, weights, fit_intercept)
    assert_allclose(reached, least, rtol=1e-10, atol=1e-12)
    return model


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(1, 1), (2, 3), (20, 1), (20, 5), (12, 150), (150, 3)]),
    quantile=st.sampled_from([0.5, 0.1, 0.99]),
    alpha=st.sampled_from([0, 1e-30, 1e-3, 0.05, 1]),
    layout=st.sampled_from(["C", "F", "csr"]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_reaches_the_optimum(seed, shape, quantile, alpha, layout, flags):
    (X, y), (tied, repeated, weighted, fit_intercept) = sample(*shape, seed), flags
    if tied:
        X, y = X.round(), y.round()
    if repeated:
        X[:, -1] = 2 * X[:, 0]
    weights = np.arange(1.0, len(y) + 1) % 4 if weighted else None
    assert_optimal(X, y, quantile, alpha, weights, fit_intercept, layout)


@pytest.mark.parametrize(("quantile", "alpha"), [(0.5, 0), (0.95, 0), (0.3, 0.02)])
@pytest.mark.parametrize("tied", [False, True])
def test_many_rows(quantile, alpha, tied, simd_level):
    X, y = sample(2000, 4)
    y = y * np.exp(X[:, 0])
    assert_optimal(*((X.round(), y.round().clip(-3, 3)) if tied else (X, y)), quantile, alpha)


def test_a_misleading_pilot_is_corrected(monkeypatch):
    monkeypatch.setattr(program, "_PILOT_TOLERANCE", 100)
    for seed in range(5):
        assert_optimal(*sample(1000, 3, seed), 0.5 + 0.08 * seed)


def test_the_solution_is_a_vertex_with_exact_zeros():
    X, y = sample(200, 30)
    model = assert_optimal(X, y, alpha=0.1)
    used = np.count_nonzero(model.coef_)
    assert 0 < used < 25
    assert np.count_nonzero(np.abs(y - model.predict(X)) < 1e-12) == used + 1


def test_a_vertex_through_whole_numbers_is_exact():
    model = QuantileRegressor(alpha=0).fit([[0], [1], [2], [3], [4]], [1, 4, 500, 10, 13])
    assert (model.intercept_, *model.coef_) == (1, 3)


def test_one_of_two_equal_columns_is_used():
    X, y = sample(50, 1)
    assert np.count_nonzero(assert_optimal(X[:, [0, 0]], y, alpha=1e-3).coef_) == 1


@given(st.integers(-100, 100), st.integers(-100, 100), st.sampled_from([0, 1.7e9]))
def test_units_do_not_matter(column_power, y_power, shift):
    X, y = sample(61, 3)
    X, scales, unit = np.round(64 * X), np.array([1, 10.0**column_power, 1]), 10.0**y_power
    model = QuantileRegressor(alpha=0).fit(X * scales + [shift, 0, 0], y * unit)
    expected = QuantileRegressor(alpha=0).fit(X, y).coef_
    assert_allclose(model.coef_ * scales / unit, expected, rtol=1e-10)


@pytest.mark.parametrize("n", [41, 3001])
@pytest.mark.parametrize("outlier", [1e15, 1e140])
def test_the_size_of_an_outlier_does_not_matter(n, outlier):
    X, y = sample(n, 3)
    fits = [QuantileRegressor(alpha=0).fit(X, np.append(top, y[1:])).coef_ for top in (99, outlier)]
    assert_allclose(*fits, rtol=1e-10)


def test_says_when_it_stops_early():
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        QuantileRegressor(alpha=0, solver_options={"maxiter": 1}).fit(*sample(30, 2))


def test_refuses_a_program_too_large_to_hold():
    with pytest.raises(ValueError, match="too large"):
        QuantileRegressor(alpha=0).fit(sparse.eye_array(50_000, format="csr"), np.arange(50_000))
