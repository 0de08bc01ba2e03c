"""The compiled directions and searches against their formulas."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from fastreg.optimize import minimize
from tests.reference import minimize as reference

ARMIJO = {"line_search": "armijo", "shrink": 0.55, "sigma": 0.4, "return_all": True}


def convex(n):
    weights = np.random.default_rng(n).uniform(1, 50, n)
    return lambda x: (weights @ x**2 + np.sum(x**4), 2 * weights * x + 4 * x**3)


def rosenbrock(x):
    return rosen(x), rosen_der(x)


@pytest.mark.parametrize(
    ("method", "n", "tolerance"),
    [
        ("L-BFGS", 3, 1e-9),
        ("L-BFGS", 67, 1e-9),
        ("L-BFGS", 5001, 1e-5),  # keeps its history in float32
        ("BFGS", 37, 1e-9),
        ("DFP", 37, 1e-9),
        ("gradient-descent", 37, 1e-9),
    ],
)
def test_each_step_follows_the_formulas(method, n, tolerance, simd_level, threads):
    f, options = convex(n), {**ARMIJO, "maxiter": 9, "maxcor": 4}
    path = minimize(f, np.linspace(1, 2, n), jac=True, method=method, options=options).allvecs
    pairs = [(b - a, f(b)[1] - f(a)[1]) for a, b in pairwise(path)]
    assert len(pairs) == 9
    for k in range(1, 9):
        d = reference.direction(method, f(path[k])[1], pairs[:k], 4)
        step = reference.armijo_step(f, path[k], d, 0.55, 0.4) * d
        assert_allclose(pairs[k][0], step, rtol=0, atol=tolerance * np.abs(step).max())


@pytest.mark.parametrize("rows", [2, 5])
def test_newton_reports_an_inverse_only_of_the_curvature_that_is_there(rows):
    for seed in range(40):
        A = np.random.default_rng(seed).normal(size=(rows, 3))
        B = A.T @ A
        result = minimize(
            lambda x, B: (x @ B @ x / 2, B @ x), np.ones(3), (B,), "newton", True, lambda x, B: B
        )
        assert np.abs(result.hess_inv).max() < 1e6
        assert_allclose(B @ result.hess_inv @ B, B, atol=1e-9)


def test_long_passes_are_shared_between_threads(threads):
    """Copies of a problem follow the steps of one, and enough of them fill several tasks."""
    weights, start = np.linspace(1, 50, 50), np.linspace(1, 2, 50)

    def solve(copies):
        w = np.tile(weights, copies)
        options = {"maxiter": 14, "line_search": "armijo"}

        def f(x):
            return w @ (x * x), 2 * w * x

        return minimize(f, np.tile(start, copies), jac=True, method="L-BFGS", options=options).x

    assert_allclose(solve(3000), np.tile(solve(1), 3000), atol=1e-5)


@pytest.mark.parametrize("method", ["BFGS", "DFP", "L-BFGS"])
@pytest.mark.parametrize("unit", [1, 1e80])
def test_hess_inv_meets_the_last_secant_condition(method, unit):
    f = convex(5)
    result = minimize(
        lambda x: (unit * f(x)[0], unit * f(x)[1]),
        np.ones(5),
        jac=True,
        method=method,
        options={"maxiter": 5, "maxcor": 3, "return_all": True},
    )
    a, b = result.allvecs[-2:]
    assert_allclose(result.hess_inv @ (unit * (f(b)[1] - f(a)[1])), b - a, rtol=1e-6)
    dense = result.hess_inv.todense() if method == "L-BFGS" else result.hess_inv
    assert_allclose(dense, dense.T)


@pytest.mark.parametrize("flatness", [0.9, 0.1])
def test_steps_meet_the_strong_wolfe_conditions(flatness):
    options = {"c1": 0.01, "c2": flatness, "gtol": 1e-5, "return_all": True}
    result = minimize(rosenbrock, [-1.2, 1], jac=True, options=options)
    assert result.success
    for a, b in pairwise(result.allvecs):
        slope = rosen_der(a) @ (b - a)
        assert rosen(b) <= rosen(a) + 0.01 * slope
        assert abs(rosen_der(b) @ (b - a)) <= -flatness * slope


def test_basic_newton_takes_the_textbook_iterates():
    options = {"line_search": "none", "return_all": True}
    result = minimize(rosen, [-1.2, 1], (), "newton", rosen_der, rosen_hess, options=options)
    expected = [
        (-1.1752809, 1.38067416),
        (0.76311487, -3.17503385),
        (0.76342968, 0.58282478),
        (0.99999531, 0.94402732),
        (0.9999957, 0.99999139),
        (1, 1),
    ]
    assert_allclose(result.allvecs[1:7], expected, atol=1e-8)
    assert result.success
    assert_allclose(result.hess_inv, np.linalg.inv(rosen_hess(np.ones(2))), rtol=1e-6)


def test_global_newton_falls_at_every_step():
    result = minimize(rosen, [-1.2, 1], (), "newton", rosen_der, rosen_hess, options=ARMIJO)
    assert_allclose(result.x, 1, atol=1e-10)
    assert np.all(np.diff(result.allfuns) < 0)


@pytest.mark.parametrize("search", ["wolfe", "armijo", "none"])
def test_newton_finds_the_extrema_of_sine(search):
    found = set()
    for sign in (1, -1):
        for start in range(1, 13):
            f, options = (lambda x, sign: sign * np.sin(x[0])), {"line_search": search}
            result = minimize(f, start, sign, "newton", options=options)
            assert result.success == (result.fun < 0)
            if result.success and 0 <= result.x[0] < 4 * np.pi:
                found.add(round(result.x[0] / (np.pi / 2), 7))
    assert found == {1, 3, 5, 7}


def test_dfp_with_armijo_falls_at_every_step():
    options = {**ARMIJO, "shrink": 0.5, "sigma": 0.5}
    result = minimize(
        lambda t: t @ (t * [1, 2]), [1, 1], jac=lambda t: t * [2, 4], method="DFP", options=options
    )
    assert result.success
    assert_allclose(result.x, 0, atol=1e-8)
    assert result.allfuns[0] == 3
    assert np.all(np.diff(result.allfuns) < 0)


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS"])
def test_textbook_ridge(method, reference_data):
    data = np.loadtxt(reference_data / "textbook" / "ridge.txt")
    X, y = np.c_[np.ones(len(data)), data[:, :2]], data[:, 2]

    def ridge(w):
        r = X @ w - y
        return r @ r + 0.5 * w @ w, 2 * X.T @ r + w

    result = minimize(ridge, np.zeros(3), jac=True, method=method, options=ARMIJO)
    assert result.success
    assert_allclose(result.x, [11.5274696409, 1.9657311811, 5.1943747811], rtol=1e-7)
    halves = [np.mean((X @ w - y) ** 2) / 2 for w in (result.allvecs[0], result.x)]
    assert_allclose(halves, [5165.19383125, 76.68074448], rtol=1e-9)
