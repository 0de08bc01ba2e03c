"""`minimize`: SciPy's conventions, hard cases and bad input."""

import ctypes
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from scipy import LowLevelCallable, sparse
from scipy.optimize import rosen, rosen_der, rosen_hess, rosen_hess_prod

from fastreg.optimize import Bounds, OptimizeWarning, as_scipy_method, minimize
from fastreg.optimize.minimization import METHODS
from tests.helpers import assert_interruptible

every_method = pytest.mark.parametrize("method", METHODS)
START = (-1.2, 1.0)
Doubles = ctypes.POINTER(ctypes.c_double)
Compiled = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, Doubles, Doubles, ctypes.c_void_p)


@every_method
@pytest.mark.parametrize("search", ["wolfe", "armijo", "none"])
@pytest.mark.parametrize("unit", [1e-7, 1e-150, 1e150])
def test_units_of_f_do_not_matter(method, search, unit):
    options = {"line_search": search}
    result = minimize(lambda x: unit * (x[0] - 3) ** 2, 0, method=method, options=options)
    assert result.success
    assert_allclose(result.x, 3, rtol=1e-8)


@every_method
@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1e9, 1e100])
@pytest.mark.parametrize("start", [0, 1])
def test_units_of_x_do_not_matter(method, unit, start):
    result = minimize(lambda x: (x[0] / unit - 3) ** 2 + 1, start * unit, method=method)
    assert result.success
    assert_allclose(result.x, 3 * unit, rtol=1e-7)


@every_method
@pytest.mark.parametrize(
    ("f", "start", "answer"),
    [
        pytest.param(lambda x: 10 * x - np.log(x) if x > 0 else np.inf, 0.5, 0.1, id="barrier"),
        pytest.param(lambda x: 1e9 + (x - 3) ** 2, 0, 3, id="offset"),
        pytest.param(lambda x: (x - 3) ** 4 + (x - 3) ** 2, 1e6, 3, id="far start"),
        pytest.param(lambda x: np.cosh(x - 3), 3 + 1e-9, 3, id="warm start"),
        pytest.param(lambda x: 1 + max(x[0] - 1, 0) ** 2, 0, 0, id="plateau"),
    ],
)
def test_awkward_objectives(method, f, start, answer):
    result = minimize(f, start, method=method)
    assert result.success
    assert_allclose(result.x, answer, rtol=1e-6)


def test_float32_objective():
    result = minimize(
        lambda x: (np.float32(1 + rosen(x)), np.float32(rosen_der(np.float32(x)))), START, jac=True
    )
    assert result.success
    assert_allclose(result.x, 1, atol=1e-4)


@pytest.mark.parametrize("start", [[0], [0, 1]])
def test_newton_leaves_a_maximum_or_saddle(start):
    def f(x):
        return (x[0] ** 2 - 1) ** 2 + x[1:] @ x[1:]

    result = minimize(f, start, method="newton")
    assert result.success
    assert_allclose(abs(result.x[0]), 1, rtol=1e-8)
    basic = minimize(f, start, method="newton", options={"line_search": "none"})
    assert not basic.success
    assert "maximum" in basic.message


@every_method
@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: (np.nan, x), "not finite"),
        (lambda x: (1.0, x * np.nan), "not finite"),
        (lambda x: (x[0], np.ones(1)), "unbounded"),
        (lambda x: (-x @ x, -2 * x), "unbounded"),
        (lambda x: (x @ x, -2 * x), "may be wrong"),
    ],
)
@pytest.mark.parametrize("search", ["wolfe", "armijo"])
def test_failure_names_its_cause(method, f, cause, search):
    with np.errstate(over="ignore"):
        result = minimize(f, 0.5, jac=True, method=method, options={"line_search": search})
    assert not result.success
    assert cause in result.message


@pytest.mark.parametrize("jac", [None, False, "2-point", "3-point", "cs", "callable"])
def test_args_and_evaluation_counts(jac):
    calls = []

    def f(x, centre):
        calls.append(x)
        return np.sum((x - centre) ** 2) + 1

    jac = (lambda x, centre: 2 * (x - centre)) if jac == "callable" else jac
    result = minimize(f, [0, 1], args=4.0, jac=jac)
    assert_allclose(result.x, 4, rtol=1e-7)
    assert result.nfev == len(calls)
    assert len({id(x) for x in calls}) == len(calls)


@pytest.mark.parametrize(
    "second",
    [{"hess": lambda x: sparse.csr_array(rosen_hess(x))}, {"hessp": rosen_hess_prod}, {}],
)
def test_forms_of_the_hessian(second):
    result = minimize(rosen, START, jac=rosen_der, method="Newton", **second)
    assert_allclose(result.x, 1, atol=1e-9)
    assert result.nit < 30


def test_explicit_tolerances_mean_what_they_do_in_scipy():
    def path(**options):
        result = minimize(rosen, START, jac=rosen_der, options={**options, "return_all": True})
        assert result.success
        return np.array(result.allvecs), result.allfuns

    def first(met):
        return np.flatnonzero(met)[0] == len(met) - 1

    x, _ = path(gtol=1e-2)
    assert first([np.abs(rosen_der(point)).max() <= 1e-2 for point in x])
    x, _ = path(gtol=1e-2, norm=1)
    assert first([np.abs(rosen_der(point)).sum() <= 1e-2 for point in x])
    _, f = path(ftol=1e-4)
    assert first(-np.diff(f) <= 1e-4 * np.maximum(f[:-1], 1))
    x, _ = path(xtol=1e-3)
    assert first(np.abs(np.diff(x, axis=0)).mean(axis=1) <= 1e-3)
    x, _ = path(xrtol=1e-3)
    steps, sizes = np.linalg.norm([np.diff(x, axis=0), x[1:]], axis=2)
    assert first(steps <= 1e-3 * (1e-3 + sizes))
    assert minimize(rosen, START, jac=rosen_der, tol=1e-2).nit == len(path(gtol=1e-2)[1]) - 1


def test_limits():
    result = minimize(rosen, START, options={"maxiter": 3})
    assert (result.nit, result.status, result.success) == (3, 1, False)
    assert "maxfun" in minimize(rosen, START, options={"maxfun": 1e1}).message


def test_first_inverse_hessian_and_difference_step():
    options = {"hess_inv0": np.diag([0.5, 0.005]), "maxiter": 1}
    result = minimize(lambda x: x**2 @ [1, 100], [1, 1], jac="cs", options=options)
    assert_allclose(result.x, 0, atol=1e-14)
    for option in ("eps", "finite_diff_rel_step"):
        result = minimize(lambda x: x @ x, 1.0, options={option: 0.5, "maxiter": 0})
        assert result.jac == 2.5


def test_callbacks():
    seen = []
    result = minimize(rosen, START, callback=seen.append, options={"return_all": True})
    assert_array_equal(seen, result.allvecs[1:])

    def stop(intermediate_result):
        assert intermediate_result.fun == rosen(intermediate_result.x)
        raise StopIteration

    result = minimize(rosen, START, callback=stop)
    assert (result.nit, result.status, result.success) == (1, 99, False)
    with pytest.raises(ZeroDivisionError):
        minimize(rosen, START, callback=lambda x: 1 / 0)


def test_an_objective_may_overwrite_its_argument_and_reuse_its_gradient():
    start, gradient = np.array(START), np.empty(2)

    def f(x):
        value, gradient[:] = rosen(x), rosen_der(x)
        x[:] = np.nan
        return value, gradient

    assert_allclose(minimize(f, start, jac=True).x, 1, atol=1e-8)
    assert_array_equal(start, START)


@pytest.mark.parametrize("bounds", [[(None, 0.5), (2, 2)], Bounds([-np.inf, 2], [0.5, 2])])
def test_bounds_clip_the_start_and_fix_variables(bounds):
    result = minimize(lambda x: np.sum((x - 1) ** 2), [7, 7], bounds=bounds)
    assert result.success
    assert_array_equal(result.x, [0.5, 2])


def test_as_scipy_method():
    method = pickle.loads(pickle.dumps(as_scipy_method("L-BFGS")))
    result = scipy.optimize.minimize(rosen, START, method=method, bounds=[(-2, 0.5)] * 2, tol=1e-12)
    assert_allclose(result.x, [0.5, 0.25], rtol=1e-6)
    result = scipy.optimize.basinhopping(rosen, START, 2, minimizer_kwargs={"method": method})
    assert_allclose(result.x, 1, rtol=1e-6)


@every_method
def test_compiled_objective_with_user_data(method):
    @Compiled
    def distance(n, x, gradient, data):
        offsets = np.array(x[:n]) - ctypes.cast(data, Doubles)[:n]
        np.ctypeslib.as_array(gradient, (n,))[:] = 2 * offsets
        return offsets @ offsets

    centre = np.array([1.0, 2, 3])
    objective = LowLevelCallable(distance, centre.ctypes.data_as(ctypes.c_void_p))
    assert_allclose(minimize(objective, np.zeros(3), method=method).x, centre)


def test_ctrl_c():
    def run():
        options = {"maxiter": np.inf}
        minimize(rosen, np.full(100_000, -1.2), jac=rosen_der, method="L-BFGS", options=options)

    assert_interruptible(run)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "Nelder-Mead"}, "Supported: newton, BFGS"),
        ({"constraints": {"type": "eq", "fun": sum}}, "only `bounds`"),
        ({"method": "BFGS", "bounds": [(0, 1)] * 2}, "L-BFGS-B does"),
        ({"bounds": [(1, 0)] * 2}, "no greater"),
        ({"bounds": [(0, 1)] * 3}, "does not fit"),
        ({"bounds": (0, 1)}, "for each variable"),
        ({"x0": []}, "empty"),
        ({"x0": [np.nan, 1]}, "NaN"),
        ({"x0": [[1, 2]]}, "one dimension"),
        ({"x0": np.zeros(20_001)}, "L-BFGS"),
        ({"tol": -1}, "gtol"),
        ({"options": {"line_search": "exact"}}, "'wolfe'"),
        ({"options": {"line_search": "armijo", "shrink": 1}}, "shrink"),
        ({"method": "L-BFGS", "options": {"maxcor": 0}}, "maxcor"),
        ({"options": {"hess_inv0": -np.eye(2)}}, "positive definite"),
        ({"fun": lambda x: x}, "scalar"),
        ({"fun": lambda x: None}, "Got None"),
        ({"fun": lambda x: 1j}, "real numbers"),
        ({"jac": True}, "a pair"),
        ({"jac": lambda x: np.ones(3)}, "2 values"),
        ({"fun": LowLevelCallable(ctypes.CFUNCTYPE(ctypes.c_double)(float))}, "signature"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        minimize(**{"fun": rosen, "x0": START, **arguments})


def test_unused_arguments_warn():
    with pytest.warns(OptimizeWarning, match="colour"):
        minimize(rosen, START, options={"colour": 1})
    with pytest.warns(RuntimeWarning, match="Hessian"):
        minimize(rosen, START, hess=rosen_hess)


def test_does_not_import_scikit_learn():
    check = "import sys, fastreg.optimize; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
