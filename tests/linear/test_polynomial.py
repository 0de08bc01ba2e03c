from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastreg import PolynomialRegression
from tests.reference.least_squares import exact_ridge, rational

SPREADS = {
    "plain": lambda u: 4 * u - 2,
    "years": lambda u: 2000 + 20 * u,
    "Unix times": lambda u: 1.7e9 + 60 * u,
    "tiny": lambda u: 1e-20 * u,
    "skewed": lambda u: np.exp(12 * u),
    "outliers": lambda u: np.where(np.arange(len(u)) < 2, 1e6, 1) * u,
}


def assert_exact(x, y, degree, alpha, weights=None):
    powers = np.column_stack([rational(x) ** k for k in range(1, degree + 1)])
    coef, intercept = exact_ridge(powers, y, alpha or Fraction(1, 10**600), weights)
    model = PolynomialRegression(degree, alpha=alpha).fit(x, y, weights)
    assert_allclose(model.coef_, coef.astype(float), rtol=1e-9)
    assert_allclose(model.intercept_, float(intercept), rtol=1e-9)
    assert_allclose(
        model.predict(x), (powers @ coef + intercept).astype(float), atol=1e-11, rtol=1e-9
    )


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("alpha", [0, 1e-3, 1e6])
@pytest.mark.parametrize("degree", [1, 5])
def test_equals_exact_arithmetic(spread, alpha, degree):
    rng = np.random.default_rng(0)
    x, y = SPREADS[spread](rng.uniform(size=16)), rng.normal(size=16)
    assert_exact(x, y, degree, alpha, rng.uniform(0.5, 2, 16))


@pytest.mark.parametrize("values", [[3.0], [1.0, 2.0], [2000.0, 2001.0, 2005.0]])
@pytest.mark.parametrize("alpha", [0, 0.5])
def test_too_few_distinct_values_give_the_shortest_solution(values, alpha):
    assert_exact(np.resize(values, 7), np.cos(np.arange(7.0)), 3, alpha)


def test_values_that_differ_by_rounding_are_one_value():
    model = PolynomialRegression(2).fit([0.3, 0.1 + 0.2, 1.0], [1, 3, 5])
    assert_allclose(model.predict([0.3, 1.0]), [2, 5])


def test_degree_zero_is_the_mean():
    model = PolynomialRegression(0).fit([1, 2, 3], [1, 2, 6])
    assert_allclose(model.predict([10]), 3)
    assert_allclose(model.summary().std_err, np.std([1, 2, 6], ddof=1) / np.sqrt(3))


@pytest.mark.parametrize("n", [100, 100_000])
def test_noisy_sine_equals_a_qr_solution(n, simd_level, threads):
    x = np.linspace(-2 * np.pi, 2 * np.pi, n)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, n)
    q, r = np.linalg.qr(np.vander(x, 10, increasing=True))
    model = PolynomialRegression(9).fit(x[:, None], y)
    assert_allclose([model.intercept_, *model.coef_], np.linalg.solve(r, q.T @ y), rtol=1e-8)
    assert_allclose(model.predict(x), q @ (q.T @ y), atol=1e-11)


def test_unix_times():
    seconds = np.arange(60)
    model = PolynomialRegression(2).fit(1.7e9 + seconds, (seconds - 30) ** 2)
    assert_allclose(model.coef_[1], 1, rtol=1e-14)
    assert_allclose(model.predict(1.7e9 + seconds), (seconds - 30) ** 2, atol=1e-11)


def test_variance_rises_as_bias_falls():
    x = 0.041 * np.arange(25)
    truth = np.sin(2 * np.pi * x)
    Y = truth[:, None] + np.random.default_rng(0).normal(0, 0.3, (25, 100))
    fits = [PolynomialRegression(7, alpha=a).fit(x, Y).predict(x) for a in np.exp([1, 0, -5, -10])]
    assert (np.diff([np.mean((fit.mean(axis=1) - truth) ** 2) for fit in fits]) < 0).all()
    assert (np.diff([fit.var(axis=1).mean() for fit in fits]) > 0).all()
    assert_allclose(fits[0][:, 7], PolynomialRegression(7, alpha=np.e).fit(x, Y[:, 7]).predict(x))


@given(st.integers(0, 1000), st.integers(1, 8))
def test_a_weight_is_a_repeated_row(seed, degree):
    rng = np.random.default_rng(seed)
    x, y, counts = rng.normal(size=30), rng.normal(size=30), rng.integers(0, 4, 30)
    weighted = PolynomialRegression(degree).fit(x, y, counts)
    repeated = PolynomialRegression(degree).fit(x.repeat(counts), y.repeat(counts))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-10)


def test_names_its_terms_after_the_column():
    frame = pd.DataFrame({"year": np.arange(2000, 2010)})
    summary = PolynomialRegression(2).fit(frame, np.cos(frame["year"])).summary()
    assert summary.names == ("intercept", "year", "year^2")


@pytest.mark.parametrize(
    ("degree", "X", "message"),
    [
        (2, np.ones((3, 2)), "one predictor"),
        (2, [1, np.nan, 2], "contains NaN"),
        (51, [1, 2, 3], "'degree' parameter"),
        (2, [1e-200, 2e-200, 4e-200], "overflow"),
    ],
)
def test_refusals(degree, X, message):
    with pytest.raises(ValueError, match=message):
        PolynomialRegression(degree).fit(X, [1, 5, 2])
