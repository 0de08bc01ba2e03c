import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastreg.optimize import OptimizeWarning, curve_fit
from tests.optimize.curves import NOISE, START, TRUTH, X, Y, decay, line, peak
from tests.reference.nonlinear_least_squares import covariance, gauss_newton


def misfit(p):
    return peak(X, *p) - Y


BEST = gauss_newton(misfit, TRUTH)
ERRORS = np.sqrt(covariance(misfit, BEST).diagonal())


def assert_covariance(actual, expected, tolerance=1e-4):
    errors = np.sqrt(expected.diagonal())
    assert_allclose((actual - expected) / np.outer(errors, errors), 0, atol=tolerance)


@pytest.mark.parametrize("m", [7, 50, 1300])
@pytest.mark.parametrize("jac", [None, "3-point", "cs"])
@pytest.mark.parametrize("absolute", [False, True])
def test_matches_the_reference(m, jac, absolute, simd_level):
    rng = np.random.default_rng(m)
    x, sigma = np.linspace(-3, 3, m), rng.uniform(0.02, 0.1, m)
    y = peak(x, *TRUTH) + sigma * rng.normal(size=m)

    def residuals(p):
        return (peak(x, *p) - y) / sigma

    popt, pcov = curve_fit(peak, x, y, START, sigma, absolute, jac=jac)
    assert_allclose(popt, gauss_newton(residuals, TRUTH), rtol=1e-6)
    assert_covariance(pcov, covariance(residuals, popt, absolute))


def test_many_parameters(threads):
    rng = np.random.default_rng(1)
    A, y = rng.normal(size=(300, 40)) / 6, rng.normal(size=300) / 10
    popt, pcov = curve_fit(lambda A, *p: np.tanh(A @ p), A, y, np.zeros(40))

    def residuals(p):
        return np.tanh((A * p).sum(axis=1)) - y

    assert_allclose(popt, gauss_newton(residuals, popt, 10), atol=1e-7)
    assert_covariance(pcov, covariance(residuals, popt))


@given(st.integers(-140, 140), st.integers(-140, 140))
def test_units_do_not_matter(x_power, y_power):
    a, b = 10.0**x_power, 10.0**y_power
    units = np.array([b, a, a, b])
    popt, pcov = curve_fit(peak, X * a, Y * b, START * units)
    assert_allclose(popt / units, BEST, rtol=1e-6)
    assert_allclose(np.sqrt(pcov.diagonal()) / units, ERRORS, rtol=1e-4)


@pytest.mark.parametrize(("x0", "y0"), [(1.7e9, 0), (574, 0), (0, 1e9)])
def test_offsets_do_not_matter(x0, y0):
    shift = np.array([0, x0, 0, y0])
    popt, pcov = curve_fit(peak, X + x0, Y + y0, START + shift)
    assert_allclose(popt - shift, BEST, atol=2e-6)
    assert_allclose(np.sqrt(pcov.diagonal()), ERRORS, rtol=1e-3)


@pytest.mark.parametrize("start", [(1, 1e-10), (0, 0), (1, 1)])
@pytest.mark.parametrize("unit", [1, 1e150, 1e-150, 0])
def test_a_start_of_the_wrong_size(start, unit):
    x = np.arange(10)
    found, _ = curve_fit(line, x, unit * (2 * x + 5), start)
    # Zero has no digits to be right in; the fit stops once its residuals are about to underflow.
    assert_allclose(found, [2 * unit, 5 * unit], rtol=1e-10, atol=1e-290)


def test_tiny_amplitude_within_bounds():
    t = np.linspace(0, 5, 20)
    popt, _ = curve_fit(decay, t, decay(t, 5e-9, 0.7), (1e-9, 1), bounds=(0, np.inf))
    assert_allclose(popt, [5e-9, 0.7], rtol=1e-10)


def test_a_parameter_of_zero_has_a_variance():
    _, pcov = curve_fit(line, np.arange(-2, 3), [11, 9, 10, 9, 11])
    assert_allclose(pcov.diagonal(), [4 / 30, 4 / 15], rtol=1e-6)


@pytest.mark.parametrize(
    "coarse",
    [
        lambda x, *p: peak(np.float32(x), *np.float32(p)),
        lambda x, *p: peak(x, *p).round(6),
        lambda x, *p: peak(x, *p) * (1 + 1e-7 * np.sin(1e12 * sum(p) + 100 * x)),
    ],
    ids=["float32", "rounded", "noisy"],
)
def test_models_with_few_digits(coarse):
    popt, pcov = curve_fit(coarse, X, Y, START)
    assert_allclose((popt - BEST) / ERRORS, 0, atol=0.01)
    assert_allclose(np.sqrt(pcov.diagonal()), ERRORS, rtol=0.01)


@pytest.mark.parametrize(
    "redundant",
    [lambda x, a, b, c: (a + b) * x + c, lambda x, a, b, c: a * np.exp(b) * x + c],
    ids=["sum", "product"],
)
def test_undetermined_parameters_do_not_spoil_the_others(redundant):
    x = X + 7
    expected, expected_covariance = np.polyfit(x, x + NOISE, 1, cov=True)
    with pytest.warns(OptimizeWarning, match=r"\[0, 1\]"):
        popt, pcov = curve_fit(redundant, x, x + NOISE)
    assert_allclose(popt[2], expected[1], rtol=1e-5)
    assert_allclose(pcov.diagonal(), [np.inf, np.inf, expected_covariance[1, 1]], rtol=1e-5)


@pytest.mark.parametrize("phase", [0.4, 0], ids=["between samples", "edge on a sample"])
def test_square_wave_fits_its_levels(phase):
    def square(t, amplitude, period, phase, offset):
        return np.where(np.sin(2 * np.pi * t / period + phase) >= 0, amplitude, -amplitude) + offset

    t = np.arange(50) / 4
    y = square(t, 2, 3, phase, 1) + NOISE
    with pytest.warns(OptimizeWarning, match=r"\[1, 2\]"):
        popt, pcov = curve_fit(square, t, y, (1, 3, phase, 0))
    levels, expected = np.polyfit(square(t, 1, 3, phase, 0), y, 1, cov=True)
    assert_allclose(popt, [levels[0], 3, phase, levels[1]], rtol=1e-6)
    assert_allclose(pcov.diagonal()[[0, 3]], expected.diagonal(), rtol=1e-5)


@pytest.mark.parametrize("jac", [None, "cs"])
def test_equal_bounds_fix_a_parameter(jac):
    bounds = [0, 0.5, 0, -1], [9, 0.5, 9, 1]
    popt, pcov = curve_fit(peak, X, Y, (2, 0.5, 2, 0), bounds=bounds, jac=jac)
    free, expected = curve_fit(lambda x, a, c, d: peak(x, a, 0.5, c, d), X, Y, (2, 2, 0))
    assert_allclose(popt, np.insert(free, 1, 0.5), rtol=1e-6)
    assert_allclose(pcov.diagonal(), np.insert(expected.diagonal(), 1, 0), rtol=1e-4)


def test_infinite_sigma_leaves_a_point_out():
    weighted = curve_fit(peak, X, Y, START, sigma=np.where(X > 3, np.inf, 1))
    for actual, expected in zip(
        weighted, curve_fit(peak, X[X <= 3], Y[X <= 3], START), strict=True
    ):
        assert_allclose(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy", "arctan"])
def test_robust_losses_match_scipy(loss):
    y = Y + 5 * (np.arange(50) % 9 == 0)
    options = {"method": "trf", "loss": loss, "f_scale": 0.2}
    popt, pcov = curve_fit(peak, X, y, 0.9 * TRUTH, **options)
    exact = scipy.optimize.curve_fit(peak, X, y, TRUTH, ftol=1e-15, xtol=1e-15, **options)
    assert_allclose(popt, exact[0], rtol=1e-6)
    assert_covariance(pcov, exact[1])


@pytest.mark.parametrize(
    "convert",
    [list, pd.Series, pl.Series, lambda a: a[::-1].copy()[::-1], lambda a: a.astype(">f8")],
)
def test_containers(convert):
    def f(x, *p):
        return convert(peak(np.asarray(x), *p))

    assert_array_equal(
        curve_fit(f, convert(X), convert(Y), START)[0], curve_fit(peak, X, Y, START)[0]
    )


def test_other_shapes():
    image = curve_fit(peak, np.asfortranarray(X.reshape(5, 10)), Y.reshape(5, 10), START)
    assert_allclose(image[0], BEST, rtol=1e-6)
    assert_allclose(curve_fit(lambda x, c: c, X, Y)[0], Y.mean())


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"f": lambda x, a, b: a * np.log(x - b), "p0": (1, 1)}, ValueError, "not finite"),
        ({"ydata": Y * np.inf}, ValueError, "ydata"),
        ({"ydata": Y * 1j}, ValueError, "real"),
        ({"ydata": Y[:, None] * Y}, ValueError, "shape"),
        ({"ydata": Y * np.nan, "check_finite": False}, ValueError, "not finite"),
        ({"sigma": np.zeros(50)}, ValueError, "sigma"),
        ({"sigma": np.ones(3)}, ValueError, "sigma"),
        ({"sigma": -np.eye(50)}, ValueError, "positive definite"),
        ({"jac": lambda x, *p: np.ones((4, 50))}, TypeError, r"\(50, 4\)"),
        ({"jac": lambda x, *p: np.full((50, 4), np.nan)}, ValueError, "Jacobian is not finite"),
        ({"jac": lambda x, *p: np.vander(x, 4)}, RuntimeError, "may be wrong"),
        ({"f": lambda x, *p: x if p == START else x[1:]}, ValueError, "and then 49"),
        ({"f": lambda x, *p: x}, RuntimeError, "does not change"),
        ({"maxfev": 7}, RuntimeError, "maxfev"),
        ({"loss": "l2"}, ValueError, "huber"),
        ({"colour": 1}, TypeError, "colour"),
    ],
)
def test_errors(arguments, error, message):
    with np.errstate(all="ignore"), pytest.raises(error, match=message):
        curve_fit(**{"f": peak, "xdata": X, "ydata": Y, "p0": START, **arguments})
