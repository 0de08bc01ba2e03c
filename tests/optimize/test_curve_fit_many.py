import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastreg.optimize import OptimizeWarning, curve_fit, curve_fit_many
from tests.helpers import assert_interruptible
from tests.optimize.curves import START, TRUTH, X, peak

RNG = np.random.default_rng(3)
TRUTHS = TRUTH * RNG.uniform(0.8, 1.2, (700, 4))
ROWS = peak(X, *TRUTHS.T[:, :, None]) + 0.05 * RNG.normal(size=(700, 50))
SIGMAS = RNG.uniform(0.5, 2, ROWS.shape)


@pytest.mark.parametrize("per_fit", [False, True])
def test_each_row_is_its_own_curve_fit(per_fit, simd_level, threads):
    starts, sigma, upper = (
        (0.9 * TRUTHS, SIGMAS, 0.99 * TRUTHS) if per_fit else (START, SIGMAS[0], 3)
    )
    fits = curve_fit_many(peak, X, np.asfortranarray(ROWS), starts, sigma, per_fit, (0, upper))
    assert fits.success.all()
    for k in range(0, 700, 23):
        p0, s, top = (starts[k], sigma[k], upper[k]) if per_fit else (starts, sigma, upper)
        popt, pcov = curve_fit(peak, X, ROWS[k], p0, s, per_fit, bounds=(0, top))
        assert_allclose(fits.params[k], popt, rtol=1e-6)
        assert_allclose(fits.covariances[k].diagonal(), pcov.diagonal(), rtol=1e-4)
        assert_allclose(fits.chi_square[k], np.sum(((peak(X, *popt) - ROWS[k]) / s) ** 2), 1e-6)


def test_threads_do_not_change_the_answer():
    one, two = (curve_fit_many(peak, X, ROWS, START, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_array_equal(one.params, two.params)


def test_calls_are_vectorised():
    shapes = []

    def recorded(x, *p):
        shapes.append(p[0].shape)
        return peak(x, *p)

    fits = curve_fit_many(recorded, X, ROWS[:200], START)
    assert shapes[0] == (200, 1)
    assert sum(rows for rows, _ in shapes) == fits.nfev.sum()
    assert len(shapes) < 2 * fits.nfev.max()


def test_a_bad_row_fails_alone():
    rows, starts, sigma = ROWS[:6].copy(), TRUTHS[:6].copy(), np.ones((6, 50))
    rows[1, 7], starts[2, 0], sigma[4, 0] = np.nan, np.inf, 0
    with pytest.warns(OptimizeWarning, match="3 of 6"):
        fits = curve_fit_many(peak, X, rows, starts, sigma)
    assert_array_equal(fits.success, [True, False, False, True, False, True])
    assert np.isnan(fits.params[~fits.success]).all()
    assert "not finite" in fits.messages[1]
    clean = curve_fit_many(peak, X, ROWS[:6], TRUTHS[:6])
    assert_array_equal(fits.params[fits.success], clean.params[fits.success])


def test_infinite_sigma_masks_missing_values():
    rows = ROWS[:2].copy()
    rows[0, :9] = np.nan
    fits = curve_fit_many(peak, X, rows, START, np.where(np.isnan(rows), np.inf, 1))
    popt, pcov = curve_fit(peak, X, rows[0], START, nan_policy="omit")
    assert_allclose(fits.params[0], popt, rtol=1e-6)
    assert_allclose(fits.covariances[0], pcov, rtol=1e-4)


def test_no_rows_and_a_constant_model():
    assert curve_fit_many(peak, X, ROWS[:0]).covariances.shape == (0, 4, 4)
    assert_allclose(curve_fit_many(lambda x, c: c, X, ROWS).params[:, 0], ROWS.mean(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": ROWS[0]}, "a row of values"),
        ({"Y": ROWS[:, :3]}, "between 1 and 3"),
        ({"p0": TRUTHS[:5]}, "p0"),
        ({"sigma": np.ones(3)}, "sigma"),
        ({"bounds": (5, 6)}, "outside"),
        ({"f": lambda x, *p: x}, "must return shape"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        curve_fit_many(**{"f": peak, "xdata": X, "Y": ROWS, "p0": START, **arguments})


def test_ctrl_c():
    rows = np.broadcast_to(ROWS[0], (1_000_000, 50))
    assert_interruptible(lambda: curve_fit_many(peak, X, rows, START))
