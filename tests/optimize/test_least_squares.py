import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastreg.optimize import least_squares, leastsq
from tests.optimize.curves import START, TRUTH, X, Y, peak
from tests.reference.nonlinear_least_squares import covariance, gauss_newton, jacobian


def misfit(p, y=Y):
    return peak(X, *p) - y


def test_textbook_parabola():
    x, y = np.arange(1, 7), np.array([9.1, 18.3, 32, 47, 69.5, 94.8])
    p, ier = leastsq(lambda p, x, y: np.polyval(p, x) - y, (10, 10, 10), (x, y))
    assert ier in (1, 2, 3, 4)
    assert_allclose(p, [2.0660714, 2.5975, 4.69], rtol=1e-7)


def test_full_output_of_leastsq():
    p, inverse, details, _, _ = leastsq(
        misfit, START, Dfun=lambda p: jacobian(misfit, p).T, col_deriv=True, full_output=True
    )
    assert_allclose(p, gauss_newton(misfit, TRUTH), rtol=1e-6)
    assert_allclose(inverse, covariance(misfit, p, absolute=True), atol=1e-5)
    assert_array_equal(details["fvec"], misfit(p))
    factor = np.triu(details["fjac"].T[:4])
    assert_allclose(factor.T @ factor @ inverse, np.eye(4), atol=1e-10)


def test_leastsq_warns_when_it_fails():
    with pytest.warns(RuntimeWarning, match="maxfev"):
        assert leastsq(misfit, START, maxfev=3)[1] == 5


@pytest.mark.parametrize("loss", ["linear", "soft_l1", lambda z: np.array([z, z**0, 0 * z])])
@pytest.mark.parametrize("jac", ["2-point", lambda p, y: sparse.csr_array(jacobian(misfit, p))])
def test_result_matches_scipy(loss, jac):
    bounds = ([0, -1, 1.3, 0], [2.5, 1, 5, 1])
    options = {"jac": jac, "bounds": bounds, "loss": loss, "f_scale": 0.1, "kwargs": {"y": Y}}
    result = least_squares(misfit, START, **options)
    options.update(jac="cs", ftol=1e-15, xtol=1e-15, gtol=1e-15)
    peer = scipy.optimize.least_squares(misfit, START, **options)
    assert result.success
    assert result.keys() == peer.keys()
    for field in ("x", "cost", "fun", "jac", "grad", "optimality", "active_mask"):
        assert_allclose(result[field], peer[field], atol=1e-5, err_msg=field)


@pytest.mark.parametrize("method", ["trf", "lm"])
@pytest.mark.parametrize(("name", "status"), [("gtol", 1), ("ftol", 2), ("xtol", 3)])
def test_explicit_tolerances(method, name, status):
    loose, tight = (least_squares(misfit, START, method=method, **{name: t}) for t in (0.1, 1e-15))
    assert loose.status == status
    assert tight.success
    assert loose.nfev < tight.nfev
    assert_allclose(tight.x, gauss_newton(misfit, TRUTH), rtol=1e-8)


def test_fewer_residuals_than_parameters():
    result = least_squares(lambda p: p @ p - 4, [1, 1, 1])
    assert result.success
    assert_allclose(result.x @ result.x, 4)


def test_callback_and_limit():
    def stop(intermediate_result):
        assert_array_equal(intermediate_result.fun, misfit(intermediate_result.x))
        assert_allclose(intermediate_result.cost, np.sum(intermediate_result.fun**2) / 2)
        raise StopIteration

    assert least_squares(misfit, START, callback=stop).status == -2
    result = least_squares(misfit, START, max_nfev=2)
    assert (result.status, result.nfev, result.success) == (0, 2, False)


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="too large"):
        least_squares(lambda p: p, np.ones(5001))
