import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.nonparametric.smoothers_lowess import lowess as peer_lowess

from fastreg import lowess
from tests.helpers import assert_interruptible


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"it": 0, "frac": 1.0},
        {"frac": 0.1, "it": 5},
        {"delta": 0.02},
        {"xvals": np.linspace(0, 1, 50)},
        {"xvals": np.array([0.7, np.nan, 0.2])},
        {"return_sorted": False},
    ],
)
@pytest.mark.parametrize("n", [300, 2500])
def test_matches_statsmodels(simd_level, options, n):
    rng = np.random.default_rng(0)
    x = rng.random(n)
    y = np.sin(9 * x) + rng.normal(size=n)
    x[3], y[8] = np.nan, np.inf
    options = {"frac": 0.3} | options
    assert_allclose(lowess(y, x, **options), peer_lowess(y, x, **options), 0, 1e-10)


@pytest.mark.parametrize("unit", [1e-150, 1e-9, 1e150])
def test_units(unit):
    y = np.arange(20.0)
    assert_allclose(lowess(y, unit * y, it=0)[:, 1], y, atol=1e-12)
    assert_allclose(lowess(unit * y, y)[:, 1] / unit, y, atol=1e-12)


def test_a_window_of_ties_gives_their_mean():
    x = np.repeat([1.0, 2, 3], 6)
    y = 10 * x + np.tile([-5, 1, 1, 1, 1, 1], 3)
    assert_allclose(lowess(y, x, frac=0.3, it=0)[:, 1], 10 * x)


def test_a_huge_outlier_is_not_returned():
    x = np.arange(100.0)
    spike = 1000 * (x == 50)
    noisy = 5 + np.random.default_rng(0).normal(0, 0.1, 100)
    assert_allclose(lowess(noisy + spike, x, frac=0.2)[:, 1], 5, atol=0.2)
    assert_allclose(lowess(2 * x - 1 + spike, x, frac=0.2)[:, 1], 2 * x - 1, atol=1e-9)


def test_a_perfect_line_between_its_points():
    x = np.arange(20.0)
    assert_allclose(lowess(2 * x + 1, x, frac=0.3, xvals=x[1:] - 0.5), 2 * x[1:])


def test_inputs_are_not_changed_and_one_row_is_enough():
    x = np.array([3.0, 1, 2])
    x.flags.writeable = False
    assert_allclose(lowess(x[::-1], x[::-1], is_sorted=True), [[1, 1], [2, 2], [3, 3]])
    assert_allclose(lowess([5], [2]), [[2, 5]])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([], []), {}, "at least one row"),
        (([1, 2], [1]), {}, "same length"),
        (([[1, 2]], [1, 2]), {}, "must be a vector"),
        (([1, np.nan], [1, 2]), {"missing": "raise"}, "nan or inf"),
        (([1, 2], [1, 2]), {"frac": 2}, "'frac'"),
        (([1, 2], [1, 2]), {"xvals": [1], "delta": 1}, "cannot be combined"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        lowess(*arguments, **options)


def test_ctrl_c():
    x, y = np.random.default_rng(0).random((2, 100_000))
    assert_interruptible(lambda: lowess(y, x, it=10**9))
